"""The ways to spend cycles on accuracy, from all in i8 to all in i16.

Convolutions and matrix products divide a network into *regions*. Inside one, changing the type
would cost a pass, so a region is narrow or wide as a whole. In a wide one, each *operand* of such a
layer is narrow, or wide, or wide with a narrow copy. For a given price of noise in cycles, each
region takes what costs least, and so the price alone says how wide the network is.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import I8, I16, I32, DType
from ...ir.graph import Operator, Tensor
from .choice import Planner
from .cycles import Cycles
from .layers.base import SHARING, Layer, Role, is_float
from .layers.elementwise import Binary
from .layers.tabulated import Table
from .layers.weighted import Product
from .plan import Plan, Widths

_PRICES = 0, 60  # the least and the greatest that matter, as powers of 2
_HALVINGS = 14
_CLEARLY_FASTER = 0.96


class Rung(NamedTuple):
    """A choice for some tensors, and what it is expected to cost."""

    cycles: float
    noise: float  # its share of the outputs' signal
    widened: tuple[Tensor, ...] = ()  # leaders
    copied: tuple[Tensor, ...] = ()

    @staticmethod
    def of_all(rungs: Sequence[Rung]) -> Rung:
        return Rung(
            sum(rung.cycles for rung in rungs),
            sum(rung.noise for rung in rungs),
            tuple(tensor for rung in rungs for tensor in rung.widened),
            tuple(tensor for rung in rungs for tensor in rung.copied),
        )


class _Region(NamedTuple):
    narrow: Rung
    wide: list[list[Rung]]  # for each operand, or other set of tensors of one type: its choices


class Ladder:
    """Without `wide_operands`, the graph's ends and all operands stay i8."""

    def __init__(
        self, planner: Planner, refined: frozenset[Operator] = frozenset(), *, wide_operands: bool
    ) -> None:
        self.planner, self.network, self.wide_operands = planner, planner.network, wide_operands
        self.refined, self._cycles = refined, Cycles(planner.preferences.speeds)
        self.narrowest = planner.usual_widths(I8)
        everything = Widths(dict.fromkeys(self.network.members, I16))
        self._narrow, self._wide = planner.plan(self.narrowest), planner.plan(everything)
        self._ends = {*self.network.graph.inputs, *self.network.outputs}
        layers = self.network.layers
        alike = _Partition(self.network.sharing)
        for tensor, sharing in self.network.sharing.items():
            alike.join([tensor, sharing.leader])
        for layer in layers:
            if layer.role in (Role.SELECTS, Role.AVERAGES):
                alike.join([*layer.inputs, layer.output])
            elif isinstance(layer, Product):
                alike.join(layer.inputs)
        families = alike.sets()
        for layer in layers:
            alike.join([] if layer.multiplies else [*layer.inputs, *layer.op.outputs])
        regions = defaultdict(list)
        for family in families:
            regions[alike.root(family[0])].append(family)
        self._regions = [self._region(each) for each in regions.values()]
        self.bottom = Rung.of_all([region.narrow for region in self._regions])
        self.top = self.at(2 ** _PRICES[1])

    def at(self, price: float) -> Rung:
        def cost(rung: Rung) -> float:
            return rung.cycles + price * rung.noise

        chosen = []
        for narrow, choices in self._regions:
            wide = [min(each, key=cost) for each in choices]
            chosen += wide if sum(map(cost, wide)) < cost(narrow) else [narrow]
        return Rung.of_all(chosen)

    def rungs(self) -> Iterator[Rung]:
        """For prices that double."""
        return (self.at(2.0**power) for power in range(*_PRICES))

    def within(self, noise: float) -> Rung:
        """The cheapest that is expected to have no more; or the top."""
        if self.bottom.noise <= noise:
            return self.bottom
        (low, high), best = map(float, _PRICES), self.top
        for _ in range(_HALVINGS):
            rung = self.at(2 ** (middle := (low + high) / 2))
            low, high, best = (low, middle, rung) if rung.noise <= noise else (middle, high, best)
        return best

    def plan(self, rung: Rung) -> Plan:
        dtypes = {**self.narrowest.dtypes, **dict.fromkeys(rung.widened, I16)}
        return self.planner.plan(Widths(dtypes, frozenset(rung.copied), self.refined))

    def beats_int16(self, rung: Rung) -> bool:
        """The estimate is rough where types are mixed, so there the lead must be clear."""
        is_pure = not rung.widened and I16 not in self.narrowest.dtypes.values()
        multiplies = any(layer.multiplies for layer in self.network.layers)
        return (is_pure and multiplies) or rung.cycles <= _CLEARLY_FASTER * self.cycles_of_int16

    @cached_property
    def cycles_of_int16(self) -> float:
        plan = self.planner.plan(self.planner.usual_widths(I16))
        return self._rung(self.network.sharing, plan).cycles

    def _region(self, families: Sequence[Sequence[Tensor]]) -> _Region:
        narrow = [self._rung(family, self._narrow) for family in families]
        return _Region(Rung.of_all(narrow), list(map(self._choices, families, narrow)))

    def _choices(self, family: Sequence[Tensor], narrow: Rung) -> list[Rung]:
        """In a region that is wide."""
        network = self.network
        leaders = tuple(tensor for tensor in family if tensor in network.members)
        readers = [user for tensor in family for user in network.users[tensor] if user.multiplies]
        wide = self._rung(family, self._wide)._replace(widened=leaders)
        is_end = not self._ends.isdisjoint(family)
        if not (readers or is_end):
            return [wide]
        members = set(family)
        conversions = sum(
            self._conversions(t, I8, lambda other: I8 if other in members else I16) for t in family
        )
        choices = [narrow._replace(cycles=narrow.cycles + conversions)]
        if is_end and not self.wide_operands:
            return choices
        if self.wide_operands and all(self.planner.takes_wide(user) for user in readers):
            choices.append(wide)
        operands = tuple(t for t in family if any(user.multiplies for user in network.users[t]))
        if operands and all(tensor in self.planner.statistics.extremes for tensor in operands):
            copied = self._rung(family, self._wide, operands)
            choices.append(copied._replace(widened=leaders, copied=operands))
        return choices

    def _rung(self, tensors: Iterable[Tensor], plan: Plan, copied: Sequence[Tensor] = ()) -> Rung:
        time = noise = 0.0
        for tensor in tensors:
            dtype, users = plan.encodings[tensor].dtype, self.network.users[tensor]
            noise += self._rounding_noise(tensor, plan)
            time += self._cycles.access(tensor, dtype) * (tensor in self.network.members)
            time += self._conversions(tensor, dtype, lambda other: plan.encodings[other].dtype) / 2
            for user in users:
                time += self._reading(user, tensor, I8 if user.multiplies and copied else dtype)
            if tensor in copied:
                balance = self.planner.equalizer.for_copy(tensor)
                time += self._cycles.narrow_copy(tensor, shifts=balance.shifts is not None)
                noise += balance.noise
            else:
                rounded = [user for user in users if user.op not in self.refined]
                noise += self.planner.equalizer.weight_noise(rounded, plan.gains.get(tensor, 1.0))
        return Rung(time, noise if math.isfinite(noise) else 0.0)

    def _conversions(
        self, tensor: Tensor, dtype: DType, dtype_of: Callable[[Tensor], DType]
    ) -> float:
        """Between it and its neighbours of the other type. Most layers cannot mix the two."""
        network, time = self.network, 0.0
        for layer in filter(None, [network.producers.get(tensor), *network.users[tensor]]):
            is_binary = isinstance(layer, Binary) and tensor in layer.inputs
            sides = layer.inputs if is_binary else [*layer.inputs, *layer.op.outputs]
            if any(is_float(other) and dtype_of(other) is not dtype for other in sides):
                if is_binary:
                    time += 2 * self._cycles.converting(layer.output, I32)
                elif isinstance(layer, Table) or layer.role in SHARING:
                    time += self._cycles.converting(tensor, I16)
        return time

    def _rounding_noise(self, tensor: Tensor, plan: Plan) -> float:
        producer, encoding = self.network.producers.get(tensor), plan.encodings[tensor]
        extremes = self.planner.statistics.extremes.get(self.network.sharing[tensor].leader)
        if (extremes and extremes.is_whole and encoding.scale <= 1) or (
            producer and producer.is_exact_in(plan.encodings)
        ):
            return 0.0
        sensitivity = self.planner.sensitivity.rounded.get(tensor, np.zeros(1))
        gains = plan.gains.get(tensor, np.ones(1))
        weighed = sensitivity / gains**2 if gains.ndim == 1 else sensitivity * np.mean(gains**-2.0)
        return float(encoding.scale**2 / 12 * weighed.sum())

    def _reading(self, user: Layer, tensor: Tensor, dtype: DType) -> float:
        """This input's share of the layer's time."""
        time = self._cycles.computing(user, dtype) / len(user.inputs)
        return time + self._cycles.access(tensor, dtype) * (
            time > 0 and not isinstance(user, Table)
        )


class _Partition:
    """Of the float tensors into sets, which grow by joining."""

    def __init__(self, tensors: Mapping[Tensor, object]) -> None:
        self._parents = {tensor: tensor for tensor in tensors}

    def root(self, tensor: Tensor) -> Tensor:
        while (parent := self._parents[tensor]) is not tensor:
            self._parents[tensor] = self._parents[parent]
            tensor = parent
        return tensor

    def join(self, tensors: Iterable[Tensor]) -> None:
        roots = [self.root(tensor) for tensor in tensors if tensor in self._parents]
        self._parents.update((root, roots[0]) for root in roots)

    def sets(self) -> list[list[Tensor]]:
        found = defaultdict(list)
        for tensor in self._parents:
            found[self.root(tensor)].append(tensor)
        return list(found.values())
