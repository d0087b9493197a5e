"""The rewrites for Vulkan and for the reference model keep the numbers, and refusals give remedies.

The reference model is the judge. It also fails where TOSA leaves a result unpredictable.
"""

import comparing
import needs
import numpy as np
import pytest

from tosa_translate import Builder, TranslationError, load, translate
from tosa_translate.interpreter import Interpreter

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore")]

LOW, HIGH = -(2**31), 2**31 - 1


def assert_same(graph, consumer, *samples):
    """Gives the rewritten graph."""
    plain, fitted = translate(graph), translate(graph, consumer=consumer)
    for inputs in samples:
        got = comparing.outputs(fitted, inputs)
        assert comparing.difference(got, comparing.outputs(plain, inputs)) is None
    return load(fitted)


def kinds(graph):
    return [op.kind for op in graph.walk() if not op.kind.traits.constant]


def refusal(graph, consumer="vulkan"):
    with pytest.raises(TranslationError) as raised:
        translate(graph, consumer=consumer)
    return raised.value


# Each is undefined for one of 0, LOW and HIGH at least, and defined for 2.
PARTIAL = {
    "intdiv": lambda b, x: b.intdiv(np.array([[9, 7]], np.int32), x),
    "add": lambda b, x: b.add(x, x),
    "sub": lambda b, x: b.sub(-5, x),
    "abs": lambda b, x: b.abs(x),
    "negate": lambda b, x: b.negate(x),
    "mul": lambda b, x: b.mul(x, x, shift=1),
    "shift": lambda b, x: b.logical_left_shift(x, x),
    "sum": lambda b, x: b.concat([b.reduce_sum(x, 1)] * 2, 1),
    "gather": lambda b, x: b.reshape(
        b.gather(np.arange(3, dtype="i4").reshape(1, 3, 1), x), (1, 2)
    ),
    "rescale": lambda b, x: b.rescale(x, multiplier=1 << 30, shift=29, output_type="i32"),
    "pow": lambda b, x: b.cast(b.pow(b.cast(x, "f32"), 2.0), "i32"),
}


@pytest.mark.parametrize("name", PARTIAL)
def test_the_side_that_is_not_chosen_stays_defined(name):
    b = Builder()
    flag, x = b.input("bool", ()), b.input("i32", (1, 2))
    sides = lambda v: PARTIAL[name](b, v), b.bitwise_not
    graph = b.build(
        *b.cond_if(flag, *sides, [x]), *b.cond_if(b.logical_not(flag), *sides[::-1], [x])
    )
    samples = [(True, 2), (False, 0), (False, LOW), (False, HIGH)]
    inputs = [[np.array(chosen), np.full((1, 2), value, "i4")] for chosen, value in samples]
    assert "cond_if" not in kinds(assert_same(graph, "vulkan", *inputs))


def counted(b, trips, start, step):
    def body(i, value):
        return b.add(i, 1), step(i, value)

    return b.while_loop(lambda i, _: b.greater(trips, i), body, [b.const(0, "i32"), start])[1]


def test_loops_and_branches_nest():
    b = Builder()
    flag, x = b.input("bool", ()), b.input("i32", (3,))

    def outer(i, value):
        value = counted(b, i, value, lambda j, v: b.add(v, b.reshape(j, (1,))))
        is_odd = b.cast(b.bitwise_and(i, 1), "bool")
        inner = lambda v: b.cond_if(flag, b.negate, lambda w: b.mul(w, 3), [v])  # noqa: E731
        return b.cond_if(is_odd, inner, lambda v: counted(b, 0, v, lambda _, w: w), [value])[0]

    graph = b.build(b.cond_if(flag, lambda: counted(b, 4, x, outer), lambda: x)[0])
    samples = [[np.array(chosen), np.array([1, -2, 3], "i4")] for chosen in (True, False)]
    assert not {"cond_if", "while_loop"} & {*kinds(assert_same(graph, "vulkan", *samples))}


@pytest.mark.parametrize(("trips", "unrolled"), [(1024, True), (1025, False), (None, False)])
def test_a_loop_is_unrolled_up_to_the_stated_bound(trips, unrolled):
    b = Builder()
    x = b.input("f32", (2,))
    graph = b.build(counted(b, trips or b.input("i32", ()), x, lambda _, value: b.tanh(value)))
    if unrolled:
        assert kinds(load(graph, consumer="vulkan")) == ["tanh"] * trips
    else:
        assert "up to 1,024 trips" in str(refusal(graph))


SHAPE_7 = 2, 3, 2, 2, 3, 2, 2
HIGH_RANK = {
    "transpose": lambda b, x: b.transpose(x, (6, 4, 2, 0, 5, 3, 1)),
    "patches": lambda b, x: b.transpose(x, (0, 1, 3, 5, 2, 4, 6)),
    "slice": lambda b, x: b.slice(x, (1, 1, 0, 0, 1, 1, 0), (1, 2, 2, 1, 1, 1, 2)),
    "pad": lambda b, x: b.pad(x, (1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 1, 1), pad_const=7),
    "tile": lambda b, x: b.tile(x, (2, 1, 1, 3, 1, 1, 2)),
    "nothing": lambda b, x: b.reshape(x, SHAPE_7[::-1]),
    "reverse": lambda b, x: b.reverse(x, 4),
    "concat": lambda b, x: b.concat([x, b.bitwise_not(x)], 5),
    "broadcast": lambda b, x: b.bitwise_xor(b.reduce_max(x, 1), b.reduce_min(x, 6)),
    "constant": lambda b, x: b.mul(x, np.arange(3, dtype="i1").reshape(1, 1, 1, 1, 3, 1, 1)),
    "argmax": lambda b, x: b.argmax(x, 4),
    "rescale": lambda b, x: b.rescale(
        x, multiplier=[1 << 30, 1 << 29], shift=[30, 31], output_type="i8", per_channel=True
    ),
}


