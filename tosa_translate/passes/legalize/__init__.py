"""Rewrites, exactly, what a TOSA version lacks into what it has. docs/rewrites.md has the list.

The graph need not be valid. An operator is replaced only if it is well formed and all that replaces
it is legal, so an error is always about an operator that the user wrote.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from ...build.op_builder import OpBuilder
from ...build.pattern_table import pattern_table
from ...ir.dtypes import DRAFT, RELEASE
from ...ir.graph import Graph, Operator, Tensor, copy_graph
from ...ir.profiles import Target
from ...lowerings import casts, floats, indices, integers, products, shapes
from ...ops.table import CONVOLUTIONS, OPS, kinds_with
from ...support.diagnostics import Refusal, Report
from ..validate import validate
from . import wide_types
from .legalizer import Legalizer, Lowering, is_well_formed

_POOLS = list(shapes.FIXED_POOLS.values())
_ON_VALUES = [*kinds_with("elementwise"), *kinds_with("reduces", but="gives_index")]
_SIGNED_CASTS = (
    casts.unchanged_or_constant,
    casts.float_to_bool,
    casts.i64_to_float,
    casts.f32_to_i64,
    casts.in_two_steps,
)


def _lower_cast(op: Operator, b: OpBuilder) -> Tensor | None:
    for lowering in [casts.unsigned] if op.attributes["input_unsigned"] else _SIGNED_CASTS:
        with suppress(Refusal):
            if result := lowering(op, b):
                return result
    return None


# fmt: off
LOWERINGS: dict[str, list[Lowering]] = pattern_table([
    (products.one_batch_axis, ["matmul", "matmul_t"]),
    (products.transpose_second_operand, ["matmul_t"]),
    (products.wrap_narrow_result, ["matmul", *CONVOLUTIONS]),
    (products.multiply_bytewise, ["matmul", *CONVOLUTIONS]),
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
                             "matmul", "resize", *_POOLS, *CONVOLUTIONS]),
    (_lower_cast, ["cast"]),
])
# fmt: on


def _extend_bias(op: Operator, legal: Legalizer) -> None:
    """convolution(x, w, a narrower bias) = convolution(x, w, cast(bias, the result's type))"""
    x, weight, bias, *zero_points = op.inputs
    dtype = op.outputs[0].dtype
    if bias.dtype.is_plain_integer and dtype.is_plain_integer and bias.dtype.bits < dtype.bits:
        inputs = [x, weight, legal.at(op).cast(bias, dtype), *zero_points]
        if is_well_formed(Operator(op.kind, inputs, op.outputs, op.attributes)):
            legal.replace(op, legal.copy(op, *inputs))


def _drop_true_assertion(op: Operator, legal: Legalizer) -> None:
    """assert_equal_shape(a constant, an equal one) = nothing"""
    if not legal.is_legal(op) and all(t.is_constant for t in op.inputs) and is_well_formed(op):
        legal.erase(op)


_EDITS: dict[str, Callable[[Operator, Legalizer], None]] = {
    "rescale": wide_types.rescale_before_moving,
    "assert_equal_shape": _drop_true_assertion,
    **dict.fromkeys(CONVOLUTIONS, _extend_bias),
}
"""These decide for themselves whether they apply, and edit the graph."""


def legalize(graph: Graph, version: str | None) -> None:
    """None allows the draft. What has no exact form stays, and validation reports it."""
    with Legalizer(graph, version or DRAFT, LOWERINGS) as legal:
        for op in [op for op in graph.walk() if op.kind.traits.computes_shape]:
            _legalize_operator(op, legal)  # first, so that what is made later has known sizes
        wide_types.narrow_bounded_i64(legal)
        legal.commit()
        for op in list(graph.walk()):
            if op.kind.opcode and legal.is_live(op):
                _legalize_operator(op, legal)


def _legalize_operator(op: Operator, legal: Legalizer) -> None:
    """Even where the draft is allowed, a lowering keeps to TOSA 1.0 if it can."""
    if edit := _EDITS.get(op.kind):
        with suppress(Refusal):
            edit(op, legal)
    is_lacking = op.kind in LOWERINGS and not legal.is_legal(op)
    if not (is_lacking and legal.is_live(op) and is_well_formed(op)):
        return
    allowed = legal.version
    for version in dict.fromkeys([RELEASE, allowed]):
        legal.version = version
        with suppress(Refusal):
            legal.replace(op, legal.at(op).lower(op))
            break
    legal.version = allowed


def mendable_errors(graph: Graph, target: Target, *, strict: bool) -> set[int]:
    """The origins of the errors of validation that legalizing would mend. It is tried on a copy."""
    validate(graph, before := Report(), target, strict=strict)
    if not before.has_errors:
        return set()
    legalize(copy := copy_graph(graph), target.version)
    validate(copy, after := Report(), target, strict=strict)
    return before.error_origins - after.error_origins
