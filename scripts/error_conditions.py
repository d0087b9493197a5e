#!/usr/bin/env python3
"""Measures validation against the tests that Arm's generator makes.

    scripts/error_conditions.py [--tools BIN] [--operators REGEX] [--keep FOLDER] [--verbose]

Prints a Markdown table of how many invalid tests we refuse for each error condition, and how many
valid ones we accept. Exits with 1 if an invalid test is accepted or a valid one refused.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import tosa_translate

ENVS = Path(os.environ.get("TOSA_TRANSLATE_ENVS", Path(__file__).resolve().parents[1] / ".envs"))

Flags = tuple[str, ...]

# Arm's tests are written for this level. Under none, a tensor of rank 7 is no error.
LEVEL = "8K"

# For each message, as a pattern, the conditions that it is the right answer to.
ANSWERS = {
    "must have the shape that follows": """
        ArgmaxOutputRankMismatch ArgmaxOutputShapeMismatch ArgminOutputRankMismatch
        ArgminOutputShapeMismatch BatchMismatch ChannelMismatch ConcatShapeSumMismatch
        ConvOutputShapeMismatch DimensionMismatch FFTOutputShapeMismatch MatmulOutputShapeMismatch
        OutputShapeRankMismatch PadOutputShapeMismatch PoolingOutputShapeMismatch RankMismatch
        ReshapeNewShapeOutputMismatch ResizeOutputShapeMismatch ShapeOfAxisNotOne
        SizeOutputShapeMismatch TensorSizeInputOutputMismatch TileMultiplesOutputShapeMismatch
        TransposePermsOutputShapeMismatch""",
    # The generator lengthens a list with a name that it does not declare, or drops the last name.
    r"it has \d+ operand|'eiDummyInput' is not declared": "WrongInputList",
    r"it has \d+ result|'eiDummyOutput' is not declared|nothing produces it": "WrongOutputList",
    r"must have the shape \[|must have rank |MAX_RANK": "WrongRank",
    r"input\d? is \w+, and must be shape": "WrongInputShapeType",
    r"output is \w+, and must be shape": "WrongOutputShapeType",
    "input2 must have the shape": "InputShapeRankMismatch",
    "the shapes must be equal": "AssertShapesNotEqual",
    "must have one rank": "RankMismatch",
    "sizes must be equal or 1": "BroadcastShapesMismatch",
    "axis must be from": "AxisLargerRank AxisRankEqualsLength AxisSmallerZero",
    "shift must have the shape": "InputRank1WrongRank",
    "min_val must be at most": "MaxSmallerMin",
    "input_unsigned needs": "CastInputUnsignedInvalidType",
    # Layout
    "must agree in all but the axis": "ConcatInputDimMismatch ConcatInputRankMismatch",
    "there must be an input": "ConcatNoInputList",
    "none may be empty": "ConcatShapeRankZeroInput",
    "number of elements": "ReshapeNewShapeOutputMismatch TensorSizeInputOutputMismatch",
    "perms must name": "IndexOutsideBounds IndexUsedTwice",
    "must have 1 for each axis": "InputSizeStartLengthMismatch",
    "start must not be negative": "StartSmallerZero",
    "size must be 1 or more": "SizeSmallerEqualZero",
    "slice must lie in": "StartSizeOutsideBounds",
    # Windows and products
    "pad(ding)? must not be negative": "PadSmallerZero",
    "pad must be less than kernel": "PadLargerEqualKernel",
    "out_pad must be above": "PadLargerEqualKernel",
    "kernel must be 1": "KernelSmallerOne",
    "stride must be 1": "StrideSmallerOne",
    "dilation must be 1": "DilationSmallerOne",
    "stride must divide": """
        ConvOutputShapeNonInteger PoolingOutputShapeNonInteger ResizeOutputShapeNonInteger""",
    "bias must have one value": "ConvBiasShapeMismatch",
    "powers of two": "KernelNotPowerOfTwo",
    "input_imag must have": "FFTInputShapeMismatch",
    "batch": "MatmulBatchShapeMismatch MatmulTBlockScaledBroadcastShapeMismatch",
    "summed sizes must be equal": "MatmulInputShapeMismatch",
    "scale must be 1 or more": "ScaleSmallerEqualZero",
    "numerator must be": "ScaleNLargerMax",
    "scale must be above": "ScaleDLargerMax",
    "offset must be in": "OffsetLargerEqualMax OffsetSmallerMin",
    "border must be in": "BorderLargerEqualMax BorderSmallerMin",
    "height and width must be below": "MaxDimExceeded",
    # Quantization
    "(input1?|A|B)_zp must be 0": "InputZeroPointNotZero U16InputZeroPointNotValid",
    "weight_zp must be 0": "WeightZeroPointNotZero",
    "output_zp must be 0": "OutputZeroPointNotZero U16OutputZeroPointNotValid",
    "unsigned needs i8 or i16": """
        RescaleI32InputOutputUnsigned RescaleI32InputUnsigned RescaleI32OutputInputUnsigned
        RescaleI32OutputUnsigned RescaleI48InputOutputUnsigned RescaleI48InputUnsigned""",
    "cannot both be unsigned": "RescaleInputUnsignedOutputUnsigned",
    "per_channel needs rank": "RescalePerChannelRank0",
    "DOUBLE_ROUND needs": "ScaleNotTrue",
    "needs scale32 = false": "ScaleTrue",
    "one scale for each block": "InputDimensionMismatch RankMismatch",
    "last size must be a multiple": "WrongBlockSizeDimension WrongScaledBlockShapeDimension",
    r"block_size is \d+, which": "UnknownBlockSizeEnum",
    # Control flow
    r"condition is \w+, and must be": "CondIfCondNotMatchingBool",
    "condition must be one bool": "CondIfCondShapeNotSizeOne",
    "then_graph must take": "CondIfInputListThenGraphMismatch",
    "else_graph must take": "CondIfInputListElseGraphMismatch",
    "then_graph must give": "CondIfOutputListThenGraphMismatch",
    "else_graph must give": "CondIfOutputListElseGraphMismatch",
    "cond_graph must take": "InputListCondGraphMismatch",
    "cond_graph must give": "CondGraphOutputNotMatchingBool CondGraphOutputShapeNotSizeOne",
    "body_graph must take": "InputListBodyGraphInputMismatch",
    "body_graph must give": "InputListBodyGraphOutputMismatch",
    "results must be like the inputs": "InputListOutputListMismatch",
}

# The generator raises on a few of its own tests, and would then make none of those that follow.
PERSEVERING = """
import sys
from tosa_tools.generator import tosa_verif_build_tests as command

