"""What the kernels compute, against values that follow from the specification's text."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest

from tosa_translate import Builder, TranslationError
from tosa_translate.interpreter import Interpreter, is_unpredictable, real_values, split_scales
from tosa_translate.ir.dtypes import DTYPES

NAN, INF, MAX, MIN = math.nan, math.inf, 2**31 - 1, -(2**31)
i8, i16, i32, i64, f32 = np.int8, np.int16, np.int32, np.int64, np.float32
BF16 = ml_dtypes.bfloat16


def run(kind, *operands, **attributes):
    """Arrays become the graph's inputs; all else goes to the builder as it is."""
    b = Builder()
    given = [b.input(x.dtype, x.shape) if isinstance(x, np.ndarray) else x for x in operands]
    graph = b.build(getattr(b, kind)(*given, **attributes))
    return Interpreter(graph).run([x for x in operands if isinstance(x, np.ndarray)])[0]


def image(values, dtype):
    return np.array(values, dtype)[None, :, :, None]


IGNORE, ROUND = {"nan_mode": "IGNORE"}, {"round": True}
RESULTS = [
    ("add", [i32([MAX, MIN]), i32([MIN, MAX])], {}, [-1, -1]),
    ("sub", [i32([-1, MAX]), i32([MIN, MAX])], {}, [MAX, 0]),
    ("add", [np.array([256], BF16), np.array([1], BF16)], {}, [256]),
    ("mul", [i32([65536, MAX]), i32([65536, 2])], {}, [0, -2]),
    ("mul", [i32([3, -3, MIN]), i32([1, 1, 1])], {"shift": 1}, [2, -1, MIN // 2]),
    ("mul", [i32([MIN]), i32([MIN])], {"shift": 63}, [1]),
    ("intdiv", [i32([7, -7, 7, MIN]), i32([2, 2, -2, 3])], {}, [3, -3, -3, -715827882]),
    ("negate", [i8([-128, 127])], {}, [127, -127]),
    ("arithmetic_right_shift", [i8([5, -5, 127, 3]), i8([1, 1, 7, 0])], ROUND, [3, -2, 1, 3]),
    ("logical_right_shift", [i8([-1, -128]), i8([1, 7])], {}, [127, 1]),
    ("clz", [i32([0, 1, -1, 65536])], {}, [32, 31, 0, 15]),
    ("maximum", [f32([NAN, 1]), f32([2, NAN])], {}, [NAN, NAN]),
    ("maximum", [f32([NAN, 1, NAN]), f32([2, NAN, NAN])], IGNORE, [2, 1, NAN]),
    ("clamp", [f32([NAN, INF]), 1.0, 2.0], {}, [NAN, 2]),
    ("clamp", [f32([NAN, INF]), 1.0, 2.0], IGNORE, [1, 2]),
    ("argmax", [f32([[1, NAN, NAN], [2, 3, 3]]), 1], {}, [1, 1]),
    ("argmax", [f32([[NAN, -INF, -INF], [NAN] * 3]), 1], IGNORE, [1, 0]),
    ("rsqrt", [f32([-0.0, 0, -1, INF])], {}, [-INF, INF, NAN, 0]),
    ("sigmoid", [f32([-INF, INF, 0])], {}, [0, 1, 0.5]),
    ("erf", [f32([-INF, 1e30, 5, 0, NAN])], {}, [-1, 1, 1, 0, NAN]),
    ("cast", [f32([0.5, 1.5, -2.5, 2**31, -INF]), "i32"], {}, [0, 2, -2, MAX, MIN]),
    ("cast", [f32([464, 465, -INF]), "fp8e4m3"], {}, [448, NAN, NAN]),
    ("cast", [i32([2**24 + 2**16 + 1]), "bf16"], {}, [2**24 + 2**17]),  # rounded once, not twice
    ("cast", [i32([384, -129]), "i8"], {}, [-128, 127]),
    ("table", [i8([-128, 0, 127]), list(range(127, -129, -1))], {}, [127, -1, -128]),
    ("table", [i16([-32768, 1, 32767]), list(range(513))], {}, [0, 32769, 65535]),
    ("avg_pool2d", [image([[1, 2, -5]], i8), (1, 2)], {"pad": (0, 0, 1, 0)}, [1, 2, -2]),
    ("max_pool2d", [image([[NAN, NAN, 1]], f32), (1, 2)], IGNORE, [NAN, 1]),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "operands", "attributes", "expected"), RESULTS)
def test_result(kind, operands, attributes, expected):
    np.testing.assert_array_equal(
        run(kind, *operands, **attributes).astype(float).ravel(), expected
    )


ROWS = np.zeros((1, 3, 1), f32)
LONG = np.full((1, 1, 1, 1 << 17), -128, i8)
UNPREDICTABLE = [
    ("add", [i32([0, MAX]), i32([1])], {}, "2147483647 + 1 overflows i32 at [1]"),
    ("add", [i64([-(2**63)]), i64([-1])], {}, "-9223372036854775808 + -1 overflows i64"),
    ("sub", [i32([0]), i32([MIN])], {}, "0 - -2147483648 overflows i32"),
    ("abs", [i32([MIN])], {}, "-2147483648 overflows i32"),
    ("negate", [i32([MIN])], {}, "-2147483648 overflows i32"),
    ("mul", [i32([MAX]), i32([4])], {"shift": 1}, "4294967294 overflows i32"),
    ("intdiv", [i32([1]), i32([0])], {}, "the divisor is 0"),
    ("intdiv", [i32([MIN]), i32([-1])], {}, "-2147483648 / -1 overflows"),
    ("logical_left_shift", [i8([1]), i8([8])], {}, "from 0 to 7, and is 8"),
    ("arithmetic_right_shift", [i32([1]), i32([-1])], {}, "from 0 to 31, and is -1"),
    ("pow", [f32([-2]), f32([2])], {}, "-2.0 to the power 2.0"),
    ("pow", [f32([0]), f32([0])], {}, "0.0 to the power 0.0"),
    ("cast", [f32([1, NAN]), "i8"], {}, "i8 has no value for nan at [1]"),
    ("reduce_sum", [i32([MAX, 1, -1]), 0], {}, "the sum 2147483648 overflows i32"),
    ("gather", [ROWS, i32([[0, 3]])], {}, "from 0 to 2, and is 3 at [0, 1]"),
    ("gather", [ROWS, i32([[-1]])], {}, "and is -1"),
    ("scatter", [ROWS, i32([[2, 0, 2]]), ROWS], {}, "the index 2 occurs twice"),
    ("table", [i16([-32768]), [-32768] + [32767] * 512], {}, "65535 overflows i16"),
    ("rescale", [i32([512]), 1, 10, "i8"], {}, "512 is too large for a shift of 10"),
    ("rescale", [i8([2]), 1, 2, "i8"], {}, "2 is too large for a shift of 2"),
    ("rescale", [i32([MAX]), 8, 2, "i8"], {"scale32": False}, "4294967294 overflows i32"),
    ("rescale", [i32([1]), i32([-1]), i8([9]), "i8"], {}, "not be negative, and is -1"),
    ("rescale", [i32([1]), i32([1]), i8([63]), "i8"], {}, "from 2 to 62, and is 63"),
    ("conv2d", [LONG, LONG], {}, "the sum 2147483648 overflows i32"),
    ("conv2d", [image([[1]], i8), image([[1]], i8), i32([MAX])], {}, "2147483648 overflows i32"),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "operands", "attributes", "message"), UNPREDICTABLE)
