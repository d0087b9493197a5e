"""Prints a graph as MLIR that both syntaxes of today's dialect accept.

They agree on an operation without attributes, so that is printed in its custom form. The others
are printed in generic form.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

from ...ir import elements
from ...ir.attributes import ENUMERATIONS, Attribute
from ...ir.dtypes import DRAFT
from ...ir.graph import Block, Graph, Operator, Tensor
from ...ops.table import CONST, CONST_SHAPE, VARIABLE_READ, VARIABLE_WRITE
from ...support import nesting
from ...support.progress import Progress
from ...support.string_literals import quote
from . import literals

_DEEPEST_INDENT = 40


class Style(NamedTuple):
    function: str = "main"
    target_env: str | None = None
    generic: bool = False
    with_locations: bool = False
    with_properties: bool = True  # else they are attributes, which needs `generic`


def print_mlir(graph: Graph, out: BinaryIO, progress: Progress, style: Style) -> None:
    progress.begin("writing")
    nesting.run(_Printer(graph, out, style).module())


def _string(text: str | bytes) -> str:
    return quote(
        text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    ).decode()


def _symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$.]*", name) else _string(name))


def _types(tensors: Iterable[Tensor]) -> str:
    return ", ".join([str(tensor.type) for tensor in tensors])


def _signature(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> str:
    return f"({_types(inputs)}) -> " + (
        _types(outputs) if len(outputs) == 1 else f"({_types(outputs)})"
    )


def _name_attribute(tensor: Tensor) -> str:
    return f"{{tosa.tensor_name = {_string(tensor.name or '')}}}"


def _attribute(op: Operator, attribute: Attribute) -> str:
    value: Any = op.attributes[attribute.name]
    if attribute.type == "[int32]":
        items = ": " + ", ".join(map(str, value)) if value else ""
        return f"array<{'i64' if attribute.length else 'i32'}{items}>"
    if attribute.type == "element":
        dtype = op.outputs[0].dtype
        return f"{literals.number(dtype, elements.to_bits(dtype, value))} : {dtype.mlir}"
    if attribute.type in ENUMERATIONS:
        return f"#tosa.{ENUMERATIONS[attribute.type].mlir}<{value}>"
    if attribute.type in ("int32", "bool"):
        return str(value).lower() + " : i32" * (attribute.type == "int32")
    return str(value.mlir) if attribute.type == "DType" else _string(value)


class _Printer:
    def __init__(self, graph: Graph, out: BinaryIO, style: Style) -> None:
        self.graph, self.out, self.style = graph, out, style
        self.opening, self.closing = ("<{", "}>") if style.with_properties else "{}"
        self.names: dict[Tensor, str] = {}
        self.results, self.arguments = itertools.count(), itertools.count()

    def _write(self, text: str) -> None:
        self.out.write(text.encode())

    def _dense(self, tensor: Tensor) -> None:
        self.out.writelines(literals.dense(tensor))

    def module(self) -> nesting.Task:
        graph, generic = self.graph, self.style.generic
        attributes = f'tosa.fbs_version = "{"1.1.0d" if graph.version == DRAFT else "1.0.0"}"'
        if self.style.target_env:
            attributes += f", tosa.target_env = {self.style.target_env}"
        self._write(
            '"builtin.module"() ({\n' if generic else f"module attributes {{{attributes}}} {{\n"
        )
        for symbol, variable in graph.variables.items():
            self._variable(symbol, variable)
        arguments = self._declare(graph.inputs)
        if generic:
            inputs, outputs = (
                ", ".join(map(_name_attribute, s)) for s in (graph.inputs, graph.outputs)
            )
            properties = [f"arg_attrs = [{inputs}]"] * bool(inputs)
            properties += [f"function_type = {_signature(graph.inputs, graph.outputs)}"]
            properties += [f"res_attrs = [{outputs}]"] * bool(outputs)
            properties += [f"sym_name = {_string(self.style.function)}"]
            listed = f" {self.opening}{', '.join(properties)}{self.closing}"
            before, after = (listed, "") if self.style.with_properties else ("", listed)
            self._write(f'  "func.func"(){before} ({{\n')
            self._write(f"  ^bb0({', '.join(arguments)}):\n" * bool(arguments))
        else:
            named = zip(arguments, map(_name_attribute, graph.inputs), strict=True)
            results = ", ".join(f"{t.type} {_name_attribute(t)}" for t in graph.outputs)
            head = f"{_symbol(self.style.function)}({', '.join(map(' '.join, named))})"
            self._write(f"  func.func {head}{f' -> ({results})' * bool(results)} {{\n")
        yield self._block(graph.main, "    ", "func.return")
        self._write(
            f"  }}){after} : () -> ()\n}}) {{{attributes}}} : () -> ()\n" if generic else "  }\n}\n"
        )

    def _variable(self, symbol: str, variable: Tensor) -> None:
        if self.style.generic:
            self._write(
                f'  "tosa.variable"() {self.opening}' + "initial_value = " * variable.is_constant
            )
        else:
            rest = "= " if variable.is_constant else f": {variable.type}"
            self._write(f"  tosa.variable {_symbol(symbol)} {rest}")
        if variable.is_constant:
            self._dense(variable)
        if self.style.generic:
            shape = variable.shape or ()
            sizes = f"dense<{list(shape) if shape else ''}> : tensor<{len(shape)}xindex>"
            rest = (
                f"sym_name = {_string(symbol)}, type = {variable.dtype.mlir}, var_shape = {sizes}"
            )
            self._write(f"{', ' * variable.is_constant}{rest}{self.closing} : () -> ()")
        self._write("\n")

    def _declare(self, tensors: Sequence[Tensor]) -> list[str]:
        self.names |= {tensor: f"%arg{next(self.arguments)}" for tensor in tensors}
        return [f"{self.names[tensor]}: {tensor.type}" for tensor in tensors]

    def _uses(self, tensors: Sequence[Tensor]) -> str:
        return ", ".join([self.names[tensor] for tensor in tensors])

    def _block(self, block: Block, indent: str, terminator: str) -> nesting.Task:
        for op in block.operators:
            self._write(indent + self._results(op.outputs))
            if custom := not self.style.generic and self._custom(op):
                self._write(custom)
            else:
                self._generic_start(op)
                for index, region in enumerate(op.regions):
                    arguments = ", ".join(self._declare(region.inputs))
                    self._write(
                        (", {\n" if index else " ({\n")
                        + f"{indent}^bb0({arguments}):\n" * bool(arguments)
                    )
                    yield self._block(region, (indent + "  ")[:_DEEPEST_INDENT], "tosa.yield")
                    self._write(indent + "}")
                self._write(f"{')' * bool(op.regions)} : {_signature(op.inputs, op.outputs)}")
            label = self.graph.origins.label(op.origin) if self.style.with_locations else None
            self._write(f" loc({_string(label)})\n" if label else "\n")
        uses, types = self._uses(block.outputs), _types(block.outputs)
        if self.style.generic or not uses:
            self._write(f'{indent}"{terminator}"({uses}) : ({types}) -> ()\n')
        else:
            self._write(f"{indent}{terminator.removeprefix('func.')} {uses} : {types}\n")

    def _results(self, outputs: Sequence[Tensor]) -> str:
        if not outputs:
            return ""
        name = f"%{next(self.results)}"
        if len(outputs) == 1:
            self.names[outputs[0]] = name
            return f"{name} = "
        self.names |= {tensor: f"{name}#{i}" for i, tensor in enumerate(outputs)}
        return f"{name}:{len(outputs)} = "

    def _custom(self, op: Operator) -> str:
        if op.kind is VARIABLE_READ or op.kind is VARIABLE_WRITE:
            parts = [_symbol(op.attributes["name"]), *map(self.names.__getitem__, op.inputs)]
            return f"tosa.{op.kind} {', '.join(parts)} : {_types(op.inputs + op.outputs)}"
        if op.regions or not op.inputs or self._properties(op):
            return ""
        return f"tosa.{op.kind} {self._uses(op.inputs)} : {_signature(op.inputs, op.outputs)}"

    @staticmethod
    def _properties(op: Operator) -> str:
        given = (a for a in sorted(op.kind.attributes) if op.attributes[a.name] != a.default)
        return ", ".join([f"{attribute.name} = {_attribute(op, attribute)}" for attribute in given])

    def _generic_start(self, op: Operator) -> None:
        self._write(f'"tosa.{op.kind}"({self._uses(op.inputs)})')
        if op.kind is CONST or op.kind is CONST_SHAPE:
            self._write(f" {self.opening}values = ")
            self._dense(op.outputs[0])
            self._write(self.closing)
        elif properties := self._properties(op):
            self._write(f" {self.opening}{properties}{self.closing}")
