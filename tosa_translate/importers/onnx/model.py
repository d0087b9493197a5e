"""Loads an ONNX model, and brings it into the form that torch-mlir's importer expects."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from ...ir.names import Names, split_names
from ...support.diagnostics import Refusal, brief
from . import static_sizes
from .external_data import load_weights
from .known_faults import refuse_wrong_lowerings
from .messages import Outline, Request
from .pixel_shuffle import expand_pixel_shuffles
from .unsigned import make_signed, unsigned_io

_OLDEST_OPSET = 13
"""The lowering has no patterns for many operators of older ones."""


def load(content: bytes, request: Request) -> tuple[Any, Outline]:
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.output and model.opset_import):
        message = "this is no ONNX model, or it is damaged or cut short"
        raise Refusal(message, "check that it is the right file, and whole")
    static_sizes.set_input_shapes(model.graph, request.input_shapes)
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    _name_nodes(model.graph)
    model = _upgraded(model)
    weight_files = load_weights(model.graph, request.weights_folder)
    static_sizes.propagate(model)
    if any(attribute.HasField("g") for node in model.graph.node for attribute in node.attribute):
        model = onnx.shape_inference.infer_shapes(model)
    _set_outputs(model.graph, request.outputs)
    _remove_unused(model.graph)
    if expand_pixel_shuffles(model.graph):
        static_sizes.propagate(model)
    refuse_wrong_lowerings(model.graph)
    if make_signed(model.graph):
        static_sizes.propagate(model)
        _remove_unused(model.graph)
    for tensor in model.graph.initializer:
        if not tensor.HasField("raw_data"):  # the importer takes few types in the other fields
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
            )
    model.graph.name = "main"
    return model, _outline(model, weight_files)


def _outline(model: Any, weight_files: list[str]) -> Outline:
    inputs, nodes = static_sizes.true_inputs(model.graph), model.graph.node
    computed = {name for node in nodes for name in node.output if name}
    return Outline(
        [value.name for value in inputs],
        [value.name for value in model.graph.output],
        {
            static_sizes.spelled(value): static_sizes.example_flag(value)
            for value in inputs
            if static_sizes.fixed_shape(value.type) is None
        },
        {node.name: node.op_type for node in nodes},
        {node.name: [name for name in node.input if name in computed] for node in nodes},
        {node.name: list(filter(None, node.output)) for node in nodes},
        weight_files,
        unsigned_io(inputs, model.graph.output),
    )


def keep_part(graph: Any, request: Request) -> None:
    """Leaves out the nodes that the request does not want. The others' results all stay in use."""
    infos = {value.name: value for value in graph.value_info}
    if request.first is not None:
        del graph.node[request.first :]
    for index in reversed(range(len(graph.node))):
        if (node := graph.node[index]).op_type in request.without:
            graph.input.extend(infos[name] for name in node.output if name in infos)
            del graph.node[index]
    used = {name for node in graph.node for name in node.input}
    last = [name for node in graph.node for name in node.output if name not in used]
    del graph.output[:]
    graph.output.extend(infos[name] for name in last if name in infos)


def _upgraded(model: Any) -> Any:
    for opset in model.opset_import:
        opset.domain = "" if opset.domain == "ai.onnx" else opset.domain
    if all(opset.domain or opset.version >= _OLDEST_OPSET for opset in model.opset_import):
        return model
    try:
        model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        message = (
            f"the onnx package cannot convert it to opset {_OLDEST_OPSET}: {brief(error, 300)}"
        )
        raise Refusal(message, "export it again with a newer opset") from None
    _name_nodes(model.graph)
    return model


def _name_nodes(graph: Any) -> None:
    """A node's name becomes the location of all that it lowers to, so each needs its own."""
    names = Names()
    for node in sorted(graph.node, key=lambda node: not node.name):
        node.name = names.claim(node.name or next(filter(None, node.output), node.op_type))
        node.domain = "" if node.domain == "ai.onnx" else node.domain


def _set_outputs(graph: Any, texts: Sequence[str]) -> None:
    """Cutting here leaves out nodes that do not lower. Other names are for the later stage."""
    infos = {value.name: value for value in (*graph.output, *graph.value_info)}
    names = split_names(texts, infos.__contains__)
    if names and infos.keys() >= set(names):
        chosen = [copy.deepcopy(infos[name]) for name in dict.fromkeys(names)]
        del graph.output[:]
        graph.output.extend(chosen)


def _remove_unused(graph: Any) -> None:
    used = {value.name for value in graph.output}
    for index in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            used |= _names_read(graph.node[index])
    used |= {value.name for value in graph.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]


def _names_read(node: Any) -> set[str]:
    names = set(filter(None, node.input))
    for attribute in node.attribute:
        names.update(*map(_names_read, attribute.g.node), (v.name for v in attribute.g.output))
    return names
