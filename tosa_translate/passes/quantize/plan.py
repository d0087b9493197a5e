"""`Plan`: all that is decided before a graph is lowered to integers."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.graph import Tensor
from ...ir.packing import Array
from .encoding import Encoding


class Plan(NamedTuple):
    """Plain data. One may be changed and lowered again, and the lowering keeps to it."""

    encodings: dict[Tensor, Encoding]  # of each float input, output and result of a layer
    gains: dict[Tensor, Array]  # by which each channel is magnified in that encoding
    saturating: set[Tensor]  # their encodings leave out values that make no difference later
