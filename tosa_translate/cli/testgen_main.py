"""The tosa-testgen command."""

from __future__ import annotations

import argparse
import gc
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from .. import __version__
from ..ir.dtypes import IN_FILES, RELEASE, SHAPE
from ..ir.profiles import EXTENSIONS, MOST_AXES, PROFILES, canonical
from ..support.diagnostics import Refusal, brief
from ..support.progress import Progress
from .arguments import Parser
from .display import showing
from .main import as_process

if TYPE_CHECKING:
    from ..testgen.files import Case

_PROGRAM = "tosa-testgen"
_DESCRIPTION = """\
Writes tests for TOSA 1.0 back ends: OP/TEST/ folders with test.tosa, desc.json and .npy inputs.

  tosa-testgen -o tests                            every operator, in every combination of types
  tosa-testgen -o tests --op conv2d --type i8 --count 10
  tosa-testgen -o tests --random-graphs 100 --mlir
  tosa-testgen --list --kind negative --op resize"""

_MOST_ELEMENTS = 1 << 23  # results can be dozens of times as large, and must stay within level 8K
_MOST_TESTS = 1_000_000
_TYPES = tuple(d for d in IN_FILES if d.since == RELEASE and d is not SHAPE)
_FOR_OPERATORS = (
    "op",
    "type",
    "rank",
    "shape",
    "extension",
    "kind",
    "count",
    "sizes",
    "max_elements",
)


def _number(low: int, high: int, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,20}", text) or not low <= int(text) <= high:
        raise argparse.ArgumentTypeError(f"expected {low} to {high}, not '{brief(text)}'")
    return int(text)


def _sizes(text: str) -> tuple[int, int]:
    sizes = [_number(1, _MOST_ELEMENTS, word) for word in re.split("[-,]", text)]
    if len(sizes) != 2 or sizes[0] > sizes[1]:
        raise argparse.ArgumentTypeError(f"expected LOW-HIGH, as in 1-16, not '{brief(text)}'")
    return sizes[0], sizes[1]


def _shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"scalar|[1-9][0-9]{0,9}(?:x[1-9][0-9]{0,9})*", text):
        raise argparse.ArgumentTypeError(f"expected 1x8x8x3 or scalar, not '{brief(text)}'")
    shape = tuple(map(int, re.findall("[0-9]+", text)))
    if len(shape) > MOST_AXES or math.prod(shape) > _MOST_ELEMENTS:
        limits = f"rank {MOST_AXES} and {_MOST_ELEMENTS} elements"
        raise argparse.ArgumentTypeError(f"{brief(text)} is beyond {limits}")
    return shape


def _named(what: str, names: tuple[str, ...], text: str) -> str:
    try:
        return canonical(what, text, names)
    except Refusal as refusal:
        raise argparse.ArgumentTypeError(f"{refusal.message}; {refusal.help}") from None


def _operator(text: str) -> str:
    from ..ops.table import OPS

    names = tuple(kind for kind in OPS.values() if kind.since == RELEASE)
    return _named(f"TOSA {RELEASE} operator", names, text.removeprefix("tosa."))


def _list_of(item: Callable[[str], Any]) -> dict[str, Any]:
    """For a flag that takes a list with commas, and may be repeated."""
    return {"type": lambda text: [item(word) for word in text.split(",")], "action": "extend"}


