"""Recognizes the old forms of operators, and takes their attributes, which are still unchecked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....build.walk import Edit, set_attributes
from ....ir.dtypes import DType
from ....ir.graph import Operator, Tensor
from ....support.diagnostics import Refusal, brief


def has_operands(op: Operator, operands: int) -> bool:
    return len(op.inputs) == operands and len(op.outputs) == 1


def take_attribute(
    op: Operator, name: str, kind: type | tuple[type, ...], default: Any = None
) -> Any:
    """Removes an old attribute, and gives its value. A tuple must be of integers."""
    value = op.attributes.get(name, default)
    if value is None:
        raise Refusal(f"the attribute '{name}' is missing")
    whole = not isinstance(value, tuple) or all(isinstance(item, int) for item in value)
    if not (isinstance(value, kind) and whole):
        raise Refusal(f"the attribute '{name}' cannot be {brief(value)}", condition=name)
    set_attributes(op, name)
    return value


def exact_constant(
    edit: Edit, name: str, dtype: DType, values: Sequence[float], *, unsigned: bool = False
) -> Tensor:
    """A constant. Only an unsigned number is stored by its bits; another must fit as it is."""
    for value in values if dtype.category == "int" and not unsigned else ():
        if not dtype.range[0] <= value <= dtype.range[1]:
            raise Refusal(f"its {name} {value} does not fit {dtype}", "correct the model", name)
    return edit.constant(dtype, values)
