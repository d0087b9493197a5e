"""Times whole processes. A child's peak memory starts at its parent's, so this one stays small."""

import os
import shutil
import signal
import statistics
import subprocess
import threading
import time
from typing import NamedTuple

# An installed package has its bytecode, so a checkout may keep its own too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Result(NamedTuple):
    seconds: float
    megabytes: float
    outcome: str = ""  # "stopped" at the time limit, or "failed"


def run_once(command, folder, time_limit):
    """`command` is for the shell, and writes under `out/`."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    start = time.perf_counter()
    process = subprocess.Popen(
        command, shell=True, cwd=folder, env=ENVIRONMENT, start_new_session=True, **quiet
    )
    timer = threading.Timer(time_limit, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    timer.cancel()
    process.returncode = status
    outcome = "" if status == 0 else "stopped" if seconds >= time_limit else "failed"
    return Result(seconds, usage.ru_maxrss / 1024, outcome)


def measure(commands, folder, runs, time_limit):
    """The fastest run of each. They take turns; a slow one runs less often, a short one more."""
    results = [[] for _ in commands]
    for turn in range(4 * runs):
        for command, done in zip(commands, results, strict=True):
            if command and sum(result.seconds for result in done) < (20 if turn < runs else 4):
                done.append(run_once(command, folder, time_limit))
    return [min(done, default=None) for done in results]


def time_ratios(long, short, folder, rounds, time_limit):
    """For each round, one run of `long` against the mean of the ten runs of `short` around it.

    The fastest runs would not do: only a short one fits into a quiet moment of a shared machine.
    """
    for _ in range(rounds):
        runs = [run_once(c, folder, time_limit) for c in [short] * 5 + [long] + [short] * 5]
        if any(run.outcome for run in runs):
            raise SystemExit("a run failed, or was stopped at the time limit")
        yield runs.pop(5).seconds / statistics.mean(run.seconds for run in runs)
