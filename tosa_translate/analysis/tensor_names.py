"""Finds a tensor by any name that a user may know it by."""

from __future__ import annotations

import bisect
import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from ..ir.graph import Graph, Operator, Tensor, inputs_and_outputs
from ..ir.names import split_names
from ..support.diagnostics import Refusal, brief, pasteable
from ..support.string_literals import STRING, decoded, unquote

_LISTING = "--summary=operators lists the names"
_MOST_COMPARED = 1000  # on each side of an unknown name, in alphabetical order

Index = dict[str, list[Tensor]]


class TensorLookup:
    """In order: the name in a plain translation, the exporter's name for an input or an output,
    the value's name in MLIR text, a name in an operator's location, and a position such as `arg0`.
    """

    def __init__(
        self,
        graph: Graph,
        input_names: Sequence[Sequence[str]],
        output_names: Sequence[Sequence[str]],
    ) -> None:
        self.graph = graph
        self._ports = [  # those that a rewrite added have no such names
            *zip(graph.inputs, input_names, strict=False),
            *zip(graph.outputs, output_names, strict=False),
        ]
        self._outermost = set(graph.main.own_tensors())
        self._indexes: dict[Callable[[], Index], Index | None] = dict.fromkeys(
            [
                self._plain_names,
                self._port_names,
                self._value_names,
                self._location_names,
                self._positions,
            ]
        )

    def split(self, texts: Iterable[str]) -> list[str]:
        """The names in lists with commas."""
        return split_names(texts, lambda name: self._named(name) is not None)

    def find(self, name: str, *, in_regions: bool = False) -> Tensor:
        """Raises a `Refusal` unless the name means one tensor, of the outermost block."""
        if (found := self._named(name)) is None:
            raise Refusal(f"no tensor is called '{brief(name)}'", self._help_with(name))
        outermost = [tensor for tensor in found if tensor in self._outermost]
        if not (outermost or in_regions):
            raise self._inside_region(name, found[0])
        if len(results := self._last(outermost or found)) > 1:
            message = f"'{brief(name)}' stands for {len(results)} tensors"
            listed = _listed(results)
            raise Refusal(message, f"choose from {listed}; {_LISTING}")
        return results[0]

    def inputs_called(self, name: str) -> list[Tensor]:
        """An input's index is a name of it too. Locations name no input, so they are not read."""
        inputs = self.graph.inputs
        by_index = {str(index): [tensor] for index, tensor in enumerate(inputs)}
        for build in self._port_names, self._positions, lambda: by_index, self._value_names:
            if found := [tensor for tensor in build().get(name, ()) if tensor in inputs]:
                return found
        return []

    def _named(self, name: str) -> list[Tensor] | None:
        return next((index[name] for index in self._all_indexes() if name in index), None)

    def _all_indexes(self) -> Iterable[Index]:
        """Each is built when it is first needed: those of the input's text are slow."""
        for build, known in self._indexes.items():
            index = self._indexes[build] = build() if known is None else known
            yield index

    def _plain_names(self) -> Index:
        return {t.name: [t] for t in self.graph.main.tensors() if t.name}

    def _port_names(self) -> Index:
        return _index((name, tensor) for tensor, names in self._ports for name in names)

    def _value_names(self) -> Index:
        graph, value_names = self.graph, self.graph.origins.value_names
        pairs = list(zip(value_names(graph.main.origin), graph.inputs, strict=False))
        for op in (op for op in graph.walk() if op.origin != graph.main.origin):
            for name, tensor in zip(value_names(op.origin), op.outputs, strict=False):
                pairs += [(name, tensor), (name.partition("#")[0], tensor)]
        return _index(pairs)

    def _location_names(self) -> Index:
        label = self.graph.origins.label
        return _index(
            (name, tensor)
            for op in self.graph.walk()
            for name in _names_in(label(op.origin))
            for tensor in op.outputs
        )

    def _positions(self) -> Index:
        stems = {"input": ("TosaInput_", "arg", "in"), "output": ("TosaOutput_", "out")}
        return _index(
            (f"{stem}{index}", tensor)
            for (side, index), tensor in inputs_and_outputs(self.graph)
            for stem in stems[side]
        )

    @cached_property
    def _users(self) -> dict[Tensor, list[Operator]]:
        users: dict[Tensor, list[Operator]] = {}
        for op in self.graph.operators:
            for tensor in op.inputs:
                users.setdefault(tensor, []).append(op)
        return users

    def _last(self, found: list[Tensor]) -> list[Tensor]:
        """One operation of the exporter's may be several here. These come last among them."""
        if len(found) == 1:
            return found
        computed = [tensor for tensor in found if not tensor.is_constant] or found
        group = set(computed)
        return [
            tensor
            for tensor in computed
            if all(group.isdisjoint(user.outputs) for user in self._users.get(tensor, ()))
        ]

    def _inside_region(self, name: str, tensor: Tensor) -> Refusal:
        owner = next(
            op
            for op in self.graph.operators
            if any(tensor in region.tensors() for region in op.regions)
        )
        results = _listed(owner.outputs)
        return Refusal(
            f"'{brief(name)}' is inside a region of a {owner.kind}, where no cut can be made",
            f"cut at the operands of the {owner.kind}, or at its results ({results})",
        )

    def _help_with(self, name: str) -> str:
        for symbol, variable in self.graph.variables.items():
            if name in (symbol, f"@{symbol}", variable.name):
                return f"that is a variable; cut at the result of a variable_read; {_LISTING}"
        known = sorted({other for index in self._all_indexes() for other in index})
        if name.startswith("%") and not any(other.startswith("%") for other in known):
            return f"only MLIR text has such names; {_LISTING}"
        middle = bisect.bisect(known, name)
        alike = known[max(0, middle - _MOST_COMPARED) : middle + _MOST_COMPARED]
        nearest = difflib.get_close_matches(name[:200], alike, cutoff=0)
        listed = ", ".join(pasteable(other, quoted=True) for other in nearest)
        return f"the nearest names are {listed}; {_LISTING}"


def _listed(tensors: Iterable[Tensor]) -> str:
    return ", ".join(pasteable(tensor.name or "") for tensor in tensors)


def _index(pairs: Iterable[tuple[str, Tensor]]) -> Index:
    index: Index = {}
    for name, tensor in dict.fromkeys(pairs):
        index.setdefault(name, []).append(tensor)
    return index


def _names_in(label: str | None) -> list[str]:
    """Without the names of files. TFLite joins those of fused operations with semicolons."""
    if not (label and label.startswith("loc(")):
        return [label] if label else []
    found = re.findall(rb"(%s)(:\d+)?" % STRING, label.encode(errors="surrogateescape"))
    names = [decoded(unquote(text)) for text, line in found if not line]
    return names + [part for name in names for part in name.split(";")]
