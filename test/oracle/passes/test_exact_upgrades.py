"""Upgrades with many members, each against numpy in Arm's reference model."""

import itertools

import needs
import numpy as np
import pytest
from tools import run_reference

from tosa_translate import TranslationError, load, translate

pytestmark = [needs.arm, pytest.mark.filterwarnings("error::UserWarning")]

NUMPY = {
    "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "f32": np.float32,
    "ui8": np.uint8, "ui16": np.uint16, "ui32": np.uint32, "ui64": np.uint64,
}  # fmt: skip


def function(inputs, operations):
    """Each operation is its text up to its result's type, and that type. All are returned."""
    arguments = ", ".join(f"%x{i}: {type}" for i, type in enumerate(inputs))
    types = ", ".join(type for _, type in operations)
    body = "".join(f"%{i} = {text} -> {type}\n" for i, (text, type) in enumerate(operations))
    results = ", ".join(f"%{i}" for i in range(len(operations)))
    return f"func.func @main({arguments}) -> ({types}) {{\n{body}return {results} : {types}\n}}"


def assert_computes(text, inputs, expected, **options):
    """The file holds unsigned numbers by their bits."""
    signed = [x.view(x.dtype.str.replace("u", "i")) for x in inputs]
    outputs = run_reference(translate(text, **options), signed, len(expected))
    for index, (output, wanted) in enumerate(zip(outputs, expected, strict=True)):
        np.testing.assert_array_equal(output.view(wanted.dtype), wanted, f"{index}", strict=True)


@pytest.mark.parametrize("dtype", ["ui32", "ui64"])
def test_unsigned_sums_wrap_around(dtype):
    top = 1 << int(dtype[2:]) - 1
    edges = np.array([0, 1, 5, top - 1, top, top + 1, 2 * top - 1], NUMPY[dtype])
    a, b = f"tensor<7x1x{dtype}>", f"tensor<1x7x{dtype}>"
    operations = [
        (f"tosa.{n} %x0, %x1 : ({a}, {b})", f"tensor<7x7x{dtype}>") for n in ("add", "sub")
    ]
    x, y = edges[:, None], edges[None, :]
    assert_computes(function([a, b], operations), [x, y], [x + y, x - y])


@pytest.mark.parametrize("source", ["i8", "ui8", "i16", "ui16", "i32"])
@pytest.mark.parametrize("by_flag", [False, True])
def test_old_rescale_between_any_types(source, by_flag):
    limits = np.iinfo(NUMPY[source])
    x = np.linspace(max(limits.min, -(10**6)), min(limits.max, 10**6), 64).astype(NUMPY[source])

    def tensor(dtype):
        return f"tensor<64x{dtype.removeprefix('u') if by_flag else dtype}>"

    operations, expected = [], []
    targets = ["i8", "ui8", "i16", "ui16", "i32"]
    for target, input_zp, output_zp in itertools.product(targets, (0, 100), (0, 77)):
        flags = [f"input_unsigned = {source[0] == 'u'}", f"output_unsigned = {target[0] == 'u'}"]
        attributes = [
            f"input_zp = {input_zp} : i32, output_zp = {output_zp} : i32",
            f"multiplier = array<i32: {3 << 29}>, shift = array<i8: 31>, scale32 = true",
            "double_round = false, per_channel = false",
            *(flag.lower() for flag in flags if by_flag),
        ]
        text = f"tosa.rescale %x0 {{{', '.join(attributes)}}} : ({tensor(source)})"
        operations.append((text, tensor(target)))
        scaled = ((x.astype(np.int64) - input_zp) * (3 << 29) + (1 << 30) >> 31) + output_zp
        bounds = np.iinfo(NUMPY[target])
        expected.append(scaled.clip(bounds.min, bounds.max).astype(NUMPY[target]))
    assert_computes(function([tensor(source)], operations), [x], expected)


@pytest.mark.parametrize("source", ["i8", "i16", "ui8"])
def test_the_unsigned_flag_of_a_cast_stays_out_of_the_file(source):
    x = np.array([0, 1, 127, 128, 200, -1]).astype(NUMPY["u" + source.removeprefix("u")])
    type, targets = f"tensor<6x{source}>", ["i8", "i16", "i32", "f32"]
    cast = f"tosa.cast %x0 input_unsigned(true) : ({type})"
    text = function([type], [(cast, f"tensor<6x{target}>") for target in targets])
    assert_computes(text, [x], [x.astype(NUMPY[t]) for t in targets], tosa_version="1.0")


