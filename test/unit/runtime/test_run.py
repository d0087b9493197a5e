"""tosa-run, `run` and `Runner`."""

import json
import os
import sys
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from running import ACCUMULATOR, difference_model, floats, identity_model, tosa_run
from tools import run as run_process

from tosa_translate import Builder, Runner, TranslationError, run, save, translate

X, Y = floats(2, 3), floats(2, 3, seed=1)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    difference_model()


def saved(path="out.npz"):
    with np.load(path) as arrays:
        return {name: array.tolist() for name, array in arrays.items()}


def outputs(x, y):
    return {"out0": (x - y).tolist(), "out1": abs(x - y).tolist()}


@pytest.mark.parametrize(
    "write",
    [
        lambda: np.savez("a", in1=Y, in0=X, labels=[1]),
        lambda: np.savez_compressed("a", y=Y, x=X),
        lambda: np.savez("a", X, Y),
        lambda: np.savez("a", in0=X.astype(">f8"), y=np.asfortranarray(Y)),
        lambda: (np.save("a", X), np.save("b", Y)),
    ],
)
def test_inputs(write):
    write()
    assert tosa_run("m.tosa", "-o", "out.npz", *sorted(Path().glob("?.np?"))) == (0, "", "")
    assert saved() == outputs(X, Y)


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("order", "CF")
def test_one_more_axis_is_many_samples(count, order):
    x, y = floats(count, 2, 3), floats(count, 2, 3, seed=1)
    np.savez_compressed("a", in0=np.asarray(x, order=order), in1=y)
    tosa_run("m.tosa", "a.npz", "-o", "out.npz")
    assert saved() == outputs(x, y)


def test_variables_keep_their_state():
    Path("v.mlir").write_text(ACCUMULATOR)
    np.save("a", [[1, 2], [10, 20]])
    tosa_run("v.mlir", "a.npy", "-o", "out.npz")
    assert saved() == {"out0": [[2, 3], [12, 23]]}
    runner = Runner(ACCUMULATOR)
    assert [runner([5, 0])[0].tolist() for _ in range(2)] == [[6, 1], [11, 1]]
    runner.reset()
    assert runner.run({"in0": [0, 0]})[0].tolist() == [1, 1]


def test_memory_does_not_grow_with_the_samples():
    save(identity_model("f32", (1 << 16,)), "wide.tosa")
    peaks = []
    for count in 2, 64:
        zeros = np.zeros((count, 1 << 16), np.float32)
        np.savez_compressed("a", in0=zeros, out0=zeros)
        tracemalloc.start()
        assert tosa_run("wide.tosa", "a.npz", "-o", "out.npz", "--dump", "all.npz").status == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + zeros.nbytes / 8


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"in0": X}, "no array for input in1 (y), which is f32 [2, 3]"),
        ({"in0": X, "in1": Y, "in2": Y}, "'in2', and the model takes 2"),
        (
            {"in0": X, "in1": Y.T},
            "in1 (y) should be f32 [2, 3], and the array 'in1' has the shape [3, 2]",
        ),
        ({"in0": X, "in1": [Y, Y]}, "in0 (x) has 1, in1 (y) has 2"),
        ({"in0": X[None][:0], "in1": Y[None][:0]}, "there are no samples"),
        ({"in0": X, "in1": Y.astype(complex)}, "holds complex128"),
        ({"in0": X, "in1": Y.astype(str)}, "not real numbers"),
        ({"in0": X, "in1": np.full((2, 3), 1e300)}, "holds 1e+300"),
        ({"in0": X, "in1": Y.astype(object)}, "'in1' holds pickled Python objects"),
        ({"in0": X, "in1": Y, "out2": Y}, "'out2', and the model has no such output"),
        ({"in0": [X] * 3, "in1": [Y] * 3, "out0": Y}, "has the shape [2, 3], for 3 samples"),
    ],
)
def test_wrong_arrays(arrays, message):
    np.savez("a", **arrays)
    Path("out.npz").write_text("kept")
    status, out, err = tosa_run("m.tosa", "a.npz", "-o", "out.npz")
    assert (status, out, Path("out.npz").read_text()) == (2, "", "kept")
    assert err.startswith("a.npz: error: ") and message in err and "help: " in err


@pytest.mark.parametrize(
    ("declared", "given", "hint"),
    [
        ((1, 8, 6, 3), (1, 3, 8, 6), r"NCHW, and the model takes NHWC: .*\(0, 2, 3, 1\)"),
        ((1, 8, 6, 3), (5, 1, 3, 8, 6), r"transpose\(0, 1, 3, 4, 2\)"),
        ((1, 3, 8, 6), (1, 8, 6, 3), r"NHWC, and the model takes NCHW: .*\(0, 3, 1, 2\)"),
        ((1, 3, 8, 6), (5, 8, 6, 3), r"NHWC, and the model takes NCHW: .*\(0, 3, 1, 2\)"),
        ((1, 3, 8, 6), (8, 6, 3), r"NHWC, and the model takes NCHW: .*\(2, 0, 1\)"),
        ((1, 8, 6, 3), (5, 144), r"array.reshape\(-1, 1, 8, 6, 3\)"),
    ],
)
def test_hints_for_a_shape(declared, given, hint):
    with pytest.raises(TranslationError, match=hint):
        run(identity_model("f32", declared), np.zeros(given))


