"""Finds the scores that no sample makes fire. In the samples' ranges, nothing else could."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...ir.graph import Tensor
from .layers.base import Layer
from .layers.tabulated import Table
from .network import Network
from .ranges import Extremes

_FIRES, _NEAR_ONE = 0.5, 0.98
_PROBES = np.exp2(np.arange(-40, 81) / 4)


class SilentScore(NamedTuple):
    table: Table  # which ends with a sigmoid, and gives an output or a part of one
    output: Tensor
    peak: float  # in the samples
    argument: float  # the nearest at which it is next to 1


def find_silent_scores(network: Network, extremes: Mapping[Tensor, Extremes]) -> list[SilentScore]:
    found = []
    for layer in network.layers:
        if isinstance(layer, Table) and _is_score(layer, network) and layer.inputs[0] in extremes:
            below, above = extremes[layer.inputs[0]].peaks()[0].max(1)
            peak = float(layer.everywhere(np.array([-below, above])).max())
            arguments = np.stack([_PROBES, -_PROBES], 1).ravel()
            firing = arguments[layer.function(arguments) >= _NEAR_ONE]
            if peak < _FIRES and firing.size:
                output = network.sharing[layer.output].leader
                found.append(SilentScore(layer, output, peak, float(firing[0])))
    return found


def _is_score(layer: Layer, network: Network) -> bool:
    leader, factor, _ = network.sharing[layer.output]
    is_output = leader in network.outputs and leader not in network.fed_back.values()
    return layer.op.kind == "sigmoid" and is_output and factor == 1


def values_to_cover(scores: list[SilentScore]) -> dict[Tensor, float]:
    """For each tensor on the way, the value that it has when the score fires."""
    arguments = {score.table.inputs[0]: score.argument for score in scores}
    return arguments | {score.output: 1.0 for score in scores}
