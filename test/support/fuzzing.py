"""Mutates the project's own test inputs, and feeds them to the readers.

usage: python test/support/fuzzing.py {text,bytecode,tosa,json,tflite} COUNT [SEED] [MLIR-OPT]

An input may be translated or refused; anything else is a fault, and the input is kept in the
current folder. With MLIR-OPT, a text that both accept must mean the same to both.
"""

import faulthandler
import random
import re
import resource
import sys
import warnings
from functools import cache
from pathlib import Path

import tflite_graphs
import tflite_operators
from tools import ROOT, run

from tosa_translate import TranslationError, load, translate
from tosa_translate.pipeline import format_of
from tosa_translate.support.source import Source
from tosa_translate.views.diff import differences

SECONDS_FOR_ONE, MEMORY, MOST_WRITTEN = 20, 4 << 30, 1 << 20
TOKEN = re.compile(rb'[%#!@^]?[\w.$]+|"[^"\n]*"|\s+|.', re.DOTALL)
NUMBERS = [b"0", b"1", b"-1", b"2", b"7", b"32", b"255", b"2147483647", b"9" * 19, b"9" * 5000]
BYTES = [0, 1, 2, 3, 4, 8, 0x7F, 0x80, 0xFE, 0xFF]


def accepted(content):
    try:
        return load(content)
    except TranslationError:
        return None


def is_small(graph):
    tensors = [t for op in graph.walk() for t in op.outputs] + list(graph.variables.values())
    return sum(tensor.data.nbytes for tensor in tensors if tensor.data) < MOST_WRITTEN


def seeds(kind):
    if kind == "tflite":
        drawn = [tflite_operators.case(*key, seed=0).model for key in tflite_operators.GENERATORS]
        return drawn + 10 * tflite_graphs.every()
    files = sorted([*(ROOT / "test/lit").rglob("*.*"), *(ROOT / "test/frozen").rglob("*.mlir")])
    if kind == "bytecode":
        return [path.read_bytes() for path in files if path.suffix == ".mlirbc"]
    texts = [path.read_bytes() for path in files if path.suffix in (".mlir", ".test")]
    parts = [part for text in texts for part in re.split(rb"(?m)^(?://|#)[ -]-{2,}.*", text)]
    parts = [re.sub(rb"(?m)^\s*//.*\n", b"", part) for part in parts if b"func" in part]
    if kind == "text":
        return parts
    graphs = [graph for part in parts if (graph := accepted(part)) and is_small(graph)]
    return [translate(graph, format=kind) for graph in graphs]


@cache
def tokens_of(content):
    return TOKEN.findall(content)


def mutate_tokens(content, other, dice):
    tokens, foreign = list(tokens_of(content)), tokens_of(other)
    for _ in range(dice.choice([1, 1, 1, 2, 4])):
        at, choice = dice.randrange(len(tokens)), dice.random()
        at -= at > 0 and tokens[at].isspace() and dice.random() < 0.9
        if choice < 0.5:  # something of the same sort gets furthest
            sample = dice.choices(dice.choice([tokens, foreign]), k=60)
            alike = [t for t in sample if t[:1] == tokens[at][:1] and t != tokens[at]] or sample
            tokens[at] = dice.choice(
                NUMBERS if tokens[at][:1].isdigit() and choice < 0.3 else alike
            )
        elif choice < 0.65:
            tokens[at] = b""
        elif choice < 0.8:
            start = dice.randrange(len(foreign))
            tokens[at:at] = foreign[start : start + dice.choice([1, 2, 8, 40])]
        elif choice < 0.9:
            tokens[at] += dice.choice(
                [b" ", b"\n", b"// x\n", b"\r\n", bytes([dice.randrange(256)])]
            )
        else:
            tokens[at : at + dice.choice([2, 5, 30, 10**6])] = [b" "]
    return b"".join(tokens)


def mutate_bytes(content, other, dice):
    mutant = bytearray(content)
    for _ in range(dice.choice([1, 1, 1, 2, 5])):
        at, choice = dice.randrange(len(mutant)), dice.random()
        if choice < 0.85:
            near = mutant[at] + dice.choice([-4, -2, -1, 1, 2, 4]) & 255
            mutant[at] = dice.choice([near, near, dice.randrange(256), dice.choice(BYTES)])
        elif choice < 0.95:
            start = dice.randrange(len(other))
            mutant[at : at + 4] = other[start : start + 4]
        else:
            mutant[at + 1 : at + dice.choice([2, 9, 10**6])] = b""
    return bytes(mutant)


def exercise(content, format, mlir_opt):
    """Whether it was translated. What we write, we must read back as the same model."""
    try:
        graph = load(content)
        if not is_small(graph):
            return True
        written = translate(graph, format=format)
    except TranslationError as error:
        assert len(str(error)) < 100_000
        has_nodes = format_of(Source("<bytes>", content)) in ("onnx", "tflite")  # and no positions
        assert has_nodes or all(diagnostic.line is not None for diagnostic in error.diagnostics)
        return False
    # In MLIR, a -1 in a shape operand gives way to the size that the result's type has.
    may_change = format == "mlir" and not all(tensor.type.is_static for tensor in graph.inputs)
    assert format == "dot" or may_change or not differences(graph, load(written))
    if mlir_opt:
        theirs = run(mlir_opt, "--mlir-print-op-generic", input=content, check=False)
        assert theirs.returncode or not differences(graph, load(theirs.stdout))
    return True


def fuzz(kind, count, seed=0, mlir_opt=None, keep=None):
    """Gives how many inputs were translated, and the faults."""
    dice, translated, faults = random.Random(seed), 0, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        corpus = seeds(kind)
        if mlir_opt:
            corpus = [c for c in corpus if not run(mlir_opt, input=c, check=False).returncode]
        mutate = mutate_tokens if kind in ("text", "json") else mutate_bytes
        for _ in range(count):
            content = mutate(dice.choice(corpus), dice.choice(corpus), dice)
            if keep:
                keep(content)
            try:
                translated += exercise(
                    content, dice.choice(["tosa", "json", "mlir", "dot"]), mlir_opt
                )
            except Exception as fault:
                faults.append((fault, content))
    return translated, faults


def main(kind, count, seed="0", mlir_opt=None):
    current = Path(f"{kind}-{seed}-current")

    def keep(content):
        """A crash or a hang ends the process, and leaves this behind."""
        current.write_bytes(content)
        faulthandler.dump_traceback_later(SECONDS_FOR_ONE, exit=True)

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    translated, faults = fuzz(kind, int(count), int(seed), mlir_opt, keep)
    current.unlink()
    for index, (fault, content) in enumerate(faults):
        trace = fault.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        Path(name := f"{kind}-{seed}-fault-{index}").write_bytes(content)
        where = f"{Path(trace.tb_frame.f_code.co_filename).name}:{trace.tb_lineno}"
        print(f"{name}: {where}: {fault!r:.200}")
    print(f"{kind}: {count} inputs, {translated} translated, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
