"""What a module declares: its functions and variables, and which function is the model."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from ...ir.dtypes import INDEX, DType
from ...ir.graph import DYNAMIC, Tensor, TensorType, numbers
from ...support import nesting
from ...support.diagnostics import NOWHERE, Refusal, Report, brief
from ...support.limits import MAX_RANK
from .constants import Unread
from .converter import Signature, Values
from .generic import ATTRIBUTES_KEY, PREFIX, Generic

_SET_UP = re.compile(r"initiali[sz]er|_ctors|^tf_saved_model\.(?:global_tensor|asset)")
"""Operations that run before the model does, or that give its arguments their values."""


class Scope:
    """One module."""

    def __init__(self, attributes: dict[str, Any], origin: int, parent: Scope | None) -> None:
        self.origin = origin
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Tensor] = {}
        self.globals: dict[str, tuple[dict[str, Any], int]] = {}  # attributes and an origin
        self.parent = parent
        self.attribute_names: set[str] = {*attributes, *(parent.attribute_names if parent else ())}
        self.target_env: Any = attributes.get("tosa.target_env", parent and parent.target_env)

    def visible_variables(self) -> dict[str, Tensor]:
        scopes = [self]
        while parent := scopes[-1].parent:
            scopes.append(parent)
        return {name: v for scope in reversed(scopes) for name, v in scope.variables.items()}


class Function:
    def __init__(
        self, operation: Any, attributes: dict[str, Any], origin: int, scope: Scope, has_body: bool
    ) -> None:
        self.operation, self.attributes, self.origin = operation, attributes, origin
        self.scope, self.has_body = scope, has_body
        self.name: str = attributes["sym_name"]
        self.signature: Signature = attributes["function_type"]
        self.is_public = attributes.get("sym_visibility", "public") == "public"

    def port_names(self, side: str) -> list[list[str]]:
        """For each of the "inputs" or "outputs", the exporter's names, the best first."""
        types, key = (
            (self.signature.inputs, "arg") if side == "inputs" else (self.signature.results, "res")
        )
        entry = self.attributes.get("tf.entry_function")
        listed = entry.get(side) if isinstance(entry, dict) else None
        in_entry = listed.split(",") if isinstance(listed, str) else []
        dictionaries = self.attributes.get(f"{key}_attrs")
        dictionaries = dictionaries if isinstance(dictionaries, tuple) else ()
        found = []
        for index in range(len(types)):
            own = dictionaries[index] if index < len(dictionaries) else {}
            own = own if isinstance(own, dict) else {}
            path = own.get("tf_saved_model.index_path")
            names = (
                own.get("tosa.tensor_name"),
                in_entry[index].strip() if len(in_entry) == len(types) else None,
                "/".join(map(str, path)) if isinstance(path, tuple) else None,
                own.get("ml_program.identifier"),
            )
            found.append([printable(name) for name in names if name and isinstance(name, str)])
        return found


