"""Float models whose last outputs are to be fed back, with the pairs for --state."""

import numpy as np
from float_graphs import Network


def _recurrent():
    n = Network()
    x, h = n.input("f32", (1, 1, 8), name="x"), n.input("f32", (1, 1, 16), name="h")
    gate = n.sigmoid(n.add(n.linear(x, 16), n.linear(h, 16)))
    new = n.add(n.mul(gate, h), n.tanh(n.linear(x, 16)))
    return n.build(y=n.linear(new, 4), next_h=new), {"h": "next_h"}


def _cache():
    """Attention to the last six steps. The caches come before the input that has samples."""
    n = Network()
    caches = [n.input("f32", (1, 6, 8), name=name) for name in ("keys", "values")]
    x = n.input("f32", (1, 1, 8), name="x")
    keys, values = (
        n.concat([n.slice(cache, (0, 1, 0), (1, 5, 8)), n.linear(x, 8)], 1) for cache in caches
    )
    scores = n.matmul(n.linear(x, 8), n.transpose(keys, (0, 2, 1)))
    y = n.matmul(n.softmax(n.mul(scores, 0.3), 2), values)
    pairs = {"keys": "next_keys", "values": "next_values"}
    return n.build(y=y, next_keys=keys, next_values=values), pairs


def _delay():
    """The state is the last input, so its output is computed by no operator."""
    n = Network()
    x, last = (n.input("f32", (1, 1, 8), name=name) for name in ("x", "last"))
    return n.build(y=n.linear(n.sub(x, n.mul(last, 0.5)), 4), kept=x), {"last": "kept"}


MODELS = {"recurrent": _recurrent, "cache": _cache, "delay": _delay}


def state_flags(pairs):
    return [word for pair in pairs.items() for word in ("--state", "=".join(pair))]


def fed_back(run, graph, pairs, sequence):
    """The first output for each step. `run` takes an array for each input."""
    names = [tensor.name for tensor in graph.outputs]
    given = {tensor.name: np.zeros(tensor.shape, np.float32) for tensor in graph.inputs}
    results = []
    for given["x"] in sequence:
        outputs = run(*given.values())
        given |= {source: outputs[names.index(result)] for source, result in pairs.items()}
        results.append(outputs[0])
    return np.array(results)


def with_a_variable():
    n = Network()
    n.variable("h", n.numbers(1, 1, 16))
    x = n.input("f32", (1, 1, 8), name="x")
    new = n.add(n.mul(n.variable_read("h"), 0.8), n.tanh(n.linear(x, 16)))
    n.variable_write("h", new)
    return n.build(y=n.linear(new, 4))
