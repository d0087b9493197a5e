"""Finds the operands at which Vela loses a shape or an offset, where it saves itself a copy.

It has the neighbours of a slice, a concatenation or a pad read and write in place. Then it splits
some of them into several operations, which forget where. A copy between the two prevents that.
"""

from __future__ import annotations

from ....ir.dtypes import I32, I48
from ....ir.graph import Operator, Tensor, numbers
from ....ir.uses import Uses
from ..npu_limits import MOST_DILATION, MOST_PADDED_AVERAGE, MOST_PADDING, MOST_STRIDE, is_copyable
from .neighbours import (
    aliases,
    fused_writer,
    has_other_shapes,
    has_output_alias,
    is_copy,
    is_join,
    is_sliced,
    is_view,
    main_writer,
    root,
    sizes,
    sole_reader,
    views_of,
    writer,
)
from .rescales import is_accumulated, is_fused, is_per_channel, is_unsigned, may_become_mul
from .single_operators import has_multiplier, pads_past_kernel

_FUSING_LATE = "conv3d", "transpose_conv2d"
"""They take in their rescales only after Vela has moved those."""


def _is_reshaped_by(op: Operator, operand: Tensor) -> bool:
    return is_view(op) and operand is op.inputs[0] and sizes(operand) != sizes(op.outputs[0])


def reshapes_input_or_output(op: Operator, operand: Tensor, uses: Uses) -> bool:
    if not _is_reshaped_by(op, operand):
        return False
    others = set(aliases(operand, uses)) - set(views_of(op.outputs[0], uses))
    return not writer(operand, uses) or any(uses.is_output(alias) for alias in others)


