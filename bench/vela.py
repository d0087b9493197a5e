"""Vela's cycles for our file, over those for the .tflite that the same model was converted from.

    python bench/vela.py FOLDER

FOLDER has NAME.tflite and NAME.mlirbc for each model. A dynamic batch is taken to be 1.
"""

import argparse
import statistics
import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import vela

from tosa_translate import load, translate

NPUS = ("ethos-u55", "ethos-u85")


def cycles(model, npu):
    """For the .tflite, for our file, and for that with --optimize."""
    shapes = {i: [abs(n) for n in tensor.shape] for i, tensor in enumerate(load(model).inputs)}
    options = {"consumer": npu, "integer_io": True, "input_shapes": shapes}
    ours = [translate(model, optimize=optimize, **options) for optimize in (False, True)]
    results = [vela.compile(each, npu) for each in (model.with_suffix(".tflite"), *ours)]
    for result in results[1:]:
        if not result.wholly_on_npu:
            sys.exit(f"{model}: {npu}: {result.message}")
    return [result.cycles for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    models = sorted(parser.parse_args().folder.glob("*.mlirbc"))
    warnings.simplefilter("ignore")  # of the dynamic batch
    titles = [f"{npu[-3:].upper()}: `.tflite` | `--consumer` | with `--optimize`" for npu in NPUS]
    print(f"| model | {' | '.join(titles)} |\n|---|{'--:|' * 3 * len(NPUS)}")
    ratios = []
    for model in models:
        rows = [cycles(model, npu) for npu in NPUS]
        ratios.append([ours / source for source, *both in rows for ours in both])
        cells = [f"{source:,} | {a / source:.2f} | {b / source:.2f}" for source, a, b in rows]
        print(f"| {model.stem} | {' | '.join(cells)} |", flush=True)
    means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    cells = [f"| {a} | {b}" for a, b in zip(means[::2], means[1::2], strict=True)]
    print(f"| geometric mean | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
