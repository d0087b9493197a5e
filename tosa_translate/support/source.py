"""An input's bytes. A large file is mapped, and its pages are let go as they are passed."""

from __future__ import annotations

import codecs
import mmap
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from .data import CHUNK, Buffer, Data
from .diagnostics import Place, TranslationError, failure
from .protection import note_input

_READ_WHOLE = 4 << 20
_RESIDENT = 4 << 20
_PAGES_TOUCHED = 1 << 16  # what the system maps in when one byte is read
_LINE_INDEX_STEP = 1 << 14
_EXCERPT = 60


def let_pages_go(content: object) -> None:
    """If it is a mapped file. They come back when they are read."""
    if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        content.madvise(mmap.MADV_DONTNEED)


class Source:
    def __init__(self, name: str, content: bytes | mmap.mmap, first_line: int = 1) -> None:
        self.name = name
        self.content = content
        self.start = len(codecs.BOM_UTF8) if content[:3] == codecs.BOM_UTF8 else 0
        self._passed = 0
        self._lines = [(first_line, self.start)]  # at each step: the line, and where it starts

    @staticmethod
    def open(path: str | os.PathLike[str]) -> Source:
        name = os.fspath(path)
        try:
            with open(name, "rb") as file:
                return Source.read(name, file)
        except OSError as error:
            raise failure(Place(name), f"cannot read it: {error.strerror}") from None

    @staticmethod
    def read(name: str, file: BinaryIO) -> Source:
        """A long pipe goes to a temporary file, so that it costs no more memory than a file."""
        note_input(file.fileno())
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size >= _READ_WHOLE and file.tell() == 0:
            return Source(name, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        head = file.read(_READ_WHOLE)
        if len(head) < _READ_WHOLE:
            return Source(name, head)
        import shutil
        import tempfile

        with tempfile.TemporaryFile() as spool:
            spool.write(head)
            shutil.copyfileobj(file, spool, CHUNK)
            spool.flush()
            return Source(name, mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ))

    def passed(self, nbytes: int) -> None:
        """Notes that so many bytes were looked at and are not needed again soon."""
        self._passed += nbytes
        if self._passed > _RESIDENT:
            self._passed = 0
            let_pages_go(self.content)

    def skipped(self, nbytes: int) -> None:
        """Notes that so many bytes were stepped over, and only their start was looked at."""
        self.passed(min(nbytes, _PAGES_TOUCHED))

    def chunks(self, start: int, end: int, size: int = CHUNK) -> Iterator[Buffer]:
        view = memoryview(self.content)
        for at in range(start, end, size):
            chunk = view[at : min(at + size, end)]
            yield chunk
            self.passed(len(chunk))

    def data(self, start: int, end: int) -> Data:
        return Data(end - start, lambda: self.chunks(start, end))

    def find(self, byte: bytes, start: int) -> int:
        """The next `byte`, however far off it is; or -1."""
        for at in range(start, len(self.content), CHUNK):
            found = self.content.find(byte, at, at + CHUNK)
            self.passed(CHUNK if found < 0 else found - at)
            if found >= 0:
                return found
        return -1

    def line_of(self, offset: int) -> tuple[int, int]:
        """The number of the line that holds `offset`, and where that line starts."""
        step = offset // _LINE_INDEX_STEP
        while len(self._lines) <= step:
            self._lines.append(
                self._scan(len(self._lines) - 1, len(self._lines) * _LINE_INDEX_STEP)
            )
            self.passed(_LINE_INDEX_STEP)
        return self._scan(step, offset)

    def _scan(self, step: int, end: int) -> tuple[int, int]:
        line, line_start = self._lines[step]
        text = self.content[step * _LINE_INDEX_STEP : end]
        if breaks := text.count(b"\n"):
            return line + breaks, step * _LINE_INDEX_STEP + text.rindex(b"\n") + 1
        return line, line_start

    def text_place(self, offset: int) -> Place:
        """With a short stretch of the line, and a caret under it."""
        line, line_start = self.line_of(offset)
        first = max(line_start, offset - _EXCERPT)
        after = self.content[offset : offset + _EXCERPT + 1].partition(b"\n")[0].rstrip()
        left = ("..." if first > line_start else "") + _shown(self.content[first:offset]).lstrip()
        right = _shown(after[:_EXCERPT]) + ("..." if len(after) > _EXCERPT else "")
        excerpt = f"{left}{right}\n{' ' * len(left)}^" if left or right else ""
        return Place(self.name, line, offset - line_start + 1, excerpt)

    def binary_place(self, offset: int) -> Place:
        return Place(self.name, 0, offset)

    def text_error(self, offset: int, message: str, help: str = "") -> TranslationError:
        return failure(self.text_place(offset), message, help)


def _shown(raw: bytes) -> str:
    return "".join(c if c.isprintable() else " " for c in raw.decode(errors="replace"))


class ProgramSource(Source):
    """A PyTorch program in memory, in the place of a file."""

    def __init__(self, program: object) -> None:
        super().__init__("<program>", b"")
        self.program = program
