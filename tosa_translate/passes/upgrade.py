"""Brings operators of any era to the operands and attributes of TOSA 1.0.

Exporters pin commits between releases, so each rule goes by what one operator has, never by a
version. Each is exact, and leaves an operator that is already current alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import elements
from ..dtypes import BF16, F16, F32, F64, FP8E4M3, FP8E5M2, I8, I16, I32, I48, SHAPE, DType
from ..errors import Refusal, Report, brief
from ..graph import DYNAMIC, Graph, Operator, Tensor, TensorType, numbers
from ..ops.table import DIV_SHAPE, FULLY_CONNECTED, OPS, REINTERPRET
from .conform import LOOSE_OUT_PAD
from .edit import Edit, rewrite, rule_table, set_attributes

CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")

_ZERO_POINTS = {  # the operands without them; then each one's names, and whose type it has
    **dict.fromkeys(CONVOLUTIONS, (3, (("input_zp",), 0), (("weight_zp",), 1))),
    "matmul": (2, (("a_zp",), 0), (("b_zp",), 1)),
    "avg_pool2d": (1, (("input_zp",), 0), (("output_zp",), -1)),
    "negate": (1, (("input_zp", "input1_zp"), 0), (("output_zp",), -1)),
    "rescale": (3, (("input_zp",), 0), (("output_zp",), -1)),
}
_SHAPE_ATTRIBUTES = {
    "tile": ("multiples",),
    "reshape": ("new_shape",),
    "slice": ("start", "size"),
    "resize": ("scale", "offset", "border"),
    "pad": ("padding",),
}
_ACCUMULATORS = {I8: I32, I16: I48, FP8E4M3: F16, FP8E5M2: F16, F64: F64}  # else f32
_MOST_PARAMETERS = 1024


def _has(op: Operator, operands: int) -> bool:
    return len(op.inputs) == operands and len(op.outputs) == 1


def _take(op: Operator, name: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
    """Removes an old attribute, and gives its value. A tuple must be of integers."""
    value = op.attributes.get(name, default)
    if value is None:
        raise Refusal(f"the attribute '{name}' is missing")
    whole = not isinstance(value, tuple) or all(isinstance(item, int) for item in value)
    if not (isinstance(value, kind) and whole):
        raise Refusal(f"the attribute '{name}' cannot be {brief(value)}", condition=name)
    set_attributes(op, name)
    return value


def _exact(
    edit: Edit, name: str, dtype: DType, values: Sequence[float], *, unsigned: bool = False
) -> Tensor:
    """A constant. Only an unsigned number is stored by its bits; another must fit as it is."""
    for value in values if dtype.category == "int" and not unsigned else ():
        if not dtype.range[0] <= value <= dtype.range[1]:
            raise Refusal(f"its {name} {value} does not fit {dtype}", "correct the model", name)
    return edit.constant(dtype, values)


def _constant_integers(tensor: Tensor, what: str, becomes: str) -> tuple[int, ...]:
    usable = tensor.dtype.category == "int" and tensor.type.size <= _MOST_PARAMETERS
    if not usable or (values := numbers(tensor)) is None:
        help = "fold it to a constant before the export, as with mlir-opt --canonicalize"
        raise Refusal(f"its {what} is not a constant, and TOSA 1.0 needs it as {becomes}", help)
    return values


def unpack_quantization_info(op: Operator, edit: Edit) -> None:
    """`#tosa.conv_quant<input_zp = 1, ...>` becomes plain attributes, as Arm's fork has them."""
    if "quantization_info" in op.attributes:
        set_attributes(op, **_take(op, "quantization_info", dict))


def zero_points(op: Operator, edit: Edit) -> None:
    without, *wanted = _ZERO_POINTS[op.kind]
    if _has(op, without):
        owners = op.inputs + op.outputs
        for names, owner in wanted:
            name = next((name for name in names if name in op.attributes), names[0])
            unsigned = op.attributes.get(name.replace("_zp", "_unsigned")) is True
            value = [_take(op, name, int, 0)]
            op.inputs = [
                *op.inputs,
                _exact(edit, name, owners[owner].dtype, value, unsigned=unsigned),
            ]


def accumulator(op: Operator, edit: Edit) -> None:
    """For f16 TOSA 1.0 allows f16 and f32, and the old operator does not say. f32 loses least."""
    if "acc_type" not in op.attributes and op.inputs:
        dtype = op.inputs[0].dtype
        pooled_integer = op.kind == "avg_pool2d" and not dtype.floating
        set_attributes(op, acc_type=I32 if pooled_integer else _ACCUMULATORS.get(dtype, F32))


