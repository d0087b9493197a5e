"""Holds the graph against the specification, and finds out what it needs of a target."""

from __future__ import annotations

from typing import NamedTuple

from ..dtypes import DRAFT, I4, I32, I64, RELEASE, SHAPE
from ..errors import Refusal, Report
from ..graph import Block, Graph, Operator, Shape, Tensor, TensorType
from ..ops.attributes import ENUMERATIONS
from ..ops.facts import Facts, need, need_whole_blocks
from ..ops.table import CONST
from ..ops.targets import LEVELS, PROFILES, Needs, Target
from ..ops.type_rows import ABSENT
from .edit import subject

_NO_VALIDATE = "correct the model; --no-validate writes it as it is, for consumers that allow it"


class Finding(NamedTuple):
    refusal: Refusal
    severity: str = "error"


def validate(graph: Graph, report: Report, target: Target, *, strict: bool = True) -> Needs:
    """Unless `strict`, only a version that cannot hold the graph is an error."""
    return _Validator(report, target, strict).run(graph)


def warn_of_i4_range(graph: Graph, report: Report) -> None:
    """The reference model ignores such a constant, and still exits with 0."""
    allowed = bytes(byte for byte in range(256) if 8 not in divmod(byte, 16))
    for op in graph.walk():
        data = op.outputs[0].data if op.kind is CONST and op.outputs[0].dtype is I4 else None
        if data and any(bytes(chunk).translate(None, allowed) for chunk in data.chunks()):
            message = "an i4 constant has -8, and TOSA's i4 is from -7 to 7"
            report.warning(op.origin, message, "quantize the weights symmetrically")


