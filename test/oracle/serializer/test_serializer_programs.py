"""Programs written for Arm's serializer, run with Arm's and with ours. Only the import differs.

The programs of mid-2024 have no such peer, and are compared with numpy.
"""

import inspect
import json
import sys

import ml_dtypes
import needs
import numpy as np
import pytest
from tools import ARM, arm_file, run, run_description

import tosa_translate.serializer as ts
from tosa_translate.serializer import v2024

pytestmark = needs.arm


def operator(ser, name, inputs, outputs, *attributes):
    attr = ts.TosaSerializerAttribute()
    attr.setAttribute(getattr(ts.Op, name), *attributes)
    names = ([t if isinstance(t, str) else t.name for t in side] for side in (inputs, outputs))
    ser.addOperator(getattr(ts.Op, name), *names, attr)


def sample(shape, dtype, low=-100, high=100):
    return np.random.default_rng(sum(shape)).integers(low, high, shape).astype(dtype)


def feed(ser, folder, name, array, dtype):
    ser.addInputTensor(ts.TosaSerializerTensor(name, array.shape, dtype, None, f"{name}.npy"))
    np.save(f"{folder}/{name}.npy", array)


def quantized_network(folder):
    class Pooling(ts.TosaSerializer):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.pool = {}

        def addConst(self, shape, dtype, vals=None, name=""):
            block = self.currRegion.currBasicBlock
            if dtype == ts.DType.SHAPE:
                probe, find = ts.TosaSerializerShape("", shape[0], vals), block.getShapeByName
            else:
                probe, find = ts.TosaSerializerTensor("", shape, dtype, vals), block.getTensorByName
            key = block, probe.dtype, tuple(probe.shape), bytes(probe.data)
            if key not in self.pool:
                self.pool[key] = super().addConst(shape, dtype, vals, name).name
            return find(self.pool[key])

    ser = Pooling(folder, targetMajor=1, targetMinor=0, targetPatch=0, targetDraft=False)
    block, D = ser.currRegion.currBasicBlock, ts.DType
    feed(ser, folder, "x", sample((1, 6, 6, 3), np.int8), D.INT8)
    ser.addConst((4, 3, 3, 3), D.INT8, sample((4, 3, 3, 3), np.uint8, 0, 256), name="weight")
    ser.addConst([4], D.INT32, sample((4,), np.int64), name="bias")
    zps = [ser.addConst([1], D.INT8, zp).name for zp in (3, -2, 3)]
    sums, attr = ser.addIntermediate([1, 6, 6, 4], D.INT32), ts.TosaSerializerAttribute()
    attr.Conv2dAttribute(
        pad=[1, 1, 1, 1], stride=(1, 1), dilation=[1, 1], local_bound=False, acc_type=D.INT32
    )
    operands = ["x", "weight", "bias", *zps[:2]]
    ser.addOperator(ts.Op.CONV2D, operands, [sums.name], attr, location='{"node": "conv"}')
    scale = [
        ser.addConst([1], D.INT32, [1 << 30]),
        ser.addConst(shape=[1], dtype=D.INT8, vals=[39]),
    ]
    for name, shape in ("scaled", [1, 6, 6, 4]), ("clamped", [1, 6, 6, 4]), ("y", [6, 24]):
        block.addTensor(name, shape, D.INT8)
    flags = True, ts.RoundingMode.SINGLE_ROUND, False, False, False
    zero = ser.addConst([1], D.INT32, [0.0])
    operator(ser, "RESCALE", [sums, *scale, zero, zps[2]], ["scaled"], *flags)
    bounds = [ser.convertDataToUint8Vec(D.INT8, [bound]) for bound in (-20, 90)]
    operator(ser, "CLAMP", ["scaled"], ["clamped"], *bounds, ts.NanPropagationMode.PROPAGATE)
    operator(ser, "RESHAPE", ["clamped", ser.addConst([2], D.SHAPE, [6, 24])], ["y"])
    ser.addOutputTensor(block.tensors["y"])
    return ser


