"""Runs Vela in a child process, since it prints, writes files and can crash."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..build.op_builder import OpBuilder
from ..ethos_u.compiled import CompiledModel
from ..ethos_u.tflite_file import read_tflite
from ..formats.tosa.binary_writer import write_binary
from ..ir.dtypes import I8, RELEASE
from ..ir.graph import Graph, Tensor, TensorType, copy_graph
from ..options import BoardOptions
from ..support.diagnostics import Place, Refusal, Report, TranslationError, brief, failure
from ..support.progress import Progress
from ..support.source import Source
from .vela_config import config_for_vela
from .vela_reports import Estimate, Step, read_estimate, read_steps

_LAUNCHER = """
import os, sys
sys.path[:] = sys.argv[1].split(os.pathsep)
from ethosu.vela.vela import main
try:
    sys.exit(main(sys.argv[2:]))
except Exception as error:
    sys.stdout.flush()
    reason = "it does not know " * isinstance(error, KeyError) + str(getattr(error, "data", error))
    sys.exit(" ".join(reason.split()))
"""
_MODEL = "graph.tosa"
_DETAILS = "--verbose-performance", "--verbose-allocation"
_PLAIN_NAME = re.compile(r"tensor(\d+)x")
"""Vela writes names into CSV without quotes, so it gets these in place of the user's."""


class Compilation(NamedTuple):
    model: CompiledModel
    estimate: Estimate
    steps: list[Step]  # only with details
    log: str
    arguments: Sequence[str]  # those beside the user's own
    tensors: Sequence[Tensor]  # of the graph

    def tensor_named(self, name: str) -> Tensor | None:
        """By a name in Vela's reports."""
        match = _PLAIN_NAME.search(name)
        return self.tensors[int(match[1])] if match else None

    @property
    def log_for_user(self) -> str:
        return _with_own_names(self.log, self.tensors).strip()


class Vela(NamedTuple):
    accelerator: str
    board: BoardOptions

    def check_arguments(self) -> None:
        """On a graph that cannot be at fault, and before quantizing takes time."""
        board = self.board
        if not (board.config or board.system_config or board.memory_mode or board.vela_options):
            return
        try:
            self.compile(_one_operator())
        except Refusal as refusal:
            help = "see vela --help; vela --list-configs Arm/vela.ini lists Arm's systems and modes"
            raise failure(Place("vela"), refusal.message, help) from None

    def compile(self, graph: Graph, *arguments: str) -> Compilation:
        """Raises a `Refusal` if Vela fails."""
        with self.compiling(graph, *arguments) as result:
            return result()

    @contextlib.contextmanager
    def compiling(self, graph: Graph, *arguments: str) -> Iterator[Callable[[], Compilation]]:
        """Gives the function that waits for the result."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _write_with_plain_names(graph, folder / _MODEL)
            details = _DETAILS if self.board.needs_details else ()
            with self._process(folder, [*arguments, *details]) as process:
                yield lambda: _result(process.wait(), folder, graph, arguments)

    @contextlib.contextmanager
    def _process(self, folder: Path, arguments: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
        path = os.pathsep.join(filter(None, sys.path))
        launcher = sys.executable, "-I", "-X", "utf8", "-c", _LAUNCHER, path
        own = f"--accelerator-config={self.accelerator}", f"--output-dir={folder}"
        command = [
            *launcher,
            str(folder / _MODEL),
            *self._users_arguments(folder),
            *arguments,
            *own,
        ]
        with (
            open(folder / "log", "wb") as log,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def _users_arguments(self, folder: Path) -> list[str]:
        board = self.board
        named = {
            "config": board.config and config_for_vela(os.fspath(board.config), folder),
            "system-config": board.system_config,
            "memory-mode": board.memory_mode,
        }
        return [f"--{key}={value}" for key, value in named.items() if value] + [*board.vela_options]


def _one_operator() -> Graph:
    graph = Graph()
    graph.inputs.append(x := Tensor(TensorType(I8, (1, 1, 1, 16))))
    graph.outputs.append(OpBuilder(graph.operators).clamp(x, 0, 1))
    graph.main.name, graph.version = "main", RELEASE
    return graph


def _write_with_plain_names(graph: Graph, path: Path) -> None:
    graph = copy_graph(graph)
    for index, tensor in enumerate(graph.main.tensors()):
        tensor.name = f"tensor{index}x"
    with open(path, "wb") as out:
        write_binary(graph, out, Report(), Progress(), with_locations=False, version_is_fixed=True)


def _with_own_names(text: str, tensors: Sequence[Tensor]) -> str:
    return _PLAIN_NAME.sub(lambda match: brief(tensors[int(match[1])].name), text)


def _reason(status: int, log: str) -> str:
    if status < 0:
        return f"it crashes ({signal.strsignal(-status)})"
    return brief(log.strip().rpartition("\n")[2], 400) or f"it ends with the status {status}"


def _result(status: int, folder: Path, graph: Graph, arguments: Sequence[str]) -> Compilation:
    log, tensors = (folder / "log").read_text("utf-8", "replace"), graph.main.tensors()
    written = next(folder.glob("*.tflite"), None)
    if status or not written:
        reason = _with_own_names(_reason(status, log), tensors)
        reason = reason.replace(os.path.join(folder, ""), "")
        raise Refusal(f"Vela fails: {re.sub(r'^(.*?error|Error): ', '', reason)}")
    try:
        model = read_tflite(Source(graph.origins.file, written.read_bytes()))
    except TranslationError as error:
        reason = _with_own_names(error.diagnostics[0].message, tensors)
        raise Refusal(f"Vela's file is of no use: {reason}") from None
    estimate, steps = read_estimate(folder, log), read_steps(folder)
    return Compilation(model, estimate, steps, log, arguments, tensors)
