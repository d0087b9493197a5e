"""`--channels-last`: images enter and leave as NHWC, where the model has them as NCHW."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..build.rewriter import Rewriter
from ..formats.ports import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, shape_text
from ..ir.graph import Graph, Operator, Tensor, data_operands, inputs_and_outputs
from ..support.diagnostics import Report, brief

_WINDOWS = "conv2d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d", "max_pool2d", "resize"
_KEEPING_AXES = "concat", "identity", "pad", "reverse", "slice", "tile"
_SAME = 0, 1, 2, 3
_COLOURS, _LEAST_SIDE = (1, 3), 8

_Link = tuple[Tensor, Tensor, tuple[int, ...]]
"""An operand, a result, and for each axis of the result that of the operand."""


def put_channels_last(graph: Graph, report: Report) -> None:
    """State that is fed back keeps its layout, for no camera sees it."""
    axes = _channel_axes(graph)
    state = {("input", pair.input) for pair in graph.feedback}
    state |= {("output", pair.output) for pair in graph.feedback}
    images = {
        position: tensor
        for position, tensor in inputs_and_outputs(graph)
        if position not in state and _has_channels_first(tensor, axes.get(tensor))
    }
    with Rewriter(graph) as rewriter:
        inputs, outputs = list(graph.inputs), list(graph.outputs)
        for (side, index), old in images.items():
            if side == "input":
                inputs[index] = new = _new_input(old, rewriter)
            else:
                outputs[index] = new = rewriter.at(graph.main).transpose(old, TO_CHANNELS_LAST)
            if old in graph.quantization:
                graph.quantization[new] = graph.quantization[old]
            new.name, old.name = old.name, None
            report.remark(f"{side} {brief(new.name)} is {shape_text(new.sizes)}, channels last")
        rewriter.set_outputs(graph.main, outputs)
        graph.main.inputs = inputs
    graph.channels_last = frozenset(images)
    if not images:
        report.remark("--channels-last: no input or output is an image with its channels first")


def _new_input(old: Tensor, rewriter: Rewriter) -> Tensor:
    new = Tensor(old.type._replace(shape=tuple(old.sizes[axis] for axis in TO_CHANNELS_LAST)))
    rewriter.replace_uses(old, rewriter.at(rewriter.graph.main).transpose(new, TO_CHANNELS_FIRST))
    return new


def _has_channels_first(tensor: Tensor, axis: int | None) -> bool:
    """Where no convolution tells the `axis`, the sizes must be those of a picture."""
    if len(tensor.sizes) != 4:
        return False
    _, channels, *sides = tensor.sizes
    return axis == 1 or (axis is None and channels in _COLOURS and min(sides) >= _LEAST_SIDE)


def _channel_axes(graph: Graph) -> dict[Tensor, int]:
    """Spreads from the convolutions and pools, whose channels are last."""
    windows = [op for op in graph.operators if op.kind in _WINDOWS]
    axes = {tensor: 3 for op in windows for tensor in (op.inputs[0], op.outputs[0])}
    neighbours: dict[Tensor, list[tuple[Tensor, tuple[int, ...]]]] = defaultdict(list)
    for op in graph.operators:
        for operand, result, sources in _links(op):
            neighbours[result].append((operand, sources))
            neighbours[operand].append((result, tuple(map(sources.index, _SAME))))
    pending = list(axes)
    for tensor in pending:
        for other, moved in neighbours[tensor]:
            if other not in axes:
                axes[other] = moved[axes[tensor]]
                pending.append(other)
    return axes


def _links(op: Operator) -> Iterator[_Link]:
    if len(op.outputs) != 1 or len((result := op.outputs[0]).sizes) != 4:
        return
    traits = op.kind.traits
    keeps_axes = traits.elementwise or traits.composite or traits.reduces or op.kind == "rescale"
    for operand in data_operands(op):
        if len(operand.sizes) != 4 or operand.is_constant:
            continue
        if op.kind == "transpose":
            yield operand, result, tuple(op.attributes["perms"])
        elif keeps_axes or op.kind in _KEEPING_AXES:
            yield operand, result, _SAME
        elif op.kind == "reshape" and (sources := _reshaped_axes(operand, result)):
            yield operand, result, sources


def _reshaped_axes(operand: Tensor, result: Tensor) -> tuple[int, ...] | None:
    """Exporters move a single channel by a reshape."""
    for sources, channels in (_SAME, 0), (TO_CHANNELS_LAST, 1), (TO_CHANNELS_FIRST, 3):
        is_moved = tuple(operand.sizes[axis] for axis in sources) == result.sizes
        if is_moved and (sources == _SAME or operand.sizes[channels] == 1):
            return sources
    return None
