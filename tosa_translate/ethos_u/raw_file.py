"""Reads the .npz file of Vela's --output-format raw. It has no names, signs or true ranks."""

from __future__ import annotations

import io
import pickle
import pickletools
import struct
import zipfile
from typing import Any

import numpy as np

from ..formats.arrays import read_npy_header, reading
from ..ir.dtypes import DTYPES, I8
from ..ir.graph import Quantization, TensorType, without_leading_ones
from ..ir.packing import Array
from ..support.diagnostics import Place, failure
from ..support.source import Source
from .compiled import COMPILE_AGAIN, FAST_SCRATCH, SCRATCH, CompiledModel, Placement

_MOST_BYTES = 4 << 30
"""Of all arrays together, once they are decompressed."""

_NOWHERE = 1 << 63
"""Vela gives an input that nothing uses the offset -1, without a sign."""


def read_raw(source: Source) -> CompiledModel:
    with (
        reading(source.name, "it", COMPILE_AGAIN),
        zipfile.ZipFile(io.BytesIO(source.content)) as archive,
    ):
        if "cmd_data.npy" not in archive.namelist():
            message = "this .npz file has no 'cmd_data', so it is no model that Vela compiled"
            raise failure(Place(source.name), message, "name the model first, and then its inputs")
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise failure(Place(source.name), "its arrays are past the limit of 4 GiB")
        sizes = {
            SCRATCH: int(_array(archive, "scratch_shape").prod()),
            FAST_SCRATCH: int(_array(archive, "scratch_fast_shape").prod()),
        }
        payload, constants = (_array(archive, name) for name in ("cmd_data", "weight_data"))
        placements = (
            _placements(archive, "input"),
            _placements(archive, "output"),
            _variables(archive),
        )
        return CompiledModel(
            source.name, payload.tobytes(), constants.tobytes(), sizes, *placements
        )


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(info := archive.getinfo(f"{name}.npy")) as member:
        read_npy_header(member, info.file_size)  # numpy allocates whatever that claims
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _placements(archive: zipfile.ZipFile, side: str) -> list[Placement]:
    fields = "shape", "elem_size", "region", "offset"
    columns = [_array(archive, f"{side}_{field}").tolist() for field in fields]
    placements = []
    for padded, width, region, offset in zip(*columns, strict=True):
        is_unused = side == "input" and offset >= _NOWHERE
        if min(padded) < 1 or not (is_unused or 0 <= offset < _NOWHERE):
            raise ValueError(f"an {side} has the shape {padded} at the offset {offset}")
        shape = without_leading_ones(tuple(map(int, padded))) or (1,)
        type = TensorType(DTYPES[f"i{8 * width}"], shape)
        placement = Placement(type, int(region), int(offset), rank_is_known=False)
        placements.append(placement._replace(region=None, offset=0) if is_unused else placement)
    return placements


def _variables(archive: zipfile.ZipFile) -> list[Placement]:
    if "variable_shape.npy" not in archive.namelist():
        return []
    variables = _placements(archive, "variable")
    if all(variable.type.dtype is not I8 for variable in variables):
        return variables
    pairs = zip(variables, _zero_points(archive), strict=True)
    return [each._replace(quantization=Quantization(1.0, zero_point)) for each, zero_point in pairs]


class _Inert:
    """Stands for any class or function that a pickle names, and only keeps its state."""

    def __init__(self, *arguments: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    """It imports nothing and calls nothing, whatever the pickle says."""

    def find_class(self, module: str, name: str) -> type[_Inert]:
        return _Inert


def _unpickled(content: bytes) -> Any:
    """The unpickler would allocate whatever a length or the number of a memo claims."""
    for opcode, argument, _ in pickletools.genops(content):  # which checks the lengths
        if opcode.name.endswith(("PUT", "FRAME")) and (argument or 0) > len(content):
            raise ValueError(f"its pickle has {opcode.name} {argument}")
    return _InertUnpickler(io.BytesIO(content)).load()


def _zero_points(archive: zipfile.ZipFile) -> list[int]:
    """An int8 variable starts at its zero point, which the file has only in a pickle."""
    with archive.open(info := archive.getinfo("variable_quantization.npy")) as member:
        read_npy_header(member, info.file_size)
        entries = _unpickled(member.read()).state[-1]
    contents = [entry["zero_point"].state[-1] for entry in entries]
    return [struct.unpack_from("<i", content)[0] if content else 0 for content in contents]
