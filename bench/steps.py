"""Puts a clock around each step of a plain translation, and prints microseconds an operation."""

import argparse
import gc
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from run import WRITERS

import tosa_translate
from tosa_translate import pipeline, stages
from tosa_translate.formats.mlir import bindings, module_reader, walker

GRAPHS = {"layers alike": "ops", "no two layers alike": "varied", "no two alike": "unique"}
STEPS = {
    "rewriting text to generic form": (module_reader, "to_generic"),
    "the bindings' parser": (bindings, "parse_bare"),
    "walking through the bindings": (walker.Walker, "walk"),
    "upgrade and the other passes": (pipeline, "run_stages"),
    "validation": (stages, "validate"),
    "packing the flatbuffer": (pipeline, "write"),
}


def clocked(function, step, seconds):
    """The time of a step that another one calls is taken off the caller's."""

    def timed(*args, **options):
        others, start = sum(seconds.values()), time.perf_counter()
        result = function(*args, **options)
        inner = sum(seconds.values()) - others
        seconds[step] += time.perf_counter() - start - inner
        return result

    return timed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    seconds, runs = defaultdict(float), defaultdict(list)
    for step, (owner, name) in STEPS.items():
        setattr(owner, name, clocked(getattr(owner, name), step, seconds))
    gc.disable()  # as the command does
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(temporary, "graph.mlir")
        for graph, kind in GRAPHS.items():
            WRITERS[kind](path, args.operations)
            for _ in range(args.runs):
                seconds.clear()
                tosa_translate.translate(path, os.devnull)
                gc.collect()
                for step in STEPS:
                    runs[step, graph].append(seconds[step] * 1e6 / args.operations)
    print(f"| step | {' | '.join(GRAPHS)} |\n|---" + "|--:" * len(GRAPHS) + "|")
    for step in STEPS:
        print(f"| {step} | {' | '.join(f'{min(runs[step, g]):.1f}' for g in GRAPHS)} |")


if __name__ == "__main__":
    main()
