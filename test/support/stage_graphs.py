"""Seeded random graphs for the stages that rewrite, each with data for its inputs."""

import random

import numpy as np

from tosa_translate import Builder, TranslationError, load
from tosa_translate.ir import packing
from tosa_translate.ir.graph import copy_graph
from tosa_translate.ops.table import constant_operator
from tosa_translate.support.data import Data
from tosa_translate.testgen.graphs import GraphCase


def operators(seed):
    """One of tosa-testgen's, where some inputs are now constants and more tensors are outputs."""
    chance = random.Random(seed)
    graph, arrays = GraphCase(("int", "int", "fp", "mixed")[seed % 4], seed).make(0)
    graph = copy_graph(graph)
    inputs = dict(zip(graph.inputs, arrays, strict=True))
    for tensor in graph.inputs[1:]:
        if chance.random() < (0.9 if tensor.type.size == 1 else 0.3):  # a loop's count is one
            tensor.data = Data.of(bytes(packing.pack(tensor.dtype, inputs.pop(tensor))))
            graph.operators.insert(0, constant_operator(tensor, graph.main.origin))
    graph.main.inputs = list(inputs)
    results = [t for op in graph.operators for t in op.outputs if not t.is_constant]
    more = chance.choices([*inputs, *results, *graph.outputs], k=chance.randint(0, 3))
    graph.main.outputs += [tensor for tensor in more if tensor.dtype != "i48"]
    return load(graph), list(inputs.values())