def printable(name: str) -> str:
    """A name that a file can hold, though its bytes were not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def name_of(operation: Any) -> str:
    name: str = operation.name
    return name.removeprefix(PREFIX)


def attributes_of(operation: Any, values: Values) -> dict[str, Any]:
    attributes = operation.attributes
    found: dict[str, Any] = values.attribute(attributes[ATTRIBUTES_KEY]) if len(attributes) else {}
    return found


def report_foreign(report: Report, origin: int, name: str) -> None:
    if name.startswith("tosa."):
        message = f"no version of TOSA has the operator '{brief(name)}'"
        report.error(origin, message, "check the spelling, or lower it to TOSA's operators")
    else:
        help = (
            "the exporter did not lower it; replace it in the model, or use a later exporter;"
            " --inputs and --outputs can cut it off"
        )
        report.error(origin, f"'{brief(name)}' is not a TOSA operation", help)


class Symbols:
    """Goes over a module and those inside it."""

    def __init__(self, module: Any, generic: Generic, values: Values, report: Report) -> None:
        self._generic, self._values, self._report = generic, values, report
        self.functions: list[Function] = []
        self._foreign: list[tuple[int, str]] = []
        nesting.run(self._visit(module.operation, Scope({}, NOWHERE, None)))
        if not any(function.is_public and function.has_body for function in self.functions):
            for origin, name in self._foreign:  # the model may be one of these
                if name.endswith("func") or not self.functions:
                    report_foreign(report, origin, name)

    def release(self) -> None:
        """A scope and its functions refer to each other, which would keep the module alive."""
        for function in self.functions:
            function.scope.functions.clear()

    def _visit(self, container: Any, scope: Scope) -> nesting.Task:
        for operation in (op.operation for r in container.regions for b in r.blocks for op in b):
            name, origin = name_of(operation), self._generic.origin_of(operation)
            attributes = attributes_of(operation, self._values)
            try:
                if name == "builtin.module":
                    yield self._visit(operation, Scope(attributes, origin, scope))
                elif name == "func.func":
                    self._declare_function(operation, attributes, origin, scope)
                elif name == "tosa.variable":
                    declare_variable(attributes, origin, scope.variables, self._values)
                elif name.startswith("tosa."):
                    raise Refusal("it stands outside a function", "put it in a func.func")
                elif name == "ml_program.global":
                    scope.globals[_new_symbol(attributes, scope.globals)] = attributes, origin
                elif _sets_up_state(name, attributes):
                    report_foreign(self._report, origin, name)
                else:
                    self._foreign.append((origin, name))
            except Refusal as refusal:
                self._report.refuse(origin, brief(name), refusal)

    def _declare_function(
        self, operation: Any, attributes: dict[str, Any], origin: int, scope: Scope
    ) -> None:
        if not isinstance(attributes.get("function_type"), Signature):
            raise Refusal("it must have a sym_name and a function_type")
        name = _new_symbol(attributes, scope.functions)
        has_body = any(True for region in operation.regions for block in region for _ in block)
        has_body |= origin in self._generic.unreadable
        scope.functions[name] = Function(operation, attributes, origin, scope, has_body)
        self.functions.append(scope.functions[name])


def _sets_up_state(name: str, attributes: dict[str, Any]) -> bool:
    """Other operations beside a function matter only where the function refers to them."""
    return bool(_SET_UP.search(name)) and attributes.get("initializers") != ()


def _new_symbol(attributes: dict[str, Any], declared: Container[str]) -> str:
    if not isinstance(name := attributes.get("sym_name"), str):
        raise Refusal("it must have a sym_name")
    if name in declared:
        raise Refusal(f"'{brief(name)}' is defined twice", "rename or remove one")
    return name


def declare_variable(
    attributes: dict[str, Any], origin: int, variables: dict[str, Tensor], values: Values
) -> None:
    """Up to LLVM 20 `type` is the tensor's; then it is the element's, beside `var_shape`."""
    rest = {key: value for key, value in attributes.items() if "." not in key}
    name, type = rest.pop("sym_name", None) or rest.pop("name", None), rest.pop("type", None)
    shape, initial = rest.pop("var_shape", None), rest.pop("initial_value", None)
    is_shape = isinstance(shape, Unread) and shape.type.dtype is INDEX
    if isinstance(type, DType) and is_shape and shape.type.size <= MAX_RANK:
        values.constants.fill(sizes := Tensor(shape.type), shape)
        type = TensorType(type, tuple(max(size, DYNAMIC) for size in numbers(sizes) or ()))
    if not isinstance(name, str) or not isinstance(type, TensorType):
        raise Refusal("it must have a name, a type and a shape")
    if printable(name) != name:
        raise Refusal("its name is not UTF-8, which a file needs", "rename it")
    if name in variables:
        raise Refusal(f"'{brief(name)}' is declared twice", "rename or remove one")
    variables[name] = variable = Tensor(type)
    values.constants.generic.origins.of_variable[name] = origin
    for key in rest.keys() - {"sym_visibility"}:
        raise Refusal(f"unknown attribute '{brief(key)}'", "remove it")
    if initial is not None:
        values.constants.fill(variable, initial)


def choose_entry(functions: list[Function], wanted: str | None, report: Report) -> Function | None:
    defined = [function for function in functions if function.has_body]
    if wanted is not None:
        candidates = [function for function in defined if function.name == wanted.removeprefix("@")]
    else:
        candidates = [function for function in defined if function.name == "main"]
        candidates = (
            candidates or [function for function in defined if function.is_public] or defined
        )
    if len(candidates) == 1:
        return candidates[0]
    if not defined:
        report.error(NOWHERE, "the module is empty: it has no function", "export the model again")
    elif len({function.name for function in candidates}) == 1:
        message = f"several modules have a function '{brief(candidates[0].name)}'"
        report.error(candidates[1].origin, message, "keep one module, or use --split-input-file")
    else:
        names = ", ".join(brief(function.name) for function in (candidates or defined)[:50])
        problem = "none is called main" if candidates else f"none is called '{brief(wanted)}'"
        message = f"of the functions {names}, {problem}"
        report.error(defined[0].origin, message, "choose one with --function NAME")
    return None
