import inspect
import json
import tempfile
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import tosa_translate.serializer as ts
from tosa_translate import TranslationError, load
from tosa_translate.formats.tosa.generations import decode_binary, version_numbers
from tosa_translate.ir import elements
from tosa_translate.ir.dtypes import IN_FILES
from tosa_translate.serializer import DType, Op, v2024
from tosa_translate.support.diagnostics import Report
from tosa_translate.support.source import Source

pack = ts.TosaSerializer.convertDataToUint8Vec


def document(ser):
    return decode_binary(Source("<bytes>", ser.serialize()), Report())[0]


def blocks(ser):
    return {region["name"]: list(region["blocks"]) for region in document(ser)["regions"]}


def operators(block):
    return [(op["op"], *op["inputs"], *op["outputs"]) for op in block["operators"]]


def constants(ser):
    graph = load(bytes(ser.serialize()))
    return [tensor.numpy() for tensor in graph.outputs]


@pytest.mark.parametrize("dtype", IN_FILES)
@pytest.mark.parametrize("source", [np.uint8, np.int64, ">i4", float, object, ml_dtypes.bfloat16])
def test_arrays_pack_as_single_numbers_do(dtype, source):
    numbers = [1, 0, 1] if dtype == "bool" else [1, 2, 4]
    packed = pack(DType[dtype.file_name], np.array(numbers, source))
    assert bytes(packed) == elements.pack(dtype, numbers)


@pytest.mark.parametrize("bits", [4, 8, 16, 32, 48, 64])
def test_signed_and_unsigned_range(bits):
    dtype, low, high = DType[f"INT{bits}"], -(1 << bits - 1), (1 << bits) - 1
    assert int.from_bytes(bytes(pack(dtype, [low, high])), "little") == high << bits | -low
    assert pack(dtype, [float(-low)]) == pack(dtype, [low])
    for wrong in low - 1, high + 1, float("nan"), float("inf"):
        with pytest.raises(ValueError, match=f"does not fit i{bits}"):
            pack(dtype, [0, wrong])


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("INT4", np.array([16], np.int8)),
        ("INT48", np.array([2**48], np.int64)),
        ("FP8E4M3", [float("nan"), 1000]),
        ("FP8E4M3", [-np.inf]),
        ("FP4E2M1", [1, float("nan")]),
        ("FP6E2M3", [9]),
        ("FP8UE8M0", [1, 0]),
    ],
)
def test_value_that_the_type_lacks(dtype, values):
    with pytest.raises(ValueError, match="does not fit"):
        pack(DType[dtype], values)


def test_conversions():
    assert pack(DType.INT8, [1.7, -1.7]) == [1, 255]
    assert pack(DType.BOOL, [2, 0]) == [1, 0]
    assert pack(DType.INT8, np.arange(4, dtype=np.int8).reshape(2, 2).T) == [0, 2, 1, 3]
    assert pack(DType.BF16, np.array([0x3F80], np.uint16).view("V2")) == [0x80, 0x3F]
    assert pack(DType.FP8E4M3, [float("nan"), 448]) == [0x7F, 0x7E]
    assert pack(DType.INT4, []) == pack(DType.INT4, None) == []
    with pytest.raises(ValueError, match="not numbers"):
        pack(DType.INT8, ["1"])


@pytest.mark.parametrize("mode", list(ts.ConstMode))
@pytest.mark.parametrize("dtype", [DType.INT4, DType.INT8, DType.FP32, DType.SHAPE])
def test_surplus_values(dtype, mode, tmp_path):
    def written(values):
        ser = ts.TosaSerializer(tmp_path, mode)
        ser.addOutputTensor(ser.addConst([1], dtype, values, "zp"))
        return ser.serialize(), [path.read_bytes() for path in tmp_path.iterdir()]

    assert written([3] * 5) == written([3])
    with pytest.raises(ValueError, match=r"'zp' has more values .* they differ.*symmetrically"):
        written([3, 0])


def test_a_placeholder_has_no_surplus(tmp_path):
    """The reference model refuses a .npy file of the wrong size."""
    with pytest.raises(ValueError, match="there are 2 values"):
        ts.TosaSerializer(tmp_path).addPlaceholder([1], DType.INT8, [3, 3])


