"""`Request`: what the user asks of the quantizer."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...formats.samples import SampleReader
from ...ir.dtypes import DType
from ...targets.preferences import Preferences

GOAL_DB, LEAST_DB = 20.0, 10.0


class Request(NamedTuple):
    dtype: DType | None  # of the operands of convolutions and matrix products; None for either
    preferences: Preferences
    reader: SampleReader
    calibration: Any  # what `reader` reads; None for a model that has its own scales
    min_snr: float | None
    integer_io: bool
    always_measures: bool = False  # also where the model's own scales are kept
    by_layer: bool = False  # `Quality` is to have each layer's ratio

    @property
    def least(self) -> float:
        """An output below it is an error."""
        return LEAST_DB if self.min_snr is None else self.min_snr

    @property
    def goal(self) -> float:
        """An output below it is poor. It is what the types are chosen for."""
        if self.min_snr is None:
            return GOAL_DB
        return max(self.min_snr, GOAL_DB) if self.dtype else self.min_snr
