"""`Layer`: float operators that are lowered together, with no rounding to 8 bits between them."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Protocol

from ....ir.dtypes import DType
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....support.diagnostics import Refusal
from ..emitter import Emitter
from ..encoding import Encoding, Value

Range = tuple[float, float]


Encodings = Mapping[Tensor, Encoding]


class Unquantizable(Exception):
    """Each refusal is of an operator, or with None of the whole graph."""

    def __init__(self, refusals: Sequence[tuple[Operator | None, Refusal]]) -> None:
        self.refusals = refusals


@contextlib.contextmanager
def blaming(op: Operator) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Unquantizable([(op, refusal)]) from None


class Chooser(Protocol):
    """What the model's own scales and calibration say of a tensor."""

    def given(self, tensor: Tensor) -> Encoding | None:
        """The model's own encoding, to which the tensor should be rounded just once."""

    def suggested(self, tensor: Tensor, limits: Range | None) -> Encoding:
        """One that suits it. No value lies beyond `limits`. Refuses if nothing is known."""


class Role(enum.Enum):
    """How the encoding of a layer's result is tied to those of its inputs."""

    COMPUTES = enum.auto()  # not at all
    SELECTS = enum.auto()  # the same, and the input may saturate where the result does
    AVERAGES = enum.auto()  # the same, and it must cover the input too
    JOINS = enum.auto()  # it converts each input that does not have the result's encoding
    LEAVES = enum.auto()  # the result is no float


SHARING = (Role.SELECTS, Role.AVERAGES, Role.JOINS)


class Layer:
    role = Role.COMPUTES
    factor = 1.0  # by which a layer that selects multiplies the scale
    loses_inside = False  # more than the rounding of its result
    drops_values = False  # some values of its input may be missing from its result

    # With --quantize int8, a tensor is i16 if one of its layers gains and none objects.
    takes_wide = False
    gives_wide = False
    multiplies = False  # or is as slow with i16; it can read a narrow copy of an input
    isolates_input = False  # a result that should be i16 does not call for such an input

    def __init__(self, op: Operator, operands: Sequence[Tensor]) -> None:
        """`op` is the last of its operators."""
        self.op = op
        self.inputs = [tensor for tensor in dict.fromkeys(operands) if not tensor.is_constant]

    @property
    def output(self) -> Tensor:
        return self.op.outputs[0]

    @property
    def needs_range(self) -> bool:
        """Whether `choose` may ask for a suggestion."""
        return self.role in (Role.COMPUTES, Role.JOINS)

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        """For a float result. `known` has the encodings of the inputs."""
        return chooser.suggested(self.output, self.worst_case(known))

    def worst_case(self, known: Encodings) -> Range | None:
        """A range that holds the result for all inputs, if one is tight enough for 16 bits."""
        return None

    def lower(self, emit: Emitter) -> Value | None:
        """In any encoding, but best in the planned one, to which it is then converted.

        A layer whose results are no floats enters them in `emit.twins`, and gives None.
        """
        raise NotImplementedError

    def is_exact_in(self, known: Encodings) -> bool:
        """Whether its result only has integers of its inputs."""
        if self.role not in (Role.SELECTS, Role.JOINS):
            return False
        own = known[self.output].times(1 / self.factor)
        sources = [known[tensor] for tensor in self.inputs if is_float(tensor)]
        return bool(sources) and all(map(own.equals, sources))

    def can_be_refined(self, known: Encodings, given: Container[Tensor]) -> bool:
        """By a second part, for what it loses inside. The model has quantized `given`."""
        return False

    def channel_inputs(self) -> Sequence[Tensor]:
        """Multiplying each channel of all these by a positive factor does the same to the result.

        The channels are the last axis.
        """
        return ()

    def significant(self, values: Array) -> Array:
        """What calibration should see of the layer's input, if no other layer reads that."""
        return values

    def significant_range(self, low: float, high: float, dtype: DType) -> Range:
        """The part of that input's range beyond which the result no longer changes."""
        return low, high


def is_float(tensor: Tensor) -> bool:
    return tensor.dtype.category in ("float", "scaled")


def has_same_channels(a: Tensor, b: Tensor) -> bool:
    return bool(a.shape) and a.sizes[-1:] == b.sizes[-1:]


def around_zero(reach: float) -> Range:
    return -reach, reach
