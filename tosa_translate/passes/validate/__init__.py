"""Checks a graph against the TOSA specification and against a target."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

from ...ir.attribute_cache import AttributeCache
from ...ir.attributes import ENUMERATIONS
from ...ir.dtypes import DRAFT, F32, F64, I32, I64, RELEASE, SHAPE, DType
from ...ir.graph import Block, Graph, Operator, Shape, Tensor, TensorType
from ...ir.profiles import LEVELS, Needs, Target
from ...ir.type_rows import ABSENT, Combination
from ...ops.context import OpContext, broken, need_whole_blocks
from ...ops.table import IDENTITY, subject
from ...support.diagnostics import Refusal, Report
from .needs import Finding, NeedsCollector

_NO_VALIDATE = "correct the model; --no-validate writes it as it is, for consumers that allow it"
_ADDED_IDENTITY = "the tosa.identity that a returned input or a repeated output needs"
_MOST_TYPES_LISTED = 12
_MOST_REMEMBERED = 4096
_NARROWER = {F64: F32, I64: I32}
_USUAL = LEVELS["8K"]


def validate(
    graph: Graph, report: Report, target: Target, *, strict: bool = True, any_width: bool = False
) -> Needs:
    """Unless `strict`, only a version that cannot hold the graph is an error.

    With `any_width`, an operator may have f64 and i64 wherever it may have f32 and i32.
    """
    return _Validator(report, target, strict, any_width).run(graph)


class _Validator:
    def __init__(self, report: Report, target: Target, strict: bool, any_width: bool) -> None:
        self.report, self.needs = report, NeedsCollector(target)
        self.strict, self.any_width = strict, any_width
        self.computed: dict[Tensor, Shape] = {}
        self.types: dict[TensorType, list[Finding]] = {}
        self.combinations = AttributeCache[list[Finding]]()

    def run(self, graph: Graph) -> Needs:
        # Models repeat themselves, so an operator like a recent one is not examined again.
        seen, types = AttributeCache[list[Finding]](), self.types
        depths: dict[Block, int] = {graph.main: 0}
        last_sound_type = None
        for block in graph.main.blocks():
            for tensor in block.inputs:
                self._tell(block.origin, "an input", self._of_type(tensor.type))
            for op in block.operators:
                kind = op.kind
                if op.regions:
                    depths |= dict.fromkeys(op.regions, depths[block] + 1)
                if not kind.opcode:
                    continue
                for tensor in op.outputs:
                    if tensor.type is last_sound_type:
                        continue
                    if (findings := types.get(tensor.type)) is None:
                        findings = self._of_type(tensor.type)
                    if findings:
                        self._tell(op.origin, subject(kind), findings)
                    else:
                        last_sound_type = tensor.type
                key = seen.key(op, _what_decides(op))
                if (findings := seen.get(key)) is None:
                    findings = self._of_operator(op, depths[block] + 1)
                    if len(seen) > _MOST_REMEMBERED:
                        seen.clear()
                        types.clear()
                    if not op.regions and not kind.traits.computes_shape:
                        seen[key] = findings
                if findings:
                    is_added = kind is IDENTITY and op.origin == block.origin
                    self._tell(op.origin, _ADDED_IDENTITY if is_added else subject(kind), findings)
        return self.needs.result()

    def _tell(self, origin: int, about: str, findings: list[Finding]) -> None:
        for refusal, severity in findings:
            message, kind = f"{about}: {refusal.message}", (about, refusal.condition)
            if severity == "version":
                self.report.error(origin, message, refusal.help, refusal.condition)
            elif self.strict and severity == "warning":
                self.report.warning(origin, message, refusal.help, kind)
            elif self.strict:
                self.report.error(origin, message, refusal.help or _NO_VALIDATE, kind)

    def _of_type(self, type: TensorType) -> list[Finding]:
        dtype, shape = type.dtype, type.shape or ()
        found = []
        if dtype.since != RELEASE:
            found += self.needs.version(dtype.since, f"the type {dtype}")
        if dtype is SHAPE:
            found += self.needs.level([("MAX_SHAPE_LEN", math.prod(shape))])
        else:
            size = abs(math.prod(shape)) * (dtype.bits // 8 or 1)
            if len(shape) > _USUAL["MAX_RANK"] or size >> _USUAL["MAX_LOG2_SIZE"]:
                usage = [("MAX_RANK", len(shape)), ("MAX_LOG2_SIZE", size.bit_length())]
                found += self.needs.level(usage)
            try:
                if 0 in shape:
                    raise broken("a tensor must have no size of 0", f"it is a {type}")
                need_whole_blocks(type)
            except Refusal as refusal:
                found.append(Finding(refusal))
        self.types[type] = found
        return found

    def _of_operator(self, op: Operator, depth: int) -> list[Finding]:
        found, context = [], OpContext(op, self.computed)
        if op.kind.since != RELEASE:
            found += self.needs.version(op.kind.since, "this operator")
        for attribute in op.kind.attributes:
            if attribute.draft and op.attributes[attribute.name] != attribute.default:
                found += self.needs.version(DRAFT, attribute.name)
        is_dynamic = False
        for operand, tensor in zip(context.operands, op.inputs, strict=True):
            if tensor.data is None and operand.constant and tensor not in self.computed:
                is_dynamic = True
        dtypes = [tensor.type.dtype for tensor in op.inputs + op.outputs]
        key = self.combinations.key(op, (len(op.inputs), is_dynamic, *dtypes))
        try:
            if (of_types := self.combinations.get(key)) is None:
                of_types = self.combinations[key] = self._of_types(op, context, is_dynamic)
            found += of_types
        except Refusal as refusal:
            if _has_a_narrower_row(op, {I64: I32}):
                refusal.help = f"--narrow-i64 converts i64 to i32; otherwise {_NO_VALIDATE}"
            return [*found, Finding(refusal)]
        try:
            context.check()
        except Refusal as refusal:
            return [*found, Finding(refusal)]
        if context.draft_feature:
            found += self.needs.version(DRAFT, context.draft_feature)
        if context.value is not None:
            self.computed[op.outputs[0]] = context.value
        if op.regions:
            context.use_level("MAX_NESTING", depth)
        if context.level_usage:
            found += self.needs.level(context.level_usage)
        return found

    def _of_types(self, op: Operator, context: OpContext, is_dynamic: bool) -> list[Finding]:
        """`is_dynamic`: an operand that should be a constant is none."""
        combination = context.combination()
        if (
            self.any_width
            and not op.kind.support(combination)
            and _has_a_narrower_row(op, _NARROWER)
        ):
            return []
        described = _describe(op, context, combination)
        if (way := self.needs.choose(op.kind.support(combination))) is None:
            offered = _offered_types(op, combination, self.needs.target.version)
            message = f"TOSA does not have it for {described}; it has {offered}"
            raise Refusal(message, condition=str(combination))
        extensions = _extensions_for_attributes(op) | ({"EXT-DYNAMIC"} if is_dynamic else set())
        found = []
        if all(t.dtype.since == RELEASE for t in op.outputs) and op.kind.since == RELEASE:
            found += self.needs.version(way.version, described)
        what = f"{op.kind} of {' '.join(combination)}"
        return found + self.needs.support(way, extensions, what)


def _what_decides(op: Operator) -> Hashable:
    """All that an operator's findings depend on, besides its kind and its attributes."""
    kind, inputs = op.kind, op.inputs
    traits = kind.traits
    if traits.constant:
        return op.outputs[0].type.dtype
    if traits.elementwise and not kind.constant_inputs:
        result = op.outputs[0].type
        dtypes = [result.dtype]
        for tensor in inputs:
            if (type := tensor.type) is not result and type.shape != result.shape:
                break
            dtypes.append(type.dtype)
        else:  # it is valid at every shape or at none
            return tuple(dtypes)
    known: list[Hashable] = [len(inputs)]
    for tensor in inputs + op.outputs:
        known.append(tensor.type)
    for index in kind.constant_inputs:
        known.append(inputs[index].data or inputs[index])
    return tuple(known)


