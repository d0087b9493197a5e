"""`Consumer`: the table that describes one tool which reads our files.

Its constraints import no numpy and read no weights, since `--summary` asks every consumer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..build.pattern_table import pattern_table
from ..ir.graph import Graph, Operator, Tensor, data_operands, has_floats
from ..ir.profiles import Target
from ..ir.uses import Uses
from ..support.diagnostics import Refusal
from .preferences import Preferences

if TYPE_CHECKING:
    from ..build.rewriter import Pattern, Rewriter

Constraint = Callable[[Operator, Uses], Refusal | None]
"""Says why the consumer refuses an operator, crashes on it or gets it wrong; else gives None.

A refusal with no help gets the cut that leaves the operator out.
"""

NO_SUCH_OPERATOR = "it does not have this operator"

DYNAMIC_SIZE = "a dynamic size"
"""The condition of a refusal that gets the `--input-shape` flags, where those can help."""


class Objection(NamedTuple):
    """A refusal with its place. `op` is None for one about the whole graph."""

    origin: int
    refusal: Refusal
    op: Operator | None = None


GraphConstraint = Callable[[Graph, Uses], Iterable[Objection]]


class Fault(NamedTuple):
    """A kind of valid graph that a consumer seems to take, and then gets wrong or fails on.

    One of the four functions finds it: in an operator, at one of its operands, at a result that is
    an output, or among all operators.
    """

    name: str
    consumers: Sequence[str]
    since: str  # each release of the tool that was tried has it from this one on
    kinds: str  # of the operators, with spaces between
    message: str
    operator: Callable[[Operator, Uses], bool] | None = None
    operand: Callable[[Operator, Tensor, Uses], bool] | None = None
    output: Callable[[Tensor, Uses], bool] | None = None
    among: Callable[[Uses], Iterable[Operator]] | None = None

    @property
    def is_between_operators(self) -> bool:
        return bool(self.operand or self.output)

    def operand_of(self, op: Operator, uses: Uses) -> Tensor | None:
        for tensor in data_operands(op):
            if self.operand and self.operand(op, tensor, uses):
                return tensor
        return None

    def output_of(self, op: Operator, uses: Uses) -> Tensor | None:
        outputs = (t for t in op.outputs if uses.block_of[op] in uses.users.get(t, ()))
        return next((t for t in outputs if self.output and self.output(t, uses)), None)

    def finder(self, uses: Uses) -> Callable[[Operator], object]:
        """Tells whether an operator of its kinds has it. `among` sees the graph as it is now."""
        if self.among:
            return set(self.among(uses)).__contains__
        find = self.operator or (self.operand_of if self.operand else self.output_of)
        return lambda op: find(op, uses)


class Rewrites(NamedTuple):
    """Exact rewrites, by operator as from `pattern_table`. They run in the order of the fields.

    After `faster`, the graph is brought to the consumer's version and to level 8K's rank.
    """

    faster: Sequence[Mapping[str, Sequence[Pattern]]] = ()  # under --optimize, a table at a time
    first: Sequence[Callable[[Rewriter], None]] = ()  # on the whole graph
    needed: Mapping[str, Sequence[Pattern]] = {}  # tried only on operators that are refused
    avoiding: Mapping[str, Sequence[Pattern]] = {}  # by the name of a fault; tried where it is
    last: Sequence[Callable[[Rewriter], None]] = ()  # on the whole graph, such as on its outputs


class Consumer(NamedTuple):
    name: str
    tool: str  # with the version that the table was measured on
    target: Target
    operators: Mapping[str, Sequence[Constraint]]  # it refuses any that is not listed
    constraints: Sequence[Constraint] = ()  # on every operator, before its own
    graph_constraints: Sequence[GraphConstraint] = ()
    rewrites: Callable[[], Rewrites] = Rewrites  # called on demand, so it may import numpy
    faults: Sequence[Fault] = ()
    preferences: Preferences = Preferences()
    has_floats: bool = True  # else one message speaks for all operators that have any
    has_bool: bool = True  # else an input or an output of bool becomes an i8 of 0 and 1
    has_control_flow: bool = True  # else branches become selects, and loops are unrolled
    needs_explicit_state: bool = False  # each variable becomes an input and an output

    def _judges(self, op: Operator) -> bool:
        return self.has_floats or not has_floats(op)

    def refusal(self, op: Operator, uses: Uses) -> Refusal | None:
        """The first reason why it does not take this operator."""
        if not self._judges(op):
            return None
        for constraint in (*self.constraints, *self.operators.get(op.kind, ())):
            if refusal := constraint(op, uses):
                return refusal
        return None if op.kind in self.operators else Refusal(NO_SUCH_OPERATOR)

    def fault_finder(self, uses: Uses) -> Callable[[Operator], Refusal | None]:
        """For an operator that it takes, the first reason why it would get that wrong."""
        finders = pattern_table(((f, f.finder(uses)), f.kinds.split()) for f in self.faults)

        def first_fault(op: Operator) -> Refusal | None:
            for fault, is_in in finders.get(op.kind, ()):
                if self._judges(op) and is_in(op):
                    return Refusal(f"{fault.message} (a fault of {self.tool})")
            return None

        return first_fault
