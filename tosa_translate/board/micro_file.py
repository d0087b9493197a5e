"""Writes the .tflite file that TFLite Micro loads: one Ethos-U operator, and the arena's plan."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import flatbuffers
import numpy as np

from ..ethos_u.compiled import FAST_SCRATCH, SCRATCH, CompiledModel, Placement
from ..ethos_u.tflite_file import MEMORY_PLAN
from ..formats.tflite.model import Model
from ..formats.tflite.tflite_schema import BUILTINS, IDENTIFIER, NPU_OPERATOR, TYPES
from ..ir.dtypes import DTYPES
from ..ir.graph import TensorType
from .placing import ALIGNMENT

_SCHEMA_VERSION = 3
_CUSTOM = BUILTINS.index("CUSTOM")
_NPU_OPTIONS = 1, 4, 1  # the number 1 as a FlexBuffer, which the kernel asks for
_NOT_IN_ARENA = -1


class Heritage(NamedTuple):
    """What the file takes over from a .tflite source."""

    signature: str = ""
    aliases: Mapping[tuple[str, str], str] = {}  # in the signature, by a tensor's side and name
    metadata: Mapping[str, bytes] = {}

    @staticmethod
    def of(source: Model, function: str | None, *, is_whole: bool) -> Heritage:
        """Metadata describes the inputs and outputs, so it goes only with all of them."""
        metadata = {name: bytes(content) for name, content in source.metadata.items() if is_whole}
        metadata.pop(MEMORY_PLAN, None)
        if not (signature := source.signature(function)):
            return Heritage(metadata=metadata)
        tensors = source.subgraphs[signature.subgraph].tensors
        aliases = {
            (side, tensors[index].name): alias
            for side, names in (("input", signature.inputs), ("output", signature.outputs))
            for index, alias in names.items()
            if index < len(tensors)
        }
        return Heritage(signature.key, aliases, metadata)


class _Writer:
    """Tables are given by their fields' positions in TFLite's schema."""

    def __init__(self, size: int) -> None:
        self.builder = flatbuffers.Builder(size)
        self.buffers = [self.table({})]  # the first is empty
        self.tensors: list[int] = []
        self.offsets: list[int] = []

    def table(
        self,
        references: Mapping[int, int],
        words: Mapping[int, int] | None = None,
        bytes_: Mapping[int, int] | None = None,
    ) -> int:
        builder = self.builder
        builder.StartObject(1 + max([*references, *(words or ()), *(bytes_ or ())], default=-1))
        kinds: list[tuple[Callable[[int, int, int], None], Mapping[int, int]]] = [
            (builder.PrependUOffsetTRelativeSlot, references),
            (builder.PrependUint32Slot, words or {}),
            (builder.PrependUint8Slot, bytes_ or {}),
        ]
        for prepend, fields in kinds:
            for position, value in fields.items():
                prepend(position, value, 0)
        return int(builder.EndObject())

    def text(self, text: str) -> int:
        return int(self.builder.CreateString(text, errors="surrogateescape"))

    def numbers(self, values: Sequence[float], dtype: str = "<i4") -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, dtype)))

    def tables(self, tables: Sequence[int]) -> int:
        self.builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            self.builder.PrependUOffsetTRelative(table)
        return int(self.builder.EndVector())

    def buffer(self, content: bytes) -> int:
        if not content:
            return 0
        self.builder.Prep(ALIGNMENT, len(content))
        self.buffers.append(self.table({0: self.builder.CreateByteVector(content)}))
        return len(self.buffers) - 1

    def tensor(self, placement: Placement, buffer: int = 0, *, is_variable: bool = False) -> int:
        dtype, shape = placement.type
        references = {0: self.numbers(shape or ()), 3: self.text(placement.name or "")}
        if known := placement.quantization:
            scale = self.numbers([known.scale], "<f4")
            references[4] = self.table({2: scale, 3: self.numbers([known.zero_point], "<i8")})
        type = TYPES.index(np.dtype(dtype.numpy).name)
        self.tensors.append(self.table(references, {2: buffer}, {1: type, 5: is_variable}))
        self.offsets.append(placement.offset)
        return len(self.tensors) - 1

    def block(self, name: str, nbytes: int, offset: int, content: bytes = b"") -> int:
        placement = Placement(TensorType(DTYPES["ui8"], (nbytes,)), None, offset, name)
        return self.tensor(placement, self.buffer(content))


def tflite_bytes(model: CompiledModel, heritage: Heritage) -> bytes:
    w = _Writer(len(model.payload) + len(model.constants) + (1 << 12))
    regions = _regions(w, model)
    inputs, outputs = ([w.tensor(each) for each in side] for side in (model.inputs, model.outputs))
    variables = [w.tensor(each, is_variable=True) for each in model.variables]
    operands, options = w.numbers(regions + inputs + variables), w.numbers(_NPU_OPTIONS, "u1")
    operator = w.table({1: operands, 2: w.numbers(outputs), 5: options})
    fields = w.tables(w.tensors), w.numbers(inputs), w.numbers(outputs), w.tables([operator])
    subgraph = w.table(dict(enumerate([*fields, w.text("main")])))

    plan = struct.pack(f"<{3 + len(w.offsets)}i", 0, 1, len(w.offsets), *w.offsets)
    entries = {MEMORY_PLAN: plan, **heritage.metadata}.items()
    metadata = [w.table({0: w.text(name)}, {1: w.buffer(content)}) for name, content in entries]
    code = w.table({1: w.text(NPU_OPERATOR)}, {3: _CUSTOM}, {0: _CUSTOM})
    references = {
        1: w.tables([code]),
        2: w.tables([subgraph]),
        3: w.text("Compiled by Vela, through tosa-translate"),
        4: w.tables(w.buffers),
        6: w.tables(metadata),
        7: w.tables(_signatures(w, model, heritage, inputs, outputs)),
    }
    w.builder.Finish(w.table(references, {0: _SCHEMA_VERSION}), IDENTIFIER)
    return bytes(w.builder.Output())


def _regions(w: _Writer, model: CompiledModel) -> list[int]:
    """The operator's first four operands.

    Vela puts the fast scratch memory on top of the other, which is right only if the driver moves
    it elsewhere. Here it lies behind.
    """
    size, fast_size = model.region_sizes[SCRATCH], model.region_sizes[FAST_SCRATCH]
    commands, constants = model.payload, model.constants
    return [
        w.block("ethos_u_command_stream", len(commands), _NOT_IN_ARENA, commands),
        w.block("read_only", len(constants), _NOT_IN_ARENA, constants),
        w.block("scratch", size, 0),
        w.block("scratch_fast", fast_size, size if fast_size else 0),
    ]


def _signatures(
    w: _Writer, model: CompiledModel, heritage: Heritage, inputs: list[int], outputs: list[int]
) -> list[int]:
    def entries(side: str, placements: Sequence[Placement], indices: list[int]) -> int:
        names = [heritage.aliases.get((side, p.name or ""), p.name or "") for p in placements]
        pairs = sorted(zip(names, indices, strict=True))
        return w.tables([w.table({0: w.text(name)}, {1: index}) for name, index in pairs])

    if not heritage.signature:
        return []
    sides = entries("input", model.inputs, inputs), entries("output", model.outputs, outputs)
    return [w.table(dict(enumerate([*sides, w.text(heritage.signature)])))]
