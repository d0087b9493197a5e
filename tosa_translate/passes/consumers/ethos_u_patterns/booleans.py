"""The U55 has no bool. A mask stands for one: an i32 tensor that is 1 for true and 0 for false."""

from __future__ import annotations

from ....ir.dtypes import BOOL, I8, I16, I32
from ....ir.graph import Operator, Tensor
from ...rewriter import Rewriter
from ..value_ranges import value_range
from .building import binary, cast, clipped, narrowed

_INTEGERS = (I8, I16, I32)


def replace_bools(rewriter: Rewriter) -> None:
    """Gives every bool that is computed from integers a mask, and selects and casts by that.

    The bool itself stays if anything else needs it, and is then refused under its own name.
    """
    masks: dict[Tensor, Tensor] = {}
    rewriter.commit()
    for op in list(rewriter.graph.walk()):
        tensors = op.inputs + op.outputs
        if op.regions or len(op.outputs) != 1 or all(t.dtype is not BOOL for t in tensors):
            continue
        lacks_mask = any(t.dtype is BOOL and t not in masks for t in op.inputs)
        if lacks_mask or any(t.dtype not in (BOOL, "shape", *_INTEGERS) for t in tensors):
            continue
        if not all(tensor.type.is_static for tensor in tensors):
            continue
        operands, result = [masks.get(t, t) for t in op.inputs], op.outputs[0]
        if value := _with_masks(op, operands, rewriter.at(op)):
            if result.dtype is BOOL:
                masks[result] = value
            else:
                rewriter.replace(op, narrowed(value, result.dtype, rewriter))
    rewriter.commit()


def _with_masks(op: Operator, operands: list[Tensor], rewriter: Rewriter) -> Tensor | None:
    kind, result = op.kind, op.outputs[0]
    if kind.traits.constant:
        return rewriter.array(I32, result.numpy())
    if kind.traits.moves_data and kind not in ("gather", "scatter"):
        return rewriter.create(kind, operands, I32, **op.attributes)
    if kind in ("reduce_any", "reduce_all"):
        reduction = "reduce_max" if kind == "reduce_any" else "reduce_min"
        narrow = cast(operands[0], I8, rewriter)
        return cast(rewriter.create(reduction, [narrow], **op.attributes), I32, rewriter)
    if not kind.traits.elementwise:
        return None
    a, *others = (cast(tensor, I32, rewriter) for tensor in operands)
    if kind == "cast":
        return _magnitude(_sign(a, rewriter), rewriter) if result.dtype is BOOL else a
    if kind == "logical_not":
        return binary("sub", 1, a, rewriter)
    if kind == "select":
        chosen = binary("mul", a, others[0], rewriter)
        rejected = binary("mul", binary("sub", 1, a, rewriter), others[1], rewriter)
        return binary("add", chosen, rejected, rewriter)
    if kind in ("logical_and", "logical_or"):
        return binary("minimum" if kind == "logical_and" else "maximum", a, others[0], rewriter)
    if kind == "logical_xor":
        return _magnitude(binary("sub", a, others[0], rewriter), rewriter)
    difference = _difference(a, others[0], rewriter)
    if kind == "equal":
        return binary("sub", 1, _magnitude(_sign(difference, rewriter), rewriter), rewriter)
    if kind == "greater":
        return clipped(difference, 0, 1, rewriter)
    return binary("add", binary("arithmetic_right_shift", difference, 31, rewriter), 1, rewriter)


def _magnitude(x: Tensor, rewriter: Rewriter) -> Tensor:
    return rewriter.create("abs", [x])


def _sign(x: Tensor, rewriter: Rewriter) -> Tensor:
    return clipped(x, -1, 1, rewriter)


def _difference(a: Tensor, b: Tensor, rewriter: Rewriter) -> Tensor:
    """A number with the sign of a - b, which itself may overflow."""
    (a_low, a_high), (b_low, b_high) = (value_range(x, rewriter.uses) for x in (a, b))
    if b_low == b_high == 0 and a.type.size >= b.type.size == 1:
        return a
    if I32.range[0] <= a_low - b_high and a_high - b_low <= I32.range[1]:
        return binary("sub", a, b, rewriter)
    halves, last_bits = [], []
    for x in a, b:
        halves.append(half := binary("arithmetic_right_shift", x, 1, rewriter))
        last_bits.append(binary("sub", x, binary("add", half, half, rewriter), rewriter))
    coarse = _sign(binary("sub", halves[0], halves[1], rewriter), rewriter)
    fine = binary("sub", last_bits[0], last_bits[1], rewriter)
    return binary("add", binary("add", coarse, coarse, rewriter), fine, rewriter)
