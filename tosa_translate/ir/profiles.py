"""Profiles, extensions and levels: what a graph can need, and a target can offer."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..support.diagnostics import Refusal, brief
from .dtypes import VERSIONS

PRO_INT, PRO_FP = PROFILES = ("PRO-INT", "PRO-FP")

# fmt: off
EXTENSIONS = (
    "EXT-INT4", "EXT-INT16", "EXT-INT64", "EXT-BF16", "EXT-FP8E4M3", "EXT-FP8E5M2", "EXT-FFT",
    "EXT-VARIABLE", "EXT-CONTROLFLOW", "EXT-DYNAMIC", "EXT-DOUBLEROUND", "EXT-INEXACTROUND",
    "EXT-MX-COMMON", "EXT-MX-FP4E2M1", "EXT-MX-FP6E2M3", "EXT-MX-FP6E3M2", "EXT-MX-FP8E4M3",
    "EXT-MX-FP8E5M2", "EXT-MX-INT8", "EXT-MXFP-CONV", "EXT-SHAPE", "EXT-ARGMIN",
)

LEVELS = {
    "8K": {"MAX_RANK": 6, "MAX_KERNEL": 8192, "MAX_STRIDE": 8192, "MAX_SCALE": 256,
           "MAX_LOG2_SIZE": 31, "MAX_NESTING": 6, "MAX_TENSOR_LIST_SIZE": 64, "MAX_SHAPE_LEN": 16},
    "none": {"MAX_RANK": 32, "MAX_KERNEL": 2**31 - 1, "MAX_STRIDE": 2**31 - 1, "MAX_SCALE": 2048,
             "MAX_LOG2_SIZE": 63, "MAX_NESTING": 256, "MAX_TENSOR_LIST_SIZE": 256,
             "MAX_SHAPE_LEN": 64},
}
# fmt: on

MOST_AXES, MOST_TENSORS = LEVELS["8K"]["MAX_RANK"], LEVELS["8K"]["MAX_TENSOR_LIST_SIZE"]
"""The limits of level 8K that rewrites keep to: on a rank, and on a list of operands."""


class Target(NamedTuple):
    """What a graph must keep within. None sets no limit."""

    version: str | None = None
    profiles: frozenset[str] | None = None
    extensions: frozenset[str] | None = None
    level: str | None = None


class Needs(NamedTuple):
    """The least target that runs a graph."""

    version: str
    profiles: list[str]
    extensions: list[str]
    level: str
    unsupported: Sequence[str] = ()  # what the graph has that no target offers


def canonical(what: str, spelling: str, names: tuple[str, ...]) -> str:
    """The specification's name, from any usual spelling: `EXT-MX-COMMON`, `mx_common`, `pro_fp`."""

    def key(name: str) -> str:
        words = name.strip().upper().replace("_", "-").replace(".DRAFT", "-DRAFT")
        return words.removeprefix("EXT-").removeprefix("PRO-")

    for name in names:
        if key(name) == key(spelling):
            return name
    raise Refusal(f"there is no {what} '{brief(spelling)}'", f"choose from {', '.join(names)}")


def version_named(spelling: str) -> str:
    """Also from `1.0.0`, `1.1`, `1.1.draft` and `1.1.0d`."""
    short = spelling.lower().removesuffix("draft").rstrip("d.-_ ")
    for version in VERSIONS:
        if short in (version[:3], f"{version[:3]}.0"):
            return version
    return canonical("TOSA version", spelling, VERSIONS)


def target_named(
    version: str | None,
    profiles: Collection[str] | None,
    extensions: Collection[str] | None,
    level: str | None,
) -> Target:
    """From a user's spellings. Refuses a name that TOSA does not have."""
    return Target(
        version_named(version) if version else None,
        _names("profile", profiles, PROFILES),
        _names("extension", extensions, EXTENSIONS),
        canonical("level", level, tuple(LEVELS)) if level else None,
    )


def _names(
    what: str, given: Collection[str] | None, known: tuple[str, ...]
) -> frozenset[str] | None:
    if given is None:
        return None
    return frozenset(
        canonical(what, word, known) for word in words(given) if word.lower() != "none"
    )


def words(given: Collection[str]) -> list[str]:
    """From a list, or a text with commas, or a list of such texts."""
    return list(filter(None, (given if isinstance(given, str) else ",".join(given)).split(",")))
