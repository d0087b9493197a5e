"""The lossy step from f64 to f32, and from i64 to i32. Constants are converted as they are read."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from .. import elements, packing
from ..data import Buffer
from ..dtypes import I32, DType
from ..errors import NOWHERE, Refusal, Report
from ..graph import Graph, Operator, Tensor, TensorType
from ..ops.table import CONST
from .edit import COPYING, Edit, constants_behind, rewrite, set_attributes, tensors
from .upgrade import cast_to_itself, clamp_by_comparing

_HELP = "the model needs all 64 bits here: change it, or translate without --narrow-i64"
_WIDTH_MATTERS = ("clz", "logical_left_shift", "logical_right_shift", "arithmetic_right_shift")
_HARMLESS = {"maximum": "below", "minimum": "above"}
"""The side of the range on which an operator's operand can be cut off and change no result."""


def narrow(graph: Graph, report: Report, narrower: Mapping[DType, DType]) -> None:
    harmless = _harmless_sides(graph)
    clamps = {op for op in graph.walk() if op.kind == "clamp" and op.inputs[0].dtype in narrower}
    for op in graph.walk():
        if op.kind.opcode and op.attributes.get("acc_type") in narrower:
            set_attributes(op, acc_type=narrower[op.attributes["acc_type"]])
        if op.kind in _WIDTH_MATTERS and op.inputs[0].dtype in narrower:
            message = f"tosa.{op.kind} may give other results on 32 bits than on 64"
            report.warning(op.origin, message, "compare the outputs, or leave --narrow-i64 out")
        if op.kind is CONST:
            _convert(op.outputs[0], narrower, harmless.get(op.outputs[0]), report, op.origin)
    for symbol, variable in graph.variables.items():
        _convert(variable, narrower, None, report, graph.origins.of_variable.get(symbol, NOWHERE))
    for tensor in [*tensors(graph.main.blocks()), *graph.variables.values()]:
        if tensor.dtype in narrower:
            tensor.type = TensorType(narrower[tensor.dtype], tensor.shape)

    def clamp(op: Operator, edit: Edit) -> None:
        if op in clamps:
            _narrow_bounds(op, edit)

    rewrite(graph, report, {"clamp": [clamp], "cast": [cast_to_itself]})


def _narrow_bounds(op: Operator, edit: Edit) -> None:
    dtype, low, high = op.inputs[0].dtype, op.attributes["min_val"], op.attributes["max_val"]
    if not dtype.floating and (low > dtype.range[1] or high < dtype.range[0]):
        raise Refusal(f"the bounds {low} and {high} leave no value of {dtype}", _HELP, "bounds")
    set_attributes(op, min_val=elements.nearest(dtype, low), max_val=elements.nearest(dtype, high))
    if dtype is I32:
        clamp_by_comparing(op, edit)


def _harmless_sides(graph: Graph) -> dict[Tensor, str | None]:
    """For each tensor, the side that all of its uses agree on."""
    sides: dict[Tensor, str | None] = {}
    constants = constants_behind(graph)
    for block in reversed(graph.main.blocks()):
        sides |= dict.fromkeys(block.outputs)
        for op in reversed(block.operators):
            if op.kind in COPYING:
                side = sides.get(op.outputs[0])
            else:
                all_constant = all(tensor in constants for tensor in op.inputs)
                side = None if all_constant else _HARMLESS.get(op.kind)
            for tensor in op.inputs:
                sides[tensor] = side if sides.get(tensor, side) == side else None
    return sides


def _convert(
    tensor: Tensor, narrower: Mapping[DType, DType], side: str | None, report: Report, origin: int
) -> None:
    source = tensor.dtype
    if tensor.data is None or source not in narrower:
        return
    target = narrower[source]
    if not target.floating:
        low, high = target.range
        for piece in [tensor.data.pattern] if tensor.data.pattern else tensor.data.pieces():
            values = packing.unpack(source, piece)
            least, most = int(values.min()), int(values.max())
            cut = side if least == most else None  # a bound is one number; a list is data
            too_low, too_high = least < low and cut != "below", most > high and cut != "above"
            if too_low or too_high:
                message = f"the constant {least if too_low else most} does not fit {target}"
                report.error(origin, message, _HELP, "a constant does not fit")
                break
    tensor.data = tensor.data.map(partial(_narrowed, source, target), tensor.data.nbytes // 2)


def _narrowed(source: DType, target: DType, piece: Buffer) -> Buffer:
    values = packing.unpack(source, piece)
    with np.errstate(all="ignore"):
        values = values if target.floating else values.clip(*target.range)
        return packing.pack(target, values.astype(packing.numpy_dtype(target)))
