"""Runs many samples through an integer graph together, from one convolution to the next.

So only one layer's weights are unpacked at a time, and a layer can be mended before later ones run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...interpreter import Interpreter
from ...ir.graph import Block, Graph, Operator, Tensor
from ...ir.packing import Array
from ...ir.uses import producers, used_tensors

Inspector = Callable[[Operator, Sequence[Array]], None]
"""Sees a convolution before it runs, and its input for each sample."""


def run_together(
    graph: Graph, samples: Sequence[Sequence[Array]], inspect: Inspector | None = None
) -> list[list[Array]]:
    """The outputs for each sample. The graph must have no variables."""
    constants = {t: op for t, op in producers(graph).items() if t.is_constant}
    segments: list[list[Operator]] = [[]]
    for op in graph.operators:
        segments += [[]] * op.kind.traits.convolution
        segments[-1] += [] if op.kind.traits.constant else [op]
    last_use = {t: i for i, each in enumerate(segments) for op in each for t in used_tensors(op)}
    last_use |= dict.fromkeys(graph.outputs, len(segments))

    live = {t: [sample[index] for sample in samples] for index, t in enumerate(graph.inputs)}
    for index, operators in enumerate(segments):
        if inspect and index and operators[0].inputs[0] in live:
            inspect(operators[0], live[operators[0].inputs[0]])
        used = dict.fromkeys(tensor for op in operators for tensor in used_tensors(op))
        block = Block(graph.main.origin)
        block.inputs = [tensor for tensor in used if tensor in live]
        block.operators = [constants[tensor] for tensor in used if tensor in constants] + operators
        block.outputs = [t for op in operators for t in op.outputs if last_use.get(t, 0) > index]
        interpreter = Interpreter(Graph(block, graph.origins))
        results = [interpreter.run([live[t][n] for t in block.inputs]) for n in range(len(samples))]
        live = {
            tensor: arrays for tensor, arrays in live.items() if last_use.get(tensor, 0) > index
        }
        live.update(zip(block.outputs, map(list, zip(*results, strict=True)), strict=True))

    def output(tensor: Tensor, sample: int) -> Array:
        return tensor.numpy() if tensor.is_constant else live[tensor][sample]

    return [[output(tensor, n) for tensor in graph.outputs] for n in range(len(samples))]
