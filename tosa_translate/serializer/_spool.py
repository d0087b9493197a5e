"""Keeps a copy of each constant, since the caller may change an array after adding it."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import IO

from ..support.data import CHUNK, Buffer, Data

_SMALL = 4 << 10
_MOST_IN_MEMORY = 4 << 20


def in_memory(content: Buffer) -> Data:
    return Data.of(bytes(content))


class Spool:
    """Past the first few megabytes, copies go to one temporary file that has no name."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._total = 0

    def keep(self, content: Buffer) -> Data:
        self._total += len(content)
        if len(content) > _SMALL and self._total > _MOST_IN_MEMORY:
            with contextlib.suppress(OSError):  # memory will do where the disk will not
                return self._on_disk(content)
        return in_memory(content)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file

    def _on_disk(self, content: Buffer) -> Data:
        start, rest = self._opened().seek(0, 2), memoryview(content)
        end = start + len(rest)
        while rest:
            rest = rest[self._opened().write(rest) :]

        def chunks() -> Iterator[Buffer]:
            file = self._opened()
            for position in range(start, end, CHUNK):
                file.seek(position)
                yield file.read(min(CHUNK, end - position))

        return Data(end - start, chunks)
