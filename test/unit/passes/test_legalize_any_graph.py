"""Legalizing also runs on graphs that are wrong, so it must cope with them. Its numbers are checked
in test/oracle/test_legalize.py.
"""

import itertools
import random
import sys

import pytest
from tools import run

from tosa_translate import TranslationError, translate
from tosa_translate.ir.dtypes import DRAFT, DTYPES, IN_FILES, RELEASE, SHAPE
from tosa_translate.ir.graph import DYNAMIC, copy_graph
from tosa_translate.ir.profiles import Target
from tosa_translate.ir.verifier import verify
from tosa_translate.passes.legalize import legalize
from tosa_translate.passes.validate import validate
from tosa_translate.support.data import Data
from tosa_translate.support.diagnostics import Report
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.graphs import graph_cases

pytestmark = pytest.mark.filterwarnings("ignore")

TYPES = [dtype for dtype in IN_FILES if dtype is not SHAPE]


def has_errors(graph, version):
    validate(graph, report := Report(), Target(version))
    return report.has_errors


def operators(graph):
    return [(op.kind, list(op.inputs), list(op.outputs)) for op in graph.walk()]


def assert_legal_or_unchanged(graph, version):
    """Says which."""
    was_valid, before = not has_errors(graph, version), operators(graph)
    legalize(graph, version)
    verify(graph, report := Report())
    assert not report.has_errors
    if changed := operators(graph) != before:
        assert not was_valid
        assert not has_errors(graph, version)
    return changed


def retyped(graph, dtypes, chance):
    """Its last operator with other types in its columns, and perhaps with fewer sizes known."""
    graph = copy_graph(graph)
    op = graph.operators[-1]
    columns = dict(zip(op.kind.columns, dtypes, strict=False))
    operands = op.kind.match(op.kind.inputs, len(op.inputs), "operand") + op.kind.outputs
    forgets = chance.choice([None, None, None, "sizes", "ranks"])
    for operand, tensor in zip(operands, op.inputs + op.outputs, strict=True):
        if operand.element in columns:
            tensor.dtype = columns[operand.element]
            if tensor.data:
                tensor.data = Data.of(bytes(tensor.dtype.nbytes(tensor.type.size)))
            elif forgets:
                tensor.shape = (DYNAMIC,) * len(tensor.shape) if forgets == "sizes" else None
    if "acc_type" in columns:
        op.attributes = {**op.attributes, "acc_type": columns["acc_type"]}
    return graph


def one_graph_of_each_operator():
    cases = operator_cases(Selection(0, (2, 3), 64, ranks=(3, 4, 5), negative=False))
    for kind, these in itertools.groupby(cases, lambda case: case.call.kind):
        graph = next(these).make(0)[0]
        if kind.columns and kind.inputs and kind.outputs and graph.operators[-1].kind is kind:
            yield graph


def test_an_operator_of_any_types_becomes_legal_or_stays():
    chance, changed = random.Random(0), 0
    usual = [DTYPES[name] for name in ("i8", "i16", "i32", "f16", "f32")]
    for graph in one_graph_of_each_operator():
        choices = [[dtype] * 4 for dtype in TYPES]
        if len(graph.operators[-1].kind.columns) > 1:
            choices += [chance.choices(chance.choice([TYPES, usual]), k=4) for _ in range(40)]
        for dtypes in choices:
            version = chance.choice([RELEASE, DRAFT, None])
            changed += assert_legal_or_unchanged(retyped(graph, dtypes, chance), version)
    assert changed > 100


def test_an_operator_that_breaks_another_rule_stays():
    cases = list(operator_cases(Selection(0, (2, 4), 256, positive=False)))
    for case in [case for case in cases if "type" not in case.fault][::7]:
        assert not assert_legal_or_unchanged(case.make(0)[0], RELEASE), case.name


def test_a_valid_graph_gives_the_same_file():
    for case in graph_cases(9, None):
        graph = case.make(0)[0]
        assert translate(graph, legalize=True, tosa_version="1.0") == translate(graph)


def binary(op, element, shapes=(3, 3, 3)):
    a, b, result = (f"tensor<{size}x{element}>" for size in shapes)
    return f"""func.func @main(%a: {a}, %b: {b}) -> {result} {{
      %r = "tosa.{op}"(%a, %b) : ({a}, {b}) -> {result}
      return %r : {result}
    }}"""


@pytest.mark.parametrize(
    "text",
    [
        binary("add", "i48"),
        binary("pow", "i8"),
        binary("maximum", "i1"),
        binary("add", "i8", (3, 2, 3)),
    ],
    ids=["no cast", "no meaning", "two meanings", "wrong sizes"],
)
def test_the_flag_is_named_only_where_it_helps(text):
    with pytest.raises(TranslationError) as plain:
        translate(text)
    with pytest.raises(TranslationError) as legalized:
        translate(text, legalize=True)
    assert "--legalize" not in str(plain.value)
    assert str(legalized.value) == str(plain.value)


def test_it_imports_no_numpy():
    code = "import sys, tosa_translate.passes.legalize; assert 'numpy' not in sys.modules"
    run(sys.executable, "-c", code)
