"""An ONNX model to a graph: its inputs, its outputs, and the tensors to cut at."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import onnx

from ...ir.graph import Graph
from ...ir.import_result import ImportResult
from ...support.diagnostics import Place, Refusal, brief, failure
from ...support.progress import Progress
from ...support.source import Source
from ..failures import Failures
from ..graph_reader import GraphReader
from ..import_request import ImportRequest
from ..model_inputs import Declared, need_sizes, requested_inputs
from ..nodes import NodeOrigins
from ..tracing.graph_ends import GraphEnds
from ..tracing.tracer import Tracer
from .initializers import Weights, element_type
from .model_file import ModelFile, names_read, parse
from .node_importer import NodeImporter, needed_nodes

_INDEX_REACH, _MASK_REACH = 1 << 24, 1 << 15
"""Beyond what such an input is taken to go. Arithmetic that may then leave i32 is done in i64."""


def read_onnx(source: Source, request: ImportRequest, progress: Progress) -> ImportResult:
    progress.begin("importing ONNX")
    folder = os.path.dirname(os.path.abspath(source.name)) if os.path.isfile(source.name) else None
    graph = Graph(origins=(origins := NodeOrigins(source.name, "node")))
    try:
        with Tracer(graph.main).current() as b, np.errstate(all="ignore"):
            b.count_file(len(source.content))
            file = parse(memoryview(source.content))
            (weights := Weights(folder)).protect(file.model.graph)
            nodes = NodeImporter(file.model, origins, weights, exact=request.exact)
            return _ModelReader(file, request, nodes, GraphEnds(graph)).read()
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None


def _declared(value: Any) -> Declared:
    tensor = value.type.tensor_type
    dtype = element_type(tensor.elem_type) if tensor.elem_type else None
    sizes = tuple(map(_size_of, tensor.shape.dim))
    return Declared(value.name, dtype, sizes if tensor.HasField("shape") else None)


def _size_of(dim: Any) -> int | str:
    is_fixed = dim.HasField("dim_value") and dim.dim_value >= 0  # some write -1 for "any"
    return int(dim.dim_value) if is_fixed else str(dim.dim_param)


class _ModelReader(GraphReader):
    def __init__(
        self, file: ModelFile, request: ImportRequest, importer: NodeImporter, ends: GraphEnds
    ) -> None:
        self.model, self.importer, self.origins = file.model, importer, importer.origins
        graph = file.model.graph
        weights = {tensor.name for tensor in graph.initializer}  # old exporters list them as inputs
        inputs = [_declared(value) for value in graph.input if value.name not in weights]
        self.inputs, self.bound = requested_inputs(inputs, request)
        names = {name for node in graph.node for name in node.output if name}
        names |= {value.name for value in (*graph.input, *graph.initializer)}
        outputs = [value.name for value in graph.output[len(request.variables) :]]
        super().__init__(request, ends, names, outputs)
        updates = [variable.output for variable in request.variables]
        self.nodes = needed_nodes(graph, [*self.outputs, *self.starts, *self.stops, *updates])
        self.read_names = {name for node in self.nodes for name in names_read(node)}
        self.read_names.update(self.outputs, self.starts, self.stops, *request.variables)
        self.scope = importer.initializers(graph, self.read_names, file.raw_data)
        input_names = [each.name for each in self.inputs]
        self.failures = Failures(self.nodes, input_names, self.scope, self.origins, names_read)

    def read(self) -> ImportResult:
        self._add_inputs()
        variables = [each for each in self.request.variables if each.name in self.scope]
        for name, _ in variables:
            initial, is_index = self.tensor_value(name), name in self.importer.usage.indices
            self.ends.add_variable(name, initial, is_index=is_index)
            self.scope[name] = self.ends.read_variable(name, initial.dtype)
        self.import_nodes()
        self.failures.stop_if_lost([*self.outputs, *(variable.output for variable in variables)])
        for variable in variables:
            self.ends.write_variable(variable.name, self.tensor_value(variable.output))
        self.add_outputs()
        return self.ends.result()

    def import_node(self, node: Any) -> None:
        self.importer.import_node(node, self.scope)

    def lack(self, node: Any) -> Refusal | None:
        return self.importer.lack(node)

    def start_at(self, name: str) -> None:
        self.add_input(self._inferred(name))

    def _add_inputs(self) -> None:
        inputs = self.inputs
        if self.is_pruned:
            inputs = [each for each in inputs if each.is_static or each.name in self.read_names]
        wide = [each for each in inputs if each.element_type == np.int64]
        need_sizes(inputs, self.request)
        ranks = {each.name: len(each.shape or ()) for each in wide}
        narrow = self.importer.usage.narrow_inputs(ranks)
        for each in inputs:
            reach = _INDEX_REACH if each.name in self.importer.usage.indices else _MASK_REACH
            self.add_input(each, (-reach, reach) if each.name in narrow else None)
        for name, array in self.bound.items():
            self.scope[name] = self.ends.bind_input(name, array)

    def _inferred(self, name: str) -> Declared:
        """The type of a tensor after a node that has failed."""
        graph = self.model.graph
        sizes = {each.name: each for each in self.inputs if each.is_static}
        for value in (value for value in graph.input if value.name in sizes):
            code, shape = value.type.tensor_type.elem_type, sizes[value.name].shape
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(code, shape))
        graph = onnx.shape_inference.infer_shapes(self.model, data_prop=True).graph
        for value in (*graph.value_info, *graph.output):
            if value.name == name and (declared := _declared(value)).is_static:
                return declared
        message = f"--inputs: the sizes of '{brief(name)}' do not follow from the model's inputs"
        raise Refusal(message, "declare them in the model, or cut at another tensor")
