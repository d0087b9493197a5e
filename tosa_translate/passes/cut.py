"""`--inputs` and `--outputs`: keeps the part of a graph that lies between some tensors."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence

from ..analysis.tensor_names import TensorLookup
from ..ir.dtypes import SHAPE
from ..ir.graph import Graph, Operator, Tensor, copy_graph, inputs_and_outputs
from ..ir.import_result import ImportResult
from ..ir.uses import used_tensors, variables_named
from ..ops.table import BROKEN, VARIABLE_READ, VARIABLE_WRITE
from ..support.diagnostics import NOWHERE, Origins, Refusal, Report, brief

_Named = list[tuple[str, Tensor]]


def cut(
    imported: ImportResult,
    input_names: Sequence[str] | None,
    output_names: Sequence[str] | None,
    unsigned: Collection[Tensor],
    report: Report,
) -> tuple[ImportResult, ImportResult | None]:
    """Gives the graph with its new names, and the part that computes its inputs if those differ.

    `unsigned` has the tensors inside whose types were unsigned.
    """
    graph = imported.graph
    named_inputs, named_outputs = _chosen(imported, input_names, output_names)
    new_inputs = [tensor for _, tensor in named_inputs]
    outputs = [tensor for _, tensor in named_outputs] or list(graph.outputs)
    kept, used = _needed(graph, new_inputs, outputs)
    for tensor in new_inputs:
        if tensor not in used:
            message = f"--inputs: no output depends on '{brief(tensor.name)}'"
            report.warning(NOWHERE, message, "leave it out, or choose other --outputs")
    given = set(new_inputs)
    if input_names is None and output_names is None:  # only the bound inputs are to go
        kept, used = set(graph.operators), set(graph.inputs) - imported.bound_inputs
    inputs = new_inputs + [t for t in graph.inputs if t in used and t not in given]
    head = None
    if inputs != graph.inputs:
        head = ImportResult(_head(graph, inputs), imported.input_names, ())

    names = dict(zip(graph.outputs, imported.output_names, strict=True))
    names |= zip(graph.inputs, imported.input_names, strict=True)
    for name, tensor in named_inputs + named_outputs:
        names[tensor] = list(dict.fromkeys([*names.get(tensor, ()), name]))
    imported = imported._replace(
        input_names=[names.get(tensor, ()) for tensor in inputs],
        output_names=[names.get(tensor, ()) for tensor in outputs],
    )

    unsigned = {*unsigned, *(t for at, t in inputs_and_outputs(graph) if at in graph.unsigned_io)}
    before, broken = _origins(graph), _broken_origins(graph)
    _keep(graph, inputs, outputs, kept)
    graph.unsigned_io = frozenset(at for at, t in inputs_and_outputs(graph) if t in unsigned)
    for op in graph.operators:
        if not given.isdisjoint(op.outputs):  # it is needed for another of its results
            op.outputs = [Tensor(t.type) if t in given else t for t in op.outputs]
    for tensor in new_inputs:
        tensor.data = tensor.scale_data = None
    # A constant that stays may have been made for a faulty operator, and share its origin.
    dropped = (before - _origins(graph)) | (broken - _broken_origins(graph))
    report.forget(dropped - {NOWHERE})
    return imported, head


def _keep(graph: Graph, inputs: list[Tensor], outputs: list[Tensor], kept: set[Operator]) -> None:
    graph.main.inputs, graph.main.outputs, graph.state = inputs, outputs, []
    graph.feedback, graph.channels_last, graph.bool_io = [], frozenset(), frozenset()
    graph.main.operators = [op for op in graph.operators if op in kept]
    symbols = set(variables_named(graph.operators, VARIABLE_READ, VARIABLE_WRITE))
    graph.variables = {symbol: t for symbol, t in graph.variables.items() if symbol in symbols}


def _head(graph: Graph, new_inputs: list[Tensor]) -> Graph:
    """A copy of the part that computes the new inputs."""
    head = copy.copy(graph)
    head.main = copy.copy(graph.main)
    _keep(head, graph.inputs, new_inputs, _needed(graph, [], new_inputs)[0])
    return copy_graph(head)


def _chosen(
    imported: ImportResult, input_names: Sequence[str] | None, output_names: Sequence[str] | None
) -> tuple[_Named, _Named]:
    """A wrong name ends the translation, for nobody knows which other errors would matter."""
    lookup = TensorLookup(imported.graph, imported.input_names, imported.output_names)
    faults = Report()
    faults.origins = Origins(imported.graph.origins.file)

    def tensors(flag: str, texts: Sequence[str] | None) -> _Named:
        found, names = [], lookup.split(texts or ())
        for name in names:
            try:
                found.append((name, _port(lookup.find(name), name)))
            except Refusal as refusal:
                faults.refuse(NOWHERE, flag, refusal)
        if flag == "--outputs" and texts is not None and not names:
            faults.error(NOWHERE, "--outputs: the list is empty", "name at least one tensor")
        return found

    inputs = tensors("--inputs", input_names)
    outputs = tensors("--outputs", output_names)
    if len({tensor for _, tensor in inputs}) < len(inputs):
        faults.error(NOWHERE, "--inputs: one tensor is named twice", "name each once")
    faults.stop_on_errors()
    return inputs, outputs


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
        for symbol in variables_named([op], VARIABLE_WRITE):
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
        for symbol in variables_named([op], VARIABLE_READ) if writers else ():
            pending += writers.pop(symbol, ())
    return kept, used


def _broken_origins(graph: Graph) -> set[int]:
    return {op.origin for op in graph.walk() if op.kind is BROKEN}


def _origins(graph: Graph) -> set[int]:
    variables = (graph.origins.of_variable.get(symbol, NOWHERE) for symbol in graph.variables)
    blocks = (block.origin for block in graph.main.blocks())
    return {*variables, *blocks, *(op.origin for op in graph.walk())}
