"""The sizes that samples show, for inputs whose own are dynamic."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, islice
from typing import Any, NamedTuple

from ...ir.graph import DYNAMIC, Shape, shape_flag
from ...support.diagnostics import Place, Report, TranslationError, brief, failure
from ..ports import Port, shape_text
from .images import Normalization
from .sample_reader import SampleReader

FIRST_SAMPLES = 4
"""So many can be read any number of times, even from an iterator."""


class _Replayed:
    def __init__(self, given: Iterable[Any]) -> None:
        self._rest = iter(given)
        self._first = [copy.deepcopy(item) for item in islice(self._rest, FIRST_SAMPLES)]

    def __iter__(self) -> Iterator[Any]:
        return chain(self._first, self._rest)


def with_first_kept(given: Any) -> Any:
    """Anything that `SampleReader` reads, so that `FIRST_SAMPLES` holds for it."""
    is_stream = isinstance(given, Iterable) and not isinstance(given, Sized)
    return _Replayed(given) if is_stream else given


class SampleSizes(NamedTuple):
    given: Any
    normalization: Normalization | None
    fed_back: Sequence[str | int]  # the keys of the inputs that samples may leave out
    may_not_fit: bool  # they may be for the inputs of a cut
    report: Report

    def of(
        self, ports: Sequence[Port], usual: Mapping[Port, Shape] | None = None
    ) -> dict[Port, Shape]:
        """For the dynamic ports. The `usual` shapes are tried first, or else batches of one."""
        likely = [port._replace(shape=(usual or {}).get(port, _unbatched(port))) for port in ports]
        try:
            try:
                file, shapes = self._shapes(likely)
            except TranslationError:
                file, shapes = self._shapes(ports)
        except TranslationError:
            if self.may_not_fit or usual:
                return {}
            raise
        found = {}
        for port, seen in zip(ports, shapes, strict=True):
            if not (port.tensor.type.is_static or port.is_fed_back):
                found[port] = _sole_shape(port, seen, file)
                self.report.remark(f"input {_name(port)} is {shape_text(seen[0])}, as the samples")
        return found

    def _shapes(self, ports: Sequence[Port]) -> tuple[str, list[Sequence[Shape]]]:
        """A file of the samples, and for each port the shapes in the first ones."""
        samples = SampleReader(ports, (), self.normalization).read(self.given)
        rows = [[array.shape for array in sample] for sample in islice(samples, FIRST_SAMPLES)]
        return samples.files[0], list(zip(*rows, strict=True))


def _name(port: Port) -> str:
    return brief(port.names[0] if port.names else port.key)


def _unbatched(port: Port) -> Shape | None:
    shape = port.shape
    return (1, *shape[1:]) if shape and len(shape) > 1 and shape[0] == DYNAMIC else shape


def _sole_shape(port: Port, shapes: Sequence[Shape], file: str) -> Shape:
    first, *others = dict.fromkeys(shapes)
    if others:
        both = f"{shape_text(first)} and {shape_text(others[0])}"
        flag = shape_flag(port.names[0] if port.names else port.key, first)
        help = f"choose one, as in {flag}; images are then resized, and arrays must have it"
        raise failure(Place(file), f"the samples of input {_name(port)} are {both}", help)
    return first
