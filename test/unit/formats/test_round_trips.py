"""Random graphs survive every format that can be both written and read."""

from functools import cache

import pytest

from tosa_translate import load, translate
from tosa_translate.testgen.graphs import graph_cases
from tosa_translate.views.diff import differences

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEED = 11
CASES = graph_cases(30, None)
each_graph = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name.partition("/")[2])


@cache
def original(case):
    graph, _ = case.make(SEED)
    return load(graph), translate(graph)


@each_graph
@pytest.mark.parametrize("format", ["tosa", "json", "mlir", "mlirbc"])
def test_a_graph_comes_back_the_same(case, format):
    graph, flatbuffer = original(case)
    written = translate(graph, format=format)
    assert differences(graph, load(written)) == []
    assert translate(written) == flatbuffer
    if format != "mlirbc":  # which has the positions in the text that it was made from
        assert translate(written, format=format) == written


@each_graph
def test_a_graph_survives_all_forms_in_a_row(case):
    _, flatbuffer = original(case)
    content = flatbuffer
    for format in ("mlir", "json", "mlirbc", "tosa"):
        content = translate(content, format=format)
    assert content == flatbuffer


def test_the_comparison_tells_the_graphs_apart():
    graphs = [original(case)[0] for case in CASES[:6]]
    assert all(differences(a, b) for a in graphs for b in graphs if a is not b)
