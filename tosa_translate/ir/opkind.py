"""`OpKind`: the declaration of one operator, which is a row of the operator table."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..support.diagnostics import Refusal
from . import type_rows
from .attributes import ACC_TYPE, MODE, Attribute
from .dtypes import RELEASE
from .type_rows import Combination, Row, Support

ShapeFunction = Callable[[Any], Any]
"""Checks one operator and infers its results' shapes, given its `ops.context.OpContext`."""


class Traits(NamedTuple):
    """What passes may assume of an operator. A row lists the names of those that hold."""

    constant: bool = False  # its result is its data
    composite: bool = False  # TOSA has it only spelt out in other operators
    reads_state: bool = False  # it reads a variable
    has_effects: bool = False  # it writes a variable, or does something unknown
    elementwise: bool = False  # a result's element follows from the operands' at that position
    broadcasts: bool = False  # it repeats its operands along their axes of size 1
    commutative: bool = False  # its first two operands may swap places
    moves_data: bool = False  # it copies elements, and computes nothing from their values
    repeats_input: bool = False  # its result has all of its first operand's values, and no others
    reduces: bool = False  # along the attribute `axis`
    gives_index: bool = False  # its result is a position, and not a value
    convolution: bool = False  # its operands are input, weight, bias and two zero points
    computes_shape: bool = False
    sign_blind: bool = False  # the result's bits are the same for signed and unsigned operands
    compares: bool = False  # it looks only at the order of its operands' values
    width_dependent: bool = False  # equal values of a wider type may give another result

    @property
    def pure(self) -> bool:
        """It may be moved, merged or removed. For one with regions, see `uses.is_pure`."""
        return not (self.reads_state or self.has_effects)


class Operand(NamedTuple):
    """Spelt `name:element[sizes]` in a signature. The same goes for results.

    A name may start with `*` (any number of them) or `?` (there with scales only). The element is a
    type, a capital that stands for a column of the type rows, `any`, or `~` and a capital for that
    column's zero point. Sizes are numbers, or names that mean one value throughout the operator;
    `[+]` is any rank but 0, and no brackets is any rank. A last `!` asks for a constant.
    """

    name: str
    element: str
    sizes: tuple[str, ...] | None
    least_rank: int
    arity: str
    constant: bool
    zero_point: bool

    @staticmethod
    def parse(word: str) -> "Operand":
        name, _, rest = word.rstrip("!]").partition(":")
        element, _, sizes = rest.partition("[")
        return Operand(
            name.lstrip("*?"),
            element.lstrip("~"),
            tuple(sizes.split(",")) if sizes not in ("", "+") else None,
            int(sizes == "+"),
            name[0] if name[0] in "*?" else "",
            word.endswith("!"),
            element.startswith("~"),
        )


class OpKind(str):
    """An operator. It is its own name, as MLIR's without `tosa.`: `op.kind == "conv2d"` works."""

    # Every pass reads these of every operator, and a slot is the fastest place.
    __slots__ = ("__dict__", "attributes", "opcode", "shape_function", "since", "traits")

    opcode: int  # 0: no file has it, so a pass replaces it or it is reported
    table: str  # of its attributes in the schema
    attributes: tuple[Attribute, ...]  # in the order of that table
    regions: tuple[str, ...]
    shape_function: ShapeFunction | None
    since: str
    needs: str  # the extension that every use of it needs
    traits: Traits
    _text: tuple[str, str]

    def __new__(
        cls,
        name: str,
        opcode: int = 0,
        signature: str = "*inputs:any -> *outputs:any",
        types: str = "",
        shape_function: ShapeFunction | None = None,
        attributes: Sequence[Attribute] = (),
        *,
        table: str = "",
        regions: Sequence[str] = (),
        needs: str = "",
        since: str = RELEASE,
        traits: str = "",
    ) -> "OpKind":
        self = super().__new__(cls, name)
        self.opcode, self.shape_function = opcode, shape_function
        self.needs, self.since = needs, since
        self.attributes, self.regions = tuple(attributes), tuple(regions)
        self.table = (table or "".join(map(str.capitalize, name.split("_")))) + "Attribute"
        self.traits = Traits(**dict.fromkeys(traits.split(), True))
        self._text = (signature, types)  # parsed on first use, to keep start-up short
        return self

    @cached_property
    def inputs(self) -> tuple[Operand, ...]:
        return tuple(map(Operand.parse, self._text[0].partition("->")[0].split()))

    @cached_property
    def outputs(self) -> tuple[Operand, ...]:
        return tuple(map(Operand.parse, self._text[0].partition("->")[2].split()))

    @cached_property
    def constant_inputs(self) -> tuple[int, ...]:
        """The operands whose values the shape function reads, counted from the end."""
        count = len(self.inputs)
        return tuple(i - count for i, o in enumerate(self.inputs) if o.constant and not o.arity)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Of the type rows: the signature's capitals in order, then `acc_type` or `mode`."""
        capitals = (o.element for o in self.inputs + self.outputs if o.element.isupper())
        return (
            *dict.fromkeys(capitals),
            *(a.name for a in self.attributes if a in (ACC_TYPE, MODE)),
        )

    @cached_property
    def rows(self) -> list[Row]:
        return type_rows.parse(self._text[1], self.needs, self.since)

    def support(self, combination: Combination) -> list[Support]:
        """Empty if no version of TOSA has the combination."""
        return [row.support(combination) for row in self.rows if row.allows(combination)]

    def combinations(self) -> list[Combination]:
        return list(dict.fromkeys(c for row in self.rows for c in row.combinations()))

    def signature(self, inputs: int, outputs: int) -> tuple[tuple[Operand, ...], ...]:
        """The operands and the results of an operator that has so many of each."""
        if len(self.inputs) == inputs and len(self.outputs) == outputs:
            return self.inputs, self.outputs
        return self.match(self.inputs, inputs, "operand"), self.match(
            self.outputs, outputs, "result"
        )

    def match(self, operands: tuple[Operand, ...], count: int, what: str) -> tuple[Operand, ...]:
        """`self.inputs` or `self.outputs`, with one entry for each of `count` tensors."""
        if operands and operands[-1].arity == "*" and count >= len(operands) - 1:
            return operands[:-1] + operands[-1:] * (count - len(operands) + 1)
        if len(operands) == count:
            return operands
        if len(required := tuple(o for o in operands if o.arity != "?")) == count:
            return required
        least = sum(not operand.arity for operand in operands)
        wanted = f"{least} {what}{'s' * (least != 1)}{' or more' * (least < len(operands))}"
        names = f" ({', '.join(operand.name for operand in operands)})" if operands else ""
        raise Refusal(
            f"it has {count} {what}{'s' * (count != 1)}, and should have {wanted}{names}",
            "correct the operation, or export the model again",
            f"{what} count",
        )
