"""The Builder: its methods agree with the table, and its faults are found where they are made."""

import inspect
import math
import tracemalloc

import ml_dtypes
import needs
import numpy as np
import pytest
from tools import run_reference

from tosa_translate import Builder, TranslationError, load, save, translate
from tosa_translate.ir.type_rows import ABSENT
from tosa_translate.ops.table import OPS

WRITTEN_OUT = {"const", "const_shape", "custom", "cond_if", "while_loop"}
WRITTEN_OUT |= {"variable", "variable_read", "variable_write"}
THIN = [kind for kind in OPS.values() if kind not in WRITTEN_OUT]


@pytest.fixture
def b():
    return Builder()


def described(tensor):
    return tensor.dtype, tensor.shape


def last_operator(b, *outputs):
    return load(translate(b.build(*outputs))).operators[-1]


def test_the_public_methods_are_the_operators():
    assert {name for name in dir(Builder) if name[0] != "_"} == {*OPS, "input", "build"}


@pytest.mark.parametrize("kind", THIN)
def test_a_signature_agrees_with_the_table(kind):
    method = getattr(Builder, kind)
    signature = inspect.signature(method)
    parameters = {n: p for n, p in signature.parameters.items() if n != "self"}
    operands = {operand.name.lower(): operand for operand in kind.inputs}
    attributes = {a.name: a for a in kind.attributes if a.name != "block_size"}
    assert parameters.keys() - {"output_type"} == {*operands, *attributes}
    positional = [n for n, p in parameters.items() if p.kind != p.KEYWORD_ONLY and n in operands]
    assert positional == [name for name in operands if name in positional]
    for name, operand in operands.items():
        assert ("Sizes" in parameters[name].annotation) == (operand.element == "shape")
        assert parameters[name].annotation.startswith("Sequence") == (operand.arity == "*")
    for name, attribute in attributes.items():
        default = parameters[name].default
        assert attribute.default in (None, default)
        assert not isinstance(default, tuple) or len(default) == attribute.length
    returned = {0: "None", 1: "Tensor"}.get(len(kind.outputs), "tuple[Tensor, ...]")
    assert signature.return_annotation == returned
    assert f'("{kind}", locals())' in inspect.getsource(method)
    assert method.__doc__


@pytest.mark.parametrize("kind", THIN)
def test_output_type_is_offered_wherever_the_operands_leave_a_choice(kind):
    results = {result.element for result in kind.outputs} - {o.element for o in kind.inputs}
    settled = [i for i, column in enumerate(kind.columns) if column not in results]
    combinations = [c for c in kind.combinations() if ABSENT not in c]
    is_open = len({tuple(c[i] for i in settled) for c in combinations}) < len(combinations)
    assert not is_open or "output_type" in inspect.signature(getattr(Builder, kind)).parameters


@pytest.mark.parametrize(
    ("dtype", "weight", "result", "accumulator"),
    [
        ("i8", np.int8, "i32", "i32"),
        ("i16", np.int8, "i48", "i48"),
        ("f16", np.float16, "f16", "f32"),
        ("bf16", np.float64, "bf16", "f32"),
        ("fp8e4m3", np.float64, "f16", "f16"),
        (np.float32, np.float32, "f32", "f32"),
    ],
)
def test_a_convolution_takes_its_types_from_the_table(b, dtype, weight, result, accumulator):
    x = b.input(dtype, (1, 9, 8, 3))
    y = b.conv2d(x, np.ones((4, 3, 3, 3), weight), stride=np.array([2, 1]), pad=[1, 1, 0, 0])
    assert described(y) == (result, (1, 5, 6, 4))
    assert last_operator(b, y).attributes["acc_type"] == accumulator
    assert load(b.build(y)).version == "1.0"


def test_the_caller_can_choose_among_types(b):
    x = b.input("f16", (1, 2, 2))
    assert (b.matmul(x, x).dtype, b.matmul(x, x, output_type="f32").dtype) == ("f16", "f32")
    assert (b.argmax(x, 0).dtype, b.argmax(x, 0, output_type=np.int64).dtype) == ("i32", "i64")
    pooled = b.avg_pool2d(b.reshape(x, (1, 2, 2, 1)), (2, 2), acc_type="f16")
    assert last_operator(b, pooled).attributes["acc_type"] == "f16"
    image = b.input("i8", (1, 2, 2, 1))
    assert b.resize(image, (2, 1, 2, 1)).dtype == "i8"
    assert described(b.resize(image, (2, 1, 2, 1), mode="BILINEAR")) == ("i32", (1, 3, 3, 1))


