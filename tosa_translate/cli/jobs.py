"""What a command line asks for, done once for the input or for each of its parts."""

from __future__ import annotations

import contextlib
import io
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .. import pipeline
from ..support.diagnostics import Diagnostic, Place, TranslationError, failure
from ..support.output import STDOUT, replacing
from ..support.protection import protecting_inputs
from ..support.source import Source
from .command import DEFAULT_OUTPUT, Command, refuse_mlir_as_model
from .display import showing

Job = Callable[[Command, Source, BinaryIO], None]


class _Failed(Exception):
    """The diagnostics are printed already."""


@protecting_inputs()
def run_job(args: Namespace) -> int:
    command, failed = Command(args), 2 if args.diff else 1  # as diff and cmp have it
    try:
        pipeline.check_options(command.options)
        _check_board_flags(command)
        if args.diff:
            return _diff(command)
        in_parts = args.split_input_file or args.verify_diagnostics
        if in_parts or args.passes or args.check or args.summary:
            _in_parts(command)
        else:
            with _reporting(command):
                _convert(command, command.open(args.input), None)
    except TranslationError as error:
        _print(error.diagnostics)
        return failed
    except _Failed:
        return failed
    return 0


def _check_board_flags(command: Command) -> None:
    args, given = command.args, pipeline.check_options(command.board).given
    is_only_looking = args.diff or (args.summary and not args.output)
    if given and (
        is_only_looking or args.passes or args.split_input_file or args.verify_diagnostics
    ):
        message = f"{given[0]} goes only with one model that is written, or with --check"
        raise failure(Place("tosa-translate"), message)


def _print(diagnostics: list[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        print(diagnostic, file=sys.stderr)


@contextlib.contextmanager
def _reporting(command: Command, expectations_in: Source | None = None) -> Iterator[None]:
    """Prints what the block finds, or compares it with the input's expected-error comments."""
    errors: list[Diagnostic] = []
    try:
        with showing(command.progress):
            yield
    except TranslationError as error:
        errors = error.diagnostics
    remarks = command.remarks()
    found = list(dict.fromkeys(command.take_diagnostics() + errors))
    if expectations_in is not None:
        from .expectations import unmet

        found = unmet(
            expectations_in, found, only_expected=command.args.verify_diagnostics != "all"
        )
    _print(found)
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise _Failed
    for remark in remarks:
        print(remark, file=sys.stderr)


def _output_path(args: Namespace) -> str:
    """With the flags of Arm's tools the default is standard output, as it is there."""
    return args.output or (STDOUT if args.translations or args.passes else DEFAULT_OUTPUT)


def _parts(source: Source, marker: str | None) -> list[Source]:
    if not marker or pipeline.format_of(source) not in ("mlir", "json"):
        return [source]
    parts, line = [], 1
    for text in re.split(re.escape(marker.encode()) + rb"(?!-)", source.content):
        parts.append(Source(source.name, text, line))
        line += text.count(b"\n")
    return parts


def _in_parts(command: Command) -> None:
    """Standard output gets the good parts. A file is written only if all of them are good."""
    args, failed = command.args, False
    job: Job = _check if args.check else _summarise if args.summary else _convert
    marker = args.output_split_marker
    if args.passes:
        from .steps import run_steps, takes_input

        job, marker = run_steps, args.split_input_file if marker is None else marker
    source = (
        command.open(args.input) if not args.passes or takes_input(args) else Source("<none>", b"")
    )
    path = STDOUT if job in (_check, _summarise) else _output_path(args)
    parts = _parts(source, args.split_input_file)
    with contextlib.suppress(_NothingToWrite), replacing(path) as out:
        for index, part in enumerate(parts):
            out.write(f"{marker}\n".encode() if index and marker else b"")
            start, done = out.tell(), False
            try:
                with _reporting(command, part if args.verify_diagnostics else None):
                    job(command, part, out)
                    done = True
            except _Failed:
                failed = True
            if not done:
                out.truncate(out.seek(start))
        if path != STDOUT and (failed or not out.tell()):
            raise _NothingToWrite
    if failed:
        raise _Failed


class _NothingToWrite(Exception):
    """Leaves an existing output as it is."""


def _convert(command: Command, source: Source, out: BinaryIO | None) -> None:
    """Arm's translation flags chain, and each says what it reads and writes."""
    args, options = command.args, command.options
    path = _output_path(args)
    named = pipeline.format_named_by(path)
    steps = [name for name, _ in args.translations] or [""]
    for left, step in zip(range(len(steps) - 1, -1, -1), steps, strict=True):
        format = {"": named, "serialize": "tosa", "serialize-json": "json"}.get(step, "mlir")
        if step.startswith("deserialize"):
            pipeline.expect_format(source, "json" if step.endswith("json") else "tosa")
        if not left:
            format = args.format or ("json" if (step, named) == ("serialize", "json") else format)
            format = "mlirbc" if format == "mlir" and args.emit_bytecode else format
            if step.startswith("deserialize") and not args.format:
                refuse_mlir_as_model(path, f"--{step}", f"leave --{step} out")
            pipeline.check_output(format, "" if out else path, args.desc)
        board = pipeline.NO_BOARD if left else command.board
        model = command.load(source, options, into=format, board=board)
        if left:
            command.write(model, format, between := io.BytesIO())
            source = Source(source.name, between.getvalue())
            options = options.already_applied()
        elif out is None:
            command.write_file(model, format, path)
        else:
            command.write(model, format, out)


def _check(command: Command, source: Source, out: BinaryIO) -> None:
    from ..views.summary import needs_text

    model = command.load(source, command.options, board=command.board)
    pipeline.read_all_data(model.graph)
    command.write_report(model)
    consumer = model.options.consumer
    out.write((f"{consumer} takes this graph\n" if consumer else needs_text(model.needs)).encode())


def _summarise(command: Command, source: Source, out: BinaryIO) -> None:
    """Alone, it describes an invalid model too. With -o, the model is also translated."""
    import json

    from ..views.summary import summarise, summary_text

    args, options = command.args, command.options
    format = args.format or pipeline.format_named_by(args.output or "")
    if args.output:
        pipeline.check_output(format, args.output, args.desc)
        model = command.load(source, options, into=format, board=command.board)
        command.write_file(model, format, args.output)
    else:
        model = command.load(source, options._replace(validate=False), lenient=True)
    if args.summary == "operators":
        from ..views.listing import operators_text

        out.write(operators_text(model.graph).encode(errors="backslashreplace"))
        return
    summary = summarise(
        model.graph, model.needs, model.imported.file_version or model.graph.version or ""
    )
    as_json = args.summary == "json" or (format == "json" and not args.output)
    out.write((json.dumps(summary, indent=2) + "\n" if as_json else summary_text(summary)).encode())


def _diff(command: Command) -> int:
    from ..views.diff import differences

    options = command.options._replace(validate=False)
    with _reporting(command):
        first, second = (
            command.load(command.open(path), options).graph for path in command.args.diff
        )
        command.progress.begin("comparing")
        found = differences(first, second)
    with replacing(STDOUT) as out:
        lines = ["the models differ:", *found] if found else ["the models are the same"]
        out.write("\n".join([*lines, ""]).encode(errors="backslashreplace"))
    return int(bool(found))
