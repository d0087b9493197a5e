"""Chooses what runs a model: the simulator for a file that Vela wrote, and else the interpreter."""

from __future__ import annotations

from collections.abc import Callable

from ..interpreter import CustomFunctions, Interpreter
from ..ir.graph import Graph
from ..options import Options
from ..pipeline import Model, format_of
from ..support.diagnostics import Refusal
from ..support.source import Source
from .session import Session


def open_session(
    source: Source | Graph,
    options: Options,
    load: Callable[[Source | Graph, Options], Model],
    max_iterations: int | None,
    custom: CustomFunctions | None = None,
) -> Session:
    if isinstance(source, Source) and _is_compiled(source):
        from .simulated import compiled_session

        return compiled_session(source, options, max_iterations)
    model = load(source, options)
    interpreter = Interpreter(model.graph, custom=custom, max_iterations=max_iterations)
    names = model.imported.input_names, model.imported.output_names
    return Session(model.graph, interpreter, *names, head=model.head)


def _is_compiled(source: Source) -> bool:
    if (format := format_of(source)) != "tflite":
        return source.content[:4] == b"PK\3\4" and format != "pt2"
    from ..formats.tflite import model

    try:
        return model.Model(memoryview(source.content)).is_compiled
    except Refusal:  # the importer says how it is damaged
        return False
