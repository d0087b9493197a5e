"""A function for each operator, with ONNX's name and parameters. signatures.py has the rules."""

from __future__ import annotations

import inspect
from types import ModuleType

from ..signatures import Function, in_own_type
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


def _functions(*modules: ModuleType) -> dict[str, Function]:
    """Those whose names start with a capital, and those of a module's `MORE`."""
    found: dict[str, Function] = {}
    for module in modules:
        functions = inspect.getmembers(module, inspect.isfunction)
        found |= {name: function for name, function in functions if name[0].isupper()}
        found |= getattr(module, "MORE", {})
    return found


OPERATORS: dict[tuple[str, str], Function] = {
    **{("", name): in_own_type(each) for name, each in _functions(*_KEEPING_TYPES).items()},
    **{("", name): each for name, each in _functions(*_COMPUTING).items()},
    **{("com.microsoft", name): each for name, each in _functions(fused, qoperators).items()},
}
"""By domain and name."""
