"""Float operators between 8-bit tensors, as one table.

TFLite's converter leaves a function in floats where it has no quantized kernel. An NPU has none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..tracing.value import Value
from .encodings import Encoded
from .quantized.lookups import ENTRIES, look_up

_CONVERSIONS = "CAST", "DEQUANTIZE"


class _Function(NamedTuple):
    argument: Value
    values: Value  # from the argument's lower bound on


class FloatTables:
    """Knows the floats that are functions of one integer tensor with few values."""

    def __init__(self) -> None:
        self._functions: dict[Value, _Function] = {}

    def simplified(
        self, name: str, inputs: Sequence[Any], result: Value, evaluate: Callable[..., list[Value]]
    ) -> Value:
        """The result of an elementwise operator, which `evaluate` computes for other inputs."""
        computed = [x.value for x in inputs if not x.value.is_known]
        functions = {x: self._function_of(x, starts=name in _CONVERSIONS) for x in computed}
        arguments = {function and function.argument for function in functions.values()}
        if len(arguments) != 1 or (argument := arguments.pop()) is None:
            return result
        ends = result.is_integer and result.dtype.itemsize == 1 and computed[0].is_float
        is_uniform = all(x.value.size == 1 for x in inputs if x.value.is_known)
        if not (is_uniform and (ends or result.is_float)):
            return result

        def at_every_value(x: Encoded) -> Encoded:
            function = functions.get(x.value)
            return x.holding(function.values if function else x.value.reshape())

        (values,) = evaluate([at_every_value(x) for x in inputs])
        if values.is_known and ends:
            return look_up(argument, values).reshape(*result.shape)
        if values.is_known:
            self._functions[result] = _Function(argument, values)
        return result

    def _function_of(self, x: Value, *, starts: bool) -> _Function | None:
        if not (starts and x.is_integer):
            return self._functions.get(x)
        low, high = x.bounds
        if high - low >= ENTRIES:
            return None
        return _Function(x, x.like(np.minimum(np.arange(low, low + ENTRIES), high)))
