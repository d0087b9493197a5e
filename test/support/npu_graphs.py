"""Random integer layers of the kinds that exporters write, most of which an NPU needs rewritten.

A layer takes a builder, an i8 or i16 image and a generator, and gives an image of the same type.
"""

import math

import numpy as np

from tosa_translate import Builder

LAYERS = {}


def layer(function):
    LAYERS[function.__name__] = function
    return function


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_values(rng, dtype, shape):
    half = 1 << int(dtype[1:]) - 1
    return rng.integers(-half, half, shape, f"int{dtype[1:]}")


def zero_point(rng, x):
    return int(rng.integers(-128, 128)) if x.dtype == "i8" else 0


def rescale(b, x, dtype, scale, **keywords):
    fraction, exponent = np.frexp(scale)
    bits = 15 if x.dtype == "i48" else 31
    return b.rescale(
        x,
        multiplier=np.floor(fraction * 2**bits).astype(int).tolist(),
        shift=(bits - exponent).tolist(),
        output_type=dtype,
        scale32=bits == 31,
        per_channel=np.ndim(scale) > 0,
        **{"rounding_mode": "DOUBLE_ROUND" if bits == 31 else "SINGLE_ROUND", **keywords},
    )


def weighted(b, x, rng, kind, shape, outputs, **window):
    weight = rng.integers(-127, 128, shape, np.int8)
    bias = b.const(rng.integers(-999, 999, outputs), "i32" if x.dtype == "i8" else "i48")
    sums = getattr(b, kind)(x, weight, bias, input_zp=zero_point(rng, x), **window)
    scale = rng.uniform(0.5, 1, pick(rng, (), outputs)) / (99 * math.sqrt(weight.size / outputs))
    y = rescale(b, sums, x.dtype, scale, output_zp=zero_point(rng, x))
    return b.clamp(y, min_val=-99, max_val=127) if rng.random() < 0.3 else y


