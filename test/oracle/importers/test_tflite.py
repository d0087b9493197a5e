"""Whole .tflite models, judged by TFLite Micro and LiteRT."""

import needs
import npu
import numpy as np
import pytest
import tflite_graphs as graphs
import tflite_kernels as kernels
import vela
import vulkan_sdk
from running import floats
from tflite_files import Subgraph, Tensor, constant, model
from tflite_operators import difference, our_outputs, signless
from tools import SHARED, reference_outputs

from tosa_translate import TranslationError, load, translate

pytestmark = [needs.tflite_micro, pytest.mark.filterwarnings("ignore::UserWarning")]


def checked(
    content, samples=None, runtimes=(kernels.MICRO, kernels.LITERT), tolerance=0, **options
):
    """Its graph, once the interpreter and the reference model have agreed with the kernels."""
    samples = samples or kernels.random_samples(content, 5)
    _, expected = kernels.judged(content, samples, runtimes)
    file = translate(content, **options)
    assert difference(our_outputs(file, samples), expected, tolerance) is None
    first = reference_outputs(file, signless(samples[0]))
    assert difference([first], expected[:1], tolerance) is None
    return load(file)


def kinds(graph):
    return [op.kind for op in graph.walk()]


@needs.arm
class TestModels:
    def test_a_classifier(self):
        assert checked(graphs.classifier()).version == "1.0"

    def test_another_batch(self):
        content, samples = (
            graphs.classifier(),
            kernels.random_samples(graphs.classifier(batch=3), 2),
        )
        _, expected = kernels.judged(graphs.classifier(batch=3), samples)
        file = translate(content, input_shapes={"image": [3, 6, 6, 3]})
        assert difference(our_outputs(file, samples), expected) is None

    def test_float_inputs_saturate(self):
        ties = (np.arange(-30, 30, dtype=np.float32) + 0.5) * np.float32(0.03)
        checked(graphs.with_float_ends(), [[np.float32([[*ties, 4.5, -3.3, 1e4, -1e4]])]])

    @pytest.mark.parametrize("condition", [True, False])
    def test_a_branch(self, condition):
        assert "cond_if" in kinds(checked(graphs.branch(), [[floats(3), np.array([condition])]]))
        assert "cond_if" not in kinds(checked(graphs.branch(condition)))

    @pytest.mark.parametrize(("trips", "loops"), [(0, 0), (4, 0), (1500, 1)])
    def test_a_counted_loop_is_unrolled_unless_it_is_long(self, trips, loops):
        graph = checked(graphs.loop(trips), runtimes=[kernels.LITERT])
        assert kinds(graph).count("while_loop") == loops

    def test_a_loop_that_ends_by_its_data(self):
        samples = [[floats(3), np.array(trips, np.int32)] for trips in (7, 0, 1)]
        checked(graphs.loop(), samples, [kernels.LITERT])

    @pytest.mark.parametrize("first", [None, 40])
    @pytest.mark.parametrize("optimize", [False, True])
    def test_a_variable_keeps_its_value_between_runs(self, first, optimize):
        checked(graphs.streaming(first), runtimes=[kernels.MICRO], optimize=optimize)

    @pytest.mark.parametrize("optimize", [False, True])
    def test_a_branch_writes_a_variable(self, optimize):
        samples = [[floats(3, seed=i), np.array([i != 2])] for i in range(4)]
        checked(graphs.counter(), samples, optimize=optimize)

    @pytest.mark.parametrize(
        ("name", "bits"),
        [("FULLY_CONNECTED", 4), ("CONV_2D", 4), ("DEPTHWISE_CONV_2D", 4), ("FULLY_CONNECTED", 2)],
    )
    def test_narrow_weights(self, name, bits):
        checked(graphs.narrow_weights(name, bits), tolerance=int(bits == 2))  # only LiteRT has it

    @pytest.mark.parametrize("block", [None, (1, 4), (2, 4)])
    @pytest.mark.parametrize(("dtype", "densifies"), [("float16", True), ("float32", False)])
    def test_sparse_weights(self, block, dtype, densifies):
        checked(graphs.sparse(block, dtype, densifies), None, [kernels.LITERT], 1e-6)

    @pytest.mark.parametrize("ratio", [2.0**-30, 1e-6, 3.7, 900.0, 1e5])
    def test_any_ratio_of_scales(self, ratio):
        g = Subgraph([x := Tensor("int8", (40, 2), 1.0, 1)])
        layer = constant([[1, 0], [3, -3], [127, 127]], "int8", 1.0), constant([0, 1, 9], None, 1.0)
        y = Tensor("int8", (40, 3), 1 / ratio, 5)
        g.outputs = [g.add("FULLY_CONNECTED", [x, *layer], y, "FullyConnected")]
        checked(model(g), [[graphs.integers(40, 2, reach=reach)] for reach in (2, 30)])

    def test_a_long_lstm_is_a_loop(self):
        g = Subgraph([x := Tensor("int8", (1, 1100, 2), 0.02, 3)])
        weights = [constant(graphs.integers(2, 2, seed=seed), None, 0.01) for seed in range(8)]
        biases = [constant([900, -2000], None, 0.0002) for _ in range(4)]
        hidden = Tensor("int8", (1, 2), 2**-7, -2, is_variable=True)
        inputs = [x, *weights, *[None] * 3, *biases, None, None, hidden]
        inputs += [Tensor("int16", (1, 2), 2**-11, is_variable=True), *[None] * 4]
        y, table = Tensor("int8", x.shape, 2**-7, -2), "UnidirectionalSequenceLSTM"
        g.outputs = [g.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, table, activation=4)]
        assert "while_loop" in kinds(checked(model(g), kernels.random_samples(model(g), 2)))


