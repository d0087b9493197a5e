"""Cross-layer equalization: magnifies the weak channels of a tensor between convolutions.

The convolutions before it multiply each channel by a gain, and those after it divide. A weak
channel then uses more of the 256 steps, at no cost when the model runs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...ir.graph import Tensor
from ...ir.packing import Array
from .calibration import Statistics
from .layers.base import Layer
from .network import Network

_MOST_GAIN = 16.0
_STRENGTH = 0.625
"""The power of its headroom that a channel gets. The next filter's weights pay for each gain."""


def equalize(network: Network, statistics: Statistics) -> dict[Tensor, Array]:
    """The gains of each tensor that has any."""
    found: dict[Tensor, Array] = {}
    for group in _groups(network):
        observed = [statistics.extremes[t] for t in group if t in statistics.extremes]
        if not observed or not all(_is_free(tensor, network, statistics) for tensor in group):
            continue
        if any(extremes.channels != group[0].sizes[-1] for extremes in observed):
            continue
        headroom = np.min([extremes.headroom() for extremes in observed], axis=0)
        gains = np.minimum(headroom**_STRENGTH, _MOST_GAIN).astype(np.float32)
        found |= dict.fromkeys(group, gains)
    return found


def _groups(network: Network) -> Iterator[list[Tensor]]:
    """The sets of tensors that must have the same gains."""
    seen: set[Tensor] = set()
    for start in network.sharing:
        if start in seen or not start.shape:
            continue
        seen.add(start)
        group = [start]
        for tensor in group:
            producer, users = network.producers.get(tensor), network.users[tensor]
            later = [user.output for user in users if tensor in user.channel_inputs()]
            linked: Sequence[Tensor] = [*(producer.channel_inputs() if producer else ()), *later]
            group += [other for other in dict.fromkeys(linked) if other not in seen]
            seen.update(linked)
        yield group


def _is_free(tensor: Tensor, network: Network, statistics: Statistics) -> bool:
    """Whether every layer that touches it can work with gains."""

    def is_adjustable(layer: Layer) -> bool:
        patches = statistics.patches.get(layer.op)
        return patches is not None and patches.convolutions == 1

    producer = network.producers.get(tensor)
    if not producer or tensor in network.outputs:
        return False
    users = (is_adjustable(u) or tensor in u.channel_inputs() for u in network.users[tensor])
    return (is_adjustable(producer) or bool(producer.channel_inputs())) and all(users)
