"""A .tflite file's subgraphs, tensors and operators. The constants stay in the file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...ir.graph import Quantization, Shape
from ...ir.packing import Array
from ...support.data import Buffer
from ...support.diagnostics import brief
from ...support.limits import MAX_RANK
from .checked_tables import FlatBuffer, Table, damaged, item
from .tflite_schema import BUILTINS, IDENTIFIER, NPU_OPERATOR, SECOND_UNION, TYPES, option_fields

ABSENT = -1
"""In the place of an optional operand."""

_MOST_ELEMENTS = 1 << 56  # more bytes than numpy can count


class Tensor(NamedTuple):
    name: str
    type: str
    shape: Shape
    signature: Shape  # the shape, with -1 for each size that an application may change
    data: memoryview
    scales: Array
    zero_points: Array
    axis: int  # of the scales, if there are several
    is_variable: bool
    sparsity: Table | None
    has_blocks: bool  # of scales, or another scheme than scales along one axis
    is_external: bool  # its data is in another file

    @property
    def quantization(self) -> Quantization | None:
        """Of integers that have one scale."""
        if "int" not in self.type or len(self.scales) != 1 or not 0 < self.scales[0] < np.inf:
            return None
        zero_point = int(self.zero_points[0]) if len(self.zero_points) else 0
        return Quantization(float(self.scales[0]), zero_point, self.type.startswith("u"))


class Operator(NamedTuple):
    name: str  # of a builtin, or a custom operator's own
    is_custom: bool
    inputs: Sequence[int]
    outputs: Sequence[int]
    options: dict[str, Any]
    custom_options: memoryview


class Subgraph(NamedTuple):
    tensors: list[Tensor]
    operators: list[Operator]
    inputs: Sequence[int]
    outputs: Sequence[int]


class Signature(NamedTuple):
    """An entry point, and the names that it gives to tensors."""

    key: str
    subgraph: int
    inputs: dict[int, str]
    outputs: dict[int, str]


class Model:
    """Each part is read when it is first asked for, and raises a `Refusal` if it is damaged."""

    def __init__(self, content: Buffer) -> None:
        if content[4:8] != IDENTIFIER:
            raise damaged(f"it lacks the identifier {IDENTIFIER.decode()}")
        self._file = FlatBuffer(content)
        self._root = self._file.root()

    @cached_property
    def subgraphs(self) -> list[Subgraph]:
        return [self._subgraph(table) for table in self._root.tables(2)]

    @cached_property
    def signatures(self) -> list[Signature]:
        def names(entries: list[Table]) -> dict[int, str]:
            return {entry.number(1, "I"): entry.text(0) for entry in entries}

        return [
            Signature(
                table.text(2), table.number(4, "I"), names(table.tables(0)), names(table.tables(1))
            )
            for table in self._root.tables(7)
        ]

    def signature(self, key: str | None) -> Signature | None:
        """By default that of the first subgraph, which need not have one."""
        for each in self.signatures:
            if each.key == key or (key is None and each.subgraph == 0):
                return each
        return None

    @cached_property
    def metadata(self) -> dict[str, memoryview]:
        return {each.text(0): self._buffer(each.number(1, "I")) for each in self._root.tables(6)}

    @property
    def is_compiled(self) -> bool:
        """By Vela."""
        return (NPU_OPERATOR, True) in self._codes

    @cached_property
    def _codes(self) -> list[tuple[str, bool]]:
        """Old files have a builtin's number in a byte, and new ones also in a wider field."""
        codes = []
        for table in self._root.tables(1):
            number = max(table.number(0, "b"), table.number(3, "i"))
            name = BUILTINS[number] if 0 <= number < len(BUILTINS) else f"builtin {number}"
            codes.append((table.text(1), True) if name == "CUSTOM" else (name, False))
        return codes

    @cached_property
    def _buffers(self) -> list[Table]:
        return self._root.tables(4)

    def _buffer(self, index: int) -> memoryview:
        """That of a model over 2 GB lies behind the tables."""
        if not (index or self._buffers):
            return memoryview(b"")
        table = item(self._buffers, index, "buffer")
        start = table.number(1, "Q")
        return self._file.part(start, table.number(2, "Q")) if start > 1 else table.data(0)

    def _subgraph(self, table: Table) -> Subgraph:
        tensors = [self._tensor(each) for each in table.tables(0)]
        operators = [self._operator(each) for each in table.tables(3)]
        graph = Subgraph(tensors, operators, table.integers(1), table.integers(2))
        used = [index for op in operators for index in op.inputs if index != ABSENT]
        made = [index for op in operators for index in op.outputs]
        for index in (*graph.inputs, *graph.outputs, *used, *made):
            item(tensors, index, "tensor")
        return graph

    def _tensor(self, table: Table) -> Tensor:
        name, shape, code = table.text(3), table.integers(0), table.number(1, "b")
        signature = table.integers(7)
        is_absurd = len(shape) > MAX_RANK or abs(math.prod(filter(None, shape))) > _MOST_ELEMENTS
        if is_absurd or min(shape, default=0) < -1:
            raise damaged(f"the tensor '{brief(name)}' has the shape {brief(list(shape))}")
        parameters = table.table(4)
        return Tensor(
            name,
            TYPES[code] if 0 <= code < len(TYPES) else f"number {code}",
            tuple(map(abs, shape)),
            signature if len(signature) == len(shape) else shape,
            self._buffer(table.number(2, "I")),
            scales=parameters.array(2, "f") if parameters else np.zeros(0, np.float32),
            zero_points=parameters.array(3, "q") if parameters else np.zeros(0, np.int64),
            axis=parameters.number(6, "i") if parameters else 0,
            is_variable=bool(table.number(5, "B")),
            sparsity=table.table(6),
            has_blocks=bool(parameters and parameters.number(4, "B")),
            is_external=bool(table.number(10, "I")),
        )

    def _operator(self, table: Table) -> Operator:
        name, is_custom = item(self._codes, table.number(0, "I"), "operator code")
        options = _options(table.table(4), table.number(3, "B"))
        options |= _options(table.table(12), SECOND_UNION + table.number(11, "B"))
        return Operator(
            name, is_custom, table.integers(1), table.integers(2), options, table.data(5)
        )


def _options(table: Table | None, number: int) -> dict[str, Any]:
    if table is None:
        return {}
    readers = {"list": table.integers, "text": table.text}
    return {
        name: readers[type](position) if type in readers else table.number(position, type, default)
        for position, name, type, default in option_fields(number)
    }
