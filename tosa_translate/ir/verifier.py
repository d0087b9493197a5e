"""Checks that a graph is well formed. Whether it is valid TOSA is for `passes/validate`."""

from __future__ import annotations

from ..support import nesting
from ..support.diagnostics import NOWHERE, Report, brief
from .dtypes import BLOCK_LENGTH
from .graph import Block, Graph, Operator, Tensor


def verify(graph: Graph, report: Report) -> None:
    """Each tensor is defined once and before its uses, and exactly the constants have data."""
    defined: set[Tensor] = set()
    visible: set[Tensor] = set()

    def error(origin: int, tensor: Tensor, problem: str, help: str) -> None:
        name = f"'{brief(tensor.name)}'" if tensor.name else "with no name"
        report.error(origin, f"the tensor {name} ({tensor.type}) {problem}", help)

    def define(origin: int, tensors: list[Tensor], *, constant: bool = False) -> None:
        for tensor in tensors:
            if tensor in defined:
                help = "a tensor is one input, or one result of one operator that is listed once"
                error(origin, tensor, "is defined twice", help)
            elif constant:
                check_data(origin, tensor)
            elif tensor.is_constant:
                help = "only the result of a const has data; use a new tensor for the constant"
                error(origin, tensor, "has data, but is no constant", help)
            defined.add(tensor)
            visible.add(tensor)

    def check_data(origin: int, tensor: Tensor) -> None:
        help = "make a constant of the new type and shape with Builder.const"
        if tensor.data is None or not tensor.type.is_static:
            error(origin, tensor, "is a constant, and needs data and a fixed shape", help)
            return
        size, scales = tensor.type.size, tensor.scale_data.nbytes if tensor.scale_data else 0
        if tensor.data.nbytes != (wanted := tensor.dtype.nbytes(size)):
            error(origin, tensor, f"has {tensor.data.nbytes} bytes of data, not {wanted}", help)
        elif scales != (wanted := size // BLOCK_LENGTH * (tensor.dtype.category == "scaled")):
            error(origin, tensor, f"has {scales} scales, not {wanted}", help)

    def use(origin: int, tensors: list[Tensor]) -> None:
        for tensor in tensors:
            if tensor not in visible:
                help = "make it an input, put its producer before this use, or use another tensor"
                error(origin, tensor, "is used, but nothing before this use defines it", help)

    def visit(block: Block) -> nesting.Task:
        define(block.origin, block.inputs)
        for op in block.operators:
            use(op.origin, op.inputs)
            yield from map(visit, op.regions)
            define(op.origin, op.outputs, constant=_holds_data(op))
        use(block.origin, block.outputs)
        visible.difference_update(block.inputs, *(op.outputs for op in block.operators))

    for symbol, variable in graph.variables.items():
        origin = graph.origins.of_variable.get(symbol, NOWHERE)
        define(origin, [variable], constant=variable.is_constant)
    visible.clear()  # a variable is reached by its symbol, and is no operand
    nesting.run(visit(graph.main))


def _holds_data(op: Operator) -> bool:
    """A constant of a type that TOSA lacks has none. It is reported if it is ever used."""
    return op.kind.traits.constant and all(tensor.dtype.bits for tensor in op.outputs)
