"""Finds the chains of operators that quantize a float tensor or dequantize an integer one.

    quantize     mul by 1/scale, round, add the zero point, clamp, cast
    dequantize   cast, sub the zero point, cast, mul by the scale

The rounding is the last cast itself, a cast to i32 (TensorFlow and Arm's converter), casts to i32
and back (ours), or twelve float operators (torch-mlir). Any step but the cast between float and
integer may be missing, and operators that only rearrange elements may stand between any two. Casts
alone stay casts.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...analysis.constant_values import ConstantValues, constants_of, splat_value
from ...build.rewriter import Rewriter
from ...ir import elements
from ...ir.dtypes import F32, FLOATS, I8, I16, I32, DType
from ...ir.graph import Graph, Operator, Quantization, Tensor, either_order

REARRANGING = ("identity", "reshape", "reverse", "slice", "tile", "transpose")

_INTEGERS = (I8, I16, I32)

_Parameter = Tensor | float
"""A scale or a zero point: a number, or a tensor if it differs between channels."""

_Expression = str | float | tuple["_Expression", ...]
"""The name "x", a constant, or an operator's name followed by its operands."""

_FLOOR: _Expression = ("floor", "x")
_FRACTION: _Expression = ("sub", "x", _FLOOR)
_IS_EVEN: _Expression = ("equal", _FLOOR, ("mul", ("floor", ("mul", _FLOOR, 0.5)), 2.0))
_ROUNDS_DOWN: _Expression = (
    "logical_or",
    ("greater", 0.5, _FRACTION),
    ("logical_and", ("equal", _FRACTION, 0.5), _IS_EVEN),
)
_ROUND_HALF_TO_EVEN: _Expression = ("select", _ROUNDS_DOWN, _FLOOR, ("ceil", "x"))


Spellings = dict[str | None, list[Operator]]
"""The operators that each composite replaced, the last first, by the name of its result."""


class Conversion(NamedTuple):
    """What a quantize or a dequantize with one scale does. The integers stay within `bounds`."""

    quantization: Quantization
    bounds: tuple[int, int]


def quantizing(op: Operator) -> Conversion | None:
    """Of a `quantize`, or of a cast from a float, whose scale is 1."""
    if op.kind == "cast" and op.inputs[0].dtype.floating and op.outputs[0].dtype in _INTEGERS:
        return Conversion(Quantization(1.0, 0), op.outputs[0].dtype.range)
    if op.kind != "quantize":
        return None
    inverse_scale, zero_point = map(splat_value, op.inputs[1:])
    if inverse_scale is None or zero_point is None:
        return None
    bounds = op.attributes["min_val"], op.attributes["max_val"]
    low, high = (int(elements.nearest(op.outputs[0].dtype, bound)) for bound in bounds)
    return Conversion(Quantization(1 / inverse_scale, int(zero_point)), (low, high))


def dequantizing(op: Operator) -> Conversion | None:
    """Of a `dequantize`, or of a cast to a float, whose scale is 1."""
    if _casts_to_float(op):
        return Conversion(Quantization(1.0, 0), op.inputs[0].dtype.range)
    if op.kind != "dequantize":
        return None
    scale, zero_point = map(splat_value, op.inputs[1:])
    if scale is None or zero_point is None:
        return None
    return Conversion(Quantization(scale, int(zero_point)), op.inputs[0].dtype.range)


def _casts_to_float(op: Operator) -> bool:
    is_signed_cast = op.kind == "cast" and not op.attributes["input_unsigned"]
    return is_signed_cast and op.inputs[0].dtype in _INTEGERS and bool(op.outputs[0].dtype.floating)


def before_moves(tensor: Tensor, rewriter: Rewriter) -> tuple[Tensor, list[Operator]]:
    """What it was rearranged from, and the operators that did so, the last first."""
    moves = []
    while move := rewriter.producer(tensor, *REARRANGING):
        moves.append(move)
        tensor = move.inputs[0]
    return tensor, moves


def moved_alike(tensor: Tensor, moves: list[Operator], rewriter: Rewriter) -> Tensor:
    """Applies such moves to a tensor of another element type."""
    for move in reversed(moves):
        type = move.outputs[0].type._replace(dtype=tensor.dtype)
        tensor = rewriter.copy(move, tensor, result=type)
    return tensor


