"""Compares what two files compute in Arm's reference model."""

import numpy as np
from judge import reference

from tosa_translate import load


def outputs(model, inputs=(), **keywords):
    """Of the bytes of a .tosa file. Raises `judge.ModelRefused`, also if they are unpredictable."""
    return reference(load(model, validate=False), list(inputs), **keywords)


def difference(got, wanted, tolerance=0):
    """The first one, or None. Floats may be off by `tolerance` of their tensor's largest value."""
    for index, (a, b) in enumerate(zip(got, wanted, strict=True)):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"output {index} is {a.dtype}{a.shape}, and should be {b.dtype}{b.shape}"
        if a.dtype.kind in "bi":
            wrong = a != b
        else:
            x, y = a.astype(float), b.astype(float)
            largest = np.abs(y[np.isfinite(y)]).max(initial=0)
            wrong = ~np.isclose(x, y, 0, tolerance * largest, equal_nan=True)
        if wrong.any():
            return (
                f"output {index} differs in {wrong.sum()} of {wrong.size}:"
                f" {a[wrong][:4].tolist()} should be {b[wrong][:4].tolist()}"
            )
    return None
