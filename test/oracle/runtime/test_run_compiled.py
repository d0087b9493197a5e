"""tosa-run on Vela's files: its flags, the state of a streaming model, and damaged files."""

import io
import json
import struct
import sys
from functools import cache
from pathlib import Path

import fuzzing
import needs
import numpy as np
import pytest
import tools
import vela
from fuzzing_mutations import members_of, zipped
from npu_graphs import weighted
from running import ACCUMULATOR, tosa_run

from tosa_translate import Builder, Runner, TranslationError, run, translate
from tosa_translate.ethos_u import commands
from tosa_translate.ethos_u.stream import read_header
from tosa_translate.formats import npy

pytestmark = needs.vela

DIGITS = tools.ROOT / "examples" / "digits"
FORMATS = {".tflite": (), ".npz": vela.RAW.split()}
each_format = pytest.mark.parametrize("suffix", FORMATS)
each_npu = pytest.mark.parametrize("name", ["ethos-u55", "ethos-u85"])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compiled(model, suffix, name="ethos-u55", **options):
    """Writes m.tosa, scales.json and the file whose name it gives."""
    translate(model, "m.tosa", consumer=name, scales="scales.json", **options)
    Path(f"m{suffix}").write_bytes(vela.compile("m.tosa", name, *FORMATS[suffix]).file)
    return f"m{suffix}"


@each_format
def test_the_flags_of_any_model(suffix):
    samples = DIGITS.with_suffix(".npz")
    options = {"quantize": "int8", "calibration": samples, "integer_io": True}
    model = compiled(DIGITS.with_suffix(".onnx"), suffix, **options)
    images = np.load(samples)["image"]
    (wanted,) = run("m.tosa", images, scales="scales.json")
    np.savez("test.npz", in0=images, out0=wanted)

    status, out, _ = tosa_run(model, "test.npz", "--scales", "scales.json", "-o", "out.npz")
    assert (status, "matches exactly" in out) == (0, True)
    np.testing.assert_equal(np.load("out.npz")["out0"].reshape(wanted.shape), wanted)
    np.testing.assert_equal(run(model, images, scales="scales.json")[0].ravel(), wanted.ravel())

    wanted[5, 0, 2] += 1
    np.savez("test.npz", in0=images, out0=wanted)
    status, out, _ = tosa_run(model, "test.npz", "--scales", "scales.json")
    assert (status, "MISMATCH in 1 of 640" in out) == (1, True)

    assert tosa_run(model, "--random", "--samples", 3, "--against", "m.tosa").status == 0
    floats = "--scales", "scales.json", "--against", DIGITS.with_suffix(".onnx")
    np.savez("test.npz", in0=images)
    status, out, _ = tosa_run(model, "test.npz", *floats)
    assert (status, "SNR 40.3 dB" in out, "ethos-u55-128" in out) == (1, True, True)
    assert "before Vela" in tosa_run(model, "--random", "--optimize").err


@each_npu
@each_format
def test_state_is_carried_from_sample_to_sample(suffix, name):
    model = compiled(ACCUMULATOR, suffix, name)
    state = json.loads(Path("scales.json").read_text())["state"]
    assert state == [{"name": "sum", "input": 1, "output": 1, "initial": 1}]
    samples = np.array([[1, 2], [10, 20], [100, 200]], np.int32)
    sums = [[2, 3], [12, 23], [112, 223]]
    np.savez("test.npz", in0=samples, out0=np.array(sums, np.int32))
    assert tosa_run(model, "test.npz", "--scales", "scales.json").status == 0
    Path("source.mlir").write_text(ACCUMULATOR)
    for other in "m.tosa", "source.mlir":
        assert (
            tosa_run(model, "test.npz", "--scales", "scales.json", "--against", other).status == 0
        )
    assert "--scales" in tosa_run(model, "--random", "--against", "source.mlir").err

    runner = Runner(model, scales="scales.json")
    assert [runner.run(sample)[0].tolist() for sample in samples] == sums
    runner.reset()
    assert runner.run(samples[0])[0].tolist() == sums[0]
    assert [each.tolist() for each in run(model, samples[0], samples[1])] == [[11, 22]] * 2


@each_npu
def test_a_sliding_window_keeps_its_history(name):
    b, rng = Builder(), np.random.default_rng(0)
    b.variable("history", rng.integers(-128, 128, (1, 4, 1, 8), np.int8))
    window = b.concat([b.variable_read("history"), b.input("i8", (1, 1, 1, 8))], 1)
    b.variable_write("history", b.slice(window, (0, 1, 0, 0), (1, 4, 1, 8)))
    graph = b.build(weighted(b, window, rng, "conv2d", (6, 5, 1, 8), 6))
    translate(graph, "source.mlir")
    flags = "--random", "--samples", 9, "--scales", "scales.json", "--against", "source.mlir"
    status, out, _ = tosa_run(compiled(graph, ".tflite", name), *flags)
    assert (status, "matches exactly" in out) == (0, True)


