"""Our tables against the public fact sheets of the specification and the file format."""

import itertools
import json

import needs
import pytest
from tools import SHARED

from tosa_translate.formats.tosa import old_schemas, schema
from tosa_translate.ir import profiles
from tosa_translate.ir.dtypes import DRAFT, RELEASE
from tosa_translate.ops.table import OPS

pytestmark = needs.shared


def facts(name):
    return json.loads((SHARED / "format" / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("0.80", old_schemas.V0_80),
        ("2024-draft", old_schemas.MID_2024),
        ("1.0", schema.current(RELEASE)),
        ("1.1-draft", schema.current(DRAFT)),
    ],
)
def test_schema(name, ours):
    theirs = facts(name)
    enums = {name: enum["values"] for name, enum in theirs["enums"].items()}
    assert enums.pop("CompatibilityFeature", schema.FEATURES) == schema.FEATURES
    assert ours.enums == enums | {schema.TAG: theirs["unions"]["Attribute"]}
    assert ours.spellings.keys() == theirs["tables"].keys()
    for table, fields in theirs["tables"].items():
        expected = [
            (
                f["id"],
                f["name"],
                schema.ALIGNED if "force_align" in f else f["type"],
                f.get("default"),
            )
            for f in fields
        ]
        assert [
            (i, *f) for i, f in enumerate(ours.fields(table)) if f.type != schema.TAG
        ] == expected


def our_name(word):
    names = {"fp16": "f16", "fp32": "f32", "nearest": "NEAREST_NEIGHBOR", "bilinear": "BILINEAR"}
    return names.get(word, word).replace("bs32_fp8ue8m0_", "bs32_")


def their_columns(kind, operator):
    """The specification's variable for each of our type columns."""
    columns = {"acc_type": "acc_t", "mode": "mode", "S": "scale_t"}
    for side in "inputs", "outputs":
        ours = [operand for operand in getattr(kind, side) if operand.arity != "?"]
        for mine, theirs in zip(ours, operator[side], strict=True):
            assert mine.name == theirs["name"]
            assert mine.constant == ("constant" in theirs) or kind in (
                "dim",
                "const",
                "const_shape",
            )
            if mine.element.isupper() and not mine.zero_point:
                columns.setdefault(mine.element, theirs["element"])
    return [columns[column] for column in kind.columns]


def their_combinations(row, columns, by_type):
    """Each with the extensions that it needs."""
    free = {name: row.get(name, ["nearest", "bilinear"]) for name in columns}
    choices = [value if isinstance(value, list) else [value] for value in free.values()]
    for values in itertools.product(*choices):
        chosen = dict(zip(free, values, strict=True))
        words = [
            chosen[v["same_as"]] if isinstance(v, dict) else v for v in map(chosen.get, columns)
        ]
        extensions = {need for need in row["needs"][0] if need.startswith("EXT-")}
        if "BY-TYPE" in row["needs"][0]:
            typed = [w for w, c in zip(words, columns, strict=True) if c != "acc_t"]
            extensions |= {extension for word in typed for extension in by_type.get(word, [])}
        yield tuple(map(our_name, words)), extensions


@pytest.mark.parametrize("version", [RELEASE, DRAFT])
def test_operators(version):
    theirs = facts(f"operators-{version}")
    names = {*theirs["operators"], *theirs["in_the_format_only"]}
    assert {kind.upper() for kind in OPS.values() if kind.since <= version} == names
    for name, operator in theirs["operators"].items():
        if (kind := OPS[name.lower()]) == "variable":
            continue
        columns, expected = their_columns(kind, operator), {}
        for row in operator["types"]:
            for combination, needed in their_combinations(
                row, columns, theirs.get("extension_by_type")
            ):
                expected.setdefault(combination, needed)
        rows = [row for row in kind.rows if not {"arm", "tolerated"} & set(row.marks)]
        ways = {
            c: [way for row in rows if row.allows(c) and (way := row.support(c)).version <= version]
            for c in kind.combinations()
        }
        assert {c for c in ways if ways[c]} == expected.keys(), name
        for combination, needed in expected.items():
            # A type that is there needs its extension, though a few rows of the draft omit it.
            assert needed <= ways[combination][0].extensions, (name, combination)
            assert version == DRAFT or needed == ways[combination][0].extensions, (
                name,
                combination,
            )


def test_profiles_of_the_release():
    theirs = facts("operators-1.0")
    for name, operator in theirs["operators"].items():
        kind = OPS[name.lower()]
        for row in operator["types"] if kind != "variable" else ():
            profiles = [need for way in row["needs"] for need in way if need.startswith("PRO-")]
            for combination, _ in their_combinations(row, their_columns(kind, operator), {}):
                assert not profiles or list(kind.support(combination)[0].profiles) == profiles, name


def test_levels_and_extensions():
    theirs = facts("operators-1.1-draft")
    assert theirs["levels"] == profiles.LEVELS
    assert {*theirs["extensions"], "EXT-ARGMIN"} == set(profiles.EXTENSIONS)
