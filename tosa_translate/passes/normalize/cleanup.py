"""Removes what does nothing: casts that change no bits, unused constants, empty branches."""

from __future__ import annotations

from ...ir.dtypes import SIGNED_OF
from ...ir.graph import NO_ATTRIBUTES, Graph, Tensor
from ...ir.uses import has_effects
from ...ops.context import merge
from ...ops.table import BROKEN, COND_IF, IDENTITY, REINTERPRET
from ...support.diagnostics import Refusal, Report, brief


def _same_bits(source: Tensor, result: Tensor) -> bool:
    try:
        merge(source.shape, result.shape, "shapes")
    except Refusal:
        return False
    return SIGNED_OF.get(source.dtype, source.dtype) == SIGNED_OF.get(result.dtype, result.dtype)


def remove_reinterpretations(graph: Graph, report: Report) -> None:
    """A cast may pass through a type that TOSA lacks, if another cast brings it back."""
    if REINTERPRET not in graph.main.kinds():
        return
    blocks = graph.main.blocks()
    first: dict[Tensor, Tensor] = {}  # the start of the chain of casts that leads to a tensor
    replaced: dict[Tensor, Tensor] = {}
    for op in graph.walk():
        if op.kind is REINTERPRET:
            result = op.outputs[0]
            first[result] = source = first.get(op.inputs[0], op.inputs[0])
            if not _same_bits(source, result):
                continue
            scale = graph.quantization.get(result)
            knows_no_more = merge(source.shape, result.shape, "shapes") == source.shape and (
                scale is None or graph.quantization.setdefault(source, scale) == scale
            )
            if knows_no_more:
                replaced[result] = source
            else:  # the cast has sizes, or a scale, that its operand does not
                op.kind, op.inputs, op.attributes = IDENTITY, [source], NO_ATTRIBUTES
                del first[result]
    used: set[Tensor] = set()
    for block in blocks:
        block.outputs = [replaced.get(tensor, tensor) for tensor in block.outputs]
        used.update(block.outputs)
        for op in block.operators:
            if op.kind is not REINTERPRET:
                op.inputs = [replaced.get(tensor, tensor) for tensor in op.inputs]
                used.update(op.inputs if op.kind is not BROKEN else ())
    for op in graph.walk():
        if op.kind is REINTERPRET and op.outputs[0] in used:
            types = f"{brief(first[op.outputs[0]].type)} to {brief(op.outputs[0].type)}"
            help = "the exporter did not finish lowering the model to TOSA"
            report.error(op.origin, f"a cast from {types} is no TOSA operation", help, "cast")
            op.kind = BROKEN
    for block in blocks:
        block.operators = [op for op in block.operators if op.kind is not REINTERPRET]


def remove_unused(graph: Graph) -> None:
    """Constants that nothing uses; and a cond_if with no result and no effect."""
    blocks = graph.main.blocks()
    used: set[Tensor] = set()
    if len(blocks) > 1:
        for block in blocks:
            block.operators = [
                op
                for op in block.operators
                if op.kind is not COND_IF or op.outputs or has_effects(op)
            ]
        blocks = graph.main.blocks()
    for block in blocks:
        used.update(block.outputs, *[op.inputs for op in block.operators])
    for block in blocks:
        block.operators = [
            op
            for op in block.operators
            if op.inputs or not op.kind.traits.constant or not used.isdisjoint(op.outputs)
        ]
