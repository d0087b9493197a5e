"""A cache for what follows from an operator's attributes."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeVar

from .graph import Attributes, Operator

Value = TypeVar("Value")


class AttributeCache(dict[Hashable, Value]):
    """Models repeat themselves, and operators that are alike share one attribute mapping.

    Its identity is a much cheaper key than its content. Two rules keep such a key valid: a pass
    replaces an operator's mapping and never changes it; and the cache holds on to each mapping that
    it has seen, so that no other can get the same `id`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._held: dict[int, Attributes] = {}

    def key(self, op: Operator, more: Hashable) -> Hashable:
        """Of the operator's kind and attributes, and of whatever else the value depends on."""
        identity = id(op.attributes)
        self._held[identity] = op.attributes
        return op.kind, identity, more
