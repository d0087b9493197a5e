"""What naming an NPU implies, the sizes that samples show, and --channels-last."""

import numpy as np
import onnx_models
import pytest
import tflite_graphs
from float_graphs import Network, decibels
from PIL import Image
from running import floats
from tflite_files import Subgraph, Tensor, model

from tosa_translate import Builder, Runner, TranslationError, load, run, translate
from tosa_translate.options import BoardOptions
from tosa_translate.support.diagnostics import Refusal

NPU = "ethos-u55-128"
CLASSIFIER = onnx_models.classifier().SerializeToString()
SAMPLES = {"image": floats(16, 1, 3, 6, 6), "offset": floats(16, 1, 1, seed=1)}


def shapes(graph):
    return [tensor.shape for tensor in graph.inputs + graph.outputs]


def kinds(graph):
    return [op.kind for op in graph.operators]


def test_it_is_the_file_that_all_the_flags_give():
    spelt_out = {"quantize": "auto", "integer_io": True, "input_shapes": {"batch": [1]}}
    expected = translate(CLASSIFIER, consumer="ethos-u55", calibration=SAMPLES, **spelt_out)
    assert translate(CLASSIFIER, consumer=NPU, calibration=SAMPLES) == expected


def test_a_flag_keeps_its_meaning():
    graph = load(CLASSIFIER, consumer=NPU, calibration=SAMPLES, quantize="int16")
    assert [tensor.dtype for tensor in graph.inputs] == ["i16", "i16"]
    with pytest.raises(TranslationError, match="too far from the float one"):
        load(CLASSIFIER, consumer=NPU, calibration=SAMPLES, min_snr=150)


def test_the_model_s_own_scales_need_no_samples():
    n = Network(quantized=True)
    x = n.dequantize(n.quantize(n.input("f32", (1, 4, 4, 3)), "int8", 0.05, 3), 0.05, 3)
    graph = n.build(n.dequantize(n.quantize(n.conv(x, 4), "int8", 0.04, -7), 0.04, -7))
    fitted = load(graph, consumer=NPU)
    known = [fitted.quantization[tensor][:2] for tensor in fitted.inputs + fitted.outputs]
    assert known == [pytest.approx((0.05, 3)), pytest.approx((0.04, -7))]


def test_integers_stay_exact_where_fast_math_would_round_once():
    g = Subgraph([Tensor("int16", (1, 4096), scale, 0) for scale in (0.0013, 0.00017)])
    g.outputs = [g.add("ADD", g.inputs, Tensor("int16", (1, 4096), 0.0002, 0), "Add")]
    assert translate(model(g), consumer=NPU) != translate(model(g), consumer=NPU, fast_math=True)
    inputs = list(np.random.default_rng(0).integers(-4000, 4000, (2, 1, 4096), np.int16))
    assert np.array_equal(run(model(g), *inputs, consumer=NPU), run(model(g), *inputs))


def test_f64_is_narrowed():
    source = onnx_models.model("(double[4] x) => (double[4] y) { y = Tanh(x) }").SerializeToString()
    graph = load(source, consumer=NPU, calibration=floats(32, 4))
    assert graph.outputs[0].dtype == "i8"


SQUARE = onnx_models.model("(int64[4] x) => (int64[4] y) { y = Mul(x, x) }").SerializeToString()


def test_i64_is_narrowed_where_its_values_fit():
    (squares,) = run(SQUARE, np.int32([1, -2, 3, 40000]), consumer=NPU)
    assert squares.dtype == np.int32 and squares.tolist() == [1, 4, 9, 1_600_000_000]


def test_i64_whose_values_do_not_fit_is_narrowed_only_on_request():
    samples = np.int64([[1, 2, 3, 50000]])
    with pytest.raises(TranslationError, match=r"on the first samples tosa.mul gives 2500000000"):
        translate(SQUARE, consumer=NPU, calibration=samples)
    translate(SQUARE, consumer=NPU, calibration=samples, narrow_i64=True)


# Sizes

ANY_SIZE = "(float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Tanh(x) }"
ANY_SIZE = onnx_models.model(ANY_SIZE).SerializeToString()


