"""TOSA's i4 is from -7 to 7. For a constant with -8 the reference model computes with zeros."""

from __future__ import annotations

from functools import partial

from ..ir.dtypes import I4, I8
from ..ir.graph import Graph, Operator, Tensor
from ..ops.table import OPS, constant_operator
from ..support.data import Buffer
from ..support.diagnostics import Report
from .cleanup import remove_unused
from .edit import Edit, rewrite

_WITHOUT_MINUS_8 = bytes(byte for byte in range(256) if 8 not in divmod(byte, 16))


def holds_minus_8(tensor: Tensor) -> bool:
    if tensor.data is None or tensor.dtype is not I4:
        return False
    return any(bytes(chunk).translate(None, _WITHOUT_MINUS_8) for chunk in tensor.data.chunks())


def widen_weights(graph: Graph, report: Report) -> None:
    convolutions = [kind for kind in OPS.values() if kind.traits.convolution]
    widened: set[Operator] = set()
    rewrite(graph, report, {kind: [partial(_widen, widened)] for kind in convolutions})
    if widened:
        remove_unused(graph)


def _widen(widened: set[Operator], op: Operator, edit: Edit) -> None:
    """convolution(x, weights of i4 with a -8) = convolution(x, the same weights in i8)"""
    x, weights, bias, *zero_points = op.inputs
    if not (weights.data and holds_minus_8(weights) and zero_points[1].is_constant):
        return
    wide, zero_point = (_in_i8(tensor, edit) for tensor in (weights, zero_points[1]))
    op.inputs = [x, wide, bias, zero_points[0], zero_point]
    widened.add(op)


def _in_i8(constant: Tensor, edit: Edit) -> Tensor:
    from ..ir.packing import pack, unpack

    def convert(piece: Buffer) -> Buffer:
        return pack(I8, unpack(I4, piece))

    assert constant.data
    wide = Tensor(constant.type._replace(dtype=I8), constant.data.map(convert, constant.type.size))
    edit.operators.append(constant_operator(wide, edit.op.origin))
    return wide
