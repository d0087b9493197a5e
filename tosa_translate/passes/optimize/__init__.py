"""The optimizer: a list of passes, which run until none changes the graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from ...build.pattern_table import pattern_table
from ...ir.graph import Graph
from ...ir.profiles import Needs, Target
from ...lowerings.shapes import fold_shape
from ...ops.table import kinds_with
from ...support.diagnostics import Report
from ...targets.preferences import Preferences
from ..finalize import separate_outputs
from ..validate import validate
from . import affine, algebra, clamps, movement, weight_folding, window
from .chains import merge_chain, merge_dynamic_reshapes
from .duplicates import merge_duplicates, pool_large_constants
from .folding import fold_constants, fold_small
from .optimizer import Optimizer, Simplification
from .restore import restore_from_gathers
from .transposes import move_transposes

Table = list[tuple[Simplification, Iterable[str]]]


_EXACT: Table = [
    (fold_small, kinds_with("pure", but="constant")),
    (algebra.remove_identity, ["identity"]),
    (algebra.remove_neutral_operand, list(algebra.NEUTRAL_OPERANDS)),
    (algebra.remove_repetition, algebra.IDEMPOTENT + algebra.INVOLUTIONS),
    (algebra.remove_equal_operands, [*algebra.SAME_FOR_EQUAL_OPERANDS, "select"]),
    (algebra.resolve_select, ["select"]),
    (algebra.merge_casts, ["cast"]),
    (algebra.remove_unit_rescale, ["rescale"]),
    (clamps.bound_to_clamp, ["maximum", "minimum"]),
    (clamps.remove_full_clamp, ["clamp"]),
    (clamps.merge_clamps, ["clamp"]),
    (merge_chain, ["reshape", "transpose"]),
    (merge_dynamic_reshapes, ["reshape"]),
    (movement.remove_same_shape, movement.CHANGE_SHAPE_OR_NOTHING),
    (movement.remove_same_shape, kinds_with("reduces", but="gives_index")),
    (movement.remove_short_reverse, ["reverse"]),
    (movement.merge_slices, ["slice"]),
    (movement.slice_one_part, ["slice"]),
    (movement.slice_before_pad, ["slice"]),
    (movement.merge_concats, ["concat"]),
    (movement.merge_pads, ["pad"]),
    (movement.index_before_transpose, kinds_with("gives_index")),
    (fold_shape, ["dim"]),
    (movement.resolve_branch, ["cond_if"]),
    (window.remove_unit_pool, ["avg_pool2d", "max_pool2d"]),
    (window.remove_unit_resize, ["resize"]),
    (window.pad_in_window, window.PADDED_WINDOWS),
]
_FAST_MATH: Table = [
    (restore_from_gathers, ["gather"]),
    (algebra.restore_rsqrt, ["reciprocal"]),
    (weight_folding.fold_after, weight_folding.PRODUCTS),
    (weight_folding.fold_after_groups, ["concat"]),
    (affine.merge_scales_and_shifts, affine.ARITHMETIC),
]

# These wait until the transposes have moved: they would take what that can remove altogether.
_EXACT_IN_FINAL_LAYOUT: Table = [(weight_folding.fold_flattening, ["matmul"])]
_FAST_MATH_IN_FINAL_LAYOUT: Table = [
    (window.restore_average_pool, ["reduce_sum"]),
    (weight_folding.fold_before, weight_folding.PRODUCTS),
]

Pass = Callable[[Optimizer], object]

_MOST_ROUNDS = 50  # models take under ten; this bounds the time for a graph that never settles


def optimize(
    graph: Graph, preferences: Preferences, *, fast_math: bool, needs: Needs | None = None
) -> None:
    """The graph must be valid. `needs` are its own, for a caller that has worked them out."""
    needs = needs or validate(graph, Report(), Target())
    early = pattern_table(_EXACT + _FAST_MATH * fast_math)
    late = pattern_table(_EXACT_IN_FINAL_LAYOUT + _FAST_MATH_IN_FINAL_LAYOUT * fast_math)
    stages: list[list[Pass]] = [
        [
            merge_duplicates,
            fold_constants,
            partial(Optimizer.apply, patterns=early),
            move_transposes,
        ],
        [partial(Optimizer.apply, patterns=late)],
        [pool_large_constants],
    ]
    with Optimizer(graph, needs, preferences, fast_math=fast_math) as optimizer:
        optimizer.remove_dead()
        if fast_math:  # first, while the gathers are as the exporter wrote them
            optimizer.apply({"gather": [restore_from_gathers]})
        optimizer.commit()
        for _ in range(_MOST_ROUNDS):
            if not any(_changes(optimizer, stage) for stage in stages):
                break
    separate_outputs(graph)


def _changes(optimizer: Optimizer, passes: list[Pass]) -> bool:
    """Runs the passes, each on sorted blocks. Says whether any changed the graph."""
    start = optimizer.edits
    for run in passes:
        before = optimizer.edits
        run(optimizer)
        if optimizer.edits != before:
            optimizer.commit()
    return optimizer.edits != start


def savings(before: Counter[str], after: Counter[str]) -> str:
    """From the numbers of operators of each kind."""
    gone = (before - after).most_common()
    listed = [f"{count} {kind}" for kind, count in gone[:4]]
    listed += [f"{sum(count for _, count in gone[4:])} more"] if gone[4:] else []
    counts = f"optimized {before.total()} operators to {after.total()}"
    return f"{counts}: removed {', '.join(listed)}" if gone else counts
