"""From a graph as it was read to the TOSA of today. A plain translation runs these.

Each imports what only some graphs need when it meets one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ...analysis.constant_values import holds_minus_8
from ...build.walk import expand
from ...ir.dtypes import DTYPES, F32, F64, I4, I32, I64, RELEASE, SIGNED_OF, DType
from ...ir.graph import Graph, Tensor, inputs_and_outputs
from ...ir.import_result import ImportResult
from ...ops.table import CONST, OPS, REINTERPRET, VARIABLE_READ, subject
from ...support.diagnostics import Report
from . import sizes
from .cleanup import remove_reinterpretations, remove_unused
from .undefined import undefined_results


def convert_types(
    graph: Graph, report: Report, dtypes: set[DType], *, f64: bool, i64: bool
) -> set[Tensor]:
    """Narrows f64 and i64 if asked to, and takes the sign from unsigned types.

    `dtypes` are those of the graph. Gives the outermost tensors that were unsigned.
    """
    narrower = {F64: F32} if f64 else {}
    narrower |= {I64: I32, DTYPES["ui64"]: DTYPES["ui32"]} if i64 else {}
    if not dtypes.isdisjoint(narrower):
        from .narrow import narrow

        remove_unused(graph)
        narrow(graph, report, narrower)
    unsigned = set()
    if not dtypes.isdisjoint(SIGNED_OF):
        from .signless import make_signless

        unsigned = {tensor for tensor in graph.main.own_tensors() if tensor.dtype in SIGNED_OF}
        graph.unsigned_io |= {at for at, tensor in inputs_and_outputs(graph) if tensor in unsigned}
        make_signless(graph, report)
    remove_reinterpretations(graph, report)
    return unsigned


def resolve_sizes(
    imported: ImportResult,
    report: Report,
    input_shapes: Mapping[str | int, Sequence[int]] | None,
    version: str | None,
) -> None:
    """One walk, since inference needs the rewritten operators, and they the inferred sizes."""
    graph = imported.graph
    mending = input_shapes or not imported.is_current
    patterns = {kind: list(these) for kind, these in sizes.PATTERNS.items()} if mending else {}
    has_no_shape_arithmetic = version == RELEASE and not imported.is_current
    enter = None
    if input_shapes or imported.old_shape_arithmetic or has_no_shape_arithmetic:
        from . import infer

        if input_shapes:
            infer.set_input_shapes(graph, report, input_shapes, imported.input_names)
            for kind in [*OPS, REINTERPRET]:
                patterns.setdefault(kind, []).append(infer.infer_results)
            patterns[VARIABLE_READ].append(partial(infer.infer_variable, graph))
            enter = infer.enter_regions
        for kind in infer.SHAPE_OPERATORS:
            patterns.setdefault(kind, []).append(infer.fold_shape)
    if patterns:
        expand(graph, report, patterns, enter)


def clean_up(graph: Graph, report: Report, *, expand_pow: bool, is_changed: bool) -> None:
    """Unused constants go only from a graph that `is_changed` anyway."""
    kinds = graph.main.kinds()
    if "pow" in kinds:
        from .power import expand_powers, warn_of_powers

        (expand_powers if expand_pow else warn_of_powers)(graph, report)
    if not kinds.isdisjoint(("pow", REINTERPRET)):
        remove_reinterpretations(graph, report)
    if is_changed:
        remove_unused(graph)


def check_constants(
    graph: Graph, report: Report, dtypes: set[DType], *, is_only_opened: bool
) -> None:
    """A file that exists already can still be opened and looked at, whatever its constants are."""
    tell = report.warning if is_only_opened else report.error
    for op, refusal in undefined_results(graph):
        kind = op.kind, refusal.condition
        tell(op.origin, f"{subject(op.kind)}: {refusal.message}", refusal.help, kind)
    if I4 in dtypes:
        from .wide_weights import widen_weights

        if not is_only_opened:
            widen_weights(graph, report)
        for op in graph.walk():
            if op.kind is CONST and holds_minus_8(op.outputs[0]):
                message = "an i4 constant has -8, and TOSA's i4 is from -7 to 7"
                tell(op.origin, message, "give it the type i8")