def test_plain_values_take_the_type_and_rank_of_the_tensor(b):
    x = b.input("bf16", (2, 3))
    first, second = last_operator(b, b.sub([1, 2, 3], x)).inputs
    assert (described(first), described(second)) == (("bf16", (1, 3)), ("bf16", (2, 3)))
    assert described(b.select(True, x, 0.5)) == ("bf16", (2, 3))
    assert described(b.add(1, 2)) == ("i32", ())
    assert described(b.cast(np.array([200], np.uint8), "f32")) == ("f32", (1,))
    assert last_operator(b, b.cast(np.array([200], np.uint8), "f32")).inputs[0].numpy() == 200


def test_dynamic_sizes_pass_through(b):
    assert b.reduce_sum(b.input("f32", (None, 4)), 1).shape == (-1, 1)


@pytest.mark.parametrize(
    ("values", "dtype", "packed"),
    [
        ([1, -2, 3], "i4", "e103"),
        (np.array([1, -2, 3], ml_dtypes.int4), None, "e103"),
        ([255, -128], "i8", "ff80"),
        (np.array([65535], np.uint16), "i16", "ffff"),
        (np.array([1, 2], ">i2"), None, "01000200"),
        ([-2], "i48", "feffffffffff"),
        ([2.0], "i32", "02000000"),
        ([True, False], None, "0100"),
        (1.0, "bf16", "803f"),
        ([-math.inf, 1.0], "f16", "00fc003c"),
        (np.array([1.0], ml_dtypes.bfloat16), "fp8e4m3", "38"),
        (np.arange(4, dtype=np.int8).reshape(2, 2).T, None, "00020103"),
    ],
)
def test_constants_are_packed(b, values, dtype, packed):
    assert last_operator(b, b.const(values, dtype)).outputs[0].data.read().hex() == packed


@pytest.mark.parametrize(
    ("values", "dtype", "message"),
    [
        ([0, 256], "i8", "256 does not fit i8"),
        ([-129], "i8", "-129 does not fit i8"),
        (np.array([16], np.int8), "i4", "16 does not fit i4"),
        (np.array([2**48]), "i48", "does not fit i48"),
        ([2**32], None, "does not fit i32"),
        ([2**70], None, "at most 64 bits"),
        ([0, 0.5, 1], "i32", "0.5 does not fit i32"),
        ([math.nan], "i32", "nan does not fit i32"),
        ([math.inf], "i32", "inf does not fit i32"),
        ([-1], "bool", "-1 does not fit bool"),
        ([math.nan, 1e6], "f16", "1000000.0 does not fit f16"),
        ([math.inf], "fp8e4m3", "inf does not fit fp8e4m3"),
        (np.zeros(2), None, "no type float64"),
        (np.zeros(2, np.uint8), None, "no type uint8"),
        ([1], "i7", "no type i7"),
        ([[1], [2, 3]], None, "cannot make an array"),
        ("one", None, "expected a tensor"),
        ([], "i8", "each size must be from 1"),
        (np.zeros(32), "bs32_fp8e4m3", "needs scales"),
    ],
)
def test_bad_constants_are_refused(b, values, dtype, message):
    with pytest.raises(TranslationError, match=message):
        b.const(values, dtype)


@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_weights_are_not_copied_until_they_are_written(b, source, tmp_path):
    layers = [np.full((1, 500, 500), i, source) for i in range(16)]
    tracemalloc.start()
    x = b.input("f32", (1, 1, 500))
    for weights in layers:
        x = b.matmul(x, weights)
    save(b.build(x), tmp_path / "m.tosa")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "m.tosa").stat().st_size / 3
    assert load(tmp_path / "m.tosa").operators[-1].inputs[1].numpy().min() == 15


def f32(b, *shape):
    return b.input("f32", shape)


