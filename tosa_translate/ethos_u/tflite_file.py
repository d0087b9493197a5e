"""Reads the .tflite file that Vela writes: one operator, and a plan of the memory."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from ..formats.tflite.checked_tables import damaged, item
from ..formats.tflite.model import Model, Operator, Tensor
from ..formats.tflite.tflite_schema import NPU_OPERATOR
from ..ir.dtypes import BOOL, DTYPES
from ..ir.graph import TensorType
from ..support.diagnostics import Place, Refusal, brief, failure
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

_TYPES = {"bool": BOOL} | {
    dtype.numpy: dtype
    for dtype in map(DTYPES.__getitem__, ["i8", "i16", "i32", "i64", "ui8", "ui16", "ui32"])
}
MEMORY_PLAN = "OfflineMemoryAllocation"
_PLAN_HEADER_WORDS = 3
_MOST_LISTED = 5


def read_tflite(source: Source) -> CompiledModel:
    try:
        return _Reader(source).model()
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.file = source, Model(memoryview(source.content))
        self.graph = item(self.file.subgraphs, 0, "subgraph")

    def model(self) -> CompiledModel:
        operator = self._npu_operator()
        operands, results = operator.inputs, operator.outputs
        stream, constants, scratch, fast = (item(operands, i, "operand") for i in range(4))
        payload, plan = self._content(stream), self._memory_plan()
        regions = (INPUTS, OUTPUTS) if read_header(payload).has_separate_io else (SCRATCH, SCRATCH)
        base = max(item(plan, scratch, "offset of tensor"), 0)

        def placed(index: int, region: int) -> Placement:
            offset = item(plan, index, "offset of tensor")
            if offset < 0 and region != SCRATCH:
                help = "compile the model without --separate-io-regions"
                raise Refusal(f"Vela has given tensor {index} no place in memory", help)
            if offset < 0:
                raise damaged(f"tensor {index} has no place in memory")
            return self._placement(index, region, offset - base * (region == SCRATCH))

        used = {index for index in operands if item(plan, index, "offset of tensor") >= 0}
        inputs = [
            placed(index, regions[0]) if index in used else self._placement(index, None, 0)
            for index in self.graph.inputs
        ]
        for index in set(self.graph.outputs) - {*operands, *results}:
            name = brief(self._tensor(index).name)
            raise Refusal(f"the NPU does not compute the output '{name}'", COMPILE_AGAIN)
        outputs = [placed(index, regions[index in results]) for index in self.graph.outputs]
        variables = [placed(i, SCRATCH) for i in operands[4:] if self._tensor(i).is_variable]
        sizes = {SCRATCH: self._type(scratch).size, FAST_SCRATCH: self._type(fast).size}
        placements = inputs, outputs, variables
        return CompiledModel(
            self.source.name, payload, self._content(constants), sizes, *placements
        )

    def _npu_operator(self) -> Operator:
        operators = self.graph.operators
        on_cpu = [index for index, op in enumerate(operators) if op.name != NPU_OPERATOR]
        if on_cpu:
            listed = [self._described(i, operators[i]) for i in on_cpu[:_MOST_LISTED]]
            more = f", and {len(on_cpu) - len(listed)} more" * (len(on_cpu) > len(listed))
            help = "the simulator runs only the NPU; vela --show-cpu-operations says why it is left"
            raise Refusal(f"Vela left to the CPU: {', '.join(listed)}{more}", help)
        if len(operators) != 1:
            message = f"it has {len(operators)} Ethos-U operators, and the simulator runs one"
            raise Refusal(message, COMPILE_AGAIN)
        return operators[0]

    def _described(self, index: int, operator: Operator) -> str:
        results = [f", for {brief(self._tensor(i).name)!r}" for i in operator.outputs[:1]]
        return f"operator {index} ({brief(operator.name)}{''.join(results)})"

    def _memory_plan(self) -> Sequence[int]:
        """The offset of each tensor in the arena."""
        if (content := self.file.metadata.get(MEMORY_PLAN)) is None:
            raise Refusal(f"it lacks the metadata {MEMORY_PLAN}, which Vela writes", COMPILE_AGAIN)
        return struct.unpack_from(f"<{len(content) // 4}i", content)[_PLAN_HEADER_WORDS:]

    def _tensor(self, index: int) -> Tensor:
        return item(self.graph.tensors, index, "tensor")

    def _content(self, index: int) -> bytes:
        return bytes(self._tensor(index).data)

    def _type(self, index: int) -> TensorType:
        if (tensor := self._tensor(index)).type not in _TYPES:
            raise damaged(f"the tensor '{brief(tensor.name)}' has a type that no NPU has")
        return TensorType(_TYPES[tensor.type], tensor.shape)

    def _placement(self, index: int, region: int | None, offset: int) -> Placement:
        tensor, type = self._tensor(index), self._type(index)
        is_scalar = type.shape == (1,)  # as Vela declares one
        name = tensor.name or None
        return Placement(type, region, offset, name, tensor.quantization, not is_scalar)