def open_region(ser, name, *inputs):
    ser.startRegion(name)
    ser.currRegion.addBasicBlock(name)
    for tensor in inputs:
        ser.addInputTensor(tensor)


def control_flow(folder):
    """The loop's regions are built before its operator, and the branch's after."""
    ser, i32, truth = ts.TosaSerializer(folder), ts.DType.INT32, ts.DType.BOOL
    count = ser.addPlaceholder([1], i32, np.array([3], np.int32))
    value = ser.addPlaceholder([1], i32, np.array([5], np.int32), name="value")
    open_region(ser, "cond", count, value)
    operator(ser, "GREATER", [count, ser.addConst([1], i32, [0])], [ser.addOutput([1], truth)])
    open_region(ser, "body", count, value)
    operator(ser, "SUB", [count, ser.addConst([1], i32, [1])], [ser.addOutput([1], i32)])
    operator(ser, "ADD", [value, value], [ser.addOutput([1], i32)])
    ser.currRegion = ser.regions[0]
    results = [ser.addOutput([1], i32), ser.addOutput([1], i32)]
    operator(ser, "WHILE_LOOP", [count, value], results, "cond", "body")
    for taken in True, False:
        condition = ser.addConst([1], truth, [taken])
        operator(ser, "COND_IF", [condition, value], [ser.addOutput([1], i32)], "same", "more")
    open_region(ser, "same", value)
    ser.addOutputTensor(value)
    open_region(ser, "more", value)
    operator(ser, "ADD", [value, ser.addConst([1], i32, [7])], [ser.addOutput([1], i32)])
    return ser


def arrays_by_type():
    floats = np.resize([0.5, -1.5, 3, 6, 0, -2, 1], 32)
    return {
        "BOOL": sample((5,), np.bool_, 0, 2),
        "INT4": sample((7,), np.int8, -7, 8),
        "INT8": sample((2, 3), np.int8),
        "INT16": sample((3,), np.int16, -30000, 30000),
        "INT32": sample((3, 2), np.int32, -(2**31), 2**31),
        "INT48": sample((3,), np.int64, -(2**47), 2**47),
        "INT64": sample((3,), np.int64, -(2**62), 2**62),
        "FP32": floats.astype(np.float32),
        "FP16": floats.astype(np.float16),
        "BF16": floats.astype(ml_dtypes.bfloat16),
        "FP8E4M3": floats.astype(ml_dtypes.float8_e4m3fn),
        "FP8E5M2": floats.astype(ml_dtypes.float8_e5m2),
    }


def every_type(folder):
    ser = ts.TosaSerializer(folder)
    for name, array in arrays_by_type().items():
        dtype = ts.dtype_str_to_val(name)
        constant = ser.addConst(array.shape, dtype, array.tolist())
        for tensor in constant, ser.addPlaceholder(array.shape, dtype, array):
            operator(ser, "IDENTITY", [tensor], [ser.addOutput(array.shape, dtype)])
    return ser


def block_scaled_types(folder):
    ser, D = ts.TosaSerializer(folder), ts.DType
    floats = np.resize([0.5, -1.5, 3, 6, 0, -2, 1], (2, 32))
    scales = np.array([[2], [0.25]], ml_dtypes.float8_e8m0fnu)
    for name, array in [
        ("FP4E2M1", floats.astype(ml_dtypes.float4_e2m1fn)),
        ("FP6E2M3", floats.astype(ml_dtypes.float6_e2m3fn)),
        ("FP6E3M2", floats.astype(ml_dtypes.float6_e3m2fn)),
        ("MXINT8", sample((2, 32), np.uint8, 0, 256)),
    ]:
        for add in ser.addConst, ser.addPlaceholder:
            pair = add([2, 32], getattr(D, name), array), add([2, 1], D.FP8UE8M0, scales)
            result = ser.addOutput([2, 32], D.FP32)
            operator(ser, "CAST_FROM_BLOCK_SCALED", pair, [result], ts.BlockSize.BLOCK_SIZE_32)
            scaled = ts.scaled_dtype_str_to_val(f"BS32_FP8UE8M0_{name}")
            both = add([2, 32], scaled, array, scales, name=f"{result.name}-source")
            operator(ser, "CAST", [both], [ser.addOutput([2, 32], D.FP32)])
    retyped = ser.addConst([2, 16], D.INT8, sample((2, 16), np.uint8, 0, 256), name="packed")
    retyped.setDtype(D.FP4E2M1)
    retyped.SetDimSize(1, 32)
    pair, result = (
        [retyped, ser.addConst([2, 1], D.FP8UE8M0, scales)],
        ser.addOutput([2, 32], D.FP32),
    )
    operator(ser, "CAST_FROM_BLOCK_SCALED", pair, [result], ts.BlockSize.BLOCK_SIZE_32)
    return ser


