"""Any resize in terms of the one that the NPU has: repeating pixels 2, 4 or 8 times."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32, I48
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ....lowerings.fixed_point import depthwise, rescale_by
from ....lowerings.rearranging import take
from ..npu_limits import MOST_PRODUCT_SHIFT, UPSCALINGS
from .epilogue import Epilogue
from .scaling import narrowed, scaling_of

_MOST_FACTOR = 32  # beyond it, blending takes less time than a kernel so wide


class _Axis(NamedTuple):
    """Output `i` lies at `(i * denominator + offset) / numerator` of the input."""

    axis: int
    inputs: int
    outputs: int
    numerator: int
    denominator: int
    offset: int

    def neighbours(self) -> tuple[Array, Array, Array]:
        """The input before and after each output, and the second's weight out of `numerator`."""
        positions = np.arange(self.outputs) * self.denominator + self.offset
        before, weight = np.divmod(positions, self.numerator)
        return np.maximum(before, 0), np.minimum(before + 1, self.inputs - 1), weight

    @property
    def factor(self) -> int:
        """Of an upscaling by a whole number, and else 0."""
        return 0 if self.numerator % self.denominator else self.numerator // self.denominator

    @property
    def part(self) -> int:
        return self.offset % self.denominator

    def box(self) -> list[int]:
        """The kernel that interpolates between pixels which are each there `factor` times."""
        whole, part = self.denominator, self.part
        return [whole - part] + [whole] * (self.factor - 1) + [part] * bool(part)


def _axes(op: Operator) -> list[_Axis]:
    scale, offset = numbers(op.inputs[1]), numbers(op.inputs[2])
    before, after = op.inputs[0].sizes, op.outputs[0].sizes
    if not (scale and offset):
        return []
    return [
        _Axis(i + 1, before[i + 1], after[i + 1], scale[2 * i], scale[2 * i + 1], offset[i])
        for i in (0, 1)
    ]


def _repeat(x: Tensor, rows: int, columns: int, rewriter: Rewriter) -> Tensor:
    """Each pixel becomes a block of that size."""
    batch, height, width, channels = x.sizes
    shape = batch, height * rows, width * columns, channels
    factor = next((f for f in UPSCALINGS if rows % f == columns % f == 0), 1)
    if max(batch * shape[1], shape[2]) >= 1 << 14:
        factor = 1  # TOSA has no resize of that size
    if (rows, columns) != (factor, factor):
        rows, columns = rows // factor, columns // factor
        x = rewriter.create("tile", x, [1, 1, rows, columns])
        height, width = height * rows, width * columns
    if factor > 1:
        image = rewriter.reshape(x, (1, batch * height, width, channels))
        grid = (2 * factor, 2) * 2, (1 - factor,) * 2, (factor - 1,) * 2
        x = rewriter.create("resize", image, *grid, mode="NEAREST_NEIGHBOR")
    return rewriter.reshape(x, shape)


def _pick(x: Tensor, indices: list[Array], rewriter: Rewriter) -> Tensor:
    """x[:, rows][:, :, columns], by repeating whole blocks along an axis that has them."""
    factors, kept = [], {}
    for axis, wanted in enumerate(indices, 1):
        starts = np.flatnonzero(np.diff(wanted, prepend=-1))
        runs = np.diff(starts, append=len(wanted))
        factor = int(runs.max() if len(runs) < 3 else runs[1])
        skipped = -int(runs[0]) % factor
        blocks = np.pad(wanted, (skipped, -(skipped + len(wanted)) % factor), "edge")
        blocks = blocks.reshape(-1, factor)
        if (blocks != blocks[:, :1]).any():
            factor, skipped, blocks = 1, 0, wanted[:, None]
        x = take(rewriter, x, axis, blocks[:, 0])
        factors.append(factor)
        kept[axis] = skipped, len(wanted)
    return rewriter.slice(_repeat(x, factors[0], factors[1], rewriter), kept)


def nearest_by_copying(op: Operator, rewriter: Rewriter) -> None:
    """resize(x, NEAREST)[i] = x[round(position of i)]"""
    if op.attributes["mode"] != "BILINEAR" and (axes := _axes(op)):
        nearest = []
        for axis in axes:
            before, after, weight = axis.neighbours()
            nearest.append(np.where(2 * weight >= axis.numerator, after, before))
        rewriter.replace(op, _pick(op.inputs[0], nearest, rewriter))


