"""Gives each channel of a tensor a gain, which the convolutions that read it divide out again.

A weak channel then uses more of the 256 steps. The next filter's weights pay for each gain, so the
gains are those for which the two errors together are least. They are free where the tensor comes
from convolutions, which multiply by them. Elsewhere they need a copy of the tensor.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Tensor
from ...ir.packing import Array
from .calibration import Statistics
from .encoding import HUGE
from .layers.base import Layer, blaming
from .layers.layout import Clamp
from .layers.weighted import Convolution
from .network import Network
from .sensitivity import Sensitivity

_MOST_GAIN = 64.0
_FOR_VALUES = 0, 0.25, 0.5, 0.625, 0.75, 0.875, 1
"""The powers of its headroom that a channel may get."""
_FOR_WEIGHTS = 0, 0.25, 0.5
"""And of the size of the weights that read it."""
_SHORT_SIDES = 0, 0.125, 0.5
"""The range on one side of 0 may grow to this share of the other, as after SiLU or GELU."""
_WORTH = 0.95
"""Gains bring a risk of clipping. So they must cut the noise to this share."""
_WORTH_A_SHIFT = 0.7
_COMPENSATED = 0.4  # of the error of the nearest weights, about so much is left
_MOST_FILTERS = 128

# An input's features are scaled one by one if they are so unlike, and if that helps this much.
_UNLIKE_FEATURES, _HARMFUL, _WORTH_FOR_INPUT = 16, 1e-4, 0.25


class _Channels(NamedTuple):
    """Of one tensor. The magnitudes are [side, channel], with the negative side first."""

    peaks: Array
    expected: Array  # of other inputs than the samples
    sensitivity: Array

    def headroom(self, short_side: float) -> Array:
        """By how much each channel could be multiplied before it leaves the range."""
        limits = self.peaks.max(1, keepdims=True).clip(0)
        limits = np.maximum(limits, max(short_side * limits.max(), 1 / HUGE))
        return np.asarray(1 / (self.expected / limits).max(0).clip(1 / HUGE, 1))

    def noise(self, gains: Array, dtype: DType) -> float:
        low, high = (self.peaks * gains).max(1).clip(0)
        step = (low + high if dtype is I8 else 2 * max(low, high)) / 2**dtype.bits
        return float(step**2 / 12 * (self.sensitivity / gains**2).sum())


class _Filters(NamedTuple):
    """Some of a convolution's."""

    magnitudes: Array  # [filter, channel]: the greatest of its taps
    sensitivity: Array  # of their results, and of those of the filters that they stand for
    variances: Array  # of the channels

    def noise(self, gains: Array | float) -> float:
        steps = (self.magnitudes / gains).max(1).astype(np.float64) / 127
        spread = (self.variances * np.square(gains)).sum()
        return float(_COMPENSATED * spread * (self.sensitivity * steps**2).sum() / 12)


class Balance(NamedTuple):
    gains: Array
    noise: float  # of the values and the weights
    shifts: Array | None = None