def variable(folder):
    ser, f32 = ts.TosaSerializer(folder), ts.DType.FP32
    step = ser.addPlaceholder([2], f32, np.array([1, 2], np.float32))
    block = ser.currRegion.currBasicBlock
    block.addTensor("state", [2], f32, data=[10, 20], variable=True, variable_name="s")
    old, new = ser.addIntermediate([2], f32), ser.addIntermediate([2], f32)
    operator(ser, "IDENTITY", ["state"], [old])
    operator(ser, "ADD", [old, step], [new])
    operator(ser, "IDENTITY", [new], ["state"])
    operator(ser, "ADD", [new, old], [ser.addOutput([2], f32)])
    return ser


def weighted(ser):
    f32 = ts.DType.FP32
    x = ser.addPlaceholder([30, 40], f32, sample((30, 40), np.float32))
    total = ser.addIntermediate([30, 40], f32)
    operator(ser, "ADD", [x, ser.addConst([30, 40], f32, sample((30, 40), np.float32))], [total])
    shape = ser.addConst([1], ts.DType.SHAPE, np.array([1200]))
    operator(ser, "RESHAPE", [total, shape], [ser.addOutput([1200], f32)])
    return ser


def dumped_constants(folder):
    return weighted(ts.TosaSerializer(folder, ts.ConstMode.EMBED_DUMP))


def constants_as_inputs(folder):
    return weighted(ts.TosaSerializer(folder, constMode=ts.ConstMode.INPUTS))


def weights_outside(folder):
    return weighted(ts.TosaSerializer(folder, fb_size_cap=3000))


def experimental(folder):
    ser = weighted(ts.TosaSerializer(folder))
    ser.setExperimentalDevVersion()
    return ser


def computed_shape_and_unsigned_cast(folder):
    ser = ts.TosaSerializer(folder)
    x = ser.addPlaceholder([2, 3], ts.DType.INT8, sample((2, 3), np.int8))
    halves = [ser.addConst([1], ts.DType.SHAPE, [size]) for size in (3, 2)]
    operator(ser, "CONCAT_SHAPE", halves, [shape := ser.addIntermediateShape(2)])
    operator(ser, "RESHAPE", [x, shape], [turned := ser.addIntermediate([3, 2], ts.DType.INT8)])
    operator(ser, "CAST", [turned], [ser.addOutput([3, 2], ts.DType.INT32)], True)
    return ser


def expected_failure(folder):
    ser, i32 = ts.TosaSerializer(folder), ts.DType.INT32
    operands = [ser.addConst(shape, i32, sample(shape, np.int32)) for shape in [(2, 3), (3,)]]
    operator(ser, "ADD", operands, [ser.addOutput([2, 3], i32)])
    ser.setExpectedFailure("the ranks differ")
    return ser


