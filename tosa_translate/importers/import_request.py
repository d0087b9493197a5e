"""What an importer is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ..formats.samples import SampleSizes


class Variable(NamedTuple):
    """A weight that a model updates, and the output that is its next value."""

    name: str
    output: str


class ImportRequest(NamedTuple):
    """The options that it must know, since it folds sizes and leaves nodes out."""

    input_shapes: Mapping[str | int, Sequence[int]]
    input_values: Mapping[str | int, Any]
    cut: tuple[Sequence[str] | None, Sequence[str] | None]  # --inputs and --outputs
    exact: bool  # false where later stages may change the last bits anyway
    exact_integers: bool  # a target that needs floats quantized keeps the model's integers
    function: str | None = None
    sample_sizes: SampleSizes | None = None
    wants_samples: bool = False  # a float model will need them, and none are given
    variables: Sequence[Variable] = ()
