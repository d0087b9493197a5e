"""The command line. It also takes those of Arm's tosa-translate and tosa-opt."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from ..targets import CONSUMERS

TRANSLATIONS = {
    "serialize": "from MLIR to a .tosa file",
    "serialize-json": "from MLIR to JSON",
    "deserialize": "from a .tosa file to MLIR",
    "deserialize-json": "from JSON to MLIR",
}
PASSES = {
    "tosa-serialize": "write the model to --tosa-flatbuffer-filename",
    "tosa-serialize-json": "the same, as JSON",
    "tosa-deserialize": "replace the module by that of --tosa-deserialize-filename",
    "tosa-deserialize-json": "the same, from JSON",
    "tosa-attach-target": "set specification_version=, profiles=, extensions= and level=",
    "tosa-validate": "check the module against the attached target",
    "tosa-convert-integer-type-to-signless": "never needed: every translation does this",
}

_USAGE = "tosa-translate [INPUT] [-o OUTPUT] [options]"
_DESCRIPTION = """\
Translates ONNX, PyTorch (.pt2), .tflite or TOSA MLIR of any LLVM release to a
.tosa file, or to the .tflite or C that runs on an Ethos-U board.

common jobs:
  quantize a model, compile it for a board, and check the result
    tosa-translate model.onnx -o model.tflite --consumer ethos-u55-128 \\
        --calibration samples/
  write a .tosa file for Arm's tools
    tosa-translate model.mlir -o model.tosa
  write one that the ML SDK for Vulkan runs correctly
    tosa-translate model.onnx -o model.tosa --consumer vulkan
  see what is in a model, or turn it back into MLIR
    tosa-translate model.tosa --summary
    tosa-translate model.tosa -o model.mlir"""
_COMMON_FLAGS = """\
output:
  -o FILE                .tosa, .tflite, .c, .mlir, .mlirbc, .json or .dot
  --consumer NAME        ethos-u55, ethos-u65 or ethos-u85, with its size as in
                         ethos-u55-128; vulkan; reference-model
  --check                write nothing, and print what the graph needs
  --summary              describe the model; --summary=operators lists tensors
  --diff A B             compare two models; exit with 1 if they differ

the model:
  --input-shape IN=SIZES fix an input's sizes, as in image=1x3x224x224
  --input-value IN=VALUE make an input a constant
  --inputs NAME,...      cut the graph: start at these tensors
  --outputs NAME,...     cut the graph: end at these tensors
  --narrow-f64           convert f64 to f32 (lossy)
  --narrow-i64           convert i64 to i32 (lossy)
  --legalize             rewrite exactly what TOSA lacks into what it has
  --optimize             fold constants, and remove needless operators
  --fast-math            also fold batch norm and the like

quantizing (an NPU as --consumer implies --quantize auto):
  --quantize TYPE        auto, int8 or int16
  --calibration FILE...  samples: .npz, .npy, .bin, .csv, images, or a folder
  --mean M, --std S      an image becomes (pixel - mean) / std
  --min-snr DB           the signal-to-noise ratio that each output must reach
  --scales FILE          also write the inputs' and outputs' scales, as JSON

a board:
  --sram SIZE            the most SRAM that the model may take, such as 512KB
  --flash SIZE           the most flash that it may take
  --memory-mode NAME     Vela's, such as Shared_Sram or Sram_Only
  --channels-last        take and give images as NHWC, where the model has NCHW
  --report FILE.html     also write a page of error, cycles and memory by layer