def surface():
    """What a program can see of the module, as JSON."""
    enums = "DType Op NanPropagationMode RoundingMode ResizeMode BlockSize BlockShape ConstMode"
    seen = {
        name: {str(member): int(member) for member in getattr(ts, name).__members__.values()}
        for name in [*enums.split(), "TensorDir"]
    }
    for name in dir(ts):
        if name.startswith(("TOSA_VERSION_", "UNKNOWN")) or name.endswith("Names"):
            seen[name] = getattr(ts, name)
    seen.pop("TOSA_VERSION_MISMATCH", None)  # an error code
    for name in dir(ts.TosaSerializerAttribute):
        if name[0].isupper():
            method = getattr(ts.TosaSerializerAttribute, name)
            if inspect.isfunction(method):
                seen[name] = list(inspect.signature(method).parameters)
            else:
                seen[name] = [part.split()[-1] for part in method.__doc__.split(":")[:-1]]
                seen[name][0] = "self"
    for name in ts.DTypeNames[1:]:
        numbers = [3, -1] if name == "SHAPE" else [1.01171875, 0.3, 2.5, 3.5, 5.9]
        seen[name] = ts.TosaSerializer.convertDataToUint8Vec(getattr(ts.DType, name), numbers)
    return seen


HELPERS = [operator, sample, feed, open_region, arrays_by_type, weighted, surface]
PROGRAMS = [
    quantized_network,
    control_flow,
    every_type,
    block_scaled_types,
    variable,
    dumped_constants,
    constants_as_inputs,
    weights_outside,
    experimental,
    computed_shape_and_unsigned_cast,
    expected_failure,
]
MAIN = """
pathlib.Path("surface.json").write_text(json.dumps(surface()))
for name in sys.argv[1:]:
    (folder := pathlib.Path(name)).mkdir()
    ser = globals()[name](name)
    (folder / "test.tosa").write_bytes(ser.serialize())
    (folder / "desc.json").write_text(ser.writeJson("test.tosa"))
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Where all the programs have run: with Arm's serializer, and with ours."""
    body = "import inspect, json, pathlib, sys, ml_dtypes, numpy as np\n"
    body += "\n".join(map(inspect.getsource, HELPERS + PROGRAMS)) + MAIN
    made = []
    for python, module in [
        (ARM / "python", "tosa_tools.tosa_serializer"),
        (sys.executable, "tosa_translate.serializer"),
    ]:
        made.append(folder := tmp_path_factory.mktemp("programs"))
        (folder / "programs.py").write_text(f"import {module} as ts\n{body}")
        run(python, "programs.py", *(program.__name__ for program in PROGRAMS), cwd=folder)
    return made


def arrays_in(folder):
    loaded = {path.name: np.load(path) for path in folder.glob("*.npy")}
    return {name: (a.dtype, a.shape, a.tobytes()) for name, a in loaded.items()}


@pytest.mark.parametrize("name", [program.__name__ for program in PROGRAMS])
def test_same_files_and_outputs(name, folders):
    arms, ours = (folder / name for folder in folders)
    desc = json.loads((ours / "desc.json").read_text())
    assert desc == json.loads((arms / "desc.json").read_text())
    for folder in arms, ours:
        done = run_description(folder / "desc.json")
        assert done.returncode == 2 * desc["expected_failure"], (folder, done.stdout, done.stderr)
    assert arrays_in(ours) == arrays_in(arms)
    assert desc["expected_failure"] or set(desc["ofm_file"]) <= set(arrays_in(ours))


def test_same_enumerations_parameters_and_bytes(folders):
    arms, ours = (json.loads((folder / "surface.json").read_text()) for folder in folders)
    assert ours == arms


def evaluate(ser, folder):
    (folder / "test.tosa").write_bytes(ser.serialize())
    (folder / "desc.json").write_text(desc := ser.writeJson("test.tosa"))
    done = run_description(folder / "desc.json")
    assert done.returncode == 0, (done.stdout, done.stderr)
    return [np.load(folder / file).tolist() for file in json.loads(desc)["ofm_file"]]


