"""`Session`: a model that is ready to run, with its inputs and outputs as users' arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..formats.ports import Port, dequantized, input_ports, ports_of, quantized
from ..formats.samples import IN_MEMORY, misfit
from ..interpreter import Observer, join_scales, split_scales
from ..ir.dtypes import F32
from ..ir.graph import Feedback, Graph, Quantization, State, Tensor
from ..ir.import_result import ImportResult
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Refusal

if TYPE_CHECKING:
    from ..formats.scales import Scales


class Engine(Protocol):
    """The interpreter, or the simulator."""

    def run(self, inputs: Sequence[Array], observe: Observer | None = None) -> list[Array]: ...

    def reset(self) -> None: ...


class Session:
    """The inputs and outputs that hold state have no ports: the session carries it across.

    Those that the user has declared as state do. They are carried only while `feeds_back` is set.
    """

    def __init__(
        self,
        graph: Graph,
        engine: Engine,
        input_names: Sequence[Sequence[str]] = (),
        output_names: Sequence[Sequence[str]] = (),
        head: ImportResult | None = None,
    ) -> None:
        self.graph, self.engine = graph, engine
        self.input_names, self.output_names = input_names, output_names
        self.inputs = input_ports(graph, input_names)
        self.outputs = ports_of(graph.outputs, "out", output_names)
        self.scales: dict[Tensor, Quantization] = {}  # of the ports that take and give floats
        self.head = head  # from the whole model's inputs to those of a cut
        self.feedback, self.feeds_back = list(graph.feedback), False
        self._carry(graph.state)

    def reset(self) -> None:
        """Gives the variables, or the inputs that they became, their initial values."""
        self.engine.reset()
        self._state = [state.initial.numpy() for state in self._carried]
        self._last: list[Array] = []  # the results of the last run

    def use_scales(self, scales: Scales) -> None:
        if scales.state:
            self._carry(scales.state)
        self.declare(scales.feedback or self.feedback)
        tensors = self.graph.inputs + self.graph.outputs
        for tensor, quantization in zip(tensors, scales.inputs + scales.outputs, strict=True):
            if quantization:
                self.use_scale(tensor, quantization)

    def declare(self, feedback: Sequence[Feedback]) -> None:
        self.feedback = list(feedback)
        fed_back = {self.graph.inputs[pair.input] for pair in feedback}
        self.inputs[:] = [p._replace(is_fed_back=p.tensor in fed_back) for p in self.inputs]

    def _carry(self, state: Sequence[State]) -> None:
        self._carried = state
        for ports, tensors in (self.inputs, self.graph.inputs), (self.outputs, self.graph.outputs):
            hidden = tensors[len(tensors) - len(state) :]
            ports[:] = [port for port in ports if port.tensor not in hidden]
        self.reset()

    def use_scale(self, tensor: Tensor, quantization: Quantization) -> None:
        """From now on, the user's array for this input or output has real numbers."""
        self.scales[tensor] = quantization
        for ports in self.inputs, self.outputs:
            ports[:] = [
                port._replace(dtype=F32, is_unsigned=False) if port.tensor is tensor else port
                for port in ports
            ]

    def run(self, sample: Sequence[Array], observe: Observer | None = None) -> list[Array]:
        """From an array for each input port, to one for each output port."""
        operands = self._operands(sample) + self._state
        for pair in self.feedback if self.feeds_back else ():
            given = operands[pair.input]
            last = self._last[pair.output] if self._last else np.full_like(given, pair.initial)
            operands[pair.input] = last.reshape(given.shape)
        results = self.engine.run(operands, observe)
        self._last = [array.copy() for array in results] if self.feedback else []
        own = len(results) - len(self._state)
        self._state = results[own:]
        return [
            array
            for tensor, result in zip(self.graph.outputs, results[:own], strict=False)
            for array in self._for_user(tensor, result)
        ]

    def _operands(self, sample: Sequence[Array]) -> list[Array]:
        operands: list[Array] = []
        for port, array in zip(self.inputs, sample, strict=True):
            try:
                if port.is_scales:
                    operands.append(_joined(operands.pop(), array))
                else:
                    operands.append(self._for_graph(port, array))
            except Refusal as refusal:
                raise misfit(IN_MEMORY, port, refusal) from None
        return operands

    def _for_graph(self, port: Port, array: Array) -> Array:
        known = self.scales.get(port.tensor)
        return quantized(array, known, port.tensor.dtype) if known else array

    def _for_user(self, tensor: Tensor, array: Array) -> Iterator[Array]:
        if known := self.scales.get(tensor):
            yield dequantized(array, known).astype(numpy_dtype(F32))
        else:
            yield from parts(tensor, array)


def parts(tensor: Tensor, array: Array) -> Sequence[Array]:
    """The interpreter's array for a tensor, as an array for each of its ports."""
    return split_scales(array) if tensor.dtype.category == "scaled" else [array]


def _joined(values: Array, scales: Array) -> Array:
    try:
        return join_scales(values, scales)
    except ValueError:
        raise Refusal("does not fit the values", "give one scale for each block") from None
