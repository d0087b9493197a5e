"""What real exporters wrote, the reported faults, and old files, against their recorded outputs."""

import needs
import pytest
from tools import SHARED, VELA, ours, run

pytestmark = [needs.shared, needs.arm]


def check(path, flags, case, io, folder, **tolerances):
    output = folder / "out.tosa"
    done = ours(path, "-o", output, *flags, check=case["expect"] == "ok")
    message = done.stderr.decode().lower()
    if case["expect"] == "error":
        assert done.returncode == 1
        assert "error: " in message
        assert "traceback" not in message
        assert all(word.lower() in message for word in case["error_mentions"])
        assert not output.exists()
    elif io:
        needs.assert_recorded_outputs(output.read_bytes(), io, folder, **tolerances)


def flags_of(case):
    flags = [f"--{need}" for need in case["needs"] if need.startswith(("narrow", "expand"))]
    for index, shape in (case["input_shapes"] or {}).items():
        flags.append(f"--input-shape={index}={'x'.join(map(str, shape))}")
    return flags + [f"--function={case['function']}"] * bool(case["function"])


MODELS = [(file, case) for case in needs.shared_cases("models") for file in case["files"]]


@pytest.mark.parametrize(("file", "case"), MODELS, ids=[file for file, _ in MODELS])
def test_model(file, case, tmp_path):
    runs = case["runs_in_reference_model"] is not False
    io = runs and SHARED / "models" / f"{case['name']}.io.npz"
    tolerances = {"rtol": case["rtol"], "atol": case["atol"]}
    check(SHARED / "models" / file, flags_of(case), case, io, tmp_path, **tolerances)


@pytest.mark.parametrize("case", needs.shared_cases("reports"), ids=lambda case: case["file"])
def test_report(case, tmp_path):
    io = case["io"] and SHARED / "reports" / case["io"]
    check(SHARED / "reports" / case["file"], case["flags"], case, io, tmp_path)


@pytest.mark.parametrize("through", ["tosa", "json", "mlir"])
@pytest.mark.parametrize("case", needs.shared_cases("format/old"), ids=lambda case: case["file"])
def test_old_file(case, through, tmp_path):
    old = SHARED / "format/old"
    ours(old / case["file"], "-o", between := tmp_path / f"between.{through}")
    check(between, [], {"expect": "ok"}, old / case["io"], tmp_path)


@needs.vela
@pytest.mark.parametrize("name", ["tflite_mobilenet_int8", "tflite_cnn_uint8"])
def test_vela_compiles(name, tmp_path):
    ours(SHARED / "models" / f"{name}.mlir", "-o", tmp_path / "m.tosa")
    run(VELA, "m.tosa", "--accelerator-config=ethos-u85-256", "--output-dir=out", cwd=tmp_path)
    assert any(path.name.startswith("m_vela") for path in (tmp_path / "out").iterdir())
