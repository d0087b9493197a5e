"""The front end for bytecode. The bindings read only their own era's, so this decodes it."""

from .operations import decode_bytecode

__all__ = ["decode_bytecode"]
