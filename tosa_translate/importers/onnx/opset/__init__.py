"""A function for each operator, with ONNX's name and parameters. signatures.py has the rules."""

from __future__ import annotations

from ...nodes import Function, functions_of
from ..signatures import in_own_type
from . import (
    control,
    conversion,
    elementwise,
    fused,
    layout,
    matmul,
    ngrams,
    qoperators,
    recurrent_layers,
    reduction,
    resizing,
    sampling,
    shape,
    signals,
    transformers,
    window,
)

RANDOM = {
    *("Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike"),
    *("RandomUniform", "RandomUniformLike"),
}
DATA_DEPENDENT = {"ImageDecoder", "NonMaxSuppression", "NonZero", "Unique"}

_KEEPING_TYPES = control, conversion, layout, shape
_COMPUTING = (
    *(elementwise, matmul, recurrent_layers, reduction, resizing),
    *(ngrams, sampling, signals, transformers, window),
)


OPERATORS: dict[tuple[str, str], Function] = {
    **{("", name): in_own_type(each) for name, each in functions_of(*_KEEPING_TYPES).items()},
    **{("", name): each for name, each in functions_of(*_COMPUTING).items()},
    **{("com.microsoft", name): each for name, each in functions_of(fused, qoperators).items()},
}
"""By domain and name."""
