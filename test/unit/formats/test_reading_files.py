""".tosa and JSON as input: edited by hand, of old generations, damaged, and large."""

import functools
import io
import json
import re
import struct
import sys

import models
import needs
import numpy as np
import pytest
from tools import ROOT, arm_file, run, run_reference

from tosa_translate import Builder, TranslationError, load, translate
from tosa_translate.formats.tosa import old_schemas
from tosa_translate.formats.tosa.binary_writer import write_binary
from tosa_translate.formats.tosa.packer import Packer
from tosa_translate.support.diagnostics import Report
from tosa_translate.support.progress import Progress
from tosa_translate.views.diff import differences

MODEL = translate(models.RICH)
TEXT = translate(models.RICH, format="json").decode()
FROZEN = ROOT / "test/frozen"

HAND_EDITS = {
    "bare keys": re.sub(r'"(\w+)":', r"\1:", TEXT),
    "bare and numeric enums": TEXT.replace('"FP32"', "FP32").replace('"INT32"', "5"),
    "single quotes": TEXT.replace('"main"', "'m\\x61in'"),
    "comments": "// a note\n" + TEXT.replace("[\n", "[ /* ] */ // ]\n"),
    "hex": TEXT.replace(" 254,", " 0xFE,"),
    "null": TEXT.replace('"regions"', '"compatibility": null, "regions"'),
    "trailing commas": re.sub(r'([\d"\]}])\n', r"\1,\n", TEXT.rstrip()),
    "keys in another order": json.dumps(json.loads(TEXT), sort_keys=True),
    "a schema for editors": TEXT.replace("{", '{"$schema": "tosa.schema.json",', 2),
    "numbers in quotes": TEXT.replace(" 254,", ' "0xFE",').replace('"INT32"', '"5"'),
    "a bool in quotes": TEXT.replace("false", '"false"'),
    "a table as a list": re.sub(r'"version": {[^}]*}', '"version": [1, 0, 0, false]', TEXT),
    "bom and crlf": "\ufeff" + TEXT.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", HAND_EDITS)
def test_json_as_people_edit_it(name):
    assert HAND_EDITS[name] != TEXT
    assert translate(HAND_EDITS[name].encode()) == MODEL


def edited(change):
    document = json.loads(TEXT)
    change(document, document["regions"][0]["blocks"][0])
    return json.dumps(document, indent=1)


def operator(block, name):
    return next(op for op in block["operators"] if op["op"] == name)


def constant(block):
    return next(tensor for tensor in block["tensors"] if "data" in tensor)


FAULTS = {
    "is not declared": lambda d, b: operator(b, "SUB")["inputs"].append("nowhere"),
    "declared twice": lambda d, b: b["tensors"].append(b["tensors"][0]),
    "produced twice": lambda d, b: b["operators"].append(operator(b, "SUB")),
    "nothing produces it": lambda d, b: b["operators"].remove(operator(b, "SUB")),
    "has a cycle": lambda d, b: operator(b, "SUB").update(inputs=["TosaOutput_0"] * 2),
    "calls itself": lambda d, b: operator(b, "WHILE_LOOP")["attribute"].update(body_graph="main"),
    "no region 'gone'": lambda d, b: operator(b, "WHILE_LOOP")["attribute"].update(
        body_graph="gone"
    ),
    "its shape needs": lambda d, b: constant(b).update(shape=[2**31 - 1] * 3),
    "without data": lambda d, b: constant(b).pop("data"),
    "TOSA 0.70.0, which we do not know": lambda d, b: d["version"].update(_major=0, _minor=70),
    "TOSA 1.1.0, which we do not know": lambda d, b: d["version"].update(_minor=1),
    "needs a reader": lambda d, b: d.update(compatibility={"features": 8}),
    "has no block": lambda d, b: d.update(regions=[]),
    "2 operands": lambda d, b: operator(b, "CLAMP")["inputs"].append("TosaInput_0"),
}


def packed(document, schema=None):
    packer, out = Packer(), io.BytesIO()
    packer.schema = schema or packer.schema
    packer.finish(document)
    packer.write(out, Progress())
    return out.getvalue()


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_graph(message):
    text = edited(FAULTS[message])
    for source in text, packed(json.loads(text)):
        with pytest.raises(TranslationError, match=rf":\d+:\d+: error: .*{message}"):
            load(source)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shape"', '"sizes"', "no field 'sizes'"),
        (" 254,", " -2,", "no valid list of bytes"),
        ('"FP32"', '"FP33"', "no valid DType"),
        ('"attribute_type": "SubAttribute",', "", "no attribute_type"),
        ('"op": "SUB",', '"op": "SUB"', "expected ','"),
        ('"op": "SUB",', '"op": "SUB", op: ADD,', "there twice"),
    ],
)
def test_faulty_json_is_located(old, new, message):
    with pytest.raises(TranslationError, match=message) as caught:
        load(TEXT.replace(old, new, 1))
    assert abs(caught.value.diagnostics[0].line - TEXT[: TEXT.index(old)].count("\n")) < 12


