"""Reductions along one axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir.packing import Array
from ..checks import extremes, require_fit
from ..kernel import Call, Function, kernel
from ..storage import array_dtype, converted, reduced, working_dtype
from .elementwise import extremum

_UFUNCS = {"reduce_all": np.logical_and, "reduce_any": np.logical_or, "reduce_product": np.multiply}


def _reduction(call: Call, ufunc: np.ufunc) -> Function:
    axis, shape = call.op.attributes["axis"], call.shape
    working, target = working_dtype(call.dtype), array_dtype(call.dtype)
    return lambda x: converted(reduced(ufunc, converted(x, working), axis).reshape(shape), target)


@kernel(*_UFUNCS)
def simple(call: Call) -> Function:
    return _reduction(call, _UFUNCS[call.op.kind])


@kernel("reduce_max", "reduce_min")
def maximum_or_minimum(call: Call) -> Function:
    return _reduction(call, extremum(call, call.op.kind == "reduce_max"))


@kernel("reduce_sum")
def total(call: Call) -> Function:
    function, axis, dtype = _reduction(call, np.add), call.op.attributes["axis"], call.dtype

    def checked(x: Array) -> Any:
        bound = max(map(abs, extremes(x))) * x.shape[axis]
        if bound > dtype.range[1]:
            require_fit(x.cumsum(axis, np.int64 if bound < 2**63 else object), dtype, "the sum")
        return function(x)

    return checked if dtype.is_integer else function


@kernel("argmax", "argmin")
def position(call: Call) -> Function:
    axis, greatest = call.op.attributes["axis"], call.op.kind == "argmax"
    working, target = working_dtype(call.op.inputs[0].dtype), array_dtype(call.dtype)

    def first(x: Array) -> Array:
        x = converted(x, working)
        if call.op.attributes["nan_mode"] == "IGNORE":
            found = (x == extremum(call, greatest).reduce(x, axis, keepdims=True)).argmax(axis)
        else:
            found = x.argmax(axis) if greatest else x.argmin(axis)
        return np.asarray(found, target)

    return first