class Equalizer:
    def __init__(
        self, network: Network, statistics: Statistics, sensitivity: Sensitivity, *, float_io: bool
    ) -> None:
        self.network, self.statistics, self.sensitivity = network, statistics, sensitivity
        self.float_io = float_io
        self.unlike_features: dict[Tensor, Array] = {}  # the inputs that need gains: their sizes
        self._groups = [group for group in _groups(network) if self._is_free(group)]
        self._filters: dict[Layer, _Filters] = {}
        self._gains: dict[tuple[int, DType], dict[Tensor, Array]] = {}
        self._copies: dict[Tensor, Balance] = {}

    def gains(self, dtypes: Mapping[Tensor, DType]) -> dict[Tensor, Array]:
        """Those that are free, for each tensor that has any. `dtypes` is by leader."""
        found: dict[Tensor, Array] = {}
        for index, group in enumerate(self._groups):
            dtype = I8 if any(dtypes.get(tensor) is I8 for tensor in group) else I16
            if (index, dtype) not in self._gains:
                self._gains[index, dtype] = self._free_gains(group, dtype)
            found |= self._gains[index, dtype]
        return found

    def for_copy(self, tensor: Tensor) -> Balance:
        if tensor not in self._copies:
            self._copies[tensor] = self._for_copy(tensor)
        return self._copies[tensor]

    def weight_noise(self, readers: Sequence[Layer], gains: Array | float) -> float:
        return sum(filters.noise(gains) for filters in self._filters_of(readers))

    # Free gains

    def _is_free(self, group: Sequence[Tensor]) -> bool:
        """Whether every layer that touches it can work with gains."""
        network, adjustable = self.network, self.statistics.adjustable
        observed = [self.statistics.extremes[t] for t in group if t in self.statistics.extremes]
        if not observed or any(each.channels != group[0].sizes[-1] for each in observed):
            return False
        for tensor in group:
            producer = network.producers.get(tensor)
            is_given = producer and (producer.op in adjustable or producer.channel_inputs())
            if tensor in network.outputs or not (is_given or self._way_in(tensor)):
                return False
            users = network.users[tensor]
            if not all(user.op in adjustable or tensor in user.channel_inputs() for user in users):
                return False
        return True

    def _way_in(self, tensor: Tensor) -> list[Tensor]:
        """Back to an input, if it is one that has only been rearranged."""
        network, way = self.network, [tensor]
        while layer := network.producers.get(way[-1]):
            source = layer.op.inputs[0]
            if layer.op.kind not in ("reshape", "transpose") or not network.sole_user(source):
                return []
            way.append(source)
        return [] if way[-1] in network.fed_back else way

    def _free_gains(self, group: Sequence[Tensor], dtype: DType) -> dict[Tensor, Array]:
        network = self.network
        observed = [tensor for tensor in group if tensor in self.statistics.extremes]
        tensors = [self._channels(tensor, self.sensitivity.rounded) for tensor in observed]
        readers = [user for tensor in group for user in network.users[tensor]]
        producers = [network.producers.get(tensor) for tensor in group]
        is_bounded = any(isinstance(each, Clamp) and each.is_bounded for each in producers)
        if is_bounded and dtype is I16:
            return {}
        ways = [way for tensor in group if (way := self._way_in(tensor))]
        most = HUGE if ways else _MOST_GAIN
        plain, best = self._balances(tensors, readers, dtype, most, is_bounded=is_bounded)
        if ways:
            is_unlike = best.gains.max() >= _UNLIKE_FEATURES * best.gains.min()
            if not (is_unlike and plain.noise > max(_HARMFUL, best.noise / _WORTH_FOR_INPUT)):
                return {}
            self.unlike_features |= {way[-1]: tensors[0].peaks.max(0) for way in ways}
        if best is plain or (ways and not self.float_io):
            return {}
        found = dict.fromkeys(group, best.gains)
        for later, earlier in (pair for way in ways for pair in itertools.pairwise(way)):
            op, gains = network.producers[later].op, np.broadcast_to(found[later], later.sizes)
            is_reshape = op.kind == "reshape"
            order = () if is_reshape else np.argsort(op.attributes["perms"])
            found[earlier] = gains.reshape(earlier.sizes) if is_reshape else gains.transpose(order)
        return found

    # Copies

    def _for_copy(self, tensor: Tensor) -> Balance:
        readers = [user for user in self.network.users[tensor] if user.multiplies]
        channels = self._channels(tensor, self.sensitivity.multiplied)
        if tensor.sizes[-1:] != channels.sensitivity.shape or not all(
            reader.op in self.statistics.adjustable for reader in readers
        ):
            ones = np.ones(tensor.sizes[-1:], np.float32).ravel()
            return Balance(ones, channels.noise(ones[:1], I8) + self.weight_noise(readers, 1.0))
        _, best = self._balances([channels], readers, I8, _MOST_GAIN)
        if any(any(each.op.attributes.get("pad", [1])) for each in readers):
            return best  # the padding would have to be shifted too
        shifts = (channels.peaks[1] - channels.peaks[0]) / 2
        moves = np.array([shifts, -shifts])
        centred = _Channels(channels.peaks + moves, channels.expected + moves, channels.sensitivity)
        _, shifted = self._balances([centred], readers, I8, _MOST_GAIN)
        is_better = shifted.noise < _WORTH_A_SHIFT * best.noise
        return shifted._replace(shifts=shifts.astype(np.float32)) if is_better else best

    # Weighing

    def _balances(
        self,
        tensors: Sequence[_Channels],
        readers: Sequence[Layer],
        dtype: DType,
        most: float,
        *,
        is_bounded: bool = False,
    ) -> tuple[Balance, Balance]:
        """With no gains, and with the best. Before a bound, the range must stay as it is."""
        filters = self._filters_of(readers)

        def balance(gains: Array) -> Balance:
            noises = [each.noise(gains, dtype) for each in tensors]
            noises += [each.noise(gains) for each in filters]
            return Balance(gains.astype(np.float32), sum(noises))

        plain = best = balance(np.ones(tensors[0].peaks.shape[1]))
        squares = (np.square(each.magnitudes, dtype=np.float64).mean(0) for each in filters)
        sizes = np.sqrt(sum(squares, plain.gains * 0))
        sizes = np.maximum(sizes / (sizes.max() or 1), 1 / most)
        has_two_sides = dtype is I8 and not is_bounded and tensors[0].peaks.max(1).min() > 0
        sides = _SHORT_SIDES if has_two_sides else [0] if dtype is I8 else [1]
        powers = _FOR_WEIGHTS if filters and not is_bounded else [0]
        for side in sides:
            headroom = np.min([each.headroom(side) for each in tensors], axis=0)
            headroom = headroom.clip(1, most**2)
            for alpha, beta in itertools.product(_FOR_VALUES, powers):
                gains = headroom**alpha * sizes**beta
                gains /= (gains / headroom).max()
                candidate = balance(np.minimum(gains, most * gains.min()))
                best = (
                    candidate if candidate.noise < min(best.noise, _WORTH * plain.noise) else best
                )
        return plain, best

    def _channels(self, tensor: Tensor, sensitivity: Mapping[Tensor, Array]) -> _Channels:
        extremes = self.statistics.extremes[tensor]
        return _Channels(*extremes.peaks(), sensitivity.get(tensor, np.zeros(extremes.channels)))

    def _filters_of(self, readers: Sequence[Layer]) -> list[_Filters]:
        """A depthwise filter reads one channel, so a gain costs it nothing."""
        found = []
        for layer in readers:
            patches = self.statistics.patches.get(layer.op)
            if isinstance(layer, Convolution) and patches and not layer.is_depthwise:
                if layer not in self._filters:
                    with blaming(layer.op):
                        self._filters[layer] = self._some_filters(layer, patches.variances())
                found.append(self._filters[layer])
        return found

    def _some_filters(self, layer: Convolution, variances: Array) -> _Filters:
        filters = layer.filters()
        sums = self.sensitivity.whole.get(layer.output, np.zeros(1))
        each = np.broadcast_to(sums * len(sums) / len(filters), len(filters))
        starts = np.arange(0, len(filters), -(-len(filters) // _MOST_FILTERS))
        magnitudes = np.abs(filters[starts]).max(1)
        return _Filters(magnitudes, np.add.reduceat(each, starts), variances)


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
