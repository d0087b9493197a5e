"""Turns each variable into an input and an output, which the application copies across."""

from __future__ import annotations

from ..build.op_builder import OpBuilder
from ..ir.dtypes import BOOL, I8
from ..ir.graph import Block, Graph, Operator, State, Tensor
from ..ir.uses import variables_named
from ..ops.table import VARIABLE_READ, VARIABLE_WRITE, WHILE_LOOP
from ..support import nesting
from ..support.data import Data

Values = dict[str, Tensor]
"""What each variable holds at some point of a block."""


def make_state_explicit(graph: Graph) -> None:
    """A bool becomes an i8, which every NPU can take and give."""
    main, values = graph.main, Values()
    for symbol, variable in graph.variables.items():
        dtype, size = I8 if variable.dtype is BOOL else variable.dtype, variable.type.size
        data = variable.data or Data.of(bytes(dtype.nbytes(size)))  # TOSA allows any value
        graph.state.append(State(symbol, Tensor(variable.type._replace(dtype=dtype), data)))
        values[symbol] = Tensor(graph.state[-1].initial.type)
        main.inputs = [*main.inputs, values[symbol]]
    firsts = dict(values)
    entry = OpBuilder([], main.origin)
    for symbol, variable in graph.variables.items():
        values[symbol] = entry.cast(values[symbol], variable.dtype)
    main.operators = entry.operators + main.operators
    nesting.run(_thread(main, values))
    leaving = OpBuilder(main.operators, main.origin)
    finals = [leaving.cast(values[symbol], first.dtype) for symbol, first in firsts.items()]
    main.outputs = main.outputs + finals
    for first, final in zip(firsts.values(), finals, strict=True):
        if final in graph.quantization:
            graph.quantization[first] = graph.quantization[final]
    graph.variables = {}


def _thread(block: Block, values: Values) -> nesting.Task:
    """Replaces the reads and the writes. `values` is then what the block leaves."""
    replaced: dict[Tensor, Tensor] = {}
    kept = []
    for op in block.operators:
        if op.kind is WHILE_LOOP and variables_named(op.regions[0].operators, VARIABLE_WRITE):
            kept += _rotate(op)
        kept.append(op)
    block.operators = []
    for op in kept:
        op.inputs = [replaced.get(tensor, tensor) for tensor in op.inputs]
        if op.kind is VARIABLE_READ:
            replaced[op.outputs[0]] = values[op.attributes["name"]]
        elif op.kind is VARIABLE_WRITE:
            values[op.attributes["name"]] = op.inputs[0]
        else:
            block.operators.append(op)
            if op.regions:
                yield _pass_through(op, values)
    block.outputs = [replaced.get(tensor, tensor) for tensor in block.outputs]


def _pass_through(op: Operator, values: Values) -> nesting.Task:
    """The variables that its regions use become operands. A branch gives those that it writes."""
    used = variables_named([op], VARIABLE_READ, VARIABLE_WRITE)
    given = used if op.kind is WHILE_LOOP else variables_named([op], VARIABLE_WRITE)
    op.inputs = op.inputs + [values[symbol] for symbol in used]
    for region in op.regions:
        inner = {symbol: Tensor(values[symbol].type) for symbol in used}
        region.inputs = region.inputs + list(inner.values())
        yield _thread(region, inner)
        if op.kind is not WHILE_LOOP or region is op.regions[1]:
            region.outputs = region.outputs + [inner[symbol] for symbol in given]
    values.update((symbol, Tensor(values[symbol].type)) for symbol in given)
    op.outputs = op.outputs + [values[symbol] for symbol in given]


def _rotate(loop: Operator) -> list[Operator]:
    """A condition gives no values, so it runs before the loop and after the body instead.

    The loop then carries its verdict. Gives the operators that go before the loop.
    """
    condition, body = loop.regions

    def verdict(arguments: list[Tensor], operators: list[Operator]) -> Tensor:
        twins = dict(zip(condition.inputs, arguments, strict=True))
        operators += [op.clone(twins) for op in condition.operators]
        return twins[condition.outputs[0]]

    before: list[Operator] = []
    loop.inputs = [*loop.inputs, verdict(loop.inputs, before)]
    body.outputs = [*body.outputs, verdict(body.outputs, body.operators)]
    flags = [Tensor(condition.outputs[0].type) for _ in range(3)]
    condition.inputs, condition.operators = [*condition.inputs, flags[0]], []
    condition.outputs = flags[:1]
    body.inputs, loop.outputs = [*body.inputs, flags[1]], [*loop.outputs, flags[2]]
    return before