def convolve_halves_in_f32(op: Operator, edit: Edit) -> None:
    """TOSA 0.80 had f16 and bf16 convolutions with an f32 result."""
    if _has(op, 3) and op.inputs[0].dtype in (F16, BF16) and op.outputs[0].dtype is F32:
        op.inputs = [
            t if t.dtype is F32 else edit.before("cast", [t], TensorType(F32, t.shape))
            for t in op.inputs
        ]
        set_attributes(op, acc_type=F32)


def fully_connected(op: Operator, edit: Edit) -> None:
    """A 1x1 convolution between reshapes."""
    if not _has(op, 3):
        raise Refusal("it must have an input, a weight and a bias, and one result")
    (source, weight, bias), result = op.inputs, op.outputs[0]
    if len(weight.shape or ()) != 2 or not weight.type.is_static or len(source.shape or "NC") != 2:
        raise Refusal("input and weight must have rank 2, and the weight a fixed size")
    rows, width = source.shape or (DYNAMIC, DYNAMIC)
    channels, depth = weight.shape or ()
    if width not in (depth, DYNAMIC):
        raise Refusal(f"the input has {width} columns, and the weight {depth}", condition="width")
    source = edit.reshaped(source, (rows, 1, 1, depth))
    op.kind, op.inputs = (
        OPS["conv2d"],
        [source, edit.reshaped(weight, (channels, 1, 1, depth)), bias],
    )
    set_attributes(op, pad=(0, 0, 0, 0), stride=(1, 1), dilation=(1, 1))
    convolved = TensorType(result.dtype, (rows, 1, 1, channels))
    edit.after("reshape", [edit.shape((rows, channels))], convolved)
    for rule in _RULES["conv2d"]:
        rule(op, edit)


def mark_old_transposed_convolution(op: Operator, edit: Edit) -> None:
    """The result's type gives the size. `sizes` mends `out_pad` where the mark says that it may."""
    if "out_shape" in op.attributes or _has(op, 3):
        set_attributes(op, "out_shape", **{LOOSE_OUT_PAD: True})


def shape_operands(op: Operator, edit: Edit) -> None:
    names = _SHAPE_ATTRIBUTES[op.kind]
    if names[0] in op.attributes and _has(op, 1):
        op.inputs = op.inputs + [edit.shape(_take(op, name, tuple)) for name in names]


def padding_as_shape(op: Operator, edit: Edit) -> None:
    if len(op.inputs) >= 2 and op.inputs[1].dtype is not SHAPE:
        padding = edit.shape(_constant_integers(op.inputs[1], "padding", "a shape"))
        op.inputs = [op.inputs[0], padding, *op.inputs[2:]]


def pad_value(op: Operator, edit: Edit) -> None:
    """A pad value that is given stands as it is. Without one, the value is the zero point."""
    if _has(op, 2):
        value = _take(op, "pad_const", (int, float), _take(op, "input_zp", int, 0))
        op.inputs = [*op.inputs, _exact(edit, "pad value", op.inputs[0].dtype, [value])]
    elif "input_zp" in op.attributes:
        set_attributes(op, "input_zp")


def mul_shift(op: Operator, edit: Edit) -> None:
    if len(op.inputs) == 2:
        op.inputs = [*op.inputs, _exact(edit, "shift", I8, [_take(op, "shift", int, 0)])]


def scalar_operand(op: Operator, edit: Edit) -> None:
    """A pad value or a shift of rank 0 gets the shape [1]."""
    if len(op.inputs) == 3 and op.inputs[2].type.shape == ():
        op.inputs = [*op.inputs[:2], edit.reshaped(op.inputs[2], (1,))]


def permutation(op: Operator, edit: Edit) -> None:
    if _has(op, 2) and "perms" not in op.attributes:
        set_attributes(op, perms=_constant_integers(op.inputs[1], "permutation", "an attribute"))
        op.inputs = op.inputs[:1]


def table_operand(op: Operator, edit: Edit) -> None:
    if _has(op, 1) and "table" in op.attributes:
        op.inputs = [
            *op.inputs,
            _exact(edit, "entry", op.inputs[0].dtype, _take(op, "table", tuple)),
        ]


