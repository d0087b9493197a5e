"""The nodes that could not be imported, and what a user can do about each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..support.diagnostics import Diagnostic, TranslationError, flag_with
from .nodes import NodeOrigins, NodeRefusal, Scope
from .tracing.control import DataDependent
from .tracing.value import Value

_CONTROL_FLOW = "If", "Loop", "IF", "WHILE"
_MOST_BOUND = 16  # elements of an input that a hint offers to bind
_MOST_CAUSES = 32  # that are remembered for one tensor


class Failures:
    """The nodes, the inputs and the scope are those of the outermost graph."""

    def __init__(
        self,
        nodes: Sequence[Any],
        inputs: Sequence[str],
        scope: Scope,
        origins: NodeOrigins,
        names_read: Callable[[Any], Iterable[str]],
    ) -> None:
        self._nodes, self._inputs, self._scope, self._origins = nodes, inputs, scope, origins
        self._names_read = names_read
        self.lost: dict[str, list[NodeRefusal]] = {}  # the tensors that are missing, and why
        self._failed: dict[NodeRefusal, Any] = {}  # with the outermost node

    def causes(self, node: Any) -> list[NodeRefusal]:
        """Why some of what it reads is missing."""
        read = self._names_read(node) if self.lost else ()
        return [cause for name in read for cause in self.lost.get(name, ())]

    def add(self, node: Any, own: NodeRefusal | None = None) -> None:
        """A node without results, by its own fault or that of earlier ones."""
        causes = list(dict.fromkeys(self.causes(node)))[:_MOST_CAUSES]
        if own:
            self._failed[own] = node
            causes.append(own)
        self.lost |= dict.fromkeys(filter(None, node.output), causes)

    def stop_if_lost(self, outputs: Sequence[str]) -> None:
        """One error for each reason, with the cut that leaves all of them out."""
        causes = {cause for name in outputs for cause in self.lost.get(name, ())}
        groups: dict[tuple[str, str], list[NodeRefusal]] = {}
        for cause, node in self._failed.items():
            if cause in causes:
                groups.setdefault((node.op_type, cause.refusal.condition), []).append(cause)
        if groups:
            raise TranslationError(self._diagnostic(group, outputs) for group in groups.values())

    def _diagnostic(self, group: list[NodeRefusal], outputs: Sequence[str]) -> Diagnostic:
        first, origins = group[0], self._origins
        node = self._failed[first]
        message = f"{origins.provenance(first.origin)}: {first.refusal.message}"
        outermost = origins.number(node)
        notes = (f"inside {origins.provenance(outermost)}",) if outermost != first.origin else ()
        remedies = [first.refusal.help, self._cut_around(node, outputs)]
        if isinstance(first.refusal, DataDependent) or node.op_type in _CONTROL_FLOW:
            remedies.insert(1, self._binding(node))
        help = "; or ".join(filter(None, remedies))
        return Diagnostic(
            "error", message, origins.file, notes=notes, help=help, occurrences=len(group)
        )

    def _is_computed(self, name: str) -> bool:
        value = self._scope.get(name)
        return isinstance(value, Value) and not value.is_known

    def _binding(self, node: Any) -> str:
        """For its operands that follow from inputs which are only a few numbers."""
        found: dict[str, None] = {}
        for operand in filter(self._is_computed, node.input):
            inputs = self._inputs_behind(operand)
            if all(_is_setting(self._scope[name]) for name in inputs):
                found |= dict.fromkeys(inputs)
        flags = " ".join(flag_with("--input-value", f"{name}=VALUE") for name in found)
        return flags and f"fix what it depends on: {flags}"

    def _inputs_behind(self, name: str) -> list[str]:
        needed = {name}
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                needed.update(filter(self._is_computed, self._names_read(node)))
        return [each for each in self._inputs if each in needed]

    def _cut_around(self, node: Any, outputs: Sequence[str]) -> str:
        lost = [each for each in self._nodes if not self.lost.keys().isdisjoint(each.output)]
        read = [name for each in lost for name in self._names_read(each)]
        last = [
            name
            for name in [*read, *outputs]
            if self._is_computed(name) and name not in self._inputs
        ]
        if any(self._scope[name].dtype != bool for name in last):
            return f"end before it: {_flag('--outputs', last)}"
        if after := [name for name in node.output if name in read]:
            return f"compute it in the application, and start after it: {_flag('--inputs', after)}"
        return "replace it in the model"


def _is_setting(x: Value) -> bool:
    return x.size <= _MOST_BOUND and x.ndim <= 1


def _flag(flag: str, names: Iterable[str]) -> str:
    return flag_with(flag, ",".join(dict.fromkeys(names)))
