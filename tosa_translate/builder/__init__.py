"""Builds a graph from Python, one checked operator at a time."""

from .builder import Builder

__all__ = ["Builder"]
