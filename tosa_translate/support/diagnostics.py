"""Located diagnostics. Library code collects them; only the command prints and exits."""

from collections.abc import Callable, Collection, Container, Hashable, Iterable
from typing import NamedTuple

NOWHERE = -1
"""The origin of something that has no position in the input."""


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
    """The exception for an error that ends the work at once."""
    return TranslationError([Diagnostic("error", message, *place, help=help)])


class Refusal(Exception):
    """An error found by code that does not know its location. The caller reports it.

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


def pasteable(text: str, *, quoted: bool = False) -> str:
    """Users' text as one word of a shell command, whole."""
    import shlex

    if text.isprintable():
        word = shlex.quote(text)
        return f"'{word}'" if quoted and word == text else word
    escaped = "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape"))
    return f"$'{escaped}'"


def flag_with(flag: str, value: str) -> str:
    """For a hint. Without the `=`, a value that starts with a dash would be taken for a flag."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{pasteable(value)}"


class Origins:
    """Maps an operator's origin, a number, to where it came from.

    Its *place* is a position in the input file. Its *label* is the location that the exporter
    attached to it, such as a line of the model's Python source.
    """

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
        """The label in short, for a message."""
        return self.label(origin)

    def value_names(self, origin: int) -> list[str]:
        """What the input calls the operation's results, such as `%42`."""
        return []

    @property
    def saves_labels(self) -> bool:
        """Whether the input stored labels as a .tosa file does. They are then kept unasked."""
        return bool(self.labels)

    def locator(self) -> Callable[[int], Place]:
        """`place`, as a function that keeps no more of the reader alive than it must."""
        return self.place


class StoredOrigins(Origins):
    """What a reader knew of some origins, without the reader. A graph given to a user has these."""

    def __init__(self, known: Origins, origins: Collection[int]) -> None:
        super().__init__(known.file)
        self.of_variable = dict(known.of_variable)
        self.labels = {origin: label for origin in origins if (label := known.label(origin))}
        self._saves_labels = known.saves_labels
        self._provenances = {origin: known.provenance(origin) for origin in self.labels}
        self._origins, self._place = frozenset(origins), known.locator()

    def place(self, origin: int) -> Place:
        return self._place(origin) if origin in self._origins else Place(self.file)

    def provenance(self, origin: int) -> str | None:
        return self._provenances.get(origin)

    @property
    def saves_labels(self) -> bool:
        return self._saves_labels

    def locator(self) -> Callable[[int], Place]:
        return self._place

    def __deepcopy__(self, memo: object) -> "StoredOrigins":
        return self  # nothing changes it

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the places themselves, and does not depend on the input file."""
        return vars(self) | {"_place": {origin: self.place(origin) for origin in self._origins}.get}


class _Entry(NamedTuple):
    origin: int
    message: str
    help: str


class Report:
    """Collects the diagnostics of one translation, and groups those of one kind into one."""

    def __init__(self, *, grouped: bool = True) -> None:
        self.origins, self.grouped = Origins(), grouped
        self.remarks: list[tuple[str, bool]] = []
        self._groups: dict[tuple[str, Hashable, int | None], list[_Entry]] = {}

    def error(self, origin: int, message: str, help: str = "", kind: Hashable = None) -> None:
        self._add("error", origin, message, help, kind)

    def warning(self, origin: int, message: str, help: str = "", kind: Hashable = None) -> None:
        self._add("warning", origin, message, help, kind)

    def refuse(self, origin: int, subject: str, refusal: Refusal) -> None:
        kind = (subject, refusal.condition)
        self.error(origin, f"{subject}: {refusal.message}", refusal.help, kind)

    def remark(self, text: str, *, only_on_terminal: bool = False) -> None:
        """Says what a stage did. The command prints it to standard error if all goes well."""
        self.remarks.append((text, only_on_terminal))

    def _add(self, severity: str, origin: int, message: str, help: str, kind: Hashable) -> None:
        key = (severity, kind or message, None if self.grouped else origin)
        self._groups.setdefault(key, []).append(_Entry(origin, message, help))

    def forget(self, origins: Container[int]) -> None:
        """Withdraws all that was said of operators that are no longer in the graph."""
        self._groups = {
            key: kept
            for key, group in self._groups.items()
            if (kept := [entry for entry in group if entry.origin not in origins])
        }

    def suggest(self, origins: Container[int], help: str) -> None:
        """Puts another remedy first in the errors of these origins."""
        for key, group in self._groups.items():
            if key[0] == "error" and group[0].origin in origins:
                group[0] = group[0]._replace(help=f"{help}; otherwise {group[0].help}")

    def demote_errors(self) -> None:
        """Makes them warnings, for a job that only looks at the model."""
        self._groups = {("warning", key[:2], key[2]): group for key, group in self._groups.items()}

    @property
    def error_origins(self) -> set[int]:
        groups = (group for key, group in self._groups.items() if key[0] == "error")
        return {entry.origin for group in groups for entry in group}

    @property
    def has_errors(self) -> bool:
        return any(key[0] == "error" for key in self._groups)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Everything so far, in the order of the input."""
        found = []
        for (severity, *_), group in self._groups.items():
            origin, message, help = group[0]
            provenance = self.origins.provenance(origin)
            notes = (f"from {brief(provenance, 300)}",) if provenance else ()
            place = self.origins.place(origin)
            found.append(Diagnostic(severity, message, *place, notes, help, len(group)))
        return sorted(found, key=lambda d: (d.line or 0, d.column or 0))

    def stop_on_errors(self) -> None:
        if self.has_errors:
            raise TranslationError(self.diagnostics)
