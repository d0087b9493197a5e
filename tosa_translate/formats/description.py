"""desc.json, by which Arm's reference model finds a graph and its arrays."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..ir.graph import Graph
from ..support.diagnostics import Place, failure
from .json_file import read_json_object


class Description(NamedTuple):
    """The last three map the names of tensors to the names of their .npy files."""

    tosa_file: str
    inputs: dict[str, str]
    outputs: dict[str, str]
    variables: dict[str, str]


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


def read_description(path: str) -> Description:
    """Keys that only a test harness needs, such as `expected_failure`, are not looked at."""
    fields, help = read_json_object(path), "tosa-translate --desc writes a good one"

    def is_name(value: object) -> bool:
        return isinstance(value, str) and value.isprintable() and value != ""

    def files(side: str) -> dict[str, str]:
        keys = f"{side}_name", f"{side}_file"
        names, files = lists = [fields.get(key, []) for key in keys]
        for key, items in zip(keys, lists, strict=True):
            if not isinstance(items, list) or not all(map(is_name, items)):
                raise failure(Place(path), f'"{key}" is not a list of names', help)
        if len(names) != len(files):
            raise failure(Place(path), f'"{keys[0]}" and "{keys[1]}" differ in length', help)
        return dict(zip(names, files, strict=True))

    if not is_name(fields.get("tosa_file")):
        raise failure(Place(path), 'there is no "tosa_file" that names the model', help)
    return Description(fields["tosa_file"], files("ifm"), files("ofm"), files("variable"))
