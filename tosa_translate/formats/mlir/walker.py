"""Goes over a function by the bindings' generic API, and fills the graph. Calls are inlined."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...ir.dtypes import BOOL
from ...ir.graph import NO_ATTRIBUTES, Attributes, Block, Graph, Operator, Tensor, TensorType
from ...ir.opkind import OpKind
from ...ops.table import (
    BROKEN,
    CONST,
    CONST_SHAPE,
    DIV_SHAPE,
    FULLY_CONNECTED,
    OPS,
    REINTERPRET,
    RENAMED,
)
from ...support import nesting
from ...support.diagnostics import NOWHERE, Refusal, Report, brief, failure
from ...support.limits import MAX_REGION_NESTING
from .calls import CALL, callee_of, check_calls
from .constants import OWN_LITERAL
from .converter import Values
from .generic import ATTRIBUTES_KEY, LOST_BRANCH_INPUTS, PREFIX, Generic, LineTemplate
from .other_dialects import OtherDialects
from .symbols import Function, attributes_of, declare_variable, name_of, report_foreign
from .type_table import UNTYPED

_TOSA = {**OPS, **RENAMED, FULLY_CONNECTED: FULLY_CONNECTED, DIV_SHAPE: DIV_SHAPE}
_CASTS = "tensor.cast", "quant.scast", "builtin.unrealized_conversion_cast"
_KINDS: dict[str, OpKind] = {
    **{f"{PREFIX}tosa.{name}": kind for name, kind in _TOSA.items() if name != "variable"},
    **{PREFIX + name: REINTERPRET for name in _CASTS},
    f"{PREFIX}arith.constant": CONST,
}
_RETURN, _YIELD = "func.return", "tosa.yield"
_USUAL_CONDITION = TensorType(BOOL, ())


class _Known(NamedTuple):
    """What all operations of one line template have in common."""

    kind: OpKind
    attributes: Attributes
    has_literal: bool
    operand_indices: range


class Walker:
    def __init__(self, generic: Generic, values: Values, report: Report, entry: Function) -> None:
        self.generic, self.values, self.report, self.entry = generic, values, report, entry
        self.graph = Graph(Block(entry.origin), generic.origins)
        self.graph.variables = entry.scope.visible_variables()
        self.has_old_shape_operators = False
        self._other_dialects = OtherDialects(self.graph, values)
        # By a value's hash, which is its address. A value itself would keep two wrappers alive.
        self._tensors: dict[int, Tensor] = {}
        self._attributes: dict[Any, Attributes] = {}
        self._known: dict[LineTemplate | None, _Known] = {}
        self._unreadable: dict[Tensor, tuple[int, Refusal]] = {}
        # Only a call leads to a line again. Without one, the graph can have the literals' memory.
        self._take_literal = generic.literal_of.get if generic.has_calls else generic.literal_of.pop
        self._declared: set[int] = set()
        self._depth, self._last_origin = 0, NOWHERE

    def walk(self) -> Graph:
        if self.generic.has_calls:
            check_calls(self.entry, self.generic, self.values)
        main, signature = self.graph.main, self.entry.signature
        main.inputs = [Tensor(type) for type in signature.inputs]
        nesting.run(self._function(self.entry, main, main.inputs, main.outputs))
        pairs = zip(main.inputs + main.outputs, signature.quantizations, strict=True)
        self.graph.quantization = {tensor: known for tensor, known in pairs if known}
        origins = self.generic.origins
        origins.function = range(main.origin, self._last_origin + 1)
        origins.argument_names = [name for name, _ in self.generic.arguments[main.origin, 0]]
        if self._unreadable:
            self._report_unreadable_constants()
        return self.graph

    def _report_unreadable_constants(self) -> None:
        """One that nothing uses does no harm, and goes."""
        blocks = self.graph.main.blocks()
        used = {t for op in self.graph.walk() for t in op.inputs}
        used.update(*(block.outputs for block in blocks))
        for tensor, (origin, refusal) in self._unreadable.items():
            if tensor in used:
                self.report.refuse(origin, "tosa.const", refusal)
        unused = self._unreadable.keys() - used
        for block in blocks:
            block.operators = [op for op in block.operators if unused.isdisjoint(op.outputs)]

    def _stop(self, origin: int, message: str, help: str = "correct the MLIR here") -> Exception:
        return failure(self.generic.origins.place(origin), message, help)

    def _function(
        self, function: Function, into: Block, arguments: list[Tensor], results: list[Tensor]
    ) -> nesting.Task:
        if error := self.generic.unreadable.get(function.origin):
            raise error
        block = function.operation.regions[0].blocks[0]
        declared = self._argument_types(function.origin, 0)
        if not _have_types(arguments, declared) or len(function.operation.regions) > 1:
            message = f"'{brief(function.name)}' is given other arguments than its body takes"
            raise self._stop(function.origin, message)
        self._define(block.arguments, arguments)
        yield self._block(function, block, into, results)
        if not _have_types(results, function.signature.results):
            message = f"'{brief(function.name)}' does not return what its signature says"
            raise self._stop(function.origin, message)

    def _argument_types(self, origin: int, region: int) -> list[TensorType]:
        return [self.values.numbered_types[n] for _, n in self.generic.arguments[origin, region]]

    def _type_at(self, at: int) -> TensorType:
        return self.values.numbered_types[self.generic.type_numbers[at]]

    def _define(self, values: Iterable[Any], tensors: list[Tensor]) -> None:
        self._tensors.update(zip(map(hash, values), tensors, strict=True))

    def _block(
        self, function: Function, block: Any, into: Block, results: list[Tensor]
    ) -> nesting.Task:
        """The bindings say where each operand comes from. The rest is asked once for a template."""
        tensors, known, templates = self._tensors, self._known, self.generic.templates
        types, numbers = self.values.numbered_types, self.generic.type_numbers
        type_starts, append = self.generic.type_starts, into.operators.append
        terminator = _YIELD if results is into.outputs and into is not self.graph.main else _RETURN
        operations = itertools.chain(block.operations)  # a loop would copy the bindings' iterator
        origin, template = NOWHERE, None
        for operation in operations:
            origin = origin + 1 if template else self.generic.origin_of(operation)
            template, at = templates[origin], type_starts[origin]
            alike = known.get(template)
            indices = alike.operand_indices if alike else range(len(operation.operands))
            operands = operation.operands if indices else ()
            inputs: list[Tensor] = []
            for index in indices:  # their iterator would end with a slow exception
                tensor = tensors.get(hash(operands[index]))
                if tensor is None or tensor.type is not types[numbers[at]]:
                    tensor = self._checked(tensor, types[numbers[at]], origin, index)
                inputs.append(tensor)
                at += 1
            if alike:
                kind, attributes, has_literal, _ = alike
                tensors[hash(operation.result)] = result = Tensor(types[numbers[at]])
                append(Operator(kind, inputs, [result], attributes, origin))
                if has_literal:
                    self._fill(result, OWN_LITERAL, origin, at)
                continue
            op = self._operator(operation, inputs, origin, at)
            if op.kind is BROKEN:
                if name_of(operation) == terminator and next(operations, None) is None:
                    results += inputs
                elif operation.name == CALL:
                    yield self._call(function, operation, op, into)
                else:
                    self._non_operator(function, operation, op, into)
            else:
                self._complete(op, template, at)
                if not template:
                    yield self._regions(function, operation, op)
                append(op)
            self._define(operation.results, op.outputs)
        self._last_origin = origin

    def _checked(self, tensor: Tensor | None, type: TensorType, origin: int, index: int) -> Tensor:
        """An operand, which must be defined and have the type that its use gives it."""
        lost = LOST_BRANCH_INPUTS if self.generic.may_have_lost_inputs else ""
        if tensor is None:
            help = lost or "move the definition above its use"
            raise self._stop(origin, "an operand is not defined before this use", help)
        if tensor.type is UNTYPED:
            tensor.type = _USUAL_CONDITION if type is UNTYPED else type
        elif type is not UNTYPED and not _has_type(tensor, type):
            name, offset = self.generic.origins.operand(origin, index)
            types = f"'{brief(type)}' vs '{brief(tensor.type)}'"
            message = (
                f"use of value '{brief(name)}' expects different type than prior uses: {types}"
            )
            raise self.generic.error(offset, message, lost)
        return tensor

    def _operator(self, operation: Any, inputs: list[Tensor], origin: int, at: int) -> Operator:
        """`at` is where the types of its results begin."""
        outputs = [Tensor(self._type_at(at + i)) for i in range(len(operation.results))]
        op = Operator(_KINDS.get(operation.name, BROKEN), inputs, outputs, NO_ATTRIBUTES, origin)
        if op.kind is not BROKEN and len(attributes := operation.attributes):
            key = attributes[ATTRIBUTES_KEY]
            op.attributes = self._attributes.get(key) or self._convert(key)
        return op

    def _convert(self, key: Any) -> Attributes:
        """Another dialect's annotation, such as `tf.device`, changes no meaning."""
        converted = self._attributes[key] = {
            name: value
            for name, value in self.values.attribute(key).items()
            if "." not in name or (name.startswith("tosa.") and name != "tosa.tensor_name")
        }
        return converted

    def _complete(self, op: Operator, template: LineTemplate | None, at: int) -> None:
        """Checks a cast, gives a constant its data, and notes what holds for the whole template."""
        constant = None
        if op.kind is DIV_SHAPE or (op.kind is CONST_SHAPE and "value" in op.attributes):
            self.has_old_shape_operators = True
        if op.kind is REINTERPRET and (len(op.inputs), len(op.outputs)) != (1, 1):
            self.report.error(
                op.origin, "a cast must have one operand and one result to be removed"
            )
            op.kind = BROKEN
        elif op.kind.traits.constant and len(op.outputs) == 1:
            rest = dict(op.attributes)
            constant = rest.pop("values" if "values" in rest else "value", None)
            op.attributes = rest or NO_ATTRIBUTES
            self._fill(op.outputs[0], constant, op.origin, at)
            if constant is not OWN_LITERAL:
                return
        if template and op.kind is not BROKEN and len(op.outputs) == 1:
            has_literal, indices = constant is OWN_LITERAL, range(len(op.inputs))
            self._known[template] = _Known(op.kind, op.attributes, has_literal, indices)

    def _fill(self, tensor: Tensor, value: object, origin: int, at: int) -> None:
        """`at` is where the tensor's type is. That of the line's literal follows it."""
        try:
            if value is OWN_LITERAL and (literal := self._take_literal(origin, None)):
                self.values.constants.fill_from(tensor, literal, self._type_at(at + 1))
            else:
                self.values.constants.fill(tensor, value)
        except Refusal as refusal:
            self._unreadable[tensor] = origin, refusal.with_traceback(None)

    def _regions(self, function: Function, operation: Any, op: Operator) -> nesting.Task:
        self._depth += 1
        if self._depth > MAX_REGION_NESTING:
            raise self._stop(
                op.origin, f"regions nest deeper than the limit of {MAX_REGION_NESTING}"
            )
        op.regions = [Block(op.origin) for _ in operation.regions]
        for index, (region, into) in enumerate(zip(operation.regions, op.regions, strict=True)):
            for block in region.blocks:
                into.inputs = [Tensor(type) for type in self._argument_types(op.origin, index)]
                self._define(block.arguments, into.inputs)
                yield self._block(function, block, into, into.outputs)
        self._depth -= 1

    def _call(self, caller: Function, operation: Any, op: Operator, into: Block) -> nesting.Task:
        try:
            callee, results = callee_of(operation, caller, self.values), list[Tensor]()
        except Refusal as refusal:
            self.report.error(op.origin, refusal.message, refusal.help)
            into.operators.append(op)
            return
        inputs, outputs, _ = callee.signature
        if not (_have_types(op.inputs, inputs) and _have_types(op.outputs, outputs)):
            raise self._stop(op.origin, f"the call does not fit the type of '{brief(callee.name)}'")
        yield self._function(callee, into, op.inputs, results)
        op.outputs = results

    def _non_operator(self, function: Function, operation: Any, op: Operator, into: Block) -> None:
        """A misplaced terminator, a variable's declaration, or another dialect's operation."""
        name = name_of(operation)
        if name in (_RETURN, _YIELD):
            owner = "a function" if name == _RETURN else "a branch or a loop's region"
            raise self._stop(op.origin, f"{name} must be the last operation of {owner}")
        try:
            if self._other_dialects.has(name):
                attributes = attributes_of(operation, self.values)
                into.operators += self._other_dialects.lower(name, op, attributes, function.scope)
            elif name != "tosa.variable":
                report_foreign(self.report, op.origin, name)
                into.operators.append(op)
            elif op.origin not in self._declared:  # up to LLVM 21 it may stand in a function
                self._declared.add(op.origin)
                attributes = attributes_of(operation, self.values)
                declare_variable(attributes, op.origin, self.graph.variables, self.values)
        except Refusal as refusal:
            self.report.refuse(op.origin, name, refusal)
            into.operators.append(op)


def _has_type(tensor: Tensor, type: TensorType) -> bool:
    """A constant has the shape of its data, where its own type may say less."""
    return tensor.type == type or (
        tensor.is_constant and tensor.dtype == type.dtype and not type.is_static
    )


def _have_types(tensors: list[Tensor], types: list[TensorType]) -> bool:
    return len(tensors) == len(types) and all(map(_has_type, tensors, types))
