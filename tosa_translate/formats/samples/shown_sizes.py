"""The sizes that samples show, for inputs whose own are dynamic."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, islice, product
from typing import Any, NamedTuple

from ...ir.graph import DYNAMIC, Shape, shape_flag
from ...support.diagnostics import Place, Report, TranslationError, brief, failure
from ..ports import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, Port, shape_text
from .images import FORMATS, Normalization
from .sample_reader import SampleReader

FIRST_SAMPLES = 4
"""So many can be read any number of times, even from an iterator."""

_MOST_IN_IMAGE = 3 << 20  # values; a million pixels in colour


class _Seen(NamedTuple):
    """For one input."""

    file: str
    shapes: list[Shape]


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
        errors = []
        for tried, turns in product([likely, ports], range(1 + self.channels_last)):
            try:
                seen = self._seen(tried, turns_pictures=bool(turns))
            except TranslationError as error:
                errors.append(error)
                continue
            pairs = zip(ports, seen, strict=True)
            return {port: self._chosen(port, each) for port, each in pairs if _is_open(port)}
        if self.may_not_fit or usual:
            return {}
        raise errors[0]

    def _seen(self, ports: Sequence[Port], *, turns_pictures: bool) -> list[_Seen]:
        turned = [turns_pictures and _is_picture(port) for port in ports]
        read = [
            port._replace(shape=_permuted(port.shape or (), TO_CHANNELS_LAST)) if turns else port
            for port, turns in zip(ports, turned, strict=True)
        ]
        samples = SampleReader(read, (), self.normalization).read(self.given)
        rows = [[array.shape for array in sample] for sample in islice(samples, FIRST_SAMPLES)]
        seen = []
        for file, turns, *shapes in zip(samples.files, turned, *rows, strict=True):
            own = [_permuted(shape, TO_CHANNELS_FIRST) if turns else shape for shape in shapes]
            seen.append(_Seen(file, list(dict.fromkeys(own))))
        return seen

    def _chosen(self, port: Port, seen: _Seen) -> Shape:
        """A photograph is seldom of the size that a model is meant for."""
        name, shape = port.names[0] if port.names else port.key, seen.shapes[0]
        is_image = os.path.splitext(seen.file)[1].lower() in FORMATS
        if len(seen.shapes) > 1 or (is_image and math.prod(shape) > _MOST_IN_IMAGE):
            listed = " and ".join(map(shape_text, seen.shapes[:2]))
            message = f"the samples of input {brief(name)} are {listed}"
            help = f"choose the board's size, as in {shape_flag(name, shape)}; images are resized"
            raise failure(
                Place(seen.file), message + ", which is large" * (len(seen.shapes) == 1), help
            )
        self.report.remark(f"input {brief(name)} is {shape_text(shape)}, as in the samples")
        return shape


def _is_open(port: Port) -> bool:
    return not (port.tensor.type.is_static or port.is_fed_back)


def _is_picture(port: Port) -> bool:
    return port.shape is not None and len(port.shape) == 4 and port.shape[1] in (1, 3, 4)


def _permuted(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(shape[axis] for axis in axes)


def _unbatched(port: Port) -> Shape | None:
    shape = port.shape
    return (1, *shape[1:]) if shape and len(shape) > 1 and shape[0] == DYNAMIC else shape
