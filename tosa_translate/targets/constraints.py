"""Constraints on sizes, ranks and constant operands, which several consumers have."""

from __future__ import annotations

from collections.abc import Iterator

from ..ir.graph import Graph, Operator
from ..ir.profiles import MOST_AXES
from ..ir.uses import Uses
from ..support.diagnostics import Refusal, brief
from .consumer import DYNAMIC_SIZE, Objection


def is_mere_operand(op: Operator, uses: Uses) -> bool:
    """A constant that only operators use, which are then refused in its place."""
    return op.kind.traits.constant and not uses.is_output(op.outputs[0])


def static_inputs(graph: Graph) -> Iterator[Objection]:
    for tensor in graph.inputs:
        if not tensor.type.is_static:
            message = f"the input '{brief(tensor.name)}' is a {tensor.type}, with a dynamic size"
            yield Objection(graph.main.origin, Refusal(message, condition=DYNAMIC_SIZE))
            return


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
    if (rank := max((len(tensor.sizes) for tensor in tensors), default=0)) <= MOST_AXES:
        return None
    return Refusal(f"it has a tensor of rank {rank}, and the most is {MOST_AXES}", condition="rank")


def constant_parameters(op: Operator, uses: Uses) -> Refusal | None:
    for index in op.kind.constant_inputs:
        if not op.inputs[index].is_constant:
            return Refusal(f"its {op.kind.inputs[index].name} must be a constant")
    return None


def io_within_rank(graph: Graph, uses: Uses) -> Iterator[Objection]:
    for what, tensors in ("input", graph.inputs), ("output", graph.outputs):
        for tensor in tensors:
            if (rank := len(tensor.sizes)) > MOST_AXES:
                message = (
                    f"the {what} '{brief(tensor.name)}' has rank {rank}; the most is {MOST_AXES}"
                )
                help = "reshape it to fewer axes in the model; operators inside may keep their rank"
                yield Objection(graph.main.origin, Refusal(message, help, "rank"))
