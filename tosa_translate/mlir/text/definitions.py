"""What is known of each value by its name, for where the text leaves out a type.

Generic form needs all of them. The `cond_if` of LLVM 18 to 21 has none for its condition, and we
cannot read those of another dialect's operation.
"""

from __future__ import annotations

from ...errors import brief
from ..generic import Generic
from .pending import Argument, Pending
from .scanner import split_signature

_MOST_FOREIGN_RESULTS = 1024
_USUAL_CONDITION = b"tensor<i1>"

Definition = tuple[bytes, int, int]
"""A signature, the first of its results that the name stands for, and how many."""


class Definitions:
    def __init__(self, out: Generic) -> None:
        self.out = out
        self.by_name: dict[bytes, Definition] = {}
        self.untyped: dict[bytes, tuple[Pending, list[bytes], int]] = {}

    def add_arguments(self, arguments: list[Argument]) -> None:
        for name, type in arguments:
            self.by_name[name] = b"() -> (%s)" % type, 0, 1
            self.untyped.pop(name, None)

    def add_results(self, op: Pending) -> None:
        if self.untyped:
            self._learn_types(op)
        index = 0
        for name, count in op.results:
            self.by_name[name] = op.signature, index, count
            index += count

    def check_uses(self, op: Pending) -> None:
        """For `%name#N`, MLIR would make room for N values before it looks."""
        for name, number in map(_name_and_number, op.operands):
            if number and (name not in self.by_name or number >= self.by_name[name][2]):
                message = f"'{brief(name.decode())}' has no result number {number}"
                raise self.out.error(op.offset, message)

    def type_of_condition(self, use: bytes) -> bytes:
        name, number = _name_and_number(use)
        if name in self.untyped or name not in self.by_name:
            return _USUAL_CONDITION
        signature, index, _ = self.by_name[name]
        return next(iter(split_signature(signature)[1][index + number :]), _USUAL_CONDITION)

    def leave_untyped(self, op: Pending) -> None:
        """Its results get their types from their uses."""
        types = [b"none"] * min(sum(count for _, count in op.results), _MOST_FOREIGN_RESULTS)
        op.signature, index = b"() -> (%s)" % b",".join(types), 0
        self._learn_types(op)
        for name, count in op.results:
            self.untyped[name] = op, types, index
            index += count

    def _learn_types(self, op: Pending) -> None:
        for use, type in zip(op.operands, split_signature(op.signature)[0], strict=False):
            name, number = _name_and_number(use)
            if name in self.untyped:
                maker, types, index = self.untyped[name]
                old = self.out.ending([], maker.signature, maker.offset)
                types[min(index + number, len(types) - 1)] = type
                maker.signature = b"() -> (%s)" % b",".join(types)
                new = self.out.ending([], maker.signature, op.offset)
                self.out.lines[maker.line] = self.out.lines[maker.line].replace(old, new, 1)
        for name, _ in op.results:
            if name in self.untyped and self.untyped[name][0] is not op:
                del self.untyped[name]


def _name_and_number(use: bytes) -> tuple[bytes, int]:
    name, _, number = use.partition(b"#")
    return name, int(number or 0)
