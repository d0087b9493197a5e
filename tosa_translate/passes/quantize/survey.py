"""Looks at the calibration samples themselves, for what would make their ranges mislead."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...formats.ports import STATE_HELP, Port
from ...formats.samples import IN_MEMORY
from ...formats.samples.keys import listed_keys
from ...ir.graph import Graph
from ...ir.packing import Array
from ...support.diagnostics import NOWHERE, Place, Report, brief, failure
from .encoding import HUGE
from .layers.base import is_float

_ENOUGH_SAMPLES = 8
_ALWAYS_ZERO = "is always 0"
_REAL_INPUTS = "give 32 or more real inputs, as varied as those that the model will see"

# An outlier has a value that is so many times what this share of the samples stay within.
_OUTLYING, _USUAL_SHARE = 4, 0.9
_MOST_OUTLIERS = 8
_STEPS_PER_OCTAVE = 8


class Outlier(NamedTuple):
    magnitude: float
    sample: int
    file: str
    value: float
    input: str = ""
    usual: float = 0.0

    def __str__(self) -> str:
        where = "" if self.file == IN_MEMORY else f" ({brief(self.file)})"
        found = f"sample {self.sample}{where} has {self.value:g} in the input {self.input}"
        return f"{found}, where most stay within {self.usual:.2g}"


class _Input:
    """What the samples gave one input, in memory that no number of them raises."""

    def __init__(self, port: Port) -> None:
        self.tensor, self.name = port.tensor, brief(port.names[0])
        self.low, self.high = math.inf, -math.inf
        self.varies = False  # from sample to sample
        self.has_contrast = port.tensor.type.size == 1  # within a sample
        self._first: Array | None = None
        self._peaks = Counter[int]()  # the samples, by the logarithm of their greatest magnitude
        self._greatest: list[Outlier] = []

    def add(self, values: Array, sample: int, file: str) -> None:
        """Only -inf passes, for that is how an attention mask is written."""
        low, high = float(values.min()), float(values.max())
        if not high < math.inf:
            what = "NaN" if math.isnan(high) else "infinity"
            message = f"sample {sample} has {what} in the input {self.name}"
            raise failure(Place(file), message, "leave that sample out, or mend what made it")
        self._first = np.array(values) if self._first is None else self._first
        self.varies = self.varies or not np.array_equal(values, self._first)
        self.has_contrast = self.has_contrast or low < high
        self.low, self.high = min(self.low, low), max(self.high, high)
        peak = max(low, high, key=abs)
        if is_float(self.tensor) and 0 < abs(peak) < HUGE:
            self._peaks[math.ceil(_STEPS_PER_OCTAVE * math.log2(abs(peak)))] += 1
            heapq.heappush(self._greatest, Outlier(abs(peak), sample, file, peak))
            if len(self._greatest) > _MOST_OUTLIERS:
                heapq.heappop(self._greatest)

    def outliers(self) -> list[Outlier]:
        left, usual = math.floor(_USUAL_SHARE * self._peaks.total()), math.inf
        for step, count in sorted(self._peaks.items()):
            if 0 < left <= count:
                usual = 2 ** (step / _STEPS_PER_OCTAVE)
            left -= count
        found = (each for each in self._greatest if each.magnitude > _OUTLYING * usual)
        return [each._replace(input=self.name, usual=usual) for each in sorted(found, reverse=True)]


class Survey:
    def __init__(self, graph: Graph, ports: Sequence[Port]) -> None:
        self._inputs, self._count = list(map(_Input, ports)), 0
        self._used = {tensor for op in graph.walk() for tensor in op.inputs}
        self._file = IN_MEMORY

    def add(self, arrays: Sequence[Array], files: Sequence[str]) -> None:
        for each, array, file in zip(self._inputs, arrays, files, strict=True):
            each.add(array, self._count, file)
            self._file = file
        self._count += 1

    @cached_property
    def outliers(self) -> list[Outlier]:
        return [outlier for each in self._inputs for outlier in each.outliers()]

    def check(self, report: Report) -> None:
        if not self._inputs:
            return
        if problem := self._constant():
            message = f"{problem}, so the samples show nothing of the ranges of real values"
            help = _REAL_INPUTS + f"; {STATE_HELP}" * problem.endswith(_ALWAYS_ZERO)
            raise failure(Place(self._file), message, help)
        if self._count < _ENOUGH_SAMPLES:
            message = f"{self._samples}: too few to show the ranges of the values"
            report.warning(NOWHERE, message, _REAL_INPUTS)
        for outlier in self.outliers:
            help = "it widens the ranges; leave it out, unless real inputs are like it"
            report.warning(NOWHERE, str(outlier), help)

    def _constant(self) -> str | None:
        if self._count > 1 and not any(each.varies for each in self._inputs):
            return f"the {self._count} samples are all the same"
        if not any(each.has_contrast for each in self._inputs):
            return "each sample is one constant"
        for each in self._inputs:
            if is_float(each.tensor) and each.tensor in self._used and each.low == each.high == 0:
                return f"the input {each.name} {_ALWAYS_ZERO}"
        return None

    @property
    def _samples(self) -> str:
        return f"{self._count} sample{'s' * (self._count > 1)}"

    def description(self, unused: Sequence[str]) -> str:
        lines = [f"calibrated on {self._samples}:"]
        lines += [f"  input {i.name}: from {i.low:.4g} to {i.high:.4g}" for i in self._inputs]
        lines += [f"  not used: {listed_keys(unused)}"] if unused else []
        return "\n".join(lines)
