"""Files for `--consumer vulkan` convert with the ML SDK, and give the right numbers on lavapipe."""

import comparing
import needs
import numpy as np
import pytest
import stage_graphs
import vulkan_sdk

from tosa_translate import Builder, TranslationError, translate
from tosa_translate.testgen.cases import Selection, operator_cases

pytestmark = [needs.vulkan, needs.arm]


@needs.shared
@pytest.mark.parametrize("case", needs.shared_cases("consumers/vulkan"), ids=lambda c: c["file"])
def test_the_public_graphs(case):
    folder = needs.SHARED / "consumers" / "vulkan"
    inputs, wanted = needs.shared_runner().load_io(folder / case["io"])
    model = translate(folder / case["file"], consumer="vulkan")
    assert comparing.difference(vulkan_sdk.outputs(model, inputs), wanted, 1e-6) is None


def folding_outputs():
    """Each output is one that the converter's canonicalizer makes an input or another output."""
    b = Builder()
    x, n = b.input("f32", (2, 4)), b.input("i8", (2, 4))
    y, flag, small = b.exp(x), b.greater(x, 0.0), b.cast(x, "fp8e4m3")
    pixel = b.reshape(y, (2, 1, 1, 4))
    ramp = np.arange(1, 4, dtype=np.int32)
    return b.build(
        *(y, y, flag, flag, small, small, x, x),
        b.reshape(b.reshape(y, (8,)), (2, 4)),
        b.transpose(b.transpose(y, (1, 0)), (1, 0)),
        b.slice(b.concat([x, y], 0), (2, 0), (2, 4)),
        *(b.add(y, 0.0), b.mul(y, 1.0), b.negate(b.negate(y)), b.select(True, y, x)),
        *(pixel, b.max_pool2d(pixel, (3, 3), pad=(1, 1, 1, 1))),
        b.clamp(n, -128, 127),
        b.cast(b.cast(n, "i32"), "i8"),
        *(b.const(ramp), b.const(ramp)),
    )


@pytest.mark.parametrize("optimize", [False, True])
def test_no_output_is_lost(optimize):
    graph = folding_outputs()
    inputs = [
        np.linspace(-2, 2, 8, dtype="f4").reshape(2, 4),
        np.arange(8, dtype="i1").reshape(2, 4),
    ]
    got = vulkan_sdk.outputs(translate(graph, consumer="vulkan", optimize=optimize), inputs)
    assert comparing.difference(got, comparing.outputs(translate(graph), inputs), 1e-5) is None


def test_no_fold_changes_a_number():
    b = Builder()
    x, n = b.input("f32", (3,)), b.input("i8", (3,))
    graph = b.build(
        b.negate(b.reshape(b.negate(n), (3,))),
        b.mul(b.const([-100, -100], "i8"), b.const([100, 100], "i8")),
        b.mul(x, b.reshape(b.const(0.0, "f32"), (1,))),
        b.clamp(x, -np.inf, np.inf, nan_mode="IGNORE"),
    )
    inputs = [np.array([np.nan, np.inf, 2], "f4"), np.array([-128, 127, 2], "i1")]
    got = vulkan_sdk.outputs(translate(graph, consumer="vulkan"), inputs)
    assert comparing.difference(got, comparing.outputs(translate(graph), inputs)) is None


def test_the_sdk_still_loses_a_repeated_output():
    """When this fails, the table of the consumer describes an older SDK."""
    b = Builder()
    y = b.exp(b.input("f32", (4,)))
    got = vulkan_sdk.outputs(translate(b.build(y, y)), [np.zeros(4, "f4")])
    assert not all(array.all() for array in got)


def test_the_converter_takes_what_we_pass():
    tests = list(operator_cases(Selection(0, (1, 4), 256, negative=False)))[::97]
    graphs = [case.make(0)[0] for case in tests]
    graphs += [
        make(n)[0] for n in range(8) for make in (stage_graphs.operators, stage_graphs.network)
    ]
    passed = 0
    for graph in graphs:
        try:
            model = translate(graph, consumer="vulkan")
        except TranslationError:
            continue
        assert vulkan_sdk.refusal(model) is None
        passed += 1
    assert passed > 0.8 * len(graphs)
