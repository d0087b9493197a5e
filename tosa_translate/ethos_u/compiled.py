"""`CompiledModel`: all that a driver needs to run a model, whichever file it came in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..ir.graph import Quantization, TensorType

CONSTANTS, SCRATCH, FAST_SCRATCH, INPUTS, OUTPUTS = range(5)
"""The regions of memory. The last two exist under Vela's --separate-io-regions."""

COMPILE_AGAIN = "compile the model again with Vela, and copy the whole file"


class Placement(NamedTuple):
    """Where an input, an output or a variable lies."""

    type: TensorType
    region: int | None  # None for an input that nothing uses
    offset: int
    name: str | None = None
    quantization: Quantization | None = None
    rank_is_known: bool = True  # else the file may have put sizes of 1 before the model's own

    @property
    def nbytes(self) -> int:
        return self.type.size * self.type.dtype.width


class CompiledModel(NamedTuple):
    file: str
    payload: bytes  # the driver's header, and then the commands
    constants: bytes
    region_sizes: Mapping[int, int]  # of the scratch regions
    inputs: Sequence[Placement]
    outputs: Sequence[Placement]
    variables: Sequence[Placement]