def find_conversions(rewriter: Rewriter, spellings: Spellings) -> None:
    """From the last operator to the first, so that each chain is found at its full length."""
    graph = rewriter.graph
    constants, dequantized = constants_of(graph), _maybe_dequantized(graph)
    rewriter.pool_constants()
    for op in reversed(list(graph.walk())):
        if op.kind not in ("add", "sub", "mul", "cast") or not rewriter.is_live(op):
            continue
        chain, result = _Chain(op.outputs[0], rewriter.at(op), constants), None
        if chain.tensor in dequantized:
            result = _as_dequantize(chain)
        elif op.kind == "cast" and chain.tensor.dtype in _INTEGERS:
            result = _as_quantize(chain)
        if result:
            spellings[op.outputs[0].name] = chain.steps
            rewriter.replace(op, result)
            rewriter.sweep()


def _maybe_dequantized(graph: Graph) -> set[Tensor]:
    """The floats that are at most two steps from an integer. No other constant need be read."""
    steps: dict[Tensor, int] = {}
    for op in graph.walk():
        if _casts_to_float(op) and op.outputs[0].dtype in FLOATS:
            steps[op.outputs[0]] = 0
        elif op.kind in REARRANGING and op.inputs[0] in steps:
            steps[op.outputs[0]] = steps[op.inputs[0]]
        elif op.kind in ("add", "sub", "mul"):
            taken = min(steps.get(tensor, 2) for tensor in op.inputs)
            steps |= {op.outputs[0]: taken + 1} if taken < 2 else {}
    return set(steps)


def _as_quantize(chain: _Chain) -> Tensor | None:
    b, integer = chain.rewriter, chain.tensor
    if not chain.cast(*FLOATS, I32):
        return None
    offset_type = chain.tensor.dtype
    low, high = chain.bounds(-math.inf, math.inf)
    zero_point = chain.zero_point("add") or 0
    if offset_type is I32:
        if isinstance(zero_point, Tensor) or not chain.cast(*FLOATS):
            return None
        low, high = chain.bounds(low, high, zero_point)
        float_bounds = low - zero_point, high - zero_point  # where the lowering clamps
        if any(elements.nearest(chain.tensor.dtype, bound) != bound for bound in float_bounds):
            return None
        rounds_first = True
    else:
        rounds_first = (integer.dtype is not I32 or not zero_point) and chain.rounding()
    inverse_scale = chain.parameter("mul", _is_scale) or 1
    if chain.only_casts:
        return None
    x = chain.rearranged(chain.tensor)
    operands = x, inverse_scale, chain.operand(zero_point, offset_type, x)
    attributes: dict[str, Any] = {"min_val": low, "max_val": high, "rounds_first": rounds_first}
    return b.create("quantize", *operands, result=integer.type, **attributes)


def _as_dequantize(chain: _Chain) -> Tensor | None:
    b, real = chain.rewriter, chain.tensor
    scale = chain.parameter("mul", _is_scale)
    zero_point, offset_type = chain.zero_point("sub"), real.dtype
    if not chain.cast(*_INTEGERS):
        return None
    if zero_point is None and chain.tensor.dtype is I32:
        shift = b.producer(chain.tensor, "add", "sub")
        casts = [b.producer(t, "cast") for t in (shift.inputs if shift else [chain.tensor])]
        if any(cast and _widens(cast) for cast in casts):
            zero_point, offset_type = chain.zero_point("sub"), I32
            chain.cast(I8, I16)
    if chain.only_casts or (scale is None and chain.constants.is_known(chain.tensor)):
        return None
    # With one scale the moves stay on the floats, since not every profile moves integers.
    is_per_channel = isinstance(scale, Tensor) or isinstance(zero_point, Tensor)
    x = chain.rearranged(chain.tensor) if is_per_channel else chain.tensor
    operands = x, scale or 1, chain.operand(zero_point or 0, offset_type, x)
    result = b.create("dequantize", *operands, result=x.type._replace(dtype=real.dtype))
    result = result if is_per_channel else chain.rearranged(result)
    return result if result.type == real.type else None


def _widens(cast: Operator) -> bool:
    return cast.inputs[0].dtype in (I8, I16) and not cast.attributes["input_unsigned"]


def _is_scale(value: float) -> bool:
    return 0 < value < math.inf


def _is_zero_point(value: float) -> bool:
    return abs(value) < 2**24 and value == int(value)


