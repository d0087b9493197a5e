"""Gives a graph the form that a file has: closed regions, outputs of their own, and names."""

from __future__ import annotations

from ...build.op_builder import OpBuilder
from ...ir.dtypes import SHAPE
from ...ir.graph import Graph
from ...ir.import_result import ImportResult
from ...ir.names import Names
from ...ir.uses import repeated_outputs
from .naming import name_everything, name_ports


def finalize(imported: ImportResult, *, retain_names: bool) -> None:
    graph = imported.graph
    _close(graph)
    if retain_names or not imported.is_mlir:
        name_ports(graph.inputs, imported.input_names)
        name_ports(graph.outputs, imported.output_names)
    name_everything(graph)


def _close(graph: Graph) -> None:
    if len(graph.main.blocks()) > 1:
        from .regions import give_branches_a_result, isolate_regions

        isolate_regions(graph)
        give_branches_a_result(graph)
    separate_outputs(graph)


def separate_outputs(graph: Graph) -> None:
    """An output that is an input, or is listed twice, goes through an IDENTITY."""
    for block in graph.main.blocks():
        block.outputs, b = list(block.outputs), OpBuilder(block.operators, block.origin)
        for index in repeated_outputs(block.inputs, block.outputs):
            if (tensor := block.outputs[index]).dtype is not SHAPE:
                block.outputs[index] = copy = b.create("identity", tensor, result=tensor.type)
                if tensor in graph.quantization:
                    graph.quantization[copy] = graph.quantization[tensor]


class PlainNames:
    """The names of a plain translation, which outlast the stages that rewrite the graph.

    The inputs and outputs keep theirs, by position. A tensor that holds the value of an old one has
    its name, and any other is named after the operator that it came from: `layer_9_1`, `layer_9_2`.
    """

    def __init__(self, graph: Graph) -> None:
        self._ports = [[tensor.name for tensor in side] for side in (graph.inputs, graph.outputs)]
        self.names = {tensor.name for tensor in graph.main.tensors() if tensor.name}
        self._stems = {
            op.origin: op.outputs[0].name
            for op in graph.walk()
            if op.outputs and op.outputs[0].name
        }

    def restore(self, graph: Graph) -> None:
        """Finalizes the graph again."""
        names = Names()
        _close(graph)
        for plain_name in self.names:
            names.claim(plain_name)
        sides = zip((graph.inputs, graph.outputs), self._ports, ("in", "out"), strict=True)
        for side, old, suffix in sides:
            added = graph.state[len(graph.state) - (len(side) - len(old)) :]
            new = [names.claim(f"{state.name}_{suffix}") for state in added]
            for tensor, name in zip(side, old + new, strict=True):
                tensor.name = name
        for block in graph.main.blocks():
            made = [(t, op.origin) for op in block.operators for t in op.outputs]
            for tensor, origin in [(t, block.origin) for t in block.inputs] + made:
                tensor.name = tensor.name or names.claim(self._stems.get(origin, "layer"))
        name_everything(graph)
