"""Cross-layer equalization: magnifies the weak channels of a tensor between convolutions.

The convolutions before it multiply each channel by a gain, and those after it divide. A weak
channel then uses more of the 256 steps, at no cost when the model runs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...ir.graph import Tensor
from ...ir.packing import Array
from .layers.base import Layer, shape_of
from .layers.convolution import Convolution
from .scales import Scales

_MOST_GAIN = 16.0
_STRENGTH = 0.625
"""The power of its headroom that a channel gets. The next filter's weights pay for each gain."""


def equalize(scales: Scales) -> dict[Tensor, Array]:
    """Gives the gains of each tensor that has any, and sets them in the convolutions."""
    found: dict[Tensor, Array] = {}
    for group in _groups(scales):
        observed = [scales.extremes[tensor] for tensor in group if tensor in scales.extremes]
        if not observed or not all(_is_free(tensor, scales) for tensor in group):
            continue
        if any(extremes.channels != shape_of(group[0])[-1] for extremes in observed):
            continue
        headroom = np.min([extremes.headroom() for extremes in observed], axis=0)
        gains = np.minimum(headroom**_STRENGTH, _MOST_GAIN).astype(np.float32)
        for tensor in group:
            found[tensor] = gains
            if isinstance(producer := scales.producers[tensor], Convolution):
                producer.output_gains = gains
            for user in scales.users[tensor]:
                if isinstance(user, Convolution):
                    user.input_gains = gains
    return found


def _groups(scales: Scales) -> Iterator[list[Tensor]]:
    """The sets of tensors that must have the same gains."""
    seen: set[Tensor] = set()
    for start in scales.leads:
        if start in seen or not start.shape:
            continue
        seen.add(start)
        group = [start]
        for tensor in group:
            producer, users = scales.producers.get(tensor), scales.users[tensor]
            later = [user.output for user in users if tensor in user.channel_inputs()]
            linked: Sequence[Tensor] = [*(producer.channel_inputs() if producer else ()), *later]
            group += [other for other in dict.fromkeys(linked) if other not in seen]
            seen.update(linked)
        yield group


def _is_free(tensor: Tensor, scales: Scales) -> bool:
    """Whether every layer that touches it can work with gains."""

    def is_adjustable(layer: Layer) -> bool:
        patches = layer.patches if isinstance(layer, Convolution) else None
        return patches is not None and patches.convolutions == 1

    producer = scales.producers.get(tensor)
    if not producer or tensor in scales.outputs:
        return False
    users = (is_adjustable(u) or tensor in u.channel_inputs() for u in scales.users[tensor])
    return (is_adjustable(producer) or bool(producer.channel_inputs())) and all(users)
