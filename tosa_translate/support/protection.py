"""The one check that keeps a job from writing over a file that it reads, or writing one twice.

Readers call `note_input`, and `output.replacing` calls `writing`. So the check covers files that no
argument names, such as external weights and the samples in a folder, under any path or link.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Hashable, Iterator
from contextvars import ContextVar

from .diagnostics import Place, TranslationError, failure


class _Files:
    def __init__(self) -> None:
        self.inputs: set[Hashable] = set()
        self.open_outputs: dict[Hashable, str] = {}
        self.written: set[Hashable] = set()  # a later pass may read one, and write it again


_OF_JOB: ContextVar[_Files] = ContextVar("files")


@contextlib.contextmanager
def protecting_inputs() -> Iterator[None]:
    """Around one job: a command, or a call of `translate`."""
    token = _OF_JOB.set(_Files())
    try:
        yield
    finally:
        _OF_JOB.reset(token)


def note_input(file: str | os.PathLike[str] | int) -> None:
    """`file` is a path or a descriptor."""
    files, identity = _OF_JOB.get(None), _identity(file)
    if files is None or identity is None or identity in files.written:
        return
    if identity in files.open_outputs:
        raise _named_twice(files.open_outputs[identity])
    files.inputs.add(identity)


@contextlib.contextmanager
def writing(path: str) -> Iterator[None]:
    """Around the replacement of a regular file."""
    files = _OF_JOB.get(_Files())
    identity = _identity(path) or os.path.realpath(path)
    if identity in files.inputs or identity in files.open_outputs:
        raise _named_twice(path)
    files.open_outputs[identity] = path
    try:
        yield
    finally:
        del files.open_outputs[identity]
    files.written.add(new := _identity(path))
    files.inputs.discard(new)  # it was that of a temporary file, which is gone


def _identity(file: str | os.PathLike[str] | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _named_twice(path: str) -> TranslationError:
    message = "one file is named as input and output, or as two outputs"
    return failure(Place(path), message, "choose another name")
