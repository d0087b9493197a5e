"""Rewrites, exactly, what a TOSA version lacks into what it has. docs/legalize.md has the list.

The graph need not be valid. An operator is replaced only if it is well formed and all that replaces
it is legal, so an error is always about an operator that the user wrote.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from ...ir.dtypes import DRAFT, RELEASE
from ...ir.graph import Graph, Operator
from ...ops.table import OPS
from ...support.diagnostics import Refusal
from ..edit import pattern_table
from ..rewriter import Rewriter
from . import casts, floats, indices, integers, products, shapes, wide_types
from .legalizer import Legalizer, Lowering, is_well_formed

_CONVOLUTIONS = [kind for kind in OPS.values() if kind.traits.convolution]
_POOLS = list(shapes.FIXED_POOLS.values())
_ON_VALUES = [
    kind
    for kind in OPS.values()
    if (kind.traits.elementwise or kind.traits.reduces) and not kind.traits.gives_index
]

# fmt: off
LOWERINGS: dict[str, list[Lowering]] = pattern_table([
    (products.one_batch_axis, ["matmul", "matmul_t"]),
    (products.transpose_second_operand, ["matmul_t"]),
    (products.wrap_narrow_result, ["matmul", *_CONVOLUTIONS]),
    (products.multiply_bytewise, ["matmul", *_CONVOLUTIONS]),
    (indices.argmin_as_argmax, ["argmin"]),
    (indices.cast_the_index, ["argmax"]),
    (indices.argmax_by_comparing, ["argmax"]),
    (indices.gather_each_row, ["row_gather", "row_gather_block_scaled"]),
    (shapes.fix_the_window, shapes.FIXED_POOLS),
    (shapes.reshape_without_scales, ["reshape_block_scaled"]),
    (shapes.fold_shape, [k for k in OPS.values() if k.traits.computes_shape and k.outputs]),
    (integers.as_logical, integers.LOGICAL),
    (integers.equal_bools, ["equal"]),
    (integers.move_bools_as_i8, ["gather", "scatter", "resize"]),
    (integers.compute_in_i32, ["abs", "add", "sub", "intdiv", "maximum", "minimum",
                               "equal", "greater", "greater_equal"]),
    (integers.sum_in_i32, ["reduce_sum"]),
    (integers.multiply_wider, ["mul"]),
    (integers.count_zeros_in_i32, ["clz"]),
    (integers.product_by_halves, ["reduce_product"]),
    (integers.clamp_by_comparing, ["clamp"]),
    (integers.pool_by_comparing, ["max_pool2d"]),
    (integers.resize_by_halves, ["resize"]),
    (integers.reshape_constant, ["reshape"]),
    (floats.round_f32_result, ["matmul"]),
    (floats.compute_in_f32, [*(kind for kind in _ON_VALUES if kind != "cast"),
                             "matmul", "resize", *_POOLS, *_CONVOLUTIONS]),
    *((lowering, ["cast"]) for lowering in casts.LOWERINGS),
])
# fmt: on

_EDITS: dict[str, Callable[[Operator, Legalizer], None]] = {
    "rescale": wide_types.rescale_before_moving,
    "assert_equal_shape": shapes.drop_true_assertion,
    **dict.fromkeys(_CONVOLUTIONS, products.extend_bias),
}
"""These decide for themselves whether they apply, and edit the graph."""


def legalize(graph: Graph, version: str | None) -> None:
    """None allows the draft. What has no exact form stays, and validation reports it."""
    with Rewriter(graph) as rewriter:
        legalize_through(rewriter, version)


def legalize_through(rewriter: Rewriter, version: str | None) -> None:
    """Even where the draft is allowed, a lowering keeps to TOSA 1.0 if it can."""
    versions = dict.fromkeys([RELEASE, version or DRAFT])
    legalizers = [Legalizer(rewriter, each, LOWERINGS) for each in versions]
    for op in [op for op in rewriter.graph.walk() if op.kind.traits.computes_shape]:
        _legalize_operator(op, legalizers)  # first, so that what is made later has known sizes
    wide_types.narrow_bounded_i64(legalizers[-1])
    rewriter.commit()
    for op in list(rewriter.graph.walk()):
        if op.kind.opcode and rewriter.is_live(op):
            _legalize_operator(op, legalizers)


def _legalize_operator(op: Operator, legalizers: list[Legalizer]) -> None:
    rewriter = legalizers[-1].rewriter
    if edit := _EDITS.get(op.kind):
        with suppress(Refusal):
            edit(op, legalizers[-1])
    is_lacking = op.kind in LOWERINGS and not legalizers[-1].is_legal(op)
    if is_lacking and rewriter.is_live(op) and is_well_formed(op):
        for legal in legalizers:
            rewriter.at(op)
            with suppress(Refusal):
                legal.replace(op, legal.lower(op))
                return
