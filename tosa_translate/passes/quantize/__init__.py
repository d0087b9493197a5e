"""`--quantize`: from a float graph to an integer one.

canonical     rewrites the float graph into fewer kinds of layer
partition     divides it into `layers`, which make a `network`
calibration   runs it on the samples, for the `ranges` of tensors and the `patches` of convolutions
choice        makes a `plan`: an `encoding` for each tensor, and the gains of `equalization`
lowering      lets each layer write integer operators to the `emitter`, and round its `weights`
accuracy      compares the two graphs
"""

from __future__ import annotations

import numpy as np

from ...ir.graph import Graph
from ...ir.uses import Uses
from ...ops.table import subject
from ...support.diagnostics import Report
from ...support.progress import Progress
from ..finalize import separate_outputs
from ..remedies import Cuts, Remedies
from .accuracy import report_accuracy
from .calibration import Statistics, calibrate, random_trial
from .canonical import canonicalize
from .choice import choose
from .float_io import add_float_io
from .layers.base import Unquantizable, is_float
from .lowering import lower
from .partition import partition
from .request import Request

__all__ = ["Request", "quantize"]


def quantize(
    graph: Graph, request: Request, remedies: Remedies, report: Report, progress: Progress
) -> None:
    """The graph must be optimized. Float inputs and outputs get composites."""
    tensors = graph.main.tensors()
    if not any(map(is_float, tensors)):
        report.remark("the graph has no floats, so there is nothing to quantize")
    elif not all(tensor.type.is_static for tensor in tensors):
        help = remedies.input_shapes or "give them in the model"
        report.error(graph.main.origin, "a graph with dynamic sizes cannot be quantized", help)
    else:
        try:
            with np.errstate(all="ignore"):  # infinities are expected, and NaN is reported
                _quantize(graph, request, report, progress)
        except Unquantizable as error:
            _report_refusals(graph, error, remedies, report)


def _quantize(graph: Graph, request: Request, report: Report, progress: Progress) -> None:
    steps = canonicalize(graph, request.preferences, report)
    network = partition(graph, steps)

    statistics = Statistics({}, {}, None)
    if request.calibration is not None:
        statistics = calibrate(network, request.reader, request.calibration, report, progress)
    plan = choose(network, statistics, request.dtype, request.preferences)
    lowered = lower(network, plan, statistics, request.preferences, progress)

    for op in lowered.rounded_again:
        message = f"{subject(op.kind)}: the model's integer weights were rounded again"
        help = "to keep them, use int8 with a scale for each filter, and no zero point"
        report.warning(op.origin, message, help)
    if statistics.trial or lowered.rounded_again or request.min_snr is not None:
        trial = statistics.trial or random_trial(graph, lowered.graph)
        report_accuracy(network, plan, lowered, trial, request, report, progress)
    else:
        report.remark("quantized with the model's own scales", only_on_terminal=True)

    if not request.integer_io:
        add_float_io(lowered.graph, graph.inputs, graph.outputs)
    graph.main, graph.quantization = lowered.graph.main, lowered.graph.quantization
    separate_outputs(graph)


def _report_refusals(
    graph: Graph, error: Unquantizable, remedies: Remedies, report: Report
) -> None:
    """Each message names the cut that leaves its operator out."""
    uses = Uses(graph)
    for op, refusal in error.refusals:
        if op is None:
            report.error(graph.main.origin, refusal.message, refusal.help, refusal.condition)
            continue
        cut = Cuts(graph, uses, remedies.plain_names, [op]).advice(op)
        message = f"{subject(op.kind)} cannot be quantized: {refusal.message}"
        help = f"{refusal.help}; otherwise {cut}" if refusal.help else cut
        report.error(op.origin, message, help, (op.kind, refusal.condition))
