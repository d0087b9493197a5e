"""Where the folding of the Vulkan converter changes a result.

The converter runs MLIR's canonicalizer, and drops `identity`. If two outputs are then one value, or
one of several is an input, the graph gives zeros without a word, or the runner crashes. A few folds
are wrong in themselves, too. This module over-estimates what the canonicalizer can do.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ...ir import elements
from ...ir.dtypes import I8, I16
from ...ir.graph import Graph, Operator, Tensor, TensorType

_NEUTRAL = {"add": (0,), "sub": (0,), "mul": (0, 1), "intdiv": (0, 1)}
"""The constants with which the result is an operand."""

_CANCELS_IN_PAIRS = ("abs", "negate", "reciprocal")
_COMPARISONS = ("equal", "greater", "greater_equal")
_VANISHES_IF_SAME_TYPE = ("avg_pool2d", "max_pool2d", "resize")


class _Folding:
    """`sources` has for a tensor the operands that it may be replaced by, at once or in a chain.

    `first_source` has the far end of such a chain. `constant` and `negated` have the tensors that
    may turn out to be a constant, and the result of a negate.
    """

    def __init__(self, graph: Graph) -> None:
        self.sources: dict[Tensor, list[Tensor]] = {}
        self.constant: set[Tensor] = set()
        self.first_source: dict[Tensor, Tensor] = {}
        self.negated: set[Tensor] = set()
        self._counts = Counter(op.kind for op in graph.operators)
        for op in graph.operators:
            if op.kind.traits.constant:
                self.constant.update(op.outputs)
            elif len(op.outputs) == 1 and op.inputs:
                if sources := self._sources(op):
                    self.sources[op.outputs[0]] = sources
                if self._may_be_constant(op) or not self.constant.isdisjoint(sources):
                    self.constant.add(op.outputs[0])
                if sources and op.kind not in _NEUTRAL:
                    self.first_source[op.outputs[0]] = self.first_source.get(sources[0], sources[0])
                if op.kind == "negate" or not self.negated.isdisjoint(sources):
                    self.negated.add(op.outputs[0])

    def _sources(self, op: Operator) -> list[Tensor]:
        kind, first = op.kind, op.inputs[:1]
        if kind.traits.moves_data and kind not in ("gather", "scatter"):
            return op.inputs if kind == "concat" else first
        if kind in _NEUTRAL:
            neutral = [tensor for tensor in op.inputs[:2] if self._may_be_neutral(op, tensor)]
            is_shifted = kind == "mul" and op.inputs[2].data and any(op.inputs[2].data.read())
            folds = neutral or (is_shifted and not self.constant.isdisjoint(op.inputs[:2]))
            return op.inputs[:2] if folds else []
        if kind == "select":
            folds_away = op.inputs[0] in self.constant or self._may_be_one(*op.inputs[1:])
            return op.inputs[1:] if folds_away else []
        if kind.traits.reduces or kind in _VANISHES_IF_SAME_TYPE:
            pixels = first[0].sizes[1:3]
            is_one_pixel = (1, 1) in (op.attributes.get("kernel", (1, 1)), pixels)
            return first if is_one_pixel and first[0].type == op.outputs[0].type else []
        is_paired = kind in _CANCELS_IN_PAIRS and self._counts[kind] > 1
        return first if kind == "cast" or is_paired or (kind == "clamp" and _is_open(op)) else []

    def _may_be_neutral(self, op: Operator, tensor: Tensor) -> bool:
        if tensor.data is None:
            return tensor in self.constant
        first = bytes(next(iter(tensor.data.pieces(8))))
        return elements.unpack(tensor.dtype, first, 1)[0] in _NEUTRAL[op.kind]

    def _may_be_one(self, a: Tensor, b: Tensor) -> bool:
        return a is b or (a.type == b.type and (a in self.sources or b in self.sources))

    def _may_be_constant(self, op: Operator) -> bool:
        kind, shape = op.kind, op.inputs[0].shape
        if kind.traits.gives_index:
            return bool(shape and shape[op.attributes["axis"]] == 1)
        if kind == "equal" and self._may_be_one(*op.inputs):
            return True
        folds = kind in (*_NEUTRAL, *_COMPARISONS, "reciprocal") or kind.traits.reduces
        return folds and self.constant.issuperset(op.inputs)

    def values(self, tensor: Tensor) -> set[Tensor | TensorType]:
        """All that it may become. A type stands for any constant of that type."""
        reached, pending = {tensor}, [tensor]
        while pending:
            pending += (new := set(self.sources.get(pending.pop(), ())) - reached)
            reached |= new
        alike = {other for other in reached if other.type == tensor.type}
        return {*alike, tensor.type} if tensor in self.constant else {*alike}


def _is_zero(tensor: Tensor) -> bool:
    """Whether it is a constant of zeros. Reading stops at the first other value."""
    return bool(tensor.data and not any(bytes(each).strip(b"\0") for each in tensor.data.chunks()))


def _is_open(clamp: Operator) -> bool:
    """Whether its bounds leave every finite value as it is."""
    dtype, low, high = clamp.inputs[0].dtype, *map(clamp.attributes.get, ("min_val", "max_val"))
    if not dtype.floating:
        return (low, high) == dtype.range
    largest = elements.from_bits(dtype, elements.to_bits(dtype, inf) - 1)
    return bool(clamp.attributes["min_val"] <= -largest <= largest <= clamp.attributes["max_val"])


def _removes_only_nan(clamp: Operator) -> bool:
    return [*map(clamp.attributes.get, ("min_val", "max_val", "nan_mode"))] == [-inf, inf, "IGNORE"]


def lost_outputs(graph: Graph) -> dict[int, str]:
    """The position of each output that needs an operator of its own, and what it may become."""
    if len(graph.outputs) < 2:
        return {}
    folding, lost = _Folding(graph), {}
    inputs = set(graph.inputs)
    # An input that is returned through a mere identity, as a finished graph has it, does work.
    copies = {
        op.outputs[0] for op in graph.operators if op.kind == "identity" and op.inputs[0] in inputs
    }
    taken: dict[Tensor | TensorType, int] = {}
    for index, tensor in enumerate(graph.outputs):
        if tensor in inputs or (tensor in copies and tensor not in taken):
            taken[tensor] = index
            continue
        values = folding.values(tensor)
        if not inputs.isdisjoint(values):
            lost[index] = "an input"
        elif earlier := [taken[value] for value in values if value in taken]:
            lost[index] = f"output {min(earlier)}"
        else:
            taken |= dict.fromkeys(values, index)
    return lost


class WrongFold(NamedTuple):
    """`operand` is the one that the converter must not look through; None if none helps."""

    op: Operator
    operand: int | None
    consequence: str


def wrong_folds(graph: Graph) -> Iterator[WrongFold]:
    folding = _Folding(graph)
    for op in graph.operators:
        is_narrow = bool(op.inputs) and op.inputs[0].dtype in (I8, I16)
        if op.kind == "negate" and is_narrow and op.inputs[0] in folding.negated:
            yield WrongFold(op, 0, "cancels it with the negate before, though both saturate")
        elif op.kind == "mul" and is_narrow and folding.constant.issuperset(op.inputs):
            yield WrongFold(op, 0, "multiplies these constants in too few bits")
        elif op.kind == "mul" and op.inputs[0].dtype.floating:
            factors = [folding.first_source.get(tensor, tensor) for tensor in op.inputs[:2]]
            for index in (i for i, factor in enumerate(factors) if _is_zero(factor)):
                yield WrongFold(op, index, "takes infinity or NaN times 0 for 0")
        elif op.kind == "clamp" and _removes_only_nan(op):
            yield WrongFold(op, None, "removes it, though it replaces NaN")
