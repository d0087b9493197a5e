"""`ImportResult`: what a reader hands to the passes."""

from collections.abc import Sequence
from typing import NamedTuple

from .graph import Graph, Tensor


class ImportResult(NamedTuple):
    """A graph as it was read, and what else the reader found in the input."""

    graph: Graph
    input_names: Sequence[Sequence[str]]  # all that each is known by, the best first
    output_names: Sequence[Sequence[str]]
    is_mlir: bool = True  # else it has names and locations that scripts rely on, and keeps them
    is_current: bool = False  # it claims to be TOSA 1.0 or later, so nothing is upgraded
    asked_version: str | None = None
    target_env: str | None = None  # the module's attribute, as text
    old_shape_arithmetic: bool = False
    function: str = "main"
    file_version: str | None = None  # the version of the file that it came from, for a person
    from_exporter: bool = False  # it is to compute what a framework did; else it was TOSA before
    from_tflite: bool = False
    bound_inputs: frozenset[Tensor] = frozenset()  # constants have taken their place
    # Only of an importer's graph, which may have composites and need legalizing:
    source_names: frozenset[str] | None = None  # of the tensors that are the source model's own

    @staticmethod
    def of(graph: Graph) -> "ImportResult":
        """For a graph whose tensors carry their names."""
        inputs, outputs = (
            [[tensor.name] if tensor.name else [] for tensor in side]
            for side in (graph.inputs, graph.outputs)
        )
        return ImportResult(graph, inputs, outputs, is_mlir=False, is_current=True)
