"""The lossy step from f64 to f32, and from i64 to i32. Constants are converted as they are read."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache, partial

import numpy as np

from ...analysis.constant_values import constants_of
from ...build.walk import Edit, expand, set_attributes
from ...ir import elements, packing
from ...ir.dtypes import I32, DType
from ...ir.graph import Graph, Operator, Tensor, TensorType
from ...ops.table import CONST
from ...support.data import Buffer, Data
from ...support.diagnostics import NOWHERE, Refusal, Report
from .upgrade.conversion import cast_to_itself
from .upgrade.operands import clamp_by_comparing

_HELP = "the model needs all 64 bits here, which --narrow-i64 and NPUs lack: change it"
_FLOAT_HELP = "the model needs the range of f64 here, which TOSA lacks: change it"
_ROUNDS_TO_F32 = math.nextafter(2.0**128 - 2.0**103, 0)
_HARMLESS = {"maximum": "below", "minimum": "above"}
"""The side of the range on which an operator's operand can be cut off and change no result."""


def narrow(graph: Graph, report: Report, narrower: Mapping[DType, DType]) -> None:
    harmless = _harmless_sides(graph)
    narrowed = cache(_narrowed_data)  # tensors that share their data go on doing so
    clamps = {op for op in graph.walk() if op.kind == "clamp" and op.inputs[0].dtype in narrower}

    def convert(tensor: Tensor, side: str | None, origin: int) -> None:
        if tensor.data and (target := narrower.get(source := tensor.dtype)):
            if misfit := _misfit(tensor.data, source, target, side):
                message = f"the constant {misfit} does not fit {target}"
                report.error(origin, message, _help(target), ("a constant does not fit", target))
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
    for tensor in [*graph.main.tensors(), *graph.variables.values()]:
        if tensor.dtype in narrower:
            tensor.type = TensorType(narrower[tensor.dtype], tensor.shape)

    def clamp(op: Operator, edit: Edit) -> None:
        if op in clamps:
            _narrow_bounds(op, edit)

    expand(graph, report, {"clamp": [clamp], "cast": [cast_to_itself]})


def _help(target: DType) -> str:
    return _FLOAT_HELP if target.floating else _HELP


def _range(target: DType) -> tuple[float, float]:
    """The finite values that stay finite, and for integers the same."""
    return (-_ROUNDS_TO_F32, _ROUNDS_TO_F32) if target.floating else target.range


def _narrow_bounds(op: Operator, edit: Edit) -> None:
    dtype, low, high = op.inputs[0].dtype, op.attributes["min_val"], op.attributes["max_val"]
    least, most = _range(dtype)
    if most < low < math.inf or -math.inf < high < least:
        message = f"the bounds {low} and {high} leave no value of {dtype}"
        raise Refusal(message, _help(dtype), "bounds")
    set_attributes(op, min_val=elements.nearest(dtype, low), max_val=elements.nearest(dtype, high))
    if dtype is I32:
        clamp_by_comparing(op, edit)


def _harmless_sides(graph: Graph) -> dict[Tensor, str | None]:
    """For each tensor, the side that all of its uses agree on."""
    sides: dict[Tensor, str | None] = {}
    constants = constants_of(graph)
    for block in reversed(graph.main.blocks()):
        sides |= dict.fromkeys(block.outputs)
        for op in reversed(block.operators):
            if op.kind.traits.repeats_input:
                side = sides.get(op.outputs[0])
            else:
                all_constant = all(constants.source(tensor).is_constant for tensor in op.inputs)
                side = None if all_constant else _HARMLESS.get(op.kind)
            for tensor in op.inputs:
                sides[tensor] = side if sides.get(tensor, side) == side else None
    return sides


def _misfit(data: Data, source: DType, target: DType, side: str | None) -> float | None:
    """A value that the narrower type does not have, unless it may be cut off on that side."""
    low, high = _range(target)
    for piece in [data.pattern] if data.pattern else data.pieces():
        values = packing.unpack(source, piece)
        if not (values := values[np.isfinite(values)]).size:
            continue
        least: float = values.min().item()
        most: float = values.max().item()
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
