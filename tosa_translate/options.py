"""What a user can ask of a translation, the same from the command line and from Python."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from .dtypes import VERSIONS
from .ops.targets import EXTENSIONS, LEVELS, PROFILES, Target, canonical


class Options(NamedTuple):
    """docs/python.md describes each."""

    function: str | None = None
    input_shapes: Mapping[Any, Sequence[int]] | None = None
    narrow_f64: bool = False
    narrow_i64: bool = False
    expand_pow: bool = False
    retain_names: bool = False
    keep_locations: bool = False
    validate: bool = True
    tosa_version: str | None = None
    profiles: Collection[str] | None = None
    extensions: Collection[str] | None = None
    level: str | None = None

    def target(self, version: str | None = None) -> Target:
        """`version` is the one that the input asks for. Refuses a name that TOSA does not have."""
        return Target(
            version_named(self.tosa_version) if self.tosa_version else version,
            _names("profile", self.profiles, PROFILES),
            _names("extension", self.extensions, EXTENSIONS),
            canonical("level", self.level, tuple(LEVELS)) if self.level else None,
        )


if TYPE_CHECKING:

    class Keywords(TypedDict, total=False):
        """`Options` as keyword arguments, for editors and type checkers."""

        function: str | None
        input_shapes: Mapping[Any, Sequence[int]] | None
        narrow_f64: bool
        narrow_i64: bool
        expand_pow: bool
        retain_names: bool
        keep_locations: bool
        validate: bool
        tosa_version: str | None
        profiles: Collection[str] | None
        extensions: Collection[str] | None
        level: str | None


def version_named(spelling: str) -> str:
    """Also from `1.0.0`, `1.1`, `1.1.draft` and `1.1.0d`."""
    short = spelling.lower().removesuffix("draft").rstrip("d.-_ ")
    for version in VERSIONS:
        if short in (version[:3], f"{version[:3]}.0"):
            return version
    return canonical("TOSA version", spelling, VERSIONS)


def _names(
    what: str, given: Collection[str] | None, known: tuple[str, ...]
) -> frozenset[str] | None:
    if given is None:
        return None
    words = (given if isinstance(given, str) else ",".join(given)).split(",")
    return frozenset(
        canonical(what, word, known) for word in words if word.lower() not in ("", "none")
    )
