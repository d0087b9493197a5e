"""Lists the operator tests. A test's content depends only on its name and the seed."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..ir.graph import Graph, Shape
from ..ir.opkind import OpKind
from ..ir.packing import Array
from . import error_conditions
from .extremes import ExtremeSampler, has_extremes
from .generators import GENERATORS, Capabilities, combinations, ranks
from .mutator import Mutator
from .sampler import PLAIN, Call, Sampler

_ONLY_RANK = 3
"""Of negative and extreme tests, which the rank makes no difference to."""


class OperatorCase(NamedTuple):
    call: Call
    number: int
    fault: str = ""
    is_extreme: bool = False  # its data has the values that break kernels

    @property
    def name(self) -> str:
        kind, types, shape, variant = self.call
        detail = f"error_{self.fault}" if self.fault else variant * (variant != PLAIN)
        sizes, extreme = "x".join(map(str, shape)) or "scalar", "extreme" * self.is_extreme
        words = kind, sizes, *types, detail, extreme, str(self.number)
        return f"{kind}/{'_'.join(filter(None, words)).lower()}"

    def make(self, seed: int) -> tuple[Graph, list[Array]]:
        """The graph, and the data of its inputs."""
        if self.is_extreme:
            sampler: Sampler = ExtremeSampler(seed, self.name, self.call)
        else:
            sampler = Sampler(seed, self.name)
        graph = sampler.builder.build(*GENERATORS[self.call.kind].make(sampler, self.call))
        if self.fault:
            error_conditions.FAULTS[self.fault].inject(Mutator(graph, sampler.arrays))
        return graph, sampler.arrays


class Selection(NamedTuple):
    """An empty filter lets everything pass."""

    seed: int
    sizes: tuple[int, int]
    max_elements: int
    repeats: int = 1
    operators: Collection[str] = ()
    types: Collection[str] = ()
    ranks: Collection[int] = ()
    shapes: Sequence[Shape] = ()  # in place of random ones
    capabilities: Capabilities = Capabilities()
    positive: bool = True
    negative: bool = True


def operator_cases(selection: Selection) -> Iterator[OperatorCase]:
    for kind in GENERATORS:
        if not selection.operators or kind in selection.operators:
            for case in _without_shapes(kind, selection):
                for number in range(selection.repeats):
                    yield from _with_shapes(case._replace(number=number), selection)


def _without_shapes(kind: OpKind, selection: Selection) -> Iterator[OperatorCase]:
    variants = GENERATORS[kind].variants
    for types in combinations(kind):
        if selection.types and not any(dtype in selection.types for dtype in types):
            continue
        calls = [Call(kind, types, (), variant) for variant in variants]
        supported = list(filter(selection.capabilities.supports, calls))
        if selection.positive:
            yield from (OperatorCase(call, 0) for call in supported)
            yield from (OperatorCase(c, 0, is_extreme=True) for c in supported if has_extremes(c))
        if selection.negative and calls[0] in supported:
            applying = (
                name for name, fault in error_conditions.FAULTS.items() if fault.applies(calls[0])
            )
            yield from (OperatorCase(calls[0], 0, name) for name in applying)


def _with_shapes(case: OperatorCase, selection: Selection) -> Iterator[OperatorCase]:
    allowed: Sequence[int] = ranks(case.call.kind)
    if selection.shapes:
        shapes = [shape for shape in dict.fromkeys(selection.shapes) if len(shape) in allowed]
    else:
        if (case.fault or case.is_extreme) and len(allowed) > 1:
            allowed = [_ONLY_RANK]
        shapes = [_random_shape(case, rank, selection) for rank in allowed]
    for shape in shapes:
        call = case.call._replace(shape=shape)
        is_large_enough = (
            len(shape) >= error_conditions.LEAST_RANK and min(shape) >= error_conditions.LEAST_SIZE
        )
        wanted = not selection.ranks or len(shape) in selection.ranks
        if wanted and (is_large_enough or not case.fault) and GENERATORS[call.kind].accepts(call):
            yield case._replace(call=call)


def _random_shape(case: OperatorCase, rank: int, selection: Selection) -> Shape:
    generator = random.Random(f"{selection.seed}/{case.name}/{rank}")
    least = error_conditions.LEAST_SIZE if case.fault else 1
    low, high = selection.sizes
    low = (low + high + 1) // 2 if case.is_extreme else low  # room for every extreme value
    sizes = [max(least, generator.randint(low, high)) for _ in range(rank)]
    while math.prod(sizes) > selection.max_elements and (largest := max(sizes)) > least:
        sizes[sizes.index(largest)] = max(least, largest // 2)
    if case.call.kind.endswith("fft2d"):
        sizes[1:] = [1 << size.bit_length() - 1 for size in sizes[1:]]
    return tuple(sizes)