@pytest.mark.parametrize(
    ("dtype", "given", "result"),
    [
        ("i8", np.uint8([200]), -56),
        ("i8", [-128], -128),
        ("i8", [200], "holds 200"),
        ("i8", [1.0], "should be i8 .* is float64"),
        ("i4", np.uint8([15]), -1),
        ("i4", np.int8([8]), "holds 8"),
        ("i48", [2**47], "holds 140737488355328"),
        ("bool", [1], True),
        ("bool", [2], "holds 2"),
        ("bf16", [1.01], 1.0078125),
        ("bf16", np.array([1.5], ml_dtypes.bfloat16).view("V2"), 1.5),
        ("fp8e5m2", np.uint8([0x3C]), 1),
        ("fp8e4m3", [500.0], "holds 500"),
    ],
)
def test_conversions(dtype, given, result):
    if isinstance(result, str):
        with pytest.raises(TranslationError, match=result):
            run(identity_model(dtype, (1,)), given)
    else:
        assert run(identity_model(dtype, (1,)), given)[0].item() == result


def test_a_block_scaled_tensor_is_two_arrays():
    save(identity_model("bs32_fp4e2m1", (1, 64)), "s.tosa")
    values, scales = np.float32([[1.5, -6] * 32]), np.float32([[0.25, 8]])
    np.savez("a", in0=values, in1=scales)
    tosa_run("s.tosa", "a.npz", "-o", "out.npz")
    assert saved() == {"out0": values.tolist(), "out1": scales.tolist()}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dynamic_sizes_come_from_the_inputs():
    runner = Runner(identity_model("f32", (-1, 3)))
    assert [runner(floats(*s))[0].shape for s in [(4, 3), (2, 5, 3)]] == [(4, 3), (2, 5, 3)]


def test_expected_outputs():
    x, y = np.float32([[[3, 0, 0], [0, 4, 0]]] * 2), np.zeros((2, 2, 3))
    wrong = x.copy()
    wrong[1, 1, 2] = 0.5
    np.savez("a", in0=x, in1=y, out0=x, out1=wrong)
    status, out, _ = tosa_run("m.tosa", "a.npz", "-o", "out.npz")
    assert status == 1 and saved() == outputs(x, y)
    assert out.splitlines() == [
        "out0 (TosaOutput_0): matches exactly: largest error 0, SNR inf dB",
        "out1 (TosaOutput_1): MISMATCH in 1 of 12: largest error 0.5 at [1, 2] of sample 1"
        f" (0, expected 0.5), SNR {10 * np.log10(50.25 / 0.25):.1f} dB",
    ]
    flags = ["--atol=0.5"], ["--rtol=1"], ["--atol=0.4"], ["--rtol=0.9"]
    assert [tosa_run("m.tosa", "a.npz", *flag).status for flag in flags] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("dtype", "given", "expected", "status"),
    [
        ("f32", [np.nan, np.inf], [np.nan, np.inf], 0),
        ("f32", [np.nan, 0], [0.0, 0], 1),
        ("f32", [0, 0], [np.nan, 0], 1),
        ("f32", [0, 1e30], [0, np.inf], 1),
        ("f32", [0, 0], [[0.0], [0]], 1),
        ("i8", [-56, 0], np.uint8([200, 0]), 0),
        ("i32", [10**9, 0], [10**9 + 1, 0], 1),
        ("i64", [2**62, 0], [2**62 + 1, 0], 1),
        ("bool", [True, False], [True, True], 1),
    ],
)
def test_what_matches(dtype, given, expected, status):
    save(identity_model(dtype, (2,)), "i.tosa")
    np.savez("a", in0=given, out0=expected)
    assert tosa_run("i.tosa", "a.npz")[::2] == (status, "")


def test_random_inputs_follow_the_seed():
    first, again, other = (tosa_run("m.tosa", "--random", "--seed", n).out for n in (1, 1, 2))
    assert first == again != other and "out1 (TosaOutput_1): f32 [2, 3] = " in first
    tosa_run("m.tosa", "--random", "--samples", 3, "--dump", "all.npz", "-o", "out.npz")
    x, y = (np.float32(saved("all.npz")[name]) for name in "xy")
    assert x.shape == (3, 2, 3) and len(set(x.flat)) == 18 and saved() == outputs(x, y)


def loop_model():
    b = Builder()
    limit = b.input("i32", ())
    start = b.const(np.int32(0))
    save(
        b.build(*b.while_loop(lambda i: b.greater(limit, i), lambda i: b.add(i, 1), [start])),
        "l.tosa",
    )


