"""What an importer is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..support.source import Source


class ProgramSource(Source):
    """A PyTorch program in memory, in the place of a file."""

    def __init__(self, program: Any) -> None:
        super().__init__("<program>", b"")
        self.program = program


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
    function: str | None = None
    variables: Sequence[Variable] = ()
