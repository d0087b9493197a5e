"""The operations of the Ethos-U55, and of the U65, which may have two such cores."""

from __future__ import annotations

import numpy as np

from ..ir.packing import Array
from ..support.diagnostics import Refusal
from . import datapath
from .commands import signed, unsupported
from .datapath import Rounding, check_fits, scaled
from .memory import Memory
from .npu import BELOW_ALL, TABLE_BYTES, TABLE_SLOT, Core, Records, chosen, standard_weights
from .sliding import Window
from .stream import Npu
from .weight_order import WeightOrder, arranged, stream_length

_ROUNDINGS = {0: Rounding.DOUBLE, 1: Rounding.TOWARD_ZERO, 2: Rounding.HALF_UP}
_ACCUMULATOR_BITS = {0: 32, 1: 40}
_POOLS = dict(enumerate(["MAX", "AVERAGE", "REDUCE_SUM"]))
_ELEMENTWISE = dict(
    enumerate(["MUL", "ADD", "SUB", "MIN", "MAX", "LRELU", "ABS", "CLZ", "SHR", "SHL"])
)
_FORCED_TYPES = {2: "u1", 3: "i1", 5: "i2"}
_TANH, _SIGMOID, _FIRST_TABLE = 3, 4, 16
_SMALL_SHRAM_KIB = 16
"""With no more than this, an operation that has no table uses the tables' memory for its sums."""


def _decoded_weights(stream: bytes, order: WeightOrder) -> Array:
    return arranged(standard_weights(stream, stream_length(order)), order)


