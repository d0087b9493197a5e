"""An operator's neighbours as Vela sees them. It removes views first, and keeps one tensor."""

from __future__ import annotations

from ....ir.graph import Operator, Shape, Tensor
from ....ir.uses import Uses
from ..npu_limits import keeps_order


def sizes(tensor: Tensor) -> Shape:
    """Vela gives a scalar the shape 1."""
    return tensor.shape or (1,)


def is_view(op: Operator) -> bool:
    """It leaves the elements in their order."""
    if op.kind == "transpose":
        return keeps_order(sizes(op.inputs[0]), op.attributes["perms"])
    return op.kind in ("reshape", "identity")


_JOINS = "concat", "pad", "tile"
_EPILOGUE = "rescale", "clamp", "table"


def is_copy(op: Operator) -> bool:
    """Such as a `tile` by ones, which Vela neither removes nor fuses."""
    return op.kind in _JOINS and op.inputs[0].shape == op.outputs[0].shape


def is_join(op: Operator) -> bool:
    """Vela writes its result in several parts."""
    return op.kind in _JOINS and not is_copy(op)


def root(tensor: Tensor, uses: Uses) -> Tensor:
    """What it is a view of, or itself."""
    while (op := uses.producer.get(tensor)) and is_view(op):
        tensor = op.inputs[0]
    return tensor


def writer(tensor: Tensor, uses: Uses, *kinds: str) -> Operator | None:
    """The operator behind any views, if it is of one of `kinds`, or none are given."""
    op = uses.producer.get(root(tensor, uses))
    return op if op and (not kinds or op.kind in kinds) else None


def is_sliced(tensor: Tensor, uses: Uses) -> bool:
    """Whether Vela may read it in place, as a part of another. A copy does not stop that."""
    while (op := writer(tensor, uses)) and is_copy(op):
        tensor = op.inputs[0]
    return op is not None and op.kind == "slice"


def aliases(tensor: Tensor, uses: Uses) -> list[Tensor]:
    """All that Vela merges with it, itself included."""
    return views_of(root(tensor, uses), uses)


def views_of(tensor: Tensor, uses: Uses) -> list[Tensor]:
    """Itself too."""
    found = [tensor]
    for alias in found:
        found += [user.outputs[0] for user in uses.operators_using(alias) if is_view(user)]
    return found


def readers(tensor: Tensor, uses: Uses) -> list[Operator]:
    found = (user for alias in aliases(tensor, uses) for user in uses.operators_using(alias))
    return [user for user in found if not is_view(user)]


def has_output_alias(tensor: Tensor, uses: Uses) -> bool:
    return any(map(uses.is_output, aliases(tensor, uses)))


def sole_reader(tensor: Tensor, uses: Uses, *kinds: str) -> Operator | None:
    """The one operator that reads a tensor which is no output, so that Vela may fuse the two."""
    found = readers(tensor, uses)
    if len(set(found)) != 1 or has_output_alias(tensor, uses):
        return None
    return found[0] if not kinds or found[0].kind in kinds else None


def main_writer(tensor: Tensor, uses: Uses) -> Operator | None:
    """Behind any rescale and activation, which may become parts of it."""
    source = writer(tensor, uses)
    while source and source.kind in _EPILOGUE and sole_reader(source.inputs[0], uses):
        source = writer(source.inputs[0], uses)
    return source


def fused_writer(tensor: Tensor, uses: Uses) -> Operator | None:
    """Its main writer, if it has one reader, which Vela may then join with that."""
    return main_writer(tensor, uses) if sole_reader(tensor, uses) else None


def has_other_shapes(tensor: Tensor, uses: Uses) -> bool:
    """Whether Vela may store it under another shape than its own."""
    return any(sizes(alias) != sizes(tensor) for alias in aliases(tensor, uses))
