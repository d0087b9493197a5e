"""`Layer`: float operators that are lowered together, with no rounding to 8 bits between them."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Protocol

from ....ir.graph import Operator, Shape, Tensor
from ....ir.packing import Array
from ..emitter import Emitter
from ..encoding import Encoding, Value

Range = tuple[float, float]


class Wanted(Protocol):
    """What the table of scales says of a layer's result."""

    given: Encoding | None  # the model's own, to which the result should be rounded just once

    def __call__(self) -> Encoding:
        """The encoding that suits the result. Refuses if nothing is known of that."""


class Role(enum.Enum):
    """How the encoding of a layer's result is tied to those of its inputs."""

    COMPUTES = enum.auto()  # not at all
    SELECTS = enum.auto()  # the same, and the input may saturate where the result does
    AVERAGES = enum.auto()  # the same, and it must cover the input too
    JOINS = enum.auto()  # it converts each input that does not have the result's encoding
    LEAVES = enum.auto()  # the result is no float


class Layer:
    role = Role.COMPUTES
    factor = 1.0  # by which a layer that selects multiplies the scale
    drops_values = False  # some values of its input may be missing from its result

    # With --quantize int8, a tensor is i16 if one of its layers gains and none objects.
    takes_wide = False
    gives_wide = False
    needs_narrow = False
    isolates_input = False  # a result that should be i16 does not call for such an input

    def __init__(self, op: Operator, operands: Sequence[Tensor]) -> None:
        """`op` is the last of its operators."""
        self.op = op
        self.inputs = [tensor for tensor in dict.fromkeys(operands) if not tensor.is_constant]

    @property
    def output(self) -> Tensor:
        return self.op.outputs[0]

    @property
    def chooses_encoding(self) -> bool:
        """Whether it may ask for the encoding of its result."""
        return self.role in (Role.COMPUTES, Role.JOINS)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value | None:
        """A layer whose results are no floats enters them in `emit.twins`, and gives None."""
        raise NotImplementedError

    def worst_case(self, emit: Emitter) -> Range | None:
        """A range that holds the result for all inputs, if one is tight enough for 16 bits."""
        return None

    def channel_inputs(self) -> Sequence[Tensor]:
        """Multiplying each channel of all these by a positive factor does the same to the result.

        The channels are the last axis.
        """
        return ()

    def significant(self, values: Array) -> Array:
        """What calibration should see of the layer's input, if no other layer reads that."""
        return values

    def significant_range(self, low: float, high: float) -> Range:
        """The part of that input's range beyond which the result no longer changes."""
        return low, high


def is_float(tensor: Tensor) -> bool:
    return tensor.dtype.category in ("float", "scaled")


def shape_of(tensor: Tensor) -> Shape:
    """All shapes are static here."""
    return tensor.shape or ()


def has_same_channels(a: Tensor, b: Tensor) -> bool:
    return bool(a.shape) and shape_of(a)[-1:] == shape_of(b)[-1:]


def around_zero(reach: float) -> Range:
    return -reach, reach