@cache
def convolution(name, suffix):
    b = Builder()
    x = weighted(
        b, b.input("i8", (1, 6, 6, 8)), np.random.default_rng(0), "conv2d", (8, 3, 3, 8), 8
    )
    return vela.compile(translate(b.build(x), consumer=name), name, *FORMATS[suffix]).file


def error_after(edit, name):
    """The message for a raw file whose arrays were edited. No output is written."""
    with np.load(io.BytesIO(convolution(name, ".npz")), allow_pickle=True) as file:
        arrays = {key: file[key].copy() for key in file}
    for key in "cmd_data", "weight_data":
        arrays[key] = np.frombuffer(arrays[key].tobytes(), np.uint8).copy()
    edit(arrays)
    np.savez("m.npz", **arrays)
    Path("out.npz").write_text("earlier")
    status, _, errors = tosa_run("m.npz", "--random", "-o", "out.npz")
    assert (status, Path("out.npz").read_text()) == (2, "earlier")
    assert errors.startswith("m.npz: error: ")
    assert "help: " in errors
    return errors


def set_command(arrays, register, word):
    """Replaces the first command for a register by `word(its code)`, and gives its offset."""
    payload = arrays["cmd_data"]
    header = read_header(payload.tobytes())
    names = (commands.of_u85() if header.npu.is_u85 else commands.of_u55())[1]
    position = header.start
    while names.get(code := struct.unpack_from("<H", payload, position)[0]) != register:
        position += 8 if code & commands.LONG else 4
    struct.pack_into("<I", payload, position, word(code))
    return position - header.start


@each_npu
def test_a_read_of_bytes_never_written(name):
    def move_the_input(arrays):
        arrays["scratch_shape"] += 1024
        arrays["input_offset"] += 16

    errors = error_after(move_the_input, name)
    assert "CONV at byte" in errors
    assert "of the scratch memory, which was never written" in errors


@each_npu
def test_a_write_to_the_constants(name):
    errors = error_after(lambda arrays: set_command(arrays, "OFM_REGION", lambda code: code), name)
    assert "CONV at byte" in errors
    assert "of the constants, which cannot be written" in errors


@each_npu
def test_an_unknown_command(name):
    offsets = []

    def edit(arrays):
        offsets.append(set_command(arrays, "OFM_REGION", lambda _: 0x3FF))

    errors = error_after(edit, name)
    assert f"the command 0x03ff at byte {offsets[0]} of the command stream is unknown" in errors


@each_npu
def test_a_truncated_stream(name):
    errors = error_after(lambda arrays: arrays.update(cmd_data=arrays["cmd_data"][:-40]), name)
    assert "the command stream is truncated at byte" in errors


@each_npu
def test_damaged_weights_end_no_process(name):
    def edit(arrays):
        arrays["weight_data"][80:] = 0

    assert "weight" in error_after(edit, name)
    assert run(convolution(name, ".tflite"), np.ones((1, 6, 6, 8), np.int8))[0].shape == (
        1,
        4,
        4,
        8,
    )


def test_without_vela_the_extra_is_named():
    Path("m.tflite").write_bytes(convolution("ethos-u55", ".tflite"))
    program = "import sys; sys.modules['ethosu'] = None; import runpy; "
    program += "runpy.run_module('tosa_translate.run', run_name='__main__')"
    done = tools.run(sys.executable, "-c", program, "m.tflite", "--random", check=False)
    assert (done.returncode, b"the extra [ethos-u]" in done.stderr) == (2, True)


def test_memory_past_the_limit():
    errors = error_after(lambda arrays: arrays.update(scratch_shape=[2**31 - 1]), "ethos-u55")
    assert "past the simulator's limit of 1 GiB" in errors


def test_a_result_for_which_there_is_no_memory():
    def edit(arrays):
        for axis in "HEIGHT", "WIDTH":
            set_command(arrays, f"OFM_{axis}_M1", lambda code: 1999 << 16 | code)

    assert "[2000, 2000, 8], for which there is no memory" in error_after(edit, "ethos-u85")


@pytest.mark.parametrize(
    ("member", "content", "message"),
    [
        ("input_shape", npy.header("<i8", (1 << 40,)), "does not fit its 0 bytes"),
        ("variable_quantization", npy.header("|O", (1,)) + b"Nr\xff\xff\xff\x7f.", "LONG_BINPUT"),
    ],
)
def test_a_raw_file_that_claims_too_much(member, content, message):
    members = members_of(convolution("ethos-u55", ".npz"))
    for field in "shape", "elem_size", "region", "offset":
        members[f"variable_{field}.npy"] = members[f"input_{field}.npy"]
    with pytest.raises(TranslationError, match=message):
        Runner(zipped(members | {f"{member}.npy": content}))


@pytest.mark.parametrize(("kind", "count"), [("vela", 230), ("ini", 8)])
def test_mutants_are_accepted_or_refused(kind, count):
    accepted, faults = fuzzing.fuzz(kind, count)
    assert faults == []
    assert 0 < accepted < count
