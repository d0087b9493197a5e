"""The interpreter's engine: state, control flow, sizes, limits and memory."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest

from tosa_translate import Builder, TranslationError, load
from tosa_translate.interpreter import Interpreter, array_dtype, evaluate, is_unpredictable
from tosa_translate.interpreter.kernel import KERNELS
from tosa_translate.ir.dtypes import RELEASE
from tosa_translate.ops.table import KINDS, OPS
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.graphs import graph_cases

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# The engine runs the first five. A variable's declaration is never an operator of a graph.
WITHOUT_KERNEL = {"cond_if", "while_loop", "custom", "variable_read", "variable_write", "variable"}


def f32(values):
    return np.array(values, np.float32)


def test_every_operator_has_a_kernel():
    assert set(KERNELS) == set(KINDS) - WITHOUT_KERNEL


def test_kernels_give_the_declared_types_and_leave_their_operands_alone():
    cases = operator_cases(Selection(1, (1, 4), 64, negative=False))
    cases = {(c.call.kind, c.call.types[:1], c.call.shape == ()): c for c in cases}
    tested = set()
    for case in (case for case in cases.values() if case.call.kind in KERNELS):
        graph, arrays = case.make(1)
        values = dict(zip(graph.inputs, arrays, strict=True))
        for op in graph.operators:
            operands = [values[tensor] for tensor in op.inputs]
            for operand in operands:
                operand.setflags(write=False)
            for tensor, result in zip(op.outputs, evaluate(op, operands), strict=True):
                assert isinstance(result, np.ndarray), case.name
                assert (result.dtype, result.shape) == (array_dtype(tensor.dtype), tensor.shape)
                values[tensor] = result
            tested.add(op.kind)
    assert tested == {kind for kind in OPS.keys() & KERNELS if OPS[kind].since == RELEASE}


@pytest.mark.parametrize("case", graph_cases(40, None), ids=lambda case: case.name)
def test_overwriting_operands_changes_no_result(case):
    """An observer turns the overwriting off, and what it was shown must stay as it was."""
    graph, arrays = case.make(2)
    before, shown = [array.tobytes() for array in arrays], []

    def outputs(observe=None):
        interpreter.reset()
        return [array.tobytes() for array in interpreter.run(arrays, observe)]

    interpreter = Interpreter(graph)
    first, second = outputs(), outputs()
    assert first == second == outputs(lambda _, __, array: shown.append((array, array.tobytes())))
    assert all(array.tobytes() == content for array, content in shown)
    assert [array.tobytes() for array in arrays] == before


OFTEN = 20  # runs, after which a block is one Python function


@pytest.mark.parametrize("case", graph_cases(40, None), ids=lambda case: case.name)
def test_a_graph_that_runs_often_gives_the_same_results(case):
    graph, arrays = case.make(3)
    interpreter, results = Interpreter(graph), set()
    for _ in range(OFTEN):
        interpreter.reset()
        results.add(tuple(array.tobytes() for array in interpreter.run(arrays)))
    assert len(results) == 1


def test_a_late_failure_names_its_operator():
    b = Builder()
    start = [b.input("i32", (1,))]
    loop = b.while_loop(lambda n: b.greater(n, 0), lambda n: b.sub(b.add(b.abs(n), n), 0), start)
    with pytest.raises(TranslationError, match=r"tosa.add: 1073741824 \+ 1073741824 overflows"):
        Interpreter(b.build(*loop)).run([np.int32([1])])


def test_a_long_loop_that_uses_a_tensor_from_outside():
    b = Builder()
    step, zero = b.input("i32", (1,)), b.const([0], "i32")
    loop = b.while_loop(lambda n: b.greater(1000, n), lambda n: b.add(n, step), [zero])
    interpreter = Interpreter(b.build(*loop))
    assert [interpreter.run([np.int32([n])])[0].item() for n in (7, 3)] == [1001, 1002]


def test_an_interpreter_is_freed_without_the_garbage_collector():
    """The command turns that off, and the quantizer makes many interpreters."""
    b = Builder()
    interpreter = Interpreter(b.build(b.add(b.input("f32", (2,)), f32([1, 2]))))
    for _ in range(OFTEN):
        interpreter.run([f32([3, 4])])
    function = weakref.ref(interpreter._blocks.functions[interpreter.graph.main])
    gc.disable()
    try:
        del interpreter
        assert function() is None
    finally:
        gc.enable()


def test_a_tensor_with_a_live_view_is_not_overwritten():
    b = Builder()
    y = b.add(b.input("f32", (2, 2)), 1.0)
    view = b.transpose(y, (1, 0))
    graph = b.build(b.sub(b.mul(y, 10.0), view))
    assert Interpreter(graph).run([f32([[0, 1], [2, 3]])])[0].tolist() == [[9, 17], [28, 36]]


@pytest.mark.parametrize("width", [2, 4, 8])
def test_negating_a_column(width):
    b, x = Builder(), np.arange(3 * width, dtype=np.float32).reshape(3, width)
    graph = b.build(b.negate(b.slice(b.abs(b.input("f32", x.shape)), (0, 1), (3, 1))))
    np.testing.assert_array_equal(Interpreter(graph).run([x])[0], -x[:, 1:2])


def test_outputs_belong_to_the_caller():
    b = Builder()
    x, given = b.input("f32", (2,)), f32([3, 4])
    interpreter = Interpreter(b.build(x, b.const(f32([1, 2]))))
    for output in interpreter.run([given]):
        output[:] = 0
    assert [output.tolist() for output in interpreter.run([given])] == [[3, 4], [1, 2]]


def test_the_observer_sees_inputs_and_results_in_order():
    b = Builder()
    x = b.input("f32", (1,))
    y = b.add(x, b.abs(b.const(f32([-2]))))
    graph = b.build(*b.cond_if(b.greater(y, 0.0), b.floor, b.ceil, [y]))
    seen = []
    Interpreter(graph).run([f32([0.5])], lambda op, _, a: seen.append((op and op.kind, a.item())))
    expected = [(None, 0.5), ("abs", 2), ("add", 2.5), ("greater", 1), ("floor", 2), ("cond_if", 2)]
    assert seen == expected


def test_variables_keep_their_state_until_a_reset():
    b = Builder()
    b.variable("total", f32([10]))
    old = b.variable_read("total")
    b.variable_write("total", b.add(old, b.input("f32", (1,))))
    interpreter = Interpreter(b.build(old))
    assert [interpreter.run([f32([n])])[0].item() for n in (1, 2, 3)] == [10, 11, 13]
    assert [interpreter.run([f32([1])])[0].item() for _ in range(OFTEN)][-1] == 15 + OFTEN
    interpreter.reset()
    assert interpreter.run([f32([0])])[0].item() == 10


def test_a_variable_without_a_value_cannot_be_read():
    b = Builder()
    b.variable("v", dtype="f32", shape=(1,))
    with pytest.raises(TranslationError, match="'v' has no initial value"):
        Interpreter(b.build(b.variable_read("v"))).run([])


def countdown():
    b = Builder()
    start = [b.input("i32", (1,))]
    return b.build(*b.while_loop(lambda n: b.greater(n, 0), lambda n: b.sub(n, 1), start))


def test_a_loop_can_be_bounded():
    interpreter = Interpreter(countdown(), max_iterations=5)
    assert interpreter.run([np.int32([5])])[0].item() == 0
    with pytest.raises(TranslationError, match="while_loop: it has not ended after 5") as error:
        interpreter.run([np.int32([6])])
    assert not is_unpredictable(error.value)
    assert interpreter.run([np.int32([-3])])[0].item() == -3


def test_a_branch_that_is_not_taken_cannot_fail():
    b = Builder()
    one, taken = np.int32([1]), b.input("bool", (1,))
    graph = b.build(*b.cond_if(taken, lambda: b.intdiv(one, 0), lambda: b.intdiv(one, 1)))
    assert Interpreter(graph).run([np.array([False])])[0].item() == 1
    with pytest.raises(TranslationError, match="the divisor is 0"):
        Interpreter(graph).run([np.array([True])])


def test_regions_nest_deeper_than_the_python_stack():
    depth, type = 400, "tensor<1xi1>"
    opening = '"tosa.cond_if"(%c) ({\n'
    closing = f'"tosa.yield"() : () -> ()\n}}, {{"tosa.yield"() : () -> ()}}) : ({type}) -> ()\n'
    text = f"""tosa.variable @v = dense<false> : {type}
    func.func @main(%c: {type}) -> {type} {{
    {opening * depth} tosa.variable_write @v, %c : {type}
    {closing * depth} %r = tosa.variable_read @v : {type}
    return %r : {type} }}"""
    assert Interpreter(load(text.encode(), validate=False)).run([np.array([True])])[0].item()


def custom_graph():
    b = Builder()
    names = {"operator_name": "scale", "domain_name": "acme", "implementation_attrs": b"\x03"}
    return b.build(*b.custom([b.input("f32", (2,))], [("f32", (2,))], **names))


@pytest.mark.parametrize(
    ("custom", "expected"),
    [
        ({"scale": np.negative}, [-1, -2]),
        ({"scale": np.negative, "acme.scale": lambda x: [x + 1]}, [2, 3]),
        ({"scale": lambda x, implementation_attrs: x * implementation_attrs[0]}, [3, 6]),
    ],
)
def test_custom_functions(custom, expected):
    assert Interpreter(custom_graph(), custom=custom).run([f32([1, 2])])[0].tolist() == expected


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ({}, "no function for 'scale' of the domain 'acme'"),
        ({"scale": lambda x: (x, x)}, "gave 2 results, not 1"),
        ({"scale": lambda x: x.astype(float)}, "is an array of float64"),
        ({"scale": lambda x: x[:1]}, r"must have the shape of a tensor<2xf32>"),
    ],
)
def test_wrong_custom_functions(custom, message):
    with pytest.raises(TranslationError, match=message):
        Interpreter(custom_graph(), custom=custom).run([f32([1, 2])])


DYNAMIC = b"""
func.func @main(%a: tensor<?x2xf32>, %b: tensor<?x2xf32>) -> tensor<?xf32> {
  %sum = tosa.add %a, %b : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %rest = tosa.const_shape {values = dense<-1> : tensor<1xindex>} : () -> !tosa.shape<1>
  %flat = tosa.reshape %sum, %rest : (tensor<?x2xf32>, !tosa.shape<1>) -> tensor<?xf32>
  return %flat : tensor<?xf32>
}"""


def test_dynamic_sizes_come_from_each_run():
    interpreter = Interpreter(load(DYNAMIC))
    for a, b in [(3, 3), (1, 4), (4, 1), (3, 3)] * OFTEN:
        (flat,) = interpreter.run([np.ones((a, 2), np.float32), np.ones((b, 2), np.float32)])
        assert flat.tolist() == [2] * 2 * max(a, b)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(3, 2), (2, 2)], ":3:10: error: tosa.add: along each axis the sizes must be equal or 1"),
        ([(0, 2), (0, 2)], "no size of 0"),
        ([(3, 3), (3, 2)], "input 0 must have the shape of a tensor<.x2xf32>"),
        ([(3, 2)], "the graph takes 2 inputs; it got 1"),
    ],
)
def test_sizes_that_do_not_fit(shapes, message):
    with pytest.raises(TranslationError, match=message):
        Interpreter(load(DYNAMIC)).run([np.ones(shape, np.float32) for shape in shapes])


def test_parameters_may_change_between_runs():
    b = Builder()
    x, y, shift = b.input("i32", (1,)), b.input("i32", (1,)), b.input("i8", (1,))
    interpreter = Interpreter(b.build(b.mul(x, y, shift=shift)))
    results = [interpreter.run([np.int32([8]), np.int32([3]), np.int8([n])]) for n in (0, 2, 0)]
    assert [result.item() for (result,) in results] == [24, 6, 24]


def test_types_that_tosa_does_not_have_are_refused():
    text = b"""func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {
      %y = "tosa.exp"(%x) : (tensor<1xi32>) -> tensor<1xi32>
      return %y : tensor<1xi32> }"""
    with pytest.raises(TranslationError, match=r"tosa\.exp: it cannot be computed for these types"):
        Interpreter(load(text, validate=False)).run([np.int32([1])])


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


ONE = np.ones((1, 1, 1, 1), np.float32)
BIG = 100_000
TOO_LARGE = {
    "tile": lambda b, x: b.tile(x, (1, BIG, BIG, 1)),
    "pad": lambda b, x: b.pad(x, (0, 0, 0, BIG, 0, BIG, 0, 0)),
    "add": lambda b, x: b.add(b.tile(x, (1, BIG, 1, 1)), b.tile(x, (1, 1, BIG, 1))),
    "conv2d": lambda b, x: b.conv2d(x, ONE, pad=(0, BIG, 0, BIG), stride=(BIG, BIG)),
    "max_pool2d": lambda b, x: b.max_pool2d(x, (BIG, BIG), pad=(0, BIG - 1, 0, BIG - 1)),
    "const": lambda b, x: b.add(x, np.broadcast_to(ONE, (1, BIG, BIG, 1))),
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_huge_array_is_refused_before_it_is_allocated(kind):
    b = Builder()
    interpreter = Interpreter(b.build(TOO_LARGE[kind](b, b.input("f32", ONE.shape))))

    def run():
        with pytest.raises(TranslationError, match=f"tosa.{kind}: .* the limit is 4 GiB"):
            interpreter.run([ONE])

    assert peak_bytes(run) < 4 << 20


def test_tensors_are_freed_after_their_last_use():
    b, x = Builder(), np.zeros((2, 1 << 17), np.float32)
    y = b.input("f32", x.shape)
    for _ in range(30):
        y = b.pad(y, (0, 0, 0, 1))
    interpreter = Interpreter(b.build(y))
    for _ in range(OFTEN):
        assert peak_bytes(lambda: interpreter.run([x])) < 3 * x.nbytes


def test_the_windows_of_a_convolution_are_not_all_copied_at_once():
    b, x = Builder(), np.ones((1, 1, 20_000, 1), np.float32)
    graph = b.build(b.conv2d(b.input("f32", x.shape), np.ones((1, 1, 1000, 1), np.float32)))
    results = []
    assert peak_bytes(lambda: results.extend(Interpreter(graph).run([x]))) < 8 << 20  # of 76 MB
    assert (results[0] == 1000).all()
