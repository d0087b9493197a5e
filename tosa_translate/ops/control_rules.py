"""The rules of the operators with regions or lists of tensors."""

from __future__ import annotations

from collections.abc import Sequence

from ..dtypes import BOOL
from ..graph import DYNAMIC, Shape, Tensor
from .facts import Facts, merge, need


def _agree(these: Sequence[Tensor], those: Sequence[Tensor], condition: str) -> None:
    need(len(these) == len(those), condition, f"there are {len(these)}, not {len(those)}")
    for this, that in zip(these, those, strict=True):
        need(this.dtype == that.dtype, condition, f"{this.dtype} is not {that.dtype}")
        merge(this.shape, that.shape, condition)


def _is_one_bool(tensor: Tensor) -> bool:
    return tensor.dtype is BOOL and all(size in (1, DYNAMIC) for size in tensor.shape or ())


def either(a: Shape | None, b: Shape | None) -> Shape | None:
    """All that can be said of a tensor that has one of two shapes."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else DYNAMIC for x, y in zip(a, b, strict=True))


def lists(facts: Facts) -> None:
    listed = sum(operand.arity == "*" for operand in facts.operands)
    facts.demand("MAX_TENSOR_LIST_SIZE", listed, len(facts.op.outputs))


def branch(facts: Facts) -> list[Shape | None]:
    op = facts.op
    lists(facts)
    need(_is_one_bool(op.inputs[0]), "the condition must be one bool", f"it is {op.inputs[0].type}")
    for name, region in zip(op.kind.regions, op.regions, strict=True):
        _agree(region.inputs, op.inputs[1:], f"{name} must take the operator's inputs")
        _agree(region.outputs, op.outputs, f"{name} must give the operator's results")
    pairs = zip(*(region.outputs for region in op.regions), strict=True)
    return [either(a.shape, b.shape) for a, b in pairs]


def loop(facts: Facts) -> list[Shape | None]:
    op = facts.op
    condition, body = op.regions
    lists(facts)
    _agree(op.outputs, op.inputs, "the results must be like the inputs")
    _agree(condition.inputs, op.inputs, "cond_graph must take the operator's inputs")
    _agree(body.inputs, op.inputs, "body_graph must take the operator's inputs")
    _agree(body.outputs, op.inputs, "body_graph must give what it takes")
    one_bool = len(condition.outputs) == 1 and _is_one_bool(condition.outputs[0])
    need(one_bool, "cond_graph must give one bool")
    return [either(a.shape, b.shape) for a, b in zip(op.inputs, body.outputs, strict=True)]
