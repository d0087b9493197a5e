"""Imports operators in their scopes, each by its function."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...formats.tflite.checked_tables import item
from ...formats.tflite.model import Model, Tensor
from ...formats.tflite.tensor_data import array_of, element_type
from ...ops.context import need
from ...support.diagnostics import Refusal, brief
from ...support.limits import MAX_SUBGRAPH_NESTING
from ..import_request import ImportRequest
from ..nodes import MALFORMED, NodeOrigins, NodeRefusal, Scope, misfit
from ..tracing.tracer import tracer
from ..tracing.value import Value
from .builtins.control import Callee
from .calling import Context, call
from .encodings import Encoded, Encoding
from .float_tables import FloatTables
from .function_table import ELEMENTWISE, STATE_INPUTS, function_for, lack
from .model_state import Variables
from .subgraphs import Node, Subgraph


class OperatorImporter:
    """A scope also has the handles of variables. Constants enter it when they are first read."""

    def __init__(
        self, model: Model, origins: NodeOrigins, variables: Variables, request: ImportRequest
    ) -> None:
        self.keeps_sizes = True  # the inputs have the sizes that the file gives them
        self._model, self._origins, self._variables = model, origins, variables
        self._request = request
        self._subgraphs: dict[int, Subgraph] = {}
        self._constants: dict[tuple[Subgraph, str], Value] = {}
        self._tables = FloatTables()
        self._depth = 0

    def subgraph(self, index: int) -> Subgraph:
        if index not in self._subgraphs:
            self._subgraphs[index] = Subgraph(item(self._model.subgraphs, index, "subgraph"))
        return self._subgraphs[index]

    def import_node(self, node: Node, graph: Subgraph, scope: Scope) -> None:
        """Adds its results to the scope, or raises a `NodeRefusal`."""
        b, inputs = tracer(), []
        outer, b.origin = b.origin, self._origins.number(node)
        try:
            b.count_work()
            if refusal := lack(node):
                raise refusal
            inputs = [self._operand(name, graph, scope) for name in node.input]
            results = self._results(node, inputs, graph)
            scope.update(zip(node.output, results or [None], strict=True))
        except Refusal as refusal:
            raise NodeRefusal(b.origin, refusal) from None
        except MALFORMED as error:
            values = [x.value for x in inputs if isinstance(x, Encoded)]
            help = "check that LiteRT runs the model, with the sizes of --input-shape"
            raise NodeRefusal(b.origin, misfit("options", values, error, help)) from error
        finally:
            b.origin = outer

    def value_of(self, name: str, graph: Subgraph, scope: Scope) -> Any:
        if name in scope:
            return scope[name]
        tensor = graph.tensors[name]
        if tensor.is_variable:
            return self._variables.read(
                self._symbol(name, graph), Encoding.of(tensor), tensor.shape
            )
        if (graph, name) not in self._constants:
            need(not tensor.is_external, f"the data of '{brief(name)}' is in another file")
            is_defined = len(tensor.data) or 0 in tensor.shape or tensor.sparsity
            need(is_defined, f"nothing defines '{brief(name)}'")
            self._constants[graph, name] = Value.of(array_of(tensor))
        return self._constants[graph, name]

    def _symbol(self, name: str, graph: Subgraph) -> str:
        """Of a variable tensor. Those of two subgraphs may have one name."""
        index = next(index for index, each in self._subgraphs.items() if each is graph)
        return f"{name}/{index}" if index else name

    def _operand(self, name: str, graph: Subgraph, scope: Scope) -> Any:
        x = self.value_of(name, graph, scope) if name else None
        return Encoded(x, Encoding.of(graph.tensors[name])) if isinstance(x, Value) else x

    def _results(self, node: Node, inputs: Sequence[Any], graph: Subgraph) -> list[Any]:
        outputs = [graph.tensors[name] for name in node.output if node.operator.outputs]
        context = self._context(node, outputs, graph)
        evaluate = partial(
            call, function_for(node.op_type, inputs, context.result), context=context
        )
        results = evaluate(inputs)
        if node.op_type in ELEMENTWISE:
            results = [self._tables.simplified(node.op_type, inputs, results[0], evaluate)]
        for position in reversed(STATE_INPUTS.get(node.op_type, ())):
            name, state = node.input[position], results.pop()
            if graph.tensors[name].is_variable:
                self._variables.write(self._symbol(name, graph), state, inputs[position].encoding)
        need(len(results) == len(outputs), f"it must have {len(results)} outputs")
        for x, tensor in zip(results, outputs, strict=True):
            if isinstance(x, Value) and x.dtype != element_type(tensor):
                raise Refusal(f"it gives {x.dtype.name}, where the file has {tensor.type}")
        return results

    def _context(self, node: Node, outputs: list[Tensor], graph: Subgraph) -> Context:
        first = outputs[0] if outputs and outputs[0].type != "resource" else None
        is_fixed = first and min(first.signature[int(self.keeps_sizes) :], default=0) >= 0
        callees = {name: self._callee(index) for name, index in node.callees.items()}
        return Context(
            result=first and Encoding.of(first),
            declared=first.shape if first and is_fixed else None,
            outputs=len(outputs),
            exact=self._request.exact,
            exact_integers=self._request.exact_integers,
            is_stepped=self._request.exact and node.name in graph.stepped,
            variables=self._variables,
            options=node.operator.options | callees,
            custom=node.operator.custom_options,
        )

    def _callee(self, index: int) -> Callee:
        graph = self.subgraph(index)
        nodes = graph.needed(graph.outputs, is_whole=True)

        def run(arguments: Sequence[Any]) -> list[Any]:
            need(len(arguments) == len(graph.inputs), "its subgraph takes other inputs")
            need(self._depth < MAX_SUBGRAPH_NESTING, "its subgraphs nest too deeply")
            tracer().count_work()
            scope = dict(zip(graph.inputs, arguments, strict=True))
            self._depth += 1
            try:
                for node in nodes:
                    self.import_node(node, graph, scope)
            finally:
                self._depth -= 1
            return [self.value_of(name, graph, scope) for name in graph.outputs]

        pairs = enumerate(zip(graph.inputs, graph.outputs, strict=False))
        return Callee(run, {position for position, (taken, given) in pairs if taken == given})
