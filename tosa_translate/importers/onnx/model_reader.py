"""An ONNX model to a graph: its inputs, its outputs, the tensors to cut at, and what failed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx

from ...ir.graph import Graph
from ...ir.import_result import ImportResult
from ...ir.names import split_names
from ...ops.context import need
from ...support.diagnostics import (
    Diagnostic,
    Place,
    Refusal,
    TranslationError,
    brief,
    failure,
    flag_with,
)
from ...support.progress import Progress
from ...support.source import Source
from ..import_request import ImportRequest
from ..tracing.control import DataDependent
from ..tracing.graph_ends import GraphEnds
from ..tracing.tracer import Tracer
from ..tracing.value import Value
from .initializers import Weights, element_type
from .model_file import ModelFile, names_read, parse
from .model_inputs import Declared, declared_inputs, need_sizes
from .node_importer import NodeImporter, NodeOrigins, NodeRefusal, Scope, needed_nodes

_INDEX_REACH, _MASK_REACH = 1 << 24, 1 << 15
"""Beyond what such an input is taken to go. Arithmetic that may then leave i32 is done in i64."""

_MOST_BOUND = 16  # elements of an input that a hint offers to bind
_MOST_CAUSES = 32  # that are remembered for one tensor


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
        self.nodes = needed_nodes(
            graph,
            [*self.outputs, *self.starts, *self.stops, *(v.output for v in request.variables)],
        )
        self.read_names = {name for node in self.nodes for name in names_read(node)}
        self.read_names.update(self.outputs, self.starts, self.stops, *request.variables)
        self.scope: Scope = importer.initializers(graph, self.read_names, file.raw_data)
        self.causes: dict[str, list[NodeRefusal]] = {}  # for each tensor that could not be had
        self.failed: dict[NodeRefusal, Any] = {}  # with the outermost node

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
        self._stop_on_failures([*self.outputs, *(variable.output for variable in variables)])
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
        ranks = {
            each.name: len(each.shape or ())
            for each in inputs
            if each.code == onnx.TensorProto.INT64
        }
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
        read = names_read(node) if self.causes else ()
        causes = [cause for name in read for cause in self.causes.get(name, ())]
        try:
            if not causes:
                self.importer.import_node(node, self.scope)
            elif lack := self.importer.lack(node):
                raise NodeRefusal(self.importer.origins.number(node), lack)
        except NodeRefusal as refusal:
            self.failed[refusal] = node
            causes.append(refusal)
        for name in filter(None, node.output):
            if causes:
                self.causes[name] = list(dict.fromkeys(causes))[:_MOST_CAUSES]
            elif isinstance(self.scope[name], Value):
                self.ends.name(name, self.scope[name])

    def _cut_at(self, name: str) -> None:
        if name in self.causes and name in self.starts:
            self._add_input(self._inferred(name))
            del self.causes[name]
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

    def _stop_on_failures(self, outputs: Sequence[str]) -> None:
        """One error for each reason, with the cut that leaves all of them out."""
        causes = {cause for name in outputs for cause in self.causes.get(name, ())}
        groups: dict[tuple[str, str], list[NodeRefusal]] = {}
        for cause, node in self.failed.items():
            if cause in causes:
                groups.setdefault((node.op_type, cause.refusal.condition), []).append(cause)
        if groups:
            raise TranslationError(self._diagnostic(group) for group in groups.values())

    def _diagnostic(self, group: list[NodeRefusal]) -> Diagnostic:
        origins, node, refusal = self.importer.origins, self.failed[group[0]], group[0].refusal
        message = f"{origins.provenance(group[0].origin)}: {refusal.message}"
        outermost = origins.number(node)
        notes = (f"inside {origins.provenance(outermost)}",) if outermost != group[0].origin else ()
        may_bind = isinstance(refusal, DataDependent) or node.op_type in ("If", "Loop")
        remedies = [refusal.help, self._binding(node) if may_bind else "", self._cut_around(node)]
        help = "; or ".join(filter(None, remedies))
        return Diagnostic(
            "error", message, origins.file, notes=notes, help=help, occurrences=len(group)
        )

    def _is_computed(self, name: str) -> bool:
        return isinstance(value := self.scope.get(name), Value) and not value.is_known

    def _binding(self, node: Any) -> str:
        """For its operands that follow from inputs which are only a few numbers."""
        found: dict[str, None] = {}
        for operand in filter(self._is_computed, node.input):
            inputs = self._inputs_behind(operand)
            if all(_is_setting(self.scope[name]) for name in inputs):
                found |= dict.fromkeys(inputs)
        flags = " ".join(flag_with("--input-value", f"{name}=VALUE") for name in found)
        return flags and f"fix what it depends on: {flags}"

    def _inputs_behind(self, name: str) -> list[str]:
        needed = {name}
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                needed.update(filter(self._is_computed, names_read(node)))
        return [each.name for each in self.inputs if each.name in needed]

    def _cut_around(self, node: Any) -> str:
        inputs = {each.name for each in self.inputs}
        lost = [each for each in self.nodes if any(name in self.causes for name in each.output)]
        wanted = [*(name for each in lost for name in names_read(each)), *self.outputs]
        last = [name for name in wanted if self._is_computed(name) and name not in inputs]
        if any(self.scope[name].dtype != bool for name in last):
            return f"end before it: {_flag('--outputs', last)}"
        if after := [
            name for name in node.output if name in self.read_names and name not in self.outputs
        ]:
            return f"compute it in the application, and start after it: {_flag('--inputs', after)}"
        return "replace it in the model"


def _is_setting(x: Value) -> bool:
    return x.size <= _MOST_BOUND and x.ndim <= 1


def _flag(flag: str, names: Iterable[str]) -> str:
    return flag_with(flag, ",".join(dict.fromkeys(names)))
