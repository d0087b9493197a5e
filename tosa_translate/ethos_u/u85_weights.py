"""The U85's weights: their order, and how they are spread over up to four streams."""

from __future__ import annotations

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal
from .compiled import COMPILE_AGAIN
from .npu import Core, chosen, standard_weights
from .sliding import Window
from .weight_decoder import decode_fast
from .weight_order import WeightOrder, arranged, stream_length

_MICROBLOCK_PIXELS = {0: 1, 1: 2, 2: 4, 3: 4, 4: 8, 5: 16}
_CHANNELS_IN_TURN = 4
"""The streams take turns, with so many output channels each."""


def read(core: Core, window: Window, shape: Shape, *, is_depthwise: bool) -> Array:
    order, cores = _order(core, window, shape, is_depthwise), core.npu.cores
    if order.output_group < _CHANNELS_IN_TURN * cores:
        raise Refusal(f"its microblock is too large for the {core.npu}", COMPILE_AGAIN)
    if core.registers.field("WEIGHT_FORMAT", 0):
        return core.weights(_from_fast, core.read_weight_stream(0), order, cores)
    return core.weights(_from_standard, tuple(map(core.read_weight_stream, range(cores))), order)


def _order(core: Core, window: Window, shape: Shape, is_depthwise: bool) -> WeightOrder:
    registers, macs = core.registers, core.npu.macs
    is_wide = core.feature_map("IFM").bits == 16
    is_sparse = registers.field("WEIGHT_FORMAT", 4)
    pixels = chosen(_MICROBLOCK_PIXELS, registers.field("ACC_FORMAT", 8, 3), "microblock")
    order = WeightOrder(
        shape,
        (8 // window.y.dilation, 8 // window.x.dilation),
        output_block=registers.size("OFM_BLK_DEPTH"),
        output_group=macs // (8 * pixels),
        input_block=16,
        input_group=16,
        input_step=16 if is_sparse else 8,
        stride=(window.y.stride, window.x.stride),
        zigzags=True,
    )
    if is_depthwise:
        gap = 6 if macs > 512 else 2 if is_wide or macs == 512 else 0
        return order._replace(input_block=1, input_group=1, input_step=1, tap_group=10, tap_gap=gap)
    if window.is_part_kernel:
        input_group = 8 if is_wide and not is_sparse else 16
        return order._replace(input_group=input_group, tap_group=10 if is_wide or is_sparse else 5)
    if is_sparse:
        depth = 64 if is_wide else 128
    else:
        depth = 32 if macs <= 256 and order.output_group == 16 else 64
    return order._replace(input_block=depth, input_group=depth, stride=(1, 1))


def _from_standard(streams: tuple[bytes, ...], order: WeightOrder) -> Array:
    count = stream_length(order) // len(streams)
    return _merged([standard_weights(stream, count) for stream in streams], order)


def _from_fast(stream: bytes, order: WeightOrder, cores: int) -> Array:
    """There is one stream, in which those of the cores alternate."""
    count, weights = stream_length(order), decode_fast(stream)
    if len(weights) < count:
        message = f"its weight stream holds {len(weights)} values, and its kernel needs {count}"
        raise Refusal(message, COMPILE_AGAIN)
    turn = order.output_group * order.input_group * order.tap_group // cores
    if count % (turn * cores):
        raise Refusal("its weights cannot be in the fast format", COMPILE_AGAIN)
    return _merged(list(weights[:count].reshape(-1, cores, turn).swapaxes(0, 1)), order)


def _merged(streams: list[Array], order: WeightOrder) -> Array:
    turns = [stream.reshape(-1, _CHANNELS_IN_TURN * order.input_step) for stream in streams]
    return arranged(np.stack(turns, axis=1).reshape(-1), order)
