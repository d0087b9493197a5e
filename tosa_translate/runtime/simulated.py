"""A model that Vela compiled, in the form of a graph with one operator that the simulator runs."""

from __future__ import annotations

from collections.abc import Sequence

from ..ethos_u.compiled import Placement
from ..ethos_u.raw_file import read_raw
from ..ethos_u.simulator import Simulator
from ..ethos_u.tflite_file import read_tflite
from ..interpreter import Observer
from ..ir.graph import Graph, Operator, Tensor
from ..ir.names import Names
from ..ir.packing import Array
from ..ops.table import CUSTOM
from ..options import Options
from ..support.diagnostics import Origins, Place, failure
from ..support.source import Source
from .session import Session

_REWRITING = ("optimize", "fast_math", "quantize", "integer_io", "consumer", "inputs", "outputs")


class _Engine:
    def __init__(self, simulator: Simulator) -> None:
        model, self._names = simulator.model, Names()
        self._simulator, self.reset = simulator, simulator.reset
        self.graph = graph = Graph(origins=Origins(model.file))
        graph.main.inputs = self._tensors(model.inputs, "input")
        graph.main.outputs = self._tensors(model.outputs, "output")
        attributes = {"operator_name": str(simulator.npu)}
        graph.operators.append(Operator(CUSTOM, graph.inputs, graph.outputs, attributes))

    def _tensors(self, placements: Sequence[Placement], side: str) -> list[Tensor]:
        tensors = []
        for index, placement in enumerate(placements):
            name = self._names.claim(placement.name or f"{side}_{index}")
            tensors.append(Tensor(placement.type, name=name))
            if placement.quantization:
                self.graph.quantization[tensors[-1]] = placement.quantization
        return tensors

    def run(self, inputs: Sequence[Array], observe: Observer | None = None) -> list[Array]:
        graph, outputs = self.graph, self._simulator.run(inputs)
        if observe:
            for tensor, array in zip(graph.inputs, inputs, strict=True):
                observe(None, tensor, array)
            for tensor, array in zip(graph.outputs, outputs, strict=True):
                observe(graph.operators[0], tensor, array)
        return outputs


def compiled_session(source: Source, options: Options, max_iterations: int | None) -> Session:
    for name in _REWRITING:
        if getattr(options, name):
            message = f"--{name.replace('_', '-')} cannot change a model that Vela has compiled"
            raise failure(Place(source.name), message, "give it to tosa-translate, before Vela")
    model = read_raw(source) if source.content[:2] == b"PK" else read_tflite(source)
    engine = _Engine(Simulator(model, max_iterations))
    session = Session(engine.graph, engine)
    for ports, placements in (session.inputs, model.inputs), (session.outputs, model.outputs):
        pairs = zip(ports, placements, strict=True)
        ports[:] = [port._replace(rank_is_known=each.rank_is_known) for port, each in pairs]
    return session
