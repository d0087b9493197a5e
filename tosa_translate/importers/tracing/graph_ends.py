"""Where values meet a graph's interface: inputs, outputs, variables, names and cuts."""

from __future__ import annotations

import numpy as np

from ...analysis.value_ranges import Range
from ...ir.dtypes import I32
from ...ir.graph import Block, Graph, Operator, Quantization, Shape, Tensor, TensorType
from ...ir.import_result import ImportResult
from ...ir.packing import Array
from ...ir.uses import has_effects, used_tensors
from ...ops.context import need
from ...ops.table import VARIABLE_WRITE
from ...support.limits import MAX_SIZE
from .held_types import SourceType, from_port, held_type, integer_range, port_type, to_port
from .tracer import tracer
from .value import Value


class GraphEnds:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.quantization: dict[str, Quantization] = {}  # of the source model's tensors
        self.aliases: dict[str, list[str]] = {}  # other names of its inputs and outputs
        self._output_names: list[str] = []
        self._ports: dict[str, tuple[Tensor, Value]] = {}  # with the value that each stands for
        self._names: set[str] = set()
        self._bound: list[Tensor] = []

    def add_input(self, name: str, dtype: SourceType, shape: Shape, bounds: Range | None) -> Value:
        """One with no elements is no input of the graph."""
        need(max(shape, default=0) <= MAX_SIZE, f"a size is above {MAX_SIZE}")
        if 0 in shape:
            return Value.full(shape, 0, dtype)
        bounds = bounds or integer_range(dtype)
        port = Tensor(TensorType(port_type(dtype, bounds), shape), name=name)
        self.graph.inputs.append(port)
        return self._behind_port(name, port, dtype, bounds)

    def bind_input(self, name: str, array: Array) -> Value:
        """The input stays, unused, for the cut to take away."""
        self._bound += [tensor for tensor in self.graph.inputs if tensor.name == name]
        self._ports.pop(name, None)
        return Value.of(array)

    def _behind_port(
        self, name: str, port: Tensor, dtype: SourceType, bounds: Range | None
    ) -> Value:
        bounds = integer_range(dtype) if dtype.kind == "u" else bounds
        value = Value(from_port(tracer(), port, dtype), dtype, bounds)
        self._ports[name] = port, value
        self._set_scale(port, name, 0)
        self._names.add(name)
        return value

    def name(self, name: str, value: Value) -> None:
        """A tensor keeps the first name that it gets."""
        if not (value.is_known or value.tensor.name):
            value.tensor.name = f"{name}_signed" if value.offset else name
            self._names.add(value.tensor.name)
            self._set_scale(value.tensor, name, value.offset)

    def _set_scale(self, tensor: Tensor, name: str, offset: int) -> None:
        if known := self.quantization.get(name):
            is_unsigned = known.is_unsigned and not offset
            held = known._replace(zero_point=known.zero_point - offset, is_unsigned=is_unsigned)
            self.graph.quantization[tensor] = held

    def expose(self, name: str, value: Value) -> Value:
        """Makes a tensor of that name at which the graph can be cut, and gives its value.

        Nothing is known of that value, so that what is computed from it follows a new input.
        """
        if name not in self._ports:
            port = to_port(tracer(), value.tensor, value.dtype)
            if port.name != name and not value.offset:
                port = tracer().create("identity", port, result=port.type)
            port.name = name
            bounds = value.held.range if value.is_integer and value.held.bits == 32 else None
            self._behind_port(name, port, value.dtype, bounds)
        return self._ports[name][1]

    def add_output(self, name: str, value: Value) -> None:
        is_exposed = name in self._ports
        port = self._ports[name][0] if is_exposed else to_port(tracer(), value.tensor, value.dtype)
        if self.graph.quantization.get(port) not in (None, self.quantization.get(name)):
            port = tracer().create("identity", port, result=port.type)  # one tensor has one scale
        self._set_scale(port, name, 0)
        self.graph.outputs.append(port)
        self._output_names.append(name)

    def add_variable(self, name: str, initial: Value, *, is_index: bool = False) -> None:
        assert initial.array is not None
        held = held_type(initial.dtype, I32.range if is_index else None)
        constant = tracer().known(initial.array.copy(), held)
        self.graph.variables[name] = Tensor(constant.type, constant.data, name)

    def read_variable(self, name: str, dtype: SourceType) -> Value:
        type = self.graph.variables[name].type
        tensor = tracer().create("variable_read", result=type, name=name)
        return Value(tensor, dtype, type.dtype.range if dtype == np.int64 else None)

    def write_variable(self, name: str, value: Value) -> None:
        tensor = value.tensor_in(self.graph.variables[name].dtype)
        tracer().insert(Operator(VARIABLE_WRITE, [tensor], [], {"name": name}, tracer().origin))

    def _known_as(self, name: str) -> list[str]:
        return [name, *self.aliases.get(name, ())]

    def result(self) -> ImportResult:
        ports = {name: port for name, (port, _) in self._ports.items()}
        _remove_dead(self.graph.main, list(ports.values()))
        for tensor in self.graph.main.own_tensors():
            if ports.get(tensor.name or "", tensor) is not tensor:
                tensor.name = None
        return ImportResult(
            self.graph,
            [self._known_as(tensor.name or "") for tensor in self.graph.inputs],
            [self._known_as(name) for name in self._output_names],
            is_mlir=False,
            is_current=True,
            bound_inputs=frozenset(self._bound),
            source_names=frozenset(self._names),
        )


def _remove_dead(block: Block, kept: list[Tensor]) -> None:
    """Functions of values make results that nothing asks for."""
    used, live = {*kept, *block.outputs}, []
    for op in reversed(block.operators):
        if not used.isdisjoint(op.outputs) or has_effects(op):
            for region in op.regions:
                _remove_dead(region, [])
            used.update(used_tensors(op))
            live.append(op)
    block.operators = live[::-1]
