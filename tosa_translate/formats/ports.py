"""The arrays that enter and leave a graph, and how a user's array becomes one of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.array_types import as_type, is_ml_dtype, storable
from ..ir.dtypes import BLOCK_LENGTH, BOOL, SCALE, DType
from ..ir.graph import (
    DYNAMIC,
    Graph,
    Quantization,
    Shape,
    Tensor,
    inputs_and_outputs,
    is_unsigned_io,
    without_leading_ones,
)
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Refusal, brief

STATE_HELP = "if an output is fed back to it, say so with --state INPUT=OUTPUT"

TO_CHANNELS_LAST, TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class Port(NamedTuple):
    """One array. A block-scaled tensor has two in a row: its values, and its scales."""

    key: str  # in an .npz file: in0, in1, ..., out0, ...
    names: tuple[str, ...]  # that also stand for it, the best first
    dtype: DType
    shape: Shape | None
    tensor: Tensor
    rank_is_known: bool = True  # else any number of leading sizes of 1 will do
    is_unsigned: bool = False  # its bits are known to be read without a sign
    is_fed_back: bool = False  # samples may leave it out
    was_channels_first: bool = False  # so samples may still be

    @property
    def is_scales(self) -> bool:
        return self.dtype is SCALE and self.tensor.dtype is not SCALE

    @property
    def is_dequantized(self) -> bool:
        """Whether the user's array has the real numbers that an integer tensor stands for."""
        return bool(self.dtype.floating) and self.tensor.dtype.is_integer

    @property
    def type_text(self) -> str:
        if self.shape is None:
            return f"{self.dtype} of any shape"
        return f"{self.dtype} {shape_text(self.shape)}"

    def takes(self, shape: Shape) -> bool:
        if not self.rank_is_known:
            return without_leading_ones(shape) == without_leading_ones(self.shape or ())
        return self.shape is None or (
            len(shape) == len(self.shape)
            and all(own in (size, DYNAMIC) for own, size in zip(self.shape, shape, strict=True))
        )

    def shaped_like(self, array: Array, other: Array) -> Array:
        """Its array in the other's shape, if the two differ only in a rank that is not known."""
        is_alike = not self.rank_is_known and self.takes(other.shape)
        return array.reshape(other.shape) if is_alike else array

    def __str__(self) -> str:
        return f"{self.key} ({brief(self.names[0])})" if self.names else self.key


