"""Random graphs: the operators' generators, applied to one another's results."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from ..ir.dtypes import BF16, BOOL, F16, F32, I8, I16, I32, DType
from ..ir.graph import Graph, Shape, Tensor
from ..ir.packing import Array
from ..ir.profiles import PRO_FP, PRO_INT
from . import structure
from .generators import GENERATORS, Capabilities, combinations, ranks
from .sampler import Call, Domain, Sampler

_MOST_ELEMENTS = 1024  # of a tensor that is used again
_MOST_NESTING = 2


class _Family(NamedTuple):
    capabilities: Capabilities
    input_types: tuple[DType, ...]
    counter_type: DType


_FAMILIES = {
    "int": _Family(Capabilities([PRO_INT], ()), (I8, I8, I16, I32), I32),
    "fp": _Family(Capabilities([PRO_FP], ()), (F32, F16), F32),
    "mixed": _Family(Capabilities(), (I8, I16, I32, F16, BF16, F32), I32),
}


class GraphCase(NamedTuple):
    family: str
    number: int
    fault: str = ""

    @property
    def name(self) -> str:
        return f"graph/graph_{self.family}_{self.number}"

    def make(self, seed: int) -> tuple[Graph, list[Array]]:
        """The graph, and the data of its inputs."""
        sampler = _GraphSampler(seed, self.name, self.family)
        return sampler.graph(), sampler.arrays


def graph_cases(count: int, profiles: Collection[str] | None) -> list[GraphCase]:
    """The families that keep within `profiles` take turns."""
    families = [
        name
        for name, family in _FAMILIES.items()
        if profiles is None
        or set(family.capabilities.profiles or (PRO_INT, PRO_FP)) <= set(profiles)
    ]
    return [GraphCase(families[i % len(families)], i // len(families)) for i in range(count)]


def _cannot_confine(family: str, dtype: DType) -> bool:
    """PRO-FP has some integer operators, but none that keeps an operand inside their domain."""
    return family == "fp" and dtype.category == "int"


@cache
def _calls(family: str, dtype: DType, rank: int, keeping_type: bool) -> list[list[Call]]:
    """For each operator that can follow such a tensor, its uses. They have no shape yet."""
    found = []
    for kind, generator in GENERATORS.items():
        if not (kind.columns and kind.inputs and kind.outputs and rank in ranks(kind)):
            continue
        calls = [
            Call(kind, types, (), variant)
            for types in combinations(kind)
            for variant in generator.variants
            if types[0] is dtype and not variant.endswith("_nan")  # NaN would swamp the outputs
        ]
        if _cannot_confine(family, dtype) and kind != "cast":
            continue
        if keeping_type:
            keeps = kind.traits.elementwise and kind != "cast" and kind.outputs[0].element.isupper()
            calls = [call for call in calls if keeps and call.types[-1] is dtype]
        if calls := list(filter(_FAMILIES[family].capabilities.supports, calls)):
            # Few tensors have the rank for a convolution, so those that do should often get one.
            found += [calls] * (4 if len(ranks(kind)) == 1 else 1)
    return found


class _GraphSampler(Sampler):
    """Here an operand is an earlier result, where there is one of its type and shape."""

    def __init__(self, seed: int, name: str, family: str) -> None:
        super().__init__(seed, name)
        self.family = family
        self.visible: list[Tensor] = []
        self.used: set[Tensor] = set()
        self.next: Tensor | None = None  # what the operator under way should work on
        self.depth = 0

    def graph(self) -> Graph:
        dtype = self.random.choice(_FAMILIES[self.family].input_types)
        rank = self.random.choice((1, 2, 3, 3, 4, 4, 4, 5))
        shape = tuple([self.between(1, 4 if rank == 5 else 6) for _ in range(rank)])
        self.visible.append(super().operand(dtype, shape))
        results: list[Tensor] = []
        for _ in range(self.between(6, 20)):
            # Mostly the newest, for depth; else any, so that the graph forks.
            tensor = self.visible[-1] if self.between(0, 3) else self.random.choice(self.visible)
            results += self._step(tensor, keeping_type=False)
        return self.builder.build(*[tensor for tensor in results if tensor not in self.used])

    def operand(self, dtype: DType, shape: Shape, domain: Domain | None = None) -> Tensor:
        fitting = [tensor for tensor in self.visible if tensor.type == (dtype, shape)]
        required = domain if domain and domain.required else None
        if required and _cannot_confine(self.family, dtype):
            return super().operand(dtype, shape, domain)
        if self.next and self.next.type == (dtype, shape):
            tensor, self.next = self.next, None
        elif fitting and self.between(0, 2):
            tensor = self.random.choice(fitting)
        else:
            return (super().operand if self.coin() else self.constant)(dtype, shape, domain)
        self.used.add(tensor)
        return self._within(tensor, required) if required else tensor

    def _within(self, tensor: Tensor, domain: Domain) -> Tensor:
        builder, dtype, (low, high, *_) = self.builder, tensor.dtype, domain
        if dtype.floating:
            return builder.clamp(tensor, low, high, nan_mode="IGNORE")
        if (low, high) == dtype.range:
            return tensor
        # Unlike a clamp, a mask does not turn most values into the same two.
        if low == 0 or -low >= high > 0 or -low == high + 1:
            return builder.bitwise_and(tensor, (1 << (int(high) + 1).bit_length() - 1) - 1)
        if dtype is I32:
            return builder.maximum(builder.minimum(tensor, high), low)
        return builder.clamp(tensor, low, high)

    def _step(self, tensor: Tensor, *, keeping_type: bool) -> tuple[Tensor, ...]:
        """One operator on `tensor`. With `keeping_type`, its last result is like `tensor`."""
        dtype, shape, choice = tensor.dtype, tensor.sizes, self.random.random()
        can_nest = self.depth < _MOST_NESTING and _calls(self.family, dtype, len(shape), True)
        results: tuple[Tensor, ...]
        if can_nest and choice < 0.14:
            self.used.add(tensor)
            results = self._branch(tensor) if choice < 0.07 else self._loop(tensor)
        else:
            call = self._call(dtype, shape, keeping_type)
            self.next = tensor
            results = GENERATORS[call.kind].make(self, call)
            self.next = None
        self.visible += [result for result in results if self._can_continue(result)]
        return results

    def _can_continue(self, tensor: Tensor) -> bool:
        rank = len(tensor.sizes)
        small = tensor.type.size <= _MOST_ELEMENTS
        return small and bool(_calls(self.family, tensor.dtype, rank, False))

    def _call(self, dtype: DType, shape: Shape, keeping_type: bool) -> Call:
        while True:
            calls = self.random.choice(_calls(self.family, dtype, len(shape), keeping_type))
            call = self.random.choice(calls)._replace(shape=shape)
            # A broadcast may shrink both operands, and then the region's work would be unused.
            if GENERATORS[call.kind].accepts(call) and not (
                self.depth and call.variant == "broadcast"
            ):
                return call

    def _chain(self, tensor: Tensor) -> Tensor:
        """The body of a region."""
        outer = len(self.visible)
        self.depth += 1
        for _ in range(self.between(1, 3)):
            tensor = self._step(tensor, keeping_type=True)[-1]
        self.depth -= 1
        del self.visible[outer:]
        return tensor

    def _branch(self, tensor: Tensor) -> tuple[Tensor, ...]:
        builder, condition = self.builder, self._condition(tensor)
        if self.coin():
            return builder.cond_if(condition, self._chain, self._chain, [tensor])
        return builder.cond_if(condition, lambda: self._chain(tensor), lambda: tensor)

    def _condition(self, tensor: Tensor) -> Tensor:
        """From the data where that is exact, so that rounding cannot choose another branch."""
        builder, rank = self.builder, len(tensor.sizes)
        if tensor.dtype not in (I8, I16, I32) or self.family != "int":
            return super().operand(BOOL, ())
        first = builder.slice(tensor, (0,) * rank, (1,) * rank) if rank else tensor
        return builder.cast(builder.bitwise_and(builder.reshape(first, ()), 1), BOOL)

    def _loop(self, tensor: Tensor) -> tuple[Tensor, ...]:
        counter_type, trips = _FAMILIES[self.family].counter_type, self.between(0, 4)
        return structure.counted_loop(self, counter_type, trips, tensor, self._chain)[1:]
