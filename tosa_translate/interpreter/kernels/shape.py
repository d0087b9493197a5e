"""Operators that compute shapes. Their shape functions have done the arithmetic already."""

from __future__ import annotations

import numpy as np

from ...ops.context import unpredictable
from ...ops.shape import ROWS
from ...support.diagnostics import brief
from ..kernel import Call, Function, kernel


@kernel(*ROWS)
def computed_shape(call: Call) -> Function:
    value = call.computed_shape
    if not call.op.outputs:
        return lambda *_: ()
    if value is None:
        operands = " and ".join(brief(v.tolist()) for v in call.values if v is not None)
        raise unpredictable(f"TOSA does not define it for {operands}")
    return lambda *_: np.array(value, np.int64)
