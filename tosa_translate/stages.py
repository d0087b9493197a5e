"""The stages of a translation, from a graph as it was read to one that can be written.

`STAGES` is the whole order. A pass takes a graph and what it needs, and knows of no other.
One that a plain translation does not run is imported only when an option asks for it.
"""

import os
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from .ir.dtypes import DRAFT, F64, I8, I16, I64, RELEASE
from .ir.graph import Graph
from .ir.profiles import Target
from .options import Options
from .passes import normalize
from .passes.finalize import PlainNames, finalize
from .passes.normalize import conform, upgrade
from .passes.validate import validate
from .support.diagnostics import NOWHERE, Report, TranslationError
from .targets import consumer_named, preferences_of
from .translation import Translation, sample_sizes

VERIFY_EACH = "TOSA_TRANSLATE_VERIFY_EACH"
"""An environment variable. If it is set, the verifier runs after every stage. The tests set it."""


def _upgrade(job: Translation) -> None:
    upgrade.upgrade(job.graph, job.report)


def _conform(job: Translation) -> None:
    conform.conform(job.graph, job.report, job.options.ignore_attributes)
    job.dtypes = {tensor.type.dtype for tensor in job.graph.main.tensors()}


def _bind_inputs(job: Translation) -> None:
    from .passes.bind_inputs import bind_inputs

    job.imported = bind_inputs(job.imported, job.options.input_values or {}, job.report)


def _saturate(job: Translation) -> None:
    from .passes.normalize.saturation import saturate_quantize_chains

    saturate_quantize_chains(job.graph, job.report)


def _convert_types(job: Translation) -> None:
    f64, i64 = job.options.narrow_f64, job.options.narrow_i64
    job.unsigned = normalize.convert_types(job.graph, job.report, job.dtypes, f64=f64, i64=i64)


def _find_sizes_in_samples(job: Translation) -> None:
    from .passes.normalize.infer import shapes_with_samples

    if sizes := sample_sizes(job.options, job.report):
        given, bound = job.options.input_shapes or {}, job.options.input_values or {}
        shapes = shapes_with_samples(job.imported, given, bound, sizes)
        job.options = job.options._replace(input_shapes=shapes or None)


def _ask_for_inference(job: Translation) -> None:
    """An NPU needs every size, and those inside may follow from the inputs' own."""
    graph = job.graph
    if not all(tensor.type.is_static for tensor in graph.main.tensors()):
        shapes = {i: t.sizes for i, t in enumerate(graph.inputs) if t.type.is_static}
        job.options = job.options._replace(input_shapes=shapes or None)


def _resolve_sizes(job: Translation) -> None:
    normalize.resolve_sizes(job.imported, job.report, job.options.input_shapes, job.target.version)


def _clean_up(job: Translation) -> None:
    """A graph that was TOSA before means by `pow` what TOSA does, and is left as it is."""
    options, imported = job.options, job.imported
    expands = bool(options.expand_pow or options.consumer or imported.from_exporter)
    is_changed = bool(expands or options.input_shapes or not imported.is_current)
    normalize.clean_up(job.graph, job.report, expand_pow=expands, is_changed=is_changed)


def _check_constants(job: Translation) -> None:
    is_only_opened = bool(job.imported.file_version and not job.purpose.for_consumer)
    normalize.check_constants(job.graph, job.report, job.dtypes, is_only_opened=is_only_opened)


def _finalize(job: Translation) -> None:
    finalize(job.imported, retain_names=job.options.retain_names)


def _cut(job: Translation) -> None:
    from .passes.cut import cut

    inputs, outputs = job.options.inputs, job.options.outputs
    job.imported, job.head = cut(job.imported, inputs, outputs, job.unsigned, job.report)


def _declare_state(job: Translation) -> None:
    from .passes.declared_state import declare_state

    declare_state(job.imported, job.options.state or {}, job.report)


def _settle_state(job: Translation) -> None:
    from .passes.declared_state import settle_state

    settle_state(job.graph, job.report)


def _put_channels_last(job: Translation) -> None:
    from .passes.channels_last import put_channels_last

    put_channels_last(job.graph, job.report)


def _read_first_samples(job: Translation) -> None:
    """A model of integers can do without them. For any other, the quantizer reports the error."""
    from .formats.samples import FIRST_SAMPLES

    try:
        samples = job.sample_reader().read(job.options.calibration)
        job.first_samples = [[x.copy() for x in each] for each in islice(samples, FIRST_SAMPLES)]
    except TranslationError as error:
        job.samples_error = error


def _check_types(job: Translation) -> None:
    job.types = types = conform.all_types(job.graph)
    if not job.purpose.lenient:
        checked = {type for type in types if not (job.purpose.any_width and type.dtype is F64)}
        conform.check_types(job.graph, job.report, checked)


