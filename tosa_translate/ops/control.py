"""Constants, variables, control flow and custom operators."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir.attributes import SYMBOL, Attribute
from ..ir.dtypes import BOOL
from ..ir.graph import DYNAMIC, Shape, Tensor
from ..ir.opkind import OpKind as Op
from ..ir.type_rows import MOVABLE
from .context import OpContext, merge, need


def _agree(these: Sequence[Tensor], those: Sequence[Tensor], condition: str) -> None:
    need(len(these) == len(those), condition, f"there are {len(these)}, not {len(those)}")
    for this, that in zip(these, those, strict=True):
        need(this.dtype == that.dtype, condition, f"{this.dtype} is not {that.dtype}")
        merge(this.shape, that.shape, condition)


def _is_one_bool(tensor: Tensor) -> bool:
    return tensor.dtype is BOOL and all(size in (1, DYNAMIC) for size in tensor.shape or ())


def either(a: Shape | None, b: Shape | None) -> Shape | None:
    """All that can be said of a tensor that has one of two shapes."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else DYNAMIC for x, y in zip(a, b, strict=True))


def lists(context: OpContext) -> None:
    listed = sum(operand.arity == "*" for operand in context.operands)
    context.use_level("MAX_TENSOR_LIST_SIZE", listed, len(context.op.outputs))


def branch(context: OpContext) -> list[Shape | None]:
    op = context.op
    lists(context)
    need(_is_one_bool(op.inputs[0]), "the condition must be one bool", f"it is {op.inputs[0].type}")
    for name, region in zip(op.kind.regions, op.regions, strict=True):
        _agree(region.inputs, op.inputs[1:], f"{name} must take the operator's inputs")
        _agree(region.outputs, op.outputs, f"{name} must give the operator's results")
    pairs = zip(*(region.outputs for region in op.regions), strict=True)
    return [either(a.shape, b.shape) for a, b in pairs]


def loop(context: OpContext) -> list[Shape | None]:
    op = context.op
    condition, body = op.regions
    lists(context)
    _agree(op.outputs, op.inputs, "the results must be like the inputs")
    _agree(condition.inputs, op.inputs, "cond_graph must take the operator's inputs")
    _agree(body.inputs, op.inputs, "body_graph must take the operator's inputs")
    _agree(body.outputs, op.inputs, "body_graph must give what it takes")
    one_bool = len(condition.outputs) == 1 and _is_one_bool(condition.outputs[0])
    need(one_bool, "cond_graph must give one bool")
    return [either(a.shape, b.shape) for a, b in zip(op.inputs, body.outputs, strict=True)]


# fmt: off
_VARIABLE_TYPES = "i8|f16|f32; bool|i4|i16|i32|i48|i64|fp8|bf16 +tolerated"

ROWS = (
    Op("const", 67, "-> output:T", f"{MOVABLE}|i4|i48|mxfp|mxint8|fp8ue8m0|scaled +any",
       traits="sign_blind constant"),
    Op("const_shape", 75, "-> output:shape", traits="constant"),
    Op("custom", 69, "*input_list:any -> *output_list:any", "", lists,
       [Attribute("operator_name", "string"), Attribute("domain_name", "string"),
        Attribute("implementation_attrs", "bytes")], traits="sign_blind has_effects"),
    Op("cond_if", 70, "condition:bool *input_list:any -> *output_list:any", "", branch,
       regions=["then_graph", "else_graph"], needs="EXT-CONTROLFLOW", traits="sign_blind"),
    Op("while_loop", 71, "*input_list:any -> *output_list:any", "", loop,
       regions=["cond_graph", "body_graph"], needs="EXT-CONTROLFLOW", traits="sign_blind"),
    # These three have opcodes that no consumer takes. In a file, a variable is a marked tensor,
    # and reading or writing it is an IDENTITY.
    Op("variable", 72, "->", needs="EXT-VARIABLE"),
    Op("variable_write", 73, "input1:T ->", _VARIABLE_TYPES, None, [SYMBOL], needs="EXT-VARIABLE",
       traits="sign_blind has_effects"),
    Op("variable_read", 74, "-> output1:T", _VARIABLE_TYPES, None, [SYMBOL], needs="EXT-VARIABLE",
       traits="sign_blind reads_state"),
)
# fmt: on
