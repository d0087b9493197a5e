"""The Builder: a graph's inputs and outputs, constants, variables and control flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..formats.in_memory import export_graph, plain
from ..ir.dtypes import SHAPE, DType
from ..ir.graph import Block, Graph, Operator, Tensor, TensorType, copy_graph
from ..ops.context import merge, need
from ..ops.table import (
    COND_IF,
    CUSTOM,
    VARIABLE_READ,
    VARIABLE_WRITE,
    WHILE_LOOP,
    constant_operator,
)
from ..passes.finalize import separate_outputs
from ..passes.finalize.regions import isolate_regions
from ..passes.normalize.cleanup import remove_unused
from ..support.diagnostics import Refusal, brief
from . import values
from .binding import listed
from .draft_operators import DraftOperators
from .operators import Operators
from .type_choice import complete
from .values import ElementType, Value

Region = Callable[..., Value | Sequence[Value] | None]


class Builder(Operators, DraftOperators):
    """Builds a `Graph`, with a method for each TOSA operator.

        b = Builder()
        x = b.input("f32", (1, 8))
        save(b.build(b.tanh(b.mul(x, 0.5))), "model.tosa")

    An operand is a tensor of this builder, a numpy array, or Python numbers. Arrays are not copied,
    so leave them unchanged until the graph is saved. A call that breaks a rule of TOSA raises
    `TranslationError`, and adds nothing to the graph.
    """

    def input(
        self, dtype: ElementType, shape: Sequence[int | None], *, name: str | None = None
    ) -> Tensor:
        """The graph's next input. A size of None or -1 is dynamic."""
        with self._at_caller("input"):
            tensor = Tensor(values.tensor_type(values.element_type(dtype), shape), name=name)
            if name is not None:
                self._check_name(name)
                self._inputs[name] = tensor
        self._graph.inputs.append(tensor)
        self._ops.block_of[tensor] = self._graph.main
        return tensor

    def build(self, /, *outputs: Tensor, **named_outputs: Tensor) -> Graph:
        """The graph so far, with these outputs. The builder stays usable."""
        with self._at_caller("build"):
            need(len(self._ops.open) == 1, "it cannot be called inside a branch or a loop")
            tensors = [*outputs, *named_outputs.values()]
            need(all(isinstance(t, Tensor) for t in tensors), "each output must be one tensor")
            self._check_visible(tensors)
            for name in named_outputs:
                self._check_name(name)
        self._graph.main.outputs = tensors
        graph = copy_graph(self._graph)
        isolate_regions(graph)
        remove_unused(graph)  # or a weight that only a region uses would be written outside it too
        separate_outputs(graph)
        for name, tensor in zip(named_outputs, graph.outputs[len(outputs) :], strict=True):
            tensor.name = name
        return export_graph(graph)

    def const(
        self, value: ArrayLike, dtype: ElementType = None, *, scales: ArrayLike | None = None
    ) -> Tensor:
        """A constant, by default of the array's type; Python's numbers are i32 and f32.

        With `scales`, one for each 32 values along the last axis, it is block-scaled.
        """
        with self._at_caller("const") as origin:
            tensor = values.constant(value, dtype, scales, as_bits=dtype is not None)
        self._ops.insert(constant_operator(tensor, origin))
        return tensor

    def const_shape(self, sizes: Sequence[int]) -> Tensor:
        """A constant shape. Operators take plain sequences too."""
        return self.const(sizes, SHAPE)

    def variable(
        self,
        name: str,
        initial_value: ArrayLike | None = None,
        dtype: ElementType = None,
        *,
        shape: Sequence[int] | None = None,
    ) -> None:
        """Declares a variable: by its initial value, or by `dtype` and `shape`."""
        with self._at_caller("variable"):
            need(isinstance(name, str) and name, "the name must be a string, and not empty")
            need(name not in self._graph.variables, f"there already is a variable '{brief(name)}'")
            if initial_value is not None:
                tensor = values.constant(initial_value, dtype, as_bits=dtype is not None)
                merge(tensor.shape, plain(shape), "the initial value must have the shape")
            elif dtype is None or shape is None:
                raise Refusal("without an initial value it needs dtype and shape")
            else:
                tensor = Tensor(values.tensor_type(values.element_type(dtype), shape))
            complete(VARIABLE_READ, (tensor.dtype,), (None,))
        self._graph.variables[name] = tensor

    def variable_read(self, name: str) -> Tensor:
        """What the variable holds at this point of the graph."""
        with self._at_caller("variable_read") as origin:
            op = Operator(VARIABLE_READ, [], [Tensor(self._variable_type(name))], {"name": name})
            return self._add(op, [], origin)[0]

    def variable_write(self, name: str, input1: Value) -> None:
        """Replaces what the variable holds."""
        with self._at_caller("variable_write") as origin:
            dtype, shape = self._variable_type(name)
            (tensor,), constants = _tensors([input1], [dtype])
            need(tensor.dtype == dtype, f"the variable is {dtype}, not {tensor.dtype}")
            merge(tensor.shape, shape, "the value must have the variable's shape")
            self._add(Operator(VARIABLE_WRITE, [tensor], [], {"name": name}), constants, origin)

    def custom(
        self,
        input_list: Sequence[Value],
        output_types: Sequence[tuple[ElementType, Sequence[int | None]]],
        *,
        operator_name: str,
        domain_name: str,
        implementation_attrs: bytes = b"",
    ) -> tuple[Tensor, ...]:
        """An operator that only its back end knows. Each output type is `(dtype, shape)`."""
        attributes = {
            "operator_name": operator_name,
            "domain_name": domain_name,
            "implementation_attrs": implementation_attrs,
        }
        with self._at_caller("custom") as origin:
            inputs, constants = _tensors(listed("input_list", input_list))
            pairs = listed("output_types", output_types)
            paired = all(isinstance(pair, (tuple, list)) and len(pair) == 2 for pair in pairs)
            need(paired, "each output type must be a pair (dtype, shape)")
            outputs = [Tensor(values.tensor_type(values.element_type(d), s)) for d, s in pairs]
            return self._add(Operator(CUSTOM, inputs, outputs, attributes), constants, origin)

    def cond_if(
        self,
        condition: Value,
        then_graph: Region,
        else_graph: Region,
        input_list: Sequence[Value] = (),
    ) -> tuple[Tensor, ...]:
        """The results of one branch or the other.

        Each function is called once, now, with a tensor for each of `input_list`. It may use outer
        tensors too, and returns a value, a tuple of them, or None.
        """
        with self._at_caller("cond_if") as origin:
            inputs, constants = _tensors([condition, *listed("input_list", input_list)])
            first = self._region(then_graph, inputs[1:], [], origin)
            second = self._region(else_graph, inputs[1:], first.outputs, origin)
            outputs = [Tensor(tensor.type) for tensor in first.outputs]
            op = Operator(COND_IF, inputs, outputs, regions=[first, second])
            return self._add(op, constants, origin)

    def while_loop(
        self, cond_graph: Region, body_graph: Region, input_list: Sequence[Value]
    ) -> tuple[Tensor, ...]:
        """Takes `input_list` through `body_graph` for as long as `cond_graph` holds.

        Each function is called once, now, with a tensor for each value, and may use outer ones too.
        """
        with self._at_caller("while_loop") as origin:
            inputs, constants = _tensors(listed("input_list", input_list))
            regions = [
                self._region(cond_graph, inputs, [], origin),
                self._region(body_graph, inputs, inputs, origin),
            ]
            op = Operator(WHILE_LOOP, inputs, [Tensor(t.type) for t in inputs], regions=regions)
            return self._add(op, constants, origin)

    def _region(
        self, function: Region, passed: Sequence[Tensor], like: Sequence[Tensor], origin: int
    ) -> Block:
        """Plain numbers among the function's results take the types of `like`."""
        need(callable(function), "a branch, condition or body must be a function")
        block = Block(origin)
        block.inputs = [Tensor(tensor.type) for tensor in passed]
        self._ops.block_of |= dict.fromkeys(block.inputs, block)
        self._ops.open.append(block)
        try:
            given: Any = function(*block.inputs)
            results = given if isinstance(given, (tuple, list)) else [given] * (given is not None)
            block.outputs, constants = _tensors(results, [tensor.dtype for tensor in like])
            for tensor in constants:
                self._ops.insert(constant_operator(tensor, origin))
            self._check_visible(block.outputs)
        finally:
            self._ops.open.pop()
        return block

    def _variable_type(self, name: str) -> TensorType:
        if not isinstance(name, str) or name not in self._graph.variables:
            raise Refusal(f"there is no variable '{brief(name)}'", "declare it with variable()")
        return self._graph.variables[name].type

    def _check_name(self, name: str) -> None:
        need(isinstance(name, str) and name, "a name must be a string, and not empty")
        taken = name in self._inputs and self._inputs[name].name == name
        need(not taken, f"an input is already called '{brief(name)}'")


def _tensors(
    given: Sequence[Any], dtypes: Sequence[DType] = ()
) -> tuple[list[Tensor], list[Tensor]]:
    """A tensor for each value, and those among them that are new constants."""
    tensors, constants = list(given), []
    for index, value in enumerate(given):
        if not isinstance(value, Tensor):
            preferred = dtypes[index] if index < len(dtypes) else None
            dtype = (
                values.own_type(value) or preferred or values.default_type(values.as_array(value))
            )
            tensors[index] = values.constant(value, dtype)
            constants.append(tensors[index])
    return tensors, constants
