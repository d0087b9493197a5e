"""Times our commands beside Arm's, and prints a table of docs/measurements.md."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import inputs
from measure import ENVIRONMENT, measure, time_ratios

ROOT = Path(__file__).resolve().parents[1]
ENVS = Path(ENVIRONMENT.get("TOSA_TRANSLATE_ENVS", ROOT / ".envs"))
DEV, ARM, BENCH = (
    shlex.quote(str(p)) for p in (ENVS / "dev/bin", ENVS / "arm/bin", ROOT / "bench")
)
OURS, THEIRS = f"{DEV}/tosa-translate", f"{ARM}/tosa-translate"
CONVERTER = shlex.quote(str(ENVS / "tflite/bin/tosa-converter-for-tflite"))
ARM_FILES = f"$(echo {ARM}/../lib/python*/site-packages/tosa_tools)"
NARROW = "--narrow-f64 --narrow-i64"
WRITERS = {
    "ops": inputs.long_graph,
    "varied": partial(inputs.long_graph, varied=True),
    "unique": inputs.shrinking_graph,
    "mb": inputs.heavy_graph,
}


def translation(name, file, theirs=True, flags=""):
    arm = f"{THEIRS} --serialize {file} -o out/m.tosa"
    return name, f"{OURS} {file} -o out/m.tosa {flags}", theirs and arm


def floor(name, module):
    """What no job that needs the module can beat. It skips Python's tear-down, as we do."""
    return f"floor: importing {name}", f'{DEV}/python -c "import {module}, os; os._exit(0)"', None


def from_tflite(name, file):
    """Beside Arm's converter, and our translation of its MLIR."""
    converted = f"{CONVERTER} {file} -o out/m.mlirbc && {OURS} out/m.mlirbc -o out/m.tosa"
    return name, f"{OURS} {file} -o out/m.tosa", converted


def rows(models, onnx_jobs, tflite_files):
    """A name, our command, and the one to compare with."""
    yield floor("MLIR's bindings", "torch_mlir._mlir_libs._mlir")
    yield translation("a tiny model", "ops10.mlir")
    yield translation("10,000 operations", "ops10000.mlir")
    yield translation("10,000 operations, no two layers alike", "varied10000.mlir")
    yield translation("10,000 operations, no two alike", "unique10000.mlir")
    yield translation("100,000 operations", "ops100000.mlir")
    yield translation("100,000 operations, no two alike", "unique100000.mlir")
    yield translation("100,000 operations, bytecode", "ops100000.mlirbc", theirs=False)
    yield translation("1,000,000 operations", "ops1000000.mlir", theirs=False)
    yield translation("100 MB of weights", "mb100.mlir")
    yield translation("100 MB of weights, bytecode", "mb100.mlirbc")
    yield translation("1 GB of weights", "mb1000.mlir", theirs=False)
    yield "1 GB of weights, from a pipe", f"cat mb1000.mlir | {OURS} -o out/m.tosa", None
    yield "summary of a tiny .tosa", f"{OURS} ops10.tosa --summary", None
    yield "summary of a 1 GB .tosa", f"{OURS} mb1000.tosa --summary", None
    back = "--deserialize mb100.tosa -o out/m.mlir"
    yield "100 MB, .tosa to MLIR", f"{OURS} {back}", f"{THEIRS} {back}"
    json = (
        f"--serialize-json --tosa-flatbuffer-schema={ARM_FILES}/bin/tosa.fbs mb100.mlirbc -o out/j"
    )
    yield "100 MB, bytecode to JSON", f"{OURS} {json}", f"{THEIRS} {json}"
    program = f"python {BENCH}/serializer_program.py"
    yield (
        "serializer API, 25 million weights",
        f"{DEV}/{program} tosa_translate.serializer out/m.tosa",
        f"{ARM}/{program} tosa_tools.tosa_serializer out/m.tosa",
    )
    yield (
        "870 tests of conv2d (Arm's: 864)",
        f"{DEV}/python -m tosa_translate.testgen -o out --op conv2d --shape 1x16x16x8 --type i8"
        " --kind positive --count 58 --jobs 1",
        f"{ARM}/tosa_verif_build_tests -o out --filter '^conv2d$' --tosa-version 1.0.2"
        " --target-shape 1,16,16,8 --target-dtype int8 --no-special-tests",
    )
    yield floor("onnx", "onnx")
    for job in [shlex.quote(str(ROOT / "examples/digits.onnx")), *onnx_jobs]:
        path, *flags = shlex.split(job)
        file = shlex.quote(str(Path(path).resolve()))
        yield translation(Path(path).name, file, theirs=False, flags=shlex.join(flags))
    for path in tflite_files:
        yield from_tflite(path.name, shlex.quote(str(path.resolve())))
    if tflite_files:
        yield from_tflite("2,000 small operators, as .tflite", "layers1000.tflite")
        yield from_tflite("200 MB of weights, as .tflite", "dense12.tflite")
    for path in sorted(models.glob("*.mlirbc")) if models else ():
        original = shlex.quote(str(path.resolve())).replace(".mlirbc", "{}")
        for form, suffix in ("text", ".mlir"), ("bytecode", ".mlirbc"):
            # Arm's tool refuses the exporter's syntax and types, so it gets the model upgraded.
            name, ours, _ = translation(
                f"{path.stem}, {form}", original.format(suffix), flags=NARROW
            )
            yield name, ours, translation("", f"arm-{path.stem}{suffix}")[2]
        yield f"{path.stem}, `cp` of the bytecode", f"cp {original.format('.mlirbc')} out/m", None


