"""The lowering reads every integer as signed. This restates a model so that it may.

ONNX Runtime often quantizes to uint8, and images come as uint8 and are cast.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from ...ir.names import Names
from ...support.diagnostics import Refusal, brief

_TYPES = onnx.TensorProto
_SIGNED: dict[Any, np.dtype[Any]] = {
    _TYPES.UINT8: np.dtype(np.int8),
    _TYPES.UINT16: np.dtype(np.int16),
}
_UNSIGNED = (*_SIGNED, _TYPES.UINT32, _TYPES.UINT64, getattr(_TYPES, "UINT4", None))

_SIGN_BLIND = """
    Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Concat Constant DepthToSpace Equal Expand Flatten
    Gather GatherElements GatherND Identity Mul Pad Reshape ScatterND Shape Size Slice SpaceToDepth
    Split Squeeze Sub Tile Transpose Unsqueeze Where
""".split()  # noqa: SIM905


def make_signed(graph: Any) -> bool:
    """Says whether it changed the graph, whose new tensors then have no types yet."""
    rewriter = _Rewriter(graph)
    if not any(type in _UNSIGNED for type in rewriter.types.values()):
        return False
    for node in graph.node:
        rewriter.restate(node)
    del graph.node[:]
    graph.node.extend(rewriter.nodes)
    return True


def unsigned_io(inputs: Sequence[Any], outputs: Sequence[Any]) -> list[tuple[str, int]]:
    return [
        (side, index)
        for side, values in (("input", inputs), ("output", outputs))
        for index, value in enumerate(values)
        if value.type.tensor_type.elem_type in _UNSIGNED
    ]


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self.graph, self.nodes = graph, list[Any]()
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        values = (*graph.input, *graph.value_info, *graph.output)
        self.types = {value.name: value.type.tensor_type.elem_type for value in values}
        self.types |= {name: tensor.data_type for name, tensor in self.constants.items()}
        self.centred: dict[str, str] = {}  # each unsigned tensor minus half its range, as signed
        self.names, self.node_name = Names(), ""
        for name in self.types:
            self.names.claim(name)

    def restate(self, original: Any) -> None:
        node = onnx.NodeProto.FromString(original.SerializeToString())
        self.node_name = node.name
        source, target = (
            self.types.get(next(iter(side), "")) for side in (node.input, node.output)
        )
        unsigned = {self.types.get(name) for name in (*node.input, *node.output)} & {*_UNSIGNED}
        if not unsigned or node.op_type in _SIGN_BLIND:
            self.nodes.append(node)
        elif node.op_type not in ("Cast", "QuantizeLinear", "DequantizeLinear") or (
            not unsigned.issubset(_SIGNED)
        ):
            raise Refusal(
                f"{brief(node.op_type)} node '{brief(node.name)}' does not lower to TOSA: "
                "the lowering would read its unsigned integers as signed",
                "compute it in a signed type; quantize statically, in the QDQ format",
            )
        elif node.op_type == "Cast":
            self._cast(node, source in _SIGNED)
        elif node.op_type == "DequantizeLinear":
            self._centre_zero_point(node, source)
            node.input[0] = self._centred(node.input[0])
            self.nodes.append(node)
        else:
            self._quantize(node, target)

    def _cast(self, node: Any, from_unsigned: bool) -> None:
        """Between integers it wraps, so int32 is the way in and out."""
        name = node.input[0]
        node.input[0] = self._widened(name) if from_unsigned else self._as(_TYPES.INT32, name)
        self.nodes.append(node)

    def _quantize(self, node: Any, type: Any) -> None:
        """quantize(x, s, z) = quantize(x, s, z - 128) + 128. A dequantize skips the addition."""
        name = node.output[0]
        self._centre_zero_point(node, type)
        for attribute in node.attribute:
            if attribute.name == "output_dtype":
                attribute.i = onnx.helper.np_dtype_to_tensor_dtype(_SIGNED[type])
        node.output[0] = self.centred[name] = self.names.claim(f"{name}_signed")
        self.nodes.append(node)
        wide = self._node("Add", self._as(_TYPES.INT32, node.output[0]), self._int32(_half(type)))
        own_name = self.names.claim(f"{node.name}_Cast")
        self.nodes.append(onnx.helper.make_node("Cast", [wide], [name], own_name, to=type))

    def _centre_zero_point(self, node: Any, type: Any) -> None:
        if len(node.input) > 2 and node.input[2]:
            node.input[2] = self._centred(node.input[2])
            return
        scale = self.constants.get(node.input[1])
        sizes = tuple(scale.dims) if scale else ()
        node.input[2:] = [self._constant(np.full(sizes, -_half(type), _SIGNED[type]))]

    def _centred(self, name: str) -> str:
        if name not in self.centred:
            half, signed = _half(self.types[name]), _SIGNED[self.types[name]]
            if name in self.constants:
                values = onnx.numpy_helper.to_array(self.constants[name])
                self.centred[name] = self._constant(np.asarray(values ^ half).view(signed))
            else:
                wide = self._node("Sub", self._widened(name), self._int32(half))
                self.centred[name] = self._as(onnx.helper.np_dtype_to_tensor_dtype(signed), wide)
        return self.centred[name]

    def _widened(self, name: str) -> str:
        """Its unsigned value as int32, whether or not the cast extends the sign."""
        wide = self._as(_TYPES.INT32, name)
        wrapped = self._node("Add", wide, self._int32(2 * _half(self.types[name])))
        return self._node("Where", self._node("Less", wide, self._int32(0)), wrapped, wide)

    def _as(self, type: int, name: str) -> str:
        return self._node("Cast", name, to=type)

    def _node(self, op_type: str, *inputs: str, **attributes: int) -> str:
        result = self.names.claim(f"{self.node_name}_{op_type}")
        self.nodes.append(onnx.helper.make_node(op_type, inputs, [result], result, **attributes))
        return result

    def _int32(self, value: int) -> str:
        return self._constant(np.array(value, np.int32))

    def _constant(self, values: Any) -> str:
        name = self.names.claim("signed_constant")
        self.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
        return name


def _half(type: Any) -> int:
    return 1 << 8 * _SIGNED[type].itemsize - 1
