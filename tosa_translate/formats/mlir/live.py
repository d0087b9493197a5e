"""Modules that live in a binding: somebody else's coming in, and ours going through its passes."""

from __future__ import annotations

import io
import tempfile
from typing import Any, BinaryIO

from ...ir.graph import Graph
from ...support.diagnostics import Place, TranslationError, brief, failure
from ...support.progress import Progress
from ...support.source import Source
from . import bindings
from .origins import LIVE_MODULE
from .printer import Style, print_mlir

_WITHOUT_PROPERTIES = 4
"""The last bytecode version that names every attribute, so that no era's layout is needed."""


def source_of(module: Any) -> Source:
    """Of any binding. Bytecode is the one way in which they all give up a resource's data."""
    with tempfile.TemporaryFile() as file:
        module.operation.write_bytecode(file, desired_version=_WITHOUT_PROPERTIES)
        file.seek(0)
        return Source.read(LIVE_MODULE, file)


def emit_errors(operation: Any, error: TranslationError) -> None:
    """In the binding that the operation is of."""
    own = operation.location
    for diagnostic in error.diagnostics:
        if diagnostic.severity == "error":
            file, line, column = diagnostic.file, diagnostic.line, diagnostic.column
            location = own.file(file, line, column, context=own.context) if line else own
            location.emit_error(str(diagnostic).partition(" error: ")[2])


def run_passes(source: Source, pipeline: str) -> Any:
    """`source` must be of today's era, since the registered dialect parses it. Gives the module."""
    try:
        with bindings.ir.Context():
            manager = bindings.PassManager.parse(f"builtin.module({pipeline})")
            module = bindings.ir.Module.parse(source.content[:])
            manager.run(module.operation)
    except ValueError as error:
        raise failure(Place("--pass-pipeline"), brief(str(error).strip(), 400)) from None
    except bindings.ir.MLIRError as error:
        reasons = "; ".join(brief(d.message, 400) for d in error.error_diagnostics)
        message = f"MLIR's own dialect or passes refuse the module: {reasons}"
        raise failure(Place(source.name), message) from None
    return module


def write_bytecode(graph: Graph, out: BinaryIO, progress: Progress, style: Style) -> None:
    """What the bindings' own dialect refuses, such as a newer operator, is written without it."""

    def printed(style: Style) -> bytes:
        print_mlir(graph, text := io.BytesIO(), progress, style)
        return text.getvalue()

    try:
        module = run_passes(Source(graph.origins.file, printed(style)), "")
        out.write(serialized(module, bytecode=True))
    except TranslationError as refusal:
        try:
            module = bindings.parse_bare(
                printed(style._replace(generic=True, with_properties=False))
            )
        except bindings.ParseError:  # only the dialect reads constants of TOSA's own element types
            raise refusal from None
        module.operation.write_bytecode(
            content := io.BytesIO(), desired_version=_WITHOUT_PROPERTIES
        )
        out.write(content.getbuffer())


def serialized(module: Any, *, bytecode: bool = False, generic: bool = False) -> bytes:
    out = io.BytesIO()
    if bytecode:
        # Builds disagree on the properties of tosa.variable, and agree on its attributes.
        has_variables = any(op.operation.name == "tosa.variable" for op in module.body)
        version = _WITHOUT_PROPERTIES if has_variables else None
        module.operation.write_bytecode(out, desired_version=version)
    else:
        module.operation.print(file=out, binary=True, print_generic_op_form=generic)
    return out.getvalue()
