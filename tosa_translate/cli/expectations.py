"""--verify-diagnostics: compares diagnostics with `// expected-error @+1 {{text}}` comments."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..support.diagnostics import Diagnostic, Place
from ..support.source import Source

_COMMENT = re.compile(
    rb"expected-(error|warning|note|remark)(-re)? *"
    rb"(?:@([+-]\d{1,9}|above|below|unknown))? *\{\{(.*)\}\}"
)


class _Expectation(NamedTuple):
    severity: str
    line: int | None
    text: str
    is_regex: bool
    place: Place

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.severity != self.severity or self.line not in (None, diagnostic.line):
            return False
        parts = re.split(r"\{\{(.*?)\}\}", self.text) if self.is_regex else [self.text]
        pattern = "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts))
        try:
            return bool(re.search(pattern, diagnostic.message))
        except re.error:
            return False


def _expectations(source: Source) -> list[_Expectation]:
    matches = {source.line_of(m.start())[0]: m for m in _COMMENT.finditer(source.content)}
    found = []
    for own, match in matches.items():
        where = (match[3] or b"+0").decode()
        step = {"above": -1, "below": 1}.get(where)
        line = None if where == "unknown" else own + (step or int(where))
        while step and line in matches:  # @above and @below pass over other expectations
            line += step
        text, place = match[4].decode(errors="replace"), source.text_place(match.start())
        found.append(_Expectation(match[1].decode(), line, text, bool(match[2]), place))
    return found


def unmet(source: Source, found: list[Diagnostic], *, only_expected: bool) -> list[Diagnostic]:
    """Errors for what was expected and did not come, and the other way round.

    A warning that nobody expects passes, for tests written for Arm's tools know none of ours.
    """
    expectations = _expectations(source)
    missing = [
        Diagnostic("error", f'expected {e.severity} "{e.text}" was not produced', *e.place)
        for e in expectations
        if not any(map(e.is_met_by, found))
    ]
    unexpected = [
        d._replace(message=f"unexpected error: {d.message}")
        for d in found
        if d.severity == "error" and not any(e.is_met_by(d) for e in expectations)
    ]
    return missing if only_expected else unexpected + missing
