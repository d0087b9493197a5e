"""Limits of Vela 5.2 and the Ethos-U55, which both the constraints and the patterns go by."""

from __future__ import annotations

from itertools import dropwhile

from ...ir.dtypes import I32, DType
from ...ir.graph import Operator, Shape, Tensor
from ...ir.uses import Uses

CHANNELS_AT_A_TIME = 8
MOST_STRIDE = 3
MOST_DILATION = 2  # in one operator
MOST_AXIS = 1 << 16
MOST_ARGMAX_LENGTH = 127
MOST_PADDED_AVERAGE = 8  # the kernel's height or width
UPSCALINGS = (8, 4, 2)  # the factors of a nearest-neighbour resize


def most_transposed(dtype: DType) -> int:
    """The longest axis of a transpose."""
    return MOST_AXIS // 4 if dtype is I32 else MOST_AXIS


def slice_of_another_rank(tensor: Tensor, shape: Shape, uses: Uses) -> Operator | None:
    """The slice behind any reshapes, if it has several images and `shape` but for leading ones."""
    while (op := uses.producer.get(tensor)) and op.kind == "reshape":
        tensor = op.inputs[0]
    if not op or op.kind != "slice" or tensor.shape == shape:
        return None
    old, new = (list(dropwhile(lambda n: n == 1, each or ())) for each in (tensor.shape, shape))
    return op if old == new and len(new) > 3 else None