@pytest.mark.parametrize("values", [[], 5])
@pytest.mark.parametrize("dtype", [DType.INT8, DType.SHAPE])
@pytest.mark.parametrize("method", ["addConst", "addPlaceholder"])
def test_wrong_count_adds_nothing(method, dtype, values, tmp_path):
    ser = ts.TosaSerializer(tmp_path)
    with pytest.raises(ValueError, match=r"'w': there are \d values, and the shape \[2\] needs 2"):
        getattr(ser, method)([2], dtype, values, "w")
    block = ser.currRegion.currBasicBlock
    assert not any([block.tensors, block.shapes, block.operators, block.inputs])
    assert not list(tmp_path.iterdir())


def test_retyped_tensor_must_fit_in_the_end():
    ser = ts.TosaSerializer()
    ser.addOutputTensor(tensor := ser.addConst([2], DType.INT8, np.array([0x21, 0xF7], np.uint8)))
    tensor.setDtype(DType.FP4E2M1)
    with pytest.raises(ValueError, match=r"has 2 bytes of FP4E2M1, and the shape \[2\] needs 1"):
        ser.serialize()
    tensor.SetDimSize(0, 4)
    assert constants(ser)[0].tolist() == [0.5, 1, 6, -6]
    with pytest.raises(IndexError, match="no axis 1"):
        tensor.SetDimSize(1, 4)


@pytest.mark.parametrize("disk", [True, False])
@pytest.mark.parametrize("size", [3, 1_500_001])
def test_array_may_change_after_it_is_added(size, disk, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if disk else tmp_path / "missing"))
    ser, array = ts.TosaSerializer(), np.arange(size, dtype=np.int32)
    for _ in range(2):
        ser.addOutputTensor(ser.addConst([size], DType.INT32, array))
        array += 1
        assert ser.serialize() == ser.serialize()
    first, second = constants(ser)
    assert np.array_equal(first, array - 2)
    assert np.array_equal(second, array - 1)


def test_saving_holds_no_weights(tmp_path):
    ser, array = ts.TosaSerializer(), np.ones(4 << 20, np.float32)
    tracemalloc.start()
    try:
        ser.addOutputTensor(ser.addConst(array.shape, DType.FP32, array))
        assert ser.saveFileTosaFlatbuffer(tmp_path / "m.tosa") == ts.TOSA_OK
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 4
    finally:
        tracemalloc.stop()
    assert (tmp_path / "m.tosa").read_bytes() == ser.serialize()


def made_up_names(module):
    ser, i8 = module.TosaSerializer(""), module.DType.INT8

    def four():
        made = ser.addPlaceholder([1], i8, None), ser.addConst([1], i8, [1])
        return [t.name for t in (*made, ser.addIntermediate([1], i8), ser.addOutput([1], i8))]

    first = four()
    ser.startRegion("other", "")
    ser.addBasicBlock("other")
    return first, four()


def test_names():
    assert made_up_names(ts) == (
        ["input-0", "const-0", "layer-1", "result-0"],
        ["input-1", "const-1", "layer-2", "result-1"],
    )
    assert made_up_names(v2024) == (["input-0", "const-1", "layer-1", "result-0"],) * 2


def test_names_do_not_collide():
    ser = ts.TosaSerializer()
    first = ser.addConst([1], DType.INT8, [1], "const-0")
    assert ser.addConst([2], DType.INT16, [2, 3], "const-0") is first
    assert ser.addConst([1], DType.INT8, [4]).name == "const-1"
    assert operators(blocks(ser)["main"][0]) == [("CONST", "const-0"), ("CONST", "const-1")]


@pytest.mark.parametrize(
    ("mode", "files", "inputs", "embedded"),
    [
        ("EMBED", [], [], ["w", "inner"]),
        ("EMBED_DUMP", ["inner.npy", "s.npy", "w.npy"], [], ["w", "inner"]),
        ("INPUTS", ["w.npy"], ["w"], ["inner"]),
    ],
)
def test_const_modes(mode, files, inputs, embedded, tmp_path):
    ser = ts.TosaSerializer(tmp_path, ts.ConstMode[mode])
    ser.addConst([1, 2], DType.INT4, [15, 1], "w")
    ser.addConst([1], DType.SHAPE, [2], "s")
    ser.addBasicBlock("branch")
    ser.addConst([1], DType.INT8, [1], "inner")
    assert sorted(path.name for path in tmp_path.iterdir()) == files
    assert json.loads(ser.writeJson("m.tosa"))["ifm_name"] == inputs
    tensors = [tensor for (block,) in blocks(ser).values() for tensor in block["tensors"]]
    assert [tensor["name"] for tensor in tensors if "data" in tensor] == embedded
    assert not files or np.load(tmp_path / "w.npy").tolist() == [[-1, 1]]