class _Chain:
    """Goes from a tensor towards the graph's inputs. A step that does not match stays put."""

    def __init__(self, tensor: Tensor, rewriter: Rewriter, constants: ConstantValues) -> None:
        self.tensor, self.rewriter, self.constants = tensor, rewriter, constants
        self.steps: list[Operator] = []  # the last first
        self._moves: list[Operator] = []  # the rearrangements that it has passed, the last first

    @property
    def only_casts(self) -> bool:
        return all(op.kind == "cast" for op in self.steps)

    def _next(self, *kinds: str) -> tuple[Operator | None, list[Operator]]:
        """The operator that computes the tensor's elements, and the rearrangements since."""
        tensor, moves = before_moves(self.tensor, self.rewriter)
        return self.rewriter.producer(tensor, *kinds), moves

    def _step(self, op: Operator, tensor: Tensor, moves: list[Operator]) -> None:
        self.tensor = tensor
        self.steps.append(op)
        self._moves += moves

    def rearranged(self, tensor: Tensor) -> Tensor:
        """By all the moves that were passed."""
        return moved_alike(tensor, self._moves, self.rewriter)

    def operand(self, parameter: _Parameter, dtype: DType, beside: Tensor) -> Tensor:
        if isinstance(parameter, Tensor):
            return parameter
        return self.rewriter.scalar(parameter, beside, dtype)

    def cast(self, *sources: DType) -> bool:
        op, moves = self._next("cast")
        if not op or op.attributes["input_unsigned"] or op.inputs[0].dtype not in sources:
            return False
        if op.inputs[0].shape is None:
            return False
        self._step(op, op.inputs[0], moves)
        return True

    def parameter(
        self, kind: str, fits: Callable[[float], bool], *, per_channel: bool = True
    ) -> _Parameter | None:
        """The constant operand of such an operator. Before a move, it must be one number."""
        op, moves = self._next(kind)
        if not op or op.attributes.get("nan_mode") == "IGNORE":
            return None
        for varying, constant in either_order(op):
            if varying.type != op.outputs[0].type or not self.constants.is_known(constant):
                continue
            number = self.constants.splat(constant)
            if number is not None:
                is_fit = fits(number)
            else:
                pieces = [all(map(fits, piece)) for piece in self.constants.distinct(constant)]
                is_fit = per_channel and not (moves or self._moves) and bool(pieces) and all(pieces)
            if is_fit:
                self._step(op, varying, moves)
                return constant if number is None else number
        return None

    def _number(self, kind: str, fits: Callable[[float], bool]) -> float | None:
        number = self.parameter(kind, fits, per_channel=False)
        return None if isinstance(number, Tensor) else number

    def zero_point(self, kind: str) -> _Parameter | None:
        """It is applied by `kind`, an `add` or a `sub`; or its negative by the other."""
        if (found := self.parameter(kind, _is_zero_point)) is not None:
            return found
        negative = self._number("sub" if kind == "add" else "add", _is_zero_point)
        return None if negative is None else -negative

    def bounds(self, low: float, high: float, offset: float = 0) -> tuple[float, float]:
        """Narrows the bounds by those of any clamps, which are rounded and get the `offset`."""
        while inner := self._clamp():
            rounded = [round(bound) if math.isfinite(bound) else bound for bound in inner]
            low, high = (min(max(bound + offset, low), high) for bound in rounded)
        return low, high

    def _clamp(self) -> tuple[float, float] | None:
        op, moves = self._next("clamp")
        if op and op.attributes["nan_mode"] != "IGNORE":
            self._step(op, op.inputs[0], moves)
            return op.attributes["min_val"], op.attributes["max_val"]
        if (least := self._number("maximum", math.isfinite)) is not None:
            return least, math.inf
        most = self._number("minimum", math.isfinite)
        return None if most is None else (-math.inf, most)

    def rounding(self) -> bool:
        return self._rounding_by_casts() or self._rounding_by_select()

    def _rounding_by_casts(self) -> bool:
        back, moves = self._next("cast")
        there = back and self.rewriter.producer(back.inputs[0], "cast")
        if not (back and there and _casts_to_float(back) and back.inputs[0].dtype is I32):
            return False
        if not there.inputs[0].dtype is back.outputs[0].dtype is F32:
            return False
        self._step(back, back.inputs[0], moves)
        self._step(there, there.inputs[0], [])
        return True

    def _rounding_by_select(self) -> bool:
        op, moves = self._next("select")
        floor = op and self.rewriter.producer(op.inputs[1], "floor")
        if op and floor and self._matches(_ROUND_HALF_TO_EVEN, op.outputs[0], floor.inputs[0]):
            self._step(op, floor.inputs[0], moves)
            return True
        return False

    def _matches(self, pattern: _Expression, tensor: Tensor, x: Tensor) -> bool:
        if isinstance(pattern, str):
            return tensor is x
        if not isinstance(pattern, tuple):
            return self.constants.splat(tensor) == pattern
        kind, *parts = pattern
        if not (op := self.rewriter.producer(tensor, str(kind))):
            return False
        orders = either_order(op) if len(parts) == 2 else [op.inputs]
        return any(
            all(self._matches(part, t, x) for part, t in zip(parts, operands, strict=True))
            for operands in orders
        )
