"""Topological ordering."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from ..support import nesting

Node = TypeVar("Node", bound=Hashable)


class CycleError(Exception):
    """`node` depends on itself, and `user` is the node that closes the cycle by needing it."""

    def __init__(self, node: object, user: object) -> None:
        super().__init__(node, user)
        self.node, self.user = node, user


def topological_order(
    nodes: Iterable[Node], dependencies: Callable[[Node], Iterable[Node]]
) -> list[Node]:
    """The given order, but a node moves up to just before the first that depends on it."""
    finished: dict[Node, bool] = {}
    order: list[Node] = []

    def visit(node: Node) -> nesting.Task:
        finished[node] = False
        for needed in dependencies(node):
            if needed not in finished:
                yield visit(needed)
            elif not finished[needed]:
                raise CycleError(needed, node)
        finished[node] = True
        order.append(node)

    for node in nodes:
        if node not in finished:
            nesting.run(visit(node))
    return order
