"""The lowering: from the layers of a float graph and a table of scales to an integer graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...ir.dtypes import I16
from ...ir.graph import Block, Graph, Tensor, TensorType
from ...ir.packing import Array
from ...support.diagnostics import Refusal, brief
from ..edit import subject
from ..translation import Translation
from .emitter import Emitter
from .encoding import Encoding, Value
from .layers.base import Layer, Role, is_float
from .layers.convolution import Convolution
from .partition import refuse
from .scales import Scales

CALIBRATE = "give samples with --calibration FILE"


def lower(
    job: Translation, layers: Sequence[Layer], scales: Scales, steps: Mapping[Tensor, Array]
) -> tuple[Graph, dict[Tensor, Value]]:
    """A new graph with integer inputs and outputs, and what stands there for each float tensor."""
    source = job.graph
    graph = Graph(Block(source.main.origin, source.main.name), source.origins)
    graph.variables, graph.version = source.variables, source.version
    job.progress.begin("quantizing", len(layers))
    with (emit := Emitter(graph, steps)):
        graph.main.inputs = [_input(job, tensor, scales, emit) for tensor in source.inputs]
        job.report.stop_on_errors()
        for layer in layers:
            emit.at(graph.main).origin = layer.op.origin
            try:
                value = layer.lower(emit, _Wanted(layer, scales, emit))
            except Refusal as refusal:
                refuse(job, layer.op, refusal)
                job.report.stop_on_errors()
            if isinstance(layer, Convolution) and not layer.keeps_weights:
                message = (
                    f"{subject(layer.op.kind)}: the model's integer weights were rounded again"
                )
                help = "to keep them, use int8 with a scale for each filter, and no zero point"
                job.report.warning(layer.op.origin, message, help)
            _record(layer, value, scales, emit)
            job.progress.done += 1
        emit.at(graph.main)
        outputs: list[Tensor] = []
        for tensor in source.outputs:
            outputs.append(_output(tensor, [*graph.inputs, *outputs], scales, emit))
        emit.set_outputs(graph.main, outputs)
    known = source.quantization.items()
    graph.quantization |= {emit.twins[t]: each for t, each in known if t in emit.twins}
    live = {*graph.inputs, *emit.uses.producer}
    return graph, {old: new for old, new in emit.values.items() if new.tensor in live}


def _input(job: Translation, tensor: Tensor, scales: Scales, emit: Emitter) -> Tensor:
    if not is_float(tensor):
        return emit.twins.setdefault(tensor, Tensor(tensor.type, name=tensor.name))
    encoding = scales.encoding(tensor)
    if not encoding and (scales.users[tensor] or tensor in scales.outputs):
        message = f"the model has no scale for its input '{brief(tensor.name)}'"
        help = f"{CALIBRATE}, or export the model with quantize and dequantize operators"
        job.report.error(job.graph.main.origin, message, help, "no scale")
    encoding = encoding or Encoding(scales.dtype, 1.0)
    port = Tensor(TensorType(encoding.dtype, tensor.shape), name=tensor.name)
    emit.values[tensor] = Value(port, encoding)
    emit.graph.quantization[port] = encoding.quantization
    return port


class _Wanted:
    def __init__(self, layer: Layer, scales: Scales, emit: Emitter) -> None:
        self.layer, self.scales, self.emit = layer, scales, emit
        self.given = None if layer.role is Role.LEAVES else scales.given(layer.output)

    def __call__(self) -> Encoding:
        limits = self.layer.worst_case(self.emit)
        if encoding := self.scales.encoding(self.layer.output, limits):
            return encoding
        if limits:
            return Encoding.covering(I16, *limits)
        raise Refusal("the model has no scale for its result", CALIBRATE)


def _record(layer: Layer, value: Value | None, scales: Scales, emit: Emitter) -> None:
    """An integer tensor that holds all of a float one takes its name, for comparing the two."""
    if not value:
        for old in layer.op.outputs:
            emit.twins[old].name = emit.twins[old].name or old.name
        return
    emit.values[layer.output] = value
    if not scales.saturates(layer.output) and value.tensor not in emit.graph.quantization:
        value.tensor.name = value.tensor.name or layer.output.name
        if layer.output not in scales.gains:  # else each channel has its own scale
            emit.graph.quantization[value.tensor] = value.encoding.quantization


def _output(tensor: Tensor, ports: Sequence[Tensor], scales: Scales, emit: Emitter) -> Tensor:
    if not is_float(tensor):
        return emit.twin(tensor)
    port, encoding = emit.operand(tensor, scales.dtype)
    if port in ports or port.is_constant:  # one tensor has one scale
        port = emit.create("identity", [port])
    port.name = tensor.name  # and not that of a tensor of which it is a multiple
    emit.graph.quantization[port] = encoding.quantization
    return port
