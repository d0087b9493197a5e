"""The one command on models that others published: whether it gets through, how well, how fast.

    OPENBLAS_NUM_THREADS=1 python bench/board.py CASES SAMPLES [--consumer NAME] [--only NAME ...]

CASES is the cases.json beside the models. SAMPLES has FILE.calibration.npz and FILE.test.npz, the
latter with the outputs of the model's own runtime. A model gets only --calibration, the cut that
its row names, and --input-value for an input that is a constant. If it is refused with a cut, that
is tried too.

The result is the worst output's, in the simulator, over the test samples. Seconds are those of the
whole command less its quantizing, and of Vela alone on the same graph.
"""

import argparse
import json
import math
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tosa_translate import Runner
from tosa_translate.ethos_u.tflite_file import read_tflite
from tosa_translate.formats.ports import dequantized, quantized
from tosa_translate.support.source import Source

# The command, which also keeps the time that quantizing took, and the graph that Vela got.
TIMED = """
import shutil, time
from tosa_translate import stages
from tosa_translate.board import vela_process
from tosa_translate.cli.main import run

def quantize(job):
    start = time.perf_counter()
    stages._quantize(job)
    print(time.perf_counter() - start)

def write(graph, path, write=vela_process._write_with_plain_names):
    write(graph, path)
    shutil.copy(path, "m.tosa")

plain = stages._quantize
stages.STAGES = [s._replace(run=quantize) if s.run is plain else s for s in stages.STAGES]
vela_process._write_with_plain_names = write
run()
"""


def timed(*command, cwd):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    return done, time.perf_counter() - start


def constants_of(case):
    ports = enumerate(case["inputs"])
    return {i: p for i, p in ports if "int" in p["dtype"] and p.get("low", 0) == p.get("high")}


def flags_of(case):
    flags = ["--outputs", ",".join(case["outputs"])] if case["outputs"] else []
    for port in constants_of(case).values():
        flags += ["--input-value", f"{port['name']}={port['low']}"]
    return flags


def quality(file, test, bound):
    model, runner = read_tflite(Source.open(file)), Runner(file)
    given = [test[key] for key in test if key.startswith("in") and int(key[2:]) not in bound]
    wanted = [test[key] for key in test if key.startswith("out")]
    if (len(given), len(wanted)) != (len(model.inputs), len(model.outputs)):
        return "no outputs to compare"
    inputs = [
        quantized(x, port.quantization, port.type.dtype) if x.dtype.kind == "f" else x
        for x, port in zip(given, model.inputs, strict=True)
    ]
    ratios = []
    for got, expected, port in zip(runner.run(*inputs), wanted, model.outputs, strict=True):
        values = dequantized(got, port.quantization) if expected.dtype.kind == "f" else got
        errors = values.reshape(expected.shape).astype(float) - expected
        noise, signal = np.square(errors).sum(), np.square(expected.astype(float)).sum()
        ratios.append(10 * math.log10(signal / noise) if noise else math.inf)
    return "exact" if min(ratios) == math.inf else f"{min(ratios):.1f} dB"


def row(case, model, samples, consumer, folder):
    command = [sys.executable, "-c", TIMED, model, "-o", "m.tflite", "--consumer", consumer]
    command += ["--calibration", f"{samples}.calibration.npz"]
    done, seconds = timed(*command, *flags_of(case), cwd=folder)
    advice = re.search(r"(--(?:in|out)puts[ =].*?) (?:leaves|starts|cuts)", done.stderr)
    if is_cut := bool(done.returncode and advice):
        done, seconds = timed(
            *command, *flags_of(case | {"outputs": None}), *shlex.split(advice[1]), cwd=folder
        )
    if done.returncode:
        return f"refused: {re.search(r'error: (.*)', done.stderr)[1][:100]} | | | | |"
    seconds -= float(done.stdout or 0)
    vela = sys.executable, "-m", "ethosu.vela", "m.tosa", "--accelerator-config", consumer
    _, alone = timed(*vela, cwd=folder)
    with np.load(f"{samples}.test.npz") as test:
        result = (
            "with its cut" if is_cut else quality(folder / "m.tflite", test, constants_of(case))
        )
    patterns = r"SRAM ([\d.,]+ \w+)", r"flash ([\d.,]+ \w+)", r"([\d,]+) cycles"
    figures = " | ".join(re.search(pattern, done.stderr)[1] for pattern in patterns)
    return f"{result} | {figures} | {seconds:.1f} | {alone:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--consumer", default="ethos-u55-128")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    print("| model | result | SRAM | flash | cycles | seconds | Vela's |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in json.loads(args.cases.read_text()):
        model = args.cases.resolve().parent / case["file"]
        if args.only and model.stem not in args.only:
            continue
        with tempfile.TemporaryDirectory() as name:
            cells = row(case, model, args.samples.resolve() / model.name, args.consumer, Path(name))
        print(f"| {model.stem} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
