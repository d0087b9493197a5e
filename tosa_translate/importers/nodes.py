"""The nodes of a source model: their operands by name, their places in messages, their failures.

A node has an `op_type` and a `name`, and lists the names of its tensors in `input` and `output`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ..ir.packing import Array
from ..ops.context import need, spell
from ..support.diagnostics import Origins, Refusal, brief
from ..support.string_literals import quote
from .tracing.control import DataDependent
from .tracing.value import Value

Scope = MutableMapping[str, Any]
"""By name: a `Value`, or what else the format passes between nodes."""

Function = Callable[..., Any]
Ints = Sequence[int]

MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
"""What an operator's function raises for operands or attributes that the format does not allow."""

_READINGS: dict[str, Callable[[Array], Any]] = {
    "Array": np.asarray,
    "Ints": lambda array: [int(number) for number in array.ravel().tolist()],
    "int": lambda array: int(array.item()),
}


class NodeRefusal(Exception):
    def __init__(self, origin: int, refusal: Refusal) -> None:
        super().__init__(origin, refusal)
        self.origin, self.refusal = origin, refusal


class NodeOrigins(Origins):
    """Each node that was imported has a number. `noun` is the format's word for a node."""

    def __init__(self, file: str, noun: str) -> None:
        super().__init__(file)
        self._noun = noun
        self._nodes: list[tuple[str, str]] = []
        self._numbers: dict[tuple[str, ...], int] = {}

    def number(self, node: Any) -> int:
        key = node.op_type, node.name, *node.output
        if key not in self._numbers:
            self._numbers[key] = len(self._nodes)
            self._nodes.append((node.op_type, node.name or next(filter(None, node.output), "")))
        return self._numbers[key]

    def label(self, origin: int) -> str | None:
        return f"loc({quote(self._nodes[origin][1].encode()).decode()})" if origin >= 0 else None

    def provenance(self, origin: int) -> str | None:
        if origin < 0:
            return None
        op_type, name = self._nodes[origin]
        return f"{brief(op_type)} {self._noun} '{brief(name)}'"


def random_numbers() -> Refusal:
    return Refusal("it draws random numbers, which TOSA cannot")


def data_dependent_size() -> DataDependent:
    return DataDependent("the size of its result depends on data, and TOSA's sizes are fixed")


def functions_of(*modules: ModuleType) -> dict[str, Function]:
    """Those whose names start with a capital, and those of a module's `MORE`."""
    found: dict[str, Function] = {}
    for module in modules:
        functions = inspect.getmembers(module, inspect.isfunction)
        own = (pair for pair in functions if pair[1].__module__ == module.__name__)
        found |= {name: function for name, function in own if name[0].isupper()}
        found |= getattr(module, "MORE", {})
    return found


def argument(parameter: inspect.Parameter, x: Any) -> Any:
    """An operand as its parameter takes it. One of type `int`, `Ints` or `Array` must be known."""
    if x is None:
        need(parameter.default is not parameter.empty, f"it lacks its input '{parameter.name}'")
        return parameter.default
    if not (read := _READINGS.get(str(parameter.annotation).removesuffix(" | None"))):
        return x
    if x.array is None:
        raise DataDependent(
            f"its input '{parameter.name}' depends on data, and TOSA needs it beforehand"
        )
    return read(x.array)


def misfit(noun: str, inputs: Iterable[Any], error: Exception, help: str) -> Refusal:
    """For one of `MALFORMED`. `noun` is the format's word for attributes."""
    operands = ", ".join(f"{x.dtype.name}{spell(x.shape)}" for x in inputs if isinstance(x, Value))
    message = f"its {noun} and its inputs ({brief(operands, 300)}) do not fit together"
    return Refusal(f"{message}: {brief(error)}", help)
