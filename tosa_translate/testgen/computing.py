"""Generators for the operators that compute, with data for which each result is defined."""

from __future__ import annotations

import math
from typing import Any

from ..ir.attributes import NAN_MODE
from ..ir.dtypes import BOOL, F16, I8, I16, I32, I48, DType
from ..ir.graph import Shape
from ..ops.elementwise import TABLE_LENGTH
from .sampler import PLAIN, Call, Domain, Generator, Results, Sampler, usual_domain

_I32_MAX = I32.range[1]
_POSITIVE = Domain(1 / 16, 64)
_SMALL = Domain(-2, 2, required=False, whole=True)  # so that equal values, and zeros, do occur
_FLOAT_DOMAINS = {
    "exp": Domain(-8, 8),
    "log": _POSITIVE,
    "reciprocal": _POSITIVE,
    "rsqrt": _POSITIVE,
    "reduce_product": Domain(0.5, 1.5),
}
_NAN_VARIANTS = {"propagate_nan": "PROPAGATE", "ignore_nan": "IGNORE"}


def nan_domain(call: Call) -> Domain:
    return usual_domain(call.dtype)._replace(with_nan=call.variant in _NAN_VARIANTS)


def nan_mode(call: Call) -> dict[str, Any]:
    return {NAN_MODE.name: _NAN_VARIANTS[call.variant]} if call.variant in _NAN_VARIANTS else {}


def with_nan_variants(generator: Generator) -> Generator:
    """Two more for floats, which have NaN in their data."""

    def accepts(call: Call) -> bool:
        return (
            bool(call.dtype.floating) if call.variant in _NAN_VARIANTS else generator.accepts(call)
        )

    return Generator(generator.make, (*generator.variants, *_NAN_VARIANTS), accepts)


