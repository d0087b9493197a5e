"""`--state`: outputs that the application feeds back into inputs."""

from __future__ import annotations

from collections.abc import Mapping

from ..ir.graph import Feedback, Graph, Tensor
from ..ir.import_result import ImportResult
from ..support.diagnostics import Refusal, Report, brief
from .normalize.infer import inputs_by_key


def declare_state(
    imported: ImportResult, pairs: Mapping[str | int, str | int], report: Report
) -> None:
    graph = imported.graph
    graph.feedback = []
    for key, source in inputs_by_key(graph, report, "--state", pairs, imported.input_names):
        try:
            pair = Feedback(graph.inputs.index(source), _output_position(imported, pairs[key]))
            _check_pair(graph, pair)
            graph.feedback.append(pair)
        except Refusal as refusal:
            report.refuse(graph.main.origin, "--state", refusal)
    graph.feedback.sort()
    report.stop_on_errors()


def _output_position(imported: ImportResult, key: str | int) -> int:
    outputs = imported.graph.outputs
    names = [
        (*(imported.output_names[i] if i < len(imported.output_names) else ()), tensor.name)
        for i, tensor in enumerate(outputs)
    ]
    named = [i for i, known in enumerate(names) if key in known]
    numbered = [i for i in range(len(outputs)) if str(key) in (str(i), f"out{i}")]
    if named or numbered:
        return (named or numbered)[0]
    listed = ", ".join(f"'{brief(known[0])}'" for known in names[:8])
    raise Refusal(f"no output is called '{brief(key)}'", f"the outputs are {listed or 'none'}")


def _check_pair(graph: Graph, pair: Feedback) -> None:
    source, result = graph.inputs[pair.input], graph.outputs[pair.output]
    if any(pair.input == each.input or pair.output == each.output for each in graph.feedback):
        raise Refusal(f"{_named(source, result)} overlaps another pair", "name each just once")
    if not (source.type.is_static and result.type.is_static):
        raise Refusal(f"{_named(source, result)} has dynamic sizes", "give --input-shape")
    if (source.dtype, source.type.size) != (result.dtype, result.type.size):
        help = "they need one type and size; a cache that grows must drop its oldest entries"
        raise Refusal(f"{_named(source, result)} pairs a {source.type} with a {result.type}", help)


def _named(source: Tensor, result: Tensor) -> str:
    return f"{brief(source.name)}={brief(result.name)}"


def settle_state(graph: Graph, report: Report) -> None:
    """For the graph as it is written: each pair starts from 0, and must be fit to copy."""
    for index, pair in enumerate(graph.feedback):
        source, result = graph.inputs[pair.input], graph.outputs[pair.output]
        before, after = map(graph.quantization.get, (source, result))
        if source.dtype is not result.dtype or (before and after and before != after):
            message = f"--state: the two sides of {_named(source, result)} have unlike scales"
            help = "give them one in the model, or quantize it from floats with --quantize"
            report.error(graph.main.origin, message, help)
        graph.feedback[index] = pair._replace(initial=before.zero_point if before else 0)
