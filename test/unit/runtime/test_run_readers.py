"""Samples, scales and desc.json: every source, and damaged files."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from running import floats, identity_model, tosa_run

from tosa_translate import TranslationError, save
from tosa_translate.formats.ports import input_ports
from tosa_translate.formats.samples import SampleReader

READER = SampleReader(input_ports(identity_model("f32", (1, 3)), [["image"]]), [])
STACK = floats(4, 1, 3)


@pytest.fixture(autouse=True)
def in_a_folder_with_good_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(identity_model("i8", (1, 3)), "m.tosa", desc="desc.json")
    integers = np.int8([[[1, 2, 3]]] * 2)
    np.savez("plain", in0=integers, out0=integers)
    np.save("in0", integers[0])
    entries = [{"name": "x", "scale": 0.5, "zero_point": -3}]
    Path("s.json").write_text(json.dumps({"inputs": entries, "outputs": entries}))


@pytest.mark.parametrize(
    ("source", "count"),
    [
        (STACK, 4),
        ({"image": STACK}, 4),
        (list(STACK), 4),
        ([(sample,) for sample in STACK], 4),
        (({"in0": sample} for sample in STACK), None),
    ],
)
def test_sources_in_memory(source, count):
    samples = READER.read(source)
    assert samples.count == count
    assert np.array_equal([array for (array,) in samples], STACK)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no samples"),
        (3, "expected files, arrays or an iterable"),
        ([STACK[0], STACK[0, 0, :2]], r"has the shape \[2\]\n  note: in sample 1"),
        (["plain.npz", "in0.npy"], "cannot go with other kinds of file"),
        ([(STACK[0], 7)], "2 arrays are given, and the model takes 1"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(TranslationError, match=message):
        list(READER.read(source))


def test_a_header_that_claims_too_much_and_a_pickle():
    fields = {"descr": "|i1", "fortran_order": False, "shape": (1 << 50, 1, 3)}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), fields)
    for content, message in (header.getvalue(), "cut short"), (pickle.dumps(STACK), "a pickle"):
        Path("bad.npy").write_bytes(content)
        status, _, err = tosa_run("m.tosa", "bad.npy")
        assert status == 2 and message in err


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_array_past_the_limit_is_not_read():
    save(identity_model("i8", (-1, -1)), "any.tosa")
    np.lib.format.open_memmap("huge.npy", "w+", np.int8, (1 << 17, 1 << 16))  # a sparse file
    status, _, err = tosa_run("any.tosa", "huge.npy")
    assert status == 2 and "past the limit of 4 GiB" in err


COMMANDS = {"s.json": "m.tosa --random --scales s.json", "desc.json": "--test_desc desc.json"}


@pytest.mark.parametrize("value", ["x", "", None, [], [[]], [7], {}, -1, 1e99, 0.5, True, 10**400])
def test_any_json_value_in_any_field(value):
    for file in "s.json", "desc.json":
        good = json.loads(Path(file).read_text())
        edits = [good | {key: value} for key in good]
        for key in good["inputs"][0] if "inputs" in good else ():
            edits.append(good | {"inputs": [good["inputs"][0] | {key: value}]})
        for edited in edits:
            Path(file).write_text(json.dumps(edited))
            status, _, err = tosa_run(*COMMANDS[file].split())
            assert (status, ": error: " in err) in ((0, False), (2, True))


def test_a_scale_in_quotes():
    Path("s.json").write_text(Path("s.json").read_text().replace("0.5", '"0.5"'))
    assert 'is "0.5", and not a positive number' in tosa_run(*COMMANDS["s.json"].split()).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(encoding):
    command = COMMANDS["s.json"].split()
    expected, fields = tosa_run(*command), json.loads(Path("s.json").read_text())
    Path("s.json").write_text(json.dumps(fields, indent=1), encoding, newline="\r\n")
    assert tosa_run(*command) == expected
