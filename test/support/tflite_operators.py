"""Random .tflite files of one operator: its types, options, shapes and scales, with inputs."""

import struct
import zlib
from typing import NamedTuple

import numpy as np
import tflite_kernels as kernels
from tflite_files import Operator, Subgraph, Tensor, constant, model

from tosa_translate import Runner, load, translate

F32, I8, U8, I16, I32, I64 = "float32", "int8", "uint8", "int16", "int32", "int64"
QUANTIZED = I8, U8, I16
MOVED = F32, I8, U8, I16, I32
DYNAMIC_RANGE = "dynamic range"

GENERATORS = {}
"""By operator and type."""


class Case(NamedTuple):
    model: bytes
    samples: list
    runtimes: tuple  # the first that runs it judges
    tolerance: float  # in steps, or as a share of the largest float


def generator(operators, *types):
    def register(function):
        GENERATORS.update({(name, t): function for name in operators.split() for t in types})
        return function

    return register


class Draw:
    """A generator adds to its graph, and says what it needs of the judge."""

    def __init__(self, name, type, seed):
        self.name, self.type, self.graph, self.drawn = name, type, Subgraph(), {}
        self.rng = np.random.default_rng([zlib.crc32(f"{name} {type}".encode()), seed])
        self.is_quantized = type in QUANTIZED
        self.dtype = F32 if type == DYNAMIC_RANGE else type
        self.tolerance = {F32: 1e-5, DYNAMIC_RANGE: 1e-4}.get(type, 0)
        self.runtimes = kernels.LITERT, kernels.MICRO
        if type in (I8, I16):
            self.runtimes = self.runtimes[::-1]

    def int(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, least=1, most=4, size=6):
        return tuple(self.int(1, size) for _ in range(self.int(least, most)))

    def broadcast(self, shape):
        """One that broadcasts to it."""
        return tuple(self.pick(1, size, size) for size in shape[self.pick(0, 0, len(shape)) :])

    def scale(self, reach, dtype=None):
        """The fields of a tensor whose real numbers go about that far."""
        if (dtype := dtype or self.dtype) not in QUANTIZED:
            return {}
        scale = reach * self.rng.uniform(0.6, 1.6) / (2**15 if dtype == I16 else 2**7)
        zero_point = self.pick(-128, self.int(-128, 127), self.int(-30, 30))
        return {"scale": scale, "zero_point": {I8: zero_point, U8: zero_point + 128, I16: 0}[dtype]}

    def values(self, dtype, shape, low=None, high=None):
        if dtype == F32:
            return self.rng.uniform(-4 if low is None else low, high or 4, shape).astype(F32)
        if dtype == "bool":
            return np.asarray(self.rng.random(shape) < 0.5)
        least, most = (
            (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in QUANTIZED else (-99, 99)
        )
        ends = least if low is None else low, most if high is None else high
        return np.asarray(self.rng.integers(*ends, shape, endpoint=True), dtype)

    def input(self, shape, dtype=None, *, low=None, high=None, reach=4, like=None, **fields):
        dtype = dtype or self.dtype
        own = {"scale": like.scale, "zero_point": like.zero_point} if like else {}
        tensor = Tensor(dtype, tuple(shape), **self.scale(reach, dtype) | own | fields)
        self.graph.inputs.append(tensor)
        self.drawn[tensor] = [self.values(dtype, shape, low, high) for _ in range(3)]
        return tensor

    def operand(self, shape, dtype=None, **keywords):
        """An input, or a constant."""
        tensor = self.input(shape, dtype, **keywords)
        if not self.int(0, 2) and len(self.graph.inputs) > 1:
            tensor.data = self.drawn.pop(self.graph.inputs.pop())[0]
        return tensor

    def result(self, reach=4, dtype=None):
        return Tensor(dtype or self.dtype, **self.scale(reach, dtype))

    def weights(self, shape, axis=0, *, per_channel=None, depth=None):
        """Their products sum to about the input's size."""
        reach = 1.5 / np.sqrt(depth or np.prod(shape) / shape[axis])
        if self.type == F32:
            return constant(self.values(F32, shape, -reach, reach))
        if self.type == U8:
            return constant(self.values(U8, shape), None, reach / 128, self.int(100, 160))
        count = shape[axis] if (self.int(0, 2) if per_channel is None else per_channel) else 1
        scales = self.rng.uniform(0.5, 1.5, count) * reach / 127
        return constant(self.values(I8, shape, -127), None, scales, axis=axis)

    def bias(self, count, x, weights, dtype=None):
        if not self.is_quantized:
            return constant(self.values(F32, count, -1, 1))
        scales = np.float32(x.scale) * np.float32(weights.scale)
        values = self.rng.uniform(-1, 1, count) / scales
        return constant(values, dtype or (I64 if self.type == I16 else I32), scales)

    def state(self, shape, dtype=None, **fields):
        return Tensor(dtype or self.dtype, shape, is_variable=True, **fields)

    def activation(self):
        return self.int(0, 3)

    def add(self, inputs, result, table=None, **options):
        self.graph.add(self.name, inputs, result, table, **options)
        self.graph.outputs += result if isinstance(result, list) else [result]


def like(x):
    return Tensor(x.type, (), x.scale, x.zero_point)


def case(name, type, seed):
    """TFLite Micro needs the results' shapes. They are ours, which LiteRT then checks."""
    GENERATORS[name, type](d := Draw(name, type, seed))
    for tensor, ours in zip(d.graph.outputs, load(model(d.graph)).outputs, strict=True):
        tensor.shape = ours.shape
    samples = [list(sample) for sample in zip(*map(d.drawn.get, d.graph.inputs), strict=True)]
    return Case(model(d.graph), samples, d.runtimes, d.tolerance)


def signless(sample):
    return [x.view(x.dtype.name.lstrip("u")) for x in sample]


def our_outputs(file, samples):
    runner = Runner(file)
    return [runner.run(*signless(sample)) for sample in samples]


def difference(results, expected, tolerance=0):
    """The first one between two runs of several samples, or None."""
    for index, (outputs, wanted) in enumerate(zip(results, expected, strict=True)):
        for bits, right in zip(outputs, wanted, strict=True):
            got = bits.view(right.dtype) if right.dtype.kind == "u" else bits
            if got.shape != right.shape or (got.dtype != right.dtype and right.dtype != I64):
                return f"it is {got.dtype}{got.shape}, and not {right.dtype}{right.shape}"
            unit = abs(right[np.isfinite(right)]).max(initial=1) if right.dtype.kind == "f" else 1
            wrong = ~np.isclose(got.astype(float), right, 0, tolerance * unit, equal_nan=True)
            if wrong.any():
                counts = f"{wrong.sum()} of {wrong.size} differ in sample {index}"
                return f"{counts}: {got[wrong][:4].tolist()}, and not {right[wrong][:4].tolist()}"
    return None


def fault(case, outputs=our_outputs):
    """How our translation differs from the kernels, or None."""
    runtime, expected = kernels.judged(case.model, case.samples, case.runtimes)
    results = outputs(translate(case.model), case.samples)
    other = kernels.outputs(kernels.LITERT, case.model, case.samples[:1])
    if not isinstance(other, str) and [x.shape for x in other[0]] != [x.shape for x in results[0]]:
        return f"LiteRT has the shapes {[x.shape for x in other[0]]}"
    found = difference(results, expected, case.tolerance)
    return found and f"by {runtime}, {found}"


# Element by element

_FIXED_RESULTS = {
    "LOGISTIC": {I8: (2**-8, -128), U8: (2**-8, 0), I16: (2**-15, 0)},
    "TANH": {I8: (2**-7, 0), U8: (2**-7, 128), I16: (2**-15, 0)},
    "LOG_SOFTMAX": {I8: (2**-4, 127), U8: (2**-4, 255)},
}
_FIXED_RESULTS |= {
    "SOFTMAX": _FIXED_RESULTS["LOGISTIC"],
    "L2_NORMALIZATION": _FIXED_RESULTS["TANH"],
}


def _result(d, reach=4):
    fixed = _FIXED_RESULTS.get(d.name, {}).get(d.type)
    return Tensor(d.type, (), *fixed) if fixed else d.result(reach)


@generator("CEIL COS FLOOR NEG ROUND SIGN SIN SQUARE", F32)
@generator("NEG SIGN ZEROS_LIKE", I32)
@generator("ELU", F32, I8)
@generator("HARD_SWISH RELU_0_TO_1 RELU_N1_TO_1", F32, I8, U8)
@generator("ABS EXP", F32, I8, I16)
@generator("LOGISTIC RELU RELU6 TANH", F32, *QUANTIZED)
@generator("LOGICAL_NOT", "bool")
def _unary(d):
    if d.name == "RELU6":  # TFLite Micro ignores the result's scale
        d.runtimes = (kernels.LITERT,)
    reach = d.pick(1, 4, 4, 12, 40 if d.name in _FIXED_RESULTS else 4)
    x = d.input((3, 700), reach=reach)
    if d.name in _FIXED_RESULTS and d.type == I16 and d.int(0, 1):
        x.scale = 2.0 ** d.int(-13, -10)
    d.add([x], _result(d, reach * d.pick(1, 2)))


@generator("LOG RSQRT SQRT", F32, I8, I16)
def _of_positive(d):
    x = d.input((3, 400), low=0.01 if d.type == F32 else 1 - 128 * (d.type == I8))
    x.zero_point = -128 * (d.type == I8)
    d.add([x], d.result(8))


@generator("GELU", F32, I8, U8, I16)
def _gelu(d):
    d.add([d.input((3, 400))], d.result(), "Gelu", approximate=d.int(0, 1))
    d.tolerance += d.type == I16  # its table has the rounding errors of a formula in f32


@generator("LEAKY_RELU", F32, *QUANTIZED)
def _leaky_relu(d):
    x, alpha = d.input((3, 400)), d.pick(0.1, 0.3, 0.01, 0, 1.7, -0.4)
    if alpha < 0 and d.type == U8:
        alpha = 0.2
    d.add([x], d.pick(like(x), d.result()), "LeakyRelu", alpha=alpha)


@generator("PRELU", F32, *QUANTIZED)
def _prelu(d):
    x, (low, high) = d.input((2, 9, 7, 6)), d.pick((0, 0.9), (-0.7, 0.9), (1.1, 2), (0, 2), (-1, 2))
    slopes, dtype = (
        d.rng.uniform(low, high, d.pick((1, 1, 6), (9, 7, 6), (6,))),
        U8 if d.type == U8 else I8,
    )
    zero_point = d.int(-20, 20) * (d.type != I16) + 128 * (dtype == U8)
    alpha = constant(np.rint(slopes * 50) + zero_point, dtype, 0.02, zero_point)
    d.add([x, alpha if d.is_quantized else constant(slopes, F32)], d.pick(like(x), d.result()))


def _pair(d, shape=None, **keywords):
    shape = shape or d.pick(d.shape(), (2, 9, 8, 7))
    first = d.input(d.pick(shape, shape, d.broadcast(shape)))
    return [first, d.operand(d.pick(shape, d.broadcast(shape)), **keywords)]


@generator("ADD MUL SUB", F32, I32, *QUANTIZED)
def _arithmetic(d):
    operands = _pair(d, reach=d.pick(4, 4, 0.5, 30))
    if d.is_quantized and not d.int(0, 3):
        operands[1].scale = operands[0].scale
    d.add(operands, d.result(12), d.name.title(), activation=d.activation())
    if d.type == I32:  # TFLite Micro has no activation for it
        d.runtimes = (kernels.LITERT,)


@generator("SQUARED_DIFFERENCE", F32, I32, I8, I16)
def _squared_difference(d):
    d.add(_pair(d), d.result(30))


@generator("DIV", F32, I32, I8, U8)
@generator("FLOOR_DIV FLOOR_MOD", F32, I32)
def _division(d):
    x, y = _pair(d)
    for values in d.drawn.get(y, [y.data]):
        values[values == y.zero_point] = y.zero_point ^ 1
    if d.is_quantized:  # the kernel shifts by 32 bits or more where a quotient is near 0
        x.scale = y.scale * 16
    d.add([x, y], d.result(2), *["Div"] * (d.name == "DIV"))


@generator("POW", F32)
def _power(d):
    d.add(
        [d.input((4, 5), low=0.1), d.pick(constant(2.0), constant(0.3), d.input((4, 5)))],
        d.result(),
    )
    used = d.graph.operators[0].inputs
    d.graph.inputs = [x for x in d.graph.inputs if x in used]


@generator("MAXIMUM MINIMUM", F32, I32, *QUANTIZED)
def _extreme(d):
    x, y = _pair(d)
    y.scale, y.zero_point = x.scale, x.zero_point
    d.add([x, y], like(x))


@generator("EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL", F32, I32, I8, U8)
@generator("LOGICAL_AND LOGICAL_OR", "bool")
def _comparison(d):
    d.add(_pair(d), Tensor("bool"))


@generator("BITWISE_XOR", I32)
def _bitwise(d):
    d.add(_pair(d), d.result())


@generator("RIGHT_SHIFT", I32)
def _shift(d):
    d.add(_pair(d, low=-2, high=35), d.result())


@generator("ADD_N", F32, I8)
def _add_n(d):
    first = d.input(d.shape())
    d.add([first, *(d.input(first.shape, like=first) for _ in range(d.int(1, 3)))], d.result(20))


@generator("SELECT SELECT_V2", F32, I8, I16, I32)
def _select(d):
    shape = d.shape()
    sizes = d.pick(shape, shape[:1]) if d.name == "SELECT" else d.broadcast(shape)
    condition, x = d.input(sizes, "bool"), d.input(shape)
    d.add([condition, x, d.operand(shape, like=x)], like(x))


# Conversion


@generator("CAST", F32, I32, I8, U8, I16, "bool")
def _cast(d):
    x = d.input(d.shape(), low=0 if d.type == F32 else None, high=99 if d.type == F32 else None)
    d.add(
        [x],
        Tensor(d.pick(*{F32: (), I8: (), U8: ()}.get(d.type, ("bool",)), F32, I32, I8, U8, I16)),
    )
    d.runtimes = (kernels.LITERT,)


@generator("QUANTIZE", F32, *QUANTIZED, I32)
def _quantize(d):
    x = d.input((3, 900), low=-12 if d.type == F32 else None, high=12 if d.type == F32 else None)
    targets = {F32: QUANTIZED, I8: (*QUANTIZED, I32), U8: (I8, U8), I16: (I8, I16, I32)}
    result = d.result(4, d.pick(*targets.get(d.type, (I8, I16))))
    for tensor in x, result:
        tensor.scale = 0.01 if tensor.type == I32 else tensor.scale
    if d.type == F32:  # ties, and their neighbours
        ties = (d.values(I8, (3, 900)) + np.float32(0.5)) * np.float32(result.scale)
        d.drawn[x][:2] = ties, np.nextafter(ties, d.values(F32, ties.shape) * 1e6)
    d.add([x], result)
    d.tolerance = 0


@generator("DEQUANTIZE", *QUANTIZED)
def _dequantize(d):
    d.add([d.input(d.shape())], Tensor(F32))


@generator("FAKE_QUANT", F32)
def _fake_quant(d):
    d.add([d.input((3, 90))], d.result(), "FakeQuant", min=-d.rng.random(), max=3, num_bits=8)


# Layout


@generator("RESHAPE", *MOVED)
def _reshape(d):
    x = d.input(d.shape())
    sizes = [-1 if size == x.shape[0] and x.shape.count(size) == 1 else size for size in x.shape]
    if d.int(0, 1):
        d.add([x, constant([*sizes[::-1], 1])], like(x))
    else:
        d.add([x], like(x), "Reshape", new_shape=sizes[::-1])


@generator("SQUEEZE", F32, I8)
def _squeeze(d):
    x = d.input((1, d.int(2, 4), 1, 3))
    d.add([x], like(x), "Squeeze", squeeze_dims=d.pick([], [0], [-2], [0, 2]))


@generator("EXPAND_DIMS", F32, I8)
def _expand_dims(d):
    x = d.input(d.shape(1, 3))
    d.add([x, constant(d.int(-len(x.shape) - 1, len(x.shape)))], like(x))


@generator("TRANSPOSE", *MOVED)
def _transpose(d):
    x = d.input(d.shape(1, 5))
    d.add([x, constant(d.rng.permutation(len(x.shape)), I32)], like(x))


@generator("BROADCAST_TO", F32, I8)
def _broadcast_to(d):
    shape = d.shape()
    x = d.input(d.broadcast(shape))
    d.add([x, constant(shape)], like(x))


@generator("TILE", F32, I8, I32)
def _tile(d):
    x = d.input(d.shape())
    d.add([x, constant([d.int(1, 3) for _ in x.shape])], like(x))


@generator("REVERSE_V2", F32, I8, I16)
def _reverse(d):
    x = d.input(d.shape())
    d.add([x, constant([d.int(0, len(x.shape) - 1)])], like(x))


@generator("REVERSE_SEQUENCE", F32, I32)
def _reverse_sequence(d):
    x, (steps, batch) = d.input(d.shape(3, 3)), d.rng.permutation(3)[:2]
    lengths = d.input([x.shape[batch]], I32, low=1, high=x.shape[steps])
    d.add([x, lengths], like(x), "ReverseSequence", seq_dim=steps, batch_dim=batch)


@generator("CONCATENATION", *MOVED)
def _concatenation(d):
    x = d.input(d.shape(size=9))
    axis, parts = d.int(-len(x.shape), len(x.shape) - 1), [x]
    for _ in range(d.int(0, 3)):
        (shape := list(x.shape))[axis] = d.int(1, 9)
        parts.append(d.operand(shape, like=None if d.type == U8 else x))
    d.add(parts, d.result() if d.type == U8 else like(x), "Concatenation", axis=axis)


@generator("PACK", F32, I8, I32)
def _pack(d):
    x = d.input(d.shape(0, 3))
    parts = [x, *(d.operand(x.shape, like=x) for _ in range(d.int(0, 3)))]
    axis = d.int(-len(x.shape) - 1, len(x.shape))
    d.add(parts, like(x), "Pack", values_count=len(parts), axis=axis)


@generator("UNPACK", F32, I8, I32)
def _unpack(d):
    x = d.input(d.shape(2))
    axis = d.int(-len(x.shape), len(x.shape) - 1)
    d.add([x], [like(x) for _ in range(x.shape[axis])], "Unpack", num=x.shape[axis], axis=axis)


@generator("SPLIT SPLIT_V", F32, I8, I16)
def _split(d):
    x, axis = d.input((6, 12, 6)), constant(d.int(-3, 2))
    results = [like(x) for _ in range(3)]
    if d.name == "SPLIT":
        d.add([axis, x], results, "Split", num_splits=3)
    else:
        d.add([x, constant([2, -1, 1]), axis], results, "SplitV", num_splits=3)


@generator("PAD PADV2 MIRROR_PAD", F32, I8, U8, I16)
def _pad(d):
    x = d.input([size + 2 for size in d.shape()])
    inputs = [x, constant(d.values(I32, (len(x.shape), 2), 0, 2))]
    if d.name == "MIRROR_PAD":
        d.add(inputs, like(x), "MirrorPad", mode=d.int(0, 1))
    else:
        d.add([*inputs, d.operand((), like=x)] if d.name == "PADV2" else inputs, like(x))


@generator("DEPTH_TO_SPACE SPACE_TO_DEPTH", F32, I8)
def _blocks(d):
    size = d.int(2, 3)
    x = d.input((d.int(1, 2), size * d.int(1, 2), size * d.int(1, 3), size * size * d.int(1, 2)))
    d.add([x], like(x), d.name.title().replace("_", ""), block_size=size)


@generator("SPACE_TO_BATCH_ND", F32, I8, U8)
def _space_to_batch(d):
    block = d.shape(1, 2, 3)
    pads = d.values(I32, (len(block), 2), 0, 2)
    sizes = [step * d.int(5, 6) - sum(pair) for step, pair in zip(block, pads, strict=True)]
    x = d.input((d.int(1, 2), *sizes, d.int(1, 3)))
    d.add([x, constant(block), constant(pads)], like(x))
    d.runtimes = (kernels.LITERT,)  # TFLite Micro pads with the integer 0


@generator("BATCH_TO_SPACE_ND", F32, I8)
def _batch_to_space(d):
    block = d.shape(1, 2, 3)
    x = d.input((np.prod(block) * d.int(1, 2), *(d.int(3, 5) for _ in block), d.int(1, 3)))
    d.add([x, constant(block), constant(d.values(I32, (len(block), 2), 0, 1))], like(x))


@generator("SLICE", *MOVED)
def _slice(d):
    x = d.input([size + 2 for size in d.shape()])
    begin = d.operand([len(x.shape)], I32, low=0, high=2)
    is_known = begin.data is not None
    d.add([x, begin, constant([d.pick(1, n - 2, -1 if is_known else 1) for n in x.shape])], like(x))
    d.runtimes = (kernels.LITERT,)


@generator("STRIDED_SLICE", *MOVED)
def _strided_slice(d):
    x = d.input([size + 3 for size in d.shape()])
    entries, masks = [], dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    for axis, size in enumerate(x.shape[: d.pick(len(x.shape), d.int(1, len(x.shape)))]):
        step = d.pick(1, 1, 2, 3, -1, -2)
        ends = d.pick(0, 1, -size), d.pick(size, size + 2, -1, 3)
        entries.append((*(ends if step > 0 else (ends[1], 0)), step))
        kind = d.pick(None, None, "begin", "end", "shrink_axis", "new_axis", "ellipsis")
        if kind == "shrink_axis":
            entries[-1] = (index := d.int(-3, 2), index + 1, 1)
        if kind and not (kind in ("ellipsis", "new_axis") and masks[kind]):
            masks[kind] |= 1 << axis
    options = {f"{kind}_mask": mask for kind, mask in masks.items()}
    d.add([x, *map(constant, zip(*entries, strict=True))], like(x), "StridedSlice", **options)
    d.runtimes = (kernels.LITERT,)


@generator("DYNAMIC_UPDATE_SLICE", F32, I8, I32)
def _dynamic_update_slice(d):
    x = d.input(d.shape())
    update = d.input([d.pick(size, d.int(1, size)) for size in x.shape], like=x)
    d.add([x, update, d.operand([len(x.shape)], I32, low=-1, high=5)], like(x))


@generator("GATHER", *MOVED)
def _gather(d):
    x = d.input(d.shape())
    axis = d.int(0, len(x.shape) - 1)
    batch = d.pick(0, d.int(0, axis))
    shape = *x.shape[:batch], *d.shape(0, 2, 3)
    indices = d.operand(shape, I32, low=0, high=x.shape[axis] - 1)
    d.add([x, indices], like(x), "Gather", axis=axis - d.pick(0, len(x.shape)), batch_dims=batch)


@generator("GATHER_ND", F32, I8)
def _gather_nd(d):
    x = d.input([size + 1 for size in d.shape()])
    shape = *d.shape(1, 2, 3), d.int(1, len(x.shape))
    d.add([x, d.operand(shape, I32, low=0, high=min(x.shape) - 1)], like(x))


@generator("SCATTER_ND", F32, I32)
def _scatter_nd(d):
    shape = [size + 1 for size in d.shape()]
    rank = d.int(1, len(shape))
    updates = d.input((4, *shape[rank:]))
    indices = d.operand((4, rank), I32, low=0, high=min(shape) - 1)
    d.add([indices, updates, constant(shape)], d.result())


@generator("EMBEDDING_LOOKUP", F32, I8, DYNAMIC_RANGE)
def _embedding_lookup(d):
    table = d.weights((9, 6), per_channel=False if d.type == I8 else None)
    d.add([d.input([5], I32, low=0, high=8), table], like(table) if d.type == I8 else d.result())


@generator("ONE_HOT", F32, I32)
def _one_hot(d):
    indices = d.input(d.shape(1, 2), I32, low=-1, high=5)
    inputs = [indices, constant(5), constant(3, d.type), constant(-1, d.type)]
    d.add(inputs, d.result(), "OneHot", axis=d.int(-1, len(indices.shape)))


@generator("FILL", F32, I32)
def _fill(d):
    d.add([constant(d.shape()), d.input(())], d.result())


@generator("SHAPE RANK BROADCAST_ARGS RANGE", I32)
def _sizes(d):
    x, sizes = d.input(d.shape()), Tensor(I32)
    inputs = {
        "BROADCAST_ARGS": [constant(x.shape), constant((1, *d.broadcast(x.shape)))],
        "RANGE": list(map(constant, d.pick((1, 9, 3), (5, -2, -2), (0, 4, 1)))),
    }
    options = {3: ("B", 55), 4: {0: ("b", 2)}} if d.name == "SHAPE" else None
    d.graph.operators.append(Operator(d.name, inputs.get(d.name, [x]), [sizes], options))
    d.graph.outputs.append(sizes)


# Along axes


@generator("MEAN SUM REDUCE_MAX REDUCE_MIN", F32, I32, *QUANTIZED)
@generator("REDUCE_PROD", F32)
@generator("REDUCE_ALL REDUCE_ANY", "bool")
def _reduction(d):
    x = d.input(d.pick(d.shape(), (2, 7, 7, 16)) if d.name != "REDUCE_PROD" else d.shape(size=3))
    axes = [d.int(-len(x.shape), len(x.shape) - 1) for _ in range(d.int(1, 2))]
    result = {"MEAN": d.pick(like(x), d.result(2)), "SUM": d.result(30)}.get(d.name, like(x))
    d.add([x, constant(axes)], result, "Reducer", keep_dims=d.int(0, 1))


@generator("ARG_MAX ARG_MIN", F32, I8, U8, I32)
def _arg_extreme(d):
    x, dtype = d.input(d.shape(2, size=9)), d.pick(I32, I64)
    axis = constant(d.int(-len(x.shape), len(x.shape) - 1))
    d.add(
        [x, axis], Tensor(dtype), f"ArgM{d.name[-2:].lower()}", output_type={I32: 2, I64: 4}[dtype]
    )


@generator("TOPK_V2", F32, I8, I32)
def _top_k(d):
    x = d.input((*d.shape(0, 2), 9))
    d.add([x, constant(d.int(1, 9))], [like(x), Tensor(I32)])


@generator("CUMSUM", F32, I32, I8)
def _cumsum(d):
    x = d.input(d.shape())
    options = {"exclusive": d.int(0, 1), "reverse": d.int(0, 1)}
    d.add([x, constant(d.int(-1, len(x.shape) - 1))], d.result(20), "Cumsum", **options)


@generator("SOFTMAX", F32, *QUANTIZED)
def _softmax(d):
    x = d.input((*d.shape(0, 2, 9), d.pick(1, 2, 10, 37, 300)), reach=d.pick(1, 8, 30))
    wide = Tensor(I16, (), 2**-16, -(2**15))
    result = d.pick(wide, _result(d), _result(d)) if d.type == I8 else _result(d)
    d.add([x], result, "Softmax", beta=d.pick(1, 1, 0.4))


@generator("LOG_SOFTMAX L2_NORMALIZATION", F32, I8, U8)
def _of_rows(d):
    x = d.input((*d.shape(1, 2, 9), d.pick(1, 2, 10, 37, 300)), reach=d.pick(1, 8, 30))
    d.add([x], _result(d), *["L2Norm"] * (d.name != "LOG_SOFTMAX"))


@generator("LOCAL_RESPONSE_NORMALIZATION", F32)
def _local_response(d):
    options = {"radius": d.int(0, 3), "bias": 2, "alpha": 0.3, "beta": d.pick(0.5, 0.75)}
    d.add([d.input(d.shape(4))], d.result(), "LocalResponseNormalization", **options)
    d.runtimes = (kernels.XNNPACK,)  # the reference kernel leaves out the window's last element


# Windows and products


def _window(d, axes="hw", *, dilates=True):
    options = {f"stride_{axis}": d.pick(1, 1, 2, 3, 4) for axis in axes}
    options |= {f"dilation_{axis}": d.pick(1, 1, 2, 3) for axis in axes if dilates}
    return options | {"padding": d.int(0, 1), "activation": d.activation()}


def _image(d, channels, axes=2):
    return d.input((d.int(1, 2), *(d.int(7, 12) for _ in range(axes)), channels))


@generator("CONV_2D", F32, *QUANTIZED, DYNAMIC_RANGE)
def _convolution(d):
    groups, depth = d.pick(1, 1, 1, 2), d.int(1, 5)
    x, filters = _image(d, groups * depth), groups * d.int(1, 4)
    is_per_channel = True if groups > 1 or d.is_quantized else None
    weights = d.weights((filters, d.int(1, 3), d.int(1, 3), depth), per_channel=is_per_channel)
    bias = d.bias(filters, x, weights, d.pick(None, I32))
    d.add([x, weights, bias], d.result(), "Conv2D", **_window(d))


@generator("DEPTHWISE_CONV_2D", F32, *QUANTIZED, DYNAMIC_RANGE)
def _depthwise(d):
    x, multiplier = _image(d, d.int(1, 5)), d.pick(1, 1, 2, 3)
    filters = x.shape[-1] * multiplier
    weights = d.weights((1, d.int(1, 3), d.int(1, 3), filters), 3, per_channel=True)
    inputs = [x, weights, d.bias(filters, x, weights)]
    d.add(inputs, d.result(), "DepthwiseConv2D", depth_multiplier=multiplier, **_window(d))


@generator("CONV_3D", F32)
def _convolution_3d(d):
    x = _image(d, 2, 3)
    weights = d.weights((d.int(1, 3), d.int(1, 3), d.int(1, 3), 2, 3), 4)
    d.add([x, weights, d.bias(3, x, weights)], d.result(), "Conv3D", **_window(d, "dhw"))


@generator("TRANSPOSE_CONV", F32, *QUANTIZED, DYNAMIC_RANGE)
@generator("CONV_3D_TRANSPOSE", F32)
def _transposed(d):
    axes = "hw" if d.name == "TRANSPOSE_CONV" else "dhw"
    x, options = (
        d.input((d.int(1, 2), *d.shape(len(axes), len(axes), 5), 3)),
        _window(d, axes, dilates=False),
    )
    kernel, sizes = [d.int(1, 4) for _ in axes], []
    for axis, size, length in zip(axes, x.shape[1:], kernel, strict=False):
        stride = options[f"stride_{axis}"]
        least = (size - 1) * stride + (length if options["padding"] else 1)
        sizes.append(least + d.int(0, stride - 1))
    weights = d.weights((4, *kernel, 3) if axes == "hw" else (*kernel, 4, 3), per_channel=True)
    inputs = [constant([x.shape[0], *sizes, 4]), weights, x, *[d.bias(4, x, weights)] * d.int(0, 1)]
    d.add(inputs, d.result(), "TransposeConv" if axes == "hw" else "Conv3D", **options)


@generator("Convolution2DTransposeBias", F32)
def _mediapipe(d):
    x, kernel = _image(d, 3), d.int(2, 3)
    is_same = kernel == 2 and d.int(0, 1) and x.shape[1] % 2 == x.shape[2] % 2 == 0
    weights, result = d.weights((4, kernel, kernel, 3)), d.result()
    options = struct.pack("<3i", 1 if is_same else 2, 2, 2 if is_same else d.int(1, 2))
    d.graph.operators.append(
        Operator(d.name, [x, weights, d.bias(4, x, weights)], [result], options)
    )
    d.graph.outputs, d.runtimes = [result], (kernels.XNNPACK,)


@generator("AVERAGE_POOL_2D MAX_POOL_2D", F32, *QUANTIZED)
@generator("L2_POOL_2D", F32)
def _pool(d):
    x, sizes = _image(d, 3), {"filter_height": d.int(1, 7), "filter_width": d.int(1, 7)}
    d.add([x], like(x), "Pool2D", **sizes, **_window(d, dilates=False))


@generator("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", F32, *QUANTIZED)
def _resize(d):
    x = d.input((d.int(1, 2), d.int(1, 9), d.int(1, 9), 3))
    corners, centres = d.pick((0, 0), (0, 1), (1, 0))
    factor = d.pick(2, 4, None, None)
    sizes = [factor * (n - corners) + corners if factor else d.int(1, 20) for n in x.shape[1:3]]
    options = {"align_corners": corners, "half_pixel_centers": centres}
    d.add([x, constant(sizes)], like(x), d.name.title().replace("_", ""), **options)
    if (d.name, d.type, factor) == ("RESIZE_BILINEAR", U8, None):
        d.tolerance = 1


@generator("FULLY_CONNECTED", F32, *QUANTIZED, DYNAMIC_RANGE)
def _fully_connected(d):
    x = d.input((*d.shape(1, 2, 4), d.int(1, 40)))
    weights = d.weights((units := d.int(1, 30), x.shape[-1]))
    if d.type in (F32, I8) and np.size(weights.scale) == 1 and not d.int(0, 3):
        weights = d.input(weights.shape, reach=0.3, zero_point=0)
    bias = d.pick(None, d.bias(units, x, weights), d.bias(units, x, weights, I32))
    options = {"keep_num_dims": d.int(0, 1), "asymmetric": d.int(0, 1)}
    d.add([x, weights, bias], d.result(), "FullyConnected", activation=d.activation(), **options)


@generator("BATCH_MATMUL", F32, I8, I16, DYNAMIC_RANGE)
def _batch_matmul(d):
    batch, (rows, depth, columns) = d.shape(0, 2, 3), d.shape(3, 3, 9)
    if d.type == DYNAMIC_RANGE:  # LiteRT's kernel mixes up the scales of two batch axes
        batch = batch[:1]
    flags = {"adj_x": d.int(0, 1), "adj_y": d.int(0, 1), "asymmetric": d.int(0, 1)}
    x = d.input((*batch, *(rows, depth)[:: 1 - 2 * flags["adj_x"]]))
    shape = *d.broadcast(batch), *(depth, columns)[:: 1 - 2 * flags["adj_y"]]
    y = d.weights(shape, per_channel=False) if d.type == DYNAMIC_RANGE else d.operand(shape)
    d.add([x, y], d.result(30), "BatchMatMul", **flags)


# Layers with state


@generator("UNIDIRECTIONAL_SEQUENCE_LSTM", F32, I8, I16, DYNAMIC_RANGE)
@generator("LSTM", F32)
def _lstm(d):
    (batch, steps), depth, units = d.shape(2, 2, 4), d.int(1, 9), d.int(1, 20)
    is_sequence, time_major = d.name != "LSTM", d.int(0, 1)
    coupled, peepholes, projects, normalizes = (
        not d.is_quantized and d.int(0, 1) for _ in range(4)
    )
    normalizes = normalizes and units > 2
    size = d.int(1, 9) if projects else units
    x = d.input(
        (*((steps, batch) if time_major else (batch, steps)), depth)
        if is_sequence
        else (batch, depth)
    )

    def weights(*shape):
        return d.weights(shape, per_channel=False, depth=shape[-1])

    own, recurrent = ([weights(units, n) for _ in range(4)] for n in (depth, size))
    inputs = [x, *own, *recurrent, *(weights(units) if peepholes else None for _ in range(3))]
    inputs += [d.bias(units, x, gate) for gate in own]
    inputs += [weights(size, units), d.pick(None, d.bias(size, x, x))] if projects else [None] * 2
    hidden, memory_type = d.state((batch, size), **d.scale(1)), I16 if d.is_quantized else F32
    scale = 2.0 ** d.int(-15, -9) if d.is_quantized else None
    inputs += [hidden, d.state((batch, units), memory_type, scale=scale)]
    inputs += [constant(d.values(F32, units, -1, 1)) if normalizes else None for _ in range(4)]
    for position in (1, 5, 9, 12, 20) if coupled else ():
        inputs[position] = None
    options = {"activation": 4, "cell_clip": d.pick(0, 0.9, 10), "asymmetric": d.int(0, 1)}
    options |= {"proj_clip": d.pick(0, 0.3) * projects, "time_major": time_major}
    if not is_sequence:
        del options["time_major"]
    d.add(inputs, like(hidden), "UnidirectionalSequenceLSTM" if is_sequence else "LSTM", **options)
    if d.is_quantized:
        d.runtimes = (kernels.MICRO,)


@generator("UNIDIRECTIONAL_SEQUENCE_RNN RNN", F32, DYNAMIC_RANGE)
def _rnn(d):
    is_sequence, options = (
        d.name != "RNN",
        {"activation": d.pick(0, 1, 4), "asymmetric": d.int(0, 1)},
    )
    x = d.input((3, 3, 5) if is_sequence else (3, 5))
    own, recurrent = (d.weights((4, depth), per_channel=False) for depth in (5, 4))
    inputs = [x, own, recurrent, d.bias(4, x, own), d.state((3, 4))]
    if is_sequence:
        d.add(inputs, d.result(), "SequenceRNN", time_major=d.int(0, 1), **options)
    else:
        d.add(inputs, d.result(), "RNN", **options)


@generator("SVDF", F32, I8, DYNAMIC_RANGE)
def _svdf(d):
    batch, rank, memory, units = d.shape(4, 4, 4)
    x, filters = d.input((batch, d.int(1, 20))), rank * units
    features = d.weights((filters, x.shape[1]), per_channel=False)
    dtype = d.pick(I8, I16) if d.is_quantized else F32
    state = d.state((batch, filters * memory), dtype, **d.scale(d.pick(1, 4), dtype))
    times = d.weights((filters, memory), per_channel=False)
    if dtype == I16:
        times = constant(d.values(I16, times.shape), None, 2**-15)
    inputs = [x, features, times, d.bias(units, state, times), state]
    d.add(inputs, d.result(), "SVDF", rank=rank, activation=1, asymmetric=d.int(0, 1))
