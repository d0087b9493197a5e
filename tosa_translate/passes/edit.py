"""One walk that applies patterns, for the passes of a plain translation. It needs no use index."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ..ir import elements
from ..ir.dtypes import SHAPE, DType
from ..ir.graph import Block, Graph, Operator, Shape, Tensor, TensorType
from ..ir.opkind import OpKind
from ..ops.table import BROKEN, CONST, OPS, REINTERPRET, constant_operator
from ..support import nesting
from ..support.data import Data
from ..support.diagnostics import Refusal, Report

_SMALL = 256  # bytes

P = TypeVar("P")


class Edit:
    """The block being rebuilt. `op` is the operator that the patterns are looking at."""

    op: Operator

    def __init__(self, report: Report) -> None:
        self._report = report
        self.operators: list[Operator] = []
        self.following: list[Operator] = []
        self._constants: dict[tuple[TensorType, bytes], Tensor] = {}
        self._looked_at = 0

    def warn(self, message: str, help: str = "") -> None:
        self._report.warning(self.op.origin, f"{subject(self.op.kind)}: {message}", help)

    def constant(self, dtype: DType, values: Sequence[float], shape: Shape | None = None) -> Tensor:
        """An equal constant that the block has already serves again."""
        if not dtype.bits:
            raise Refusal(f"TOSA has no type {dtype}")
        key = (
            TensorType(dtype, (len(values),) if shape is None else shape),
            elements.pack(dtype, values),
        )
        for op in self.operators[self._looked_at :]:
            for tensor in op.outputs:
                if tensor.data and tensor.data.nbytes <= _SMALL and not tensor.scale_data:
                    self._constants.setdefault((tensor.type, tensor.data.read()), tensor)
        self._looked_at = len(self.operators)
        if key not in self._constants:
            self._constants[key] = tensor = Tensor(key[0], Data.of(key[1]))
            self.operators.append(constant_operator(tensor, self.op.origin))
        return self._constants[key]

    def shape(self, values: Sequence[int]) -> Tensor:
        return self.constant(SHAPE, values)

    def scalar_like(self, tensor: Tensor, value: float) -> Tensor:
        """A constant that broadcasts against `tensor`."""
        return self.constant(tensor.dtype, [value], (1,) * len(tensor.shape or ()))

    def reinterpreted(self, tensor: Tensor, dtype: DType) -> Tensor:
        """The same bits, with or without a sign."""
        result = Tensor(TensorType(dtype, tensor.shape))
        self.operators.append(Operator(REINTERPRET, [tensor], [result], origin=self.op.origin))
        return result

    def before(
        self, name: str, inputs: list[Tensor], type: TensorType, **attributes: Any
    ) -> Tensor:
        """A new operator ahead of `op`. Gives its result."""
        result = Tensor(type)
        self.operators.append(Operator(OPS[name], inputs, [result], attributes, self.op.origin))
        return result

    def after(self, name: str, more: list[Tensor], type: TensorType, **attributes: Any) -> None:
        """`op` now gives a `type`. A new operator makes the old result of that and `more`."""
        old, self.op.outputs = self.op.outputs, [Tensor(type)]
        inputs = [*self.op.outputs, *more]
        self.following.insert(0, Operator(OPS[name], inputs, old, attributes, self.op.origin))

    def reshaped(self, tensor: Tensor, shape: Shape) -> Tensor:
        type = TensorType(tensor.dtype, shape)
        if tensor.data is None or tensor.scale_data is not None:
            return self.before("reshape", [tensor, self.shape(shape)], type)
        if tensor.type.size == 1 and tensor.dtype.bits:
            value = elements.unpack(tensor.dtype, tensor.data.read(), 1)
            if value[0] == value[0]:  # a NaN's payload would not survive as a Python float
                return self.constant(tensor.dtype, value, shape)
        result = Tensor(type, tensor.data)
        self.operators.append(constant_operator(result, self.op.origin))
        return result


Pattern = Callable[[Operator, Edit], None]


def set_attributes(op: Operator, *dropped: str, **added: Any) -> None:
    op.attributes = {k: v for k, v in op.attributes.items() if k not in dropped} | added


def pattern_table(rows: Iterable[tuple[P, Iterable[str]]]) -> dict[str, list[P]]:
    """Turns rows of a pattern and its operators into each operator's patterns, in order."""
    table: dict[str, list[P]] = {}
    for pattern, kinds in rows:
        for kind in kinds:
            table.setdefault(kind, []).append(pattern)
    return table


def subject(kind: OpKind) -> str:
    return f"tosa.{kind}"


def rewrite(
    graph: Graph,
    report: Report,
    patterns: Mapping[str, Sequence[Pattern]],
    enter: Callable[[Operator], None] | None = None,
) -> None:
    """Visits operators in the order of execution. `enter` sees each before its regions."""

    def visit(block: Block) -> nesting.Task:
        edit = Edit(report)
        keep, following = edit.operators.append, edit.following
        for op in block.operators:
            if op.regions:
                if enter and op.kind is not BROKEN:
                    enter(op)
                yield from map(visit, op.regions)
            if applicable := patterns.get(op.kind):
                edit.op, kind = op, op.kind
                try:
                    for pattern in applicable:
                        pattern(op, edit)
                except Refusal as refusal:
                    report.refuse(op.origin, subject(kind), refusal)
                    op.kind = BROKEN
            keep(op)
            if following:
                edit.operators += following
                following.clear()
        block.operators = edit.operators

    nesting.run(visit(graph.main))


def constants_behind(graph: Graph) -> dict[Tensor, Tensor]:
    """For each constant and each mere copy of one, that constant."""
    behind: dict[Tensor, Tensor] = {}
    for op in graph.walk():
        if op.kind is CONST:
            behind[op.outputs[0]] = op.outputs[0]
        elif op.kind.traits.repeats_input and op.inputs[0] in behind:
            behind[op.outputs[0]] = behind[op.inputs[0]]
    return behind


def tensors(blocks: Sequence[Block]) -> list[Tensor]:
    """Every tensor that the blocks define."""
    results = [tensor for block in blocks for op in block.operators for tensor in op.outputs]
    return [tensor for block in blocks for tensor in block.inputs] + results
