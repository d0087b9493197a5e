"""Which function imports an operator, and what else is known of it by its name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...support.diagnostics import Refusal
from ..nodes import Function, data_dependent_size, functions_of, random_numbers
from .builtins import (
    activations,
    control,
    conversion,
    elementwise,
    image_resizing,
    layout,
    matmul,
    reduction,
    selection,
    shape,
    slices_and_gathers,
    stateful_layers,
    window,
)
from .encodings import Encoded, Encoding
from .quantized import (
    bilinear,
    integer_recurrences,
    sigmoids,
    softmax,
    unary_functions,
    weighted_layers,
)
from .quantized import elementwise as quantized_elementwise
from .quantized import reduction as quantized_reduction
from .subgraphs import Node

_FOR_ANY_TYPE = functions_of(control, conversion, layout, selection, shape, slices_and_gathers)
PLAIN = _FOR_ANY_TYPE | functions_of(
    activations, elementwise, image_resizing, matmul, reduction, stateful_layers, window
)
QUANTIZED = _FOR_ANY_TYPE | functions_of(
    *(bilinear, integer_recurrences, sigmoids, softmax, unary_functions, weighted_layers),
    *(quantized_elementwise, quantized_reduction),
)

_CUSTOM = {"Convolution2DTransposeBias"}
_RANDOM = {"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"}
_DATA_DEPENDENT = {"NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "UNIQUE", "WHERE"}

ELEMENTWISE = {
    *activations.MORE,
    *("CAST", "DEQUANTIZE", "QUANTIZE", "GELU", "LEAKY_RELU", "SQRT"),
    *("ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "POW", "SQUARED_DIFFERENCE", "SUB"),
}

STATE_INPUTS = {
    **dict.fromkeys(["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"], (18, 19)),
    **dict.fromkeys(["RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "SVDF"], (4,)),
}
"""Their functions give the next values of these inputs, after the outputs."""


def lack(node: Node) -> Refusal | None:
    """Why no operator of its type can be imported."""
    name, is_custom = node.op_type, node.operator.is_custom
    if name in PLAIN and is_custom == (name in _CUSTOM):
        return None
    if name == "edgetpu-custom-op":
        return Refusal("it is compiled for the Edge TPU", "use the file that was compiled")
    if is_custom:
        return Refusal("it is a custom operator, which TOSA cannot hold")
    if name in _RANDOM:
        return random_numbers()
    if name in _DATA_DEPENDENT:
        return data_dependent_size()
    return Refusal("this operator is not supported")


def function_for(name: str, inputs: Sequence[Any], result: Encoding | None) -> Function:
    """An operator is quantized if its result is, or if it compares what is."""
    encodings = [result] if result else []
    if result and result.dtype.kind == "b":
        encodings = [x.encoding for x in inputs if isinstance(x, Encoded)]
    if not any(each.is_quantized for each in encodings):
        return PLAIN[name]
    if name not in QUANTIZED:
        raise Refusal("it is supported only for tensors that are not quantized")
    return QUANTIZED[name]
