"""Replaces what is computed from constants alone by constants, unless the file would grow."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator

from ...interpreter import evaluate
from ...ir.graph import Block, Operator, Tensor, nbytes
from ...ir.packing import Array, blocks_of
from ...ops.table import IDENTITY
from ...support.data import Data
from ...support.diagnostics import Refusal
from .deferred import ALLOWANCE, Deferred, deferred, mapped
from .optimizer import Optimizer

_LEAST_WORKSPACE = 1 << 20
"""No intermediate result is larger than this, or else than the largest constant."""

Subgraph = dict[Operator, None]  # in the order of execution


def fold_constants(optimizer: Optimizer) -> None:
    """The blocks must be sorted."""
    for block in optimizer.graph.main.blocks():
        foldable = _of_constants(block, optimizer)
        _spare_dequantized_weights(foldable, optimizer)
        for component in _components(foldable, optimizer):
            _spare_growth(component, optimizer)
            _fold(component, optimizer)


def fold_small(op: Operator, optimizer: Optimizer) -> None:
    """f(constants) = a constant. Another pattern may have just made them so.

    Whether a dequantize may go is for `fold_constants`, which sees its users.
    """
    for tensor in op.inputs:
        if tensor.data is None or tensor.scale_data:
            return
    if op.inputs and op.kind != "dequantize" and _can_fold(op, ALLOWANCE, optimizer):
        _fold({op: None}, optimizer)


def _of_constants(block: Block, optimizer: Optimizer) -> Subgraph:
    """The operators whose results follow from constants."""
    constants = [op.outputs[0] for op in block.operators if op.kind.traits.constant]
    workspace = max([_LEAST_WORKSPACE, *map(nbytes, constants)])
    known = {tensor for tensor in constants if not tensor.scale_data}
    found: Subgraph = {}
    for op in block.operators:
        if op.inputs and known.issuperset(op.inputs) and _can_fold(op, workspace, optimizer):
            found[op] = None
            known.update(op.outputs)
    return found


def _can_fold(op: Operator, most_bytes: int, optimizer: Optimizer) -> bool:
    """An identity is left to its own pattern, which knows when a file needs it."""
    if op.regions or not op.outputs or not op.kind.traits.pure or op.kind is IDENTITY:
        return False
    if not all(t.type.is_static and t.dtype.category != "scaled" for t in op.outputs):
        return False
    if op in optimizer.unpredictable or optimizer.preferences.stays_unfolded(op, optimizer.uses):
        return False
    return sum(map(nbytes, op.outputs)) <= most_bytes


def _is_used_outside(tensor: Tensor, subgraph: Subgraph, optimizer: Optimizer) -> bool:
    return any(user not in subgraph for user in optimizer.uses.users.get(tensor, ()))


def _spare_dequantized_weights(foldable: Subgraph, optimizer: Optimizer) -> None:
    """However small they are: the integers and the scale are what a quantized consumer needs."""
    dequantized: dict[Tensor, Operator] = {}
    for op in foldable:
        moves_them = op.kind.traits.moves_data and not dequantized.keys().isdisjoint(op.inputs)
        if op.kind == "dequantize" or moves_them:
            dequantized[op.outputs[0]] = op
    for tensor in reversed(dequantized):
        if _is_used_outside(tensor, foldable, optimizer):
            del foldable[dequantized[tensor]]


def _components(foldable: Subgraph, optimizer: Optimizer) -> Iterable[Subgraph]:
    """The parts that share no large constant and no result."""
    component_of: dict[Operator, Subgraph] = {}
    seen: set[Tensor] = set()
    components: list[Subgraph] = []
    for first in foldable:
        if first not in component_of:
            components.append({})
            pending = [first]
            while pending:
                component_of[op := pending.pop()] = components[-1]
                for tensor in op.inputs + op.outputs:
                    if tensor not in seen and (not tensor.data or nbytes(tensor) > ALLOWANCE):
                        seen.add(tensor)
                        near = [optimizer.uses.producer[tensor], *optimizer.users(tensor)]
                        pending += [other for other in near if other in foldable]
        component_of[first][first] = None
    return components


def _spare_growth(component: Subgraph, optimizer: Optimizer) -> None:
    """Takes out the largest results, until the others are paid for by the constants that go."""
    results = [tensor for op in component for tensor in op.outputs]
    if all(nbytes(tensor) <= ALLOWANCE for tensor in results):
        return
    position = {tensor: index for index, tensor in enumerate(results)}
    operands = {tensor for op in component for tensor in op.inputs if tensor.data}
    freed = {tensor for tensor in operands if not _is_used_outside(tensor, component, optimizer)}
    growth = -sum(map(nbytes, freed))
    largest: list[tuple[int, int]] = []

    def keep(tensors: Iterable[Tensor]) -> int:
        """These are needed when the graph runs. Gives the bytes that this costs."""
        added = 0
        for tensor in tensors:
            if tensor in freed:
                freed.remove(tensor)
                added += nbytes(tensor)
            elif tensor in position and nbytes(tensor) > ALLOWANCE:
                heapq.heappush(largest, (-nbytes(tensor), -position.pop(tensor)))
                added += nbytes(tensor)
        return added

    growth += keep(t for t in results if _is_used_outside(t, component, optimizer))
    while growth > ALLOWANCE:
        minus_bytes, minus_position = heapq.heappop(largest)
        op = optimizer.uses.producer[results[-minus_position]]
        component.pop(op, None)
        growth += minus_bytes + keep(op.inputs)


def _fold(component: Subgraph, optimizer: Optimizer) -> None:
    needed = [
        op for op in component if any(_is_used_outside(t, component, optimizer) for t in op.outputs)
    ]
    values: dict[Tensor, Tensor] = {}
    may_fail: set[Tensor] = set()
    known_faults = len(optimizer.unpredictable)
    try:
        for op in component:
            operands = [values.get(tensor, tensor) for tensor in op.inputs]
            if all(tensor.is_constant for tensor in operands):
                for index, result in enumerate(op.outputs):
                    data = _result_data(op, index, operands, optimizer.unpredictable)
                    values[result] = Tensor(result.type, data)
                    if not _only_copies(op) or not may_fail.isdisjoint(op.inputs):
                        may_fail.add(result)
        for result in [t for op in needed for t in op.outputs if t in may_fail]:
            if isinstance(unread := values[result].data, Deferred):
                for _ in unread.chunks():  # what is undefined must show now, not while writing
                    pass
    except Refusal:
        if len(optimizer.unpredictable) == known_faults:
            raise
        optimizer.edits += 1  # the next round folds the rest
        return
    for op in needed:
        if op.outputs[0] in values:
            optimizer.at(op)
            made = [optimizer.constant_of(t.type, _data(values[t])) for t in op.outputs]
            optimizer.replace(op, *made)


def _data(tensor: Tensor) -> Data:
    assert tensor.data
    return tensor.data


def _only_copies(op: Operator) -> bool:
    """It has a result whatever its operands hold. A gather has none for a bad index."""
    return op.kind.traits.moves_data and "indices" not in [o.name for o in op.kind.inputs]


def _result_data(
    op: Operator, index: int, operands: list[Tensor], unpredictable: set[Operator]
) -> Data:
    """Reading it may raise a `Refusal`, and then adds the operator to `unpredictable`."""
    type = op.outputs[index].type
    if op.kind == "reshape":
        return _data(operands[0])
    results = [Tensor(tensor.type) for tensor in op.outputs]
    detached = Operator(op.kind, operands, results, op.attributes, op.origin)

    def compute(*arrays: Array) -> Array:
        try:
            return evaluate(detached, arrays)[index]
        except Refusal:
            unpredictable.add(op)
            raise

    def pieces() -> Iterator[Array]:
        result = compute(*(tensor.numpy() for tensor in operands))
        yield from blocks_of(result) if type.dtype.bits >= 8 else [result]

    has_whole_bytes = all(tensor.dtype.bits >= 8 for tensor in operands + results)
    if op.kind.traits.elementwise and has_whole_bytes and not op.attributes.get("per_channel"):
        return mapped(type, operands, compute)
    return deferred(type, operands, pieces)