--help-all lists every flag, with those of Arm's tools and mlir-opt.
tosa-run runs a model and checks its numbers. tosa-testgen writes tests."""


class Parser(argparse.ArgumentParser):
    """Exits with 1 on a bad command line, as LLVM's tools do.

    Given the text `common_flags`, --help shows that, and leaves the whole list to --help-all.
    """

    def __init__(self, prog: str, usage: str, description: str, common_flags: str = "") -> None:
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=36)
        super().__init__(
            prog,
            usage,
            description,
            formatter_class=formatter,
            add_help=not common_flags,
            allow_abbrev=False,
        )
        if common_flags:
            text = f"usage: {usage}\n\n{description}\n\n{common_flags}\n"
            add = self.add_argument
            # The action "version" prints a text as it is, and exits.
            add("-h", "--help", action="version", version=text, help="show the common flags")
            add("--help-all", action="help", help="show every flag")

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: error: {message}\n  help: see {self.prog} --help\n")


class _Step(argparse.Action):
    """Keeps translations and passes in the order given, each with its options."""

    def __call__(self, _: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        getattr(namespace, self.dest).append((self.option_strings[0][2:], values or ""))


def _input_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(r"(?:[1-9][0-9]{0,9}(?:[x,][1-9][0-9]{0,9})*)?", sizes):
        raise argparse.ArgumentTypeError(f"expected NAME=1x224x224x3 or INDEX=1x128, not {text!r}")
    return name, tuple(map(int, re.findall(r"\d+", sizes)))


def _input_value(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not (name and value.strip()):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, as in rate=16000, not {text!r}")
    return name, value


def _state(text: str) -> tuple[str, str]:
    source, _, result = text.partition("=")
    if not (source and result):
        raise argparse.ArgumentTypeError(f"expected INPUT=OUTPUT, as in h=next_h, not {text!r}")
    return source, result


def tensor_names(text: str) -> str:
    """Only the model can tell which commas belong to a name."""
    if not text.replace(",", "").strip():
        raise argparse.ArgumentTypeError("expected names of tensors, as in layer_9,layer_12")
    return text


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.strip("[]() ").replace(",", " ").split()))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers, as in 1.5,2,3, not {text!r}") from None


def with_joined_numbers(argv: Sequence[str]) -> list[str]:
    """`--mean 1 2 3` is `--mean=1,2,3`."""
    words: list[str] = []
    for word in argv:
        goes_on = words and re.match(r"--(mean|std)(=|$)", words[-1])
        if goes_on and re.fullmatch(r"[-+.,\d]*\d,?", word):
            words[-1] += ("," if "=" in words[-1] else "=") + word
        else:
            words.append(word)
    return words


# fmt: off
def add_translation_flags(parser: Parser) -> None:
    """The flags that shape a translation. Each sets the field of `Options` that is its `dest`."""
    add = parser.add_argument_group("reading what exporters write").add_argument
    flag = partial(add, action="store_true")
    add("--input-shape", dest="input_shapes", metavar="INPUT=SIZES", type=_input_shape,
        action="append", default=[], help="fix an input's sizes, by name or index; infer the rest")
    add("--input-value", dest="input_values", metavar="INPUT=VALUE", type=_input_value,
        action="append", default=[], help="make an input a constant: a number, a list or a .npy")
    flag("--narrow-f64", help="convert f64 to f32 (lossy)")
    flag("--narrow-i64", help="convert i64 to i32 (lossy)")
    flag("--expand-pow", help="multiply where pow has a small whole exponent (lossy)")
    flag("--legalize", help="rewrite exactly what TOSA lacks into what it has")
    add("--function", metavar="NAME", help="the entry, or a .tflite's signature (default: main)")
    add("--ignore-attribute", dest="ignore_attributes", metavar="NAME", action="append",
        default=[], help="drop an unknown attribute that is only a remark")

    add = parser.add_argument_group("getting onto an NPU or Vulkan").add_argument
    flag = partial(add, action="store_true")
    add("--consumer", metavar="NAME",
        help=f"{', '.join(CONSUMERS)}; or an NPU with its size, as ethos-u55-128. "
        "An NPU implies the flags that it needs")
    flag("--optimize", help="fold constants, and remove operators that are not needed")
    flag("--fast-math", help="also fold batch norm and the like (floats round differently)")
    add("--quantize", metavar="TYPE",
        help="auto, int8 or int16 activations, with int8 weights (lossy)")
    add("--calibration", metavar="FILE", nargs="+", action="extend",
        help="samples to quantize by: .npz, .npy, .bin, .csv, images, or a folder of them")
    add("--mean", metavar="M,...", type=_numbers,
        help="an input gets (pixel - mean) / std; in 0 to 255, for all channels or for each")
    add("--std", metavar="S,...", type=_numbers, help="goes with --mean")
    add("--min-snr", metavar="DB", type=float,
        help="each output must reach this (default: auto aims at 20, and 10 is the least)")
    add("--state", metavar="INPUT=OUTPUT", type=_state, action="append", default=[],
        help="that output is fed back to that input; the samples need not hold it")
    flag("--channels-last", help="take and give images as NHWC, where the model has NCHW")
    flag("--integer-io", help="remove the float quantize and dequantize at inputs and outputs")

    add = parser.add_argument_group("cutting (--summary=operators lists the names)").add_argument
    for side in "inputs", "outputs":
        add(f"--{side}", metavar="NAME,...", type=tensor_names, action="append",
            help=f"make these tensors the {side}")

    add = parser.add_argument_group("the file and its target").add_argument
    flag = partial(add, action="store_true")
    add("--tosa-version", metavar="V",
        help="1.0 or 1.1-draft (default: the lowest that holds the graph)")
    flag("--retain-graph-input-output-names", dest="retain_names", help="keep the exporter's names")
    flag("--keep-locations", help="keep the exporter's source locations")
    add("--profile", dest="profiles", metavar="NAME", action="append",
        help="the target has it: PRO-INT, PRO-FP")
    add("--extension", dest="extensions", metavar="NAME", action="append",
        help="the target has it, such as EXT-INT16")
    add("--level", metavar="NAME", help="the target's level: 8K or none")
    add("--no-validate", dest="validate", action="store_false",
        help="write invalid TOSA too, where the format can hold it")


def _add_board_flags(parser: Parser) -> None:
    """Each sets the field of `BoardOptions` that is its `dest`."""
    add = parser.add_argument_group("compiling with Vela, as for -o FILE.tflite or .c").add_argument
    add("--sram", metavar="SIZE", help="the most SRAM that the model may take, such as 512KB")
    add("--flash", metavar="SIZE", help="the most flash that the model may take")
    add("--report", metavar="FILE", help="also write a page of error, cycles and memory by layer")
    add("--config", metavar="FILE", help="Vela's .ini file for the board")
    add("--system-config", metavar="NAME", help="the system in it, or in Arm's")
    add("--memory-mode", metavar="NAME", help="such as Shared_Sram, Sram_Only or Dedicated_Sram")
    add("--vela-options", metavar="WORDS", action="append", default=[],
        help="more of Vela's, as in --vela-options '--optimise Size'")


def _add_common_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("input", nargs="?", metavar="INPUT",
        help="MLIR, ONNX, .pt2, .tflite, .tosa or JSON; - is stdin")
    add("-o", dest="output",
        help="its suffix chooses the format; - is stdout (default: tosa_dump.tosa)")
    add("--format", choices=["tosa", "json", "mlir", "mlirbc", "dot", "tflite", "c"],
        metavar="FORMAT", help="tosa, json, mlir, mlirbc, dot, tflite or c, whatever the suffix is")
    add("--desc", metavar="FILE", help="also write desc.json for Arm's reference model")
    add("--scales", metavar="FILE", help="also write the scales of the inputs and outputs, as JSON")
    add("--check", action="store_true", help="write nothing, and print what the graph needs")
    add("--summary", nargs="?", choices=["text", "json", "operators"], metavar="=KIND",
        help="describe the model; also --summary=json, --summary=operators")
    add("--diff", nargs=2, metavar=("A", "B"), help="compare two models; exit 1 if they differ")
    add("--version", action="store_true", help="show the versions, and exit")


def _parser() -> Parser:
    parser = Parser("tosa-translate", _USAGE, _DESCRIPTION, _COMMON_FLAGS)
    parser.set_defaults(translations=[], passes=[])
    _add_common_flags(parser)
    add_translation_flags(parser)
    _add_board_flags(parser)

    title = "compatible with Arm's tosa-translate (the output is stdout by default)"
    add = parser.add_argument_group(title).add_argument
    for name, help in TRANSLATIONS.items():
        add(f"--{name}", action=_Step, dest="translations", nargs=0, help=help)

    title = "compatible with mlir-opt and Arm's tosa-opt (-o is where the MLIR goes)"
    add = parser.add_argument_group(title).add_argument
    for name, help in PASSES.items():
        add(f"--{name}", action=_Step, dest="passes", nargs="?", metavar="=OPTIONS", help=help)
    add("--pass-pipeline", action=_Step, dest="passes", metavar="PIPELINE",
        help="ours and MLIR's passes")
    add("--tosa-deserialize-filename", metavar="FILE", help="the file for --tosa-deserialize")
    add("--emit-bytecode", action="store_true", help="write the MLIR as bytecode")

    add = parser.add_argument_group("compatible with both of Arm's tools").add_argument
    add("--tosa-flatbuffer-filename", metavar="FILE", help="where the .tosa file goes")
    add("--mlir-print-op-generic", action="store_true", help="print MLIR in its generic form")
    add("--split-input-file", nargs="?", metavar="=MARKER",
        help="handle each part between // ----- alone")
    add("--output-split-marker", metavar="TEXT", help="write this between the parts' outputs")
    add("--verify-diagnostics", nargs="?", choices=["all", "only-expected"],
        help="check expected-error comments")
    add("--verify-each", action="store_true", help="accepted; the input is always checked")
    add("--tosa-flatbuffer-schema", "--tosa-deserialize-schema", metavar="FILE",
        help="accepted, never needed")
    return parser
# fmt: on


_BARE_VALUES = {"summary": "text", "verify-diagnostics": "all", "split-input-file": "// -----"}


def _in_our_spelling(argv: Sequence[str], parser: Parser) -> list[str]:
    """LLVM's tools take `-flag`, `--o`, `=true` on a switch, and optional values only after `=`."""
    actions = {name.lstrip("-"): a for a in parser._actions for name in a.option_strings}
    words: list[str] = []
    for index, word in enumerate(argv):
        if word == "--":
            return words + list(argv[index:])
        if words[-1:] == ["--vela-options"]:  # its value starts with dashes
            words[-1] += f"={word}"
            continue
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-") or (action := actions.get(name)) is None:
            words.append(word)
            continue
        flag = "-" * min(len(name), 2) + name
        has_choice = set(argv[index + 1 : index + 2]) & set(action.choices or ())
        if action.nargs == "?" and (equals or not has_choice):
            words.append(f"{flag}={value or _BARE_VALUES.get(name, '')}")
        elif action.nargs == 0 and value.lower() in ("true", "1", "false", "0"):
            words += [flag] * (value.lower() in ("true", "1"))
        else:
            words.append(flag + equals + value)
    return words


