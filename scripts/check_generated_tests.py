"""Runs every test that tosa-testgen wrote under a folder in Arm's reference model.

usage: .envs/dev/bin/python scripts/check_generated_tests.py DIR

Prints each test that did not end as its desc.json expects, then the counts. Exits with 1 if there
is such a test. CUSTOM is left out, since the model runs it only with a plug-in.
"""

import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))
from tools import run_description

AS_EXPECTED = {("positive", "accepted"), ("negative", "rejected"), ("positive", "left out")}
# Of the file's version; and that desc.json lists no variables, which Arm's schema does not allow.
HARMLESS = re.compile(r"backward compatible|variable tensors|main\.cpp:\d+ (main|writeVariable)")


def outcome(path):
    """What kind of test it is, how the model ended, and what the model said."""
    desc = json.loads(path.read_text())
    kind = "negative" if desc["expected_failure"] else "positive"
    if path.parents[1].name == "custom":
        return kind, "left out", ""
    outputs = [path.parent / file for file in desc["ofm_file"]]
    for output in outputs:
        output.unlink(missing_ok=True)
    done = run_description(path)
    lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()
    log = " ".join(line for line in lines if not HARMLESS.search(line)).strip()
    if done.returncode == 0:
        # The model also exits with 0 after it has failed to read a constant, and says so.
        ending = "accepted" if all(map(Path.exists, outputs)) and not log else "doubtful"
    else:
        ending = {1: "unpredictable", 2: "rejected"}.get(done.returncode, "crashed")
    return kind, ending, log


def main(folder):
    paths, counts = sorted(Path(folder).resolve().glob("*/*/desc.json")), Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, (kind, ending, log) in zip(paths, pool.map(outcome, paths), strict=True):
            counts[kind, ending] += 1
            if (kind, ending) not in AS_EXPECTED:
                print(f"{path.parent.name}: {ending}: {log[-400:]}")
    for (kind, ending), count in sorted(counts.items()):
        print(f"{count} {kind} {ending}")
    return 0 if counts and counts.keys() <= AS_EXPECTED else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