def _has_a_narrower_row(op: Operator, narrower: Mapping[DType, DType]) -> bool:
    """Whether the operator has some of these types, and TOSA would take it with the narrower."""
    if not any(tensor.dtype in narrower for tensor in op.inputs + op.outputs):
        return False
    inputs, outputs = (
        [Tensor(t.type._replace(dtype=narrower.get(t.dtype, t.dtype))) for t in tensors]
        for tensors in (op.inputs, op.outputs)
    )
    try:
        narrowed = OpContext(Operator(op.kind, inputs, outputs, op.attributes), {}).combination()
    except Refusal:
        return False
    narrowed = tuple(F32 if column is F64 else column for column in narrowed)  # an `acc_type`
    return op.kind in ("clamp", "cast") or bool(op.kind.support(narrowed))


def _offered_types(op: Operator, given: Combination, version: str | None) -> str:
    """The combinations that the operator has; if they are many, those most like the given one."""
    ways = {c: op.kind.support(c) for c in op.kind.combinations()}
    known = [c for c in ways if not all(way.tolerated for way in ways[c])]
    offered = [c for c in known if any(w.version <= (version or DRAFT) for w in ways[c])] or known
    offered.sort(key=lambda c: min(way.version for way in ways[c]))
    if len(offered) > _MOST_TYPES_LISTED:
        offered = [c for c in offered if c[0] == given[0]] or offered
    listed = [", ".join(filter(ABSENT.__ne__, c)) for c in offered[:_MOST_TYPES_LISTED]]
    listed = [f"({types})" if ", " in types else types for types in listed]
    return ", ".join(listed + ["..."] * (len(offered) > len(listed)))


def _describe(op: Operator, context: OpContext, combination: Combination) -> str:
    """Its types, each column under the name of the first tensor that has it."""
    names = {o.element: o.name for o in reversed(context.operands + context.results)}
    columns = zip(op.kind.columns, combination, strict=True)
    return ", ".join(f"{names.get(c, c)} {value}" for c, value in columns if value != ABSENT)


def _extensions_for_attributes(op: Operator) -> set[str]:
    chosen = (
        ENUMERATIONS[a.type].choices[op.attributes[a.name]]
        for a in op.kind.attributes
        if a.type in ENUMERATIONS
    )
    return {choice.extension for choice in chosen if choice.extension}
