"""desc.json, by which Arm's reference model finds a graph and its arrays."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from .graph import Graph


def description(
    tosa_file: str,
    inputs: Sequence[tuple[str, str]],
    outputs: Sequence[tuple[str, str]],
    **more: Any,
) -> str:
    """Each input and output is a tensor's name and the name of its .npy file."""
    fields: dict[str, Any] = {"tosa_file": tosa_file}
    for side, pairs in ("ifm", inputs), ("ofm", outputs):
        fields |= {
            f"{side}_name": [name for name, _ in pairs],
            f"{side}_file": [f for _, f in pairs],
        }
    return json.dumps(fields | more, indent=2) + "\n"


def array_files(graph: Graph) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The inputs are in in0.npy, in1.npy, ..., and the outputs in out0.npy, ..."""
    inputs, outputs = (
        [(tensor.name or "", f"{side}{index}.npy") for index, tensor in enumerate(tensors)]
        for side, tensors in (("in", graph.inputs), ("out", graph.outputs))
    )
    return inputs, outputs


def describe_graph(graph: Graph, tosa_path: str, desc_path: str) -> str:
    folder = os.path.realpath(os.path.dirname(desc_path))
    return description(os.path.relpath(os.path.realpath(tosa_path), folder), *array_files(graph))
