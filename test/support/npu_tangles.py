"""Random graphs of single integer operators, with shared results and several outputs.

Layers are what exporters write. These are the neighbourhoods that nobody thought of, in which Vela
fuses, moves and splits operators.
"""

import math

import numpy as np
from npu_graphs import LAYERS, pick, random_values, rescale, weighted, zero_point

from tosa_translate import Builder, TranslationError, run

STEPS = []


def step(weight):
    def register(function):
        STEPS.extend([function] * weight)
        return function

    return register


def _axis(rng, x):
    return int(rng.integers(len(x.shape)))


def _other(b, x, rng, made):
    """An operand for the same operator: an earlier tensor, a variant of `x`, or a constant."""
    shape = [pick(rng, size, size, 1) for size in x.shape]
    alike = [t for t in made if t.dtype == x.dtype and t.shape in (x.shape, tuple(shape))]
    values = random_values(rng, "i8" if x.dtype == "i32" else x.dtype, shape)
    choice = rng.random()
    if choice < 0.5:
        return pick(rng, *alike or [x])
    return b.reverse(x, _axis(rng, x)) if choice < 0.65 else b.const(values, x.dtype)


def _wide(b, x, rng):
    if x.dtype == "i32":
        return x
    if rng.random() < 0.3:
        return b.cast(x, "i32")
    scale = pick(rng, 1.0, 1.0, 2.0, 3.0, 256.0, 2.0**14, rng.uniform(0.2, 300))
    return rescale(b, x, "i32", scale, input_zp=zero_point(rng, x), rounding_mode=_rounding(rng))


def _rounding(rng):
    return pick(rng, "SINGLE_ROUND", "DOUBLE_ROUND")


@step(6)
def scale(b, x, rng, made):
    dtype = pick(rng, "i8", "i8", "i16", "i32")
    gain = 2.0 ** (min(int(dtype[1:]), 16) - min(int(x.dtype[1:]), 14))
    factor = pick(rng, 1.0, 0.5, 2.0, gain, gain * rng.uniform(0.3, 1.5))
    if rng.random() < 0.25:
        factor = factor * rng.uniform(0.3, 1.5, x.shape[-1])
    keywords = {"input_zp": zero_point(rng, x), "rounding_mode": _rounding(rng)}
    keywords["output_zp"] = pick(rng, 0, int(rng.integers(-128, 128))) if dtype == "i8" else 0
    if "i32" not in (dtype, x.dtype) and rng.random() < 0.2:
        side, bits = pick(rng, ("input", x.dtype), ("output", dtype))
        middle = pick(rng, 0, 128 if bits == "i8" else 32768)
        keywords |= {f"{side}_unsigned": True, f"{side}_zp": middle}
    return rescale(b, x, dtype, factor, **keywords)


@step(2)
def cast(b, x, rng, made):
    return b.cast(x, pick(rng, *(dtype for dtype in ("i8", "i16", "i32") if dtype != x.dtype)))


@step(5)
def arithmetic(b, x, rng, made):
    a, c = _wide(b, x, rng), _wide(b, _other(b, x, rng, made), rng)
    return pick(rng, b.add, b.add, b.sub, b.maximum, b.minimum)(*pick(rng, (a, c), (c, a)))


@step(3)
def multiply(b, x, rng, made):
    other = _other(b, x, rng, made)
    if rng.random() < 0.6:
        x, other = _wide(b, x, rng), _wide(b, other, rng)
    return b.mul(x, other, shift=pick(rng, 0, 0, 3, 14, 33) if x.dtype == "i32" else 0)


@step(2)
def unary(b, x, rng, made):
    if x.dtype == "i32":
        return pick(rng, b.abs, b.negate, b.clz, b.bitwise_not)(x)
    wide = pick(rng, None, None, b.abs, b.clz)
    if wide:
        return wide(_wide(b, x, rng))
    return b.negate(x, input1_zp=zero_point(rng, x), output_zp=pick(rng, 0, zero_point(rng, x)))


@step(2)
def shift(b, x, rng, made):
    x = pick(rng, x, _wide(b, x, rng))
    amounts = rng.integers(0, int(x.dtype[1:]), pick(rng, 1, x.shape[-1])).tolist()
    amounts = pick(rng, amounts, amounts, b.cast(b.clamp(b.cast(x, "i16"), 0, 7), x.dtype))
    if rng.random() < 0.6:
        return b.arithmetic_right_shift(x, amounts, round=pick(rng, False, True))
    return pick(rng, b.logical_left_shift, b.logical_right_shift)(x, amounts)


