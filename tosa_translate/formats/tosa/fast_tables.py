"""Packs the usual tensors, shapes and operators without making a document of each.

They are most of the tables of a long graph. Like `Packer`, this writes backwards: first what a
table points to, then its fields from the last to the first.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Hashable, Iterator
from functools import cache

from ...ir.attribute_cache import AttributeCache
from ...ir.graph import Operator, Tensor
from ...ops.table import VARIABLE_READ
from .document import Layout, attribute_table
from .packer import STRING_ENDS, Packed, Packer


@cache
def _words(count: int) -> Callable[..., bytes]:
    """Packs words backwards. Only the last is signed: in a table, it leads to the vtable."""
    return struct.Struct(f">{count - 1}Ii").pack


class _Names(dict[Tensor, int]):
    """The handle of each tensor's name, which its table and its operators share."""

    def __init__(self, packer: Packer) -> None:
        self.string = packer.string

    def __missing__(self, tensor: Tensor) -> int:
        self[tensor] = handle = self.string(tensor.name or "")
        return handle


class FastTables:
    def __init__(self, packer: Packer, layout: Layout) -> None:
        self.packer, self.layout = packer, layout
        self.names = _Names(packer)
        self.attributes = AttributeCache[int]()

    def tensors(self, tensors: list[Tensor]) -> Packed:
        packer, names, handles = self.packer, self.names, array("q")
        plain, constant = packer.vtable(16, (4, 8, 12)), packer.vtable(20, (4, 8, 12, 16))
        pack_plain, pack_constant = _words(5), _words(6)
        variables, inside, out = self.layout.symbols, packer.weights_at is None, packer.backwards
        last_type, shape, code = None, 0, 0
        for tensor in tensors:
            type, data = tensor.type, tensor.data
            if type is not last_type:
                last_type, (dtype, sizes) = type, type
                code = 0 if sizes is None or dtype.category == "scaled" else dtype.code
                shape = code and packer.numbers(sizes or ())
            if not code or tensor in variables or (data and not inside):
                handles.append(packer.table("TosaTensor", self.layout.tensor(tensor)))
                packer.tables -= 1
                continue
            name = (tensor.name or "").encode()
            out += STRING_ENDS[(length := len(name)) & 3] + name[::-1]
            names[tensor] = end = len(out) + 4
            if data is None:
                out += pack_plain(length, code, end + 8 - shape, 12, plain - end - 16)
                handles.append(end + 16)
            else:
                to_data, to_shape = end + packer.weight(data), end + 12 - shape
                out += pack_constant(length, to_data, code, to_shape, 16, constant - end - 20)
                handles.append(end + 20)
        packer.tables += len(tensors)
        return Packed(handles)

    def shapes(self, shapes: list[Tensor]) -> Packed:
        return Packed(self._shapes(shapes))

    def _shapes(self, shapes: list[Tensor]) -> Iterator[int]:
        packer, out, pack = self.packer, self.packer.backwards, _words(5)
        vtable = packer.vtable(16, (4, 8, 12))
        for tensor in shapes:
            if not (content := tensor.data and tensor.data.read()):
                yield packer.table("TosaShape", self.layout.shape(tensor))
                continue
            name = packer.string(tensor.name or "")
            out += bytes(4) + content[::-1] if name & 7 else content[::-1]  # aligned to 8
            end, length = len(out) + 4, len(content)
            out += pack(length, 4, length >> 3, end + 12 - name, vtable - end - 16)
            packer.tables += 1
            yield end + 16

    def _attribute(self, op: Operator, key: Hashable) -> int:
        """Equal tables are written once, whichever operators happen to share their attributes."""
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
        pack_input, pack_output, pack_table = map(_words, (1, 2, 7))
        pack_one, pack_two, pack_three = map(_words, (3, 4, 5))
        for op in operators:
            kind, outputs = op.kind, op.outputs
            if with_locations or len(outputs) != 1 or op.regions or kind is VARIABLE_READ:
                handles.append(packer.table("TosaOperator", self.layout.operator(op)))
                packer.tables -= 2
                continue
            key = attributes.key(op, outputs[0].type.dtype) if kind.attributes else kind
            attribute = attributes.get(key) or self._attribute(op, key)
            inputs, opcode = op.inputs, kind.opcode
            if (count := len(inputs)) == 0:
                output = names[outputs[0]]
                out += pack_output(len(out) + 4 - output, 1)
            elif count == 1:
                first, output, end = names[inputs[0]], names[outputs[0]], len(out)
                out += pack_one(end + 4 - output, 1, end + 12 - first)
            elif count == 2:
                first, second = names[inputs[0]], names[inputs[1]]
                output, end = names[outputs[0]], len(out)
                out += pack_two(end + 4 - output, 1, end + 12 - second, end + 16 - first)
            elif count == 3:
                first, second, third = names[inputs[0]], names[inputs[1]], names[inputs[2]]
                output, end = names[outputs[0]], len(out)
                to_inputs = end + 12 - third, end + 16 - second, end + 20 - first
                out += pack_three(end + 4 - output, 1, *to_inputs)
            else:
                *used, output = map(name_of, inputs + outputs)
                out += pack_output(len(out) + 4 - output, 1)
                for name in reversed(used):
                    out += pack_input(len(out) + 4 - name)
            handle = len(out) + 28
            to_attribute, to_outputs = handle - 12 - attribute, 8 + 4 * count
            out += pack_table(count, to_outputs, 8, to_attribute, opcode, opcode, vtable - handle)
            handles.append(handle)
        packer.tables += 2 * len(operators)
        return Packed(handles)
