"""The operations of the Ethos-U85."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal
from . import datapath, u85_dma, u85_weights
from .commands import signed, unsupported
from .datapath import Rounding, check_fits, scaled
from .feature_maps import FeatureMap
from .memory import Memory
from .npu import BELOW_ALL, TABLE_BYTES, Core, chosen
from .sliding import Window
from .stream import Npu

_ROUNDINGS = {
    0: Rounding.DOUBLE,
    1: Rounding.HALF_UP,
    2: Rounding.DOUBLE_UP,
    3: Rounding.HALF_AWAY,
    4: Rounding.TOWARD_ZERO,
    5: Rounding.DOWN,
}
_POOLS = dict(
    enumerate(["MAX", "AVERAGE", "REDUCE_SUM", "SUM", "NONE", "MIN", "ARGMAX_X", "ARGMAX_Y"])
)
_ACCUMULATOR_BITS = {0: 32, 1: 48}
_RESET, _KEEP, _FROM_IFM2 = range(3)
_IN_TILES, _CHAINED, _NOWHERE = 0, 2, 3
_SCALAR = 8
_TRANSPOSES = {0: (0, 1, 2), 1: (1, 0, 2), 2: (0, 2, 1), 3: (1, 2, 0), 6: (2, 0, 1), 7: (2, 1, 0)}
_BILINEAR, _NEAREST = 0, 2

_MUL, _LRELU, _SHR, _SHL, _LSR, _DIV = 0, 5, 8, 9, 10, 11
_UNARY: dict[int, Callable[[Array], Array]] = {6: np.abs, 7: datapath.leading_zeros, 36: np.invert}
_BINARY: dict[int, Callable[[Array, Array], Array]] = {
    1: np.add,
    2: np.subtract,
    3: np.minimum,
    4: np.maximum,
    16: lambda a, b: np.where(a == b, -1, 0),
    17: lambda a, b: np.where(a != b, -1, 0),
    18: lambda a, b: np.where(a >= b, -1, 0),
    19: lambda a, b: np.where(a > b, -1, 0),
    33: np.bitwise_and,
    34: np.bitwise_or,
    35: np.bitwise_xor,
    42: lambda a, b: a & ~b,
}

_BYTE_TABLES = {1: "u1", 4: "i1", 5: "<i2", 7: "<i4"}  # the type of the entries
_U8_TABLE, _S16_TABLE, _S16_TO_S32_TABLE, _TANH, _SIGMOID = 1, 8, 9, 10, 11


class U85(Core):
    def __init__(self, npu: Npu, memory: Memory) -> None:
        super().__init__(npu, memory, TABLE_BYTES)
        self.operations["RESIZE"] = self.resize
        self._accumulators: Array | None = None
        self._chained: dict[int, Array] = {}  # results that go straight into the next operations

    def begin(self) -> None:
        super().begin()
        self._accumulators = None
        self._chained.clear()

    # Convolutions and pools

    def convolve(self, parameter: int) -> None:
        window, depth = Window(self.registers), self.registers.size("IFM_DEPTH")
        shape = self.kernel_shape(window, depth)
        if not parameter & 1:
            weights = u85_weights.read(self, window, shape, is_depthwise=False)
        elif shape[1:3] == (1, 1):
            weights = self._read("IFM2", (1, shape[0], depth)).reshape(shape)
        else:
            raise unsupported("IFM2 as the weights of a kernel over 1x1")
        sums = window.convolve(window.image(self.read_ifm, depth), weights)
        self._finish_sums(self._accumulated(sums, np.add))

    def convolve_depthwise(self, parameter: int) -> None:
        window = Window(self.registers)
        weights = u85_weights.read(self, window, self.kernel_shape(window, 1), is_depthwise=True)
        sums = window.convolve_depthwise(window.image(self.read_ifm, len(weights)), weights)
        self._finish_sums(self._accumulated(sums, np.add))

    def pool(self, mode: int) -> None:
        kind, window = chosen(_POOLS, mode, "pool"), Window(self.registers)
        if kind == "NONE":
            self._finish_sums(self._accumulated(np.zeros(self.output_shape(), np.int64), np.add))
            return
        depth = self.registers.size("IFM_DEPTH" if kind == "REDUCE_SUM" else "OFM_DEPTH")
        if kind.startswith("ARGMAX"):
            self._finish_sums(self._argmax(window, depth, along_x=kind == "ARGMAX_X"))
            return
        combine = {"MAX": np.maximum, "MIN": np.minimum}.get(kind, np.add)
        padding = {"MAX": BELOW_ALL, "MIN": -BELOW_ALL}.get(kind, 0)
        results = window.pool(window.image(self.read_ifm, depth, padding), combine)
        if kind == "REDUCE_SUM":
            results = results.sum(2, keepdims=True)
        if kind == "AVERAGE":
            self._need_reset_accumulators()
            results = datapath.divided(results, window.counts())
        self._finish_sums(self._accumulated(results, combine))

    def _argmax(self, window: Window, depth: int, *, along_x: bool) -> Array:
        """The index stands above the 16 bits of the value."""
        self._need_reset_accumulators()
        patches = window.patches(window.image(self.read_ifm, depth, BELOW_ALL))
        candidates = patches.max(2 if along_x else 3)
        result: Array = candidates.argmax(2) << 16 | candidates.max(2) & 0xFFFF
        return result

    def _need_reset_accumulators(self) -> None:
        if self.registers.field("ACC_FORMAT", 4, 2) != _RESET:
            raise unsupported("this pool on accumulators that are not reset")

    def _accumulated(self, results: Array, combine: np.ufunc) -> Array:
        source = self.registers.field("ACC_FORMAT", 4, 2)
        if source == _FROM_IFM2:
            results = combine(results, self._read("IFM2", results.shape))
        elif source == _KEEP:
            if self._accumulators is None or self._accumulators.shape != results.shape:
                raise Refusal("it keeps accumulators that the operation before did not leave")
            results = combine(results, self._accumulators)
        elif source != _RESET:
            raise unsupported(f"the accumulator source {source}")
        return results

    def _finish_sums(self, sums: Array) -> None:
        registers, self._accumulators = self.registers, sums
        if registers.field("ACC_FORMAT", 6):
            return  # the next operation goes on with them
        bits = chosen(_ACCUMULATOR_BITS, registers.field("ACC_FORMAT", 0, 2), "accumulator format")
        check_fits(sums, bits, "a sum")
        if registers.field("OFM_PRECISION", 8):
            self._finish(self._scaled("OFM", sums))
            return
        bias, multiplier, shift = self.read_records(0, sums.shape[2], bits // 8)
        self._finish(scaled(sums + bias, multiplier, shift, self._rounding("OFM")))

    # Resizing

    def resize(self, mode: int) -> None:
        """The kernel's registers hold the size of the input. The result has 16 more bits."""
        if mode not in (_BILINEAR, _NEAREST):
            raise unsupported(f"the resize mode {mode}")
        registers, (height, width, depth) = self.registers, self.output_shape()
        sizes = registers.size("KERNEL_HEIGHT"), registers.size("KERNEL_WIDTH")
        image = self.read_ifm((*sizes, depth))
        for axis, (name, outputs) in enumerate([("Y", height), ("X", width)]):
            parts = registers.field(f"RESIZE_{name}_SCALE_N_M1", 0, 11) + 1
            step = f"RESIZE_{name}_STEP"
            distance = registers.field(step, 32, 4) * parts + registers.field(step, 0, 11)
            offset = signed(registers[f"RESIZE_{name}_OFFSET"], 12)
            index, weight = np.divmod(np.arange(outputs) * distance + offset, parts)
            before, after = (image.take(index + i, axis, mode="clip") for i in (0, 1))
            weight = np.expand_dims(weight, (1 - axis, 2))
            if mode == _NEAREST:
                image = np.where(2 * weight >= parts, after, before)
            else:
                image = before * (parts - weight) + after * weight
        self._finish(self._scaled("OFM", image << 16))

    # Elementwise operations

    def elementwise(self, mode: int) -> None:
        a = self._operand("IFM")
        if mode == _LRELU:
            sides = self._scaled("IFM2", a), self._scaled("IFM", a)
            result = self._scaled("OFM", np.where(a < 0, *sides))
        elif mode in _UNARY:
            result = self._scaled("OFM", _UNARY[mode](self._scaled_operand("IFM", a)))
        elif mode == _MUL:
            has_multiplier = self.feature_map("IFM").bits < 32
            result = self._scaled("OFM", a * self._operand("IFM2"), has_multiplier=has_multiplier)
        elif mode == _DIV:
            result = _quotient(a, self._operand("IFM2"))
        else:
            b = self._scaled_operand("IFM2", self._operand("IFM2"))
            result = self._binary(mode, *np.broadcast_arrays(self._scaled_operand("IFM", a), b))
        self._finish(np.broadcast_to(result, self.output_shape()))

    def _binary(self, mode: int, a: Array, b: Array) -> Array:
        if mode not in (_SHR, _SHL, _LSR):
            return self._scaled("OFM", chosen(_BINARY, mode, "elementwise operation")(a, b))
        datapath.check_shifts(b)
        if mode == _SHR:
            return scaled(a, 1, b, self._rounding("OFM"))
        result: Array = a << b if mode == _SHL else a % (1 << self.feature_map("IFM").bits) >> b
        return result

    def _operand(self, name: str) -> Array:
        axes = self.registers[f"{name}_BROADCAST"]
        if axes != _SCALAR:
            return self._read(name, self.broadcast_shape(axes))
        operand = self.feature_map(name)
        scalar = np.full((1, 1, 1), self.registers.field("OP_SCALAR", 0, 32))
        return operand.centered(scalar.astype(operand.dtype))

    def _scaled_operand(self, name: str, values: Array) -> Array:
        return values if self.feature_map(name).bits >= 32 else self._scaled(name, values)

    def _read(self, name: str, shape: Shape) -> Array:
        operand = self.feature_map(name)
        if self._storage(operand) == _IN_TILES:
            return operand.centered(operand.read(shape))
        buffer = self.registers[f"{name}_REGION"]
        values = self._chained.get(buffer)
        if self._storage(operand) != _CHAINED or values is None or values.shape != shape:
            raise Refusal(f"{name} reads the chaining buffer {buffer}, which was never written")
        return operand.centered(values.astype(operand.dtype))

    def _storage(self, feature_map: FeatureMap) -> int:
        storage = self.registers.field(f"{feature_map.name}_PRECISION", 14, 2)
        if storage not in (_IN_TILES, _CHAINED, _NOWHERE):
            raise unsupported(f"{feature_map.name} in three tiles")
        return storage

    # The output stage

    def _rounding(self, name: str) -> Rounding:
        code = self.registers.field(f"{name}_SCALE", 45, 3 if name == "OFM" else 1)
        return chosen(_ROUNDINGS, code, "rounding")

    def _scaled(self, name: str, values: Array, *, has_multiplier: bool = True) -> Array:
        registers, register = self.registers, f"{name}_SCALE"
        multiplier = registers.field(register, 0, 31) if has_multiplier else 1
        shift, headroom = registers.field(register, 32, 6), registers.field(register, 38, 5)
        if (multiplier, shift) == (1, 0):
            return values
        return scaled(values, multiplier, shift, self._rounding(name), headroom)

    def _finish(self, values: Array) -> None:
        """The zero point, the clamp, the table and the layout. What is not clamped, wraps."""
        registers, ofm = self.registers, self.feature_map("OFM")
        if values.shape != self.output_shape():
            raise Refusal(f"its result has the shape {list(values.shape)}, which OFM has not")
        function = registers.field("ACTIVATION", 0, 5)
        if function in (_TANH, _SIGMOID):
            compute = datapath.sigmoid if function == _SIGMOID else datapath.tanh
            values = compute(self.read_table(0, "<i2", 1024), values)
        values = values + ofm.zero_point
        if not registers.field("ACTIVATION", 12):
            values = self.clamped(values, ofm.is_signed)
        if function not in (0, _TANH, _SIGMOID):
            values = self._looked_up(function, values)
        values = values.astype(ofm.dtype)
        self.result_flag = bool(values[-1, -1, -1])
        if self._storage(ofm) == _CHAINED:
            self._chained[registers["OFM_REGION"]] = values
        elif self._storage(ofm) == _IN_TILES:
            if reversed_axis := registers.field("OFM_PRECISION", 9, 2):
                values = np.flip(values, reversed_axis - 1)
            axes = chosen(_TRANSPOSES, registers.field("OFM_PRECISION", 11, 3), "transpose")
            ofm.write(values.transpose(axes))

    def _looked_up(self, function: int, values: Array) -> Array:
        if function in (_S16_TABLE, _S16_TO_S32_TABLE):
            check_fits(values, 16, "a table's index")
            wide = datapath.interpolated(self.read_table(0, "<i2", 1024), values)
            return wide if function == _S16_TO_S32_TABLE else (wide + 64 >> 7).clip(-32768, 32767)
        entry = chosen(_BYTE_TABLES, function, "activation function")
        start = self.registers.field("ACTIVATION", 5, 3) * 256 * np.dtype(entry).itemsize
        index = values if function == _U8_TABLE else values + 128
        check_fits(index - 128, 8, "a table's index")
        result: Array = self.read_table(start, entry, 256)[index]
        return result

    def copy(self, parameter: int) -> None:
        u85_dma.copy(self)


def _quotient(a: Array, b: Array) -> Array:
    if not b.all():
        raise Refusal("it divides by zero", "check the inputs' range")
    result: Array = np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b))
    return result
