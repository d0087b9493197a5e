"""The optimizer: a list of passes, which run until none changes the graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from ...ir.graph import Graph
from ...ir.targets import Needs, Target
from ...ops.table import OPS
from ...support.diagnostics import Report
from ..edit import pattern_table
from ..finish import separate_outputs
from ..translation import Translation
from ..validate import validate
from . import affine, algebra, clamps, movement, weights, windows
from .chains import merge_chain, merge_dynamic_reshapes
from .duplicates import merge_duplicates, pool_large_constants
from .folding import fold_constants, fold_small
from .layout import move_transposes
from .optimizer import Optimizer, Pattern
from .restore import restore_from_gathers

Table = list[tuple[Pattern, Iterable[str]]]

_REDUCTIONS = [kind for kind in OPS.values() if kind.traits.reduces]

_EXACT: Table = [
    (fold_small, [k for k in OPS.values() if k.traits.pure and not k.traits.constant]),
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
    (movement.remove_same_shape, [k for k in _REDUCTIONS if not k.traits.gives_index]),
    (movement.remove_short_reverse, ["reverse"]),
    (movement.merge_slices, ["slice"]),
    (movement.slice_one_part, ["slice"]),
    (movement.slice_before_pad, ["slice"]),
    (movement.merge_concats, ["concat"]),
    (movement.merge_pads, ["pad"]),
    (movement.index_before_transpose, [k for k in _REDUCTIONS if k.traits.gives_index]),
    (movement.resolve_dim, ["dim"]),
    (movement.resolve_branch, ["cond_if"]),
    (windows.remove_unit_pool, ["avg_pool2d", "max_pool2d"]),
    (windows.remove_unit_resize, ["resize"]),
    (windows.pad_in_window, windows.PADDED_WINDOWS),
]
_FAST_MATH: Table = [
    (restore_from_gathers, ["gather"]),
    (algebra.restore_rsqrt, ["reciprocal"]),
    (weights.fold_after, weights.PRODUCTS),
    (weights.fold_after_groups, ["concat"]),
    (affine.merge_scales_and_shifts, affine.ARITHMETIC),
]

# These wait until the transposes have moved: they would take what that can remove altogether.
_EXACT_IN_FINAL_LAYOUT: Table = [
    (weights.fold_flattening, ["matmul"]),
]
_FAST_MATH_IN_FINAL_LAYOUT: Table = [
    (windows.restore_average_pool, ["reduce_sum"]),
    (weights.fold_before, weights.PRODUCTS),
]

Pass = Callable[[Optimizer], None]

_MOST_ROUNDS = 50  # models take under ten; this bounds the time for a graph that never settles


def optimize(job: Translation) -> None:
    before = _census(job.graph)
    optimize_graph(job.graph, job.options.fast_math, job.needs)
    separate_outputs(job.graph)
    job.report.remark(_what_went(before, _census(job.graph)), only_on_terminal=True)


def optimize_graph(graph: Graph, fast_math: bool, needs: Needs | None = None) -> None:
    """The graph must be valid. `needs` are its own, for a caller that has worked them out."""
    needs = needs or validate(graph, Report(), Target())
    early = pattern_table(_EXACT + _FAST_MATH * fast_math)
    late = pattern_table(_EXACT_IN_FINAL_LAYOUT + _FAST_MATH_IN_FINAL_LAYOUT * fast_math)
    simplify: list[Pass] = [
        merge_duplicates,
        fold_constants,
        partial(Optimizer.run, patterns=early),
    ]
    stages: list[list[Pass]] = [
        [*simplify, move_transposes],
        [partial(Optimizer.run, patterns=late)],
        [pool_large_constants],
    ]
    optimizer = Optimizer(graph, needs, fast_math=fast_math)
    with optimizer:
        optimizer.remove_dead()
        if fast_math:  # first, while the gathers are as the exporter wrote them
            optimizer.run({"gather": [restore_from_gathers]})
        optimizer.commit()
        for _ in range(_MOST_ROUNDS):
            if not any(_changes(optimizer, stage) for stage in stages):
                break


def _changes(optimizer: Optimizer, passes: list[Pass]) -> bool:
    """Runs the passes, each on sorted blocks. Says whether any changed the graph."""
    start = optimizer.edits
    for run in passes:
        before = optimizer.edits
        run(optimizer)
        if optimizer.edits != before:
            optimizer.commit()
    return optimizer.edits != start


def _census(graph: Graph) -> Counter[str]:
    return Counter(op.kind for op in graph.walk() if not op.kind.traits.constant)


def _what_went(before: Counter[str], after: Counter[str]) -> str:
    gone = (before - after).most_common()
    listed = [f"{count} {kind}" for kind, count in gone[:4]]
    listed += [f"{sum(count for _, count in gone[4:])} more"] if gone[4:] else []
    counts = f"optimized {before.total()} operators to {after.total()}"
    return f"{counts}: removed {', '.join(listed)}" if gone else counts
