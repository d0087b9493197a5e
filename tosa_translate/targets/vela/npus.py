"""What Vela compiles wholly and rightly for each Ethos-U NPU: all that is here, but for its faults.

A .tosa file has no fallback to the CPU.
"""

from __future__ import annotations

from ...ir.dtypes import BOOL, I8, I16, I32, I48, I64, RELEASE, DType
from ...ir.graph import Operator, Tensor, numbers
from ...ir.profiles import PRO_INT, Target
from ...ir.uses import Uses
from ...ops.window import kernel_of
from ...support.diagnostics import Refusal
from ..constraints import constant_parameters, io_within_rank, is_mere_operand, within_rank
from ..consumer import Constraint, Consumer, Fault, Rewrites
from .faults import FAULTS
from .habits import ETHOS_U, U55_SPEEDS, U65_SPEEDS
from .npu_limits import (
    MOST_ARGMAX_LENGTH,
    MOST_KERNEL,
    MOST_PADDED_AVERAGE,
    MOST_POOL,
    MOST_STRIDE,
    UPSCALINGS,
    fits_kernel,
    is_large_padded_average,
)

_EXTENSIONS = frozenset(
    ["EXT-INT4", "EXT-INT16", "EXT-DOUBLEROUND", "EXT-INEXACTROUND", "EXT-VARIABLE"]
)


# Every NPU


def _no_i64(op: Operator, uses: Uses) -> Refusal | None:
    if any(tensor.dtype is I64 for tensor in op.inputs + op.outputs):
        return Refusal("it has no i64")
    return None


def _rank_3(op: Operator, uses: Uses) -> Refusal | None:
    is_batched = all(len(tensor.sizes) == 3 for tensor in op.inputs[:2])
    return None if is_batched else Refusal("it takes only operands of rank 3")


# The U55 and the U65


def _no_bool(op: Operator, uses: Uses) -> Refusal | None:
    has_bool = any(tensor.dtype is BOOL for tensor in op.inputs + op.outputs)
    is_refused = has_bool and not is_mere_operand(op, uses)
    return Refusal("it has no bool tensors") if is_refused else None


def _input_of(*dtypes: DType) -> Constraint:
    def constraint(op: Operator, uses: Uses) -> Refusal | None:
        if (dtype := op.inputs[0].dtype) not in dtypes:
            return Refusal(f"it takes {' and '.join(dtypes)}, and this is {dtype}")
        return None

    return constraint


def _is_stored(tensor: Tensor, uses: Uses) -> bool:
    while (view := uses.producer.get(tensor)) and view.kind == "reshape":
        tensor = view.inputs[0]
    return tensor.is_constant


def _constant_weights(op: Operator, uses: Uses) -> Refusal | None:
    fits = all(_is_stored(tensor, uses) for tensor in op.inputs[1:3])
    return None if fits else Refusal("its weights and bias must be constants")


def _i48_is_rescaled(op: Operator, uses: Uses) -> Refusal | None:
    users = uses.users.get(op.outputs[0], ())
    kinds = [user.kind if isinstance(user, Operator) else "" for user in users]
    if op.outputs[0].dtype is I48 and kinds != ["rescale"]:
        return Refusal("an i48 result must go into one rescale, and nowhere else")
    return None


def _i48_is_accumulated(op: Operator, uses: Uses) -> Refusal | None:
    producer = uses.producer.get(op.inputs[0])
    if op.inputs[0].dtype is I48 and (not producer or producer.kind in ("const", "identity")):
        return Refusal("an i48 input must come straight from a convolution")
    return None


def _small_stride(op: Operator, uses: Uses) -> Refusal | None:
    """Vela makes an operator for each output pixel of a larger stride, where it can."""
    attributes = op.attributes
    is_plain = not any(attributes["pad"]) and max(attributes.get("dilation", [1])) == 1
    if max(attributes["stride"]) <= MOST_STRIDE or (is_plain and op.kind != "depthwise_conv2d"):
        return None
    unless = "" if op.kind == "depthwise_conv2d" else " with padding or dilation"
    return Refusal(f"it takes strides up to {MOST_STRIDE}{unless}")


def _small_average(op: Operator, uses: Uses) -> Refusal | None:
    if is_large_padded_average(op):
        return Refusal(f"with padding it takes kernels up to {MOST_PADDED_AVERAGE}")
    return None


def _flat_kernel(op: Operator, uses: Uses) -> Refusal | None:
    depth, stride = op.inputs[1].sizes[1], op.attributes["stride"][0]
    if (depth, stride, *op.attributes["pad"][:2]) != (1, 1, 0, 0):
        return Refusal("along the depth it takes only a kernel and a stride of 1, with no padding")
    return None


def _upscaling_stride(op: Operator, uses: Uses) -> Refusal | None:
    stride = tuple(op.attributes["stride"])
    sizes = [size for tensor in (op.inputs[0], *op.outputs) for size in tensor.sizes[1:3]]
    if stride == (1, 1) or (stride == (2, 2) and min(sizes) > 1):
        return None
    return Refusal("it takes only the stride 1x1, or 2x2 between images of at least 2x2")


def _nearest_upscaling(op: Operator, uses: Uses) -> Refusal | None:
    """Vela compiles some others too, such as by 2 in height and 4 in width, to wrong commands."""
    given = [numbers(tensor) for tensor in op.inputs[1:]]
    half_pixel = [[(2 * f, 2) * 2, (1 - f,) * 2, (f - 1,) * 2] for f in UPSCALINGS]
    aligned = [[(f, 1) * 2, (0, 0), (0, 0)] for f in UPSCALINGS]
    batch, *sizes, _ = op.inputs[0].sizes
    fits = given in half_pixel or (given in aligned and min(sizes) > 1)
    if op.attributes["mode"] == "BILINEAR" or batch > 1 or not fits:
        return Refusal("it takes only nearest-neighbour upscaling of one image by 2, 4 or 8")
    return None


