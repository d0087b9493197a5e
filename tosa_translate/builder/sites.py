"""The lines of the user's program that operators come from."""

from __future__ import annotations

import linecache
import sys
from types import TracebackType

from ..support.diagnostics import NOWHERE, Origins, Place, Refusal, brief, failure


class CallSites(Origins):
    def __init__(self) -> None:
        super().__init__("<builder>")
        self._lines: list[tuple[str, int]] = []

    def here(self) -> int:
        """The origin for the nearest call from outside this package."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        self._lines.append((frame.f_code.co_filename, frame.f_lineno))
        return len(self._lines) - 1

    def place(self, origin: int) -> Place:
        if origin == NOWHERE:
            return super().place(origin)
        file, line = self._lines[origin]
        text = linecache.getline(file, line)
        return Place(file, line, len(text) - len(text.lstrip(" \t")) + 1, brief(text.strip()))

    def label(self, origin: int) -> str | None:
        return None if origin == NOWHERE else "{}:{}".format(*self._lines[origin])

    def provenance(self, origin: int) -> None:
        """The place already says it."""


class Located:
    """Gives the origin of the call under way, and turns a Refusal into an error at that call."""

    def __init__(self, sites: CallSites, subject: str) -> None:
        self.sites, self.subject, self.origin = sites, subject, sites.here()

    def __enter__(self) -> int:
        return self.origin

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, Refusal):
            message = f"{self.subject}: {error.message}"
            raise failure(self.sites.place(self.origin), message, error.help) from None
