"""When the tensors of a block can be freed, and which of them an operator may overwrite."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..ir.graph import Operator, Tensor
from ..ir.uses import used_tensors
from .kernel import KERNELS, RETURN_STRIDED_VIEWS, RETURN_VIEWS

_MOST_OPERANDS = 5  # of a kernel that overwrites one. A concat may have thousands


def freed_after(
    inputs: Sequence[Tensor], operators: Sequence[Operator], kept: Collection[Tensor]
) -> list[list[Tensor]]:
    """For each operator, the tensors that no later one uses. `kept` are needed after the last."""
    last_use = dict.fromkeys(inputs, 0) if operators else {}
    for position, op in enumerate(operators):
        for tensor in used_tensors(op):
            if tensor in last_use:
                last_use[tensor] = position
        for tensor in op.outputs:
            last_use[tensor] = position
    for tensor in kept:
        last_use.pop(tensor, None)
    freed: list[list[Tensor]] = [[] for _ in operators]
    for tensor, position in last_use.items():
        freed[position].append(tensor)
    return freed


def dying_at(operators: Sequence[Operator], kept: Collection[Tensor]) -> list[list[int]]:
    """For each operator, the operands whose memory nothing else will read."""
    end = len(operators)
    owner: dict[Tensor, Tensor] = {}  # of the memory that a kernel among these allocated
    last_access: dict[Tensor, int] = {}  # by owner
    strided: set[Tensor] = set()
    for position, op in enumerate(operators):
        has_kernel = op.kind in KERNELS
        for tensor in used_tensors(op):
            if (root := owner.get(tensor)) and last_access[root] < end:
                last_access[root] = position if has_kernel else end  # a region may pass it on
        if op.kind in RETURN_VIEWS:
            for source, view in zip(op.inputs, op.outputs, strict=False):
                if source in owner:
                    owner[view] = owner[source]
                if source in strided or op.kind in RETURN_STRIDED_VIEWS:
                    strided.add(view)
        elif has_kernel:
            for tensor in op.outputs:
                owner[tensor], last_access[tensor] = tensor, position
    last_access.update((owner[tensor], end) for tensor in kept if tensor in owner)
    dying = []
    for position, op in enumerate(operators):
        roots = list(map(owner.get, op.inputs)) if len(op.inputs) <= _MOST_OPERANDS else []
        last = (i for i, root in enumerate(roots) if root and last_access[root] == position)
        dying.append(
            [i for i in last if roots.count(roots[i]) == 1 and op.inputs[i] not in strided]
        )
    return dying
