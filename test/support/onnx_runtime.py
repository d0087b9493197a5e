"""Runs models in ONNX Runtime, which has an environment of its own, and compares with it."""

import pickle

import numpy as np
from tools import ONNXRUNTIME_PYTHON, run

_PROGRAM = """
import pickle, sys, onnxruntime
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.log_severity_level, options.intra_op_num_threads = 4, 1
def outputs(model, inputs):
    try:
        return onnxruntime.InferenceSession(model, options).run(None, inputs)
    except Exception as error:
        return str(error)
sys.stdout.buffer.write(pickle.dumps([outputs(*job) for job in pickle.load(sys.stdin.buffer)]))
"""


def outputs_of_each(jobs):
    """For each model's bytes or path with its inputs by name: its outputs, or why it has none."""
    return pickle.loads(run(ONNXRUNTIME_PYTHON, "-c", _PROGRAM, input=pickle.dumps(jobs)).stdout)


def outputs_of(model, inputs):
    (outputs,) = outputs_of_each([(model, inputs)])
    assert not isinstance(outputs, str), outputs
    return outputs


def as_in_file(graph, arrays):
    """Inputs in the types that a .tosa file has for them. Unsigned ones keep their bits."""
    pairs = zip(graph.inputs, arrays, strict=True)
    return [np.asarray(array).astype(tensor.dtype.numpy) for tensor, array in pairs]


def difference(got, expected, *, rtol=1e-5, atol=1e-5):
    """None if they agree. Integers may differ by `atol`, rounded down."""
    if got.shape != expected.shape:
        return f"the shape is {got.shape}, not {expected.shape}"
    if expected.dtype.kind == "u":
        got = got.view(f"u{got.itemsize}")
    if expected.dtype.kind != "f":
        agrees = abs(got.astype(object) - expected.astype(object)) <= int(atol)
    elif got.dtype != expected.dtype:
        return f"the type is {got.dtype}, not {expected.dtype}"
    else:
        agrees = np.isclose(got.astype(float), expected, rtol, atol, equal_nan=True)
    if np.all(agrees):
        return None
    at = np.unravel_index(np.argmin(agrees), got.shape)
    return f"at {list(map(int, at))} it is {got[at]}, not {expected[at]}"
