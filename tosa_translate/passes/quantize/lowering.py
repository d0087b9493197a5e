"""Carries a plan out: from the layers of a float graph to an integer graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...ir.dtypes import I16
from ...ir.graph import Block, Graph, Operator, Tensor, TensorType
from ...support.progress import Progress
from ...targets.preferences import Preferences
from .calibration import Statistics
from .emitter import Emitter, Reading, Rounded
from .encoding import Value
from .layers.base import Layer, blaming, is_float
from .network import Network
from .plan import Plan


class Lowered(NamedTuple):
    graph: Graph  # a new one, with integer inputs and outputs
    values: dict[Tensor, Value]  # what stands there for each float tensor
    rounded_again: list[Operator]  # the convolutions whose integer weights had to be changed
    readings: dict[Tensor, Reading]  # by the sums of each convolution whose bias may be corrected


def lower(
    network: Network,
    plan: Plan,
    statistics: Statistics,
    rounded: Rounded,
    preferences: Preferences,
    progress: Progress,
) -> Lowered:
    """The float graph, the plan and the statistics stay as they are. `rounded` is added to."""
    source = network.graph
    graph = Graph(Block(source.main.origin, source.main.name), source.origins)
    graph.version = source.version
    progress.begin("quantizing", len(network.layers))
    convolutions = statistics.patches, statistics.adjustable, rounded
    with Emitter(graph, plan, network.steps, *convolutions, preferences) as emit:
        graph.main.inputs = [_input(tensor, emit) for tensor in source.inputs]
        for layer in network.layers:
            emit.at(graph.main).origin = layer.op.origin
            with blaming(layer.op):
                _record(layer, layer.lower(emit), emit)
            progress.done += 1
        emit.at(graph.main)
        outputs: list[Tensor] = []
        for index, tensor in enumerate(source.outputs):
            like = network.encoded_as(index)
            outputs.append(_output(tensor, like, [*graph.inputs, *outputs], emit))
        emit.set_outputs(graph.main, outputs)
    known = source.quantization.items()
    graph.quantization |= {emit.twins[t]: each for t, each in known if t in emit.twins}
    live = {*graph.inputs, *emit.uses.producer}
    values = {old: new for old, new in emit.values.items() if new.tensor in live}
    return Lowered(graph, values, emit.rounded_again, emit.readings)


def _input(tensor: Tensor, emit: Emitter) -> Tensor:
    if not is_float(tensor):
        return emit.twins.setdefault(tensor, Tensor(tensor.type, name=tensor.name))
    encoding = emit.planned(tensor)
    integer = Tensor(TensorType(encoding.dtype, tensor.shape), name=tensor.name)
    emit.values[tensor] = Value(integer, encoding)
    emit.graph.quantization[integer] = encoding.quantization
    return integer


def _record(layer: Layer, value: Value | None, emit: Emitter) -> None:
    """An integer tensor that holds all of a float one takes its name, for comparing the two."""
    if not value:
        for old in layer.op.outputs:
            emit.twins[old].name = emit.twins[old].name or old.name
        return
    result, plan = layer.output, emit.plan
    emit.values[result] = value = emit.convert(value, emit.planned(result))
    is_shifted = value.encoding.dtype is I16 and value.encoding.zero_point
    if not (result in plan.saturating or is_shifted or value.tensor in emit.graph.quantization):
        value.tensor.name = value.tensor.name or result.name
        if result not in plan.gains:  # else each channel has its own scale
            emit.graph.quantization[value.tensor] = value.encoding.quantization


def _output(tensor: Tensor, like: Tensor, taken: Sequence[Tensor], emit: Emitter) -> Tensor:
    if not is_float(tensor):
        return emit.twin(tensor)
    encoding = emit.planned(like)
    integer = emit.operand_in(tensor, encoding)
    if integer in taken or integer.is_constant:  # one tensor has one scale
        integer = emit.create("identity", integer)
    integer.name = tensor.name  # and not that of a tensor of which it is a multiple
    emit.graph.quantization[integer] = encoding.quantization
    return integer
