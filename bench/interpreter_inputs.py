"""The part of bench/interpreter.py that needs numpy. It runs apart, so that one stays small.

usage: interpreter_inputs.py convolutions|int8|loop|time FILE.tosa
       interpreter_inputs.py samples FILE.tosa COUNT
       interpreter_inputs.py products
"""

import json
import sys
import timeit
from pathlib import Path

import numpy as np

from tosa_translate import Builder, load, save
from tosa_translate.interpreter import Interpreter


def convolutions(path):
    b, random = Builder(), np.random.default_rng(0)
    x = b.input("f32", (1, 56, 56, 64))
    for _ in range(16):
        weight = random.normal(0, 1 / 17, (64, 3, 3, 64)).astype(np.float32)
        bias = random.normal(0, 0.1, 64).astype(np.float32)
        x = b.clamp(b.conv2d(x, weight, bias, pad=(1, 1, 1, 1)), 0.0, 6.0)
    save(b.build(x), path)


def products():
    """The matrix products of 20 samples through those convolutions, and nothing else."""
    windows, weights = np.ones((56 * 56, 9 * 64), np.float32), np.ones((9 * 64, 64), np.float32)
    sums = windows @ weights
    for _ in range(20 * 16 - 1):
        np.matmul(windows, weights, out=sums)


def int8(path):
    """ResNet-18's 20 convolutions, each with a rescale per channel, and its residual additions."""
    b, random = Builder(), np.random.default_rng(0)

    def convolution(x, channels, size, stride):
        _, height, _, depth = x.shape
        weight = random.normal(0, 40, (channels, size, size, depth)).clip(-127, 127).astype(np.int8)
        bias = random.integers(-1000, 1000, channels, np.int32)
        if size == 1 and stride > 1:  # the stride must divide the input exactly
            x = b.slice(x, (0, 0, 0, 0), (1, height - 1, height - 1, depth))
        pad = (size // 2, max(size // 2 - stride + 1, 0)) * 2
        sums = b.conv2d(x, weight, bias, pad=pad, stride=(stride, stride), input_zp=-128)
        multiplier = random.integers(2**30, 2**31, channels, np.int32)
        shift = np.full(channels, 35 + (size * size * depth).bit_length() // 2, np.int8)
        return b.rescale(sums, multiplier, shift, "i8", per_channel=True, output_zp=-128)

    def add(*terms):
        wide = (b.rescale(term, 2**30, 11, "i32", input_zp=-128) for term in terms)
        return b.rescale(b.add(*wide), 2**30, 50, "i8", output_zp=-128)

    x = convolution(b.input("i8", (1, 224, 224, 3)), 64, 7, 2)
    x = b.max_pool2d(x, (3, 3), stride=(2, 2), pad=(1, 0, 1, 0))
    for channels in 64, 64, 128, 128, 256, 256, 512, 512:
        stride = channels // x.shape[-1]
        y = convolution(convolution(x, channels, 3, stride), channels, 3, 1)
        x = add(y, x if stride == 1 else convolution(x, channels, 1, stride))
    save(b.build(x), path)


def loop(path):
    b = Builder()
    _, total = b.while_loop(
        lambda count, _: b.greater(100_000, count),
        lambda count, x: (b.add(count, 1), b.tanh(b.add(x, x))),
        [b.const([0], "i32"), b.input("f32", (1,))],
    )
    save(b.build(total), path)


def time(path):
    """Prints the seconds of the fastest run, as interpreter_torch.py does."""
    interpreter = Interpreter(graph := load(path))
    sample = np.random.default_rng(0).standard_normal(graph.inputs[0].shape, np.float32)
    print(min(timeit.repeat(lambda: interpreter.run([sample]), number=1, repeat=20)))


def samples(path, count):
    """The same samples for us, in NAME.COUNT.npz, and for Arm's model, in NAME.INDEX.json."""
    graph, random, stem = load(path), np.random.default_rng(0), Path(path).stem
    (source,), count = graph.inputs, int(count)
    shape = (count, *source.shape)
    if source.dtype == "i8":
        data = random.integers(-128, 128, shape, np.int8)
    else:
        data = random.standard_normal(shape, np.float32)
    np.savez(f"{stem}.{count}.npz", in0=data)
    for index, sample in enumerate(data):
        np.save(f"{stem}.{index}.npy", sample)
        description = {
            "tosa_file": path,
            "ifm_name": [source.name],
            "ifm_file": [f"{stem}.{index}.npy"],
            "ofm_name": [graph.outputs[0].name],
            "ofm_file": [f"out/{index}.npy"],
        }
        Path(f"{stem}.{index}.json").write_text(json.dumps(description))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (convolutions, products, int8, loop, time, samples)}
    jobs[sys.argv[1]](*sys.argv[2:])
