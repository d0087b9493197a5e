"""For a poor result: its cause, and remedies. One that names a figure has been tried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...formats.ports import input_ports
from ...formats.samples import SampleReader
from ...ir.dtypes import I8
from ...ir.graph import Block, Graph, Operator, Tensor
from ...ir.uses import Uses, used_tensors
from ...ops.table import subject
from ...support.diagnostics import Report, TranslationError, brief
from ..remedies import Cuts, Remedies, cut_flag
from . import cycles
from .blame import Cause, Loss, find_losses
from .fitting import Fitted, fit_to_samples
from .layers.base import Unquantizable
from .layers.tabulated import Table
from .layers.weighted import Convolution
from .measuring import Score, worst
from .network import Network
from .partition import partition
from .request import Request
from .search import refine

_BLAMED, _LEAST_BLAME = 3, 0.1
_BETTER_DB = 3.0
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
    blamed = [layer.op for loss in losses if (layer := network.producers.get(loss.tensor))]
    enough = min(request.goal, worst(poor) + _BETTER_DB)

    helps = [f"leave out the outlier, sample {each.sample}" for each in trial.outliers[:1]]
    if request.dtype:
        reached = worst(bench.reported(refine(planner, bench, request.goal)))
        widening = f"--quantize auto widens what needs it, and can reach {reached:.0f} dB"
        helps += [widening] if reached >= enough else []
    joins = [op for part in parts for op in part.joins]
    helps += _cut_advice(fitted, request, joins or blamed[:1], enough, remedies)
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
    culprits = joins or blamed
    return Advice(culprits[0].origin if culprits else network.graph.main.origin, cause, helps)


def _described(fitted: Fitted, loss: Loss) -> str:
    network, plan, tensor = fitted.planner.network, fitted.attempt.plan, loss.tensor
    layer, what = network.producers.get(tensor), f"the input {brief(tensor.name)}"
    if layer:
        name = next(filter(None, (t.name for t in (tensor, network.sharing[tensor].leader))), None)
        line = network.graph.origins.place(layer.op.origin).line
        kind = "the function" if isinstance(layer, Table) else subject(layer.op.kind)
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
    fitted: Fitted, request: Request, lossy: Sequence[Operator], enough: float, remedies: Remedies
) -> list[str]:
    """If those operators are in a short tail, and the rest is good without them."""
    network = fitted.planner.network
    graph = network.graph
    if not lossy or network.carried:
        return []
    outputs = Cuts(graph, Uses(graph), remedies.plain_names, lossy).outputs_before()
    head = _head(graph, outputs)
    work, whole = (sum(map(cycles.products, each.operators)) for each in (head, graph))
    if not outputs or work < (1 - _LONGEST_TAIL) * whole:
        return []
    reached = _quality_of(partition(head, network.steps), fitted, request)
    advice = f"{cut_flag('--outputs', outputs)} leaves the rest to the application"
    return [f"{advice}, and reaches {reached:.0f} dB"] if reached >= enough else []


def _head(graph: Graph, outputs: list[Tensor]) -> Graph:
    block, needed = Block(graph.main.origin), set(outputs)
    for op in reversed(graph.operators):
        if not needed.isdisjoint(op.outputs):
            block.operators.append(op)
            needed.update(used_tensors(op))
    block.inputs, block.outputs = graph.inputs, outputs
    block.operators.reverse()
    return Graph(block, graph.origins)


def _quality_of(network: Network, fitted: Fitted, request: Request) -> float:
    """Of another network with the same inputs, fitted to the examples."""
    examples = sorted(fitted.bench.trial.examples, key=lambda example: example.sample)
    reader = SampleReader(input_ports(network.graph, ()), ())
    again = request._replace(reader=reader, calibration=(tuple(e.inputs) for e in examples))
    try:
        return worst(fit_to_samples(network, again, Report(), fitted.bench.progress).scores)
    except (TranslationError, Unquantizable):
        return float("-inf")
