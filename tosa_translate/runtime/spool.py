"""Keeps arrays in a temporary file, so that memory does not grow with their number."""

from __future__ import annotations

import math
import mmap
import tempfile
import zipfile
from collections.abc import Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..formats import npy
from ..ir.array_types import storable
from ..ir.graph import Shape
from ..ir.packing import Array

_ALIGNMENT = 16


class Spooled(NamedTuple):
    offset: int
    shape: Shape
    dtype: np.dtype[Any]


class Spool:
    """Use it in a `with` block."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._end = 0
        self._mapped: mmap.mmap | None = None

    def __enter__(self) -> Spool:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, array: Array) -> Spooled:
        self._mapped, offset = None, self._end
        self._end += self._file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        self._end += self._file.write(bytes(_ALIGNMENT - self._end % _ALIGNMENT))
        return Spooled(offset, array.shape, array.dtype)

    def view(self, entry: Spooled) -> Array:
        """Only what is looked at is read."""
        if self._mapped is None:
            self._file.flush()
            self._mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        flat = np.frombuffer(self._mapped, entry.dtype, math.prod(entry.shape), entry.offset)
        return flat.reshape(entry.shape)

    def content(self, entry: Spooled) -> bytes:
        self._file.seek(entry.offset)
        content = self._file.read(math.prod(entry.shape) * entry.dtype.itemsize)
        self._file.seek(self._end)
        return content


class ArrayWriter:
    """Collects named arrays sample by sample, and writes them at the end."""

    def __init__(self, spool: Spool, *, stacked: bool) -> None:
        self._spool, self._stacked = spool, stacked
        self._entries: dict[str, dict[int | None, Spooled]] = {}

    def add(self, name: str, array: Array, sample: int | None) -> None:
        """A constant belongs to no sample."""
        index = sample if self._stacked else None
        self._entries.setdefault(name, {})[index] = self._spool.append(storable(array))

    def write_npz(self, out: BinaryIO, count: int) -> None:
        """What cannot be stacked, for it is missing or has other sizes, is `name/SAMPLE`."""
        with zipfile.ZipFile(out, "w") as archive:
            for name, entries in self._entries.items():
                shapes = {entry.shape for entry in entries.values()}
                members = [(f"{name}/{index}", [entry], False) for index, entry in entries.items()]
                if None in entries or (len(entries), len(shapes)) == (count, 1):
                    members = [(name, list(entries.values()), None not in entries)]
                for member, rows, stacked in members:
                    info = zipfile.ZipInfo(f"{member}.npy")  # with a fixed date
                    with archive.open(info, "w", force_zip64=True) as stream:
                        self._write_array(stream, rows, stacked=stacked)

    def _write_array(self, out: Any, rows: Sequence[Spooled], *, stacked: bool) -> None:
        shape = (len(rows), *rows[0].shape) if stacked else rows[0].shape
        out.write(npy.header(rows[0].dtype.str, shape))
        for row in rows:
            out.write(self._spool.content(row))
