"""Imports nodes: each by its function in `opset`, or else as the onnx package defines it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import onnx

from ...ir.dtypes import I32
from ...ir.ordering import CycleError, topological_order
from ...ops.context import need
from ...support.diagnostics import Refusal, brief
from ...support.string_literals import decoded
from ..nodes import (
    MALFORMED,
    NodeOrigins,
    NodeRefusal,
    Scope,
    data_dependent_size,
    misfit,
    random_numbers,
)
from ..tracing.folds import need_real
from ..tracing.tracer import tracer
from ..tracing.value import Value
from .initializers import Weights
from .model_file import damaged, domain_of, names_read, opsets_of
from .opset import DATA_DEPENDENT, OPERATORS, RANDOM
from .signatures import Context, call
from .usage import Usage

_MALFORMED = *MALFORMED, onnx.shape_inference.InferenceError, onnx.checker.ValidationError


def needed_nodes(graph: Any, outputs: Iterable[str]) -> list[Any]:
    """In an order of execution, which not every file has."""
    nodes = list(graph.node)
    producers = {name: index for index, node in enumerate(nodes) for name in node.output}
    needs: dict[int, list[int]] = {}
    pending = [producers[name] for name in outputs if name in producers]
    while pending:
        if (index := pending.pop()) not in needs:
            needs[index] = [
                producers[name] for name in names_read(nodes[index]) if name in producers
            ]
            pending += needs[index]
    try:
        return [nodes[index] for index in topological_order(sorted(needs), needs.__getitem__)]
    except CycleError:
        raise Refusal("its nodes form a cycle", damaged().help) from None


class NodeImporter:
    """A scope also has lists of values for sequences, and None for an empty optional."""

    def __init__(self, model: Any, origins: NodeOrigins, weights: Weights, *, exact: bool) -> None:
        self.origins, self.weights, self.usage = origins, weights, Usage(model.graph)
        self._opsets, self._exact = opsets_of(model), exact
        self._caller: Mapping[str, Any] | None = None  # inside a function: its node's attributes

    def initializers(
        self, graph: Any, names: Collection[str], raw_data: Mapping[str, memoryview]
    ) -> Scope:
        arrays = {
            tensor.name: self.weights.array(tensor, raw_data.get(tensor.name))
            for tensor in graph.initializer
            if tensor.name in names
        }
        arrays |= {each.values.name: self.weights.dense(each) for each in graph.sparse_initializer}
        return {name: Value.of(array) for name, array in arrays.items()}

    def import_node(self, node: Any, scope: Scope) -> None:
        """Adds its results to the scope, or raises a `NodeRefusal`."""
        b, inputs = tracer(), []
        outer = b.origin, b.makes_indices
        if self._caller is None:
            b.origin = self.origins.number(node)
            b.makes_indices = not self.usage.indices.isdisjoint(node.output[:1])
        try:
            b.count_work()
            for name in node.input:
                need(not name or name in scope, f"nothing defines its input '{brief(name)}'")
                inputs.append(scope[name] if name else None)
            results = self._results(node, inputs, scope)
            need(
                not any(node.output[len(results) :]),
                f"only {len(results)} of its outputs can be had",
            )
            scope.update(zip(node.output, results, strict=False))
        except Refusal as refusal:
            raise NodeRefusal(b.origin, refusal) from None
        except _MALFORMED as error:
            help = "check the model with onnx.checker, and the sizes of --input-shape"
            raise NodeRefusal(b.origin, misfit("attributes", inputs, error, help)) from error
        finally:
            b.origin, b.makes_indices = outer

    def lack(self, node: Any) -> Refusal | None:
        """Why no node of its type can be imported, unless its inputs are all known."""
        domain = domain_of(node)
        if (domain, node.op_type) in OPERATORS:
            return None
        if not domain and node.op_type in RANDOM:
            return random_numbers()
        if not domain and node.op_type in DATA_DEPENDENT:
            return data_dependent_size()
        schema = self._schema(node)
        if schema and (schema.has_function or schema.has_context_dependent_function):
            return None
        of_domain = f" of the domain '{brief(domain)}'" if domain else ""
        return Refusal(f"this operator{of_domain} is not supported")

    def _schema(self, node: Any) -> Any:
        domain = domain_of(node)
        version = min(max(self._opsets.get(domain, 0), 0), I32.range[1])
        key = node.op_type, version, domain
        return onnx.defs.get_schema(*key) if onnx.defs.has(*key) else None

    def _results(self, node: Any, inputs: list[Any], scope: Scope) -> list[Any]:
        attributes = self._attributes(node)
        if function := OPERATORS.get((domain_of(node), node.op_type)):
            given = {each.name: self._attribute_value(each, scope) for each in attributes}
            is_stepped = self._exact and not self.usage.stepped.isdisjoint(node.output[:1])
            context = Context(self._opsets.get("", 1), len(node.output), self._exact, is_stepped)
            return call(function, inputs, given, context)
        resolved = onnx.helper.make_node(
            node.op_type, node.input, node.output, domain=domain_of(node)
        )
        resolved.attribute.extend(attributes)
        if not (lack := self.lack(node)):
            return self._expanded(resolved, inputs)
        is_known = all(x is None or (isinstance(x, Value) and x.is_known) for x in inputs)
        if not (is_known and self._schema(node)) or node.op_type in RANDOM:
            raise lack
        return self._evaluated(resolved, inputs, lack)

    def _attributes(self, node: Any) -> list[Any]:
        """With those of a function's own node in place of the references to them."""
        found = []
        for attribute in node.attribute:
            if not attribute.ref_attr_name:
                found.append(attribute)
            elif given := (self._caller or {}).get(attribute.ref_attr_name):
                found.append(onnx.AttributeProto.FromString(given.SerializeToString()))
                found[-1].name = attribute.name
        return found

    def _attribute_value(self, attribute: Any, scope: Scope) -> Any:
        readers: dict[int, Callable[[], Any]] = {
            attribute.STRING: lambda: decoded(attribute.s),
            attribute.STRINGS: lambda: list(map(decoded, attribute.strings)),
            attribute.TENSOR: lambda: Value.of(self.weights.array(attribute.t)),
            attribute.SPARSE_TENSOR: lambda: Value.of(self.weights.dense(attribute.sparse_tensor)),
            attribute.GRAPH: lambda: self._subgraph(attribute.g, scope),
        }
        return readers.get(attribute.type, partial(onnx.helper.get_attribute_value, attribute))()

    def _subgraph(self, graph: Any, outer: Scope) -> Callable[..., list[Any]]:
        outputs = [value.name for value in graph.output]
        nodes = needed_nodes(graph, outputs)
        constants = self.initializers(graph, {t.name for t in graph.initializer}, {})
        inputs = [value.name for value in graph.input if value.name not in constants]

        def run(*arguments: Any) -> list[Any]:
            need(len(arguments) == len(inputs), f"its subgraph must take {len(arguments)} inputs")
            scope = ChainMap(dict(zip(inputs, arguments, strict=True)), constants, outer)
            return self._run(nodes, scope, outputs)

        return run

    def _run(self, nodes: Iterable[Any], scope: Scope, outputs: Sequence[str]) -> list[Any]:
        for node in nodes:
            self.import_node(node, scope)
        return [scope.get(name) if self._caller is not None else scope[name] for name in outputs]

    def _expanded(self, node: Any, inputs: list[Any]) -> list[Any]:
        """Of an operator that ONNX defines as a function of others."""
        schema, opset = self._schema(node), self._opsets[node.domain]
        if schema.has_function:
            version = max(v for v in schema.function_opset_versions if v <= opset)
            body = schema.get_function_with_opset_version(version)
        else:
            version = max(v for v in schema.context_dependent_function_opset_versions if v <= opset)
            types = [_type_proto(x).SerializeToString() for x in inputs]
            define = schema.get_context_dependent_function_with_opset_version
            try:
                body = define(version, node.SerializeToString(), types)
            except RuntimeError:  # it writes the node's names into text, and parses that
                body = b""
        function = onnx.FunctionProto.FromString(body)
        need(function.node, "the onnx package has no definition for such attributes and inputs")
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        outer = self._caller, self._opsets
        self._caller = {name: each for name, each in defaults.items() if each.type}
        self._caller |= {each.name: each for each in node.attribute}
        self._opsets = self._opsets | opsets_of(function)
        try:
            scope = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
            wanted = [
                name if given else ""
                for name, given in zip(function.output, node.output, strict=False)
            ]
            return self._run(needed_nodes(function, filter(None, wanted)), scope, wanted)
        finally:
            self._caller, self._opsets = outer

    def _evaluated(self, node: Any, inputs: list[Any], lack: Refusal) -> list[Any]:
        from onnx.reference import ReferenceEvaluator

        arrays = {name: x.array for name, x in zip(node.input, inputs, strict=True) if name}
        for array in arrays.values():
            need_real(array)
        try:
            results = ReferenceEvaluator(node, opsets=self._opsets).run(None, arrays)
        except (RuntimeError, AssertionError, ImportError):
            raise lack from None
        except OSError as error:  # from decoding an image
            raise Refusal(f"its input is damaged: {brief(error)}") from None
        return list(map(Value.of, results))


def _type_proto(x: Any) -> Any:
    if isinstance(x, list):
        return onnx.helper.make_sequence_type_proto(_type_proto(x[0] if x else None))
    if x is None:
        return onnx.TypeProto()
    code = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    return onnx.helper.make_tensor_type_proto(code, x.shape)
