"""`--integer-io`: leaves it to the application to quantize inputs and dequantize outputs."""

from __future__ import annotations

import numpy as np

from ..analysis.elementwise_functions import ScalarFunction, is_uniform
from ..build.rewriter import Rewriter
from ..ir import elements
from ..ir.dtypes import F32, I8, I16, DType
from ..ir.graph import Graph, Operator, Quantization, Tensor, copy_graph, inputs_and_outputs
from ..support.diagnostics import Refusal, Report, brief
from .composites.conversions import (
    REARRANGING,
    Conversion,
    before_moves,
    dequantizing,
    moved_alike,
    quantizing,
)

_Conversions = dict[Operator, tuple[Tensor, Conversion]]
"""Each quantize, with the tensor that it follows from element by element."""


def remove_float_io(graph: Graph) -> None:
    """The composites must have been found. The scales go into `graph.quantization`."""
    with Rewriter(graph) as rewriter:
        rewriter.remove_dead()
        for tensor in graph.inputs:
            if tensor.dtype.floating:
                _make_input_integer(tensor, rewriter)
        integers = {t: _integer_output(t, rewriter) for t in dict.fromkeys(graph.outputs)}
        rewriter.set_outputs(graph.main, [integers[tensor] for tensor in graph.outputs])


def has_floats_inside(graph: Graph) -> bool:
    """Whether any would be left after `remove_float_io`."""

    def has_any(graph: Graph) -> bool:
        return any(tensor.dtype.floating for tensor in graph.main.tensors())

    if has_any(graph) and any(op.kind in ("quantize", "dequantize") for op in graph.walk()):
        remove_float_io(graph := copy_graph(graph))
    return has_any(graph)


def _is_usable(quantization: Quantization, dtype: DType) -> bool:
    least, most = dtype.range
    return dtype in (I8, I16) and least <= quantization.zero_point <= most


def _conversions_of(real: Tensor, rewriter: Rewriter) -> tuple[list[Tensor], _Conversions] | None:
    """Its rearrangements, and what quantizes each. None if anything else comes of it."""
    sources, pending = {real: real}, [real]
    conversions: _Conversions = {}
    for tensor in pending:
        if rewriter.is_output(tensor):
            return None
        for op in rewriter.users(tensor):
            if conversion := quantizing(op):
                conversions[op] = sources[tensor], conversion
            elif op.kind in REARRANGING and sources[tensor] is tensor:
                sources[op.outputs[0]] = op.outputs[0]
                pending += op.outputs
            elif not is_uniform(op) or op.outputs[0].shape != tensor.shape:
                return None
            elif op.outputs[0] not in sources:
                sources[op.outputs[0]] = sources[tensor]
                pending += op.outputs
    return [tensor for tensor in pending if sources[tensor] is tensor], conversions


def _keeps_steps(op: Operator, source: Tensor, conversion: Conversion, rewriter: Rewriter) -> bool:
    """Whether what comes before a quantize, such as another rounding, leaves each step as it is."""
    if op.inputs[0] is source:
        return True
    (scale, zero_point, _), (least, most) = conversion.quantization, op.outputs[0].dtype.range
    steps = np.arange(least, most + 1)
    function = ScalarFunction(source, op.outputs[0], rewriter.uses.producer)
    try:
        return np.array_equal(
            function((steps - zero_point) * scale), steps.clip(*conversion.bounds)
        )
    except Refusal:
        return False


def _make_input_integer(real: Tensor, rewriter: Rewriter) -> None:
    """If it is used for nothing but to be rearranged and quantized, and all in one way."""
    rearranged, conversions = _conversions_of(real, rewriter) or ([], {})
    ways = {(each.quantization, op.outputs[0].dtype) for op, (_, each) in conversions.items()}
    if len(ways) != 1 or not _is_usable(*min(ways)):
        return
    if not all(_keeps_steps(op, *each, rewriter) for op, each in conversions.items()):
        return
    (quantization, dtype), known = ways.pop(), rewriter.graph.quantization
    # The graph has the reciprocal of the exporter's scale, which was an f32 itself.
    quantization = quantization._replace(scale=elements.nearest(F32, quantization.scale))
    quantization = known.get(next(iter(conversions)).outputs[0], quantization)
    for tensor in rearranged:
        tensor.dtype = dtype
        known[tensor] = quantization
    for op, (x, (_, bounds)) in conversions.items():
        rewriter.replace(op, x if bounds == dtype.range else rewriter.at(op).clamp(x, *bounds))


def _integer_output(real: Tensor, rewriter: Rewriter) -> Tensor:
    """The integers that it was dequantized from, in its own order; or else itself."""
    tensor, moves = before_moves(real, rewriter)
    op = rewriter.producer(tensor)
    conversion = dequantizing(op) if op else None
    if not (op and conversion and _is_usable(conversion.quantization, op.inputs[0].dtype)):
        return real
    integer = moved_alike(op.inputs[0], moves, rewriter.at(op))
    known = rewriter.graph.quantization
    if known.get(integer, conversion.quantization) != conversion.quantization:
        integer = rewriter.create("identity", integer)  # one tensor has one scale
    known[integer] = conversion.quantization
    return integer


def report_float_io(graph: Graph, report: Report) -> None:
    """A float input or output may stay among integer ones. With none, the flag has failed."""
    tensors = [(side, tensor) for (side, _), tensor in inputs_and_outputs(graph)]
    floats = [(side, tensor) for side, tensor in tensors if tensor.dtype.floating]
    if floats and not any(tensor.dtype in (I8, I16) for _, tensor in tensors):
        message = "--integer-io finds no input that is quantized, and no output that is dequantized"
        help = "--quantize auto with --calibration quantizes a float model"
        report.error(graph.main.origin, message, help)
        return
    for side, tensor in floats:
        reason = "is not just quantized" if side == "input" else "is no dequantized tensor"
        message = f"the {side} '{brief(tensor.name)}' stays {tensor.dtype}, since it {reason}"
        help = f"--{side}s cuts the graph at an integer tensor; --summary=operators lists them"
        report.warning(graph.main.origin, message, help)
