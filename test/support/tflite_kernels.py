"""Runs .tflite files with TFLite Micro's or LiteRT's reference kernels.

Those live in an environment of their own, in which this file is the program. It forks for each
request, since a kernel may end its process.
"""

import atexit
import os
import pickle
import subprocess
import sys
from functools import cache

import numpy as np

MICRO, LITERT = "TFLite Micro", "LiteRT"
XNNPACK = "LiteRT with XNNPACK"
"""As applications use it. Only that has MediaPipe's custom operator."""


@cache
def _server():
    from tools import TFLITE_MICRO_PYTHON

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([TFLITE_MICRO_PYTHON, "-I", __file__], **pipes)
    atexit.register(server.communicate)
    return server


def _ask(*request):
    pickle.dump(request, _server().stdin)
    _server().stdin.flush()
    return pickle.load(_server().stdout)


def outputs(runtime, model, samples):
    """Of each sample, or why there are none. Variables keep their state between samples."""
    return _ask(runtime, model, samples)


def judged(model, samples, runtimes=(MICRO, LITERT)):
    """The first runtime that has all the kernels, and its outputs."""
    for runtime in runtimes:
        if not isinstance(results := outputs(runtime, model, samples), str):
            return runtime, results
    raise LookupError(results)


def random_samples(model, count, seed=0):
    """Integers have the whole range of their type, and floats lie between 0 and 1."""
    return _ask("samples", model, count, seed)


def without_float_ends(model):
    """Without the QUANTIZE and DEQUANTIZE operators at its float inputs and outputs."""
    return _ask("without float ends", model)


def ending_at(model, names):
    """With those tensors as its outputs, and without the custom operators after them."""
    return _ask("ending at", model, names)


def _edited(content, edit):
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT

    model = ModelT.InitFromPackedBuf(content)
    if not edit(model, model.subgraphs[0]):
        return content
    model.signatureDefs, builder = None, flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _without_float_ends(content):
    from ai_edge_litert.schema_py_generated import BuiltinOperator, TensorType

    def edit(model, graph):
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
        return inside

    return _edited(content, edit)


def _ending_at(content, names):
    def edit(model, graph):
        indices = {tensor.name.decode(): index for index, tensor in enumerate(graph.tensors)}
        graph.outputs = [indices[name] for name in names]
        customs = {i for i, code in enumerate(model.operatorCodes) if code.customCode}
        needed, kept = set(graph.outputs), []
        for op in reversed(graph.operators):
            if needed.intersection(op.outputs):
                needed.update(op.inputs)
                kept.insert(0, op)
        for index in customs - {op.opcodeIndex for op in kept}:
            model.operatorCodes[index] = model.operatorCodes[kept[0].opcodeIndex]
        graph.operators = kept
        return True

    return _edited(content, edit)


def _tflite_micro(content, samples):
    from ai_edge_litert.schema_py_generated import Model
    from tflite_micro.python.tflite_micro import runtime

    model = runtime.Interpreter.from_bytes(content, arena_size=128 << 20)
    count = Model.GetRootAs(content).Subgraphs(0).OutputsLength()
    results = []
    for sample in samples:
        for index, array in enumerate(sample):
            model.set_input(np.asarray(array), index)
        model.invoke()
        results.append([np.array(model.get_output(index)) for index in range(count)])
    return results


def _litert(content, samples, resolver="BUILTIN_REF"):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType[resolver]
    model = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    for port, array in zip(model.get_input_details(), samples[0], strict=True):
        if tuple(port["shape"]) != array.shape:
            model.resize_tensor_input(port["index"], array.shape)
    model.allocate_tensors()
    results = []
    for sample in samples:
        for port, array in zip(model.get_input_details(), sample, strict=True):
            model.set_tensor(port["index"], array)
        model.invoke()
        results.append([model.get_tensor(port["index"]) for port in model.get_output_details()])
    return results


def _samples(content, count, seed):
    """An int32 input of 4 elements is the shape of a result, which the first output then gives."""
    from ai_edge_litert.schema_py_generated import ModelT, TensorType

    graph, rng = ModelT.InitFromPackedBuf(content).subgraphs[0], np.random.default_rng(seed)
    names = {number: name.lower() for name, number in vars(TensorType).items() if name.isupper()}

    def draw(index):
        tensor = graph.tensors[index]
        dtype, shape = (
            np.dtype(names[tensor.type]),
            () if tensor.shape is None else (*tensor.shape,),
        )
        if dtype.kind == "f":
            return np.asarray(rng.random(shape), dtype)
        if dtype == np.int32 and shape == (4,):
            return graph.tensors[graph.outputs[0]].shape
        limits = np.iinfo(np.int16 if dtype.itemsize > 2 else dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, endpoint=True), dtype)

    return [list(map(draw, graph.inputs)) for _ in range(count)]


_JOBS = {
    MICRO: _tflite_micro,
    LITERT: _litert,
    XNNPACK: lambda *request: _litert(*request, "AUTO"),
    "samples": _samples,
    "without float ends": _without_float_ends,
    "ending at": _ending_at,
}


def _answer(job, *arguments):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.dup2(2, 1)
        try:
            result = _JOBS[job](*arguments)
        except Exception as error:
            result = f"{job}: {error}"
        with open(writing, "wb") as pipe:
            pickle.dump(result, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    return pickle.dumps(f"{job} has crashed") if os.waitpid(child, 0)[1] else answer


if __name__ == "__main__":
    import ai_edge_litert.interpreter  # once, and not in each child
    import ai_edge_litert.schema_py_generated  # noqa: F401
    import tflite_micro.python.tflite_micro.runtime  # noqa: F401

    while sys.stdin.buffer.peek(1):
        sys.stdout.buffer.write(_answer(*pickle.load(sys.stdin.buffer)))
        sys.stdout.buffer.flush()
