"""For each operator of TOSA 1.0: its recipe, and the types and ranks that the table gives it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from ..dtypes import BF16, BOOL, F16, F32, I8, I16, I32, RELEASE
from ..ops import arithmetic_rules as rules
from ..ops.attributes import ENUMERATIONS, NAN_MODE
from ..ops.kinds import OpKind
from ..ops.table import OPS, VARIABLE_READ
from ..ops.targets import LEVELS
from ..ops.type_rows import Support
from . import arithmetic, layout, structure, windows
from .draw import Call, Recipe

MAX_RANK = LEVELS["8K"]["MAX_RANK"]

_BY_RULE: dict[object, Recipe] = {
    rules.same: arithmetic.UNARY,
    rules.broadcast: arithmetic.BINARY,
    rules.reduce: arithmetic.REDUCE,
    rules.arg_reduce: arithmetic.REDUCE,
}
_BY_NAME = {
    "avg_pool2d": windows.POOL,
    "conv2d": windows.CONVOLUTION,
    "conv3d": windows.CONVOLUTION,
    "depthwise_conv2d": windows.CONVOLUTION,
    "fft2d": arithmetic.FFT,
    "matmul": arithmetic.MATMUL,
    "max_pool2d": windows.POOL,
    "rfft2d": arithmetic.REAL_FFT,
    "transpose_conv2d": windows.TRANSPOSED_CONVOLUTION,
    "clamp": arithmetic.CLAMP,
    "arithmetic_right_shift": arithmetic.ROUNDING_SHIFT,
    "mul": arithmetic.MULTIPLY,
    "table": arithmetic.TABLE,
    "select": arithmetic.SELECT,
    "concat": layout.CONCAT,
    "pad": layout.PAD,
    "reshape": layout.RESHAPE,
    "reverse": layout.REVERSE,
    "slice": layout.SLICE,
    "tile": layout.TILE,
    "transpose": layout.TRANSPOSE,
    "gather": layout.GATHER,
    "scatter": layout.SCATTER,
    "resize": windows.RESIZE,
    "cast": arithmetic.CAST,
    "rescale": arithmetic.RESCALE,
    "const": structure.CONST,
    "custom": structure.CUSTOM,
    "cond_if": structure.COND_IF,
    "while_loop": structure.WHILE_LOOP,
    "variable": structure.VARIABLE,
    "variable_write": structure.VARIABLE_WRITE,
    "variable_read": structure.VARIABLE_READ,
    "const_shape": layout.RESHAPE,
}


def _recipe(kind: OpKind) -> Recipe:
    recipe = _BY_NAME.get(kind) or _BY_RULE[kind.rule]
    return arithmetic.with_nan_variants(recipe) if NAN_MODE in kind.attributes else recipe


RECIPES = {kind: _recipe(kind) for kind in OPS.values() if kind.since == RELEASE}

# The specification gives these operators no types, so their tests carry tensors of the usual ones.
_CARRIED = {
    "cond_if": (BOOL, I8, I16, I32, F16, BF16, F32),
    "while_loop": (I8, I16, I32, F16, BF16, F32),
    "const_shape": (I8, F32),
    "custom": (I8, F32),
}


@cache
def combinations(kind: OpKind) -> dict[tuple[Any, ...], Support]:
    """Those of TOSA 1.0, and what each needs of a target."""
    if kind == "variable":
        return combinations(VARIABLE_READ)
    if kind in _CARRIED:
        moved, needs = combinations(OPS["reshape"]), frozenset(kind.needs.split())
        ways = {(dtype,): moved[dtype,] for dtype in _CARRIED[kind]}
        return {c: way._replace(extensions=way.extensions | needs) for c, way in ways.items()}
    return {
        combination: way
        for combination in kind.combinations()
        for way in kind.support(combination)
        if way.version == RELEASE and not way.tolerated
    }


def ranks(kind: OpKind) -> range:
    """Of the first operand."""
    if kind == "matmul":  # its row is the draft's, which has other ranks too
        return range(3, 4)
    first = kind.inputs[0] if kind.inputs else None
    if first and first.sizes:
        return range(len(first.sizes), len(first.sizes) + 1)
    return range(first.least_rank if first else 0, MAX_RANK + 1)


class Offer(NamedTuple):
    """What a back end has. None sets no limit."""

    profiles: Collection[str] | None = None
    extensions: Collection[str] | None = None

    def covers(self, call: Call) -> bool:
        way = combinations(call.kind)[call.types]
        rounding = ENUMERATIONS["RoundingMode"].choices.get(call.variant.upper())
        needed = (way.extensions | {rounding.extension if rounding else ""}) - {""}
        return (self.profiles is None or any(p in self.profiles for p in way.profiles)) and (
            self.extensions is None or needed.issubset(self.extensions)
        )
