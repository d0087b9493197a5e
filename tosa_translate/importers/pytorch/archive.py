"""Loads a .pt2 file without running anything from it.

`torch.export.load` unpickles freely, and loads compiled code. So it gets a copy of the archive that
has only the program, cleaned by `program_text`, and tensors.
"""

from __future__ import annotations

import io
import json
import pickle
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import torch

from ...ops.context import need
from ...support.diagnostics import Refusal, brief
from ...support.limits import MAX_ARCHIVE_GROWTH
from .program_text import IF_TRUSTED, cleaned

_SAVE_AGAIN = "save it with torch.export.save(torch.export.export(model, inputs), 'model.pt2')"

_VERSIONS = "archive_format", "archive_version", ".data/version", "byteorder", "version"
_PROGRAMS = "models/model.json", "serialized_exported_program.json"  # the second before 2.8
_PICKLES = (
    *(f"data/{folder}/model.pt" for folder in ("weights", "constants", "sample_inputs")),
    *(f"serialized_{part}.pt" for part in ("state_dict", "constants", "example_inputs")),
)
_TENSOR_FILES = {"weights": r"weight_\d+", "constants": r"tensor_\d+"}


def load_archive(content: bytes) -> Any:
    copy = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as safe:
            size = sum(member.file_size for member in archive.infolist())
            need(
                size <= MAX_ARCHIVE_GROWTH * len(content),
                f"it unpacks to over {MAX_ARCHIVE_GROWTH} times its size",
            )
            for name, data in _safe_members(archive):
                safe.writestr(name, data)
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # zipfile, its decompressors and json raise a dozen kinds
        raise Refusal(f"it is damaged or cut short: {brief(error)}", _SAVE_AGAIN) from None
    copy.seek(0)
    try:
        return torch.export.load(copy)
    except Exception as error:
        message = f"PyTorch {torch.__version__} cannot load it: {brief(error, 300)}"
        raise Refusal(message, "use the release of PyTorch that saved it") from None


def _safe_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    names = set(archive.namelist())
    programs = sorted(name for name in names if name.endswith(_PROGRAMS))
    if not programs:
        raise Refusal("this archive has no program from torch.export", _SAVE_AGAIN)
    root = programs[0].removesuffix(_PROGRAMS[0]).removesuffix(_PROGRAMS[1])
    new_root = "program/" if root else ""

    def copied(name: str, *, is_pickle: bool = False) -> tuple[str, bytes]:
        data = archive.read(root + name)
        return new_root + name, _only_tensors(name, data) if is_pickle and data else data

    yield from (copied(name) for name in _VERSIONS if root + name in names)
    program = cleaned(json.loads(archive.read(programs[0])))
    yield new_root + programs[0].removeprefix(root), json.dumps(program).encode()
    for name in (name for name in _PICKLES if root + name in names):
        member, data = copied(name, is_pickle=True)
        yield member, b"" if "inputs" in name else data  # the samples have the old nesting
    for folder, pattern in _TENSOR_FILES.items():
        if root + (index := f"data/{folder}/model_{folder}_config.json") not in names:
            continue
        config = json.loads(archive.read(root + index))
        yield new_root + index, json.dumps(config).encode()
        files: dict[str, bool] = {}
        for key, entry in config["config"].items():
            if not re.fullmatch(pattern, file := entry["path_name"]):
                raise _unsafe(f"its constant '{brief(key)}' is no tensor")
            files[file] = files.get(file, False) or bool(entry["use_pickle"])
        yield from (copied(f"data/{folder}/{file}", is_pickle=each) for file, each in files.items())


def _only_tensors(name: str, data: bytes) -> bytes:
    try:
        tensors = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        found = re.search(r"GLOBAL ([\w.]+)", str(error))
        raise _unsafe(f"{name} holds {found[1] if found else 'more than tensors'}") from None
    torch.save(tensors, saved := io.BytesIO())
    return saved.getvalue()


def _unsafe(reason: str) -> Refusal:
    return Refusal(f"it needs unsafe unpickling, which can run any code: {reason}", IF_TRUSTED)
