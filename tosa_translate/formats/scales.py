"""The scales file, which tells an application what a graph's integer inputs and outputs mean.

It also lists the pairs of them that hold state, with the initial values.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..ir import elements
from ..ir.graph import (
    Feedback,
    Graph,
    Quantization,
    State,
    Tensor,
    inputs_and_outputs,
    is_unsigned_io,
    numbers,
)
from ..support.data import Data
from ..support.diagnostics import Place, Refusal, brief, failure
from .json_file import read_json_object


class Scales(NamedTuple):
    """For each input and output, in the graph's order. None where it has no known scale."""

    inputs: list[Quantization | None]
    outputs: list[Quantization | None]
    state: list[State]
    feedback: list[Feedback]


def scales_text(graph: Graph) -> str:
    sides: dict[str, list[dict[str, object]]] = {"inputs": [], "outputs": []}
    for position, tensor in inputs_and_outputs(graph):
        known = graph.quantization.get(tensor)
        scale, zero_point = (float(known.scale), int(known.zero_point)) if known else (None, None)
        entry: dict[str, object] = {"name": tensor.name, "scale": scale, "zero_point": zero_point}
        if is_unsigned_io(graph, position, tensor):
            entry["unsigned"] = True
        sides[f"{position[0]}s"].append(entry)
    if entries := _state_entries(graph):
        sides["state"] = entries
    return json.dumps(sides, indent=2) + "\n"


def _state_entries(graph: Graph) -> list[dict[str, object]]:
    declared = [
        {"name": graph.inputs[pair.input].name, **pair._asdict(), "declared": True}
        for pair in graph.feedback
    ]
    return declared + [_state_entry(graph, index) for index in range(len(graph.state))]


def _state_entry(graph: Graph, index: int) -> dict[str, object]:
    name, initial = graph.state[index]
    values = numbers(initial) or ()
    return {
        "name": name,
        "input": len(graph.inputs) - len(graph.state) + index,
        "output": len(graph.outputs) - len(graph.state) + index,
        "initial": values[0] if len(set(values)) == 1 else values,
    }


def state_remark(graph: Graph) -> list[str]:
    lines = ["after each run, copy these outputs to these inputs (--scales FILE saves the list):"]
    for entry in _state_entries(graph):
        initial = entry["initial"]
        start = "values that only --scales saves" if isinstance(initial, tuple) else initial
        pair = f"output {entry['output']} to input {entry['input']}"
        kind = "state" if "declared" in entry else "variable"
        lines.append(f"  {pair}: the {kind} '{brief(entry['name'])}', at first {start}")
    return lines if len(lines) > 1 else []


def scales_remark(graph: Graph) -> str:
    """The same numbers, for a person."""
    lines = []
    for position, tensor in inputs_and_outputs(graph):
        facts = []
        if known := graph.quantization.get(tensor):
            facts.append(f"scale {float(known.scale)!r}, zero point {int(known.zero_point)}")
        if is_unsigned_io(graph, position, tensor):
            facts.append("unsigned")
        if facts:
            lines.append(f"  {position[0]} {brief(tensor.name)}: {', '.join(facts)}")
    if lines:
        lines.insert(
            0, "real = scale * (integer - zero point), for these (--scales FILE saves them):"
        )
    return "\n".join(lines + state_remark(graph)) or "no input or output has a known scale"


def read_scales(path: str, graph: Graph) -> Scales:
    """Entries are taken by position, so the file also serves a translation with other names.

    It serves the graph that still has the variables too, for which it lists no state.
    """
    fields = read_json_object(path)
    try:
        pairs = _list(fields, "state") if "state" in fields else []
        declared = [pair for pair in pairs if isinstance(pair, dict) and pair.get("declared")]
        pairs = [pair for pair in pairs if pair not in declared]
        inputs, outputs = _list(fields, "inputs"), _list(fields, "outputs")
        if pairs and graph.variables:
            inputs, outputs, pairs = inputs[: -len(pairs)], outputs[: -len(pairs)], []
        return Scales(
            _side(inputs, "inputs", graph.inputs),
            _side(outputs, "outputs", graph.outputs),
            [_state(pair, graph, index - len(pairs)) for index, pair in enumerate(pairs)],
            [_feedback(pair, graph) for pair in declared],
        )
    except Refusal as refusal:
        help = "give the file that tosa-translate --scales wrote with this model"
        raise failure(Place(path), refusal.message, refusal.help or help) from None


