"""Which tests there are. A test's name says all that, with the seed, decides its content."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..graph import Graph, Shape
from ..ops.kinds import OpKind
from ..packing import Array
from . import faults, recipes
from .draw import PLAIN, Call, Draw
from .recipes import RECIPES, Offer
from .subject import Subject

_NEGATIVE_RANK = 3


class OperatorCase(NamedTuple):
    call: Call
    number: int
    fault: str = ""

    @property
    def name(self) -> str:
        kind, types, shape, variant = self.call
        detail = f"error_{self.fault}" if self.fault else variant * (variant != PLAIN)
        words = kind, "x".join(map(str, shape)) or "scalar", *types, detail, str(self.number)
        return f"{kind}/{'_'.join(filter(None, words)).lower()}"

    def make(self, seed: int) -> tuple[Graph, list[Array]]:
        """The graph, and the data of its inputs."""
        draw = Draw(seed, self.name)
        graph = draw.builder.build(*RECIPES[self.call.kind].make(draw, self.call))
        if self.fault:
            faults.FAULTS[self.fault].spoil(Subject(graph, draw.arrays))
        return graph, draw.arrays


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
    offer: Offer = Offer()
    positive: bool = True
    negative: bool = True


def operator_cases(selection: Selection) -> Iterator[OperatorCase]:
    for kind in RECIPES:
        if not selection.operators or kind in selection.operators:
            for call, fault in _plans(kind, selection):
                for number in range(selection.repeats):
                    yield from _with_shapes(OperatorCase(call, number, fault), selection)


def _plans(kind: OpKind, selection: Selection) -> Iterator[tuple[Call, str]]:
    """Calls that have no shape yet, each with a fault or none."""
    variants = RECIPES[kind].variants
    for types in recipes.combinations(kind):
        if selection.types and not any(dtype in selection.types for dtype in types):
            continue
        calls = [Call(kind, types, (), variant) for variant in variants]
        if selection.positive:
            yield from ((call, "") for call in calls if selection.offer.covers(call))
        if selection.negative and selection.offer.covers(calls[0]):
            yield from ((calls[0], n) for n, f in faults.FAULTS.items() if f.applies(calls[0]))


def _with_shapes(case: OperatorCase, selection: Selection) -> Iterator[OperatorCase]:
    ranks: Sequence[int] = recipes.ranks(case.call.kind)
    if selection.shapes:
        shapes = [shape for shape in dict.fromkeys(selection.shapes) if len(shape) in ranks]
    else:
        ranks = [_NEGATIVE_RANK] if case.fault and len(ranks) > 1 else ranks
        shapes = [_random_shape(case, rank, selection) for rank in ranks]
    for shape in shapes:
        call = case.call._replace(shape=shape)
        roomy = len(shape) >= faults.LEAST_RANK and min(shape) >= faults.LEAST_SIZE
        wanted = not selection.ranks or len(shape) in selection.ranks
        if wanted and (roomy or not case.fault) and RECIPES[call.kind].suits(call):
            yield case._replace(call=call)


def _random_shape(case: OperatorCase, rank: int, selection: Selection) -> Shape:
    chance = random.Random(f"{selection.seed}/{case.name}/{rank}")
    least = faults.LEAST_SIZE if case.fault else 1
    sizes = [max(least, chance.randint(*selection.sizes)) for _ in range(rank)]
    while math.prod(sizes) > selection.max_elements and (largest := max(sizes)) > least:
        sizes[sizes.index(largest)] = max(least, largest // 2)
    if case.call.kind.endswith("fft2d"):
        sizes[1:] = [1 << size.bit_length() - 1 for size in sizes[1:]]
    return tuple(sizes)
