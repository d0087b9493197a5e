"""Chooses what runs a model: the simulator for a file that Vela wrote, and else the interpreter."""

from __future__ import annotations

from typing import TypeGuard

from ..interpreter import CustomFunctions, Interpreter
from ..ir.graph import Graph
from ..pipeline import Model
from ..support.source import Source
from .session import Session


def is_compiled(source: Source | Graph) -> TypeGuard[Source]:
    """Whether it is a .tflite or an .npz file. Text has no NUL."""
    head = source.content[:8] if isinstance(source, Source) else b""
    return head.startswith(b"PK\3\4") or (head[4:] == b"TFL3" and 0 in head)


def interpreted_session(
    model: Model, custom: CustomFunctions | None, max_iterations: int | None
) -> Session:
    interpreter = Interpreter(model.graph, custom=custom, max_iterations=max_iterations)
    names = model.imported.input_names, model.imported.output_names
    session = Session(model.graph, interpreter, *names)
    session.head = model.head
    return session
