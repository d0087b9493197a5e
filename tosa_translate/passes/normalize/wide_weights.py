"""TOSA's i4 is from -7 to 7. For a constant with -8 the reference model computes with zeros."""

from __future__ import annotations

from functools import partial

from ...analysis.constant_values import holds_minus_8
from ...build.walk import Edit, expand
from ...ir.dtypes import I4, I8
from ...ir.graph import Graph, Operator, Tensor
from ...ops.table import CONVOLUTIONS
from ...support.data import Buffer
from ...support.diagnostics import Report
from .cleanup import remove_unused


def widen_weights(graph: Graph, report: Report) -> None:
    widened: set[Operator] = set()
    expand(graph, report, {kind: [partial(_widen, widened)] for kind in CONVOLUTIONS})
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
    from ...ir.packing import pack, unpack

    def convert(piece: Buffer) -> Buffer:
        return pack(I8, unpack(I4, piece))

    assert constant.data
    data = constant.data.map(convert, constant.type.size)
    return edit.constant_of(constant.type._replace(dtype=I8), data)
