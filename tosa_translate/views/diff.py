"""Compares two graphs by structure and data. Names and the order of operators do not count.

Each value gets a number that stands for all that it is computed from. Two graphs are equal if they
have the same operators, outputs and final variables by those numbers.
"""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterator

from .. import nesting
from ..dtypes import SHAPE
from ..errors import brief
from ..graph import Block, Graph, Operator, Tensor, numbers
from ..ops.table import VARIABLE_READ, VARIABLE_WRITE

MOST_DIFFERENCES = 10


def _digest(tensor: Tensor) -> bytes:
    digest = hashlib.sha256()
    for data in filter(None, (tensor.data, tensor.scale_data)):
        for chunk in data.chunks():
            digest.update(chunk)
    return digest.digest()


def _attributes(op: Operator) -> dict[str, str]:
    return {a.name: repr(op.attributes[a.name]) for a in op.kind.attributes if a.type != "symbol"}


class _Numbered:
    def __init__(self, graph: Graph, numbers: dict[Hashable, int]) -> None:
        self.graph, self._numbers = graph, numbers
        self.of: dict[Tensor | Operator | Block, int] = {}
        self.makers: dict[Tensor, Operator] = {}
        self.order: dict[Operator, int] = {}
        self.initial = {s: self._number(t.type, _digest(t)) for s, t in graph.variables.items()}
        nesting.run(self._block(graph.main, dict(self.initial), set()))

    def _number(self, *parts: Hashable) -> int:
        return self._numbers.setdefault(parts, len(self._numbers))

    def _block(self, block: Block, state: dict[str, int], written: set[str]) -> nesting.Task:
        """`state` has a number for what each variable holds."""
        of = self.of
        for index, tensor in enumerate(block.inputs):
            of[tensor] = self._number("input", index, tensor.type)
        for op in block.operators:
            self.order[op], changed = len(self.order), set[str]()
            for region in op.regions:
                yield self._block(region, dict(state), changed)
            symbol = op.attributes["name"] if op.kind in (VARIABLE_READ, VARIABLE_WRITE) else None
            results = [(t.type, t.data and _digest(t)) for t in op.outputs]
            sources = [of[tensor] for tensor in op.inputs] + [of[region] for region in op.regions]
            held = None if symbol is None else state[symbol]
            of[op] = self._number(op.kind, *_attributes(op).items(), *results, *sources, held)
            for index, tensor in enumerate(op.outputs):
                of[tensor], self.makers[tensor] = self._number(of[op], index), op
            for name in changed | ({symbol} if op.kind is VARIABLE_WRITE and symbol else set()):
                state[name] = self._number("written", of[op], state[name])
                written.add(name)
        ports = tuple(of[tensor] for tensor in block.inputs), tuple(of[t] for t in block.outputs)
        of[block] = self._number(*ports, frozenset(of[op] for op in computing(block)))

    def describe(self, tensor_or_op: Tensor | Operator) -> str:
        op = self.makers.get(tensor_or_op) if isinstance(tensor_or_op, Tensor) else tensor_or_op
        if op is None:
            return f"the input {brief(getattr(tensor_or_op, 'name', ''))}"
        file, line, column, _ = self.graph.origins.place(op.origin)
        name = f" {brief(op.outputs[0].name)}" if op.outputs else ""
        return f"{op.kind.upper()}{name} at {f'{file}:{line}:{column}' if line else file}"


def computing(block: Block) -> list[Operator]:
    """A constant counts only through its uses."""
    return [op for op in block.operators if not (op.outputs and op.outputs[0].is_constant)]


def differences(first: Graph, second: Graph) -> list[str]:
    """Empty if the graphs are equal; else the earliest places where they part."""
    shared: dict[Hashable, int] = {}
    a, b = _Numbered(first, shared), _Numbered(second, shared)
    if a.of[first.main] == b.of[second.main]:
        return []
    search = _Search(a, b)
    nesting.run(search.blocks(first.main, second.main, None))
    found = [text for _, text in sorted(search.found, key=lambda item: item[0])]
    more = [f"and {len(found) - MOST_DIFFERENCES} more"] * (len(found) > MOST_DIFFERENCES)
    return found[:MOST_DIFFERENCES] + more or ["the order in which variables are read and written"]


