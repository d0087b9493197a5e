"""The one module that imports MLIR's Python bindings."""

from __future__ import annotations

import importlib
import re
import sys
from typing import Any

from ...support.diagnostics import Place, TranslationError, brief, failure


def _unusable(reason: str) -> TranslationError:
    message = f"this needs MLIR's Python bindings, and {reason}"
    return failure(Place("tosa-translate"), message, "pip install 'torch-mlir>=20261001'")


try:
    # `torch_mlir.ir` has the same classes, but imports numpy, which is slower than a small model.
    from torch_mlir._mlir_libs import _mlir
except Exception as error:  # a build for another Python or numpy may raise anything
    raise _unusable(f"torch-mlir cannot be imported: {brief(error, 300)}") from error

try:
    ir: Any = _mlir.ir
    PassManager: Any = _mlir.passmanager.PassManager
    # The latest of the features that we use.
    _ = ir.FileLineColLoc.start_line, ir.WalkOrder, ir.MLIRError, ir.OpaqueAttr, _mlir.globals
except AttributeError as error:
    raise _unusable(f"the installed torch-mlir is too old: {brief(error)}") from error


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


def return_freed_memory() -> None:
    """glibc would keep what a freed module took, and Python's objects cannot use it."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


def skip_python_wrappers() -> None:
    """Stops the bindings from importing numpy, and a module for each dialect that they meet.

    This holds for the whole process, so only the command does it.
    """
    _mlir.globals.dialect_search_modules = []
    if "numpy" not in sys.modules:
        sys.modules["numpy"] = None  # type: ignore[assignment]
        importlib.import_module("torch_mlir.ir")  # which the extension would import by itself
        del sys.modules["numpy"]
