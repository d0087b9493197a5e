"""What Arm's TOSA reference model runs with its default options."""

from __future__ import annotations

from ...ir.dtypes import BF16, F16
from ...ir.graph import Operator
from ...ir.targets import Target
from ...ir.uses import Uses
from ...ops.table import OPS
from ...support.diagnostics import Refusal
from ..wide_weights import holds_minus_8
from .consumer import Constraint, Consumer, Rewrites
from .remedies import static_shapes
from .tensor_constraints import ends_within_rank, known_sizes, within_rank


def _no_plugin(op: Operator, uses: Uses) -> Refusal:
    return Refusal("it runs one only with a plug-in, which --custom_op_lib_path names")


def _no_minus_8(op: Operator, uses: Uses) -> Refusal | None:
    if any(map(holds_minus_8, op.outputs)):
        message = "an i4 constant has -8, and it then computes with zeros without failing"
        return Refusal(message, "quantize the weights symmetrically, from -7 to 7")
    return None


def _constant_shapes(op: Operator, uses: Uses) -> Refusal | None:
    if all(tensor.is_constant for tensor in op.inputs):
        return None
    return Refusal("it may run this before the shapes are computed, and then crashes")


def _no_f16_from_bf16(op: Operator, uses: Uses) -> Refusal | None:
    dtypes = [op.inputs[0].dtype, op.inputs[1].dtype, op.attributes["acc_type"]]
    if op.outputs[0].dtype is F16 and BF16 in dtypes:
        return Refusal("it crashes on a result of f16 with an operand or an acc_type of bf16")
    return None


def _rewrites() -> Rewrites:
    from .reference_model_patterns import REWRITES

    return REWRITES


_OPERATORS: dict[str, list[Constraint]] = {
    **{kind: [] for kind in OPS},
    **{kind: [_no_f16_from_bf16] for kind in OPS.values() if kind.traits.convolution},
    "assert_equal_shape": [_constant_shapes],
    "const": [_no_minus_8],
    "custom": [_no_plugin],
}

REFERENCE_MODEL = Consumer(
    "reference-model",
    "tosa-tools 2026.11",
    Target(level="8K"),
    _OPERATORS,
    constraints=[known_sizes, within_rank],
    graph_constraints=[ends_within_rank],
    preconditions=[static_shapes],
    rewrites=_rewrites,
)
