"""The value that `--input-value` gives an input."""

from __future__ import annotations

import json
import os
import re
from typing import Any

import numpy as np

from ..ir.graph import DYNAMIC, Shape
from ..ir.packing import Array
from ..ops.context import merge, spell
from ..support.diagnostics import Refusal, brief

_HELP = "give a number, true or false, a list as in 1,2,3 or [[1,2],[3,4]], or a .npy file"


def bound_array(name: str, given: Any, dtype: np.dtype[Any], shape: Shape | None) -> Array:
    """One number fills an input of fixed sizes, and a flat list takes its shape."""
    subject = f"--input-value {brief(name)}"
    try:
        values = np.asarray(
            _read(os.fspath(given)) if isinstance(given, str | os.PathLike) else given
        )
        if values.dtype.kind in "OSUcmM" or values.dtype.type is np.void:
            raise ValueError
        with np.errstate(all="ignore"):
            array = values.astype(dtype)
    except (ValueError, RecursionError):
        raise Refusal(f"{subject}: '{brief(given)}' is no value", _HELP) from None
    if "float" in dtype.name:
        fits = np.isfinite(array.astype(float)) == np.isfinite(values.astype(float))
    else:
        fits = array == values
    if not np.all(fits):
        raise Refusal(f"{subject}: {brief(values[~fits].flat[0])} does not fit {dtype.name}")
    try:
        if shape is not None and DYNAMIC not in shape and array.ndim <= 1:
            return (
                np.broadcast_to(array.reshape(()), shape)
                if array.size == 1
                else array.reshape(shape)
            )
        if shape is not None and array.ndim < len(shape):
            array = array.reshape([1] * (len(shape) - array.ndim) + list(array.shape))
        merge(array.shape, shape, "shapes")
    except (ValueError, Refusal):
        raise Refusal(
            f"{subject}: {spell(values.shape)} does not fit the input's {spell(shape)}"
        ) from None
    return array


def _read(text: str) -> Any:
    if text.lower().endswith(".npy"):
        from .arrays import FileArray  # which is slow to import

        return FileArray(text).read()
    words = re.sub(r"[^\s,\[\]]+", lambda word: _as_json(word[0]), text.strip().lower())
    return json.loads(words if words.startswith("[") else f"[{words}]")


def _as_json(word: str) -> str:
    """JSON has no .5, 5. or +5."""
    if word in ("true", "false"):
        return word
    return json.dumps(int(word) if word.lstrip("+-").isdecimal() else float(word))
