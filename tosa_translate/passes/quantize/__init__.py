"""`--quantize`: from a float graph to an integer one.

canonical     rewrites the float graph into fewer kinds of layer
partition     divides it into `layers`, which make a `network`
calibration   runs it on the samples, for the `ranges` of tensors and the `patches` of convolutions
sensitivity   weighs an error in each tensor by its harm to the `output_parts`
search        climbs the `ladder` of widths, from all in i8 to all in i16
choice        makes a `plan` for some widths: an `encoding` for each tensor, and `equalization`
lowering      lets each layer write integer operators to the `emitter`, and round its `weights`
measuring     runs the result, corrects its `biases`, and compares it with the float graph
accuracy      reports on it, with `advice` if it is poor
"""

from __future__ import annotations

import numpy as np

from ...ir.dtypes import I8
from ...ir.graph import Graph
from ...ops.table import subject
from ...support.diagnostics import Report
from ...support.progress import Progress
from ..finalize import separate_outputs
from ..remedies import Remedies
from .accuracy import Quality, judge_accuracy, quality_of
from .calibration import NO_STATISTICS, random_trial
from .canonical import canonicalize
from .carried import expose_state, restore_variables
from .choice import Planner
from .fitting import Fitted, fit_to_samples
from .float_io import add_float_io
from .layers.base import Unquantizable, is_float
from .lowering import Lowered, lower
from .measuring import Bench
from .network import Network
from .output_parts import find_parts
from .partition import partition
from .plan import Plan
from .request import Request
from .sensitivity import NO_SENSITIVITY

__all__ = ["Quality", "Request", "quantize"]


def quantize(
    graph: Graph, request: Request, remedies: Remedies, report: Report, progress: Progress
) -> Quality | None:
    """The graph must be optimized. Float inputs and outputs get composites.

    Gives what it measured, if anything.
    """
    tensors = graph.main.tensors()
    if not any(map(is_float, tensors)):
        report.remark("the graph has no floats, so there is nothing to quantize")
    elif not all(tensor.type.is_static for tensor in tensors):
        help = remedies.input_shapes or "give them in the model"
        report.error(graph.main.origin, "a graph with dynamic sizes cannot be quantized", help)
    else:
        del tensors  # with the weights that are about to be replaced
        try:
            with np.errstate(all="ignore"):  # infinities are expected, and NaN is reported
                return _quantize(graph, request, remedies, report, progress)
        except Unquantizable as error:
            _report_refusals(graph, error, remedies, report)
    return None


def _quantize(
    graph: Graph, request: Request, remedies: Remedies, report: Report, progress: Progress
) -> Quality | None:
    inputs, outputs = list(graph.inputs), len(graph.outputs)
    carried = expose_state(graph)
    network = partition(graph, canonicalize(graph, request.preferences, report), carried)

    fitted: Fitted | None
    if request.calibration is None:
        plan, lowered, fitted = _by_own_scales(network, request, progress)
    else:
        fitted = fit_to_samples(network, request, report, progress)
        plan, lowered = fitted.attempt.plan, fitted.attempt.lowered
    for op in lowered.rounded_again:
        message = f"{subject(op.kind)}: the model's integer weights were rounded again"
        help = "to keep them, use int8 with a scale for each filter, and no zero point"
        report.warning(op.origin, message, help)
    if quality := fitted and quality_of(fitted, request):
        report.remark(quality.text)
    else:
        report.remark("quantized with the model's own scales", only_on_terminal=True)
    if fitted and (request.calibration is not None or _is_in_doubt(lowered, request)):
        judge_accuracy(fitted, request, remedies, report)

    integers = lowered.graph
    restore_variables(integers, carried)
    if not request.integer_io:
        add_float_io(integers, inputs, graph.outputs[:outputs], plan.gains)
    graph.main, graph.quantization = integers.main, integers.quantization
    graph.variables = integers.variables
    separate_outputs(graph)
    return quality or None


def _is_in_doubt(lowered: Lowered, request: Request) -> bool:
    """With the model's own scales: whether something was lost, or the user asks for a ratio."""
    return bool(lowered.rounded_again) or request.min_snr is not None


def _by_own_scales(
    network: Network, request: Request, progress: Progress
) -> tuple[Plan, Lowered, Fitted | None]:
    preferences = request.preferences
    planner = Planner(network, NO_STATISTICS, NO_SENSITIVITY, preferences, float_io=False)
    plan = planner.plan(planner.usual_widths(request.dtype or I8))
    lowered = lower(network, plan, NO_STATISTICS, {}, preferences, progress)
    if not (request.always_measures or _is_in_doubt(lowered, request)):
        return plan, lowered, None
    trial = random_trial(network, lowered.graph)
    parts = find_parts(network, trial.examples)
    bench = Bench(network, NO_STATISTICS, trial, parts, preferences, progress)
    return plan, lowered, Fitted.of(planner, bench, bench.attempt(plan))


def _report_refusals(
    graph: Graph, error: Unquantizable, remedies: Remedies, report: Report
) -> None:
    """Each message names the cut that leaves all of the operators out."""
    cut = remedies.outline.advice(op for op, _ in error.refusals if op)
    for op, refusal in error.refusals:
        if op is None:
            report.error(graph.main.origin, refusal.message, refusal.help, refusal.condition)
            continue
        message = f"{subject(op.kind)} cannot be quantized: {refusal.message}"
        help = f"{refusal.help}; otherwise {cut}" if refusal.help else cut
        report.error(op.origin, message, help, (op.kind, refusal.condition))
