"""`Network`: the layers of a float graph, and which tensors share an encoding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...ir.graph import Graph, Tensor
from ...ir.packing import Array
from .carried import Carried
from .encoding import Encoding
from .fills import find_fills
from .layers.base import SHARING, Layer, Role, is_float
from .layers.conversion import Quantize


class Sharing(NamedTuple):
    """A tensor takes the encoding of a later one, `leader`, with the scale divided by `factor`."""

    leader: Tensor
    factor: float = 1.0
    saturates: bool = False  # some of its values do not reach the leader, and may lie outside


class Network:
    """A tensor that is only moved, clamped or pooled is computed in the encoding of the outcome.

    So a ReLU costs nothing, and a concatenation has nothing to convert.
    """

    def __init__(
        self,
        graph: Graph,
        layers: Sequence[Layer],
        steps: Mapping[Tensor, Array],
        carried: Sequence[Carried],
    ) -> None:
        """`steps` has the scales of the constants that the model itself quantized."""
        self.graph, self.layers, self.steps = graph, layers, steps
        self.outputs, self.carried = set(graph.outputs), carried
        self.fed_back = {graph.inputs[each.input]: graph.outputs[each.output] for each in carried}
        self.fills = find_fills(graph, layers)
        self.producers = {layer.output: layer for layer in layers if layer.op.outputs}
        self.users: dict[Tensor, list[Layer]] = defaultdict(list)
        for layer in layers:
            for tensor in layer.inputs:
                self.users[tensor].append(layer)
        self.sharing: dict[Tensor, Sharing] = {}  # for each float tensor, the last first
        self.members: dict[Tensor, list[Tensor]] = defaultdict(list)  # by leader; it comes first
        for tensor in filter(is_float, reversed([*graph.inputs, *self.producers])):
            self.sharing[tensor] = sharing = self._sharing(tensor)
            self.members[sharing.leader].append(tensor)

    def _sharing(self, tensor: Tensor) -> Sharing:
        users = self.users[tensor]
        if (output := self.fed_back.get(tensor)) in self.producers:
            return self.sharing[output]
        if tensor in self.outputs or not users or any(user.role not in SHARING for user in users):
            return Sharing(tensor)
        later = [(user, self.sharing[user.output]) for user in users]
        ways = {(sharing.leader, sharing.factor * user.factor) for user, sharing in later}
        leader, factor = ways.pop()
        if ways or (self.is_averaged(tensor) and self.quantizers(leader)):
            return Sharing(tensor)
        saturates = all(user.drops_values or sharing.saturates for user, sharing in later)
        return Sharing(leader, factor, saturates)

    def is_averaged(self, tensor: Tensor) -> bool:
        return any(user.role is Role.AVERAGES for user in self.users[tensor])

    def quantizers(self, tensor: Tensor) -> list[Encoding]:
        """The encodings to which the model quantizes it."""
        users = self.users[tensor]
        return [user.encoding for user in users if isinstance(user, Quantize) and user.encoding]

    def sole_user(self, tensor: Tensor) -> Layer | None:
        users = self.users[tensor]
        return users[0] if len(users) == 1 and tensor not in self.outputs else None

    def covered(self, leader: Tensor) -> list[Tensor]:
        """The tensors whose values decide the leader's range."""
        others = (t for t in self.members[leader] if self.is_averaged(t) or t in self.fed_back)
        return list(dict.fromkeys([leader, *others]))

    def encoded_as(self, output: int) -> Tensor:
        """The tensor whose encoding the output at this position has."""
        inputs = (self.graph.inputs[each.input] for each in self.carried if each.output == output)
        return next(inputs, self.graph.outputs[output])

    def to_observe(self) -> list[Tensor]:
        """The tensors whose ranges calibration must find."""
        found: list[Tensor] = []
        for leader, members in self.members.items():
            producers = (self.producers.get(tensor) for tensor in members)
            may_be_copied = any(user.multiplies for user in self.users[leader])
            is_new = any(not producer or producer.needs_range for producer in producers)
            if is_new or may_be_copied or leader in self.outputs:
                found += self.covered(leader)
        return found