def test_careless_order_runs(tmp_path):
    """With Arm's serializer, each remark below would stop the reference model."""
    ser, i32 = ts.TosaSerializer(tmp_path), ts.DType.INT32
    block = ser.currRegion.currBasicBlock
    x = ser.addPlaceholder([1], i32, [5])
    ser.addIntermediate([1], i32)  # unused
    block.addTensor("seven", [1], i32, [7])  # data without a CONST
    doubled, yes = ser.addIntermediate([1], i32), ser.addConst([1], ts.DType.BOOL, [True])
    operator(ser, "COND_IF", [yes, doubled], [ser.addOutput([1], i32)], "then", "else")
    operator(ser, "ADD", [x, x], [doubled])  # after its use
    for name, op in ("then", "ADD"), ("else", "SUB"):
        ser.addBasicBlock(name)  # in the region main
        ser.addInputTensor(doubled)
        operator(ser, op, [doubled, "seven"], [ser.addOutput([1], i32)])  # an outer constant
    assert evaluate(ser, tmp_path) == [[17]]
    run(arm_file("tosa-translate"), "--deserialize", tmp_path / "test.tosa")


def test_variable_opcodes_run(tmp_path):
    ser, f32 = ts.TosaSerializer(tmp_path), ts.DType.FP32
    step = ser.addPlaceholder([2], f32, [1, 2])
    block = ser.currRegion.currBasicBlock
    block.addTensor("state", [2], f32, data=[10, 20], variable=True, variable_name="s")
    old, new = ser.addOutput([2], f32), ser.addOutput([2], f32)
    operator(ser, "VARIABLE_READ", ["state"], [old])
    operator(ser, "ADD", [old, step], [new])
    operator(ser, "VARIABLE_WRITE", [new], ["state"])
    assert evaluate(ser, tmp_path) == [[10, 20], [11, 22]]


def old_operator(ser, name, inputs, shape, dtype, method=None, **attributes):
    attr, result = None, ser.addOutput(shape, dtype)
    if method:
        getattr(attr := v2024.TosaSerializerAttribute(), f"{method}Attribute")(**attributes)
    ser.addOperator(getattr(v2024.Op(), name), [t.name for t in inputs], result.name, attr)
    return result


@pytest.mark.parametrize("mode", list(v2024.ConstMode))
def test_old_zero_points(mode, tmp_path):
    ser, D = v2024.TosaSerializer(str(tmp_path), mode), v2024.DType
    x, w = sample((1, 2, 2, 3), np.int64), sample((4, 3), np.int64)
    bias, rows = sample((4,), np.int64), x.reshape(4, 3)
    image, matrix = ser.addPlaceholder(x.shape, D.INT8, x), ser.addPlaceholder([4, 3], D.INT8, x)
    kernel, biases = ser.addConst([4, 1, 1, 3], D.INT8, w), ser.addConst([4], D.INT32, bias)
    zps = {"input_zp": 3, "weight_zp": -5}
    conv = {"stride": [1, 1], "local_bound": False, "acc_type": D.INT32, **zps}
    operands = [image, kernel, biases], [1, 2, 2, 4], D.INT32
    old_operator(ser, "CONV2D", *operands, "Conv", pad=[0] * 4, dilation=[1, 1], **conv)
    old_operator(ser, "TRANSPOSE_CONV2D", *operands, "TransposeConv", outpad=[0] * 4, **conv)
    dense = [matrix, ser.addConst([4, 3], D.INT8, w), biases]
    old_operator(ser, "FULLY_CONNECTED", dense, [4, 4], D.INT32, "FullyConnected", **zps)
    pair = [ser.addConst([1, 4, 3], D.INT8, x), ser.addConst([1, 3, 4], D.INT8, w.T)]
    old_operator(ser, "MATMUL", pair, [1, 4, 4], D.INT32, "MatMul", A_zp=3, B_zp=-5)
    old_operator(ser, "NEGATE", [matrix], [4, 3], D.INT8, "Negate", input1_zp=3, output_zp=-5)
    pool = {"kernel": [1, 1], "stride": [2, 2], "pad": [0, 0, 0, 0], "acc_type": D.INT32}
    corner = ser.addConst([1, 1, 1, 3], D.INT8, rows[0])
    zps = {"input_zp": 3, "output_zp": -5}
    old_operator(ser, "AVG_POOL2D", [corner], [1, 1, 1, 3], D.INT8, "Pool", **pool, **zps)
    sums = (rows - 3) @ (w + 5).T
    convolved = (sums + bias).reshape(1, 2, 2, 4)
    expected = [convolved, convolved, sums + bias, sums[None], 3 - rows - 5, x[:, :1, :1] - 8]
    assert evaluate(ser, tmp_path) == [array.tolist() for array in expected]


