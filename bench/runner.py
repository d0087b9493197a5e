"""Times `Runner` beside ONNX Runtime, with one thread each. Prints a table of docs/measurements.md.

usage: runner.py MODEL.onnx ...

Beside each model lies MODEL.test.npz, with many samples as in0, in1, ... The last column is our
time in convolutions and matrix products alone, which is nearly all numpy's.
"""

import subprocess
import sys
import time
import timeit
from pathlib import Path

from measure import ENVIRONMENT
from run import ENVS

ROUNDS, RUNS = 3, 3


def fastest(function):
    return min(timeit.repeat(function, number=1, repeat=RUNS))


def ours(model, arrays, samples):
    from tosa_translate import Runner

    runner = Runner(model)
    return fastest(lambda: runner.run(arrays))


def products(model, arrays, samples):
    from tosa_translate import load
    from tosa_translate.interpreter import Interpreter

    interpreter, totals, last = Interpreter(load(model)), [], 0.0

    def observe(op, tensor, array):
        nonlocal last
        if op and (op.kind.traits.convolution or op.kind == "matmul"):
            totals[-1] += time.perf_counter() - last
        last = time.perf_counter()

    for _ in range(RUNS):
        totals.append(0.0)
        for sample in samples:
            interpreter.run(sample, observe)
    return min(totals)


def onnxruntime(model, arrays, samples):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [port.name for port in session.get_inputs()]
    feeds = [dict(zip(names, sample, strict=True)) for sample in samples]
    return fastest(lambda: [session.run(None, feed) for feed in feeds])


SIDES = {ours: "dev", onnxruntime: "onnxruntime", products: "dev"}
"""Each runs as a process of its own, in that environment."""


def print_milliseconds(side, model):
    import numpy as np

    saved = np.load(Path(model).with_suffix(".test.npz"))
    arrays = {key: saved[key] for key in sorted(saved) if key.startswith("in")}
    samples = list(zip(*arrays.values(), strict=True))
    print(side(model, arrays, samples) * 1000 / len(samples))


def milliseconds(side, model):
    command = [ENVS / SIDES[side] / "bin/python", __file__, f"--{side.__name__}", model]
    return float(subprocess.check_output(command, env=ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}))


def main(*arguments):
    for side in SIDES:
        if arguments[0] == f"--{side.__name__}":
            print_milliseconds(side, arguments[1])
            return
    print(
        "| one sample | ours | ONNX Runtime | ratio | our products alone |\n|---|--:|--:|--:|--:|"
    )
    for model in arguments:
        rounds = [[milliseconds(side, model) for side in SIDES] for _ in range(ROUNDS)]
        own, theirs, alone = map(min, zip(*rounds, strict=True))
        cells = f"{own:.2f} ms | {theirs:.2f} ms | {own / theirs:.1f} | {alone:.2f} ms"
        print(f"| {Path(model).stem} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