def test_an_unsigned_cast_that_needs_the_flag_says_so():
    cast = "tosa.cast %x0 input_unsigned(true) : (tensor<2xi32>)"
    with pytest.warns(UserWarning, match="input_unsigned, which released consumers ignore"):
        graph = load(function(["tensor<2xi32>"], [(cast, "tensor<2xf32>")]))
    assert graph.operators[0].attributes["input_unsigned"]


@pytest.mark.parametrize("flag", ["input", "output"])
def test_a_flag_that_contradicts_its_type(flag):
    source, target = ("ui8", "i16") if flag == "input" else ("i16", "ui8")
    types = ["tensor<2x" + source + ">", *(f"tensor<1x{t}>" for t in ("i32", "i8", source, target))]
    rescale = (
        "tosa.rescale %x0, %x1, %x2, %x3, %x4 {input_unsigned = false, output_unsigned = false, "
        'per_channel = false, rounding_mode = "SINGLE_ROUND", scale32 = true} '
        f": ({', '.join(types)})"
    )
    with pytest.warns(UserWarning, match=f"{flag}_unsigned is false, but the type is ui8"):
        graph = load(function(types, [(rescale, f"tensor<2x{target}>")]))
    assert graph.operators[0].attributes[f"{flag}_unsigned"]


@pytest.mark.parametrize(
    ("dtype", "bounds", "low", "high"),
    [
        ("i32", "min_val = -300 : i32, max_val = 450 : i32", -300, 450),
        ("i64", "min_val = -300, max_val = 3000000000", -300, 3_000_000_000),
        ("i64", "min_int = 0, max_int = 6, min_fp = 0.0, max_fp = 0.0", 0, 6),
        ("ui32", "min_val = 10 : i32, max_val = -5 : i32", 10, 2**32 - 5),
        ("ui32", "min_int = 10, max_int = 2147483653, min_fp = 0.0, max_fp = 0.0", 10, 2**31 + 5),
    ],
)
def test_clamp_of_wide_integers(dtype, bounds, low, high):
    x = np.array([-1000, -1, 0, 11, 500, 2**31 - 1, 2**31 + 9, 2**33]).astype(NUMPY[dtype])
    type = f"tensor<8x{dtype}>"
    text = function([type], [(f"tosa.clamp %x0 {{{bounds}}} : ({type})", type)])
    assert_computes(text, [x], [x.clip(low, high)])


@pytest.mark.parametrize("size", [3, 8, 9, 11])
@pytest.mark.parametrize("batch", ["2", "?"])
@pytest.mark.parametrize(("given", "result"), [("4x4", "?x?"), ("?x?", "?x?"), ("4x4", "{0}x{0}")])
def test_out_shape_gives_the_size(size, batch, given, result):
    x = np.arange(32, dtype=np.float32).reshape(2, 4, 4, 1)
    w = np.arange(9, dtype=np.float32).reshape(1, 3, 3, 1)
    full = np.zeros((2, 11, 11, 1), np.float32)
    for i, j in np.ndindex(3, 3):
        full[:, i : i + 8 : 2, j : j + 8 : 2] += x * w[0, i, j, 0]
    types = [f"tensor<{batch}x{given}x1xf32>", "tensor<1x3x3x1xf32>", "tensor<1xf32>"]
    convolution = (
        "tosa.transpose_conv2d %x0, %x1, %x2 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64:"
        f" 2, 2>, out_shape = array<i64: -1, {size}, {size}, 1>}} : ({', '.join(types)})"
    )
    text = function(types, [(convolution, f"tensor<{batch}x{result.format(size)}x1xf32>")])
    inputs = [x, w, np.zeros(1, np.float32)]
    assert_computes(text, inputs, [full[:, :size, :size]], input_shapes={0: x.shape})


SLIDING = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>"


def sixteen_by_eight(name, attributes, shapes, bias):
    x, w, result = (f"tensor<{s}x{t}>" for s, t in zip(shapes, ("i16", "i8", "i48"), strict=True))
    b = bias.partition(": ")[2]
    text = function([x], [(f"tosa.{name} %x0, %w, %b {{{attributes}}} : ({x}, {w}, {b})", result)])
    constants = f"%w = arith.constant dense<100> : {w}\n%b = arith.constant {bias}\n"
    return text.replace("%0 =", constants + "%0 =")


