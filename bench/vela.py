"""Vela's cycles and SRAM for our file, over those for the .tflite that it was made of.

    python bench/vela.py MODEL.tflite...

Float ends are cut off first. A model is left out if the NPU does not take all of the .tflite, for
Vela counts nothing for the CPU.
"""

import argparse
import re
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import tflite_kernels
import vela

from tosa_translate import translate

NPUS = ("ethos-u55", "ethos-u85")


def costs(result):
    sram = re.search(r"Total SRAM used\s+([\d.]+) KiB", result.log)
    return result.cycles, float(sram[1]) if sram else 0


def compared(path, npu):
    """The cycles for the .tflite, and the ratios of cycles and of SRAM; or None."""
    content = tflite_kernels.without_float_ends(path.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "m.tflite")).write_bytes(content)
        theirs = vela.compile(source, npu)
    if not theirs.wholly_on_npu or not theirs.cycles or b"ethos-u" in content:
        return None
    ours = vela.compile(translate(content, consumer=npu), npu)
    if not ours.wholly_on_npu:
        sys.exit(f"{path}: {npu}: {ours.message}")
    return theirs.cycles, *(
        a / b if a != b else 1 for a, b in zip(costs(ours), costs(theirs), strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    titles = [
        f"{npu[-3:].upper()}: cycles of the `.tflite` | our cycles | our SRAM" for npu in NPUS
    ]
    print(f"| model | {' | '.join(titles)} |\n|---|{'--:|' * 3 * len(NPUS)}")
    ratios = []
    for path in args.models:
        if all(rows := [compared(path, npu) for npu in NPUS]):
            ratios.append([ratio for _, *both in rows for ratio in both])
            cells = [f"{source:,} | {cycles:.2f} | {sram:.2f}" for source, cycles, sram in rows]
            print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)
    means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    cells = [f"| {a} | {b}" for a, b in zip(means[::2], means[1::2], strict=True)]
    print(f"| geometric mean | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
