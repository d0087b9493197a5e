"""Writes many tests, in one process or several."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable, Iterator, Sequence

from .files import Case

_BATCH = 32


@contextlib.contextmanager
def running(
    write: Callable[[Case], None], cases: Sequence[Case], jobs: int
) -> Iterator[Iterator[None]]:
    """Gives an iterator with an item for each finished test. Leaving early stops the workers."""
    jobs = min(jobs, len(cases) // _BATCH)
    if jobs <= 1:
        yield map(write, cases)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_leave_interrupts_to_parent)
    try:
        yield pool.map(write, cases, chunksize=_BATCH)
    except BrokenExecutor:
        raise ChildProcessError(0, "a worker was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
