"""Finds the tensors of two models that hold the same values, or were meant to."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from ..ir.dtypes import SHAPE
from ..ir.graph import Operator, Shape, Tensor
from ..ir.packing import Array
from .difference import Difference, LinearFit, Tolerance, fit_for
from .trace import Trace

_PROBED = 2048
"""The elements by which a candidate is judged."""

_MOST_NEIGHBOURS = 64
_MOST_AXES, _MOST_LAYOUTS = 6, 24
_FEWEST_FITTED = 8  # a line fits fewer points too well to say anything

# In dB: what a tensor must reach to be paired by its values alone.
_SAME_VALUES, _SAME_VALUES_ROUNDED = 60.0, 6.0
_BETTER, _CLEARLY_BETTER, _EXACT = 1.0, 6.0, 300.0


class Layout(NamedTuple):
    """How the elements of one tensor come into the order of another."""

    view: Shape  # what it is reshaped to first
    perms: tuple[int, ...]  # none for a plain reshape

    def applied(self, array: Array, shape: Shape) -> Array:
        if self.perms and array.size == math.prod(self.view):
            array = array.reshape(self.view).transpose(self.perms)
        return array.reshape(shape) if array.size == math.prod(shape) else array

    def channels(self, shape: Shape, target: Shape) -> Array:
        """For each element in the new order, where it was along the last axis of `shape`."""
        last = np.arange(shape[-1], dtype=np.int32) if shape else np.int32(0)
        return self.applied(np.broadcast_to(last, shape), target)


class Match(NamedTuple):
    """A tensor of the original model, and the layout that brings the derived tensor to it."""

    tensor: Tensor
    layout: Layout
    snr: float


def pair_tensors(derived: Trace, original: Trace, *, same_source: bool) -> dict[Tensor, Match]:
    """For each tensor of the `derived` model that has a counterpart, by one run of both.

    A counterpart has the tensor's name, or comes from the same place, or is the same operator's
    result on paired operands. If none of those has its values, the operator may have been folded
    into a neighbour, so the tensors nearby are tried too.
    """
    return _Pairing(derived, original, same_source).run()


class _Pairing:
    def __init__(self, derived: Trace, original: Trace, same_source: bool) -> None:
        self.derived, self.original, self.same_source = derived, original, same_source
        self.matches: dict[Tensor, Match] = {}
        self.taken: set[Tensor] = set()
        self.nearest: dict[Tensor, list[Tensor]] = {}  # of it, or else of its nearest ancestors
        self.by_name = {tensor.name or "": tensor for tensor in original.tensors}
        # Names are numbered in order, so one more operator shifts all that follow.
        self.names_agree = all(
            derived.size(tensor) == original.size(self.by_name[tensor.name])
            for tensor in derived.tensors
            if tensor.name in self.by_name
        )
        self.by_place: dict[Hashable, list[Tensor]] = defaultdict(list)
        for tensor in original.tensors:
            if (place := self._place(original, tensor)) is not None:
                self.by_place[place].append(tensor)

    def run(self) -> dict[Tensor, Match]:
        ours, theirs = self.derived.graph, self.original.graph
        ports = dict(zip(ours.inputs, theirs.inputs, strict=False))  # one may have state too
        ports |= zip(ours.outputs, theirs.outputs, strict=False)
        for tensor in self.derived.tensors:
            above = (t for p in self.derived.parents(tensor) for t in self.nearest.get(p, ()))
            nearest = list(dict.fromkeys(above))[:4]
            if tensor in ports:
                match = self._best(tensor, [ports[tensor]], in_order=True)
            else:
                match = self._find(tensor, nearest) if tensor in self.derived.producer else None
            if match:
                self.matches[tensor], nearest = match, [match.tensor]
                self.taken.add(match.tensor)
            self.nearest[tensor] = nearest
        return self.matches

    def _place(self, trace: Trace, tensor: Tensor) -> Hashable:
        if (op := trace.producer.get(tensor)) is None:
            return None
        return op.origin if self.same_source else trace.graph.origins.label(op.origin)

    def _find(self, tensor: Tensor, nearest: list[Tensor]) -> Match | None:
        op, name = self.derived.producer[tensor], tensor.name or ""
        placed = self.by_place.get(self._place(self.derived, tensor), [])[:_MOST_NEIGHBOURS]
        named = [self.by_name[name]] if self.names_agree and name in self.by_name else []
        converts = only_converts(op)
        alike = [] if converts else self._alike(op, tensor, placed + self._next(nearest))
        # A tensor with another's name and shape has its layout too, unless a transpose is wrong.
        in_order = any(other.shape == tensor.shape for other in named)
        expected = self._best(tensor, named + alike, in_order=in_order)
        if expected and expected.snr >= _SAME_VALUES:
            return expected
        stem = self.by_name.get(name.rpartition("_")[0]) if self.names_agree else None
        nearby = self._downstream([*nearest, *filter(None, [stem]), *placed])
        free = [t for t in nearby if t not in self.taken or (converts and not in_order)]
        found = self._best(tensor, free, in_order=in_order)
        if not (found and self._convinces(tensor, found)):
            return expected
        return expected if expected and found.snr <= expected.snr + _CLEARLY_BETTER else found

    def _alike(self, op: Operator, tensor: Tensor, candidates: list[Tensor]) -> list[Tensor]:
        """The results of the same kind of operator, which are not paired yet."""
        producer, index = self.original.producer, op.outputs.index(tensor)
        return [
            other
            for other in candidates
            if other not in self.taken
            and (twin := producer.get(other))
            and (twin.kind, twin.outputs.index(other)) == (op.kind, index)
            and other.dtype.category == tensor.dtype.category
        ]

    def _next(self, tensors: list[Tensor]) -> list[Tensor]:
        """What is computed from them next, after any casts and changes of layout."""
        found = [child for tensor in tensors for child in self.original.children(tensor)]
        for tensor in itertools.islice(found, _MOST_NEIGHBOURS):
            if only_converts(self.original.producer[tensor]):
                found += self.original.children(tensor)
        return found[:_MOST_NEIGHBOURS]

    def _downstream(self, anchors: list[Tensor]) -> list[Tensor]:
        found = list(dict.fromkeys(anchors))
        for tensor in itertools.islice(found, _MOST_NEIGHBOURS):
            found += [child for child in self.original.children(tensor) if child not in found]
        return found[:_MOST_NEIGHBOURS]

    def _convinces(self, tensor: Tensor, match: Match) -> bool:
        if not _is_quantized(tensor, match.tensor):
            is_rounded = min(tensor.dtype.bits, match.tensor.dtype.bits) < 32
            is_rounded = is_rounded and tensor.dtype != match.tensor.dtype
            return match.snr >= (_SAME_VALUES_ROUNDED if is_rounded else _SAME_VALUES)
        if tensor in self.derived.scales:
            return match.snr >= _SAME_VALUES_ROUNDED
        # A wide integer with no known scale is an accumulator, with a scale for each channel.
        is_activation = tensor.dtype.bits <= 16 and self.derived.size(tensor) >= _FEWEST_FITTED
        return is_activation and match.snr >= _SAME_VALUES_ROUNDED

    def _best(self, tensor: Tensor, candidates: list[Tensor], *, in_order: bool) -> Match | None:
        """The first that has its values, or else the closest. `in_order` rules transposes out."""
        size, best = self.derived.size(tensor), None
        for other in dict.fromkeys(candidates):
            if other in self.original.tensors and self.original.size(other) == size:
                for match in itertools.islice(self._probe(tensor, other), 1 if in_order else None):
                    if match.snr >= _SAME_VALUES:
                        return match
                    best = match if best is None or match.snr > best.snr + _BETTER else best
        return best

    def _probe(self, tensor: Tensor, other: Tensor) -> Iterator[Match]:
        """How well they agree in each layout that could relate them."""
        ours, theirs = self.derived.array(tensor), self.original.array(other)
        picked = np.arange(min(ours.size, _PROBED))
        if ours.size > _PROBED:
            picked = picked * 2654435761 % ours.size  # a prime, so that they scatter
        expected = self.original.numbers(other, theirs.reshape(-1)[picked], like=tensor)
        for layout in _layouts(ours.shape, theirs.shape):
            moved = ours.reshape(layout.view).transpose(layout.perms) if layout.perms else ours
            got = self.derived.numbers(tensor, moved.flat[picked], like=other)
            if needs_fit(got, expected):
                channel = layout.channels(ours.shape, theirs.shape).flat[picked]
                yield Match(other, layout, _explained(got, expected, ours.shape, channel))
            else:
                yield Match(other, layout, _snr(got, expected))


def comparable(
    got: Array, expected: Array, fit: LinearFit, channel: Array | int = 0
) -> tuple[Array, Array]:
    """Where integers of no known scale meet real numbers, they get the scale that fits best."""
    if got.shape == expected.shape and needs_fit(got, expected):
        if got.dtype.kind != "f":
            return fit.fitted(got, expected, channel), expected
        return got, fit.fitted(expected, got, channel)
    return got, expected


def needs_fit(got: Array, expected: Array) -> bool:
    return sorted([got.dtype.kind, expected.dtype.kind]) in (["f", "i"], ["f", "u"])


def _snr(got: Array, expected: Array) -> float:
    difference = Difference(Tolerance())
    difference.add(got, expected)
    return difference.snr


def _explained(got: Array, expected: Array, shape: Shape, channel: Array) -> float:
    """In dB, what a fit gains over the mean alone, which any two tensors would reach."""
    flat = (np.zeros_like(x) if x.dtype.kind != "f" else x for x in (got, expected))
    fitted, by_mean = (
        min(_snr(*comparable(a, b, fit_for(shape, got.size), channel)), _EXACT)
        for a, b in ((got, expected), flat)
    )
    return fitted - max(by_mean, 0)


def _is_quantized(tensor: Tensor, other: Tensor) -> bool:
    return {tensor.dtype.category, other.dtype.category} == {"int", "float"}


def only_converts(op: Operator) -> bool:
    """Whether its result has its operand's values, in another type or another order."""
    if op.kind == "cast":
        return True
    is_unary = sum(tensor.dtype is not SHAPE for tensor in op.inputs) == 1
    return (
        op.kind.traits.moves_data and is_unary and op.inputs[0].type.size == op.outputs[0].type.size
    )


def _layouts(shape: Shape, target: Shape) -> Iterator[Layout]:
    """A reshape, and the transposes before or after one."""
    yield Layout((), ())
    ours, theirs = (tuple(size for size in sizes if size != 1) for sizes in (shape, target))
    if (rank := max(len(ours), len(theirs))) > _MOST_AXES:
        return
    orders = list(itertools.permutations(range(rank)))[1:]
    if len(ours) < rank:
        views = [tuple(theirs[perms.index(axis)] for axis in range(rank)) for perms in orders]
        yield from map(Layout, views[:_MOST_LAYOUTS], orders)
        return
    if sorted(ours) == sorted(theirs):
        orders = [perms for perms in orders if tuple(ours[axis] for axis in perms) == theirs]
    yield from (Layout(ours, perms) for perms in orders[:_MOST_LAYOUTS])