def escaped(b):
    inner = []
    b.cond_if(True, lambda: inner.append(b.const(1.0)), lambda: None)
    return inner[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.add(f32(b, 2, 3), f32(b, 2, 4)), "add: along each axis"),
        (lambda b: b.add(f32(b, 2), b.input("f16", [2])), "input2 is f16, and must be f32"),
        (lambda b: b.add(f32(b, 2), np.ones(2, np.float16)), "input2 is f16, and must be f32"),
        (lambda b: b.add(b.input("i8", [2]), 1), "does not have it for input1 i8"),
        (lambda b: b.add(f32(b, 2), None), "expected a tensor"),
        (lambda b: b.add(f32(b, 2), f32(Builder(), 2)), "does not come from this Builder"),
        (lambda b: b.abs(escaped(b)), "branch or loop that has ended"),
        (lambda b: b.negate(f32(b, 2), input1_zp=1), "input1_zp must be 0"),
        (lambda b: b.negate(b.input("i8", [2]), output_zp=300), "output_zp: 300 does not fit"),
        (lambda b: b.reshape(f32(b, 6), (4,)), "number of elements"),
        (lambda b: b.reshape(f32(b, 6), [[2, 3]]), "one row of sizes"),
        (lambda b: b.reverse(f32(b, 6), 0.0), "'axis' must be an int32"),
        (lambda b: b.concat(f32(b, 6), 0), "must be a list"),
        (lambda b: b.concat([], 0), "there must be an input"),
        (lambda b: b.max_pool2d(f32(b, 1, 4, 4, 1), 2), "'kernel' must be 2 int32"),
        (lambda b: b.maximum(1.0, 2.0, nan_mode="SKIP"), "PROPAGATE or IGNORE"),
        (lambda b: b.resize(f32(b, 1, 2, 2, 1), [1] * 4, mode="CUBIC"), "mode CUBIC"),
        (lambda b: b.cast(f32(b, 1), None), "output_type"),
        (lambda b: b.input("f32", (2, 0)), "each size must be from 1"),
        (lambda b: b.input("f32", 3), "sequence of integers"),
        (lambda b: [b.input("f32", (), name="x") for _ in "12"], "already called 'x'"),
        (lambda b: b.variable_read("v"), "no variable 'v'"),
        (lambda b: b.variable("v"), "needs dtype and shape"),
        (lambda b: (b.variable("v", 1.0), b.variable("v", 1.0)), "already is a variable"),
        (lambda b: (b.variable("v", 1.0), b.variable_write("v", f32(b, 2))), "variable's shape"),
        (lambda b: b.cond_if(True, lambda: f32(b, 1), lambda: f32(b, 2)), "else_graph must give"),
        (lambda b: b.cond_if(f32(b), lambda: 1, lambda: 2), "must be bool"),
        (lambda b: b.cond_if(True, f32(b), f32(b)), "must be a function"),
        (lambda b: b.cond_if(True, b.build, b.build), "inside a branch"),
        (lambda b: b.while_loop(lambda x: x, lambda x: x, [1]), "must give one bool"),
        (lambda b: b.while_loop(lambda x: True, lambda x: (x, x), [1]), "give what it takes"),
        (lambda b: b.custom([], ["f32"], operator_name="a", domain_name="b"), "must be a pair"),
        (lambda b: b.build((f32(b),)), "must be one tensor"),
    ],
)
def test_a_fault_is_raised_at_its_call(b, call, message):
    with pytest.raises(TranslationError, match=message) as caught:
        call(b)
    (diagnostic,) = caught.value.diagnostics
    assert (diagnostic.file, diagnostic.line) == (__file__, call.__code__.co_firstlineno)
    assert "lambda b:" in diagnostic.excerpt


def test_a_refused_call_leaves_nothing_behind(b):
    x = f32(b, 2, 3)
    before = translate(b.build(x))
    with pytest.raises(TranslationError):
        b.add(x, [1, 2])
    with pytest.raises(ZeroDivisionError):
        b.cond_if(True, lambda: b.abs(x), lambda: 1 / 0)
    assert translate(b.build(x)) == before


def test_a_later_fault_is_located_too(b):
    y, line = b.argmin(f32(b, 2), 0), inspect.currentframe().f_lineno
    with pytest.raises(TranslationError, match=f"test_builder.py:{line}:5: error: .*needs TOSA"):
        translate(b.build(y), tosa_version="1.0")
    assert b"test_builder" not in translate(b.build(y))
    assert f"test_builder.py:{line}".encode() in translate(b.build(y), keep_locations=True)


def test_names(b):
    x = b.input("f32", (2,), name="x")
    y = b.abs(x)
    graph = load(translate(b.build(y, again=y, same=x)))
    assert [t.name for t in graph.inputs + graph.outputs] == ["x", "TosaOutput_0", "again", "same"]