def test_unpredictable(kind, operands, attributes, message):
    with pytest.raises(TranslationError) as error:
        run(kind, *operands, **attributes)
    (diagnostic,) = error.value.diagnostics
    assert is_unpredictable(error.value)
    assert diagnostic.message.startswith(f"tosa.{kind}: ")
    assert message in diagnostic.message


def sum_of(kind, b, x):
    """Of the x [1, 512, 512, 1], each times 127 but in a pool."""
    weights, bias = np.full((1, 512, 512, 1), 127, i8), np.int32([0])
    if kind == "matmul":
        return b.matmul(b.reshape(x, (1, 1, 1 << 18)), weights.reshape(1, -1, 1))
    if kind == "avg_pool2d":
        return b.avg_pool2d(b.cast(b.mul(b.cast(x, "i32"), 127), "i16"), (512, 512))
    if kind == "depthwise_conv2d":
        return b.depthwise_conv2d(x, weights.reshape(512, 512, 1, 1), bias)
    if kind == "transpose_conv2d":
        rows = b.reverse(b.reshape(x, (1, 4, 1, 1 << 16)), 1)
        return b.transpose_conv2d(rows, weights.reshape(1, 4, 1, -1), bias, out_pad=(-3, -3, 0, 0))
    return b.conv2d(x, weights, bias)


