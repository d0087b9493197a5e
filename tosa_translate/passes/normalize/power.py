"""`pow` with a whole exponent. Frameworks take a negative base, and TOSA leaves it undefined."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ...analysis.constant_values import ConstantValues, constants_of
from ...build.walk import Edit, expand
from ...ir import elements
from ...ir.dtypes import BOOL
from ...ir.graph import NO_ATTRIBUTES, Graph, Operator, Tensor, TensorType
from ...lowerings.powers import GREATEST_EXPONENT, by_squaring
from ...ops.table import OPS, REINTERPRET
from ...support.data import Data
from ...support.diagnostics import Report

if TYPE_CHECKING:
    from ...ir.packing import Array


def expand_powers(graph: Graph, report: Report) -> None:
    constants, magnitudes = constants_of(graph), _magnitudes(graph)
    powers = {
        op: exponents
        for op, exponents in _whole_powers(graph, constants)
        if _is_small(exponents) or 0 in exponents or op.inputs[0] not in magnitudes
    }
    expand(graph, report, {"pow": [partial(_expand, powers, constants)]})


def warn_of_powers(graph: Graph, report: Report) -> None:
    magnitudes = _magnitudes(graph)
    for op, _ in _whole_powers(graph, constants_of(graph)):
        if op.inputs[0] not in magnitudes:
            message = "tosa.pow has a whole exponent, and TOSA leaves a negative base undefined"
            report.warning(op.origin, message, "--expand-pow gives the power of any base")


def _magnitudes(graph: Graph) -> set[Tensor]:
    return {op.outputs[0] for op in graph.walk() if op.kind == "abs"}


def _whole_powers(graph: Graph, constants: ConstantValues) -> Iterator[tuple[Operator, set[float]]]:
    """Each `pow` that has a whole exponent, with all of its exponents."""
    for op in graph.walk():
        if op.kind == "pow" and op.inputs[1].type.is_static and op.inputs[1].dtype.floating:
            exponents = set[float]().union(*constants.distinct(op.inputs[1]))
            if any(exponent.is_integer() for exponent in exponents):
                yield op, exponents


def _is_small(exponents: set[float]) -> bool:
    """Whether all are one small whole number."""
    first = next(iter(exponents), 0.0)
    return len(exponents) == 1 and first.is_integer() and 0 < abs(first) <= GREATEST_EXPONENT


def _expand(
    powers: dict[Operator, set[float]], constants: ConstantValues, op: Operator, edit: Edit
) -> None:
    if op not in powers:
        return
    if _is_small(powers[op]):
        _multiply(int(min(powers[op])), op, edit)
    elif (exponents := constants.array(op.inputs[1])) is not None:
        _restore_sign(exponents, op, edit)


def _multiply(exponent: int, op: Operator, edit: Edit) -> None:
    """pow(x, n) = x * ... * x, by squaring"""
    (base, given), type = op.inputs, op.outputs[0].type

    def times(a: Tensor, b: Tensor) -> Tensor:
        return edit.create("mul", a, b, result=type)

    if base.shape != type.shape and given.type.size > 1:  # the exponent broadcasts the base
        one = elements.pack(given.dtype, [1])
        ones = edit.constant_of(given.type, Data.splat(one, len(one) * given.type.size))
        base = times(base, ones)
    result = by_squaring(base, abs(exponent), times)
    op.kind = OPS["reciprocal"] if exponent < 0 else REINTERPRET
    op.inputs, op.attributes = [result], NO_ATTRIBUTES


def _restore_sign(exponents: Array, op: Operator, edit: Edit) -> None:
    """pow(x, y) = pow(abs(x), y) * (pow(-1, y) if x < 0 else 1)

    TOSA leaves 0 to the power of 0 undefined too, so there it takes 1 to the power of 1.
    """
    import numpy as np

    (base, exponent), type = op.inputs, op.outputs[0].type
    values = exponents.astype(np.float64)

    def constant(array: Array) -> Tensor:
        dtype = BOOL if array.dtype == bool else exponent.dtype
        return edit.constant(dtype, array.ravel().tolist(), array.shape)

    zero, one = (edit.scalar(value, exponent) for value in (0, 1))
    with np.errstate(invalid="ignore"):
        signs = np.power(-1.0, values)  # NaN for a fraction
    x = base
    if (values == 0).any():
        x = edit.create("select", constant(values == 0), one, base, result=type)
        exponent = constant(np.where(values == 0, 1, values))
    op.inputs = [edit.create("abs", x, result=x.type), exponent]
    if (signs != 1).any():
        is_negative = edit.create("greater", zero, base, result=TensorType(BOOL, base.shape))
        sign = edit.create("select", is_negative, constant(signs), one, result=type)
        edit.after(type, "mul", sign)
