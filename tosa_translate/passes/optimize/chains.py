"""Chains of reshapes and transposes in a graph: finding them, making them, and merging them."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.graph import Operator, Tensor, TensorType
from .optimizer import Optimizer
from .rearrangements import Chain, Step, count_transposes, shortened, transposed

_LONGEST = 6  # looking no further keeps the work for each operator bounded


def step_of(op: Operator | None) -> Step | None:
    """What a `reshape` or a `transpose` does, if that is known before the graph runs."""
    if op is None or op.kind not in ("reshape", "transpose"):
        return None
    source, result = op.inputs[0].type, op.outputs[0].type
    if source.shape is None or source.dtype.category == "scaled":
        return None
    if op.kind == "transpose":
        step = transposed(source.shape, op.attributes["perms"])
        return step if step.after == result.shape else None
    return Step(source.shape, result.shape or ()) if source.is_static and result.is_static else None


def rearranged(tensor: Tensor, chain: Chain, optimizer: Optimizer) -> Tensor:
    for step in chain:
        if step.perms:
            type = TensorType(tensor.dtype, step.after)
            tensor = optimizer.create("transpose", tensor, result=type, perms=step.perms)
        else:
            tensor = optimizer.reshape(tensor, step.after)
    return tensor


class Route(NamedTuple):
    """A way to compute a rearranged tensor: `chain` of `source`. The operators `freed` can go."""

    source: Tensor
    chain: Chain
    freed: list[Operator]


def best_route(tensor: Tensor, chain: Chain, optimizer: Optimizer, *, is_last_use: bool) -> Route:
    """To `chain` of `tensor`, from it or from what it was rearranged from."""
    freed: list[Operator] = []
    best = Route(tensor, shortened(chain), [])
    for _ in range(_LONGEST):
        op = optimizer.producer(tensor)
        if not (op and (step := step_of(op))):
            break
        tensor, chain = op.inputs[0], (step, *chain)
        if is_last_use:
            freed = [*freed, op]
            is_last_use = optimizer.sole_user(tensor) is op
        route = Route(tensor, shortened(chain), freed)
        if _added(route) <= _added(best):
            best = route
    return best


def _added(route: Route) -> tuple[int, int]:
    """How many more transposes, and how many more operators, the graph has with this route."""
    transposes = count_transposes(route.chain) - sum(op.kind == "transpose" for op in route.freed)
    return transposes, len(route.chain) - len(route.freed)


def preceding(
    tensor: Tensor, optimizer: Optimizer, *, unshared: bool = False
) -> tuple[Tensor, Chain]:
    """What a tensor was rearranged from, and how. If `unshared`, only by way of sole users."""
    chain: Chain = ()
    while len(chain) < _LONGEST and (op := optimizer.producer(tensor)) and (step := step_of(op)):
        if unshared and not optimizer.sole_user(tensor):
            break
        tensor, chain = op.inputs[0], (step, *chain)
    return tensor, chain


def following(op: Operator, optimizer: Optimizer) -> tuple[list[Operator], Chain]:
    """The chain that starts with `op`, as far as nothing else uses its results."""
    operators: list[Operator] = []
    chain: Chain = ()
    user: Operator | None = op
    while user and len(chain) < _LONGEST and (step := step_of(user)):
        operators.append(user)
        chain += (step,)
        user = optimizer.sole_user(user.outputs[0])
    return operators, chain


def merge_dynamic_reshapes(op: Operator, optimizer: Optimizer) -> None:
    """reshape(reshape(x, s), t) = reshape(x, t), where `merge_chain` lacks the sizes"""
    inner = optimizer.producer(op.inputs[0], "reshape")
    if inner and not inner.inputs[0].type.is_static:
        optimizer.update(op, [inner.inputs[0], op.inputs[1]])


def merge_chain(op: Operator, optimizer: Optimizer) -> None:
    """transpose(transpose(x, p), q) = transpose(x, p[q]), and the like for any mix with reshapes"""
    if not (step := step_of(op)):
        return
    is_last_use = optimizer.sole_user(op.inputs[0]) is op
    route = best_route(op.inputs[0], (step,), optimizer, is_last_use=is_last_use)
    transposes, operators = _added(route._replace(freed=[op, *route.freed]))
    skips_shared = len(route.chain) == 1 and route.source is not op.inputs[0]
    if transposes <= 0 and operators <= 0 and (transposes or operators or skips_shared):
        optimizer.replace(op, rearranged(route.source, route.chain, optimizer))
