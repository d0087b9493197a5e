"""The sizes that samples show, for inputs whose own are dynamic."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, islice
from typing import Any, NamedTuple

from ...ir.graph import DYNAMIC, Shape, shape_flag
from ...support.diagnostics import Place, Report, TranslationError, brief, failure
from ..ports import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, Port, shape_text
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
    channels_last: bool  # they may have that layout, where the model has the other
    report: Report

    def of(
        self, ports: Sequence[Port], usual: Mapping[Port, Shape] | None = None
    ) -> dict[Port, Shape]:
        """For the dynamic ports. The `usual` shapes are tried first, or else batches of one."""
        likely = [port._replace(shape=(usual or {}).get(port, _unbatched(port))) for port in ports]
        try:
            file, shapes = self._shapes(likely)
        except TranslationError:
            return self._of_any_batch(ports, may_not_fit=self.may_not_fit or bool(usual))
        return self._chosen(ports, file, shapes)

    def _of_any_batch(self, ports: Sequence[Port], *, may_not_fit: bool) -> dict[Port, Shape]:
        try:
            file, shapes = self._shapes(ports)
        except TranslationError:
            if may_not_fit:
                return {}
            raise
        return self._chosen(ports, file, shapes)

    def _chosen(
        self, ports: Sequence[Port], file: str, shapes: Sequence[Sequence[Shape]]
    ) -> dict[Port, Shape]:
        found = {}
        for port, seen in zip(ports, shapes, strict=True):
            if not (port.tensor.type.is_static or port.is_fed_back):
                found[port] = _sole_shape(port, seen, file)
                self.report.remark(f"input {_name(port)} is {shape_text(seen[0])}, as the samples")
        return found

    def _shapes(self, ports: Sequence[Port]) -> tuple[str, list[Sequence[Shape]]]:
        """A file of the samples, and for each port the shapes in the first ones."""
        try:
            return self._shapes_as_given(ports)
        except TranslationError:
            if not self.channels_last:
                raise
        moved = [_is_picture(port) for port in ports]
        turned = [
            port._replace(shape=_permuted(port.shape or (), TO_CHANNELS_LAST)) if is_moved else port
            for port, is_moved in zip(ports, moved, strict=True)
        ]
        file, shapes = self._shapes_as_given(turned)
        return file, [
            [_permuted(shape, TO_CHANNELS_FIRST) for shape in seen] if is_moved else seen
            for seen, is_moved in zip(shapes, moved, strict=True)
        ]

    def _shapes_as_given(self, ports: Sequence[Port]) -> tuple[str, list[Sequence[Shape]]]:
        samples = SampleReader(ports, (), self.normalization).read(self.given)
        rows = [[array.shape for array in sample] for sample in islice(samples, FIRST_SAMPLES)]
        return samples.files[0], list(zip(*rows, strict=True))


def _name(port: Port) -> str:
    return brief(port.names[0] if port.names else port.key)


def _is_picture(port: Port) -> bool:
    return port.shape is not None and len(port.shape) == 4 and port.shape[1] in (1, 3, 4)


def _permuted(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(shape[axis] for axis in axes)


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
