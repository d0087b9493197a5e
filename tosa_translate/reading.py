"""What a reader hands to the passes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .graph import Graph


class Reading(NamedTuple):
    """A graph as it was read, and what else the reader learnt."""

    graph: Graph
    input_names: Sequence[Sequence[str]]  # all that each is known by, the best first
    output_names: Sequence[Sequence[str]]
    is_mlir: bool = True  # else it has names and locations that scripts rely on, and keeps them
    is_current: bool = False  # it claims to be TOSA 1.0 or later as it stands, so no rule applies
    asked_version: str | None = None
    target_env: str | None = None  # the module's attribute, as text
    old_shape_arithmetic: bool = False
    function: str = "main"
    stamp: str | None = None  # the version of the file that it came from, for a person

    @staticmethod
    def of(graph: Graph) -> Reading:
        """For a graph whose tensors carry their names."""
        inputs, outputs = (
            [[tensor.name] if tensor.name else [] for tensor in side]
            for side in (graph.inputs, graph.outputs)
        )
        return Reading(graph, inputs, outputs, is_mlir=False, is_current=True)
