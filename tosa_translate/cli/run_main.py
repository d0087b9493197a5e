"""The tosa-run command's entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from .main import as_process
from .run_arguments import ERROR, parse


def main(argv: Sequence[str]) -> int:
    args = parse(argv)
    from .run_jobs import run_job

    return run_job(args)


def run() -> NoReturn:
    as_process(main, error_status=ERROR)  # 1 would say that the numbers differ
