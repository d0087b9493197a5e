"""Says whether a consumer takes a graph as it is, and if not, why. This reads no weights."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from ..ir.graph import Graph, Operator, Tensor, copy_graph, has_floats
from ..ir.profiles import LEVELS, Needs, Target
from ..ir.uses import Uses, used_tensors
from ..ops.table import subject
from ..support.diagnostics import Refusal, Report, brief
from ..targets import CONSUMERS, consumer_named
from ..targets.constraints import is_mere_operand, known_sizes, static_inputs
from ..targets.consumer import DYNAMIC_SIZE, NO_SUCH_OPERATOR, Consumer, Objection
from .remedies import Remedies
from .validate import validate

_MOST_LISTED = 50
"""Refused operators that get a message each. Of the rest, there is one for each kind."""

_FLOATS, _CUT = "floats", "--inputs and --outputs cut the graph at other tensors"


def report_objections(graph: Graph, consumer: Consumer, remedies: Remedies, report: Report) -> None:
    """All that the consumer would refuse, or get wrong, in the finished graph."""
    uses = Uses(graph)
    objections = failed_preconditions(graph, consumer, uses)
    # A graph is not quantized while something else is in the way.
    objections = [each for each in objections if each.refusal.condition != _FLOATS] or objections
    objections = objections or list(_objections(graph, consumer, uses))
    if not objections:
        return
    cut = remedies.outline.advice(op for *_, op in objections if op)
    reported: set[tuple[int, str]] = set()
    for origin, refusal, op in objections:
        if (origin, refusal.condition) in reported:
            continue  # a rewrite made several operators of one
        reported.add((origin, refusal.condition))
        is_listed = len(reported) <= _MOST_LISTED
        what = subject(op.kind) if op else "this graph"
        message = f"{consumer.name} does not take {what}: {refusal.message}"
        sizes = remedies.input_shapes if refusal.condition == DYNAMIC_SIZE else ""
        kind = what, refusal.condition, origin if is_listed else None
        report.error(origin, message, refusal.help or sizes or (cut if op else _CUT), kind)


def verdicts(graph: Graph, needs: Needs) -> dict[str, str | None]:
    """For each consumer, the first reason why it does not take the graph, or None."""
    validate(graph, report := Report(), Target())
    if report.has_errors or not all(op.kind.opcode for op in graph.walk()):
        return dict.fromkeys(CONSUMERS, "the graph is not valid TOSA")
    uses, found = Uses(graph), {}
    failed: dict[bool, list[Objection]] = {}  # they depend on nothing else of a consumer
    for consumer in map(consumer_named, CONSUMERS):
        if consumer.has_floats not in failed:
            failed[consumer.has_floats] = failed_preconditions(graph, consumer, uses)
        objections = chain(failed[consumer.has_floats], _objections(graph, consumer, uses))
        first = next(objections, None)
        found[consumer.name] = _spelt(first) if first else _lacking(consumer.target, needs)
    return found


def _spelt(objection: Objection) -> str:
    _, refusal, op = objection
    return f"{subject(op.kind)}: {refusal.message}" if op else refusal.message


def _lacking(target: Target, needs: Needs) -> str | None:
    version, profiles, extensions, level = target
    if version and needs.version > version:
        return f"it does not read TOSA {needs.version}"
    for needed, offered in (needs.profiles, profiles), (needs.extensions, extensions):
        if offered is not None and (lacking := [name for name in needed if name not in offered]):
            return f"it does not have {brief(', '.join(lacking))}"
    if level and needs.level not in list(LEVELS)[: list(LEVELS).index(level) + 1]:
        return f"the graph is past level {level}"
    return None


def _objections(graph: Graph, consumer: Consumer, uses: Uses) -> Iterator[Objection]:
    """To a graph of valid TOSA that meets the preconditions, its target aside."""
    if not consumer.has_floats:
        yield from _float_io(graph)
    for constraint in consumer.graph_constraints:
        yield from constraint(graph, uses)
    fault = consumer.fault_finder(uses)
    for op in graph.walk():
        if refusal := consumer.refusal(op, uses) or fault(op):
            yield Objection(op.origin, refusal, op)


def failed_preconditions(graph: Graph, consumer: Consumer, uses: Uses) -> list[Objection]:
    """Dynamic sizes, and floats for an NPU. Beside those, nothing else is worth saying.

    Float inputs and outputs hide no other refusal, and are not hidden by a dynamic size. No flag
    but a cut helps a `custom`, so the floats and sizes from there on are not spoken of.
    """
    if consumer.has_floats:
        return list(static_inputs(graph))
    cut_off, kept = _beside_customs(graph)
    unknown = (Objection(op.origin, r, op) for op in kept if (r := known_sizes(op, uses)))
    dynamic = list(islice(chain(static_inputs(graph), unknown), 1))
    floats = _float_operators(graph, uses, kept)
    found = dynamic + (floats or (_float_io(graph) if dynamic else []))
    if found or any(t.dtype.floating or not t.type.is_static for t in cut_off):
        customs = (op for op in graph.walk() if op.kind == "custom")
        found += [Objection(op.origin, Refusal(NO_SUCH_OPERATOR), op) for op in customs]
    return found


def _beside_customs(graph: Graph) -> tuple[set[Tensor], list[Operator]]:
    """The tensors that depend on a `custom`, and the operators that do not."""
    customs = {op for op in graph.walk() if op.kind == "custom"}
    cut_off: set[Tensor] = set()
    for op in graph.operators if customs else ():
        if op in customs or not cut_off.isdisjoint(used_tensors(op)):
            cut_off.update(op.outputs)
    return cut_off, [op for op in graph.walk() if cut_off.isdisjoint(op.outputs)]


def _float_operators(graph: Graph, uses: Uses, kept: list[Operator]) -> list[Objection]:
    """Unless --integer-io would remove them all, which a copy of the graph shows."""
    floats = left = [op for op in kept if has_floats(op) and not is_mere_operand(op, uses)]
    if _float_io(graph) and any(op.kind in ("cast", "quantize", "dequantize") for op in floats):
        from .composites import find_composites
        from .integer_io import remove_float_io

        find_composites(trial := copy_graph(graph), exact=True)
        remove_float_io(trial)
        left = [op for op in _beside_customs(trial)[1] if has_floats(op) and op.inputs]
    if not left:
        return []
    message = f"an NPU has no floats, and {len(floats)} of its operators compute with them"
    return [Objection(left[0].origin, Refusal(message, condition=_FLOATS))]


def _float_io(graph: Graph) -> list[Objection]:
    if not any(tensor.dtype.floating for tensor in graph.inputs + graph.outputs):
        return []
    first = next((op for op in graph.walk() if op.inputs and has_floats(op)), graph.main)
    message = "an NPU has no floats, and the graph takes or gives them"
    return [Objection(first.origin, Refusal(message, condition=_FLOATS))]