def make(name, folder, models):
    """The inputs are made from one another when a row first names them."""
    path = folder / name
    if path.exists():
        return
    if name.startswith("arm-") and path.suffix == ".mlir":
        original = shlex.quote(str(models.resolve() / f"{path.stem[4:]}.mlirbc"))
        command = f"{OURS} {original} {NARROW} -o {name}"
    elif path.suffix == ".tflite":
        command = f"{DEV}/python {BENCH}/tflite_inputs.py {name}"
    elif path.suffix == ".mlir":
        kind, size = re.fullmatch(r"(\D+)(\d+)", path.stem).groups()
        WRITERS[kind](path, int(size))
        return
    else:
        make(text := f"{path.stem}.mlir", folder, models)
        tool = OURS if path.suffix == ".tosa" else f"{ARM}/tosa-opt --emit-bytecode"
        command = f"{tool} {text} -o {name}"
    subprocess.run(command, shell=True, cwd=folder, env=ENVIRONMENT, check=True)


def cells(result):
    if result is None or result.outcome == "failed":
        return [result.outcome if result else "", ""]
    over = "over " * (result.outcome == "stopped")
    digits = 3 if result.seconds < 0.1 else 2
    return [f"{over}{result.seconds:.{digits}f} s", "" if over else f"{result.megabytes:.0f} MB"]


def print_growth(folder, rounds, time_limit):
    files = "ops1000000.mlir", "ops100000.mlir"
    for file in files:
        make(file, folder, None)
    long, short = (translation("", file)[1] for file in files)
    ratios = ", ".join(f"{r:.1f}" for r in time_ratios(long, short, folder, rounds, time_limit))
    print(f"\ngrowth: 1,000,000 operations take {ratios} times as long as 100,000")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the rows' names")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--time-limit", type=float, default=200, metavar="SECONDS")
    parser.add_argument("--models", type=Path, metavar="DIR", help="with NAME.mlir and NAME.mlirbc")
    parser.add_argument("--onnx", action="append", default=[], metavar="'MODEL FLAGS'")
    parser.add_argument("--tflite", nargs="+", default=[], type=Path, metavar="MODEL")
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT", help="in place of Arm's tools")
    args = parser.parse_args()
    other = "baseline" if args.baseline else "Arm's"
    print(
        f"| job | ours | memory | {other} | memory | speed-up | memory ratio |\n|---"
        + "|--:" * 6
        + "|"
    )
    failed = False
    with tempfile.TemporaryDirectory() as temporary:
        for name, *commands in rows(args.models, args.onnx, args.tflite):
            if not re.search(args.only, name):
                continue
            if args.baseline:
                path = shlex.quote(str(args.baseline.resolve()))
                commands[1] = f"export PYTHONPATH={path}; {commands[0]}"
            for file in re.findall(
                r" ((?:[a-z]+\d+|arm-[\w-]+)\.\w+)", " ".join(filter(None, commands))
            ):
                make(file, Path(temporary), args.models)
            ours, theirs = measure(commands, Path(temporary), args.runs, args.time_limit)
            ratios = ["", ""]
            if theirs and theirs.outcome != "failed":
                over = "over " * bool(theirs.outcome)
                ratios[0] = f"{over}{theirs.seconds / ours.seconds:.{2 if args.baseline else 1}f}x"
                ratios[1] = "" if over else f"{ours.megabytes / theirs.megabytes:.2f}"
            print(
                "| " + " | ".join([name, *cells(ours), *cells(theirs), *ratios]) + " |", flush=True
            )
            failed |= bool(ours.outcome)
        if re.search(args.only, "growth"):
            print_growth(Path(temporary), args.runs, args.time_limit)
    return failed


if __name__ == "__main__":
    sys.exit(main())
