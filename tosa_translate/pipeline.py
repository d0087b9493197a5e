"""Any input to a prepared graph, and that to any output. A job imports only what it needs."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .errors import Place, Refusal, Report, failure
from .graph import Graph
from .ops.targets import Needs
from .options import Options
from .output import replacing
from .passes.prepare import prepare
from .progress import Progress
from .reading import Reading
from .source import Source

FORMATS = ("tosa", "json", "mlir", "mlirbc", "dot")


class Model(NamedTuple):
    reading: Reading
    needs: Needs
    options: Options

    @property
    def graph(self) -> Graph:
        return self.reading.graph


def format_named_by(path: str | os.PathLike[str]) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    return suffix if suffix in FORMATS else "tosa"


def format_of(source: Source) -> str:
    """By content. Text has no NUL, so a comment that says TOSA at the right place is no file."""
    head = source.content[:8]
    if head[4:] == b"TOSA" and (0 in head or source.name.endswith(".tosa")):
        return "tosa"
    if head.startswith(b"ML\xefR"):
        return "mlirbc"
    start = re.sub(rb"\A(?:\s+|//.*|/\*(?s:.*?)\*/)*", b"", source.content[source.start : 1 << 16])
    return "json" if start.startswith(b"{") and not start.startswith(b"{-#") else "mlir"


def expect_format(source: Source, *wanted: str) -> None:
    if format_of(source) not in wanted:
        what = {"tosa": "a .tosa file, for it lacks the identifier TOSA", "json": "JSON"}
        help = "check that it is the right file, and whole"
        raise failure(source.binary_place(0), f"this is not {what.get(wanted[0], 'MLIR')}", help)


def read(source: Source, options: Options, report: Report, progress: Progress) -> Reading:
    progress.begin("reading")
    format = format_of(source)
    if format in ("tosa", "json"):
        from .flatbuffer.reader import read_binary, read_json

        return read_binary(source, report) if format == "tosa" else read_json(source, report)
    if source.name.endswith(".tosa") and b"func" not in source.content[: 1 << 16]:
        expect_format(source, "tosa")
    from .mlir.reader import read_mlir

    return read_mlir(source, format == "mlirbc", options.function, report, progress)


def check_options(options: Options) -> None:
    try:
        options.target()
    except Refusal as refusal:
        raise failure(Place("tosa-translate"), refusal.message, refusal.help) from None


def load(
    source: Source | Reading,
    options: Options,
    report: Report,
    progress: Progress,
    *,
    keep_f64: bool = False,
) -> Model:
    check_options(options)
    reading = source if isinstance(source, Reading) else read(source, options, report, progress)
    report.origins = reading.graph.origins
    progress.begin("checking")
    return Model(reading, prepare(reading, options, report, keep_f64=keep_f64), options)


def options_for(format: str, options: Options) -> Options:
    """MLIR keeps the exporter's names, so that a later translation can still choose."""
    return options._replace(retain_names=True) if format.startswith("mlir") else options


def write(
    model: Model,
    format: str,
    out: BinaryIO,
    report: Report,
    progress: Progress,
    *,
    generic: bool = False,
) -> None:
    graph, reading, options = model.graph, model.reading, model.options
    with_locations = options.keep_locations or (not reading.is_mlir and bool(graph.origins.labels))
    if format == "tosa":
        from .flatbuffer.binary_writer import write_binary

        fixed = bool(options.tosa_version or reading.asked_version)
        write_binary(
            graph, out, report, progress, with_locations=with_locations, version_is_fixed=fixed
        )
    elif format == "json":
        from .flatbuffer.json_writer import write_json

        write_json(graph, out, progress, with_locations=with_locations)
    elif format == "mlir":
        from .mlir.printer import Style, print_mlir

        style = Style(reading.function, reading.target_env, generic, options.keep_locations)
        print_mlir(graph, out, progress, style)
    elif format == "mlirbc":
        from .mlir.live import run_passes, serialized

        text = Source(graph.origins.file, written(model, "mlir", report, progress))
        out.write(serialized(run_passes(text, ""), bytecode=True))
    else:
        from .views.dot import write_dot

        write_dot(graph, out)


def written(model: Model, format: str, report: Report, progress: Progress) -> bytes:
    out = io.BytesIO()
    write(model, format, out, report, progress)
    return out.getvalue()


def read_all_data(graph: Graph) -> None:
    """Meets the faults in constants that otherwise only writing would."""
    for tensor in [t for op in graph.walk() for t in op.outputs] + list(graph.variables.values()):
        if tensor.data and tensor.data.pattern is None:
            for _ in tensor.data.chunks():
                pass


@contextlib.contextmanager
def described_output(model: Model, path: str, desc: str | None) -> Iterator[BinaryIO]:
    """The file at `path`, and its desc.json if `desc` names one. Both are written, or neither."""
    with contextlib.ExitStack() as files:
        if desc:
            from .description import describe_graph

            out = files.enter_context(replacing(desc))
            out.write(describe_graph(model.graph, path, desc).encode())
            out.flush()  # a full disk must show before the model is in place
        yield files.enter_context(replacing(path))
