"""The U55 has no bool. A mask stands for one: an i32 tensor that is 1 for true and 0 for false."""

from __future__ import annotations

from ....analysis.value_ranges import value_range
from ....build.rewriter import Rewriter
from ....ir.dtypes import BOOL, I8, I16, I32
from ....ir.graph import Operator, Tensor
from .scaling import narrowed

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
        return rewriter.create(kind, *operands, dtype=I32, **op.attributes)
    if kind in ("reduce_any", "reduce_all"):
        reduction = "reduce_max" if kind == "reduce_any" else "reduce_min"
        narrow = rewriter.cast(operands[0], I8)
        return rewriter.cast(rewriter.create(reduction, narrow, **op.attributes), I32)
    if not kind.traits.elementwise:
        return None
    a, *others = (rewriter.cast(tensor, I32) for tensor in operands)
    if kind == "cast":
        return _magnitude(_sign(a, rewriter), rewriter) if result.dtype is BOOL else a
    if kind == "logical_not":
        return rewriter.sub(1, a)
    if kind == "select":
        chosen = rewriter.mul(a, others[0])
        rejected = rewriter.mul(rewriter.sub(1, a), others[1])
        return rewriter.add(chosen, rejected)
    if kind in ("logical_and", "logical_or"):
        return rewriter.create("minimum" if kind == "logical_and" else "maximum", a, others[0])
    if kind == "logical_xor":
        return _magnitude(rewriter.sub(a, others[0]), rewriter)
    difference = _difference(a, others[0], rewriter)
    if kind == "equal":
        return rewriter.sub(1, _magnitude(_sign(difference, rewriter), rewriter))
    if kind == "greater":
        return rewriter.clamp(difference, 0, 1)
    return rewriter.add(rewriter.shift_right(difference, 31), 1)


def _magnitude(x: Tensor, rewriter: Rewriter) -> Tensor:
    return rewriter.create("abs", x)


def _sign(x: Tensor, rewriter: Rewriter) -> Tensor:
    return rewriter.clamp(x, -1, 1)


def _difference(a: Tensor, b: Tensor, rewriter: Rewriter) -> Tensor:
    """A number with the sign of a - b, which itself may overflow."""
    (a_low, a_high), (b_low, b_high) = (value_range(x, rewriter.uses) for x in (a, b))
    if b_low == b_high == 0 and a.type.size >= b.type.size == 1:
        return a
    if I32.range[0] <= a_low - b_high and a_high - b_low <= I32.range[1]:
        return rewriter.sub(a, b)
    halves, last_bits = [], []
    for x in a, b:
        halves.append(half := rewriter.shift_right(x, 1))
        last_bits.append(rewriter.sub(x, rewriter.add(half, half)))
    coarse = _sign(rewriter.sub(halves[0], halves[1]), rewriter)
    fine = rewriter.sub(last_bits[0], last_bits[1])
    return rewriter.add(rewriter.add(coarse, coarse), fine)
