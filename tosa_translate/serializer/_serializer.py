"""`TosaSerializer`, which holds the regions and writes them."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Concatenate, ParamSpec, TypeVar

from ..formats.description import description
from ..formats.tosa.binary_writer import pack
from ..formats.tosa.document import unsigned_cast_guard, version_table
from ..formats.tosa.packer import GREATEST_FLATBUFFER
from ..formats.tosa.schema import VERSION_NUMBERS, Document, current
from ..ir.dtypes import DRAFT
from ..ir.graph import DYNAMIC
from ..support.output import replacing
from ..support.progress import Progress
from ._enums import ConstMode, TosaError, name_of
from ._layout import named_blocks, region_tables
from ._regions import ENTRY, Path, TosaSerializerRegion
from ._tensors import pack_values
from ._values import array_files

_MAJOR, _MINOR, _PATCH, _IS_DRAFT = VERSION_NUMBERS[DRAFT]
_EXPERIMENTAL = -1000  # what Arm's library adds to its year


_P = ParamSpec("_P")
_R = TypeVar("_R")


def _in_current_region(
    method: Callable[Concatenate[TosaSerializerRegion, _P], _R],
) -> Callable[Concatenate[SerializerBase, _P], _R]:
    @functools.wraps(method)
    def forward(self: SerializerBase, /, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        return method(self.currRegion, *arguments, **keywords)

    return forward


class SerializerBase:
    """What both generations of the serializer do. The `add` methods go to the current region."""

    _Region = TosaSerializerRegion
    _schema = current()

    def __init__(self, pathPrefix: Path | None = "", constMode: int = ConstMode.EMBED) -> None:
        self.constMode = ConstMode(constMode)
        self.currRegion = self._Region(ENTRY, pathPrefix, constMode)
        self.regions = [self.currRegion]
        self._path_prefix = pathPrefix
        self.currRegion.addBasicBlock(ENTRY)

    def startRegion(self, name: str, pathPrefix: Path | None = None) -> None:
        """It has no block until `addBasicBlock`."""
        prefix = self._path_prefix if pathPrefix is None else pathPrefix
        region = self._Region(name, prefix, self.constMode)
        region._share_state_with(self.currRegion)
        self.regions.append(region)
        self.currRegion = region

    addBasicBlock = _in_current_region(TosaSerializerRegion.addBasicBlock)
    addPlaceholder = _in_current_region(TosaSerializerRegion.addPlaceholder)
    addConst = _in_current_region(TosaSerializerRegion.addConst)
    addIntermediate = _in_current_region(TosaSerializerRegion.addIntermediate)
    addOutput = _in_current_region(TosaSerializerRegion.addOutput)
    addInputTensor = _in_current_region(TosaSerializerRegion.addInputTensor)
    addOutputTensor = _in_current_region(TosaSerializerRegion.addOutputTensor)
    addOperator = _in_current_region(TosaSerializerRegion.addOperator)

    @classmethod
    def convertDataToUint8Vec(cls, dtype: int, data: Any) -> list[int]:
        """The values packed as a file holds them."""
        type = name_of(cls._schema, "DType", dtype)
        return [] if data is None else list(pack_values("data", type, data, [DYNAMIC]))

    def _description(
        self, tosa_filename: str, renamed: Sequence[str], why: str, **expected: Any
    ) -> str:
        """`renamed` are the names that the outputs have in the file, if they have others."""
        entry = named_blocks(self.regions)[ENTRY]
        files = {name: tensor.placeholderFilename for name, tensor in entry._declared().items()}
        inputs = [(name, files.get(name) or array_files(name)[0]) for name in entry.inputs]
        results = [f"ref-{array_files(name)[0]}" for name in entry.outputs]
        outputs = list(zip(renamed or entry.outputs, results, strict=True))
        expected |= {"expected_failure_desc": why} if why else {}
        return description(tosa_filename, inputs, outputs, **expected)


class TosaSerializer(SerializerBase):
    """Opens the region and the block `main`. The `target` arguments are the file's version."""

    def __init__(
        self,
        pathPrefix: Path | None = "",
        constMode: int = ConstMode.EMBED,
        targetMajor: int = _MAJOR,
        targetMinor: int = _MINOR,
        targetPatch: int = _PATCH,
        targetDraft: bool = _IS_DRAFT,
        fb_size_cap: int = GREATEST_FLATBUFFER,
    ) -> None:
        super().__init__(pathPrefix, constMode)
        self._version = int(targetMajor), int(targetMinor), int(targetPatch), bool(targetDraft)
        self._size_cap = min(fb_size_cap, GREATEST_FLATBUFFER)
        self._experimental = False
        self._failure: str | None = None

    addIntermediateShape = _in_current_region(TosaSerializerRegion.addIntermediateShape)

    def setExperimentalDevVersion(self) -> None:
        """Marks the file as Arm's library does: its `software_version` is 1000 years early."""
        self._experimental = True

    def setExpectedFailure(self, desc: str) -> None:
        self._failure = desc

    def expectedFailure(self) -> bool:
        return self._failure is not None

    def expectedFailureDesc(self) -> str:
        return self._failure or ""

    def writeJson(self, tosa_filename: str) -> str:
        """The text of desc.json. It writes nothing."""
        why = self.expectedFailureDesc()
        return self._description(tosa_filename, (), why, expected_failure=self.expectedFailure())

    def serialize(self) -> bytes:
        self._write(out := io.BytesIO())
        return out.getvalue()

    def saveFileTosaFlatbuffer(self, filename: Path) -> TosaError:
        """Unlike `serialize`, this never holds the whole file in memory."""
        with replacing(filename) as out:
            self._write(out)
        return TosaError.TOSA_OK

    def _write(self, out: BinaryIO) -> None:
        regions = region_tables(self.regions, check_lengths=not self.expectedFailure())
        root: Document = {"version": version_table(self._version), "regions": regions}
        blocks = [region["blocks"][0] for region in regions]
        for shape in (shape for block in blocks for shape in block["shapes"]):
            shape["data"] = shape["data"] and shape["data"].read()  # never outside the flatbuffer
        casts = (op for block in blocks for op in block["operators"] if op["op"] == "CAST")
        if any(op["attribute"]["input_unsigned"] for op in casts):
            root |= unsigned_cast_guard()
        if self._experimental:
            library = unsigned_cast_guard()["software_version"]
            root["software_version"] = library | {"_major": library["_major"] + _EXPERIMENTAL}
        pack(lambda _: root, self._size_cap).write(out, Progress())
