"""MLIR's spelling of pass pipelines and of a pass's options."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..support.diagnostics import Place, TranslationError, brief, failure
from .arguments import PASSES

UPSTREAM = ""
"""In place of a name: a stretch of MLIR's own passes, as pipeline text."""

_QUOTED = r""""[^"]*"|'[^']*'"""


class Step(NamedTuple):
    name: str
    text: str

    def options(self, *known: str) -> dict[str, str]:
        options = {}
        for word in _split(self.text, " "):
            key, equals, value = word.partition("=")
            if key not in known:
                help = f"it has: {', '.join(known) or 'none'}"
                raise failure(Place(f"--{self.name}"), f"there is no option '{brief(key)}'", help)
            options[key] = (
                value[1:-1] if value[:1] in ('"', "'", "{") else value if equals else "true"
            )
        return options


def _error(message: str) -> TranslationError:
    help = (
        "write it as builtin.module(canonicalize,tosa-serialize{tosa-flatbuffer-filename=m.tosa})"
    )
    return failure(Place("--pass-pipeline"), message, help)


def _split(text: str, separator: str) -> list[str]:
    """Outside quotes and brackets."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"{_QUOTED}|[(){{}}]|{separator}", text):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == separator and not depth:
            parts.append(text[start : match.start()])
            start = match.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def _pipeline(text: str) -> list[Step]:
    if not (anchored := re.fullmatch(r"\s*(?:builtin\.module|any)\s*\((.*)\)\s*", text, re.DOTALL)):
        raise _error("the pipeline must be wrapped in builtin.module(...)")
    steps: list[Step] = []
    for item in _split(anchored[1], ","):
        name, brace, options = item.partition("{")
        if name.strip() in PASSES and item.endswith("}") == bool(brace):
            steps.append(Step(name.strip(), " ".join(options[:-1].splitlines())))
        elif nested := re.search(r"[(,]\s*(tosa-(?:de)?serialize[\w-]*)", item):
            raise _error(f"{nested[1]} runs on the module, and cannot be nested")
        elif steps and steps[-1].name == UPSTREAM:
            steps[-1] = Step(UPSTREAM, f"{steps[-1].text},{item}")
        else:
            steps.append(Step(UPSTREAM, item))
    return steps


def steps_of(flags: Iterable[tuple[str, str]]) -> list[Step]:
    return [
        step
        for name, text in flags
        for step in (_pipeline(text) if name == "pass-pipeline" else [Step(name, text)])
    ]
