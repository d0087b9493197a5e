"""Finds the first operator that Vela gets wrong, by compiling ever closer prefixes of the graph."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

from ..ir.dtypes import I48, SHAPE
from ..ir.graph import Graph, Operator, Tensor, copy_graph
from ..ir.uses import Uses, used_tensors
from ..passes.finalize import PlainNames
from ..passes.fit import fit
from ..targets.consumer import Consumer


def first_wrong_operator(
    graph: Graph, consumer: Consumer, is_wrong: Callable[[Graph], bool]
) -> Operator | None:
    """The whole graph is wrong. An operator that is fused with the next counts with that one."""
    uses, operators = Uses(graph), graph.operators
    ends = [index for index, op in enumerate(operators) if _can_end(op, uses)]
    if not ends:
        return None
    found = bisect_left(ends[:-1], True, key=lambda end: is_wrong(_prefix(graph, end, consumer)))
    op = operators[ends[found]]
    fused = uses.producer.get(op.inputs[0])
    return fused if fused and fused.kind.traits.convolution and not _can_end(fused, uses) else op


def _can_end(op: Operator, uses: Uses) -> bool:
    """An NPU never stores the sums that go into a `rescale`."""
    if not (op.inputs and op.outputs) or op.outputs[0].dtype in (I48, SHAPE):
        return False
    users = [user.kind for user in uses.operators_using(op.outputs[0])]
    return not (op.kind.traits.convolution and users == ["rescale"])


def _prefix(graph: Graph, end: int, consumer: Consumer) -> Graph:
    """Up to that operator. Its outputs are all that the rest would use, so no error gets lost."""
    prefix = copy_graph(graph)
    kept, rest = prefix.operators[: end + 1], prefix.operators[end + 1 :]
    wanted = {*prefix.outputs, *(tensor for op in rest for tensor in used_tensors(op))}
    prefix.main.operators, prefix.main.outputs = kept, _results(kept, wanted)
    prefix.state, prefix.feedback = [], []
    names = PlainNames(prefix)
    fit(prefix, consumer, faster=False)  # for the faults that the new outputs would meet
    names.restore(prefix)
    return prefix


def _results(operators: Sequence[Operator], wanted: set[Tensor]) -> list[Tensor]:
    results = (tensor for op in operators if op.inputs for tensor in op.outputs)
    return [tensor for tensor in results if tensor in wanted and tensor.dtype not in (I48, SHAPE)]
