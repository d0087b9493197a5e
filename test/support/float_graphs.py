"""Small float computations, one for each way in which a layer can be quantized.

Each is `(shapes of the inputs, function(n, *inputs))`, where `n` is a `Network`.
"""

import numpy as np

from tosa_translate import Builder
from tosa_translate.interpreter import Interpreter


class Network(Builder):
    """With `quantized`, the weights are dequantized integers, as in a model with scales."""

    def __init__(self, seed=0, quantized=False):
        super().__init__()
        self.random, self.quantized = np.random.default_rng(seed), quantized

    def weights(self, *shape, axis=None):
        """With one scale, or one for each position along `axis`."""
        sizes = [n if i == axis else 1 for i, n in enumerate(shape)]
        steps = np.exp(self.random.uniform(-7, -5.5, sizes)).astype(np.float32)
        integers = self.random.integers(-127, 128, shape, np.int8)
        if not self.quantized:
            return self.const(integers * steps)
        return self.mul(self.cast(self.const(integers), "f32"), steps)

    def numbers(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def dequantize(self, q, scale, zero_point):
        return self.mul(self.cast(self.sub(self.cast(q, "i32"), zero_point), "f32"), scale)

    def quantize(self, x, dtype, scale, zero_point):
        limits = np.iinfo(dtype)
        shifted = self.add(self.mul(x, 1 / scale), float(zero_point))
        return self.cast(self.clamp(shifted, limits.min, limits.max), dtype)

    def linear(self, x, outputs):
        return self.add(
            self.matmul(x, self.weights(1, x.shape[-1], outputs, axis=2)), self.numbers(outputs)
        )

    def conv(self, x, outputs, size=3, **keywords):
        weights = self.weights(outputs, size, size, x.shape[-1], axis=0)
        return self.conv2d(x, weights, self.numbers(outputs), pad=(size // 2,) * 4, **keywords)

    def relu(self, x):
        return self.clamp(x, 0, np.inf)

    def mean(self, x, *axes):
        length = np.prod([x.shape[axis] for axis in axes])
        for axis in axes:
            x = self.reduce_sum(x, axis)
        return self.mul(x, 1 / length)

    def softmax(self, x, axis):
        powers = self.exp(self.sub(x, self.reduce_max(x, axis)))
        return self.mul(powers, self.reciprocal(self.reduce_sum(powers, axis)))

    def rms_norm(self, x, *axes):
        return self.mul(x, self.rsqrt(self.add(self.mean(self.mul(x, x), *axes), 1e-5)))

    def layer_norm(self, x, *axes):
        return self.rms_norm(self.sub(x, self.mean(x, *axes)), *axes)

    def gelu(self, x):
        return self.mul(x, self.mul(self.add(self.erf(self.mul(x, 0.5**0.5)), 1), 0.5))


def _spelt_out_norm(n, x):
    """As ONNX has it before opset 17."""
    centred = n.sub(x, n.mean(x, 2))
    variance = n.mean(n.pow(centred, 2.0), 2)
    return n.mul(n.reciprocal(n.pow(n.add(variance, 1e-5), 0.5)), centred)


def _unit_length(n, x):
    length = n.clamp(n.pow(n.reduce_sum(n.pow(n.abs(x), 2.0), 2), 0.5), 1e-12, np.inf)
    return n.mul(x, n.reciprocal(n.tile(length, (1, 1, x.shape[2]))))


IMAGE, ROWS = (1, 7, 7, 6), (2, 5, 12)
SEQUENCE = (1, 5, 12)
_MASK = np.tril(np.ones((1, 5, 12), bool), 3)

# The integer result is the correctly rounded one, or its neighbour.
EXACT = {
    "conv2d": ([IMAGE], lambda n, x: n.conv(x, 5, stride=(2, 2))),
    "conv2d_relu6": ([IMAGE], lambda n, x: n.clamp(n.conv(x, 5), 0, 6)),
    "conv3d": (
        [(1, 3, 4, 4, 2)],
        lambda n, x: n.conv3d(x, n.weights(3, 2, 2, 2, 2, axis=0), n.numbers(3)),
    ),
    "depthwise_conv2d": (
        [IMAGE],
        lambda n, x: n.depthwise_conv2d(
            x, n.weights(3, 3, 6, 2, axis=2), n.numbers(12), dilation=(2, 1)
        ),
    ),
    "transpose_conv2d": (
        [IMAGE],
        lambda n, x: n.transpose_conv2d(
            x, n.weights(4, 3, 3, 6, axis=0), n.numbers(4), stride=(2, 2)
        ),
    ),
    "linear": ([SEQUENCE], lambda n, x: n.linear(x, 7)),
    "weights_times_input": ([SEQUENCE], lambda n, x: n.matmul(n.weights(1, 3, 5, axis=1), x)),
    "batch_of_weights": ([ROWS], lambda n, x: n.matmul(x, n.weights(2, 12, 3))),
    "matmul": ([ROWS, (2, 12, 3)], lambda n, a, b: n.matmul(a, b)),
    "add": ([ROWS, ROWS], lambda n, a, b: n.add(a, b)),
    "add_constant": ([ROWS], lambda n, x: n.add(x, n.weights(*ROWS))),
    "sub": ([ROWS, (2, 1, 12)], lambda n, a, b: n.sub(b, a)),
    "mul": ([ROWS, (2, 5, 1)], lambda n, a, b: n.mul(a, b)),
    "mul_constant": ([ROWS], lambda n, x: n.mul(x, n.weights(1, 5, 1))),
    "scale": ([ROWS], lambda n, x: n.mul(x, 0.37)),
    "batch_norm": ([IMAGE], lambda n, x: n.add(n.mul(x, n.numbers(6)), n.numbers(6))),
    "maximum": ([ROWS, ROWS], lambda n, a, b: n.maximum(a, b)),
    "minimum": ([ROWS], lambda n, x: n.minimum(x, n.numbers(12))),
    "clamp": ([ROWS], lambda n, x: n.clamp(x, 0, np.inf)),
    "max_pool2d": ([IMAGE], lambda n, x: n.max_pool2d(x, (3, 3), stride=(2, 2), pad=(1, 1, 1, 1))),
    "mean": ([ROWS], lambda n, x: n.mean(x, 1)),
    "sum": ([IMAGE], lambda n, x: n.reduce_sum(n.reduce_sum(x, 1), 3)),
    "reduce_max": ([ROWS], lambda n, x: n.reduce_max(x, 1)),
    "reduce_min": ([ROWS], lambda n, x: n.reduce_min(x, 2)),
    "concat": ([ROWS, ROWS], lambda n, a, b: n.concat([a, b, n.numbers(2, 1, 12)], 1)),
    "pad": ([ROWS], lambda n, x: n.pad(x, (0, 0, 1, 2, 3, 0), pad_const=1.5)),
    "layout": (
        [ROWS],
        lambda n, x: n.tile(
            n.reverse(n.slice(n.transpose(x, (2, 0, 1)), (1, 0, 2), (4, 2, 3)), 0), (1, 2, 1)
        ),
    ),
    "nearest": ([IMAGE], lambda n, x: n.resize(x, (4, 2, 4, 2), offset=(-1, -1), border=(1, 1))),
    "bilinear": (
        [IMAGE],
        lambda n, x: n.resize(x, (4, 2, 4, 2), offset=(-1, -1), border=(1, 1), mode="BILINEAR"),
    ),
    "gather": ([ROWS], lambda n, x: n.gather(x, np.array([[4, 0, 0], [1, 3, 2]], np.int32))),
    "scatter": (
        [ROWS, (2, 2, 12)],
        lambda n, a, b: n.scatter(a, np.array([[4, 0], [1, 3]], np.int32), b),
    ),
    "fill": ([SEQUENCE], lambda n, x: n.select(_MASK, x, -1.0)),
}

# The same for int8. With int16, a table interpolates, or an intermediate has 16 bits too.
SMOOTH = {
    "avg_pool2d": ([IMAGE], lambda n, x: n.avg_pool2d(x, (3, 3), pad=(1, 1, 1, 1))),
    "global_pool": ([IMAGE], lambda n, x: n.avg_pool2d(x, (7, 7))),
    "large_global_pool": ([(1, 70, 2, 3)], lambda n, x: n.avg_pool2d(x, (70, 2))),
    "sigmoid": ([ROWS], lambda n, x: n.sigmoid(x)),
    "tanh": ([ROWS], lambda n, x: n.tanh(x)),
    "gelu": ([ROWS], lambda n, x: n.gelu(x)),
    "silu": ([ROWS], lambda n, x: n.mul(x, n.sigmoid(x))),
    "hardswish": ([ROWS], lambda n, x: n.mul(n.mul(x, n.clamp(n.add(x, 3), 0, 6)), 1 / 6)),
    "leaky_relu": ([ROWS], lambda n, x: n.select(n.greater(x, 0), x, n.mul(x, 0.1))),
    "softplus": ([ROWS], lambda n, x: n.log(n.add(n.exp(x), 1))),
    "negate": ([ROWS], lambda n, x: n.negate(x)),
    "square": ([ROWS], lambda n, x: n.pow(x, 2.0)),
    "prelu": (
        [ROWS],
        lambda n, x: n.select(n.greater(x, 0), x, n.mul(x, n.numbers(12).clip(-1, 1))),
    ),
    "softmax": ([ROWS], lambda n, x: n.softmax(x, 2)),
    "softmax_across": ([IMAGE], lambda n, x: n.softmax(x, 1)),
    "long_softmax": ([(2, 1000)], lambda n, x: n.softmax(x, 1)),
    "layer_norm": ([ROWS], lambda n, x: n.layer_norm(x, 2)),
    "layer_norm_affine": (
        [ROWS],
        lambda n, x: n.add(n.mul(n.layer_norm(x, 2), n.numbers(12)), n.numbers(12)),
    ),
    "spelt_out_norm": ([ROWS], _spelt_out_norm),
    "instance_norm": ([IMAGE], lambda n, x: n.layer_norm(x, 1, 2)),
    "group_norm": ([(1, 4, 3, 49)], lambda n, x: n.layer_norm(x, 2, 3)),
    "rms_norm": ([ROWS], lambda n, x: n.rms_norm(x, 2)),
    "unit_length": ([ROWS], _unit_length),
}


def _attention(n, x, mask):
    scores = n.mul(n.matmul(n.linear(x, 4), n.transpose(n.linear(x, 4), (0, 2, 1))), 0.5)
    return n.matmul(n.softmax(mask(scores), 2), n.linear(x, 4))


def _gates(n, x):
    both = n.linear(x, 8)
    a, b = (n.slice(both, (0, 0, start), (1, 5, 4)) for start in (0, 4))
    return n.mul(n.tanh(a), n.sigmoid(b))


def _residual(n, x):
    x = n.relu(n.conv(x, 8))
    x = n.relu(n.add(x, n.conv(n.clamp(n.conv(x, 8), 0, 6), 8)))
    gate = n.sigmoid(n.conv(n.avg_pool2d(x, (7, 7)), 8, 1))
    return n.conv(n.max_pool2d(n.mul(x, gate), (3, 3), stride=(2, 2)), 4, 1)


def _loop(n, x):
    weights = n.weights(1, 12, 12)
    start = [n.const([0], "i32"), x]
    return n.while_loop(
        lambda i, h: n.greater(3, i),
        lambda i, h: (n.add(i, 1), n.tanh(n.matmul(h, weights))),
        start,
    )[1]


def _log_softmax(n, x):
    shifted = n.sub(x, n.reduce_max(x, 2))
    return n.sub(shifted, n.log(n.reduce_sum(n.exp(shifted), 2)))


_CAUSAL = np.tril(np.ones((1, 5, 5), bool))

# Several layers each, with ranges from calibration.
COMPOSED = {
    "residual": ([IMAGE], _residual),
    "gates": ([SEQUENCE], _gates),
    "norm_then_linears": (
        [SEQUENCE],
        lambda n, x: n.add(n.linear(y := SMOOTH["layer_norm_affine"][1](n, x), 3), n.linear(y, 3)),
    ),
    "filled_attention": (
        [SEQUENCE],
        lambda n, x: _attention(n, x, lambda s: n.select(_CAUSAL, s, -np.inf)),
    ),
    "added_mask_attention": (
        [SEQUENCE],
        lambda n, x: _attention(
            n, x, lambda s: n.add(s, np.where(_CAUSAL, 0, -3e38).astype(np.float32))
        ),
    ),
    "log_softmax": ([ROWS], _log_softmax),
    "log_of_softmax": ([ROWS], lambda n, x: n.log(n.softmax(n.mul(x, 5), 2))),
    "log_of_energy": ([ROWS], lambda n, x: n.log(n.add(n.reduce_sum(n.mul(x, x), 2), 1e-6))),
    "magnitude": ([ROWS, ROWS], lambda n, a, b: n.pow(n.add(n.mul(a, a), n.mul(b, b)), 0.5)),
    "root_mean_square": ([ROWS], lambda n, x: n.pow(n.mean(n.mul(x, x), 1, 2), 0.5)),
    "pool_then_relu": ([IMAGE], lambda n, x: n.relu(n.avg_pool2d(n.conv(x, 4), (2, 2)))),
    "pool_then_tanh": ([IMAGE], lambda n, x: n.tanh(n.avg_pool2d(n.mul(x, 3), (2, 2)))),
    "long_kernel": (
        [(1, 1, 1200, 1)],
        lambda n, x: n.conv2d(x, n.weights(4, 1, 1100, 1), stride=(1, 4)),
    ),
    "root": ([ROWS], lambda n, x: n.pow(n.abs(x), 0.5)),
    "division": ([ROWS, ROWS], lambda n, a, b: n.mul(a, n.reciprocal(n.add(n.abs(b), 0.5)))),
    "power": ([ROWS, ROWS], lambda n, a, b: n.pow(n.add(n.sigmoid(a), 0.5), n.tanh(b))),
    "product": ([ROWS], lambda n, x: n.reduce_product(n.add(n.mul(x, 0.1), 1), 1)),
    "steep_prelu": (
        [ROWS],
        lambda n, x: n.select(n.greater(0, x), n.mul(x, np.linspace(-1, 2, 12)), x),
    ),
    "choice": ([ROWS, ROWS], lambda n, a, b: n.select(n.greater_equal(a, b), n.tanh(a), n.tanh(b))),
    "varying_weights": ([IMAGE, (2, 3, 3, 6)], lambda n, x, w: n.conv2d(x, w, n.numbers(2))),
    "counted_loop": ([SEQUENCE], _loop),
    "half_precision": ([ROWS], lambda n, x: n.cast(n.tanh(n.cast(x, "f16")), "f32")),
}


def float_graph(case, seed=0):
    shapes, function = case
    n = Network(seed)
    return n.build(function(n, *(n.input("f32", shape) for shape in shapes)))


def normal_samples(graph, count, seed=0):
    """As the arrays of an .npz file."""
    random = np.random.default_rng(seed)
    shapes = [(count, *tensor.shape) for tensor in graph.inputs]
    return {f"in{i}": random.normal(size=s).astype(np.float32) for i, s in enumerate(shapes)}


def outputs_for(graph, samples):
    """Stacked, for each output."""
    interpreter = Interpreter(graph)
    results = [interpreter.run(list(row)) for row in zip(*samples.values(), strict=True)]
    return [np.stack(each) for each in zip(*results, strict=True)]


def decibels(expected, actual):
    expected = np.asarray(expected, np.float64)
    return 10 * np.log10(np.square(expected).sum() / (np.square(actual - expected).sum() + 1e-300))
