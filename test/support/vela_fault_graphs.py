"""The smallest graph with each fault of Vela, under the fault's name.

TOSA defines each for every input.
"""

import comparing
import npu
import numpy as np
from npu_graphs import rescale

from tosa_translate import Builder, translate

GRAPHS = {}
_OF_ONE_SIZE = {"table_transposed": ["ethos-u55-32"], "matmul_reversed": ["ethos-u85-2048"]}


def smallest(make):
    def build():
        b = Builder()
        results = make(b)
        return b.build(*results) if isinstance(results, tuple) else b.build(results)

    GRAPHS[make.__name__] = build
    return make


def outcomes(fault):
    """On the U55, the U85 or both: of its graph as it is, and as `--consumer` rewrites it."""
    graph, npus = GRAPHS[fault.name](), [name for name in fault.consumers if name != "ethos-u65"]
    npus = _OF_ONE_SIZE.get(fault.name, npus)
    plain, samples = translate(graph), [npu.random_inputs(graph)]
    expected = [comparing.outputs(plain, samples[0])]
    return (
        [npu.fault(plain, name, samples, expected) or npu.RIGHT for name in npus],
        [npu.outcome(plain, name, samples, expected) for name in npus],
    )


def _weights(*shape):
    return np.random.default_rng(0).integers(-127, 128, shape, np.int8)


def _image(b, height, width, channels, dtype="i8"):
    return b.input(dtype, (1, height, width, channels))


# One operator


@smallest
def variable(b):
    b.variable("last", np.full(4, 5, np.int8))
    before = b.variable_read("last")
    b.variable_write("last", b.negate(b.input("i8", (4,))))
    return b.negate(before)


@smallest
def unsigned_cast(b):
    return b.cast(b.input("i8", (8,)), "i32", input_unsigned=True)


@smallest
def shift_rounds(b):
    return b.arithmetic_right_shift(b.input("i32", (8,)), 3, round=False)


@smallest
def cast_saturates(b):
    return b.cast(b.input("i32", (8,)), "i8")


@smallest
def mul_overflows(b):
    return b.mul(b.input("i32", (8,)), 3)


@smallest
def mul_rounds_twice(b):
    return b.mul(b.input("i32", (64,)), b.input("i32", (64,)), shift=33)


@smallest
def high_scalar(b):
    return b.maximum(b.input("i32", (1, 1, 1, 1, 1)), b.input("i32", (2, 2, 2, 2, 2)))


@smallest
def long_padding(b):
    return b.conv2d(_image(b, 1, 8, 1), _weights(1, 1, 1, 1), pad=(0, 0, 150, 0))


@smallest
def wide_padding(b):
    x = rescale(b, _image(b, 2, 3, 1, "i32"), "i8", 2.0**-24)
    return b.conv2d(x, _weights(1, 1, 1, 1), pad=(0, 0, 4, 0), dilation=(4, 2))


@smallest
def wide_bias(b):
    sums = b.conv2d(_image(b, 1, 4, 1, "i16"), _weights(1, 1, 1, 1), b.const([1 << 41], "i48"))
    return rescale(b, sums, "i16", 2.0**-29)


@smallest
def conv_deep(b):
    return b.conv2d(_image(b, 1, 1, 65_537), _weights(1, 1, 1, 65_537))


@smallest
def transpose_merged(b):
    return b.transpose(b.input("i8", (260, 260, 2, 2)), (0, 1, 3, 2))


@smallest
def sum_transposed(b):
    return b.reduce_sum(b.cast(b.input("i8", (1, 2, 260, 260)), "i32"), 1)


@smallest
def matmul_long(b):
    return b.matmul(b.input("i8", (1, 1, 2)), b.input("i8", (1, 2, 65_537)))


@smallest
def empty_phase(b):
    window = {"stride": (2, 3), "out_pad": (0, 0, -2, -2)}
    return b.transpose_conv2d(_image(b, 4, 2, 1), _weights(1, 3, 3, 1), **window)


@smallest
def out_pad(b):
    window = {"stride": (1, 1), "out_pad": (0, 2, 2, 2)}
    sums = b.transpose_conv2d(_image(b, 2, 2, 1), _weights(1, 2, 2, 1), **window)
    return rescale(b, sums, "i8", 0.005, output_zp=9)


@smallest
def long_copy(b):
    return b.tile(b.input("i32", (1, 32_769)), (2, 1))


@smallest
def idle_resize(b):
    same = b.resize(b.negate(_image(b, 3, 3, 8)), (1, 1, 1, 1), mode="NEAREST_NEIGHBOR")
    return b.reshape(same, (3, 1, 24))


@smallest
def split_average(b):
    return b.avg_pool2d(b.input("i8", (2, 6, 4, 8)), kernel=(9, 1), pad=(8, 0, 0, 0))


