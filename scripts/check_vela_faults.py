"""Says which releases of Vela have each fault, and whether our rewrite avoids it in each.

    python scripts/check_vela_faults.py PYTHON...
    python scripts/check_vela_faults.py --write FOLDER

Each PYTHON is that of an environment with one release; by default, this one. Exits with 1 if a
release lacks a fault that the table gives it, or if ours compiles a rewritten graph wrongly.
"""

import argparse
import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import npu
import vela
from tools import run
from vela_fault_graphs import GRAPHS, outcomes

from tosa_translate import translate
from tosa_translate.targets.vela.faults import FAULTS
from tosa_translate.targets.vela.npus import U55


def check(python):
    """How many faults are not as the table says."""
    release = run(python, "-m", "ethosu.vela", "--version").stdout.decode().strip()
    vela.use(python)
    surprises = 0
    for fault in FAULTS:
        plain, rewritten = outcomes(fault)
        is_present = any(outcome != npu.RIGHT for outcome in plain)
        wrong = [outcome for outcome in rewritten if outcome != npu.RIGHT]
        is_gone = release >= fault.since and not is_present
        is_surprise = is_gone or (bool(wrong) and release in U55.tool)
        verdict = "present" if is_present else "absent"
        print(release, fault.name, verdict, *wrong, "SURPRISE" * is_surprise, flush=True)
        surprises += is_surprise
    return surprises


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="each smallest graph, as MLIR")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if not args.write:
        return int(sum(map(check, args.pythons)) > 0)
    args.write.mkdir(parents=True, exist_ok=True)
    for name, make in GRAPHS.items():
        translate(make(), args.write / f"{name}.mlir")
    return 0


if __name__ == "__main__":
    sys.exit(main())