def ports_of(
    tensors: Sequence[Tensor], prefix: str, names: Sequence[Sequence[str]] = ()
) -> list[Port]:
    """`prefix` is "in" or "out". `names` are those that the exporter gave each tensor."""
    ports: list[Port] = []
    for index, tensor in enumerate(tensors):
        known = (*(names[index] if index < len(names) else ()), *filter(None, [tensor.name]))
        dtype, shape = tensor.type
        ports.append(Port(f"{prefix}{len(ports)}", known, dtype.element, shape, tensor))
        if dtype.category == "scaled":
            blocks = shape and (*shape[:-1], shape[-1] // BLOCK_LENGTH)  # DYNAMIC stays so
            known = tuple(f"{name}_scale" for name in known)
            ports.append(Port(f"{prefix}{len(ports)}", known, SCALE, blocks, tensor))
    if {port.key for port in ports} == {port.names[0] for port in ports if port.names}:
        return [port._replace(key=port.names[0]) for port in ports]  # in another order, they win
    return ports


def input_ports(graph: Graph, names: Sequence[Sequence[str]]) -> list[Port]:
    unsigned = {
        tensor
        for position, tensor in inputs_and_outputs(graph)
        if is_unsigned_io(graph, position, tensor)
    }
    ports = ports_of(graph.inputs, "in", names)
    fed_back = {graph.inputs[pair.input] for pair in graph.feedback}
    moved = {tensor for at, tensor in inputs_and_outputs(graph) if at in graph.channels_last}
    return [
        port._replace(
            is_unsigned=port.tensor in unsigned,
            is_fed_back=port.tensor in fed_back,
            was_channels_first=port.tensor in moved,
        )
        for port in ports
    ]


def shape_text(shape: Shape) -> str:
    return f"[{', '.join('?' if size == DYNAMIC else str(size) for size in shape)}]"


def as_unsigned(array: Array) -> Array:
    """The bits of signed integers, read without a sign."""
    return array.view(f"u{array.itemsize}") if array.dtype.kind == "i" else array


def dequantized(array: Array, quantization: Quantization) -> Array:
    integers = as_unsigned(array) if quantization.is_unsigned else array
    return np.asarray((integers.astype(np.float64) - quantization.zero_point) * quantization.scale)


def quantized(array: Array, quantization: Quantization, dtype: DType) -> Array:
    """Rounds half to even, and saturates."""
    if np.isnan(array).any():
        raise Refusal("holds NaN", "no integer stands for that; give numbers")
    low, high = (0, 2**dtype.bits - 1) if quantization.is_unsigned else dtype.range
    with np.errstate(all="ignore"):
        steps = np.rint(array.astype(np.float64) / quantization.scale) + quantization.zero_point
        wide = np.clip(steps, low, high).astype(np.uint64 if quantization.is_unsigned else np.int64)
    return converted(np.asarray(wide), dtype)


def decoded(array: Array, dtype: DType) -> Array:
    """With the floats that a file has as their codes read as such."""
    return array.view(numpy_dtype(dtype)) if _holds_codes(array.dtype, dtype) else array


def check_dtype(given: np.dtype[Any], port: Port) -> None:
    """Refuses a kind of value that `converted` does not take."""
    dtype = port.dtype
    if port.is_dequantized and given.kind in "iu":
        raise Refusal(f"is {given.name}", "give the real numbers, which are then quantized")
    if _holds_codes(given, dtype) or given.kind in "biu":
        return
    wanted = f"give {numpy_dtype(dtype).name}"
    if given.kind != "f" and not is_ml_dtype(given):
        raise Refusal(f"holds {brief(given)}, and not real numbers", wanted)
    if not dtype.floating:
        help = f"{wanted}; for a quantized model, tosa-run --scales takes floats"
        raise Refusal(f"is {given.name}", wanted if dtype is BOOL else help)


def converted(array: Array, dtype: DType) -> Array:
    """To the type of a port. A float may be rounded, but an integer never loses bits."""
    array, target = decoded(array, dtype), numpy_dtype(dtype)
    if dtype.floating:
        return array if array.dtype == target else _rounded(array, dtype)
    low, high = dtype.range
    if array.dtype.kind == "u" and dtype is not BOOL:
        high = 2**dtype.bits - 1  # a file has no unsigned types, so they go in by their bits
    spare = 8 * target.itemsize - dtype.bits
    if array.size and (spare or array.dtype != target):
        for extreme in int(array.min()), int(array.max()):
            if not low <= extreme <= high:
                unsigned = ", or an unsigned array" if high < extreme < 2**dtype.bits else ""
                raise Refusal(f"holds {extreme}", f"give values from {low} to {high}{unsigned}")
    array = as_type(array, dtype)
    return np.asarray(array << spare >> spare) if spare else array


def _rounded(array: Array, dtype: DType) -> Array:
    array = storable(array)
    with np.errstate(all="ignore"):
        result = as_type(array, dtype)
        lost = np.isfinite(array) & ~np.isfinite(result)
    if lost.any():
        raise Refusal(f"holds {array[lost].flat[0]:g}", f"give values in the range of {dtype}")
    return result


def _holds_codes(given: np.dtype[Any], dtype: DType) -> bool:
    """numpy saves bf16 and fp8 as raw bytes, and the reference model has uint8 for some."""
    is_raw = given.type is np.void and given.names is None
    if not dtype.floating or given.itemsize != dtype.width:
        return False
    return is_raw or given == np.uint8
