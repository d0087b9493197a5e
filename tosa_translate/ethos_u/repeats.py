"""Finds the copies that a stream repeats at evenly spaced addresses, to execute them as one.

The U55 transposes by such copies, a few elements at a time, and one tensor may take thousands.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise

from ..support.diagnostics import Refusal
from .feature_maps import FeatureMap, Repeat
from .npu import Core
from .sliding import Window
from .stream import Operation

_BASES = "IFM_BASE0", "OFM_BASE0"
_FEWEST = 4


def find_repeats(operations: Sequence[Operation]) -> dict[int, Repeat]:
    """By the index of the first."""

    def steps(index_and_pair: tuple[int, tuple[Operation, Operation]]) -> tuple[int, ...] | None:
        first, second = index_and_pair[1]
        are_alike = (first.name, first.parameter) == (second.name, second.parameter)
        if not (are_alike and first.name == "POOL" and first.registers.keys() == set(_BASES)):
            return None
        if second.registers.keys() != first.registers.keys():
            return None
        return tuple(second.registers[name] - first.registers[name] for name in _BASES)

    found = {}
    for key, group in groupby(enumerate(pairwise(operations)), steps):
        indices = [index for index, _ in group]
        if key and min(key) > 0 and len(indices) >= _FEWEST:
            found[indices[0]] = Repeat(len(indices) + 1, {"IFM": key[0], "OFM": key[1]})
    return found


def run_repeated(core: Core, parameter: int, repeat: Repeat) -> bool:
    """The registers hold the first. False if they must go one by one; nothing has happened then."""
    registers, height = core.registers, core.registers.size("OFM_HEIGHT")
    try:
        if not _are_independent(core, repeat):
            return False
        core.repeat, registers["OFM_HEIGHT_M1"] = repeat, repeat.times * height - 1
        core.pool(parameter)
    except Refusal:
        return False
    finally:
        core.repeat, registers["OFM_HEIGHT_M1"] = None, height - 1
    for name, step in repeat.steps.items():
        registers[f"{name}_BASE0"] += (repeat.times - 1) * step
    return True


def _are_independent(core: Core, repeat: Repeat) -> bool:
    """Each reads one pixel for one, and none touches what another writes."""
    window = Window(core.registers)
    is_plain = all(axis.inputs == axis.outputs and axis.taps == 1 for axis in (window.y, window.x))
    if not is_plain or window.is_padded or window.upscaling or core.registers["KERNEL_STRIDE"]:
        return False
    shape = (*core.output_shape()[:2], core.registers.size("IFM_DEPTH"))
    read, written = (
        FeatureMap(name, core.registers, core.memory, repeat).extent(each)
        for name, each in (("IFM", shape), ("OFM", core.output_shape()))
    )
    if not (read and written and written.is_injective):
        return False
    return read.region != written.region or read.stop <= written.start or written.stop <= read.start
