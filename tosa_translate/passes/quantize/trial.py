"""`Trial`: the samples that are kept in memory, to try integer graphs on."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.graph import Tensor
from ...ir.packing import Array
from .survey import Outlier


class Example(NamedTuple):
    inputs: list[Array]
    outputs: list[Array]  # of the float graph
    sample: int
    means: dict[Tensor, Array]  # of each channel that a convolution reads
    is_held_out: bool = False  # no statistic has seen it


class Trial(NamedTuple):
    examples: list[Example]  # in order; spread over the samples, unless the graph has state
    sample_count: int | None  # None if they are random
    outliers: list[Outlier]

    @property
    def typical(self) -> list[Example]:
        outliers = {outlier.sample for outlier in self.outliers}
        return [example for example in self.examples if example.sample not in outliers]

    @property
    def fitted(self) -> list[Example]:
        return [example for example in self.typical if not example.is_held_out] or self.examples

    @property
    def reported(self) -> list[Example]:
        """Those that are held out, if there are any."""
        return [example for example in self.typical if example.is_held_out] or self.fitted

    @property
    def holds_out(self) -> bool:
        return self.reported[0].is_held_out

    @property
    def description(self) -> str:
        """Of the examples that are reported on."""
        count, total = len(self.reported), self.sample_count
        if total is None:
            return f"{count} random inputs"
        samples = f"{f'{count} of ' * (count < total)}the {total} sample{'s' * (total > 1)}"
        return samples + ", held out from fitting" * self.holds_out
