"""Executes what Vela makes of our files, and compares it with Arm's reference model.

    python scripts/check_ethos_u.py --layers 2000 --tangles 2000 --large 200
    tosa-testgen -o tests --profile PRO-INT --kind positive && python scripts/check_ethos_u.py tests
    python scripts/check_ethos_u.py --models ../shared

A model with floats is quantized to int8 and to int16 first, on random data.
Each graph goes to the U55 and the U85. Exits with 1 if Vela fails on
a file that we passed, or if a result differs.
"""

import argparse
import json
import multiprocessing
import random
import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import comparing
import judge
import npu
import numpy as np
import vela
from npu_graphs import random_graph
from npu_tangles import random_large, random_tangle

from tosa_translate import TranslationError, load, translate

CONSUMERS = "ethos-u55", "ethos-u85"
MODELS = ".mlir", ".mlirbc", ".tosa", ".onnx"
MOST_ELEMENTS = 50_000_000  # of all results together, since the reference model is slow


def generated_test(path):
    graph = load(path.with_name("test.tosa"))
    files = zip(json.loads(path.read_text())["ifm_file"], graph.inputs, strict=True)
    for op in graph.walk():
        if op.attributes.get("rounding_mode") == "INEXACT_ROUND":  # it allows several results
            op.attributes["rounding_mode"] = "SINGLE_ROUND"
    return graph, [judge.read_array(path.parent, file, tensor) for file, tensor in files]


def small(array):
    """An i32 input may be an index, or go into a sum that must not overflow."""
    return array & 1 if array.dtype.itemsize >= 4 else array


def unit_random(rng, tensor):
    values = rng.random(tensor.shape)
    return np.asarray(values if tensor.dtype.floating else np.rint(values), tensor.dtype.numpy)


def model(path, quantize):
    """Each dynamic size is 1. The graph is None where there is nothing to check."""
    options, rng = {"narrow_f64": True, "narrow_i64": True}, np.random.default_rng(0)
    try:
        ends = load(path, **options, validate=False).inputs
        shapes = {i: [abs(n) for n in t.shape or ()] for i, t in enumerate(ends)}
        graph = load(path, **options, input_shapes=shapes, integer_io=not quantize)
        results = [*graph.inputs, *(tensor for op in graph.walk() for tensor in op.outputs)]
        has_floats = any(tensor.dtype.floating for tensor in results)
        if has_floats != bool(quantize) or sum(t.type.size for t in results) > MOST_ELEMENTS:
            return None, []
        if quantize:
            samples = [[unit_random(rng, t) for t in graph.inputs] for _ in range(8)]
            how = {"quantize": quantize, "calibration": samples, "min_snr": -np.inf}
            graph = load(translate(graph), **how, integer_io=True)
    except TranslationError:
        return None, []
    if not all(tensor.dtype.is_integer or tensor.dtype == "bool" for tensor in graph.inputs):
        return None, []
    return graph, [small(array) for array in npu.random_inputs(graph)]


def cases(args):
    """A name, and a function that gives a graph and its inputs."""
    for name, make in ("layers", random_graph), ("tangles", random_tangle), ("large", random_large):
        for seed in range(args.seed, args.seed + getattr(args, name)):
            yield f"{name} {seed}", partial(make, seed)
    for path in sorted(args.tests.rglob("desc.json")) if args.tests else []:
        yield str(path.parent), partial(generated_test, path)
    for path in sorted(args.models.rglob("*")) if args.models else []:
        for quantize in (None, "int8", "int16") * (path.suffix in MODELS):
            yield f"{path} {quantize or ''}", partial(model, path, quantize)


def configurations(name, *, varies):
    """A raw file has no ranks to compare, and separate regions leave some tensors no place."""
    if not varies:
        return {consumer: consumer for consumer in CONSUMERS}
    listed = [
        each for each in vela.CONFIGURATIONS if not each.endswith((vela.RAW, vela.SEPARATE_IO))
    ]
    dice = random.Random(name)
    return {
        consumer: dice.choice([each for each in listed if each.startswith(consumer)])
        for consumer in vela.ACCELERATORS
    }


def outcomes(varies, case):
    name, make = case
    warnings.simplefilter("ignore")
    graph, inputs = make()
    if not graph:
        return name, {}
    plain = translate(graph)
    try:
        expected = [comparing.outputs(plain, inputs)]
    except judge.ModelRefused:
        return name, {"the reference model": npu.REFUSED}
    results = {}
    for consumer, configuration in configurations(name, varies=varies).items():
        outcome = npu.outcome(plain, configuration, [inputs], expected)
        results[consumer] = outcome + f" ({configuration})" * (varies and outcome != npu.RIGHT)
    return name, results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tests", nargs="?", type=Path, help="a folder that tosa-testgen wrote")
    parser.add_argument("--layers", type=int, default=0, metavar="N", help="graphs of layers")
    parser.add_argument("--tangles", type=int, default=0, metavar="N", help="graphs of operators")
    parser.add_argument("--large", type=int, default=0, metavar="N", help="graphs of long axes")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="every model below it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vary", action="store_true", help="each NPU, in random configurations")
    parser.add_argument("--refusals", action="store_true", help="list those too")
    args, counts = parser.parse_args(), Counter()
    with multiprocessing.Pool() as pool:
        for name, results in pool.imap(partial(outcomes, args.vary), cases(args)):
            for run, outcome in results.items():
                is_fault = not outcome.startswith((npu.RIGHT, npu.REFUSED))
                counts[run, "WRONG" if is_fault else outcome.partition(":")[0]] += 1
                if is_fault or (args.refusals and outcome != npu.RIGHT):
                    print(f"{name}: {run}: {outcome}", flush=True)
    if not counts.total():
        parser.error("there is nothing to check")
    for (run, verdict), count in sorted(counts.items()):
        print(f"{run}: {verdict}: {count}")
    return int(any(verdict == "WRONG" for _, verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
