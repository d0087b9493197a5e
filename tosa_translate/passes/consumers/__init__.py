"""Writes the file that one consumer takes: chooses its target, rewrites for it, and checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from ...ir.graph import Graph, Operator
from ...ir.targets import LEVELS, Needs, Target
from ...ir.uses import Uses
from ...options import CONSUMERS
from ...support.diagnostics import Report, brief
from ..edit import pattern_table, subject
from ..finish import separate_outputs
from ..infer import input_shape_advice
from ..translation import Translation
from ..validate import validate
from .consumer import DYNAMIC_SIZE, Consumer, Fault, Rewrites
from .remedies import Cuts

if TYPE_CHECKING:
    from ..rewriter import Pattern, Rewriter

    _Rows = list[tuple[Pattern, Sequence[str]]]

# The module and the name of each table.
_TABLES = {
    "ethos-u55": ("ethos_u", "U55"),
    "ethos-u65": ("ethos_u", "U65"),
    "ethos-u85": ("ethos_u", "U85"),
    "vulkan": ("vulkan", "VULKAN"),
    "reference-model": ("reference_model", "REFERENCE_MODEL"),
}

_MOST_LISTED = 50
"""Refused operators that get a message each. Of the rest, there is one for each kind."""


def consumer_named(name: str | None) -> Consumer:
    module, table = _TABLES[name or ""]
    consumer: Consumer = getattr(import_module(f".{module}", __name__), table)
    return consumer


def choose_target(job: Translation) -> None:
    """The consumer's version, profiles, extensions and level, where the user named none."""
    pairs = zip(job.options.target(), consumer_named(job.options.consumer).target, strict=True)
    job.target = Target._make(offered if asked is None else asked for asked, offered in pairs)


def fit(job: Translation) -> None:
    """Rewrites what the consumer refuses or gets wrong; under --optimize, what it runs slowly."""
    from ..rewriter import Rewriter

    consumer = consumer_named(job.options.consumer)
    if consumer.needs_explicit_state and job.graph.variables:
        from .explicit_state import make_state_explicit

        make_state_explicit(job.graph)
    if consumer.faults:
        separate_outputs(job.graph)  # for the copies that this makes may have faults too
    with Rewriter(job.graph) as rewriter:
        rewriter.remove_dead()
        rewriter.commit()
        if consumer.failed_preconditions(job.graph, rewriter.uses):
            return
        rewrites = consumer.rewrites()
        for table in rewrites.faster if job.options.optimize else ():
            rewriter.apply(table)
        mend: Callable[[Rewriter], None] = partial(_mend, consumer, rewrites)
        for rewrite in (*rewrites.first, mend, *rewrites.last):
            rewriter.commit()
            rewrite(rewriter)


def _mend(consumer: Consumer, rewrites: Rewrites, rewriter: Rewriter) -> None:
    """Operators are replaced before any are kept apart, since that may bring others together.

    An edit may cause a fault far off, behind reshapes. So it goes on until a round finds none.
    """
    uses = rewriter.uses

    def avoiding(faults: Iterable[Fault]) -> _Rows:
        rows: _Rows = []
        for fault in faults:
            is_in, patterns = fault.finder(uses), rewrites.avoiding.get(fault.name, ())
            rows += [(_where(is_in, pattern), fault.kinds.split()) for pattern in patterns]
        return rows

    is_refused = partial(consumer.refusal, uses=uses)
    needed: _Rows = [
        (_where(is_refused, pattern), [kind])
        for kind, patterns in rewrites.needed.items()
        for pattern in patterns
    ]
    replacing = pattern_table(needed + avoiding(f for f in consumer.faults if f.operator))
    separating = pattern_table(avoiding(f for f in consumer.faults if f.is_between_operators))
    while (
        rewriter.apply(replacing)
        or rewriter.apply(separating)
        or rewriter.apply(pattern_table(avoiding(f for f in consumer.faults if f.among)))
    ):
        rewriter.commit()


def _where(condition: Callable[[Operator], object], pattern: Pattern) -> Pattern:
    def guarded(op: Operator, rewriter: Rewriter) -> None:
        if condition(op):
            pattern(op, rewriter)

    return guarded


def check(job: Translation) -> None:
    """Reports all that the consumer would refuse, or get wrong, in the finished graph."""
    if job.report.has_errors:
        return  # `fit` has not run
    consumer, graph = consumer_named(job.options.consumer), job.graph
    uses = Uses(graph)
    if not (objections := list(consumer.objections(graph, uses))):
        return
    cuts = Cuts(graph, uses, job.plain_names, [op for *_, op in objections if op])
    reported: set[tuple[int, str]] = set()
    for origin, refusal, op in objections:
        if (origin, refusal.condition) in reported:
            continue  # a rewrite made several operators of one
        reported.add((origin, refusal.condition))
        is_listed = len(reported) <= _MOST_LISTED
        what = subject(op.kind) if op else "this graph"
        message = f"{consumer.name} does not take {what}: {refusal.message}"
        cut = cuts.advice(op) if op and is_listed else "--outputs cuts the graph before it"
        sizes = input_shape_advice(job) if refusal.condition == DYNAMIC_SIZE else ""
        kind = what, refusal.condition, origin if is_listed else None
        job.report.error(origin, message, refusal.help or sizes or cut, kind)


def verdicts(graph: Graph, needs: Needs) -> dict[str, str | None]:
    """For each consumer, the first reason why it does not take the graph as it is, or None."""
    validate(graph, report := Report(), Target())
    if report.has_errors or not all(op.kind.opcode for op in graph.walk()):
        return dict.fromkeys(CONSUMERS, "the graph is not valid TOSA")
    uses = Uses(graph)
    return {name: _verdict(consumer_named(name), graph, uses, needs) for name in CONSUMERS}


def _verdict(consumer: Consumer, graph: Graph, uses: Uses, needs: Needs) -> str | None:
    for _, refusal, op in consumer.objections(graph, uses):
        return f"{subject(op.kind)}: {refusal.message}" if op else refusal.message
    version, profiles, extensions, level = consumer.target
    if version and needs.version > version:
        return f"it does not read TOSA {needs.version}"
    for needed, offered in (needs.profiles, profiles), (needs.extensions, extensions):
        if offered is not None and (lacking := [name for name in needed if name not in offered]):
            return f"it does not have {brief(', '.join(lacking))}"
    if level and needs.level not in list(LEVELS)[: list(LEVELS).index(level) + 1]:
        return f"the graph is past level {level}"
    return None
