"""Pools equal constants, and merges operators that compute the same."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Mapping

from ...ir.graph import Operator, Tensor
from ...ops.table import IDENTITY
from ...support.data import Data
from ...support.grouping import groups_of_equal
from .deferred import ALLOWANCE
from .optimizer import Optimizer


def merge_duplicates(optimizer: Optimizer) -> None:
    """Common subexpressions and small constants. The blocks must be sorted."""
    for block in optimizer.graph.main.blocks():
        first: dict[Hashable, Operator] = {}
        equal_to: dict[Tensor, Tensor] = {}  # results that stay apart, unless their users merge
        for op in block.operators:
            if not (key := _computation(op, equal_to)) or (twin := first.setdefault(key, op)) is op:
                continue
            if op.inputs and _would_unfuse(op, twin, optimizer):
                equal_to.update(zip(op.outputs, twin.outputs, strict=True))
            else:
                _merge(op, twin, optimizer)


def _merge(op: Operator, twin: Operator, optimizer: Optimizer) -> None:
    """An output that is listed twice needs an identity, which some types do not have."""
    if all(
        optimizer.supports("identity", t.dtype) or not optimizer.is_output(t) for t in op.outputs
    ):
        optimizer.at(op).replace(op, *twin.outputs)


def _would_unfuse(op: Operator, twin: Operator, optimizer: Optimizer) -> bool:
    preferences, uses = optimizer.preferences, optimizer.uses
    if op.inputs[0].is_constant and preferences.stays_unfolded(op, uses):
        return True
    return preferences.fused_user(op, uses) is not preferences.fused_user(twin, uses)


def _computation(op: Operator, equal_to: Mapping[Tensor, Tensor]) -> Hashable:
    """Equal for operators whose results are. None for one that is not to be merged."""
    traits = op.kind.traits
    if op.regions or not op.outputs or not traits.pure or op.kind is IDENTITY:
        return None
    result = op.outputs[0]
    if traits.constant:
        return _is_small(op) and (result.type, *[data.read() for data in _parts(op)])
    inputs = [equal_to.get(tensor, tensor) for tensor in op.inputs] if equal_to else op.inputs
    if traits.commutative and id(inputs[0]) > id(inputs[1]):
        inputs = [inputs[1], inputs[0], *inputs[2:]]
    return op.kind, result.type, op.outputs[-1].type, *inputs, *op.attributes.values()


def pool_large_constants(optimizer: Optimizer) -> None:
    """A constant is read only while another has its type, and as far as the two are alike."""
    for block in optimizer.graph.main.blocks():
        large = [op for op in block.operators if op.kind.traits.constant and not _is_small(op)]
        groups = [large]
        for key in _type, _first_bytes, _checksum:
            groups = [each for group in groups for each in groups_of_equal(group, key)]
        for first, *others in groups:
            for op in others:
                if all(map(_are_equal, _parts(op), _parts(first))):
                    _merge(op, first, optimizer)


def _parts(op: Operator) -> list[Data]:
    return [data for data in (op.outputs[0].data, op.outputs[0].scale_data) if data]


def _is_small(op: Operator) -> bool:
    return all(data.nbytes <= ALLOWANCE for data in _parts(op))


def _type(op: Operator) -> Hashable:
    return op.outputs[0].type


def _first_bytes(op: Operator) -> Hashable:
    head = b""
    for chunk in _parts(op)[0].chunks():
        if len(head := head + bytes(chunk[: ALLOWANCE - len(head)])) == ALLOWANCE:
            break
    return hash(head)


def _checksum(op: Operator) -> Hashable:
    checksum = 0
    for data in _parts(op):
        for chunk in data.chunks():
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _are_equal(first: Data, second: Data) -> bool:
    return all(bytes(a) == bytes(b) for a, b in zip(first.pieces(), second.pieces(), strict=True))