def rescale_parameters(op: Operator, edit: Edit) -> None:
    if not _has(op, 1):
        return
    multipliers, shifts = _take(op, "multiplier", tuple), _take(op, "shift", tuple)
    if len(multipliers) != len(shifts):
        raise Refusal("multiplier and shift must be equally long")
    if len(shifts) == 1:
        set_attributes(op, per_channel=False)
    # Past TOSA's greatest shift the scaled value is 0, which a multiplier of 0 gives too.
    multipliers = [0 if shift > 62 else m for m, shift in zip(multipliers, shifts, strict=True)]
    dtype = I32 if op.attributes.get("scale32") else I16
    shifts = [min(shift, 62) for shift in shifts]
    op.inputs = [
        *op.inputs,
        _exact(edit, "multiplier", dtype, multipliers),
        _exact(edit, "shift", I8, shifts),
    ]


def rescale_modes(op: Operator, edit: Edit) -> None:
    if "double_round" in op.attributes:
        double = _take(op, "double_round", bool)
        set_attributes(op, rounding_mode="DOUBLE_ROUND" if double else "SINGLE_ROUND")
    if "input_unsigned" not in op.attributes or "output_unsigned" not in op.attributes:
        op.attributes = {"input_unsigned": False, "output_unsigned": False, **op.attributes}


def clamp_pairs(op: Operator, edit: Edit) -> None:
    """Of the two old pairs of bounds, the one that does not fit the type is arbitrary."""
    if _has(op, 1) and ("min_int" in op.attributes or "min_fp" in op.attributes):
        dtype = op.inputs[0].dtype
        pair, kind = ("fp", float) if dtype.floating else ("int", int)
        low, high = (_take(op, f"{end}_{pair}", kind) for end in ("min", "max"))
        if dtype.category in ("int", "unsigned"):
            low, high = elements.nearest(dtype, low), elements.nearest(dtype, high)
        set_attributes(op, "min_int", "max_int", "min_fp", "max_fp", min_val=low, max_val=high)
        if dtype is I32:
            clamp_by_comparing(op, edit)


def clamp_by_comparing(op: Operator, edit: Edit) -> None:
    """TOSA has no clamp of i32, but it has its maximum and minimum."""
    source = op.inputs[0]
    if source.shape is not None:
        ones = (1,) * len(source.shape)
        low, high = (
            edit.constant(source.dtype, [_take(op, name, int)], ones)
            for name in ("min_val", "max_val")
        )
        raised = edit.before("maximum", [source, low], source.type, nan_mode="PROPAGATE")
        op.kind, op.inputs = OPS["minimum"], [raised, high]


def custom_names(op: Operator, edit: Edit) -> None:
    if "identifier" in op.attributes:
        name, domain = _take(op, "identifier", str), _take(op, "config", str, "")
        op.attributes = {"implementation_attrs": "", **op.attributes}
        set_attributes(op, operator_name=name, domain_name=domain)


def branch_arguments(op: Operator, edit: Edit) -> None:
    """Old verifiers let a branch ignore the operator's inputs by declaring no arguments."""
    for region in op.regions:
        if not region.inputs:
            region.inputs = [Tensor(tensor.type) for tensor in op.inputs[1:]]


def shape_division(op: Operator, edit: Edit) -> None:
    op.kind = OPS["div_floor_shape"]


def cast_to_itself(op: Operator, edit: Edit) -> None:
    if _has(op, 1) and op.inputs[0].dtype is op.outputs[0].dtype:
        op.kind = REINTERPRET


_RULES = rule_table([
    (fully_connected, [FULLY_CONNECTED]),
    (unpack_quantization_info, [*_ZERO_POINTS, "pad"]),
    (mark_old_transposed_convolution, ["transpose_conv2d"]),
    (convolve_halves_in_f32, CONVOLUTIONS),
    (accumulator, [*CONVOLUTIONS, "avg_pool2d"]),
    (rescale_parameters, ["rescale"]),
    (rescale_modes, ["rescale"]),
    (zero_points, _ZERO_POINTS),
    (shape_operands, _SHAPE_ATTRIBUTES),
    (padding_as_shape, ["pad"]),
    (pad_value, ["pad"]),
    (mul_shift, ["mul"]),
    (scalar_operand, ["pad", "mul"]),
    (permutation, ["transpose"]),
    (table_operand, ["table"]),
    (clamp_pairs, ["clamp"]),
    (custom_names, ["custom"]),
    (branch_arguments, ["cond_if"]),
    (shape_division, [DIV_SHAPE]),
    (cast_to_itself, ["cast"]),
])  # fmt: skip


def upgrade(graph: Graph, report: Report) -> None:
    rewrite(graph, report, _RULES)
