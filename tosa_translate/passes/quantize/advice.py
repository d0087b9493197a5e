"""For a poor result: its cause, and remedies. One that names a figure has been tried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...formats.ports import input_ports
from ...formats.samples import SampleReader
from ...ir.dtypes import I8
from ...ir.graph import Block, Graph, Operator, Tensor
from ...ir.uses import used_tensors
from ...ops.table import subject
from ...ops.window import products
from ...support.diagnostics import Report, TranslationError, brief
from ..remedies import Remedies
from .blame import Cause, Loss, find_losses
from .fitting import Fitted, fit_to_samples
from .layers.base import Layer, Unquantizable
from .layers.magnitude import Magnitude
from .layers.tabulated import Table
from .layers.weighted import Convolution
from .measuring import Score, share_of, worst
from .network import Network
from .partition import partition
from .plan import Plan
from .request import Request
from .search import refine

_BLAMED, _LEAST_BLAME = 3, 0.1
_BETTER_DB, _MUCH = 3.0, 0.3
_LONGEST_TAIL = 0.1  # of the products, that a cut may leave to the application


class Advice(NamedTuple):
    origin: int
    cause: str  # goes on from the message
    helps: list[str]


def advise(fitted: Fitted, request: Request, poor: Sequence[Score], remedies: Remedies) -> Advice:
    planner, bench, attempt, *_ = fitted
    network, trial = planner.network, bench.trial
    if trial.sample_count is None:
        return Advice(
            network.graph.main.origin, "", ["--calibration FILE measures it on real inputs"]
        )
    parts = [score.part for score in poor]
    losses = find_losses(bench, attempt.plan, parts, held_out=True)
    losses = losses[:1] + [loss for loss in losses[1:_BLAMED] if loss.share >= _LEAST_BLAME]
    blamed = [layer for loss in losses if (layer := network.producers.get(loss.tensor))]
    joins = [op for score in poor if _is_drowned(score, attempt.plan) for op in score.part.joins]
    joined = [network.producers[op.outputs[0]] for op in dict.fromkeys(joins)]
    enough = max(min(request.goal, worst(poor) + _BETTER_DB), request.least)

    helps = [f"leave out the outlier, sample {each.sample}" for each in trial.outliers[:1]]
    if request.dtype:
        widest = bench.reported(refine(planner, bench, request.goal))
        helps += _if_enough("--quantize auto widens what needs it, and can reach", widest, enough)
    helps += _cut_advice(fitted, request, joined or blamed[:1], enough, remedies)
    if losses and losses[0].cause is Cause.RANGE:
        helps.append("give more samples, for some go beyond the ranges that the others show")

    cause = ""
    if joins:
        cause = "; they share one scale with far larger values"
    elif losses:
        cause = f"; most is lost {', '.join(_described(fitted, loss) for loss in losses)}"
    for tensor, sizes in planner.equalizer.unlike_features.items() if request.integer_io else ():
        span = f"from {sizes[sizes > 0].min():.2g} to {sizes.max():.2g}"
        cause += f"; the features of the input {brief(tensor.name)} differ in size, {span}"
        helps.append(
            "an integer input has one scale, so give the model features of like size; "
            "without --integer-io, each gets its own"
        )
    culprits = joined or blamed
    return Advice((culprits[0].op if culprits else network.graph.main).origin, cause, helps)


def _is_drowned(score: Score, plan: Plan) -> bool:
    """Whether the steps of the whole output explain much of this part's noise."""
    part = score.part
    if part.elements is None:
        return False
    rounding = plan.encodings[part.tensor].scale ** 2 / 12 * part.elements.sum()
    return bool(rounding >= _MUCH * part.signal * share_of(score.decibels))


