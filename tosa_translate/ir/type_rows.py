"""The combinations of types that an operator allows, and what each needs of a target.

In the table they are text: rows separated by `;`, with a word for each of the operator's type
columns, then marks. `a|b` is a free choice, `=` repeats the word before, and `-` is an operand
that is left out. A row's needs follow from its types; marks give the exceptions:

    +EXT-NAME   needs that extension too
    +any        either profile will do
    +draft      new in the 1.1 draft, though its types are not
    +arm        Arm's tools have it in files of the draft, ahead of the specification
    +mx         its values are block-scaled by another operand
    +tolerated  not in the specification, but consumers take it; refused only for a named target
"""

import itertools
from typing import NamedTuple

from .dtypes import BLOCK_SCALED, BOOL, DRAFT, DTYPES, I64, MX_EXTENSION, MXINT8, SHAPE, DType
from .profiles import PRO_FP, PRO_INT, PROFILES

ABSENT = "-"
NUMBERS = "i32|i64|float"
"""The types that arithmetic is done in."""
MOVABLE = "bool|int|i64|fp8|float"
"""The types that the layout operators take."""

_GROUPS = {
    "int": "i8|i16|i32",
    "float": "f16|bf16|f32",
    "fp8": "fp8e4m3|fp8e5m2",
    "mxfp": "fp8e4m3|fp8e5m2|fp6e2m3|fp6e3m2|fp4e2m1",
    "scaled": "|".join(BLOCK_SCALED.values()),
}


class Support(NamedTuple):
    """One way in which a target can support a combination."""

    version: str
    profiles: tuple[str, ...]  # any one of them
    extensions: frozenset[str]  # all of them
    tolerated: bool = False


Combination = tuple[str, ...]


class Row:
    def __init__(self, text: str, common_marks: list[str], since: str) -> None:
        words = text.split()
        self.marks = [word[1:] for word in words if word[0] == "+"] + common_marks
        self.columns = [_choices(word) for word in words if word[0] != "+"]
        self.since = DRAFT if "draft" in self.marks or "arm" in self.marks else since

    def allows(self, combination: Combination) -> bool:
        return all(
            value == combination[i - 1] if choices == ["="] else value in choices
            for i, (value, choices) in enumerate(zip(combination, self.columns, strict=True))
        )

    def combinations(self) -> list[Combination]:
        return [
            tuple(itertools.accumulate(chosen, lambda last, word: last if word == "=" else word))
            for chosen in itertools.product(*self.columns)
        ]

    def support(self, combination: Combination) -> Support:
        dtypes = [DTYPES[word] for word in combination if word in DTYPES]
        extensions = {mark for mark in self.marks if mark.startswith("EXT-")}
        for dtype in dtypes:
            in_block = "mx" in self.marks and dtype in MX_EXTENSION
            extensions.update([MX_EXTENSION[dtype]] if in_block else dtype.extensions)
        version = max([self.since, *(dtype.since for dtype in dtypes)])
        profiles = self._profiles(dtypes, extensions)
        return Support(version, profiles, frozenset(extensions), "tolerated" in self.marks)

    def _profiles(self, dtypes: list[DType], extensions: set[str]) -> tuple[str, ...]:
        if any(dtype.element.floating or dtype.element is MXINT8 for dtype in dtypes):
            return (PRO_FP,)
        if extensions & {"EXT-INT4", "EXT-INT16"}:
            return (PRO_INT,)
        if "any" in self.marks or I64 in dtypes or set(dtypes) <= {BOOL, SHAPE}:
            return PROFILES
        return (PRO_INT,)


def _choices(word: str) -> list[str]:
    names = "|".join(_GROUPS.get(name, name) for name in word.split("|")).split("|")
    return [DTYPES.get(name, name) for name in names]


def parse(text: str, needs: str, since: str) -> list[Row]:
    return [Row(row, needs.split(), since) for row in text.split(";")]
