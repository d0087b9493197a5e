"""Writes layersN.tflite, of N small residual layers, or denseN.tflite, of N layers of 16 MB."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import numpy as np
from tflite_files import Subgraph, Tensor, constant, model

RANDOM = np.random.default_rng(0)


def parameters(*shape):
    scales = 0.001 * (1 + RANDOM.random(shape[0]))
    weights = constant(RANDOM.integers(-127, 127, shape, np.int8), None, scales)
    return weights, constant(np.zeros(shape[0], np.int32), None, scales * 0.05)


def activation(*shape):
    return Tensor("int8", shape, 0.05)


def residual(graph, x):
    inputs = [x, *parameters(8, 1, 1, 8)]
    y = graph.add("CONV_2D", inputs, activation(*x.shape), "Conv2D", stride_w=1, stride_h=1)
    return graph.add("ADD", [x, y], activation(*x.shape), "Add")


def dense(graph, x):
    inputs = [x, *parameters(4096, 4096)]
    return graph.add("FULLY_CONNECTED", inputs, activation(*x.shape), "FullyConnected")


def main(name):
    kind, count = re.match(r"(\D+)(\d+)", name).groups()
    layer, shape = {"layers": (residual, (1, 8, 8, 8)), "dense": (dense, (1, 4096))}[kind]
    graph = Subgraph([x := activation(*shape)])
    for _ in range(int(count)):
        x = layer(graph, x)
    graph.outputs = [x]
    Path(name).write_bytes(model(graph))


if __name__ == "__main__":
    main(sys.argv[1])
