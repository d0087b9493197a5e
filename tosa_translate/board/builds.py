"""`Build`: one run of Vela, in the form that goes onto the board, and the memory that it needs."""

from __future__ import annotations

from typing import NamedTuple

from ..ethos_u.compiled import FAST_SCRATCH, SCRATCH, CompiledModel
from ..ethos_u.tflite_file import read_tflite
from ..ir.import_result import ImportResult
from ..support.source import Source
from .kept_state import why_not_kept, with_state_kept
from .micro_file import Heritage, tflite_bytes
from .placing import aligned, as_the_model
from .stores import stores_of
from .vela_process import Compilation


class Build(NamedTuple):
    compilation: Compilation
    model: CompiledModel
    arena: int  # the bytes of scratch memory, with the inputs, the outputs and the state
    flash: int
    tflite: bytes = b""

    @property
    def sram(self) -> int:
        return self._bytes_in("SRAM") + self.model.region_sizes[FAST_SCRATCH]

    @property
    def dram(self) -> int:
        return self._bytes_in("DRAM")

    def _bytes_in(self, memory: str) -> int:
        estimate = self.compilation.estimate
        parts = (estimate.scratch_memory, self.arena), (estimate.constants_memory, self.flash)
        return sum(nbytes for place, nbytes in parts if place == memory)

    def as_written(self) -> CompiledModel:
        return read_tflite(Source(self.model.file, self.tflite)) if self.tflite else self.model


def build_for_micro(compilation: Compilation, imported: ImportResult, heritage: Heritage) -> Build:
    model, state = as_the_model(compilation, imported), imported.graph.state
    if state and not why_not_kept(model, state):
        model = with_state_kept(model, state)
    content = tflite_bytes(model, heritage)
    return Build(compilation, model, model.region_sizes[SCRATCH], len(content), content)


def build_for_driver(compilation: Compilation, imported: ImportResult) -> Build:
    """The C code keeps the state itself."""
    model, stores = as_the_model(compilation, imported), stores_of(imported.graph)
    arena = model.region_sizes[SCRATCH] + sum(store.initial.nbytes for store in stores)
    constants = model.payload, model.constants, *(store.initial_bytes for store in stores)
    return Build(compilation, model, arena, sum(aligned(len(each)) for each in constants))
