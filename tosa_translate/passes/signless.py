"""TOSA 1.0 has no unsigned types. The bits stay; operators that care about the sign are told."""

from __future__ import annotations

from ..dtypes import I32, SIGNED_OF, DType
from ..errors import Refusal, Report
from ..graph import Graph, Operator, Tensor, TensorType
from ..ops.table import OPS, REINTERPRET
from .edit import Edit, Rule, rewrite, set_attributes, tensors

# fmt: off
_SIGN_BLIND = {
    "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "logical_left_shift",
    "logical_right_shift", "clz", "select", "equal", "add", "sub", "concat", "pad", "reshape",
    "reverse", "slice", "tile", "transpose", "gather", "scatter", "row_gather", "const", "identity",
    "reshape_block_scaled", "row_gather_block_scaled", "dim", "custom", "cond_if", "while_loop",
    "variable_read", "variable_write",
}
_ORDERING = {
    "clamp", "maximum", "minimum", "greater", "greater_equal", "reduce_max", "reduce_min", "argmax",
    "argmin", "max_pool2d", "max_pool2d_adaptive",
}
# fmt: on


def _signed(dtype: DType) -> DType:
    return SIGNED_OF.get(dtype, dtype)


def _rescale(op: Operator, edit: Edit) -> None:
    for flag, tensor in (("input_unsigned", op.inputs[0]), ("output_unsigned", op.outputs[0])):
        if tensor.dtype in SIGNED_OF:
            set_attributes(op, **{flag: True})


def _cast(op: Operator, edit: Edit) -> None:
    source, target = op.inputs[0].dtype, op.outputs[0].dtype
    if source.floating and target in SIGNED_OF:
        raise _no_unsigned(target)
    if _signed(source) is _signed(target):
        op.kind = REINTERPRET
    elif source in SIGNED_OF and (target.floating or target.bits > source.bits):
        _widen(op, edit)


def _widen(op: Operator, edit: Edit) -> None:
    """TOSA 1.0 extends the sign, which a mask undoes. The draft's flag is for what is too wide."""
    source, shape = op.inputs[0].type
    if source.bits >= I32.bits or shape is None or op.attributes["input_unsigned"]:
        set_attributes(op, input_unsigned=True)
        return
    wide = TensorType(I32, shape)
    extended = edit.before("cast", op.inputs, wide, input_unsigned=False)
    mask = edit.constant(I32, [source.range[1]], (1,) * len(shape))
    op.inputs = [edit.before("bitwise_and", [extended, mask], wide)]
    if _signed(op.outputs[0].dtype) is I32:
        op.kind = REINTERPRET


def _shift_the_order(op: Operator, edit: Edit) -> None:
    """With the top bit flipped, signed numbers are in the order that the unsigned ones were."""
    dtype = op.inputs[0].dtype
    if dtype not in SIGNED_OF or op.inputs[0].shape is None:
        _refuse(op, edit)
        return
    top = 1 << dtype.bits - 1

    def top_bit(like: Tensor) -> Tensor:
        return edit.constant(dtype, [top], (1,) * len(like.shape or ()))

    op.inputs = [
        edit.before("bitwise_xor", [t, top_bit(t)], t.type) if t.dtype is dtype else t
        for t in op.inputs
    ]
    if op.kind == "clamp":
        set_attributes(op, **{name: op.attributes[name] - top for name in ("min_val", "max_val")})
    if op.outputs[0].dtype is dtype and not op.kind.startswith("arg"):
        edit.after("bitwise_xor", [top_bit(op.inputs[0])], op.outputs[0].type)


def _resize(op: Operator, edit: Edit) -> None:
    if op.attributes["mode"] != "NEAREST_NEIGHBOR":
        _refuse(op, edit)


def _no_unsigned(dtype: DType) -> Refusal:
    help = "rescale to a signed type before this operator, and back after it"
    return Refusal(f"TOSA would take {dtype} for signed here, and compute other numbers", help)


def _refuse(op: Operator, edit: Edit) -> None:
    for tensor in op.inputs + op.outputs:
        if tensor.dtype in SIGNED_OF:
            raise _no_unsigned(tensor.dtype)


def make_signless(graph: Graph, report: Report) -> None:
    special: dict[str, Rule] = dict.fromkeys(_ORDERING, _shift_the_order)
    special |= {"rescale": _rescale, "cast": _cast, "resize": _resize}
    rewrite(graph, report, {k: [special.get(k, _refuse)] for k in OPS if k not in _SIGN_BLIND})
    for tensor in [*tensors(graph.main.blocks()), *graph.variables.values()]:
        if tensor.dtype in SIGNED_OF:
            tensor.type = TensorType(_signed(tensor.dtype), tensor.shape)