def _described(fitted: Fitted, loss: Loss) -> str:
    network, plan, tensor = fitted.planner.network, fitted.attempt.plan, loss.tensor
    layer, what = network.producers.get(tensor), f"the input {brief(tensor.name)}"
    if layer:
        name = next(filter(None, (t.name for t in (tensor, network.sharing[tensor].leader))), None)
        line = network.graph.origins.place(layer.op.origin).line
        is_spelt_out = isinstance(layer, Table | Magnitude)
        kind = "the function" if is_spelt_out else subject(layer.op.kind)
        what = kind + f" {brief(name)}" * bool(name) + f" on line {line}" * bool(line)
    if loss.cause is Cause.RANGE:
        how = "beyond the range of"
    elif loss.cause is Cause.ROUNDING:
        how = f"in the {plan.encodings[tensor].dtype.bits}-bit steps of"
    elif layer and any(t in plan.copies for t in layer.inputs) and layer.multiplies:
        how = "in the 8-bit operands of"
    elif isinstance(layer, Convolution):
        how = "in the weights of"
    else:
        is_wide_table = isinstance(layer, Table) and plan.encodings[tensor].dtype is not I8
        how = "in the table for" if is_wide_table else "inside"
    return f"{how} {what} ({loss.share:.0%})"


def _cut_advice(
    fitted: Fitted, request: Request, lossy: Sequence[Layer], enough: float, remedies: Remedies
) -> list[str]:
    """If those layers are in a tail with no products to speak of, and the rest is good."""
    network = fitted.planner.network
    if network.carried or any(layer.multiplies for layer in lossy):
        return []
    head = _head(network, lossy)
    work, whole = (sum(map(products, each.operators)) for each in (head, network.graph))
    tail = _operators_for(network.graph, [layer.op.outputs[0] for layer in lossy], head.outputs)
    origins = {op.origin for op in tail if op.inputs} - {op.origin for op in head.operators}
    flag = remedies.outline.cut_before(origins)
    if not (flag and head.outputs) or work < (1 - _LONGEST_TAIL) * whole:
        return []
    scores = _scores_of(partition(head, network.steps), fitted, request)
    return _if_enough(
        f"{flag} leaves the rest to the application, and reaches about", scores, enough
    )


def _if_enough(remedy: str, scores: Sequence[Score], enough: float) -> list[str]:
    least = min(scores, key=lambda score: score.decibels, default=None)
    return [f"{remedy} {least.figure}"] if least and least.decibels >= enough else []


def _head(network: Network, lossy: Sequence[Layer]) -> Graph:
    """The graph without those layers, and all that follows them."""
    graph, ends, left_out = network.graph, list(network.graph.outputs), set[Tensor]()
    for layer in network.layers:
        if layer in lossy or not left_out.isdisjoint(layer.inputs):
            left_out.update(layer.op.outputs)
            ends += layer.inputs
    block = Block(graph.main.origin)
    block.inputs = graph.inputs
    block.outputs = [t for t in dict.fromkeys(ends) if t in network.producers and t not in left_out]
    block.operators = _operators_for(graph, block.outputs, ())
    return Graph(block, graph.origins)


def _operators_for(
    graph: Graph, results: Sequence[Tensor], given: Sequence[Tensor]
) -> list[Operator]:
    found, needed = [], set(results)
    for op in reversed(graph.operators):
        if not needed.isdisjoint(op.outputs):
            found.append(op)
            needed.update(tensor for tensor in used_tensors(op) if tensor not in given)
    return found[::-1]


def _scores_of(network: Network, fitted: Fitted, request: Request) -> list[Score]:
    """Of another network with the same inputs, fitted to the examples."""
    examples = sorted(fitted.bench.trial.examples, key=lambda example: example.sample)
    reader = SampleReader(input_ports(network.graph, ()), ())
    again = request._replace(reader=reader, calibration=(tuple(e.inputs) for e in examples))
    try:
        return fit_to_samples(network, again, Report(), fitted.bench.progress).scores
    except (TranslationError, Unquantizable):
        return []