def _window(rng, sizes, kernels=(1, 2, 3, 5), strides=(1, 2, 3, 4, 4, 5, 6), dilations=(1,)):
    """A kernel and the attributes that make it fit."""
    kernel, window = [], {"pad": [], "stride": [], "dilation": []}
    for size in sizes:
        k, stride, dilation = (pick(rng, *each) for each in (kernels, strides, dilations))
        reach = (k - 1) * dilation + 1
        before = pick(rng, 0, (reach - 1) // 2, reach - 1)
        after = max(reach - size - before, -(size + before - reach) % stride)
        after += -(size + before + after - reach) % stride
        kernel.append(k)
        window["pad"] += before, after
        window["stride"].append(stride)
        window["dilation"].append(dilation)
    return kernel, window


@layer
def conv2d(b, x, rng):
    kernel, window = _window(rng, x.shape[1:3], dilations=(1, 1, 1, 2, 3, 4))
    outputs = pick(rng, 1, 4, 9)
    return weighted(b, x, rng, "conv2d", (outputs, *kernel, x.shape[3]), outputs, **window)


@layer
def depthwise_conv2d(b, x, rng):
    kernel, window = _window(rng, x.shape[1:3], dilations=(1, 1, 1, 2, 4))
    shape = *kernel, x.shape[3], pick(rng, 1, 1, 2)
    return weighted(b, x, rng, "depthwise_conv2d", shape, math.prod(shape[2:]), **window)


@layer
def transpose_conv2d(b, x, rng):
    kernel, stride = ([pick(rng, 1, 2, 2, 3, 4) for _ in "hw"] for _ in "ks")
    pads = [int(rng.integers(-((k - 1) // 2), 3)) for k in kernel for _ in "ab"]
    shape = 3, *kernel, x.shape[3]
    return weighted(b, x, rng, "transpose_conv2d", shape, 3, stride=stride, out_pad=pads)


@layer
def conv3d(b, x, rng):
    batch, height, width, channels = x.shape
    depth = next(n for n in (3, 2, 1) if height % n == 0)
    volume = b.reshape(x, (batch, depth, height // depth, width, channels))
    kernel, window = _window(rng, volume.shape[1:4], (1, 2, 3), (1, 1, 2, 4), (1, 1, 2))
    y = weighted(b, volume, rng, "conv3d", (4, *kernel, channels), 4, **window)
    return b.reshape(y, (batch, y.shape[1] * y.shape[2], *y.shape[3:]))


@layer
def matmul(b, x, rng):
    batch, height, width, channels = x.shape
    rows = b.reshape(x, (batch * height, width, channels))
    products = b.matmul(
        rows, b.transpose(rows, (0, 2, 1)), a_zp=zero_point(rng, x), b_zp=zero_point(rng, x)
    )
    scale = rng.uniform(1, 2) / 2 ** int(rng.integers(-4, 8) + int(x.dtype[1:]))
    return b.reshape(rescale(b, products, x.dtype, scale), (batch, height, width, width))


@layer
def pool(b, x, rng):
    while True:
        kernel, window = _window(rng, x.shape[1:3], kernels=(1, 2, 4, 5, 9, 11))
        if all(amount < kernel[i // 2] for i, amount in enumerate(window["pad"])):
            break
    del window["dilation"]
    if rng.random() < 0.4:
        return b.max_pool2d(x, kernel=kernel, **window)
    return b.avg_pool2d(
        x, kernel=kernel, input_zp=zero_point(rng, x), output_zp=zero_point(rng, x), **window
    )


@layer
def resize(b, x, rng):
    scale, offset, border = [], [], []
    factors = 1, 2, 2, 3, 4, 8, 1.5, 0.5
    both, style = pick(rng, *factors), pick(rng, "half pixel", "half pixel", "aligned", "plain")
    for size in x.shape[1:3]:
        wanted = math.ceil(size * pick(rng, both, both, pick(rng, *factors)))
        is_aligned = style == "aligned" and min(size, wanted) > 1
        n, d = wanted - is_aligned, size - is_aligned
        n, d = (each // math.gcd(n, d) * (1 + (style == "half pixel")) for each in (n, d))
        scale += n, d
        offset.append((d - n) // 2 if style == "half pixel" else 0)
        border.append((wanted - 1) * d - (size - 1) * n + offset[-1])
    if rng.random() < 0.5:
        return b.resize(x, scale, offset=offset, border=border)
    y = b.resize(x, scale, offset=offset, border=border, mode="BILINEAR")
    return rescale(b, y, x.dtype, 1 / (scale[0] * scale[2]), rounding_mode="SINGLE_ROUND")


@layer
def upsample(b, x, rng):
    (batch, height, width, channels), rows, columns = x.shape, pick(rng, 2, 3), pick(rng, 2, 4)
    x = b.tile(b.reshape(x, (batch, height, 1, width, channels)), (1, 1, rows, 1, 1))
    x = b.tile(b.reshape(x, (batch, height * rows, width, 1, channels)), (1, 1, 1, columns, 1))
    return b.reshape(x, (batch, height * rows, width * columns, channels))


def _widened(b, x, rng):
    return rescale(b, x, "i32", 1.0, input_zp=zero_point(rng, x))


@layer
def prelu(b, x, rng):
    zp, out, top = zero_point(rng, x), zero_point(rng, x), pick(rng, 0.9, 2.0)
    wide, scale = rescale(b, x, "i32", 1.0, input_zp=zp), rng.uniform(0.7, 1.5)
    slopes = rng.integers(-40, 128, (1, 1, 1, pick(rng, 1, x.shape[3], x.shape[3])), np.int8)
    product = b.mul(wide, rescale(b, b.const(slopes), "i32", 1.0))
    negative = rescale(b, product, x.dtype, scale * top / 127, output_zp=out)
    positive = rescale(b, x, x.dtype, scale, input_zp=zp, output_zp=out)
    return b.select(b.greater_equal(wide, 0), positive, negative)


@layer
def residual(b, x, rng):
    """As TFLite's converter writes an add or a sub."""
    row = b.const(random_values(rng, x.dtype, (1, 1, 1, x.shape[3])))
    other, bits = pick(rng, row, b.reverse(x, 1), b.reverse(x, 2)), 20 if x.dtype == "i8" else 15
    first, second = pick(rng, (x, other), (other, x))
    if x.dtype == "i8":
        first = rescale(b, first, "i32", 2.0**bits, input_zp=zero_point(rng, x))
    else:
        first = b.logical_left_shift(b.cast(first, "i32"), bits)
    first = rescale(b, first, "i32", pick(rng, 0.5, *rng.uniform(0.02, 0.5, 4)))
    second = rescale(b, second, "i32", 2.0 ** (bits - 1), input_zp=zero_point(rng, x))
    total = pick(rng, b.add, b.sub)(*pick(rng, (first, second), (second, first)))
    return rescale(b, total, x.dtype, rng.uniform(1, 2) / 2**bits, output_zp=zero_point(rng, x))


@layer
def mean(b, x, rng):
    sums = _widened(b, x, rng)
    for axis in pick(rng, (1, 2), (2, 1), (1,), (2,), (0, 1), (3,)):
        sums = b.reduce_sum(sums, axis)
    scale = math.prod(sums.shape) / math.prod(x.shape)
    return rescale(b, sums, x.dtype, scale, output_zp=zero_point(rng, x))


@layer
def softmax(b, x, rng):
    """The first half of TFLite's, with any function in the tables."""
    wide = _widened(b, x, rng)
    below = b.sub(wide, b.reduce_max(wide, 3))
    index = rescale(b, below, "i16", 128.0 if x.dtype == "i8" else 0.5)
    bytes_ = [b.table(index, rng.integers(0, top, 513)) for top in (128, 256, 256, 256)]
    total = b.arithmetic_right_shift(bytes_[3], 7, round=True)
    for byte, shift in zip(bytes_[:3], (17, 9, 1), strict=True):
        total = b.add(total, b.logical_left_shift(byte, shift))
    upper = b.arithmetic_right_shift(total, 20, round=True)
    headroom = b.sub(b.clz(b.add(b.reduce_sum(upper, 3), 1)), 1)
    return b.cast(b.sub(b.sub(total, upper), headroom), x.dtype)


@layer
def extreme(b, x, rng):
    axis, wide = int(rng.integers(4)), _widened(b, x, rng)
    if rng.random() < 0.4:
        shape = [1 if i == axis else size for i, size in enumerate(x.shape)]
        return b.cast(b.reshape(b.argmax(x, axis), shape), x.dtype)
    wide = pick(rng, wide, b.cast(x, "i32"), b.mul(wide, -3))
    return b.cast(pick(rng, b.reduce_max, b.reduce_min)(wide, axis), x.dtype)


@layer
def logic(b, x, rng):
    a, c = (b.cast(each, "i32") for each in (x, b.reverse(x, 2)))
    if rng.random() < 0.5:  # so that a difference would overflow
        bits = 32 - int(x.dtype[1:])
        a, c = b.add(b.logical_left_shift(a, bits), 1), b.logical_left_shift(c, bits)
    p, q = (pick(rng, b.equal, b.greater, b.greater_equal)(a, each) for each in (c, 1))
    p = pick(rng, b.logical_and, b.logical_or, b.logical_xor)(p, b.logical_not(q))
    p = pick(rng, p, b.reduce_any(p, 3), b.reduce_all(p, 1), b.reverse(p, 1), b.cast(x, "bool"))
    return b.select(p, x, pick(rng, 7, b.cast(q, x.dtype)))


@layer
def bits(b, x, rng):
    y = pick(rng, x, b.mul(b.cast(x, "i32"), 65521))
    amounts = rng.integers(0, int(y.dtype[1:]), pick(rng, 1, x.shape[3])).tolist()
    mask = int(pick(rng, 255 >> (y.dtype == "i8"), -8, random_values(rng, y.dtype, ())))
    y = pick(
        rng,
        lambda: b.arithmetic_right_shift(y, amounts, round=pick(rng, False, True)),
        lambda: b.logical_left_shift(y, amounts),
        lambda: b.logical_right_shift(y, amounts),
        lambda: b.bitwise_not(y),
        lambda: b.bitwise_and(y, mask),
        lambda: b.bitwise_or(mask, y),
        lambda: b.bitwise_xor(y, mask),
    )()
    if y.dtype == "i32":  # the upper bits count too
        y = b.add(b.arithmetic_right_shift(y, 24), b.cast(b.cast(y, "i16"), "i32"))
        return b.cast(y, x.dtype)
    return y


@layer
def rearrange(b, x, rng):
    (batch, height, width, channels), axis = x.shape, int(rng.integers(4))
    flat = b.reshape(x, pick(rng, (math.prod(x.shape),), (batch * height, width * channels)))
    rows = b.reshape(x, (batch, height, width * channels))
    start = [int(rng.integers(size)) * (i == axis) for i, size in enumerate(x.shape)]
    rest = np.subtract(x.shape, start).tolist()
    return pick(
        rng,
        lambda: b.reshape(b.reverse(flat, axis % len(flat.shape)), x.shape),
        lambda: b.transpose(x, (0, *(1 + rng.permutation(3)).tolist())),
        lambda: b.slice(x, start, rest),
        lambda: b.reshape(b.slice(b.reshape(x, (1, *x.shape)), [0, *start], [1, *rest]), rest),
        lambda: b.concat([x, b.reverse(x, axis)], axis),
        lambda: b.pad(x, (0, 0, 1, 2, 0, 1, 0, 0), pad_const=zero_point(rng, x)),
        lambda: b.reshape(b.gather(rows, rng.integers(0, height, (batch, height))), x.shape),
    )()


def random_graph(seed, names=None, dtype=None):
    """The graph of these layers, or of up to four random ones, and inputs for it."""
    rng, b = np.random.default_rng(seed), Builder()
    sizes = (int(pick(rng, 1, 4, 6, 7, 8, 12, 16)) for _ in "hw")
    shape = pick(rng, 1, 1, 1, 2), *sizes, pick(rng, 1, 3, 8, 20)
    x = first = b.input(dtype or pick(rng, "i8", "i8", "i16"), shape)
    for name in names or rng.choice(list(LAYERS), rng.integers(1, 5)):
        if max(x.shape[1:3]) <= 32:
            x = LAYERS[name](b, x, rng)
    return b.build(x), [random_values(rng, first.dtype, shape)]
