"""The operators and types of the 1.1 draft, which tosa-testgen lacks, in Arm's reference model."""

import os
import random

import judge
import ml_dtypes
import needs
import numpy as np
import pytest

from tosa_translate import Builder
from tosa_translate.interpreter import array_dtype, join_scales
from tosa_translate.ir.dtypes import DRAFT, DTYPES, SCALE
from tosa_translate.ops.table import OPS
from tosa_translate.passes.finalize.naming import name_everything

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore::UserWarning")]

EACH = int(os.environ.get("TOSA_TRANSLATE_DRAFT_TYPES", "2"))  # combinations of each operator


class Draw:
    """Makes the graph's inputs, with random data."""

    def __init__(self):
        self.builder, self.arrays, self.random = Builder(), [], np.random.default_rng(0)

    def __call__(self, dtype, *shape, below=None):
        self.arrays.append(self.data(DTYPES[dtype], shape, below))
        return self.builder.input(dtype, shape)

    def data(self, dtype, shape, below=None):
        if dtype.category == "scaled":
            scales = self.data(SCALE, (*shape[:-1], shape[-1] // 32))
            return join_scales(self.data(dtype.element, shape), scales)
        if dtype is SCALE:
            values = 2.0 ** self.random.integers(-4, 1, shape)
        elif dtype.floating:
            values = self.random.normal(size=shape).clip(-6, 6)
        else:
            low, high = (
                (0, below - 1) if below else (end >> (dtype.bits > 16) * 4 for end in dtype.range)
            )
            values = self.random.integers(low, high, shape, endpoint=True)
        return values.astype(array_dtype(dtype))


def cast_source(x, dtype):
    """Rows of very different sizes, one of them 0, so that the blocks get different scales."""
    tensor = x(dtype, 8, 64)
    if DTYPES[dtype].floating and DTYPES[dtype].bits > 8:
        largest = float(ml_dtypes.finfo(x.arrays[-1].dtype).max) / 8
        factors = np.array([0, 1e-4, 0.01, 0.7, 1, 5, 300, largest])[:, None]
        x.arrays[-1] = (x.arrays[-1].astype(float) * factors).astype(x.arrays[-1].dtype)
    return tensor


def convolution(kind, *window):
    def make(b, x, source, weight, output, accumulator):
        operands = x(source, 1, *[3] * len(window), 32), x(weight, 2, *window, 32), x(output, 2)
        return getattr(b, kind)(*operands, acc_type=accumulator, output_type=output)

    return make


def scales(x, dtype, *shape):
    return None if dtype == "-" else x(dtype, *shape)


def binary(kind):
    return lambda b, x, t, *_: getattr(b, kind)(
        x(t, 3, 4), x(t, 1, 4, below=64 if "shift" in kind else None)
    )


# Each takes the builder, a Draw, and the types of a row.
GENERATORS = {
    "cast": lambda b, x, i, o: b.cast(cast_source(x, i), o),
    "cast_to_block_scaled": lambda b, x, i, o, _: b.cast_to_block_scaled(cast_source(x, i), o),
    "cast_from_block_scaled": lambda b, x, i, s, o: b.cast_from_block_scaled(
        x(i, 2, 64), x(s, 2, 2), o
    ),
    "conv2d": convolution("conv2d", 2, 2),
    "conv3d": convolution("conv3d", 2, 1, 2),
    "transpose_conv2d": convolution("transpose_conv2d", 2, 2),
    "conv2d_block_scaled": lambda b, x, i, s, o: b.conv2d_block_scaled(
        x(i, 1, 3, 3, 32),
        x(s, 1, 3, 3, 1),
        x(i, 2, 2, 2, 32),
        x(s, 2, 2, 2, 1),
        x(o, 2),
        pad=(1, 0, 0, 1),
    ),
    "matmul": lambda b, x, p, q, o: b.matmul(x(p, 2, 1, 3, 4), x(q, 3, 4, 2), output_type=o),
    "matmul_t": lambda b, x, p, q, o: b.matmul_t(x(p, 2, 3, 64), x(q, 1, 2, 64), output_type=o),
    "matmul_t_block_scaled": lambda b, x, t, s, _: b.matmul_t_block_scaled(
        x(t, 2, 3, 64), x(s, 2, 3, 2), x(t, 1, 2, 64), x(s, 1, 2, 2)
    ),
    "max_pool2d_adaptive": lambda b, x, t: b.max_pool2d_adaptive(
        x(t, 1, 4, 4, 2), (2, 3), pad=(1, 0, 2, 1)
    ),
    "avg_pool2d_adaptive": lambda b, x, t, a: b.avg_pool2d_adaptive(
        x(t, 1, 4, 4, 2), (2, 3), pad=(1, 0, 2, 1), acc_type=a
    ),
    "resize": lambda b, x, i, _, mode: b.resize(x(i, 1, 3, 2, 32), (3, 2, 4, 1), mode=mode),
    "argmin": lambda b, x, i, o: b.argmin(x(i, 4, 5), 1, output_type=o),
    "argmax": lambda b, x, i, o: b.argmax(x(i, 4, 5), 0, output_type=o),
    "reduce_sum": lambda b, x, t: b.reduce_sum(x(t, 4, 5), 0),
    "clz": lambda b, x, t: b.clz(x(t, 20)),
    "negate": lambda b, x, t: b.negate(x(t, 20)),
    **{kind: binary(kind) for kind in ("add", "sub", "mul", "intdiv", "maximum", "greater")},
    **{kind: binary(kind) for kind in OPS if kind.endswith("_shift")},
    "concat": lambda b, x, t: b.concat([x(t, 2, 32), x(t, 2, 64)], 1),
    "reshape": lambda b, x, t: b.reshape(x(t, 2, 64), (4, 32)),
    "reverse": lambda b, x, t: b.reverse(x(t, 2, 64), 1),
    "slice": lambda b, x, t: b.slice(x(t, 3, 64), (1, 32), (2, 32)),
    "tile": lambda b, x, t: b.tile(x(t, 2, 64), (2, 2)),
    "transpose": lambda b, x, t: b.transpose(x(t, 2, 3, 32), (1, 0, 2)),
    "gather": lambda b, x, t, i: b.gather(x(t, 2, 4, 32), x(i, 2, 3, below=4)),
    "scatter": lambda b, x, t, i: b.scatter(x(t, 2, 4, 32), x(i, 2, 1, below=4), x(t, 2, 1, 32)),
    "row_gather": lambda b, x, t, i: b.row_gather(x(t, 2, 4, 32), x(i, 2, 3, below=3), 2),
    "row_gather_block_scaled": lambda b, x, t, s, i: b.row_gather_block_scaled(
        x(t, 2, 4, 32), x(i, 2, 3, below=3), 2, scales=scales(x, s, 2, 4, 1)
    ),
    "reshape_block_scaled": lambda b, x, t, s: b.reshape_block_scaled(
        x(t, 2, 64), (4, 32), input_scale=scales(x, s, 2, 2)
    ),
}


def cases():
    for kind in map(OPS.get, GENERATORS):
        new = [c for c in kind.combinations() if all(w.version == DRAFT for w in kind.support(c))]
        if kind.traits.convolution:  # the model has none with bf16 and an f16 result
            new = [c for c in new if not (c[2] == "f16" and "bf16" in c)]
        yield from ((kind, c) for c in random.Random(0).sample(new, min(EACH, len(new))))


@pytest.mark.parametrize(
    ("kind", "types"), list(cases()), ids=lambda x: x if isinstance(x, str) else "-".join(x)
)
def test_operator(kind, types):
    draw = Draw()
    results = GENERATORS[kind](draw.builder, draw, *types)
    graph = draw.builder.build(*results if isinstance(results, tuple) else [results])
    name_everything(graph)
    assert judge.verdict(graph, draw.arrays) in (judge.IDENTICAL, judge.CLOSE)


BINARY_SHAPES = "add", "sub", "mul", "max", "min", "mod", "div_ceil", "div_floor"
SHAPE_ARGUMENTS = {f"{name}_shape": [[4, 2]] for name in BINARY_SHAPES}
SHAPE_ARGUMENTS |= {f"{name}_shape": [] for name in ("exp2", "log2_ceil", "log2_floor")}
SHAPE_ARGUMENTS["slice_shape"] = [0, 2]


@pytest.mark.parametrize("kind", SHAPE_ARGUMENTS)
def test_shape_arithmetic(kind):
    b = (draw := Draw()).builder
    x = draw("i8", 7, 3)
    sizes = b.concat_shape([b.dim(x, 0), b.dim(x, 1)])
    graph = b.build(b.tile(x, getattr(b, kind)(sizes, *SHAPE_ARGUMENTS[kind])))
    name_everything(graph)
    assert judge.verdict(graph, draw.arrays) == judge.IDENTICAL


def test_every_operator_of_the_draft_is_tested():
    new = {kind for kind in OPS.values() if kind.since == DRAFT and not kind.traits.computes_shape}
    assert new <= set(GENERATORS)
