"""From a network and samples to the integer graph that was asked for."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.dtypes import I8, I16
from ...support.diagnostics import Report
from ...support.progress import Progress
from .calibration import calibrate
from .choice import Planner
from .measuring import Attempt, Bench
from .network import Network
from .output_parts import find_parts
from .request import Request
from .search import search_auto, search_int8
from .sensitivity import measure_sensitivity


class Fitted(NamedTuple):
    planner: Planner
    bench: Bench
    attempt: Attempt  # the one that was chosen


def fit_to_samples(
    network: Network, request: Request, report: Report, progress: Progress
) -> Fitted:
    samples, preferences = request.reader.read(request.calibration), request.preferences
    statistics, trial = calibrate(
        network, request.reader, samples, report, progress, holds_out=request.dtype is None
    )
    parts = find_parts(network, trial.fitted)
    sensitivity = measure_sensitivity(network, parts, trial.fitted, progress)
    planner = Planner(
        network, statistics, sensitivity, preferences, float_io=not request.integer_io
    )
    bench = Bench(network, statistics, trial, parts, preferences, progress)
    if request.dtype is I8:
        return Fitted(planner, bench, search_int8(planner, bench, request.least))
    if request.dtype is I16:
        return Fitted(planner, bench, bench.attempt(planner.plan(planner.usual_widths(I16))))
    return Fitted(planner, bench, search_auto(planner, bench, request.goal))
