"""Writes a graph as a .tosa file."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable
from functools import cache
from typing import BinaryIO

from ..dtypes import DRAFT, RELEASE
from ..errors import NOWHERE, Report
from ..graph import Graph, Operator, Tensor, TensorType
from ..ops.table import VARIABLE_READ
from ..progress import Progress
from .layout import Layout, attribute_table
from .packer import GREATEST_FLATBUFFER, Packed, Packer
from .schema import Document

MOST_TABLES_FOR_ARM = 1_000_000

_ZEROS = (bytes(4), bytes(3), bytes(2), bytes(1))  # to end a string, by its length modulo 4


def write_binary(
    graph: Graph,
    out: BinaryIO,
    report: Report,
    progress: Progress,
    *,
    with_locations: bool = False,
    version_is_fixed: bool = False,
    size_limit: int = GREATEST_FLATBUFFER,
) -> None:
    """A file past `size_limit` has its weights outside the flatbuffer, which needs the draft."""
    layout = Layout(graph, with_locations=with_locations)

    def document(packer: Packer) -> Document:
        fast = _FastPath(packer, layout)
        version = (graph.version or RELEASE) if packer.weights_at is None else DRAFT
        return layout.document(version, fast.operators, fast.tensors)

    packer = pack(document, size_limit)
    if packer.weights_at is not None and version_is_fixed and graph.version != DRAFT:
        message = f"the file is over 2 GB, and TOSA {graph.version} has no layout for that"
        report.error(NOWHERE, message, f"add --tosa-version {DRAFT}")
    elif packer.weights_at is not None:
        message = (
            "the file is over 2 GB, so its weights follow the flatbuffer; Vela cannot read that"
        )
        report.warning(NOWHERE, message)
    if packer.tables > MOST_TABLES_FOR_ARM:
        message = (
            f"the file has {packer.tables} tables, and Arm's tools stop at {MOST_TABLES_FOR_ARM}"
        )
        report.warning(NOWHERE, message, "split the model")
    report.stop_on_errors()
    packer.write(out, progress)


def pack(document: Callable[[Packer], Document], size_limit: int = GREATEST_FLATBUFFER) -> Packer:
    """Packs with the weights inside if they fit, and else with them outside."""

    def packed(weights_at: int | None) -> Packer:
        packer = Packer(weights_at)
        packer.finish(document(packer))
        return packer

    try:
        inside = packed(None)
        if inside.size + inside.weights_size + 8 <= size_limit:
            return inside
    except struct.error:  # an offset past 4 GB
        pass
    return packed(packed(8).size)  # the tables' size does not depend on the offsets in them


class _Names(dict[Tensor, int]):
    """The handle of each tensor's name, which its table and its operators share."""

    def __init__(self, packer: Packer) -> None:
        self.packer = packer

    def __missing__(self, tensor: Tensor) -> int:
        self[tensor] = handle = self.packer.string(tensor.name or "")
        return handle


class _FastPath:
    """Most tables of a long graph are plain tensors and operators, and this packs those.

    It writes backwards: first what a table points to, then its fields from the last to the first.
    """

    def __init__(self, packer: Packer, layout: Layout) -> None:
        self.packer, self.layout = packer, layout
        self.names = _Names(packer)
        self.types: dict[TensorType, tuple[int, int] | None] = {}
        self.attributes: dict[object, int] = {}

    def _type(self, type: TensorType) -> tuple[int, int] | None:
        """The handle of its shape, and its code."""
        if type.shape is None or type.dtype.category == "scaled":
            return None
        return self.packer.numbers(type.shape), type.dtype.code

    def tensors(self, tensors: list[Tensor]) -> Packed:
        packer, names, types, handles = self.packer, self.names, self.types, array("q")
        plain, constant = packer.vtable(16, (4, 8, 12)), packer.vtable(20, (4, 8, 12, 16))
        pack_plain, pack_constant = _words(5), _words(6)
        special, inside, out = self.layout.symbols, packer.weights_at is None, packer.backwards
        for tensor in tensors:
            known, data = types.get(tensor.type), tensor.data
            if known is None:
                known = types[tensor.type] = self._type(tensor.type)
            if known is None or tensor in special or (data and not inside):
                handles.append(packer.table("TosaTensor", self.layout.tensor(tensor)))
                packer.tables -= 1
                continue
            shape, code = known
            name = (tensor.name or "").encode()
            out += _ZEROS[len(name) % 4]
            out += name[::-1]
            names[tensor] = end = len(out) + 4
            if data is None:
                out += pack_plain(len(name), code, end + 8 - shape, 12, plain - end - 16)
            else:
                to_data, to_shape = end + packer.weight(data), end + 12 - shape
                out += pack_constant(len(name), to_data, code, to_shape, 16, constant - end - 20)
            handles.append(len(out))
        packer.tables += len(tensors)
        return Packed(handles)

    def _attribute(self, op: Operator, key: object) -> int:
        """Equal tables are one, whichever operators happen to share their attributes."""
        table = attribute_table(op)
        content = (op.kind.table, *table.values())
        if content not in self.attributes:
            self.attributes[content] = self.packer.table(op.kind.table, table)
            self.packer.tables -= 1
        self.attributes[key] = handle = self.attributes[content]
        return handle

    def operators(self, operators: list[Operator]) -> Packed:
        packer, names, attributes, handles = self.packer, self.names, self.attributes, array("q")
        vtable, out = packer.vtable(24, (4, 8, 12, 16, 20)), packer.backwards
        with_locations, name_of = self.layout.with_locations, names.__getitem__
        pack_input, pack_output, pack_table = _words(1), _words(2), _words(7)
        for op in operators:
            kind, inputs, outputs = op.kind, op.inputs, op.outputs
            if with_locations or len(outputs) != 1 or op.regions or kind is VARIABLE_READ:
                handles.append(packer.table("TosaOperator", self.layout.operator(op)))
                packer.tables -= 2
                continue
            key = (kind, id(op.attributes), outputs[0].type.dtype) if kind.attributes else kind
            attribute = attributes.get(key) or self._attribute(op, key)
            *used, output = map(name_of, inputs + outputs)
            out += pack_output(len(out) + 4 - output, 1)
            for name in reversed(used):
                out += pack_input(len(out) + 4 - name)
            count, opcode, handle = len(used), kind.opcode, len(out) + 28
            to_attribute, to_outputs = handle - 12 - attribute, 8 + 4 * count
            out += pack_table(count, to_outputs, 8, to_attribute, opcode, opcode, vtable - handle)
            handles.append(handle)
        packer.tables += 2 * len(operators)
        return Packed(handles)


@cache
def _words(count: int) -> Callable[..., bytes]:
    """Packs words backwards. Only the last is signed: in a table, it leads to the vtable."""
    return struct.Struct(f">{count - 1}Ii").pack
