"""A block, and the operators in it. They refer to tensors by name, and nothing is looked up yet."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ..formats.tosa.schema import Table, current
from ..ops.table import OPS
from ._attributes import AttributeHolder
from ._enums import OF_ATTRIBUTES, Op, name_of
from ._spool import Spool
from ._tensors import TosaSerializerShape, TosaSerializerTensor, scaled_overload

Names = str | Iterable[str]


class TosaOpLocation:
    def __init__(self, text: str = "") -> None:
        self.text = text


def _names(names: Names) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"operands are given by name, and not as {type(name).__name__}")
    return listed


class TosaSerializerOperator:
    _schema = current()

    def __init__(
        self,
        op: int,
        inputs: Names,
        outputs: Names,
        attributes: AttributeHolder | None = None,
        location: TosaOpLocation | str | None = None,
    ) -> None:
        self._name = name_of(self._schema, "Op", op)
        if self._name == "UNKNOWN":
            raise ValueError("an operator cannot be UNKNOWN")
        if attributes is not None and getattr(attributes, "_schema", None) is not self._schema:
            raise TypeError("attributes must be a TosaSerializerAttribute of the same module")
        self._tag, self._fields = self._attribute(attributes or AttributeHolder())
        self.op = self._member(op)
        self.inputs, self.outputs = _names(inputs), _names(outputs)
        text = location if isinstance(location, str) else location.text if location else ""
        self.location = TosaOpLocation(text)

    def _member(self, op: int) -> Any:
        return Op(op)

    def _attribute(self, given: AttributeHolder) -> tuple[str, dict[str, Any]]:
        """Readers go by the opcode, so the table is the operator's own, whichever was filled."""
        kind = OPS[self._name.lower()]
        fields = {a.name: a.default for a in kind.attributes if a.default is not None}
        for name, value in given._fields.items():
            if name not in fields or value != "UNKNOWN":
                fields[name] = value
        wanted = [field.name for field in self._schema.fields(kind.table)]
        if missing := [name for name in wanted if name not in fields]:
            raise ValueError(f"{self._name} needs {', '.join(missing)}: call {kind.table} first")
        return kind.table, {name: fields[name] for name in wanted}

    @property
    def attributes(self) -> SimpleNamespace:
        """A copy of their values, by name."""
        values = dict(self._fields)
        for name, type, _ in self._schema.fields(self._tag) if values else ():
            if type in OF_ATTRIBUTES:
                values[name] = self._enumerated(type, values[name])
            elif isinstance(values.get(name), (tuple, bytes)):
                values[name] = list(values[name])
        return SimpleNamespace(**values)

    def _enumerated(self, type: str, name: str) -> Any:
        return OF_ATTRIBUTES[type][name]

    def _table(self) -> Table:
        table = Table(op=self._name, attribute_type=self._tag, attribute=self._fields)
        table.update(inputs=list(self.inputs), outputs=list(self.outputs))
        if self.location.text:
            table["location"] = {"text": self.location.text}
        return table


class TosaSerializerBasicBlock:
    _Tensor = TosaSerializerTensor
    _Operator = TosaSerializerOperator

    def __init__(self, name: str, region_name: str = "") -> None:
        self.name, self.region_name = name, region_name
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.operators: list[TosaSerializerOperator] = []
        self.tensors: dict[str, TosaSerializerTensor] = {}
        self.shapes: dict[str, TosaSerializerShape] = {}
        self._spool = Spool()

    @scaled_overload(3, scale_data=5, placeholder_file_name_scales=7)
    def addTensor(
        self,
        name: str,
        shape: Iterable[int],
        dtype: int,
        data: Any = None,
        placeholderFilename: str | None = "",
        is_unranked: bool = False,
        variable: bool = False,
        variable_name: str = "",
        *,
        scale_data: Any = None,
        placeholder_file_name_scales: str = "",
    ) -> TosaSerializerTensor:
        """A name that the block has already gives that tensor, unchanged."""
        if name not in self.tensors:
            tensor = self._Tensor(name, shape, dtype, None, placeholderFilename)
            tensor.is_variable, tensor.variable_name = variable, variable_name
            tensor.is_unranked = is_unranked
            tensor.placeholder_file_name_scales = placeholder_file_name_scales
            tensor._fill(data, scale_data, self._spool.keep)
            self.tensors[name] = tensor
        return self.tensors[name]

    def addShape(
        self, name: str, rank: int, data: Any = None, placeholderFilename: str | None = None
    ) -> TosaSerializerShape:
        """A name that the block has already gives that shape, unchanged."""
        if name not in self.shapes:
            self.shapes[name] = TosaSerializerShape(name, rank, data)
            self.shapes[name].placeholderFilename = placeholderFilename or ""
        return self.shapes[name]

    def getTensorByName(self, name: str) -> TosaSerializerTensor | None:
        return self.tensors.get(name)

    def getShapeByName(self, name: str) -> TosaSerializerShape | None:
        return self.shapes.get(name)

    def addInput(self, name: str) -> None:
        self.inputs += _names([name])

    def addOutput(self, name: str) -> None:
        self.outputs += _names([name])

    def addOperator(
        self,
        op: int,
        inputs: Names,
        outputs: Names,
        attributes: AttributeHolder | None = None,
        location: TosaOpLocation | str | None = None,
    ) -> TosaSerializerOperator:
        self.operators.append(self._Operator(op, inputs, outputs, attributes, location))
        return self.operators[-1]

    def _declared(self) -> dict[str, TosaSerializerTensor]:
        """In a file, tensors and shapes have one name space."""
        return {t.name: t for t in (*self.tensors.values(), *self.shapes.values())}
