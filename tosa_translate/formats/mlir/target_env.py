"""The module attribute `tosa.target_env`, to and from a target."""

from __future__ import annotations

import contextlib
import re

from ...ir.dtypes import DRAFT, RELEASE
from ...ir.profiles import EXTENSIONS, Target, canonical, target_named, version_named
from ...support.diagnostics import Refusal

FIELDS = ("specification_version", "level", "profiles", "extensions")


def _field(text: str, name: str) -> str:
    match = re.search(rf"\b{name}\s*=\s*(?:\[([^\]]*)\]|\"?([\w.-]+))", text)
    return (match[1] or match[2] or "") if match else ""


def version(text: str) -> str | None:
    spelling = _field(text, "specification_version")
    return version_named(spelling.removeprefix("V_").replace("_", ".")) if spelling else None


def target(text: str) -> Target:
    """An extension that we do not know offers nothing that a graph of ours could need."""
    extensions = set()
    for word in _field(text, "extensions").split(","):
        if word.strip() == "mxfp":  # LLVM 22's one name for them all
            extensions |= {name for name in EXTENSIONS if name.startswith("EXT-MX-")}
        with contextlib.suppress(Refusal):
            extensions.add(canonical("extension", word, EXTENSIONS))
    profiles = frozenset(f"PRO-{name.upper()}" for name in re.findall(r"pro_(int|fp)", text))
    level = "none" if _field(text, "level") == "none" else "8K"
    return Target(version(text), profiles, frozenset(extensions), level)


def spell(
    specification_version: str = RELEASE,
    level: str = "8k",
    profiles: str = "",
    extensions: str = "",
) -> str:
    """From the options of --tosa-attach-target."""
    asked = target_named(specification_version, profiles, extensions, level)

    def listed(names: frozenset[str] | None) -> str:
        return ", ".join(
            sorted(n.removeprefix("EXT-").lower().replace("-", "_") for n in names or ())
        )

    spelt_version = "1.1.draft" if asked.version == DRAFT else RELEASE
    spelt_level = "none" if asked.level == "none" else '"8k"'
    return (
        f'#tosa.target_env<specification_version = "{spelt_version}", level = {spelt_level}, '
        f"profiles = [{listed(asked.profiles)}], extensions = [{listed(asked.extensions)}]>"
    )
