"""What a user can do about a refusal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

from ..analysis.constant_values import constants_of
from ..ir.dtypes import I48, SHAPE
from ..ir.graph import Graph, Operator, Tensor
from ..ir.uses import nested_operators, used_tensors
from ..ops.window import products
from ..support.diagnostics import flag_with

_HEAD_SHARE = 0.1
"""An operator is at the start if the work before it is less than this share of that after it."""


class Remedies(NamedTuple):
    """What a hint must know of the model as the user gave it."""

    input_shapes: str  # the advice on dynamic sizes, if there is any
    outline: Outline


class _Node(NamedTuple):
    origins: frozenset[int]  # with those of the operators inside it
    inputs: list[str]
    outputs: list[str]
    work: int


class Outline:
    """How the plain graph's tensors hang together. A cut comes before any rewrite, and knows those.

    `names` are the ones that a user can give, if not all.
    """

    def __init__(self, graph: Graph, names: Container[str] | None) -> None:
        constants = constants_of(graph)

        def varying(tensors: Iterable[Tensor]) -> list[str]:
            return [t.name for t in tensors if t.name and not constants.is_known(t)]

        def node(op: Operator) -> _Node:
            origins = frozenset(each.origin for each in (op, *nested_operators(op)))
            return _Node(origins, varying(used_tensors(op)), varying(op.outputs), _work(op))

        self._outputs = varying(graph.outputs)
        self._nodes = [node(op) for op in graph.operators if op.inputs or op.regions]
        self._can_be_cut = {
            tensor.name
            for tensor in graph.main.own_tensors()
            if tensor.dtype not in (I48, SHAPE) and (names is None or (tensor.name or "") in names)
        }

    def cut_before(self, origins: Container[int]) -> str | None:
        """The flag that leaves out the operators from these places, and all that follows them."""
        nodes = enumerate(self._nodes)
        tail = {i for i, node in nodes if any(origin in origins for origin in node.origins)}
        return _flag("--outputs", self._before(tail, set())) if tail else None

    def advice(self, refused: Iterable[Operator]) -> str:
        """One cut that leaves all of these out. Each goes with the end that it is nearer to."""
        indices = self._indices_of(refused)
        head = self._at_start(indices)
        inputs, gone = self._after(head)
        tail = indices - head
        outputs = self._before(tail, gone) if tail else []
        if (head and not inputs) or (tail and not outputs) or not indices:
            return "no cut avoids it; compute it in the application, or replace it in the model"
        it = "it" if len(indices) == 1 else "it and the others"
        if not tail:
            return f"{_flag('--inputs', inputs)} starts the graph after {it}"
        if not head:
            return f"{_flag('--outputs', outputs)} cuts the graph before {it}"
        flags = f"{_flag('--inputs', inputs)} {_flag('--outputs', outputs)}"
        return f"{flags} cuts the graph at both ends, and leaves out {it}"

    def _indices_of(self, operators: Iterable[Operator]) -> set[int]:
        """By the name of its result, or else by its origin, which several may share."""
        by_name = {name: i for i, node in enumerate(self._nodes) for name in node.outputs}
        named, origins = set(), set()
        for op in operators:
            index = by_name.get(op.outputs[0].name or "") if op.outputs else None
            if index is not None and op.origin in self._nodes[index].origins:
                named.add(index)
            else:
                origins.add(op.origin)
        return named | {i for i, node in enumerate(self._nodes) if node.origins & origins}

    def _at_start(self, indices: set[int]) -> set[int]:
        """Those with little work before them, or with no tensor at which to cut."""
        before, after, reached = Counter[str](), Counter[str](), set[str]()
        for node in reversed(self._nodes):
            later = max((after[name] for name in node.outputs), default=0) + node.work
            for name in node.inputs:
                after[name] = max(after[name], later)
        found = set()
        for index, node in enumerate(self._nodes):
            earlier = max((before[name] for name in node.inputs), default=0)
            later = max((after[name] for name in node.outputs), default=0)
            has_cut_before = not reached.isdisjoint(node.inputs)
            if index in indices and (earlier < _HEAD_SHARE * later or not has_cut_before):
                found.add(index)
            for name in node.outputs:
                before[name] = earlier + node.work
                if has_cut_before or (name in self._can_be_cut and index not in found):
                    reached.add(name)
        return found

    def _after(self, head: set[int]) -> tuple[list[str], set[str]]:
        """The fewest inputs that can stand for these nodes, and the tensors that are then gone.

        It looks on past nodes with no work, such as the sum of two embeddings.
        """
        uses = Counter(name for node in self._nodes for name in node.inputs)
        uses.update(self._outputs)
        live: dict[str, None] = {}
        passed: list[str] = []
        best: tuple[list[str], set[str]] = [], set()
        last = max(head, default=0)
        for index, node in enumerate(self._nodes if head else ()):
            if index not in head and live.keys().isdisjoint(node.inputs):
                continue
            if best[0] and (node.work or len(best[0]) == 1):
                break
            uses.subtract(node.inputs)
            passed += node.outputs
            live = {name: None for name in (*live, *node.outputs) if uses[name] > 0}
            is_cut = index >= last and live.keys() <= self._can_be_cut
            if is_cut and len(live) < (len(best[0]) or len(live) + 1):
                best = list(live), set(passed) - live.keys()
        return ([], set()) if set(self._outputs) <= {*best[0], *best[1]} else best

    def _before(self, tail: set[int], gone: Container[str]) -> list[str]:
        """The outputs that these nodes leave alone, and the nearest tensors before the others."""
        sources, left_out = dict[str, list[str]](), set[str]()
        for index, node in enumerate(self._nodes):
            sources |= dict.fromkeys(node.outputs, node.inputs)
            if index in tail or not left_out.isdisjoint(node.inputs):
                left_out.update(node.outputs)
        pending, seen, found = self._outputs[::-1], set(), []
        while pending:
            if (name := pending.pop()) in sources and name not in seen and name not in gone:
                seen.add(name)
                if name in self._can_be_cut and name not in left_out:
                    found.append(name)
                else:
                    pending += reversed(sources[name])
        return found


def _work(op: Operator) -> int:
    """Its products. The graph may be invalid still."""
    is_whole = len(op.inputs) == len(op.kind.inputs) and len(op.outputs) == 1
    has_sizes = all(t.type.is_static and len(t.sizes) > 2 for t in op.inputs[:2] + op.outputs)
    return products(op) if is_whole and has_sizes else 0


def _flag(flag: str, names: list[str]) -> str | None:
    return flag_with(flag, ",".join(names)) if names else None
