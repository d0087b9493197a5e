"""Chooses a type and a scale for each tensor: the model's own, or one that fits its range."""

from __future__ import annotations

import math

import numpy as np

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Tensor
from ...support.diagnostics import Refusal, brief
from ...targets.preferences import Preferences
from .calibration import Statistics
from .encoding import Encoding, constant_encoding
from .equalization import equalize
from .layers.base import SHARING, Layer, Range, Role, Unquantizable, blaming, is_float
from .layers.conversion import Quantize
from .layers.layout import Clamp
from .layers.weighted import Product
from .network import Network
from .plan import Plan
from .ranges import best_range

_CALIBRATE = "give samples with --calibration FILE"


def choose(
    network: Network, statistics: Statistics, dtype: DType, preferences: Preferences
) -> Plan:
    """`dtype` is for activations. With i8, a tensor is i16 if a layer gains and none objects."""
    gains = equalize(network, statistics) if dtype is I8 else {}
    plan = Plan({}, gains, set())
    chooser = _Chooser(network, statistics, plan, _dtypes(network, dtype, preferences))
    unscaled = []
    for tensor in filter(is_float, network.graph.inputs):
        encoding = chooser.encoding(tensor)
        if not encoding and (network.users[tensor] or tensor in network.outputs):
            message = f"the model has no scale for its input '{brief(tensor.name)}'"
            help = f"{_CALIBRATE}, or export the model with quantize and dequantize operators"
            unscaled.append(
                (None, _zero_point(network, tensor) or Refusal(message, help, "no scale"))
            )
        plan.encodings[tensor] = encoding or Encoding(dtype, 1.0)
    if unscaled:
        raise Unquantizable(unscaled)
    for layer in network.layers:
        if layer.role is not Role.LEAVES:
            with blaming(layer.op):
                plan.encodings[layer.output] = layer.choose(plan.encodings, chooser)
    plan.saturating.update(filter(chooser.saturates, plan.encodings))
    for tensor in network.graph.outputs:
        if tensor.is_constant and is_float(tensor):
            plan.encodings[tensor] = constant_encoding(
                tensor.numpy(), dtype, network.steps.get(tensor)
            )
    return plan


def _dtypes(network: Network, dtype: DType, preferences: Preferences) -> dict[Tensor, DType]:
    """For each leader."""
    widest: dict[Tensor, DType] = {}  # that its users allow, and theirs if they share its encoding
    sensitive: set[Tensor] = set()  # a later layer magnifies their rounding errors

    def allowed_by(user: Layer, tensor: Tensor) -> list[DType]:
        allowed = [dtype] if user.needs_narrow else []
        if isinstance(user, Product) and not user.op.kind.traits.convolution:
            allowed.append(preferences.matmul_dtype)
        elif isinstance(user, Product) and tensor is user.op.inputs[1]:
            allowed.append(I8)
        return [*allowed, widest[user.output]] if user.role in SHARING else allowed

    def magnifies(user: Layer) -> bool:
        return user.takes_wide or (user.output in sensitive and not user.isolates_input)

    for tensor in network.sharing:
        users = network.users[tensor]
        allowed = [each for user in users for each in allowed_by(user, tensor)]
        allowed += [dtype] if tensor in network.outputs else []
        widest[tensor] = I8 if I8 in allowed else I16
        if widest[tensor] is I16 and any(map(magnifies, users)):
            sensitive.add(tensor)

    chosen = {}
    for leader, members in network.members.items():
        producers = [network.producers[t] for t in members if t in network.producers]
        gains = leader in sensitive or any(producer.gives_wide for producer in producers)
        has_input = len(producers) < len(members)  # which stays narrow
        chosen[leader] = widest[leader] if dtype is I16 or (gains and not has_input) else I8
    return chosen


def _zero_point(network: Network, tensor: Tensor) -> Refusal | None:
    """If that is why the model's own scale for the tensor is of no use."""
    for member in network.members[network.sharing[tensor].leader]:
        for user in network.users[member]:
            if isinstance(user, Quantize) and user.output.dtype is I16 and not user.encoding:
                name, zero_point = (
                    brief(tensor.name or member.name),
                    user.conversion.quantization.zero_point,
                )
                message = f"'{name}' has the zero point {zero_point}, and TOSA's int16 has none"
                help = f"quantize the model's activations symmetrically, or {_CALIBRATE}"
                return Refusal(message, help, "a zero point")
    return None


