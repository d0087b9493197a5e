"""Random ONNX nodes with their inputs: for each operator, its attributes, shapes and extremes."""

import math
from dataclasses import dataclass, field

import numpy as np
import onnx

F32, F16, I64 = np.float32, np.float16, np.int64
INTEGERS = np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64
EXTREMES = [
    0,
    -0.0,
    1,
    -1,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    1e-30,
    -1e-8,
    41,
    88,
    -88,
    1e30,
    -3e38,
    np.inf,
    -np.inf,
]

GENERATORS = {}


@dataclass
class Fixed:
    """An input that a model has as a constant."""

    array: object


@dataclass
class Node:
    op_type: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    opset: int = 21
    outputs: int = 1
    rtol: float = 2e-5
    atol: float = 2e-5

    def model(self, is_constant):
        """Its bytes, and its inputs by name. `is_constant` is asked for each that may vary."""
        names, varying, constants = [], {}, []
        for index, given in enumerate(self.inputs):
            names.append("" if given is None else f"x{index}")
            if isinstance(given, Fixed) or (given is not None and is_constant()):
                array = np.asarray(given.array if isinstance(given, Fixed) else given)
                constants.append(onnx.numpy_helper.from_array(array, names[-1]))
            elif given is not None:
                varying[names[-1]] = np.asarray(given)
        domain, _, op_type = self.op_type.rpartition(":")
        outputs = [f"y{index}" for index in range(self.outputs)]
        attributes = {name: each for name, each in self.attributes.items() if each is not None}
        graph = onnx.helper.make_graph(
            [onnx.helper.make_node(op_type, names, outputs, domain=domain, **attributes)],
            "main",
            [
                onnx.helper.make_tensor_value_info(name, code(x.dtype), x.shape)
                for name, x in varying.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in outputs],
            constants,
        )
        opsets = [
            onnx.helper.make_opsetid(*pair) for pair in (("", self.opset), ("com.microsoft", 1))
        ]
        return onnx.helper.make_model(
            graph, ir_version=10, opset_imports=opsets
        ).SerializeToString(), varying

    def __str__(self):
        arrays = (np.asarray(x.array if isinstance(x, Fixed) else x) for x in self.inputs)
        shown = [f"{x.dtype}{list(x.shape)}" if x.size > 8 else str(x.tolist()) for x in arrays]
        return f"{self.op_type}-{self.opset}({', '.join(shown)}) {self.attributes}"


