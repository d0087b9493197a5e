"""Times the optimizer beside MLIR's passes and at two sizes. For docs/measurements.md."""

import argparse
import json
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, run_once
from optimizer_inputs import WRITERS

OURS = f"{shlex.quote(sys.executable)} -m tosa_translate"
NARROW = "--narrow-f64 --narrow-i64 --expand-pow"
MLIR_PASSES = "canonicalize,cse,tosa-layerwise-constant-fold,tosa-reduce-transposes"
PIPELINE = (
    f"--pass-pipeline='builtin.module(func.func({MLIR_PASSES}),"
    "tosa-serialize{tosa-flatbuffer-filename=out/m.tosa})' --emit-bytecode -o /dev/null"
)
WAYS = {
    "plain": "-o out/m.tosa",
    "MLIR's passes": PIPELINE,
    "`--optimize`": "--optimize -o out/m.tosa",
    "`--fast-math`": "--fast-math -o out/m.tosa",
}
SIZES = 10_000, 100_000


def operator_counts(command, folder):
    """Of the file that the command writes: those that compute, and the transposes among them."""
    both = f"{command} && {OURS} out/m.tosa --summary=json"
    done = subprocess.run(
        both, shell=True, cwd=folder, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE
    )
    counts = json.loads(done.stdout)["operators"]
    computing = sum(count for kind, count in counts.items() if not kind.startswith("CONST"))
    return computing, counts.get("TRANSPOSE", 0)


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(commands, folder, args):
    """Each command's least processor time and memory. Other work on the machine spoils it least."""
    runs = [[] for _ in commands]
    for _ in range(args.runs):
        for command, done in zip(commands, runs, strict=True):
            start = processor_seconds()
            result = run_once(command, folder, args.time_limit)
            if result.outcome:
                raise SystemExit(f"{result.outcome}: {command}")
            done.append(result._replace(seconds=processor_seconds() - start))
    return [min(done) for done in runs]


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare_with_mlir(paths, folder, args):
    print_row("model", "way", "processor time", "memory", "operators", "transposes")
    print("|---|---|--:|--:|--:|--:|")
    for path in paths:
        source = shlex.quote(str(path.resolve()))
        commands = [f"{OURS} {source} {NARROW} {flags}" for flags in WAYS.values()]
        for way, command, result in zip(WAYS, commands, timed(commands, folder, args), strict=True):
            figures = f"{result.seconds:.2f} s", f"{result.megabytes:.0f} MB"
            print_row(path.stem, way, *figures, *operator_counts(command, folder))
    print()


def show_growth(names, folder, args):
    print_row("graph", *(f"{size:,} operators" for size in SIZES), "ratio", "memory")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        for size in SIZES:
            WRITERS[name](folder / f"{size}.mlir", size)
        commands = [f"{OURS} {size}.mlir --fast-math -o out/m.tosa" for size in SIZES]
        short, long = timed(commands, folder, args)
        times = (f"{result.seconds:.2f} s" for result in (short, long))
        print_row(name, *times, f"{long.seconds / short.seconds:.1f}", f"{long.megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, metavar="DIR", help="with NAME.mlirbc files")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the rows' names")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--time-limit", type=float, default=200, metavar="SECONDS")
    args = parser.parse_args()
    models = sorted(args.models.glob("*.mlirbc")) if args.models else []
    with tempfile.TemporaryDirectory() as temporary:
        if paths := [path for path in models if re.search(args.only, path.stem)]:
            compare_with_mlir(paths, Path(temporary), args)
        if names := [name for name in WRITERS if re.search(args.only, name)]:
            show_growth(names, Path(temporary), args)


if __name__ == "__main__":
    main()
