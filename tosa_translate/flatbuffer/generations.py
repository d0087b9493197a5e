"""Tells which generation a file is of, and decodes it by that one's schema."""

from __future__ import annotations

from ..dtypes import DRAFT, RELEASE
from ..errors import NOWHERE, Place, Report, TranslationError, failure
from ..source import Source
from .binary_reader import DAMAGED, UNKNOWN_LAYOUT, BinaryDecoder
from .old_schemas import MID_2024, V0_80
from .schema import COMMON_TABLES, FEATURES, NEWEST_LIBRARY, ROOT, Schema, Table, current

# Enough to tell by. An empty type passes a field over.
_FIRST_LOOK = Schema(
    {},
    {
        "Version": COMMON_TABLES["Version"],
        "TosaOperator": "op:uint32 attribute_type:uint8",
        "TosaBasicBlock": "name: operators:[TosaOperator] tensors: inputs: outputs: shapes:uint32",
        "TosaRegion": "name: blocks:[TosaBasicBlock]",
        ROOT: "version:Version regions:[TosaRegion] software_version:uint32",
    },
)


def stamp_of(root: Table) -> tuple[int, int, int, bool]:
    given = root.get("version", {})
    major, minor, patch, draft = (given.get(f.name, f.default) for f in current().fields("Version"))
    return major, minor, patch, draft


def version_of(root: Table) -> str:
    """Of a file of today's generations."""
    return RELEASE if stamp_of(root)[1] == 0 else DRAFT


def _candidates(root: Table, place: Place) -> list[Schema]:
    major, minor, patch, draft = stamp_of(root)
    if (major, minor) == (0, 80):
        return [V0_80]
    if (major, minor) == (1, 0) and not draft:
        return [current()]
    if (major, minor) in ((1, 0), (1, 1)) and draft:
        return [current()] if root.get("software_version") is not None else [MID_2024, current()]
    if "version" not in root:
        raise failure(place, "the file has no version", DAMAGED)
    stamp = f"{major}.{minor}.{patch}{' draft' * draft}"
    help = "we read 0.80, the draft of mid-2024, 1.0 and the 1.1 draft; translate the MLIR instead"
    raise failure(place, f"the file is of TOSA {stamp}, which we do not know", help)


def _check_compatibility(root: Table, place: Place) -> Table:
    compatibility = root.get("compatibility", {})
    least = compatibility.get("min_reader_version", {})
    release = tuple(least.get(part, -1) for part in ("_major", "_minor", "_micro"))
    if release > NEWEST_LIBRARY or compatibility.get("features", 0) >> max(FEATURES.values()) + 1:
        needed = ".".join(map(str, release))
        raise failure(place, f"the file needs a reader like Arm's {needed}", UNKNOWN_LAYOUT)
    return root


def decode_binary(source: Source, report: Report) -> tuple[Table, Schema]:
    look, place = BinaryDecoder(source, _FIRST_LOOK, whole=False).root(), source.binary_place(0)
    schema, *others = _candidates(look, place)
    if others and _is_new(look, report):
        schema = current()
    return _check_compatibility(BinaryDecoder(source, schema).root(), place), schema


def _is_new(look: Table, report: Report) -> bool:
    """Under a draft stamp. Only in today's layout is an attribute's tag its operator's number."""
    for block in (b for region in look.get("regions", ()) for b in region.get("blocks", ())):
        if "shapes" in block:
            return True
        for operator in block.get("operators", ()):
            if tag := operator.get("attribute_type"):
                return bool(tag == operator.get("op"))
    message = "no operator has an attribute to tell the layout by; taking it for that of mid-2024"
    report.warning(NOWHERE, message, "check the result with --summary")
    return False


def decode_json(source: Source) -> tuple[Table, Schema]:
    """Names tell the layout: today's has names that the old one lacks, and the other way round."""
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
