"""The one module that imports MLIR's Python bindings."""

from __future__ import annotations

import importlib
import re
import sys
from typing import Any

# `torch_mlir.ir` has the same classes, but imports numpy, which takes longer than a small model.
from torch_mlir._mlir_libs import _mlir

ir: Any = _mlir.ir
PassManager: Any = _mlir.passmanager.PassManager


class ParseError(Exception):
    def __init__(self, diagnostic: Any) -> None:
        position = re.search(r":(\d+):(\d+)", str(diagnostic.location))
        self.line, self.column = map(int, position.groups()) if position else (0, 0)
        self.message: str = diagnostic.message


def parse_bare(text: bytes) -> Any:
    """In a context with no dialect but the builtin one, so that no era's parser can have a say."""
    context = ir.Context.__base__()
    context.allow_unregistered_dialects = True
    context.enable_multithreading(False)
    try:
        return ir.Module.parse(text, context)
    except ir.MLIRError as error:
        raise ParseError(error.error_diagnostics[0]) from None


def skip_python_wrappers() -> None:
    """Stops the bindings from importing numpy, and a module for each dialect that they meet.

    This holds for the whole process, so only the command does it.
    """
    _mlir.globals.dialect_search_modules = []
    if "numpy" not in sys.modules:
        sys.modules["numpy"] = None  # type: ignore[assignment]
        importlib.import_module("torch_mlir.ir")  # which the extension would import by itself
        del sys.modules["numpy"]
