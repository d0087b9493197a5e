"""Writes schema/*.fbs from the package's tables. Run it after a change to an operator or a type."""

from pathlib import Path

from tosa_translate.formats.tosa import schema as format
from tosa_translate.ir.dtypes import DRAFT, VERSIONS

FOLDER = Path(__file__).resolve().parents[1] / "schema"


def declaration(field):
    name, type, default = field
    if type == format.ALIGNED:
        return f"{name}: [uint8] (force_align: 8)"
    if name == "version":
        return f"{name}: {type} (required)"
    is_zero = default in (None, 0, "UNKNOWN")
    return f"{name}: {type}" + ("" if is_zero else f" = {str(default).lower()}")


def block(head, lines):
    return (
        f"{head} {{\n" + "".join(f"  {line}\n" for line in lines) + "}" if lines else f"{head} {{}}"
    )


def text(version):
    schema = format.current(version)
    enums = dict(schema.enums)
    members = list(enums.pop(format.TAG))[1:]
    if version == DRAFT:
        enums["CompatibilityFeature"] = format.FEATURES
    parts = [
        f"// The .tosa file format, version {version}. Written by scripts/write_schemas.py.",
        "namespace tosa;",
        f'file_identifier "{format.IDENTIFIER.decode()}";\nfile_extension "tosa";',
    ]
    for name, values in enums.items():
        parts.append(block(f"enum {name}: uint32", [f"{k} = {n}," for k, n in values.items()]))
    parts.append(block(f"union {format.UNION}", [f"{member}," for member in members]))
    for name in schema.spellings:
        fields = [field for field in schema.fields(name) if field.type != format.TAG]
        parts.append(block(f"table {name}", [f"{declaration(field)};" for field in fields]))
    return "\n\n".join([*parts, f"root_type {format.ROOT};"]) + "\n"


if __name__ == "__main__":
    for version in VERSIONS:
        (FOLDER / f"tosa-{version}.fbs").write_text(text(version))
