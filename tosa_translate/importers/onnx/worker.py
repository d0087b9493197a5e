"""The process that lowers a model. It reads the model on stdin, and answers in its folder."""

from __future__ import annotations

import json
import math
import os
import signal
import sys
from pathlib import Path

from ...support.diagnostics import Refusal, brief
from .messages import FAULT, INSTALL, OUTLINE, REQUEST, Fault, Request

_SECONDS = 60
"""Of processor time for the lowering, and more for a large model: 50 times what is usual."""


def _work(request: Request) -> Fault | None:
    try:
        from . import model, torch_mlir_passes
    except ImportError as error:
        return Fault(f"reading ONNX needs the onnx package: {brief(error)}", INSTALL)
    try:
        loaded, outline = model.load(sys.stdin.buffer.read(), request)
    except Refusal as refusal:
        return Fault(refusal.message, refusal.help)
    Path(OUTLINE).write_text(json.dumps(outline))
    if request.without or request.first is not None:
        model.keep_part(loaded.graph, request)
    if hasattr(signal, "setitimer"):  # some of its patterns rewrite for ever
        nbytes = sum(math.prod(tensor.dims) for tensor in loaded.graph.initializer) * 4
        signal.setitimer(signal.ITIMER_PROF, _SECONDS + len(loaded.graph.node) / 10 + nbytes / 5e6)
    return torch_mlir_passes.lower(loaded)


if __name__ == "__main__":
    if fault := _work(Request(*json.loads(Path(REQUEST).read_text()))):
        Path(FAULT).write_text(json.dumps(fault))
    os._exit(0)  # taking the module apart would only cost time
