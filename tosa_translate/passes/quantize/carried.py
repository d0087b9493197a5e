"""A variable is quantized as an input and an output that are fed back, and is then made again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...build.op_builder import OpBuilder
from ...ir.graph import Graph, State, Tensor
from ...ir.packing import Array, numpy_dtype, pack
from ...support.data import Data
from ..explicit_state import make_state_explicit
from .encoding import Encoding


class Carried(NamedTuple):
    """An output whose values an input has in the next run. The two get one encoding."""

    input: int
    output: int
    initial: Array
    variable: str | None = None  # the symbol, unless the two are the model's own


def expose_state(graph: Graph) -> list[Carried]:
    """Those that the user has declared, and then the variables, which become the last ports."""
    found = []
    for pair in graph.feedback:
        source = graph.inputs[pair.input]
        initial = np.full(source.sizes, pair.initial, numpy_dtype(source.dtype))
        found.append(Carried(pair.input, pair.output, initial))
    if graph.variables:
        known, inputs, outputs = len(graph.state), len(graph.inputs), len(graph.outputs)
        make_state_explicit(graph)
        added: list[State] = graph.state[known:]
        del graph.state[known:]
        for index, (symbol, constant) in enumerate(added):
            found.append(Carried(inputs + index, outputs + index, constant.numpy(), symbol))
    return found


def restore_variables(graph: Graph, carried: list[Carried]) -> None:
    """In the integer graph."""
    main = graph.main
    entry, leaving = OpBuilder([], main.origin), OpBuilder(main.operators, main.origin)
    variables = {each.variable: each for each in carried if each.variable is not None}
    for symbol, each in variables.items():
        source, values = main.inputs[each.input], each.initial
        if known := graph.quantization.get(source):
            values = Encoding(source.dtype, known.scale, known.zero_point).quantize(values)
        graph.variables[symbol] = Tensor(source.type, Data.of(pack(source.dtype, values)))
        entry.create("variable_read", result=source, name=symbol)
        leaving.write_variable(symbol, main.outputs[each.output])
    if count := len(variables):
        main.inputs, main.outputs = main.inputs[:-count], main.outputs[:-count]
        main.operators = entry.operators + main.operators
