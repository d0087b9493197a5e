"""How a node's inputs and attributes become the arguments of its operator's function.

The function has ONNX's name, and its parameters are ONNX's inputs and then its attributes. What an
old opset has as an attribute and a new one as an input is one parameter. `nodes.argument` says
which inputs must be known. A keyword of `Context` gets that field.

Floats narrower than f32 are widened before the call and narrowed after it, unless the function is
marked `in_own_type`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...support.diagnostics import Refusal, brief
from ..nodes import Function, argument
from ..tracing.value import Value

Subgraph = Callable[..., list[Any]]

_Function = TypeVar("_Function", bound=Function)
_IN_OWN_TYPE: set[Function] = set()


class Context(NamedTuple):
    opset: int
    outputs: int  # how many the node has
    exact: bool  # no lossy option was given
    is_stepped: bool  # and then an error in the last bit of the result would be a large one


def in_own_type(function: _Function) -> _Function:
    _IN_OWN_TYPE.add(function)
    return function


@cache
def _parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def call(
    function: Function, inputs: list[Any], attributes: dict[str, Any], context: Context
) -> list[Any]:
    """A function gives one value or sequence, or a tuple of them."""
    parameters = _parameters(function)
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for name in attributes.keys() - parameters.keys():
            raise Refusal(f"its attribute '{brief(name)}' is not supported")
    narrow = None if function in _IN_OWN_TYPE else next(filter(_is_narrow, inputs), None)
    if narrow is not None:
        inputs = [x.astype(np.float32) if _is_narrow(x) else x for x in inputs]
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    positional = [each for each in parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
    arguments = [*map(argument, positional, inputs), *inputs[len(positional) :]]
    keywords = {name: value for name, value in context._asdict().items() if name in parameters}
    results = function(*arguments, **keywords, **attributes)
    results = list(results) if isinstance(results, tuple) else [results]
    if narrow is None:
        return results
    return [
        x.astype(narrow.dtype) if isinstance(x, Value) and x.dtype == np.float32 else x
        for x in results
    ]


def _is_narrow(x: Any) -> bool:
    return isinstance(x, Value) and x.is_float and x.dtype.itemsize < 4
