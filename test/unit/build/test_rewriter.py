"""The rewriter, the use lists and the verifier."""

import numpy as np
import pytest

from tosa_translate import Builder, translate
from tosa_translate.build.rewriter import Rewriter
from tosa_translate.ir.dtypes import BOOL, F32
from tosa_translate.ir.ordering import CycleError, topological_order
from tosa_translate.ir.uses import Uses
from tosa_translate.ir.verifier import verify
from tosa_translate.support.diagnostics import Report


def kinds(block):
    return [op.kind for op in block.operators if not op.kind.traits.constant]


def assert_consistent(rewriter):
    graph, report = rewriter.graph, Report()
    verify(graph, report)
    assert not report.diagnostics
    fresh = Uses(graph)
    assert vars(rewriter.uses) == vars(fresh)
    translate(graph)


def merge_transposes(op, rewriter):
    if inner := rewriter.producer(op.inputs[0], "transpose"):
        perms = [inner.attributes["perms"][axis] for axis in op.attributes["perms"]]
        rewriter.replace(op, rewriter.transpose(inner.inputs[0], perms))


def test_patterns_run_until_none_matches():
    b = Builder()
    x = b.input("f32", [2, 3, 4])
    for _ in range(3001):
        x = b.transpose(x, [1, 2, 0])
    graph = b.build(y=x)
    with Rewriter(graph) as rewriter:
        assert rewriter.apply({"transpose": [merge_transposes]})
        assert not rewriter.apply({"transpose": [merge_transposes]})
    (op,) = graph.operators
    assert (op.attributes["perms"], op.outputs[0].name) == ((1, 2, 0), "y")
    assert_consistent(rewriter)


def test_create_infers_types_and_pools_constants():
    b = Builder()
    graph = b.build(b.tanh(b.input("f32", [2, 3])))
    with Rewriter(graph) as rewriter:
        (op,), (x,) = graph.operators, graph.inputs
        rewriter.at(op)
        assert rewriter.scalar(2, x) is rewriter.scalar(2, x)
        larger = rewriter.create("greater", x, 2)
        total = rewriter.create("reduce_sum", rewriter.mul(x, x), axis=1)
        assert (larger.type, total.type) == ((BOOL, (2, 3)), (F32, (2, 1)))
        rewriter.array(F32, np.zeros(9))  # unused, so it goes
        rewriter.replace(op, rewriter.select(larger, total, x))
    assert kinds(graph.main) == ["greater", "mul", "reduce_sum", "select"]
    assert len(graph.operators) == 6
    assert_consistent(rewriter)


def test_a_new_operator_may_use_a_later_tensor():
    b = Builder()
    x = b.input("f32", [2])
    graph = b.build(b.tanh(x), b.exp(x))
    with Rewriter(graph) as rewriter:
        first, second = graph.operators
        rewriter.replace(first, rewriter.at(first).create("abs", *second.outputs))
    assert kinds(graph.main) == ["exp", "abs"]
    assert_consistent(rewriter)


def test_dead_computation_goes_and_effects_stay():
    b = Builder()
    x, c = b.input("f32", [2]), b.input("bool", [])
    b.variable("v", np.zeros(2, np.float32))
    b.exp(b.abs(b.variable_read("v")))
    b.cond_if(c, lambda: b.sin(x), lambda: b.cos(x))
    b.cond_if(c, lambda: (b.variable_write("v", b.floor(x)), x)[1], lambda: x)
    b.custom([b.ceil(x)], [("f32", [2])], operator_name="log", domain_name="test")
    graph = b.build(b.tanh(x))
    with Rewriter(graph) as rewriter:
        rewriter.remove_dead()
    assert kinds(graph.main) == ["cond_if", "ceil", "custom", "tanh"]
    assert_consistent(rewriter)


def test_inlining_copies_nested_regions():
    b = Builder()
    x, c = b.input("f32", [2]), b.input("bool", [])

    def inner():
        return b.cond_if(c, lambda: b.sin(x), lambda: b.cos(x))

    graph = b.build(*b.cond_if(c, inner, lambda: b.exp(x)))
    with Rewriter(graph) as rewriter:
        (op,) = graph.operators
        rewriter.replace(op, *rewriter.at(op).inline(op.regions[0], op.inputs[1:]))
    assert [op.kind for op in graph.walk()] == ["cond_if", "sin", "cos"]
    assert_consistent(rewriter)


def test_topological_order():
    needs = {"a": "c", "b": "", "c": "b", "d": ""}
    assert topological_order("adbc", needs.get) == list("bcad")
    with pytest.raises(CycleError):
        topological_order("adbc", (needs | {"b": "a"}).get)
