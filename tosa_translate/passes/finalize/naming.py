"""Names every tensor and region, once and for the whole graph. Scripts hard-code these names."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir.graph import Graph, Tensor
from ...ir.names import Names


def name_ports(ports: Sequence[Tensor], names: Sequence[Sequence[str]]) -> None:
    for tensor, known in zip(ports, names, strict=True):
        if known:
            tensor.name = known[0]


def name_everything(graph: Graph) -> None:
    """Names that are there stay, made unique. The inputs and outputs have the first claim."""
    blocks, names = graph.main.blocks(), Names()
    groups = {
        "TosaInput": graph.inputs,
        "TosaOutput": graph.outputs,
        "Variable": list(graph.variables.values()),
        "layer": graph.main.tensors(),
    }
    named = dict.fromkeys([tensor for group in groups.values() for tensor in group if tensor.name])
    for tensor in named:
        tensor.name = names.claim(tensor.name or "")
    for prefix, group in groups.items():
        series = names.series(prefix)
        for tensor in group:
            if not tensor.name:
                tensor.name = next(series)
    regions = Names()
    graph.main.name = regions.claim("main")
    searched = blocks if len(blocks) > 1 else []
    for number, op in enumerate(op for block in searched for op in block.operators if op.regions):
        for role, region in zip(op.kind.regions, op.regions, strict=False):
            region.name = regions.claim(region.name or f"{role.removesuffix('_graph')}_{number}")
