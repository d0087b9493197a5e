"""The order of the passes, from a graph as it was read to one that can be written."""

from __future__ import annotations

from functools import partial

from ..dtypes import DTYPES, F32, F64, I4, I32, I64, RELEASE, SIGNED_OF, DType
from ..errors import Report
from ..graph import Graph
from ..ops.table import COND_IF, OPS, REINTERPRET, VARIABLE_READ, WHILE_LOOP
from ..ops.targets import Needs
from ..options import Options
from ..reading import Reading
from . import infer, sizes
from .cleanup import remove_reinterpretations, remove_unused
from .conform import all_types, check_types, conform
from .edit import rewrite
from .isolate import give_branches_a_result, isolate_regions, separate_outputs
from .naming import name_everything, name_ports
from .power import expand_powers, warn_of_powers
from .upgrade import upgrade
from .validate import validate, warn_of_i4_range


def prepare(reading: Reading, options: Options, report: Report, *, keep_f64: bool = False) -> Needs:
    """Reports every blocker that it finds, and then raises if there is one.

    `keep_f64` is for a graph that goes on to MLIR's own passes, and not into a file.
    """
    graph = reading.graph
    target = options.target(reading.asked_version)
    if not reading.is_current:
        upgrade(graph, report)
    conform(graph, report)
    dtypes = {type.dtype for type in all_types(graph)}
    _narrow(graph, options, report, dtypes)
    if not dtypes.isdisjoint(SIGNED_OF):
        from .signless import make_signless

        make_signless(graph, report)
    _remove_casts(graph, report)
    if options.input_shapes:
        infer.set_input_shapes(graph, report, options.input_shapes, reading.input_names)
    _fix_sizes(reading, options, report, target.version)
    if options.expand_pow:
        expand_powers(graph, report)
    kinds = _remove_casts(graph, report)
    if not reading.is_current or options.input_shapes or options.expand_pow:
        remove_unused(graph)
    types = all_types(graph)
    check_types(graph, report, {t for t in types if not (keep_f64 and t.dtype is F64)})
    needs = validate(graph, report, target, strict=options.validate)
    if options.validate and I4 in {type.dtype for type in types}:
        warn_of_i4_range(graph, report)
    if "pow" in kinds:
        warn_of_powers(graph, report)
    if not all(type.is_static for type in types):
        infer.warn_of_dynamic_sizes(
            graph, report, reading.input_names, inferred=bool(options.input_shapes)
        )
    report.stop_on_errors()
    if COND_IF in kinds or WHILE_LOOP in kinds:
        isolate_regions(graph)
        give_branches_a_result(graph)
    separate_outputs(graph)
    if not reading.is_mlir or options.retain_names:
        name_ports(graph.inputs, reading.input_names)
        name_ports(graph.outputs, reading.output_names)
    name_everything(graph)
    graph.version = target.version or max(needs.version, graph.version or RELEASE)
    return needs


def _remove_casts(graph: Graph, report: Report) -> set[str]:
    kinds: set[str] = {op.kind for block in graph.main.blocks() for op in block.operators}
    if REINTERPRET in kinds:
        remove_reinterpretations(graph, report)
    return kinds


def _narrow(graph: Graph, options: Options, report: Report, dtypes: set[DType]) -> None:
    narrower = {F64: F32} if options.narrow_f64 else {}
    narrower |= {I64: I32, DTYPES["ui64"]: DTYPES["ui32"]} if options.narrow_i64 else {}
    if not dtypes.isdisjoint(narrower):
        from .narrow import narrow  # on demand, since it imports numpy

        remove_unused(graph)
        narrow(graph, report, narrower)


def _fix_sizes(reading: Reading, options: Options, report: Report, version: str | None) -> None:
    """One walk, since inference needs the rewritten operators, and they the inferred sizes."""
    inferring = bool(options.input_shapes)
    mending = inferring or not reading.is_current
    rules = {kind: list(rules) for kind, rules in sizes.RULES.items()} if mending else {}
    if inferring:
        for kind in [*OPS, REINTERPRET]:
            rules.setdefault(kind, []).append(infer.infer_results)
        rules[VARIABLE_READ].append(partial(infer.infer_variable, reading.graph))
    if inferring or reading.old_shape_arithmetic or (version == RELEASE and not reading.is_current):
        for kind in infer.SHAPE_OPERATORS:
            rules.setdefault(kind, []).append(infer.fold_shape)
    if rules:
        rewrite(reading.graph, report, rules, infer.enter_regions if inferring else None)
