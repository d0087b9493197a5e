"""Profiles, extensions and levels: what a graph can need, and a target can offer."""

from collections.abc import Sequence
from typing import NamedTuple

from ..support.diagnostics import Refusal, brief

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