class U55(Core):
    def __init__(self, npu: Npu, memory: Memory) -> None:
        super().__init__(npu, memory, max(npu.shram_kib // npu.cores << 10, TABLE_BYTES))

    # Convolutions and pools

    def convolve(self, parameter: int) -> None:
        window, depth = Window(self.registers), self.registers.size("IFM_DEPTH")
        weights = self._weights_of(window, depth, is_depthwise=False)
        self._finish_by_records(window.convolve(window.image(self.read_ifm, depth), weights))

    def convolve_depthwise(self, parameter: int) -> None:
        window = Window(self.registers)
        weights = self._weights_of(window, 1, is_depthwise=True)
        image = window.image(self.read_ifm, len(weights))
        self._finish_by_records(window.convolve_depthwise(image, weights))

    def pool(self, mode: int) -> None:
        kind, window = chosen(_POOLS, mode, "pool"), Window(self.registers)
        depth = self.registers.size("IFM_DEPTH" if kind == "REDUCE_SUM" else "OFM_DEPTH")
        if kind == "MAX":
            self._finish(window.pool(window.image(self.read_ifm, depth, BELOW_ALL), np.maximum))
            return
        sums = window.pool(window.image(self.read_ifm, depth), np.add)
        if kind == "REDUCE_SUM":
            sums = sums.sum(2, keepdims=True)
        if kind == "AVERAGE" and window.is_padded:
            self._finish(datapath.divided(sums, window.counts()))
        elif self.registers.field("OFM_PRECISION", 8):
            self._check_accumulators(sums)
            self._finish(self._scaled_globally(sums))
        else:
            self._finish_by_records(sums)

    def _active_cores(self) -> int:
        """They take the output channels in turn."""
        is_parallel = self.npu.cores > 1 and self.registers["PARALLEL_MODE"]
        return min(self.npu.cores, self.registers.size("OFM_DEPTH")) if is_parallel else 1

    def _weights_of(self, window: Window, inputs: int, *, is_depthwise: bool) -> Array:
        shape, cores = self.kernel_shape(window, inputs), self._active_cores()
        is_wide = self.feature_map("IFM").bits == 16
        if is_depthwise:
            input_block, input_group, input_step, tap_group = 1, 1, 1, 4
        elif window.is_part_kernel:
            input_block, input_group, input_step, tap_group = 16, 8, 8, 2 if is_wide else 4
        else:
            input_block = input_group = 16 if is_wide else 32
            input_step, tap_group = 8, 1
        block = self.registers.size("OFM_BLK_DEPTH")
        parts = []
        for core in range(cores):
            order = WeightOrder(
                (len(range(core, shape[0], cores)), *shape[1:]),
                (8 // window.y.dilation, 8 // window.x.dilation),
                output_block=max(len(range(core, block, cores)), 1),
                output_group=4 if self.npu.macs == 32 else 8,
                input_block=input_block,
                input_group=input_group,
                input_step=input_step,
                tap_group=tap_group,
            )
            parts.append(self.weights(_decoded_weights, self.read_weight_stream(core), order))
        return _dealt(parts)

    def _check_accumulators(self, sums: Array) -> None:
        bits = chosen(_ACCUMULATOR_BITS, self.registers["ACC_FORMAT"], "accumulator format")
        check_fits(sums, bits, "a sum")

    def _finish_by_records(self, sums: Array) -> None:
        self._check_accumulators(sums)
        cores, depth = self._active_cores(), sums.shape[2]
        counts = [len(range(core, depth, cores)) for core in range(cores)]
        parts = [self.read_records(core, count, 5) for core, count in enumerate(counts)]
        records = Records(*(_dealt(list(field)) for field in zip(*parts, strict=True)))
        biased = sums + records.bias
        self._finish(scaled(biased, records.multiplier, records.shift, self._rounding("OFM")))

    # Elementwise operations

    def elementwise(self, mode: int) -> None:
        kind = chosen(_ELEMENTWISE, mode, "elementwise operation")
        a = self.read_ifm(self.output_shape())
        if kind == "ABS":
            result = self._scaled_elementwise(np.abs(a))
        elif kind == "LRELU":
            multiplier = signed(self.registers["OFM_SCALE"], 32)
            shift = self.registers.field("OFM_SCALE", 32, 6)
            result = np.where(a < 0, scaled(a, multiplier, shift, self._rounding("OFM")), a)
        elif kind == "CLZ":
            result = datapath.leading_zeros(a)
        elif self.registers.field("IFM2_BROADCAST", 6):
            result = self._binary(kind, *np.broadcast_arrays(self._read_ifm2(), a))
        else:
            result = self._binary(kind, a, self._read_ifm2())
        self._finish(result)

    def _read_ifm2(self) -> Array:
        ifm2 = self.feature_map("IFM2")
        if self.registers.field("IFM2_BROADCAST", 7):
            return ifm2.centered(np.array(self.registers.number("IFM2_SCALAR", ifm2.is_signed)))
        return ifm2.centered(ifm2.read(self.broadcast_shape(self.registers["IFM2_BROADCAST"])))

    def _binary(self, kind: str, a: Array, b: Array) -> Array:
        if kind in ("MIN", "MAX"):
            extreme: Array = np.minimum(a, b) if kind == "MIN" else np.maximum(a, b)
            return extreme
        if kind == "MUL":
            return self._scaled_elementwise(a * b)
        if kind in ("ADD", "SUB"):
            a, b = self._scaled_addends(a, b)
            return self._scaled_elementwise(a + b if kind == "ADD" else a - b)
        datapath.check_shifts(b)
        if kind == "SHR":
            return scaled(a, 1, b, self._rounding("OFM"))
        return (a << b).astype(np.int32).astype(np.int64)

    def _scaled_addends(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Both have a factor of 16 bits; or one has a full scale, and the other a fixed shift."""
        registers, bits = self.registers, self.feature_map("IFM").bits
        if bits == 32:
            return a, b
        mode = registers.field("IFM_PRECISION", 8, 2)
        if mode == 0:
            return a * registers.field("OPA_SCALE", 0, 16), b * registers.field("OPB_SCALE", 0, 16)
        headroom = 20 if bits == 8 else 15
        multiplier, shift = registers.field("OPA_SCALE", 0, 32), registers.field("OPA_SCALE", 32, 6)
        free, fixed = chosen({1: (a, b), 2: (b, a)}, mode, "operand scaling")
        free = scaled(free, multiplier, shift, self._rounding("IFM"), headroom)
        fixed = fixed << headroom - 1
        return (free, fixed) if mode == 1 else (fixed, free)

    def _scaled_elementwise(self, values: Array) -> Array:
        """With 32 bits on either side there is a shift, but no multiplier."""
        if not self.registers.field("OFM_PRECISION", 8):
            return values
        if max(self.feature_map(name).bits for name in ("IFM", "OFM")) < 32:
            return self._scaled_globally(values)
        return scaled(values, 1, self.registers.field("OFM_SCALE", 32, 6), self._rounding("OFM"))

    # The output stage

    def _rounding(self, name: str) -> Rounding:
        return chosen(_ROUNDINGS, self.registers.field(f"{name}_PRECISION", 14, 2), "rounding")

    def _scaled_globally(self, values: Array) -> Array:
        multiplier = self.registers.field("OFM_SCALE", 0, 32)
        shift = self.registers.field("OFM_SCALE", 32, 6)
        return scaled(values, multiplier, shift, self._rounding("OFM"))

    def _finish(self, values: Array) -> None:
        """The zero point, the clamp and the activation function."""
        ofm, function = self.feature_map("OFM"), self.registers.field("ACTIVATION", 0, 5)
        if values.shape != self.output_shape():
            raise Refusal(f"its result has the shape {list(values.shape)}, which OFM has not")
        forced = self.registers.field("ACTIVATION", 12, 3)
        clip_type = np.dtype(chosen(_FORCED_TYPES, forced, "clip range")) if forced else ofm.dtype
        if function in (_TANH, _SIGMOID):
            values = self._built_in(function, values)
        elif function and function not in range(_FIRST_TABLE, _FIRST_TABLE + 8):
            raise unsupported(f"the activation function {function}")
        if clip_type.itemsize <= 2:
            limits = np.iinfo(clip_type)
            values = self.clamped(values + ofm.zero_point, limits.min < 0)
            values = values.clip(limits.min, limits.max, out=values)
        else:
            check_fits(values, 32, "a result")
        if function >= _FIRST_TABLE:
            values = self._looked_up(function - _FIRST_TABLE, values, clip_type.str[1:], ofm.bits)
        elif self.npu.shram_kib <= _SMALL_SHRAM_KIB:
            self.internal.forget()
        ofm.write(values.astype(ofm.dtype))

    def _built_in(self, function: int, values: Array) -> Array:
        if self.feature_map("OFM").bits != 16:
            raise unsupported("the built-in tanh and sigmoid for other results than 16 bits")
        compute = datapath.sigmoid if function == _SIGMOID else datapath.tanh
        return compute(datapath.built_in_table(function == _SIGMOID), values)

    def _looked_up(self, slot: int, values: Array, index_type: str, bits: int) -> Array:
        if (index_type, bits) == ("i2", 16):
            table = self.read_table(slot * TABLE_SLOT, "<i2", 1024)
            rounded: Array = datapath.interpolated(table, values) + 64 >> 7
            return rounded.clip(-32768, 32767)
        if index_type not in ("i1", "u1") or bits not in (8, 32):
            raise unsupported(f"a table of this type, with a result of {bits} bits")
        table = self.read_table(slot * TABLE_SLOT, f"<i{bits // 8}", 256)
        result: Array = table[values + 128 if index_type == "i1" else values]
        return result

    # DMA

    def copy(self, parameter: int) -> None:
        registers = self.registers
        if registers.field("DMA0_SRC_REGION", 9, 2) or registers.field("DMA0_DST_REGION", 9, 2):
            raise unsupported("strided DMA on the U65")
        self.dma_region("DMA0_DST_REGION").copy_from(
            self.dma_region("DMA0_SRC_REGION"),
            *(registers.address(name) for name in ("DMA0_SRC", "DMA0_DST", "DMA0_LEN")),
        )


def _dealt(parts: list[Array]) -> Array:
    """Takes rows from each part in turn."""
    if len(parts) == 1:
        return parts[0]
    whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    for index, part in enumerate(parts):
        whole[index :: len(parts)] = part
    return whole
