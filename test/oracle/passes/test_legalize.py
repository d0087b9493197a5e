"""Each lowering of --legalize gives, in the reference model, the numbers of an outside oracle.

For types that only the dialect has, that is LLVM's own lowering. For the draft, it is the reference
model on the draft's operator.
"""

import math

import comparing
import llvm_lowering
import needs
import numpy as np
import pytest

from tosa_translate import TranslationError, load, translate
from tosa_translate.ir.dtypes import BY_MLIR
from tosa_translate.ir.packing import numpy_dtype

pytestmark = needs.arm

E4M3, E5M2 = "f8E4M3FN", "f8E5M2"
WINDOW = "stride = array<i64: 2, 1>, pad = array<i64: 1, 1, 0, 2>"


def mlir_type(word):
    """From `2x3xf32`, or `shape 2`."""
    return f"!tosa.shape<{word[6:]}>" if word.startswith("shape") else f"tensor<{word}>"


def constant(name, word):
    """From `1xi8=3`, or `shape 2=[1, 4]`."""
    type, _, value = word.partition("=")
    op, held = ("const_shape", f"{type[6:]}xindex") if "shape" in type else ("const", type)
    values = f"values = dense<{value}> : tensor<{held}>"
    return f'{name} = "tosa.{op}"() {{{values}}} : () -> {mlir_type(type)}'


def function(op, operands, result, attributes=""):
    """One operator. An operand with a value is a constant, and the others are inputs."""
    named = {f"%{'abcdefg'[index]}": word for index, word in enumerate(operands)}
    inputs = [f"{name}: {mlir_type(word)}" for name, word in named.items() if "=" not in word]
    constants = [constant(name, word) for name, word in named.items() if "=" in word]
    types = ", ".join(mlir_type(word.partition("=")[0]) for word in operands)
    return "\n".join([
        f"func.func @main({', '.join(inputs)}) -> tensor<{result}> {{",
        *constants,
        f'%r = "tosa.{op}"({", ".join(named)}) {{{attributes}}} : ({types}) -> tensor<{result}>',
        f"return %r : tensor<{result}>\n}}",
    ])  # fmt: skip


def zero(element):
    return f"1x{element}={0 if element[0] == 'i' else 0.0}"


