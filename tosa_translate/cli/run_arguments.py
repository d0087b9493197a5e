"""The command line of tosa-run."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from .. import __version__
from . import arguments

ERROR = 2
"""The exit status for an error. 1 is for numbers that differ, as with diff and cmp."""

_USAGE = "tosa-run MODEL [SAMPLES ... | --random] [-o OUTPUTS.npz] [options]"
_DESCRIPTION = """\
Runs a model with numpy, and checks its numbers. It reads every model that
tosa-translate does, and runs what Vela compiled in a simulator of the Ethos-U.
It exits with 0 if all matches, with 1 on a mismatch, and with 2 on an error.

common jobs:
  run a model on the arrays in0, in1, ..., and save out0, out1, ...
    tosa-run model.tosa inputs.npz -o outputs.npz
  compare its outputs with the out0, out1, ... in the same file
    tosa-run model.tosa test.npz
  find the first operator at which two models differ
    tosa-run model.tosa --random --against model.onnx
  compare the file for a board with the float model
    tosa-run board.tflite test.npz --against model.onnx --atol 0.5"""
_COMMON_FLAGS = """\
inputs and outputs:
  SAMPLES                .npz, .npy, .bin, .csv, images, or a folder of them
  --mean M, --std S      an image becomes (pixel - mean) / std
  --random               run on random inputs
  --samples N, --seed N  how many random samples, and their seed
  --input-shape IN=SIZES fix an input's sizes, as in image=1x3x224x224
  --scales FILE          take and give floats, by tosa-translate's --scales file
  -o FILE                save the outputs as an .npz file

checking the numbers:
  --against OTHER        also run this model, and show where the two differ
  --atol A, --rtol R     the absolute and the relative tolerance
  --dump FILE            save every tensor as an .npz file
  --tensors NAME,...     dump only these

Flags that rewrite a model, such as --quantize, apply before it runs.
--help-all lists every flag, with those of Arm's reference model."""

_NOT_FOR_DESCRIPTIONS = ("model", "output", "random", "samples", "against", "dump", "scales")
_FOR_DESCRIPTIONS = ("tosa_level", "output_dir", "flatbuffer_dir")


class _Parser(arguments.Parser):
    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        super().exit(status and ERROR, message)


def _whole_number(least: int, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,20}", text) or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number from {least} on, not {text!r}")
    return int(text)


def _tolerance(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number such as 0 or 1e-4, not {text!r}")


def _file(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the file's name is empty")
    return text


# fmt: off
def _parser() -> _Parser:
    parser = _Parser("tosa-run", _USAGE, _DESCRIPTION, _COMMON_FLAGS)
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL",
        help="MLIR, ONNX, .pt2, .tflite, .tosa, JSON, or Vela's output; - is stdin")
    add("arrays", nargs="*", metavar="SAMPLES",
        help="samples: .npz, .npy, .bin, .csv, images, or a folder of them; also as NAME=PATH")
    add("-o", dest="output", type=_file, metavar="FILE", help="save the outputs as an .npz file")
    add("--random", action="store_true", help="run on random inputs")
    add("--seed", type=partial(_whole_number, 0), metavar="N", help="of --random (default: 0)")
    add("--samples", type=partial(_whole_number, 1), metavar="N",
        help="how many, for --random or a model with no inputs")
    add("--scales", type=_file, metavar="FILE",
        help="take and give floats, and carry state, by the file of tosa-translate --scales")
    add("--max-iterations", type=partial(_whole_number, 0), metavar="N",
        help="stop a loop that runs longer")
    add("--version", action="version", version=f"tosa-run {__version__}")

    add = parser.add_argument_group("checking the numbers").add_argument
    add("--rtol", type=_tolerance, metavar="R", help="relative tolerance of floats (default: 1e-4)")
    add("--atol", type=_tolerance, metavar="A",
        help="absolute tolerance (default: 1e-4 of the size of the values; 0 for integers)")
    add("--against", type=_file, metavar="OTHER", help="also run this, and show where they part")
    add("--dump", type=_file, metavar="FILE", help="save every tensor as an .npz file")
    add("--tensors", type=arguments.tensor_names, action="append", metavar="NAME,...",
        help="dump only these")

    arguments.add_translation_flags(parser)

    add = parser.add_argument_group("compatible with Arm's reference model").add_argument
    add("--test_desc", type=_file, metavar="FILE",
        help="run the test that a desc.json describes; exit 1 if it is unpredictable")
    add("--tosa_level", choices=["EIGHTK", "NONE"], help="(default: EIGHTK)")
    add("--flatbuffer_dir", metavar="DIR", help="has the model, the inputs and the variables")
    add("--output_dir", metavar="DIR", help="gets the outputs (default of both: that of desc.json)")
    add("--initialize_variable_tensor_from_numpy", dest="loads_variables", type=int,
        choices=[0, 1], default=0, help="1: start from the variables' files")
    return parser
# fmt: on


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_intermixed_args(arguments.with_joined_numbers(argv))
    if args.test_desc:
        for name in filter(vars(args).get, _NOT_FOR_DESCRIPTIONS):
            flag = {"model": "MODEL", "output": "-o"}.get(name, f"--{name}")
            parser.error(f"--test_desc names all files itself, and cannot go with {flag}")
        return args
    for name in filter(vars(args).get, _FOR_DESCRIPTIONS):
        parser.error(f"--{name} needs --test_desc")
    if not args.model:
        parser.error("name a model, or give --test_desc")
    if args.arrays and (args.random or args.samples):
        parser.error(f"{'--random' if args.random else '--samples'} cannot go with input files")
    if (args.mean or args.std) and not (args.arrays or args.calibration):
        parser.error("--mean and --std need samples")
    if args.seed is not None and not args.random:
        parser.error("--seed needs --random")
    if args.tensors and not args.dump:
        parser.error("--tensors needs --dump")
    if (args.output or "").lower().endswith(".npy"):
        parser.error("-o writes an .npz file, which holds all outputs; give it that suffix")
    return args
