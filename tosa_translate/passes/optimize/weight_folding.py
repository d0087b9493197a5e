"""Folds what lies beside a convolution or a matrix product into its weights and its bias."""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import F16, F32, F64, FLOATS
from ...ir.graph import Operator, Tensor, TensorType, nbytes, with_constant
from ...ir.packing import Array, pack, row_blocks
from ...ir.profiles import MOST_AXES
from ...support.data import Data
from .affine import Affine, affine_of, applied
from .chains import preceding, rearranged, step_of
from .deferred import ALLOWANCE, mapped, rows_of
from .optimizer import Optimizer
from .rearrangements import Chain, Step, inverse, transposed

PRODUCTS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "matmul")

_LONGEST_RUN = 16
_GREATEST_FACTOR = 2.0**32  # only f16 weights are then read to see that they stay finite


def _has_float_weights(op: Operator) -> bool:
    """Dequantized weights are no constant, so they never take a scale."""
    weights, result = op.inputs[1], op.outputs[0]
    has_bias = not op.kind.traits.convolution or op.inputs[2].is_constant
    is_float = weights.dtype in FLOATS and result.dtype in FLOATS and bool(result.shape)
    return weights.is_constant and has_bias and is_float


def _scaled_weights(op: Operator, factors: Array, optimizer: Optimizer) -> Tensor | None:
    """None if the graph would then hold two large copies, or if they would overflow."""
    weights = op.inputs[1]
    if (factors == 1).all():
        return weights
    if nbytes(weights) > ALLOWANCE and not optimizer.sole_user(weights):
        return None
    if np.abs(factors).max() > _GREATEST_FACTOR:
        return None
    narrow = factors.astype(np.float32)  # so that no weight is widened past that

    def scaled(values: Array, scales: Array) -> Array:
        with np.errstate(all="ignore"):
            product: Array = (values * scales).astype(values.dtype, copy=False)
        return product

    operand = Tensor(TensorType(F32, narrow.shape), Data.of(pack(F32, narrow)))
    data = mapped(weights.type, [weights, operand], scaled)
    if weights.dtype is F16 and not all(
        np.isfinite(np.frombuffer(chunk, np.float16)).all() for chunk in data.chunks()
    ):
        return None
    return optimizer.constant_of(weights.type, data)


def _per_channel(op: Operator, values: Array, *, of_input: bool) -> Array:
    """A value for each input or output channel, shaped to broadcast against the weights."""
    shape = op.inputs[1].sizes
    sizes = [1] * len(shape)
    if op.kind == "depthwise_conv2d" and not of_input and values.size > 1:
        sizes[2:] = shape[2:]
    elif op.kind in ("depthwise_conv2d", "matmul"):
        sizes[-2 if of_input else -1] = values.size
    else:
        sizes[-1 if of_input else 0] = values.size
    return values.reshape(sizes)


def _bias(op: Operator) -> Array:
    return op.inputs[2].numpy().astype(np.float64)


class _Run(NamedTuple):
    """The operators from a tensor to `last` do `affine` to it, and then `chain`."""

    affine: Affine
    chain: Chain
    last: Operator


def _run_after(tensor: Tensor, optimizer: Optimizer) -> _Run | None:
    """The scales and shifts of its channels, which are all that becomes of it."""
    total, run = Affine.identity(len(tensor.sizes)), None
    chain: Chain = ()
    for _ in range(_LONGEST_RUN):
        if not (user := optimizer.sole_user(tensor)):
            break
        if step := step_of(user):
            chain += (step,)
        else:
            affine = affine_of(user)
            affine = affine and affine.rearranged(inverse(chain))
            if not (affine and affine.is_per_channel):
                break
            run = _Run(total := total.then(affine), chain, user)
        tensor = user.outputs[0]
    return run


def _with_affine(op: Operator, affine: Affine, optimizer: Optimizer) -> Tensor | None:
    """The result of a product like `op`, which applies `affine` too."""
    dtype, is_convolution = op.outputs[0].dtype, op.kind.traits.convolution
    scale, shift = affine
    bias = _bias(op) * scale.ravel() + shift.ravel() if is_convolution else shift
    if not Affine(scale, bias).fits(dtype):
        return None
    if not (weights := _scaled_weights(op, _per_channel(op, scale, of_input=False), optimizer)):
        return None
    if is_convolution:
        return optimizer.copy(op, op.inputs[0], weights, bias, result=op.outputs[0].type)
    product = optimizer.copy(op, op.inputs[0], weights, result=op.outputs[0].type)
    return applied(Affine(np.ones(1), bias), product, optimizer)


def fold_after(op: Operator, optimizer: Optimizer) -> None:
    """conv(x, w, b) * s + t = conv(x, w s, b s + t), and matmul(x, w) * s = matmul(x, w s)"""
    if not (_has_float_weights(op) and (run := _run_after(op.outputs[0], optimizer))):
        return
    gains = op.kind.traits.convolution or run.affine.scales
    if gains and (result := _with_affine(op, run.affine, optimizer)):
        optimizer.replace(run.last, rearranged(result, run.chain, optimizer.at(run.last)))


