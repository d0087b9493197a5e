"""Partition refinement: tells the nodes of a graph apart by their neighbours, as Hopcroft did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping

Edges = Mapping[Hashable, Iterable[tuple[int, Hashable]]]
"""For each node its neighbours, each with a label for the edge."""


class Partition:
    """Nodes of one class have as many edges of each label from each class.

    All splits together take about the time of sorting the edges.
    """

    def __init__(self, colors: Mapping[Hashable, Hashable], edges: Edges) -> None:
        self._edges = edges
        by_color: dict[Hashable, set[Hashable]] = defaultdict(set)
        for node, color in colors.items():
            by_color[color].add(node)
        self._classes = list(by_color.values())
        self.class_of = {node: index for index, each in enumerate(self._classes) for node in each}
        self._pending = set(range(len(self._classes)))
        self._refine()

    def alike(self, node: Hashable, among: Container[Hashable]) -> Hashable | None:
        """Any of these that is in the node's class."""
        members, passed = self._classes[self.class_of[node]], list[Hashable]()
        while members and not (passed and passed[-1] in among):
            passed.append(members.pop())  # iterating would start at the gaps that removals left
        members.update(passed)
        return passed[-1] if passed[-1] in among else None

    def set_apart(self, nodes: list[Hashable]) -> None:
        """Some nodes of one class."""
        self._split(self.class_of[nodes[0]], [nodes])
        self._refine()

    def _refine(self) -> None:
        while self._pending:
            labels: dict[Hashable, list[int]] = defaultdict(list)
            for node in self._classes[self._pending.pop()]:
                for label, neighbour in self._edges.get(node, ()):
                    labels[neighbour].append(label)
            parts: dict[int, dict[Hashable, list[Hashable]]] = defaultdict(dict)
            for node, these in labels.items():
                parts[self.class_of[node]].setdefault(tuple(sorted(these)), []).append(node)
            for index, found in parts.items():
                self._split(index, list(found.values()))

    def _split(self, index: int, parts: list[list[Hashable]]) -> None:
        """What the largest part tells follows from the whole and the others, so it is not asked."""
        rest = self._classes[index]
        if sum(map(len, parts)) == len(rest):
            parts.pop()
        indices = [index]
        for part in parts:
            indices.append(len(self._classes))
            rest.difference_update(part)
            self._classes.append(set(part))
            self.class_of.update(dict.fromkeys(part, indices[-1]))
        if index not in self._pending:
            indices.remove(max(indices, key=lambda each: len(self._classes[each])))
        self._pending.update(indices)


def component_sizes(nodes: Iterable[Hashable], edges: Edges) -> dict[Hashable, int]:
    """For each of the nodes, how many of them it is connected to through them."""
    left, sizes = set(nodes), dict[Hashable, int]()
    while left:
        component = [left.pop()]
        for node in component:
            reached = left.intersection(neighbour for _, neighbour in edges.get(node, ()))
            left -= reached
            component += reached
        sizes.update(dict.fromkeys(component, len(component)))
    return sizes
