"""Value numbering for `diff`: things that are computed in the same way get the same number.

Names and the order of operators do not count, but the order of effects does: an access to a
variable depends on the last write to it, and a `custom` on the `custom` before it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from ..ir.graph import Block, Graph, Operator, Tensor, copy_graph
from ..ops.table import COND_IF, IDENTITY, WHILE_LOOP
from ..support import nesting
from .refinement import Partition, component_sizes

Node = Tensor | Operator | Block
Labels = Mapping[str, int]
"""A number for each variable, by symbol. Variables of two graphs with one label are partners."""

State = set[str | None]
"""Symbols of variables. None is the outside world, which a `custom` reads and writes."""

_MEMBER = -1
"""The role of an operator in its block, and of a variable. An operand's is its position."""


class Numbers(dict[Hashable, int]):
    """One table for both graphs."""

    def __call__(self, *parts: Hashable) -> int:
        return self.setdefault(parts, len(self))


def attribute_texts(op: Operator) -> dict[str, str]:
    return {a.name: repr(op.attributes[a.name]) for a in op.kind.attributes if a.type != "symbol"}


def symbol_of(op: Operator) -> str | None:
    """Of the variable that it reads or writes."""
    return next((op.attributes[a.name] for a in op.kind.attributes if a.type == "symbol"), None)


def computing(block: Block) -> list[Operator]:
    """A constant counts only through its uses."""
    return [op for op in block.operators if not op.kind.traits.constant]


def _content(tensor: Tensor) -> Hashable:
    if tensor.data is None:
        return tensor.type
    return tensor.type, tensor.data.digest(), tensor.scale_data and tensor.scale_data.digest()


def _with_open_regions(graph: Graph) -> Graph:
    """A copy whose regions use outer values directly, so that it has no order of passing them."""
    graph = copy_graph(graph)
    same_as: dict[Tensor, Tensor] = {}

    def resolved(tensor: Tensor) -> Tensor:
        passed = []
        while tensor in same_as:
            passed.append(tensor)
            tensor = same_as[tensor]
        same_as.update(dict.fromkeys(passed, tensor))
        return tensor

    def bypass(operands: list[Tensor], positions: set[int], *copies: list[Tensor]) -> None:
        for tensors in copies:
            same_as.update((tensors[i], operands[i]) for i in positions)
        for tensors in operands, *copies:
            tensors[:] = [tensor for i, tensor in enumerate(tensors) if i not in positions]

    for block in reversed(graph.main.blocks()):
        outputs, ports = set(block.outputs), {*block.inputs, *block.outputs}
        for op in block.operators:
            taken = [region.inputs for region in op.regions]
            if op.kind is IDENTITY and op.outputs[0] in outputs and op.inputs[0] in ports:
                if op.outputs[0].type == op.inputs[0].type:
                    same_as[op.outputs[0]] = op.inputs[0]
            elif op.kind is COND_IF and {*map(len, taken)} == {len(op.inputs) - 1}:
                op.inputs, operands = op.inputs[:1], op.inputs[1:]
                bypass(operands, set(range(len(operands))), *taken)
            elif op.kind is WHILE_LOOP:
                body = op.regions[-1]
                if len({*map(len, (op.inputs, op.outputs, body.outputs, *taken))}) == 1:
                    pairs = enumerate(zip(body.inputs, body.outputs, strict=True))
                    invariant = {i for i, (old, new) in pairs if resolved(new) is old}
                    bypass(op.inputs, invariant, op.outputs, *taken)
                    body.outputs = [t for i, t in enumerate(body.outputs) if i not in invariant]
    for block in graph.main.blocks():
        block.outputs = list(map(resolved, block.outputs))
        block.operators = [
            op for op in block.operators if op.kind is not IDENTITY or op.outputs[0] not in same_as
        ]
        for op in block.operators:
            op.inputs = list(map(resolved, op.inputs))
    return graph


