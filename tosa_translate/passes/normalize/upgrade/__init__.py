"""Brings operators of any era to the operands and attributes of TOSA 1.0.

Exporters pin commits between releases, so each pattern goes by what one operator has, never by a
version. Each is exact, and leaves an operator that is already current alone.
"""

from __future__ import annotations

from ....build.pattern_table import pattern_table
from ....build.walk import expand
from ....ir.graph import Graph
from ....ops.table import CONVOLUTIONS, DIV_SHAPE, FULLY_CONNECTED
from ....support.diagnostics import Report
from . import conversion, old_convolutions, operands
from .operands import SHAPE_ATTRIBUTES, ZERO_POINTS
from .sixteen_by_eight import rescale_before_reshaping, widen_rescaled_sums

_PATTERNS = pattern_table([
    (old_convolutions.fully_connected, [FULLY_CONNECTED]),
    (operands.unpack_quantization_info, [*ZERO_POINTS, "pad"]),
    (old_convolutions.mark_old_transposed_convolution, ["transpose_conv2d"]),
    *((pattern, CONVOLUTIONS) for pattern in old_convolutions.CONVOLUTION_PATTERNS),
    (old_convolutions.accumulator, ["avg_pool2d"]),
    (conversion.rescale_parameters, ["rescale"]),
    (conversion.warn_of_contradicted_flags, ["rescale", "cast"]),
    (conversion.rescale_modes, ["rescale"]),
    (conversion.rescale_through_i32, ["rescale"]),
    (operands.zero_points, ZERO_POINTS),
    (operands.shape_operands, SHAPE_ATTRIBUTES),
    (operands.padding_as_shape, ["pad"]),
    (operands.pad_value, ["pad"]),
    (operands.mul_shift, ["mul"]),
    (operands.scalar_operand, ["pad", "mul"]),
    (operands.permutation, ["transpose"]),
    (operands.table_operand, ["table"]),
    (operands.clamp_pairs, ["clamp"]),
    (operands.custom_names, ["custom"]),
    (operands.branch_arguments, ["cond_if"]),
    (operands.shape_division, [DIV_SHAPE]),
    (conversion.unsigned_flag_as_type, ["cast"]),
    (conversion.cast_to_itself, ["cast"]),
])  # fmt: skip


def upgrade(graph: Graph, report: Report) -> None:
    widen_rescaled_sums(graph)
    expand(graph, report, _PATTERNS)
    rescale_before_reshaping(graph)
