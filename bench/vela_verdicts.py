"""Compares our verdicts with Vela's, and the rewritten graphs' results with the plain ones'.

    python bench/vela_verdicts.py --graphs 300
    tosa-testgen -o tests --profile PRO-INT --kind positive && python bench/vela_verdicts.py tests

Exits with 1 if Vela refuses a file that we passed, or the reference model's results differ.
"""

import argparse
import json
import sys
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import numpy as np
import vela
from npu_graphs import random_graph
from tools import reference_outputs

from tosa_translate import TranslationError, translate

RUNS = [("ethos-u55", False), ("ethos-u55", True), ("ethos-u85", False), ("ethos-u85", True)]


def models(args):
    """The name, the plain file and the inputs of each."""
    for seed in range(args.seed, args.seed + args.graphs):
        graph, inputs = random_graph(seed)
        yield f"graph {seed}", translate(graph), inputs
    descriptions = sorted(args.tests.rglob("desc.json")) if args.tests else []
    for path in descriptions[args.seed % args.every :: args.every]:
        inputs = [np.load(path.parent / name) for name in json.loads(path.read_text())["ifm_file"]]
        yield path.parent.name, path.with_name("test.tosa").read_bytes(), inputs


def outcome(plain, inputs, npu, optimize, compiled):
    """Faults are in capitals. `compiled` keeps Vela's results, since many files are the same."""
    try:
        file, refusal = translate(plain, consumer=npu, optimize=optimize), None
    except TranslationError as error:
        file, refusal = plain, error.diagnostics[0].message
    if (file, npu) not in compiled:
        compiled[file, npu] = vela.compile(file, npu)
    result = compiled[file, npu]
    if refusal:
        return ("only we refuse", refusal) if result.wholly_on_npu else ("both refuse", "")
    if not result.wholly_on_npu:
        return "ONLY VELA REFUSES", result.message
    if file != plain:
        results = (reference_outputs(each, inputs) for each in (plain, file))
        if not all(map(np.array_equal, *results)):
            return "RESULTS DIFFER", "in the reference model"
    return "both take", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tests", nargs="?", type=Path, help="a folder that tosa-testgen wrote")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth test")
    parser.add_argument("--graphs", type=int, default=0, metavar="N", help="of random layers")
    parser.add_argument("--seed", type=int, default=0)
    warnings.simplefilter("ignore")
    counts = {run: Counter() for run in RUNS}
    for name, plain, inputs in models(parser.parse_args()):
        compiled = {}
        for run in RUNS:
            verdict, detail = outcome(plain, inputs, *run, compiled)
            counts[run][verdict] += 1
            if detail:
                print(f"{name}: {run[0]}{' --optimize' * run[1]}: {verdict}: {detail}", flush=True)
    if not any(counts.values()):
        parser.error("give --graphs, or a folder that has tests")
    for (npu, optimize), count in counts.items():
        print(f"{npu}{' --optimize' * optimize}: {dict(count.most_common())}")
    return int(any(verdict.isupper() for count in counts.values() for verdict in count))


if __name__ == "__main__":
    sys.exit(main())
