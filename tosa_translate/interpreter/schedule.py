"""Prepares a block once: computes its constants, and makes a step of each other operator."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.graph import Block, Graph, Operator, Tensor
from ..ir.packing import Array
from ..ir.uses import used_tensors
from ..ops.table import CUSTOM, VARIABLE_READ, VARIABLE_WRITE
from ..support.diagnostics import Refusal
from .checks import located
from .dispatch import Dispatcher, listed, parameters
from .kernel import KERNELS, Function
from .kernels.control import CustomFunctions, Variables, custom_function, decode
from .liveness import dying_at, freed_after
from .storage import read_only


class Step:
    """One operator of a plan. `function` is None for a branch or a loop."""

    __slots__ = ("freed", "function", "inputs", "op")

    def __init__(self, op: Operator, inputs: list[Tensor], freed: list[Tensor]) -> None:
        self.op, self.inputs, self.freed = op, inputs, freed
        self.function: Function | None = None


class Plan(NamedTuple):
    constants: dict[Tensor, Array]
    steps: list[Step]


class Planner:
    """Makes the plans of one graph. With `observed`, no tensor is overwritten or skipped."""

    def __init__(
        self,
        graph: Graph,
        variables: Variables,
        custom: CustomFunctions,
        observed: bool,
        frugal: bool,
    ) -> None:
        self.graph, self.variables, self.custom, self.observed = graph, variables, custom, observed
        self._frugal = frugal
        self._plans: dict[Block, Plan] = {}
        self._dispatcher = Dispatcher()

    def plan(self, block: Block) -> Plan:
        """A block is prepared when it first runs, so a branch that is never taken cannot fail."""
        if block not in self._plans:
            folded, varying = _partition(block)
            kept = [tensor for op in varying for tensor in used_tensors(op)] + block.outputs
            if self.observed:
                kept += [tensor for op in folded if op.inputs for tensor in op.outputs]
            constants = self._fold(folded, set(kept))
            self._plans[block] = Plan(constants, self._steps(block, varying, constants))
        return self._plans[block]

    def _fold(self, operators: list[Operator], kept: set[Tensor]) -> dict[Tensor, Array]:
        values: dict[Tensor, Array] = {}
        for op, freed in zip(operators, freed_after((), operators, kept), strict=True):
            try:
                for tensor, array in zip(op.outputs, self._evaluate(op, values), strict=True):
                    # A convolution would copy a transposed weight, and both would stay.
                    is_weight = array.ndim > 3 and tensor in kept
                    values[tensor] = read_only(np.ascontiguousarray(array) if is_weight else array)
            except (Refusal, MemoryError) as fault:
                raise located(self.graph, op, fault) from None
            for tensor in freed:
                del values[tensor]
        return values

    def _evaluate(self, op: Operator, values: Mapping[Tensor, Array]) -> Sequence[Array]:
        if op.kind.traits.constant:
            return [decode(op.outputs[0])]
        operands = [values[tensor] for tensor in op.inputs]
        return listed(op, self._dispatcher.specialize(op, operands, operands)(*operands))

    def _steps(
        self, block: Block, varying: list[Operator], constants: dict[Tensor, Array]
    ) -> list[Step]:
        steps = {}
        last_uses = freed_after(block.inputs, varying, block.outputs)
        spares = dying_at(varying, block.outputs)
        for op, freed, spare in zip(varying, last_uses, spares, strict=True):
            steps[op] = step = Step(op, op.inputs, freed)
            if op.kind in KERNELS:
                dying = () if self.observed else spare
                step.function = functools.partial(self._first_call, step, constants, dying)
            elif not op.regions:
                step.function = self._with_state(op)
        if not self.observed:
            return list(steps.values())
        shown = (op for op in block.operators if op in steps or op.inputs)
        return [steps.get(op) or _replay(op, constants) for op in shown]

    def _with_state(self, op: Operator) -> Function:
        """The function of an operator that depends on more than its operands."""
        if op.kind is VARIABLE_READ:
            return functools.partial(self.variables.read, op.attributes["name"])
        if op.kind is VARIABLE_WRITE:
            return functools.partial(self.variables.write, op.attributes["name"])
        try:
            if op.kind is not CUSTOM:
                raise Refusal("TOSA does not say what it computes")
            return custom_function(op, self.custom)
        except Refusal as refusal:
            raise located(self.graph, op, refusal) from None

    def _first_call(
        self, step: Step, constants: dict[Tensor, Array], dying: Sequence[int], *operands: Array
    ) -> Any:
        """Specializes the step: for good if it can, and else whenever its sizes change."""
        op, specialize = step.op, self._dispatcher.specialize
        values = [constants.get(tensor) for tensor in op.inputs]
        if self._frugal and op.kind.traits.convolution:
            values[1] = None
        varying = [index for index in parameters(op.kind, len(values)) if values[index] is None]
        if not varying and all(
            x.shape == t.type.shape for x, t in zip(operands, op.inputs, strict=True)
        ):
            step.function = specialize(op, operands, values, dying)
            return step.function(*operands)
        last: dict[Hashable, Function] = {}

        def dynamic(*operands: Array) -> Any:
            key = (*[x.shape for x in operands], *[operands[i].tobytes() for i in varying])
            if key not in last:
                last.clear()
                for index in varying:
                    values[index] = operands[index].copy()
                last[key] = specialize(op, operands, values, [i for i in dying if i not in varying])
            return last[key](*operands)

        step.function = dynamic
        return dynamic(*operands)


def _partition(block: Block) -> tuple[list[Operator], list[Operator]]:
    """The operators that depend on constants alone, and the others."""
    known: set[Tensor] = set()
    folded, varying = [], []
    for op in block.operators:
        if op.kind in KERNELS and known.issuperset(op.inputs):
            known.update(op.outputs)
            folded.append(op)
        else:
            varying.append(op)
    return folded, varying


def _replay(op: Operator, constants: Mapping[Tensor, Array]) -> Step:
    """A step that shows the observer what was folded."""
    step, results = Step(op, [], []), [constants[tensor] for tensor in op.outputs]
    step.function = lambda: results[0] if len(results) == 1 else results
    return step
