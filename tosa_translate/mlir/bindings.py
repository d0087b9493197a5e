"""The one module that imports MLIR's Python bindings."""

from __future__ import annotations

import importlib
import sys
from typing import Any

# `torch_mlir.ir` has the same classes, but imports numpy, which takes longer than a small model.
from torch_mlir._mlir_libs import _mlir

ir: Any = _mlir.ir
PassManager: Any = _mlir.passmanager.PassManager


def bare_context() -> Any:
    """A context with no dialect but the builtin one, so that no era's parser can have a say."""
    context = ir.Context.__base__()
    context.allow_unregistered_dialects = True
    context.enable_multithreading(False)
    return context


def skip_python_wrappers() -> None:
    """Stops the bindings from importing numpy, and a module for each dialect that they meet.

    This holds for the whole process, so only the command does it.
    """
    _mlir.globals.dialect_search_modules = []
    if "numpy" not in sys.modules:
        sys.modules["numpy"] = None  # type: ignore[assignment]
        importlib.import_module("torch_mlir.ir")  # which the extension would import by itself
        del sys.modules["numpy"]
