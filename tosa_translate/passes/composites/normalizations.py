"""Finds softmax and the norms. Each divides a tensor by a function of a sum over its rows.

That function is known by its values, so that any spelling of it will do.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...analysis.constant_values import splat_value
from ...analysis.elementwise_functions import ScalarFunction
from ...analysis.sums import Sum, sum_behind
from ...build.pattern_table import pattern_table
from ...build.rewriter import Pattern, Rewriter, only_where
from ...ir.dtypes import FLOATS
from ...ir.graph import Operator, Tensor, either_order, with_constant
from ...lowerings.reductions import mean

_MOST_STEPS = 16  # in a function of one tensor
_SQUARE_PROBES = np.array([-40, -3, -0.25, 0, 0.125, 2, 50])
_SUM_PROBES = np.array([0, 1, 2.0**-12, 2.0**-6, 2.0**6, 2.0**12])


class _Statistic(NamedTuple):
    """A function of a sum, with a value for each row."""

    total: Sum
    function: ScalarFunction  # of the sum, with its factor


def _arguments(tensor: Tensor, rewriter: Rewriter) -> list[Tensor]:
    """The tensor, and each earlier one of which it is an elementwise function, in some shape."""
    found = [tensor]
    while len(found) < _MOST_STEPS and (op := rewriter.producer(found[-1])):
        varying = {operand for operand in op.inputs if splat_value(operand) is None}
        if op.kind.traits.repeats_input:
            found.append(op.inputs[0])
        elif op.kind.traits.elementwise and len(varying) == 1 and op.kind != "cast":
            found.append(varying.pop())
        else:
            break
    return [each for each in found if each.dtype is tensor.dtype]


def _untiled(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    while tile := rewriter.producer(tensor, "tile"):
        tensor = tile.inputs[0]
    return tensor


def _statistic(tensor: Tensor, rewriter: Rewriter) -> _Statistic | None:
    """The tensor may be tiled along the rows, at any step."""
    arguments = _arguments(tensor, rewriter)
    total = sum_behind(arguments[-1], rewriter.uses.producer)
    if not total:
        return None
    by_row = next((each for each in arguments if each.shape != total.source.shape), tensor)
    if by_row.shape != total.shape:
        return None
    return _Statistic(total, ScalarFunction(arguments[-1], tensor, rewriter.uses.producer))


def _roots(square: Tensor, rewriter: Rewriter) -> list[Tensor]:
    """The tensors of which it is the square."""
    alike = itertools.takewhile(lambda each: each.type == square.type, _arguments(square, rewriter))
    functions = [ScalarFunction(each, square, rewriter.uses.producer) for each in alike]
    expected = _SQUARE_PROBES**2
    return [f.argument for f in functions if np.allclose(f(_SQUARE_PROBES), expected, rtol=1e-2)]


def _mean_behind(tensor: Tensor, rewriter: Rewriter) -> Sum | None:
    """If the tensor is a mean, with an axis of size 1 for each that is summed, or tiled."""
    tensor = _untiled(tensor, rewriter)
    total = sum_behind(tensor, rewriter.uses.producer)
    if total and total.shape == tensor.shape:
        return total if math.isclose(total.factor * total.length, 1, rel_tol=1e-3) else None
    return None


def _without_offset(tensor: Tensor, rows: Sum, rewriter: Rewriter) -> Tensor:
    """x, if the tensor is x less a number for each row. A softmax does not change by that."""
    op = rewriter.producer(tensor, "sub")
    if op and op.inputs[0].type == tensor.type and not op.inputs[0].is_constant:
        return op.inputs[0] if _untiled(op.inputs[1], rewriter).shape == rows.shape else tensor
    return tensor


def _uncentered(tensor: Tensor, rows: Sum, rewriter: Rewriter) -> Tensor | None:
    """x, if the tensor is x less the mean of each row."""
    op = rewriter.producer(tensor, "sub")
    center = _mean_behind(op.inputs[1], rewriter) if op else None
    if op and center and (center.source, center.shape) == (op.inputs[0], rows.shape):
        return center.source
    return None


def _times(x: Tensor, gain: float, rewriter: Rewriter) -> Tensor:
    """The gain was measured in the tensor's type, so its last digits are noise."""
    assert x.dtype.floating
    noise = max(1e-5, 2.0 ** (1 - x.dtype.floating.mantissa_bits))
    return x if math.isclose(gain, 1, rel_tol=noise) else rewriter.mul(x, float(f"{gain:.6g}"))


def find_softmax(op: Operator, rewriter: Rewriter) -> None:
    """exp(x - c) * gain / sum(exp(x - c)) = softmax(x) * gain"""
    for powers, factor in either_order(op):
        exp = rewriter.producer(powers, "exp")
        statistic = _statistic(factor, rewriter) if exp else None
        if not (exp and statistic and statistic.total.source is powers):
            continue
        rows, function = statistic
        sums = np.geomspace(1, rows.length + 1, 5)
        gains = function(sums * rows.factor) * sums
        if gains[0] > 0 and np.allclose(gains, gains[0], rtol=1e-2):
            logits = _without_offset(exp.inputs[0], rows, rewriter)
            result = rewriter.create("softmax", logits, axes=rows.axes)
            rewriter.replace(op, _times(result, gains[0], rewriter))
            return


def find_log_softmax(op: Operator, rewriter: Rewriter) -> None:
    """(x - c) - log(sum(exp(x - c))) = log_softmax(x)"""
    gaps, offset = op.inputs[0], _untiled(op.inputs[1], rewriter)
    log = rewriter.producer(offset, "log")
    rows = sum_behind(log.inputs[0], rewriter.uses.producer) if log else None
    if not (rows and rows.factor == 1 and rows.shape == offset.shape):
        return
    exp = rewriter.producer(rows.source, "exp")
    if exp and exp.inputs[0] is gaps:
        logits = _without_offset(gaps, rows, rewriter)
        rewriter.replace(op, rewriter.create("log_softmax", logits, axes=rows.axes))