@pytest.mark.parametrize(
    ("name", "attributes", "shapes"),
    [
        ("conv2d", SLIDING, ("1x1x1x1", "2x1x1x1", "1x1x1x2")),
        ("depthwise_conv2d", SLIDING, ("1x1x1x1", "1x1x1x2", "1x1x1x2")),
        (
            "transpose_conv2d",
            "out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>",
            ("1x1x1x1", "2x1x1x1", "1x1x1x2"),
        ),
    ],
)
@pytest.mark.parametrize("width", [32, 64])
def test_the_bias_of_a_16x8_convolution_is_widened(name, attributes, shapes, width):
    bias = f"dense<[2147483647, -7]> : tensor<2xi{width}>"
    text = sixteen_by_eight(name, attributes, shapes, bias)
    x = np.full((1, 1, 1, 1), 30000, np.int16)
    assert_computes(text, [x], [np.array([[[[2150483647, 2999993]]]])])


@pytest.mark.parametrize(("shifts", "shape"), [([14, 13], (1, 3, 2)), ([13], (2, 3))])
def test_a_16x8_fully_connected_is_rescaled_before_it_is_reshaped(shifts, shape):
    wide, result = (f"tensor<{'x'.join(map(str, shape))}x{t}>" for t in ("i48", "i16"))
    text = f"""func.func @main(%x: tensor<3x2xi16>) -> {result} {{
      %w = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
      %b = arith.constant dense<[5, -7]> : tensor<2xi32>
      %0 = tosa.fully_connected %x, %w, %b
        : (tensor<3x2xi16>, tensor<2x2xi8>, tensor<2xi32>) -> tensor<3x2xi48>
      %1 = tosa.reshape %0 {{new_shape = {list(shape)}}} : (tensor<3x2xi48>) -> {wide}
      %2 = tosa.rescale %1 {{multiplier = {[16384] * len(shifts)}, shift = {shifts},
        scale32 = false, double_round = false, per_channel = true}} : ({wide}) -> {result}
      return %2 : {result}
    }}"""
    x = np.arange(6, dtype=np.int16).reshape(3, 2) * 100
    expected = (x @ [[1, 3], [2, 4]] + [5, -7]) << 14 - np.array(shifts)
    assert_computes(text, [x], [expected.astype(np.int16).reshape(shape)])


@pytest.mark.parametrize(
    "bias", ["dense<[5, -7]> : tensor<2xi32>", "dense<[5, -7]> : tensor<2xi8>"]
)
@pytest.mark.parametrize("name", ["conv2d", "fully_connected"])
@pytest.mark.parametrize("scale32", ["false", "true"])
def test_a_16x8_sum_of_type_i32(bias, name, scale32):
    """As TensorFlow 2.18 writes it. With its 16-bit multiplier, a sum may pass 32 bits."""
    depth, ones = (1000 if scale32 == "false" else 10), "1x1x" * (name == "conv2d")
    x, w = f"tensor<1x{ones}{depth}xi16>", f"tensor<2x{ones}{depth}xi8>"
    sums = f"tensor<1x{ones}2xi32>"
    product = f"tosa.{name} %x0, %w, %b {{{SLIDING * bool(ones)}}} : ({x}, {w}, {bias[17:]})"
    text = f"""func.func @main(%x0: {x}) -> {sums} {{
      %w = arith.constant dense<100> : {w}
      %b = arith.constant {bias}
      %0 = {product} -> {sums}
      %1 = tosa.rescale %0 {{multiplier = [1024], shift = [{12 if depth > 10 else 30}],
        scale32 = {scale32}, double_round = false, per_channel = false}} : ({sums}) -> {sums}
      return %1 : {sums}
    }}"""
    shift, shape = (2 if depth > 10 else 20), (1, 1, 1) if ones else (1,)
    expected = (depth * 3_000_000 + np.array([5, -7]) + (1 << shift - 1) >> shift).astype(np.int32)
    assert_computes(
        text, [np.full((*shape, depth), 30000, np.int16)], [expected.reshape(*shape, 2)]
    )


def test_a_bias_must_fit_48_bits():
    shapes = "1x1x1x1", "1x1x1x1", "1x1x1x1"
    with pytest.raises(TranslationError, match="its bias 1125899906842624 does not fit i48"):
        translate(sixteen_by_eight("conv2d", SLIDING, shapes, f"dense<{2**50}> : tensor<1xi64>"))
