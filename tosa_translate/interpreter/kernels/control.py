"""Constants, variables and custom operators. The engine runs branches and loops itself."""

from __future__ import annotations

import contextlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...ir import packing
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...ops.context import merge, unpredictable
from ...support.data import CHUNK, InMemory
from ...support.diagnostics import Refusal, brief
from ..block_scaled import join_scales
from ..checks import check_size
from ..kernel import Call, Function, kernel
from ..storage import array_dtype, read_only

CustomFunctions = Mapping[str, Callable[..., Any]]
"""By `operator_name`, or by `domain_name.operator_name`. Each takes the operands, and returns the
result or a sequence of them. One that has a parameter `implementation_attrs` is given those bytes.
"""


def decode(tensor: Tensor) -> Array:
    """The data of a constant, or a variable's initial value."""
    dtype, shape, data = tensor.dtype, tensor.shape or (), tensor.data
    assert data is not None
    check_size(shape, array_dtype(dtype).itemsize, "a constant")
    if dtype.category == "scaled":
        return join_scales(tensor.numpy(), tensor.scales())
    if data.nbytes <= CHUNK:
        return packing.unpack(dtype, data.read(), math.prod(shape)).reshape(shape)
    if isinstance(data, InMemory):
        array = packing.unpack(dtype, data.view.toreadonly(), math.prod(shape))
        return np.require(array.reshape(shape), requirements=["ALIGNED"])
    content, start = np.empty(data.nbytes, np.uint8).data, 0  # numpy asks for huge pages
    for chunk in data.chunks():
        content[start : start + len(chunk)] = chunk
        start += len(chunk)
    return packing.unpack(dtype, content, math.prod(shape)).reshape(shape)


@kernel("const", "const_shape")
def constant(call: Call) -> Function:
    return lambda: decode(call.op.outputs[0])


def check_array(array: Array, tensor: Tensor, what: str) -> None:
    """For an array that comes from outside the interpreter."""
    if array.dtype != (wanted := array_dtype(tensor.dtype)):
        raise Refusal(f"{what} is an array of {array.dtype}, and must be one of {wanted}")
    merge(array.shape, tensor.shape, f"{what} must have the shape of a {tensor.type}")


class Variables:
    """The state of a graph."""

    def __init__(self, graph: Graph) -> None:
        self.declared = graph.variables
        self.values: dict[str, Array] = {}

    def read(self, name: str) -> Array:
        if name not in self.values:
            if not self.declared[name].is_constant:
                problem = f"the variable '{brief(name)}' has no initial value and was not written"
                raise unpredictable(problem)
            self.values[name] = read_only(decode(self.declared[name]))
        return self.values[name]

    def write(self, name: str, value: Array) -> tuple[()]:
        check_array(value, self.declared[name], "the new value")
        self.values[name] = read_only(value.copy())
        return ()


def custom_function(op: Operator, functions: CustomFunctions) -> Function:
    name, domain = op.attributes["operator_name"], op.attributes["domain_name"]
    function = functions.get(f"{domain}.{name}") or functions.get(name)
    if function is None:
        raise Refusal(
            f"there is no function for '{brief(name)}' of the domain '{brief(domain)}'",
            f"run it from Python, with custom={{{brief(name)!r}: function}}",
        )
    keywords = {}
    with contextlib.suppress(ValueError):  # a compiled function may have no signature
        wanted = inspect.signature(function).parameters.keys() & {"implementation_attrs"}
        keywords = {key: bytes(op.attributes[key]) for key in wanted}

    def apply(*operands: Array) -> Any:
        given = function(*map(read_only, operands), **keywords)
        listed = given if isinstance(given, Sequence) else [] if given is None else [given]
        results = [np.array(result) for result in listed]
        if len(results) != len(op.outputs):
            raise Refusal(f"its function gave {len(results)} results, not {len(op.outputs)}")
        for index, (result, tensor) in enumerate(zip(results, op.outputs, strict=True)):
            check_array(result, tensor, f"result {index} of its function")
        return results[0] if len(results) == 1 else results

    return apply
