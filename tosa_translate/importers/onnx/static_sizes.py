"""Fixes the sizes of an ONNX model, which the lowering needs for most operators."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from ...ir.graph import DYNAMIC, shape_flag
from ...support.diagnostics import Refusal, brief

_MOST_FOLDED = 1 << 16
"""Elements of a tensor that is computed here. Shape arithmetic, masks and positions are smaller."""

_NEVER_FOLDED = ("DequantizeLinear", "Dropout", "Bernoulli", "Multinomial", "Random")


def true_inputs(graph: Any) -> list[Any]:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def fixed_shape(type: Any) -> list[int] | None:
    tensor = type.tensor_type
    if not tensor.HasField("shape") or not all(map(_is_fixed, tensor.shape.dim)):
        return None
    return [dim.dim_value for dim in tensor.shape.dim]


def _is_fixed(dim: Any) -> bool:
    return bool(dim.HasField("dim_value") and dim.dim_value >= 0)


def spelled(value: Any) -> str:
    dims = value.type.tensor_type.shape.dim
    sizes = (str(d.dim_value) if _is_fixed(d) else brief(d.dim_param) or "?" for d in dims)
    return f"{brief(value.name)} [{', '.join(sizes)}]"


def example_flag(value: Any) -> str:
    tensor = value.type.tensor_type
    sizes = tuple(dim.dim_value if _is_fixed(dim) else DYNAMIC for dim in tensor.shape.dim)
    return shape_flag(value.name, sizes if tensor.HasField("shape") else None)


def set_input_shapes(graph: Any, shapes: Mapping[str, Sequence[int]]) -> None:
    """A key is an input's name or index, or a size's name. A name has one size in all inputs."""
    inputs = true_inputs(graph)
    dims = [dim for value in inputs for dim in value.type.tensor_type.shape.dim]
    size_names = {dim.dim_param for dim in dims if dim.dim_param}
    by_key = {f"{p}{i}": value for i, value in enumerate(inputs) for p in ("", "TosaInput_", "arg")}
    by_key |= {value.name: value for value in inputs}
    listed = f"the inputs are {', '.join(map(spelled, inputs)) or 'none'}"
    named: dict[str, int] = {}
    for key, shape in shapes.items():
        if key in by_key:
            named = _set_shape(by_key[key], shape) | named
        elif key in size_names and len(shape) == 1:
            named[key] = shape[0]
        else:
            raise Refusal(f"--input-shape: no input is called '{brief(key)}'", listed)
    for dim in dims:
        if dim.dim_param in named:
            dim.dim_value = named[dim.dim_param]
        elif dim.HasField("dim_value") and dim.dim_value < 0:  # as some exporters write "any"
            dim.ClearField("dim_value")


def _set_shape(value: Any, shape: Sequence[int]) -> dict[str, int]:
    """Gives the sizes that had names."""
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        tensor.shape.dim.extend(onnx.TensorShapeProto.Dimension() for _ in shape)
    pairs = list(zip(tensor.shape.dim, shape, strict=False))
    if len(shape) != len(tensor.shape.dim) or any(
        _is_fixed(dim) and dim.dim_value != size for dim, size in pairs
    ):
        message = f"--input-shape: {list(shape)} does not fit input {spelled(value)}"
        raise Refusal(message, "only the sizes that are names or ? can be chosen")
    named = {dim.dim_param: size for dim, size in pairs if dim.dim_param}
    for dim, size in pairs:
        dim.dim_value = size
    return named


def propagate(model: Any) -> None:
    """Infers each tensor's type, and replaces small results of constants by their values.

    Exporters compute a `Reshape`'s sizes from `Shape`, and the next sizes from that result. So the
    two steps alternate, node by node. Weights are never copied, and may pass protobuf's 2 GB.
    """
    graph = model.graph
    declared = {value.name: value.type for value in (*graph.value_info, *graph.output)}
    types = {value.name: value.type for value in graph.input}
    constants: dict[str, Any] = {}
    opsets = {opset.domain: opset.version for opset in model.opset_import}

    def define(tensor: Any) -> None:
        types[tensor.name] = onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if math.prod(tensor.dims) <= _MOST_FOLDED:
            constants[tensor.name] = tensor

    for tensor in graph.initializer:
        define(tensor)
    folded = []
    for index, node in enumerate(graph.node):
        inferred = _infer(model, node, opsets, types, constants)
        for name in filter(None, node.output):
            if (type := _better(inferred.get(name), declared.get(name))) is not None:
                types[name] = type
        if values := _fold(node, opsets, types, constants):
            folded.append(index)
            graph.initializer.extend(values)
            for tensor in values:
                define(tensor)
    for index in reversed(folded):
        del graph.node[index]
    results = (name for node in graph.node for name in node.output if name in types)
    infos = [onnx.helper.make_value_info(name, types[name]) for name in results]
    for value in graph.output:
        if types.get(value.name, value.type) is not value.type:
            value.type.ParseFromString(types[value.name].SerializeToString())
    del graph.value_info[:]
    graph.value_info.extend(infos)


def _better(inferred: Any, declared: Any) -> Any:
    if inferred is None or declared is None:
        return declared if inferred is None else inferred
    says_more = fixed_shape(declared) is not None or not inferred.tensor_type.HasField("shape")
    return declared if says_more and fixed_shape(inferred) is None else inferred


def _infer(
    model: Any, node: Any, opsets: Mapping[str, int], types: Mapping[str, Any], constants: Any
) -> Mapping[str, Any]:
    names = list(filter(None, node.input))
    has_graphs = any(attribute.HasField("g") for attribute in node.attribute)
    is_known = node.domain in opsets and onnx.defs.has(
        node.op_type, opsets[node.domain], node.domain
    )
    if has_graphs or not is_known or not all(name in types for name in names):
        return {}
    schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain)
    own_types = {name: types[name] for name in names}
    values = {name: constants[name] for name in names if name in constants}
    try:
        inferred: Mapping[str, Any] = onnx.shape_inference.infer_node_outputs(
            schema, node, own_types, values, None, list(model.opset_import), model.ir_version
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        message = f"{node.op_type} node '{brief(node.name)}' is not valid: {brief(error, 300)}"
        raise Refusal(message, "check the model, and the sizes of --input-shape") from None
    return inferred


def _fold(
    node: Any, opsets: Mapping[str, int], types: Mapping[str, Any], constants: Mapping[str, Any]
) -> list[Any]:
    """The node's results as initializers, or none if it stays."""
    shapes = [fixed_shape(types[name]) if name in types else None for name in node.output]
    if node.domain or node.op_type.startswith(_NEVER_FOLDED):
        return []
    if any(shape is None or math.prod(shape) > _MOST_FOLDED for shape in shapes):
        return []
    if any(attribute.HasField("g") for attribute in node.attribute):
        return []
    operands = {}
    for name in filter(None, node.input):
        shape = fixed_shape(types[name]) if name in types else None
        if name in constants:
            operands[name] = onnx.numpy_helper.to_array(constants[name])
        elif node.op_type in ("Shape", "Size") and shape is not None:
            operands[name] = np.broadcast_to(np.float32(0), shape)
        else:
            return []
    from onnx.reference import ReferenceEvaluator

    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(node, opsets=dict(opsets)).run(None, operands)
    except Exception:  # whatever it cannot compute is left to the lowering
        return []
    tensors = []
    for name, result, shape in zip(node.output, results, shapes, strict=False):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(types[name].tensor_type.elem_type)
        tensors.append(onnx.numpy_helper.from_array(np.asarray(result, dtype).reshape(shape), name))
    return tensors
