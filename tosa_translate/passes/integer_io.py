"""`--integer-io`: leaves it to the application to quantize inputs and dequantize outputs."""

from __future__ import annotations

from ..build.rewriter import Rewriter
from ..ir import elements
from ..ir.dtypes import F32, I8, I16, DType
from ..ir.graph import Graph, Operator, Quantization, Tensor, inputs_and_outputs
from ..support.diagnostics import Report, brief
from .composites.conversions import (
    REARRANGING,
    Conversion,
    before_moves,
    dequantizing,
    moved_alike,
    quantizing,
)


def remove_float_io(graph: Graph) -> None:
    """The composites must have been found. The scales go into `graph.quantization`."""
    with Rewriter(graph) as rewriter:
        rewriter.remove_dead()
        for tensor in graph.inputs:
            if tensor.dtype.floating:
                _make_input_integer(tensor, rewriter)
        integers = {t: _integer_output(t, rewriter) for t in dict.fromkeys(graph.outputs)}
        rewriter.set_outputs(graph.main, [integers[tensor] for tensor in graph.outputs])


def _is_usable(quantization: Quantization, dtype: DType) -> bool:
    least, most = dtype.range
    return dtype in (I8, I16) and least <= quantization.zero_point <= most


def _make_input_integer(real: Tensor, rewriter: Rewriter) -> None:
    """If it is used for nothing but to be rearranged and quantized, and all in one way."""
    rearranged = [real]
    conversions: dict[Operator, Conversion] = {}
    for tensor in rearranged:
        if rewriter.is_output(tensor):
            return
        for op in rewriter.users(tensor):
            if op.kind in REARRANGING:
                rearranged += op.outputs
            elif conversion := quantizing(op):
                conversions[op] = conversion
            else:
                return
    ways = {(each.quantization, op.outputs[0].dtype) for op, each in conversions.items()}
    if len(ways) != 1 or not _is_usable(*min(ways)):
        return
    quantization, dtype = ways.pop()
    # The graph has the reciprocal of the exporter's scale, which was an f32 itself.
    quantization = quantization._replace(scale=elements.nearest(F32, quantization.scale))
    for tensor in rearranged:
        tensor.dtype = dtype
        rewriter.graph.quantization[tensor] = quantization
    for op, (_, bounds) in conversions.items():
        x = op.inputs[0]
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
        help = "--quantize int8 with --calibration quantizes a float model"
        report.error(graph.main.origin, message, help)
        return
    for side, tensor in floats:
        reason = "is not just quantized" if side == "input" else "is no dequantized tensor"
        message = f"the {side} '{brief(tensor.name)}' stays {tensor.dtype}, since it {reason}"
        help = f"--{side}s cuts the graph at an integer tensor; --summary=operators lists them"
        report.warning(graph.main.origin, message, help)