def _keep_names(job: Translation) -> None:
    job.plain_names = PlainNames(job.graph)
    if job.options.quantize or job.options.consumer:
        from .passes.remedies import Outline

        job.outline = Outline(job.graph, job.imported.source_names)


def _legalize(job: Translation) -> None:
    from .passes.legalize import legalize

    if job.is_from_importer:  # it is to need the draft only for i64
        legalize(job.graph, RELEASE)
    if not job.is_from_importer or I64 in job.dtypes:
        legalize(job.graph, job.target.version)


def _narrow_for_npu(job: Translation) -> None:
    from .passes.checked_narrowing import narrow_checked
    from .passes.legalize import legalize

    narrow_checked(job.graph, job.first_samples, job.report)
    legalize(job.graph, job.target.version)


def _check_before_rewriting(job: Translation) -> None:
    """The stages that follow may assume valid TOSA. Whether it suits the target shows later."""
    job.needs = validate(job.graph, trial := Report(), Target())
    job.is_valid = not (trial.has_errors or job.report.has_errors)
    if not job.is_valid:  # what the later stages would have mended is not worth reporting
        job.target = Target(job.target.version)
    if trial.has_errors and not job.options.validate:
        message = "the graph is not valid TOSA, so it cannot be rewritten"
        job.report.error(min(trial.error_origins), message, "leave --no-validate out to see why")


def _uses_composites(job: Translation) -> bool:
    return job.options.optimize or job.options.integer_io or job.for_integers_only


def _find_composites(job: Translation) -> None:
    from .passes.composites import find_composites

    job.census = _census(job.graph)
    find_composites(job.graph, exact=True, spellings=job.spellings)


def _decide_on_quantizing(job: Translation) -> None:
    """No NPU takes a `custom`, so with one the work would be in vain."""
    from .passes.integer_io import has_floats_inside

    has_custom = any(op.kind == "custom" for op in job.graph.walk())
    job.quantizes = not has_custom and has_floats_inside(job.graph)


def _optimize(job: Translation) -> None:
    from .passes.optimize import optimize

    job.progress.begin("optimizing")
    preferences = preferences_of(job.options.consumer)
    fast_math = job.options.fast_math or job.quantizes
    optimize(job.graph, preferences, fast_math=fast_math, needs=job.needs)


def _quantize(job: Translation) -> None:
    from .passes.quantize import Request, quantize

    job.progress.begin("quantizing")
    graph, options = job.graph, job.options
    request = Request(
        dtype={"int8": I8, "int16": I16}.get(options.quantize or ""),
        preferences=preferences_of(options.consumer),
        reader=job.sample_reader(),
        calibration=options.calibration,
        min_snr=options.min_snr,
        integer_io=options.integer_io,
        always_measures=job.purpose.for_board,
        by_layer=job.purpose.by_layer,
    )
    job.quality = quantize(graph, request, job.remedies(), job.report, job.progress)
    job.report.stop_on_errors()


def _warn_of_unused_samples(job: Translation) -> None:
    for fault in job.samples_error.diagnostics[:1] if job.samples_error else ():
        message = f"nothing needs the samples, and they are not used: {fault.file}: {fault.message}"
        job.report.warning(NOWHERE, message, fault.help)


def _remove_float_io(job: Translation) -> None:
    from .passes.integer_io import remove_float_io, report_float_io

    remove_float_io(job.graph)
    if not job.options.for_npu:  # which refuses what is left
        report_float_io(job.graph, job.report)


def _lower_composites(job: Translation) -> None:
    from .passes.composites import lower_composites

    lower_composites(job.graph, job.spellings)


def _tell_savings(job: Translation) -> None:
    from .passes.optimize import savings

    job.report.remark(savings(job.census, _census(job.graph)), only_on_terminal=True)


def _census(graph: Graph) -> Counter[str]:
    return Counter(op.kind for op in graph.walk() if not op.kind.traits.constant)


def _fit(job: Translation) -> None:
    from .passes.fit import fit

    if job.options.consumer and not job.report.has_errors:
        job.progress.begin(f"fitting {job.options.consumer}")
        fit(job.graph, consumer_named(job.options.consumer), faster=job.options.optimize)


def _restore_names(job: Translation) -> None:
    job.plain_names.restore(job.graph)


def _ask_consumer(job: Translation) -> None:
    """Its messages say more than validation's about its target, so they come alone."""
    from .passes.verdicts import report_objections

    if job.options.consumer and not job.report.has_errors:
        consumer = consumer_named(job.options.consumer)
        report_objections(job.graph, consumer, job.remedies(), job.report)
    job.report.stop_on_errors()