class _Chooser:
    """Gives the encoding that suits a tensor. Those that share one get it when the first asks."""

    def __init__(
        self, network: Network, statistics: Statistics, plan: Plan, dtypes: dict[Tensor, DType]
    ) -> None:
        self.network, self.extremes, self.gains = network, statistics.extremes, plan.gains
        self._dtypes = dtypes
        self._trimmed: set[Tensor] = set()  # to the range in which their user is not flat
        self._chosen: dict[Tensor, Encoding | None] = {}

    def suggested(self, tensor: Tensor, limits: Range | None) -> Encoding:
        if encoding := self.encoding(tensor, limits):
            return encoding
        if limits:
            return Encoding.covering(I16, *limits)
        lack = Refusal("the model has no scale for its result", _CALIBRATE)
        raise _zero_point(self.network, tensor) or lack

    def given(self, tensor: Tensor) -> Encoding | None:
        return self.encoding(tensor) if self._given(self.network.sharing[tensor].leader) else None

    def encoding(self, tensor: Tensor, limits: Range | None = None) -> Encoding | None:
        """None if neither the model nor calibration tells. No value can lie beyond `limits`."""
        leader, factor, _ = self.network.sharing[tensor]
        if leader not in self._chosen:
            known = self._known_limits(tensor, limits)
            self._chosen[leader] = self._given(leader) or self._calibrated(leader, known)
        encoding = self._chosen[leader]
        return encoding and encoding.times(1 / factor)

    def saturates(self, tensor: Tensor) -> bool:
        sharing = self.network.sharing[tensor]
        return sharing.saturates or sharing.leader in self._trimmed

    def _known_limits(self, tensor: Tensor, limits: Range | None) -> Range:
        """Of the leader, from the last clamp that leads to it, or else from the tensor's."""
        network = self.network
        members = network.members[network.sharing[tensor].leader]
        producers = [network.producers[t] for t in members if t in network.producers]
        known = [(layer.output, layer.bounds) for layer in producers if isinstance(layer, Clamp)]
        known += [(tensor, limits)] if limits and tensor not in self.gains else []
        if not known or any(layer.role in (Role.JOINS, Role.AVERAGES) for layer in producers):
            return -math.inf, math.inf
        member, (low, high) = known[0]
        factor = network.sharing[member].factor
        return low * factor, high * factor

    def _given(self, tensor: Tensor) -> Encoding | None:
        network = self.network
        given = network.quantizers(tensor)
        has_other_uses = len(given) < len(network.users[tensor]) or tensor in network.outputs
        if not given or (has_other_uses and self.extremes):
            return None
        return max(given, key=lambda encoding: encoding.reach)

    def _calibrated(self, leader: Tensor, limits: Range) -> Encoding | None:
        if leader not in self.extremes:
            return None
        network, dtype = self.network, self._dtypes[leader]
        covered = network.covered(leader)
        if covered == [leader] and self.extremes[leader].is_whole and leader not in self.gains:
            below, above = (float(tail.max()) for tail in self.extremes[leader].tails())
            if exact := Encoding.for_whole(dtype, -below, above):
                return exact
        low = high = 0.0
        for tensor in covered:
            extremes, factor = self.extremes[tensor], network.sharing[tensor].factor
            gains = factor * np.asarray(self.gains.get(tensor, 1.0), np.float64)
            tails = [tail * gains for tail in extremes.tails()]
            best = best_range(tails, extremes.rounded, dtype)
            if tensor is leader and dtype is I8 and (user := network.sole_user(leader)):
                whole, best = best, user.significant_range(*best)
                self._trimmed.update([leader] if best != whole else [])
            low, high = min(low, best[0]), max(high, best[1])
        return Encoding.covering(dtype, max(low, limits[0]), min(high, limits[1]))
