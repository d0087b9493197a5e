"""The scales file, which tells an application what a graph's integer inputs and outputs mean."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..ir.graph import Graph, Quantization, Tensor
from ..support.diagnostics import Place, Refusal, brief, failure
from .json_file import read_json_object


class Scales(NamedTuple):
    """For each input and output, in the graph's order. None where it has no known scale."""

    inputs: list[Quantization | None]
    outputs: list[Quantization | None]


def _sides(graph: Graph) -> dict[str, list[Tensor]]:
    return {"inputs": graph.inputs, "outputs": graph.outputs}


def scales_text(graph: Graph) -> str:
    def entry(tensor: Tensor) -> dict[str, object]:
        known = graph.quantization.get(tensor)
        scale, zero_point = (float(known.scale), int(known.zero_point)) if known else (None, None)
        unsigned = {"unsigned": True} if known and known.is_unsigned else {}
        return {"name": tensor.name, "scale": scale, "zero_point": zero_point, **unsigned}

    sides = {side: [entry(tensor) for tensor in tensors] for side, tensors in _sides(graph).items()}
    return json.dumps(sides, indent=2) + "\n"


def scales_remark(graph: Graph) -> str:
    """The same numbers, for a person."""
    lines = [
        f"  {side[:-1]} {brief(tensor.name)}: "
        f"scale {float(known.scale)!r}, zero point {int(known.zero_point)}"
        f"{', unsigned' if known.is_unsigned else ''}"
        for side, tensors in _sides(graph).items()
        for tensor in tensors
        if (known := graph.quantization.get(tensor))
    ]
    if not lines:
        return "no input or output has a known scale"
    title = "real = scale * (integer - zero point), for these (--scales FILE saves them):"
    return "\n".join([title, *lines])


def read_scales(path: str, graph: Graph) -> Scales:
    """Entries are taken by position, so the file also serves a translation with other names."""
    fields = read_json_object(path)
    try:
        return Scales(*(_side(fields, side, tensors) for side, tensors in _sides(graph).items()))
    except Refusal as refusal:
        help = "give the file that tosa-translate --scales wrote with this model"
        raise failure(Place(path), refusal.message, help) from None


def _side(
    fields: dict[str, Any], side: str, tensors: Sequence[Tensor]
) -> list[Quantization | None]:
    if not isinstance(entries := fields.get(side), list):
        raise Refusal(f'there is no list "{side}"')
    if len(entries) != len(tensors):
        raise Refusal(f"it lists {len(entries)} {side}, and the model has {len(tensors)}")
    return [
        _quantization(entry, tensor, f"{side[:-1]} {index} ({brief(tensor.name)})")
        for index, (entry, tensor) in enumerate(zip(entries, tensors, strict=True))
    ]


def _quantization(entry: Any, tensor: Tensor, subject: str) -> Quantization | None:
    if entry is None:
        return None
    if not isinstance(entry, dict) or not entry.keys() >= {"scale", "zero_point"}:
        raise Refusal(f'{subject} needs a "scale" and a "zero_point", which may be null')
    scale, zero_point = entry["scale"], entry["zero_point"]
    if scale is None:
        return None
    if tensor.dtype.category != "int":
        raise Refusal(f"{subject} has a scale, and is {tensor.dtype} in the model")
    if type(scale) not in (int, float) or not 0 < scale < 1e38:
        raise Refusal(f"the scale of {subject} is {brief(scale)}, and not a positive number")
    low, high = tensor.dtype.range[0], 2**tensor.dtype.bits - 1
    is_number = type(zero_point) in (int, float) and low <= zero_point <= high
    if not is_number or zero_point != math.floor(zero_point):
        wanted = f"an integer that fits {tensor.dtype}"
        raise Refusal(f"the zero point of {subject} is {brief(zero_point)}, and not {wanted}")
    if not isinstance(is_unsigned := entry.get("unsigned", False), bool):
        raise Refusal(f'"unsigned" of {subject} is {brief(is_unsigned)}, and not true or false')
    is_unsigned = is_unsigned or zero_point > tensor.dtype.range[1]
    return Quantization(float(scale), int(zero_point), is_unsigned)