def _parser() -> Parser:
    parser = Parser(_PROGRAM, f"{_PROGRAM} (-o DIR | --list) [options]", _DESCRIPTION)
    # fmt: off
    add = parser.add_argument
    add("-o", dest="output", metavar="DIR", help="where to write the tests")
    add("--list", action="store_true", help="print the tests' names, and write nothing")
    add("--seed", metavar="N", type=partial(_number, 0, 2**64 - 1), default=0,
        help="with a test's name, decides all of its content (default: 0)")
    add("--mlir", action="store_true", help="write test.mlir too")
    add("--expected", action="store_true", help="write each positive test's outputs too")
    add("--random-graphs", metavar="N", type=partial(_number, 1, _MOST_TESTS),
        help="graphs of many operators, in place of the operator tests")
    add("--jobs", "-j", metavar="N", type=partial(_number, 1, 1024), default=os.cpu_count() or 1,
        help="processes to use (default: one for each core)")
    add("--version", action="version", version=f"{_PROGRAM} {__version__}")

    add = parser.add_argument_group("filters; each takes a list with commas").add_argument
    add("--op", metavar="NAME", **_list_of(_operator), help="operators, such as conv2d,add")
    add("--type", metavar="NAME", **_list_of(partial(_named, "type", _TYPES)),
        help="tests that have one of these types, such as i8,f32")
    add("--rank", metavar="N", **_list_of(partial(_number, 0, MOST_AXES)),
        help="ranks of the first operand")
    add("--profile", metavar="NAME", **_list_of(partial(_named, "profile", PROFILES)),
        help="what the back end has: PRO-INT, PRO-FP")
    add("--extension", metavar="NAME",
        **_list_of(partial(_named, "extension", (*EXTENSIONS, "none"))),
        help="what the back end has, such as EXT-INT16 or none (default: all)")
    add("--kind", **_list_of(partial(_named, "kind", ("positive", "negative"))),
        help="positive, negative (default: both)")

    add = parser.add_argument_group("sizes").add_argument
    add("--count", metavar="N", type=partial(_number, 1, 1000),
        help="tests for each operator, combination of types, rank and variant (default: 1)")
    add("--sizes", metavar="LOW-HIGH", type=_sizes, help="along each axis (default: 1-16)")
    add("--max-elements", metavar="N", type=partial(_number, 1, _MOST_ELEMENTS),
        help="a random shape is made smaller until it has no more (default: 16384)")
    add("--shape", metavar="SHAPE", **_list_of(_shape),
        help="shapes of the first operand in place of random ones, such as 1x8x8x3,scalar")
    # fmt: on
    return parser


def _cases(args: argparse.Namespace, parser: Parser) -> Iterable[Case]:
    from ..testgen.cases import Selection, operator_cases
    from ..testgen.generators import Capabilities
    from ..testgen.graphs import graph_cases

    if args.random_graphs:
        for name in _FOR_OPERATORS:
            if getattr(args, name) is not None:
                parser.error(f"--{name.replace('_', '-')} does not apply to --random-graphs")
        return graph_cases(args.random_graphs, args.profile)
    if args.shape and (args.sizes or args.max_elements):
        parser.error("--shape leaves nothing for --sizes and --max-elements to choose")
    selection = Selection(
        seed=args.seed,
        sizes=args.sizes or (1, 16),
        max_elements=args.max_elements or 16384,
        repeats=args.count or 1,
        operators=args.op or (),
        types=args.type or (),
        ranks=args.rank or (),
        shapes=args.shape or (),
        capabilities=Capabilities(args.profile, args.extension),
        positive=not args.kind or "positive" in args.kind,
        negative=not args.kind or "negative" in args.kind,
    )
    return operator_cases(selection)


def _write(cases: Sequence[Case], args: argparse.Namespace) -> None:
    from ..testgen.batches import running
    from ..testgen.files import write_test

    write = partial(write_test, args.output, args.seed, args.mlir, with_outputs=args.expected)
    progress = Progress()
    progress.begin(f"writing {len(cases)} tests", len(cases))
    # The workers start before the display's thread, which a fork must not meet.
    with running(write, cases, args.jobs) as finished, showing(progress):
        for _ in finished:
            progress.done += 1


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if not args.list and not args.output:
        parser.error("give -o DIR to write tests, or --list to see their names")
    cases = list(_cases(args, parser))
    if not cases:
        parser.error("no test passes all of the filters")
    if args.list:
        print("\n".join(case.name for case in cases))
        return 0
    gc.enable()  # unlike one translation, thousands of them do leave garbage
    try:
        _write(cases, args)
    except OSError as error:
        where = brief(error.filename or args.output)
        print(f"{_PROGRAM}: error: cannot write {where}: {error.strerror}", file=sys.stderr)
        return 1
    negative = sum(bool(case.fault) for case in cases)
    print(f"{args.output}: {len(cases) - negative} positive and {negative} negative tests")
    return 0


def run() -> NoReturn:
    as_process(main)