def test_a_graph_does_not_change_once_built(b):
    graph = b.build(b.abs(x := f32(b, 2)))
    b.exp(x), f32(b, 3)
    assert ([op.kind for op in graph.operators], len(graph.inputs)) == (["abs"], 1)


def test_a_weight_that_only_a_branch_uses_is_written_once(b):
    x, weight = f32(b, 4000), b.const(np.arange(4000), "f32")
    results = b.cond_if(b.input("bool", ()), lambda: b.add(x, weight), lambda: x)
    assert weight.data.nbytes < len(translate(b.build(*results))) < 2 * weight.data.nbytes


def test_custom(b):
    types = [("i8", (3,)), (np.float16, ())]
    results = b.custom([1.5], types, operator_name="a", domain_name="b", implementation_attrs=b"\0")
    op = last_operator(b, *results)
    assert list(map(described, op.outputs)) == [("i8", (3,)), ("f16", ())]
    assert op.attributes["implementation_attrs"] == b"\0"


def test_shape_operators_give_static_shapes(b):
    x = f32(b, 6, 4)
    rows, columns, two = b.dim(x, 0), b.dim(x, 1), b.const_shape([2])
    sizes = [
        b.add_shape(rows, [1]),
        b.sub_shape(rows, columns),
        b.mul_shape(two, two),
        b.exp2_shape(b.log2_ceil_shape(rows)),
        b.log2_floor_shape(rows),
        b.max_shape(rows, b.min_shape(columns, two)),
        b.mod_shape(rows, columns),
        b.div_ceil_shape(rows, columns),
        b.div_floor_shape(rows, columns),
    ]
    for start, wanted in (0, (7, 2, 4, 8, 2)), (5, (6, 2, 2, 1)):
        multiples = b.slice_shape(b.concat_shape(sizes), start, len(wanted))
        y = b.tile(f32(b, *[1] * len(wanted)), multiples)
        assert y.shape == wanted
    assert load(translate(b.build(y))).version == "1.1-draft"
    with pytest.raises(TranslationError, match="must be equal"):
        b.assert_equal_shape(rows, columns)


def test_draft_operators(b):
    image, matrix = f32(b, 1, 4, 4, 64), f32(b, 1, 3, 64)
    values, scales = b.cast_to_block_scaled(matrix, "fp4e2m1")
    pixels = b.cast_to_block_scaled(image, "fp8e4m3")
    kernel = np.ones((2, 1, 1, 64)), np.ones((2, 1, 1, 2))
    expected = [
        (scales, "fp8ue8m0", (1, 3, 2)),
        (b.cast_from_block_scaled(values, scales, "bf16"), "bf16", (1, 3, 64)),
        (b.matmul_t_block_scaled(values, scales, values, scales), "f32", (1, 3, 3)),
        (b.conv2d_block_scaled(*pixels, *kernel), "f32", (1, 4, 4, 2)),
        (b.reshape_block_scaled(values, (6, 32), input_scale=scales)[1], "fp8ue8m0", (6, 1)),
        (b.reshape_block_scaled(matrix, (192,))[-1], "f32", (192,)),
        (b.row_gather_block_scaled(values, [[0]], 2, scales=scales)[1], "fp8ue8m0", (1, 2, 2)),
        (b.row_gather(matrix, [[0, 1]], 2), "f32", (1, 4, 64)),
        (b.matmul_t(matrix, matrix), "f32", (1, 3, 3)),
        (b.max_pool2d_adaptive(image, (2, 2), stride=(2, 2)), "f32", (1, 2, 2, 64)),
        (b.avg_pool2d_adaptive(image, (4, 4)), "f32", (1, 1, 1, 64)),
        (b.argmin(matrix, 2), "i32", (1, 3)),
    ]
    graph = load(translate(b.build(*[tensor for tensor, *_ in expected])))
    assert list(map(described, graph.outputs)) == [row[1:] for row in expected]


@needs.arm
def test_a_block_scaled_constant_has_its_values(b):
    values = np.resize([1, -1.5, 6], (2, 32))
    y = b.cast(b.const(values, "fp4e2m1", scales=[[2], [0.25]]), "f32")
    assert run_reference(translate(b.build(y)))[0].tolist() == (values * [[2], [0.25]]).tolist()


