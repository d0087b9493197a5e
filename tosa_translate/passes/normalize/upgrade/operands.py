"""Upgrades of attributes that became operands, operands that became attributes, and names."""

from __future__ import annotations

from ....build.walk import Edit, set_attributes
from ....ir import elements
from ....ir.dtypes import I8, I32, SHAPE
from ....ir.graph import Operator, Tensor, numbers
from ....ops.table import CONVOLUTIONS, OPS
from ....support.diagnostics import Refusal
from .old_forms import exact_constant, has_operands, take_attribute

ZERO_POINTS = {  # the operands without them; then each one's names, and whose type it has
    **dict.fromkeys(CONVOLUTIONS, (3, (("input_zp",), 0), (("weight_zp",), 1))),
    "matmul": (2, (("a_zp",), 0), (("b_zp",), 1)),
    "avg_pool2d": (1, (("input_zp",), 0), (("output_zp",), -1)),
    "negate": (1, (("input_zp", "input1_zp"), 0), (("output_zp",), -1)),
    "rescale": (3, (("input_zp",), 0), (("output_zp",), -1)),
}
SHAPE_ATTRIBUTES = {
    "tile": ("multiples",),
    "reshape": ("new_shape",),
    "slice": ("start", "size"),
    "resize": ("scale", "offset", "border"),
    "pad": ("padding",),
}
_MOST_PARAMETERS = 1024


def _constant_integers(tensor: Tensor, what: str, becomes: str) -> tuple[int, ...]:
    usable = tensor.dtype.category == "int" and tensor.type.size <= _MOST_PARAMETERS
    if not usable or (values := numbers(tensor)) is None:
        help = "fold it to a constant before the export, as with mlir-opt --canonicalize"
        raise Refusal(f"its {what} is not a constant, and TOSA 1.0 needs it as {becomes}", help)
    return values


def unpack_quantization_info(op: Operator, edit: Edit) -> None:
    """`#tosa.conv_quant<input_zp = 1, ...>` becomes plain attributes, as Arm's fork has them."""
    if "quantization_info" in op.attributes:
        set_attributes(op, **take_attribute(op, "quantization_info", dict))


def zero_points(op: Operator, edit: Edit) -> None:
    without, *wanted = ZERO_POINTS[op.kind]
    if has_operands(op, without):
        owners = op.inputs + op.outputs
        for names, owner in wanted:
            name = next((name for name in names if name in op.attributes), names[0])
            unsigned = op.attributes.get(name.replace("_zp", "_unsigned")) is True
            value = [take_attribute(op, name, int, 0)]
            op.inputs = [
                *op.inputs,
                exact_constant(edit, name, owners[owner].dtype, value, unsigned=unsigned),
            ]


def shape_operands(op: Operator, edit: Edit) -> None:
    names = SHAPE_ATTRIBUTES[op.kind]
    if names[0] in op.attributes and has_operands(op, 1):
        op.inputs = op.inputs + [edit.shape(take_attribute(op, name, tuple)) for name in names]


def padding_as_shape(op: Operator, edit: Edit) -> None:
    if len(op.inputs) >= 2 and op.inputs[1].dtype is not SHAPE:
        padding = edit.shape(_constant_integers(op.inputs[1], "padding", "a shape"))
        op.inputs = [op.inputs[0], padding, *op.inputs[2:]]


def pad_value(op: Operator, edit: Edit) -> None:
    """A pad value that is given stands as it is. Without one, the value is the zero point."""
    if has_operands(op, 2):
        value = take_attribute(
            op, "pad_const", (int, float), take_attribute(op, "input_zp", int, 0)
        )
        op.inputs = [*op.inputs, exact_constant(edit, "pad value", op.inputs[0].dtype, [value])]
    elif "input_zp" in op.attributes:
        set_attributes(op, "input_zp")


def mul_shift(op: Operator, edit: Edit) -> None:
    if len(op.inputs) == 2:
        op.inputs = [
            *op.inputs,
            exact_constant(edit, "shift", I8, [take_attribute(op, "shift", int, 0)]),
        ]


def scalar_operand(op: Operator, edit: Edit) -> None:
    """A pad value or a shift of rank 0 gets the shape [1]."""
    if len(op.inputs) == 3 and op.inputs[2].type.shape == ():
        op.inputs = [*op.inputs[:2], edit.reshape(op.inputs[2], (1,))]


def permutation(op: Operator, edit: Edit) -> None:
    if has_operands(op, 2) and "perms" not in op.attributes:
        set_attributes(op, perms=_constant_integers(op.inputs[1], "permutation", "an attribute"))
        op.inputs = op.inputs[:1]


def table_operand(op: Operator, edit: Edit) -> None:
    if has_operands(op, 1) and "table" in op.attributes:
        op.inputs = [
            *op.inputs,
            exact_constant(edit, "entry", op.inputs[0].dtype, take_attribute(op, "table", tuple)),
        ]


def clamp_pairs(op: Operator, edit: Edit) -> None:
    """Of the two old pairs of bounds, the one that does not fit the type is arbitrary."""
    if has_operands(op, 1) and ("min_int" in op.attributes or "min_fp" in op.attributes):
        dtype = op.inputs[0].dtype
        pair, kind = ("fp", float) if dtype.floating else ("int", int)
        low, high = (take_attribute(op, f"{end}_{pair}", kind) for end in ("min", "max"))
        if dtype.category in ("int", "unsigned"):
            low, high = elements.nearest(dtype, low), elements.nearest(dtype, high)
        set_attributes(op, "min_int", "max_int", "min_fp", "max_fp", min_val=low, max_val=high)
        if dtype is I32:
            clamp_by_comparing(op, edit)


def clamp_by_comparing(op: Operator, edit: Edit) -> None:
    """clamp(x, low, high) = minimum(maximum(x, low), high), which TOSA has for i32 and i64."""
    if op.inputs[0].shape is not None:
        low, high = take_attribute(op, "min_val", int), take_attribute(op, "max_val", int)
        edit.replace(edit.clamp(op.inputs[0], low, high))


def custom_names(op: Operator, edit: Edit) -> None:
    if "identifier" in op.attributes:
        name, domain = take_attribute(op, "identifier", str), take_attribute(op, "config", str, "")
        op.attributes = {"implementation_attrs": "", **op.attributes}
        set_attributes(op, operator_name=name, domain_name=domain)


def branch_arguments(op: Operator, edit: Edit) -> None:
    """Old verifiers let a branch ignore the operator's inputs by declaring no arguments."""
    for region in op.regions:
        if not region.inputs:
            region.inputs = [Tensor(tensor.type) for tensor in op.inputs[1:]]


def shape_division(op: Operator, edit: Edit) -> None:
    op.kind = OPS["div_floor_shape"]
