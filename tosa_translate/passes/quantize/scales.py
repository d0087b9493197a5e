"""The table of scales: which tensors share an encoding, and where each encoding comes from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Graph, Tensor
from ...ir.packing import Array
from .encoding import Encoding
from .layers.base import Layer, Range, Role, is_float
from .layers.conversions import Quantize
from .layers.convolution import Product
from .layers.layout import Clamp
from .ranges import Extremes, best_range

_SHARING = (Role.SELECTS, Role.AVERAGES, Role.JOINS)


class Lead(NamedTuple):
    """A tensor takes the encoding of a later one, `leader`, with the scale divided by `factor`."""

    leader: Tensor
    factor: float = 1.0
    saturates: bool = False  # some of its values do not reach the leader, and may lie outside


class Scales:
    """A tensor that is only moved, clamped or pooled is computed in the encoding of the outcome.

    So a ReLU costs nothing, and a concatenation has nothing to convert.
    """

    def __init__(
        self, graph: Graph, layers: Sequence[Layer], dtype: DType, matmul_type: DType
    ) -> None:
        self.dtype, self.matmul_type, self.outputs = dtype, matmul_type, set(graph.outputs)
        self.producers = {layer.output: layer for layer in layers if layer.op.outputs}
        self.users: dict[Tensor, list[Layer]] = defaultdict(list)
        for layer in layers:
            for tensor in layer.inputs:
                self.users[tensor].append(layer)
        self.leads: dict[Tensor, Lead] = {}
        self.members: dict[Tensor, list[Tensor]] = defaultdict(list)
        self._widest: dict[Tensor, DType] = {}
        self._delicate: set[Tensor] = set()  # a later layer magnifies their rounding errors
        for tensor in filter(is_float, reversed([*graph.inputs, *self.producers])):
            self.leads[tensor] = lead = self._lead(tensor)
            self.members[lead.leader].append(tensor)
            self._widest[tensor] = self._widest_type(tensor)
            if self._widest[tensor] is I16 and any(map(self._magnifies, self.users[tensor])):
                self._delicate.add(tensor)
        self.extremes: Mapping[Tensor, Extremes] = {}  # set by calibration
        self.gains: Mapping[Tensor, Array] = {}  # set by equalization
        self._trimmed: set[Tensor] = set()  # to the range in which their user is not flat
        self._chosen: dict[Tensor, Encoding | None] = {}

    def _lead(self, tensor: Tensor) -> Lead:
        users = self.users[tensor]
        if tensor in self.outputs or not users or any(u.role not in _SHARING for u in users):
            return Lead(tensor)
        leads = [self.leads[user.output] for user in users]
        ways = {(lead.leader, lead.factor * u.factor) for lead, u in zip(leads, users, strict=True)}
        averages = any(user.role is Role.AVERAGES for user in users)
        if len(ways) > 1 or (averages and self._quantizers(leads[0].leader)):
            return Lead(tensor)
        return Lead(
            *ways.pop(), all(u.drops_values or self.leads[u.output].saturates for u in users)
        )

    def _widest_type(self, tensor: Tensor) -> DType:
        """That its users allow, and theirs if they hand its encoding on."""
        users = self.users[tensor]
        allowed = [self.dtype if tensor in self.outputs else I16]
        allowed += [self.dtype for user in users if user.needs_narrow]
        for op in (user.op for user in users if isinstance(user, Product)):
            if not op.kind.traits.convolution:
                allowed.append(self.matmul_type)
            elif tensor is op.inputs[1]:
                allowed.append(I8)
        allowed += [self._widest[user.output] for user in users if user.role in _SHARING]
        return I8 if I8 in allowed else I16

    def _magnifies(self, layer: Layer) -> bool:
        return layer.takes_wide or (layer.output in self._delicate and not layer.isolates_input)

    def _type_of(self, leader: Tensor) -> DType:
        producers = [self.producers.get(tensor) for tensor in self.members[leader]]
        gains = leader in self._delicate or any(
            producer and producer.gives_wide for producer in producers
        )
        is_wide = self.dtype is I16 or (gains and None not in producers)  # no input is wider
        return self._widest[leader] if is_wide else I8

    def _covered(self, leader: Tensor) -> list[Tensor]:
        """The tensors whose values decide the leader's range."""
        members = self.members[leader]
        averaged = (t for t in members if any(u.role is Role.AVERAGES for u in self.users[t]))
        return list(dict.fromkeys([leader, *averaged]))

    def sole_user(self, tensor: Tensor) -> Layer | None:
        users = self.users[tensor]
        return users[0] if len(users) == 1 and tensor not in self.outputs else None

    def to_observe(self) -> list[Tensor]:
        """The tensors whose ranges calibration must find."""
        found: list[Tensor] = []
        for leader, members in self.members.items():
            producers = (self.producers.get(tensor) for tensor in members)
            if any(not producer or producer.chooses_encoding for producer in producers):
                found += self._covered(leader)
        return found

    def encoding(self, tensor: Tensor, limits: Range | None = None) -> Encoding | None:
        """None if neither the model nor calibration tells. No value can lie beyond `limits`."""
        leader, factor, _ = self.leads[tensor]
        if leader not in self._chosen:
            known = self._known_limits(tensor, limits)
            self._chosen[leader] = self._given(leader) or self._calibrated(leader, known)
        encoding = self._chosen[leader]
        return encoding and encoding.times(1 / factor)

    def _known_limits(self, tensor: Tensor, limits: Range | None) -> Range:
        """Of the leader, from the last clamp that leads to it, or else from the tensor's."""
        members = self.members[self.leads[tensor].leader]  # the leader first
        producers = [self.producers[member] for member in members if member in self.producers]
        known = [
            (producer.output, producer.bounds)
            for producer in producers
            if isinstance(producer, Clamp)
        ]
        known += [(tensor, limits)] if limits and tensor not in self.gains else []
        if not known or any(producer.role in (Role.JOINS, Role.AVERAGES) for producer in producers):
            return -math.inf, math.inf
        member, (low, high) = known[0]
        return low * self.leads[member].factor, high * self.leads[member].factor

    def saturates(self, tensor: Tensor) -> bool:
        """Whether its encoding leaves out values that make no difference later."""
        return self.leads[tensor].saturates or self.leads[tensor].leader in self._trimmed

    def given(self, tensor: Tensor) -> Encoding | None:
        """The encoding, if it is the model's own."""
        return self.encoding(tensor) if self._given(self.leads[tensor].leader) else None

    def _quantizers(self, tensor: Tensor) -> list[Encoding]:
        """The encodings to which the model quantizes it."""
        users = self.users[tensor]
        return [user.encoding for user in users if isinstance(user, Quantize) and user.encoding]

    def _given(self, tensor: Tensor) -> Encoding | None:
        users = self.users[tensor]
        given = self._quantizers(tensor)
        has_other_uses = len(given) < len(users) or tensor in self.outputs
        if not given or (has_other_uses and self.extremes):
            return None
        return max(given, key=lambda encoding: encoding.reach)

    def _calibrated(self, leader: Tensor, limits: Range) -> Encoding | None:
        if leader not in self.extremes:
            return None
        dtype, low, high = self._type_of(leader), 0.0, 0.0
        if self._covered(leader) == [leader] and (extremes := self.extremes[leader]).is_whole:
            below, above = (float(tail.max()) for tail in extremes.tails())
            if leader not in self.gains and (exact := Encoding.for_whole(dtype, -below, above)):
                return exact
        for tensor in self._covered(leader):
            extremes, factor = self.extremes[tensor], self.leads[tensor].factor
            gains = factor * np.asarray(self.gains.get(tensor, 1.0), np.float64)
            tails = [tail * gains for tail in extremes.tails()]
            ends = best_range(tails, extremes.rounded, dtype)
            if tensor is leader and dtype is I8 and (user := self.sole_user(leader)):
                whole, ends = ends, user.significant_range(*ends)
                self._trimmed.update([leader] if ends != whole else [])
            low, high = min(low, ends[0]), max(high, ends[1])
        return Encoding.covering(dtype, max(low, limits[0]), min(high, limits[1]))