class _Validator:
    def __init__(self, report: Report, target: Target, strict: bool) -> None:
        self.report, self.target, self.strict = report, target, strict
        self.version, self.level = RELEASE, "8K"
        self.profiles: set[tuple[str, ...]] = set()
        self.extensions: set[str] = set()
        self.computed: dict[Tensor, Shape] = {}
        self.types: dict[TensorType, list[Finding]] = {}
        self.combinations: dict[tuple[object, ...], list[Finding]] = {}

    def run(self, graph: Graph) -> Needs:
        # Models repeat themselves, so each distinct operator is examined once.
        seen: dict[tuple[object, ...], list[Finding]] = {}
        depths: dict[Block, int] = {graph.main: 0}
        for block in graph.main.blocks():
            for tensor in block.inputs:
                self._tell(block.origin, "an input", self._of_type(tensor.type))
            for op in block.operators:
                kind, inputs = op.kind, op.inputs
                if op.regions:
                    depths |= dict.fromkeys(op.regions, depths[block] + 1)
                if not kind.opcode:
                    continue
                key = (kind, id(op.attributes), len(inputs), *[t.type for t in inputs + op.outputs])
                if kind.constant_inputs:
                    key += tuple([inputs[i].data or inputs[i] for i in kind.constant_inputs])
                if (findings := seen.get(key)) is None:
                    findings = self._of_operator(op, depths[block] + 1)
                    if not op.regions and "EXT-SHAPE" not in kind.needs:
                        seen[key] = findings
                if findings:
                    self._tell(op.origin, subject(kind), findings)
        required = [p for p in PROFILES if (p,) in self.profiles] or [PROFILES[0]]
        return Needs(self.version, required, sorted(self.extensions), self.level)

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
        if type not in self.types:
            self.types[type] = found = self._need_version(
                type.dtype.since, f"the type {type.dtype}"
            )
            shape = type.shape or ()
            if type.dtype is SHAPE:
                found += self._need_level([("MAX_SHAPE_LEN", type.size)])
                return found
            size = abs(type.size) * max(1, type.dtype.bits // 8)
            found += self._need_level(
                [("MAX_RANK", len(shape)), ("MAX_LOG2_SIZE", size.bit_length())]
            )
            try:
                if 0 in shape:
                    need(False, "a tensor must have no size of 0", f"it is a {type}")
                need_whole_blocks(type)
            except Refusal as refusal:
                found.append(Finding(refusal))
        return self.types[type]

    def _of_operator(self, op: Operator, depth: int) -> list[Finding]:
        found = [finding for t in op.outputs for finding in self._of_type(t.type)]
        facts = Facts(op, self.computed)
        if op.kind.since != RELEASE:
            found += self._need_version(op.kind.since, "this operator")
        for attribute in op.kind.attributes:
            if attribute.draft and op.attributes[attribute.name] != attribute.default:
                found += self._need_version(DRAFT, attribute.name)
        dtypes = [tensor.type.dtype for tensor in op.inputs + op.outputs]
        is_dynamic = any(
            operand.constant and not tensor.is_constant and tensor not in self.computed
            for operand, tensor in zip(facts.operands, op.inputs, strict=True)
        )
        key = (op.kind, id(op.attributes), len(op.inputs), is_dynamic, *dtypes)
        try:
            if key not in self.combinations:
                self.combinations[key] = self._of_types(op, facts, is_dynamic)
            found += self.combinations[key]
        except Refusal as refusal:
            if _has_a_row_in_i32(op):
                refusal.help = f"--narrow-i64 converts i64 to i32; otherwise {_NO_VALIDATE}"
            return [*found, Finding(refusal)]
        try:
            facts.check()
        except Refusal as refusal:
            return [*found, Finding(refusal)]
        if facts.draft_feature:
            found += self._need_version(DRAFT, facts.draft_feature)
        if facts.value is not None:
            self.computed[op.outputs[0]] = facts.value
        if op.regions:
            facts.demand("MAX_NESTING", depth)
        doubts = [Finding(doubt, "warning") for doubt in facts.doubts]
        return found + self._need_level(facts.demands) + doubts

    def _of_types(self, op: Operator, facts: Facts, is_dynamic: bool) -> list[Finding]:
        """`is_dynamic`: an operand that should be a constant is none."""
        combination = facts.combination()
        named = self.target.profiles is not None or self.target.extensions is not None
        ways = [way for way in op.kind.support(combination) if not (way.tolerated and named)]
        if not ways:
            raise Refusal(
                f"TOSA does not have it for {_describe(op, facts)}", condition=str(combination)
            )
        way = min(ways, key=lambda way: (not self._offered(way.profiles), way.version))
        self.profiles.add(way.profiles)
        extensions = (
            way.extensions
            | _extensions_for_attributes(op)
            | ({"EXT-DYNAMIC"} if is_dynamic else set())
        )
        self.extensions |= extensions
        found = []
        if all(t.dtype.since == RELEASE for t in op.outputs) and op.kind.since == RELEASE:
            found += self._need_version(way.version, _describe(op, facts))
        self.version = max(self.version, way.version)
        if not self._offered(way.profiles):
            message = f"it needs the profile {way.profiles[0]}, which the target lacks"
            found.append(Finding(Refusal(message, f"add --profile {way.profiles[0]} if it has")))
        for extension in sorted(extensions - (self.target.extensions or set())) if named else ():
            message = f"it needs the extension {extension}, which the target lacks"
            found.append(Finding(Refusal(message, f"add --extension {extension} if it has")))
        return found

    def _offered(self, profiles: tuple[str, ...]) -> bool:
        return self.target.profiles is None or not self.target.profiles.isdisjoint(profiles)

    def _need_version(self, version: str, what: str) -> list[Finding]:
        self.version = max(self.version, version)
        if version <= (self.target.version or version):
            return []
        message = f"{what} needs TOSA {version}, but {self.target.version} was asked for"
        narrow = ", or --narrow-i64" if "i64" in what else ""
        return [Finding(Refusal(message, f"add --tosa-version {version}{narrow}"), "version")]

    def _need_level(self, demands: list[tuple[str, int]]) -> list[Finding]:
        found = []
        for limit, amount in dict(sorted(demands)).items():  # the greatest of each
            if amount > LEVELS["8K"][limit]:
                self.level = "none"
            if self.target.level and amount > (most := LEVELS[self.target.level][limit]):
                message = (
                    f"it needs a {limit} of {amount}, and level {self.target.level} has {most}"
                )
                found.append(Finding(Refusal(message, "change the model, or --level", limit)))
        return found


def _has_a_row_in_i32(op: Operator) -> bool:
    """Whether the operator has i64 tensors, and TOSA would take its types if they were i32."""
    if all(tensor.dtype is not I64 for tensor in op.inputs + op.outputs):
        return False
    inputs, outputs = (
        [Tensor(t.type._replace(dtype=I32)) if t.dtype is I64 else t for t in tensors]
        for tensors in (op.inputs, op.outputs)
    )
    try:
        narrowed = Facts(Operator(op.kind, inputs, outputs, op.attributes), {}).combination()
    except Refusal:
        return False
    return op.kind in ("clamp", "cast") or bool(op.kind.support(narrowed))


def _describe(op: Operator, facts: Facts) -> str:
    """Its types, each column under the name of the first tensor that has it."""
    names = {o.element: o.name for o in reversed(facts.operands + facts.results)}
    columns = zip(op.kind.columns, facts.combination(), strict=True)
    return ", ".join(f"{names.get(c, c)} {value}" for c, value in columns if value != ABSENT)


def _extensions_for_attributes(op: Operator) -> set[str]:
    chosen = (
        ENUMERATIONS[a.type].choices[op.attributes[a.name]]
        for a in op.kind.attributes
        if a.type in ENUMERATIONS
    )
    return {choice.extension for choice in chosen if choice.extension}
