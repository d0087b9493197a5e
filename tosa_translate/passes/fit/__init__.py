"""`--consumer`: rewrites a graph, exactly, into one that the consumer takes and gets right."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ...build.pattern_table import pattern_table
from ...build.rewriter import Pattern, Rewriter, only_where
from ...ir.dtypes import BOOL, I8
from ...ir.graph import Graph, Tensor, inputs_and_outputs
from ...lowerings import high_ranks
from ...lowerings.computed_operands import fold_parameters
from ...lowerings.control_flow import remove_control_flow
from ...ops.table import OPS
from ...targets.consumer import Consumer, Fault, Rewrites
from ..explicit_state import make_state_explicit
from ..finalize import separate_outputs
from ..legalize import legalize
from ..verdicts import failed_preconditions

_Rows = list[tuple[Pattern, Sequence[str]]]


def fit(graph: Graph, consumer: Consumer, *, faster: bool) -> None:
    """With `faster`, it also rewrites what the consumer runs slowly."""
    if consumer.needs_explicit_state and graph.variables:
        make_state_explicit(graph)
    if not consumer.has_bool:
        _hold_bools_in_bytes(graph)
    if consumer.faults:
        separate_outputs(graph)  # for the copies that this makes may have faults too
    version = consumer.target.version
    with Rewriter(graph) as rewriter:
        rewriter.remove_dead()
        rewriter.commit()
        if failed_preconditions(graph, consumer, rewriter.uses):
            return
        rewrites = consumer.rewrites()
        for table in rewrites.faster if faster else ():
            rewriter.apply(table)
        rewriter.commit()
        if not consumer.has_control_flow:
            remove_control_flow(rewriter)
        if version:
            rewriter.apply(
                {kind: [fold_parameters] for kind in OPS.values() if kind.constant_inputs}
            )
    if version:  # even if the file is to be marked as the draft
        legalize(graph, version)
    with Rewriter(graph) as rewriter:
        rewriter.apply(high_ranks.PATTERNS)
        mend: Callable[[Rewriter], None] = partial(_mend, consumer, rewrites)
        for rewrite in (*rewrites.first, mend, *rewrites.last):
            rewriter.commit()
            rewrite(rewriter)


def _hold_bools_in_bytes(graph: Graph) -> None:
    """At the inputs and outputs. They take the same memory either way."""
    bools = {at: tensor for at, tensor in inputs_and_outputs(graph) if tensor.dtype is BOOL}
    if not bools:
        return
    graph.bool_io |= bools.keys()
    with Rewriter(graph) as rewriter:
        inputs = [Tensor(t.type._replace(dtype=I8)) if t.dtype is BOOL else t for t in graph.inputs]
        for old, new in zip(graph.inputs, inputs, strict=True):
            if new is not old:
                rewriter.replace_uses(old, rewriter.at(graph.main).cast(new, BOOL))
        graph.main.inputs = inputs
        outputs = [_as_byte(tensor, rewriter) for tensor in graph.outputs]
        rewriter.set_outputs(graph.main, outputs)


def _as_byte(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    if tensor.dtype is not BOOL:
        return tensor
    return rewriter.at(rewriter.producer(tensor) or rewriter.graph.main).cast(tensor, I8)


def _mend(consumer: Consumer, rewrites: Rewrites, rewriter: Rewriter) -> None:
    """Operators are replaced before any are kept apart, since that may bring others together.

    An edit may cause a fault far off, behind reshapes. So it goes on until a round finds none.
    """
    uses = rewriter.uses

    def avoiding(faults: Iterable[Fault]) -> _Rows:
        rows: _Rows = []
        for fault in faults:
            is_in, patterns = fault.finder(uses), rewrites.avoiding.get(fault.name, ())
            rows += [(only_where(is_in, pattern), fault.kinds.split()) for pattern in patterns]
        return rows

    is_refused = partial(consumer.refusal, uses=uses)
    needed: _Rows = [
        (only_where(is_refused, pattern), [kind])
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
