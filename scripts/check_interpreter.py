"""Runs every positive test that tosa-testgen wrote under a folder in the interpreter and in Arm's
reference model.

usage: .envs/dev/bin/python scripts/check_interpreter.py DIR

Prints each test on which the two differ, then the counts. Exits with 1 if there is such a test.
CUSTOM is left out, since the model runs it only with a plug-in.
"""

import json
import sys
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))
from judge import AGREEMENTS, read_array, verdict

from tosa_translate import load


def main(folder):
    warnings.simplefilter("ignore")
    counts = Counter()
    for path in sorted(Path(folder).glob("*/*/desc.json")):
        desc = json.loads(path.read_text())
        if desc["expected_failure"] or path.parents[1].name == "custom":
            continue
        graph = load(path.parent / desc["tosa_file"])
        pairs = zip(desc["ifm_file"], graph.inputs, strict=True)
        ending = verdict(graph, [read_array(path.parent, *pair) for pair in pairs])
        counts[ending if ending in AGREEMENTS else "different"] += 1
        if ending not in AGREEMENTS:
            print(f"{path.parent.name}: {' '.join(ending.split())}", flush=True)
    for ending, count in counts.most_common():
        print(count, ending)
    return 1 if counts["different"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
