"""Writes an output whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from .diagnostics import Place, failure
from .protection import writing

STDOUT = "-"
_BUFFER = 1 << 18
_WORTH_RESERVING = 8 << 20


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file whose content appears at `path` only if the block succeeds.

    A symbolic link is followed. Standard output, a FIFO or a device is written into, at the end.
    """
    name = os.fspath(path)
    with writing_to(name):
        if os.path.isdir(name) or name.endswith(os.sep):
            raise IsADirectoryError(errno.EISDIR, "it names a folder")
        if is_stream(name):
            with _stream(name) as file:
                yield file
        else:
            with writing(name), _file(os.path.realpath(name)) as file:
                yield file


@contextlib.contextmanager
def replacing_all(contents: Iterable[tuple[str, bytes]]) -> Iterator[None]:
    """These files appear only if all could be written, and the block succeeds too."""
    with contextlib.ExitStack() as files:
        for name, content in contents:
            out = files.enter_context(replacing(name))
            out.write(content)
            out.flush()  # a full disk must show before any file is in place
        yield


@contextlib.contextmanager
def writing_to(name: str) -> Iterator[None]:
    """An error of the system becomes one of this file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        help = "check the folder, its permissions and the free space"
        raise failure(Place(name), f"cannot write it: {error.strerror}", help) from None


def reserve(file: BinaryIO, nbytes: int) -> None:
    """Room for what comes next. Writing into that is a third faster than growing the file."""
    if nbytes > _WORTH_RESERVING and hasattr(os, "posix_fallocate"):
        with contextlib.suppress(OSError):  # it is no file; or writing will fail too, and say so
            os.posix_fallocate(file.fileno(), file.tell(), nbytes)


def is_special(name: str) -> bool:
    """Whether it is there, and no regular file."""
    return os.path.exists(name) and not os.path.isfile(name)


def is_stream(name: str) -> bool:
    # /dev/stdout may lead to a regular file, which the shell holds open: it must not be replaced.
    is_held = name == STDOUT or name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_held or is_special(name)


@contextlib.contextmanager
def _stream(name: str) -> Iterator[BinaryIO]:
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        if name == STDOUT:
            shutil.copyfileobj(spool, sys.stdout.buffer, _BUFFER)
            sys.stdout.buffer.flush()
        else:
            with open(name, "ab") as stream:
                shutil.copyfileobj(spool, stream, _BUFFER)


@contextlib.contextmanager
def _file(target: str) -> Iterator[BinaryIO]:
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".tosa-translate-{os.urandom(6).hex()}.tmp")
    unnamed = _unnamed_file(folder)
    try:
        with open(unnamed or temporary, "wb", _BUFFER) as file:
            yield file
            file.flush()
            if unnamed:
                os.link(f"/proc/self/fd/{unnamed}", temporary, src_dir_fd=unnamed)
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)


def _unnamed_file(folder: str) -> int | None:
    """Where Linux offers it, a file with no name yet: not even a kill leaves it behind."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
