"""The tosa-run command's entry point."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NoReturn

from .main import as_process
from .run_arguments import ERROR, parse


def main(argv: Sequence[str]) -> int:
    args = parse(argv)
    from .run_jobs import run_job

    try:
        return run_job(args)
    except BrokenPipeError:
        raise
    except (MemoryError, OSError) as error:  # status 1 would say that the numbers differ
        reason = error.strerror if isinstance(error, OSError) else "out of memory"
        print(f"tosa-run: error: {reason}", file=sys.stderr)
        return ERROR


def run() -> NoReturn:
    as_process(main)
