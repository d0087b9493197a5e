"""What Arm's ML SDK for Vulkan converts, and then computes correctly on lavapipe."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.dtypes import I64, RELEASE
from ...ir.graph import Graph, Operator
from ...ir.profiles import Target
from ...ir.uses import Uses, nested_operators
from ...lowerings.control_flow import MOST_OPERATORS, MOST_TRIPS
from ...ops.table import OPS
from ...support.diagnostics import Refusal, brief
from ..constraints import constant_parameters, io_within_rank, known_sizes, within_rank
from ..consumer import Constraint, Consumer, Objection, Rewrites
from .canonicalizer import lost_outputs, wrong_folds


def _never(message: str, help: str = "") -> list[Constraint]:
    return [lambda op, uses: Refusal(message, help)]


def _no_i64(graph: Graph, uses: Uses) -> Iterator[Objection]:
    """One message is enough, since one flag mends them all."""
    places = [(graph.main.origin, graph.inputs), *((op.origin, op.outputs) for op in graph.walk())]
    for origin, tensors in places:
        if any(tensor.dtype is I64 for tensor in tensors):
            message = "it has i64 tensors, which the converter cuts to 32 bits without a word"
            yield Objection(origin, Refusal(message, "--narrow-i64 converts them to i32"))
            return


def _no_draft_types(op: Operator, uses: Uses) -> Refusal | None:
    for tensor in op.inputs + op.outputs:
        if tensor.dtype.since != RELEASE and tensor.dtype is not I64:
            return Refusal(f"it has no {tensor.dtype} tensors")
    return None


def _no_branch(op: Operator, uses: Uses) -> Refusal | None:
    if any(inner.regions or not inner.kind.traits.pure for inner in nested_operators(op)):
        return None  # that operator is the cause, and is refused in its own place
    return Refusal(
        "it has no control flow, and both sides cannot be computed: one has an i48 tensor, or an"
        " operator that is not defined for every input"
    )


def _some_output(graph: Graph, uses: Uses) -> Iterator[Objection]:
    if not graph.outputs:
        yield Objection(graph.main.origin, Refusal("it has no output", "return a tensor"))


def _distinct_outputs(graph: Graph, uses: Uses) -> Iterator[Objection]:
    for index, other in lost_outputs(graph).items():
        tensor = graph.outputs[index]
        message = (
            f"the converter may fold output {index} ('{brief(tensor.name)}') into {other},"
            " and then gives zeros"
        )
        refusal = Refusal(message, "return that value once, or rescale it first", "folded output")
        yield Objection(graph.main.origin, refusal)


def _no_wrong_folds(graph: Graph, uses: Uses) -> Iterator[Objection]:
    for op, _, consequence in wrong_folds(graph):
        yield Objection(op.origin, Refusal(f"the converter {consequence}"), op)


def _rewrites() -> Rewrites:
    from .rewrites import REWRITES

    return REWRITES


_VARIABLE = _never("it has no variables", "make the state an input and an output of the model")

_OPERATORS: dict[str, list[Constraint]] = {
    **{kind: [constant_parameters] for kind in OPS.values() if kind.since == RELEASE},
    "table": [],
    "variable_read": _VARIABLE,
    "variable_write": _VARIABLE,
    "custom": _never("the converter must be told the opcode of its domain"),
    "cond_if": [_no_branch],
    "while_loop": _never(
        "it has no control flow, and a loop is unrolled only if constants decide its trips, up to"
        f" {MOST_TRIPS:,} trips and {MOST_OPERATORS:,} operators"
    ),
}

VULKAN = Consumer(
    "vulkan",
    "ML SDK for Vulkan 0.11.0",
    Target(RELEASE, level="none"),
    _OPERATORS,
    constraints=[known_sizes, within_rank, _no_draft_types],
    graph_constraints=[_no_i64, io_within_rank, _some_output, _distinct_outputs, _no_wrong_folds],
    rewrites=_rewrites,
    has_control_flow=False,
)
