"""Located diagnostics. Library code collects them; only the command prints and exits."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

NOWHERE = -1
"""The origin of something that no input position stands behind."""


class Place(NamedTuple):
    """A position in an input. In a binary file the line is 0 and the column is a byte offset."""

    file: str
    line: int | None = None
    column: int | None = None
    excerpt: str = ""


class Diagnostic(NamedTuple):
    """One message. `str()` gives it as the command prints it."""

    severity: str
    message: str
    file: str
    line: int | None = None
    column: int | None = None
    excerpt: str = ""
    notes: tuple[str, ...] = ()
    help: str = ""
    occurrences: int = 1

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}:{self.line}:{self.column}"
        more = f" (here, and {self.occurrences - 1} more like it)" if self.occurrences > 1 else ""
        lines = [f"{where}: {self.severity}: {self.message}{more}"]
        lines += [f"  {line}" for line in self.excerpt.splitlines()]
        lines += [f"  note: {note}" for note in self.notes]
        lines += [f"  help: {self.help}"] if self.help else []
        return "\n".join(lines)


class TranslationError(Exception):
    """The input cannot be translated. `diagnostics` says where and why."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def failure(place: Place, message: str, help: str = "") -> TranslationError:
    """The exception for a fault that ends the work at once."""
    return TranslationError([Diagnostic("error", message, *place, help=help)])


class Refusal(Exception):
    """A fault found by code that does not know its place. The caller reports it.

    Refusals with one `condition` are reported as one message with a count.
    """

    def __init__(self, message: str, help: str = "", condition: str = "") -> None:
        super().__init__(message)
        self.message, self.help, self.condition = message, help, condition or message


def brief(text: object, limit: int = 120) -> str:
    """Users' text made fit for a message: one short, printable line."""
    whole = str(text)
    if not (shown := whole[:limit]).isprintable():
        shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown)
    return shown + "..." if len(whole) > limit else shown


class Origins:
    """Says where each operator came from. An operator holds only a number, its origin."""

    def __init__(self, file: str = "<graph>") -> None:
        self.file = file
        self.labels: dict[int, str] = {}
        self.of_variable: dict[str, int] = {}

    def place(self, origin: int) -> Place:
        return Place(self.file)

    def label(self, origin: int) -> str | None:
        """The location that the model's author left, as a .tosa file stores it."""
        return self.labels.get(origin)

    def provenance(self, origin: int) -> str | None:
        """The label as a person would say it."""
        return self.label(origin)


class Report:
    """Collects the diagnostics of one translation, one for each kind of fault."""

    def __init__(self, *, grouped: bool = True) -> None:
        self.origins, self.grouped = Origins(), grouped
        self._first: dict[Hashable, Diagnostic] = {}
        self._counts: dict[Hashable, int] = {}

    def error(self, origin: int, message: str, help: str = "", kind: Hashable = None) -> None:
        self._add("error", origin, message, help, kind)

    def warning(self, origin: int, message: str, help: str = "", kind: Hashable = None) -> None:
        self._add("warning", origin, message, help, kind)

    def refuse(self, origin: int, subject: str, refusal: Refusal) -> None:
        kind = (subject, refusal.condition)
        self.error(origin, f"{subject}: {refusal.message}", refusal.help, kind)

    def _add(self, severity: str, origin: int, message: str, help: str, kind: Hashable) -> None:
        key = (severity, kind or message, None if self.grouped else origin)
        self._counts[key] = self._counts.get(key, 0) + 1
        if key not in self._first:
            provenance = self.origins.provenance(origin)
            notes = (f"from {brief(provenance, 300)}",) if provenance else ()
            place = self.origins.place(origin)
            self._first[key] = Diagnostic(severity, message, *place, notes=notes, help=help)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Everything so far, in the order of the input."""
        found = [d._replace(occurrences=self._counts[key]) for key, d in self._first.items()]
        return sorted(found, key=lambda d: (d.line or 0, d.column or 0))

    def stop_on_errors(self) -> None:
        if any(d.severity == "error" for d in self._first.values()):
            raise TranslationError(self.diagnostics)