def edge_values(dtype, finite):
    if dtype.floating:
        plain = [0.0, -0.0, 0.5, 1.5, -2.5, 1.0, -1.0, 3.0, 0.25]
        return plain if finite else [*plain, math.nan, math.inf, -math.inf, 1e-3, 127.5, -300.0]
    low, high = dtype.range
    return [low, high, 0, 1, high - 1, low + 1, low // 2, max(low, -1)]


def inputs_for(tensors, finite=False, seed=0):
    """Edge values in a random order, so with many ties; among integers, any others too."""
    random, arrays = np.random.default_rng(seed), []
    for dtype, shape in (tensor.type for tensor in tensors):
        values = random.choice(np.array(edge_values(dtype, finite)), shape)
        if dtype.category == "int":
            others = random.integers(*dtype.range, shape) >> random.integers(0, dtype.bits, shape)
            values = np.where(random.random(shape) < 0.5, values, others)
        arrays.append(np.asarray(values).astype(numpy_dtype(dtype)))
    return arrays


def legalized(text, version=None):
    """The file. Without the flag, the error must name it."""
    with pytest.raises(TranslationError, match="--legalize"):
        translate(text, tosa_version=version)
    return translate(text, legalize=True, tosa_version=version)


def conv(kind, source, weight, result, accumulator, zero_points=None, bias=None):
    shapes = {"conv2d": ("4x3x3x2", 4), "depthwise_conv2d": ("3x3x2x2", 4)}[kind]
    operands = [f"1x5x5x2x{source}", f"{shapes[0]}x{weight}", f"{shapes[1]}x{bias or result}"]
    attributes = f"{WINDOW}, dilation = array<i64: 1, 1>, acc_type = {accumulator}"
    operands += zero_points or [zero(source), zero(weight)]
    return kind, operands, f"1x3x5x4x{result}", attributes


def matmul(source, result, a="2x5x7", b="2x7x3", output="2x5x3", kind="matmul", other=None):
    points = ["1xi8=3", "1xi8=-128"] if source == "i8" else [zero(source), zero(other or source)]
    return kind, [f"{a}x{source}", f"{b}x{other or source}", *points], f"{output}x{result}"


def cast(source, result, attributes=""):
    return "cast", [f"400x{source}"], f"400x{result}", attributes


def nearest(element):
    sizes = "shape 4=[4, 2, 3, 1]", "shape 2=[-1, 0]", "shape 2=[1, 0]"
    mode = "mode = #tosa.resize_mode<NEAREST_NEIGHBOR>"
    return "resize", [f"1x3x4x2x{element}", *sizes], f"1x6x10x2x{element}", mode


def case_name(case):
    return "-".join([case[0], *case[1][:2], case[2]])


AXIS = "axis = 1 : i32"
NARROW = "i8", "i16"

# fmt: off
DIALECT_ONLY = [
    *((op, [f"9x30x{t}", f"1x30x{t}"], f"9x30x{t}")
      for op in ("add", "sub", "maximum", "minimum") for t in NARROW),
    *((op, [f"9x30x{t}", f"9x1x{t}"], "9x30xi1")
      for op in ("equal", "greater", "greater_equal") for t in NARROW),
    ("add", ["2xi8", "2xi8=[127, -128]"], "2xi8"),
    ("sub", ["i16", "i16"], "i16"),
    *((op, [f"99x{t}"], f"99x{t}") for op in ("abs", "clz") for t in NARROW),
    *(("mul", [f"99x{a}", f"99x{a}", "1xi8=0"], f"99x{b}")
      for a, b in [("i8", "i8"), ("i8", "i16"), ("i16", "i16"), ("i32", "i64"), ("i1", "i1")]),
    *(("reduce_sum", [f"9x30x{t}"], f"9x1x{t}", AXIS) for t in ("i1", *NARROW)),
    *(("reduce_product", [f"99x{n}x{t}"], f"99x1x{t}", AXIS)
      for n, t in [(3, "i1"), (2, "i8"), (1, "i16"), (7, "i32"), (5, "i64")]),
    *((op, ["30xi1", "30xi1"], "30xi1")
      for op in ("add", "sub", "equal", "bitwise_and", "bitwise_or", "bitwise_xor")),
    ("bitwise_not", ["9xi1"], "9xi1"),
    *(("argmax", [f"9x30x2x{a}"], f"9x2x{b}", AXIS)
      for a, b in [("i32", "i32"), ("i64", "i32"), ("i8", "i8"), ("i32", "i16")]),
    ("max_pool2d", ["2x7x6x2xi32"], "2x4x4x2xi32", f"{WINDOW}, kernel = array<i64: 3, 5>"),
    nearest("i32"), nearest("i1"),
    *(matmul(a, b) for a, b in [("i8", "i8"), ("i8", "i16"), ("i16", "i16"), ("i16", "i32"),
                                ("i32", "i32")]),
    conv("conv2d", "i8", "i8", "i8", "i32"),
    conv("conv2d", "i16", "i8", "i32", "i32", ["1xi16=0", "1xi8=9"]),
    conv("conv2d", "i8", "i8", "i32", "i32", bias="i8"),
    conv("conv2d", "i32", "i32", "i32", "i32"),
    conv("depthwise_conv2d", "i16", "i16", "i32", "i32"),
    *(cast(a, b) for a, b in [("i1", "f16"), ("i1", "bf16"), ("f16", "i1"), ("bf16", "i1"),
                              ("i8", "i64"), ("i16", "i64"), ("i64", "i8"), ("i64", "i16"),
                              ("i64", "f32")]),
]

NARROW_FLOATS = [  # of values whose sums no order rounds
    matmul("bf16", "bf16"), matmul("f32", "f16"),
    conv("depthwise_conv2d", "f16", "f16", "f32", "f32"),
]

NAN_MODES = [f"{AXIS}, nan_mode = #tosa.nan_mode<{mode}>" for mode in ("PROPAGATE", "IGNORE")]
SIZES = "shape 2=[3, 3]", "shape 2=[2, 1]", "shape 4=[1, 1, 0, 2]"

DRAFT = [
    matmul("f32", "f32", "5x7", "7x3", "5x3"),
    matmul("i8", "i32", "2x5x7", "1x7x3", "2x5x3"),
    matmul("i8", "i32", "1x5x7", "2x7x3", "2x5x3"),
    matmul("i8", "i32", "5x7", "2x3x7x4", "2x3x5x4"),
    matmul("i8", "i32", "2x1x4x5x7", "1x3x4x7x6", "2x3x4x5x6"),
    matmul("i8", "i32", "2x3x1x2x1x1", "3x2x1x1x2", "2x3x2x2x1x2"),
    matmul("i16", "i48", "1x5x7", "1x3x7", "1x5x3", "matmul_t"),
    matmul("i8", "i32", "2x3x5x7", "3x4x7", "2x3x5x4", "matmul_t"),
    matmul("f16", "f32", "2x5x7", "2x3x7", "2x5x3", "matmul_t", "bf16"),
    matmul("bf16", "bf16", "2x5x7", "2x3x7", "2x5x3", "matmul_t"),
    matmul(E4M3, "f32"), matmul(E4M3, "f16", other=E5M2),
    conv("conv2d", E4M3, E4M3, "f32", "f32"), conv("conv2d", "f16", "f32", "f32", "f32"),
    *(("argmin", [f"99x3x{t}"], "99xi32", mode)
      for t in ("f32", "f16", "bf16", E4M3, E5M2) for mode in NAN_MODES),
    *(("argmin", [f"99x3x{t}"], "99xi32", AXIS) for t in NARROW),
    cast("i1", "f32"), cast("f32", "i1"),
    ("max_pool2d_adaptive", ["1x5x5x2xi8", *SIZES], "1x3x5x2xi8"),
    ("avg_pool2d_adaptive", ["1x5x5x2xi8", "1xi8=4", "1xi8=-3", *SIZES], "1x3x5x2xi8",
     "acc_type = i32"),
    ("gather", ["2x3x4xi1", "2x2xi32=[[2, 0], [1, 1]]"], "2x2x4xi1"),
    ("gather", ["2x3x4xf32", "2x2xi64=[[2, 0], [1, 1]]"], "2x2x4xf32"),
    ("scatter", ["2x3x4xi1", "2x2xi32=[[2, 0], [0, 1]]", "2x2x4xi1"], "2x3x4xi1"),
    *(("row_gather", [f"2x5x4x{t}", f"2x2x{x}=[[2, 0], [1, 1]]", f"1xi32={n}"], f"2x{2 * n}x4x{t}")
      for t, x, n in [("i8", "i32", 1), ("f32", "i32", 3), ("i1", "i64", 2)]),
    ("row_gather_block_scaled", ["2x5x4xf16", "2x1xi32=[[2], [0]]", "1xi32=2"], "2x2x4xf16",
     "block_size = #tosa.block_size<BLOCK_SIZE_1>"),
    ("reshape_block_scaled", ["2x6xi8", "shape 2=[4, 3]"], "4x3xi8",
     "block_size = #tosa.block_size<BLOCK_SIZE_1>"),
    nearest(E4M3),
]
# fmt: on


@pytest.mark.parametrize("case", DIALECT_ONLY + NARROW_FLOATS, ids=case_name)
def test_gives_the_numbers_of_llvms_lowering(case):
    model = legalized(text := function(*case))
    inputs = inputs_for(load(model).inputs, finite=case in NARROW_FLOATS)
    got = comparing.outputs(model, inputs)
    assert comparing.difference(got, llvm_lowering.outputs(text, inputs, got)) is None


@pytest.mark.parametrize("case", DRAFT, ids=case_name)
def test_gives_the_numbers_of_the_draft(case):
    model = legalized(text := function(*case), "1.0")
    inputs = inputs_for(load(model).inputs, finite=case[0].startswith(("matmul", "conv")))
    wanted = comparing.outputs(translate(text), inputs)
    assert comparing.difference(comparing.outputs(model, inputs), wanted) is None


def nearest_float(number, bits):
    """An integer rounded once, to that many significant bits, with ties to even."""
    step = 1 << max(abs(number).bit_length() - bits, 0)
    count, rest = divmod(number, step)
    return float(step * (count + (2 * rest + count % 2 > step)))


@pytest.mark.parametrize(("source", "unsigned"), [("i64", False), ("i64", True), ("i32", True)])
def test_a_wide_integer_is_rounded_to_f32_once(source, unsigned):
    bits = BY_MLIR[source].bits
    ties = [(2**24 + odd << shift) + off for shift in (1, 6, 7, bits - 26, bits - 25)
            for odd in (1, 3) for off in (-1, 0, 1)]  # fmt: skip
    values = [0, 1, 2**31, 2**bits - 1, 2 ** (bits - 1), *ties, *(-n % 2**bits for n in ties)]
    stored = np.array(values, f"u{bits // 8}")
    types = [f"{len(values)}x{source}"], f"{len(values)}xf32"
    text = function("cast", *types, "input_unsigned = true" * unsigned)
    model = translate(text, legalize=True, tosa_version="1.0" if source == "i32" else None)
    (got,) = comparing.outputs(model, [signed := stored.view(f"i{bits // 8}")])
    assert got.tolist() == [nearest_float(n, 24) for n in (stored if unsigned else signed).tolist()]


def test_a_float_becomes_the_nearest_i64_or_saturates():
    powers = [2.0**n * m for n in (15, 16, 23, 31, 32, 33, 47, 62, 63, 64) for m in (1, 1.5, 0.99)]
    values = np.array([0, 0.5, 1.5, 2.5, 65536.5, 98303.5, math.inf, *powers], np.float32)
    values = np.concatenate([values, -values])
    text = function("cast", [f"{values.size}xf32"], f"{values.size}xi64")
    (got,) = comparing.outputs(legalized(text), [values])
    assert got.tolist() == [round(min(max(v, -(2**63)), 2**63 - 1)) for v in values.tolist()]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (cast("f16", "bf16"), lambda x: x),
        (cast("bf16", "f16"), lambda x: x),
        (cast(E4M3, E5M2), lambda x: x),
        (cast(E5M2, "i8"), np.rint),
        (cast(E4M3, "i1"), lambda x: x != 0),
        (cast("i8", E4M3), lambda x: x),
        (cast("i1", E5M2), lambda x: x),
        (("add", [f"99x{E4M3}"] * 2, f"99x{E4M3}"), np.add),
        (("mul", [f"99x{E5M2}"] * 2 + ["1xi8=0"], f"99x{E5M2}"), np.multiply),
        (("greater", [f"99x{E4M3}"] * 2, "99xi1"), np.greater),
        (("select", ["99xi1", f"99x{E4M3}", f"99x{E4M3}"], f"99x{E4M3}"), np.where),
        (("reduce_max", [f"99x2x{E5M2}"], f"99x1x{E5M2}", AXIS), lambda x: x.max(1)[:, None]),
        (("mul", ["99xi8", "99xi8", "1xi8=3"], "99xi8"), lambda a, b: (a * b + 4) // 8 % 256),
    ],
    ids=lambda value: case_name(value) if isinstance(value, tuple) else "",
)
def test_what_llvm_cannot_run_is_rounded_once(case, expected):
    model = legalized(function(*case))
    inputs = inputs_for(load(model).inputs, finite=True)
    (got,) = comparing.outputs(model, inputs)
    exact = expected(*(array.astype(float) for array in inputs))
    exact = exact.astype(int) if got.dtype.kind == "i" else exact
    assert comparing.difference([got], [exact.astype(got.dtype)]) is None


