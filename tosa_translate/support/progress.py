"""How far a translation has come. The library updates it, and the command may show it."""

from __future__ import annotations


class Progress:
    def __init__(self) -> None:
        self.stage, self.done, self.total = "starting", 0, 0

    def begin(self, stage: str, total: int = 0) -> None:
        """`total` is in bytes, or 0 where the stage has no measure."""
        self.stage, self.done, self.total = stage, 0, total
