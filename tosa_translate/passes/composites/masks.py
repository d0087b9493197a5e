"""Gives masked attention one spelling, with a large negative number for what is masked.

Frameworks select the scores or add to them, with -inf or a number. Some then set a row to 0 where
all of it is masked. That test must read the mask and not the scores, since no integer is -inf.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...analysis.constant_values import ConstantValues, constant_value, splat_value
from ...build.rewriter import Rewriter
from ...ir.dtypes import BOOL, F16, F32
from ...ir.graph import Operator, Tensor, either_order
from ...lowerings.reductions import reduce_over

MASKED = -1e4
"""A logit this low is masked. Models in f16, and the first BERT, use nothing lower."""

_ABSORBING = -1e9  # a score that is added to this is lost, as if it had been replaced
_MINUS_INFINITY = -1e29  # quantizing cuts -inf off, but below this


class _Mask(NamedTuple):
    """The logits are the scores where `keep` holds, and elsewhere at most `fill`."""

    scores: Tensor
    keep: Tensor
    fill: float


def _mask_of(logits: Tensor, axes: tuple[int, ...], rewriter: Rewriter) -> _Mask | None:
    """Several masks in a row, such as a causal one and one for padding, become one."""
    mask = _last_mask(logits, axes, rewriter)
    while mask and (inner := _last_mask(mask.scores, axes, rewriter)):
        keep = rewriter.create("logical_and", mask.keep, inner.keep)
        mask = _Mask(inner.scores, keep, max(mask.fill, inner.fill))
    return mask


def _last_mask(logits: Tensor, axes: tuple[int, ...], rewriter: Rewriter) -> _Mask | None:
    if (mask := _selected(logits, rewriter)) and mask.scores.type == logits.type:
        return None if mask.scores.is_constant else mask
    add = rewriter.producer(logits, "add")
    for scores, addend in either_order(add) if add else ():
        if scores.type != logits.type:
            continue
        mask = _selected(addend, rewriter)
        if mask and splat_value(mask.scores) == 0 and mask.fill <= _ABSORBING:
            return mask._replace(scores=scores)
        values = constant_value(addend, rewriter.uses)
        if values is None or not np.array_equal(keep := values == 0, values > MASKED) or keep.all():
            continue
        fill = float(values[~keep].max())
        if fill <= _ABSORBING or keep.any(axes).all():
            return _Mask(scores, rewriter.array(BOOL, keep), fill)
    return None


def _selected(tensor: Tensor, rewriter: Rewriter) -> _Mask | None:
    """Of select(keep, scores, fill), or the same with the condition turned round."""
    if not (op := rewriter.producer(tensor, "select")):
        return None
    condition, if_true, if_false = op.inputs
    if (fill := splat_value(if_false) or 0) <= MASKED:
        return _Mask(if_true, condition, fill)
    if (fill := splat_value(if_true) or 0) <= MASKED:
        return _Mask(if_false, rewriter.create("logical_not", condition), fill)
    return None


def _given_mask(logits: Tensor, rewriter: Rewriter) -> _Mask | None:
    """Of a sum with an input of the graph, which may hold -inf."""
    add, constants = rewriter.producer(logits, "add"), ConstantValues(rewriter.uses.producer)
    for scores, addend in either_order(add) if add else ():
        if constants.source(addend) in rewriter.graph.inputs:
            keep = rewriter.create("greater", rewriter.cast(addend, F32), _MINUS_INFINITY)
            return _Mask(scores, keep, -math.inf)
    return None


def guard_by_mask(op: Operator, rewriter: Rewriter) -> None:
    """select(all(logits == -inf), 0, softmax(logits)) = select(any(keep), softmax(logits), 0)

    That is PyTorch's. Keras has select(keep, softmax(logits), 0), which is the same.
    """
    condition, *choices = op.inputs
    is_zero_first = splat_value(choices[0]) == 0
    shares, zero = choices[::-1] if is_zero_first else choices
    softmax = rewriter.producer(shares, "softmax")
    if not softmax or splat_value(zero) != 0 or shares.type != op.outputs[0].type:
        return
    logits, axes = softmax.inputs[0], softmax.attributes["axes"]
    mask = _mask_of(logits, axes, rewriter)
    if _tests_for_minus_infinity(condition, softmax, rewriter, if_all=is_zero_first):
        mask = mask or _given_mask(logits, rewriter)
        mask = mask if mask and mask.fill == -math.inf else None
    elif not (mask and _are_equal(mask.keep, condition) and not is_zero_first):
        return
    if (
        mask
        and all(mask.keep.sizes[axis] == 1 for axis in axes)
        and _are_equal(mask.keep, condition)
    ):
        return  # it tests whole rows already
    if mask:
        shares = rewriter.select(reduce_over(rewriter, "reduce_any", mask.keep, axes), shares, 0)
    rewriter.replace(op, shares)


def _are_equal(a: Tensor, b: Tensor) -> bool:
    return a is b or (a.is_constant and b.is_constant and np.array_equal(a.numpy(), b.numpy()))


def _tests_for_minus_infinity(
    condition: Tensor, softmax: Operator, rewriter: Rewriter, *, if_all: bool
) -> bool:
    """Whether it is all(logits == -inf), or else the opposite: any(not logits == -inf)."""
    reduction = rewriter.producer(condition, "reduce_all" if if_all else "reduce_any")
    if not reduction or (reduction.attributes["axis"],) != softmax.attributes["axes"]:
        return False
    tested = reduction.inputs[0]
    if not if_all:
        negation = rewriter.producer(tested, "logical_not")
        tested = negation.inputs[0] if negation else condition
    equal = rewriter.producer(tested, "equal")
    pairs = either_order(equal) if equal else []
    return any(x is softmax.inputs[0] and splat_value(c) == -math.inf for x, c in pairs)


def _respell_mask(op: Operator, rewriter: Rewriter) -> None:
    """A constant mask is added, and any other selects: each takes fewest operators so."""
    if not (mask := _mask_of(op.inputs[0], op.attributes["axes"], rewriter)):
        return
    scores, keep, _ = mask
    fill = rewriter.scalar(-6e4 if scores.dtype is F16 else _ABSORBING, scores)
    if ConstantValues(rewriter.uses.producer).is_known(keep):
        rewriter.update(op, [rewriter.add(scores, rewriter.select(keep, 0, fill))])
    else:
        rewriter.update(op, [rewriter.select(keep, scores, fill)])


def respell_masks(rewriter: Rewriter) -> None:
    rewriter.apply({"select": [guard_by_mask]})
    rewriter.commit()
    for op in [op for op in rewriter.graph.walk() if op.kind == "softmax"]:
        _respell_mask(op, rewriter.at(op))