@step(2)
def activation(b, x, rng, made):
    if x.dtype == "i32":
        x = rescale(b, x, pick(rng, "i8", "i16"), 2.0 ** -int(rng.integers(8)))
    if rng.random() < 0.5:
        return b.clamp(x, *sorted(random_values(rng, x.dtype, 2).tolist()))
    if x.dtype == "i8":
        return b.table(x, random_values(rng, "i8", 256))
    return b.table(x, random_values(rng, "i16", 513) // 2)


@step(2)
def reduce(b, x, rng, made):
    kind = pick(rng, b.reduce_max, b.reduce_min, b.reduce_sum, b.argmax)
    if kind == b.argmax and (x.dtype == "i32" or len(x.shape) == 1):
        kind = b.reduce_max
    wide = kind == b.reduce_sum or (kind != b.argmax and rng.random() < 0.3)
    return kind(_wide(b, x, rng) if wide else x, _axis(rng, x))


@step(2)
def choose(b, x, rng, made):
    other = _other(b, x, rng, made)
    compare = pick(rng, b.equal, b.greater, b.greater_equal)
    condition = compare(_wide(b, x, rng), _wide(b, other, rng))
    made.extend([condition] * (rng.random() < 0.2))
    return pick(rng, b.cast(condition, x.dtype), b.select(condition, x, other))


@step(4)
def reshape(b, x, rng, made):
    sizes, left = [], math.prod(x.shape)
    for _ in range(pick(rng, 0, 1, 2, 3, 3, 3, 4)):
        sizes.append(pick(rng, 1, *(n for n in range(1, 33) if left % n == 0)))
        left //= sizes[-1]
    squeezed = [size for size in x.shape if size > 1] or [1]
    return b.reshape(x, pick(rng, [*sizes, left], [*sizes, left], squeezed, [1, *squeezed][-5:]))


@step(2)
def fork(b, x, rng, made):
    """A reshaped tensor with two readers."""
    y = reshape(b, x, rng, made)
    y = pick(rng, y, y, _sliced(b, y, rng))
    return b.maximum(*(_wide(b, y, rng) for _ in "ab"))


def _sliced(b, x, rng):
    start = [int(rng.integers(size)) * (rng.random() < 0.4) for size in x.shape]
    size = [pick(rng, n, int(rng.integers(1, n + 1))) for n in np.subtract(x.shape, start).tolist()]
    return b.slice(x, start, size)


def _joined(b, x, rng):
    other = b.const(random_values(rng, x.dtype, x.shape), x.dtype)
    return b.concat(pick(rng, [x, other], [other, x]), _axis(rng, x))


@step(8)
def move(b, x, rng, made):
    axis, rank = _axis(rng, x), len(x.shape)
    alike = [t for t in made if t.type == x.type]
    amounts = [pick(rng, 0, 0, 0, 1, 2) for _ in range(2 * rank)]
    return pick(
        rng,
        lambda: b.transpose(x, rng.permutation(rank).tolist()),
        lambda: b.transpose(x, rng.permutation(rank).tolist()),
        lambda: _sliced(b, x, rng),
        lambda: _sliced(b, x, rng),
        lambda: b.concat([x, pick(rng, *alike)], axis),
        lambda: b.concat([pick(rng, *alike), x, pick(rng, *alike)], axis),
        lambda: b.pad(x, amounts, pad_const=pick(rng, 0, 5)),
        lambda: b.reverse(x, axis),
        lambda: b.tile(x, [pick(rng, 1, 1, 2) for _ in range(rank)]),
        lambda: b.identity(x),
    )()


@step(5)
def layer(b, x, rng, made):
    if x.dtype == "i32":
        x = rescale(b, x, "i8", 2.0 ** -int(rng.integers(8)))
    image = (1, 1, 1, *x.shape)[-4:] if len(x.shape) < 5 else (-1, *x.shape[-3:])
    x = x if len(x.shape) == 4 else b.reshape(x, image)
    if rng.random() < 0.25:
        x = b.pad(x, (0, 0, *rng.integers(0, 3, 4).tolist(), 0, 0), pad_const=pick(rng, 0, 0, -128))
    elif rng.random() < 0.3:
        x = _sliced(b, x, rng)
    names = "conv2d", "conv2d", "depthwise_conv2d", "pool", "pool", "matmul", "resize"
    names += "transpose_conv2d", "residual", "mean", "conv3d", "prelu"
    y = LAYERS[pick(rng, *names)](b, x, rng) if max(x.shape[1:3]) <= 32 else x
    return _joined(b, y, rng) if rng.random() < 0.3 else y


@step(1)
def twins(b, x, rng, made):
    """Two convolutions with equal weights."""
    x = b.reshape(x if x.dtype != "i32" else b.cast(x, "i8"), (1, -1, 1, x.shape[-1]))
    weight, results = rng.integers(-99, 100, (2, 1, 1, x.shape[3]), np.int8), []
    for _ in "ab":
        bias = b.const(
            rng.integers(pick(rng, 1, 9999), size=2), "i32" if x.dtype == "i8" else "i48"
        )
        sums = b.conv2d(x, weight, bias, weight_zp=pick(rng, 0, 0, 9))
        results.append(rescale(b, sums, x.dtype, pick(rng, 0.003, 0.003, 0.002)))
    return b.concat(results, 3)


@step(2)
def narrow_arithmetic(b, x, rng, made):
    """Between three rescales, which Vela may fuse with it."""
    if x.dtype == "i32":
        x = rescale(b, x, pick(rng, "i8", "i16"), pick(rng, 1.0, 0.3))
    fixed = 2.0 ** (19 if x.dtype == "i8" else 14)
    scales = pick(rng, (1.0, 1.0), (1.0, 1.0), (fixed, fixed * rng.uniform(0.001, 1)))
    operands = [
        rescale(
            b,
            each,
            "i32",
            scale,
            input_zp=pick(rng, 0, zero_point(rng, x)),
            rounding_mode=_rounding(rng),
        )
        for each, scale in zip((x, _other(b, x, rng, made)), scales, strict=True)
    ]
    kinds = [b.add, b.sub, *[b.mul, b.maximum, b.minimum] * (scales[0] == 1)]
    result = pick(rng, *kinds)(*pick(rng, operands, operands[::-1]))
    scale = pick(rng, 1.0, rng.uniform(0.01, 1)) / scales[0]
    keywords = {"output_zp": pick(rng, 0, zero_point(rng, x)), "rounding_mode": _rounding(rng)}
    y = rescale(b, result, x.dtype, scale, **keywords)
    return _joined(b, y, rng) if rng.random() < 0.3 else y


def _long_window(b, x, rng, made):
    """A layer whose kernel, padding or depth is past what one operation of the NPU takes."""
    x = b.reshape(x, (1, *(1, 1, *x.shape)[-3:-1], -1) if len(x.shape) > 1 else (1, -1, 1, 1))
    if x.dtype == "i32":
        x = rescale(b, x, "i8", 1 / 1024)
    sizes, channels = x.shape[1:3], x.shape[3]
    kernel = [pick(rng, 1, 3, min(size, 70), min(size, 300)) for size in sizes]
    padding = [pick(rng, 0, 0, (k - 1) // 2, k - 1, 130) for k in kernel for _ in "ab"]
    if math.prod(kernel) * x.type.size > 1e8:
        return x
    if (kind := pick(rng, "conv2d", "depthwise_conv2d", "avg_pool2d", "max_pool2d")) == "conv2d":
        return weighted(b, x, rng, kind, (2, *kernel, channels), 2, pad=padding)
    if kind == "depthwise_conv2d":
        return weighted(b, x, rng, kind, (*kernel, channels, 1), channels, pad=padding)
    return getattr(b, kind)(x, kernel=kernel, pad=padding)


def _inputs(b, shape, rng):
    dtype = pick(rng, "i8", "i8", "i8", "i16", "i16", "i32")
    inputs = [b.input(dtype, shape) for _ in range(pick(rng, 1, 1, 2))]
    return inputs, [random_values(rng, dtype, shape) >> 14 * (dtype == "i32") for _ in inputs]


def _tangle(rng):
    b = Builder()
    shape = [pick(rng, 1, 2, 3, 4, 6, 8, 17) for _ in range(pick(rng, 1, 2, 3, 3, 3, 4))]
    shape = pick(rng, shape, [1, *shape])
    shape = [min(size, 6) for size in shape] if math.prod(shape) > 3000 else shape
    inputs, arrays = _inputs(b, shape, rng)
    made = list(inputs)
    for _ in range(rng.integers(2, 8)):
        usable = [t for t in made if t.dtype != "bool" and len(t.shape) > 0 and t.type.size < 6000]
        x = usable[-1] if rng.random() < 0.8 else pick(rng, *usable)
        made.append(pick(rng, *STEPS)(b, x, rng, made))
    others = [t for t in made[len(inputs) : -1] if rng.random() < 0.12]
    return b.build(made[-1], *others), arrays


def _is_slow_in_vela(op):
    """It makes an operation for each image, and for each channel that has its own shift."""
    scales = op.inputs[1].type.size if op.kind == "rescale" else 0
    return max(scales, *(math.prod(t.shape[:-3]) for t in op.inputs + op.outputs)) > 1000


def _large(rng):
    b = Builder()
    long_axes = pick(rng, [70_000], [17_000], [260, 260], [300, 150], [48, 48, 32], [200, 20])
    shape = rng.permutation([*long_axes, *(pick(rng, 1, 1, 2, 3) for _ in "abc")][:4]).tolist()
    made, arrays = _inputs(b, pick(rng, shape, shape[1:], [1, *shape[1:]]), rng)
    for _ in range(pick(rng, 1, 2, 3)):
        if made[-1].shape and made[-1].type.size < 1 << 20:
            made.append(pick(rng, _long_window, *rng.choice(STEPS, 3))(b, made[-1], rng, made))
    if any(map(_is_slow_in_vela, (graph := b.build(made[-1])).walk())):
        return _large(rng)
    return graph, arrays


def _defined(make, seed):
    """A graph, and inputs for which TOSA defines its results."""
    rng = np.random.default_rng([seed, 1])
    while True:
        try:
            graph, inputs = make(rng)
            run(graph, *inputs)
        except TranslationError:
            continue
        return graph, inputs


def random_tangle(seed):
    return _defined(_tangle, seed)


def random_large(seed):
    """A few operators on a tensor with long axes."""
    return _defined(_large, seed)
