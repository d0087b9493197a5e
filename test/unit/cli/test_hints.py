"""Every hint can be pasted, and every flag knows a tensor by the same names."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
from float_graphs import Network
from running import floats, tosa_run
from tools import ours

from tosa_translate import Builder, TranslationError, load, run, save, translate

NAMED = """
!t = tensor<?x4xf32>
func.func @main(%image: !t) -> !t
    attributes {tf.entry_function = {inputs = "serving:0", outputs = "logits"}} {
  %0 = tosa.abs %image : (!t) -> !t loc("a,b:0")
  %1 = tosa.negate %0 : (!t) -> !t loc("/0/Conv_output_0")
  %2 = tosa.exp %1 : (!t) -> !t loc("../up/x")
  %3 = tosa.log %2 : (!t) -> !t
  return %3 : !t
}
"""
X = floats(2, 4)
FIXED = "--input-shape", "0=2x4"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(NAMED)
    np.savez("x", **{"serving:0": X})


@pytest.mark.parametrize("name", ["layer_0", "%0", "a,b:0"])
def test_a_name_serves_every_flag(name):
    head = tosa_run("m.mlir", "x.npz", *FIXED, "--outputs", f"{name},logits", "-o", "o.npz")
    assert head[::2] == (0, "") and np.array_equal(np.load("o.npz")["out0"], abs(X))
    tosa_run("m.mlir", "x.npz", *FIXED, "--tensors", f"serving:0,{name}", "--dump", "d.npz")
    assert {key: array.tolist() for key, array in np.load("d.npz").items()} == {
        "serving:0": X.tolist(),
        name: abs(X).tolist(),
    }
    (result,) = run("m.mlir", {name: X}, inputs=[name], input_shapes={0: (2, 4)})
    np.testing.assert_allclose(result, -X, atol=1e-6)


@pytest.mark.parametrize("name", [0, "0", "arg0", "in0", "TosaInput_0", "%image", "serving:0"])
def test_the_names_of_an_input(name):
    assert load("m.mlir", input_shapes={name: (2, 4)}).outputs[0].shape == (2, 4)


def test_a_dump_unpacks_inside_its_folder():
    names = "/0/Conv_output_0,../up/x"
    tosa_run("m.mlir", "x.npz", *FIXED, "--tensors", names, "--dump", "d.npz")
    assert zipfile.ZipFile("d.npz").namelist() == ["0/Conv_output_0.npy", "__/up/x.npy"]
    assert tosa_run("m.mlir", "d.npz", *FIXED, "--inputs", "../up/x", "--against=m.mlir")[0] == 0


def hints(model, *flags):
    """The flags that each help suggests."""
    text = ours(model, "--check", *flags, check=False).stderr.decode()
    found = (
        re.findall(r"--(?:inputs|outputs|input-shape)[ =](?:'[^']*'|\S+)", help)
        for help in re.findall(r"help: .*", text)
    )
    return [shlex.split(" ".join(each)) for each in found if each]


def with_custom(operands, result):
    attributes = 'domain_name = "d", implementation_attrs = "", operator_name = "Decoder"'
    types = ", ".join(["!t"] * len(operands))
    return f"tosa.custom {', '.join(operands)} {{{attributes}}} : ({types}) -> {result}"


@pytest.mark.parametrize("result", ["!t", "tensor<4xf32>", "tensor<*xf32>"])
def test_the_cut_before_a_long_custom_tail(result):
    steps = [f"%{n} = tosa.reverse %x {{axis = 0 : i32}} : (!t) -> !t" for n in range(60)]
    Path("c.mlir").write_text(f"""!t = tensor<4xi8>
        func.func @main(%x: !t) -> {result} {{
            {" ".join(steps)}
            %first = {with_custom([f"%{n}" for n in range(60)], "!t")}
            %between = tosa.reverse %first {{axis = 0 : i32}} : (!t) -> !t
            %second = {with_custom(["%between"], result)}
            return %second : {result}
        }}""")
    found = hints("c.mlir", "--consumer", "ethos-u55")
    assert len(found) == 2
    for flags in found:
        ours("c.mlir", "--consumer", "ethos-u55", "--check", *flags)
        assert len(flags[1].split(",")) == 60


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "flags", [[], ["--consumer=vulkan"], ["--consumer=vulkan", "--inputs=sum"]]
)
def test_the_sizes_of_every_dynamic_input(flags):
    b = Builder()
    total = b.add(b.input("f32", (-1, 3)), b.input("f32", (1, -1)))
    total.name = "sum"
    save(b.build(b.abs(total)), "d.tosa")
    (hint,) = hints("d.tosa", *flags)
    assert hint == ["--input-shape", "0=1x3", "--input-shape", "1=1x1"]
    assert ours("d.tosa", "--check", *flags, *hint).stderr == b""


def embedding_model():
    n = Network()
    rows = n.gather(n.numbers(1, 50, 12), n.input("i32", (1, 5), name="ids"))
    rows.name = "rows"
    hidden = n.tanh(n.mul(rows, n.input("f32", (1, 5, 1), name="gain")))
    hidden.name = "hidden"
    return n.build(n.linear(hidden, 4))


def test_after_a_cut_the_whole_models_samples_still_serve():
    model, ids = embedding_model(), np.random.default_rng(0).integers(0, 50, (16, 1, 5))
    gain = floats(16, 1, 5, 1)
    (rows,) = run(model, ids, gain, outputs=["rows"])
    options = {"inputs": ["rows"], "quantize": "int8"}
    own = translate(model, calibration={"rows": rows, "gain": gain}, **options)
    for samples in {"ids": ids, "gain": gain}, [ids, gain], zip(ids, gain, strict=True):
        assert translate(model, calibration=samples, **options) == own
    assert np.array_equal(run(model, ids, gain, inputs=["rows"]), run(model, ids, gain))


def test_samples_that_fit_both_sides_of_a_cut():
    options = {"inputs": ["%0"], "input_shapes": {0: (2, 4)}}
    with pytest.raises(TranslationError, match="fit the inputs of the cut, and those of the whole"):
        run("m.mlir", X, **options)
    np.testing.assert_allclose(run("m.mlir", "x.npz", **options)[0], -abs(X), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "unsigned"),
    [
        ({}, [True, False, False, True]),
        ({"consumer": "ethos-u55", "optimize": True}, [True, False, False, True]),
        ({"inputs": ["%1"], "outputs": ["%2"]}, [True, True]),
    ],
)
def test_the_scales_say_which_ends_are_unsigned(options, unsigned):
    source = """!u = tensor<4xui8> !s = tensor<4xi8>
    func.func @main(%x: !u, %y: !s) -> (!s, !u) {
      %0 = tosa.reverse %y {axis = 0 : i32} : (!s) -> !s
      %1 = tosa.reverse %x {axis = 0 : i32} : (!u) -> !u
      %2 = tosa.bitwise_not %1 : (!u) -> !u
      return %0, %2 : !s, !u
    }"""
    translate(source, "u.tosa", scales="s.json", **options)
    scales = json.loads(Path("s.json").read_text())
    assert [end.get("unsigned", False) for end in scales["inputs"] + scales["outputs"]] == unsigned