class NumberedGraph:
    """`of` has a number for each tensor, operator and block, listed after what it depends on."""

    def __init__(self, graph: Graph, numbers: Numbers) -> None:
        self.graph, self._number = _with_open_regions(graph), numbers
        self._own = {
            op: numbers(op.kind, *attribute_texts(op).items(), *map(_content, op.outputs))
            for op in self.graph.walk()
        }
        self._accesses = {op: s for op in self._own if (s := symbol_of(op)) is not None}
        symbols = dict.fromkeys(self._accesses.values())
        self.renumber({s: numbers(_content(self.graph.variables[s])) for s in symbols})

    def renumber(self, labels: Labels) -> int:
        """Gives the number of the whole graph."""
        self.labels = labels
        self.of: dict[Node, int] = {}
        nesting.run(self._block(self.graph.main, 0, set(), set()))
        return self.of[self.graph.main]

    def _block(self, block: Block, depth: int, used: State, written: State) -> nesting.Task:
        """Adds the variables that the block touches to `used`, and those it sets to `written`."""
        of, number = self.of, self._number
        last_write: dict[str | None, int] = {}
        for index, tensor in enumerate(block.inputs):
            of[tensor] = number("input", depth, index, tensor.type)
        for op in block.operators:
            traits, uses, writes = op.kind.traits, State(), State()
            if not traits.pure:
                uses.add(self._accesses.get(op))
                writes |= uses if traits.has_effects else set()
            for region in op.regions:
                yield self._block(region, depth + 1, uses, writes)
            state = frozenset((s and self.labels[s], depth, last_write.get(s)) for s in uses)
            of[op] = number(self._own[op], state or None, *(of[n] for n in self._needs(op)))
            of.update((tensor, number(of[op], index)) for index, tensor in enumerate(op.outputs))
            last_write |= dict.fromkeys(writes, of[op])
            used |= uses
        written.update(last_write)
        ports = tuple(of[t] for t in block.inputs), tuple(of[t] for t in block.outputs)
        of[block] = number(*ports, frozenset(of[op] for op in computing(block)))

    @staticmethod
    def _needs(op: Operator) -> list[Node]:
        return [*op.inputs, *op.regions]

    def links(self) -> Iterator[tuple[Node, int, Node | str]]:
        """From each node to those that it needs and to its variable, with a label for the role."""
        for node in self.of:
            if isinstance(node, Block):
                yield from ((node, _MEMBER, op) for op in computing(node))
                yield from ((node, index, tensor) for index, tensor in enumerate(node.outputs))
            elif isinstance(node, Operator):
                yield from ((node, index, each) for index, each in enumerate(self._needs(node)))
                yield from ((tensor, 0, node) for tensor in node.outputs)
                if node in self._accesses:
                    yield node, _MEMBER, self._accesses[node]


def are_equal(a: NumberedGraph, b: NumberedGraph, numbers: Numbers) -> bool:
    """Whether some pairing of their variables makes them so. If not, their numbers say where.

    At first, variables of one type and initial value share a label. They are paired in the order of
    their symbols, or else of their first accesses. Where both fail, their uses tell them apart, and
    where those are alike too, any pair will do.
    """

    def agree(labels: Sequence[Labels]) -> bool:
        return a.renumber(labels[0]) == b.renumber(labels[1])

    def in_order(labels: Labels) -> Labels:
        seen = Counter[int]()
        for symbol, label in (labels := dict(labels)).items():
            labels[symbol] = numbers("one of", label, seen[label])
            seen[label] += 1
        return labels

    if a.of[a.graph.main] != b.of[b.graph.main]:
        return False
    labels = [a.labels, b.labels]
    if all(len(set(these.values())) == len(these) for these in labels):
        return True
    by_symbol = [in_order(dict(sorted(these.items()))) for these in labels]
    if agree(by_symbol) or agree(list(map(in_order, labels))):
        return True
    if (by_use := _paired_by_use([a, b], labels, numbers)) and agree(by_use):
        return True
    agree(by_symbol)  # the pairing that a reader would expect
    return False


def _paired_by_use(
    graphs: Sequence[NumberedGraph], labels: Sequence[Labels], numbers: Numbers
) -> list[Labels] | None:
    """A node here is a number with every variable told apart, so that repeats do not count."""
    colors: dict[Hashable, Hashable] = {}
    edges: dict[Hashable, set[tuple[int, Hashable]]] = defaultdict(set)
    with_state: list[Hashable] = []
    for side, (graph, shared) in enumerate(zip(graphs, labels, strict=True)):
        graph.renumber(shared)
        coarse = [*graph.of.items(), *shared.items()]
        own = {symbol: numbers("variable", symbol) for symbol in shared}
        graph.renumber(own)
        nodes = {node: (side, number) for node, number in (*graph.of.items(), *own.items())}
        colors |= {nodes[node]: color for node, color in coarse}
        for source, role, target in graph.links():
            edges[nodes[source]].add((2 * role, nodes[target]))
            edges[nodes[target]].add((2 * role + 1, nodes[source]))
        with_state += [
            nodes[node]
            for node, color in coarse
            if nodes[node][1] != color and node is not graph.graph.main
        ]
    for node, size in component_sizes(with_state, edges).items():  # rings differ in nothing else
        colors[node] = colors[node], size
    partition = Partition(colors, edges)
    first, second = (
        {symbol: (side, numbers("variable", symbol)) for symbol in shared}
        for side, shared in enumerate(labels)
    )
    others = set(second.values())
    for node in first.values():
        if (partner := partition.alike(node, others)) is None:
            return None
        partition.set_apart([node, partner])
    return [
        {symbol: numbers("class", partition.class_of[node]) for symbol, node in side.items()}
        for side in (first, second)
    ]
