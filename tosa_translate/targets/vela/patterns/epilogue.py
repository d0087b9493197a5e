"""`Epilogue`: what Vela fuses into an operator after it."""

from __future__ import annotations

import numpy as np

from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I48
from ....ir.graph import Operator, Tensor


class Epilogue:
    """The rescale and the activation after an operator, which Vela fuses into it.

    A pattern that rearranges the operator's result does so after these, on the narrow type. No
    operator can rearrange i48.
    """

    def __init__(self, op: Operator, rewriter: Rewriter) -> None:
        self.rewriter, self.last = rewriter, op
        self.steps: list[Operator] = []
        for kind in "rescale", "clamp", "table":
            result = self.last.outputs[0]
            user = rewriter.sole_user(result, kind)
            if user and user.inputs[0] is result and (kind != "table" or result.dtype is I8):
                self.steps.append(user)
                self.last = user

    @property
    def is_movable(self) -> bool:
        parameters = (tensor for step in self.steps for tensor in step.inputs[1:])
        return self.last.outputs[0].dtype is not I48 and all(t.is_constant for t in parameters)

    def apply(self, result: Tensor, copies: int = 1) -> Tensor:
        """To a result whose channels are `copies` sets of the original's."""
        for step in self.steps:
            scales = step.inputs[1:3] if step.attributes.get("per_channel") and copies > 1 else []
            tiled = [self.rewriter.array(t.dtype, np.tile(t.numpy(), copies)) for t in scales]
            result = self.rewriter.copy(step, result, *tiled)
        return result

    def replace(self, result: Tensor) -> None:
        shape = self.last.outputs[0].sizes
        self.rewriter.replace(self.last, self.rewriter.reshape(result, shape))
