"""Times tosa-run on Vela's files, as whole processes, for the table in docs/measurements.md.

OPENBLAS_NUM_THREADS=1 python bench/simulator.py
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import numpy as np
import vela
from measure import run_once
from npu_graphs import rescale, weighted

from tosa_translate import Builder, translate

RUNS, SAMPLES = 5, 11

# The expansion, the channels, the number of blocks and the first one's stride (Sandler et al.).
STAGES = (
    *((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)),
    *((6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)),
)


def mobilenet_v2(b, rng):
    """At width 1.0 and 224 by 224, with random weights."""

    def pointwise(x, channels):
        return weighted(b, x, rng, "conv2d", (channels, 1, 1, x.shape[3]), channels)

    def window(stride):
        return {"stride": (stride, stride), "pad": (2 - stride, 1) * 2}

    x = weighted(b, b.input("i8", (1, 224, 224, 3)), rng, "conv2d", (32, 3, 3, 3), 32, **window(2))
    for expansion, channels, count, first_stride in STAGES:
        for stride in [first_stride] + [1] * (count - 1):
            wide = expansion * x.shape[3]
            y = pointwise(x, wide) if expansion > 1 else x
            y = weighted(b, y, rng, "depthwise_conv2d", (3, 3, wide, 1), wide, **window(stride))
            y = pointwise(y, channels)
            if y.shape == x.shape:
                total = b.add(rescale(b, x, "i32", 2.0**19), rescale(b, y, "i32", 400_000.0))
                y = rescale(b, total, "i8", 2.0**-20)
            x = y
    return pointwise(b.avg_pool2d(pointwise(x, 1280), kernel=(7, 7)), 1000)


def tiny_layers(b, rng):
    x = b.input("i8", (1, 2, 2, 8))
    for _ in range(2000):
        x = weighted(b, x, rng, "conv2d", (8, 1, 1, 8), 8)
    return x


def seconds(folder, samples):
    command = f"{sys.executable} -m tosa_translate.run m.tflite --random --samples {samples}"
    results = [run_once(command, folder, 600) for _ in range(RUNS)]
    if any(result.outcome for result in results):
        sys.exit(f"this failed: {command}")
    return statistics.median(result.seconds for result in results)


def main():
    print("| model | NPU | the first sample | each further one |\n|---|---|--:|--:|")
    for name, make in ("MobileNetV2", mobilenet_v2), ("2,000 tiny layers", tiny_layers):
        b = Builder()
        graph = b.build(make(b, np.random.default_rng(0)))
        for npu, size in vela.ACCELERATORS.items():
            with tempfile.TemporaryDirectory() as folder:
                compiled = vela.compile(translate(graph, consumer=npu), npu)
                Path(folder, "m.tflite").write_bytes(compiled.file)
                first, many = (seconds(Path(folder), count) for count in (1, SAMPLES))
            further = (many - first) / (SAMPLES - 1)
            print(f"| {name} | {size} | {first:.2f} s | {further:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
