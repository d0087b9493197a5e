"""Shows progress on a terminal, and only there."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from ..support.progress import Progress

_QUIET_SECONDS, _INTERVAL, _BAR = 0.5, 0.1, 30


def _line(progress: Progress, seconds: float) -> str:
    if not progress.total:
        return f"{progress.stage} ({seconds:.0f} s)"
    share = min(1.0, progress.done / progress.total)
    return f"{progress.stage} [{'#' * round(share * _BAR):<{_BAR}}] {share:4.0%} ({seconds:.0f} s)"


@contextlib.contextmanager
def showing(progress: Progress) -> Iterator[None]:
    """Short work shows nothing, and the line is wiped at the end."""
    if not sys.stderr.isatty():
        yield
        return
    finished, start = threading.Event(), time.monotonic()

    def show() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        while not finished.is_set():
            print(
                f"\r{_line(progress, time.monotonic() - start)}\x1b[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
            finished.wait(_INTERVAL)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
