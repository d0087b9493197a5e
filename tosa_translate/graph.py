"""The graph that every reader fills and every writer empties. Plain data; passes are functions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import elements
from .data import Data
from .dtypes import BLOCK_LENGTH, SCALE, SHAPE, DType
from .errors import NOWHERE, Origins

if TYPE_CHECKING:
    from .ops.kinds import OpKind
    from .packing import Array

DYNAMIC = -1
Shape = tuple[int, ...]
Attributes = Mapping[str, Any]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


class TensorType(NamedTuple):
    """`shape` is None if unranked. A shape of N sizes has the type (SHAPE, (N,))."""

    dtype: DType
    shape: Shape | None

    @property
    def is_static(self) -> bool:
        return self.shape is not None and DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        """The number of elements of a static type."""
        return math.prod(self.shape or ())

    def __str__(self) -> str:
        """As MLIR spells it."""
        if self.dtype is SHAPE:
            return f"{SHAPE.mlir}<{self.size}>"
        sizes = ["*"] if self.shape is None else ["?" if n == DYNAMIC else n for n in self.shape]
        return f"tensor<{''.join(f'{size}x' for size in sizes)}{self.dtype.mlir}>"


class Tensor:
    """A value. Constants, and variables with an initial value, have data."""

    __slots__ = ("data", "name", "scale_data", "type")

    def __init__(self, type: TensorType, data: Data | None = None, name: str | None = None) -> None:
        self.type = type
        self.data = data
        self.scale_data: Data | None = None
        self.name = name

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> Shape | None:
        """-1 is a dynamic size, and None an unknown rank."""
        return self.type.shape

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    def numpy(self) -> Array:
        """Reads a constant. Of a block-scaled one, this gives the values before scaling."""
        return self._array(self.data, self.dtype.element, self.shape or ())

    def scales(self) -> Array:
        """Reads the scales of a block-scaled constant."""
        *outer, last = self.shape or (0,)
        return self._array(self.scale_data, SCALE, (*outer, last // BLOCK_LENGTH))

    def _array(self, data: Data | None, dtype: DType, shape: Shape) -> Array:
        from . import packing

        if data is None:
            raise ValueError(f"{self!r} has no such data")
        content = bytearray()
        for chunk in data.chunks():
            content += chunk
        return packing.unpack(dtype, content, math.prod(shape)).reshape(shape)

    def _twin(self) -> Tensor:
        twin = Tensor(self.type, self.data, self.name)
        twin.scale_data = self.scale_data
        return twin

    def __repr__(self) -> str:
        return f"<Tensor {self.name or 'unnamed'}: {self.type}>"


def numbers(tensor: Tensor) -> tuple[Any, ...] | None:
    """The values of a small constant, flat; None if it is no constant."""
    if tensor.data is None:
        return None
    return elements.unpack(tensor.dtype.element, tensor.data.read(), tensor.type.size)


class Operator:
    """Operators share their `attributes`, so replace the mapping, and never change it."""

    __slots__ = ("attributes", "inputs", "kind", "origin", "outputs", "regions")

    def __init__(
        self,
        kind: OpKind,
        inputs: list[Tensor],
        outputs: list[Tensor],
        attributes: Attributes = NO_ATTRIBUTES,
        origin: int = NOWHERE,
        regions: Sequence[Block] = (),
    ) -> None:
        self.kind = kind
        self.inputs = inputs
        self.outputs = outputs
        self.attributes = attributes
        self.origin = origin
        self.regions = regions

    def __repr__(self) -> str:
        return f"<Operator {self.kind}: {self.inputs} -> {self.outputs}>"


class Block:
    """Operators in the order of execution: the whole graph, a branch, or a part of a loop."""

    __slots__ = ("inputs", "name", "operators", "origin", "outputs")

    def __init__(self, origin: int = NOWHERE, name: str | None = None) -> None:
        self.inputs: list[Tensor] = []
        self.operators: list[Operator] = []
        self.outputs: list[Tensor] = []
        self.origin = origin
        self.name = name

    def blocks(self) -> list[Block]:
        """This block and all inside it, each before those that it contains."""
        found = [self]
        for block in found:
            found += [region for op in block.operators if op.regions for region in op.regions]
        return found


class Graph:
    """A model. `variables` are by symbol, in the order of their declaration."""

    def __init__(self, main: Block | None = None, origins: Origins | None = None) -> None:
        self.main = main or Block()
        self.variables: dict[str, Tensor] = {}
        self.version: str | None = None  # of the file that it came from; saving never lowers it
        self.origins = origins or Origins()

    @property
    def inputs(self) -> list[Tensor]:
        return self.main.inputs

    @property
    def outputs(self) -> list[Tensor]:
        return self.main.outputs

    @property
    def operators(self) -> list[Operator]:
        """Those of the entry block. The others are in their `regions`."""
        return self.main.operators

    def walk(self) -> Iterator[Operator]:
        """Every operator, at any depth."""
        for block in self.main.blocks():
            yield from block.operators

    def __repr__(self) -> str:
        return f"<Graph {self.inputs} -> {self.outputs}>"


def copy_graph(graph: Graph) -> Graph:
    """One that the passes may change. Data and attributes, which nothing changes, are shared."""
    twins: dict[Tensor, Tensor] = {}

    def copied(tensors: Iterable[Tensor]) -> list[Tensor]:
        return [twins.get(t) or twins.setdefault(t, t._twin()) for t in tensors]

    blocks = {block: Block(block.origin, block.name) for block in graph.main.blocks()}
    for old, new in blocks.items():
        new.inputs, new.outputs = copied(old.inputs), copied(old.outputs)
        for op in old.operators:
            regions = [blocks[region] for region in op.regions]
            ends = copied(op.inputs), copied(op.outputs)
            new.operators.append(Operator(op.kind, *ends, op.attributes, op.origin, regions))
    twin = Graph(blocks[graph.main], graph.origins)
    twin.variables = dict(zip(graph.variables, copied(graph.variables.values()), strict=True))
    twin.version = graph.version
    return twin
