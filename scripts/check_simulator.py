"""Compares the simulator with TFLite's kernels, on what Vela makes of others' .tflite files.

    python scripts/check_simulator.py ../shared/published ../shared/consumers

Each file below the folders is compiled for every NPU size, memory mode, goal and file layout.
Exits with 1 if a result differs. A file on which the simulator stops is listed too.
"""

import argparse
import multiprocessing
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import npu
import vela
from tflite_models import ON_CPU, outcomes


def check(path):
    return path, *outcomes(path, vela.CONFIGURATIONS, count=4)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    paths = [path for top in parser.parse_args().folders for path in sorted(top.rglob("*.tflite"))]
    wrong = 0
    with multiprocessing.Pool() as pool:
        for path, runtime, results in pool.imap(check, paths):
            verdicts = Counter(outcome.partition(":")[0] for outcome in results)
            counts = ", ".join(f"{verdict}: {n}" for verdict, n in verdicts.items())
            print(f"{path.name}: {counts}{f'; against {runtime}' * bool(runtime)}", flush=True)
            for configuration, outcome in zip(vela.CONFIGURATIONS, results, strict=True):
                if outcome not in (npu.RIGHT, ON_CPU):
                    print(f"  {configuration}: {outcome}")
                    wrong += not outcome.startswith(npu.STOPS)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