def code(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def generates(*op_types):
    def register(function):
        GENERATORS.update(dict.fromkeys(op_types, function))
        return function

    return register


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def flag(self):
        return self.int(0, 1)

    def one(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def maybe(self, value):
        return self.one(value, None)

    def shape(self, least=1, most=4):
        return self.ints(1, 5, self.int(least, most))

    def axis(self, shape):
        return self.int(-len(shape), len(shape) - 1)

    def axes(self, shape):
        chosen = self.rng.permutation(len(shape))[: self.int(1, len(shape))]
        return [int(axis) - len(shape) * self.flag() for axis in chosen]

    def broadcast(self, shape):
        return [self.one(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def array(self, shape, dtype=F32, reach=None):
        if np.dtype(dtype).kind == "f":
            return np.asarray(self.rng.normal(size=shape) * (reach or 1), dtype)
        if dtype is bool:
            return np.asarray(self.rng.random(shape) < 0.5)
        limits = np.iinfo(dtype)
        low, high = max(limits.min, -(reach or 2**64)), min(limits.max, reach or 2**64)
        return np.asarray(self.rng.integers(low, high, shape, dtype, endpoint=True))

    def extreme(self, shape, dtype=F32, *, leave=(), nan=True):
        """Ordinary floats, with extreme ones among them."""
        values = [x for x in EXTREMES + [np.nan] * nan if x not in leave]
        with np.errstate(over="ignore"):
            chosen = self.rng.choice(values, shape).astype(dtype)
        return np.where(
            self.rng.random(shape) < 0.4, chosen, self.array(shape, dtype, self.one(1, 5))
        )

    def any(self, shape):
        return self.array(shape, self.one(F32, F32, F16, np.int8, np.uint8, np.int32, I64, bool))

    def indices(self, shape, size):
        return np.asarray(self.rng.integers(-size, size, shape), I64)

    def scale(self, shape=()):
        return Fixed(np.asarray(self.rng.uniform(0.01, 0.1, shape), F32))


# Elementwise

_ACTIVATIONS = {
    **dict.fromkeys(["Celu", "Elu", "LeakyRelu", "ThresholdedRelu"], ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
    "Shrink": ("bias", "lambd"),
}
_ACCURATE = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cosh Exp Floor Log Neg Reciprocal Round Sinh "
    "Softsign Sqrt"
)
_OTHERS = "Erf Gelu HardSwish IsInf IsNaN Mish Relu Sigmoid Sign Softplus Tanh"


@generates(*_ACTIVATIONS, *_ACCURATE.split(), *_OTHERS.split())
def unary(op_type, d):
    attributes = {name: d.maybe(d.one(0.3, 1.7)) for name in _ACTIVATIONS.get(op_type, ())}
    if op_type == "Gelu":
        attributes["approximate"] = d.one("none", "tanh")
    if op_type == "IsInf":
        attributes = {"detect_negative": d.flag(), "detect_positive": d.flag()}
    is_half = op_type != "Celu" and not d.int(0, 4)
    x = d.extreme(d.shape(0), F16 if is_half else F32, nan=op_type in [*_ACCURATE.split(), "IsNaN"])
    rtol, atol = (
        (2e-3, 1e-4) if is_half else (1e-5, 1e-38 if op_type in _ACCURATE.split() else 1e-6)
    )
    return Node(op_type, [x], attributes, rtol=rtol, atol=atol)


@generates("Sin", "Cos", "Tan")
def periodic(op_type, d):
    return Node(op_type, [d.array(d.shape(0), reach=d.one(1, 100))])


def _pair(d, make):
    shape = d.shape(0)
    return [make(each) for each in [shape, d.broadcast(shape)][:: d.one(1, -1)]]


@generates(
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Max",
    "Min",
    "Equal",
    "Less",
    "Greater",
    "LessOrEqual",
    "GreaterOrEqual",
    "Mod",
)
def binary(op_type, d):
    dtype = d.one(F32, F32, F32, F16, *INTEGERS)
    if dtype in (F32, F16):
        is_ordering = op_type in ("Max", "Min")
        inputs = _pair(d, lambda shape: d.extreme(shape, dtype, nan=not is_ordering))
        rtol = 0 if op_type != "Div" else 1e-6 if dtype is F32 else 1e-3
        return Node(op_type, inputs, {"fmod": 1} if op_type == "Mod" else {}, rtol=rtol, atol=1e-38)
    reach = {np.int32: 2**30 - 1, I64: d.one(9, 2**31, 2**61)}.get(dtype)
    inputs = _pair(d, lambda shape: d.array(shape, dtype, d.one(reach, 9)))
    if op_type in ("Div", "Mod"):
        inputs[1] = np.where(inputs[1] == 0, dtype(3), inputs[1])
    is_exact = dtype is not I64 or reach < 2**53  # ONNX Runtime's fmod goes through doubles
    return Node(op_type, inputs, {"fmod": d.flag() * is_exact} if op_type == "Mod" else {})


@generates("Pow")
def power(op_type, d):
    shape = d.shape(0)
    if not d.int(0, 3):
        dtype = d.one(np.int32, I64)
        return Node(op_type, [d.array(shape, dtype, 9), abs(d.array(d.broadcast(shape), dtype, 7))])
    constant = Fixed(F32(d.one(0, 1, 2, 3, -1, -2, 17, 0.5, -0.5, 1.5, -0.75)))
    x = d.extreme(shape, leave=(-np.inf, 0, 1e-30, 1e30, -3e38) if d.flag() else (-np.inf,))
    y = d.one(constant, d.extreme(d.broadcast(shape)), d.array(d.broadcast(shape), I64, 5))
    return Node(op_type, [abs(x) if d.flag() else x + F32(0), y], atol=1e-37)


@generates("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Not", "BitwiseNot")
def bitwise(op_type, d):
    dtype = d.one(*INTEGERS, np.uint64) if op_type.startswith("Bit") else bool
    return Node(
        op_type, _pair(d, lambda shape: d.array(shape, dtype))[: 1 if "Not" in op_type else 2]
    )


@generates("BitShift")
def shift(op_type, d):
    dtype, shape = d.one(np.uint8, np.uint32, np.uint64), d.shape()
    amounts = d.array(d.broadcast(shape), dtype, 8 * np.dtype(dtype).itemsize - 1)
    return Node(op_type, [d.array(shape, dtype), amounts], {"direction": d.one("LEFT", "RIGHT")})


@generates("Sum", "Mean", "PRelu", "Where", "Clip")
def several(op_type, d):
    shape = d.shape(0)
    if op_type == "Where":
        dtype = d.one(F32, np.uint8, np.int32, I64)
        return Node(
            op_type,
            [
                d.array(d.broadcast(shape), bool),
                *_pair(d, lambda _: d.array(d.broadcast(shape), dtype)),
            ],
        )
    if op_type == "Clip":
        dtype = d.one(F32, F32, np.int8, np.uint8, np.int32, I64)
        return Node(op_type, [d.array(shape, dtype), *(d.maybe(d.array([], dtype)) for _ in "ab")])
    others = 1 if op_type == "PRelu" else d.int(0, 3)
    return Node(op_type, [d.array(shape), *(d.array(d.broadcast(shape)) for _ in range(others))])


@generates("Cast")
def cast(op_type, d):
    source, target = (d.one(F32, F32, F16, bool, *INTEGERS) for _ in "ab")
    x = d.array(d.shape(0), source)
    if source in (F32, F16):
        x = x * source(30) if np.dtype(target).kind != "u" else abs(x * source(30))
        x = x * F32(1e12) if (source, target) == (F32, I64) and d.flag() else x
    return Node(op_type, [x], {"to": code(target)}, rtol=0 if target is not F16 else 1e-3, atol=0)


# Layout


@generates(
    "Transpose",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "Reshape",
    "Expand",
    "Tile",
    "Concat",
    "Shape",
    "Trilu",
)
def rearranging(op_type, d):
    x = d.any(shape := d.shape(2, 5))
    rank = len(shape)
    ones = [axis for axis, size in enumerate(shape) if size == 1]
    axis = d.axis(shape)
    others = [
        d.array(
            np.take(x, [0] * d.int(0, 3), axis).shape, x.dtype.type if x.dtype != bool else bool
        )
        for _ in range(2)
    ]
    inputs, attributes = {
        "Transpose": ([], {"perm": d.maybe(d.rng.permutation(rank).tolist())}),
        "Flatten": ([], {"axis": d.int(-rank, rank)}),
        "Squeeze": ([Fixed(I64(ones[:1]))] if ones and d.flag() else [], {}),
        "Unsqueeze": ([Fixed(I64([d.axis([*shape, 1])]))], {}),
        "Reshape": ([Fixed(I64([0, -1, shape[-1]]))], {}),
        "Expand": ([Fixed(I64([2] + [d.int(1, 3) if size == 1 else 1 for size in shape]))], {}),
        "Tile": ([Fixed(I64(d.ints(1, 3, rank)))], {}),
        "Concat": ([Fixed(each) if not each.size else each for each in others], {"axis": axis}),
        "Shape": ([], {"start": d.int(-6, 0), "end": d.maybe(d.int(1, 6) + rank)}),
        "Trilu": ([d.maybe(I64(d.int(-3, 3)))], {"upper": d.flag()}),
    }[op_type]
    return Node(op_type, [x, *inputs], attributes)


@generates("Slice")
def slices(op_type, d):
    shape = d.ints(1, 9, d.int(1, 4))
    axes = d.axes(shape)
    steps = [d.one(1, 1, 2, 3, -1, -2, 50) for _ in axes]
    starts = [d.one(0, 1, -3, -99) if step > 0 else d.one(-1, 4, 99, -99) for step in steps]
    ends = [d.one(2**63 - 1, 99, -1, 5) if step > 0 else d.one(-(2**63), -99, 0) for step in steps]
    return Node(
        op_type, [d.any(shape), *(Fixed(I64(each)) for each in (starts, ends, axes, steps))]
    )


@generates("Split")
def splits(op_type, d):
    shape, sizes = d.shape(), d.ints(1, 3, d.int(1, 3))
    axis = d.axis(shape)
    if d.flag():
        shape[axis] = sum(sizes)
        return Node(op_type, [d.any(shape)], {"axis": axis, "split": sizes}, 11, len(sizes))
    shape[axis] = 3 * len(sizes) - d.flag()
    return Node(op_type, [d.any(shape)], {"axis": axis, "num_outputs": len(sizes)}, 18, len(sizes))


@generates("Pad")
def pads(op_type, d):
    shape, mode = d.ints(3, 5, d.int(1, 4)), d.one("constant", "edge", "reflect", "wrap")
    axes, dtype = d.axes(shape), d.one(F32, np.uint8, np.int32)
    amounts = d.ints(-1 if mode in ("constant", "edge") else 0, 2, 2 * len(axes))
    inputs = [
        d.array(shape, dtype),
        Fixed(I64(amounts)),
        d.maybe(d.array([], dtype)),
        Fixed(I64(axes)),
    ]
    return Node(op_type, inputs, {"mode": mode})


@generates("DepthToSpace", "SpaceToDepth")
def shuffles(op_type, d):
    (n, c, h, w), block = d.shape(4), d.int(1, 3)
    if op_type == "SpaceToDepth":
        return Node(op_type, [d.array([n, c, h * block, w * block])], {"blocksize": block})
    return Node(
        op_type,
        [d.array([n, c * block**2, h, w])],
        {"blocksize": block, "mode": d.one("DCR", "CRD")},
    )


@generates("Gather", "GatherElements", "GatherND")
def gathers(op_type, d):
    x = d.any(shape := d.shape())
    axis = d.axis(shape)
    if op_type == "Gather":
        return Node(
            op_type, [x, d.indices(d.one(d.shape(0, 2), [60]), shape[axis])], {"axis": axis}
        )
    if op_type == "GatherElements":
        sizes = [d.int(1, size) for size in shape]
        sizes[axis] = d.int(1, 7)
        return Node(op_type, [x, d.indices(sizes, shape[axis])], {"axis": axis})
    batch = d.int(0, len(shape) - 1)
    outer = shape[:batch] + d.shape(0, 2)
    columns = [d.indices(outer, size) for size in shape[batch : d.int(batch + 1, len(shape))]]
    return Node(op_type, [x, np.stack(columns, -1)], {"batch_dims": batch})


@generates("ScatterElements", "ScatterND")
def scatters(op_type, d):
    shape, reduction = d.shape(), d.one("none", "none", "add", "mul", "max", "min")
    dtype = d.one(F32, F32, np.int32)
    x, axis = d.array(shape, dtype, 3), d.axis(shape)
    if op_type == "ScatterElements":
        sizes = [d.int(1, size) for size in shape]
        distinct = np.argsort(d.rng.random(shape), axis)[tuple(map(slice, sizes))]
        indices = distinct if reduction == "none" else d.indices(sizes, shape[axis])
        return Node(
            op_type, [x, indices, d.array(sizes, dtype, 3)], {"axis": axis, "reduction": reduction}
        )
    sizes = shape[: d.int(1, len(shape))]
    if reduction == "none" and d.flag():
        grid = [np.arange(size)[d.int(0, size - 1) :: d.int(1, 2)] for size in sizes]
        indices = np.stack(np.meshgrid(*grid, indexing="ij"), -1)
    else:
        flat = d.rng.choice(
            math.prod(sizes), d.int(1, min(math.prod(sizes), 12)), replace=reduction != "none"
        )
        indices = np.stack(np.unravel_index(flat, sizes), -1) - np.multiply(sizes, d.flag())
    updates = d.array([*indices.shape[:-1], *shape[len(sizes) :]], dtype, 3)
    return Node(op_type, [x, indices, updates], {"reduction": reduction})


@generates("OneHot", "ReverseSequence", "Compress", "EyeLike", "Range", "TensorScatter")
def positions(op_type, d):
    shape, time = d.shape(2), d.flag()
    if op_type == "OneHot":
        return Node(
            op_type,
            [d.indices(shape, 6), Fixed(I64(4)), d.array([2])],
            {"axis": d.axis([*shape, 1])},
        )
    if op_type == "ReverseSequence":
        lengths = I64(d.ints(0, shape[time], shape[1 - time]))
        return Node(op_type, [d.array(shape), lengths], {"time_axis": time, "batch_axis": 1 - time})
    if op_type == "Compress":
        return Node(
            op_type, [d.any(shape), Fixed(d.array([shape[time]], bool))], {"axis": d.maybe(time)}
        )
    if op_type == "EyeLike":
        return Node(
            op_type, [d.array(shape[:2])], {"k": d.int(-2, 2), "dtype": d.maybe(code(np.int32))}
        )
    if op_type == "Range":
        dtype, sign = d.one(F32, I64), d.one(1, -1)
        return Node(
            op_type,
            [Fixed(dtype(sign * each)) for each in (d.int(-5, 0), d.int(1, 20), d.one(1, 1.5, 3))],
        )
    mode, count = d.one("linear", "circular"), d.int(1, 3)
    starts = I64(d.ints(0, 3 if mode == "linear" else 20, shape[0]))
    arrays = [d.array([*shape[:2], size, 3]) for size in (6, count)]
    return Node(op_type, [*arrays, d.maybe(starts)], {"mode": mode}, 24)


# Reductions


@generates(
    *(
        f"Reduce{name}"
        for name in (
            "L1",
            "L2",
            "LogSum",
            "LogSumExp",
            "Max",
            "Mean",
            "Min",
            "Prod",
            "Sum",
            "SumSquare",
        )
    )
)
def reductions(op_type, d):
    shape, opset = d.shape(), d.one(11, 18)
    dtype = d.one(
        F32, F32, F16, F32 if "Log" in op_type else np.int32, F32 if "Log" in op_type else I64
    )
    x = d.array(shape, dtype, {"ReduceProd": 1, "ReduceLogSumExp": 100}.get(op_type, 9))
    x, axes = abs(x) if op_type == "ReduceLogSum" else x, d.maybe(d.axes(shape))
    attributes = {"keepdims": d.flag(), "axes": axes if opset < 18 else None}
    inputs = [x, Fixed(I64(axes))] if axes and opset >= 18 else [x]
    return Node(op_type, inputs, attributes, opset, rtol=2e-3 if dtype is F16 else 2e-5, atol=1e-4)


@generates("ArgMax", "ArgMin", "TopK", "Hardmax")
def orders(op_type, d):
    shape = d.shape() if d.int(0, 9) or op_type != "TopK" else [2100]
    dtype = F32 if op_type == "Hardmax" else d.one(F32, F32, np.int8, np.uint8, np.int32, I64)
    x, axis = d.array(shape, np.int8, d.one(2, 99)).astype(dtype), d.axis(shape)
    if op_type == "Hardmax":
        return Node(op_type, [x], {"axis": axis}, d.one(11, 13))
    x = d.extreme(shape, nan=False) if dtype is F32 and d.flag() else x
    if op_type == "TopK":
        k = Fixed(I64([d.int(1, min(shape[axis], 9))]))
        return Node(op_type, [x, k], {"axis": axis, "largest": d.flag()}, outputs=2)
    return Node(op_type, [x], {"axis": axis, "keepdims": d.flag(), "select_last_index": d.flag()})


@generates("CumSum")
def running_sums(op_type, d):
    shape = d.ints(1, 9, d.int(1, 3))
    x = d.one(
        abs(d.extreme(shape, nan=False)), d.array(shape, np.int32, 999), d.array(shape, I64, 2**50)
    )
    return Node(
        op_type, [x, Fixed(I64(d.axis(shape)))], {"exclusive": d.flag(), "reverse": d.flag()}
    )


@generates("Softmax", "LogSoftmax", "LpNormalization")
def rows(op_type, d):
    shape = d.shape()
    x = d.array(shape, reach=d.one(1, 200)) * d.one(F32(1), d.array(shape, bool))
    attributes = {"axis": d.axis(shape), "p": d.int(1, 2) if op_type.startswith("Lp") else None}
    return Node(op_type, [x], attributes, d.one(7, 11, 13), atol=1e-4)


@generates(
    "BatchNormalization",
    "InstanceNormalization",
    "GroupNormalization",
    "LayerNormalization",
    "RMSNormalization",
    "MeanVarianceNormalization",
    "LRN",
)
def normalizations(op_type, d):
    shape, epsilon = [d.int(1, 2), 6, *d.ints(3, 4, d.int(1, 3))], {"epsilon": d.maybe(0.1)}
    x, axis = d.array(shape), d.axis(shape[1:]) % (len(shape) - 1) + 1
    by_channel, by_row = [d.array([6]) for _ in range(4)], [d.array(shape[axis:]) for _ in "ab"]
    window = {
        "size": d.one(1, 3, 5),
        "alpha": d.maybe(0.5),
        "beta": d.maybe(0.6),
        "bias": d.maybe(2.0),
    }
    inputs, attributes, outputs = {
        "BatchNormalization": ([x, *by_channel[:3], abs(by_channel[3])], epsilon, 1),
        "InstanceNormalization": ([x, *by_channel[:2]], epsilon, 1),
        "GroupNormalization": (
            [x, *by_channel[:2]],
            epsilon | {"num_groups": d.one(1, 2, 3, 6)},
            1,
        ),
        "LayerNormalization": (
            [x, by_row[0], d.maybe(by_row[1])],
            epsilon | {"axis": axis},
            d.one(1, 3),
        ),
        "RMSNormalization": ([x, by_row[0]], epsilon | {"axis": axis}, 1),
        "MeanVarianceNormalization": ([x], {"axes": [0, *range(2, len(shape))]}, 1),
        "LRN": ([d.array([2, 6, 3, 2])], window, 1),
    }[op_type]
    opset = d.one(7, 9, 15) if op_type.startswith("Batch") else 23
    return Node(op_type, inputs, attributes, opset, outputs, rtol=1e-3, atol=1e-4)


# Products


def _matrices(d):
    batch, (m, k, n) = d.shape(0, 3), d.ints(1, 5, 3)
    return d.one([*d.broadcast(batch), m, k], [*batch, m, k], [k]), d.one(
        [*d.broadcast(batch), k, n], [k, n], [k]
    )


@generates("MatMul")
def products(op_type, d):
    dtype = d.one(F32, F32, F32, F16, np.int32, I64)
    tolerance = 4e-3 if dtype is F16 else 2e-5
    inputs = [d.array(shape, dtype, 1 if dtype in (F32, F16) else 9999) for shape in _matrices(d)]
    return Node(op_type, inputs, rtol=tolerance, atol=tolerance)


@generates("Gemm", "com.microsoft:FusedGemm", "com.microsoft:FusedMatMul")
def gemm(op_type, d):
    (m, k, n), swaps = d.ints(1, 5, 3), d.ints(0, 1, 2)
    inputs = [
        d.array(shape[:: -1 if swap else 1])
        for shape, swap in zip(([m, k], [k, n]), swaps, strict=True)
    ]
    attributes = {"transA": swaps[0], "transB": swaps[1], "alpha": d.maybe(-0.5)}
    if op_type.endswith("Gemm"):
        inputs, attributes["beta"] = (
            [*inputs, d.maybe(d.array(d.broadcast([m, n])))],
            d.one(None, 0.0, 3.0),
        )
    if op_type.endswith("FusedGemm"):
        attributes |= d.one(
            {"activation": "Relu"}, {"activation": "LeakyRelu", "activation_alpha": 0.2}
        )
    return Node(op_type, inputs, attributes)


@generates("Einsum")
def einsum(op_type, d):
    sizes = dict(zip("abcdE", d.ints(1, 4, 5), strict=True))
    terms = [
        "".join(d.rng.choice(list(sizes), d.int(1, 3), replace=not d.int(0, 5)))
        for _ in range(d.int(1, 3))
    ]
    letters, outer = sorted(set("".join(terms))), d.shape(0, 2)
    result = "".join(d.rng.permutation(letters)[: d.int(0, len(letters))])
    dots = "..." * bool(outer)
    equation = ",".join(dots + term for term in terms) + d.one(
        f" -> {dots}{result}", f"->{result}{dots}", ""
    )
    inputs = [d.array(outer + [sizes[letter] for letter in term]) for term in terms]
    return Node(op_type, inputs, {"equation": equation}, atol=1e-4)


@generates("Det")
def determinant(op_type, d):
    shape = d.shape(0, 2) + [d.int(1, 6)] * 2
    return Node(
        op_type, [d.array(shape) * d.one(F32(1), d.array(shape, bool))], rtol=1e-3, atol=1e-4
    )


# Windows


def _window(d, rank, *, is_pool=False):
    """The image's sizes, the kernel's, and the attributes."""
    kernel, dilations = d.ints(1, 4, rank), d.one(None, None, d.ints(1, 3, rank))
    spans = [(k - 1) * step + 1 for k, step in zip(kernel, dilations or [1] * rank, strict=True)]
    attributes = {
        "kernel_shape": kernel,
        "strides": d.maybe(d.ints(1, 3, rank)),
        "dilations": dilations,
    }
    if dilations or d.int(0, 2):  # ONNX Runtime leaves dilations out of SAME
        attributes["pads"] = d.maybe([d.int(0, k - 1 if is_pool else 4) for k in kernel * 2])
    else:
        attributes["auto_pad"] = d.one("SAME_UPPER", "SAME_LOWER", "VALID")
    return [span + d.int(0, 5) for span in spans], kernel, attributes


def _convolution(d, x_type=F32, w_type=F32):
    (image, kernel, attributes), groups = _window(d, d.one(1, 2, 2, 3)), d.one(1, 1, 2, 3)
    channels, filters = d.ints(1, 3, 2)
    x = d.array([d.int(1, 2), groups * channels, *image], x_type)
    return x, d.array([groups * filters, channels, *kernel], w_type), attributes | {"group": groups}


@generates("Conv", "com.microsoft:FusedConv")
def convolution(op_type, d):
    dtype = d.one(F32, F32, F32, F16) if op_type == "Conv" else F32
    x, w, attributes = _convolution(d, dtype, dtype)
    if op_type != "Conv":
        choices = {
            "Relu": None,
            "Tanh": None,
            "Sigmoid": None,
            "LeakyRelu": [0.2],
            "Clip": [-1.0, 2.0],
            "HardSigmoid": [0.3, 0.4],
        }
        name = d.one(*choices)
        attributes |= {"activation": name, "activation_params": choices[name]}
    tolerance = 2e-2 if dtype is F16 else 1e-4
    return Node(
        op_type, [x, w, d.maybe(d.array(len(w), dtype))], attributes, rtol=tolerance, atol=tolerance
    )


@generates("ConvTranspose")
def transposed_convolution(op_type, d):
    x, w, attributes = _convolution(d)
    rank, groups = x.ndim - 2, attributes["group"]
    strides, dilations = (attributes[name] or [1] * rank for name in ("strides", "dilations"))
    attributes["output_padding"] = d.maybe([d.int(0, stride - 1) for stride in strides])
    if not d.int(0, 3):
        whole = (
            np.subtract(x.shape[2:], 1) * strides + np.subtract(w.shape[2:], 1) * dilations + 1
        ).tolist()
        attributes |= {"output_shape": [max(size - d.int(0, 3), 1) for size in whole], "pads": None}
    w = d.array([x.shape[1], len(w) // groups, *w.shape[2:]])
    return Node(op_type, [x, w, d.maybe(d.array(w.shape[1] * groups))], attributes, atol=1e-4)


@generates("MaxPool", "AveragePool", "LpPool", "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def pools(op_type, d):
    image, _, attributes = _window(d, d.one(1, 2, 2, 3), is_pool=True)
    dtype = d.one(F32, F32, np.int8, np.uint8) if op_type == "MaxPool" else F32
    attributes = {} if "Global" in op_type else attributes | {"ceil_mode": d.flag()}
    attributes["p"] = d.maybe(d.int(1, 3)) if "Lp" in op_type else None
    attributes["count_include_pad"] = d.flag() if op_type == "AveragePool" else None
    outputs = d.int(1, 2) if op_type == "MaxPool" else 1
    attributes["storage_order"] = d.flag() if outputs == 2 else None
    return Node(op_type, [d.array([*d.ints(1, 3, 2), *image], dtype)], attributes, 19, outputs)


@generates("MaxUnpool", "Col2Im")
def scattered_windows(op_type, d):
    image, kernel, attributes = _window(d, 2)
    if op_type == "MaxUnpool":
        strides = attributes["strides"] or [1, 1]
        size = math.prod(np.subtract(image, 1) * strides + kernel)
        chosen = [
            d.rng.choice(
                size, math.prod(image), replace=strides < kernel and strides[0] < kernel[0]
            )
            + size * plane
            for plane in range(2)
        ]
        inputs = [d.array([1, 2, *image]), I64(chosen).reshape(1, 2, *image)]
        return Node(op_type, inputs, {"kernel_shape": kernel, "strides": strides})
    attributes = {
        name: attributes.get(name) or [least] * count
        for name, least, count in (("strides", 1, 2), ("dilations", 1, 2), ("pads", 0, 4))
    }
    padded = np.reshape(attributes["pads"], (2, 2)).sum(0) + image
    counts = (padded - np.subtract(kernel, 1) * attributes["dilations"] - 1) // attributes[
        "strides"
    ] + 1
    x = d.array([2, 2 * math.prod(kernel), math.prod(counts)])
    return Node(op_type, [x, Fixed(I64(image)), Fixed(I64(kernel))], attributes)


@generates("Resize", "Upsample")
def resize(op_type, d):
    mode, rank = d.one("nearest", "nearest", "linear", "linear", "cubic"), d.one(2, 2, 2, 3)
    rank = 2 if mode == "cubic" else rank
    image = d.ints(1, 9, rank)
    scales = [max(d.one(0.3, 0.5, 0.75, 1, 1.3, 2, 2, 2.25, 3, 4), 1.01 / size) for size in image]
    x = d.array(
        [*d.ints(1, 2, 2), *image],
        d.one(F32, F32, np.uint8, np.int32) if mode == "nearest" else F32,
    )
    if mode == "linear" and rank == 2 and op_type == "Resize" and not d.int(0, 5):
        inputs = [d.array(x.shape, np.uint8), None, Fixed(F32([1, 1, *scales]))]
        return Node(op_type, inputs, {"mode": mode}, 19, atol=1)
    if op_type == "Upsample" or not d.int(0, 9):
        scales = np.maximum(scales, 1 if op_type == "Upsample" else 0)
        attributes = {"mode": mode.replace("cubic", "linear")}
        return Node(
            op_type,
            [x, Fixed(F32([1, 1, *scales]))],
            attributes,
            9 if op_type == "Upsample" else 10,
        )
    transformation = d.one(
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation}
    if mode == "nearest":
        attributes["nearest_mode"] = d.one(None, "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": d.maybe(-0.5), "exclude_outside": d.flag()}
    if mode != "nearest" and transformation == "half_pixel":
        attributes["antialias"] = d.flag()
    roi = None
    if transformation == "tf_crop_and_resize":
        roi = Fixed(
            F32([0, 0, *d.rng.uniform(-0.2, 0.4, rank), 1, 1, *d.rng.uniform(0.6, 1.2, rank)])
        )
        attributes["extrapolation_value"] = 7.0
        scales = [1.5 if scale == 1 else scale for scale in scales]
    if d.flag() or roi:
        return Node(op_type, [x, roi, Fixed(F32([1, 1, *scales]))], attributes, 19)
    attributes |= {
        "axes": list(range(2, x.ndim)),
        "keep_aspect_ratio_policy": d.one(None, None, "not_larger", "not_smaller"),
    }
    return Node(op_type, [x, None, None, Fixed(I64(d.ints(1, 14, rank)))], attributes, 19)


@generates("GridSample")
def grid_sample(op_type, d):
    rank = d.one(2, 2, 3)
    attributes = {
        "mode": d.one("linear", "nearest", *["cubic"] * (rank == 2)),
        "padding_mode": d.one("zeros", "border", "reflection"),
        "align_corners": d.flag(),
    }
    return Node(
        op_type,
        [d.array([2, 3, *d.ints(2, 6, rank)]), d.array([2, *d.ints(1, 4, rank), rank])],
        attributes,
        20,
        atol=1e-4,
    )


@generates("RoiAlign", "MaxRoiPool", "AffineGrid", "DeformConv")
def regions(op_type, d):
    x, images = d.array([2, 4, 8, 9]), I64(d.ints(0, 1, 3))
    corners = d.rng.uniform(-1, 5, (3, 2))
    rois = F32(np.concatenate([corners, corners + d.rng.uniform(0.5, 6, (3, 2))], 1))
    if op_type == "AffineGrid":
        return Node(op_type, [d.array([2, 2, 3]), Fixed(I64(x.shape))], {"align_corners": d.flag()})
    if op_type == "DeformConv":
        groups, sets = d.ints(1, 2, 2)
        inputs = [
            x,
            d.array([6, 4 // groups, 2, 3]),
            d.array([2, sets * 12, 4, 8]),
            d.array([6]),
            d.maybe(d.array([2, sets * 6, 4, 8])),
        ]
        attributes = {
            "group": groups,
            "offset_group": sets,
            "strides": [2, 1],
            "pads": [1, 0, 0, 1],
        }
        return Node(op_type, inputs, attributes, 22, atol=1e-4)
    if op_type == "MaxRoiPool":
        return Node(
            op_type,
            [x, np.c_[F32(images), rois]],
            {"pooled_shape": d.ints(1, 3, 2), "spatial_scale": d.maybe(0.5)},
        )
    attributes = {
        "mode": d.one("avg", "max"),
        "output_height": d.int(1, 3),
        "output_width": d.int(1, 3),
        "sampling_ratio": d.int(0, 2),
        "spatial_scale": d.maybe(0.5),
    }
    return Node(
        op_type,
        [x, rois if attributes["sampling_ratio"] else Fixed(rois), images],
        attributes,
        d.one(10, 16),
        atol=1e-4,
    )


# Sequences


@generates("TfIdfVectorizer")
def ngrams(op_type, d):
    attributes = {
        "mode": d.one("TF", "IDF", "TFIDF"),
        "min_gram_length": d.int(1, 2),
        "max_gram_length": d.int(2, 3),
        "max_skip_count": d.int(0, 3),
        "ngram_counts": [0, 2, 6],
        "pool_int64s": [0, 2, 0, 1, 1, 1, 1, 0, 2],
        "ngram_indexes": d.rng.permutation(5).tolist(),
        "weights": d.maybe(d.array([5]).tolist()),
    }
    return Node(op_type, [abs(d.array([*d.shape(0, 1), d.int(1, 12)], np.int32, 2))], attributes)


@generates("RNN", "GRU", "LSTM")
def recurrent(op_type, d):
    (steps, batch, features, size), direction = (
        d.ints(1, 4, 4),
        d.one("forward", "reverse", "bidirectional"),
    )
    sides, gates = 1 + (direction == "bidirectional"), {"RNN": 1, "GRU": 3, "LSTM": 4}[op_type]
    attributes = {"hidden_size": size, "direction": direction, "clip": d.one(None, None, 0.7)}
    inputs = [
        d.array([steps, batch, features]),
        *(d.array([sides, gates * size, width]) for width in (features, size)),
        d.maybe(d.array([sides, 2 * gates * size])),
        d.maybe(np.int32(d.ints(1, steps, batch))),
        d.maybe(d.array([sides, batch, size])),
    ]
    if op_type == "LSTM":
        inputs += [d.maybe(d.array([sides, batch, size])), d.maybe(d.array([sides, 3 * size]))]
        attributes["input_forget"] = d.one(0, 0, 1)
    if op_type == "GRU":
        attributes["linear_before_reset"] = d.flag()
    if not d.int(0, 2):
        count = sides * {"RNN": 1, "GRU": 2, "LSTM": 3}[op_type]
        name = d.one("HardSigmoid", "Softsign", "ScaledTanh", "Sigmoid")
        attributes |= {
            "activations": [name] * count,
            "activation_alpha": [0.3] * count,
            "activation_beta": [0.6] * count,
        }
    return Node(op_type, inputs, attributes, d.one(7, 14), 2 + (op_type == "LSTM"), 1e-4, 1e-4)


@generates("DFT", "STFT")
def fourier(op_type, d):
    parts = d.int(1, 2)
    onesided = d.flag() * (parts == 1)
    if op_type == "STFT":
        length = d.int(2, 16)
        inputs = [
            d.array([2, 40, parts]),
            Fixed(I64(d.int(1, 9))),
            d.maybe(d.array([length])),
            Fixed(I64(length)),
        ]
        return Node(op_type, inputs, {"onesided": onesided}, atol=1e-3)
    shape = d.one(
        [2, *d.ints(2, 9, 2), parts], [2, *d.ints(2, 9, 2), parts], [1, d.one(1200, 2048), 1, parts]
    )
    axis, inverse = 1 if shape[0] == 1 else d.int(1, 2), d.flag() * (not onesided)
    inputs = [d.array(shape), d.maybe(Fixed(I64(d.int(2, 12)))), Fixed(I64(axis))]
    return Node(
        op_type, inputs, {"onesided": onesided, "inverse": inverse}, atol=2e-3 * shape[1] ** 0.5
    )


@generates("Attention")
def attention(op_type, d):
    (batch, heads, groups), (rows, columns, past) = d.ints(1, 2, 3), d.ints(1, 4, 3)
    past *= d.flag()
    columns = rows if past else columns  # as in a decoder
    arrays = [
        d.array([batch, heads * groups, rows, 4]),
        *(d.array([batch, heads, columns, width]) for width in (4, 6)),
    ]
    attributes = {"is_causal": d.flag(), "scale": d.maybe(0.3), "softcap": d.maybe(2.0)}
    if d.flag():
        arrays = [x.transpose(0, 2, 1, 3).reshape(batch, x.shape[2], -1) for x in arrays]
        attributes |= {"q_num_heads": heads * groups, "kv_num_heads": heads}
    mask = d.array([*d.one([], [batch, 1]), rows, past + columns], d.one(F32, bool))
    mask[..., 0] = 1
    pasts = [d.array([batch, heads, past, width]) for width in (4, 6) if past]
    attributes["qk_matmul_output_mode"] = d.one(0, 1, 3)  # in 2, ONNX Runtime has no -inf
    return Node(op_type, [*arrays, d.maybe(mask), *pasts], attributes, 23, 4 if past else 1)


@generates("RotaryEmbedding", "com.microsoft:RotaryEmbedding")
def rotary(op_type, d):
    width = d.one(4, 8)
    x, ids = d.array(d.one([2, 3, 5, 8], [2, 5, 24])), abs(d.indices([2, 5], 6))
    caches = [d.array([7, width // 2]) for _ in "ab"]
    attributes = {"interleaved": d.flag(), "num_heads": 3, "rotary_embedding_dim": width % 8}
    inputs = [x, ids, *caches] if ":" in op_type else [x, *caches, ids]
    return Node(op_type, inputs, attributes, 23)


@generates(
    *(
        f"com.microsoft:{name}"
        for name in (
            "Gelu",
            "BiasGelu",
            "FastGelu",
            "QuickGelu",
            "SkipLayerNormalization",
            "SkipSimplifiedLayerNormalization",
            "EmbedLayerNormalization",
            "Attention",
            "MultiHeadAttention",
        )
    )
)
def fused_transformer_layers(op_type, d):
    x, y, z = (d.array([2, 3, 8]) for _ in "xyz")
    gain, shift, bias = (d.array([8]) for _ in "abc")
    ids = [np.int32(d.ints(0, 4, 6)).reshape(2, 3) for _ in "ab"]
    mask = np.int32([[1, 1, d.flag()], [1, 0, 0]])
    heads = {"num_heads": 2, "unidirectional": d.flag(), "scale": d.maybe(0.2)}
    any_mask, added = d.one(None, mask, mask.sum(1, np.int32)), d.maybe(d.array([2, 2, 3, 3]))
    inputs, attributes, outputs = {
        "Gelu": ([x], {}, 1),
        "BiasGelu": ([x, bias], {}, 1),
        "FastGelu": ([x, d.maybe(bias)], {}, 1),
        "QuickGelu": ([x], {"alpha": d.maybe(1.0)}, 1),
        "SkipLayerNormalization": (
            [x, y, gain, d.maybe(shift), d.maybe(bias)],
            {"epsilon": 0.1},
            1,
        ),
        "SkipSimplifiedLayerNormalization": ([x, y, gain, d.maybe(bias)], {"epsilon": 0.1}, 1),
        "EmbedLayerNormalization": (
            [*ids, *(d.array([5, 8]) for _ in "abc"), gain, shift, d.maybe(mask)],
            {},
            2,
        ),
        "Attention": ([x, d.array([8, 24]), d.array([24]), any_mask, None, added], heads, 1),
        "MultiHeadAttention": ([x, y, z, d.maybe(d.array([24])), any_mask, added], heads, 1),
    }[op_type.partition(":")[2]]
    return Node(op_type, inputs, attributes, outputs=outputs, rtol=1e-4, atol=1e-4)


# Quantized


def _byte(d):
    return d.one(np.int8, np.uint8)


def _parameters(d, dtype, shape=()):
    return [d.scale(shape), Fixed(d.array(shape, dtype))]


@generates("QuantizeLinear", "DequantizeLinear")
def conversions(op_type, d):
    shape, dtype = d.shape(2), d.one(np.int8, np.uint8, np.int16, np.uint16)
    axis, block = d.axis(shape), d.one(0, 0, 2)
    sizes = d.one([], [shape[axis]])
    if block:
        sizes = list(shape)
        sizes[axis] = -(-shape[axis] // block)
    scale, zero_point = d.scale(sizes).array, d.array(sizes, dtype)
    x = (
        d.extreme(shape, nan=False, leave=(1e30, -3e38, np.inf, -np.inf))
        if op_type[0] == "Q"
        else d.array(shape, dtype)
    )
    return Node(
        op_type,
        [x, scale, d.one(zero_point, zero_point, None)],
        {"axis": axis, "block_size": block or None},
    )


@generates("DynamicQuantizeLinear")
def dynamic_quantization(op_type, d):
    x = d.array(d.shape(), reach=9)
    return Node(op_type, [d.one(x, x, abs(x), -abs(x), x * 0)], outputs=3, rtol=0, atol=0)


@generates(
    "MatMulInteger",
    "QLinearMatMul",
    *(
        f"com.microsoft:{name}"
        for name in ("QGemm", "MatMulIntegerToFloat", "DynamicQuantizeMatMul")
    ),
)
def integer_products(op_type, d):
    (m, k, n), a_type = d.ints(1, 6, 3), _byte(d)
    b_type = np.int8 if a_type is np.int8 else _byte(d)
    a = d.array([m, k] if "QGemm" in op_type else [*d.shape(0, 2), m, k], a_type)
    b, columns = d.array([k, n], b_type, 63), d.one([], [n])  # larger ones saturate on some CPUs
    (a_scale, a_zero), (b_scale, b_zero) = _parameters(d, a_type), _parameters(d, b_type, columns)
    quantized, result = (
        [a, a_scale, a_zero, b, b_scale, b_zero],
        [Fixed(F32(0.5)), Fixed(d.array([], a_type))],
    )
    inputs = {
        "MatMulInteger": [a, b, d.maybe(a_zero.array), d.maybe(b_zero.array)],
        "QLinearMatMul": quantized + result,
        "QGemm": [*quantized, d.maybe(d.array([n], np.int32, 999)), *result[: 2 * d.flag()]],
        "MatMulIntegerToFloat": [
            a,
            b,
            a_scale.array,
            b_scale,
            a_zero.array,
            b_zero,
            d.maybe(d.array([n])),
        ],
        "DynamicQuantizeMatMul": [d.array(a.shape), b, b_scale, b_zero, d.maybe(d.array([n]))],
    }[op_type.rpartition(":")[2]]
    return Node(op_type, inputs, atol=1e-3)


@generates("ConvInteger", "QLinearConv")
def integer_convolutions(op_type, d):
    x_type = _byte(d)
    w_type = np.int8 if x_type is np.int8 else _byte(d)
    x, w, attributes = _convolution(d, x_type, w_type)
    w //= 2  # larger ones saturate on some CPUs
    if op_type == "ConvInteger":
        return Node(
            op_type, [x, w, d.maybe(d.array([], x_type)), d.maybe(d.array([], w_type))], attributes
        )
    scales = d.scale(d.one([], [len(w)]))
    zero_points = Fixed(np.full(scales.array.shape, d.one(0, 5), w_type))
    inputs = [
        x,
        *_parameters(d, x_type),
        w,
        scales,
        zero_points,
        Fixed(F32(d.one(1e-4, 2))),
        Fixed(d.array([], x_type)),
    ]
    return Node(op_type, [*inputs, d.maybe(d.array([len(w)], np.int32, 9999))], attributes, atol=1)


@generates(
    *(
        f"com.microsoft:QLinear{name}"
        for name in (
            "Add",
            "Mul",
            "Sigmoid",
            "LeakyRelu",
            "Softmax",
            "AveragePool",
            "GlobalAveragePool",
            "Concat",
            "Where",
        )
    )
)
def quantized_functions(op_type, d):
    dtype, shape = _byte(d), d.ints(3, 5, 4)
    x, y = ([d.array(shape, dtype), *_parameters(d, dtype)] for _ in "xy")
    result, layout = _parameters(d, dtype), {"channels_last": d.flag()}
    shares = [Fixed(F32(1 / 256)), Fixed(dtype(np.iinfo(dtype).min))]
    window = {
        "kernel_shape": [2, 3],
        "strides": [2, 1],
        "pads": [1, 0, 0, 1],
        "count_include_pad": d.flag(),
    }
    inputs, attributes = {
        "Add": (x + y + result, {}),
        "Mul": (x + y + result, {}),
        "Sigmoid": (x + shares, {}),
        "LeakyRelu": (x + result, {"alpha": 0.2}),
        "Softmax": (x + shares, {"axis": d.int(1, 3), "opset": d.one(11, 13)}),
        "AveragePool": (x + result, window | layout),
        "GlobalAveragePool": (x + result, layout),
        "Concat": (result + x + y, {"axis": d.axis(shape)}),
        "Where": ([d.array(shape, bool), *x, *y, *result], {}),
    }[op_type.partition("QLinear")[2]]
    return Node(op_type, inputs, attributes, atol=1)


@generates("com.microsoft:MatMulNBits")
def packed_product(op_type, d):
    k, n, bits = d.one(32, 40, 48), d.int(1, 4), d.one(4, 8)
    blocks = -(-k // 16)
    weights, zero_points = (
        d.array([n, blocks, 2 * bits], np.uint8),
        d.array([n * -(-blocks * bits // 8)], np.uint8),
    )
    inputs = [d.array([2, k]), Fixed(weights), d.scale([n * blocks]), d.maybe(Fixed(zero_points))]
    return Node(
        op_type, inputs, {"K": k, "N": n, "bits": bits, "block_size": 16}, rtol=1e-4, atol=1e-3
    )