@pytest.mark.parametrize(
    ("samples", "shape"),
    [
        (lambda: floats(16, 3, 5, 7), (1, 3, 5, 7)),
        (lambda: floats(16, 1, 3, 5, 7), (1, 3, 5, 7)),
        (lambda: floats(16, 2, 3, 5, 7), (2, 3, 5, 7)),
        (lambda: iter(floats(16, 1, 3, 5, 7)), (1, 3, 5, 7)),
    ],
)
@pytest.mark.parametrize("is_onnx", [True, False])
def test_samples_show_the_sizes(samples, shape, is_onnx):
    b = Builder()
    source = ANY_SIZE if is_onnx else b.build(b.tanh(b.input("f32", (None, 3, None, None))))
    given = translate(source, consumer=NPU, calibration=samples(), input_shapes={0: shape})
    assert shapes(load(given))[0] == shape
    assert translate(source, consumer=NPU, calibration=samples()) == given


def test_an_iterator_that_fills_one_array_loses_no_sample():
    def refilled(arrays, buffer):
        for buffer[...] in arrays:
            yield buffer

    arrays = floats(16, 1, 3, 5, 7)
    fresh = translate(ANY_SIZE, consumer=NPU, calibration=iter(arrays))
    assert (
        translate(ANY_SIZE, consumer=NPU, calibration=refilled(arrays, arrays[0].copy())) == fresh
    )


def test_images_show_their_size_if_they_agree(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 10, 12, 3), np.uint8)
    for index, each in enumerate(pixels):
        Image.fromarray(each).save(tmp_path / f"{index}.png")
    options = {"consumer": NPU, "calibration": tmp_path, "mean": 0, "std": 255}
    assert shapes(load(ANY_SIZE, **options))[0] == (1, 3, 10, 12)
    Image.fromarray(pixels[0, :8]).save(tmp_path / "1.png")
    with pytest.raises(TranslationError, match=r"(?s)are .1, 3, 10, 12. and .*--input-shape x=1x3"):
        load(ANY_SIZE, **options)


def test_large_photographs_are_not_taken_for_the_size(tmp_path):
    Image.new("RGB", (1600, 1200)).save(tmp_path / "photo.jpg")
    with pytest.raises(TranslationError, match=r"1200, 1600\], which is large"):
        load(ANY_SIZE, consumer=NPU, calibration=tmp_path, mean=0, std=255)


@pytest.mark.parametrize(("size", "length"), [("seq_len", 5), ("batch", 1)])
def test_a_first_axis_of_time_is_no_batch(size, length):
    source = onnx_models.model(f"(float[{size},4] x) => (float[{size},4] y) {{ y = Tanh(x) }}")
    graph = load(source.SerializeToString(), consumer=NPU, calibration=list(floats(9, 5, 4)))
    assert shapes(graph)[0] == (length, 4)


def test_state_and_bound_inputs_need_no_samples():
    text = """(float[B,T] x, float[2,B] h, int64 rate) => (float[B,T] y, float[2,B] next) {
        gain = Cast <to = 1> (rate) y = Mul(x, gain) mean = ReduceMean(x) next = Add(h, mean) }"""
    options = {
        "state": {"h": "next"},
        "input_values": {"rate": 3},
        "calibration": {"x": floats(24, 9)},
    }
    graph = load(onnx_models.model(text).SerializeToString(), consumer=NPU, **options)
    assert shapes(graph) == [(1, 9), (2, 1)] * 2


def test_a_tflite_keeps_its_own_batch_if_the_samples_fit_it():
    source, draw = tflite_graphs.classifier(batch=2), np.random.default_rng(0).integers
    for given, batch in (2, 2), (3, 3):
        samples = draw(0, 256, (8, given, 6, 6, 3), np.uint8)
        assert shapes(load(source, consumer=NPU, calibration=samples))[0][0] == batch


def test_sizes_inside_follow_from_the_inputs():
    text = """func.func @main(%x: tensor<2x3xi8>) -> tensor<?x?xi8> {
        %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<?x?xi8>
        return %0 : tensor<?x?xi8> }"""
    assert shapes(load(text, consumer=NPU)) == [(2, 3)] * 2


