"""Compares the verdict of `--consumer vulkan` with the ML SDK's, on tests and random graphs.

usage: .envs/dev/bin/python scripts/check_vulkan.py [--tests N] [--graphs N] [--run PERCENT]
                                                    [--seed N]

Our file goes to the converter, half of the time optimized; where we refuse, the plain translation
does. Some of our files also run on lavapipe, against the reference model. Exits with 1 if the SDK
refuses a file of ours.
"""

import argparse
import random
import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))
import comparing
import stage_graphs
import vulkan_sdk

from tosa_translate import TranslationError, translate
from tosa_translate.testgen.cases import Selection, operator_cases

REFUSED = "we pass, and the SDK refuses"
FLOAT_TOLERANCE = 0.02


def outcome(graph, inputs, runs, optimize):
    """Which of a few things happened, and any detail worth printing."""
    plain = translate(graph)
    try:
        ours = translate(graph, consumer="vulkan", optimize=optimize)
    except TranslationError as error:
        if vulkan_sdk.refusal(plain):
            return "both refuse", ""
        return "we refuse, and the SDK converts", str(error)
    if not runs:
        message = vulkan_sdk.refusal(ours)
        return (REFUSED, message) if message else ("both pass", "")
    try:
        got = vulkan_sdk.outputs(ours, inputs)
    except vulkan_sdk.Refused as error:
        return REFUSED, str(error)
    if difference := comparing.difference(got, comparing.outputs(plain, inputs), FLOAT_TOLERANCE):
        return "both pass, and lavapipe differs", difference
    return "both pass, and lavapipe agrees", ""


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    for flag, default in ("--tests", 400), ("--graphs", 100), ("--run", 25), ("--seed", 0):
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tests = list(operator_cases(Selection(args.seed, (1, 8), 2048, negative=False)))
    tests = random.Random(args.seed).sample(tests, min(args.tests, len(tests)))
    cases = [("tests", case.name, partial(case.make, args.seed)) for case in tests]
    for seed in range(args.seed * args.graphs, (args.seed + 1) * args.graphs):
        make = stage_graphs.KINDS[seed % len(stage_graphs.KINDS)]
        cases.append(("graphs", f"{make.__name__}({seed})", partial(make, seed)))
    counts, chance = Counter(), random.Random(args.seed)
    for group, name, make in cases:
        runs, optimize = chance.random() < args.run / 100, chance.random() < 0.5
        what, detail = outcome(*make(), runs, optimize)
        counts[group, what] += 1
        if detail:
            print(f"{name}{' --optimize' * optimize}: {what}: {detail}", flush=True)
    for (group, what), count in sorted(counts.items()):
        print(f"{count} {group}: {what}")
    return int(any(what == REFUSED for _, what in counts))


if __name__ == "__main__":
    sys.exit(main())
