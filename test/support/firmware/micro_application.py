"""Uses a .tflite file as an application of TFLite Micro would: KERNEL MODEL SAMPLES RESULTS.

It runs each sample, and after a reset the first one again. It runs in TFLite Micro's environment.
"""

import ctypes
import pickle
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.schema_py_generated import ModelT
from tflite_micro.python.tflite_micro import _runtime, runtime


def described(tensor):
    known = tensor.quantization
    scale = (float(known.scale[0]), int(known.zeroPoint[0])) if known else None
    return tensor.name.decode(), list(map(int, tensor.shape)), scale


def main(kernel, path, samples, results):
    ctypes.CDLL(_runtime.__file__, ctypes.RTLD_GLOBAL)
    ctypes.CDLL(kernel, ctypes.RTLD_GLOBAL)
    content = Path(path).read_bytes()
    model = runtime.Interpreter.from_bytes(content, ["register_ethos_u"], arena_size=64 << 20)
    file = ModelT.InitFromPackedBuf(content, 0)
    graph = file.subgraphs[0]

    def infer(sample):
        for index, array in enumerate(sample):
            model.set_input(np.asarray(array), index)
        model.invoke()
        return [np.array(model.get_output(index)) for index in range(len(graph.outputs))]

    samples = pickle.loads(Path(samples).read_bytes())
    outputs = list(map(infer, samples))
    model.reset()
    outputs.append(infer(samples[0]))
    ports = [described(graph.tensors[index]) for index in (*graph.inputs, *graph.outputs)]
    Path(results).write_bytes(pickle.dumps((outputs, ports)))


if __name__ == "__main__":
    main(*sys.argv[1:])
