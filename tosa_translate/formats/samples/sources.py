"""Lists what a user gave as samples: entries under keys, of which nothing is read yet."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ...support.diagnostics import Place, failure
from ...support.output import is_special
from ...support.protection import note_input
from ..arrays import Archive, FileArray, LazyArray, MemoryArray, reading
from ..ports import Port
from . import images, tables
from .columns import IN_MEMORY

Entry = Callable[[Port], LazyArray]
"""An array or a file, as it is for a port. That decides for a file which holds no shape."""

_ARCHIVE_HEADS = b"PK\3\4", b"PK\5\6"  # the second is that of an empty one
_KINDS = "give .npy, .npz, raw .bin or .csv files, images, or a folder of them"
_NO_SAMPLES = re.compile(
    r"(?i)\..*|__macosx|icon\r|readme|licen[cs]e"
    r"|.*\.(txt|md|json|xml|ya?ml|ini|db|py|log|tosa|onnx|tflite|pt2|mlir|mlirbc)"
)
"""What lies in a folder beside the samples."""


class Source(NamedTuple):
    """An .npz file, a mapping, or some files. A file's key is its name, or that of its folder."""

    file: str
    entries: dict[str, list[Entry]]
    has_own_keys: bool = True  # the user gave each key, and they are not just the files' names
    is_in_order: bool = False  # it has an entry for each input, and nothing else


def is_path(value: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def natural_order(names: Iterable[str]) -> list[str]:
    """With sample_2 before sample_10."""
    return sorted(names, key=lambda name: (re.sub(r"[0-9]+", lambda n: n[0].zfill(20), name), name))


def of_mapping(mapping: Mapping[Any, Any]) -> Source:
    if file := getattr(getattr(mapping, "zip", None), "filename", None):  # from `numpy.load`
        return _of_archive(file)
    return Source(IN_MEMORY, {str(key): _entries_of(value) for key, value in mapping.items()})


def in_order(values: Sequence[Any], ports: Sequence[Port]) -> Source:
    """An array, or a path, for each port."""
    file = os.fspath(values[0]) if values and is_path(values[0]) else IN_MEMORY
    entries = {port.key: _entries_of(value) for port, value in zip(ports, values, strict=True)}
    return Source(file, entries, is_in_order=True)


def of_paths(given: Sequence[str]) -> list[Source]:
    """Each .npz file is a source of its own. A path may be `NAME=PATH`."""
    if any(map(_key_and_path, given)):
        return [_of_named_paths(given)]
    keyed = [pair for path in given for pair in _files(path)]
    if archives := [file for _, file in keyed if _head(file).startswith(_ARCHIVE_HEADS)]:
        if len(archives) < len(keyed):
            message = "an .npz file cannot go with other kinds of file"
            raise failure(Place(archives[0]), message, "put all arrays into it, or none")
        return list(map(_of_archive, archives))
    entries: dict[str, list[Entry]] = {}
    for key, file in keyed:
        entries.setdefault(key, []).append(_entry(file))
    return [Source(given[0], entries, has_own_keys=False)]


def _key_and_path(text: str) -> tuple[str, str] | None:
    key, _, path = text.partition("=")
    return (key, path) if key and os.path.exists(path) and not os.path.exists(text) else None


def _of_named_paths(given: Sequence[str]) -> Source:
    entries: dict[str, list[Entry]] = {}
    for text in given:
        if not (pair := _key_and_path(text)):
            _files(text)  # a path that is not there has its own error
            raise failure(Place(text), "other paths have a NAME=, and this has none", "name each")
        entries.setdefault(pair[0], []).extend(_entries_of(pair[1]))
    return Source(given[0], entries)


def _of_archive(file: str) -> Source:
    note_input(file)
    archive = Archive(file)
    return Source(file, {key: [partial(_member, archive, key)] for key in archive})


def _member(archive: Archive, key: str, port: Port) -> LazyArray:
    return archive[key]


def _entries_of(value: Any) -> list[Entry]:
    if not is_path(value):
        if isinstance(value, np.memmap) and value.filename:
            note_input(value.filename)
        return [lambda _: MemoryArray(value, IN_MEMORY)]
    return [_entry(file) for _, file in _files(os.fspath(value))]


def _files(path: str) -> list[tuple[str, str]]:
    """Each with its key."""
    if not os.path.isdir(path):
        with reading(path, "it"):
            os.stat(path)
        return [(_stem(path), path)]
    found = [
        (_stem(name) if os.path.isfile(inner) else name, file)
        for name, inner in _listed(path)
        for file in _below(inner)
    ]
    if not found:
        raise failure(Place(path), "this folder has no samples", _KINDS)
    return found


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _listed(folder: str) -> list[tuple[str, str]]:
    with reading(folder, "it"):
        names = natural_order(os.listdir(folder))
    return [(name, os.path.join(folder, name)) for name in names if not _NO_SAMPLES.fullmatch(name)]


def _below(path: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """A link to a folder is followed, unless it leads back."""
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in above:
        for _, inner in _listed(path):
            yield from _below(inner, above | {real})


def _head(file: str) -> bytes:
    if is_special(file):
        raise failure(Place(file), "cannot read it: it is not a regular file", _KINDS)
    with reading(file, "it"), open(file, "rb") as stream:
        return stream.read(np.lib.format.MAGIC_LEN)


def _entry(file: str) -> Entry:
    """numpy's files are told by their content, and the others by their suffix."""
    note_input(file)
    head, suffix = _head(file), os.path.splitext(file)[1].lower()
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return lambda _: FileArray(file)
    if head.startswith(_ARCHIVE_HEADS):
        return partial(_sole_member, file)
    if suffix in tables.RAW_SUFFIXES:
        return partial(tables.RawArray, file)
    if suffix in tables.CSV_SUFFIXES:
        return partial(tables.CsvArray, file)
    if suffix in images.FORMATS:
        return partial(images.ImageArray, file)
    what = "a pickle, which is never loaded" if head[:1] == b"\x80" else "no .npy or .npz file"
    raise failure(Place(file), f"this is {what}", _KINDS)


def _sole_member(file: str, port: Port) -> LazyArray:
    if len(archive := Archive(file)) != 1:
        message = f"it has {len(archive)} arrays, and one is wanted for {port}"
        raise failure(Place(file), message, "give the file without a name")
    return archive[next(iter(archive))]
