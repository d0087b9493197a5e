"""For each operator of TOSA 1.0: its generator, and the types and ranks that the table gives it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from ..ir.attributes import ENUMERATIONS, NAN_MODE
from ..ir.dtypes import BF16, BOOL, F16, F32, I8, I16, I32, RELEASE
from ..ir.opkind import OpKind
from ..ir.profiles import MOST_AXES
from ..ir.type_rows import Support
from ..ops.table import OPS, VARIABLE_READ
from . import computing, layout, structure, window
from .sampler import Call, Generator

_BY_NAME = {
    "avg_pool2d": window.POOL,
    "conv2d": window.CONVOLUTION,
    "conv3d": window.CONVOLUTION,
    "depthwise_conv2d": window.CONVOLUTION,
    "fft2d": computing.FFT,
    "matmul": computing.MATMUL,
    "max_pool2d": window.POOL,
    "rfft2d": computing.REAL_FFT,
    "transpose_conv2d": window.TRANSPOSED_CONVOLUTION,
    "clamp": computing.CLAMP,
    "arithmetic_right_shift": computing.ROUNDING_SHIFT,
    "mul": computing.MULTIPLY,
    "table": computing.TABLE,
    "select": computing.SELECT,
    "concat": layout.CONCAT,
    "pad": layout.PAD,
    "reshape": layout.RESHAPE,
    "reverse": layout.REVERSE,
    "slice": layout.SLICE,
    "tile": layout.TILE,
    "transpose": layout.TRANSPOSE,
    "gather": layout.GATHER,
    "scatter": layout.SCATTER,
    "resize": window.RESIZE,
    "cast": computing.CAST,
    "rescale": computing.RESCALE,
    "const": structure.CONST,
    "custom": structure.CUSTOM,
    "cond_if": structure.COND_IF,
    "while_loop": structure.WHILE_LOOP,
    "variable": structure.VARIABLE,
    "variable_write": structure.VARIABLE_WRITE,
    "variable_read": structure.VARIABLE_READ,
    "const_shape": layout.RESHAPE,
}


def _generator(kind: OpKind) -> Generator:
    elementwise = computing.BINARY if kind.traits.broadcasts else computing.UNARY
    generator = _BY_NAME.get(kind) or (computing.REDUCE if kind.traits.reduces else elementwise)
    return computing.with_nan_variants(generator) if NAN_MODE in kind.attributes else generator


GENERATORS = {kind: _generator(kind) for kind in OPS.values() if kind.since == RELEASE}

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
        supports = {(dtype,): moved[dtype,] for dtype in _CARRIED[kind]}
        return {
            c: support._replace(extensions=support.extensions | needs)
            for c, support in supports.items()
        }
    return {
        combination: support
        for combination in kind.combinations()
        for support in kind.support(combination)
        if support.version == RELEASE and not support.tolerated
    }


def ranks(kind: OpKind) -> range:
    """Of the first operand."""
    if kind == "matmul":  # its row is the draft's, which has other ranks too
        return range(3, 4)
    first = kind.inputs[0] if kind.inputs else None
    if first and first.sizes:
        return range(len(first.sizes), len(first.sizes) + 1)
    return range(first.least_rank if first else 0, MOST_AXES + 1)


class Capabilities(NamedTuple):
    """What a back end has. None sets no limit."""

    profiles: Collection[str] | None = None
    extensions: Collection[str] | None = None

    def supports(self, call: Call) -> bool:
        support = combinations(call.kind)[call.types]
        rounding = ENUMERATIONS["RoundingMode"].choices.get(call.variant.upper())
        needed = (support.extensions | {rounding.extension if rounding else ""}) - {""}
        return (self.profiles is None or any(p in self.profiles for p in support.profiles)) and (
            self.extensions is None or needed.issubset(self.extensions)
        )
