"""Constraints on sizes, ranks and constant operands, which several consumers have."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.graph import Graph, Operator
from ...ir.targets import LEVELS
from ...ir.uses import Uses
from ...support.diagnostics import Refusal, brief
from .consumer import DYNAMIC_SIZE, Objection

MAX_RANK = LEVELS["8K"]["MAX_RANK"]


def known_sizes(op: Operator, uses: Uses) -> Refusal | None:
    if all(tensor.type.is_static for tensor in op.outputs):
        return None
    return Refusal("its result has a dynamic size", condition=DYNAMIC_SIZE)


def within_rank(op: Operator, uses: Uses) -> Refusal | None:
    """A reshape counts only after another or a constant. Else what is beside it is the cause."""
    tensors = [] if op.kind.traits.constant else op.inputs + op.outputs
    if op.kind == "reshape":
        source = uses.producer.get(op.inputs[0])
        tensors = op.inputs[:1] if source and source.kind in ("reshape", "const") else []
    if (rank := max((len(tensor.shape or ()) for tensor in tensors), default=0)) <= MAX_RANK:
        return None
    return Refusal(f"it has a tensor of rank {rank}, and the most is {MAX_RANK}", condition="rank")


def constant_parameters(op: Operator, uses: Uses) -> Refusal | None:
    for index in op.kind.constant_inputs:
        if not op.inputs[index].is_constant:
            return Refusal(f"its {op.kind.inputs[index].name} must be a constant")
    return None


def ends_within_rank(graph: Graph, uses: Uses) -> Iterator[Objection]:
    for what, tensors in ("input", graph.inputs), ("output", graph.outputs):
        for tensor in tensors:
            if (rank := len(tensor.shape or ())) > MAX_RANK:
                message = (
                    f"the {what} '{brief(tensor.name)}' has rank {rank}; the most is {MAX_RANK}"
                )
                help = "reshape it to fewer axes in the model; operators inside may keep their rank"
                yield Objection(graph.main.origin, Refusal(message, help, "rank"))