def test_a_model_whose_only_floats_are_a_constant_output():
    b = Builder()
    graph = b.build(b.abs(b.input("i32", (2,))), b.const([0.5, -1], "f32"))
    fitted = load(graph, consumer=NPU, calibration=np.arange(32, dtype=np.int32).reshape(16, 2))
    scale, zero_point, _ = fitted.quantization[fitted.outputs[1]]
    assert scale * (Runner(fitted).run([0, 0])[1] - zero_point) == pytest.approx(
        [0.5, -1], abs=0.01
    )


def test_without_samples_the_error_about_sizes_asks_for_them():
    with pytest.raises(TranslationError, match="help: --calibration FILE gives samples"):
        load(ANY_SIZE, consumer=NPU)


# Channels last


def segmenter(channels):
    text = f"""(float[1,{channels},8,10] x, float[1,2,4,5] other)
        => (float[1,6,8,10] y, float[1,6,1,1] mean, float[1,2,4,5] z) {{
        c = Conv <pads = [1, 1, 1, 1]> (x, w) y = Relu(c) mean = GlobalAveragePool(y)
        z = Neg(other) }}"""
    return onnx_models.model(text, w=floats(6, channels, 3, 3)).SerializeToString()


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_images_get_their_channels_last_and_nothing_else_does(channels):
    source, inputs = segmenter(channels), (floats(1, channels, 8, 10), floats(1, 2, 4, 5))
    graph = load(source, channels_last=True, optimize=True)
    assert shapes(graph) == [
        (1, 8, 10, channels),
        (1, 2, 4, 5),
        (1, 8, 10, 6),
        (1, 1, 1, 6),
        (1, 2, 4, 5),
    ]
    assert [t.name for t in graph.inputs + graph.outputs] == ["x", "other", "y", "mean", "z"]
    assert "transpose" not in kinds(graph)
    y, _, z = Runner(translate(graph)).run(inputs[0].transpose(0, 2, 3, 1), inputs[1])
    expected = run(source, *inputs)
    assert decibels(expected[0].transpose(0, 2, 3, 1), y) > 100 and np.array_equal(z, expected[2])


def test_a_model_that_has_them_last_already_stays_as_it_is():
    n = Network()
    graph = n.build(n.conv(n.input("f32", (1, 3, 16, 16)), 3))
    assert shapes(load(graph, channels_last=True)) == shapes(load(graph))


def test_a_picture_is_known_by_its_sizes_where_no_convolution_tells():
    graph = load(ANY_SIZE, channels_last=True, input_shapes={0: (1, 3, 16, 20)}, optimize=True)
    assert shapes(graph) == [(1, 16, 20, 3)] * 2 and kinds(graph) == ["tanh"]


@pytest.mark.parametrize("options", [{}, {"input_values": {"other": 1}}, {"outputs": ["y"]}])
@pytest.mark.parametrize("leading", [(16,), (16, 1)])
def test_samples_may_have_either_layout(leading, options):
    x, others = floats(*leading, 3, 8, 10), {} if options else {"other": floats(16, 1, 2, 4, 5)}
    first, last = (
        translate(
            segmenter(3),
            consumer=NPU,
            channels_last=True,
            calibration={"x": each, **others},
            **options,
        )
        for each in (x, np.moveaxis(x, -3, -1))
    )
    assert first == last


def test_samples_with_their_channels_last_show_the_sizes():
    graph = load(ANY_SIZE, consumer=NPU, channels_last=True, calibration=floats(16, 9, 11, 3))
    assert shapes(graph) == [(1, 9, 11, 3)] * 2


def test_state_keeps_its_layout():
    options = {"channels_last": True, "input_shapes": {0: (1, 3, 16, 20)}, "state": {"x": "y"}}
    assert shapes(load(ANY_SIZE, **options)) == [(1, 3, 16, 20)] * 2


@pytest.mark.parametrize(
    "size", [524288, "524288", "512K", "512 kB", "0.5MiB", "0x80000", "524,288"]
)
def test_sizes_as_users_write_them(size):
    assert BoardOptions(sram=size).resolved().sram == 1 << 19


@pytest.mark.parametrize(
    "size", ["", "0", -1, "1,5M", "512.000", "K", "1e9999", "12 apples", "9" * 5000]
)
def test_what_is_no_size(size):
    with pytest.raises(Refusal, match="--flash is a size"):
        BoardOptions(flash=size).resolved()
