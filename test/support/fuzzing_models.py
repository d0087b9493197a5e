"""Models to fuzz with, and what must hold for a mutant of one."""

import io
import re

import tflite_graphs
import tflite_operators
from tools import ROOT, run

from tosa_translate import TranslationError, load, translate
from tosa_translate.api import open_model
from tosa_translate.pipeline import format_of
from tosa_translate.views.diff import differences

MOST_WRITTEN, MOST_OPERATORS = 1 << 20, 2000


def accepted(content):
    try:
        return load(content)
    except TranslationError:
        return None


def is_small(graph):
    tensors = [t for op in graph.walk() for t in op.outputs] + list(graph.variables.values())
    nbytes = sum(tensor.data.nbytes for tensor in tensors if tensor.data)
    return nbytes < MOST_WRITTEN and len(tensors) < MOST_OPERATORS


def _test_files(*suffixes):
    files = sorted([*(ROOT / "test/lit").rglob("*.*"), *(ROOT / "test/frozen").rglob("*.mlir")])
    return [path.read_bytes() for path in files if path.suffix in suffixes]


def bytecode():
    return _test_files(".mlirbc")


def texts():
    files = _test_files(".mlir", ".test")
    parts = [part for text in files for part in re.split(rb"(?m)^(?://|#)[ -]-{2,}.*", text)]
    return [re.sub(rb"(?m)^\s*//.*\n", b"", part) for part in parts if b"func" in part]


def written_as(format):
    graphs = [graph for text in texts() if (graph := accepted(text)) and is_small(graph)]
    return [translate(graph, format=format) for graph in graphs]


def tflite():
    drawn = [tflite_operators.case(*key, seed=0).model for key in tflite_operators.GENERATORS]
    return drawn + 10 * tflite_graphs.every()


def programs():
    """Only in PyTorch's environment."""
    import torch
    from pytorch_programs import Attention, Counter, Of, Quantized

    tokens, rows = torch.ones(1, 5, dtype=torch.int64), torch.ones(2, 4)
    for module, *inputs in [
        (Counter(), torch.ones(3)),
        (Of(lambda y, _: y.reshape(-1, 2).relu()), rows),
        (Of(lambda y, x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (y,))), rows),
        (Quantized(), torch.ones(1, 2, 5, 5)),
        (Attention(), tokens, tokens.clone()),
    ]:
        torch.export.save(torch.export.export(module, tuple(inputs)), saved := io.BytesIO())
        yield saved.getvalue()
    batch = [{0: torch.export.Dim("batch")}]
    program = torch.export.export(Of(lambda y, _: y.reshape(-1, 2)), (rows,), dynamic_shapes=batch)
    torch.export.save(program, saved := io.BytesIO())
    yield saved.getvalue()


def is_translated(model, format, mlir_opt=None):
    """`model` is bytes or a path. What we write, we must read back as the same model."""
    try:
        graph = load(model)
        if not is_small(graph):
            return True
        written = translate(graph, format=format)
    except TranslationError as error:
        assert len(str(error)) < 100_000
        has_nodes = format_of(open_model(model)) in ("onnx", "tflite", "pt2")  # and no positions
        assert has_nodes or all(diagnostic.line is not None for diagnostic in error.diagnostics)
        return False
    # In MLIR, a -1 in a shape operand gives way to the size that the result's type has.
    may_change = format == "mlir" and not all(tensor.type.is_static for tensor in graph.inputs)
    assert format == "dot" or may_change or not differences(graph, load(written))
    if mlir_opt:
        theirs = run(mlir_opt, "--mlir-print-op-generic", input=model, check=False)
        assert theirs.returncode or not differences(graph, load(theirs.stdout))
    return True
