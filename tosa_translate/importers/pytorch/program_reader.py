"""An exported program to a graph. The buffers that it updates become variables."""

from __future__ import annotations

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.export.graph_signature import OutputKind, OutputSpec
from torch.utils import _pytree

from ...ir.import_result import ImportResult
from ...support.diagnostics import NOWHERE, Place, Refusal, Report, brief, failure
from ...support.progress import Progress
from ...support.source import ProgramSource, Source
from ..import_request import ImportRequest, Variable
from ..onnx.model_reader import read_onnx
from .archive import load_archive
from .translations import quantization_table, view_copies


def read_program(
    source: Source, request: ImportRequest, report: Report, progress: Progress
) -> ImportResult:
    progress.begin("exporting to ONNX")
    try:
        with _quietly():
            program = (
                source.program
                if isinstance(source, ProgramSource)
                else load_archive(source.content[:])
            )
            content, variables = _exported(program, report)
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None
    return read_onnx(Source(source.name, content), request._replace(variables=variables), progress)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch has much to say that no user can act on."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


def _exported(program: Any, report: Report) -> tuple[bytes, list[Variable]]:
    try:
        functional = program.run_decompositions(view_copies(program))
        _copy_before_views(functional)
        buffers = _return_updates(functional, report)
        exported = torch.onnx.export(
            functional,
            dynamo=True,
            optimize=False,  # it would fold the buffers, and the integer weights
            verbose=False,
            custom_translation_table=quantization_table(),
        )
        model = exported.model_proto
        content: bytes = model.SerializeToString()
    except MemoryError:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = brief(str(cause).strip().partition("\n")[0] or type(cause).__name__, 300)
        help = "replace that operator in the model, or export the parts around it"
        raise Refusal(f"PyTorch cannot export it to ONNX: {reason}", help) from None
    pairs = zip(buffers, model.graph.output, strict=False)
    return content, [Variable(buffer, output.name) for buffer, output in pairs]


def _copy_before_views(program: Any) -> None:
    """The exporter decomposes it further, and then fails where the strides allow no view."""
    aten, graph = torch.ops.aten, program.graph
    for node in list(graph.nodes):
        if node.target in (aten.view.default, aten._unsafe_view.default):
            with graph.inserting_before(node):
                dense = {"memory_format": torch.contiguous_format}
                copy = graph.call_function(aten.clone.default, node.args[:1], dense)
            copy.meta = dict(node.args[0].meta)
            node.update_arg(0, copy)


def _return_updates(program: Any, report: Report) -> list[str]:
    """Makes the new values of buffers its first outputs. The exporter would drop them."""
    specs, output = program.graph_signature.output_specs, program.graph.output_node()
    stored = OutputKind.BUFFER_MUTATION, getattr(OutputKind, "PARAMETER_MUTATION", None)
    kept = []
    for spec, result in zip(specs, output.args[0], strict=True):
        if spec.kind == OutputKind.USER_INPUT_MUTATION:
            message = (
                f"the program changes its input '{brief(spec.target)}', and a TOSA graph cannot"
            )
            report.warning(NOWHERE, message, "if the caller needs the new value, return it")
        else:
            kept.append((spec, result))
    buffers = [spec.target for spec, _ in kept if spec.kind in stored]
    specs[:] = [OutputSpec(OutputKind.USER_OUTPUT, spec.arg, None) for spec, _ in kept]
    output.args = (tuple(result for _, result in kept),)
    program.graph_module.recompile()
    program.module_call_graph[0].signature.out_spec = _pytree.tree_structure((0,) * len(kept))
    return buffers
