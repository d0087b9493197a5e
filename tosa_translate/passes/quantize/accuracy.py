"""Says what quantizing cost, and refuses a result that is too poor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...ir.dtypes import I16
from ...ir.graph import Graph
from ...ops.window import products
from ...support.diagnostics import Report, brief
from ..remedies import Remedies
from .advice import advise
from .blame import ratios_by_origin
from .fitting import Fitted
from .layers.weighted import is_affine
from .measuring import Score
from .plan import Plan
from .request import LEAST_DB, Request


class Quality(NamedTuple):
    text: str  # as the user is told it
    by_origin: Mapping[int, float]  # the signal-to-noise ratio after each layer, if asked for


def quality_of(fitted: Fitted, request: Request) -> Quality:
    heading = f"quantized to {_types(fitted, request)}; against float, on {fitted.measured_on}:"
    if request.calibration is None:
        heading = f"quantized with the model's own scales; against it, on {fitted.measured_on}:"
    lines = [_line(score, fitted.attempt.plan) for score in fitted.scores]
    ratios = ratios_by_origin(fitted.bench, fitted.attempt) if request.by_layer else {}
    return Quality("\n".join([heading, *lines]), ratios)


def judge_accuracy(fitted: Fitted, request: Request, remedies: Remedies, report: Report) -> None:
    scores = fitted.scores
    failed = [score for score in scores if _fails(score, request)]
    poor = failed or [score for score in scores if _is_poor(score, request)]
    if not poor:
        return
    origin, cause, helps = advise(fitted, request, poor, remedies)
    if failed:
        message = f"the quantized model is too far from the float one: {_listed(failed)}{cause}"
        floor = (
            f"the least is {request.least:g} dB, and a lower --min-snr DB takes the result as it is"
        )
        report.error(origin, message, "; ".join([*helps, floor]))
    else:
        message = f"the signal-to-noise ratio is poor: {_listed(poor)}{cause}"
        report.warning(origin, message, "; ".join([*helps, "tosa-run --against shows every layer"]))


def _fails(score: Score, request: Request) -> bool:
    """Integers that are mostly wrong fail where any ratio would, and no sooner."""
    if score.equal is None:
        return score.decibels < request.least
    return score.decibels < LEAST_DB <= request.least


def _is_poor(score: Score, request: Request) -> bool:
    is_judged = score.equal is None or request.dtype is None
    return score.decibels < (request.goal if is_judged else min(LEAST_DB, request.goal))


def _name(score: Score) -> str:
    part, name = score.part, brief(score.part.tensor.name)
    return name if part.elements is None else f"{name}, its values up to {part.peak:.3g}"


def _line(score: Score, plan: Plan) -> str:
    if score.equal is not None:
        return f"  {_name(score)}: {score.equal:.1%} of the values are equal"
    line = f"  {_name(score)}: signal-to-noise ratio {score.figure}"
    if score.part.has_fills:
        low, high = plan.encodings[score.part.tensor].limits
        line += f", without the fills of a mask, which saturate to within {low:.3g} and {high:.3g}"
    return line


def _listed(scores: Sequence[Score]) -> str:
    return ", ".join(f"{score.figure} for {_name(score)}" for score in scores)


def _types(fitted: Fitted, request: Request) -> str:
    if request.dtype:
        return f"int{request.dtype.bits}"
    text = (
        f"int8 and int16, with {wide_share(fitted.attempt.lowered.graph):.0%} of the work in int16"
    )
    refined = len(fitted.attempt.plan.widths.refined)
    return text + f" and {refined} layer{'s' * (refined > 1)} in two parts" * bool(refined)


def wide_share(graph: Graph) -> float:
    """Of the products in convolutions and matrix products, or of all results if there are none."""
    operators = [op for op in graph.operators if products(op) and not is_affine(op)]
    work = [(products(op), op.inputs[0].dtype) for op in operators]
    results = (t for t in graph.main.own_tensors() if t in graph.quantization)
    work = work or [(tensor.type.size, tensor.dtype) for tensor in results]
    return sum(count for count, dtype in work if dtype is I16) / (sum(n for n, _ in work) or 1)