def _ends_in_model(words: list[str]) -> bool:
    """Those after --calibration. Samples are folders, or files of one kind."""
    if len(words) < 2:
        return False
    first, last = words[0], words[-1]
    suffix = os.path.splitext(last)[1].lower()
    is_like_first = suffix and suffix == os.path.splitext(first)[1].lower()
    return not (is_like_first or suffix in (".npy", ".npz") or os.path.isdir(last))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_args(with_joined_numbers(_in_our_spelling(argv, parser)))
    if args.input is None and not args.diff and _ends_in_model(args.calibration or []):
        args.input = args.calibration.pop()  # the flag took it too
    jobs = {"--check": args.check, "--summary": args.summary, "--diff": args.diff}
    jobs |= {f"--{steps[0][0]}": steps for steps in (args.translations, args.passes) if steps}
    if len(chosen := [name for name, given in jobs.items() if given]) > 1:
        parser.error(f"{chosen[0]} and {chosen[1]} cannot go together")
    args.vela_options = " ".join(args.vela_options)
    if args.diff and args.input:
        parser.error("--diff takes two models, and no other input")
    if not args.passes and args.tosa_flatbuffer_filename is not None:
        if args.output not in (None, args.tosa_flatbuffer_filename):
            parser.error("-o and --tosa-flatbuffer-filename both name the output; give one")
        args.output = args.tosa_flatbuffer_filename
    if args.output == "":
        parser.error("the output's name is empty")
    if args.split_input_file and not chosen:
        parser.error(
            "--split-input-file needs --serialize, --check or a pass, for it has many outputs"
        )
    if args.summary and (args.output == "-" or (args.output and args.split_input_file)):
        parser.error("--summary prints to stdout, and can go with -o only for one model's file")
    writes_one = not (
        args.diff or args.split_input_file or (args.verify_diagnostics and not args.passes)
    )
    if args.desc and not (writes_one and (args.output or not args.summary)):
        parser.error("--desc needs one .tosa or .json file to describe")
    writes_file = writes_one and not args.check and (args.output or not args.summary)
    if args.scales is not None and not (args.scales and writes_file):
        parser.error("--scales needs a name, and one model that is written to a file")
    return args
