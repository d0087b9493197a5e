"""The valid graphs that Vela compiles to wrong commands with no word, or that it fails on.

Each has an exact rewrite in `ethos_u_patterns`, and its smallest graph, under its name, in
test/support/vela_fault_graphs.py. scripts/check_vela_faults.py tries that in any release of Vela.
"""

from __future__ import annotations

from ....ops.table import OPS
from ..consumer import Fault
from . import fusions, moves, operators, weights

U55, U85 = ("ethos-u55", "ethos-u65"), ("ethos-u85",)
ALL = U55 + U85

_WINDOWS = "conv2d conv3d depthwise_conv2d transpose_conv2d avg_pool2d max_pool2d"
_VIEWS = "reshape transpose"
_BINARY = "add sub mul maximum minimum arithmetic_right_shift logical_left_shift"
_JOINS = "concat pad tile"
_ELEMENTWISE = " ".join(kind for kind in OPS.values() if kind.traits.elementwise)
_ANY = " ".join(OPS)

# fmt: off
FAULTS = [
    # In one operator
    Fault("variable", ALL, "4.4.1", "variable_read variable_write",
          "it writes a variable before it reads it, or folds an initial value away",
          operators.always),
    Fault("unsigned_cast", ALL, "4.4.1", "cast",
          "it ignores input_unsigned", operators.is_unsigned_cast),
    Fault("shift_rounds", U55, "4.4.1", "arithmetic_right_shift",
          "it rounds although round is false", operators.does_not_round),
    Fault("cast_saturates", U55, "4.4.1", "cast",
          "it saturates where a cast wraps", operators.may_wrap),
    Fault("mul_overflows", U55, "4.4.1", "mul",
          "a product that wraps may saturate", operators.may_wrap),
    Fault("high_scalar", U55, "5.0.0", _BINARY,
          "it does not broadcast a first operand of one element above rank 4",
          operators.starts_with_high_scalar),
    Fault("long_padding", ALL, "4.4.1", _WINDOWS,
          "it drops the high bits of a long padding", operators.has_long_padding),
    Fault("wide_bias", U55, "4.4.1", "conv2d depthwise_conv2d",
          "it cuts a bias to 40 bits", operators.has_wide_bias),
    Fault("conv_deep", ALL, "4.4.1", "conv2d conv3d transpose_conv2d",
          "it fails on so many input channels", operators.is_too_deep),
    Fault("transpose_merged", U55, "4.4.1", "transpose",
          "it fails where it merges axes into one that is too long", operators.is_long_transpose),
    Fault("sum_transposed", U55, "4.4.1", "reduce_sum",
          "it fails on the transpose that it needs for this axis", operators.is_long_sum),
    Fault("matmul_long", U55, "4.4.1", "matmul",
          "it fails on so long an axis", operators.is_long_matmul),
    Fault("empty_phase", U85, "4.4.1", "transpose_conv2d",
          "it fails on a result that is smaller than the stride", operators.lacks_a_phase),
    Fault("split_average", U85, "4.4.1", "avg_pool2d",
          "it writes past the buffers between the operations that it makes of this",
          operators.is_split_average),
    Fault("split_stride", U85, "5.1.0", "conv2d conv3d depthwise_conv2d avg_pool2d max_pool2d",
          "it runs other operations between those that share their accumulators",
          operators.is_split_by_stride),
    Fault("wide_padding", ALL, "5.2.0", "conv2d conv3d depthwise_conv2d",
          "it has the operator before this write its padded input wrongly",
          operators.pads_past_kernel),
    Fault("region_memory", U85, "4.4.1", "cond_if while_loop",
          "it lets the tensors inside overwrite others", operators.shares_memory_with_regions),
    Fault("mul_rounds_twice", ALL, "4.4.1", "mul",
          "it rounds twice for a shift over 31", operators.has_long_shift),
    Fault("out_pad", U55, "5.2.0", "transpose_conv2d",
          "it misplaces a positive out_pad", operators.pads_result),
    Fault("long_copy", U55, "5.1.0", f"identity slice {_JOINS}",
          "it copies a part of each row of i32", operators.is_long_copy),
    Fault("borrowed_bias", ALL, "4.4.1", "conv2d conv3d depthwise_conv2d transpose_conv2d",
          "it takes the bias of another convolution that has equal weights",
          among=weights.with_borrowed_bias),

    # Shapes and offsets that are lost between operators
    Fault("end_reshaped", ALL, "4.4.1", _VIEWS,
          "it gives an input or an output the new shape", operand=moves.reshapes_an_end),
    Fault("long_reshape", U55, "5.1.0", _VIEWS,
          "it copies a part of each row of i32", operand=moves.copies_long_rows),
    Fault("output_transposed", ALL, "5.0.0", "transpose",
          "it drops the reshape that gives an output", operand=moves.transposes_an_output),
    Fault("stored_shape", ALL, "4.4.1", "select reduce_min",
          "it takes an operand in the shape of a reshape beside it",
          operand=moves.is_stored_otherwise),
    Fault("both_broadcast", U55, "4.4.1", _BINARY,
          "it broadcasts an operand from the shape of a reshape beside it",
          operand=moves.is_broadcast_otherwise),
    Fault("reduce_min_reshape", U55, "4.4.1", _VIEWS,
          "it takes a reduce_min's result in the shape of this reshape",
          operand=moves.reshapes_a_minimum),
    Fault("sum_reduced", U85, "5.1.0", "reduce_max reduce_min argmax",
          "it reserves too little memory for the sum before it", operand=moves.reduces_a_column),
    Fault("unsigned_moved", ALL, "5.0.0", _ANY,
          "it misplaces the elements of an unsigned rescale", operand=moves.is_beside_unsigned),
    Fault("pad_zero", ALL, "4.4.1", "conv2d conv3d depthwise_conv2d",
          "it merges the pad before it, and loses the zero point", operand=moves.merges_padding),
    Fault("slice_rank", ALL, "4.4.1", _VIEWS,
          "it crashes, or cuts the wrong axes of the slice before it",
          operand=moves.changes_rank_of_slice),
    Fault("slice_split", ALL, "4.4.1", _ANY,
          "it loses the offset of the slice before it", operand=moves.is_split_after_slice),
    Fault("join_split", ALL, "5.1.0", _JOINS,
          "it has the operator before it write in the wrong place",
          operand=moves.is_split_before_join),
    Fault("resize_joined", U55, "5.2.0", _JOINS,
          "it gives the steps of the resize before it the channels of the whole",
          operand=moves.joins_a_long_resize),
    Fault("chain_joined", U85, "5.1.0", _JOINS,
          "it has the two operators before it write at its start", operand=moves.joins_a_chain),
    Fault("slice_rescaled", U55, "5.2.0", "rescale",
          "it has a rescale of i32 read the whole tensor in place of the slice",
          operand=moves.multiplies_a_slice),
    Fault("rescale_joined", U55, "5.2.0", f"slice {_JOINS}",
          "it has the rescale of i32 before it write a whole tensor in place of a part",
          operand=moves.places_a_product),
    Fault("join_rescaled", ALL, "5.2.0", "rescale",
          "it copies this to each part of its input, with the wrong channels and offsets",
          operand=moves.rescales_a_join),
    Fault("rescale_shared", ALL, "5.2.0", _VIEWS,
          "it repeats the rescale before it for each reader, in the wrong shape",
          operand=moves.shares_a_reshaped_rescale),
    Fault("per_channel_moved", ALL, "4.4.1", "rescale",
          "it moves a per-channel rescale to other channels", operand=moves.moves_channels),
    Fault("per_channel_sliced", ALL, "5.2.0", f"slice {_VIEWS}",
          "it gives each slice the first channels' multipliers", operand=moves.slices_channels),

    # Operators that are fused
    Fault("widening_clamp", ALL, "5.0.0", "rescale",
          "it fuses a rescale, and clamps its result to the type of its input",
          operand=fusions.widens_what_is_fused),
    Fault("narrowing_lost", ALL, "4.4.1", "rescale",
          "it fuses a rescale, whose input then neither wraps nor saturates",
          operand=fusions.skips_a_narrowing),
    Fault("saturation_lost", ALL, "5.0.0", _ELEMENTWISE,
          "it fuses the rescale before it, whose result then has another type",
          operand=fusions.skips_a_saturation),
    Fault("long_multiplier", U85, "4.4.1", "rescale",
          "it fuses a 31-bit multiplier into an i16 convolution",
          operand=fusions.has_long_multiplier),
    Fault("wrap_activated", ALL, "4.4.1", "clamp table",
          "it fuses this into an operator that wraps, and then does only one of the two",
          operand=fusions.activates_what_wraps),
    Fault("argmax_activated", U55, "5.2.0", "rescale",
          "it fuses this into the argmax before it, and loses a clamp after it",
          operand=fusions.follows_argmax),
    Fault("add_scales", U55, "5.1.0", "add sub",
          "it fuses two unequal whole factors wrongly", operand=fusions.has_unequal_factors),
    Fault("bool_output", U85, "4.4.1", _ANY,
          "its other users get a bool output as 1, where they need -1",
          output=fusions.is_bool_used_inside),
]
# fmt: on
