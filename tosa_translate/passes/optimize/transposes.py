"""Moves transposes and reshapes through the operators that work in any layout.

Connected operators of that kind form a cluster, which changes its layout as a whole. The layouts
tried are those that its neighbours have, so that the chain between them and the cluster cancels.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

from ...ir.graph import Operator, Shape, Tensor, TensorType, data_operands, nbytes, numbers
from ...ops.table import kinds_with
from .chains import Route, best_route, following, preceding, rearranged
from .deferred import ALLOWANCE
from .optimizer import Optimizer
from .rearrangements import Chain, fitted, inverse, moved_axis, shortened

_ALONG_AXES = {"concat": (), "reverse": (), "pad": (0, 0), "slice": (0,), "tile": (1,)}
"""Operators that move data along axes. The values are those of a shape operand that do nothing."""

_ANY_LAYOUT = frozenset(
    [
        *kinds_with("elementwise"),
        *kinds_with("reduces", but="gives_index"),
        *kinds_with("composite"),
        *_ALONG_AXES,
    ]
) - {"identity"}
_MOST_LAYOUTS_TRIED = 4


def move_transposes(optimizer: Optimizer) -> None:
    optimizer.apply(dict.fromkeys(_ANY_LAYOUT, (partial(_improve_cluster, set()),)))


def _improve_cluster(visited: set[Operator], op: Operator, optimizer: Optimizer) -> None:
    if op in visited or not _is_movable(op, optimizer):
        return
    cluster = Cluster(_connected(op, visited, optimizer), optimizer)
    plans = [plan for chain in cluster.layouts_beside() if (plan := cluster.plan(chain))]
    if gains := [plan for plan in plans if plan.cost.is_gain and cluster.keeps_speed(plan)]:
        visited.update(cluster.change_layout(min(gains, key=lambda plan: plan.cost)))


def _is_movable(op: Operator, optimizer: Optimizer) -> bool:
    if op.kind not in _ANY_LAYOUT or op.attributes.get("per_channel"):
        return False
    tensors = data_operands(op) + op.outputs
    if op.kind.constant_inputs and op.kind in _ALONG_AXES:
        is_known = all(t.is_constant for t in op.inputs[1:]) and op.inputs[0].type.is_static
        if not (is_known and op.outputs[0].type.is_static):
            return False
    return all(t.shape is not None and t.dtype.category != "scaled" for t in tensors)


def _connected(first: Operator, visited: set[Operator], optimizer: Optimizer) -> list[Operator]:
    """Through results and shared operands. Constants join nothing: each user can have its own."""
    visited.add(first)
    cluster = [first]
    seen: set[Tensor] = set()
    for op in cluster:
        for tensor in data_operands(op) + op.outputs:
            if tensor.is_constant or tensor in seen:
                continue
            seen.add(tensor)
            users = [user for user in optimizer.users(tensor) if tensor in data_operands(user)]
            for other in [optimizer.producer(tensor), *users]:
                if other and other not in visited and _is_movable(other, optimizer):
                    visited.add(other)
                    cluster.append(other)
    return cluster


class Cost(NamedTuple):
    """What a change of layout adds to the graph."""

    transposes: int
    operators: int
    transposed_bytes: int
    operators_before: int  # among equals, chains sink: a convolution then meets its activation

    @property
    def is_gain(self) -> bool:
        is_no_worse = max(self.transposes, self.operators, self.transposed_bytes) <= 0
        return is_no_worse and self < (0, 0, 0, 0)


class _Exit(NamedTuple):
    """A use of a result outside the cluster. With no `operators`, it is all the direct uses."""

    tensor: Tensor
    operators: list[Operator]
    chain: Chain


class Plan(NamedTuple):
    layout: Chain
    chains: dict[Shape, Chain]  # from each old shape to the new one
    entries: dict[Tensor, Route]
    exits: list[_Exit]  # with the chains from the new tensors
    cost: Cost


class Cluster:
    def __init__(self, operators: list[Operator], optimizer: Optimizer) -> None:
        self.operators, self.optimizer = operators, optimizer
        members = set(operators)
        self.results = {op.outputs[0]: op for op in operators}
        users = optimizer.uses.users
        operands = {t: op for op in reversed(operators) for t in data_operands(op)}
        self.entries = {t: op for t, op in operands.items() if t not in self.results}
        self.unshared = {t for t in self.entries if all(user in members for user in users[t])}
        self.exits: list[_Exit] = []
        for tensor in self.results:
            outside = [user for user in users.get(tensor, ()) if user not in members]
            chains = [following(u, optimizer) for u in outside if isinstance(u, Operator)]
            self.exits += (found := [_Exit(tensor, *chain) for chain in chains if chain[0]])
            if len(found) < len(outside):
                self.exits.append(_Exit(tensor, [], ()))

    def layouts_beside(self) -> list[Chain]:
        """The commonest ways in which the cluster's neighbours lay its tensors out."""
        chains = [exit.chain for exit in self.exits if exit.chain]
        chains += filter(None, (inverse(preceding(t, self.optimizer)[1]) for t in self.entries))
        # A part of a chain counts too: the reshape that flattens may not fit all the tensors.
        chains += [chain[:end] for chain in chains for end in range(1, len(chain))]
        counts = Counter(map(_pattern_of_axes, chains))
        example = {_pattern_of_axes(chain): chain for chain in reversed(chains)}
        return [example[key] for key, _ in counts.most_common(_MOST_LAYOUTS_TRIED)]

    def plan(self, layout: Chain) -> Plan | None:
        """None if some tensor or operator does not fit the layout."""
        optimizer = self.optimizer
        chains: dict[Shape, Chain] = {}
        for shape in {tensor.sizes for tensor in (*self.entries, *self.results)}:
            if (chain := fitted(layout, shape)) is None:
                return None
            chains[shape] = chain
        axes = {axis for op in self.operators for axis in _axes_worked_on(op)}
        if any(moved_axis(layout, axis) is None for axis in axes):
            return None
        entries = {
            t: best_route(t, chains[t.sizes], optimizer, is_last_use=t in self.unshared)
            for t in self.entries
        }
        exits = [
            exit._replace(chain=shortened(inverse(chains[exit.tensor.sizes]) + exit.chain))
            for exit in self.exits
        ]
        leaving = {op.outputs[0] for exit in exits for op in exit.operators}
        if any(t in leaving or route.source in self.results for t, route in entries.items()):
            return None  # a chain leads from the cluster back into it
        cost = self._cost(entries, exits)
        return cost and Plan(layout, chains, entries, exits, cost)

    def _cost(self, entries: dict[Tensor, Route], exits: list[_Exit]) -> Cost | None:
        before = [r for t, r in entries.items() if not self._folds(t)]
        changes = [(route.source, route.freed, route.chain) for route in before] + [*exits]
        transposes = operators = transposed_bytes = 0
        for tensor, old, new in changes:
            if new and not self.optimizer.supports("transpose", tensor.dtype):
                return None
            added = sum(bool(s.perms) for s in new) - sum(op.kind == "transpose" for op in old)
            transposes += added
            operators += len(new) - len(old)
            transposed_bytes += added * nbytes(tensor)
        operators_before = sum(len(route.chain) - len(route.freed) for route in before)
        return Cost(transposes, operators, transposed_bytes, operators_before)

    def keeps_speed(self, plan: Plan) -> bool:
        """A change that saves only reshapes must not give the operators slower shapes."""
        if plan.cost.transposes or plan.cost.transposed_bytes:
            return True
        has_floats = any(tensor.dtype.floating for tensor in (*self.entries, *self.results))
        if has_floats and not any(op.kind == "rescale" for op in self.operators):
            return True
        takes_as_long = self.optimizer.preferences.takes_as_long
        return all(takes_as_long(shape, chain[-1].after) for shape, chain in plan.chains.items())

    def _folds(self, tensor: Tensor) -> bool:
        """Whether it is a constant that may be stored in another layout."""
        return tensor.is_constant and (tensor in self.unshared or nbytes(tensor) <= ALLOWANCE)

    def change_layout(self, plan: Plan) -> list[Operator]:
        """Gives the operators that now stand for the cluster's."""
        optimizer, quantization = self.optimizer, self.optimizer.graph.quantization
        new = {
            tensor: rearranged(route.source, route.chain, optimizer.at(self.entries[tensor]))
            for tensor, route in plan.entries.items()
        }
        for tensor in self.results:
            new[tensor] = Tensor(TensorType(tensor.dtype, plan.chains[tensor.sizes][-1].after))
            if tensor in quantization:
                quantization[new[tensor]] = quantization[tensor]
        for op in self.operators:
            _in_layout(op, plan.layout, new, optimizer.at(op))
        for tensor, operators, chain in plan.exits:
            last = operators[-1] if operators else self.results[tensor]
            optimizer.replace(last, rearranged(new[tensor], chain, optimizer.at(last)))
        return [optimizer.uses.producer[new[tensor]] for tensor in self.results]


