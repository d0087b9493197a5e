"""Random graphs that are rich in what the optimizer looks for, and in near misses of it.

Every graph has a defined result for its inputs. Floats stay small, and no operator with a jump in
it sees a value that fast math may round differently, so outputs can be compared with a tolerance.
"""

import math

import numpy as np

from tosa_translate import Builder

MOST_ELEMENTS = 2000
NUMPY_TYPES = {"f32": np.float32, "i8": np.int8, "i32": np.int32}


def random_graph(seed):
    """The graph, and an array for each input."""
    maker = GraphMaker(seed)
    maker.grow(maker.rng.integers(4, 22))
    return maker.finish(), maker.arrays


class GraphMaker:
    """A motif takes a tensor and gives another, or None if it does not suit that tensor."""

    def __init__(self, seed):
        self.rng, self.b = np.random.default_rng(seed), Builder()
        self.dtype = self.pick(["f32", "f32", "f32", "i8", "i8", "i32"])
        self.arrays, self.pool, self.depth = [], [], 0
        rank = self.pick([4, 4, 4, 4, 3, 3, 2, 5])
        self.pool.append(self.input([self.pick([1, 1, 2]), *self.sizes(rank - 1)]))
        self.first = self.pool[0]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def sizes(self, count):
        return [self.pick([1, 2, 3, 4, 4, 6]) for _ in range(count)]

    def values(self, shape, dtype=None):
        dtype = dtype or self.dtype
        if dtype == "f32":
            return self.rng.uniform(-1.5, 1.5, shape).astype(np.float32)
        return self.rng.integers(-128, 128, shape).astype(NUMPY_TYPES[dtype])

    def input(self, shape):
        self.arrays.append(self.values(shape))
        return self.b.input(self.dtype, tuple(shape))

    def grow(self, steps):
        for _ in range(steps):
            x = self.pool[-1] if self.chance(0.8) else self.pick(self.pool)
            y = next(filter(None, (self.pick(MOTIFS)(self, x) for _ in range(20))), x)
            if math.prod(y.shape) <= MOST_ELEMENTS:
                self.pool.append(y)

    def finish(self):
        others = [self.pick(self.pool) for _ in range(self.pick([0, 0, 0, 1, 2]))]
        if self.chance(0.2) and self.first.dtype != "i32":
            x = self.transpose(self.first)
            others.append(self.b.argmax(x, axis=self.axis(x)))
        return self.b.build(self.pool[-1], *others)

    def axis(self, x):
        return int(self.rng.integers(len(x.shape)))

    def broadcast_shape(self, x):
        """Of a scalar, of one axis, or of any of the axes."""
        kept = self.pick([[], [self.axis(x)], [len(x.shape) - 1], None])
        keeps = [self.chance(0.6) if kept is None else a in kept for a in range(len(x.shape))]
        return [size if keep else 1 for size, keep in zip(x.shape, keeps, strict=True)]

    def constant(self, shape, dtype=None):
        """A constant, or a small graph of them."""
        b, dtype, style = self.b, dtype or self.dtype, self.rng.integers(9)
        if style == 0:
            back = self.rng.permutation(len(shape)).tolist()
            stored = self.values([shape[back.index(axis)] for axis in range(len(shape))], dtype)
            return b.transpose(b.const(stored), perms=back)
        if style == 1:
            return b.reshape(b.const(self.values([math.prod(shape)], dtype)), shape)
        if style == 2:
            return b.tile(b.const(self.values([1] * len(shape), dtype)), shape)
        if style == 3 and dtype == "f32":
            return b.rsqrt(b.add(b.abs(b.const(self.values(shape, dtype))), 1.0))
        if style == 4 and dtype == "f32":
            return b.mul(b.cast(b.const(self.values(shape, "i8")), "f32"), 0.01)
        if style == 5:
            return b.const(np.full(shape, self.pick([0, 1, -1]), NUMPY_TYPES[dtype]))
        return b.const(self.values(shape, dtype))

    def partner(self, x):
        """Another tensor that broadcasts against `x`."""
        for other in self.rng.permutation(len(self.pool)):
            y = self.pool[other]
            if y is not x and sorted(y.shape) == sorted(x.shape):
                axes = list(range(len(y.shape)))
                perms = [axes.pop([y.shape[a] for a in axes].index(size)) for size in x.shape]
                return y if y.shape == x.shape else self.b.transpose(y, perms=perms)
        if self.chance(0.3) and not self.depth:
            return self.input(self.broadcast_shape(x))
        return self.constant(self.broadcast_shape(x))

    def bounded(self, x):
        """Keeps the numbers small. It returns to the graph's own type."""
        if self.dtype == "f32":
            return self.b.tanh(x) if self.chance(0.2) else x
        if self.dtype == "i32":
            return self.b.minimum(self.b.maximum(x, -1000), 1000)
        channels = x.shape[-1] if self.chance(0.5) else 1
        multiplier = self.rng.integers(1 << 29, 1 << 30, channels).tolist()
        return self.b.rescale(
            x,
            multiplier=multiplier,
            shift=[self.pick([31, 37])] * channels,
            per_channel=channels > 1,
            output_type="i8",
        )

    def widened(self, x):
        return self.b.cast(x, "i32") if x.dtype == "i8" else x

    # Motifs

    def transpose(self, x):
        return self.b.transpose(x, perms=self.rng.permutation(len(x.shape)).tolist())

    def reshape(self, x):
        shape, axis, style = list(x.shape), self.axis(x), self.rng.integers(5)
        if style == 0 and len(shape) < 5:
            shape.insert(axis, 1)
        elif style == 1 and len(shape) > 1:
            shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
        elif style == 2 and shape[axis] % 2 == 0 and len(shape) < 5:
            shape[axis : axis + 1] = self.rng.permutation([2, shape[axis] // 2]).tolist()
        elif style == 3:
            shape = self.rng.permutation(shape).tolist()
        elif len(shape) < 4:
            shape = [1] * (4 - len(shape)) + shape
        return self.b.reshape(x, shape)

    def inner(self, x):
        """A few operators that work in any layout."""
        self.pool.append(x)
        for _ in range(self.rng.integers(1, 4)):
            x = self.pick(ANY_LAYOUT)(self, x) or x
            if math.prod(x.shape) > MOST_ELEMENTS:
                break
        return x

    def between_transposes(self, x):
        perms = self.rng.permutation(len(x.shape))
        y = self.inner(self.b.transpose(x, perms=perms.tolist()))
        return self.b.transpose(y, perms=np.argsort(perms).tolist())

    def between_reshapes(self, x):
        y = self.inner(self.reshape(x))
        return self.b.reshape(y, x.shape) if math.prod(y.shape) == math.prod(x.shape) else y

    def unary(self, x):
        kinds = {"f32": "abs negate tanh sigmoid", "i8": "negate bitwise_not", "i32": "abs negate"}
        apply = getattr(self.b, self.pick([*kinds[self.dtype].split(), "identity"]))
        if self.dtype == "i8" and self.chance(0.3):
            return self.b.table(x, self.values([256]))
        return apply(apply(x)) if self.chance(0.3) else apply(x)

    def binary(self, x):
        operands = [self.widened(x), self.widened(self.pick([self.partner(x)] * 5 + [x]))]
        apply = getattr(self.b, self.pick(["add", "sub", "mul", "maximum", "minimum"]))
        operands = operands[:: self.pick([1, -1])]
        if self.chance(0.15):  # the same twice, but for the order
            return self.bounded(self.b.add(apply(*operands), apply(*operands[::-1])))
        return self.bounded(apply(*operands))

    def scale_and_shift(self, x):
        if self.dtype == "i8":
            return None
        shape = self.broadcast_shape(x)
        for _ in range(self.rng.integers(1, 5)):
            shape = self.broadcast_shape(x) if self.chance(0.2) else shape
            operands = [x, self.constant(shape)][:: self.pick([1, 1, -1])]
            x = getattr(self.b, self.pick(["add", "sub", "mul"]))(*operands)
            x = self.bounded(x) if self.dtype == "i32" else x
        return x

    def bounds(self, x):
        for _ in range(self.rng.integers(1, 4)):
            low, high = sorted(self.values([2]).tolist())
            kinds = {"f32": [0, 1, 2], "i8": [0], "i32": [1, 2]}[self.dtype]
            if (kind := self.pick(kinds)) == 0:
                x = self.b.clamp(x, min_val=low, max_val=high)
            else:
                x = self.b.maximum(x, low) if kind == 1 else self.b.minimum(high, x)
        return x

    def select(self, x):
        if self.chance(0.5):
            condition = self.b.const(self.rng.random(self.broadcast_shape(x)) < 0.5)
            return self.b.select(condition, x, self.partner(x))
        y = self.partner(x)
        is_less = self.b.logical_not(self.b.greater(self.widened(x), self.widened(y)))
        return self.b.select(is_less, x, y)  # continuous, as it is the minimum

    def casts(self, x):
        middle = {"i8": ["i16", "i32", "f32", "f16"], "i32": ["i8", "i16", "f32"]}.get(self.dtype)
        if not middle:
            return None
        y = self.b.cast(x, self.pick(middle))
        other = self.pick(["i8", "i16", "i32"])
        y = self.b.cast(y, other) if other != y.dtype else y
        return self.b.cast(y, self.dtype) if y.dtype != self.dtype else y

    def reduce(self, x):
        if self.chance(0.5) and self.dtype != "i8":
            return self.bounded(self.b.reduce_sum(x, axis=self.axis(x)))
        return self.pick([self.b.reduce_max, self.b.reduce_min])(x, axis=self.axis(x))

    def pad(self, x):
        for _ in range(self.pick([1, 1, 2])):
            padding = [self.pick([0, 0, 0, 1, 2]) for _ in range(2 * len(x.shape))]
            x = self.b.pad(x, padding, pad_const=self.pick([0, 0, 1]))
        return self.slice(x) if self.chance(0.4) else x

    def slice(self, x):
        for _ in range(self.pick([1, 1, 2])):
            start = [int(self.rng.integers(size)) * self.chance(0.3) for size in x.shape]
            rest = [size - first for size, first in zip(x.shape, start, strict=True)]
            x = self.b.slice(x, start, [max(1, n - self.pick([0, 0, 1, 2])) for n in rest])
        return x

    def concat(self, x):
        axis, y = self.axis(x), self.partner(x)
        parts = [x, y if y.shape == x.shape else self.unary(x)][: self.pick([1, 2, 2, 2])]
        y = self.b.concat(parts, axis=axis)
        if self.chance(0.3):
            y = self.b.concat([x, y], axis=axis)
        return self.slice(y) if self.chance(0.3) else y

    def tile_or_reverse(self, x):
        if self.chance(0.5):
            return self.b.tile(x, [self.pick([1, 1, 1, 2]) for _ in x.shape])
        y = self.b.reverse(x, axis=self.axis(x))
        return self.b.reverse(y, axis=self.axis(x)) if self.chance(0.5) else y

    def window(self, x):
        """As torch-mlir writes it or not: a pad, a convolution or a pool, and batch norm."""
        if len(x.shape) != 4 or self.dtype == "i32":
            return None
        b, is_nchw = self.b, self.chance(0.5)
        zero_point = self.pick([0, -3]) if self.dtype == "i8" else 0
        kind = self.pick(["conv2d", "conv2d", "depthwise_conv2d", "transpose_conv2d", "max", "avg"])
        x = (self.chance(0.3) and self.scale_and_shift(x)) or x
        if self.chance(0.4):
            x = b.clamp(x, min_val=0, max_val=6) if self.chance(0.3) else x
            amounts = [self.pick([0, 1]) for _ in range(4)]
            padding = [0, 0, 0, 0, *amounts] if is_nchw else [0, 0, *amounts, 0, self.chance(0.1)]
            least = -128 if self.dtype == "i8" else -4
            value = self.pick([zero_point, zero_point, 0, least])
            x = b.pad(x, list(map(int, padding)), pad_const=value)
        x = b.transpose(x, perms=(0, 2, 3, 1)) if is_nchw else x
        kernel = [int(self.rng.integers(1, min(size, 3) + 1)) for size in x.shape[1:3]]
        pad = [self.pick([0, 0, 1]) * (size > 1) for size in kernel for _ in range(2)]
        if kind == "max":
            y = b.max_pool2d(x, kernel=kernel, stride=(1, 1), pad=pad)
        elif kind == "avg":
            y = b.avg_pool2d(x, kernel=kernel, stride=(1, 1), pad=pad)
        else:
            y = self.convolution(kind, x, kernel, pad, zero_point)
            if kind == "conv2d" and self.chance(0.3):
                y = b.concat([y, self.convolution(kind, x, kernel, pad, zero_point)], axis=3)
        y = b.transpose(y, perms=(0, 3, 1, 2)) if is_nchw else y
        return (self.chance(0.7) and self.scale_and_shift(y)) or y

    def convolution(self, kind, x, kernel, pad, zero_point):
        channels, multiplier = x.shape[3], self.pick([1, 2])
        if kind == "depthwise_conv2d":
            shape, outputs = [*kernel, channels, multiplier], channels * multiplier
        else:
            shape = [outputs := self.pick([1, 3, 4]), *kernel, channels]
        bias = self.constant([self.pick([outputs, outputs, 1])], self.dtype.replace("i8", "i32"))
        window = {"stride": (self.pick([1, 2]), 1)} if kind == "transpose_conv2d" else {"pad": pad}
        apply = getattr(self.b, kind)
        return self.bounded(apply(x, self.constant(shape), bias, input_zp=zero_point, **window))

    def linear(self, x):
        if self.dtype == "i32":
            return None
        x = (self.chance(0.4) and self.scale_and_shift(x)) or x
        x = self.transpose(x) if self.chance(0.5) else x
        summed = math.prod(x.shape[self.axis(x) :])
        rows, columns = math.prod(x.shape) // summed, self.pick([1, 3, 4])
        batch = 2 if rows % 2 == 0 and self.chance(0.2) else 1
        x = self.b.reshape(x, (batch, rows // batch, summed))
        y = self.bounded(self.b.matmul(x, self.constant([batch, summed, columns])))
        y = self.b.reshape(y, (rows, columns)) if self.chance(0.5) else y
        return (self.chance(0.7) and self.scale_and_shift(y)) or y

    def mean(self, x):
        if len(x.shape) != 4 or self.dtype != "f32":
            return None
        first, second = self.pick([(1, 2), (2, 1), (3, 2)])
        total = self.b.reduce_sum(self.b.reduce_sum(x, axis=first), axis=second)
        return self.b.mul(total, self.pick([1, 1, 0.5]) / (x.shape[first] * x.shape[second]))

    def upsample(self, x):
        """Gathers of single elements, which are a resize or a padding unless spoilt."""
        if len(x.shape) != 4 or math.prod(x.shape) > 300:
            return None
        b, is_bilinear = self.b, self.dtype == "f32" and self.chance(0.6)
        axes = self.pick([(2, 3), (1, 2)])
        shape = [
            self.pick([2 * n, 2 * n, n + 1, max(1, n - 1), n]) if axis in axes else n
            for axis, n in enumerate(x.shape)
        ]
        places = [self.places(x.shape[axis], shape[axis], is_bilinear) for axis in axes]
        flat = b.reshape(x, (1, math.prod(x.shape), 1))

        def gathered(*steps):
            indices = [np.arange(size) for size in shape]
            for axis, place, step in zip(axes, places, steps, strict=True):
                indices[axis] = np.minimum(place.astype(int) + step, x.shape[axis] - 1)
            indices = np.ravel_multi_index(np.ix_(*indices), x.shape).reshape(1, -1)
            if self.chance(0.05):
                indices[0, -1] = 0
            return b.reshape(b.gather(flat, indices.astype(np.int32)), shape)

        def blend(low, high, which):
            fraction = (places[which] % 1).reshape([-1] + [1] * (3 - axes[which]))
            return b.add(low, b.mul(b.sub(high, low), fraction.astype(np.float32)))

        if not is_bilinear:
            return gathered(0, 0)
        return blend(*(blend(gathered(row, 0), gathered(row, 1), 1) for row in (0, 1)), 0)

    def places(self, before, after, is_bilinear):
        outputs = np.arange(after)
        conventions = [
            (outputs + 0.5) * before / after - 0.5 * is_bilinear,
            outputs * before / after,
            abs(outputs - 1.0),  # reflecting padding
            outputs * (before - 1) / max(1, after - 1),
        ]
        return np.clip(self.pick(conventions), 0, before - 1)

    def branch(self, x):
        if self.depth > 1:
            return None
        b, shapes = self.b, (1,) * self.pick([0, 1])
        if self.chance(0.6):
            condition = b.greater(b.const(np.full(shapes, self.pick([0, 2]), np.int32)), 1)
        else:
            corner = b.slice(self.first, [0] * len(self.first.shape), [1] * len(self.first.shape))
            condition = b.greater(self.widened(b.reshape(corner, shapes)), 0)

        def region():
            outer, self.pool, self.depth = self.pool, list(self.pool), self.depth + 1
            y = self.pick([self.between_transposes, self.unary, self.branch])(x) or x
            self.pool, self.depth = outer, self.depth - 1
            return y if y.shape == x.shape else x

        return b.cond_if(condition, region, region)[0]


def _motifs(**weights):
    return [getattr(GraphMaker, name) for name, weight in weights.items() for _ in range(weight)]


ANY_LAYOUT = _motifs(unary=1, binary=2, scale_and_shift=1, bounds=1, select=1, casts=1, reduce=1)
ANY_LAYOUT += _motifs(pad=1, slice=1, concat=1, tile_or_reverse=1)
MOTIFS = ANY_LAYOUT + _motifs(transpose=3, reshape=2, between_transposes=2, between_reshapes=1)
MOTIFS += _motifs(window=8, linear=3, mean=2, upsample=1, branch=1)