LOOKUP = """
func.func @main(%scores: tensor<1x4x3xi32>, %rows: tensor<1x9x2xf32>, %mask: tensor<4xi8>)
    -> (tensor<1x4x2xf32>, tensor<1x4xi32>, tensor<4xi1>) {
  %best = "tosa.argmin"(%scores) {axis = 2 : i32} : (tensor<1x4x3xi32>) -> tensor<1x4xi64>
  %offset = "tosa.const"() {values = dense<OFFSET> : tensor<1x1xi64>} : () -> tensor<1x1xi64>
  %index = "tosa.add"(%best, %offset) : (tensor<1x4xi64>, tensor<1x1xi64>) -> tensor<1x4xi64>
  %found = "tosa.gather"(%rows, %index) : (tensor<1x9x2xf32>, tensor<1x4xi64>) -> tensor<1x4x2xf32>
  %narrow = "tosa.cast"(%index) : (tensor<1x4xi64>) -> tensor<1x4xi32>
  %size = "tosa.dim"(%mask) {axis = 0 : i32} : (tensor<4xi8>) -> !tosa.shape<1>
  %least = "tosa.min_shape"(%size, %size) : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  "tosa.assert_equal_shape"(%size, %least) {allow_broadcast = false}
      : (!tosa.shape<1>, !tosa.shape<1>) -> ()
  %flat = "tosa.reshape"(%best, %least) : (tensor<1x4xi64>, !tosa.shape<1>) -> tensor<4xi64>
  %mask32 = "tosa.cast"(%mask) : (tensor<4xi8>) -> tensor<4xi32>
  %mask64 = "tosa.cast"(%mask32) : (tensor<4xi32>) -> tensor<4xi64>
  %above = "tosa.greater"(%flat, %mask64) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
  return %found, %narrow, %above : tensor<1x4x2xf32>, tensor<1x4xi32>, tensor<4xi1>
}
"""


