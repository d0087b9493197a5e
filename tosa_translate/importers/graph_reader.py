"""What importers do alike with a model's outermost graph: its cuts, its names and its outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ..analysis.value_ranges import Range
from ..ir.names import split_names
from ..ops.context import need
from ..support.diagnostics import Refusal, brief
from .failures import Failures
from .import_request import ImportRequest
from .model_inputs import Declared
from .nodes import NodeOrigins, NodeRefusal, Scope
from .tracing.graph_ends import GraphEnds
from .tracing.value import Value


class GraphReader(ABC):
    """After a node has failed it goes on, for a cut may leave that node out."""

    origins: NodeOrigins
    nodes: Sequence[Any]  # those that are needed, in an order of execution
    scope: Scope
    failures: Failures

    def __init__(
        self, request: ImportRequest, ends: GraphEnds, names: set[str], outputs: list[str]
    ) -> None:
        self.request, self.ends = request, ends
        starts, stops = (split_names(texts or (), names.__contains__) for texts in request.cut)
        self.starts, self.stops = names.intersection(starts), names.intersection(stops)
        self.is_pruned = bool(stops) and names.issuperset(starts + stops)  # others need all nodes
        self.outputs = list(dict.fromkeys(stops)) if self.is_pruned else outputs

    @abstractmethod
    def import_node(self, node: Any) -> None:
        """Adds its results to the scope, or raises a `NodeRefusal`."""

    @abstractmethod
    def lack(self, node: Any) -> Refusal | None:
        """Why no node of its type can be imported."""

    @abstractmethod
    def start_at(self, name: str) -> None:
        """Makes an input of a tensor whose node has failed."""

    def add_input(self, declared: Declared, bounds: Range | None = None) -> None:
        name, dtype = declared.name, declared.element_type
        try:
            self.scope[name] = self.ends.add_input(name, dtype, declared.shape or (), bounds)
        except Refusal as refusal:
            raise Refusal(f"its input '{brief(name)}': {refusal.message}") from None

    def import_nodes(self) -> None:
        for name in list(self.scope):
            self._cut_at(name)
        for node in self.nodes:
            self._import(node)
            for name in node.output:
                self._cut_at(name)

    def add_outputs(self) -> None:
        for name in self.outputs:
            self.ends.add_output(name, self.tensor_value(name))

    def tensor_value(self, name: str) -> Value:
        need(name in self.scope, f"nothing defines '{brief(name)}'")
        value = self.scope[name]
        need(isinstance(value, Value), f"'{brief(name)}' is no tensor, and TOSA has only those")
        need(value.size, f"'{brief(name)}' has no elements, and TOSA has no such tensors")
        assert isinstance(value, Value)
        return value

    def _import(self, node: Any) -> None:
        if self.failures.causes(node):  # whether its own type is lacking shows all the same
            lack, origin = self.lack(node), self.origins.number(node)
            self.failures.add(node, NodeRefusal(origin, lack) if lack else None)
            return
        try:
            self.import_node(node)
        except NodeRefusal as refusal:
            self.failures.add(node, refusal)
            return
        for name in filter(None, node.output):
            if isinstance(self.scope[name], Value):
                self.ends.name(name, self.scope[name])

    def _cut_at(self, name: str) -> None:
        if name in self.failures.lost and name in self.starts:
            self.start_at(name)
            del self.failures.lost[name]
        elif name in self.scope and (name in self.starts or name in self.stops):
            value = self.ends.expose(name, self.tensor_value(name))
            if name in self.starts:
                self.scope[name] = value
