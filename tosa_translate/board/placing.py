"""Gives the inputs and outputs of Vela's file what the model says of them, and each a place."""

from __future__ import annotations

from collections.abc import Sequence

from ..ethos_u.compiled import FAST_SCRATCH, SCRATCH, CompiledModel, Placement
from ..ir.dtypes import BOOL, DTYPES
from ..ir.graph import TensorType, inputs_and_outputs, is_unsigned_io
from ..ir.import_result import ImportResult
from .vela_process import Compilation

ALIGNMENT = 16
"""Of the commands, and of every address that the driver is given."""


def aligned(nbytes: int) -> int:
    return -(-nbytes // ALIGNMENT) * ALIGNMENT


def as_the_model(compilation: Compilation, imported: ImportResult) -> CompiledModel:
    """An input that nothing uses gets a place too, since the application writes to it."""
    model, graph = compilation.model, imported.graph
    end = aligned(model.region_sizes[SCRATCH])
    placements: list[Placement] = []
    pairs = zip(inputs_and_outputs(graph), [*model.inputs, *model.outputs], strict=True)
    for ((side, index), tensor), placement in pairs:
        dtype, offset = placement.type.dtype, placement.offset
        if is_unsigned_io(graph, (side, index), tensor):
            dtype = DTYPES[f"u{dtype}"]
        if (side, index) in graph.bool_io:
            dtype = BOOL
        if placement.region is None:
            offset, end = end, end + aligned(placement.nbytes)
        names = imported.input_names if side == "input" else imported.output_names
        name = _first(names[index] if index < len(names) else ()) or tensor.name
        type = TensorType(dtype, tensor.shape)
        placements.append(Placement(type, SCRATCH, offset, name, graph.quantization.get(tensor)))
    cache = aligned(model.region_sizes[FAST_SCRATCH]) if compilation.estimate.has_cache else 0
    return model._replace(
        constants=model.constants or bytes(ALIGNMENT),  # so that they have an address
        region_sizes={SCRATCH: end, FAST_SCRATCH: cache},
        inputs=placements[: len(graph.inputs)],
        outputs=placements[len(graph.inputs) :],
    )


def _first(names: Sequence[str]) -> str | None:
    return names[0] if names else None
