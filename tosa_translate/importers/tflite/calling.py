"""How an operator's inputs and options become the arguments of its function.

The function has the operator's name, and its positional parameters are the operator's inputs. One
of type `Encoded` comes with its scale, and `nodes.argument` says which must be known. Its keywords
are options, or fields of `Context`. A fused activation that it does not take is applied after it.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ...formats.tflite.tflite_schema import NO_ACTIVATION
from ...ir.graph import Shape
from ...ops.context import need
from ..nodes import Function, argument
from .encodings import Encoded, Encoding
from .model_state import Variables


class Context(NamedTuple):
    result: Encoding | None  # of the first output
    declared: Shape | None  # that output's shape in the file, unless it may be another
    outputs: int  # how many the operator has
    exact: bool  # no lossy option was given
    is_stepped: bool  # and then an error in the last bit of the result would be a large one
    exact_integers: bool  # even where floats are not
    variables: Variables
    options: Mapping[str, Any]
    custom: memoryview  # the options of a custom operator


@cache
def _parameters(function: Function) -> tuple[list[inspect.Parameter], list[str]]:
    """The positional ones, and the names of the others."""
    every = inspect.signature(function).parameters.values()
    positional = [each for each in every if each.kind is not each.KEYWORD_ONLY]
    return positional, [each.name for each in every if each.kind is each.KEYWORD_ONLY]


def call(function: Function, inputs: Sequence[Any], context: Context) -> list[Any]:
    """`inputs` are operands, handles of variables, or None. A function may give a tuple."""
    positional, keywords = _parameters(function)
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    if positional and positional[-1].kind is inspect.Parameter.VAR_POSITIONAL:
        rest = positional[-1].replace(kind=inspect.Parameter.POSITIONAL_ONLY, default=None)
        positional = [*positional[:-1], *[rest] * (len(inputs) - len(positional) + 1)]
    need(len(inputs) <= len(positional), f"it has {len(inputs)} inputs, which is too many")
    given = {**context.options, **context._asdict()}
    results = function(
        *map(_argument, positional, inputs), **{k: given[k] for k in keywords if k in given}
    )
    results = list(results) if isinstance(results, tuple | list) else [results]
    activation = context.options.get("activation", NO_ACTIVATION)
    if context.result and "activation" not in keywords:
        results[:1] = [context.result.activated(x, activation) for x in results[:1]]
    return results


def _argument(parameter: inspect.Parameter, x: Any) -> Any:
    is_bare = isinstance(x, Encoded) and "Encoded" not in str(parameter.annotation)
    return argument(parameter, x.value if is_bare else x)
