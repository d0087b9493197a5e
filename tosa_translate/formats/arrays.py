"""Arrays in .npy and .npz files. They are read row by row, and never unpickled."""

from __future__ import annotations

import contextlib
import math
import os
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any, Protocol

import numpy as np

from ..interpreter import MAX_TENSOR_BYTES
from ..ir.graph import Shape
from ..ir.packing import Array
from ..support.diagnostics import Place, TranslationError, brief, failure

_SAVE_AGAIN = "save it again with numpy.save or numpy.savez"

_FEW_MEMBERS = 64
"""Opening an .npz file reads the list of all. But of thousands of files, not all can stay open."""


class LazyArray(Protocol):
    """An array whose shape and type are known before its values are read."""

    file: str
    subject: str  # what a message calls it
    shape: Shape
    dtype: np.dtype[Any]

    def read(self) -> Array: ...

    def rows(self) -> Iterator[Array]:
        """`array[0]`, `array[1]`, ..."""


class MemoryArray:
    subject = "the array"

    def __init__(self, value: Any, file: str) -> None:
        try:
            self._array = np.asarray(value)
        except (TypeError, ValueError) as error:
            raise failure(Place(file), f"this is no array: {brief(error)}") from None
        self.file, self.shape, self.dtype = file, self._array.shape, self._array.dtype

    def read(self) -> Array:
        return self._array

    def rows(self) -> Iterator[Array]:
        return (self._array[index, ...] for index in range(len(self._array)))


class FileArray:
    """An .npy file, or a `member` of an .npz file."""

    def __init__(self, file: str, member: tuple[Archive, str] | None = None) -> None:
        self.file, self._member = file, member
        self.subject = f"the array '{brief(member[1])}'" if member else "the array"
        with self._open() as stream:
            if not member:
                self._need_no_second_array(stream)

    def _need_no_second_array(self, stream: IO[bytes]) -> None:
        """`numpy.save` appends to an open file, and `numpy.load` then gives only the first."""
        stream.seek(math.prod(self.shape) * self.dtype.itemsize, os.SEEK_CUR)
        if stream.read(np.lib.format.MAGIC_LEN).startswith(np.lib.format.MAGIC_PREFIX):
            message = "it has several arrays, one after another"
            raise failure(Place(self.file), message, "save them as one: np.save(f, np.stack(all))")

    def read(self) -> Array:
        with self._open() as stream:
            if self._is_fortran:
                return np.array(self._next(stream, self.shape[::-1]).T, order="C")
            return self._next(stream, self.shape)

    def rows(self) -> Iterator[Array]:
        if self._is_fortran:  # a row's values lie all over the file
            yield from MemoryArray(self.read(), self.file).rows()
            return
        with self._open() as stream:
            for _ in range(self.shape[0]):
                yield self._next(stream, self.shape[1:])

    def _next(self, stream: IO[bytes], shape: Shape) -> Array:
        if (nbytes := math.prod(shape) * self.dtype.itemsize) > MAX_TENSOR_BYTES:
            message = f"{self.subject} is past the limit of {MAX_TENSOR_BYTES >> 30} GiB at a time"
            raise failure(Place(self.file), message, "give smaller samples, in C order")
        return np.frombuffer(stream.read(nbytes), self.dtype).reshape(shape)

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        """The stream, after the header."""
        with reading(self.file, self.subject), contextlib.ExitStack() as opened:
            stream: IO[bytes]
            if self._member is None:
                stream = opened.enter_context(open(self.file, "rb"))
                length = os.path.getsize(self.file)
            else:
                archive, key = self._member
                stream, length = opened.enter_context(archive.open(key))
            self.shape, self._is_fortran, self.dtype = read_npy_header(stream, length)
            if self.dtype.hasobject:
                message = f"{self.subject} holds pickled Python objects, which are never loaded"
                raise failure(Place(self.file), message, "save an array of numbers")
            yield stream


def read_npy_header(stream: IO[bytes], length: int) -> tuple[Shape, bool, np.dtype[Any]]:
    """The shape, whether the order is Fortran's, and the type. Call it within `reading`."""
    npy = np.lib.format
    is_first_version = npy.read_magic(stream)[0] == 1
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of Python 2's spelling, or of a damaged header's
        shape, is_fortran, dtype = read(stream)
    needed, left = math.prod(shape) * dtype.itemsize, length - stream.tell()
    if (needed > left and not dtype.hasobject) or min(shape, default=0) < 0:
        raise ValueError(f"the shape {list(shape)} does not fit its {left} bytes")
    return shape, is_fortran, dtype


class Archive(Mapping[str, FileArray]):
    """The arrays of an .npz file. One that nobody asks for is not looked at."""

    def __init__(self, file: str) -> None:
        self.file = file
        with reading(file, "it"):
            archive = zipfile.ZipFile(file)
        self._members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
        self._kept_open = archive if len(self._members) > _FEW_MEMBERS else None
        if not self._kept_open:
            archive.close()

    @contextlib.contextmanager
    def open(self, key: str) -> Iterator[tuple[IO[bytes], int]]:
        """A member, and its length."""
        with contextlib.ExitStack() as opened:
            archive = self._kept_open or opened.enter_context(zipfile.ZipFile(self.file))
            info = self._members[key]
            yield opened.enter_context(archive.open(info)), info.file_size

    def __getitem__(self, key: str) -> FileArray:
        return FileArray(self.file, (self, key))

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def member_name(name: str) -> str:
    """A tensor's name as a key, with which unpacking the .npz file stays inside one folder."""
    parts = re.split(r"[/\\]", re.sub(r"^([A-Za-z]):(?=[/\\])", r"\1_", name).replace("\0", "_"))
    return "/".join("__" if part == ".." else part for part in parts if part) or "_"


@contextlib.contextmanager
def reading(file: str, subject: str, help: str = _SAVE_AGAIN) -> Iterator[None]:
    """For damage, numpy, zipfile and the decompressors raise a dozen kinds of exception."""
    try:
        yield
    except (TranslationError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise failure(Place(file), f"cannot read it: {error.strerror}") from None
        message = f"{subject} is damaged or cut short: {brief(error) or type(error).__name__}"
        raise failure(Place(file), message, help) from None
