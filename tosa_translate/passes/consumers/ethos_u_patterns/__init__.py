"""The exact rewrites for the Ethos-U NPUs, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ....ir.dtypes import RELEASE
from ....ir.graph import Operator, Tensor
from ....ops.table import OPS
from ...edit import pattern_table
from ...legalize import legalize_through
from ...rewriter import Pattern, Rewriter
from .. import high_ranks
from ..consumer import Consumer, Rewrites
from ..control_flow import branch_as_select, fold_parameters, remove_control_flow, unroll_loop
from ..vela_faults import FAULTS
from . import (
    arithmetic,
    booleans,
    convolutions,
    fusion,
    layout,
    long_multiplication,
    lookup,
    parts,
    resize,
    separation,
    windows,
    wrapping,
)

_Rows = list[tuple[Pattern, Sequence[str]]]

_ELEMENTWISE = [kind for kind in OPS.values() if kind.traits.elementwise]
_CONVOLUTIONS = [kind for kind in OPS.values() if kind.traits.convolution]
_COMPUTING = [
    kind for kind in OPS.values() if kind.traits.pure and kind.inputs and not kind.regions
]
_SHIFTS = ["arithmetic_right_shift", "logical_left_shift"]
_EXTREMES = ["reduce_max", "reduce_min"]


def _for(kind: str, pattern: Pattern) -> Pattern:
    return lambda op, rewriter: pattern(op, rewriter) if op.kind == kind else None


_NEEDED_ON_U85: _Rows = [
    (layout.fold_constant, _COMPUTING),
    (convolutions.fold_weights, _CONVOLUTIONS),
    (convolutions.add_varying_bias_afterwards, _CONVOLUTIONS),
    (convolutions.accumulate_for_each_rescale, _CONVOLUTIONS),
]
_NEEDED_ON_U55: _Rows = [
    *_NEEDED_ON_U85,
    (convolutions.transposed_as_phases, ["transpose_conv2d"]),
    (convolutions.fold_large_stride, ["conv2d"]),
    (convolutions.depth_into_channels, ["conv3d"]),
    (windows.average_as_sums, ["avg_pool2d"]),
    (
        windows.subsample_large_stride,
        ["conv2d", "depthwise_conv2d", "avg_pool2d", "max_pool2d"],
    ),
    (parts.convolve_in_halves, ["conv2d", "depthwise_conv2d"]),
    (long_multiplication.convolve_by_bytes, ["conv2d", "depthwise_conv2d"]),
    (parts.max_pool_twice, ["max_pool2d"]),
    (long_multiplication.multiply_by_bytes, ["matmul"]),
    (resize.nearest_by_copying, ["resize"]),
    (resize.bilinear_as_convolution, ["resize"]),
    (resize.bilinear_by_blending, ["resize"]),
    (arithmetic.reduce_before_widening, _EXTREMES),
    (arithmetic.reduce_by_halves, _EXTREMES),
    (arithmetic.argmax_by_keys, ["argmax"]),
    (arithmetic.shift_in_i32, _SHIFTS),
    (arithmetic.logical_shift_by_sign, ["logical_right_shift"]),
    (arithmetic.not_as_subtraction, ["bitwise_not"]),
    (arithmetic.bitwise_with_constant, ["bitwise_and", "bitwise_or", "bitwise_xor"]),
    (layout.reverse_in_rank_4, ["reverse"]),
    (layout.gather_as_slices, ["gather"]),
]

_AVOIDING: dict[str, Sequence[Pattern]] = {
    **{
        fault.name: [partial(separation.separate, fault)]
        for fault in FAULTS
        if fault.is_between_operators
    },
    "shift_rounds": [wrapping.shift_by_rounding],
    "cast_saturates": [wrapping.cast_by_shifting],
    "mul_overflows": [wrapping.multiply_as_shift, wrapping.multiply_by_halves],
    "high_scalar": [high_ranks.merge_like_axes],
    "long_padding": [
        parts.pad_first,
        _for("avg_pool2d", windows.average_as_sums),
        _for("transpose_conv2d", convolutions.transposed_as_phases),
    ],
    "wide_bias": [long_multiplication.convolve_by_bytes],
    "conv_deep": [parts.convolve_in_halves, long_multiplication.convolve_by_bytes],
    "transpose_merged": [parts.transpose_in_halves],
    "sum_transposed": [parts.sum_in_halves],
    "matmul_long": [parts.matmul_in_halves],
    "empty_phase": [convolutions.transposed_as_phases],
    "idle_resize": [separation.recompute_copy, resize.bilinear_by_blending],
    "split_average": [windows.average_as_sums],
    "split_stride": [
        _for("conv2d", convolutions.fold_large_stride),
        _for("conv3d", convolutions.depth_into_channels),
        windows.subsample_large_stride,
    ],
    "region_memory": [_for("cond_if", branch_as_select), _for("while_loop", unroll_loop)],
    "borrowed_bias": [
        convolutions.add_bias_afterwards,
        _for("transpose_conv2d", convolutions.transposed_as_phases),
        convolutions.widen_kernel,
    ],
    "wide_padding": [parts.pad_first],
    "mul_rounds_twice": [wrapping.multiply_as_rescale, wrapping.round_product_once],
    "out_pad": [convolutions.transposed_as_phases],
    "long_copy": [
        separation.recompute_copy,
        _for("pad", layout.pad_as_concat),
        layout.move_as_column,
    ],
}

# The U55 loads weights slowly, and the U85 transposes i32 slowly.
_FASTER_ON_U85: _Rows = [(partial(windows.sum_as_convolution, 1024), ["reduce_sum"])]
_FASTER_ON_U55: _Rows = [
    (partial(windows.sum_as_convolution, 0), ["reduce_sum"]),
    (convolutions.fold_few_channels, ["conv2d"]),
    (lookup.narrow_table_result, ["arithmetic_right_shift"]),
]


def _faster(own: _Rows) -> list[Mapping[str, Sequence[Pattern]]]:
    """Tables come first, since the others take apart what they recognise."""
    tables: _Rows = [
        (partial(lookup.tabulate, lookup.is_slower_than_a_table), _ELEMENTWISE),
        (lookup.tabulate_wide, ["add"]),
    ]
    operators: _Rows = [
        (fusion.rescale_each_addend_once, ["add", "sub"]),
        (fusion.widen_by_multiplying, ["add", "sub"]),
        (fusion.prelu_as_maximum, ["select"]),
        (arithmetic.reduce_before_widening, _EXTREMES),
        (windows.max_pool_in_steps, ["max_pool2d"]),
        (resize.repeats_as_resize, ["tile"]),
        (convolutions.fold_large_stride, ["conv2d"]),
        (convolutions.fill_large_dilation, ["conv2d", "depthwise_conv2d"]),
        (convolutions.transposed_as_phases, ["transpose_conv2d"]),
    ]
    operands: _Rows = [
        (fusion.narrow_constant_factor, ["mul"]),
        (layout.reduce_across_channels, _EXTREMES),
        (layout.flatten_single_channel, ["add", "sub", "mul", "clz", *_SHIFTS]),
    ]
    return [pattern_table(rows) for rows in (tables, operators + own, operands)]


def _make_legal(rewriter: Rewriter) -> None:
    rewriter.apply({kind: [fold_parameters] for kind in OPS.values() if kind.constant_inputs})
    legalize_through(rewriter, RELEASE)  # even if the file is to be marked as the draft
    rewriter.apply(high_ranks.PATTERNS)
    rewriter.apply({"rescale": [arithmetic.round_once]})


def for_u55(consumer: Consumer) -> Rewrites:
    faults = pattern_table((f.operator, f.kinds.split()) for f in consumer.faults if f.operator)

    def is_refused(op: Operator, rewriter: Rewriter) -> bool:
        uses, finders = rewriter.uses, faults.get(op.kind, ())
        return bool(consumer.refusal(op, uses)) or any(is_in(op, uses) for is_in in finders)

    def has_refused(operators: list[Operator], x: Tensor, rewriter: Rewriter) -> bool:
        return any(is_refused(op, rewriter) for op in operators)

    def tabulate_refused(rewriter: Rewriter) -> None:
        elementwise = (op for op in rewriter.graph.walk() if op.kind.traits.elementwise)
        if any(is_refused(op, rewriter) for op in elementwise):
            rewriter.apply(pattern_table([(partial(lookup.tabulate, has_refused), _ELEMENTWISE)]))

    first = remove_control_flow, _make_legal, tabulate_refused, booleans.replace_bools
    return Rewrites(_faster(_FASTER_ON_U55), first, pattern_table(_NEEDED_ON_U55), _AVOIDING)


def for_u85() -> Rewrites:
    return Rewrites(
        _faster(_FASTER_ON_U85), [_make_legal], pattern_table(_NEEDED_ON_U85), _AVOIDING
    )
