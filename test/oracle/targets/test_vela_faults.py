"""Each of Vela's faults shows in its smallest graph, and is gone once that is rewritten."""

import needs
import npu
import pytest
from vela_fault_graphs import GRAPHS, outcomes

from tosa_translate import load
from tosa_translate.ir.uses import Uses
from tosa_translate.targets.vela.faults import FAULTS

pytestmark = pytest.mark.filterwarnings("ignore:.*input_unsigned")
each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)


def test_each_fault_has_one_graph():
    assert sorted(fault.name for fault in FAULTS) == sorted(GRAPHS)


@each_fault
def test_it_is_found_in_its_graph(fault):
    graph = load(GRAPHS[fault.name]())
    is_in = fault.finder(Uses(graph))
    assert any(is_in(op) for op in graph.walk() if op.kind in fault.kinds.split())


@needs.arm
@needs.vela
@each_fault
def test_vela_has_it_and_the_rewrite_avoids_it(fault):
    plain, rewritten = outcomes(fault)
    assert set(plain) != {npu.RIGHT}
    assert set(rewritten) == {npu.RIGHT}
