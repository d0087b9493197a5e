"""The tosa-translate command's entry point, and the process set-up that all commands share."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import NoReturn

from .. import __version__
from . import arguments


def main(argv: Sequence[str]) -> int:
    args = arguments.parse(argv)
    if args.version:
        print(_versions())
        return 0
    from .jobs import run_job

    return run_job(args)


def _versions() -> str:
    from importlib.metadata import version

    from ..ir.dtypes import VERSIONS

    return (
        f"tosa-translate {__version__}\n"
        f"MLIR bindings: torch-mlir {version('torch-mlir')}\n"
        "reads: MLIR text and bytecode of LLVM 16 to 24\n"
        "reads: TOSA 0.80, mid-2024 draft, 1.0, 1.1-draft\n"
        f"writes: TOSA {', '.join(VERSIONS)}"
    )


def _stand_in_for_closed_streams() -> None:
    """Reading or writing the first two then fails as on a closed one; messages are dropped."""
    for name, access in ("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), "r+"))


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    """Unwinds, except in an import: an extension module would abort, or print a traceback."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(128 + number)
        frame = frame.f_back
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def as_process(main: Callable[[Sequence[str]], int], error_status: int = 1) -> NoReturn:
    """A job makes millions of objects and no garbage, so neither collection nor tear-down pays."""
    gc.disable()
    _stand_in_for_closed_streams()
    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 128 + 13  # quietly, and with the status that SIGPIPE gives
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except (MemoryError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else "out of memory"
        print(f"{os.path.basename(sys.argv[0])}: error: {reason}", file=sys.stderr)
        status = error_status
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def run() -> NoReturn:
    as_process(main)
