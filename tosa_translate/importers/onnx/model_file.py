"""Parses a model. The initializers' bytes stay in the file, where protobuf would copy them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from ...support.diagnostics import Refusal, brief
from ...support.limits import MAX_IMPORTED_OPERATORS

OLDEST_OPSET = 7

_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER
_INITIALIZER = onnx.GraphProto.INITIALIZER_FIELD_NUMBER
_RAW_DATA = onnx.TensorProto.RAW_DATA_FIELD_NUMBER
_VARINT, _WITH_LENGTH, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types
_MOST_COPIED = 1024  # bytes; the onnx package's own functions can then read shapes and scales


class ModelFile(NamedTuple):
    model: Any
    raw_data: dict[str, memoryview]  # of the outermost graph's large initializers, by name


def damaged() -> Refusal:
    message = "this is no ONNX model, or it is damaged or cut short"
    return Refusal(message, "check that it is the right file, and whole")


def parse(content: memoryview) -> ModelFile:
    """Of opset 7 or later, and with its own functions inlined."""
    model, raw_data = onnx.ModelProto(), {}
    try:
        for graph in _merge_all_but(_GRAPH, model, content):
            for encoded in _merge_all_but(_INITIALIZER, model.graph, graph):
                tensor = model.graph.initializer.add()
                if len(encoded) <= _MOST_COPIED:
                    tensor.MergeFromString(encoded)
                elif data := _merge_all_but(_RAW_DATA, tensor, encoded):
                    raw_data[tensor.name] = data[-1]
    except (DecodeError, IndexError):
        raise damaged() from None
    if not (model.graph.output and model.opset_import and _has_names_in_utf8(model.graph)):
        raise damaged()
    return ModelFile(_upgraded(_inlined(model)), raw_data)


def _merge_all_but(number: int, message: Any, content: memoryview) -> list[memoryview]:
    """Gives the contents of the fields with that number."""
    found, merged, at = [], 0, 0
    while at < len(content):
        start = at
        key, at = _varint(content, at)
        if key & 7 in (_VARINT, _WITH_LENGTH):
            length, at = _varint(content, at)
            length *= key & 7 == _WITH_LENGTH
        elif (length := _FIXED_SIZES.get(key & 7, 0)) == 0:
            raise DecodeError
        at += length
        if key == number << 3 | _WITH_LENGTH:
            message.MergeFromString(content[merged:start])
            found.append(content[at - length : at])
            merged = at
    if at > len(content):
        raise DecodeError
    message.MergeFromString(content[merged:])
    return found


def _varint(content: memoryview, at: int) -> tuple[int, int]:
    number = 0
    for index in range(10):
        number |= (content[at + index] & 0x7F) << 7 * index
        if content[at + index] < 0x80:
            return number, at + index + 1
    raise DecodeError


def _has_names_in_utf8(graph: Any) -> bool:
    """Protobuf gives any other as bytes."""
    names = [value.name for value in (*graph.input, *graph.output, *graph.initializer)]
    for node in all_nodes(graph):
        names += [node.name, node.op_type, node.domain, *node.input, *node.output]
    return all(isinstance(name, str) for name in names)


def subgraphs(node: Any) -> list[Any]:
    return [attribute.g for attribute in node.attribute if attribute.type == attribute.GRAPH]


def all_nodes(graph: Any) -> Iterator[Any]:
    """Of a graph or a function, at any depth. Each comes after those inside it."""
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_nodes(inner)
        yield node


def names_read(node: Any) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    names = list(filter(None, node.input))
    for graph in subgraphs(node):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(*(inner.output for inner in graph.node))
        read = [name for inner in graph.node for name in names_read(inner)]
        names += [name for name in read + [v.name for v in graph.output] if name not in own]
    return names


def domain_of(entry: Any) -> str:
    """Of a node or an opset. The default domain has two names."""
    return "" if entry.domain == "ai.onnx" else str(entry.domain)


def opsets_of(model: Any) -> dict[str, int]:
    """Or of a function."""
    return {domain_of(opset): opset.version for opset in model.opset_import}


def _inlined(model: Any) -> Any:
    if not model.functions:
        return model
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}

    @cache
    def size(key: tuple[str, str, str] | None) -> int:
        nodes = all_nodes(functions[key] if key else model.graph)
        calls = [(node.domain, node.op_type, node.overload) for node in nodes]
        return sum(size(call) if call in functions else 1 for call in calls)

    try:
        if size(None) > MAX_IMPORTED_OPERATORS:
            raise Refusal(f"its functions expand to over {MAX_IMPORTED_OPERATORS:,} nodes")
    except RecursionError:
        raise Refusal("its functions call each other without end") from None
    from onnx.inliner import inline_local_functions

    try:
        return inline_local_functions(model)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise Refusal(f"its functions cannot be inlined: {brief(error, 300)}") from None


def _need_definitions(graph: Any) -> None:
    """The converter of onnx 1.19 crashes on a name that nothing defines."""
    defined = {value.name for value in (*graph.input, *graph.initializer)}
    defined.update(*(node.output for node in graph.node))
    read = [name for node in graph.node for name in names_read(node)]
    for name in [*read, *(value.name for value in graph.output)]:
        if name not in defined:
            raise Refusal(f"nothing defines '{brief(name)}'", damaged().help)


def _upgraded(model: Any) -> Any:
    if opsets_of(model).get("", OLDEST_OPSET) >= OLDEST_OPSET:
        return model
    from onnx.version_converter import ConvertError, convert_version

    _need_definitions(model.graph)
    try:
        return convert_version(model, OLDEST_OPSET)
    except (RuntimeError, IndexError, ConvertError, onnx.shape_inference.InferenceError) as error:
        message = f"the onnx package cannot convert it to opset {OLDEST_OPSET}: {brief(error, 300)}"
        raise Refusal(message, "export it again with a newer opset") from None
