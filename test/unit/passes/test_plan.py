"""Quantizing is calibrate, choose and lower. A plan is data, which may be changed in between."""

import numpy as np
import pytest
from float_graphs import decibels, float_graph, normal_samples, outputs_for

from tosa_translate import load
from tosa_translate.formats.ports import input_ports
from tosa_translate.formats.samples import SampleReader
from tosa_translate.ir.dtypes import I8, I16
from tosa_translate.passes.quantize import Request
from tosa_translate.passes.quantize.canonical import canonicalize
from tosa_translate.passes.quantize.encoding import Encoding
from tosa_translate.passes.quantize.fitting import fit_to_samples
from tosa_translate.passes.quantize.float_io import add_float_io
from tosa_translate.passes.quantize.partition import partition
from tosa_translate.support.diagnostics import Report
from tosa_translate.support.progress import Progress
from tosa_translate.targets.preferences import Preferences

CASE = [(1, 6, 6, 4)], lambda n, x: n.conv(n.tanh(n.conv(x, 4)), 4)


def test_one_calibration_serves_many_plans():
    graph, preferences = load(float_graph(CASE)), Preferences()
    samples = normal_samples(graph, 16)
    network = partition(graph, canonicalize(graph, preferences, Report()))
    reader = SampleReader(input_ports(graph, ()), ())
    request = Request(I8, preferences, reader, samples, None, integer_io=True)
    planner, bench, *_ = fit_to_samples(network, request, Report(), Progress())

    def outputs(plan):
        integers = bench.lowered(plan)
        assert {t: value.encoding for t, value in integers.values.items()} == plan.encodings
        add_float_io(integers.graph, graph.inputs, graph.outputs, {})
        return outputs_for(integers.graph, samples)[0]

    narrow = planner.plan(planner.usual_widths(I8))
    inner = narrow.encodings.keys() - {*graph.inputs, *graph.outputs}
    widened = {tensor: Encoding.covering(I16, *narrow.encodings[tensor].limits) for tensor in inner}
    mixed = narrow._replace(encodings=narrow.encodings | widened)
    first, second, again = map(outputs, (narrow, mixed, narrow))
    (expected,) = outputs_for(graph, samples)
    assert decibels(expected, second) > decibels(expected, first) + 1 > 25
    assert np.array_equal(first, again)


@pytest.mark.parametrize("consumer", ["reference-model", "vulkan"])
def test_only_an_npu_gets_what_an_npu_prefers(consumer):
    graph = load(float_graph(([(1, 20, 10)], lambda n, x: n.softmax(x, 2))))
    samples = normal_samples(graph, 16)
    plain, other = (
        load(graph, quantize="int8", calibration=samples, consumer=c) for c in (None, consumer)
    )
    assert [any(op.kind == "transpose" for op in g.walk()) for g in (plain, other)] == [True, False]
    assert decibels(outputs_for(graph, samples)[0], outputs_for(other, samples)[0]) > 30
