"""MLIR text or bytecode of any era, to a graph."""

from __future__ import annotations

from ..errors import Refusal, Report, TranslationError
from ..progress import Progress
from ..reading import Reading
from ..source import Source
from . import target_env
from .generic import Generic
from .symbols import choose_entry, read_functions
from .values import Values
from .walker import Walker


def to_generic(source: Source, is_bytecode: bool) -> Generic:
    if is_bytecode:
        from .bytecode import decode_bytecode

        return decode_bytecode(source)
    from .text import rewrite_text

    return rewrite_text(source)


def read_mlir(
    source: Source, is_bytecode: bool, function: str | None, report: Report, progress: Progress
) -> Reading:
    report.origins = generic = to_generic(source, is_bytecode)
    progress.begin("parsing")
    module, values = generic.parse(), Values(generic)
    entry = choose_entry(read_functions(module, generic, values, report), function, report)
    if entry is None:
        raise TranslationError(report.diagnostics)
    walker = Walker(generic, values, report, entry)
    graph = walker.walk()
    env, version = entry.scope.target_env and repr(entry.scope.target_env), None
    try:
        version = env and target_env.version(env)
    except Refusal as refusal:
        report.refuse(entry.scope.origin, "tosa.target_env", refusal)
    return Reading(
        graph,
        entry.port_names("inputs"),
        entry.port_names("outputs"),
        asked_version=version,
        target_env=env,
        old_shape_arithmetic=walker.has_old_shape_operators,
        function=entry.name,
    )
