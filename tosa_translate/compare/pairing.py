"""Finds the tensors of two models that hold the same values, or were meant to."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable

from ..ir.dtypes import SHAPE
from ..ir.graph import Operator, Tensor
from .probing import Match, Prober, layouts
from .trace import Trace

_MOST_NEIGHBOURS = 64
FEWEST_FITTED = 8  # a line fits fewer points too well to say anything

# In dB: what a tensor must reach to be paired by its values alone.
_SAME_VALUES, _SAME_VALUES_ROUNDED = 60.0, 6.0
_BETTER, _CLEARLY_BETTER = 1.0, 6.0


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
        self.prober = Prober(derived, original)
        self.sizes = {tensor: original.size(tensor) for tensor in original.tensors}
        self.one_of_each_type = list({tensor.dtype: tensor for tensor in original.tensors}.values())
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
        if all(self._convincing(tensor, other) == math.inf for other in self.one_of_each_type):
            return expected
        stem = self.by_name.get(name.rpartition("_")[0]) if self.names_agree else None
        nearby = self._downstream([*nearest, *filter(None, [stem]), *placed])
        free = [t for t in nearby if t not in self.taken or (converts and not in_order)]
        found = self._best(tensor, free, in_order=in_order)
        if not (found and found.snr >= self._convincing(tensor, found.tensor)):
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
        found, seen = list(dict.fromkeys(anchors)), set(anchors)
        for tensor in found:
            if len(found) >= _MOST_NEIGHBOURS:
                break
            for child in self.original.children(tensor)[:_MOST_NEIGHBOURS]:
                if child not in seen:
                    seen.add(child)
                    found.append(child)
        return found[:_MOST_NEIGHBOURS]

    def _convincing(self, tensor: Tensor, other: Tensor) -> float:
        """The ratio from which they are paired by their values alone."""
        if not _is_quantized(tensor, other):
            is_rounded = min(tensor.dtype.bits, other.dtype.bits) < 32
            is_rounded = is_rounded and tensor.dtype != other.dtype
            return _SAME_VALUES_ROUNDED if is_rounded else _SAME_VALUES
        # A wide integer with no known scale is an accumulator, with a scale for each channel.
        is_activation = tensor.dtype.bits <= 16 and self.derived.size(tensor) >= FEWEST_FITTED
        return _SAME_VALUES_ROUNDED if is_activation or tensor in self.derived.scales else math.inf

    def _best(self, tensor: Tensor, candidates: list[Tensor], *, in_order: bool) -> Match | None:
        """The first that has its values, or else the closest. `in_order` rules transposes out."""
        size, shape = self.derived.size(tensor), self.derived.tensors[tensor].shape
        others = [other for other in dict.fromkeys(candidates) if self.sizes.get(other) == size]
        ratios, best = self.prober.ratios(tensor, others) if others else {}, None
        for other in others:
            for index, snr in enumerate(ratios[other][: 1 if in_order else None]):
                if best is None or snr > best.snr + _BETTER or snr >= _SAME_VALUES:
                    layout = layouts(shape, self.original.tensors[other].shape)[index]
                    best = Match(other, layout, snr)
                    if snr >= _SAME_VALUES:
                        return best
        return best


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
