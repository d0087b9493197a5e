"""An ONNX model to a graph: its inputs, its outputs, and the tensors to cut at."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import onnx

from ...ir.graph import Graph
from ...ir.import_result import ImportResult
from ...ir.names import split_names
from ...ops.context import need
from ...support.diagnostics import Place, Refusal, brief, failure
from ...support.progress import Progress
from ...support.source import Source
from ..import_request import ImportRequest
from ..tracing.graph_ends import GraphEnds
from ..tracing.tracer import Tracer
from ..tracing.value import Value
from .failures import Failures
from .initializers import Weights, element_type
from .model_file import ModelFile, names_read, parse
from .model_inputs import Declared, declared_inputs, need_sizes
from .node_importer import NodeImporter, NodeOrigins, NodeRefusal, Scope, needed_nodes

_INDEX_REACH, _MASK_REACH = 1 << 24, 1 << 15
"""Beyond what such an input is taken to go. Arithmetic that may then leave i32 is done in i64."""


def read_onnx(source: Source, request: ImportRequest, progress: Progress) -> ImportResult:
    progress.begin("importing ONNX")
    folder = os.path.dirname(os.path.abspath(source.name)) if os.path.isfile(source.name) else None
    graph = Graph(origins=(origins := NodeOrigins(source.name)))
    try:
        with Tracer(graph.main).current(), np.errstate(all="ignore"):
            file = parse(memoryview(source.content))
            (weights := Weights(folder)).protect(file.model.graph)
            nodes = NodeImporter(file.model, origins, weights, exact=request.exact)
            return _ModelReader(file, request, nodes, GraphEnds(graph)).read()
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None


class _ModelReader:
    """After a node has failed it goes on, for a cut may leave that node out."""

    def __init__(
        self, file: ModelFile, request: ImportRequest, importer: NodeImporter, ends: GraphEnds
    ) -> None:
        self.model, self.request, self.importer, self.ends = file.model, request, importer, ends
        graph = file.model.graph
        self.inputs, self.bound = declared_inputs(graph, request)
        names = {name for node in graph.node for name in node.output if name}
        names |= {value.name for value in (*graph.input, *graph.initializer)}
        starts, stops = (split_names(texts or (), names.__contains__) for texts in request.cut)
        self.starts, self.stops = names.intersection(starts), names.intersection(stops)
        self.outputs = [value.name for value in graph.output[len(request.variables) :]]
        self.is_pruned = bool(stops) and names.issuperset(starts + stops)  # others need all nodes
        if self.is_pruned:
            self.outputs = list(dict.fromkeys(stops))
        updates = [variable.output for variable in request.variables]
        self.nodes = needed_nodes(graph, [*self.outputs, *self.starts, *self.stops, *updates])
        self.read_names = {name for node in self.nodes for name in names_read(node)}
        self.read_names.update(self.outputs, self.starts, self.stops, *request.variables)
        self.scope: Scope = importer.initializers(graph, self.read_names, file.raw_data)
        input_names = [each.name for each in self.inputs]
        self.failures = Failures(self.nodes, input_names, self.scope, importer.origins)

    def read(self) -> ImportResult:
        self._add_inputs()
        variables = [each for each in self.request.variables if each.name in self.scope]
        for name, _ in variables:
            initial, is_index = self._tensor_value(name), name in self.importer.usage.indices
            self.scope[name] = self.ends.read_variable(name, initial, is_index=is_index)
        for name in list(self.scope):
            self._cut_at(name)
        for node in self.nodes:
            self._import(node)
            for name in node.output:
                self._cut_at(name)
        self.failures.stop_if_lost([*self.outputs, *(variable.output for variable in variables)])
        for variable in variables:
            self.ends.write_variable(variable.name, self._tensor_value(variable.output))
        for name in self.outputs:
            self.ends.add_output(name, self._tensor_value(name))
        return self.ends.result()

    def _tensor_value(self, name: str) -> Value:
        need(name in self.scope, f"nothing defines '{brief(name)}'")
        value = self.scope[name]
        need(isinstance(value, Value), f"'{brief(name)}' is no tensor, and TOSA has only those")
        need(value.size, f"'{brief(name)}' has no elements, and TOSA has no such tensors")
        assert isinstance(value, Value)
        return value

    def _add_inputs(self) -> None:
        inputs = self.inputs
        if self.is_pruned:
            inputs = [each for each in inputs if each.is_static or each.name in self.read_names]
        for each in inputs:
            need(each.code, f"its input '{brief(each.name)}' is no tensor, and TOSA has only those")
        need_sizes(inputs)
        wide = [each for each in inputs if each.code == onnx.TensorProto.INT64]
        ranks = {each.name: len(each.shape or ()) for each in wide}
        narrow = self.importer.usage.narrow_inputs(ranks)
        for each in inputs:
            reach = _INDEX_REACH if each.name in self.importer.usage.indices else _MASK_REACH
            self._add_input(each, (-reach, reach) if each.name in narrow else None)
        for name, array in self.bound.items():
            self.scope[name] = self.ends.bind_input(name, array)

    def _add_input(self, declared: Declared, bounds: tuple[int, int] | None = None) -> None:
        name, dtype = declared.name, element_type(declared.code)
        try:
            self.scope[name] = self.ends.add_input(name, dtype, declared.shape or (), bounds)
        except Refusal as refusal:
            raise Refusal(f"its input '{brief(name)}': {refusal.message}") from None

    def _import(self, node: Any) -> None:
        if self.failures.causes(node):  # whether its own type is lacking shows all the same
            lack, origin = self.importer.lack(node), self.importer.origins.number(node)
            self.failures.add(node, NodeRefusal(origin, lack) if lack else None)
            return
        try:
            self.importer.import_node(node, self.scope)
        except NodeRefusal as refusal:
            self.failures.add(node, refusal)
            return
        for name in filter(None, node.output):
            if isinstance(self.scope[name], Value):
                self.ends.name(name, self.scope[name])

    def _cut_at(self, name: str) -> None:
        if name in self.failures.lost and name in self.starts:
            self._add_input(self._inferred(name))
            del self.failures.lost[name]
        elif name in self.scope and (name in self.starts or name in self.stops):
            value = self.ends.expose(name, self._tensor_value(name))
            if name in self.starts:
                self.scope[name] = value

    def _inferred(self, name: str) -> Declared:
        """The type of a tensor after a node that has failed."""
        graph = self.model.graph
        sizes = {each.name: each for each in self.inputs if each.is_static}
        for value in (value for value in graph.input if value.name in sizes):
            each = sizes[value.name]
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(each.code, each.shape))
        graph = onnx.shape_inference.infer_shapes(self.model, data_prop=True).graph
        for value in (*graph.value_info, *graph.output):
            if value.name == name and (declared := Declared.of(value)).is_static:
                return declared
        message = f"--inputs: the sizes of '{brief(name)}' do not follow from the model's inputs"
        raise Refusal(message, "declare them in the model, or cut at another tensor")
