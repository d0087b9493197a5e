"""`OpContext`: what is known about an operator before it runs. Shape functions work on it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..ir import elements
from ..ir.dtypes import BLOCK_LENGTH, DTYPES, F32, DType
from ..ir.graph import DYNAMIC, Operator, Shape, Tensor, TensorType
from ..ir.opkind import Operand
from ..ir.type_rows import ABSENT, Combination
from ..support.diagnostics import Refusal, brief

UNDEFINED = "TOSA leaves this undefined, and back ends differ; correct the inputs or the model"

_MOST_VALUES_READ = 1 << 16


def broken(condition: str, detail: str = "") -> Refusal:
    """`condition` is the requirement as a fixed sentence, and `detail` what this operator has."""
    return Refusal(f"{condition}; {detail}" if detail else condition, condition=condition)


def unpredictable(problem: str) -> Refusal:
    return Refusal(f"{problem}, so the result is unpredictable", UNDEFINED, "unpredictable")


def need(holds: object, condition: str, detail: str = "") -> None:
    """For the common operators, `raise broken(...)` saves making a detail that is not needed."""
    if not holds:
        raise broken(condition, detail)


def static_shape(tensor: Tensor) -> Shape:
    need(tensor.type.is_static, "the sizes must be known")
    return tensor.sizes


def spell(shape: Sequence[int] | None) -> str:
    if shape is None:
        return "unranked"
    return brief("[" + ", ".join("?" if size == DYNAMIC else str(size) for size in shape) + "]")


def merge(a: Shape | None, b: Shape | None, condition: str) -> Shape | None:
    """All that two descriptions of one shape say together."""
    if a is None or b is None or a == b:
        return b if a is None else a
    merged = [y if x == DYNAMIC else x for x, y in zip(a, b, strict=False)]
    if len(a) != len(b) or any(y not in (x, DYNAMIC) for x, y in zip(merged, b, strict=True)):
        raise broken(condition, f"{spell(a)} is not {spell(b)}")
    return tuple(merged)


def need_whole_blocks(type: TensorType) -> None:
    dtype, shape = type
    if dtype.category == "scaled" and shape is not None:
        whole = shape and (shape[-1] == DYNAMIC or shape[-1] % BLOCK_LENGTH == 0)
        need(whole, f"the last size must be a multiple of {BLOCK_LENGTH}", str(type))


def zero_point_type(dtype: DType) -> DType:
    return F32 if dtype.category == "scaled" else dtype


class OpContext:
    """A shape function reads `shapes`, `values()`, `sizes` and `attributes`. It raises a Refusal,
    or returns the shape that all results have, or a list with one for each. Where the signature
    gives the results' sizes by name, it fills in `sizes` instead.
    """

    def __init__(self, op: Operator, computed: Mapping[Tensor, Shape]) -> None:
        """`computed` has the values of shapes that are no constants, but follow from some."""
        self.op = op
        self.attributes = op.attributes
        self.operands, self.results = op.kind.signature(len(op.inputs), len(op.outputs))
        self.shapes = [tensor.type.shape for tensor in op.inputs]
        self.sizes: dict[str, int] = {}
        self.level_usage: list[tuple[str, int]] = []  # (a level's limit, how much of it is used)
        self.value: Shape | None = None  # of the result, if that is a shape
        self.draft_feature = ""  # what it does that only the 1.1 draft allows
        self._computed = computed

    def values(self, index: int) -> tuple[Any, ...] | None:
        tensor = self.op.inputs[index]
        (dtype, shape), data = tensor.type, tensor.data
        if data is None or (size := math.prod(shape or ())) > _MOST_VALUES_READ or not dtype.bits:
            return self._computed.get(tensor)
        return elements.unpack(dtype.element, data.read(), size)

    def parameter(self, name: str) -> tuple[Any, ...] | None:
        """An attribute or a constant operand: some operators come in both forms."""
        if name in self.attributes:
            return tuple(self.attributes[name])
        return self.values([operand.name for operand in self.operands].index(name))

    def use_level(self, limit: str, *amounts: int) -> None:
        self.level_usage += [(limit, amount) for amount in amounts]

    def combination(self, with_results: bool = True) -> Combination:
        """The operator's entry for each type column. Refuses tensors that disagree on one."""
        pairs = list(zip(self.operands, self.op.inputs, strict=True))
        pairs += zip(self.results, self.op.outputs, strict=True) if with_results else []
        chosen: dict[str, tuple[str, DType]] = {}
        for operand, tensor in pairs:
            if operand.element.isupper():
                other, wanted = chosen.setdefault(operand.element, (operand.name, tensor.dtype))
                wanted = zero_point_type(wanted) if operand.zero_point else wanted
                because = f", to go with {other}"
            else:
                wanted, because = DTYPES.get(operand.element, tensor.dtype), ""
            if tensor.dtype != wanted:
                message = f"{operand.name} is {tensor.dtype}, and must be {wanted}{because}"
                raise Refusal(message, condition=f"the type of {operand.name}")
        return tuple(
            chosen[column][1] if column in chosen else self.attributes.get(column, ABSENT)
            for column in self.op.kind.columns
        )

    def infer(self) -> list[Shape | None]:
        """Checks the operands, and gives the results' shapes as far as they follow from them."""
        for index, operand in enumerate(self.operands):
            if operand.sizes:
                self._bind(operand, self.shapes[index])
            elif operand.least_rank and self.shapes[index] == ():
                raise broken(f"{operand.name} must have rank 1 or more")
            if operand.zero_point:
                self._check_zero_point(index)
        found = self.op.kind.shape_function(self) if self.op.kind.shape_function else None
        if isinstance(found, list):
            return found
        return [self._by_name(result) if result.sizes else found for result in self.results]

    def check(self) -> list[Shape | None]:
        """As `infer`, and the declared results must agree. Gives what both say together."""
        shapes = self.infer().copy()
        for index, tensor in enumerate(self.op.outputs):
            if shapes[index] != tensor.type.shape:
                name = self.results[index].name
                condition = f"{name} must have the shape that follows from the operands"
                shapes[index] = merge(tensor.type.shape, shapes[index], condition)
        return shapes

    def _bind(self, operand: Operand, shape: Shape | None) -> None:
        wanted = self._by_name(operand)
        if shape != wanted:
            condition = f"{operand.name} must have the shape [{', '.join(operand.sizes or ())}]"
            wanted = merge(shape, wanted, condition) or ()
        self.sizes.update(zip(operand.sizes or (), wanted, strict=True))

    def _by_name(self, operand: Operand) -> Shape:
        sizes = operand.sizes or ()
        return tuple([int(n) if n.isdigit() else self.sizes.get(n, DYNAMIC) for n in sizes])

    def _check_zero_point(self, index: int) -> None:
        if self.op.inputs[index].dtype != "i8" and (values := self.values(index)) and values[0]:
            name = self.operands[index].name
            raise broken(f"{name} must be 0 for any type but i8", f"it is {values[0]}")
