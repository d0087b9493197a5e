"""Nodes for which the lowering gives wrong numbers without a word, or never ends.

Most show in ONNX's own tests of its operators: see scripts/check_onnx_operators.py.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx

from ...support.diagnostics import Refusal, brief
from .static_sizes import fixed_shape

Arguments = Mapping[Any, Any]
"""A node's attributes by name, its constant operands by position, and its input's "shape"."""


class _Fault(NamedTuple):
    op_type: str
    applies: Callable[[Arguments], Any]
    reason: str
    help: str = "replace it in the model"


def attributes_of(node: Any) -> dict[Any, Any]:
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


def _has_scales(given: Arguments) -> bool:
    """A `Resize` with sizes in their place does not lower at all, and the lowering says so."""
    return np.size(given.get(2, ())) > 0


def _is_other_nearest(given: Arguments) -> bool:
    """Than the one that `correct_nearest_resizes` corrects."""
    modes = given.get("coordinate_transformation_mode"), given.get("nearest_mode")
    is_nearest = _has_scales(given) and given.get("mode", b"nearest") == b"nearest"
    return is_nearest and modes != (b"asymmetric", b"floor")


def _has_fractional_sizes(given: Arguments) -> bool:
    shape = given["shape"]
    if not _has_scales(given) or shape is None:
        return False
    sizes = np.take(shape, given.get("axes", range(len(shape)))) * given[2]
    return not np.allclose(sizes, np.floor(sizes), 0, 1e-4)


_RANDOM = "it draws random numbers, which TOSA cannot"

_FAULTS = (
    _Fault("Bernoulli", lambda _: True, _RANDOM),
    _Fault(
        "DepthToSpace",
        lambda given: given.get("mode") == b"CRD",
        "the mode CRD needs fixed sizes",
        "give --input-shape",
    ),
    _Fault("Dropout", lambda given: given.get(2) and given.get(1, 0.5), _RANDOM),
    _Fault(
        "IsInf",
        lambda given: not (given.get("detect_negative", 1) and given.get("detect_positive", 1)),
        "the lowering would detect both signs",
    ),
    _Fault("Pad", lambda given: given.get("mode") == b"wrap", "the lowering of wrap never ends"),
    _Fault(
        "Resize",
        _is_other_nearest,
        "the lowering would take other pixels",
        "use the modes asymmetric and floor, as PyTorch's nearest has them",
    ),
    _Fault(
        "Resize",
        _has_fractional_sizes,
        "the lowering would sample other points",
        "choose scales that give whole sizes",
    ),
    _Fault("SpaceToDepth", lambda given: given.get("mode") == b"CRD", "the lowering would use DCR"),
)


def refuse_wrong_lowerings(graph: Any) -> None:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    shapes = {value.name: fixed_shape(value.type) for value in (*graph.input, *graph.value_info)}
    for node in graph.node:
        for fault in (fault for fault in _FAULTS if fault.op_type == node.op_type):
            given = attributes_of(node)
            given["shape"] = shapes.get(node.input[0])
            for position, name in enumerate(node.input):
                if name in constants:
                    given[position] = onnx.numpy_helper.to_array(constants[name])
            if fault.applies(given):
                subject = f"{node.op_type} node '{brief(node.name)}'"
                raise Refusal(f"{subject} does not lower to TOSA: {fault.reason}", fault.help)
