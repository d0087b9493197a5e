"""Tells which generation a file is of, and decodes it by that one's schema."""

from __future__ import annotations

from ...ir.dtypes import DRAFT, RELEASE
from ...support.diagnostics import NOWHERE, Place, Report, TranslationError, failure
from ...support.source import Source
from .binary_reader import DAMAGED, UNKNOWN_LAYOUT, BinaryDecoder, size_prefix
from .old_schemas import MID_2024, V0_80
from .schema import (
    COMMON_TABLES,
    FEATURES,
    IDENTIFIER,
    NEWEST_LIBRARY,
    ROOT,
    Schema,
    Table,
    current,
)

# The fields that tell the generations apart. One with an empty type is skipped.
_IDENTIFYING_FIELDS = Schema(
    {},
    {
        "Version": COMMON_TABLES["Version"],
        "TosaOperator": "op:uint32 attribute_type:uint8",
        "TosaBasicBlock": "name: operators:[TosaOperator] tensors: inputs: outputs: shapes:uint32",
        "TosaRegion": "name: blocks:[TosaBasicBlock]",
        ROOT: "version:Version regions:[TosaRegion] software_version:uint32",
    },
)


def version_numbers(root: Table) -> tuple[int, int, int, bool]:
    given = root.get("version", {})
    major, minor, patch, draft = (given.get(f.name, f.default) for f in current().fields("Version"))
    return major, minor, patch, draft


def version_of(root: Table) -> str:
    """The TOSA version of a file that has the current schema."""
    return RELEASE if version_numbers(root)[1] == 0 else DRAFT


def _candidates(root: Table, place: Place) -> list[Schema]:
    major, minor, patch, draft = version_numbers(root)
    if (major, minor) == (0, 80):
        return [V0_80]
    if (major, minor) == (1, 0) and not draft:
        return [current()]
    if (major, minor) in ((1, 0), (1, 1)) and draft:
        return [current()] if root.get("software_version") is not None else [MID_2024, current()]
    if "version" not in root:
        raise failure(place, "the file has no version", DAMAGED)
    version = f"{major}.{minor}.{patch}{' draft' * draft}"
    if min(major, minor) < 0:  # early schemas had their own version as the default
        version = "before 0.80"
    help = "we read 0.80, the draft of mid-2024, 1.0 and the 1.1 draft; translate the MLIR instead"
    raise failure(place, f"the file is of TOSA {version}, which we do not know", help)


def _check_compatibility(root: Table, place: Place) -> Table:
    compatibility = root.get("compatibility", {})
    least = compatibility.get("min_reader_version", {})
    release = tuple(least.get(part, -1) for part in ("_major", "_minor", "_micro"))
    if release > NEWEST_LIBRARY or compatibility.get("features", 0) >> max(FEATURES.values()) + 1:
        needed = ".".join(map(str, release))
        raise failure(place, f"the file needs a reader like Arm's {needed}", UNKNOWN_LAYOUT)
    return root


def decode_binary(source: Source, report: Report) -> tuple[Table, Schema]:
    place = source.binary_place(0)
    identifier = source.content[:12][size_prefix(source) + 4 :][:4]
    try:
        outline = BinaryDecoder(source, _IDENTIFYING_FIELDS, whole=False).root()
        schema, *others = _candidates(outline, place)
    except TranslationError:
        if identifier == IDENTIFIER:
            raise
        raise _not_tosa(identifier, place) from None
    if others and _has_current_schema(outline, report):
        schema = current()
    return _check_compatibility(BinaryDecoder(source, schema).root(), place), schema


def _not_tosa(identifier: bytes, place: Place) -> TranslationError:
    """For a flatbuffer without our identifier. With a version that we know, it is read anyway."""
    if identifier.isalnum():
        message = f"this is not a .tosa file, for its identifier is {identifier.decode()}, not TOSA"
        return failure(place, message, "export the model as TOSA MLIR, and translate that")
    message = "this is not a .tosa file that we read, for it lacks the identifier TOSA"
    help = "the earliest files had none; if this is one, translate the model's MLIR instead"
    return failure(place, message, help)


def _has_current_schema(outline: Table, report: Report) -> bool:
    """Whether a draft has the current schema, where an attribute's tag is its operator's number."""
    for block in (b for region in outline.get("regions", ()) for b in region.get("blocks", ())):
        if "shapes" in block:
            return True
        for operator in block.get("operators", ()):
            if tag := operator.get("attribute_type"):
                return bool(tag == operator.get("op"))
    message = "no operator has an attribute to tell the layout by; taking it for that of mid-2024"
    report.warning(NOWHERE, message, "check the result with --summary")
    return False


def decode_json(source: Source) -> tuple[Table, Schema]:
    """Tries each schema that the version allows. Each has names that the other lacks."""
    from .json_parser import JsonParser
    from .json_reader import json_document

    parsed, place = JsonParser(source).parse(), source.text_place(source.start)
    if not isinstance(parsed, Table):
        raise failure(place, "expected a JSON object", "is this a TOSA file?")
    head = Table({key: parsed[key] for key in ("version", "software_version") if key in parsed})
    errors = []
    candidates = _candidates(json_document(source, head, current()), place)
    for schema in candidates[-1:] if _has_new_tag_numbers(parsed) else candidates:
        try:
            return _check_compatibility(json_document(source, parsed, schema), place), schema
        except TranslationError as error:
            errors.append(error)
    raise max(reversed(errors), key=lambda error: error.diagnostics[0].line or 0)


def _has_new_tag_numbers(parsed: Table) -> bool:
    def tables(parent: Table, key: str) -> list[Table]:
        items = parent.get(key)
        return (
            [item for item in items if isinstance(item, Table)] if isinstance(items, list) else []
        )

    blocks = [block for region in tables(parsed, "regions") for block in tables(region, "blocks")]
    operators = (operator for block in blocks for operator in tables(block, "operators"))
    return any(op.get("attribute_type", "") == op.get("op") for op in operators)
