"""Recursion that uses no Python stack, since regions nest deeper than that allows."""

from __future__ import annotations

from collections.abc import Iterator

Task = Iterator["Task"]
"""A generator that yields another where a recursive function would call itself."""


def run(task: Task) -> None:
    stack = [task]
    while stack:
        if (inner := next(stack[-1], None)) is None:
            stack.pop()
        else:
            stack.append(inner)
