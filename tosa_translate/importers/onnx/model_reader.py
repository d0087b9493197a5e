"""An ONNX model to a graph. A child process lowers it, and the MLIR reader does the rest."""

from __future__ import annotations

import bisect
import contextlib
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...formats.mlir.module_reader import read_mlir
from ...ir.import_result import ImportResult
from ...support.diagnostics import (
    Diagnostic,
    Origins,
    Place,
    Report,
    TranslationError,
    brief,
    failure,
    flag_with,
)
from ...support.progress import Progress
from ...support.protection import note_input
from ...support.source import Source
from ...support.string_literals import STRING, decoded, unquote
from .messages import FAULT, INSTALL, MODULE, OUTLINE, REQUEST, Fault, Outline, Request
from .nearest import correct_nearest_resizes

_MOST_FAULTS = 6
"""The lowering stops at its first fault, so each one more costs another run."""


class _Attempt(NamedTuple):
    outline: Outline | None
    result: Source | Fault


class OnnxOrigins(Origins):
    """The places in the lowered module mean nothing to a user. Its locations name the nodes."""

    def __init__(self, file: str, lowered: Origins, outline: Outline) -> None:
        super().__init__(file)
        self._lowered, self._outline = lowered, outline

    def label(self, origin: int) -> str | None:
        return self._lowered.label(origin)

    def provenance(self, origin: int) -> str | None:
        node = _node_at(self.label(origin) or "", self._outline)
        return _node_text(node, self._outline) if node else None

    def value_names(self, origin: int) -> list[str]:
        node = _node_at(self.label(origin) or "", self._outline)
        return self._outline.node_outputs[node] if node else []

    def locator(self) -> Callable[[int], Place]:
        return Origins(self.file).place


def read_onnx(
    source: Source,
    input_shapes: Mapping[str | int, Sequence[int]],
    outputs: Sequence[str],
    report: Report,
    progress: Progress,
) -> ImportResult:
    """`input_shapes` are applied here. The model is cut at `outputs` if all are its own names."""
    if importlib.util.find_spec("onnx") is None:
        raise failure(Place(source.name), "reading ONNX needs the onnx package", INSTALL)
    progress.begin("lowering ONNX")
    folder = os.path.dirname(os.path.abspath(source.name)) if os.path.isfile(source.name) else None
    shapes = {str(key): list(shape) for key, shape in input_shapes.items()}
    request = Request(folder, shapes, list(outputs))
    outline, result = _attempt(source, request)
    if isinstance(result, Fault):
        if outline is None:
            raise failure(Place(source.name), result.message, result.help)
        progress.begin("finding what does not lower")
        raise TranslationError(_explain(source, request, outline, result))
    assert outline is not None
    for file in outline.weight_files:
        note_input(file)
    imported = read_mlir(result, True, report, progress)
    correct_nearest_resizes(graph := imported.graph)
    report.origins = graph.origins = OnnxOrigins(source.name, graph.origins, outline)
    graph.unsigned_io = frozenset((side, index) for side, index in outline.unsigned_io)
    return imported._replace(
        input_names=[[name] for name in outline.inputs],
        output_names=[[name] for name in outline.outputs],
        is_mlir=False,
    )


def _attempt(source: Source, request: Request) -> _Attempt:
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as model:
        folder = Path(name)
        (folder / REQUEST).write_text(json.dumps(request))
        model.writelines(source.chunks(0, len(source.content)))
        model.seek(0)
        done = subprocess.run(
            [sys.executable, "-m", f"{__package__}.worker"],
            stdin=model,
            capture_output=True,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            check=False,
        )
        outline = None
        with contextlib.suppress(FileNotFoundError):
            outline = Outline(*json.loads((folder / OUTLINE).read_text()))
        if done.returncode and _is_out_of_memory(done):
            raise failure(Place(source.name), "out of memory", "free some, or use a larger machine")
        if done.returncode:
            return _Attempt(outline, _crash(done, began=outline is not None))
        if (folder / FAULT).exists():
            return _Attempt(outline, Fault(*json.loads((folder / FAULT).read_text())))
        with open(folder / MODULE, "rb") as module:
            return _Attempt(outline, Source.read(source.name, module))


def _is_out_of_memory(done: subprocess.CompletedProcess[bytes]) -> bool:
    """The system kills a process that takes too much; under a limit, each library has its words.

    With no limit, an allocation fails only if a fault of the lowering asks for an absurd size.
    """
    if sys.platform == "win32":
        return b"MemoryError" in done.stderr
    import resource

    limits = (resource.getrlimit(each)[0] for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    is_limited = any(limit != resource.RLIM_INFINITY for limit in limits)
    words = rb"(?i)bad_alloc|MemoryError|out of memory|alloc\w* (mem|fail)|failed to (map|alloc)"
    return -done.returncode == signal.SIGKILL or bool(is_limited and re.search(words, done.stderr))


def _crash(done: subprocess.CompletedProcess[bytes], *, began: bool) -> Fault:
    if -done.returncode == getattr(signal, "SIGPROF", None):
        return Fault("it does not end")
    if done.returncode < 0:
        how = signal.strsignal(-done.returncode) or "a signal"
    else:
        how = brief(done.stderr.decode(errors="replace").strip().rpartition("\n")[2], 200)
    if began:
        return Fault(f"it crashes ({how})", locations="")
    return Fault(f"the onnx package cannot read the model: {how}", "check it with onnx.checker")


def _explain(source: Source, request: Request, outline: Outline, fault: Fault) -> list[Diagnostic]:
    """An error for each type of node that does not lower, as far as those can be found."""
    found: list[Diagnostic] = []
    for _ in range(_MOST_FAULTS):
        node = _node_at(fault.locations or "", outline)
        if node is None and fault.locations is not None and not (found or outline.dynamic_inputs):
            node = _first_bad_node(source, request, outline)
        if node is None and found:
            break
        subject = _node_text(node, outline) if node else "the model"
        message, notes = f"{subject} does not lower to TOSA", (f"torch-mlir: {fault.message}",)
        help = _remedy(node, outline)
        found.append(Diagnostic("error", message, source.name, notes=notes, help=help))
        if node is None or outline.dynamic_inputs or outline.node_types[node] in request.without:
            break
        request = request._replace(without=[*request.without, outline.node_types[node]])
        if not isinstance(result := _attempt(source, request).result, Fault):
            break
        fault = result
    return found


def _remedy(node: str | None, outline: Outline) -> str:
    if listed := ", ".join(outline.dynamic_inputs):
        flags = " ".join(outline.dynamic_inputs.values())
        return f"most operators lower only with fixed sizes: give those of {listed}, as in {flags}"
    if node and (before := ",".join(dict.fromkeys(outline.node_inputs[node]))):
        return f"replace it in the model, or end before it: {flag_with('--outputs', before)}"
    return "replace it in the model"


def _first_bad_node(source: Source, request: Request, outline: Outline) -> str | None:
    """For a fault with no location, such as a crash: the shortest start of the model that fails."""

    def fails(count: int) -> bool:
        return isinstance(_attempt(source, request._replace(first=count)).result, Fault)

    nodes = list(outline.node_types)
    index = bisect.bisect_left(range(1, len(nodes)), True, key=fails)
    return nodes[index] if nodes else None


def _node_at(locations: str, outline: Outline) -> str | None:
    names = (decoded(unquote(text)) for text in re.findall(STRING, locations.encode()))
    return next((name for name in names if name in outline.node_types), None)


def _node_text(node: str, outline: Outline) -> str:
    return f"{brief(outline.node_types[node])} node '{brief(node)}'"
