"""`Core`: what the U55, the U65 and the U85 do alike when they execute an operation."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal
from .commands import Registers, unsupported
from .compiled import COMPILE_AGAIN
from .feature_maps import FeatureMap, Repeat, check_size
from .memory import Memory, Region
from .sliding import Window
from .stream import Npu
from .weight_decoder import decode_standard

TABLE_BYTES = 2048
TABLE_SLOT = 256
BELOW_ALL = -(1 << 48)
"""The padding of a maximum."""

_RECORD_BYTES = 10

_FEW_OUTPUTS = 1 << 22
"""So many are soon computed, and writing them then shows which address is out of bounds."""

_T = TypeVar("_T")


class Records(NamedTuple):
    """For each output channel."""

    bias: Array
    multiplier: Array
    shift: Array


def chosen(choices: Mapping[int, _T], code: int, what: str) -> _T:
    if code not in choices:
        raise unsupported(f"the {what} {code}")
    return choices[code]


def standard_weights(stream: bytes, count: int) -> Array:
    weights = decode_standard(stream)
    if len(weights) != count:
        message = f"its weight stream holds {len(weights)} values, and its kernel needs {count}"
        raise Refusal(message, COMPILE_AGAIN)
    return weights


class Core(ABC):
    """Executes each operation whole, in the order of the stream."""

    def __init__(self, npu: Npu, memory: Memory, internal_bytes: int) -> None:
        self.npu, self.memory, self.registers = npu, memory, Registers()
        self.internal = Region("the NPU's own memory", internal_bytes)  # it ends with the tables
        self.repeat: Repeat | None = None  # of the operation that is being executed
        self.result_flag: bool | None = None  # what a branch tests
        self.operations: dict[str, Callable[[int], None]] = {
            "CONV": self.convolve,
            "DEPTHWISE": self.convolve_depthwise,
            "POOL": self.pool,
            "ELEMENTWISE": self.elementwise,
            "DMA_START": self.copy,
        }
        self._weights: dict[Hashable, Array] = {}
        self._most_outputs = max(_FEW_OUTPUTS, *(region.size for region in memory.values()))

    def begin(self) -> None:
        """Nothing in the NPU outlasts an inference."""
        self.registers.clear()
        self.internal.forget()
        self.result_flag = None

    @abstractmethod
    def convolve(self, parameter: int) -> None: ...

    @abstractmethod
    def convolve_depthwise(self, parameter: int) -> None: ...

    @abstractmethod
    def pool(self, mode: int) -> None: ...

    @abstractmethod
    def elementwise(self, mode: int) -> None: ...

    @abstractmethod
    def copy(self, parameter: int) -> None: ...

    def feature_map(self, name: str) -> FeatureMap:
        return FeatureMap(name, self.registers, self.memory, self.repeat)

    def read_ifm(self, shape: Shape) -> Array:
        ifm = self.feature_map("IFM")
        return ifm.centered(ifm.read(shape))

    def output_shape(self) -> Shape:
        shape = tuple(self.registers.size(f"OFM_{axis}") for axis in ("HEIGHT", "WIDTH", "DEPTH"))
        check_size(shape)
        if math.prod(shape) > self._most_outputs:
            raise Refusal(f"its result has the shape {list(shape)}, for which there is no memory")
        return shape

    def broadcast_shape(self, axes: int) -> Shape:
        """The output's, with 1 for the axes whose bits are set: height, width, depth."""
        return tuple(1 if axes >> i & 1 else size for i, size in enumerate(self.output_shape()))

    def kernel_shape(self, window: Window, inputs: int) -> Shape:
        shape = self.output_shape()[2], window.y.taps, window.x.taps, inputs
        check_size(shape)
        return shape

    def dma_region(self, name: str) -> Region:
        if self.registers.field(name, 8):
            return self.internal
        return self.memory[self.registers.field(name, 0, 3)]

    def read_table(self, offset: int, dtype: str, count: int) -> Array:
        start = self.internal.size - TABLE_BYTES + offset
        return self.internal.read_flat("its lookup table", start, dtype, count)

    def read_weight_stream(self, core: int) -> bytes:
        return self._read_stream("WEIGHT", core, "its weight stream").tobytes()

    def weights(self, decode: Callable[..., Array], *arguments: Hashable) -> Array:
        """`decode(*arguments)`, once. DMA reuses buffers, so the key has the streams' content."""
        key = decode, *arguments
        if key not in self._weights:
            self._weights[key] = decode(*arguments)
        return self._weights[key]

    def read_records(self, core: int, count: int, bias_bytes: int) -> Records:
        """A record is a bias, a multiplier in the bytes up to the shift, and the shift."""
        stream = self._read_stream("SCALE", core, "its scale stream")
        if len(stream) < count * _RECORD_BYTES:
            message = f"its scale stream has {len(stream)} bytes, for {count} channels"
            raise Refusal(message, COMPILE_AGAIN)
        fields = stream[: count * _RECORD_BYTES].reshape(count, _RECORD_BYTES).astype(np.int64)
        shift_byte = 8 if self.npu.is_u85 else 9
        unused = 64 - 8 * bias_bytes
        bias = _little_endian(fields[:, :bias_bytes]) << unused >> unused
        multiplier = _little_endian(fields[:, bias_bytes:shift_byte])
        return Records(bias, multiplier, fields[:, shift_byte] & 0x3F)

    def _read_stream(self, kind: str, core: int, what: str) -> Array:
        registers = self.registers
        if not (length := registers.field(f"{kind}{core}_LENGTH", 0, 32)):
            raise Refusal(f"{what} is empty", COMPILE_AGAIN)
        region = self.memory[registers.field(f"{kind}_REGION", 0, 3)]
        return region.read_flat(what, registers.address(f"{kind}{core}_BASE"), "u1", length)

    def clamped(self, values: Array, is_signed: bool) -> Array:
        low = self.registers.number("ACTIVATION_MIN", is_signed)
        high = self.registers.number("ACTIVATION_MAX", is_signed)
        return values.clip(low, high)


def _little_endian(fields: Array) -> Array:
    numbers: Array = fields @ (1 << 8 * np.arange(fields.shape[1]))
    return numbers