@smallest
def split_stride(b):
    x = b.cast(_image(b, 17, 2, 17), "i16")
    sums = b.depthwise_conv2d(x, _weights(5, 9, 17, 1), stride=(5, 5), pad=(0, 3, 4, 3))
    return rescale(b, sums, "i16", 0.01)


@smallest
def region_memory(b):
    x = b.input("i32", (4,))

    def otherwise(x):
        return b.maximum(b.reverse(b.clz(x), 0), x)

    return b.cond_if(b.input("bool", ()), b.clz, otherwise, [x])[0]


@smallest
def borrowed_bias(b):
    x, weight = _image(b, 1, 4, 1), _weights(1, 1, 1, 1)
    return b.conv2d(x, weight, [1]), b.conv2d(x, weight, [2])


# Shapes and offsets


@smallest
def io_reshaped(b):
    return b.negate(b.reshape(b.input("i8", (2, 3)), (3, 2)))


@smallest
def long_reshape(b):
    x = b.cast(b.input("i8", (1, 40_000)), "i32")
    return b.abs(x), b.abs(b.reshape(x, (2, 20_000)))


@smallest
def output_transposed(b):
    reshaped = b.reshape(b.negate(b.input("i8", (2, 3))), (1, 2, 3))
    return reshaped, b.transpose(reshaped, (0, 2, 1))


@smallest
def output_merged(b):
    first = b.transpose(b.input("i8", (2, 3, 4)), (1, 0, 2))
    return first, b.transpose(first, (0, 2, 1))


@smallest
def stored_shape(b):
    x = b.negate(b.input("i8", (2, 3, 4)))
    return b.negate(b.reshape(x, (4, 6))), b.reduce_min(x, 1)


@smallest
def both_broadcast(b):
    column = b.cast(b.input("i16", (6, 1)), "i32")
    return b.abs(b.reshape(column, (2, 3))), b.add(column, [[1, 2, 3, 4]])


@smallest
def reduce_min_reshape(b):
    return b.reshape(b.reduce_min(b.input("i8", (2, 3, 4)), 2), (3, 2))


@smallest
def column_reduced(b):
    return b.reduce_max(b.reduce_sum(b.cast(b.input("i8", (4, 3)), "i32"), 0), 1)


@smallest
def unsigned_moved(b):
    x = rescale(b, _image(b, 8, 4, 8), "i8", 0.5, output_zp=128, output_unsigned=True)
    return b.reshape(x, (2, 1, 128))


@smallest
def pad_zero(b):
    padded = b.pad(_image(b, 2, 2, 1), (0, 0, 1, 1, 1, 1, 0, 0), pad_const=0)
    return b.conv2d(padded, _weights(1, 3, 3, 1), input_zp=-128)


@smallest
def slice_rank(b):
    images = b.slice(b.input("i8", (3, 4, 2, 2, 3)), (1, 1, 0, 0, 0), (1, 2, 2, 2, 3))
    rows = b.slice(_image(b, 4, 2, 3), (0, 1, 0, 0), (1, 3, 2, 3))
    pooled = b.max_pool2d(b.reshape(images, (2, 2, 2, 3)), kernel=(2, 2))
    return pooled, b.negate(b.reshape(rows, (1, 1, 3, 2, 3)))


@smallest
def slice_split(b):
    return b.reduce_max(b.slice(b.input("i8", (2, 4, 3)), (0, 2, 0), (2, 2, 3)), 2)


@smallest
def join_split(b):
    sums = b.depthwise_conv2d(_image(b, 8, 2, 3), _weights(2, 1, 3, 2), dilation=(4, 1))
    return b.pad(sums, (0, 0, 1, 0, 1, 0, 0, 0))


@smallest
def resize_joined(b):
    window = {"offset": (-3, -3), "border": (3, 3), "mode": "NEAREST_NEIGHBOR"}
    large = b.resize(_image(b, 2, 2, 8), (8, 2, 8, 2), **window)
    return b.concat([large, _image(b, 8, 8, 8)], 3)


@smallest
def dilated_transposed(b):
    sums = b.conv2d(_image(b, 1, 4, 8), _weights(4, 2, 1, 8), dilation=(3, 1), pad=(1, 2, 0, 0))
    return b.transpose(rescale(b, sums, "i8", 0.003), (0, 3, 1, 2))


@smallest
def chain_joined(b):
    return b.pad(b.abs(b.clz(_image(b, 1, 1, 2, "i32"))), (0, 0, 1, 0, 0, 0, 0, 0))


@smallest
def slice_rescaled(b):
    return rescale(b, b.slice(b.input("i8", (8,)), (2,), (4,)), "i32", 3.0)


@smallest
def rescale_joined(b):
    return b.pad(rescale(b, b.input("i8", (4,)), "i32", 3.0), (2, 0))