def test_dump():
    loop_model()
    np.save("a", [3, 0])
    assert tosa_run("l.tosa", "a.npy", "--dump", "all.npz").status == 0
    dumped = saved("all.npz")
    assert dumped["TosaInput_0"] == dumped["TosaOutput_0"] == [3, 0]
    assert dumped["layer_4"] == 0  # a constant, once
    assert [value for name, value in dumped.items() if name.endswith("/0")] == [3, 3]  # the body
    tosa_run("l.tosa", "a.npy", "--dump", "all.npz", "--tensors", "TosaOutput_0,layer_4")
    assert saved("all.npz") == {"TosaOutput_0": [3, 0], "layer_4": 0}
    assert (
        "nearest names are 'layer_4'"
        in tosa_run("l.tosa", "a.npy", "--dump=d", "--tensors=layer4").err
    )


def test_a_loop_can_be_bounded():
    loop_model()
    np.save("a", [2, 2**31 - 1])
    status, _, err = tosa_run("l.tosa", "a.npy", "--max-iterations", 5)
    assert status == 2 and "not ended after 5 iterations" in err and "note: in sample 1" in err


def test_both_files_are_written_or_neither():
    status, _, err = tosa_run("m.tosa", "--random", "-o", "out.npz", "--dump", "missing/all.npz")
    assert status == 2 and "cannot write" in err and os.listdir() == ["m.tosa"]


QUANTIZED = """
!s = tensor<4x!quant.uniform<i8:f32, 0.5:-3>>
!u = tensor<4x!quant.uniform<u8:f32, 0.25:100>>
func.func @main(%s: !s, %u: !u, %f: tensor<4xf32>) -> (!s, !u, tensor<4xf32>) {
  return %s, %u, %f : !s, !u, tensor<4xf32>
}
"""


def test_scales():
    translate(QUANTIZED, "q.tosa", scales="s.json")
    assert json.loads(Path("s.json").read_text())["outputs"] == [
        {"name": "TosaOutput_0", "scale": 0.5, "zero_point": -3},
        {"name": "TosaOutput_1", "scale": 0.25, "zero_point": 100, "unsigned": True},
        {"name": "TosaOutput_2", "scale": None, "zero_point": None},
    ]
    x = np.float32([0.75, -1.1, 1000, -1000])
    results = [[1, -1, 65, -62.5], [0.75, -1, 38.75, -25], x.tolist()]
    np.savez("a", x, x, x)
    tosa_run("q.tosa", "a.npz", "--scales", "s.json", "-o", "out.npz")
    assert list(saved().values()) == results
    assert [array.tolist() for array in run("q.tosa", x, x, x, scales="s.json")] == results
    assert "--scales takes floats" in tosa_run("q.tosa", "a.npz").err
    assert "lists 3 inputs, and the model has 2" in tosa_run("m.tosa", "--scales=s.json").err
    with pytest.raises(TranslationError, match="holds NaN"):
        run("q.tosa", x * np.nan, x, x, scales="s.json")


def test_custom_operators():
    b = Builder()
    results = b.custom(
        [b.input("f32", (2, 3))], [("f32", (2, 3))], operator_name="twice", domain_name="d"
    )
    assert np.array_equal(run(b.build(*results), X, custom={"twice": lambda x: 2 * x})[0], 2 * X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a model"),
        ("m.tosa", "it needs inputs: in0 (x) f32 [2, 3]"),
        ("missing.tosa --random", "cannot read it"),
        ("m.tosa missing.npz", "cannot read it"),
        ("m.tosa m.tosa", "no .npy or .npz file"),
        ("m.tosa . ", "this folder has no samples"),
        ("m.tosa a.npz --random", "cannot go with"),
        ("m.tosa --random -o m.tosa", "named as input and output"),
        ("m.tosa --random -o x --dump x", "as two outputs"),
        ("m.tosa --random --atol nan", "expected a number"),
        ("m.tosa --random --samples 0", "from 1 on"),
        ("m.tosa --random --tensors x", "needs --dump"),
        ("m.tosa --test_desc d.json", "cannot go with MODEL"),
        ("m.tosa --random --profile huge", "no profile"),
    ],
)
def test_bad_command_lines(arguments, message):
    status, out, err = tosa_run(*arguments.split())
    assert (status, out) == (2, "") and message in err


def test_the_module_is_the_command_and_never_hides_the_function():
    np.savez("a", in0=X, in1=Y, out0=Y)
    done = run_process(sys.executable, "-m", "tosa_translate.run", "m.tosa", "a.npz", check=False)
    assert (done.returncode, done.stderr) == (1, b"") and b"MISMATCH" in done.stdout
    done = run_process(sys.executable, "-c", "import tosa_translate.run", check=False)
    assert b"from tosa_translate import run" in done.stderr
