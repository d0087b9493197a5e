"""MLIR text or bytecode of any era, to a graph."""

from __future__ import annotations

from ...ir.import_result import ImportResult
from ...support.diagnostics import Refusal, Report, TranslationError
from ...support.progress import Progress
from ...support.source import Source
from . import target_env
from .bindings import return_freed_memory
from .converter import Values
from .generic import Generic
from .symbols import Symbols, choose_entry
from .walker import Walker

_MANY_OPERATIONS = 20_000


def to_generic(source: Source, is_bytecode: bool) -> Generic:
    if is_bytecode:
        from .bytecode import decode_bytecode

        return decode_bytecode(source)
    from .text import rewrite_text

    return rewrite_text(source)


def read_mlir(
    source: Source,
    is_bytecode: bool,
    report: Report,
    progress: Progress,
    *,
    function: str | None = None,
    ignore_encodings: bool = False,
) -> ImportResult:
    generic = to_generic(source, is_bytecode)
    report.origins = generic.origins
    progress.begin("parsing")
    imported = _import_module(generic, report, function, ignore_encodings)
    _return_memory(generic)
    return imported


def _return_memory(generic: Generic) -> None:
    if len(generic.offsets) > _MANY_OPERATIONS:
        return_freed_memory()


def _import_module(
    generic: Generic, report: Report, function: str | None, ignore_encodings: bool
) -> ImportResult:
    """The bindings' module does not outlive this."""
    module = generic.parse()
    _return_memory(generic)  # that of the text, and of the parser's tables
    values = Values(generic, module, ignore_encodings=ignore_encodings)
    symbols = Symbols(module, generic, values, report)
    entry = choose_entry(symbols.functions, function, report)
    if entry is None:
        raise TranslationError(report.diagnostics)
    walker = Walker(generic, values, report, entry)
    graph = walker.walk()
    symbols.release()
    env, version = entry.scope.target_env and repr(entry.scope.target_env), None
    try:
        version = env and target_env.version(env)
    except Refusal as refusal:
        report.refuse(entry.scope.origin, "tosa.target_env", refusal)
    marks = entry.scope.attribute_names
    return ImportResult(
        graph,
        entry.port_names("inputs"),
        entry.port_names("outputs"),
        asked_version=version,
        target_env=env,
        old_shape_arithmetic=walker.has_old_shape_operators,
        function=entry.name,
        from_exporter="tosa.fbs_version" not in marks,
        from_tflite=any(name.startswith("tfl.") for name in marks),
    )
