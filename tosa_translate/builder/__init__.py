"""Builds a graph from Python, one checked operator at a time."""

from .graph_builder import Builder

__all__ = ["Builder"]