@pytest.mark.parametrize(
    "kind", ["matmul", "conv2d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d"]
)
def test_a_partial_sum_that_overflows(kind):
    b = Builder()
    interpreter = Interpreter(b.build(sum_of(kind, b, b.input("i8", (1, 512, 512, 1)))))
    values = np.int8([127] * (5 << 15) + [-127] * (3 << 15))
    (result,) = interpreter.run([values.reshape(8, -1).T.reshape(1, 512, 512, 1)])
    assert result.item() == (4032 if kind == "avg_pool2d" else 127 * 127 << 16)
    with pytest.raises(TranslationError, match=f"tosa.{kind}: the sum .* overflows i32"):
        interpreter.run([values.reshape(1, 512, 512, 1)])


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(("dtype", "least"), [(i8, -128), (i8, 100), (i16, 30_000)])
@pytest.mark.parametrize("length", [257, 1033, 20_001])
def test_integer_products_are_exact(dtype, least, length, constant):
    """Most of these sums are past 2^24, where a float32 loses the last bit."""
    random, zero_point = np.random.default_rng(length), -128 * (dtype is i8)
    shapes = (1, 3, length), (1, length, 2)
    x, w = (random.integers(least, np.iinfo(dtype).max, s, dtype, endpoint=True) for s in shapes)
    b = Builder()
    a = b.input(dtype, x.shape)
    graph = b.build(b.matmul(a, w if constant else b.input(dtype, w.shape), a_zp=zero_point))
    (result,) = Interpreter(graph).run([x] if constant else [x, w])
    np.testing.assert_array_equal(result, (x.astype(i64) - zero_point) @ w.astype(i64))


def test_a_large_depthwise_window_is_exact():
    random = np.random.default_rng(0)
    x, w = (
        random.integers(100, 128, (1, 40, 41, 2), i8),
        random.integers(100, 128, (40, 41, 2, 1), i8),
    )
    expected = ((x[0].astype(i64) + 128) * w[..., 0]).sum((0, 1))
    assert run("depthwise_conv2d", x, w, input_zp=-128).ravel().tolist() == expected.tolist()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_reductions_of_many_short_rows(axis):
    x = np.random.default_rng(0).integers(-99, 99, (3, 2000, 5), i32)
    np.testing.assert_array_equal(run("reduce_sum", x, axis), x.sum(axis, keepdims=True))
    np.testing.assert_array_equal(run("reduce_min", x, axis), x.min(axis, keepdims=True))


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_a_long_cast_from_fp8(dtype):
    x = np.arange(4096).astype(np.uint8).view(dtype).reshape(64, 64).T
    np.testing.assert_array_equal(run("cast", x, "f32"), x.astype(f32))


@pytest.mark.parametrize("size", [(2, 200, 30), (1, 3, 9000)])
def test_a_convolution_in_several_parts(size):
    random = np.random.default_rng(0)
    x, w = (
        random.integers(-128, 128, (*size, 16), i8),
        random.integers(-128, 128, (2, 3, 3, 16), i8),
    )
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(i32), (3, 3), (1, 2))
    expected = np.einsum("nyxcij,oijc->nyxo", windows, w.astype(i32))
    np.testing.assert_array_equal(run("conv2d", x, w), expected)


