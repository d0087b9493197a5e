"""Samples: the arrays for a graph's inputs, once or along one more leading axis."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from ..ir.graph import Shape, Tensor
from ..ir.packing import Array
from ..support.diagnostics import Place, Refusal, TranslationError, brief, failure
from . import npy
from .arrays import Archive, FileArray, LazyArray, MemoryArray, open_arrays
from .ports import Port, check_dtype, converted, ports_of, shape_text

IN_MEMORY = "<arrays>"
"""What messages call the place of arrays that come from no file."""

_MOST_LISTED = 8


class Samples:
    """Gives a list of arrays for each sample. Files are read again for each pass."""

    def __init__(
        self, start: Callable[[], Iterator[list[Array]]], count: int | None, *, stacked: bool
    ) -> None:
        self._start = start
        self.count = count  # None for an iterator that does not tell
        self.stacked = stacked  # whether the source has an axis for the sample, even of size 1

    def __iter__(self) -> Iterator[list[Array]]:
        return self._start()


def read_samples(
    source: Any, inputs: Sequence[Tensor], names: Sequence[Sequence[str]] | None = None
) -> Samples:
    """The samples in `source`, converted to the types of `inputs`.

    `source` is an .npz file, an .npy file for each input, a mapping like an .npz, or an array (for
    each input). Any other iterable gives one sample at a time: an array, a tuple or a mapping.
    `names` are more keys for each input. Raises `TranslationError`, also while it is iterated.
    """
    return samples_for(source, ports_of(inputs, "in", names or ()))


def samples_for(source: Any, ports: Sequence[Port]) -> Samples:
    if isinstance(source, (str, os.PathLike)) or hasattr(source, "__array__"):
        source = [source]
    if isinstance(source, Mapping):
        return stack_of(_by_key(source, ports, IN_MEMORY), ports)
    if isinstance(source, (list, tuple)) and source:
        if all(isinstance(item, (str, os.PathLike)) for item in source):
            return stack_of(_in_files(source, ports), ports)
        if len(source) == len(ports) and all(hasattr(item, "__array__") for item in source):
            return stack_of(in_order(source, ports), ports)
    if not isinstance(source, Iterable):
        message = f"expected files, arrays or an iterable of samples, not {brief(type(source))}"
        raise failure(Place(IN_MEMORY), message)
    count = len(source) if isinstance(source, Sized) else None
    return Samples(lambda: _one_by_one(source, ports), count, stacked=True)


def stack_of(arrays: Sequence[LazyArray], ports: Sequence[Port]) -> Samples:
    """From an array for each port."""
    arrays = [unpacked(array, port) for array, port in zip(arrays, ports, strict=True)]
    pairs = list(zip(arrays, ports, strict=True))
    count = _count_samples(pairs)

    def start() -> Iterator[list[Array]]:
        if count is None:
            yield [_converted(array.read(), port, array.file) for array, port in pairs]
            return
        rows = zip(*(array.rows() for array in arrays), strict=True)
        for index, row in enumerate(rows):
            yield [
                _converted(values, port, array.file, index)
                for values, (array, port) in zip(row, pairs, strict=True)
            ]

    return Samples(start, count or 1, stacked=count is not None)


def in_order(values: Sequence[Any], ports: Sequence[Port]) -> list[LazyArray]:
    _check_count(len(values), ports, IN_MEMORY)
    return [MemoryArray(value, IN_MEMORY) for value in values]


def key_of(port: Port, keys: Mapping[Any, Any]) -> str | None:
    return next((key for key in (port.key, *port.names) if key in keys), None)


def _one_by_one(source: Iterable[Any], ports: Sequence[Port]) -> Iterator[list[Array]]:
    index = -1
    for index, item in enumerate(source):
        if isinstance(item, Mapping):
            arrays = _by_key(item, ports, IN_MEMORY)
        else:
            arrays = in_order(item if isinstance(item, (list, tuple)) else [item], ports)
        for array, port in zip(arrays, ports, strict=True):
            if not port.takes(array.shape):
                raise _wrong_shape(array, port, index)
        yield from stack_of(arrays, ports)
    if index < 0:
        raise failure(Place(IN_MEMORY), "there are no samples", "give at least one")


def _in_files(paths: Sequence[Any], ports: Sequence[Port]) -> list[LazyArray]:
    opened = [open_arrays(path) for path in paths]
    for archive in opened:
        if isinstance(archive, Archive):
            if len(opened) == 1:
                return _by_key(archive, ports, archive.file)
            help = "give one .npz file, or an .npy file for each input"
            raise failure(Place(archive.file), "an .npz file cannot go with other files", help)
    _check_count(len(opened), ports, opened[-1].file)
    return [array for array in opened if isinstance(array, FileArray)]


def _by_key(arrays: Mapping[Any, Any], ports: Sequence[Port], file: str) -> list[LazyArray]:
    """`numpy.savez` calls the arrays that it is given without a name arr_0, arr_1, ..."""
    keys = []
    for index, port in enumerate(ports):
        if (key := key_of(port, arrays) or f"arr_{index}") not in arrays:
            message = f"there is no array for input {port}, which is {port.type_text}"
            wanted = " or ".join(f"'{brief(key)}'" for key in (port.key, *port.names[:1]))
            raise failure(Place(file), message, f"call it {wanted}; there is {_listed(arrays)}")
        keys.append(key)
    for surplus in arrays.keys() - keys - {port.key for port in ports}:
        if re.fullmatch(r"in\d+", str(surplus)):
            message = f"there is an array '{brief(surplus)}', and {_inputs_text(ports)}"
            raise failure(Place(file), message, "check that it is the right file")
    found = (arrays[key] for key in keys)
    return [item if isinstance(item, FileArray) else MemoryArray(item, file) for item in found]


def _check_count(count: int, ports: Sequence[Port], file: str) -> None:
    if count != len(ports):
        given = "1 array is" if count == 1 else f"{count} arrays are"
        help = "give one for each input, in that order"
        raise failure(Place(file), f"{given} given, and {_inputs_text(ports)}", help)


def _inputs_text(ports: Sequence[Port]) -> str:
    if not ports:
        return "the model has no inputs"
    return f"the model takes {len(ports)}: {_listed(f'{p} {p.type_text}' for p in ports)}"


def _listed(items: Iterable[object]) -> str:
    shown = [brief(item) for item in itertools.islice(items, _MOST_LISTED + 1)]
    return ", ".join(shown[:_MOST_LISTED] + ["..."] * (len(shown) > _MOST_LISTED)) or "nothing"


def unpacked(array: LazyArray, port: Port) -> LazyArray:
    if npy.is_packed(port.dtype) and array.dtype == np.uint8:
        return MemoryArray(npy.unpacked(port.dtype, array.read(), port.shape), array.file)
    return array


def _count_samples(pairs: Sequence[tuple[LazyArray, Port]]) -> int | None:
    """None for one sample without an axis of its own. An unranked port follows the others."""
    counts: dict[int | None, Port] = {}
    for array, port in pairs:
        try:
            check_dtype(array.dtype, port)
        except Refusal as refusal:
            raise misfit(array.file, port, refusal) from None
        if port.shape is not None:
            is_one = port.takes(array.shape)
            if not (is_one or (array.shape and port.takes(array.shape[1:]))):
                raise _wrong_shape(array, port)
            counts.setdefault(None if is_one else array.shape[0], port)
    for array, port in pairs:
        if port.shape is None and any(counts):
            counts.setdefault(array.shape[0] if array.shape else None, port)
    if len(counts) > 1:
        each = (f"{port} has {'no such axis' if n is None else n}" for n, port in counts.items())
        message = f"the arrays differ in their number of samples: {_listed(each)}"
        raise failure(Place(pairs[0][0].file), message, "give each the same leading axis, or none")
    if 0 in counts:
        raise failure(Place(pairs[0][0].file), "there are no samples", "give at least one")
    return next(iter(counts), None)


def _converted(array: Array, port: Port, file: str, sample: int | None = None) -> Array:
    try:
        return converted(array, port.dtype)
    except Refusal as refusal:
        raise misfit(file, port, refusal, sample) from None


def misfit(file: str, port: Port, refusal: Refusal, sample: int | None = None) -> TranslationError:
    subject = "the array" if sample is None else f"sample {sample}"
    message = f"input {port} should be {port.type_text}, and {subject} {refusal.message}"
    return failure(Place(file), message, refusal.help)


def _wrong_shape(array: LazyArray, port: Port, sample: int | None = None) -> TranslationError:
    refusal = Refusal(f"has the shape {shape_text(array.shape)}", _shape_hint(array.shape, port))
    return misfit(array.file, port, refusal, sample)


def _shape_hint(shape: Shape, port: Port) -> str:
    rank = len(port.shape or ())
    lead = len(shape) - rank
    if rank >= 3 and lead in (0, 1):
        batch, first, *middle, last = range(lead, len(shape))
        orders = {
            ("NCHW", "NHWC"): (*range(lead), batch, *middle, last, first),
            ("NHWC", "NCHW"): (*range(lead), batch, last, first, *middle),
        }
        for (given, wanted), axes in orders.items():
            moved = tuple(shape[axis] for axis in axes)[lead:]
            if port.takes(moved) or (not lead and port.takes((1, *moved[1:]))):
                return f"it looks like {given}, and the model takes {wanted}: array.transpose{axes}"
    if port.takes((1, *shape)):
        return "add the batch axis: array[None]"
    if shape and port.takes((1, *shape[1:])):
        return f"for {shape[0]} samples, keep each one's batch axis: array[:, None]"
    return "give that shape, or one more leading axis for many samples"
