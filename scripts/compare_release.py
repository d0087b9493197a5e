"""Translates every model in the tests and in ../shared with this checkout and with another.

usage: .envs/dev/bin/python scripts/compare_release.py OTHER_CHECKOUT

Prints each model that the other translates and this one refuses or writes differently, then the
counts. Exits with 1 if there is such a model.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))
from tools import ENVS, ROOT, SHARED

SUFFIXES = ".mlir", ".mlirbc", ".tosa", ".json", ".test"
LOSSY = {"narrow_f64": True, "narrow_i64": True, "expand_pow": True}
JOBS = {
    "tosa": {},
    "mlir": {"format": "mlir"},
    "json with all flags": {
        "format": "json",
        "retain_names": True,
        "keep_locations": True,
        **LOSSY,
    },
}


def models():
    for folder in ROOT / "test", SHARED, ENVS / "cases":
        for path in sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES):
            content, is_text = path.read_bytes(), path.suffix in (".mlir", ".test")
            parts = re.split(rb"(?m)^(?://|#)[ -]-{2,}.*", content) if is_text else [content]
            yield from ((f"{path}:{index}", part) for index, part in enumerate(parts))


def print_digests():
    from tosa_translate import TranslationError, translate

    warnings.simplefilter("ignore")
    digests = {}
    for name, content in models():
        for job, options in JOBS.items():
            try:
                digests[f"{name} to {job}"] = hashlib.sha256(
                    translate(content, **options)
                ).hexdigest()
            except TranslationError:
                digests[f"{name} to {job}"] = None
    print(json.dumps(digests))


def digests_of(checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output([sys.executable, __file__, "-"], env=environment))


def main(other):
    before, now, counts = digests_of(other), digests_of(ROOT), Counter()
    for name, digest in before.items():
        if digest is None:
            outcome = "newly translated" if now[name] else "refused by both"
        else:
            outcome = "the same" if now[name] == digest else "changed" if now[name] else "refused"
        counts[outcome] += 1
        if outcome in ("changed", "refused"):
            print(f"{name}: {outcome}")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return bool(counts["changed"] or counts["refused"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(print_digests() if sys.argv[1] == "-" else main(Path(sys.argv[1]).resolve()))
