"""Times each stage on an input of a usual size and on one ten times as large.

docs/measurements.md has some of its rows.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, measure

PYTHON = shlex.quote(sys.executable)
TRANSLATE, RUN = f"{PYTHON} -m tosa_translate", f"{PYTHON} -m tosa_translate.run"
WRITE = f"{PYTHON} {shlex.quote(str(Path(__file__).resolve().with_name('growth_inputs.py')))}"
QUANTIZE = "--quantize int8 --min-snr -99 --calibration"
TO = "-o out/m.tosa"


def against(size, network, samples):
    """The int8 form of a network against its float one, and each of the two runs alone."""
    writers = [
        f"{WRITE} {network} {{n}} f{{n}}.tosa",
        f"{WRITE} {samples} 32 s.npz",
        f"{TRANSLATE} f{{n}}.tosa {QUANTIZE} s.npz -o i{{n}}.tosa",
    ]
    jobs = {
        "`tosa-run` of the float model": f"{RUN} f{{n}}.tosa s.npz",
        "`tosa-run` of the int8 model": f"{RUN} i{{n}}.tosa s.npz",
        "`--against`, of the two": f"{RUN} i{{n}}.tosa s.npz --against f{{n}}.tosa --atol 99",
    }
    return f"operators on {size}, 32 samples", 180, writers, jobs


# What grows, its usual size, the commands that make the inputs, and the jobs. {n} is the size.
GROUPS = (
    (
        "operators",
        2000,
        [
            f"{WRITE} residual {{n}} r{{n}}.mlir",
            f"{WRITE} narrow {{n}} n{{n}}.mlir",
            f"{WRITE} images 32 images.npz",
            f"{TRANSLATE} r{{n}}.mlir {QUANTIZE} images.npz -o q{{n}}.tosa",
        ],
        {
            "plain": f"{TRANSLATE} r{{n}}.mlir {TO}",
            "`--outputs`": f"{TRANSLATE} r{{n}}.mlir --outputs TosaOutput_0 {TO}",
            "`--legalize`, of every operator": f"{TRANSLATE} n{{n}}.mlir --legalize {TO}",
            "`--fast-math`": f"{TRANSLATE} r{{n}}.mlir --fast-math {TO}",
            "`--quantize int8`": f"{TRANSLATE} r{{n}}.mlir {QUANTIZE} images.npz {TO}",
            "`--consumer ethos-u55`": (f"{TRANSLATE} q{{n}}.tosa --consumer ethos-u55 {TO}"),
            "`--consumer vulkan`": f"{TRANSLATE} r{{n}}.mlir --consumer vulkan {TO}",
            "`--summary=operators`": f"{TRANSLATE} r{{n}}.mlir --summary=operators",
            "`--diff`": f"{TRANSLATE} --diff r{{n}}.mlir r{{n}}.mlir",
            "`tosa-run --dump`": f"{RUN} r{{n}}.mlir --random --dump out/d.npz",
            "`tosa-run --against`": (
                f"{RUN} r{{n}}.mlir --random --fast-math --against r{{n}}.mlir --atol 2"
            ),
        },
    ),
    against("4x4x4", "deep", "tiny"),
    against("64x64x4", "wide", "large"),
    (
        "alike variables",
        400,
        [f"{WRITE} variables {{n}} {name}{{n}}.tosa" for name in "ab"],
        {"`--diff`": f"{TRANSLATE} --diff a{{n}}.tosa b{{n}}.tosa"},
    ),
    (
        "ONNX nodes",
        500,
        [f"{WRITE} onnx {{n}} o{{n}}.onnx"],
        {"plain": f"{TRANSLATE} o{{n}}.onnx {TO}"},
    ),
    (
        "steps of an LSTM",
        100,
        [f"{WRITE} lstm {{n}} l{{n}}.onnx"],
        {"plain": f"{TRANSLATE} l{{n}}.onnx {TO}"},
    ),
    (
        "MB of weights",
        40,
        [f"{WRITE} dense {{n}} d{{n}}.mlir", f"{WRITE} rows 32 rows32.npz"],
        {
            "`--fast-math`": f"{TRANSLATE} d{{n}}.mlir --fast-math {TO}",
            "`--quantize int8`": f"{TRANSLATE} d{{n}}.mlir {QUANTIZE} rows32.npz {TO}",
            "`tosa-run`": f"{RUN} d{{n}}.mlir --random",
        },
    ),
    (
        "samples",
        1000,
        [f"{WRITE} dense 4 d4.mlir", f"{WRITE} rows {{n}} rows{{n}}.npz"],
        {
            "`--quantize int8`": f"{TRANSLATE} d4.mlir {QUANTIZE} rows{{n}}.npz {TO}",
            "`tosa-run`": f"{RUN} d4.mlir rows{{n}}.npz -o out/o.npz",
        },
    ),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="of what grows, or the jobs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--time-limit", type=float, default=200, metavar="SECONDS")
    args = parser.parse_args()
    print("| usual size | job | time | memory | ten times | memory |\n|---|---" + "|--:" * 4 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        for what, size, writers, known in GROUPS:
            sizes = size, 10 * size
            jobs = {name: known[name] for name in known if re.search(args.only, f"{what} {name}")}
            for command in [w.format(n=n) for n in sizes for w in writers] if jobs else ():
                how = {"cwd": temporary, "env": ENVIRONMENT, "capture_output": True}
                subprocess.run(command, shell=True, check=True, **how)
            for name, job in jobs.items():
                commands = [job.format(n=n) for n in sizes]
                results = measure(commands, Path(temporary), args.runs, args.time_limit)
                cells = [
                    f"{r.outcome} | " if r.outcome else f"{r.seconds:.2f} s | {r.megabytes:.0f} MB"
                    for r in results
                ]
                print(f"| {size:,} {what} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
