"""`Interpreter`: runs a graph's blocks, step by step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ..ir.graph import Block, Graph, Operator, Tensor
from ..ir.packing import Array
from ..ops.context import merge, need
from ..ops.table import COND_IF
from ..support import nesting
from ..support.diagnostics import Refusal
from .checks import located
from .kernels.control import CustomFunctions, Variables, check_array
from .schedule import Planner
from .storage import keep_freed_memory, read_only
from .straight_line import StraightLine, straight_line

Observer = Callable[[Operator | None, Tensor, Array], object]
"""Sees each input of the graph (with no operator) and each result but those of `const` operators,
in the order of execution. It may keep the arrays, and must not change them.
"""

_OFTEN = 16  # runs of a block, after which it is worth the time to make one function of it


class Interpreter:
    """Prepares a graph once, and runs it many times. The graph must not change meanwhile.

    `max_iterations` bounds each execution of a loop. A `frugal` one is slower: it keeps no weights
    in the form in which they are multiplied.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        custom: CustomFunctions | None = None,
        max_iterations: int | None = None,
        frugal: bool = False,
    ) -> None:
        self.graph, self.max_iterations, self._frugal = graph, max_iterations, frugal
        self._custom, self.variables = custom or {}, Variables(graph)
        self._blocks: _Blocks | None = None
        keep_freed_memory()

    def reset(self) -> None:
        """Gives the variables their initial values."""
        self.variables.values.clear()

    def run(self, inputs: Sequence[Array], observe: Observer | None = None) -> list[Array]:
        """The outputs, as new arrays. Raises a `TranslationError` at the operator that fails."""
        graph, observed = self.graph, observe is not None
        arrays = self._checked(inputs)
        if self._blocks is None or self._blocks.planner.observed != observed:
            planner = Planner(graph, self.variables, self._custom, observed, self._frugal)
            self._blocks = _Blocks(planner)
        if observe:
            for tensor, array in zip(graph.inputs, arrays, strict=True):
                observe(None, tensor, array)
        with np.errstate(all="ignore"):
            nesting.run(_Run(self._blocks, observe, self.max_iterations).block(graph.main, arrays))
        return [array.copy() for array in arrays]

    def _checked(self, inputs: Sequence[Array]) -> list[Array]:
        arrays, tensors = [read_only(np.asarray(array)) for array in inputs], self.graph.inputs
        try:
            need(
                len(arrays) == len(tensors),
                f"the graph takes {len(tensors)} inputs",
                f"it got {len(arrays)}",
            )
            for index, (array, tensor) in enumerate(zip(arrays, tensors, strict=True)):
                check_array(array, tensor, f"input {index}")
        except Refusal as refusal:
            raise located(self.graph, self.graph.main, refusal) from None
        return arrays


class _Blocks:
    """What outlasts one execution: the plans, and the functions of the blocks that run often."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.functions: dict[Block, StraightLine | None] = {}
        self._runs = Counter[Block]()

    def count_run(self, block: Block) -> None:
        self._runs[block] += 1
        if self._runs[block] == _OFTEN and not self.planner.observed:
            plan = self.planner.plan(block)
            self.functions[block] = straight_line(self.planner.graph, block, plan)


class _Run:
    """One execution of a graph. Its methods replace the arguments in `arrays` by the results."""

    def __init__(
        self, blocks: _Blocks, observe: Observer | None, max_iterations: int | None
    ) -> None:
        self.blocks, self.planner = blocks, blocks.planner
        self.observe, self.max_iterations = observe, max_iterations
        self.values: dict[Tensor, Array] = {}

    def block(self, block: Block, arrays: list[Array]) -> nesting.Task:
        if whole := self.blocks.functions.get(block):
            arrays[:] = whole(*arrays)
            return
        (constants, steps), values, observe = self.planner.plan(block), self.values, self.observe
        values.update(constants)
        values.update(zip(block.inputs, arrays, strict=True))
        value_of = values.__getitem__
        for step in steps:
            op, function = step.op, step.function
            if function is None:
                results = list(map(value_of, step.inputs))
                yield self.branch(op, results) if op.kind is COND_IF else self.loop(op, results)
                values.update(zip(op.outputs, results, strict=True))
            else:
                try:
                    results = function(*map(value_of, step.inputs))
                except (Refusal, MemoryError) as fault:
                    raise located(self.planner.graph, op, fault) from None
                if len(op.outputs) == 1:
                    values[op.outputs[0]] = results
                else:
                    values.update(zip(op.outputs, results, strict=True))
            if observe:
                for tensor in op.outputs:
                    observe(op, tensor, values[tensor])
            for tensor in step.freed:
                del values[tensor]
        arrays[:] = [values[tensor] for tensor in block.outputs]
        self.blocks.count_run(block)

    def branch(self, op: Operator, arrays: list[Array]) -> nesting.Task:
        region = op.regions[0 if self._holds(op, arrays.pop(0)) else 1]
        self._check(op, arrays, region.inputs)
        yield self.block(region, arrays)
        self._check(op, arrays, op.outputs)

    def loop(self, op: Operator, arrays: list[Array]) -> nesting.Task:
        condition, body = op.regions
        iterations, functions = 0, self.blocks.functions
        # Where all sizes are static, validation has shown that they agree.
        dynamic = not all(tensor.type.is_static for tensor in op.inputs + body.outputs)
        while True:
            if dynamic:
                self._check(op, arrays, condition.inputs)
            if whole := functions.get(condition):  # here too, since a task would take longer
                verdict: Sequence[Array] = whole(*arrays)
            else:
                yield self.block(condition, verdict := list(arrays))
            if not self._holds(op, verdict[0]):
                break
            if self.max_iterations is not None and iterations >= self.max_iterations:
                message = f"it has not ended after {iterations} iterations"
                help = "if it ends later, raise --max-iterations"
                raise located(self.planner.graph, op, Refusal(message, help))
            if dynamic:
                self._check(op, arrays, body.inputs)
            if whole := functions.get(body):
                arrays[:] = whole(*arrays)
            else:
                yield self.block(body, arrays)
            iterations += 1
        self._check(op, arrays, op.outputs)

    def _holds(self, op: Operator, condition: Array) -> bool:
        if condition.size != 1:
            refusal = Refusal(f"the condition must be one bool; it has {condition.size}")
            raise located(self.planner.graph, op, refusal)
        return bool(condition.item())

    def _check(self, op: Operator, arrays: list[Array], tensors: list[Tensor]) -> None:
        """Steps rely on the static sizes that their operands declare."""
        try:
            for array, tensor in zip(arrays, tensors, strict=True):
                merge(array.shape, tensor.shape, "a tensor must have its declared shape")
        except Refusal as refusal:
            raise located(self.planner.graph, op, refusal) from None