class _Network:
    """Each layer takes a tensor of rank 4 and gives one. Some use the draft's operators."""

    def __init__(self, seed):
        self.b, self.chance = Builder(), random.Random(seed)
        self.random = np.random.default_rng(seed)
        self.earlier = []

    def weights(self, *shape, terms=1):
        return (self.random.normal(size=shape) / np.sqrt(terms)).astype(np.float32)

    def window(self, x):
        """A kernel, and a stride and a padding that divide the input exactly."""
        kernel = [self.chance.choice((1, 2, 3, 3, 5)) for _ in "hw"]
        stride, pad = [self.chance.choice((1, 1, 1, 2, 3, 4)) for _ in "hw"], []
        for size, length, step in zip(x.shape[1:3], kernel, stride, strict=True):
            before = self.chance.choice((0, length // 2))
            pad += [before, max(length - size - before, (length - size - before) % step)]
        return kernel, {"stride": stride, "pad": pad}

    def convolution(self, x):
        (kernel, window), channels = self.window(x), self.chance.randint(1, 8)
        weights = self.weights(channels, *kernel, x.shape[3], terms=np.prod(kernel) * x.shape[3])
        return self.b.conv2d(x, weights, self.weights(channels, terms=9), **window)

    def depthwise(self, x):
        kernel, window = self.window(x)
        weights = self.weights(
            *kernel, x.shape[3], self.chance.randint(1, 2), terms=np.prod(kernel)
        )
        return self.b.depthwise_conv2d(x, weights, **window)

    def transposed(self, x):
        stride = self.chance.randint(1, 3)
        weights = self.weights(3, 3, 3, x.shape[3], terms=4 * x.shape[3])
        return self.b.transpose_conv2d(x, weights, self.weights(3), stride=(stride, stride))

    def pool(self, x):
        kernel, window = self.window(x)
        return self.chance.choice((self.b.max_pool2d, self.b.avg_pool2d))(x, kernel, **window)

    def resize(self, x):
        n, mode = self.chance.randint(2, 4), self.chance.choice(("BILINEAR", "NEAREST_NEIGHBOR"))
        edge = {"offset": (1 - n,) * 2, "border": (n - 1,) * 2}
        return self.b.resize(x, scale=(2 * n, 2) * 2, mode=mode, **edge)

    def activation(self, x):
        b = self.b
        return self.chance.choice([
            lambda: b.clamp(x, 0, self.chance.choice((6, np.inf))),
            lambda: b.mul(x, b.sigmoid(x)),
            lambda: b.tanh(x),
            lambda: b.maximum(x, b.mul(x, 0.1)),
            lambda: b.select(b.greater_equal(x, 0.0), x, b.mul(x, self.per_channel(x))),
            lambda: b.mul(x, b.cast(b.greater(x, 0.0), "f32")),
            lambda: b.abs(b.negate(x)),
        ])()  # fmt: skip

    def per_channel(self, x):
        return self.weights(1, 1, 1, x.shape[3])

    def normalization(self, x):
        return self.b.add(self.b.mul(x, self.per_channel(x)), self.per_channel(x))

    def residual(self, x):
        other = self.chance.choice([t for t in self.earlier if t.shape == x.shape])
        return self.chance.choice((self.b.add, self.b.sub, self.b.mul, self.b.minimum))(x, other)

    def concatenation(self, x):
        other = self.chance.choice([t for t in self.earlier if t.shape[:3] == x.shape[:3]])
        return self.b.concat([other, x], 3)

    def mean(self, x):
        total = self.b.reduce_sum(self.b.reduce_sum(x, 1), 2)
        mean = self.b.mul(total, 1 / (x.shape[1] * x.shape[2]))
        return self.b.mul(x, self.b.sigmoid(mean)) if self.chance.random() < 0.7 else mean

    def softmax(self, x):
        powers = self.b.exp(self.b.sub(x, self.b.reduce_max(x, 3)))
        return self.b.mul(powers, self.b.reciprocal(self.b.reduce_sum(powers, 3)))

    def linear(self, x):
        channels = x.shape[3]
        if self.chance.random() < 0.5:
            return self.b.matmul_t(x, self.weights(5, channels, terms=channels))
        return self.b.matmul(x, self.weights(1, channels, 4, terms=channels))

    def attention(self, x):
        return self.b.matmul(self.softmax(self.b.mul(self.b.matmul_t(x, x), 0.2)), x)

    def layout(self, x):
        b, (n, h, w, c) = self.b, x.shape
        return self.chance.choice([
            lambda: b.transpose(x, [0, *self.chance.sample((1, 2, 3), 3)]),
            lambda: b.reshape(x, (n, w, h, c)),
            lambda: b.pad(x, (0, 0, 1, 1, 0, 2, 0, 0)),
            lambda: b.slice(x, (0, h // 2, 0, 0), (n, h - h // 2, w, c)),
            lambda: b.reverse(x, self.chance.randint(1, 3)),
            lambda: b.tile(x, (1, 1, 1, 2)),
        ])()  # fmt: skip


_LAYERS = [
    *("convolution", "activation") * 3,
    *("residual", "layout") * 2,
    *("depthwise", "transposed", "pool", "resize", "normalization", "concatenation", "mean"),
    *("softmax", "linear", "attention"),
]


def network(seed):
    """A small float network, such as people quantize."""
    net = _Network(seed)
    shape = net.chance.choice((1, 1, 2)), *(net.chance.randint(2, 9) for _ in "hwc")
    net.earlier.append(net.b.input("f32", shape))
    depth = net.chance.randint(3, 10)
    while len(net.earlier) < depth:
        try:
            x = getattr(net, net.chance.choice(_LAYERS))(net.earlier[-1])
        except TranslationError:  # such as a pool whose padding is as long as its kernel
            continue
        if x.type.size <= 4096:
            net.earlier.append(x)
    outputs = [net.earlier[-1], *net.chance.choices(net.earlier, k=net.chance.choice((0, 0, 1, 2)))]
    return load(net.b.build(*outputs)), [net.weights(*shape)]


def quantized_network(seed):
    """Such a network in integers, with inputs from the whole range of their type."""
    graph, inputs = network(seed)
    kind = "int16" if seed % 3 == 0 else "int8"
    graph = load(graph, legalize=True, quantize=kind, calibration=[tuple(inputs)], integer_io=True)
    chance = np.random.default_rng(seed)
    return graph, [
        chance.integers(*t.dtype.range, t.shape).astype(t.dtype.numpy)
        if t.dtype.category == "int"
        else array
        for t, array in zip(graph.inputs, inputs, strict=True)
    ]


KINDS = operators, network, quantized_network
