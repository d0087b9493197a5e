"""Goes over a function by the bindings' generic API, and fills the graph. Calls are inlined."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from .. import nesting
from ..errors import NOWHERE, Refusal, Report, brief, failure
from ..graph import NO_ATTRIBUTES, Attributes, Block, Graph, Operator, Tensor, TensorType
from ..limits import MAX_EXPANDED_OPERATORS, MAX_REGION_NESTING
from ..ops.kinds import OpKind
from ..ops.table import (
    BROKEN,
    CONST,
    CONST_SHAPE,
    DIV_SHAPE,
    FULLY_CONNECTED,
    OPS,
    REINTERPRET,
    RENAMED,
)
from .bindings import ir
from .generic import ATTRIBUTES_KEY, LOST_BRANCH_INPUTS, PREFIX, Form, Generic
from .symbols import Function, attributes_of, declare_variable, name_of, report_foreign
from .values import Values

_TOSA = {**OPS, **RENAMED, FULLY_CONNECTED: FULLY_CONNECTED, DIV_SHAPE: DIV_SHAPE}
_KINDS: dict[str, OpKind] = {
    **{f"{PREFIX}tosa.{name}": kind for name, kind in _TOSA.items() if name != "variable"},
    f"{PREFIX}arith.constant": CONST,
    f"{PREFIX}tensor.cast": REINTERPRET,
    f"{PREFIX}builtin.unrealized_conversion_cast": REINTERPRET,
}
_CALL = f"{PREFIX}func.call"
_RETURN, _YIELD = "func.return", "tosa.yield"


class Walker:
    def __init__(self, generic: Generic, values: Values, report: Report, entry: Function) -> None:
        self.generic, self.values, self.report, self.entry = generic, values, report, entry
        self.graph = Graph(Block(entry.origin), generic)
        self.graph.variables = entry.scope.visible_variables()
        self.has_old_shape_operators = False
        # By a value's hash, which is its address. A value itself would keep two wrappers alive.
        self._tensors: dict[int, Tensor] = {}
        self._attributes: dict[Any, Attributes] = {}
        self._known: dict[Form | None, tuple[OpKind, Attributes, TensorType]] = {}
        self._sizes: dict[Function, int | None] = {}  # with calls inlined; None while it is counted
        self._unreadable: dict[Tensor, tuple[int, Refusal]] = {}
        self._declared: set[int] = set()
        self._depth = 0

    def walk(self) -> Graph:
        if self.generic.has_calls:
            nesting.run(self._measure(self.entry))
        main = self.graph.main
        main.inputs = [Tensor(type) for type in self.entry.signature.inputs]
        nesting.run(self._function(self.entry, main, main.inputs, main.outputs))
        if self._unreadable:
            blocks = main.blocks()
            used = {t for op in self.graph.walk() for t in op.inputs}
            used.update(*(block.outputs for block in blocks))
            for tensor, (origin, refusal) in self._unreadable.items():
                if tensor in used:
                    self.report.refuse(origin, "tosa.const", refusal)
        return self.graph

    def _stop(self, origin: int, message: str, help: str = "correct the MLIR here") -> Exception:
        return failure(self.generic.place(origin), message, help)

    def _measure(self, function: Function) -> nesting.Task:
        """Counts the operations of a function and of all that it calls."""
        body = _descendants(function.operation)
        self._sizes[function], size = None, len(body)
        for call in [op for op in body if op.name == _CALL]:
            origin, callee = self.generic.origin_of(call), self._callee(function, call)
            if callee not in self._sizes:
                yield self._measure(callee)
            if (more := self._sizes[callee]) is None:
                message = f"the call of '{brief(callee.name)}' is recursive, and TOSA has no calls"
                raise self._stop(origin, message, "use a tosa.while_loop")
            size += more
            if size > len(body) + MAX_EXPANDED_OPERATORS:
                message = (
                    f"inlining adds more than the limit of {MAX_EXPANDED_OPERATORS} operations"
                )
                raise self._stop(origin, message, "use a tosa.while_loop")
        self._sizes[function] = size

    def _callee(self, caller: Function, call: Any) -> Function:
        name = attributes_of(call, self.values).get("callee")
        callee = caller.scope.functions.get(name) if isinstance(name, str) else None
        if callee is None or not callee.has_body:
            message = f"the function '{brief(name)}' is not defined in this module"
            raise self._stop(self.generic.origin_of(call), message, "add its body")
        return callee

    def _function(
        self, function: Function, into: Block, arguments: list[Tensor], results: list[Tensor]
    ) -> nesting.Task:
        block = function.operation.regions[0].blocks[0]
        declared = [self.values.type(argument.type) for argument in block.arguments]
        if not _have_types(arguments, declared) or len(function.operation.regions) > 1:
            message = f"'{brief(function.name)}' is given other arguments than its body takes"
            raise self._stop(function.origin, message)
        self._define(block.arguments, arguments)
        yield self._block(function, block, into, results)
        if not _have_types(results, function.signature.results):
            message = f"'{brief(function.name)}' does not return what its signature says"
            raise self._stop(function.origin, message)

    def _define(self, values: Iterable[Any], tensors: list[Tensor]) -> None:
        self._tensors.update(zip(map(hash, values), tensors, strict=True))

    def _block(
        self, function: Function, block: Any, into: Block, results: list[Tensor]
    ) -> nesting.Task:
        """The bindings say where each operand comes from. The rest is asked once for a form."""
        tensors, known, forms = self._tensors, self._known, self.generic.forms
        tensor_of, append = tensors.__getitem__, into.operators.append
        terminator = _YIELD if results is into.outputs and into is not self.graph.main else _RETURN
        operations = itertools.chain(block.operations)  # a loop would copy the bindings' iterator
        origin, form = NOWHERE, None
        for operation in operations:
            origin = origin + 1 if form else self.generic.origin_of(operation)
            try:
                inputs = [*map(tensor_of, map(hash, operation.operands))]
            except KeyError:
                raise self._undefined(origin) from None
            if alike := known.get(form := forms[origin]):
                kind, attributes, type = alike
                tensors[hash(operation.result)] = result = Tensor(type)
                append(op := Operator(kind, inputs, [result], attributes, origin))
                if not inputs:
                    self._special(op)
                continue
            op = self._operator(operation, inputs, origin)
            if op.kind is BROKEN:
                if name_of(operation) == terminator and next(operations, None) is None:
                    results += inputs
                elif operation.name == _CALL:
                    yield self._call(function, operation, op, into)
                else:
                    self._other(operation, op, into)
            else:
                if form and op.kind.opcode and len(op.outputs) == 1:
                    known[form] = op.kind, op.attributes, op.outputs[0].type
                self._special(op)
                if not form:
                    yield self._regions(function, operation, op)
                append(op)
            self._define(operation.results, op.outputs)

    def _undefined(self, origin: int) -> Exception:
        lost = self.generic.may_have_lost_inputs
        help = LOST_BRANCH_INPUTS if lost else "move the definition above its use"
        return self._stop(origin, "an operand is not defined before this use", help)

    def _operator(self, operation: Any, inputs: list[Tensor], origin: int) -> Operator:
        outputs = [Tensor(self.values.type(value.type)) for value in operation.results]
        op = Operator(_KINDS.get(operation.name, BROKEN), inputs, outputs, NO_ATTRIBUTES, origin)
        if op.kind is not BROKEN and len(attributes := operation.attributes):
            key = attributes[ATTRIBUTES_KEY]
            op.attributes = self._attributes.get(key) or self._convert(key)
        return op

    def _convert(self, key: Any) -> Attributes:
        """Another dialect's remark, such as `tf.device`, changes no meaning."""
        converted = self._attributes[key] = {
            name: value
            for name, value in self.values.attribute(key).items()
            if "." not in name or (name.startswith("tosa.") and name != "tosa.tensor_name")
        }
        return converted

    def _special(self, op: Operator) -> None:
        if op.inputs and op.kind.opcode:
            return
        if op.kind is DIV_SHAPE or (op.kind is CONST_SHAPE and "value" in op.attributes):
            self.has_old_shape_operators = True
        if op.kind is REINTERPRET and (len(op.inputs), len(op.outputs)) != (1, 1):
            message = "a cast must have one operand and one result to be removed"
            self.report.error(op.origin, message)
            op.kind = BROKEN
        elif op.kind in (CONST, CONST_SHAPE) and len(op.outputs) == 1:
            rest = dict(op.attributes)
            constant = rest.pop("values" if "values" in rest else "value", None)
            op.attributes = rest or NO_ATTRIBUTES
            try:
                self.values.constants.fill(op.outputs[0], constant, op.origin)
            except Refusal as refusal:
                self._unreadable[op.outputs[0]] = op.origin, refusal

    def _regions(self, function: Function, operation: Any, op: Operator) -> nesting.Task:
        self._depth += 1
        if self._depth > MAX_REGION_NESTING:
            raise self._stop(
                op.origin, f"regions nest deeper than the limit of {MAX_REGION_NESTING}"
            )
        op.regions = [Block(op.origin) for _ in operation.regions]
        for region, into in zip(operation.regions, op.regions, strict=True):
            for block in region.blocks:
                into.inputs = [Tensor(self.values.type(value.type)) for value in block.arguments]
                self._define(block.arguments, into.inputs)
                yield self._block(function, block, into, into.outputs)
        self._depth -= 1

    def _call(self, caller: Function, operation: Any, op: Operator, into: Block) -> nesting.Task:
        callee, results = self._callee(caller, operation), list[Tensor]()
        if not all(map(_have_types, (op.inputs, op.outputs), callee.signature)):
            raise self._stop(op.origin, f"the call does not fit the type of '{brief(callee.name)}'")
        yield self._function(callee, into, op.inputs, results)
        op.outputs = results

    def _other(self, operation: Any, op: Operator, into: Block) -> None:
        name = name_of(operation)
        if name in (_RETURN, _YIELD):
            owner = "a function" if name == _RETURN else "a branch or a loop's region"
            raise self._stop(op.origin, f"{name} must be the last operation of {owner}")
        if name != "tosa.variable":
            report_foreign(self.report, op.origin, name)
            into.operators.append(op)
        elif op.origin not in self._declared:  # up to LLVM 21 it may stand in a function
            self._declared.add(op.origin)
            try:
                declare_variable(
                    attributes_of(operation, self.values),
                    op.origin,
                    self.graph.variables,
                    self.values,
                )
            except Refusal as refusal:
                self.report.refuse(op.origin, name, refusal)


def _have_types(tensors: list[Tensor], types: list[TensorType]) -> bool:
    """A constant has the shape of its data, where its own type may say less."""
    return len(tensors) == len(types) and all(
        tensor.type == type
        or (tensor.is_constant and tensor.dtype == type.dtype and not type.is_static)
        for tensor, type in zip(tensors, types, strict=True)
    )


def _descendants(operation: Any) -> list[Any]:
    found: list[Any] = []
    keep, advance = found.append, ir.WalkResult.ADVANCE

    def visit(inner: Any) -> Any:
        keep(inner)
        return advance

    operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found[1:]
