"""Runs a .tflite file with TFLite Micro's kernels, or with LiteRT's reference kernels.

They live in an environment of their own, in which this file is the program.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np


def outputs(model, samples, runtime="tflite-micro"):
    """For each sample, which is a list of arrays. Variables keep their state between them."""
    from tools import TFLITE_MICRO_PYTHON, run

    with tempfile.TemporaryDirectory() as folder:
        inputs, results = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(inputs, *map(np.stack, zip(*samples, strict=True)))
        run(TFLITE_MICRO_PYTHON, "-I", __file__, runtime, model, inputs, results)
        with np.load(results) as columns:
            return [list(row) for row in zip(*columns.values(), strict=True)]


def without_float_ends(model, output):
    """Writes the model without the QUANTIZE and DEQUANTIZE operators at its float ends."""
    from tools import TFLITE_MICRO_PYTHON, run

    run(TFLITE_MICRO_PYTHON, "-I", __file__, "cut", model, output)
    return output


def _cut(path, output):
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT, TensorType

    model = ModelT.InitFromPackedBuf(Path(path).read_bytes())
    graph, model.signatureDefs = model.subgraphs[0], None
    floats = {i for i, tensor in enumerate(graph.tensors) if tensor.type == TensorType.FLOAT32}
    inside = {op.inputs[0]: op.outputs[0] for op in graph.operators if op.inputs[0] in floats}
    inside |= {op.outputs[0]: op.inputs[0] for op in graph.operators if op.outputs[0] in floats}
    graph.operators = [op for op in graph.operators if floats.isdisjoint([*op.inputs, *op.outputs])]
    graph.inputs = [inside.get(index, index) for index in graph.inputs]
    graph.outputs = [inside.get(index, index) for index in graph.outputs]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path(output).write_bytes(builder.Output())


def _tflite_micro(path, samples):
    from ai_edge_litert.schema_py_generated import Model
    from tflite_micro.python.tflite_micro import runtime

    model = runtime.Interpreter.from_file(path, arena_size=256 << 20)
    count = Model.GetRootAs(Path(path).read_bytes()).Subgraphs(0).OutputsLength()
    for sample in samples:
        for index, array in enumerate(sample):
            model.set_input(array, index)
        model.invoke()
        yield [model.get_output(index).copy() for index in range(count)]


def _litert(path, samples):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    model = Interpreter(path, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    model.allocate_tensors()
    for sample in samples:
        for port, array in zip(model.get_input_details(), sample, strict=True):
            model.set_tensor(port["index"], array)
        model.invoke()
        yield [model.get_tensor(port["index"]) for port in model.get_output_details()]


def _run(runtime, model, inputs, results):
    samples = zip(*np.load(inputs).values(), strict=True)
    rows = list({"tflite-micro": _tflite_micro, "litert": _litert}[runtime](model, samples))
    np.savez(results, *map(np.stack, zip(*rows, strict=True)))


if __name__ == "__main__":
    if sys.argv[1] == "cut":
        _cut(*sys.argv[2:])
    else:
        _run(*sys.argv[1:])
