"""Reads the .tflite file that Vela writes: one operator, and a plan of the memory."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from ..ir.dtypes import DTYPES
from ..ir.graph import Quantization, TensorType
from ..support.diagnostics import Place, Refusal, brief, failure
from ..support.limits import MAX_RANK
from ..support.source import Source
from .compiled import (
    COMPILE_AGAIN,
    FAST_SCRATCH,
    INPUTS,
    OUTPUTS,
    SCRATCH,
    CompiledModel,
    Placement,
)
from .stream import read_header

_TYPES = {2: "i32", 3: "ui8", 4: "i64", 6: "bool", 7: "i16", 9: "i8", 15: "ui32", 16: "ui16"}
_NPU_OPERATOR = "ethos-u"
_MEMORY_PLAN = "OfflineMemoryAllocation"
_PLAN_HEADER_WORDS = 3
_MOST_LISTED = 5


class _Table:
    """A flatbuffer's table. A field is known by its number in TFLite's schema."""

    def __init__(self, content: Any, reference: int) -> None:
        self._content = content
        self.position = self._followed(reference)

    def number(self, field: int, code: str) -> int:
        at = self._field(field)
        return int(self._unpack(code, at)[0]) if at else 0

    def numbers(self, field: int, code: str) -> Sequence[Any]:
        start, count = self._vector(field, struct.calcsize(code))
        return self._unpack(f"{count}{code}", start)

    def data(self, field: int) -> bytes:
        start, count = self._vector(field, 1)
        return bytes(self._content[start : start + count])

    def text(self, field: int) -> str:
        return self.data(field).decode(errors="replace")

    def table(self, field: int) -> _Table | None:
        at = self._field(field)
        return _Table(self._content, at) if at else None

    def tables(self, field: int) -> list[_Table]:
        start, count = self._vector(field, 4)
        return [_Table(self._content, start + 4 * index) for index in range(count)]

    def _field(self, field: int) -> int:
        """Its position, or 0 if it is absent."""
        layout = self.position - self._unpack("i", self.position)[0]
        if 4 + 2 * field >= self._unpack("H", layout)[0]:
            return 0
        offset = self._unpack("H", layout + 4 + 2 * field)[0]
        return self.position + offset if offset else 0

    def _vector(self, field: int, width: int) -> tuple[int, int]:
        if not (at := self._field(field)):
            return 0, 0
        start = self._followed(at) + 4
        count = self._unpack("I", start - 4)[0]
        self._check(start, count * width)
        return start, count

    def _followed(self, reference: int) -> int:
        return reference + int(self._unpack("I", reference)[0])

    def _unpack(self, code: str, position: int) -> tuple[Any, ...]:
        self._check(position, struct.calcsize(f"<{code}"))
        return struct.unpack_from(f"<{code}", self._content, position)

    def _check(self, position: int, length: int) -> None:
        if position < 0 or position + length > len(self._content):
            raise _damaged(f"it refers to byte {position + length}, and has {len(self._content)}")


def _damaged(how: str) -> Refusal:
    return Refusal(f"the file is damaged or truncated: {how}", COMPILE_AGAIN)


def _item(items: Sequence[Any], index: int, what: str) -> Any:
    if not 0 <= index < len(items):
        raise _damaged(f"there is no {what} {index}")
    return items[index]


def read_tflite(source: Source) -> CompiledModel:
    try:
        return _Reader(source).model()
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.root = source, _Table(source.content, 0)
        self.graph: _Table = _item(self.root.tables(2), 0, "subgraph")
        self.tensors, self.buffers = self.graph.tables(0), self.root.tables(4)

    def model(self) -> CompiledModel:
        operator = self._npu_operator()
        operands, results = operator.numbers(1, "i"), operator.numbers(2, "i")
        stream, constants, scratch, fast = (_item(operands, i, "operand") for i in range(4))
        payload, plan = self._content(stream), self._memory_plan()
        regions = (INPUTS, OUTPUTS) if read_header(payload).has_separate_io else (SCRATCH, SCRATCH)
        base = max(_item(plan, scratch, "offset of tensor"), 0)

        def placed(index: int, region: int) -> Placement:
            offset = _item(plan, index, "offset of tensor")
            if offset < 0 and region != SCRATCH:
                help = "compile the model without --separate-io-regions"
                raise Refusal(f"Vela has given tensor {index} no place in memory", help)
            if offset < 0:
                raise _damaged(f"tensor {index} has no place in memory")
            return self._placement(index, region, offset - base * (region == SCRATCH))

        used = {index for index in operands if _item(plan, index, "offset of tensor") >= 0}
        inputs = [
            placed(index, regions[0]) if index in used else self._placement(index, None, 0)
            for index in self.graph.numbers(1, "i")
        ]
        for index in set(self.graph.numbers(2, "i")) - {*operands, *results}:
            name = brief(self._tensor(index).text(3))
            raise Refusal(f"the NPU does not compute the output '{name}'", COMPILE_AGAIN)
        outputs = [placed(index, regions[index in results]) for index in self.graph.numbers(2, "i")]
        variables = [placed(i, SCRATCH) for i in operands[4:] if self._tensor(i).number(5, "B")]
        sizes = {SCRATCH: self._type(scratch).size, FAST_SCRATCH: self._type(fast).size}
        placements = inputs, outputs, variables
        return CompiledModel(
            self.source.name, payload, self._content(constants), sizes, *placements
        )

    def _npu_operator(self) -> _Table:
        codes, operators = self.root.tables(1), self.graph.tables(3)
        kinds = [_item(codes, op.number(0, "I"), "operator code") for op in operators]
        on_cpu = [index for index, kind in enumerate(kinds) if kind.text(1) != _NPU_OPERATOR]
        if len(on_cpu) == len(operators):
            message = "this .tflite file has no Ethos-U operator, so it all runs on the CPU"
            raise Refusal(message, "compile it with Vela, and run the file that Vela writes")
        if on_cpu:
            listed = [self._described(i, operators[i], kinds[i]) for i in on_cpu[:_MOST_LISTED]]
            more = f", and {len(on_cpu) - len(listed)} more" * (len(on_cpu) > len(listed))
            help = "the simulator runs only the NPU; vela --show-cpu-operations says why it is left"
            raise Refusal(f"Vela left to the CPU: {', '.join(listed)}{more}", help)
        if len(operators) > 1:
            message = f"it has {len(operators)} Ethos-U operators, and the simulator runs one"
            raise Refusal(message, COMPILE_AGAIN)
        return operators[0]

    def _described(self, index: int, operator: _Table, kind: _Table) -> str:
        name = kind.text(1) or _builtin_name(max(kind.number(0, "b"), kind.number(3, "i")))
        results = [self._tensor(i).text(3) for i in operator.numbers(2, "i")[:1]]
        return f"operator {index} ({brief(name)}{''.join(f', for {brief(r)!r}' for r in results)})"

    def _memory_plan(self) -> Sequence[int]:
        """The offset of each tensor in the arena."""
        for entry in self.root.tables(6):
            if entry.text(0) == _MEMORY_PLAN:
                content = _item(self.buffers, entry.number(1, "I"), "buffer").data(0)
                return struct.unpack_from(f"<{len(content) // 4}i", content)[_PLAN_HEADER_WORDS:]
        raise Refusal(f"it lacks the metadata {_MEMORY_PLAN}, which Vela writes", COMPILE_AGAIN)

    def _tensor(self, index: int) -> _Table:
        tensor: _Table = _item(self.tensors, index, "tensor")
        return tensor

    def _content(self, index: int) -> bytes:
        buffer: _Table = _item(self.buffers, self._tensor(index).number(2, "I"), "buffer")
        start, size = buffer.number(1, "Q"), buffer.number(2, "Q")  # of one behind the tables
        return bytes(self.source.content[start : start + size]) if start > 1 else buffer.data(0)

    def _type(self, index: int) -> TensorType:
        tensor = self._tensor(index)
        code, shape = tensor.number(1, "b"), tuple(tensor.numbers(0, "i"))
        if code not in _TYPES or len(shape) > MAX_RANK or min(shape, default=0) < 0:
            raise _damaged(f"the tensor '{brief(tensor.text(3))}' has a type that no NPU has")
        return TensorType(DTYPES[_TYPES[code]], shape)

    def _placement(self, index: int, region: int | None, offset: int) -> Placement:
        tensor, type = self._tensor(index), self._type(index)
        quantization = None
        if parameters := tensor.table(4):
            scales, zero_points = parameters.numbers(2, "f"), parameters.numbers(3, "q")
            if len(scales) == len(zero_points) == 1 and scales[0] > 0:
                is_unsigned = type.dtype.category == "unsigned"
                quantization = Quantization(scales[0], zero_points[0], is_unsigned)
        is_scalar = type.shape == (1,)  # as Vela declares one
        return Placement(type, region, offset, tensor.text(3) or None, quantization, not is_scalar)


def _builtin_name(code: int) -> str:
    try:
        from ethosu.vela.tflite.BuiltinOperator import BuiltinOperator
    except ImportError:
        return f"builtin {code}"
    names = (name for name, value in vars(BuiltinOperator).items() if value == code)
    return next(names, f"builtin {code}")
