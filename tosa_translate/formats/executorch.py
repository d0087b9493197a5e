"""ExecuTorch's debug locations: a JSON object for each operator, with a Python stack trace."""

from __future__ import annotations

import json
import re

_FRAME = re.compile(r'File "([^"]*)", line (\d+), in (\S+)')
_IN_PYTORCH = re.compile(r"[/\\]torch[/\\]")
_MOST_FRAMES = 3


def describe_location(label: str) -> str | None:
    """Such as `net.py:12, module features.0 (Conv2d)`. None if the label is not ExecuTorch's."""
    try:
        event = json.loads(label)
        info = event["torch_info"]
        parts = _source_lines("\n".join(info["stack_trace"]))
        if isinstance(modules := info.get("nn_module_stack"), dict) and modules:
            *_, (path, class_name) = modules.values()
            class_name = class_name.rpartition(".")[2]
            parts.append(f"module {path} ({class_name})" if path else f"module {class_name}")
        return ", ".join(parts) or f"node {event['aten_info']['node_name']}"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _source_lines(trace: str) -> list[str]:
    """Innermost first. The trace goes on into ExecuTorch's passes, which have no `forward`."""
    frames = _FRAME.findall(trace)
    frames = [frame for frame in frames if frame[2] == "forward"] or frames[:1]
    frames = [frame for frame in frames if not _IN_PYTORCH.search(frame[0])] or frames[-1:]
    return list(dict.fromkeys(f"{file}:{line}" for file, line, _ in frames[::-1]))[:_MOST_FRAMES]