@needs.arm
def test_a_quantized_layer_computes_what_numpy_does(b):
    image = np.arange(-16, 16, dtype=np.int8).reshape(1, 4, 4, 2)
    weight = np.array([[3, -1], [2, 5]], np.int8)
    sums = b.conv2d(b.input("i8", image.shape), weight[:, None, None], [8, -8], input_zp=-3)
    y = b.clamp(b.rescale(sums, 1 << 30, 32, "i8", output_zp=5), 0, 127)
    expected = ((image.astype(int) + 3) @ weight.T + [8, -8] + 2) // 4 + 5
    assert run_reference(translate(b.build(y)), [image])[0].tolist() == expected.clip(0).tolist()


@needs.arm
@pytest.mark.parametrize(("start", "steps"), [(1, 0), (2, 1), (6, 8)])
def test_control_flow_may_use_outer_values(b, start, steps):
    first, three = b.input("i32", ()), b.add(1, 2)

    def collatz(n, count):
        odd = b.equal(b.bitwise_and(n, 1), 1)
        (n,) = b.cond_if(odd, lambda: b.add(b.mul(n, three), 1), lambda: b.intdiv(n, 2))
        return n, b.add(count, 1)

    _, count = b.while_loop(lambda n, _: b.greater(n, 1), collatz, [first, 0])
    assert run_reference(translate(b.build(count)), [np.int32(start)])[0] == steps


@needs.arm
def test_a_variable_is_read_and_written_in_order(b):
    b.variable("total", [1.0, 2.0])
    before = b.variable_read("total")
    b.variable_write("total", b.add(before, f32(b, 2)))
    model = translate(b.build(before, b.variable_read("total")))
    outputs = run_reference(model, [np.float32([10, 20])], outputs=2)
    assert [output.tolist() for output in outputs] == [[1, 2], [11, 22]]


WOULD_WRAP = {
    "cast": lambda b: b.cast(3000000000, "f32"),
    "const": lambda b: b.const(3000000000),
    "variable": lambda b: b.variable("v", [3000000000]),
    "operand": lambda b: b.maximum(b.input("i32", ()), 3e9),
    "argmax": lambda b: b.argmax([1, 200], 0),
    "weights": lambda b: b.matmul(b.input("i8", (1, 1, 1)), np.uint8([[[200]]])),
    "pad": lambda b: b.pad(b.input("i8", (1,)), (1, 1), pad_const=200),
    "multiplier": lambda b: b.rescale(b.input("i8", (1,)), 1 << 31, 30, "i8"),
    "zero point": lambda b: b.negate(b.input("i8", (1,)), output_zp=128),
    "branch": lambda b: b.cond_if(True, lambda: b.input("i8", ()), lambda: 200),
    "write": lambda b: (b.variable("v", 0, "i8"), b.variable_write("v", 200)),
}


@pytest.mark.parametrize("name", WOULD_WRAP)
def test_a_value_does_not_wrap_in_a_type_that_the_user_did_not_name(b, name):
    with pytest.raises(TranslationError, match=r"(?s)does not fit i.*stores its bits"):
        WOULD_WRAP[name](b)


def test_bits_and_unsigned_operands_take_the_unsigned_range(b):
    x = b.input("i8", (1,))
    masked = b.bitwise_and(x, 0xF0)
    scaled = b.rescale(x, 1 << 30, 30, "i8", output_unsigned=True, output_zp=200)
    graph = b.build(masked, scaled, b.cast(3000000000, "f32", input_unsigned=True))
    stored = [op.outputs[0].numpy().item() for op in graph.operators if op.kind == "const"]
    assert {-16, -56, -1294967296} <= set(stored)


@pytest.mark.parametrize(
    ("dtype", "number", "stored"),
    [
        ("i4", 15, -1),
        ("i32", 3 * 10**9, -1294967296),
        ("i48", 2**47, -(2**47)),
        ("i64", 10**19, 10**19 - 2**64),
    ],
)
def test_a_whole_float_is_stored_as_the_integer_is(b, dtype, number, stored):
    assert [b.const([n], dtype).numpy().item() for n in (number, float(number))] == [stored] * 2


@pytest.mark.parametrize("numbers", [[-1, 2**63 + 1], [2**53 + 1, 1.0]])
def test_integers_are_not_rounded(b, numbers):
    with pytest.raises(TranslationError, match="would round"):
        b.const(numbers, "i64")
    with pytest.raises(TranslationError, match="would round"):
        b.add(b.input("i64", (2,)), numbers)
