"""`TosaSerializerAttribute`, with one method for each attribute table of the schema."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..formats.tosa.schema import ALIGNED, SCALARS, TAG, Schema, current
from ..ops.table import OPS
from ..support.diagnostics import brief
from ._enums import name_of

Parameters = Mapping[str, str | None]
"""A method's parameters in order, and the field that each one fills."""

_BITS = {"int16": 16, "int32": 32}


class AttributeHolder:
    """The table that the last call filled, in a document's terms."""

    _schema: Schema
    _tag = "NONE"
    _fields: Mapping[str, Any] = {}

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., None]: ...


def _stored(schema: Schema, type: str, value: Any) -> Any:
    if type in schema.enums:
        return name_of(schema, type, value)
    if type in (ALIGNED, "[uint8]"):
        return bytes(map(int, value))
    if type[1:-1] in SCALARS:
        return tuple(_stored(schema, type[1:-1], item) for item in value)
    if type == "bool":
        return bool(value)
    if type == "string":
        if not isinstance(value, str):
            raise TypeError(f"{brief(repr(value))} is no string")
        return value
    limit = 1 << _BITS[type] - 1
    if not -limit <= (number := int(value)) < limit:
        raise ValueError(f"{number} does not fit {type}")
    return number


def add_method(
    holder: type[AttributeHolder], tag: str, parameters: Parameters | None = None, **defaults: Any
) -> None:
    """Unless given, the parameters are the table's fields."""
    schema = holder._schema
    types = {field.name: field.type for field in schema.fields(tag)}
    filled = parameters or {name: name for name in types}
    kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    signature = inspect.Signature(
        [inspect.Parameter(p, kind, default=defaults.get(p, required)) for p in ("self", *filled)]
    )

    def method(self: AttributeHolder, *arguments: Any, **keywords: Any) -> None:
        given, fields = dict(zip(filled, arguments, strict=False)), {}
        try:
            if keywords or len(arguments) != len(filled):
                given = defaults | signature.bind(self, *arguments, **keywords).arguments
            for parameter, field in filled.items():
                if field:
                    fields[field] = _stored(schema, types[field], given[parameter])
        except (TypeError, ValueError) as error:
            raise type(error)(f"{tag}({', '.join(filled)}): {error}") from None
        self._tag, self._fields = tag, fields

    method.__name__, method.__qualname__ = tag, f"{holder.__name__}.{tag}"
    vars(method)["__signature__"] = signature
    setattr(holder, tag, method)


class TosaSerializerAttribute(AttributeHolder):
    """Call one method, such as `ConcatAttribute(axis)`, and pass the object to `addOperator`."""

    _schema = current()

    def NoneAttribute(self) -> None:
        self._tag, self._fields = "NONE", {}

    def setAttribute(self, op: int, *args: Any) -> None:
        """Calls the method that belongs to the operator."""
        if (name := name_of(self._schema, "Op", op)) == "UNKNOWN":
            raise ValueError(f"the operator {name} has no attribute")
        getattr(self, self._schema.names[TAG][op])(*args)


for _kind in OPS.values():
    # A field that came later has a default, so that the calls from before it still work.
    _defaults: dict[str, Any] = {a.name: a.default for a in _kind.attributes if a.draft}
    add_method(TosaSerializerAttribute, _kind.table, **_defaults)
