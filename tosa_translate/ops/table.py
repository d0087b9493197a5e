"""Every operator of TOSA 1.0 and the 1.1 draft, by name. The rows are in each family's module.

A row has the name, the opcode, the signature (see `opkind.Operand`), the allowed types (see
`type_rows`), the shape function, the attributes and the traits (see `opkind.Traits`).
"""

from __future__ import annotations

import copyreg

from ..ir.dtypes import SHAPE
from ..ir.graph import Operator, Tensor
from ..ir.opkind import OpKind
from . import composite, control, conversion, elementwise, layout, matmul, reduction, shape, window

_FAMILIES = control, conversion, elementwise, layout, matmul, reduction, shape, window

OPS: dict[str, OpKind] = {
    kind: kind
    for kind in sorted(
        (row for family in _FAMILIES for row in family.ROWS), key=lambda row: row.opcode
    )
}

KINDS: dict[str, OpKind] = OPS | {kind: kind for kind in composite.ROWS}
"""With the composites."""

CONST, CONST_SHAPE, IDENTITY = OPS["const"], OPS["const_shape"], OPS["identity"]
COND_IF, WHILE_LOOP, CUSTOM = OPS["cond_if"], OPS["while_loop"], OPS["custom"]
VARIABLE_READ, VARIABLE_WRITE = OPS["variable_read"], OPS["variable_write"]

# What readers may put in a graph besides. The passes leave none of them.
RENAMED = {
    "div": OPS["intdiv"],
    "int_div": OPS["intdiv"],
    "reduce_prod": OPS["reduce_product"],
    "variable.read": VARIABLE_READ,
    "variable.write": VARIABLE_WRITE,
}
FULLY_CONNECTED = OpKind("fully_connected")
DIV_SHAPE = OpKind("div_shape")
REINTERPRET = OpKind("reinterpret")
"""A cast of MLIR's own, which changes a value's type and not its bits."""
BROKEN = OpKind("unsupported", traits="has_effects")
"""What an operator becomes once its error is reported, so that nothing reports it again."""


def kinds_with(trait: str, *, but: str = "") -> list[str]:
    """The operators that have one of the `Traits`, and not another."""
    having = [kind for kind in KINDS.values() if getattr(kind.traits, trait)]
    return [kind for kind in having if not (but and getattr(kind.traits, but))]


CONVOLUTIONS = kinds_with("convolution")


def subject(kind: OpKind) -> str:
    """What a message calls it."""
    return kind if kind.traits.composite else f"tosa.{kind}"


def constant_operator(tensor: Tensor, origin: int) -> Operator:
    """The operator that defines a tensor with data."""
    return Operator(CONST_SHAPE if tensor.dtype is SHAPE else CONST, [], [tensor], origin=origin)


def _kind_named(name: str) -> OpKind:
    return KINDS[name]


# Kinds are compared by identity, so a pickled or copied one must come back as the same object.
copyreg.pickle(OpKind, lambda kind: (_kind_named, (str(kind),)))
