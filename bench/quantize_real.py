"""Accuracy, cycles, time and memory of --quantize, on networks that others trained.

    OPENBLAS_NUM_THREADS=1 python bench/quantize_real.py SAMPLES [--cases FILE] [--only NAME ...]

SAMPLES has NAME.onnx, NAME.calibration.npz and NAME.test.npz for each model. With --cases, that
cases.json lists published models beside it, and SAMPLES has FILE.calibration.npz and FILE.test.npz.

dB is that of the worst output, over all test samples. Cycles are Vela's estimate. Its commands are
executed on the first test sample, and a file for which they give other integers is marked. Time and
memory are those of one whole command for the U85.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import run_once

MODES = "int8", "int16", "auto"
NPUS = "ethos-u85", "ethos-u55"
FLOAT_SCHEMES = "float", "fp16", "dynamic"
TIME_LIMIT = 600


class Case(NamedTuple):
    name: str
    model: Path
    samples: Path  # without .calibration.npz and .test.npz
    flags: tuple[str, ...] = ()
    bound: tuple[str, ...] = ()  # the keys of inputs that the flags make constant


def published(cases, samples):
    for case in json.loads(cases.read_text()):
        flags = ["--outputs", ",".join(case["outputs"])] if case["outputs"] else []
        bound = []
        for index, port in enumerate(case["inputs"]):
            if "int" in port["dtype"] and port.get("low", 0) == port.get("high"):
                flags += ["--input-value", f"{port['name']}={port['low']}"]
                bound.append(f"in{index}")
            elif case["dynamic"] and port["shape"]:
                flags += ["--input-shape", f"{port['name']}={'x'.join(map(str, port['shape']))}"]
        if case["scheme"] in FLOAT_SCHEMES:
            file = case["file"]
            yield Case(Path(file).stem, cases.parent / file, samples / file, (*flags,), (*bound,))


def command(case, *flags):
    return shlex.join(
        [sys.executable, "-m", "tosa_translate", str(case.model), *case.flags, *flags]
    )


def quantizing(case, mode, npu):
    flags = "--quantize", mode, "--calibration", f"{case.samples}.calibration.npz", "--integer-io"
    floor = () if mode == "auto" else ("--min-snr=-inf",)
    files = "-o", "out/m.tosa", "--scales", "out/m.json"
    return command(case, *flags, *floor, "--consumer", npu, *files)


def judge(case, npu, scratch):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    request = json.dumps([str(scratch), f"{case.samples}.test.npz", case.bound, npu])
    script = Path(__file__).with_name("quantize_judge.py")
    done = subprocess.run([sys.executable, script, request], capture_output=True, check=True)
    return json.loads(done.stdout)


def measure(case, mode, scratch):
    cells = {}
    for npu in NPUS:
        result = run_once(quantizing(case, mode, npu), scratch, TIME_LIMIT)
        cells[npu] = None if result.outcome else judge(case, npu, scratch)
        cells["cost"] = cells.get("cost", result)
    return cells


def text(verdict):
    if not verdict:
        return "refused | "
    cycles = f"{verdict['cycles']:,}" if verdict["cycles"] else "fails"
    return f"{verdict['quality']} | {cycles}{'' if verdict['is_exact'] else ', WRONG'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path)
    parser.add_argument("--cases", type=Path, metavar="FILE")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    folder = args.samples.resolve()
    models = (Case(path.stem, path, path.with_suffix("")) for path in sorted(folder.glob("*.onnx")))
    print("| model | mode | U85, dB | cycles | U55, dB | cycles | seconds | MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for case in published(args.cases.resolve(), folder) if args.cases else models:
            if args.only and case.name not in args.only:
                continue
            subprocess.run(shlex.split(command(case, "-o", f"{name}/float.tosa")), check=True)
            for mode in MODES:
                cells = measure(case, mode, scratch)
                cost = f"{cells['cost'].seconds:.1f} | {cells['cost'].megabytes:.0f}"
                verdicts = " | ".join(text(cells[npu]) for npu in NPUS)
                print(f"| {case.name} | {mode} | {verdicts} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
