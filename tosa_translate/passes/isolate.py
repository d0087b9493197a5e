"""Gives the graph the form that every consumer accepts: closed regions, outputs of their own."""

from __future__ import annotations

from collections.abc import Sequence

from .. import nesting
from ..data import Data
from ..dtypes import BOOL, SHAPE
from ..graph import Block, Graph, Operator, Tensor, TensorType
from ..ops.table import COND_IF, IDENTITY, WHILE_LOOP
from .cleanup import remove_unused
from .edit import constant_operator


def isolate_regions(graph: Graph) -> None:
    """Constants and shapes from outside are made again inside. Other values are passed in."""
    blocks = graph.main.blocks()
    before = sum(len(block.operators) for block in blocks)
    makers = {t: op for op in graph.walk() for t in op.outputs if t.dtype is SHAPE or t.data}
    for block in reversed(blocks):
        for op in block.operators:
            if op.regions:
                _pass_in(op, [_localise(region, makers) for region in op.regions])
    if sum(len(block.operators) for block in blocks) > before:
        remove_unused(graph)


def _localise(region: Block, makers: dict[Tensor, Operator]) -> dict[Tensor, Tensor]:
    """Replaces each outer tensor by an inner one. Gives those that are still to be passed in."""
    local = {t: t for t in region.inputs + [t for op in region.operators for t in op.outputs]}
    captured: dict[Tensor, Tensor] = {}
    remade: list[Operator] = []

    def bring(outer: Tensor) -> nesting.Task:
        local[outer] = inner = Tensor(outer.type, outer.data)
        inner.scale_data = outer.scale_data
        if (maker := makers.get(outer)) is None:
            captured[outer] = inner
        elif outer.data:
            remade.append(constant_operator(inner, maker.origin))
        else:
            yield from (bring(tensor) for tensor in maker.inputs if tensor not in local)
            inputs = [local[tensor] for tensor in maker.inputs]
            remade.append(Operator(maker.kind, inputs, [inner], maker.attributes, maker.origin))

    def localised(these: list[Tensor]) -> list[Tensor]:
        for tensor in these:
            if tensor not in local:
                nesting.run(bring(tensor))
        return [local[tensor] for tensor in these]

    for op in region.operators:
        op.inputs = localised(op.inputs)
    region.outputs = localised(region.outputs)
    region.operators = remade + region.operators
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
                region.outputs = [Tensor(op.outputs[0].type, Data.of(b"\0"))]
                region.operators.append(constant_operator(region.outputs[0], op.origin))


def separate_outputs(graph: Graph) -> None:
    """An output that is an input, or is listed twice, goes through an IDENTITY."""
    for block in graph.main.blocks():
        taken = set(block.inputs)
        block.outputs = list(block.outputs)
        for index, tensor in enumerate(block.outputs):
            if tensor in taken and tensor.dtype is not SHAPE:
                block.outputs[index] = copy = Tensor(tensor.type)
                block.operators.append(Operator(IDENTITY, [tensor], [copy], origin=block.origin))
            taken.add(tensor)