def test_a_long_number_is_not_cut_short():
    with pytest.raises(TranslationError, match="expected a whole number"):
        load(TEXT.replace('"_major": 1', f'"_major": {1:040}7'))


@pytest.mark.parametrize("wrong", ["256", "1000", "1 1", ""])
def test_a_long_list_of_bytes_is_checked_too(wrong):
    text = translate(models.with_weights(np.zeros(30_000)), format="json").decode()
    with pytest.raises(TranslationError, match="from 0 to 255"):
        translate(text.replace(",  0,", f",{wrong},", 1))


def test_operators_out_of_order_are_sorted():
    graph = load(edited(lambda d, block: block["operators"].reverse()))
    made = set(graph.inputs)
    for op in graph.operators:
        assert made.issuperset(op.inputs)
        made.update(op.outputs)
    assert len(graph.operators) == len(load(MODEL).operators)


def test_every_truncation_is_refused():
    for length in range(0, len(MODEL) - 8, 3):
        with pytest.raises(TranslationError):
            translate(MODEL[:length])


@pytest.mark.parametrize(
    ("type", "stored", "tidy"), [("BOOL", [0, 2, 255], [0, 1, 1]), ("INT4", [1, 0xF2], [1, 2])]
)
def test_bits_without_meaning_are_cleared(type, stored, tidy):
    document = json.loads(translate(models.with_weights(np.zeros(3)), format="json"))
    constant(document["regions"][0]["blocks"][0]).update(type=type, data=stored)
    written = json.loads(translate(json.dumps(document), format="json"))
    assert constant(written["regions"][0]["blocks"][0])["data"] == tidy


@pytest.mark.parametrize(
    ("type", "size", "stored", "values", "differs"),
    [
        ("INT8", 1, [0] * 24, [0], False),
        ("INT8", 1, [5] * 3, [5], False),
        ("INT8", 1, [5] * 10 + [0] * 6, [5], False),
        ("INT8", 1, [5] + [0] * 7, [5], False),
        ("INT8", 3, [1, 2, 3] + [0] * 5, [1, 2, 3], False),
        ("INT16", 1, [1, 0] * 3 + [0, 0], [1], False),
        ("INT4", 1, [0x33, 0x03], [3], False),
        ("INT8", 1, [5, 0, 0], [5], True),
        ("INT8", 1, [0, 1], [0], True),
        ("INT8", 1, [5] + [0] * 15, [5], True),
        ("INT8", 1, [5] * 15 + [6], [5], True),
        ("INT8", 2, [1, 2, 1, 2], [1, 2], True),
        ("INT16", 1, [1, 0, 1, 1], [1], True),
        ("INT4", 1, [0x33, 0x43], [3], True),
    ],
)
def test_surplus_data(type, size, stored, values, differs):
    document = json.loads(translate(models.with_weights(np.zeros(size)), format="json"))
    constant(document["regions"][0]["blocks"][0]).update(type=type, data=stored)
    for source in json.dumps(document).encode(), packed(document):
        if differs:
            with pytest.raises(TranslationError, match="they differ"):
                load(source)
        else:
            assert load(source).outputs[0].numpy().tolist() == values


TRACE = [
    'File "/src/net.py", line 12, in forward',
    "    return self.head(x)",
    '  File "/lib/torch/nn/modules/conv.py", line 565, in forward',
    '  File "/lib/executorch/exir/pass_base.py", line 46, in __call__',
]
MODULES = {"a": ["", "net.Net"], "b": ["head.0", "torch.nn.modules.conv.Conv2d"]}


