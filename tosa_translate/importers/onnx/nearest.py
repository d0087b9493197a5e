"""Corrects the lowering of a nearest `Resize`, which shifts the image by half a pixel."""

from __future__ import annotations

from ...ir import elements
from ...ir.dtypes import SHAPE
from ...ir.graph import Graph, Operator, Tensor, numbers
from ...ops.table import constant_operator
from ...support.data import Data


def correct_nearest_resizes(graph: Graph) -> None:
    """floor(x) = round(x - 1/2), for ONNX's mode floor and TOSA's rounding.

    No other mode comes this far. A lowering that has set an offset is taken to know this.
    """
    for block in graph.main.blocks():
        block.operators = [new for op in block.operators for new in (*_corrected(op), op)]


def _corrected(op: Operator) -> list[Operator]:
    """Gives the new constants."""
    if op.kind != "resize" or "NEAREST" not in str(op.attributes.get("mode")):
        return []
    scale, offset, border = (numbers(tensor) or () for tensor in op.inputs[1:])
    if offset != (0, 0):
        return []
    offset = tuple(-(numerator // 2) for numerator in scale[::2])
    border = tuple(map(sum, zip(border, offset, strict=True)))
    op.inputs[2:] = [
        Tensor(old.type, Data.of(elements.pack(SHAPE, values)))
        for old, values in zip(op.inputs[2:], (offset, border), strict=True)
    ]
    return [constant_operator(tensor, op.origin) for tensor in op.inputs[2:]]