def _pattern_of_axes(chain: Chain) -> Hashable:
    """Equal for chains that do the same to tensors of different sizes."""
    return tuple(
        (step.perms,) if step.perms else (_unit_axes(step.before), _unit_axes(step.after))
        for step in chain
    )


def _unit_axes(shape: Shape) -> tuple[bool, ...]:
    return tuple(size == 1 for size in shape)


def _axes_worked_on(op: Operator) -> Iterable[int]:
    if "axis" in op.attributes:
        return [op.attributes["axis"]]
    if "axes" in op.attributes:
        return list(op.attributes["axes"])
    if op.kind not in _ALONG_AXES:
        return []
    sizes = zip(op.inputs[0].sizes, op.outputs[0].sizes, strict=True)
    return [axis for axis, (before, after) in enumerate(sizes) if before != after]


def _in_layout(
    op: Operator, layout: Chain, new: dict[Tensor, Tensor], optimizer: Optimizer
) -> None:
    operands, result = data_operands(op), new[op.outputs[0]]
    parameters, attributes = op.inputs[len(operands) :], dict[str, Any]()
    if "axis" in op.attributes:
        attributes["axis"] = moved_axis(layout, op.attributes["axis"])
    elif "axes" in op.attributes:
        attributes["axes"] = tuple(sorted(moved_axis(layout, a) or 0 for a in _axes_worked_on(op)))
    elif neutral := _ALONG_AXES.get(op.kind):
        old, each, shape = numbers(parameters[0]) or (), len(neutral), result.shape or ()
        moved = {moved_axis(layout, a): old[a * each : (a + 1) * each] for a in _axes_worked_on(op)}
        values = [value for axis in range(len(shape)) for value in moved.get(axis, neutral)]
        parameters[0] = optimizer.shape(values)
        if op.kind == "slice":
            parameters[1] = optimizer.shape(shape)
    optimizer.copy(op, *map(new.__getitem__, operands), *parameters, result=result, **attributes)
