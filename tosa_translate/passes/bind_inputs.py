"""`--input-value`: constants take the place of some inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..build.op_builder import OpBuilder
from ..formats.input_values import bound_array
from ..ir.dtypes import DTYPES
from ..ir.graph import Operator, Tensor
from ..ir.import_result import ImportResult
from ..ir.packing import Array, numpy_dtype
from ..ops.context import need
from ..support.diagnostics import Refusal, Report, brief
from .normalize.infer import inputs_by_key


def bind_inputs(
    imported: ImportResult, values: Mapping[str | int, Any], report: Report
) -> ImportResult:
    """Those inputs are then unused, and the cut takes them away."""
    graph, constants = imported.graph, list[Operator]()
    b, bound = OpBuilder(constants, graph.main.origin), dict[Tensor, Tensor]()
    for key, tensor in inputs_by_key(graph, report, "--input-value", values, imported.input_names):
        try:
            is_unsigned = ("input", graph.inputs.index(tensor)) in graph.unsigned_io
            array = _array_for(tensor, str(key), values[key], is_unsigned=is_unsigned)
            bound[tensor] = b.array(tensor.dtype, array)
        except Refusal as refusal:
            report.error(graph.main.origin, refusal.message, refusal.help)
    report.stop_on_errors()
    for block in graph.main.blocks():
        block.outputs = [bound.get(tensor, tensor) for tensor in block.outputs]
        for op in block.operators:
            op.inputs = [bound.get(tensor, tensor) for tensor in op.inputs]
    graph.main.operators = constants + graph.operators
    return imported._replace(bound_inputs=frozenset(bound))


def _array_for(tensor: Tensor, name: str, given: Any, *, is_unsigned: bool) -> Array:
    is_plain = tensor.dtype.numpy and tensor.dtype.category != "scaled"
    need(is_plain, f"--input-value: it takes no {brief(tensor.dtype)}")
    dtype = numpy_dtype(DTYPES[f"u{tensor.dtype}"] if is_unsigned else tensor.dtype)
    return bound_array(name, given, dtype, tensor.shape)
