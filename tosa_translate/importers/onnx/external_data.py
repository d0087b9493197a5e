"""Reads the weights that an ONNX model keeps in other files.

The onnx package refuses links, of which Hugging Face's cache is made. The model's own words still
cannot lead out of its folder.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import onnx

from ...support.diagnostics import Refusal, brief

_HELP = "keep the weight files beside the model, under the names that they were saved with"


def load_weights(graph: Any, folder: str | None) -> list[str]:
    """Gives the files that it has read."""
    files: dict[str, None] = {}
    for tensor in filter(onnx.external_data_helper.uses_external_data, _tensors(graph)):
        if folder is None:
            raise Refusal("its weights are in other files", "give the model by its path")
        try:
            files[_load(tensor, folder)] = None
        except (OSError, ValueError) as error:
            raise Refusal(f"cannot read its external weights: {brief(error, 300)}", _HELP) from None
    return list(files)


def _tensors(graph: Any) -> Iterator[Any]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield from (attribute.t, *attribute.tensors)
        for inner in (attribute.g, *attribute.graphs):
            yield from _tensors(inner)


def _load(tensor: Any, folder: str) -> str:
    fields = {entry.key: entry.value for entry in tensor.external_data}
    location = PurePath(os.path.normpath(fields.get("location", "")))
    if location.anchor or ".." in location.parts:
        raise ValueError(f"'{location}' is outside the model's folder")
    if not os.path.isfile(path := os.path.join(folder, location)):
        raise ValueError(f"there is no file '{location}'")
    start, size = int(fields.get("offset", 0)), os.path.getsize(path)
    length = int(fields.get("length", size - start))
    if not 0 <= start <= start + length <= size:
        raise ValueError(f"'{location}' is too short for '{tensor.name}'")
    with open(path, "rb") as file:
        file.seek(start)
        tensor.raw_data = file.read(length)
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]
    return path
