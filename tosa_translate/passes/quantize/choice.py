"""Chooses a type and a scale for each tensor: the model's own, or one that fits its range."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Tensor
from ...support.diagnostics import Refusal, brief
from ...targets.preferences import Preferences
from .calibration import Statistics
from .encoding import Encoding, constant_encoding
from .equalization import Equalizer
from .layers.base import Layer, Range, Role, Unquantizable, blaming, is_float
from .layers.conversion import Quantize
from .layers.layout import Clamp, Selection
from .layers.tabulated import Table
from .layers.weighted import Convolution
from .network import Network
from .plan import Copy, Plan, Widths
from .range_choice import RangeChooser
from .sensitivity import Sensitivity
from .usual_widths import takes_wide, usual_widths

_CALIBRATE = "give samples with --calibration FILE"


class Planner:
    """Makes any number of plans from one calibration."""

    def __init__(
        self,
        network: Network,
        statistics: Statistics,
        sensitivity: Sensitivity,
        preferences: Preferences,
        *,
        float_io: bool,
        covered: Mapping[Tensor, float] | None = None,
    ) -> None:
        self.network, self.statistics, self.sensitivity = network, statistics, sensitivity
        self.preferences = preferences
        self.equalizer = Equalizer(network, statistics, sensitivity, float_io=float_io)
        self.ranges = RangeChooser(network, statistics.extremes, sensitivity, covered or {})

    def usual_widths(self, dtype: DType) -> Widths:
        return usual_widths(self.network, dtype, self.preferences)

    def takes_wide(self, layer: Layer) -> bool:
        return all(takes_wide(layer, tensor, self.preferences) for tensor in layer.inputs)

    def plan(self, widths: Widths) -> Plan:
        network = self.network
        plan = Plan(
            {}, self.equalizer.gains(widths.dtypes), set(), {}, widths, self.sensitivity.likely
        )
        chooser = _Chooser(self, plan, widths)
        self._plan_inputs(plan, chooser, widths)
        for layer in network.layers:
            if layer.role is not Role.LEAVES:
                with blaming(layer.op):
                    plan.encodings[layer.output] = chooser.for_result(layer)
        plan.saturating.update(filter(chooser.saturates, plan.encodings))
        dtype = I8 if I8 in widths.dtypes.values() else I16
        for tensor in network.graph.outputs:
            if tensor.is_constant and is_float(tensor):
                steps = network.steps.get(tensor)
                plan.encodings[tensor] = constant_encoding(tensor.numpy(), dtype, steps)
        for tensor in widths.copied:
            if plan.encodings[tensor].dtype is I16:
                plan.copies[tensor] = self._copy(tensor)
        return plan

    def _plan_inputs(self, plan: Plan, chooser: _Chooser, widths: Widths) -> None:
        network, unscaled = self.network, []
        for tensor in filter(is_float, network.graph.inputs):
            encoding = chooser.encoding(tensor)
            if not encoding and (network.users[tensor] or tensor in network.outputs):
                what = f"its input '{brief(tensor.name)}'" if tensor.name else "a variable"
                message = f"the model has floats to quantize, and no scale for {what}"
                help = f"{_CALIBRATE}, or export the model with quantize and dequantize operators"
                lack = Refusal(message, help, "no scale")
                unscaled.append((None, _zero_point(network, tensor) or lack))
            dtype = widths.dtypes[network.sharing[tensor].leader]
            plan.encodings[tensor] = encoding or Encoding(dtype, 1.0)
        if unscaled:
            raise Unquantizable(unscaled)

    def _copy(self, tensor: Tensor) -> Copy:
        gains, _, shifts = self.equalizer.for_copy(tensor)
        encoding = Encoding.covering(I8, *self.ranges.best(tensor, I8, gains, shifts))
        return Copy(encoding, gains, np.zeros_like(gains) if shifts is None else shifts)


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

    def __init__(self, planner: Planner, plan: Plan, widths: Widths) -> None:
        self.network, self.extremes = planner.network, planner.statistics.extremes
        self.plan, self.gains = plan, plan.gains
        self._ranges, self._dtypes = planner.ranges, widths.dtypes
        self._trimmed: set[Tensor] = set()  # to the range in which their user is not flat
        self._chosen: dict[Tensor, Encoding | None] = {}

    def for_result(self, layer: Layer) -> Encoding:
        """An output has the type that is asked for, whatever it was selected from."""
        encoding, result = layer.choose(self.plan.encodings, self), layer.output
        is_too_wide = encoding.dtype is I16 and self._dtypes.get(result) is I8
        if result in self.network.outputs and is_too_wide:
            return self.encoding(result) or encoding
        if isinstance(layer, Table) and self._is_one_table(layer) and not self.given(result):
            argument, leader = (
                self.plan.encodings[layer.inputs[0]],
                self.network.sharing[result].leader,
            )
            if argument.dtype is encoding.dtype and not self._is_joined(leader):
                return self._ranges.table_result(layer, argument, encoding)
        return encoding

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
        extremes = self.extremes[leader]
        is_whole = extremes.is_whole and not extremes.has_fills.any() and leader not in self.gains
        if covered == [leader] and is_whole:
            below, above = extremes.peaks()[0].max(1).clip(0).tolist()
            if exact := Encoding.for_whole(dtype, -below, above):
                return exact
        low = high = 0.0
        for tensor in covered:
            best = self._ranges.best(tensor, dtype, self.gains.get(tensor))
            if tensor is leader and (user := network.sole_user(leader)):
                whole, best = best, self._ranges.significant(user, best, dtype)
                self._trimmed.update([leader] if best != whole else [])
            factor = network.sharing[tensor].factor
            low, high = min(low, best[0] * factor), max(high, best[1] * factor)
        low, high = max(low, limits[0]), min(high, limits[1])
        if dtype is I16 and low < high and (table := self._sole_table(leader)):
            is_shifted = self._may_be_shifted(leader)
            least = (
                Encoding.spanning(low, high) if is_shifted else Encoding.covering(I16, low, high)
            )
            return self._ranges.table_argument(table, least)
        return Encoding.covering(dtype, low, high)

    def _sole_table(self, leader: Tensor) -> Table | None:
        """If that is all that reads it, and needs just one `table`."""
        user = self.network.sole_user(leader)
        return user if isinstance(user, Table) and self._is_one_table(user) else None

    def _is_one_table(self, table: Table) -> bool:
        return not (table.takes_wide or table.op in self.plan.widths.refined)

    def _is_joined(self, leader: Tensor) -> bool:
        """Whether several layers write in its encoding."""
        producers = map(self.network.producers.get, self.network.members[leader])
        return any(not each or each.role is Role.JOINS for each in producers)

    def _may_be_shifted(self, leader: Tensor) -> bool:
        """Whether it comes straight from a convolution, whose bias can hold a zero point."""
        network = self.network
        members = network.members[leader]
        *moves, first = map(network.producers.get, members)
        is_moved = all(isinstance(each, Selection) and each.inputs for each in moves)
        is_chain = all(map(network.sole_user, members))
        return is_moved and is_chain and isinstance(first, Convolution)