def _validate(job: Translation) -> None:
    graph, report, options = job.graph, job.report, job.options
    job.progress.begin("checking")
    any_width = job.purpose.any_width
    job.needs = validate(graph, report, job.target, strict=options.validate, any_width=any_width)
    if job.needs.version == DRAFT:
        from .passes.normalize.signless import warn_of_unsigned_casts

        warn_of_unsigned_casts(graph, report)
    types = conform.all_types(graph) if job.rewrites else job.types
    if not all(type.is_static for type in types):
        from .passes.normalize.infer import warn_of_dynamic_sizes

        warn_of_dynamic_sizes(graph, report, job.imported.input_names, job.input_shape_advice())
    if job.purpose.lenient:
        report.demote_errors()
    if report.has_errors and not options.legalize:
        from .passes.legalize import mendable_errors

        mended = mendable_errors(graph, job.target, strict=options.validate)
        report.suggest(mended, "--legalize rewrites it exactly into what this TOSA has")
    report.stop_on_errors()
    graph.version = job.target.version or max(job.needs.version, graph.version or RELEASE)


class Stage(NamedTuple):
    run: Callable[[Translation], None]
    when: Callable[[Translation, Options], object] = lambda job, options: True


# fmt: off
STAGES = (
    Stage(_upgrade, lambda job, o: not job.imported.is_current),
    Stage(_conform),
    # Before unsigned types go, since those decide the bounds.
    Stage(_saturate, lambda job, o: job.imported.from_tflite),
    Stage(_convert_types),
    Stage(_find_sizes_in_samples, lambda job, o: o.calibration is not None),
    Stage(_ask_for_inference, lambda job, o: o.for_npu and not o.input_shapes),
    Stage(_resolve_sizes),
    Stage(_bind_inputs, lambda job, o: o.input_values and not job.is_from_importer),
    Stage(_clean_up),
    Stage(_check_constants, lambda job, o: o.validate),

    # The optional stages see one form of graph, and speak of tensors by the names that users know.
    Stage(_finalize, lambda job, o: job.rewrites),
    Stage(_cut, lambda job, o: o.cuts),
    Stage(_check_types),  # after the cut, which may leave a type out
    Stage(_finalize, lambda job, o: not job.rewrites and job.goes_on),
    Stage(_declare_state, lambda job, o: o.state and job.goes_on),
    Stage(_put_channels_last, lambda job, o: o.channels_last and job.goes_on),
    Stage(_read_first_samples, lambda job, o: o.for_npu and o.calibration is not None),
    Stage(_keep_names, lambda job, o: job.rewrites),
    Stage(_legalize, lambda job, o: o.legalize or job.is_from_importer),  # the others need it valid
    Stage(_narrow_for_npu, lambda job, o: o.for_npu and job.has_i64 and job.goes_on),
    Stage(_check_before_rewriting, lambda job, o: o.optimize or o.integer_io or o.consumer),
    Stage(_find_composites, lambda job, o: job.is_valid and _uses_composites(job)),
    Stage(_decide_on_quantizing, lambda job, o: job.is_valid and o.for_npu and not o.quantize),
    Stage(_optimize, lambda job, o: job.is_valid and o.optimize),
    # Again, since the optimizer may have folded the floats away.
    Stage(_decide_on_quantizing, lambda job, o: job.is_valid and job.quantizes and not o.quantize),
    Stage(_quantize, lambda job, o: job.is_valid and job.quantizes),
    Stage(_warn_of_unused_samples, lambda job, o: job.is_valid and job.samples_error),
    Stage(_remove_float_io, lambda job, o: job.is_valid and o.integer_io),
    Stage(_lower_composites, lambda job, o: job.may_have_composites and not job.for_integers_only),
    Stage(_tell_savings, lambda job, o: job.is_valid and o.optimize and not job.quantizes),
    Stage(_fit, lambda job, o: job.is_valid and o.consumer),
    Stage(_restore_names, lambda job, o: job.rewrites),
    Stage(_settle_state, lambda job, o: job.graph.feedback),

    # What is checked here is what is written.
    Stage(_ask_consumer, lambda job, o: job.is_valid and o.consumer),
    Stage(_validate),
)
# fmt: on


def run_stages(job: Translation) -> None:
    """Reports every blocker that it finds, and then raises if there is one."""
    for stage in STAGES:
        if stage.when(job, job.options):
            stage.run(job)
            if os.environ.get(VERIFY_EACH) and not (job.report.has_errors or job.purpose.lenient):
                from .ir.verifier import verify

                verify(job.graph, faults := Report())
                assert not faults.has_errors, f"after {stage.run.__name__}: {faults.diagnostics[0]}"
