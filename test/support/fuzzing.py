"""Mutates the project's own test inputs, and feeds them to the readers.

usage: python test/support/fuzzing.py KIND COUNT [SEED] [MLIR-OPT]

`KINDS` lists the kinds; pt2 needs PyTorch's environment. An input may be accepted or refused.
Anything else is a fault, as is taking too long or too much memory, and the input is kept in the
current folder. With MLIR-OPT, a text that both accept must mean the same to both.
"""

import contextlib
import faulthandler
import gc
import itertools
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import fuzzing_commands as commands
import fuzzing_models as models
import fuzzing_onnx
from fuzzing_commands import Case
from fuzzing_mutations import mutate_archive, mutate_bytes, mutate_tokens
from tools import ROOT, run

SECONDS_FOR_ONE, MEMORY = 8, 4 << 30


class Kind(NamedTuple):
    seeds: Callable  # gives cases
    mutate: Callable = commands.mutate_file
    is_accepted: Callable | None = commands.is_accepted  # None for a model to translate
    mutants_per_seed: int = 0  # at the least, where seeds are slow to make


def _of_models(seeds, mutate, file="", **more):
    def mutate_case(case, other, dice):
        return case._replace(content=mutate(case.content, other.content, dice))

    return Kind(lambda: (Case(content, file) for content in seeds()), mutate_case, None, **more)


KINDS = {
    "text": _of_models(models.texts, mutate_tokens),
    "bytecode": _of_models(models.bytecode, mutate_bytes),
    "tosa": _of_models(partial(models.written_as, "tosa"), mutate_bytes),
    "json": _of_models(partial(models.written_as, "json"), mutate_tokens),
    "tflite": _of_models(models.tflite, mutate_bytes),
    "onnx": _of_models(fuzzing_onnx.seeds, fuzzing_onnx.mutate, "m.onnx", mutants_per_seed=1),
    "pt2": _of_models(models.programs, mutate_archive, mutants_per_seed=20),
    "vela": Kind(commands.compiled_models, commands.mutate_compiled, mutants_per_seed=40),
    "ini": Kind(commands.configurations),
    "arrays": Kind(commands.arrays),
    "tables": Kind(commands.tables),
    "images": Kind(commands.images),
    "descriptions": Kind(commands.descriptions),
    "values": Kind(commands.input_values),
    "sizes": Kind(commands.sizes, is_accepted=commands.is_size),
}


class Stall(BaseException):
    """No reader takes it for damage, as it might an `Exception`."""


class Fault(NamedTuple):
    description: str
    case: Case


def _is_translated(case, dice, mlir_opt):
    if case.file:
        Path(case.file).write_bytes(case.content)
    format = dice.choice(["tosa", "json", "mlir", "dot"])
    return models.is_translated(case.file or case.content, format, mlir_opt)


def _described(fault):
    """With the last places in our own code."""
    frames = traceback.extract_tb(fault.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(str(ROOT))]
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in own[-4:]]
    return f"{' '.join(places)}: {fault!r:.200}"


@contextlib.contextmanager
def _in_an_empty_folder():
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def outcomes(name, count, seed=0, mlir_opt=None, watching=contextlib.nullcontext):
    """For each mutant, whether it was accepted, or its `Fault`."""
    kind, dice = KINDS[name], random.Random(seed)
    with _in_an_empty_folder(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        most = count // kind.mutants_per_seed + 1 if kind.mutants_per_seed else None
        corpus = list(itertools.islice(kind.seeds(), most))
        if mlir_opt:
            corpus = [
                c for c in corpus if not run(mlir_opt, input=c.content, check=False).returncode
            ]
        is_accepted = kind.is_accepted or partial(_is_translated, dice=dice, mlir_opt=mlir_opt)
        warnings.simplefilter("error", RuntimeWarning)  # numpy's, which a user would see
        for _ in range(count):
            case = kind.mutate(dice.choice(corpus), dice.choice(corpus), dice)
            try:
                with watching(case):
                    outcome = is_accepted(case)
            except (Exception, Stall) as fault:
                outcome = Fault(_described(fault), case)
            yield outcome


def fuzz(name, count):
    """Gives how many inputs were accepted, and the faults."""
    results = list(outcomes(name, count))
    return results.count(True), [each for each in results if isinstance(each, Fault)]


def _stall(number, frame):
    raise Stall


def main(name, count, seed="0", mlir_opt=None):
    stem = Path(f"{name}-{seed}").absolute()
    current = Path(f"{stem}-current")

    @contextlib.contextmanager
    def watching(case):
        """A crash, or a hang in native code, ends the process and leaves the input behind."""
        current.write_bytes(case.content)
        faulthandler.dump_traceback_later(5 * SECONDS_FOR_ONE, exit=True)
        signal.setitimer(signal.ITIMER_REAL, SECONDS_FOR_ONE)
        try:
            yield
        finally:
            left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
            if left < SECONDS_FOR_ONE - 0.1:  # its garbage may be large, and count against the next
                gc.collect()

    faulthandler.enable()
    signal.signal(signal.SIGALRM, _stall)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    accepted = faults = 0
    for index, outcome in enumerate(outcomes(name, int(count), int(seed), mlir_opt, watching)):
        accepted += outcome is True
        if isinstance(outcome, Fault):
            faults += 1
            (kept := Path(f"{stem}-fault-{index}")).write_bytes(outcome.case.content)
            print(f"{kept.name}: {outcome.description} {outcome.case.command}", flush=True)
    current.unlink()
    print(f"{name}: {count} inputs, {accepted} accepted, {faults} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
