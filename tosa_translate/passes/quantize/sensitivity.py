"""How much an error in each tensor would harm the outputs.

For a few samples, a random vector goes from the outputs back through the layers. An error `e` at an
element where it has become `g` adds, on average, `(g * e) ** 2` to the outputs' share of noise.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...interpreter import Interpreter
from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from ...support.progress import Progress
from .derivatives import Values, backward
from .fills import fills_among
from .layers.base import Layer, Role, is_float
from .layers.tabulated import Table
from .network import Network
from .output_parts import Part
from .ranges import channels_of
from .trial import Example

_LIKELY = 2048
_MOST_EXAMPLES = 8
_MOST_PASSES, _ELEMENTS_FOR_ALL = 64, 2**22
"""A small network gets more passes, since each of them tells less."""


class Sensitivity(NamedTuple):
    """For each channel of a tensor, the sum of `g ** 2` over a sample."""

    whole: dict[Tensor, Array]
    rounded: dict[Tensor, Array]  # without the zeros, which are exact in any encoding
    multiplied: dict[Tensor, Array]  # the same, by way of the layers that may read a copy
    likely: dict[Tensor, Array]  # for a table's result: arguments, drawn in proportion to that


NO_SENSITIVITY = Sensitivity({}, {}, {}, {})


class Step(NamedTuple):
    """Of one pass: the gradient of a tensor, and what its layer makes of that for its inputs."""

    tensor: Tensor
    gradient: Array
    layer: Layer | None
    earlier: list[tuple[Tensor, Array]]


def measure_sensitivity(
    network: Network, parts: Sequence[Part], examples: Sequence[Example], progress: Progress
) -> Sensitivity:
    chosen = passes_over(network, examples)
    found = Sensitivity({}, {}, {}, {})
    drawn: dict[Tensor, list[Array]] = defaultdict(list)

    def add(sums: dict[Tensor, Array], tensor: Tensor, gradient: Array) -> None:
        rows = gradient.reshape(-1, channels_of(tensor.sizes))
        squares = np.einsum("ij,ij->j", rows, rows).astype(np.float64)
        if not 1e-30 < squares.max() < 1e30:
            squares = np.nan_to_num(np.square(rows, dtype=np.float64).sum(0), posinf=0)
        sums[tensor] = sums.get(tensor, 0) + squares / len(chosen)

    progress.begin("weighing errors", len(chosen))
    run = float_runner(network)
    for index, example in enumerate(chosen):
        values, multiplied = run(example), dict[Tensor, Array]()
        for tensor, gradient, layer, earlier in steps_back(network, parts, values, index):
            is_rounded = values[tensor] != 0
            add(found.whole, tensor, gradient)
            add(found.rounded, tensor, gradient * is_rounded)
            if tensor in multiplied:
                add(found.multiplied, tensor, multiplied.pop(tensor) * is_rounded)
            if isinstance(layer, Table):
                count = _LIKELY // len(chosen)
                drawn[tensor].append(_drawn(values[layer.inputs[0]], gradient, count))
            for source, share in earlier if layer and layer.multiplies else ():
                multiplied[source] = multiplied.get(source, 0) + share
        del values  # before the next are computed
        progress.done += 1
    for tensor, each in drawn.items():
        if ((arguments := np.concatenate(each)) % 1).any():  # whole ones are on the knots already
            found.likely[tensor] = arguments
    return found


def _drawn(arguments: Array, gradient: Array, count: int) -> Array:
    shares = np.nan_to_num(np.square(gradient.ravel(), dtype=np.float64), posinf=0).cumsum()
    marks = (np.arange(count) + 0.5) / count * shares[-1]
    return np.asarray(arguments.ravel()[np.searchsorted(shares, marks[marks > 0])], np.float64)


def passes_over(network: Network, examples: Sequence[Example]) -> list[Example]:
    """The example for each pass."""
    elements = sum(tensor.type.size for tensor in network.sharing) + 4096 * len(network.layers)
    count = max(_MOST_EXAMPLES, min(_MOST_PASSES, _ELEMENTS_FOR_ALL // (elements + 1)))
    return [examples[index * len(examples) // count] for index in range(count)]


def float_runner(network: Network) -> Callable[[Example], dict[Tensor, Array]]:
    """Its function gives every tensor between the layers."""
    interpreter = Interpreter(network.graph)
    wanted = {*network.sharing, *(tensor for layer in network.layers for tensor in layer.inputs)}

    def run(example: Example) -> dict[Tensor, Array]:
        values = {}

        def keep(_: Operator | None, tensor: Tensor, array: Array) -> None:
            if tensor in wanted:
                values[tensor] = array.astype(np.float32, copy=False) if is_float(tensor) else array

        interpreter.run(example.inputs, keep)
        return values

    return run


def steps_back(
    network: Network, parts: Sequence[Part], values: Values, seed: int
) -> Iterator[Step]:
    """From the outputs to the inputs."""
    gradients: dict[Tensor, Array] = {}

    def add(tensor: Tensor, gradient: Array) -> None:
        gradients[tensor] = gradients[tensor] + gradient if tensor in gradients else gradient

    random = np.random.default_rng(seed)
    for tensor, weights in _ends(network, parts, values):
        add(tensor, np.asarray(random.choice([-1, 1], tensor.sizes) * weights, np.float32))
    for layer in reversed(network.layers):
        if layer.role is not Role.LEAVES and layer.output in gradients:
            gradient = np.asarray(gradients.pop(layer.output))
            earlier = list(backward(layer, gradient, values))
            yield Step(layer.output, gradient, layer, earlier)
            for tensor, share in earlier:
                add(tensor, share)
    for tensor, gradient in gradients.items():
        yield Step(tensor, np.asarray(gradient), None, [])


def _ends(
    network: Network, parts: Sequence[Part], values: Values
) -> Iterator[tuple[Tensor, Array | float]]:
    """Where gradients start, each with the reciprocal of its signal's norm.

    No gradient comes back from an integer or a bool. So the floats that decide them count as one
    more output.
    """
    for part in parts:
        if part.tensor in network.sharing and part.signal:
            counts = part.counted(values[part.tensor])
            yield part.tensor, counts / math.sqrt(part.signal)
    deciding = [t for t in network.sharing if any(u.role is Role.LEAVES for u in network.users[t])]
    for tensor in deciding:
        fills = fills_among(values[tensor])
        counts = np.ones(tensor.sizes, bool) if fills is None else ~fills
        if signal := np.square(values[tensor][counts], dtype=np.float64).sum():
            yield tensor, counts / math.sqrt(signal * len(deciding))
