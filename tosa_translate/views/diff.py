"""Says where two graphs differ in structure or data. `numbering` decides whether they do."""

from __future__ import annotations

from collections.abc import Iterator

from ..ir.dtypes import SHAPE
from ..ir.graph import Block, Graph, Operator, Tensor, numbers
from ..ir.uses import producers
from ..support import nesting
from ..support.diagnostics import brief
from .numbering import NumberedGraph, Numbers, are_equal, attribute_texts, computing, symbol_of

MOST_DIFFERENCES = 10


def differences(first: Graph, second: Graph) -> list[str]:
    """Empty if the graphs are equal; else the earliest places where they differ."""
    table = Numbers()
    a, b = NumberedGraph(first, table), NumberedGraph(second, table)
    if are_equal(a, b, table):
        return []
    search = _Search(_Side(a), _Side(b))
    nesting.run(search.blocks(a.graph.main, b.graph.main, None))
    found = [text for _, text in sorted(search.found, key=lambda item: item[0])]
    more = [f"and {len(found) - MOST_DIFFERENCES} more"] * (len(found) > MOST_DIFFERENCES)
    return found[:MOST_DIFFERENCES] + more or ["the order in which variables are read and written"]


class _Side:
    """One of the two graphs."""

    def __init__(self, numbered: NumberedGraph) -> None:
        self.graph, self.of, self.labels = numbered.graph, numbered.of, numbered.labels
        self.producers = producers(self.graph)
        self.order = {node: position for position, node in enumerate(self.of)}
        self.used = {tensor for op in self.graph.walk() for tensor in op.inputs}
        self.used.update(*(block.outputs for block in self.graph.main.blocks()))

    def describe(self, node: Tensor | Operator) -> str:
        op = self.producers.get(node) if isinstance(node, Tensor) else node
        if op is None:
            return f"the input {brief(getattr(node, 'name', ''))}"
        file, line, column, _ = self.graph.origins.place(op.origin)
        name = f" {brief(op.outputs[0].name)}" if op.outputs else ""
        variable = f" of @{brief(symbol)}" if (symbol := symbol_of(op)) else ""
        return f"{op.kind.upper()}{name}{variable} at {f'{file}:{line}:{column}' if line else file}"

    def unmatched(self, block: Block, there: set[int]) -> list[Operator]:
        """The operators that no use leads to, and whose number the other graph's block lacks."""
        unused = (op for op in computing(block) if self.used.isdisjoint(op.outputs))
        return [op for op in unused if self.of[op] not in there]


class _Search:
    """Goes back from the outputs, through both graphs in step, as far as they differ."""

    def __init__(self, a: _Side, b: _Side) -> None:
        self.a, self.b = a, b
        self.found: list[tuple[int, str]] = []
        self.seen: set[Operator] = set()

    def blocks(self, x: Block, y: Block, owner: Operator | None) -> nesting.Task:
        a, b = self.a, self.b
        where, rank = (f"in {a.describe(owner)}, ", a.order[owner]) if owner else ("", -1)
        for side, these, those in ("inputs", x.inputs, y.inputs), ("outputs", x.outputs, y.outputs):
            if [t.type for t in these] != [t.type for t in those]:
                texts = (brief(", ".join(str(t.type) for t in ts), 300) for ts in (these, those))
                self.found.append(
                    (rank, "{}the {} differ: ({}) against ({})".format(where, side, *texts))
                )
        count = len(self.found)
        for this, that in zip(x.outputs, y.outputs, strict=False):
            yield self.tensors(this, that, None)
        only_x = a.unmatched(x, {b.of[op] for op in y.operators})
        only_y = b.unmatched(y, {a.of[op] for op in x.operators})
        for p, q in zip(only_x, only_y, strict=False):  # what no output depends on
            yield self.operators(p, q, None)
        if len(self.found) == count:
            for own, extra in (a, only_x[len(only_y) :]), (b, only_y[len(only_x) :]):
                self.found += [
                    (own.order[op], f"{own.describe(op)} has no partner") for op in extra
                ]

    def tensors(self, x: Tensor, y: Tensor, user: Operator | None) -> nesting.Task:
        if self.a.of[x] == self.b.of[y]:
            return
        p, q = self.a.producers.get(x), self.b.producers.get(y)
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
        if p.kind == q.kind and (details := list(self._details(p, q, bool(pairs or regions)))):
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

    def _details(self, p: Operator, q: Operator, has_other_sources: bool) -> Iterator[str]:
        """What differs in the operators themselves, and not only in what they are given."""
        theirs = attribute_texts(q)
        changed = {name: text for name, text in attribute_texts(p).items() if text != theirs[name]}
        for name, text in changed.items():
            yield f"{name} is {brief(text)} against {brief(theirs[name])}"
        if changed or has_other_sources:
            return
        types = [", ".join(str(tensor.type) for tensor in op.outputs) for op in (p, q)]
        if types[0] != types[1]:
            yield f"the result is {brief(types[0])} against {brief(types[1])}"
        elif p.kind.traits.constant:
            yield f"the constant {_data_difference(p.outputs[0], q.outputs[0])}"
        elif (this := symbol_of(p)) and (that := symbol_of(q)):
            yield self._variable_difference(this, that)
        else:
            yield "the effects before it differ, or come in another order"

    def _variable_difference(self, this: str, that: str) -> str:
        x, y = self.a.graph.variables[this], self.b.graph.variables[that]
        if self.a.labels[this] == self.b.labels[that]:
            return "the variable holds another value"
        if x.type != y.type:
            return f"the variable is {x.type} against {y.type}"
        if not (x.data and y.data):
            has_one = x.is_constant or y.is_constant
            return (
                "only one variable has an initial value" if has_one else "another variable is used"
            )
        if x.data.read() == y.data.read():
            return "another variable is used"
        return f"the variable holds another value: the initial one {_data_difference(x, y)}"


def _data_difference(x: Tensor, y: Tensor) -> str:
    """Of two constants of one type."""
    if x.dtype is SHAPE or x.type.size <= 4:
        this, that = (brief(list(numbers(tensor) or ())) for tensor in (x, y))
        if this != that:
            return f"is {this} against {that}"
    import numpy as np

    from ..ir.packing import unpack

    assert x.data and y.data
    count = one_nan = two_nans = largest = 0
    for pieces in zip(x.data.pieces(), y.data.pieces(), strict=True):
        these, those = (unpack(x.dtype.element, piece) for piece in pieces)
        differs = these.view(f"u{these.itemsize}") != those.view(f"u{those.itemsize}")
        count += int(differs.sum())
        with np.errstate(all="ignore"):
            wide = np.float64 if x.dtype.element.floating else np.int64
            pairs = np.stack([these[differs].astype(wide), those[differs].astype(wide)])
            nans = np.isnan(pairs).sum(axis=0)
            gaps = np.ptp(pairs[:, nans == 0], axis=0)
        one_nan, two_nans = one_nan + int((nans == 1).sum()), two_nans + int((nans == 2).sum())
        largest = max(
            largest, (gaps if wide is np.float64 else gaps.view(np.uint64)).max(initial=0)
        )
    if not count:
        return "differs in its scales"
    ways = {
        f"by up to {largest:g}": largest,
        "in the sign of zero": not largest and count > one_nan + two_nans,
        f"by NaN against a number in {one_nan}": one_nan,
        f"in the bits of a NaN in {two_nans}": two_nans,
    }
    return f"differs in {count} of {x.type.size} values, {', '.join(filter(ways.get, ways))}"
