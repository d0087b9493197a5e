"""For quantize_real.py: how good a quantized file is, and what Vela makes of it."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import numpy as np
import vela
from float_graphs import decibels

from tosa_translate import Runner


def quality(expected, actual):
    pairs = [(a.ravel(), b.ravel()) for a, b in zip(expected, actual, strict=True)]
    if figures := [decibels(a, b) for a, b in pairs if a.dtype.kind == "f"]:
        return f"{min(figures):.1f}"
    return f"{min(np.mean(a == b) for a, b in pairs):.0%} equal"


def main():
    folder, test, bound, npu = json.loads(sys.argv[1])
    model, scales, arrays = Path(folder, "out/m.tosa"), Path(folder, "out/m.json"), np.load(test)
    inputs = [arrays[key] for key in arrays if key.startswith("in") and key not in bound]
    expected = [arrays[key] for key in arrays if key.startswith("out")]
    expected = expected or Runner(Path(folder, "float.tosa")).run(*inputs)
    actual = Runner(model, scales=scales).run(*inputs)
    compiled, is_exact = vela.compile(model, npu), True
    if compiled.wholly_on_npu:
        executed = Runner(compiled.file, scales=scales).run(*(array[0] for array in inputs))
        pairs = zip(executed, actual, strict=True)
        is_exact = all(np.array_equal(a.ravel(), b[0].ravel()) for a, b in pairs)
    cycles = compiled.cycles if compiled.wholly_on_npu else None
    print(
        json.dumps({"quality": quality(expected, actual), "cycles": cycles, "is_exact": is_exact})
    )


if __name__ == "__main__":
    main()