@pytest.mark.parametrize("name", HIGH_RANK)
def test_rank_7_inside_a_graph_goes(name):
    """The reference model aborts on the original, so our interpreter gives the numbers."""
    b = Builder()
    y = HIGH_RANK[name](b, b.reshape(b.input("i8", (288,)), SHAPE_7))
    data = np.random.default_rng(0).integers(-128, 128, 288, np.int8)
    graph = b.build(b.reshape(y, (y.type.size,)))
    assert (model := translate(graph, consumer="vulkan")) == translate(
        graph, consumer="reference-model"
    )
    assert (
        comparing.difference(comparing.outputs(model, [data]), Interpreter(graph).run([data]))
        is None
    )


def test_a_parameter_that_follows_from_constants_becomes_one():
    b = Builder()
    x = b.input("i8", (3,))
    graph = b.build(b.negate(x, input1_zp=b.cast(b.const([5], "i32"), "i8")))
    assert kinds(assert_same(graph, "vulkan", [np.array([1, 2, -128], "i1")])) == ["negate"]


def test_only_outputs_that_may_fold_get_a_copy():
    b = Builder()
    x = b.input("f32", (2, 4))
    y = b.tanh(x)
    halves = [b.slice(y, (row, 0), (1, 4)) for row in (0, 1)]
    graph = b.build(x, y, b.add(x, y), b.mul(y, 2.0), b.clamp(x, 0, 6), b.exp(y), *halves)
    assert translate(graph, consumer="vulkan") == translate(graph)


def with_variable(b, x):
    b.variable("state", np.zeros(2, np.float32))
    return b.add(x, b.variable_read("state"))


def with_custom(b, x):
    return b.custom([b.tanh(x)], [x.type], operator_name="op", domain_name="vendor")[0]


def with_scatter(b, x):
    flag, indices = b.input("bool", ()), b.input("i32", (1, 2))
    rows = b.reshape(x, (1, 2, 1))
    return b.cond_if(flag, lambda: b.scatter(rows, indices, rows), lambda: rows)[0]


@pytest.mark.parametrize(
    ("consumer", "make", "words"),
    [
        ("vulkan", with_variable, "make the state an input"),
        ("vulkan", with_custom, "--outputs layer_0 cuts"),
        ("vulkan", lambda b, x: b.const([1.0, 2.0], "fp4e2m1"), "no fp4e2m1 tensors"),
        ("vulkan", with_scatter, "not defined for every input"),
        ("vulkan", lambda b, x: b.abs(b.abs(b.cast(b.cast(x, "i32"), "i64"))), "--narrow-i64"),
        ("vulkan", lambda b, x: b.reshape(x, (1,) * 6 + (2,)), "has rank 7"),
        ("vulkan", lambda b, x: b.pad(x, (1, 1), pad_const=b.input("f32", (1,))), "pad_const must"),
        ("vulkan", lambda b, x: b.tanh(b.input("f32", (None, 2))), "--input-shape"),
        ("reference-model", lambda b, x: b.tanh(b.input("f32", (None, 2))), "--input-shape"),
        ("reference-model", with_custom, "plug-in"),
        ("reference-model", lambda b, x: b.reshape(x, (1,) * 6 + (2,)), "has rank 7"),
    ],
)
def test_a_refusal_is_one_error_with_its_remedy(consumer, make, words):
    b = Builder()
    error = refusal(b.build(make(b, b.input("f32", (2,)))), consumer)
    assert [words in str(d) for d in error.diagnostics if d.severity == "error"] == [True]


def test_the_reference_model_gets_i4_weights_with_minus_8_as_i8():
    b = Builder()
    weights = b.const(np.array([-8, 7]).reshape(1, 1, 1, 2), "i4")
    graph = b.build(b.conv2d(b.input("i8", (1, 1, 1, 2)), weights))
    inputs = [np.array([3, 1], "i1").reshape(1, 1, 1, 2)]
    assert comparing.outputs(translate(graph, consumer="reference-model"), inputs)[0] == -17


def test_the_reference_model_gets_a_long_concat_in_groups():
    b = Builder()
    x = b.input("i32", (1,))
    graph = b.build(b.concat([b.add(x, n) for n in range(129)], 0))
    model = translate(graph, consumer="reference-model")
    (got,) = comparing.outputs(model, [np.array([5], "i4")], level="EIGHTK")
    assert got.tolist() == list(range(5, 134))


def test_the_reference_model_gets_an_f16_convolution_of_bf16_in_f32():
    b = Builder()
    x, weights = b.input("f16", (1, 1, 1, 2)), b.const([[[[0.5, 3.0]]]], "bf16")
    graph = b.build(b.conv2d(x, weights, b.const([1.0], "f16"), acc_type="f32"))
    inputs = [np.array([[[[4, 2]]]], "f2")]
    assert comparing.outputs(translate(graph, consumer="reference-model"), inputs)[0] == 9