@smallest
def join_rescaled(b):
    joined = b.concat([b.input("i8", (4, 2)), b.input("i8", (4, 2))], 1)
    return rescale(b, joined, "i8", np.array([0.2, 0.4, 0.6, 0.8]))


@smallest
def rescale_shared(b):
    y = b.reshape(rescale(b, b.input("i16", (1, 4, 3, 8)), "i8", 0.003), (2, 3, 16))
    return b.mul(y, y)


@smallest
def sum_shared(b):
    sums = b.conv3d(b.input("i16", (2, 1, 2, 2, 8)), _weights(4, 1, 1, 1, 8))
    y = rescale(b, sums, "i16", 0.003)
    return b.mul(y, y)


@smallest
def per_channel_moved(b):
    sums = b.conv2d(_image(b, 1, 4, 1), _weights(2, 1, 1, 1))
    return rescale(b, b.reshape(sums, (1, 1, 2, 4)), "i8", np.array([1, 3, 5, 7]) / 1000)


@smallest
def per_channel_sliced(b):
    x = rescale(b, b.input("i8", (4, 4)), "i8", np.array([0.2, 0.4, 0.6, 0.8]))
    return tuple(b.negate(b.slice(x, (0, start), (4, 2))) for start in (0, 2))


# Fusions


@smallest
def widening_clamp(b):
    return rescale(b, b.negate(b.input("i8", (8,))), "i16", 96.0)


@smallest
def conv_widened(b):
    wide = rescale(b, _image(b, 1, 1, 4), "i16", 1.0)
    sums = b.conv2d(wide, _weights(4, 1, 3, 4), dilation=(1, 3), pad=(0, 0, 3, 3))
    return rescale(b, sums, "i16", 0.01)


@smallest
def minimum_rescaled(b):
    return b.reduce_min(rescale(b, b.input("i8", (3, 4)), "i16", 1.0), 0)


@smallest
def matmul_reversed(b):
    product = b.matmul(b.input("i8", (1, 8, 4)), b.input("i8", (1, 4, 8)))
    return b.reverse(b.reshape(rescale(b, product, "i8", 0.001), (1, 1, 8, 8)), 3)


@smallest
def tables_chained(b):
    rising = np.arange(513, dtype=np.int16)
    difference = b.sub(b.table(_image(b, 2, 2, 8, "i16"), rising), 9)
    return b.table(rescale(b, difference, "i16", 0.25), -rising)


@smallest
def narrowing_lost(b):
    return rescale(b, b.cast(b.input("i32", (8,)), "i16"), "i8", 1.0)


@smallest
def saturation_lost(b):
    return b.cast(rescale(b, b.input("i8", (8,)), "i8", 1.0, input_unsigned=True), "i32")


@smallest
def long_multiplier(b):
    sums = rescale(b, b.conv2d(_image(b, 1, 8, 1, "i16"), _weights(1, 1, 1, 1)), "i32", 1.0)
    return rescale(b, sums, "i16", 0.007)


@smallest
def resize_rounded(b):
    window = {"offset": (-1, -1), "border": (1, 1), "mode": "BILINEAR"}
    sums = b.resize(_image(b, 4, 4, 2), (4, 2, 4, 2), **window)
    return b.rescale(sums, 1 << 30, 34, "i8", rounding_mode="DOUBLE_ROUND")


@smallest
def unsigned_resized(b):
    signed = b.rescale(_image(b, 2, 2, 3), 1 << 30, 30, "i8", input_zp=-128, input_unsigned=True)
    return b.resize(signed, (4, 2, 4, 2), offset=(-1, -1), border=(1, 1), mode="NEAREST_NEIGHBOR")


@smallest
def wrap_activated(b):
    narrowed = b.cast(b.input("i16", (8,)), "i8")
    return b.clamp(narrowed, 0, 7)


@smallest
def activated_twice(b):
    turned = b.transpose(b.clamp(_image(b, 4, 6, 8), -30, 90), (0, 2, 1, 3))
    return b.clamp(turned, -60, 50)


@smallest
def argmax_activated(b):
    indices = b.reshape(b.argmax(_image(b, 4, 3, 12), 3), (1, 4, 3, 1))
    return b.clamp(rescale(b, indices, "i8", 1.0, output_zp=-128), 50, 60)


@smallest
def table_transposed(b):
    return b.table(b.transpose(b.input("i8", (2, 3)), (1, 0)), _weights(256))


@smallest
def add_scales(b):
    high, low = (rescale(b, b.input("i8", (8,)), "i32", factor) for factor in (256.0, 1.0))
    return rescale(b, b.add(high, low), "i16", 1.0)


@smallest
def bool_output(b):
    x, y = (b.input("i32", (8,)) for _ in "xy")
    is_greater = b.greater(x, y)
    return is_greater, b.select(is_greater, x, y)
