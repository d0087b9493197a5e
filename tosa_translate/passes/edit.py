"""What the rewriting passes share: a walk that applies rules, and the edits that they make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .. import elements, nesting
from ..data import Data
from ..dtypes import SHAPE, DType
from ..errors import Refusal, Report
from ..graph import Block, Graph, Operator, Shape, Tensor, TensorType
from ..ops.kinds import OpKind
from ..ops.table import BROKEN, CONST, CONST_SHAPE, OPS

_SMALL = 256  # bytes


class Edit:
    """The block being rebuilt. `op` is the operator that the rules are looking at."""

    op: Operator

    def __init__(self) -> None:
        self.operators: list[Operator] = []
        self.following: list[Operator] = []
        self._constants: dict[tuple[TensorType, bytes], Tensor] = {}
        self._looked_at = 0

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


Rule = Callable[[Operator, Edit], None]


def constant_operator(tensor: Tensor, origin: int) -> Operator:
    return Operator(CONST_SHAPE if tensor.dtype is SHAPE else CONST, [], [tensor], origin=origin)


def set_attributes(op: Operator, *dropped: str, **added: Any) -> None:
    op.attributes = {k: v for k, v in op.attributes.items() if k not in dropped} | added


def rule_table(rows: Iterable[tuple[Rule, Iterable[str]]]) -> dict[str, list[Rule]]:
    """From rules and the operators of each, to operators and the rules of each, in order."""
    table: dict[str, list[Rule]] = {}
    for rule, kinds in rows:
        for kind in kinds:
            table.setdefault(kind, []).append(rule)
    return table


def subject(kind: OpKind) -> str:
    return f"tosa.{kind}"


def rewrite(
    graph: Graph,
    report: Report,
    rules: Mapping[str, Sequence[Rule]],
    enter: Callable[[Operator], None] | None = None,
) -> None:
    """Applies the rules in the order of execution. `enter` sees an operator before its regions."""

    def visit(block: Block) -> nesting.Task:
        edit = Edit()
        keep, following = edit.operators.append, edit.following
        for op in block.operators:
            if op.regions:
                if enter and op.kind is not BROKEN:
                    enter(op)
                yield from map(visit, op.regions)
            if applicable := rules.get(op.kind):
                edit.op, kind = op, op.kind
                try:
                    for rule in applicable:
                        rule(op, edit)
                except Refusal as refusal:
                    report.refuse(op.origin, subject(kind), refusal)
                    op.kind = BROKEN
            keep(op)
            if following:
                edit.operators += following
                following.clear()
        block.operators = edit.operators

    nesting.run(visit(graph.main))


COPYING = ("reshape", "identity", "tile")
"""The operators whose result has the values of their first operand, and no others."""


def constants_behind(graph: Graph) -> dict[Tensor, Tensor]:
    """For each constant and each mere copy of one, that constant."""
    behind: dict[Tensor, Tensor] = {}
    for op in graph.walk():
        if op.kind is CONST:
            behind[op.outputs[0]] = op.outputs[0]
        elif op.kind in COPYING and op.inputs[0] in behind:
            behind[op.outputs[0]] = behind[op.inputs[0]]
    return behind


def tensors(blocks: Sequence[Block]) -> list[Tensor]:
    """Every tensor that the blocks define."""
    results = [tensor for block in blocks for op in block.operators for tensor in op.outputs]
    return [tensor for block in blocks for tensor in block.inputs] + results
