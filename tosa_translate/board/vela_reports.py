"""Reads Vela's estimates and its plan of the memory, from its CSV files and its log."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_ALLOCATION = re.compile(r"(?m)^ *(\d+) - *(\d+): *(0x\w+)[^:]+: *(\d+): *(\d+): *\w+ *: (.*)$")
_CONSTANTS_IN_SRAM = "Changing const_mem_area from Sram"


class Estimate(NamedTuple):
    system_config: str
    memory_mode: str
    scratch_memory: str  # such as SRAM or DRAM
    constants_memory: str
    clock: float  # in Hz
    cycles: int

    @property
    def has_cache(self) -> bool:
        """Whether the SRAM is a fast scratch memory beside the scratch memory itself."""
        return self.scratch_memory != "SRAM"


class Step(NamedTuple):
    """One operation of the NPU, which may stand for several of the graph's."""

    operator: str  # the first of those, in Vela's spelling
    result: str  # the name of the last one's tensor, to which Vela may have added
    cycles: int
    sram: int


class Allocation(NamedTuple):
    name: str
    start: int  # in Vela's steps of time
    end: int
    address: int
    nbytes: int
    total: int  # the most that is in use while it is


def read_estimate(folder: Path, log: str) -> Estimate:
    (row,) = _rows(folder, "*_summary_*.csv")
    return Estimate(
        system_config=row["system_config"],
        memory_mode=row["memory_mode"],
        scratch_memory=row["feature_map_storage_area"],
        constants_memory="SRAM" if _CONSTANTS_IN_SRAM in log else row["weights_storage_area"],
        clock=float(row["core_clock"]),
        cycles=round(float(row["cycles_total"])),
    )


def read_steps(folder: Path) -> list[Step]:
    return [
        Step(
            row["Original Operator"], row["Name"], int(row["Op Cycles"]), int(row["Staging Usage"])
        )
        for row in _rows(folder, "*_per-layer.csv")
    ]


def _rows(folder: Path, pattern: str) -> list[dict[str, str]]:
    texts = (file.read_text(errors="replace") for file in folder.glob(pattern))
    return [row for text in texts for row in csv.DictReader(text.splitlines())]


def sram_allocations(log: str) -> list[Allocation]:
    return _allocations(log, "Allocation, memory Sram")


def constant_allocations(log: str) -> list[Allocation]:
    return _allocations(log, "Tensor Allocation for read-only")


def _allocations(log: str, heading: str) -> list[Allocation]:
    table = log.partition(heading)[2].partition("Allocation Peak")[0]
    rows = _ALLOCATION.findall(table)
    return [Allocation(name, *(int(number, 0) for number in numbers)) for *numbers, name in rows]


def at_peak(allocations: Sequence[Allocation]) -> list[Allocation]:
    """Those that are in use when most is. Of a result and the operand that it replaces, one."""
    most = max((each.total for each in allocations), default=0)
    time = max((each.start for each in allocations if each.total == most), default=0)
    return list(
        {each.address: each for each in allocations if each.start <= time <= each.end}.values()
    )
