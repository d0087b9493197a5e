"""Writes small .tflite files, and runs any with TFLite Micro's or LiteRT's reference kernels.

Those live in an environment of their own, in which this file is the program.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np


def random_samples(model, count):
    """The runtime's name, the inputs of each sample, and its outputs.

    Variables keep their state between samples. LiteRT runs what TFLite Micro has no kernel for.
    """
    from tools import TFLITE_MICRO_PYTHON, run

    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "in.npz"), Path(folder, "out.npz")
        for runtime in _RUNTIMES:
            command = TFLITE_MICRO_PYTHON, "-I", __file__, runtime, model, count, *files
            if not run(*command, check=runtime == "LiteRT").returncode:
                break
        return runtime, *map(_rows, files)


def _rows(path):
    with np.load(path) as columns:
        return [list(row) for row in zip(*columns.values(), strict=True)]


def without_float_ends(model, output):
    """Writes the model without the QUANTIZE and DEQUANTIZE operators at its float ends."""
    from tools import TFLITE_MICRO_PYTHON, run

    run(TFLITE_MICRO_PYTHON, "-I", __file__, "cut", model, output)
    return output


def chain(operators, dtype, output):
    """Writes a model of these builtin operators, each on the result of the one before."""
    from tools import TFLITE_MICRO_PYTHON, run

    run(TFLITE_MICRO_PYTHON, "-I", __file__, "chain", output, dtype, *operators)
    return output


def _chain(output, dtype, *operators):
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    bits = np.iinfo(dtype).bits
    half = 1 << bits - 1
    unit = (2**-8, -128) if bits == 8 else (2**-15, 0)
    fixed = {"TANH": (1 / half, 0), "LOGISTIC": unit, "SOFTMAX": unit}
    window = {"strideW": 1, "strideH": 1, "filterWidth": 3, "filterHeight": 3}
    options = {
        "ADD": ("AddOptions", {"potScaleInt16": False}),
        "MUL": ("MulOptions", {}),
        "SOFTMAX": ("SoftmaxOptions", {"beta": 1.0}),
        "LEAKY_RELU": ("LeakyReluOptions", {"alpha": 0.2}),
        "AVERAGE_POOL_2D": ("Pool2DOptions", window),
    }

    def table(kind, **fields):
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def tensor(name, scale, zero_point):
        known = table("QuantizationParameters", scale=[scale], zeroPoint=[zero_point])
        code = getattr(schema.TensorType, dtype.upper())
        return table("Tensor", name=name, shape=[1, 6, 5, 20], type=code, quantization=known)

    quantization = 8 / half, 3 * (bits == 8)
    graph = table("SubGraph", tensors=[tensor("x", *quantization)], operators=[], inputs=[0])
    model = table("Model", version=3, subgraphs=[graph], buffers=[table("Buffer")])
    model.operatorCodes, graph.outputs = [], [len(operators)]
    for index, name in enumerate(operators):
        code = getattr(schema.BuiltinOperator, name)
        model.operatorCodes.append(table("OperatorCode", builtinCode=code))
        model.operatorCodes[-1].deprecatedBuiltinCode = min(code, 127)
        op = table("Operator", opcodeIndex=index, inputs=[index], outputs=[index + 1])
        op.inputs += [0] * (name in ("ADD", "MUL"))
        if name in options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, options[name][0])
            op.builtinOptions = table(options[name][0], **options[name][1])
        if name != "AVERAGE_POOL_2D":
            quantization = fixed.get(name, (11.3 / half, -5 * (bits == 8)))
        graph.tensors.append(tensor(name.lower(), *quantization))
        graph.operators.append(op)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path(output).write_bytes(builder.Output())


def _cut(path, output):
    import flatbuffers
    from ai_edge_litert.schema_py_generated import BuiltinOperator, ModelT, TensorType

    model = ModelT.InitFromPackedBuf(Path(path).read_bytes())
    graph, model.signatureDefs = model.subgraphs[0], None
    floats = {i for i, tensor in enumerate(graph.tensors) if tensor.type == TensorType.FLOAT32}
    kinds = BuiltinOperator.QUANTIZE, BuiltinOperator.DEQUANTIZE
    codes = {i for i, code in enumerate(model.operatorCodes) if code.builtinCode in kinds}
    converting = [op for op in graph.operators if op.opcodeIndex in codes]
    first = [op for op in converting if op.inputs[0] in floats.intersection(graph.inputs)]
    last = [op for op in converting if op.outputs[0] in floats.intersection(graph.outputs)]
    inside = {op.inputs[0]: op.outputs[0] for op in first}
    inside |= {op.outputs[0]: op.inputs[0] for op in last}
    graph.operators = [op for op in graph.operators if op not in first + last]
    graph.inputs = [inside.get(index, index) for index in graph.inputs]
    graph.outputs = [inside.get(index, index) for index in graph.outputs]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path(output).write_bytes(builder.Output() if inside else Path(path).read_bytes())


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


_RUNTIMES = {"TFLite Micro": _tflite_micro, "LiteRT": _litert}


def _random_inputs(path, count):
    """An i32 input is the shape of a result, which the first output then gives."""
    from ai_edge_litert.interpreter import Interpreter

    model, rng = Interpreter(path), np.random.default_rng(0)
    for port in model.get_input_details():
        limits = np.iinfo(port["dtype"])
        if limits.bits == 32:
            yield np.tile(model.get_output_details()[0]["shape"], (count, 1))
        else:
            shape = count, *port["shape"]
            yield rng.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)


def _run(runtime, model, count, inputs, outputs):
    columns = list(_random_inputs(model, int(count)))
    rows = list(_RUNTIMES[runtime](model, zip(*columns, strict=True)))
    np.savez(inputs, *columns)
    np.savez(outputs, *map(np.stack, zip(*rows, strict=True)))


if __name__ == "__main__":
    if write := {"cut": _cut, "chain": _chain}.get(sys.argv[1]):
        write(*sys.argv[2:])
    else:
        _run(*sys.argv[1:])