def _short_last_axis(op: Operator, uses: Uses) -> Refusal | None:
    shape = op.inputs[0].sizes
    is_last = op.attributes["axis"] == len(shape) - 1
    if not is_last or shape[-1] > MOST_ARGMAX_LENGTH or max(shape[:-3], default=1) > 1:
        return Refusal(f"it takes only a last axis of up to {MOST_ARGMAX_LENGTH}, in one image")
    return None


def _small_kernel(op: Operator, uses: Uses) -> Refusal | None:
    """Vela compiles a larger one, but Arm states that the NPU does not take it."""
    kernel, limits = op.attributes.get("kernel"), MOST_POOL
    if kernel is None:
        kernel, limits = kernel_of(op)[-2:], MOST_KERNEL
    if fits_kernel(kernel, limits):
        return None
    return Refusal(f"it takes kernels of up to {limits[0]} rows and {limits[1]:,} elements")


def _not_along_channels(op: Operator, uses: Uses) -> Refusal | None:
    """Vela reshapes a tensor of several images itself, so that the axis is the width."""
    shape = op.inputs[0].sizes
    is_one_image = len(shape) < 4 or (len(shape) == 4 and shape[0] == 1)
    if is_one_image and op.attributes["axis"] == len(shape) - 1:
        return Refusal("it does not reverse the last axis")
    return None


def _faults_on(npu: str) -> list[Fault]:
    return [fault for fault in FAULTS if npu in fault.consumers]


def _u55_rewrites() -> Rewrites:
    from .patterns import for_u55

    return for_u55(U55)


def _u85_rewrites() -> Rewrites:
    from .patterns import for_u85

    return for_u85()


_CONVOLUTION = (_constant_weights, _i48_is_rescaled, _small_kernel)

_ON_EVERY_NPU: dict[str, tuple[Constraint, ...]] = {
    **dict.fromkeys(["const", "const_shape", "variable_read", "variable_write"], ()),
    **dict.fromkeys(["abs", "add", "clamp", "clz", "maximum", "minimum", "mul"], ()),
    **dict.fromkeys(["negate", "reduce_sum", "sub", "table"], ()),
    **dict.fromkeys(["cast", "concat", "identity", "pad", "reshape", "slice", "tile"], ()),
}

_ON_U55: dict[str, tuple[Constraint, ...]] = {
    **_ON_EVERY_NPU,
    "argmax": (_input_of(I8), _short_last_axis),
    "arithmetic_right_shift": (_input_of(I32),),
    "avg_pool2d": (_small_average, _small_stride, _small_kernel),
    "conv2d": (*_CONVOLUTION, _small_stride),
    "conv3d": (*_CONVOLUTION, _flat_kernel, _small_stride),
    "depthwise_conv2d": (*_CONVOLUTION, _small_stride),
    "logical_left_shift": (_input_of(I32),),
    "matmul": (_input_of(I8), _rank_3),
    "max_pool2d": (_small_stride, _small_kernel),
    "reduce_max": (_input_of(I8, I16),),
    "reduce_min": (_input_of(I8, I16),),
    "rescale": (_i48_is_accumulated,),
    "resize": (_nearest_upscaling,),
    "reverse": (_not_along_channels,),
    "transpose": (),
    "transpose_conv2d": (*_CONVOLUTION, _input_of(I8), _upscaling_stride),
}

_ON_U85: dict[str, tuple[Constraint, ...]] = {
    **dict.fromkeys(_ON_U55, ()),
    **_ON_EVERY_NPU,
    **dict.fromkeys(["bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor"], ()),
    **dict.fromkeys(["logical_and", "logical_not", "logical_or", "logical_xor"], ()),
    **dict.fromkeys(
        ["equal", "greater", "greater_equal", "select", "reduce_all", "reduce_any"], ()
    ),
    **dict.fromkeys(["intdiv", "logical_right_shift", "gather", "scatter"], ()),
    **dict.fromkeys(["cond_if", "while_loop"], ()),
    "conv3d": (_constant_weights,),
    "matmul": (_rank_3,),
    "transpose_conv2d": (_constant_weights,),
}

U55 = Consumer(
    "ethos-u55",
    "Vela 5.2.0",
    Target(RELEASE, frozenset([PRO_INT]), _EXTENSIONS, "8K"),
    _ON_U55,
    constraints=(within_rank, constant_parameters, _no_i64, _no_bool),
    graph_constraints=(io_within_rank,),
    rewrites=_u55_rewrites,
    preferences=ETHOS_U._replace(matmul_dtype=I8, speeds=U55_SPEEDS),
    has_floats=False,
    has_bool=False,
    has_control_flow=False,
    faults=_faults_on("ethos-u55"),
    needs_explicit_state=True,
)
U65 = U55._replace(name="ethos-u65", preferences=U55.preferences._replace(speeds=U65_SPEEDS))
U85 = U55._replace(
    name="ethos-u85",
    target=U55.target._replace(extensions=_EXTENSIONS | {"EXT-CONTROLFLOW"}),
    operators=_ON_U85,
    constraints=(within_rank, constant_parameters, _no_i64),
    rewrites=_u85_rewrites,
    preferences=ETHOS_U,
    has_bool=True,
    has_control_flow=True,
    faults=_faults_on("ethos-u85"),
)
