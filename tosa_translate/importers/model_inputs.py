"""The types of a model's inputs, with the sizes and the values that the user has given."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..formats.input_values import bound_array
from ..formats.ports import Port
from ..ir.dtypes import SIGNED_OF
from ..ir.graph import DYNAMIC, Shape, Tensor, TensorType, shape_flag
from ..ir.packing import Array
from ..support.diagnostics import Refusal, brief
from .import_request import ImportRequest
from .tracing.held_types import SourceType, integer_range, port_type

if TYPE_CHECKING:
    from ..formats.samples import SampleSizes


class Declared(NamedTuple):
    """A size is a number, or a name; the empty name is that of an unknown size."""

    name: str
    dtype: SourceType | None  # None if it is no tensor
    sizes: tuple[int | str, ...] | None
    aliases: Sequence[str] = ()

    @property
    def element_type(self) -> SourceType:
        if self.dtype is None:
            raise Refusal(f"its input '{brief(self.name)}' is no tensor, and TOSA has only those")
        return self.dtype

    @property
    def shape(self) -> Shape | None:
        if self.sizes is None:
            return None
        return tuple(DYNAMIC if isinstance(size, str) else size for size in self.sizes)

    @property
    def is_static(self) -> bool:
        return self.shape is not None and DYNAMIC not in self.shape

    @property
    def starts_with_time(self) -> bool:
        """By the name of its first size, which is then no batch."""
        return bool(
            self.sizes and re.search(r"(?i)seq|time|len|frame|step|^t$", str(self.sizes[0]))
        )

    def __str__(self) -> str:
        sizes = ["..."] if self.sizes is None else [brief(size) or "?" for size in self.sizes]
        return f"{brief(self.name)} [{', '.join(sizes)}]"


def requested_inputs(
    inputs: list[Declared], request: ImportRequest, usual: Mapping[str, Shape] | None = None
) -> tuple[list[Declared], dict[str, Array]]:
    """All of them, and the arrays of those that are bound. A size's name counts in all inputs.

    `usual` has the shapes that the model takes unless it is given others.
    """
    size_names = {size for each in inputs for size in each.sizes or () if isinstance(size, str)}
    shapes: dict[str, Sequence[int]] = {}
    named: dict[str | int, int] = {}
    for key, shape in request.input_shapes.items():
        if key and key in size_names and len(shape) == 1 and key not in _by_key(inputs):
            named[key] = shape[0]
        else:
            shapes[_find("--input-shape", key, inputs).name] = shape
    inputs = _with_sizes(inputs, shapes, named)
    arrays = {}
    for key, given in request.input_values.items():
        bound = _find("--input-value", key, inputs)
        arrays[bound.name] = bound_array(bound.name, given, bound.element_type, bound.shape)
    inputs = _with_sizes(inputs, {name: array.shape for name, array in arrays.items()}, {})
    if request.sample_sizes and not all(each.is_static for each in inputs):
        shapes = _sizes_in_samples(inputs, request.sample_sizes, arrays, usual or {})
        inputs = _with_sizes(inputs, shapes, {})
    return inputs, arrays


def _sizes_in_samples(
    inputs: list[Declared], sizes: SampleSizes, bound: Container[str], usual: Mapping[str, Shape]
) -> dict[str, Sequence[int]]:
    fed_back = {_find("--state", key, inputs).name for key in sizes.fed_back}
    ports = []
    for index, each in enumerate(inputs):
        dtype = port_type(each.element_type, integer_range(each.element_type))
        tensor = Tensor(TensorType(SIGNED_OF.get(dtype, dtype), each.shape))
        port = Port(f"in{index}", (each.name, *each.aliases), *tensor.type, tensor)
        is_optional = each.name in fed_back or each.name in bound
        ports.append(port._replace(is_unsigned=dtype in SIGNED_OF, is_fed_back=is_optional))
    usual = {each.name: each.shape or () for each in inputs if each.starts_with_time} | {**usual}
    dynamic = [port for port in ports if not port.tensor.type.is_static]
    likely = {port: usual[port.names[0]] for port in dynamic if port.names[0] in usual}
    return {port.names[0]: shape for port, shape in sizes.of(ports, likely).items()}


def _by_key(inputs: list[Declared]) -> dict[str, Declared]:
    stems = "", "TosaInput_", "arg", "in"
    found = {f"{stem}{index}": each for index, each in enumerate(inputs) for stem in stems}
    found |= {alias: each for each in inputs for alias in each.aliases}
    return found | {each.name: each for each in inputs}


def _find(flag: str, key: str | int, inputs: list[Declared]) -> Declared:
    if found := _by_key(inputs).get(f"in{key}" if type(key) is int else str(key)):
        return found
    listed = f"the inputs are {', '.join(map(str, inputs)) or 'none'}"
    raise Refusal(f"{flag}: no input is called '{brief(key)}'", listed)


def _with_sizes(
    inputs: list[Declared], shapes: Mapping[str, Sequence[int]], named: dict[str | int, int]
) -> list[Declared]:
    for each in inputs:
        if (shape := shapes.get(each.name)) is None or each.sizes is None:
            continue
        pairs = list(zip(each.sizes, shape, strict=False))
        if len(shape) != len(each.sizes) or any(
            isinstance(old, int) and old != new for old, new in pairs
        ):
            message = f"--input-shape: {list(shape)} does not fit input {each}"
            raise Refusal(message, "only the sizes that are names or ? can be chosen")
        named = {old: new for old, new in pairs if old} | named

    def sizes_of(each: Declared) -> tuple[int | str, ...] | None:
        if each.name in shapes:
            return tuple(shapes[each.name])
        return each.sizes and tuple(named.get(size, size) for size in each.sizes)

    return [each._replace(sizes=sizes_of(each)) for each in inputs]


def need_sizes(inputs: Sequence[Declared], request: ImportRequest) -> None:
    if dynamic := [each for each in inputs if not each.is_static]:
        listed = ", ".join(map(str, dynamic))
        flags = " ".join(shape_flag(each.name, each.shape) for each in dynamic)
        help = f"give them, as in {flags}"
        if request.wants_samples:
            help = f"--calibration FILE gives samples, which quantizing needs too; or {help}"
        raise Refusal(f"TOSA needs the sizes of {listed}", help)
