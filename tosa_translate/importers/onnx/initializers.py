"""The arrays of a model's tensors. Those in a file are views of it.

The onnx package refuses external data behind links, of which Hugging Face's cache is made. Here a
link is followed, but the model's own words cannot lead out of its folder.
"""

from __future__ import annotations

import math
import os
from pathlib import PurePath
from typing import Any

import numpy as np
import onnx

from ...ir.graph import Shape
from ...ir.packing import Array
from ...ops.context import need
from ...support.data import Buffer
from ...support.diagnostics import Refusal, TranslationError, brief
from ...support.limits import MAX_FOLDED_ELEMENTS
from ...support.protection import note_input
from ...support.source import Source
from ..tracing.held_types import SourceType
from ..tracing.tracer import tracer
from .model_file import all_nodes, subgraphs

_HELP = "keep the weight files beside the model, under the names that they were saved with"


def element_type(code: int) -> SourceType:
    try:
        dtype: SourceType = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise Refusal(f"the onnx package has no element type {code}") from None
    return dtype


def _misfit(name: str, shape: Shape) -> Refusal:
    message = f"the data of '{brief(name)}' does not fit its shape {brief(list(shape))}"
    return Refusal(message, "check that the file is whole")


class Weights:
    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._files: dict[PurePath, Source] = {}

    def protect(self, graph: Any) -> None:
        """No output may replace a file of weights, even one that a cut does not need."""
        graphs = [graph, *(inner for node in all_nodes(graph) for inner in subgraphs(node))]
        tensors = [tensor for each in graphs for tensor in each.initializer]
        tensors += [each.t for node in all_nodes(graph) for each in node.attribute]
        entries = (entry for tensor in tensors for entry in tensor.external_data)
        for location in {str(entry.value) for entry in entries if entry.key == "location"}:
            note_input(os.path.join(self._folder or "", location))

    def array(self, tensor: Any, raw_data: Buffer | None = None) -> Array:
        """`raw_data` is what parsing has left in the file. Any byte but 0 is a true."""
        array = self._as_stored(tensor, raw_data)
        return np.asarray(array.view(np.uint8) != 0) if array.dtype.kind == "b" else array

    def _as_stored(self, tensor: Any, raw_data: Buffer | None) -> Array:
        if tensor.data_location == tensor.EXTERNAL:
            raw_data = self._external(tensor)
        dtype, shape = element_type(tensor.data_type), tuple(tensor.dims)
        try:
            if min(shape, default=0) < 0:
                raise ValueError
            if raw_data is not None and len(raw_data) == dtype.itemsize * math.prod(shape) > 1:
                return np.frombuffer(raw_data, dtype).reshape(shape)
            if raw_data is not None:  # of a type under 8 bits, or else of the wrong length
                tensor = onnx.TensorProto(
                    data_type=tensor.data_type,
                    dims=shape,
                    name=tensor.name,
                    raw_data=bytes(raw_data),
                )
            return np.asarray(onnx.numpy_helper.to_array(tensor))
        except (ValueError, TypeError):
            raise _misfit(tensor.name, shape) from None

    def dense(self, sparse: Any) -> Array:
        values, indices = self.array(sparse.values), self.array(sparse.indices)
        need(math.prod(sparse.dims) <= MAX_FOLDED_ELEMENTS, "a sparse tensor is too large")
        shape = tuple(sparse.dims)
        try:
            array = np.zeros(shape, values.dtype)
            flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)
            if flat.shape != values.shape or (flat < 0).any():  # numpy would repeat, or wrap around
                raise ValueError
            array.flat[flat] = values
        except (ValueError, TypeError, IndexError):
            raise _misfit(sparse.values.name, shape) from None
        return array

    def _external(self, tensor: Any) -> memoryview:
        if self._folder is None:
            raise Refusal("its weights are in other files", "give the model by its path")
        fields = {entry.key: str(entry.value) for entry in tensor.external_data}
        location = PurePath(os.path.normpath(fields.get("location", "")))
        try:
            content = memoryview(self._open(self._folder, location).content)
            start = int(fields.get("offset", 0))
            end = start + int(fields.get("length", len(content) - start))
            if not 0 <= start <= end <= len(content):
                raise ValueError(f"'{location}' is too short for '{tensor.name}'")
        except (TranslationError, ValueError) as error:
            raise Refusal(f"cannot read its external weights: {brief(error, 300)}", _HELP) from None
        return content[start:end]

    def _open(self, folder: str, location: PurePath) -> Source:
        if location.anchor or ".." in location.parts:
            raise ValueError(f"'{location}' is outside the model's folder")
        if location not in self._files:
            if not os.path.isfile(path := os.path.join(folder, location)):
                raise ValueError(f"there is no file '{location}'")
            self._files[location] = Source.open(path)
            tracer().count_file(len(self._files[location].content))
        return self._files[location]