def _unary(sampler: Sampler, call: Call) -> Results:
    domain = Domain(-_I32_MAX, _I32_MAX) if call.kind in ("abs", "negate") else None
    domain = domain if call.dtype is I32 else _FLOAT_DOMAINS.get(call.kind)
    if call.kind == "clz":  # uniform values would nearly all start with 0 or 1 zeros
        bound = (1 << sampler.between(1, 31)) - 1
        domain = Domain(-bound // 8, bound, required=False)
    zero_points = {o.name: sampler.zero_point(call.dtype) for o in call.kind.inputs if o.zero_point}
    return sampler.apply(call, sampler.operand(call.dtype, call.shape, domain), **zero_points)


def _clamp(sampler: Sampler, call: Call) -> Results:
    operand = sampler.operand(call.dtype, call.shape, nan_domain(call))
    return sampler.apply(call, operand, *sorted(sampler.values(call.dtype, (2,))), **nan_mode(call))


def _table(sampler: Sampler, call: Call) -> Results:
    # The step from one i16 entry to the next must itself fit i16.
    domain = Domain(-(2**14), 2**14 - 1) if call.dtype is I16 else None
    table = sampler.values(call.dtype, (TABLE_LENGTH[call.dtype],), domain)
    return sampler.apply(call, sampler.operand(call.dtype, call.shape), table)


def _broadcast_shapes(sampler: Sampler, call: Call, count: int) -> list[Shape]:
    """With `broadcast`, each axis is whole in at least one shape, and some size shrinks to 1."""
    shapes = [list(call.shape) for _ in range(count)]
    if call.variant == "broadcast":
        axes = [axis for axis, size in enumerate(call.shape) if size > 1]
        for axis in sampler.random.sample(axes, sampler.between(1, len(axes))):
            sampler.random.choice(shapes)[axis] = 1
    return [tuple(shape) for shape in shapes]


def _binary_domains(sampler: Sampler, call: Call) -> tuple[Domain, Domain]:
    kind, usual = call.kind, nan_domain(call)
    if kind.endswith("_shift"):
        return usual, Domain(0, call.dtype.bits - 1)
    if kind == "intdiv":
        divisors = Domain(1, 2**15) if sampler.coin() else Domain(-(2**15), -1)
        return Domain(-_I32_MAX, _I32_MAX), divisors
    if kind == "pow":
        return Domain(1 / 16, 4), Domain(-3, 3)
    if kind in ("add", "sub") and call.dtype is I32:
        usual = Domain(-(_I32_MAX // 2), _I32_MAX // 2)
    return (_SMALL, _SMALL) if "equal" in kind or kind == "greater" else (usual, usual)


def _binary(sampler: Sampler, call: Call) -> Results:
    pairs = zip(_broadcast_shapes(sampler, call, 2), _binary_domains(sampler, call), strict=True)
    operands = [sampler.operand(call.dtype, shape, domain) for shape, domain in pairs]
    rounding = {"round": call.variant == "round"} if call.kind == "arithmetic_right_shift" else {}
    return sampler.apply(call, *operands, **rounding, **nan_mode(call))


def _multiply(sampler: Sampler, call: Call) -> Results:
    shift = sampler.between(1, 31) if call.variant == "shift" else 0
    bound = 1 << (30 + shift) // 2  # the shifted product must fit i32
    domain = Domain(-bound, bound) if call.dtype is I32 else None
    operands = [sampler.operand(call.dtype, s, domain) for s in _broadcast_shapes(sampler, call, 2)]
    return sampler.apply(call, *operands, shift=shift)


def _select(sampler: Sampler, call: Call) -> Results:
    pairs = zip((BOOL, call.dtype, call.dtype), _broadcast_shapes(sampler, call, 3), strict=True)
    return sampler.apply(call, *[sampler.operand(dtype, shape) for dtype, shape in pairs])


def _accepts_broadcast(call: Call) -> bool:
    if call.variant == "shift":
        return call.dtype is I32
    return call.variant != "broadcast" or math.prod(call.shape) > 1


def _reduce(sampler: Sampler, call: Call) -> Results:
    axis = sampler.axis(call)
    length = call.shape[axis]
    domain = _FLOAT_DOMAINS.get(call.kind) or nan_domain(call)
    if call.kind == "reduce_sum" and call.dtype is I32:
        domain = Domain(-(_I32_MAX // length), _I32_MAX // length)
    elif call.dtype is BOOL:  # lopsided, or long rows would all give the same answer
        low, high = (0, length) if call.kind == "reduce_all" else (1 - length, 1)
        domain = Domain(low, high, required=False)
    return sampler.apply(
        call, sampler.operand(call.dtype, call.shape, domain), axis, **nan_mode(call)
    )


def product_domain(dtype: DType, zero_point: int, other: DType, terms: int) -> Domain | None:
    """For a factor, so that a sum of `terms` products fills at most half the accumulator."""
    if dtype.floating:
        return Domain(-1, 1, required=False)
    room = (1 << (I48 if other is I16 else I32).bits - 2) // (terms << other.bits)
    low, high, *_ = usual_domain(dtype)
    return Domain(max(low, zero_point - room), min(high, zero_point + room))


def _matmul(sampler: Sampler, call: Call) -> Results:
    (batches, _, depth), (a_type, b_type, output_type) = call.shape, call.types
    a_zp, b_zp = sampler.zero_point(a_type), sampler.zero_point(b_type)
    a = sampler.operand(a_type, call.shape)
    domain = product_domain(b_type, b_zp, a_type, depth)
    b = sampler.operand(b_type, (batches, depth, sampler.size(call)), domain)
    return sampler.apply(call, a, b, a_zp=a_zp, b_zp=b_zp, output_type=output_type)


def _fft(sampler: Sampler, call: Call) -> Results:
    operands = [sampler.operand(call.dtype, call.shape) for _ in call.kind.inputs]
    inverse = {"inverse": True} if call.variant == "inverse" else {}
    return sampler.apply(call, *operands, **inverse, local_bound=sampler.coin())


def _accepts_fft(call: Call) -> bool:
    return all(size.bit_count() == 1 and size <= 8192 for size in call.shape[1:])


def _cast(sampler: Sampler, call: Call) -> Results:
    source, target = call.types
    domain = None
    if target is BOOL:
        domain = _SMALL
    elif source.floating and not target.floating:  # a little past the ends, to saturate
        bound = min(1.25 * target.range[1], 2**15 if source is F16 else math.inf)
        domain = Domain(-bound, bound)
    elif source is I32 and target is F16:
        domain = Domain(-(2**15), 2**15, required=False)
    return sampler.apply(call, sampler.operand(source, call.shape, domain), target)


def _rescale_zero_point(sampler: Sampler, dtype: DType, unsigned: bool) -> int:
    return 32768 * sampler.coin() if unsigned and dtype is I16 else sampler.zero_point(dtype)


def _rescale(sampler: Sampler, call: Call) -> Results:
    (source, target), variant = call.types, call.variant
    scale32 = source is not I48 and variant != "scale16"
    channels = call.shape[-1] if variant == "per_channel" else 1
    # The scale takes the input's range to about the output's, as far as the product stays defined.
    bits = 31 if scale32 else 15
    least = source.bits + 2 if scale32 else 2
    shift = max(least, bits + source.bits - min(target.bits, 29))
    return sampler.apply(
        call,
        sampler.operand(source, call.shape),
        sampler.multipliers(channels, bits),
        sampler.values(I8, (channels,), Domain(shift, shift + 2)),
        target,
        scale32=scale32,
        rounding_mode=variant.upper() if variant.endswith("_round") else "SINGLE_ROUND",
        per_channel=variant == "per_channel",
        input_unsigned=variant == "input_unsigned",
        output_unsigned=variant == "output_unsigned",
        input_zp=_rescale_zero_point(sampler, source, variant == "input_unsigned"),
        output_zp=_rescale_zero_point(sampler, target, variant == "output_unsigned"),
    )


def _accepts_rescale(call: Call) -> bool:
    if call.variant.endswith("_unsigned"):
        return set(call.types) <= {I8, I16}
    if call.variant == "per_channel":
        return bool(call.shape)
    return call.variant != "double_round" or call.dtype is not I48


UNARY, CLAMP, TABLE = Generator(_unary), Generator(_clamp), Generator(_table)
BINARY = Generator(_binary, (PLAIN, "broadcast"), _accepts_broadcast)
ROUNDING_SHIFT = Generator(_binary, (*BINARY.variants, "round"), _accepts_broadcast)
MULTIPLY = Generator(_multiply, (*BINARY.variants, "shift"), _accepts_broadcast)
SELECT = Generator(_select, BINARY.variants, _accepts_broadcast)
REDUCE, MATMUL, CAST = Generator(_reduce), Generator(_matmul), Generator(_cast)
FFT, REAL_FFT = (
    Generator(_fft, (PLAIN, "inverse"), _accepts_fft),
    Generator(_fft, accepts=_accepts_fft),
)
RESCALE = Generator(
    _rescale,
    (
        *("scale16", "single_round", "inexact_round", "double_round"),
        *("per_channel", "input_unsigned", "output_unsigned"),
    ),
    _accepts_rescale,
)