def _with_edges(x: Tensor, axis: _Axis, rewriter: Rewriter) -> tuple[Tensor, tuple[int, int]]:
    """The pixels that its box reads; and which part of them, once each is repeated."""
    start, length = axis.offset // axis.denominator, axis.outputs + len(axis.box()) - 1
    blocks = np.arange(start // axis.factor, (start + length - 1) // axis.factor + 1)
    pixels = take(rewriter, x, axis.axis, blocks.clip(0, axis.inputs - 1))
    return pixels, (start % axis.factor, length)


def bilinear_as_convolution(op: Operator, rewriter: Rewriter) -> None:
    """resize(x, BILINEAR, by a whole f) = depthwise_conv2d(each pixel f times, a box of f)"""
    axes = _axes(op)
    is_stranded = op.outputs[0].dtype is I48 and rewriter.is_output(op.outputs[0])
    if op.attributes["mode"] != "BILINEAR" or not axes or is_stranded:
        return
    if not all(0 < axis.factor <= max(UPSCALINGS) for axis in axes):
        return
    x, kept = op.inputs[0], {}
    for axis in axes:
        x, kept[axis.axis] = _with_edges(x, axis, rewriter)
    if (kernel := np.outer(axes[0].box(), axes[1].box())).max() <= I8.range[1]:
        image = rewriter.slice(_repeat(x, axes[0].factor, axes[1].factor, rewriter), kept)
        rewriter.replace(op, depthwise(rewriter, image, kernel))


def bilinear_by_rows(op: Operator, rewriter: Rewriter) -> None:
    """resize(x, BILINEAR, by a whole f)[f i + p] = depthwise_conv2d(each column f times)[i]

    Each phase `p` of the rows has a kernel of two rows, and lies beside the others.
    """
    axes, epilogue = _axes(op), Epilogue(op, rewriter)
    if op.attributes["mode"] != "BILINEAR" or not axes or not epilogue.is_movable:
        return
    (rows, columns), (batch, _, _, channels) = axes, op.inputs[0].sizes
    if not (rows.factor and columns.factor) or max(rows.factor, columns.factor) > _MOST_FACTOR:
        return
    if rows.numerator * max(columns.box()) > I8.range[1]:
        return
    x, kept = _with_edges(op.inputs[0], columns, rewriter)
    image = rewriter.slice(_repeat(x, 1, columns.factor, rewriter), {2: kept})
    (first, skipped), part = divmod(rows.offset // rows.denominator, rows.factor), rows.part
    count = -(-(skipped + rows.outputs) // rows.factor)
    image = take(rewriter, image, 1, np.arange(first, first + count + 1).clip(0, rows.inputs - 1))
    phases = []
    for weight in range(part, rows.numerator, rows.denominator):
        kernel = np.outer([rows.numerator - weight, weight], columns.box())
        phases.append(epilogue.apply(depthwise(rewriter, image, kernel)))
    shape = batch, count * rows.factor, columns.outputs, channels
    whole = rewriter.reshape(rewriter.concat(phases, 2), shape)
    epilogue.replace(rewriter.slice(whole, {1: (skipped, rows.outputs)}))


def scale_resize_by_multiplying(op: Operator, rewriter: Rewriter) -> None:
    """rescale(resize(x), m) = rescale(mul(resize(x), m), by 1), or the same through i16

    A resize takes in only a shift, and a rescale of its own takes the U85 longer than a `mul`.
    """
    resize, scaling = rewriter.producer(op.inputs[0], "resize"), scaling_of(op)
    if (
        not (resize and scaling and op.inputs[0].dtype is I32)
        or scaling.multiplier.bit_count() == 1
    ):
        return
    if math.prod(axis.numerator for axis in _axes(resize)) << I8.bits <= 1 << I16.bits:
        narrow = rescale_by(rewriter, op.inputs[0], I16, 1)
        rewriter.replace(op, rewriter.copy(op, rewriter.mul(narrow, 1)))
    elif scaling.shift <= MOST_PRODUCT_SHIFT:
        product = rewriter.mul(op.inputs[0], scaling.multiplier, scaling.shift)
        rewriter.replace(op, narrowed(product, op.outputs[0].dtype, rewriter, scaling.output_zp))


def bilinear_by_blending(op: Operator, rewriter: Rewriter) -> None:
    """resize(x, BILINEAR)[i] = x[before i] * (n - weight) + x[after i] * weight, on each axis"""
    axes, x, result = _axes(op), op.inputs[0], op.outputs[0]
    if op.attributes["mode"] != "BILINEAR" or not axes:
        return
    users = rewriter.users(result)
    if result.dtype is I48:
        is_rescaled = not rewriter.is_output(result) and all(u.kind == "rescale" for u in users)
        if not is_rescaled or axes[0].numerator * axes[1].numerator << I16.bits > 1 << I32.bits:
            return
    x = rewriter.cast(x, I32)
    for axis in axes:
        before, after, weight = axis.neighbours()
        shape = [-1 if i == axis.axis else 1 for i in range(4)]
        earlier, later = (take(rewriter, x, axis.axis, indices) for indices in (before, after))
        share = weight.reshape(shape)
        x = rewriter.add(rewriter.mul(earlier, axis.numerator - share), rewriter.mul(later, share))
    if result.dtype is I32:
        rewriter.replace(op, x)
        return
    for user in users:
        zero = rewriter.constant(I32, [0])
        rewriter.replace(user, rewriter.copy(user, x, *user.inputs[1:3], zero))


def repeats_as_resize(op: Operator, rewriter: Rewriter) -> None:
    """Keras's upsampling: tile along a new axis after the height, then one after the width."""
    view = rewriter.producer(op.inputs[0], "reshape")
    first = view and rewriter.producer(view.inputs[0], "tile")
    if not first or not rewriter.sole_user(first.outputs[0]) or op.inputs[0].dtype not in (I8, I16):
        return
    rows, columns = numbers(first.inputs[1]) or (), numbers(op.inputs[1]) or ()
    if len(rows) == len(columns) == 5:
        batch, height, _, width, channels = first.inputs[0].sizes
        tall = batch, height * rows[2], width, 1, channels
        is_upsampling = (rows, columns) == ((1, 1, rows[2], 1, 1), (1, 1, 1, columns[3], 1))
        if is_upsampling and op.inputs[0].sizes == tall:
            image = rewriter.reshape(first.inputs[0], (batch, height, width, channels))
            repeated = _repeat(image, rows[2], columns[3], rewriter)
            rewriter.replace_reshaped(op, repeated)