@needs.vulkan
def test_on_vulkan():
    (sample,) = kernels.random_samples(content := graphs.classifier(), 1)
    outputs = vulkan_sdk.outputs(translate(content, consumer="vulkan"), signless(sample))
    assert difference([outputs], kernels.judged(content, [sample])[1]) is None


def published(*schemes):
    cases = [case for case in needs.shared_cases("published") if case["file"].endswith("lite")]
    cases = [case for case in cases if case["scheme"] in schemes]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["file"].split(".")[0])


def opened(case):
    """The file, one that the kernels can run, and the options that cut the first like it."""
    content = (SHARED / "published" / case["file"]).read_bytes()
    if not case["outputs"]:
        return content, content, {}
    return content, kernels.ending_at(content, case["outputs"]), {"outputs": case["outputs"]}


@needs.shared
@needs.arm
class TestPublished:
    def assert_agrees(self, case, runtimes, tolerance):
        content, runnable, options = opened(case)
        graph = load(content, **options)
        samples = kernels.random_samples(runnable, 30 if graph.variables else 2)
        _, expected = kernels.judged(runnable, samples, runtimes)
        assert difference(our_outputs(graph, samples), expected, tolerance) is None
        first = reference_outputs(translate(graph), signless(samples[0]))
        assert difference([first], expected[:1], tolerance) is None

    @published("int8", "uint8", "16x8")
    def test_integers_are_exact(self, case):
        self.assert_agrees(case, [kernels.MICRO, kernels.LITERT], 0)

    @published("float", "fp16", "dynamic")
    def test_floats(self, case):
        self.assert_agrees(case, [kernels.LITERT], 1e-3 if case["scheme"] == "dynamic" else 1e-4)

    @published("compiled")
    def test_a_compiled_file_is_called_that(self, case):
        with pytest.raises(TranslationError, match=r"(?s)Vela has compiled.*tosa-run"):
            translate(SHARED / "published" / case["file"])


@needs.vela
@pytest.mark.parametrize("consumer", ["ethos-u55", "ethos-u85"])
class TestOnAnNpu:
    def assert_right(self, content, consumer, count=2):
        samples = kernels.random_samples(content, count)
        _, expected = kernels.judged(content, samples)
        arrays = (list(map(signless, side)) for side in (samples, expected))
        assert npu.outcome(content, consumer, *arrays) == npu.RIGHT

    def test_a_classifier(self, consumer):
        self.assert_right(graphs.classifier(), consumer)

    def test_a_streaming_model(self, consumer):
        self.assert_right(graphs.streaming(40), consumer, count=5)

    @pytest.mark.parametrize("half_pixel_centers", [False, True])
    def test_the_tail_of_a_segmenter_takes_no_longer_than_by_vela_alone(
        self, consumer, half_pixel_centers, tmp_path
    ):
        g = Subgraph([x := Tensor("int8", (1, 9, 9, 21), 0.1, 3)])
        size = 72 if half_pixel_centers else 65
        options = {
            "align_corners": not half_pixel_centers,
            "half_pixel_centers": half_pixel_centers,
        }
        large = Tensor("int8", (1, size, size, 21), 0.1, 3)
        g.add("RESIZE_BILINEAR", [x, constant([size, size])], large, "ResizeBilinear", **options)
        classes = Tensor("int32", large.shape[:3])
        g.outputs = [g.add("ARG_MAX", [large, constant(3)], classes, "ArgMax", output_type=2)]
        self.assert_right(model(g), consumer)
        (tmp_path / "m.tflite").write_bytes(model(g))
        ours = vela.compile(translate(model(g), consumer=consumer), consumer)
        theirs = vela.compile(tmp_path / "m.tflite", consumer)
        assert ours.cycles <= 1.3 * theirs.cycles

    @pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 3), ("uint8", 100)])
    def test_a_bilinear_resize_by_16(self, consumer, dtype, zero_point):
        g = Subgraph([x := Tensor(dtype, (1, 3, 4, 5), 0.1, zero_point)])
        y, options = Tensor(dtype, (1, 33, 49, 5), 0.1, zero_point), {"align_corners": True}
        g.outputs = [
            g.add("RESIZE_BILINEAR", [x, constant([33, 49])], y, "ResizeBilinear", **options)
        ]
        self.assert_right(model(g), consumer)

    @pytest.mark.parametrize("shape", [(1, 1), (6, 1), (1, 6), (2, 3)])
    def test_a_small_input_that_is_reshaped(self, consumer, shape):
        g = Subgraph([x := Tensor("int8", shape, 0.1, 3)])
        sizes = 1, 1, 1, int(np.prod(shape))
        y = g.add("RESHAPE", [x, constant(sizes)], Tensor("int8", sizes, 0.1, 3))
        g.outputs = [g.add("TANH", [y], Tensor("int8", sizes, 2**-7, 0))]
        self.assert_right(model(g), consumer)

    @needs.shared
    def test_published_models_take_about_vela_s_cycles(self, consumer):
        ratios = {}
        for path in sorted((SHARED / "published").glob("*_int8.tflite")):
            if (theirs := vela.compile(path, consumer)).wholly_on_npu:
                ours = translate(path, consumer=consumer)
                ratios[path.stem] = vela.compile(ours, consumer).cycles / theirs.cycles
        assert len(ratios) >= 5 and max(ratios.values()) <= 1.3, ratios

    @needs.shared
    @published("int8", "uint8", "16x8")
    def test_published_models(self, case, consumer):
        content = kernels.without_float_ends(opened(case)[1])
        if "movenet" in case["file"]:  # its decoding divides floats
            assert "has no scale" in npu.outcome(content, consumer, [], [])
        else:
            self.assert_right(content, consumer, count=4 if load(content).variables else 1)
