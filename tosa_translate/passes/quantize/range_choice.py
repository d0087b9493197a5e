"""The range that each tensor's encoding should cover."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

import numpy as np

from ...ir.dtypes import I8, DType
from ...ir.graph import Tensor
from ...ir.packing import Array
from .encoding import Encoding
from .fills import passes_fills
from .layers.base import Layer, Range
from .layers.composite import NEGLIGIBLE
from .layers.elementwise import Addition, Comparison
from .layers.layout import Position
from .layers.tabulated import Table
from .network import Network
from .ranges import Extremes, best_range
from .sensitivity import Sensitivity
from .table_fitting import best_argument, best_result

_DOUBT = 4
"""The sensitivity of a channel with n values in a sample is uncertain by this / n of the mean."""
_COHERENCE = 4  # rounding errs alike all over an even area, and such errors add up
_ROOM_FOR_FILLS = 1 / 8  # of the range of the real values, at least
_ROOM_IN_I16, _ROOM_WITH_GAINS = 1.25, 2.5
_SLIGHT_NOISE = 1e-5


class RangeChooser:
    def __init__(
        self,
        network: Network,
        extremes: Mapping[Tensor, Extremes],
        sensitivity: Sensitivity,
        covered: Mapping[Tensor, float],
    ) -> None:
        """`covered` has values that a range must include, although no sample has them."""
        self._covered = covered
        self.network, self.extremes, self.sensitivity = network, extremes, sensitivity
        self._distances = self._distances_of_fills()
        self._known: dict[Hashable, Range] = {}
        self._for_tables: dict[Hashable, Encoding] = {}

    def best(
        self, tensor: Tensor, dtype: DType, gains: Array | None, shifts: Array | None = None
    ) -> Range:
        """Of `(x - shifts) * gains`."""
        key = tensor, dtype, *(each is not None and each.tobytes() for each in (gains, shifts))
        if key not in self._known:
            low, high = self._best(tensor, dtype, gains, shifts)
            value = self._covered.get(tensor, low)
            self._known[key] = min(low, value), max(high, value)
        return self._known[key]

    def significant(self, user: Layer, whole: Range, dtype: DType) -> Range:
        key = user, whole, dtype
        if key not in self._known:
            self._known[key] = user.significant_range(*whole, dtype)
        return self._known[key]

    def table_argument(self, table: Table, least: Encoding) -> Encoding:
        likely = self.sensitivity.likely.get(table.output)
        if likely is not None and (key := (table, least)) not in self._for_tables:
            self._for_tables[key] = best_argument(table.everywhere, likely, least)
        return self._for_tables.get((table, least), least)

    def table_result(self, table: Table, argument: Encoding, least: Encoding) -> Encoding:
        likely, key = self.sensitivity.likely.get(table.output), (table, argument, least)
        if likely is not None and key not in self._for_tables:
            self._for_tables[key] = best_result(table.everywhere, likely, argument, least)
        return self._for_tables.get(key, least)

    def _best(
        self, tensor: Tensor, dtype: DType, gains: Array | None, shifts: Array | None
    ) -> Range:
        extremes = self.extremes[tensor]
        factors = np.ones(1) if gains is None else gains[: extremes.channels].astype(np.float64)
        below, above = extremes.tails()
        offsets = 0 if shifts is None else shifts
        tails = (below + offsets) * factors, (above - offsets) * factors
        if extremes.has_fills.any():
            low, high = -float(below.max()), float(above.max())
            distance = max(self._distances[tensor], _ROOM_FOR_FILLS * (high - low))
            is_below, is_above = extremes.has_fills.tolist()
            return low - distance * is_below, high + distance * is_above
        weights = self.sensitivity.whole.get(tensor, np.ones(1)) / factors**2
        weights = weights / weights.mean() if 0 < weights.mean() < np.inf else np.ones(1)
        wary = np.maximum(weights, 1)  # a rare large value may count for more than its channel's
        low, high = best_range(tails, extremes.rounded / extremes.hidden, dtype, wary)
        if dtype is I8:
            return low, high

        # In i16 there is room to spare for other inputs, unless the outputs feel even its steps.
        room = _ROOM_IN_I16 if gains is None else _ROOM_WITH_GAINS
        sensitivity = (self.sensitivity.rounded.get(tensor, np.zeros(1)) / factors**2).sum()
        harmless = 2**15 * np.sqrt(12 * _SLIGHT_NOISE / sensitivity) if sensitivity else np.inf
        reach = room * max(-low, high)
        if harmless < reach:
            doubt = _DOUBT * extremes.channels / tensor.type.size
            least = best_range(tails, extremes.rounded * _COHERENCE, dtype, weights + doubt)
            reach = min(reach, max(float(harmless), -least[0], least[1]))
        return max(room * low, -reach), min(room * high, reach)

    def _distances_of_fills(self) -> dict[Tensor, float]:
        """That a mask's fill must keep from the real values, for the later layers to ignore it."""
        network = self.network
        found: dict[Tensor, float] = {}
        for tensor in filter(network.fills.__contains__, network.sharing):
            distances = [NEGLIGIBLE * (tensor in network.outputs)]  # it may go into a softmax
            for user in network.users[tensor]:
                if passes_fills(user):
                    later = found.get(user.output, 0.0) / user.factor
                    is_sum = isinstance(user, Addition)  # whose other operand may narrow the gap
                    distances.append(later + is_sum * sum(map(self._width, (tensor, user.output))))
                elif not isinstance(user, Position | Comparison):
                    distances.append(NEGLIGIBLE)
            found[tensor] = max(distances)
        return found

    def _width(self, tensor: Tensor) -> float:
        leader, factor, _ = self.network.sharing[tensor]
        extremes = self.extremes.get(leader)
        return float(extremes.peaks()[0].max(1).clip(0).sum()) / factor if extremes else 0.0
