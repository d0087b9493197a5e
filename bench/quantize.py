"""Accuracy, cycles and time of --quantize, beside those of ExecuTorch's Arm back end.

    OPENBLAS_NUM_THREADS=1 python bench/quantize.py FOLDER [--resnet18 FOLDER] [--only NAME ...]

FOLDER has cases.json, which lists the models, their samples, and the peer's recorded results. The
other folder has resnet18.mlirbc, resnet18.calibration.npz and resnet18.test.npz.

The outputs come from Arm's reference model, for our file with integer ends. The time is processor
time to read, quantize and write, without imports: the least of three runs.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import numpy as np
from quantized_models import cycles, quantize, reference_snr

RESNET18 = {
    "name": "resnet18",
    "file": "resnet18.mlirbc",
    "flags": [],
    "calibration": "resnet18.calibration.npz",
    "test": "resnet18.test.npz",
    "peer": {"sqnr_db": 29.30, "vela": {"ethos-u55-128": 22196308}, "seconds": 29.1},
}
NPUS = {"ethos-u55": "ethos-u55-128", "ethos-u85": "ethos-u85-256"}


def seconds(folder, case, scratch):
    times = []
    for _ in range(3):
        start = time.process_time()
        quantize(folder, case, scratch)
        times.append(time.process_time() - start)
    return min(times)


def measure(folder, case, scratch):
    """For each column: our figure, and the peer's. None where there is none."""
    peer, test = case["peer"], dict(np.load(folder / case["test"]))
    # The peer's file for unet lacks a ReLU, so its module before lowering is the fair measure.
    theirs = peer["pt2e_sqnr_db" if case["name"] == "unet" else "sqnr_db"]
    row = {"int8": (reference_snr(*quantize(folder, case, scratch), test), theirs)}
    if "a16w8_sqnr_db" in peer:
        wide = quantize(folder, case, scratch, "int16")
        row["int16"] = reference_snr(*wide, test), peer["a16w8_sqnr_db"]
    for npu, accelerator in NPUS.items():
        row[npu] = cycles(folder, case, scratch, npu), peer["vela"].get(accelerator)
    return row | {"time": (seconds(folder, case, scratch), peer["seconds"])}


def decibels(value):
    return "exact" if value >= 100 else f"{value:.1f}"


def cells(row):
    for mode in ("int8", "int16"):
        yield " / ".join(map(decibels, row[mode])) if mode in row else ""
    for ours, theirs in map(row.get, NPUS):
        yield " / ".join("fails" if count is None else f"{count:,}" for count in (ours, theirs))
    yield "{:.2f} / {:.1f}".format(*row["time"])


def summary(rows):
    """The mean gain of the calibrated models, and the geometric mean of each ratio."""
    for mode in ("int8", "int16"):
        gains = [np.subtract(*row[mode]) for row in rows if row["calibrated"] and mode in row]
        yield f"{statistics.mean(gains):+.1f}" if gains else ""
    for column in (*NPUS, "time"):
        ratios = [np.divide(*row[column]) for row in rows if all(row[column])]
        yield f"{statistics.geometric_mean(ratios):.2f}x" if ratios else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--resnet18", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    cases = [(args.folder, case) for case in json.loads((args.folder / "cases.json").read_text())]
    cases += [(args.resnet18, RESNET18)] if args.resnet18 else []
    print("| model | int8, dB | int16, dB | U55 cycles | U85 cycles | seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for folder, case in cases:
            if not args.only or case["name"] in args.only:
                rows.append(measure(folder, case, Path(scratch)))
                print(f"| {case['name']} | {' | '.join(cells(rows[-1]))} |", flush=True)
                rows[-1]["calibrated"] = bool(case["calibration"])
    print(f"| mean | {' | '.join(summary(rows))} |")


if __name__ == "__main__":
    main()
