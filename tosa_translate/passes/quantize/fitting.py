"""From a network and samples to the integer graph that was asked for."""

from __future__ import annotations

from typing import NamedTuple

from ...formats.samples import Samples
from ...ir.dtypes import I8, I16
from ...support.diagnostics import Report, brief
from ...support.progress import Progress
from .calibration import calibrate
from .choice import Planner
from .measuring import Attempt, Bench, Score
from .network import Network
from .output_parts import find_parts
from .request import Request
from .search import search_auto, search_int8
from .sensitivity import measure_sensitivity
from .silent_scores import SilentScore, find_silent_scores, values_to_cover


class Fitted(NamedTuple):
    planner: Planner
    bench: Bench
    attempt: Attempt  # the one that was chosen
    scores: list[Score]
    measured_on: str  # for the user

    @staticmethod
    def of(planner: Planner, bench: Bench, attempt: Attempt) -> Fitted:
        return Fitted(planner, bench, attempt, bench.reported(attempt), bench.trial.description)


def fit_to_samples(
    network: Network, request: Request, report: Report, progress: Progress
) -> Fitted:
    """Where `auto` ends at plain int16, it gives the very graph that `int16` would.

    That one is fitted to all the samples. The scores stay those of the ones that were held out.
    """
    samples = request.reader.read(request.calibration)
    fitted = _fit(network, request, samples, report, progress)
    is_plain = fitted.attempt.plan.widths == fitted.planner.usual_widths(I16)
    if not (is_plain and fitted.bench.trial.holds_out and samples.can_be_read_again):
        return fitted
    scores, measured_on = fitted.scores, fitted.measured_on
    del fitted  # with its statistics
    again = _fit(network, request._replace(dtype=I16), samples, Report(), progress)
    return again._replace(scores=scores, measured_on=f"{measured_on} until the types were chosen")


def _fit(
    network: Network, request: Request, samples: Samples, report: Report, progress: Progress
) -> Fitted:
    statistics, trial = calibrate(
        network, request.reader, samples, report, progress, holds_out=request.dtype is None
    )
    parts, preferences = find_parts(network, trial.fitted), request.preferences
    sensitivity = measure_sensitivity(network, parts, trial.fitted, progress)
    silent = find_silent_scores(network, statistics.extremes)
    _warn_of(silent, request, report)
    covered = values_to_cover(silent) if request.dtype is not I8 else {}
    planner = Planner(
        network,
        statistics,
        sensitivity,
        preferences,
        float_io=not request.integer_io,
        covered=covered,
    )
    bench = Bench(network, statistics, trial, parts, preferences, progress)
    if request.dtype is I8:
        attempt = search_int8(planner, bench, request.least)
    elif request.dtype is I16:
        attempt = bench.attempt(planner.plan(planner.usual_widths(I16)))
    else:
        attempt = search_auto(planner, bench, request.goal)
    return Fitted.of(planner, bench, attempt)


def _warn_of(silent: list[SilentScore], request: Request, report: Report) -> None:
    """Eight bits cannot hold both such a score's values and its whole range."""
    for table, output, peak, _ in silent:
        message = f"no sample makes a score in '{brief(output.name)}' fire: it stays below"
        message += f" {peak:.2g}" + ", and int8 will keep it there" * (request.dtype is I8)
        help = "add samples with what the model is to detect, so that every layer gets their range"
        report.warning(table.op.origin, message, help, "a silent score")