@pytest.mark.parametrize("through", ["mlir", "tosa"])
def test_i64_that_provably_fits_is_computed_in_i32(through):
    draft = translate(text := LOOKUP.replace("OFFSET", "6"))
    model = legalized(text if through == "mlir" else draft, "1.0")
    draft = translate(text, consumer="reference-model")  # which crashes on the assertion
    for seed in range(3):
        inputs = inputs_for(load(model).inputs, seed=seed)
        assert (
            comparing.difference(comparing.outputs(model, inputs), comparing.outputs(draft, inputs))
            is None
        )


def test_i64_that_may_not_fit_stays_an_error():
    with pytest.raises(TranslationError, match="--narrow-i64"):
        translate(LOOKUP.replace("OFFSET", str(2**31 - 2)), legalize=True, tosa_version="1.0")


WIDE_PRODUCT = """
func.func @main(%a: tensor<4x7xi16>, %b: tensor<3x7x2xi16>) -> tensor<12x2xi16> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi16>} : () -> tensor<1xi16>
  %zero48 = "tosa.const"() {values = dense<0> : tensor<1xi48>} : () -> tensor<1xi48>
  %by = "tosa.const"() {values = dense<[300, 9000]> : tensor<2xi16>} : () -> tensor<2xi16>
  %shift = "tosa.const"() {values = dense<[27, 33]> : tensor<2xi8>} : () -> tensor<2xi8>
  %wide = "tosa.matmul"(%a, %b, %zero, %zero)
      : (tensor<4x7xi16>, tensor<3x7x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<3x4x2xi48>
  %sizes = "tosa.const_shape"() {values = dense<[12, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %rows = "tosa.reshape"(%wide, %sizes) : (tensor<3x4x2xi48>, !tosa.shape<2>) -> tensor<12x2xi48>
  %r = "tosa.rescale"(%rows, %by, %shift, %zero48, %zero) {scale32 = false, per_channel = true,
      rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, input_unsigned = false,
      output_unsigned = false}
      : (tensor<12x2xi48>, tensor<2xi16>, tensor<2xi8>, tensor<1xi48>, tensor<1xi16>)
      -> tensor<12x2xi16>
  return %r : tensor<12x2xi16>
}
"""


def test_an_i48_product_is_rescaled_before_it_is_reshaped():
    model = legalized(WIDE_PRODUCT, "1.0")
    inputs = inputs_for(load(model).inputs)
    sums, shift = np.matmul(*(array.astype(int) for array in inputs)), np.array([27, 33])
    wanted = (sums.reshape(12, 2) * [300, 9000] + (1 << shift - 1) >> shift).clip(-32768, 32767)
    assert comparing.outputs(model, inputs)[0].tolist() == wanted.tolist()


@needs.shared
@pytest.mark.parametrize("name", ["narrow_arithmetic_a", "narrow_matmul_result_a"])
def test_the_public_cases(name, tmp_path):
    path = needs.SHARED / "faults" / f"{name}.mlir"
    needs.assert_recorded_outputs(legalized(path), path.with_suffix(".io.npz"), tmp_path)
