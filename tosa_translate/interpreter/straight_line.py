"""Writes the steps of a block as one Python function, for a block that runs again and again.

Its values are then local variables, which saves as much as a small operator costs. The source has
numbered names only, and nothing from the model.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..ir.graph import Block, Graph, Tensor
from ..ir.packing import Array
from ..support.diagnostics import Refusal
from .checks import located
from .schedule import Plan

StraightLine = Callable[..., tuple[Array, ...]]
"""From a block's inputs to its outputs."""

_MOST_STEPS = 10_000


def straight_line(graph: Graph, block: Block, plan: Plan) -> StraightLine | None:
    """None for a block that has regions, or uses a tensor from outside. It must have run before."""
    steps = plan.steps
    own = [*block.inputs, *plan.constants, *(t for step in steps for t in step.op.outputs)]
    names = {tensor: f"t{number}" for number, tensor in enumerate(own)}
    used = [*block.outputs, *(tensor for step in steps for tensor in step.inputs)]
    is_closed = all(tensor in names for tensor in used)
    if len(steps) > _MOST_STEPS or not is_closed or any(step.op.regions for step in steps):
        return None

    def listed(tensors: list[Tensor]) -> str:
        return "".join(f"{names[tensor]}, " for tensor in tensors)

    def at_its_step(fault: Refusal | MemoryError) -> Exception:
        assert fault.__traceback__
        return located(graph, steps[fault.__traceback__.tb_lineno - first_line].op, fault)

    scope: dict[str, Any] = {names[tensor]: array for tensor, array in plan.constants.items()}
    scope |= {"Refusal": Refusal, "at_its_step": at_its_step}
    lines = [f"def run({listed(block.inputs)}):", " try:"]
    first_line = len(lines) + 1
    for number, step in enumerate(steps):
        scope[f"f{number}"], outputs = step.function, step.op.outputs
        results = names[outputs[0]] if len(outputs) == 1 else f"({listed(outputs)})"
        lines.append(f"  {results} = f{number}({listed(step.inputs)}); del ({listed(step.freed)})")
    lines.append(f"  return ({listed(block.outputs)})")
    lines.append(" except (Refusal, MemoryError) as fault: raise at_its_step(fault) from None")
    exec("\n".join(lines), scope)
    function: StraightLine = scope.pop("run")  # or the two would keep each other alive
    return function
