"""Translates and runs ONNX's own tests of its operators, and lists those that are not right.

usage: .envs/dev/bin/python scripts/check_onnx_operators.py [PATTERN]

PATTERN selects tests by name. Exits with 1 if one gives wrong numbers.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))
from onnx_operator_tests import RIGHT, WRONG, cases, outcome


def main(pattern=""):
    by_outcome = defaultdict(list)
    for case in cases():
        if re.search(pattern, case.name):
            by_outcome[outcome(case)].append(case)
    for result, these in sorted(by_outcome.items(), key=lambda item: -len(item[1])):
        kinds = Counter(case.model.graph.node[0].op_type for case in these)
        names = (
            [case.name for case in these]
            if result == WRONG
            else [f"{k} {n}" for k, n in kinds.items()]
        )
        print(f"{len(these):5} {result}" + ("" if result == RIGHT else f": {', '.join(names)}"))
    return WRONG in by_outcome


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
