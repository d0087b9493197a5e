"""What the reader and the process that lowers a model tell each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

INSTALL = "pip install 'tosa-translate[onnx]'"

# The files in the folder that the two share.
REQUEST, OUTLINE, FAULT, MODULE = "request.json", "outline.json", "fault.json", "tosa.mlirbc"


class Request(NamedTuple):
    """The last two fields ask for a part of the model, to find what else is wrong with it."""

    weights_folder: str | None
    input_shapes: Mapping[str, Sequence[int]]
    outputs: Sequence[str]  # the tensors at which the model is cut, if it has them all
    without: Sequence[str] = ()  # the results of nodes of these types become inputs
    first: int | None = None  # only so many nodes


class Outline(NamedTuple):
    """The model as it goes into the lowering."""

    inputs: list[str]
    outputs: list[str]
    dynamic_inputs: dict[str, str]  # each as `name [batch, 3]`, and a flag that would fix it
    node_types: dict[str, str]  # by the node's name, in order
    node_inputs: dict[str, list[str]]  # those that another node computes
    node_outputs: dict[str, list[str]]
    weight_files: list[str]
    unsigned_io: list[tuple[str, int]]


class Fault(NamedTuple):
    """Why there is no module. `locations` is the text of the MLIR locations at fault, if known."""

    message: str
    help: str = ""
    locations: str | None = None  # None: no part of the model is worth trying alone
