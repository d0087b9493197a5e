"""The order in which an NPU's weight decoder delivers the weights of one operation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Refusal


class WeightOrder(NamedTuple):
    """Outermost first: blocks of outputs, blocks of inputs, sub-kernels, groups of inputs, groups
    of outputs, taps, steps within the input group, the group's outputs, the step's inputs.

    Groups and taps are filled up with zeros.
    """

    shape: Shape  # outputs, rows, columns, inputs
    sub_kernel: tuple[int, int]
    output_block: int
    output_group: int
    input_block: int
    input_group: int
    input_step: int
    tap_group: int = 1
    tap_gap: int = 0  # unused taps after each group of them
    stride: tuple[int, int] = (1, 1)  # the taps of one phase come together
    zigzags: bool = False  # every other row of taps, and of input blocks, runs backwards


class _Segment(NamedTuple):
    """The weights of one block of outputs, one of inputs, and one sub-kernel."""

    first_output: int
    first_input: int
    rows: Array  # of each tap
    columns: Array
    slots: Array  # where each tap stands among the fillers
    shape: Shape  # in the stream


def stream_length(order: WeightOrder) -> int:
    return sum(math.prod(segment.shape) for segment in _segments(order))


def arranged(stream: Array, order: WeightOrder) -> Array:
    """The weights in `order.shape`, from a stream of the right length."""
    weights = np.zeros(order.shape, np.int16)
    start = 0
    for first_output, first_input, rows, columns, slots, shape in _segments(order):
        part = stream[start : start + math.prod(shape)].reshape(shape)
        start += part.size
        by_output = part.transpose(1, 4, 2, 0, 3, 5).reshape(shape[1] * shape[4], shape[2], -1)
        outputs = slice(first_output, first_output + order.output_block)
        inputs = slice(first_input, first_input + order.input_block)
        block = weights[outputs, :, :, inputs]
        block[:, rows, columns] = by_output[: len(block), slots, : block.shape[3]]
    if np.count_nonzero(weights) != np.count_nonzero(stream):
        raise Refusal("its weights do not fit its kernel: a filler among them is not zero")
    return weights


def _segments(order: WeightOrder) -> Iterator[_Segment]:
    outputs, height, width, inputs = order.shape
    sub_kernels = _sub_kernels(order._replace(shape=(height, width)))
    input_starts = range(0, inputs, order.input_block)
    steps = order.input_group // order.input_step
    for first_output in range(0, outputs, order.output_block):
        output_groups = -(-min(order.output_block, outputs - first_output) // order.output_group)
        for first_input in input_starts:
            input_groups = -(-min(order.input_block, inputs - first_input) // order.input_group)
            for rows, columns, slots, taps in sub_kernels:
                sizes = input_groups, output_groups, taps, steps
                shape = *sizes, order.output_group, order.input_step
                yield _Segment(first_output, first_input, rows, columns, slots, shape)
        if order.zigzags:
            input_starts = input_starts[::-1]


@lru_cache(maxsize=64)
def _sub_kernels(order: WeightOrder) -> list[tuple[Array, Array, Array, int]]:
    """For each: the rows, the columns and the slots of its taps, and the number of slots."""
    (height, width), (most_rows, most_columns) = order.shape, order.sub_kernel
    corners = [(y, x) for y in range(0, height, most_rows) for x in range(0, width, most_columns)]
    if order.zigzags:
        corners.sort(key=lambda corner: corner[::-1])
    found = []
    for y, x in corners:
        rows, columns = range(height)[y : y + most_rows], range(width)[x : x + most_columns]
        taps = np.array(list(_taps(rows, columns, order)))
        group, within = np.divmod(np.arange(len(taps)), order.tap_group)
        period = order.tap_group + order.tap_gap
        slots = group * period + within
        found.append((taps[:, 0], taps[:, 1], slots, int(group[-1] + 1) * period))
    return found


def _taps(rows: range, columns: range, order: WeightOrder) -> Iterator[tuple[int, int]]:
    stride_y, stride_x = order.stride
    for phase_y in range(stride_y):
        for phase_x in range(stride_x):
            across = columns[phase_x::stride_x]
            for row in rows[phase_y::stride_y]:
                yield from ((row, column) for column in across)
                across = across[::-1] if order.zigzags else across