@pytest.mark.parametrize(
    ("trace", "modules", "note"),
    [
        (TRACE, MODULES, "/src/net.py:12, module head.0 (Conv2d)"),
        (TRACE[2:], {"a": MODULES["a"]}, "/lib/torch/nn/modules/conv.py:565, module Net"),
        (["No stack trace available"], "No module stack trace available", "node add_1"),
        (5, {"a": 5}, '{"aten_info"'),
    ],
)
def test_a_location_of_executorch(trace, modules, note):
    info = {"stack_trace": trace, "nn_module_stack": modules}
    location = {"text": json.dumps({"aten_info": {"node_name": "add_1"}, "torch_info": info})}
    text = edited(lambda d, b: operator(b, "SUB").update(location=location, op="LOGICAL_OR"))
    with pytest.raises(TranslationError) as caught:
        load(text)
    assert caught.value.diagnostics[0].notes[0].startswith(f"from {note}")


def test_a_length_is_not_trusted():
    at = MODEL.index(b"main\0") - 4
    with pytest.raises(TranslationError, match="past the end"):
        load(MODEL[:at] + struct.pack("<I", 2**32 - 1) + MODEL[at + 4 :])


def test_a_size_prefix_or_no_identifier():
    assert translate(struct.pack("<I", len(MODEL)) + MODEL) == MODEL
    assert translate(MODEL[:4] + bytes(4) + MODEL[8:]) == MODEL


@pytest.mark.parametrize(
    ("identifier", "message"),
    [(bytes(4), "earliest files had none"), (b"ET12", "is ET12"), (b"TOSA", "TOSA before 0.80")],
)
def test_a_flatbuffer_of_another_kind(identifier, message):
    early = packed({"version": {}, "regions": []})
    with pytest.raises(TranslationError, match=message):
        load(early[:4] + identifier + early[8:])


def test_threads_that_begin_together():
    program = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from tosa_translate import translate
from tosa_translate.formats.tosa import file_reader as reader, schema

def first_call(_):
    barrier.wait()
    return translate(model)

