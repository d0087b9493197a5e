"""`Plan`: all that is decided before a graph is lowered to integers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...ir.dtypes import DType
from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from .encoding import Encoding


class Widths(NamedTuple):
    """The choices that trade cycles for accuracy. A plan follows from them and the statistics."""

    dtypes: Mapping[Tensor, DType]  # of each leader
    copied: frozenset[Tensor] = frozenset()  # if one is i16, the multipliers read an i8 copy
    refined: frozenset[Operator] = frozenset()  # a second part makes up for the first one's error


class Copy(NamedTuple):
    """Its integers stand for `(x - shifts) * gains`, which are per channel."""

    encoding: Encoding
    gains: Array
    shifts: Array


class Plan(NamedTuple):
    """Plain data. One may be changed and lowered again, and the lowering keeps to it."""

    encodings: dict[Tensor, Encoding]  # of each float input, output and result of a layer
    gains: dict[Tensor, Array]  # by which each channel is magnified; they broadcast against it
    saturating: set[Tensor]  # their encodings leave out values that make no difference later
    copies: dict[Tensor, Copy]
    widths: Widths
    likely: Mapping[Tensor, Array]  # the arguments that matter to each table, by its result
