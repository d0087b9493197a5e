"""`--inputs` and `--outputs`: keeps the part of a graph that lies between some tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..ir.dtypes import SHAPE
from ..ir.graph import Graph, Operator, Tensor
from ..ir.uses import nested_operators, used_tensors
from ..ops.table import BROKEN, VARIABLE_READ, VARIABLE_WRITE
from ..support.diagnostics import NOWHERE, Origins, Refusal, Report, brief
from .lookup import TensorLookup
from .translation import Translation


def cut(job: Translation) -> None:
    graph = job.graph
    new_inputs, outputs = _chosen(job)
    kept, used = _needed(graph, new_inputs, outputs)
    for tensor in new_inputs:
        if tensor not in used:
            message = f"--inputs: no output depends on '{brief(tensor.name)}'"
            job.report.warning(NOWHERE, message, "leave it out, or choose other --outputs")
    given = set(new_inputs)
    inputs = new_inputs + [t for t in graph.inputs if t in used and t not in given]
    names = dict(zip(graph.outputs, job.output_names, strict=True))
    names |= zip(graph.inputs, job.input_names, strict=True)
    job.input_names = [names.get(tensor, ()) for tensor in inputs]
    job.output_names = [names.get(tensor, ()) for tensor in outputs]

    before, broken = _origins(graph), _broken_origins(graph)
    graph.main.inputs, graph.main.outputs, graph.state = inputs, outputs, []
    graph.main.operators = [op for op in graph.operators if op in kept]
    for op in graph.operators:
        if not given.isdisjoint(op.outputs):  # it is needed for another of its results
            op.outputs = [Tensor(t.type) if t in given else t for t in op.outputs]
    for tensor in new_inputs:
        tensor.data = tensor.scale_data = None
    symbols = _symbols(graph.walk(), VARIABLE_READ, VARIABLE_WRITE)
    graph.variables = {symbol: t for symbol, t in graph.variables.items() if symbol in symbols}
    # A constant that stays may have been made for a faulty operator, and share its origin.
    dropped = (before - _origins(graph)) | (broken - _broken_origins(graph))
    job.report.forget(dropped - {NOWHERE})


def _chosen(job: Translation) -> tuple[list[Tensor], list[Tensor]]:
    """A wrong name ends the translation, for nobody knows which other errors would matter."""
    lookup = TensorLookup(job.graph, job.input_names, job.output_names)
    faults = Report()
    faults.origins = Origins(job.graph.origins.file)

    def tensors(flag: str, names: Sequence[str]) -> list[Tensor]:
        found = []
        for name in names:
            try:
                found.append(_port(lookup.find(name), name))
            except Refusal as refusal:
                faults.refuse(NOWHERE, flag, refusal)
        return found

    inputs, outputs = job.options.inputs or (), job.options.outputs
    chosen = tensors("--inputs", inputs), tensors("--outputs", outputs or ())
    if outputs is not None and not outputs:
        faults.error(NOWHERE, "--outputs: the list is empty", "name at least one tensor")
    if len(set(chosen[0])) < len(chosen[0]):
        faults.error(NOWHERE, "--inputs: one tensor is named twice", "name each once")
    faults.stop_on_errors()
    return chosen[0], list(job.graph.outputs) if outputs is None else chosen[1]


def _port(tensor: Tensor, name: str) -> Tensor:
    if tensor.dtype is SHAPE:
        message = f"'{brief(name)}' is a shape, and a graph's inputs and outputs are tensors"
        raise Refusal(message, "cut at a tensor beside it")
    return tensor


def _needed(
    graph: Graph, inputs: list[Tensor], outputs: list[Tensor]
) -> tuple[set[Operator], set[Tensor]]:
    """The operators and tensors that the outputs depend on, in this run or through a variable."""
    producer = {tensor: op for op in graph.operators for tensor in op.outputs}
    for tensor in inputs:
        producer.pop(tensor, None)
    writers: dict[str, list[Operator]] = {}
    for op in graph.operators if graph.variables else ():
        for symbol in _symbols([op, *nested_operators(op)], VARIABLE_WRITE):
            writers.setdefault(symbol, []).append(op)
    kept: set[Operator] = set()
    used = set(outputs)
    pending = [producer[tensor] for tensor in outputs if tensor in producer]
    while pending:
        if (op := pending.pop()) in kept:
            continue
        kept.add(op)
        used.update(operands := used_tensors(op))
        pending += [producer[tensor] for tensor in operands if tensor in producer]
        for symbol in _symbols([op, *nested_operators(op)], VARIABLE_READ) if writers else ():
            pending += writers.pop(symbol, ())
    return kept, used


def _symbols(operators: Iterable[Operator], *kinds: str) -> set[str]:
    """Of the variables that the operators of these kinds name."""
    return {op.attributes["name"] for op in operators if op.kind in kinds}


def _broken_origins(graph: Graph) -> set[int]:
    return {op.origin for op in graph.walk() if op.kind is BROKEN}


def _origins(graph: Graph) -> set[int]:
    variables = (graph.origins.of_variable.get(symbol, NOWHERE) for symbol in graph.variables)
    blocks = (block.origin for block in graph.main.blocks())
    return {*variables, *blocks, *(op.origin for op in graph.walk())}
