"""`pow` with a small whole exponent. TOSA leaves a negative base undefined; a product does not."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from ..ir import elements
from ..ir.dtypes import I8
from ..ir.graph import NO_ATTRIBUTES, Graph, Operator, Tensor
from ..ops.table import OPS, REINTERPRET, constant_operator
from ..support.data import Data
from ..support.diagnostics import Report
from .edit import Edit, constants_behind, rewrite

GREATEST_EXPONENT = 16


def _exponent(op: Operator, constants: Mapping[Tensor, Tensor]) -> int:
    """0 unless every element is one small whole number."""
    tensor = constants.get(op.inputs[1], op.inputs[1])
    if (
        not op.inputs[1].type.is_static
        or tensor.data is None
        or not tensor.dtype.floating
        or tensor.dtype.bits < 8
    ):
        return 0
    first = b""
    for piece in [tensor.data.pattern] if tensor.data.pattern else tensor.data.pieces():
        first = first or bytes(piece[: tensor.dtype.width])
        if piece != first * (len(piece) // len(first)):
            return 0
    value = elements.unpack(tensor.dtype, first, 1)[0] if first else 0
    return int(value) if abs(value) <= GREATEST_EXPONENT and value == int(value) else 0


def _expand(constants: Mapping[Tensor, Tensor], op: Operator, edit: Edit) -> None:
    if not (exponent := _exponent(op, constants)):
        return
    (base, given), type = op.inputs, op.outputs[0].type

    def times(a: Tensor, b: Tensor) -> Tensor:
        return edit.before("mul", [a, b, edit.constant(I8, [0])], type)

    if base.shape != type.shape and given.type.size > 1:  # the exponent broadcasts the base
        one = elements.pack(given.dtype, [1])
        ones = Tensor(given.type, Data.splat(one, len(one) * given.type.size))
        edit.operators.append(constant_operator(ones, op.origin))
        base = times(base, ones)
    result = base
    for bit in f"{abs(exponent):b}"[1:]:
        result = times(result, result)
        result = times(result, base) if bit == "1" else result
    op.kind = OPS["reciprocal"] if exponent < 0 else REINTERPRET
    op.inputs, op.attributes = [result], NO_ATTRIBUTES


def expand_powers(graph: Graph, report: Report) -> None:
    rewrite(graph, report, {"pow": [partial(_expand, constants_behind(graph))]})


def warn_of_powers(graph: Graph, report: Report) -> None:
    constants = constants_behind(graph)
    for op in graph.walk():
        if op.kind == "pow" and _exponent(op, constants):
            message = "tosa.pow has a whole exponent, and TOSA leaves a negative base undefined"
            report.warning(op.origin, message, "--expand-pow turns it into multiplications")
