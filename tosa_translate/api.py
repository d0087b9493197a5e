"""The functions that the package exports. They keep no state, so threads may call them at once."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, overload

from . import pipeline
from .formats.in_memory import export_graph
from .ir.graph import Graph
from .options import BoardOptions, Options
from .support.diagnostics import Diagnostic, Place, Report, TranslationError, brief, failure
from .support.output import replacing_all
from .support.progress import Progress
from .support.protection import protecting_inputs
from .support.source import ProgramSource, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import BoardKeywords, Keywords

Path = str | os.PathLike[str]


def open_model(source: Any) -> Source | Graph:
    if isinstance(source, Graph):
        return source
    if isinstance(source, (bytes, bytearray, memoryview)):
        return Source("<bytes>", bytes(source))
    if (
        isinstance(source, str)
        and re.search(r"[\n{]", source)
        and not os.path.isfile(source[:4096])
    ):
        return Source("<text>", source.encode(errors="surrogateescape"))
    if isinstance(source, (str, os.PathLike)):
        return Source.open(source)
    if hasattr(source, "graph_signature"):
        return ProgramSource(source)
    if hasattr(source, "operation"):
        from .formats.mlir.live import source_of

        return source_of(source)
    expected = "a path, text, bytes, a Graph, an MLIR module or a program from torch.export.export"
    raise TypeError(f"expected {expected}, not {brief(type(source))}")


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), stacklevel=3)


@overload
def translate(
    source: Any, output: None = None, *, format: str | None = None, **options: Unpack[BoardKeywords]
) -> bytes: ...
@overload
def translate(
    source: Any,
    output: Path,
    *,
    format: str | None = None,
    desc: Path | None = None,
    scales: Path | None = None,
    **options: Unpack[BoardKeywords],
) -> None: ...
def translate(
    source: Any,
    output: Path | None = None,
    *,
    format: str | None = None,
    desc: Path | None = None,
    scales: Path | None = None,
    **options: Unpack[BoardKeywords],
) -> bytes | None:
    """Translates a model, and gives the bytes, or writes them to `output` whole or not at all.

    `source` is a path, MLIR or JSON text, the bytes of any file that the command reads, a `Graph`,
    PyTorch's `ExportedProgram`, or a live module or function of any MLIR binding. `format` is
    "tosa", "json", "mlir", "mlirbc", "dot", or for an NPU "tflite" or "c"; by default the suffix of
    `output` chooses, and else it is "tosa". `desc` names a desc.json to write too, and `scales` a
    file for the scales of the inputs and outputs. The other options are those of the command.

    Raises `TranslationError`. Warnings go to Python's `warnings`.
    """
    format = format or pipeline.format_named_by(output or "")
    if format not in pipeline.FORMATS:
        help = f"choose from {', '.join(pipeline.FORMATS)}"
        raise failure(Place("tosa-translate"), f"there is no format '{brief(format)}'", help)
    if desc is not None and output is None:
        raise failure(Place("tosa-translate"), "desc.json needs an output file to describe")
    if scales is not None and output is None:
        raise failure(Place("tosa-translate"), "the scales need an output file to go with")
    report, progress, result = Report(), Progress(), None
    path, desc, scales = (os.fspath(each or "") for each in (output, desc, scales))
    pipeline.check_output(format, path, desc)
    given: dict[str, Any] = dict(options)
    board = BoardOptions(
        **{name: given.pop(name) for name in BoardOptions._fields if name in given}
    )
    with protecting_inputs():
        opened = open_model(source)
        model = pipeline.load(opened, Options(**given), report, progress, into=format, board=board)
        if output is None:
            with replacing_all(pipeline.report_files(model)):
                result = pipeline.written(model, format, report, progress)
        else:
            with pipeline.output_files(model, format, path, desc, scales) as out:
                pipeline.write(model, format, out, report, progress, path=path)
    warn(report.diagnostics)
    return result


def load(source: Any, **options: Unpack[Keywords]) -> Graph:
    """The graph of anything that `translate` takes, upgraded and checked.

    Weights stay in the file until `Tensor.numpy()` or `save` reads them, so do not overwrite a
    large file in place while its graph is in use. (`save` itself replaces the file, which is safe.)
    """
    report = Report()
    model = pipeline.load(open_model(source), Options(**options), report, Progress(), into="graph")
    warn(report.diagnostics)
    return export_graph(model.graph)


def save(
    graph: Graph,
    path: Path,
    *,
    desc: Path | None = None,
    scales: Path | None = None,
    **options: Unpack[BoardKeywords],
) -> None:
    """Checks a graph, and writes it in the format that the suffix names."""
    translate(graph, path, desc=desc, scales=scales, **options)


def serialize_pass(output: Path, **options: Unpack[Keywords]) -> Callable[[Any, Any], None]:
    """A pass for `PassManager.add` of any MLIR binding. It leaves the module as it is.

    On an error it emits a diagnostic at the operation's location, and signals failure.
    """
    pipeline.check_options(Options(**options))

    def tosa_serialize(operation: Any, running_pass: Any) -> None:
        try:
            translate(operation, output, **options)
        except TranslationError as error:
            from .formats.mlir.live import emit_errors

            emit_errors(operation, error)
            running_pass.signal_pass_failure()

    return tosa_serialize