def merge_logarithm(op: Operator, rewriter: Rewriter) -> None:
    """log(softmax(x)) = log_softmax(x), and exp(log_softmax(x)) = softmax(x)"""
    before, after = ("softmax", "log_softmax") if op.kind == "log" else ("log_softmax", "softmax")
    if inner := rewriter.producer(op.inputs[0], before):
        rewriter.replace(op, rewriter.create(after, *inner.inputs, **inner.attributes))


def find_norm(op: Operator, rewriter: Rewriter) -> None:
    """x * gain / sqrt(mean(x * x) + epsilon) = norm(x) * gain

    Constant weights may have been multiplied into either factor. They then follow the norm.
    """

    def with_weights(tensor: Tensor) -> list[tuple[Tensor, list[Tensor]]]:
        product = rewriter.producer(tensor, "mul")
        factors = with_constant(product) if product else None
        return [(tensor, []), (factors[0], [factors[1]])] if factors else [(tensor, [])]

    for pair in either_order(op):
        for (x, weights), (factor, more) in itertools.product(*map(with_weights, pair)):
            result = _as_norm(x, factor, rewriter) if x.type == op.outputs[0].type else None
            if result:
                rewriter.replace(op, functools.reduce(rewriter.mul, weights + more, result))
                return


def _as_norm(x: Tensor, factor: Tensor, rewriter: Rewriter) -> Tensor | None:
    """f(v) = gain / sqrt(v + epsilon) if 1 / f(v)**2 is a straight line."""
    statistic = _statistic(factor, rewriter)
    if not statistic or statistic.total.source.type != x.type:
        return None
    rows, function = statistic
    source, roots = _uncentered(x, rows, rewriter), _roots(rows.source, rewriter)
    is_centered_alike = source and any(_uncentered(t, rows, rewriter) is source for t in roots)
    if x not in roots and not is_centered_alike:
        return None
    results = function(_SUM_PROBES)
    with np.errstate(all="ignore"):
        heights = results**-2
        offset, slope = heights[0], (heights[-1] - heights[0]) / _SUM_PROBES[-1]
        is_line = np.allclose(heights, offset + slope * _SUM_PROBES, rtol=2e-2, atol=0)
    if not (is_line and results.min() > 0 and slope > 0):
        return None
    slope *= rows.factor * rows.length  # of the mean, now
    epsilon = float(f"{offset / slope:.4g}")
    norm = rewriter.create(
        "norm", source or x, axes=rows.axes, epsilon=epsilon, centers=bool(source)
    )
    return _times(norm, slope**-0.5, rewriter)


def center_variance(op: Operator, rewriter: Rewriter) -> None:
    """mean(x * x) - mean(x)**2 = mean((x - mean(x))**2)"""
    squares = _mean_behind(op.inputs[0], rewriter)
    for center in _roots(op.inputs[1], rewriter) if squares else ():
        rows = _mean_behind(center, rewriter)
        is_alike = rows and squares and rows.shape == squares.shape == op.outputs[0].shape
        if rows and squares and is_alike and rows.source in _roots(squares.source, rewriter):
            deviations = rewriter.sub(rows.source, center)
            rewriter.replace(op, mean(rewriter, rewriter.mul(deviations, deviations), rows.axes))
            return


def center_before_scaling(op: Operator, rewriter: Rewriter) -> None:
    """x * f + (c - mean(x) * f) = (x - mean(x)) * f + c. The first is TensorFlow's."""
    for scaled, offset in either_order(op):
        product = rewriter.producer(scaled, "mul")
        term, sign, shift = _signed_term(offset, rewriter)
        other = rewriter.producer(term, "mul")
        if not (product and other) or (shift and op.kind == "sub"):
            continue
        for (x, factor), (signed, twin) in itertools.product(*map(either_order, (product, other))):
            center, inner_sign, inner_shift = _signed_term(signed, rewriter)
            is_subtracted = sign * inner_sign == (1 if op.kind == "sub" else -1)
            rows = _mean_behind(center, rewriter) if factor is twin and is_subtracted else None
            if rows and rows.source is x and not inner_shift:
                result = rewriter.mul(rewriter.sub(x, center), factor)
                rewriter.bypass(op, rewriter.add(result, shift) if shift else result)
                return


def _signed_term(tensor: Tensor, rewriter: Rewriter) -> tuple[Tensor, int, Tensor | None]:
    """A term, a sign and perhaps a constant, such that tensor = sign * term + constant."""
    op = rewriter.producer(tensor, "negate", "add", "sub")
    if op and op.kind == "negate":
        return op.inputs[0], -1, None
    if op and (operands := with_constant(op)) and (op.kind == "add" or op.inputs[0].is_constant):
        return operands[0], 1 if op.kind == "add" else -1, operands[1]
    return tensor, 1, None


def _gives_floats(op: Operator) -> bool:
    return op.outputs[0].dtype in FLOATS


_ROWS: list[tuple[Pattern, list[str]]] = [
    (find_softmax, ["mul"]),
    (find_log_softmax, ["sub"]),
    (merge_logarithm, ["log", "exp"]),
    (find_norm, ["mul"]),
    (center_variance, ["sub"]),
    (center_before_scaling, ["add", "sub"]),
]

PATTERNS = pattern_table((only_where(_gives_floats, pattern), kinds) for pattern, kinds in _ROWS)
