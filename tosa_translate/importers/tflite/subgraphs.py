"""A subgraph with a name of its own for each tensor, and the operators that its outputs need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...formats.tflite import model
from ...ir.names import Names
from .model_state import Handle

_STEPPED = {
    *("CAST", "CEIL", "FAKE_QUANT", "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "QUANTIZE", "ROUND", "SIGN"),
    *("EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "NOT_EQUAL"),
}
_KEEP_ERRORS_SMALL = {
    *("ABS", "ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "NEG", "RELU", "RELU6", "SUB"),
    *("CONCATENATION", "PACK", "RESHAPE", "SLICE", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE"),
}


class Node(NamedTuple):
    """An operator, named after its first result. One that has none gets a name as its `output`."""

    op_type: str
    name: str
    input: list[str]  # the empty name for one that is absent
    output: list[str]
    operator: model.Operator

    @property
    def callees(self) -> dict[str, int]:
        """The options that are subgraphs."""
        options = self.operator.options
        return {name: index for name, index in options.items() if name.endswith("_subgraph")}


def names_read(node: Node) -> Iterable[str]:
    return filter(None, node.input)


class Subgraph:
    def __init__(self, graph: model.Subgraph) -> None:
        """A tensor without a name is `tensor_` and its index. A repeated name gets a suffix."""
        self._taken = Names()
        self.names = names = [""] * len(graph.tensors)
        named = [index for index, tensor in enumerate(graph.tensors) if tensor.name]
        ports = [index for index in (*graph.inputs, *graph.outputs) if graph.tensors[index].name]
        for index in dict.fromkeys([*ports, *named, *range(len(names))]):
            names[index] = self._taken.claim(graph.tensors[index].name or f"tensor_{index}")
        self.tensors = dict(zip(names, graph.tensors, strict=True))
        self.inputs = [names[index] for index in graph.inputs]
        self.outputs = [names[index] for index in graph.outputs]
        self.nodes = [self._node(index, op) for index, op in enumerate(graph.operators)]
        self.stepped = self._stepped()

    def _node(self, index: int, op: model.Operator) -> Node:
        inputs = ["" if i == model.ABSENT else self.names[i] for i in op.inputs]
        outputs = [self.names[i] for i in op.outputs] or [self._taken.claim(f"operator_{index}")]
        return Node(op.name, outputs[0], inputs, outputs, op)

    def _stepped(self) -> set[str]:
        """The tensors that reach a rounding or a comparison, where their last bit counts."""
        found: set[str] = set()
        for node in reversed(self.nodes):
            passes_on = node.op_type in _KEEP_ERRORS_SMALL and not found.isdisjoint(node.output)
            if passes_on or node.op_type in _STEPPED:
                found.update(node.input)
        return found

    def needed(self, outputs: Iterable[str], *, is_whole: bool) -> list[Node]:
        """In the file's order. A part of the subgraph writes only the variables that it reads."""
        producers = {name: node for node in self.nodes for name in node.output}
        writers: dict[Handle | None, list[str]] = {}
        pending = list(outputs)
        for node in self.nodes:
            if node.op_type == "CALL_ONCE" or (is_whole and _may_write(node)):
                pending.append(node.name)
            elif _may_write(node):
                writers.setdefault(_variable_of(node, producers), []).append(node.name)
        found = set()
        while pending:
            if (name := pending.pop()) in producers and producers[name].name not in found:
                node = producers[name]
                found.add(node.name)
                pending += node.input
                if node.op_type == "READ_VARIABLE" or (node.callees and node.input):
                    read = _variable_of(node, producers)
                    for variable in [read, None] if read else list(writers):
                        pending += writers.pop(variable, ())
        return [node for node in self.nodes if node.name in found]


def _may_write(node: Node) -> bool:
    return node.op_type == "ASSIGN_VARIABLE" or bool(node.callees)


def _variable_of(node: Node, producers: dict[str, Node]) -> Handle | None:
    """None if it may be any."""
    source = None if node.callees or not node.input else producers.get(node.input[0])
    if source is None or source.op_type != "VAR_HANDLE":
        return None
    options = source.operator.options
    return Handle.of(options.get("container", ""), options.get("shared_name", ""))
