"""The front end for text. Each MLIR build parses only its own era's, so this rewrites it."""

from .syntax import rewrite_text

__all__ = ["rewrite_text"]