class _Search:
    """Goes back from the outputs, through both graphs in step, as far as they differ."""

    def __init__(self, a: _Numbered, b: _Numbered) -> None:
        self.a, self.b = a, b
        self.found: list[tuple[int, str]] = []
        self.seen: set[Operator] = set()

    def blocks(self, x: Block, y: Block, owner: Operator | None) -> nesting.Task:
        a, b = self.a, self.b
        where, rank = (f"in {a.describe(owner)}, ", a.order[owner]) if owner else ("", -1)
        for side, these, those in ("inputs", x.inputs, y.inputs), ("outputs", x.outputs, y.outputs):
            if [t.type for t in these] != [t.type for t in those]:
                spelt = (brief(", ".join(str(t.type) for t in ts), 300) for ts in (these, those))
                self.found.append(
                    (rank, "{}the {} differ: ({}) against ({})".format(where, side, *spelt))
                )
        count = len(self.found)
        for this, that in zip(x.outputs, y.outputs, strict=False):
            yield self.tensors(this, that, None)
        only_x, only_y = self._unmatched(x, a, y, b), self._unmatched(y, b, x, a)
        for p, q in zip(only_x, only_y, strict=False):  # what no output depends on
            yield self.operators(p, q, None)
        if len(self.found) == count:
            for own, extra in (a, only_x[len(only_y) :]), (b, only_y[len(only_x) :]):
                self.found += [
                    (own.order[op], f"{own.describe(op)} has no partner") for op in extra
                ]

    def _unmatched(
        self, block: Block, own: _Numbered, other: Block, theirs: _Numbered
    ) -> list[Operator]:
        there = {theirs.of[op] for op in other.operators}
        used = set(block.outputs).union(*(op.inputs for op in block.operators))
        return [
            op for op in computing(block) if own.of[op] not in there and used.isdisjoint(op.outputs)
        ]

    def tensors(self, x: Tensor, y: Tensor, user: Operator | None) -> nesting.Task:
        if self.a.of[x] == self.b.of[y]:
            return
        p, q = self.a.makers.get(x), self.b.makers.get(y)
        if p and q and self.a.of[p] != self.b.of[q]:
            yield self.operators(p, q, user)
        elif p or q or x.type == y.type:
            self._note(x, y, user, "another value is used")

    def operators(self, p: Operator, q: Operator, user: Operator | None) -> nesting.Task:
        if p in self.seen:
            return
        self.seen.add(p)
        a, b = self.a, self.b
        if (p.kind, len(p.inputs)) != (q.kind, len(q.inputs)):
            self._note(p, q, user, "the operators differ")
            if len(p.inputs) != len(q.inputs):
                return
        pairs = [(x, y) for x, y in zip(p.inputs, q.inputs, strict=True) if a.of[x] != b.of[y]]
        regions = [(x, y) for x, y in zip(p.regions, q.regions, strict=False) if a.of[x] != b.of[y]]
        if p.kind == q.kind and (details := list(_details(p, q, bool(pairs or regions)))):
            self._note(p, q, user, "; ".join(details))
        yield from (self.tensors(x, y, p) for x, y in pairs)
        yield from (self.blocks(x, y, p) for x, y in regions)

    def _note(
        self, x: Tensor | Operator, y: Tensor | Operator, user: Operator | None, what: str
    ) -> None:
        lines = [what, f"  first:  {self.a.describe(x)}", f"  second: {self.b.describe(y)}"]
        is_constant = isinstance(x, Tensor) or not x.inputs
        lines += [f"  used by {self.a.describe(user)}"] if user and is_constant else []
        op = user if is_constant else x
        self.found.append((self.a.order[op] if isinstance(op, Operator) else 0, "\n".join(lines)))


def _details(p: Operator, q: Operator, has_other_sources: bool) -> Iterator[str]:
    """What differs in the operators themselves, and not only in what they are given."""
    theirs = _attributes(q)
    changed = {name: value for name, value in _attributes(p).items() if value != theirs[name]}
    yield from (
        f"{name} is {brief(value)} against {brief(theirs[name])}" for name, value in changed.items()
    )
    if changed or has_other_sources:
        return
    types = [", ".join(str(tensor.type) for tensor in op.outputs) for op in (p, q)]
    if types[0] != types[1]:
        yield f"the result is {brief(types[0])} against {brief(types[1])}"
    elif p.outputs and p.outputs[0].is_constant:
        yield _data_difference(p.outputs[0], q.outputs[0])
    else:
        yield "the variable holds another value"


def _data_difference(x: Tensor, y: Tensor) -> str:
    if x.dtype is SHAPE or x.type.size <= 4:
        this, that = (brief(list(numbers(tensor) or ())) for tensor in (x, y))
        return f"the constant is {this} against {that}"
    import numpy as np

    from ..packing import unpack

    assert x.data and y.data
    count, largest = 0, 0.0
    for pieces in zip(x.data.pieces(), y.data.pieces(), strict=True):
        these, those = (unpack(x.dtype.element, piece) for piece in pieces)
        differs = these.view(f"u{these.itemsize}") != those.view(f"u{those.itemsize}")
        with np.errstate(all="ignore"):
            gaps = abs(these[differs].astype(float) - those[differs].astype(float))
        count, largest = count + len(gaps), max(largest, gaps.max(initial=0))
    if not count:
        return "the constant's scales differ"
    return f"the constant differs in {count} of {x.type.size} values, by up to {largest:g}"