def fold_after_groups(op: Operator, optimizer: Optimizer) -> None:
    """concat(conv, conv) * s + t, which is a grouped convolution: each takes its part of s and t"""
    groups = [optimizer.producer(tensor) for tensor in op.inputs]
    convolutions = [
        group
        for group in dict.fromkeys(groups)
        if group and group.kind.traits.convolution and _has_float_weights(group)
        if optimizer.sole_user(group.outputs[0]) and group.outputs[0].type.is_static
    ]
    shape = op.outputs[0].sizes
    if len(convolutions) != len(groups) or op.attributes["axis"] != len(shape) - 1:
        return
    if not (run := _run_after(op.outputs[0], optimizer)):
        return
    ends = np.cumsum([tensor.sizes[-1] for tensor in op.inputs])
    scales, shifts = (np.split(np.resize(array, ends[-1]), ends[:-1]) for array in run.affine)
    parts = [
        _with_affine(convolution, Affine(scale, shift), optimizer)
        for convolution, scale, shift in zip(convolutions, scales, shifts, strict=True)
    ]
    if None not in parts:
        result = optimizer.copy(op, *filter(None, parts), result=op.outputs[0].type)
        optimizer.replace(run.last, rearranged(result, run.chain, optimizer.at(run.last)))


def fold_before(op: Operator, optimizer: Optimizer) -> None:
    """conv(x * s + t, w, b) = conv(x, w s, b + w t). A shift would change what padding means."""
    if not _has_float_weights(op):
        return
    tensor, chain = preceding(op.inputs[0], optimizer, unshared=True)
    inner = optimizer.producer(tensor) if optimizer.sole_user(tensor) else None
    affine = affine_of(inner)
    affine = affine and affine.rearranged(chain)
    operands = inner and affine and with_constant(inner)
    if not (operands and affine and affine.is_per_channel):
        return
    others, total = op.inputs[2:], None
    if affine.shifts:
        if op.kind == "transpose_conv2d" or any(op.attributes.get("pad", ())):
            return
        if op.kind == "matmul" and not _is_followed_by_shift(op, optimizer):
            return
        total = _weighted_sum(op, _per_channel(op, affine.shift, of_input=True))
        total += _bias(op) if op.kind.traits.convolution else 0
        if not affine._replace(shift=total).fits(op.outputs[0].dtype):
            return
    factors = _per_channel(op, affine.scale, of_input=True)
    if not (weights := _scaled_weights(op, factors, optimizer)):
        return
    source = rearranged(operands[0], chain, optimizer)
    if total is not None and op.kind == "matmul":
        product = optimizer.copy(op, source, weights, *others, result=op.outputs[0].type)
        optimizer.replace(op, applied(Affine(np.ones(1), total), product, optimizer))
        return
    if total is not None:
        others[0] = optimizer.array(others[0].dtype, total)
    optimizer.update(op, [source, weights, *others])


def _is_followed_by_shift(op: Operator, optimizer: Optimizer) -> bool:
    """Whether one more shift of a matrix product costs no operator."""
    affine = affine_of(optimizer.sole_user(op.outputs[0], "add", "sub"))
    has_one_matrix = op.inputs[1].type.size == np.prod(op.inputs[1].sizes[-2:])
    same_rank = len(op.inputs[1].sizes) == len(op.outputs[0].sizes)
    return bool(affine and affine.shift.shape[-1] > 1 and has_one_matrix and same_rank)


def _weighted_sum(op: Operator, inputs: Array) -> Array:
    """What the weights make of an input that has these values everywhere."""
    weights, shape = op.inputs[1], op.inputs[1].sizes
    axis, rows = row_blocks(shape, F64.width)
    summed = {"matmul": (len(shape) - 2,), "depthwise_conv2d": (0, 1)}.get(
        op.kind, tuple(range(1, len(shape)))
    )
    spread = np.broadcast_to(inputs, shape)
    pairs = zip(
        rows_of(weights, axis, rows),
        np.split(spread, range(rows, shape[axis], rows), axis),
        strict=True,
    )
    sums = ((block.astype(np.float64) * x).sum(summed, keepdims=True) for block, x in pairs)
    total: Array = reduce(np.add, sums) if axis in summed else np.concatenate(list(sums), axis)
    return total if op.kind == "matmul" else total.ravel()


def fold_flattening(op: Operator, optimizer: Optimizer) -> None:
    """matmul(reshape(transpose(x)), w) = matmul(reshape(x), w with its rows in x's order)"""
    weights, shape = op.inputs[1], op.inputs[1].sizes
    if weights.dtype.floating and not optimizer.fast_math:  # the sum changes its order
        return
    source, chain = preceding(op.inputs[0], optimizer, unshared=True)
    if [bool(step.perms) for step in chain] != [True, False] or not _are_stored(weights, optimizer):
        return
    (_, sizes, perms), flatten = chain
    assert perms
    kept = next((i for i in range(len(sizes)) if math.prod(sizes[i:]) == shape[-2]), None)
    if kept is None or perms[:kept] != tuple(range(kept)) or math.prod(shape[:-2]) != 1:
        return
    rows = Step(shape, (*sizes[kept:], shape[-1]))
    order = [perms.index(axis) - kept for axis in range(kept, len(sizes))]
    reorder = transposed(rows.after, [*order, len(order)])
    if len(rows.after) <= MOST_AXES:
        weights = rearranged(weights, (rows, reorder, Step(reorder.after, shape)), optimizer)
        optimizer.update(op, [optimizer.reshape(source, flatten.after), weights, *op.inputs[2:]])


def _are_stored(weights: Tensor, optimizer: Optimizer) -> bool:
    """Whether a change in the order of a matrix's rows can be made in the file, at no cost."""
    stored, parameters = weights, []
    if dequantize := optimizer.producer(weights, "dequantize"):
        stored, *parameters = dequantize.inputs
    return (
        stored.is_constant
        and stored.dtype.category != "scaled"
        and all(optimizer.sole_user(tensor) for tensor in (stored, weights))
        and all(tensor.is_constant and tensor.sizes[-2:-1] == (1,) for tensor in parameters)
    )
