"""Times tosa-run beside Arm's reference model, and prints the tables of docs/measurements.md."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, measure
from run import ARM_FILES, BENCH, DEV, ENVS, NARROW, OURS, cells, floor, make

RUN = f"{DEV}/python -m tosa_translate.run"
MODEL = f"{ARM_FILES}/bin/tosa_reference_model --tosa_level NONE --test_desc"
TORCH = f"{ENVS}/torch/bin/python {BENCH}/interpreter_torch.py"
INPUTS = f"{DEV}/python {BENCH}/interpreter_inputs.py"

ROWS = (  # a name, the model, and the number of samples
    ("ResNet-18, one sample", "resnet18", 1),
    ("ResNet-18, 20 samples", "resnet18", 20),
    ("sixteen 3x3 convolutions of 56x56x64, one sample", "convolutions", 1),
    ("sixteen 3x3 convolutions of 56x56x64, 20 samples", "convolutions", 20),
    ("Whisper-tiny's encoder", "whisper", 1),
    ("int8 ResNet-18, 20 samples", "int8", 20),
    ("10 tiny operators", "ops10", 1),
    ("10,000 tiny operators", "ops10000", 1),
    ("10,000 tiny operators, no two alike", "unique10000", 1),
    ("a loop of 100,000 iterations on scalars", "loop", 1),
)
FLOORS = (
    floor("numpy", "numpy"),
    ("floor: the sixteen convolutions' matrix products, 20 samples", f"{INPUTS} products", None),
)


def shell(command, folder):
    return subprocess.check_output(command, shell=True, cwd=folder, env=ENVIRONMENT, text=True)


def make_model(model, folder):
    if (folder / f"{model}.tosa").exists():
        return
    if model in ("resnet18", "whisper"):
        shell(f"{TORCH} export {model} {model}.mlirbc", folder)
        shell(f"{OURS} {model}.mlirbc {NARROW} -o {model}.tosa", folder)
    elif model in ("convolutions", "int8", "loop"):
        shell(f"{INPUTS} {model} {model}.tosa", folder)
    else:
        make(f"{model}.tosa", folder, None)


def print_processes(rows, folder, args):
    print("| job | ours | memory | Arm's | memory | speed-up |\n|---" + "|--:" * 5 + "|")
    for name, command, _ in FLOORS:
        (least,) = measure([command], folder, args.runs, args.time_limit)
        print(f"| {name} | {' | '.join(cells(least))} | | | |")
    failed = False
    for name, model, count in rows:
        make_model(model, folder)
        shell(f"{INPUTS} samples {model}.tosa {count}", folder)
        commands = [
            f"{RUN} {model}.tosa {model}.{count}.npz -o out/outputs.npz",
            " && ".join(f"{MODEL} {model}.{index}.json" for index in range(count)),
        ]
        ours, theirs = measure(commands, folder, args.runs, args.time_limit)
        ratio = "" if ours.outcome or theirs.outcome else f"{theirs.seconds / ours.seconds:.2f}x"
        print("| " + " | ".join([name, *cells(ours), *cells(theirs), ratio]) + " |", flush=True)
        failed |= bool(ours.outcome)
    return failed


def print_samples(folder):
    print("\n| one sample, prepared | ours | PyTorch | ratio |\n|---|--:|--:|--:|")
    for name, model in ("ResNet-18", "resnet18"), ("Whisper-tiny's encoder", "whisper"):
        make_model(model, folder)
        commands = f"{INPUTS} time {model}.tosa", f"{TORCH} time {model}"
        ours, theirs = (float(shell(command, folder)) for command in commands)
        print(f"| {name} | {ours * 1000:.0f} ms | {theirs * 1000:.0f} ms | {ours / theirs:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the rows, or PyTorch")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--time-limit", type=float, default=200, metavar="SECONDS")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the models, to reuse them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        failed = print_processes([r for r in ROWS if re.search(args.only, r[0])], folder, args)
        if re.search(args.only, "PyTorch"):
            print_samples(folder)
    return failed


if __name__ == "__main__":
    sys.exit(main())
