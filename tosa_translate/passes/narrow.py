"""The lossy step from f64 to f32, and from i64 to i32. Constants are converted as they are read."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial

import numpy as np

from ..ir import elements, packing
from ..ir.dtypes import I32, DType
from ..ir.graph import Graph, Operator, Tensor, TensorType
from ..ops.table import CONST
from ..support.data import Buffer, Data
from ..support.diagnostics import NOWHERE, Refusal, Report
from .edit import Edit, constants_behind, rewrite, set_attributes, tensors
from .upgrade.conversions import cast_to_itself
from .upgrade.operands import clamp_by_comparing

_HELP = "the model needs all 64 bits here: change it, or translate without --narrow-i64"
_HARMLESS = {"maximum": "below", "minimum": "above"}
"""The side of the range on which an operator's operand can be cut off and change no result."""


def narrow(graph: Graph, report: Report, narrower: Mapping[DType, DType]) -> None:
    harmless = _harmless_sides(graph)
    narrowed = cache(_narrowed_data)  # tensors that share their data go on doing so
    clamps = {op for op in graph.walk() if op.kind == "clamp" and op.inputs[0].dtype in narrower}

    def convert(tensor: Tensor, side: str | None, origin: int) -> None:
        if tensor.data and (target := narrower.get(source := tensor.dtype)):
            if not target.floating and (misfit := _misfit(tensor.data, source, target, side)):
                message = f"the constant {misfit} does not fit {target}"
                report.error(origin, message, _HELP, "a constant does not fit")
            tensor.data = narrowed(tensor.data, source, target)

    for op in graph.walk():
        if op.kind.opcode and op.attributes.get("acc_type") in narrower:
            set_attributes(op, acc_type=narrower[op.attributes["acc_type"]])
        if op.kind.traits.width_dependent and op.inputs[0].dtype in narrower:
            message = f"tosa.{op.kind} may give other results on 32 bits than on 64"
            report.warning(op.origin, message, "compare the outputs, or leave --narrow-i64 out")
        if op.kind is CONST:
            convert(op.outputs[0], harmless.get(op.outputs[0]), op.origin)
    for symbol, variable in graph.variables.items():
        convert(variable, None, graph.origins.of_variable.get(symbol, NOWHERE))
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
            if op.kind.traits.repeats_input:
                side = sides.get(op.outputs[0])
            else:
                all_constant = all(tensor in constants for tensor in op.inputs)
                side = None if all_constant else _HARMLESS.get(op.kind)
            for tensor in op.inputs:
                sides[tensor] = side if sides.get(tensor, side) == side else None
    return sides


def _misfit(data: Data, source: DType, target: DType, side: str | None) -> int | None:
    """A value that the narrower type does not have, unless it may be cut off on that side."""
    low, high = target.range
    for piece in [data.pattern] if data.pattern else data.pieces():
        values = packing.unpack(source, piece)
        least, most = int(values.min()), int(values.max())
        cut = side if least == most else None  # a bound is one number; a list is data
        if least < low and cut != "below":
            return least
        if most > high and cut != "above":
            return most
    return None


def _narrowed_data(data: Data, source: DType, target: DType) -> Data:
    return data.map(partial(_narrowed, source, target), data.nbytes // 2)


def _narrowed(source: DType, target: DType, piece: Buffer) -> Buffer:
    values = packing.unpack(source, piece)
    with np.errstate(all="ignore"):
        values = values if target.floating else values.clip(*target.range)
        return packing.pack(target, values.astype(packing.numpy_dtype(target)))
