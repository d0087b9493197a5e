"""A .tflite file to a graph: its inputs, its outputs, and the tensors to cut at."""

from __future__ import annotations

import numpy as np

from ...formats.tflite.model import Model, Signature
from ...formats.tflite.tensor_data import element_type
from ...ir.graph import Graph, shape_flag
from ...ir.import_result import ImportResult
from ...ops.context import need
from ...support.diagnostics import NOWHERE, Place, Refusal, Report, brief, failure, pasteable
from ...support.progress import Progress
from ...support.source import Source
from ..failures import Failures
from ..graph_reader import GraphReader
from ..import_request import ImportRequest
from ..model_inputs import Declared, requested_inputs
from ..nodes import NodeOrigins
from ..tracing.graph_ends import GraphEnds
from ..tracing.tracer import Tracer
from .function_table import lack
from .model_state import Variables
from .operator_importer import OperatorImporter
from .subgraphs import Node, names_read


def read_tflite(
    source: Source, request: ImportRequest, report: Report, progress: Progress
) -> ImportResult:
    progress.begin("importing TFLite")
    report.origins = origins = NodeOrigins(source.name, "operator")
    graph = Graph(origins=origins)
    try:
        with Tracer(graph.main).current() as b, np.errstate(all="ignore"):
            b.count_file(len(source.content))
            model = Model(memoryview(source.content))
            _need_plain(model, source.name)
            return _ModelReader(model, request, origins, GraphEnds(graph)).read(report)
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None


def _need_plain(model: Model, file: str) -> None:
    if model.is_compiled:
        help = (
            f"tosa-run {pasteable(file)} --random runs it; translate the file that Vela was given"
        )
        raise Refusal("Vela has compiled this file, so it has commands and no operators", help)
    if "COMPRESSION_METADATA" in model.metadata:
        help = "translate the file that was compressed"
        raise Refusal("its weights are compressed for TFLite Micro", help)


def _signature(model: Model, key: str | None) -> Signature:
    if signature := model.signature(key):
        return signature
    if key not in (None, "main"):
        keys = ", ".join(brief(each.key) for each in model.signatures) or "none"
        raise Refusal(f"--function: no signature is called '{brief(key)}'", f"the file has {keys}")
    return Signature("", 0, {}, {})


class _ModelReader(GraphReader):
    def __init__(
        self, model: Model, request: ImportRequest, origins: NodeOrigins, ends: GraphEnds
    ) -> None:
        signature = _signature(model, request.function)
        self.origins = origins
        self.importer = OperatorImporter(model, origins, Variables(ends), request)
        self.graph = graph = self.importer.subgraph(signature.subgraph)
        need(len(set(graph.inputs)) == len(graph.inputs), "it lists one input twice")
        super().__init__(request, ends, set(graph.names), graph.outputs)
        need(self.outputs, "it has no outputs")
        for index, alias in (*signature.inputs.items(), *signature.outputs.items()):
            if index < len(graph.names) and alias not in graph.tensors:
                ends.aliases.setdefault(graph.names[index], []).append(alias)
        for name, tensor in graph.tensors.items():
            if quantization := tensor.quantization:
                ends.quantization[name] = quantization
        wanted = [*self.outputs, *self.starts, *self.stops]
        self.nodes = graph.needed(wanted, is_whole=not self.is_pruned)
        self.scope = {}
        self.failures = Failures(self.nodes, graph.inputs, self.scope, origins, names_read)

    def read(self, report: Report) -> ImportResult:
        self._add_inputs(report)
        made = {name for node in self.nodes for name in node.output}
        for name in sorted({*self.outputs, *self.starts, *self.stops} - made):
            self.scope[name] = self.importer.value_of(name, self.graph, self.scope)
        self.import_nodes()
        effects = [node.name for node in self.nodes if not node.operator.outputs]
        self.failures.stop_if_lost([*self.outputs, *effects])
        self.add_outputs()
        return self.ends.result()

    def import_node(self, node: Node) -> None:
        self.importer.import_node(node, self.graph, self.scope)

    def lack(self, node: Node) -> Refusal | None:
        return lack(node)

    def start_at(self, name: str) -> None:
        self.add_input(self._declared(name)._replace(sizes=self.graph.tensors[name].shape))

    def _declared(self, name: str) -> Declared:
        tensor = self.graph.tensors[name]
        sizes = tuple(
            "" if given < 0 else size
            for given, size in zip(tensor.signature, tensor.shape, strict=True)
        )
        return Declared(name, element_type(tensor), sizes, self.ends.aliases.get(name, ()))

    def _add_inputs(self, report: Report) -> None:
        """A size that is left open is the file's own, as in TFLite."""
        declared = [self._declared(name) for name in self.graph.inputs]
        usual = {name: self.graph.tensors[name].shape for name in self.graph.inputs}
        inputs, bound = requested_inputs(declared, self.request, usual)
        for each in inputs:
            own = usual[each.name]
            if "" in (each.sizes or ())[1:]:
                message = f"the input {each} takes the file's own sizes, {list(own)}"
                report.warning(
                    NOWHERE, message, f"choose others, as in {shape_flag(each.name, own)}"
                )
            sized = each if each.is_static else each._replace(sizes=own)
            self.importer.keeps_sizes &= sized.shape == own
            self.add_input(sized)
        for name, array in bound.items():
            self.scope[name] = self.ends.bind_input(name, array)
