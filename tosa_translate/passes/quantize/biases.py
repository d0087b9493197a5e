"""Corrects each convolution's bias for the mean error that its input has picked up on the way.

One layer is corrected before the next is measured. Otherwise an error would be made up for twice.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...ir import packing
from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from ...support.data import Data
from .emitter import MOST_DRIFT, Reading
from .layers.weighted import filters_of
from .ranges import channel_means
from .trial import Example

_LEAST_EXAMPLES = 4
_CAUTION = 4


def correct_bias(
    readings: Mapping[Tensor, Reading],
    examples: Sequence[Example],
    op: Operator,
    inputs: Sequence[Array],
) -> None:
    """`inputs` has the convolution's integer input for each example."""
    if op.outputs[0] not in readings or len(examples) < _LEAST_EXAMPLES:
        return
    tensor, encoding, (patches, gains, shifts) = readings[op.outputs[0]]
    assert patches
    expected = (np.array([example.means[tensor] for example in examples]) - shifts) * gains
    errors = expected / encoding.scale + encoding.zero_point - list(map(channel_means, inputs))
    mean = errors.mean(0)
    chance = errors.var(0, ddof=1) / len(errors)  # the square of a mean that chance gives
    drift = np.nan_to_num(mean * (1 - _CAUTION * chance / mean**2).clip(0, 1))
    drift = drift.clip(-MOST_DRIFT * encoding.span, MOST_DRIFT * encoding.span)

    filters = filters_of(op, op.inputs[1].numpy())
    sums = np.einsum("otc,t->oc", filters, patches.coverage.astype(np.float32))
    if op.kind == "depthwise_conv2d":
        correction = sums[:, 0] * np.repeat(drift, len(sums) // len(drift))
    else:
        correction = sums @ drift.astype(np.float32)
    bias = op.inputs[2]
    corrected = bias.numpy() + np.trunc(correction).astype(packing.numpy_dtype(bias.dtype))
    bias.data = Data.of(packing.pack(bias.dtype, corrected))