def serialize(self, test, original=command.TosaTestGen.serializeTest):
    try:
        if original(self, test):
            return True
    except Exception:
        pass
    print("unmade", test.name())
    return True

command.TosaTestGen.serializeTest = serialize
sys.exit(command.main())
"""


class Generator(NamedTuple):
    """Arm's tosa_verif_build_tests, in the bin folder `tools`."""

    tools: Path
    seed: int = 0
    per_condition: int = 10
    per_type: int = 1

    def _run(self, *arguments: object) -> str:
        command = [str(word) for word in (self.tools / "python", "-c", PERSEVERING, *arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"the generator failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def operators(self) -> list[str]:
        return self._run("--list-operators").split()

    def generate(self, operators: Sequence[str], kind: str, sizes: Flags, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        choice = {
            "permutes": ["rank", "type"],
            "groups": [],
            "maximum": self.per_type,
            "num_errorifs": self.per_condition,
        }
        selection = folder / "selection.json"
        selection.write_text(json.dumps({o: {"selection": {"default": choice}} for o in operators}))
        library = next(self.tools.parent.glob("lib*/**/libtosa_reference_generate_lib.*"))
        log = self._run(
            *("-o", folder, "--test-type", kind, "--seed", self.seed, "--no-special-tests"),
            *("--filter", f"({'|'.join(operators)})(_const|_binary)?$"),
            *("--test-selection-config", selection, "--generate-lib-path", library),
            *sizes,
        )
        (folder / "unmade").write_text("".join(re.findall(r"(?m)^unmade (.*\n)", log)))

    def tests(self, operators: Sequence[str], kind: str, folder: Path) -> Iterator[Path]:
        """The desc.json of each "positive" or "negative" test. Reuses what `folder` has."""
        batches = defaultdict(list)
        for operator in operators:
            slow = operator if "conv" in operator else ""
            batches[_sizes(operator, kind), "", slow].append(operator)
            if sizes := _other_ranks(operator, kind):
                batches[sizes, "-ranks", slow].append(operator)
        for (sizes, suffix, _), batch in batches.items():
            place = folder / kind / (batch[0] + suffix)
            marker, wanted = place / "complete", repr((self[1:], batch))
            if not marker.exists() or marker.read_text() != wanted:
                print(f"generating {kind} tests: {' '.join(batch)}", file=sys.stderr, flush=True)
                shutil.rmtree(place, ignore_errors=True)
                self.generate(batch, kind, sizes, place)
                marker.write_text(wanted)
            yield from sorted(place.glob("*/*/desc.json"))


def _sizes(operator: str, kind: str) -> Flags:
    """Small, except that a valid floating-point dot product is made only with 1000 results."""
    if kind == "positive":
        if operator == "conv3d":
            return "--tensor-dim-range", "6,9"
        if re.search("conv|matmul|avg_pool", operator):
            return "--tensor-dim-range", "12,18"
        if "fft" in operator:
            return "--target-shape", "2,32,32", "--max-batch-size", "2"
        if operator == "reduce_sum":
            return "--target-shape", "32,2,32", "--target-shape", "2,32,3,16", "--target-shape", "5"
    elif operator == "concat":  # the generator cuts a size up, and fails on a piece of 0
        return "--tensor-dim-range", "16,20"
    return "--tensor-dim-range", "2,8", "--max-resize-output-dim", "32"


def _other_ranks(operator: str, kind: str) -> Flags:
    """Left alone, the generator stops at rank 3, and for a matmul it also starts there."""
    if operator in ("matmul", "matmul_t"):
        return "--tensor-dim-range", "4,7", "--target-rank", "2", "4", "5", "6"
    if kind == "positive" and not re.search("conv|pool|resize|matmul|fft|gather|scatter", operator):
        return "--tensor-dim-range", "2,4", "--target-rank", "4", "5", "6"
    return ()


class Result(NamedTuple):
    name: str
    operator: str
    condition: str | None  # None for a valid test
    errors: list[str]

    @property
    def is_named(self) -> bool:
        """Whether a message states the rule under test, and not only some other fault."""
        patterns = [p for p, conditions in ANSWERS.items() if self.condition in conditions.split()]
        return any(re.search(pattern, error) for pattern in patterns for error in self.errors)

    @property
    def is_fault(self) -> bool:
        return bool(self.errors) != bool(self.condition)

    def __str__(self) -> str:
        return f"{self.name}: {' | '.join(self.errors) or 'accepted'}"


def examine(desc: Path) -> Result:
    test = json.loads(desc.read_text())
    errors = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tosa_translate.load(desc.parent / test["tosa_file"], level=LEVEL)
        except tosa_translate.TranslationError as error:
            errors = [d.message for d in error.diagnostics if d.severity == "error"]
    details = test["test_details"]
    return Result(desc.parent.name, details["operator"].lower(), details.get("ERRORIF"), errors)


def report(invalid: list[Result], valid: list[Result]) -> None:
    groups = defaultdict(list)
    for result in sorted(invalid, key=lambda result: result.condition or ""):
        groups[result.condition].append(result)
    print("| condition | operators | tests | refused | by that rule |\n|---|--:|--:|--:|--:|")
    for title, results in [*groups.items(), (f"**all {len(groups)}**", invalid)]:
        operators = {r.operator for r in results}
        refused, named = sum(bool(r.errors) for r in results), sum(r.is_named for r in results)
        print(f"| {title} | {len(operators)} | {len(results)} | {refused} | {named} |")
    accepted, operators = sum(not r.errors for r in valid), {r.operator for r in valid}
    print(f"\nAccepted {accepted} of {len(valid)} valid tests of {len(operators)} operators.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--tools", type=Path, default=ENVS / "arm/bin", help="the bin folder of tosa-tools")
    add("--operators", default=".*", metavar="REGEX", help="only these")
    add("--seed", type=int, default=0)
    add("--per-condition", type=int, default=10, help="invalid tests for each operator (10)")
    add("--per-type", type=int, default=1, help="valid tests for each operator and rank (1)")
    add("--keep", type=Path, metavar="FOLDER", help="keep the tests here, for the next run too")
    add("--verbose", action="store_true", help="list the tests refused by another rule")
    args = parser.parse_args()
    if not (args.tools / "tosa_verif_build_tests").exists():
        parser.error(f"{args.tools} has no tosa_verif_build_tests; scripts/test installs it")
    generator = Generator(args.tools.absolute(), args.seed, args.per_condition, args.per_type)
    operators = [name for name in generator.operators() if re.fullmatch(args.operators, name)]
    if not operators:
        parser.error(f"no operator matches {args.operators}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        invalid, valid = (
            list(map(examine, generator.tests(operators, kind, folder)))
            for kind in ("negative", "positive")
        )
        unmade = [n for f in folder.glob("*/*/unmade") for n in f.read_text().split()]
    report(invalid, valid)
    print(f"The generator failed to make {len(unmade)} tests.")
    for result in invalid + valid:
        if result.is_fault:
            print("FAULT", result)
        elif args.verbose and result.condition and not result.is_named:
            print("other rule", result)
    return int(any(result.is_fault for result in invalid + valid))


if __name__ == "__main__":
    sys.exit(main())