model, barrier = sys.stdin.buffer.read(), threading.Barrier(8)
sys.setswitchinterval(1e-6)
assert list(ThreadPoolExecutor(8).map(first_call, range(8))) == [model] * 8
"""
    run(sys.executable, "-c", program, input=MODEL)


@needs.arm
@pytest.mark.parametrize("dtype", [np.int32, np.bool_])
@pytest.mark.parametrize("in_branches", [False, True])
def test_a_large_constant_is_written_once(dtype, in_branches):
    weight = (np.arange(1 << 15) % 3).astype(dtype)
    b = Builder()
    x, xor = b.input(dtype, weight.shape), b.bitwise_xor if dtype is np.int32 else b.logical_xor
    operand = b.const(weight) if in_branches else weight
    for _ in range(9):
        step = functools.partial(xor, x, operand)
        x = b.cond_if(True, step, step)[0] if in_branches else step()
    model = translate(b.build(x))
    assert len(model) < 1.5 * weight.nbytes
    assert translate(model) == model
    assert (run_reference(model, [np.zeros_like(weight)])[0] == weight).all()
    write_binary(load(model), outside := io.BytesIO(), Report(), Progress(), size_limit=1000)
    assert translate(outside.getvalue(), tosa_version="1.0") == model


def test_a_constant_of_a_function_is_written_once():
    type = "tensor<8192xf32>"
    function = models.with_weights(np.arange(8192)).replace("@main", "private @weights")
    calls = "".join(f"%w{i} = func.call @weights() : () -> {type}\n" for i in range(40))
    results, types = ", ".join(f"%w{i}" for i in range(40)), ", ".join([type] * 40)
    main = f"func.func @main() -> ({types}) {{\n{calls}return {results} : {types}\n}}\n"
    assert len(translate(main + function)) < 1.5 * 4 * 8192


NAME = 'a "quoted\\ name\n%0 = é模😀'


def test_names_stay_text():
    graph = load(MODEL)
    graph.inputs[0].name = graph.operators[-1].outputs[0].name = NAME
    graph.variables = {NAME: graph.variables.popitem()[1]}
    for op in graph.walk():
        if op.kind == "variable_read":
            op.attributes = {"name": NAME}
    for format in "tosa", "json", "mlir", "mlirbc":
        again = load(translate(graph, format=format), retain_names=True)
        assert (again.inputs[0].name, list(again.variables)) == (NAME, [NAME])
    assert r'label="a \"quoted\\ name\\n%0 = é模😀"' in translate(graph, format="dot").decode()


def old_file(version, operators, tensors):
    """A file of i8 tensors with the input a and the output z."""
    block = {"name": "main", "operators": operators, "inputs": ["a"], "outputs": ["z"]}
    block["tensors"] = [{"name": n, "shape": s, "type": "INT8"} for n, s in tensors.items()]
    numbers = dict(zip(("_major", "_minor", "_patch", "_draft"), version, strict=True))
    return {"version": numbers, "regions": [{"name": "main", "blocks": [block]}]}


def old_operator(name, inputs, output, **fields):
    tag = f"{name.capitalize()}Attribute"
    return {
        "op": name,
        "attribute_type": tag,
        "attribute": fields,
        "inputs": inputs,
        "outputs": [output],
    }


NEGATE = old_operator("NEGATE", ["a"], "b", input1_zp=3, output_zp=-1)
OLD_FILES = {
    "0.80": (
        old_schemas.V0_80,
        old_file(
            (0, 80, 1, False),
            [NEGATE, old_operator("PAD", ["b"], "z", padding=[1, 0], pad_const_int=7)],
            {"a": [2], "b": [2], "z": [3]},
        ),
        [7, -8, 12],
    ),
    "mid-2024": (
        old_schemas.MID_2024,
        old_file(
            (1, 1, 0, True),
            [NEGATE, old_operator("CLAMP", ["b"], "z", min_val=[251], max_val=[100])],
            {"a": [2], "b": [2], "z": [2]},
        ),
        [-5, 12],
    ),
}


@needs.arm
@pytest.mark.parametrize("generation", OLD_FILES)
def test_an_old_generation_as_binary_and_json(generation):
    schema, document, expected = OLD_FILES[generation]
    graph = load(packed(document, schema))
    assert translate(json.dumps(document)) == translate(graph)
    graph.inputs[0].name = graph.outputs[0].name = None
    assert run_reference(translate(graph), [np.array([10, -10], np.int8)])[0].tolist() == expected


def test_a_layout_between_generations():
    negate = NEGATE | {"inputs": ["a", "a", "a"], "outputs": ["z"]}
    document = old_file((1, 1, 0, True), [negate], {"a": [1], "z": [1]})
    with pytest.raises(TranslationError, match="fits no known layout"):
        load(packed(document, old_schemas.MID_2024))


@needs.arm
def test_weights_outside_the_flatbuffer(tmp_path):
    report = Report()
    with open(path := tmp_path / "m.tosa", "wb") as out:
        write_binary(load(MODEL), out, report, Progress(), size_limit=1000)
    assert "Vela cannot read" in report.diagnostics[0].message
    run(
        arm_file("flatc"),
        "-t",
        "--strict-json",
        "--raw-binary",
        arm_file("tosa.fbs"),
        "--",
        path,
        cwd=tmp_path,
    )
    tensors = json.loads((tmp_path / "m.json").read_text())["regions"][0]["blocks"][0]["tensors"]
    assert any("offset" in tensor for tensor in tensors)
    assert not any("data" in tensor for tensor in tensors)
    outputs = run_reference(path, models.RICH_INPUTS, outputs=2)
    assert [output.tolist() for output in outputs] == models.RICH_OUTPUTS
    assert translate(path, tosa_version="1.0") == MODEL


@pytest.mark.parametrize(
    "path",
    sorted(p for p in FROZEN.glob("*/*.[tj]*") if p.with_suffix(".mlir").exists()),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_what_earlier_versions_wrote_still_reads(path):
    """These files are never written again. Each folder has the MLIR that they were made from."""

    stored, source = load(path), load(path.with_suffix(".mlir"))
    assert differences(load(translate(stored, format="mlir")), source) == []
    assert [t.name for t in stored.inputs + stored.outputs] == [
        t.name for t in source.inputs + source.outputs
    ]
