"""Keeps a copy of each constant, since the caller may change an array after adding it."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import IO

from ..support.data import CHUNK, Buffer, Data

_SMALL = 4 << 10
_MOST_IN_MEMORY = 4 << 20


def in_memory(content: Buffer) -> Data:
    return Data.of(bytes(content))


class Spool:
    """Past the first few megabytes, copies go to one temporary file that has no name."""

    def __init__(self) -> None:
        self._total = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, content: Buffer) -> Data:
        self._total += len(content)
        if len(content) <= _SMALL or self._total <= _MOST_IN_MEMORY:
            return in_memory(content)
        start = self._file.seek(0, os.SEEK_END)
        end = start + self._file.write(content)

        def chunks() -> Iterator[Buffer]:
            for position in range(start, end, CHUNK):
                self._file.seek(position)
                yield self._file.read(min(CHUNK, end - position))

        return Data(end - start, chunks)
