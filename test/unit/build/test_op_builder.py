"""What `OpBuilder` does for its callers: constants, ranks, types and origins."""

import numpy as np
import pytest

from tosa_translate import run
from tosa_translate.build.op_builder import OpBuilder
from tosa_translate.ir.dtypes import F32, I8, I32
from tosa_translate.ir.graph import Graph, Tensor, TensorType
from tosa_translate.support.diagnostics import Refusal

X = np.arange(-6, 6).reshape(3, 4)


def tensor(dtype, *shape):
    return Tensor(TensorType(dtype, shape))


def computed(function, dtype):
    graph = Graph()
    graph.main.inputs = [tensor(dtype, *X.shape)]
    graph.main.outputs = [function(OpBuilder(graph.operators), graph.inputs[0])]
    return run(graph, X.astype(dtype.numpy))[0]


CASES = {
    "a number on the left": (F32, lambda b, x: b.sub(1.5, x), 1.5 - X),
    "an array of lower rank": (I32, lambda b, x: b.add(x, X[0]), X + X[0]),
    "a tensor of lower rank": (F32, lambda b, x: b.mul(b.reshape(x, (1, 3, 4)), x), X[None] * X),
    "a product of i8 is wide": (I8, lambda b, x: b.mul(x, 100), X * 100),
    "a clamp of i32": (I32, lambda b, x: b.clamp(x, -1, 2), X.clip(-1, 2)),
    "zero points left out": (I8, lambda b, x: b.create("negate", x), -X),
    "a shape operand": (I8, lambda b, x: b.create("tile", x, [2, 1]), np.tile(X, (2, 1))),
    "a slice of one axis": (I8, lambda b, x: b.slice(x, {1: (1, 2)}), X[:, 1:3]),
    "a pad that also crops": (
        I8,
        lambda b, x: b.pad(x, {0: (1, -2)}, 9),
        np.pad(X[:1], [(1, 0), (0, 0)], constant_values=9),
    ),
    "a long concat": (I8, lambda b, x: b.concat([x] * 130, 0), np.tile(X, (130, 1))),
    "a rescale": (I8, lambda b, x: b.rescale(x, I32, 3 << 29, 29, input_zp=1), 3 * (X - 1)),
    "a table": (I8, lambda b, x: b.table(x, np.arange(127, -129, -1)), -1 - X),
}


@pytest.mark.filterwarnings("error")  # such as for passing a limit of level 8K
@pytest.mark.parametrize("name", CASES)
def test_it_computes_as_numpy_does(name):
    dtype, function, expected = CASES[name]
    assert computed(function, dtype).tolist() == expected.tolist()


def test_what_changes_nothing_makes_no_operator():
    b, x = OpBuilder([]), tensor(I8, 3, 4)
    same = b.cast(x, I8), b.reshape(x, (3, 4)), b.transpose(x, (0, 1)), b.slice(x, {0: (0, 3)})
    assert {*same, b.pad(x, {}), b.concat([x], 0)} == {x}
    assert b.operators == []


def test_equal_numbers_are_one_constant_but_zeros_of_two_signs_are_not():
    b, x = OpBuilder([]), tensor(F32, 2)
    for number in 0.0, 0.0, -0.0:
        b.add(x, number)
    assert [op.kind for op in b.operators] == ["const", "add", "add", "const", "add"]


def test_a_constant_stays_one_unless_a_cast_would_round():
    b = OpBuilder([])
    assert b.cast(b.reshape(b.constant(I32, [1, 200]), (2, 1)), I8).numpy().tolist() == [[1], [-56]]
    assert not b.cast(b.constant(F32, [0.5]), I8).is_constant


def test_a_copy_keeps_the_origin_and_the_attributes():
    b = OpBuilder([], origin=7)
    b.create("reduce_max", tensor(F32, 2, 3), axis=0, nan_mode="IGNORE")
    b.origin = 8
    assert b.copy(b.operators[0], tensor(F32, 4, 5), axis=1).shape == (4, 1)
    assert (b.operators[1].origin, b.operators[1].attributes["nan_mode"]) == (7, "IGNORE")
    assert b.origin == 8


def test_operands_that_do_not_fit_are_refused():
    b = OpBuilder([])
    with pytest.raises(Refusal, match="the sizes must be equal or 1"):
        b.add(tensor(F32, 2), tensor(F32, 3))
    assert b.operators == []