def copies_long_rows(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Vela copies a tensor before it reshapes it, if that has another user."""
    is_shared = len(uses.users.get(operand, ())) > 1
    return _is_reshaped_by(op, operand) and is_shared and not is_copyable(operand.type)


def transposes_an_output(op: Operator, operand: Tensor, uses: Uses) -> bool:
    is_reshaped = root(operand, uses) is not operand and not is_view(op)
    return is_reshaped and has_output_alias(operand, uses)


def transposes_again(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Vela also starts some reductions and products with a transpose."""
    if is_view(op) or not writer(operand, uses, "transpose"):
        return False
    return has_output_alias(operand, uses)


def is_stored_otherwise(op: Operator, operand: Tensor, uses: Uses) -> bool:
    return not operand.is_constant and has_other_shapes(operand, uses)


def is_broadcast_otherwise(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Where both operands broadcast, Vela first makes one of them whole."""
    both = all(sizes(t) != sizes(op.outputs[0]) for t in op.inputs[:2])
    return both and operand is op.inputs[0] and is_stored_otherwise(op, operand, uses)


def reshapes_a_minimum(op: Operator, operand: Tensor, uses: Uses) -> bool:
    return _is_reshaped_by(op, operand) and bool(writer(operand, uses, "reduce_min"))


def changes_rank_of_slice(op: Operator, operand: Tensor, uses: Uses) -> bool:
    if not (_is_reshaped_by(op, operand) and is_sliced(operand, uses)):
        return False
    return max(len(sizes(tensor)) for tensor in (root(operand, uses), *op.outputs)) > 4


def is_beside_unsigned(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Only a whole tensor that is stored in its own shape may change its signedness."""
    source = writer(operand, uses)
    if op.kind == "rescale" and op.attributes["input_unsigned"] and operand is op.inputs[0]:
        is_moved = source and source.kind.traits.moves_data and not is_copy(source)
        return bool(is_moved) or is_stored_otherwise(op, operand, uses)
    if not (source and source.kind == "rescale" and source.attributes["output_unsigned"]):
        return False
    return _is_reshaped_by(op, operand) if is_view(op) else not is_copy(op)


def merges_padding(op: Operator, operand: Tensor, uses: Uses) -> bool:
    pad = writer(operand, uses, "pad")
    if not pad or operand is not op.inputs[0] or any(op.attributes["pad"]):
        return False
    if numbers(pad.inputs[2]) != (0,):
        return False
    if numbers(op.inputs[3]) != (0,) or pad.outputs[0].shape != operand.shape:
        return True
    padding = (numbers(pad.inputs[1]) or ())[-6:-2]
    return max(padding, default=0) > MOST_PADDING or pads_past_kernel(op, uses, padding)


def _stays_whole(op: Operator) -> bool:
    """Whether it is surely one operation of the NPU, or several that keep their offsets."""
    kind, attributes = op.kind, op.attributes
    if kind.traits.elementwise or kind.traits.moves_data:
        return kind != "reverse" and not (kind == "rescale" and is_unsigned(op))
    if kind not in ("conv2d", "depthwise_conv2d", "avg_pool2d", "max_pool2d"):
        return False
    if sizes(op.inputs[0])[0] > 1 or max(attributes["stride"]) > MOST_STRIDE:
        return False
    if kind.traits.convolution:
        is_plain = max(attributes["dilation"]) <= MOST_DILATION and not has_multiplier(op)
        return is_plain and all(tensor.is_constant for tensor in op.inputs[1:])
    return bool(max(attributes["kernel"]) <= MOST_PADDED_AVERAGE)


def is_split_after_slice(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """A rescale to i32 may first become a part of its reader."""
    if not is_sliced(operand, uses):
        return False
    is_widening = op.kind == "rescale" and op.outputs[0].dtype is I32
    reader = sole_reader(op.outputs[0], uses) if is_widening else None
    return not (_stays_whole(op) and _stays_whole(reader or op))


def reduces_a_column(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """A column is written into the room of a row. So is a sum along another axis than the last."""
    source = main_writer(operand, uses)
    if not (source and _is_along_channels(op)):
        return False
    is_column = sizes(root(operand, uses))[-2:] == (sizes(operand)[-1], 1) != (1, 1)
    return is_column or (source.kind == "reduce_sum" and not _is_along_channels(source))


def _is_along_channels(reduction: Operator) -> bool:
    return bool(reduction.attributes["axis"] == len(sizes(reduction.inputs[0])) - 1)


def is_split_before_join(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = fused_writer(operand, uses) if is_join(op) else None
    if not source or source.kind.traits.constant:
        return False
    if source.kind == "transpose":
        return source is not writer(operand, uses)
    if source.outputs[0].shape != root(operand, uses).shape:  # a reshape before its rescale
        return True
    return not (_stays_whole(source) or (source.kind == "resize" and sizes(operand)[0] == 1))


def is_split_before_transpose(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """The U85 transposes a result as it writes it. A sum may need that too."""
    source = fused_writer(operand, uses)
    if is_view(op) or not (source and "dilation" in source.attributes):
        return False
    return bool(max(source.attributes["dilation"]) > MOST_DILATION)


def joins_a_long_resize(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """The U55 doubles an image at a time."""
    source = fused_writer(operand, uses) if is_join(op) else None
    if not source or source.kind != "resize":
        return False
    return source.outputs[0].type.size > 4 * source.inputs[0].type.size


def joins_a_chain(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """The U85 passes a result straight on to an elementwise operator, which takes its shape."""
    source = fused_writer(operand, uses) if is_join(op) else None
    if not source or source.kind not in ("abs", "clz", "bitwise_not", "logical_not"):
        return False
    return bool(writer(source.inputs[0], uses))


def multiplies_a_slice(op: Operator, operand: Tensor, uses: Uses) -> bool:
    return is_sliced(operand, uses) and may_become_mul(op, uses)


def places_a_product(op: Operator, operand: Tensor, uses: Uses) -> bool:
    is_moved = op.kind == "slice" or (is_join(op) and sole_reader(operand, uses))
    return bool(is_moved) and may_become_mul(writer(operand, uses), uses)


def rescales_a_join(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = writer(operand, uses)
    return bool(source and is_join(source)) and not is_fused(op, uses)


def shares_a_reshaped_rescale(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """Vela repeats a rescale for each elementwise reader, and sees one shape on either side."""
    source = writer(operand, uses, "rescale")
    if not (source and _is_reshaped_by(op, operand)):
        return False
    if is_fused(source, uses) and not writer(source.inputs[0], uses, *_FUSING_LATE):
        return False
    reads = _reads(op.outputs[0], uses)
    return len(reads) > 1 and not any(reader.kind.traits.convolution for reader in reads)


def shares_a_wide_sum(op: Operator, operand: Tensor, uses: Uses) -> bool:
    """A rescale that is repeated cannot be fused, and an i48 cannot be stored."""
    source = writer(operand, uses, "rescale")
    if not source or source.inputs[0].dtype is not I48 or is_view(op) or is_copy(op):
        return False
    is_late = writer(source.inputs[0], uses, *_FUSING_LATE)
    return bool(is_late) and len(_reads(source.outputs[0], uses)) > 1


def _reads(tensor: Tensor, uses: Uses) -> list[Operator]:
    """An operator for each operand that is the tensor, a view, a slice or a rescale of it."""
    tensors, found = [tensor], []
    for each in tensors:
        for user in uses.operators_using(each):
            if is_view(user) or user.kind == "slice" or user is sole_reader(each, uses, "rescale"):
                tensors.append(user.outputs[0])
            else:
                found += [user] * user.inputs.count(each)
    return found


def moves_channels(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = writer(operand, uses)
    if not (source and is_per_channel(op)) or operand is not op.inputs[0] or operand.is_constant:
        return False
    return not source.kind.traits.moves_data and source.outputs[0].shape != operand.shape


def slices_channels(op: Operator, operand: Tensor, uses: Uses) -> bool:
    source = writer(operand, uses, "rescale")
    if not (source and is_per_channel(source)) or is_accumulated(source, uses):
        return False
    return op.kind == "slice" or _is_reshaped_by(op, operand)