def test_placeholder_files(tmp_path):
    ser = ts.TosaSerializer(tmp_path)
    ser.addPlaceholder([ts.UNKNOWN_DIM, 2], DType.FP16, [[1, 2], [3, 4]], "dynamic")
    ser.addPlaceholder([1], DType.FP8E5M2, np.array([0x3C], np.uint8), "bits")
    assert np.load(tmp_path / "dynamic.npy").tolist() == [[1, 2], [3, 4]]
    assert np.load(tmp_path / "bits.npy").tolist() == [0x3C]
    with pytest.raises(TranslationError, match="cannot write it"):
        ts.TosaSerializer(tmp_path / "missing").addPlaceholder([1], DType.INT8, [1])


def test_operators_wait_for_operands_and_variables_keep_their_order():
    ser = ts.TosaSerializer()
    ser.currRegion.currBasicBlock.addTensor("v", [1], DType.FP32, variable=True)
    ser.addOperator(Op.VARIABLE_WRITE, ["late"], ["v"])
    ser.addOperator(Op.VARIABLE_READ, ["v"], ["read"])
    ser.addOperator(Op.ABS, ["x"], ["late"])
    expected = [("ABS", "x", "late"), ("IDENTITY", "late", "v"), ("IDENTITY", "v", "read")]
    assert operators(blocks(ser)["main"][0]) == expected


def test_invalid_graph_is_written_as_it_is():
    ser = ts.TosaSerializer()
    ser.addOperator(Op.ADD, ["b"], ["a"])
    ser.addOperator(Op.ADD, ["a", "nothing", "a"], ["b"])
    expected = [("ADD", "b", "a"), ("ADD", "a", "nothing", "a", "b")]
    assert operators(blocks(ser)["main"][0]) == expected


def test_regions_get_one_block_of_their_name():
    ser, attr = ts.TosaSerializer(), ts.TosaSerializerAttribute()
    attr.CondIfAttribute(then_graph="region", else_graph="block")
    ser.addOperator(Op.COND_IF, [], [], attr)
    for region, block in ("region", "bb0"), ("unused", "block"):
        ser.startRegion(region)
        ser.addBasicBlock(block)
        ser.addOutputTensor(ser.addPlaceholder([1], DType.INT8, name="x"))
    written = blocks(ser)
    assert list(written) == ["main", "region", "block"]
    assert [block["name"] for (block,) in written.values()] == list(written)
    assert operators(written["block"][0]) == [("IDENTITY", "x", "x_1")]
    assert list(written["block"][0]["outputs"]) == ["x_1"]
    ser.addBasicBlock("region")
    ser.addOutput([1], DType.INT8)
    with pytest.raises(ValueError, match="two regions or blocks are called 'region'"):
        ser.serialize()


def test_versions():
    assert version_numbers(document(ts.TosaSerializer())) == (1, 1, 0, True)
    ser = ts.TosaSerializer(targetMinor=0, targetPatch=2, targetDraft=False)
    assert "software_version" not in document(ser)
    ser.setExperimentalDevVersion()
    assert document(ser)["software_version"]["_major"] == 1026
    assert version_numbers(document(ser)) == (1, 0, 2, False)


def test_size_cap_moves_weights_and_leaves_shapes():
    ser = ts.TosaSerializer(fb_size_cap=1000)
    ser.addOutputTensor(ser.addConst([1000], DType.INT16, range(1000)))
    ser.addConst([1], DType.SHAPE, [7])
    (block,) = blocks(ser)["main"]
    assert [tensor["size"] for tensor in block["tensors"]] == [2000]
    assert [shape["data"].nbytes for shape in block["shapes"]] == [8]
    assert constants(ser)[0].tolist() == list(range(1000))


