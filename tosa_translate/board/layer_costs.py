"""Gathers Vela's cycles and memory, and the quantizer's errors, by the source model's layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..ir.graph import Graph, Operator, Tensor
from ..ir.uses import producers
from ..ops.table import subject
from ..support.diagnostics import NOWHERE, brief
from .vela_process import Compilation

_MOST_FUSED = 5


class LayerCost(NamedTuple):
    name: str
    decibels: float | None
    cycles: int | None  # None if it has no operation of its own
    sram: int | None


def layer_name(graph: Graph, origin: int, op: Operator | None) -> str:
    """An importer's node has a name, and an operation in MLIR text has a line."""
    provenance, line = graph.origins.provenance(origin), graph.origins.place(origin).line
    if line:
        return f"line {line}" + (f" ({brief(provenance)})" if provenance else "")
    if provenance or not op:
        return provenance or "the inputs and outputs"
    return f"{subject(op.kind)} '{brief(op.outputs[0].name)}'"


def layer_costs(
    graph: Graph, compilation: Compilation, ratios: Mapping[int, float]
) -> list[LayerCost]:
    """In the model's order. A step to a tensor of Vela's own is a part of the step after it."""
    producer = producers(graph)
    cycles, sram, origin = Counter[int](), dict[int, int](), NOWHERE
    for step in reversed(compilation.steps):
        if op := _first_fused(compilation.tensor_named(step.result), step.operator, producer):
            origin = op.origin
        if step.cycles:
            cycles[origin] += step.cycles
            sram[origin] = max(sram.get(origin, 0), step.sram)
    last = {op.origin: op for op in graph.walk() if op.inputs and op.outputs}
    return [
        LayerCost(layer_name(graph, at, last.get(at)), ratios.get(at), cycles.get(at), sram.get(at))
        for at in sorted({*cycles, *ratios})
    ]


def _first_fused(
    result: Tensor | None, operator: str, producer: Mapping[Tensor, Operator]
) -> Operator | None:
    """Vela names a step after the result of the last operator that it has fused into it."""
    op = last = producer.get(result) if result else None
    for _ in range(_MOST_FUSED):
        if op is None or op.kind.replace("_", "").startswith(operator.lower()):
            break
        op = next((producer.get(t) for t in op.inputs if not t.is_constant), None)
    else:
        return last
    return op or last
