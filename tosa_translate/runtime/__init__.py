"""Runs models on users' arrays, and compares the results."""

from .runner import Runner, run

__all__ = ["Runner", "run"]
