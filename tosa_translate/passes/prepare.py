"""The stages of a translation, from a graph as it was read to one that can be written.

A stage that a plain translation does not run is imported only when an option asks for it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from ..ir.dtypes import DRAFT, DTYPES, F32, F64, I4, I32, I64, RELEASE, SIGNED_OF
from ..ir.graph import copy_graph, ends
from ..ir.targets import Target
from ..ops.table import CONST, OPS, REINTERPRET, VARIABLE_READ
from ..support.diagnostics import Report
from . import cleanup, conform, sizes, upgrade, validate
from .edit import rewrite, subject, tensors
from .finish import PlainNames, finish
from .translation import Translation
from .undefined import undefined_results

Stage = Callable[[Translation], None]

VERIFY_EACH = "TOSA_TRANSLATE_VERIFY_EACH"
"""An environment variable. If it is set, the verifier runs after every stage. The tests set it."""


def prepare(job: Translation) -> None:
    """Reports every blocker that it finds, and then raises if there is one."""
    _run(job, _choose_target, _upgrade, _conform, _saturate, _convert_types, _resolve_sizes)
    _run(job, _clean_up, _check_constants)
    if job.options.rewrites:
        _run(job, _name_as_plain_translation, _cut, _check_types)
        names = PlainNames(job)
        _run(job, _legalize, _check_before_rewriting)
        if job.is_rewritten:
            _run(job, _optimize, _quantize, _remove_float_ends, _fit_consumer)
        _run(job, names.restore)
    else:
        _run(job, _check_types, _finish)
    _validate(job)


def _run(job: Translation, *stages: Stage) -> None:
    for stage in stages:
        stage(job)
        if os.environ.get(VERIFY_EACH) and not job.report.has_errors:
            from ..ir.verifier import verify

            verify(job.graph, faults := Report())
            assert not faults.has_errors, f"after {stage.__name__}: {faults.diagnostics[0]}"


def _choose_target(job: Translation) -> None:
    if job.options.consumer:
        from .consumers import choose_target

        choose_target(job)


def _upgrade(job: Translation) -> None:
    if not job.imported.is_current:
        upgrade.upgrade(job.graph, job.report)


def _conform(job: Translation) -> None:
    conform.conform(job.graph, job.report, job.options.ignore_attributes)


def _saturate(job: Translation) -> None:
    if job.imported.from_tflite:
        from .saturation import saturate_quantize_chains

        saturate_quantize_chains(job.graph, job.report)


def _convert_types(job: Translation) -> None:
    """Narrows what the options ask for, and makes unsigned integers signless."""
    job.dtypes = dtypes = {tensor.type.dtype for tensor in tensors(job.graph.main.blocks())}
    narrower = {F64: F32} if job.options.narrow_f64 else {}
    narrower |= {I64: I32, DTYPES["ui64"]: DTYPES["ui32"]} if job.options.narrow_i64 else {}
    if not dtypes.isdisjoint(narrower):
        from .narrow import narrow

        cleanup.remove_unused(job.graph)
        narrow(job.graph, job.report, narrower)
    if not dtypes.isdisjoint(SIGNED_OF):
        from .signless import make_signless

        job.unsigned = {t for t in tensors([job.graph.main]) if t.dtype in SIGNED_OF}
        job.graph.unsigned_ends |= {end for end, t in ends(job.graph) if t in job.unsigned}
        make_signless(job.graph, job.report)
    cleanup.remove_reinterpretations(job.graph, job.report)


def _resolve_sizes(job: Translation) -> None:
    """One walk, since inference needs the rewritten operators, and they the inferred sizes."""
    imported, input_shapes = job.imported, job.options.input_shapes
    mending = input_shapes or not imported.is_current
    patterns = {kind: list(these) for kind, these in sizes.PATTERNS.items()} if mending else {}
    if input_shapes:
        from . import infer

        infer.set_input_shapes(job.graph, job.report, input_shapes, job.input_names)
        for kind in [*OPS, REINTERPRET]:
            patterns.setdefault(kind, []).append(infer.infer_results)
        patterns[VARIABLE_READ].append(partial(infer.infer_variable, job.graph))
    has_no_shape_arithmetic = job.target.version == RELEASE and not imported.is_current
    if input_shapes or imported.old_shape_arithmetic or has_no_shape_arithmetic:
        from . import infer

        for kind in infer.SHAPE_OPERATORS:
            patterns.setdefault(kind, []).append(infer.fold_shape)
    if patterns:
        rewrite(job.graph, job.report, patterns, infer.enter_regions if input_shapes else None)


def _clean_up(job: Translation) -> None:
    """A graph that was TOSA before means by `pow` what TOSA does, and is left as it is."""
    graph, options = job.graph, job.options
    expands = options.expand_pow or options.consumer or job.imported.from_exporter
    if "pow" in {op.kind for block in graph.main.blocks() for op in block.operators}:
        from .power import expand_powers, warn_of_powers

        (expand_powers if expands else warn_of_powers)(graph, job.report)
    cleanup.remove_reinterpretations(graph, job.report)
    if not job.imported.is_current or options.input_shapes or expands:
        cleanup.remove_unused(graph)


def _check_constants(job: Translation) -> None:
    """A file that exists already can still be opened and looked at, whatever its constants are."""
    if not job.options.validate:
        return
    graph = job.graph
    is_only_opened = job.imported.file_version and not job.is_for_consumer
    tell = job.report.warning if is_only_opened else job.report.error
    for op, refusal in undefined_results(graph):
        kind = op.kind, refusal.condition
        tell(op.origin, f"{subject(op.kind)}: {refusal.message}", refusal.help, kind)
    if I4 in job.dtypes:
        from .wide_weights import holds_minus_8, widen_weights

        if not is_only_opened:
            widen_weights(graph, job.report)
        for op in graph.walk():
            if op.kind is CONST and holds_minus_8(op.outputs[0]):
                message = "an i4 constant has -8, and TOSA's i4 is from -7 to 7"
                tell(op.origin, message, "give it the type i8")


def _name_as_plain_translation(job: Translation) -> None:
    """So the later stages see one form of graph, and speak of tensors by the names users know."""
    finish(job)


def _cut(job: Translation) -> None:
    if job.options.cuts:
        from .cut import cut

        cut(job)


def _check_types(job: Translation) -> None:
    job.types = types = conform.all_types(job.graph)
    if not job.lenient:
        checked = {type for type in types if not (job.keep_f64 and type.dtype is F64)}
        conform.check_types(job.graph, job.report, checked)


def _legalize(job: Translation) -> None:
    if job.options.legalize:
        from .legalize import legalize

        legalize(job.graph, job.target.version)


def _check_before_rewriting(job: Translation) -> None:
    """The stages that follow may assume valid TOSA. Whether it suits the target shows later."""
    options = job.options
    if not (options.optimize or options.integer_io or options.consumer):
        return
    job.needs = validate.validate(job.graph, trial := Report(), Target())
    job.is_rewritten = not (trial.has_errors or job.report.has_errors)
    if not job.is_rewritten:  # what the later stages would have mended is not worth reporting
        job.target = Target(job.target.version)
    if trial.has_errors and not options.validate:
        message = "the graph is not valid TOSA, so it cannot be rewritten"
        help = "leave --no-validate out to see why"
        job.report.error(min(trial.error_origins), message, help)


def _optimize(job: Translation) -> None:
    if job.options.optimize:
        from .optimize import optimize

        job.progress.begin("optimizing")
        optimize(job)


def _quantize(job: Translation) -> None:
    if job.options.quantize:
        from .quantize import quantize

        job.progress.begin("quantizing")
        quantize(job)
        job.report.stop_on_errors()


def _remove_float_ends(job: Translation) -> None:
    if job.options.integer_io:
        from .integer_io import remove_float_ends

        remove_float_ends(job)


def _fit_consumer(job: Translation) -> None:
    if job.options.consumer and not job.report.has_errors:
        from .consumers import fit

        job.progress.begin(f"fitting {job.options.consumer}")
        fit(job)


def _finish(job: Translation) -> None:
    if job.lenient or not job.report.has_errors:
        finish(job)


def _validate(job: Translation) -> None:
    """The last stage that sees the graph: what is checked here is what is written."""
    graph, report, options = job.graph, job.report, job.options
    if options.consumer and job.is_rewritten:
        from .consumers import check

        check(job)
        report.stop_on_errors()  # its messages say more than those about the consumer's target
    job.progress.begin("checking")
    job.needs = validate.validate(graph, report, job.target, strict=options.validate)
    types = conform.all_types(graph) if options.rewrites else job.types
    if job.needs.version == DRAFT:
        from .signless import warn_of_unsigned_casts

        warn_of_unsigned_casts(graph, report)
    if not all(type.is_static for type in types):
        from .infer import warn_of_dynamic_sizes

        warn_of_dynamic_sizes(job)
    if job.lenient:
        report.demote_errors()
    if report.has_errors and not options.legalize:
        _suggest_legalizing(job)
    report.stop_on_errors()
    graph.version = job.target.version or max(job.needs.version, graph.version or RELEASE)


def _suggest_legalizing(job: Translation) -> None:
    """Tries it on a copy, so that only the errors that it would mend name the flag."""
    validate.validate(job.graph, before := Report(), job.target, strict=job.options.validate)
    if before.has_errors:
        from .legalize import legalize

        legalize(copy := copy_graph(job.graph), job.target.version)
        validate.validate(copy, after := Report(), job.target, strict=job.options.validate)
        mended = before.error_origins - after.error_origins
        job.report.suggest(mended, "--legalize rewrites it exactly into what this TOSA has")