def test_operator_keeps_the_attributes_that_it_was_given():
    ser, attr, axes = ts.TosaSerializer(), ts.TosaSerializerAttribute(), [1, 0]
    attr.TransposeAttribute(axes)
    transpose = ser.addOperator(Op.TRANSPOSE, ["a"], ["b"], attr, ts.TosaOpLocation("here"))
    axes.reverse()
    attr.ReduceMaxAttribute(np.int64(1), ts.NanPropagationMode.UNKNOWN)
    least = ser.addOperator(Op.REDUCE_MIN, ["b"], ["c"], attr)
    assert transpose.attributes.perms == [1, 0]
    assert least.attributes.nan_mode is ts.NanPropagationMode.PROPAGATE
    first, second = blocks(ser)["main"][0]["operators"]
    assert (first["location"], second["attribute_type"]) == ({"text": "here"}, "ReduceMinAttribute")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s, a: s.addOperator(Op.CONST, [], ["c"], a), RuntimeError, "call addConst"),
        (lambda s, a: s.addOperator(Op.CONCAT, [], [], a), ValueError, "CONCAT needs axis"),
        (lambda s, a: s.addOperator(Op.UNKNOWN, [], [], a), ValueError, "cannot be UNKNOWN"),
        (lambda s, a: s.addOperator(Op.ABS, [s.addOutput([], 3)], []), TypeError, "by name"),
        (lambda s, a: s.addOperator(Op.ABS, [], [], "text"), TypeError, "same module"),
        (lambda s, a: s.startRegion("r") or s.addOutput([], 3), RuntimeError, "addBasicBlock"),
        (lambda s, a: s.addOutput([2**31], DType.INT8), ValueError, "int32"),
        (lambda s, a: s.addOutput([1], 99), ValueError, "99 is no DType"),
        (lambda s, a: a.ConcatAttribute(), TypeError, r"ConcatAttribute\(axis\): missing"),
        (lambda s, a: a.ConcatAttribute(2**31), ValueError, "does not fit int32"),
        (lambda s, a: a.ClampAttribute([-1], [1], 1), ValueError, "ClampAttribute"),
        (lambda s, a: a.CondIfAttribute(None, "b"), TypeError, "None is no string"),
        (lambda s, a: ts.dtype_str_to_val("int3"), RuntimeError, "no type 'int3'"),
    ],
)
def test_wrong_calls(call, error, message):
    with pytest.raises(error, match=message):
        call(ts.TosaSerializer(), ts.TosaSerializerAttribute())


def test_old_surface():
    assert v2024.TosaOp.Op().ADD == v2024.Op.ADD != Op.ADD
    assert v2024.DTypeNames[v2024.dtype_str_to_val("uint16")] == "UINT16"
    parameters = inspect.signature(v2024.TosaSerializerAttribute().RescaleAttribute).parameters
    assert list(parameters)[:4] == ["input_zp", "output_zp", "scale32", "double_round"]
    ser = v2024.TosaSerializer("")
    ser.addOutputTensor(tensor := ser.addConst([2, 1], v2024.DType.INT32, [[1], [-2]]))
    tensor.setDtype(v2024.DType.FP32)
    assert (tensor.dtype, tensor.data) == (v2024.DType.FP32, [1, -2])
    assert constants(ser)[0].tolist() == [[1], [-2]]
    assert isinstance(ser.serialize(), bytearray)
    ser.setExpectedReturnCode(1, False, "unpredictable")
    assert json.loads(ser.writeJson("m.tosa")) == {
        "tosa_file": "m.tosa",
        "ifm_name": [],
        "ifm_file": [],
        "ofm_name": ["const-0"],
        "ofm_file": ["ref-const-0.npy"],
        "expected_return_code": 1,
        "expected_failure": False,
        "expected_failure_desc": "unpredictable",
    }


def test_old_fault_names_its_operator():
    ser = v2024.TosaSerializer("")
    x, y = ser.addPlaceholder([1], v2024.DType.INT8, None), ser.addOutput([1], v2024.DType.INT8)
    ser.addOperator(v2024.Op().REVERSE, x.name, y.name)
    with pytest.raises(TranslationError, match=r"(?s)axis.*REVERSE that gives \['result-0'\]"):
        ser.serialize()


@pytest.mark.parametrize("module", [ts, v2024])
@pytest.mark.parametrize("mode", list(ts.ConstMode))
def test_array_files_stay_in_their_folder(module, mode, tmp_path):
    (folder := tmp_path / "test").mkdir()
    names = ["../x", str(tmp_path / "y"), "serving/input:0", "serving_input:0", "a\\b", "é" * 200]
    ser = module.TosaSerializer(folder, mode)
    for number, name in enumerate(names):
        x = ser.addPlaceholder([1], module.DType.INT8, [number], name)
        c = ser.addConst([1], module.DType.INT8, [0], f"{name}/c")
        y = ser.addOutput([1], module.DType.INT8, f"{name}/y")
        ser.addOperator(module.Op.BITWISE_OR, [x.name, c.name], [y.name])
    desc = json.loads(ser.writeJson("m.tosa"))
    files = dict(zip(desc["ifm_name"], desc["ifm_file"], strict=True))
    assert [np.load(folder / files[name]).item() for name in names] == list(range(len(names)))
    assert list(tmp_path.iterdir()) == [folder]
    assert not any("/" in file or len(file.encode()) > 255 for file in desc["ofm_file"])
    assert [tensor.name for tensor in load(bytes(ser.serialize())).inputs] == desc["ifm_name"]
