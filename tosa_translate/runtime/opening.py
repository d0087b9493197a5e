"""Chooses what runs a model: the simulator for a file that Vela wrote, and else the interpreter."""

from __future__ import annotations

from collections.abc import Callable

from ..interpreter import CustomFunctions, Interpreter
from ..ir.graph import Graph
from ..options import Options
from ..pipeline import Model, format_of
from ..support.source import Source
from .session import Session


def open_session(
    source: Source | Graph,
    options: Options,
    load: Callable[[Source | Graph, Options], Model],
    max_iterations: int | None,
    custom: CustomFunctions | None = None,
) -> Session:
    head = source.content[:8] if isinstance(source, Source) else b""
    is_compiled = head.startswith(b"PK\3\4") or (head[4:] == b"TFL3" and 0 in head)  # no text
    if is_compiled and isinstance(source, Source) and format_of(source) != "pt2":
        from .simulated import compiled_session

        return compiled_session(source, options, max_iterations)
    model = load(source, options)
    interpreter = Interpreter(model.graph, custom=custom, max_iterations=max_iterations)
    names = model.imported.input_names, model.imported.output_names
    return Session(model.graph, interpreter, *names, head=model.head)
