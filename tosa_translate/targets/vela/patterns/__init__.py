"""The exact rewrites for the Ethos-U NPUs, in the order in which they are tried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ....build.pattern_table import pattern_table
from ....build.rewriter import Pattern, Rewriter, only_where
from ....ir.dtypes import I32
from ....ir.graph import Operator, Tensor
from ....lowerings import high_ranks
from ....lowerings.computed_operands import fold_result, fold_weights
from ....lowerings.control_flow import branch_as_select, unroll_loop
from ....lowerings.integers import compute_in_i32
from ....lowerings.reductions import reduce_in_pairs
from ....ops.table import CONVOLUTIONS, OPS, kinds_with
from ...consumer import Consumer, Rewrites
from ..faults import FAULTS
from . import (
    arithmetic,
    booleans,
    convolutions,
    fused_rescales,
    layout,
    long_multiplication,
    parts,
    pools,
    separation,
    tabulation,
    upscaling,
    wrapping,
)

_Rows = list[tuple[Pattern, Sequence[str]]]

_ELEMENTWISE = kinds_with("elementwise")
_COMPUTING = [
    kind for kind in OPS.values() if kind.traits.pure and kind.inputs and not kind.regions
]
_SHIFTS = ["arithmetic_right_shift", "logical_left_shift"]
_EXTREMES = ["reduce_max", "reduce_min"]


def _for(kind: str, pattern: Pattern) -> Pattern:
    return only_where(lambda op: op.kind == kind, pattern)


_NEEDED_ON_U85: _Rows = [
    (fold_result, _COMPUTING),
    (fold_weights, CONVOLUTIONS),
    (convolutions.add_varying_bias_afterwards, CONVOLUTIONS),
    (convolutions.accumulate_for_each_rescale, CONVOLUTIONS),
]
_NEEDED_ON_U55: _Rows = [
    *_NEEDED_ON_U85,
    (convolutions.transposed_as_phases, ["transpose_conv2d"]),
    (convolutions.fold_large_stride, ["conv2d"]),
    (convolutions.depth_into_channels, ["conv3d"]),
    (pools.average_as_sums, ["avg_pool2d"]),
    (pools.subsample_large_stride, ["conv2d", "depthwise_conv2d", "avg_pool2d", "max_pool2d"]),
    (parts.convolve_in_halves, ["conv2d", "depthwise_conv2d"]),
    (long_multiplication.convolve_by_bytes, ["conv2d", "depthwise_conv2d"]),
    (parts.max_pool_twice, ["max_pool2d"]),
    (long_multiplication.multiply_by_bytes, ["matmul"]),
    (upscaling.nearest_by_copying, ["resize"]),
    (upscaling.bilinear_as_convolution, ["resize"]),
    (upscaling.bilinear_by_rows, ["resize"]),
    (upscaling.bilinear_by_blending, ["resize"]),
    (arithmetic.reduce_before_widening, _EXTREMES),
    (only_where(lambda op: op.inputs[0].dtype is I32, reduce_in_pairs), _EXTREMES),
    (arithmetic.argmax_by_keys, ["argmax"]),
    (compute_in_i32, _SHIFTS),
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
        _for("avg_pool2d", pools.average_as_sums),
        _for("transpose_conv2d", convolutions.transposed_as_phases),
    ],
    "wide_bias": [long_multiplication.convolve_by_bytes],
    "conv_deep": [parts.convolve_in_halves, long_multiplication.convolve_by_bytes],
    "transpose_merged": [parts.transpose_in_halves],
    "sum_transposed": [parts.sum_in_halves],
    "matmul_long": [parts.matmul_in_halves],
    "empty_phase": [convolutions.transposed_as_phases],
    "idle_resize": [separation.recompute_copy, upscaling.bilinear_by_blending],
    "split_average": [pools.average_as_sums],
    "split_stride": [
        _for("conv2d", convolutions.fold_large_stride),
        _for("conv3d", convolutions.depth_into_channels),
        pools.subsample_large_stride,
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
_FASTER_ON_U85: _Rows = [
    (partial(pools.sum_as_convolution, 1024), ["reduce_sum"]),
    (upscaling.scale_resize_by_multiplying, ["rescale"]),
]
_FASTER_ON_U55: _Rows = [
    (partial(pools.sum_as_convolution, 0), ["reduce_sum"]),
    (convolutions.fold_few_channels, ["conv2d"]),
    (arithmetic.argmax_by_halves, ["argmax"]),
    (arithmetic.shorten_long_rows, ["reduce_max"]),
    (tabulation.narrow_table_result, ["arithmetic_right_shift"]),
]


def _faster(own: _Rows) -> list[Mapping[str, Sequence[Pattern]]]:
    """Tables come first, since the others take apart what they recognise."""
    tables: _Rows = [
        (partial(tabulation.tabulate, tabulation.is_slower_than_a_table), _ELEMENTWISE),
        (tabulation.tabulate_wide, ["add"]),
    ]
    operators: _Rows = [
        (fused_rescales.rescale_each_addend_once, ["add", "sub"]),
        (fused_rescales.widen_by_multiplying, ["add", "sub"]),
        (fused_rescales.prelu_as_maximum, ["select"]),
        (arithmetic.reduce_before_widening, _EXTREMES),
        (pools.max_pool_in_steps, ["max_pool2d"]),
        (upscaling.repeats_as_resize, ["tile"]),
        (convolutions.fold_large_stride, ["conv2d"]),
        (convolutions.fill_large_dilation, ["conv2d", "depthwise_conv2d"]),
        (convolutions.transposed_as_phases, ["transpose_conv2d"]),
    ]
    operands: _Rows = [
        (fused_rescales.narrow_constant_factor, ["mul"]),
        (layout.reduce_across_channels, _EXTREMES),
        (separation.recompute_small_input, ["reshape"]),
        (layout.flatten_single_channel, ["add", "sub", "mul", "clz", *_SHIFTS]),
    ]
    return [pattern_table(rows) for rows in (tables, operators + own, operands)]


def _round_once(rewriter: Rewriter) -> None:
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
            rewriter.apply(
                pattern_table([(partial(tabulation.tabulate, has_refused), _ELEMENTWISE)])
            )

    first = _round_once, tabulate_refused, booleans.replace_bools
    return Rewrites(_faster(_FASTER_ON_U55), first, pattern_table(_NEEDED_ON_U55), _AVOIDING)


def for_u85() -> Rewrites:
    return Rewrites(
        _faster(_FASTER_ON_U85), [_round_once], pattern_table(_NEEDED_ON_U85), _AVOIDING
    )
