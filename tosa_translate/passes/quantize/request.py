"""`Request`: what the user asks of the quantizer."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...formats.samples import SampleReader
from ...ir.dtypes import DType
from ...targets.preferences import Preferences


class Request(NamedTuple):
    dtype: DType  # of activations, where nothing speaks for another
    preferences: Preferences
    reader: SampleReader
    calibration: Any  # what `reader` reads; None for a model that has its own scales
    min_snr: float | None
    integer_io: bool