def test_old_parameters_and_unsigned_input(tmp_path):
    ser, D = v2024.TosaSerializer(str(tmp_path)), v2024.DType
    x, table = np.array([[0, 100, 200, 254]]), np.arange(256)[::-1] - 128
    pixels = ser.addPlaceholder([1, 4], D.UINT8, x)
    scale = [pixels, ser.addConst([1], D.INT32, [1 << 30]), ser.addConst([1], D.INT8, [31])]
    flags = dict.fromkeys(["double_round", "per_channel", "output_unsigned"], False)
    flags |= {"scale32": True, "input_unsigned": True, "input_zp": 128, "output_zp": 7}
    y = old_operator(ser, "RESCALE", scale, [1, 4], D.INT8, "Rescale", **flags)
    low, high, fill = (ser.convertDataToUint8Vec(D.INT8, [n]) for n in (-10, 50, -9))
    given = {"serializer_builder": ser.builder}
    bounds = {"min_val_as_bytes": low, "max_val_as_bytes": high, **given}
    old_operator(ser, "CLAMP", [y], [1, 4], D.INT8, "Clamp", **bounds)
    padded = [y, ser.addConst([4], D.SHAPE, [0, 0, 1, 0])]
    old_operator(ser, "PAD", padded, [1, 5], D.INT8, "Pad", pad_const_val_as_bytes=fill, **given)
    old_operator(ser, "TABLE", [y], [1, 4], D.INT8, "Table", table=table)
    wide = old_operator(ser, "CAST", [y], [1, 4], D.INT32)
    old_operator(ser, "MUL", [wide, wide], [1, 4], D.INT32, "Mul", shift=2)
    old_operator(ser, "REDUCE_MAX", [y], [1, 1], D.INT8, "Axis", axis=1)
    ser.addOutputTensor(y)  # a second time, which takes another name in the file
    y = (x - 128) // 2 + 7
    expected = [y, y.clip(-10, 50), np.c_[[-9], y], table[y + 128], y, y * y + 2 >> 2, y[:, 3:], y]
    assert evaluate(ser, tmp_path) == [array.tolist() for array in expected]


def test_old_loop_in_blocks_of_one_region(tmp_path):
    ser, D = v2024.TosaSerializer(str(tmp_path)), v2024.DType
    x = ser.addPlaceholder([], D.INT32, np.int32(3))
    old_operator(ser, "WHILE_LOOP", [x], [], D.INT32, "WhileLoop", cond_graph="c", body_graph="b")
    ser.addBasicBlock("c")
    ser.addInputTensor(x)
    old_operator(ser, "GREATER", [ser.addConst([], D.INT32, [40]), x], [], D.BOOL)
    ser.startRegion("b", str(tmp_path))
    ser.addBasicBlock("b")
    ser.addInputTensor(x)
    old_operator(ser, "ADD", [x, x], [], D.INT32)
    assert evaluate(ser, tmp_path) == [48]


@pytest.mark.parametrize("code", [0, 2])
def test_old_graph_is_mended_unless_it_is_meant_to_fail(code, tmp_path):
    ser, i32 = v2024.TosaSerializer(str(tmp_path)), v2024.DType.INT32
    operands = [ser.addConst([1, 2], i32, [1, 2]), ser.addConst([2], i32, [3, 4])]
    old_operator(ser, "ADD", operands, [1, 2], i32)
    ser.setExpectedReturnCode(code, bool(code))
    (tmp_path / "test.tosa").write_bytes(ser.serialize())
    (tmp_path / "desc.json").write_text(ser.writeJson("test.tosa"))
    assert run_description(tmp_path / "desc.json").returncode == code
