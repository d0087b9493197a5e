"""Writes an input of bench/growth.py, in a process of its own so that the timer stays small.

usage: growth_inputs.py KIND SIZE FILE
"""

import sys
from pathlib import Path

import numpy as np
from inputs import heavy_graph
from optimizer_inputs import residual_network

from tosa_translate import Builder, save

RANDOM = np.random.default_rng(0)


def narrow_sums(path, count):
    """TOSA has no i8 addition, so each needs --legalize."""
    row = "tensor<16xi8>"
    with open(path, "w") as out:
        out.write(f"func.func @main(%0: {row}) -> {row} {{\n")
        for n in range(count):
            out.write(f"  %{n + 1} = tosa.add %{n}, %0 : ({row}, {row}) -> {row}\n")
        out.write(f"  return %{count} : {row}\n}}\n")


def dense_network(path, megabytes):
    """Its weights keep the size of the values from layer to layer."""
    heavy_graph(path, megabytes, lambda n: np.float32(RANDOM.normal(0, 0.0316, n // 4)).tobytes())


def onnx_network(path, count):
    import onnx

    layers = (f"p{n} = MatMul(x{n}, w)\n x{n + 1} = Tanh(p{n})\n" for n in range(count // 2))
    text = f"""<ir_version: 9, opset_import: ["": 17]>
        network (float[1, 2] x0) => (float[1, 2] x{count // 2}) <float[2, 2] w = {{1, 2, 3, 4}}> {{
            {"".join(layers)}
        }}"""
    onnx.save(onnx.parser.parse_model(text), path)


def onnx_recurrence(path, steps):
    """One node that is unrolled."""
    import onnx

    text = f"""<ir_version: 9, opset_import: ["": 17]>
        network (float[{steps}, 1, 64] x) => (float[{steps}, 1, 1, 64] y) {{
            y = LSTM <hidden_size = 64> (x, w, w)
        }}"""
    model = onnx.parser.parse_model(text)
    weights = np.float32(RANDOM.normal(size=(1, 256, 64)))
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)


def deep_network(side):
    """Residual blocks of a convolution, a ReLU and a sum, on tensors of side x side x 4."""

    def write(path, count):
        b = Builder()
        x = b.input("f32", (1, side, side, 4))
        for _ in range(count // 3):
            weights = np.float32(RANDOM.normal(0, 0.5 / count, (4, 3, 3, 4)))
            y = b.conv2d(x, weights, np.zeros(4, np.float32), pad=(1, 1, 1, 1))
            x = b.add(x, b.clamp(y, 0.0, 6.0))
        save(b.build(x), path)

    return write


def alike_variables(path, count):
    """Rings of four that hand their values on. Each file has them in another order."""
    b, random = Builder(), np.random.default_rng(list(path.name.encode()))
    x, names = b.input("f32", ()), [f"v{n}" for n in random.permutation(count)]
    for name in sorted(names):
        b.variable(name, 0.0)
    old = {n: b.variable_read(names[n]) for n in random.permutation(count)}
    for n in random.permutation(count):
        b.variable_write(names[n], b.add(old[n - n % 4 + (n + 1) % 4], x))
    save(b.build(x), path)


def samples(*shape):
    return lambda path, count: np.savez(path, in0=np.float32(RANDOM.normal(size=(count, *shape))))


WRITERS = {
    "residual": residual_network,
    "narrow": narrow_sums,
    "dense": dense_network,
    "onnx": onnx_network,
    "lstm": onnx_recurrence,
    "deep": deep_network(4),
    "wide": deep_network(64),
    "variables": alike_variables,
    "tiny": samples(1, 4, 4, 4),
    "large": samples(1, 64, 64, 4),
    "images": samples(1, 2, 4, 4),
    "rows": samples(1, 1, 1000),
}

if __name__ == "__main__":
    kind, size, file = sys.argv[1:]
    WRITERS[kind](Path(file), int(size))
