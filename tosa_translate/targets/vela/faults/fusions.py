"""Finds the operands at which Vela fuses two operators wrongly. A copy between them prevents it."""

from __future__ import annotations

from ....analysis.value_ranges import may_saturate
from ....ir.dtypes import BOOL, I16, I32, I48
from ....ir.graph import Operator, Tensor, numbers
from ....ir.uses import Uses
from .neighbours import aliases, fused_writer, readers, sole_reader, writer
from .rescales import is_fused, scale_of
from .single_operators import has_multiplier, may_wrap

_LOGICAL_SHIFTS = "logical_left_shift", "logical_right_shift"
_LONGEST_CHAIN = 10
"""Of four operations, with the rescales and clamps that are fused into them."""


def _is_narrowing_cast(op: Operator) -> bool:
    return op.kind == "cast" and op.inputs[0].dtype.bits > op.outputs[0].dtype.bits


def _fusable_writer(rescale: Operator, operand: Tensor, uses: Uses) -> Operator | None:
    source = writer(operand, uses)
    if not source or operand is not rescale.inputs[0] or source.kind.traits.constant:
        return None
    if source.kind.traits.moves_data or source.kind in ("clamp", "table"):
        return None
    is_scaled = source.kind == "rescale" and scale_of(source) != 1
    if is_scaled and (scale_of(rescale) != 1 or numbers(source.inputs[4]) != (0,)):
        return None
    return source if numbers(rescale.inputs[3]) == (0,) and sole_reader(operand, uses) else None


def widens_what_is_fused(op: Operator, operand: Tensor, uses: Uses) -> bool:
    widens = op.outputs[0].dtype.bits > operand.dtype.bits or op.attributes["output_unsigned"]
    return bool(widens and _fusable_writer(op, operand, uses)) and not is_fused(op, uses)


def skips_a_narrowing(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Once fused, the writer's result neither wraps nor saturates, and gets no zero point."""
    if not (source := _fusable_writer(op, operand, uses)):
        return False
    if source.kind in _LOGICAL_SHIFTS:
        return scale_of(op) == 1
    if source.kind == "rescale":
        return operand.dtype is not I32 and not is_fused(op, uses)
    if source.kind == "mul":
        return may_wrap(source, uses)
    if source.kind == "cast" and scale_of(op) == 1:  # the two become one cast
        return source.inputs[0].dtype.bits > min(operand.dtype.bits, op.outputs[0].dtype.bits)
    return _is_narrowing_cast(source) or source.kind in ("negate", "avg_pool2d", "reduce_min")


def skips_a_saturation(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Once a rescale is a part of its reader, its result has no type of its own."""
    source = writer(operand, uses, "rescale")
    if not source or source.inputs[0].dtype.bits > I16.bits or numbers(source.inputs[4]) != (0,):
        return False
    return _is_narrowing_cast(op) or (operand.dtype is not I32 and may_saturate(source, uses))


def has_long_multiplier(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """An i16 convolution has 15 bits for it."""
    source = _fusable_writer(op, operand, uses)
    if not source or source.kind != "rescale" or source.inputs[0].dtype is not I48:
        return False
    return scale_of(source) == 1


def rounds_a_resize_twice(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """A resize takes in only a shift."""
    source, scale = _fusable_writer(op, operand, uses), scale_of(op)
    if not (source and source.kind == "resize" and scale and scale.as_integer_ratio()[0] == 1):
        return False
    shift = max(numbers(op.inputs[2]) or [0])
    return op.attributes["rounding_mode"] == "DOUBLE_ROUND" and shift > 31


def activates_what_wraps(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = writer(operand, uses)
    return bool(source and (_is_narrowing_cast(source) or source.kind in _LOGICAL_SHIFTS))


def follows_a_moved_activation(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Vela merges a run of transposes first."""
    moved = operand
    while sole_reader(moved, uses) and (move := writer(moved, uses, "transpose", "reverse")):
        moved = move.inputs[0]
    is_fused = moved is not operand and sole_reader(moved, uses)
    return bool(is_fused and writer(moved, uses, "clamp", "table"))


def follows_argmax(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = _fusable_writer(op, operand, uses)
    return bool(source and source.kind == "argmax")


def follows_a_transpose(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = fused_writer(operand, uses)
    return source is not None and (source.kind == "transpose" or has_multiplier(source))


def changes_type(op: Operator, operand: Tensor, uses: Uses) -> bool:
    whole = operand
    while part := writer(whole, uses, "slice"):
        whole = part.inputs[0]
    source = writer(whole, uses, "rescale") if operand is op.inputs[0] else None
    if not source or is_fused(source, uses):
        return False
    before = source.inputs[0].dtype
    return before.bits < operand.dtype.bits or (before is I48 and scale_of(source) == 1)


def follows_rescale(op: Operator, operand: Tensor, uses: Uses) -> bool:
    return writer(operand, uses, "rescale") is not None


def follows_unsigned(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = writer(operand, uses, "rescale")
    return bool(source and source.attributes["input_unsigned"])


def follows_matmul(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = fused_writer(operand, uses)
    return source is not None and source.kind == "matmul"


def shares_room_with_a_table(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """The U85 runs a chain of elementwise operators at once. An i16 table fills all its room."""
    source = fused_writer(operand, uses)
    chain = [source] if source and source.kind not in ("rescale", "clamp", "table") else []
    for _ in range(_LONGEST_CHAIN):
        links = [link for link in chain if link.kind.traits.elementwise]
        tables = [link for link in links if link.kind == "table"]
        if any(I16 in (operand.dtype, table.inputs[0].dtype) for table in tables):
            return True
        operands = (t for link in links for t in link.inputs[:2] if not t.is_constant)
        passed = (tensor for tensor in operands if sole_reader(tensor, uses))
        chain = [before for tensor in dict.fromkeys(passed) if (before := writer(tensor, uses))]
    return False


def has_unequal_factors(op: Operator, operand: Tensor, uses: Uses) -> bool:
    rescales = [writer(tensor, uses, "rescale") for tensor in op.inputs]
    last = sole_reader(op.outputs[0], uses, "rescale")
    if operand is not op.inputs[0] or not last or last.outputs[0].dtype is I32:
        return False
    scales = [scale_of(each) for each in rescales if each and each.inputs[0].dtype is not I32]
    small = {scale for scale in scales if scale is not None and scale.is_integer()}
    return len(small) == 2 and max(small) < 1 << 15


def is_bool_used_inside(tensor: Tensor, uses: Uses) -> bool:
    """Of an output."""
    is_shared = readers(tensor, uses) or sum(uses.is_output(t) for t in aliases(tensor, uses)) > 1
    return tensor.dtype is BOOL and bool(is_shared)
