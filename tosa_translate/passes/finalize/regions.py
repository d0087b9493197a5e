"""Isolates regions from the blocks around them, as every consumer needs."""

from __future__ import annotations

from collections.abc import Sequence

from ...build.op_builder import OpBuilder
from ...ir.dtypes import BOOL, SHAPE
from ...ir.graph import Block, Graph, Operator, Tensor, TensorType
from ...ir.uses import producers
from ...ops.table import COND_IF, WHILE_LOOP, constant_operator
from ...support import nesting
from ..normalize.cleanup import remove_unused


def isolate_regions(graph: Graph) -> None:
    """Constants and shapes from outside are made again inside. Other values are passed in."""
    blocks = graph.main.blocks()
    before = sum(len(block.operators) for block in blocks)
    remakable = {t: op for t, op in producers(graph).items() if t.dtype is SHAPE or t.data}
    for block in reversed(blocks):
        for op in block.operators:
            if op.regions:
                _pass_in(op, [_localize(region, remakable) for region in op.regions])
    if sum(len(block.operators) for block in blocks) > before:
        remove_unused(graph)


def _localize(region: Block, remakable: dict[Tensor, Operator]) -> dict[Tensor, Tensor]:
    """Replaces each outer tensor by an inner one. Gives those that are still to be passed in."""
    local = {t: t for t in region.inputs + [t for op in region.operators for t in op.outputs]}
    captured: dict[Tensor, Tensor] = {}
    remade = OpBuilder([])

    def bring(outer: Tensor) -> nesting.Task:
        local[outer] = inner = Tensor(outer.type, outer.data)
        inner.scale_data = outer.scale_data
        if (producer := remakable.get(outer)) is None:
            captured[outer] = inner
        elif outer.data:
            remade.insert(constant_operator(inner, producer.origin))
        else:
            yield from (bring(tensor) for tensor in producer.inputs if tensor not in local)
            inputs = [local[tensor] for tensor in producer.inputs]
            remade.copy(producer, *inputs, result=inner)

    def localized(these: list[Tensor]) -> list[Tensor]:
        for tensor in these:
            if tensor not in local:
                nesting.run(bring(tensor))
        return [local[tensor] for tensor in these]

    for op in region.operators:
        op.inputs = localized(op.inputs)
    region.outputs = localized(region.outputs)
    region.operators = remade.operators + region.operators
    return captured


def _pass_in(op: Operator, captures: Sequence[dict[Tensor, Tensor]]) -> None:
    outer = list(dict.fromkeys(tensor for captured in captures for tensor in captured))
    op.inputs = op.inputs + outer
    for region, captured in zip(op.regions, captures, strict=True):
        inner = [captured.get(tensor) or Tensor(tensor.type) for tensor in outer]
        region.inputs = region.inputs + inner
    if op.kind is WHILE_LOOP:  # what a loop takes, its body must hand on
        op.regions[-1].outputs = op.regions[-1].outputs + inner
        op.outputs = op.outputs + [Tensor(tensor.type) for tensor in outer]


def give_branches_a_result(graph: Graph) -> None:
    """The reference model refuses a cond_if without one, though it may write a variable."""
    for op in list(graph.walk()):
        if op.kind is COND_IF and not op.outputs and not any(r.outputs for r in op.regions):
            op.outputs = [Tensor(TensorType(BOOL, ()))]
            for region in op.regions:
                region.outputs = [OpBuilder(region.operators, op.origin).constant(BOOL, [0], ())]
