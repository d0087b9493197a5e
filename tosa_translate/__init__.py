"""TOSA MLIR from any LLVM release in, a .tosa file out; and the way back."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False  # type checkers take this as typing's, whose import --help can do without
if TYPE_CHECKING:
    from .api import load, save, serialize_pass, translate
    from .builder import Builder
    from .ir.graph import Block, Graph, Operator, Tensor
    from .runtime.runner import Runner, run
    from .support.diagnostics import Diagnostic, TranslationError

__version__ = "0.3.0"
__all__ = [
    "Block",
    "Builder",
    "Diagnostic",
    "Graph",
    "Operator",
    "Runner",
    "Tensor",
    "TranslationError",
    "load",
    "run",
    "save",
    "serialize_pass",
    "translate",
]

_HOMES = {
    "Builder": "builder",
    "Runner": "runtime.runner",
    "run": "runtime.runner",
    "Diagnostic": "support.diagnostics",
    "TranslationError": "support.diagnostics",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that the command starts with only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = _HOMES.get(name, "ir.graph" if name[0].isupper() else "api")
        return getattr(importlib.import_module(f".{home}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
