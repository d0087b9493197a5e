"""What Arm's TOSA reference model runs with its default options."""

from __future__ import annotations

from collections.abc import Sequence

from ..analysis.constant_values import holds_minus_8
from ..build.op_builder import OpBuilder
from ..build.pattern_table import pattern_table
from ..build.rewriter import Pattern, Rewriter
from ..ir.dtypes import BF16, F16
from ..ir.graph import Operator, Tensor
from ..ir.profiles import MOST_TENSORS, Target
from ..ir.uses import Uses
from ..lowerings.floats import compute_in_f32
from ..ops.table import CONVOLUTIONS, OPS
from ..support.diagnostics import Refusal
from .constraints import io_within_rank, known_sizes, within_rank
from .consumer import Constraint, Consumer, Rewrites


def _no_plugin(op: Operator, uses: Uses) -> Refusal:
    return Refusal("it runs one only with a plug-in, which --custom_op_lib_path names")


def _no_minus_8(op: Operator, uses: Uses) -> Refusal | None:
    if any(map(holds_minus_8, op.outputs)):
        message = "an i4 constant has -8, and it then computes with zeros without failing"
        return Refusal(message, "quantize the weights symmetrically, from -7 to 7")
    return None


def _few_operands(op: Operator, uses: Uses) -> Refusal | None:
    is_past = len(op.inputs) > MOST_TENSORS
    return Refusal(f"it takes up to {MOST_TENSORS} inputs") if is_past else None


def _constant_shapes(op: Operator, uses: Uses) -> Refusal | None:
    if all(tensor.is_constant for tensor in op.inputs):
        return None
    return Refusal("it may run this before the shapes are computed, and then crashes")


def _no_f16_from_bf16(op: Operator, uses: Uses) -> Refusal | None:
    dtypes = [op.inputs[0].dtype, op.inputs[1].dtype, op.attributes["acc_type"]]
    if op.outputs[0].dtype is F16 and BF16 in dtypes:
        return Refusal("it crashes on a result of f16 with an operand or an acc_type of bf16")
    return None


def _concat_in_groups(op: Operator, b: OpBuilder) -> Tensor:
    return b.concat(op.inputs, op.attributes["axis"])


def _drop_assertion(op: Operator, rewriter: Rewriter) -> None:
    """Every size is known here, so validation has checked it."""
    rewriter.erase(op)


def _rewrites() -> Rewrites:
    needed: list[tuple[Pattern, Sequence[str]]] = [
        (compute_in_f32, CONVOLUTIONS),
        (_concat_in_groups, ["concat"]),
        (_drop_assertion, ["assert_equal_shape"]),
    ]
    return Rewrites(needed=pattern_table(needed))


_OPERATORS: dict[str, list[Constraint]] = {
    **{kind: [] for kind in OPS},
    **{kind: [_no_f16_from_bf16] for kind in CONVOLUTIONS},
    "assert_equal_shape": [_constant_shapes],
    "concat": [_few_operands],
    "const": [_no_minus_8],
    "custom": [_no_plugin],
}

REFERENCE_MODEL = Consumer(
    "reference-model",
    "tosa-tools 2026.11",
    Target(level="8K"),
    _OPERATORS,
    constraints=[known_sizes, within_rank],
    graph_constraints=[io_within_rank],
    rewrites=_rewrites,
)
