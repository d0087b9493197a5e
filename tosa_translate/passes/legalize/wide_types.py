"""Rewrites that remove i64 and i48 tensors from between operators that can do without them."""

from __future__ import annotations

import itertools
import operator
from typing import NamedTuple

from ...ir.dtypes import BOOL, I8, I16, I32, I48, I64
from ...ir.graph import DYNAMIC, Operator, Tensor, numbers
from ...lowerings.products import product_of_rank_3
from ...ops.context import need, static_shape
from ...ops.layout import keeps_channels
from ...support.diagnostics import Refusal
from ...support.limits import MAX_SIZE
from .legalizer import Legalizer, is_well_formed

_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


class Narrowed(NamedTuple):
    """An i32 tensor with the values of an i64 tensor, and their least and greatest possible."""

    tensor: Tensor
    bounds: tuple[int, ...]


def narrow_bounded_i64(legal: Legalizer) -> None:
    """Computes in i32 the i64 tensors that provably fit, for the operators that the version lacks.

    Such a tensor starts as a cast, an index or a constant. It ends in an operator that gives
    something else: a cast, a comparison, or a gather that it is the indices of.
    """
    known: dict[Tensor, Narrowed] = {}

    def narrowed(tensor: Tensor) -> Narrowed:
        if tensor in known:
            return known[tensor]
        if not (values := numbers(tensor)):
            raise Refusal("its values may be any")
        bounds = _fitting(min(values), max(values))
        return Narrowed(legal.constant(I32, values, tensor.shape), bounds)

    with_i64 = [
        op
        for op in legal.graph.walk()
        if any(tensor.dtype is I64 for tensor in op.inputs + op.outputs)
        and op.inputs
        and len(op.outputs) == 1
        and op.kind.columns
    ]
    if all(map(legal.is_legal, with_i64)):
        return
    for op in filter(is_well_formed, with_i64):
        if op.outputs[0].dtype is not I64 and legal.is_legal(op):
            continue
        legal.at(op)
        try:
            wide = {tensor: narrowed(tensor) for tensor in op.inputs if tensor.dtype is I64}
            inputs = [wide[tensor].tensor if tensor in wide else tensor for tensor in op.inputs]
            need(not op.attributes.get("input_unsigned"), "the sign must be extended")
            if op.outputs[0].dtype is I64:
                bounds = _fitting(*_bounds(op, [wide[t].bounds for t in op.inputs if t in wide]))
                known[op.outputs[0]] = Narrowed(legal.copy(op, *inputs, dtype=I32), bounds)
            else:
                legal.replace(op, legal.copy(op, *inputs, dtype=op.outputs[0].dtype))
        except Refusal:
            continue


def _fitting(low: int, high: int) -> tuple[int, int]:
    need(I32.range[0] <= low and high <= I32.range[1], "the values must fit i32")
    return low, high


def _bounds(op: Operator, operands: list[tuple[int, ...]]) -> tuple[int, int]:
    """Of its result, given those of its i64 operands."""
    traits, source = op.kind.traits, op.inputs[0]
    if traits.gives_index:
        length = source.shape[op.attributes["axis"]] if source.shape else DYNAMIC
        return 0, (MAX_SIZE if length == DYNAMIC else length) - 1
    if op.kind == "cast" and source.dtype in (BOOL, I8, I16, I32):
        return source.dtype.range
    if op.kind in _ARITHMETIC and len(operands) == 2:
        need(op.kind != "mul" or numbers(op.inputs[2]) == (0,), "the shift must be 0")
        values = list(itertools.starmap(_ARITHMETIC[op.kind], itertools.product(*operands)))
    else:
        picks_values = traits.moves_data or traits.compares or op.kind == "select"
        need(operands and picks_values, "its result's range must follow from its operands'")
        values = [*itertools.chain(*operands)]
        values += [op.attributes[name] for name in ("min_val", "max_val") if name in op.attributes]
    return min(values), max(values)


def rescale_before_moving(op: Operator, legal: Legalizer) -> None:
    """rescale(move(x)) = move(rescale(x)) for an x of i48, which nothing but rescale takes

    The moves are the user's, or those that give a matmul of rank 3 its own axes back.
    """
    moves: list[Operator] = []
    source = op.inputs[0]
    kinds = "reshape", "transpose", "slice", "reverse", "tile"
    while source.dtype is I48 and (move := legal.producer(source, *kinds)):
        if not is_well_formed(move) or (op.attributes["per_channel"] and not keeps_channels(move)):
            return
        moves.append(move)
        source = move.inputs[0]
    product = legal.producer(source, "matmul", "matmul_t")
    if product and (source.dtype is not I48 or legal.is_legal(product)):
        product = None
    if (moves or product) and all(map(is_well_formed, [op, product or op])):
        legal.at(op)
        result = _rescale_product(op, product, legal) if product else legal.copy(op, source)
        for move in reversed(moves):
            result = legal.copy(move, result)
        legal.replace(op, result)


def _rescale_product(rescale: Operator, product: Operator, legal: Legalizer) -> Tensor:
    wide, restore_axes = product_of_rank_3(product, legal)
    multiplier, shift = rescale.inputs[1:3]
    if rescale.attributes["per_channel"]:  # batch axes may have joined the channels
        times = static_shape(wide)[-1] // multiplier.type.size
        need(multiplier.is_constant and shift.is_constant, "the scales must be constants")
        multiplier = legal.constant(multiplier.dtype, (numbers(multiplier) or ()) * times)
        shift = legal.constant(shift.dtype, (numbers(shift) or ()) * times)
    return restore_axes(legal.copy(rescale, wide, multiplier, shift))
