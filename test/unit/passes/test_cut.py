"""Cutting from Python: regions, variables, and names that are wrong. See also test/lit/cut."""

import models
import pytest

from tosa_translate import Builder, TranslationError, load


def kinds(graph):
    return [op.kind for op in graph.operators if not op.kind.traits.constant]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"outputs": ["layer_99"]},
            "no tensor is called 'layer_99'.*\n.*nearest names are 'layer_9'",
        ),
        ({"inputs": ["%yy"]}, "--inputs: no tensor is called '%yy'.*\n.*nearest names are '%y'"),
        ({"outputs": ["%b"]}, "'%b' is inside a region of a while_loop"),
        ({"outputs": ["max"]}, "'max' is inside a region"),
        ({"outputs": ["%r"]}, "'%r' stands for 2 tensors"),
        ({"outputs": ["%s"]}, "'%s' is a shape"),
        ({"outputs": ['run"ning total']}, "that is a variable"),
        ({"inputs": ["%y", "%y"]}, "named twice"),
        ({"outputs": []}, "the list is empty"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(TranslationError, match=message):
        load(models.RICH, **options)


def test_an_input_that_nothing_needs_gets_a_warning():
    with pytest.warns(UserWarning, match="no output depends on"):
        graph = load(models.RICH, inputs=["%z"], outputs=["%q"])
    assert (len(graph.inputs), kinds(graph), graph.variables) == (1, ["reshape"], {})


def test_one_result_of_a_loop_becomes_an_input_while_the_other_is_needed():
    graph = load(models.RICH, inputs=["%r#1"], outputs=["%y", "%r#0"])
    loop, _, sub = (op for op in graph.operators if not op.kind.traits.constant)
    assert sub.inputs[0] is graph.inputs[0]
    assert graph.inputs[0] not in loop.outputs
    assert graph.outputs[1] is loop.outputs[0]


def test_a_variable_keeps_its_writes_only_while_something_reads_it():
    b = Builder()
    b.variable("total", [0.0])
    x = b.abs(b.input("f32", (1,)))
    total = b.add(b.variable_read("total"), x)
    b.variable_write("total", b.exp(total))
    x.name, total.name = "x", "sum"
    graph = b.build(b.floor(total))

    head = load(graph, outputs=["x"])
    assert (kinds(head), head.variables) == (["abs"], {})
    stateful = load(graph, outputs=["sum"])
    assert kinds(stateful) == ["abs", "variable_read", "add", "exp", "variable_write"]
