"""tosa-run never passes without having compared."""

from pathlib import Path

import numpy as np
import pytest
from running import floats, identity_model, tosa_run

from tosa_translate import Builder, save

X = floats(5, 1, 4)
Y = X[..., :3] * 2


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    b = Builder()
    x = b.input("f32", (1, 4), name="x")
    save(b.build(logits=b.mul(b.slice(x, (0, 0), (1, 3)), 2.0)), "m.tosa")


def in_files(write):
    Path("d").mkdir(exist_ok=True)
    for index in range(len(X)):
        write(index)
    return "d"


WAYS = {
    "unnamed": lambda y: np.savez("s", X, y),
    "own name": lambda y: np.savez("s", x=X, logits=y, out0=Y),
    "expected": lambda y: np.savez("s", data=X, expected=y),
    "any key": lambda y: np.savez("s", a=X, result=y, labels=np.arange(5)),
    "batch axis": lambda y: np.savez("s", in0=X[:, 0], out0=y[:, 0]),
    "only one along the batch axis": lambda y: np.savez("s", in0=X, out0=y[:, 0]),
    "archives": lambda y: in_files(lambda n: np.savez(f"d/{n}", in0=X[n], out0=y[n])),
    "files": lambda y: in_files(
        lambda n: (np.save(f"d/input_{n}", X[n]), y[n].tofile(f"d/output_{n}.bin"))
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_expected_outputs_under_any_key_are_compared(way):
    status, out, _ = tosa_run("m.tosa", WAYS[way](Y) or "s.npz")
    assert status == 0 and "matches exactly" in out
    wrong = Y.copy()
    wrong[-1, 0, -1] += 1
    status, out, _ = tosa_run("m.tosa", WAYS[way](wrong) or "s.npz")
    assert status == 1 and "MISMATCH in 1 of 15" in out and "of sample 4" in out


@pytest.mark.parametrize(
    ("beside", "flags", "message"),
    [
        ({"result": Y[..., :2]}, [], "'result', float32 [5, 1, 2], may be an expected output"),
        ({"result": Y[:4]}, [], "'result', float32 [4, 1, 3], may be an expected output"),
        ({"a": Y, "b": Y}, [], "'a', 'b' all fit out0"),
        ({"out0": Y, "expected": Y + 1}, [], "'expected' cannot be compared"),
        ({"expected": np.arange(5)}, [], "'expected', int64 [5], may be an expected output"),
        ({"labels": Y}, ["--atol=1"], "nothing to compare the outputs with; not used: 'labels'"),
        ({}, ["--rtol=1"], "--rtol is given, and there is nothing to compare"),
    ],
)
def test_what_is_not_compared_is_refused_by_name(beside, flags, message):
    np.savez("s", x=X, **beside)
    status, _, err = tosa_run("m.tosa", "s.npz", *flags)
    assert status == 2 and message in err


def test_files_that_differ_in_what_they_expect():
    np.savez("a", x=X, out0=Y)
    np.savez("b", x=X)
    status, _, err = tosa_run("m.tosa", "a.npz", "b.npz")
    assert status == 2 and "b.npz: error: it has other expected outputs" in err


@pytest.mark.parametrize(
    ("inputs", "outputs"), [("in1 in2", "out1 out2"), ("in1 in0", "out1 out0")]
)
def test_the_models_own_names_win_over_positions(inputs, outputs):
    b = Builder()
    first, second = (b.input("f32", X.shape, name=name) for name in inputs.split())
    results = b.sub(first, second), b.add(first, second)
    save(b.build(**dict(zip(outputs.split(), results, strict=True))), "n.tosa")
    arrays = dict(zip(f"{inputs} {outputs}".split(), (X, 3 * X, X - 3 * X, X + 3 * X), strict=True))
    np.savez("s", **arrays)
    status, out, _ = tosa_run("n.tosa", "s.npz", "-o", "o.npz")
    assert (status, out.count("matches exactly")) == (0, 2)
    np.savez("again", **{name: arrays[name] for name in inputs.split()}, **np.load("o.npz"))
    assert tosa_run("n.tosa", "again.npz").out == out


def verdict(got, expected):
    got = np.float32(got)
    save(identity_model("f32", got.shape[1:]), "i.tosa")
    np.savez("s", in0=got, out0=expected)
    return tosa_run("i.tosa", "s.npz").status


@pytest.mark.parametrize("size", [1e-30, 1e-6, 1, 30, 1e8])
@pytest.mark.parametrize("shape", [(1, 10), (3, 50_000), (500, 1)])
def test_tolerances_follow_the_size_of_the_values(size, shape):
    values, noise = (np.float64(floats(*shape, seed=seed)) * size for seed in range(2))
    assert verdict(values + 10 ** (-98 / 20) * noise, values) == 0
    assert verdict(values + 10 ** (-60 / 20) * noise, values) == 1
    assert verdict(-values, values) == 1


def test_large_values_hide_no_errors_in_the_others():
    values = np.float64(floats(2, 100))
    wrong = values + 0.01
    values[:, :90] = wrong[:, :90] = -1e9
    assert verdict(wrong, values) == 1
    values, wrong = values[:, 89:], wrong[:, 89:]
    wrong[:, 0] += 64
    assert verdict(wrong, values) == 1
    tiny = np.float64(floats(2, 100)) * [[1], [1e-6]]
    assert verdict(tiny * [[1], [-1]], tiny) == 1


def test_a_sigmoid_near_0_may_be_off_by_a_rounding_of_one_half():
    b = Builder()
    save(b.build(b.reshape(b.sigmoid(b.input("f32", (2, 8))), (16,))), "s.tosa")
    x = floats(2, 8) - 15
    exact = 1 / (1 + np.exp(-np.float64(x.ravel())))
    for expected, status in (np.float32(exact - 0.5) + 0.5, 0), (exact + 1e-6, 1):
        np.savez("s", in0=x, out0=expected)
        assert tosa_run("s.tosa", "s.npz").status == status


def test_a_fitted_scale_cannot_pass_a_single_value():
    for path, dtype in ("a.tosa", "i8"), ("b.tosa", "f32"):
        b = Builder()
        save(b.build(b.cast(b.input("i32", (1,)), dtype)), path)
    status, _, err = tosa_run("a.tosa", "--random", "--against", "b.tosa", "--atol=1")
    assert status == 2 and "any scale fits" in err
    assert tosa_run("a.tosa", "--random", "--samples=9", "--against=b.tosa", "--atol=1")[0] == 0