@pytest.mark.parametrize("kind", ["conv2d", "depthwise_conv2d"])
@pytest.mark.parametrize("depth", [1, 3, 40, 130])
@pytest.mark.parametrize(
    ("size", "stride", "dilation"), [(1, 1, 1), (1, 2, 1), (3, 2, 1), (3, 1, 2)]
)
@pytest.mark.parametrize("pad", [0, 2])
def test_convolutions_of_a_transposed_input(kind, depth, size, stride, dilation, pad):
    """Small whole numbers, so that the order of the sums changes nothing."""
    random, is_dense = np.random.default_rng(0), kind == "conv2d"
    shapes = (2, depth, 9, 11), (5, size, size, depth) if is_dense else (size, size, depth, 1)
    planes, w = (random.integers(-9, 9, shape).astype(f32) for shape in shapes)
    bias = np.arange(5 if is_dense else depth, dtype=f32)
    b = Builder()
    x = b.transpose(b.input("f32", planes.shape), (0, 2, 3, 1))
    window = {"pad": (pad,) * 4, "stride": (stride,) * 2, "dilation": (dilation,) * 2}
    (found,) = Interpreter(b.build(getattr(b, kind)(x, w, bias, **window))).run([planes])

    padded = np.pad(planes.transpose(0, 2, 3, 1), [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    reach = (size - 1) * dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (1, 2))
    windows = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
    sums = np.einsum("nyxcij,oijc->nyxo" if is_dense else "nyxcij,ijco->nyxc", windows, w)
    np.testing.assert_array_equal(found, sums + bias)


def rescaled(value, multiplier, shift, double):
    nudge = (2**30 if value >= 0 else -(2**30)) if double and shift > 31 else 0
    return (value * multiplier + 2 ** (shift - 1) + nudge) >> shift


@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
@pytest.mark.parametrize("source", [i8, i32])
@pytest.mark.parametrize("channels", [1, 3])
def test_rescale_in_python_integers(mode, source, channels):
    random, limits, zero_point = np.random.default_rng(0), np.iinfo(source), 7 * (source is i8)
    x = random.integers(limits.min, limits.max, (12_000, 3), source)  # more than one chunk
    x[:3] = [[limits.min], [limits.max], [-1]]
    multipliers = [2**30, MAX, 1518500250][:channels]
    shifts = ([32, 31, 9] if source is i8 else [33, 62, 32])[:channels]
    keywords = {"rounding_mode": mode, "per_channel": channels > 1, "input_zp": zero_point}
    result = run("rescale", x, multipliers, shifts, "i32", **keywords)
    scales = itertools.cycle(zip(multipliers, shifts, strict=True))
    values = (value - zero_point for value in x.ravel().tolist())
    expected = [rescaled(value, *next(scales), mode == "DOUBLE_ROUND") for value in values]
    assert result.ravel().tolist() == expected


# The exact function, and the specification's bound in units in the last place.
FUNCTIONS = {
    "erf": (np.vectorize(math.erf), lambda x: 5),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), lambda x: 2 * (1 + abs(x))),
    "tanh": (np.tanh, lambda x: 4),
    "exp": (np.exp, lambda x: 3 + 2 * abs(x)),
    "log": (np.log, lambda x: 5),
    "rsqrt": (lambda x: x**-0.5, lambda x: 2),
    "reciprocal": (lambda x: 1 / x, lambda x: 1),
}


@pytest.mark.parametrize("dtype", [f32, np.float16, BF16])
@pytest.mark.parametrize("kind", FUNCTIONS)
def test_functions_are_within_their_bounds(kind, dtype):
    exact, bound = FUNCTIONS[kind]
    magnitudes = np.concatenate([np.geomspace(1e-4, 80, 20_000), np.linspace(0.01, 6, 40_000)])
    x, limits = np.concatenate([magnitudes, -magnitudes]).astype(dtype), ml_dtypes.finfo(dtype)
    with np.errstate(all="ignore"):
        expected = exact(x.astype(float))
    normal = (abs(expected) >= float(limits.smallest_normal)) & (abs(expected) <= float(limits.max))
    x, expected = x[normal], expected[normal]
    # The specification counts some errors in steps of the type, and others relative to the result.
    in_steps = kind in ("erf", "rsqrt", "reciprocal")
    ulp = float(limits.eps) * (2 ** np.floor(np.log2(abs(expected))) if in_steps else abs(expected))
    assert (abs(run(kind, x).astype(float) - expected) <= ulp * bound(x.astype(float))).all()


@pytest.mark.parametrize(
    ("element", "largest", "scale", "rounded"),
    [
        ("fp4e2m1", 6.9, 1, 6),
        ("fp4e2m1", 7, 2, 8),
        ("fp8e4m3", 464, 1, 448),
        ("fp8e4m3", 465, 2, 480),
        ("mxint8", 1.99, 1, 127 / 64),
        ("mxint8", 0, 2.0**-127, 0),
        ("fp6e2m3", INF, NAN, NAN),
    ],
)
def test_a_block_gets_the_least_scale_that_holds_it(element, largest, scale, rounded):
    blocks = run("cast", f32([largest] + [0] * 31), dtype := DTYPES[f"bs32_{element}"])
    found = float(split_scales(blocks)[1][0]), real_values(blocks, dtype)[0]
    np.testing.assert_array_equal(found, (scale, rounded))