def _list(fields: dict[str, Any], key: str) -> list[Any]:
    if not isinstance(entries := fields.get(key), list):
        raise Refusal(f'there is no list "{key}"')
    return entries


def _shown(value: Any) -> str:
    """As in the file, so that a number in quotes shows as such."""
    return brief(json.dumps(value))


def _is_whole(value: Any, low: int, high: int) -> bool:
    return type(value) in (int, float) and low <= value <= high and value == math.floor(value)


def _feedback(entry: dict[str, Any], graph: Graph) -> Feedback:
    subject = f"the state '{brief(entry.get('name', ''))}'"
    for key, tensors in ("input", graph.inputs), ("output", graph.outputs):
        if not _is_whole(entry.get(key), 0, len(tensors) - 1):
            raise Refusal(f'"{key}" of {subject} is not the position of one')
    source, result = (
        graph.inputs[int(entry["input"])].type,
        graph.outputs[int(entry["output"])].type,
    )
    if not source.is_static or (source.dtype, source.size) != (result.dtype, result.size):
        raise Refusal(f"{subject} pairs a {source} with a {result}")
    if not _is_whole(
        entry.get("initial"), *(source.dtype.range if source.dtype.is_integer else (0, 0))
    ):
        raise Refusal(f'"initial" of {subject} is not an integer that fits {source.dtype}')
    return Feedback(*(int(entry[key]) for key in Feedback._fields))


def _state(entry: Any, graph: Graph, from_end: int) -> State:
    """The pairs are the last inputs and outputs, in order."""
    if not isinstance(entry, dict) or not entry.keys() >= {"input", "output", "initial"}:
        raise Refusal('each entry of "state" needs an "input", an "output" and an "initial"')
    subject = f"the state '{brief(entry.get('name', ''))}'"
    indices = len(graph.inputs) + from_end, len(graph.outputs) + from_end
    if min(indices) < 0 or (entry["input"], entry["output"]) != indices:
        raise Refusal(f"{subject} is not among the last inputs and outputs, in order")
    type_, result = graph.inputs[from_end].type, graph.outputs[from_end].type
    if not type_.dtype.is_integer or (type_.dtype, type_.size) != (result.dtype, result.size):
        raise Refusal(f"{subject} pairs a {type_} with a {result}")
    values = entry["initial"]
    values = values if isinstance(values, list) else [values] * type_.size
    if len(values) != type_.size or not all(_is_whole(n, *type_.dtype.range) for n in values):
        wanted = f"one integer, or a list of {type_.size}, that fit {type_.dtype}"
        raise Refusal(f'"initial" of {subject} is not {wanted}')
    initial = Tensor(type_, Data.of(elements.pack(type_.dtype, [int(n) for n in values])))
    return State(str(entry.get("name", "")), initial)


def _side(entries: list[Any], side: str, tensors: Sequence[Tensor]) -> list[Quantization | None]:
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
    if not tensor.dtype.is_integer:
        raise Refusal(f"{subject} has a scale, and is {tensor.dtype} in the model")
    if type(scale) not in (int, float) or not 0 < scale < 1e38:
        raise Refusal(f"the scale of {subject} is {_shown(scale)}, and not a positive number")
    low, high = tensor.dtype.range[0], 2**tensor.dtype.bits - 1
    if not _is_whole(zero_point, low, high):
        wanted = f"an integer that fits {tensor.dtype}"
        raise Refusal(f"the zero point of {subject} is {_shown(zero_point)}, and not {wanted}")
    if not isinstance(is_unsigned := entry.get("unsigned", False), bool):
        raise Refusal(f'"unsigned" of {subject} is {_shown(is_unsigned)}, and not true or false')
    is_unsigned = is_unsigned or low == 0 or zero_point > tensor.dtype.range[1]
    return Quantization(float(scale), int(zero_point), is_unsigned)
