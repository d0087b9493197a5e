"""The in-memory IR. It is plain data, which the passes change in place."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, dropwhile
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..support import nesting
from ..support.data import Data
from ..support.diagnostics import NOWHERE, Origins, flag_with
from . import elements
from .dtypes import BLOCK_LENGTH, DTYPES, SCALE, SHAPE, DType
from .opkind import OpKind

if TYPE_CHECKING:
    from .packing import Array

DYNAMIC = -1
Shape = tuple[int, ...]
Attributes = Mapping[str, Any]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


def without_leading_ones(shape: Shape) -> Shape:
    return tuple(dropwhile(lambda size: size == 1, shape))


def shape_flag(key: object, shape: Shape | None) -> str:
    """For a hint: the --input-shape that gives each dynamic size of an input the value 1."""
    sizes = "SIZES" if shape is None else "x".join(str(abs(size)) for size in shape)
    return flag_with("--input-shape", f"{key}={sizes}")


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

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.type = TensorType(DTYPES.get(dtype, dtype), self.type.shape)

    @property
    def shape(self) -> Shape | None:
        """-1 is a dynamic size, and None an unknown rank."""
        return self.type.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self.type = TensorType(self.type.dtype, shape)

    @property
    def sizes(self) -> Shape:
        """The shape, for code that knows the rank."""
        return self.type.shape or ()

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    def numpy(self) -> "Array":
        """Reads a constant. Of a block-scaled one, this gives the values before scaling."""
        return self._array(self.data, self.dtype.element, self.shape or ())

    def scales(self) -> "Array":
        """Reads the scales of a block-scaled constant."""
        *outer, last = self.shape or (0,)
        return self._array(self.scale_data, SCALE, (*outer, last // BLOCK_LENGTH))

    def _array(self, data: Data | None, dtype: DType, shape: Shape) -> "Array":
        from . import packing

        if data is None:
            raise ValueError(f"{self!r} has no such data")
        content = bytearray()
        for chunk in data.chunks():
            content += chunk
        return packing.unpack(dtype, content, math.prod(shape)).reshape(shape)

    def _twin(self) -> "Tensor":
        twin = Tensor(self.type, self.data, self.name)
        twin.scale_data = self.scale_data
        return twin

    def __repr__(self) -> str:
        return f"<Tensor {self.name or 'unnamed'}: {self.type}>"


def nbytes(tensor: Tensor) -> int:
    """A dynamic size counts as 1."""
    return tensor.dtype.nbytes(abs(tensor.type.size))


def numbers(tensor: Tensor) -> tuple[Any, ...] | None:
    """The values of a small constant, flat; None if it is no constant."""
    if tensor.data is None:
        return None
    dtype, shape = tensor.type
    return elements.unpack(dtype.element, tensor.data.read(), math.prod(shape or ()))


class Operator:
    """One operation. `origin` is a number by which `Graph.origins` knows its place in the input.

    In a graph from `load`, each operator has its own `attributes`. Inside a translation they are
    shared, so a pass replaces the mapping and never changes it (see `AttributeCache`).
    """

    __slots__ = ("_location", "attributes", "inputs", "kind", "origin", "outputs", "regions")
    _location: str | None

    def __init__(
        self,
        kind: OpKind,
        inputs: list[Tensor],
        outputs: list[Tensor],
        attributes: Attributes = NO_ATTRIBUTES,
        origin: int = NOWHERE,
        regions: Sequence["Block"] = (),
    ) -> None:
        self.kind = kind
        self.inputs = inputs
        self.outputs = outputs
        self.attributes = attributes
        self.origin = origin
        self.regions = regions

    @property
    def location(self) -> str | None:
        """Where the exporter says that it comes from, as a .tosa file stores that."""
        return getattr(self, "_location", None)

    def clone(self, twins: dict[Tensor, Tensor]) -> "Operator":
        """A copy with new results and regions. `twins` maps old tensors to new, and grows."""

        def define(tensors: list[Tensor]) -> list[Tensor]:
            twins.update((tensor, tensor._twin()) for tensor in tensors)
            return [twins[tensor] for tensor in tensors]

        def copy(op: Operator, into: list[Operator]) -> nesting.Task:
            regions = [Block(region.origin) for region in op.regions]
            for old, new in zip(op.regions, regions, strict=True):
                new.inputs = define(old.inputs)
                yield from (copy(inner, new.operators) for inner in old.operators)
                new.outputs = [twins.get(tensor, tensor) for tensor in old.outputs]
            inputs = [twins.get(tensor, tensor) for tensor in op.inputs]
            outputs = define(op.outputs)
            into.append(Operator(op.kind, inputs, outputs, op.attributes, op.origin, regions))

        made: list[Operator] = []
        nesting.run(copy(self, made))
        return made[0]

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = dict(self.attributes)  # a read-only mapping cannot be pickled
        fields = self.kind, self.inputs, self.outputs, attributes, self.origin, self.regions
        return Operator, fields, (None, {"_location": self.location})

    def __repr__(self) -> str:
        return f"<Operator {self.kind}: {self.inputs} -> {self.outputs}>"


def data_operands(op: Operator) -> list[Tensor]:
    """Its operands without the parameters: shapes, zero points, shifts and tables."""
    return op.inputs[: len(op.inputs) - len(op.kind.constant_inputs)]


def has_floats(op: Operator) -> bool:
    return any(tensor.dtype.floating for tensor in op.inputs + op.outputs)


def either_order(op: Operator) -> list[tuple[Tensor, Tensor]]:
    """Its first two operands as they are, and swapped too if it is commutative."""
    first, second = op.inputs[:2]
    return [(first, second), (second, first)] if op.kind.traits.commutative else [(first, second)]


def with_constant(op: Operator) -> tuple[Tensor, Tensor] | None:
    """The varying and the constant operand of a binary operator that has one of each."""
    first, second = op.inputs[:2]
    if first.is_constant == second.is_constant:
        return None
    return (second, first) if first.is_constant else (first, second)


class Block:
    """Operators in the order of execution: the whole graph, a branch, or a part of a loop."""

    __slots__ = ("inputs", "name", "operators", "origin", "outputs")

    def __init__(self, origin: int = NOWHERE, name: str | None = None) -> None:
        self.inputs: list[Tensor] = []
        self.operators: list[Operator] = []
        self.outputs: list[Tensor] = []
        self.origin = origin
        self.name = name

    def blocks(self) -> list["Block"]:
        """This block and all inside it, each before those that it contains."""
        found = [self]
        for block in found:
            found += [region for op in block.operators if op.regions for region in op.regions]
        return found

    def own_tensors(self) -> list[Tensor]:
        """Its inputs, and the results of its operators."""
        return self.inputs + [tensor for op in self.operators for tensor in op.outputs]

    def tensors(self) -> list[Tensor]:
        """Every tensor that it or a block inside it defines: the inputs, and then the results."""
        blocks, results = [self], list[Tensor]()
        for block in blocks:  # as `blocks` does, but in the same pass
            for op in block.operators:
                results += op.outputs
                if op.regions:
                    blocks += op.regions
        return [tensor for block in blocks for tensor in block.inputs] + results

    def kinds(self) -> set[OpKind]:
        """Those of the operators in it and in the blocks inside it."""
        blocks, kinds = [self], set[OpKind]()
        for block in blocks:
            for op in block.operators:
                kinds.add(op.kind)
                if op.regions:
                    blocks += op.regions
        return kinds


class Quantization(NamedTuple):
    """An integer `q` of the tensor stands for the real number `scale * (q - zero_point)`."""

    scale: float
    zero_point: int
    is_unsigned: bool = False  # `q` is the tensor's bits read as an unsigned number


class State(NamedTuple):
    """A variable that has become an input and an output."""

    name: str
    initial: Tensor  # a constant


class Feedback(NamedTuple):
    """An output of the model's own that the application copies to an input, by their positions."""

    input: int
    output: int
    initial: int = 0  # every element of the input, before the first run


IoPosition = tuple[str, int]
"""An input or an output by its position, which outlasts rewriting: ("input", 0)."""


class Graph:
    """A model. `variables` are by symbol, in the order of their declaration."""

    def __init__(self, main: Block | None = None, origins: Origins | None = None) -> None:
        self.main = main or Block()
        self.variables: dict[str, Tensor] = {}
        self.version: str | None = None  # of the file that it came from; saving never lowers it
        self.origins = origins or Origins()
        self.quantization: dict[Tensor, Quantization] = {}  # where known; no .tosa file holds it
        self.state: list[State] = []  # of the last inputs and outputs, in order; nor this
        self.feedback: list[Feedback] = []  # nor this
        self.unsigned_io: frozenset[IoPosition] = frozenset()  # their types were unsigned; nor this
        self.channels_last: frozenset[IoPosition] = frozenset()  # the model's were NCHW; nor this
        self.bool_io: frozenset[IoPosition] = frozenset()  # they are held as i8; nor this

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
        return chain.from_iterable(block.operators for block in self.main.blocks())

    def __repr__(self) -> str:
        return f"<Graph {self.inputs} -> {self.outputs}>"


def inputs_and_outputs(graph: Graph) -> Iterator[tuple[IoPosition, Tensor]]:
    for side, tensors in ("input", graph.inputs), ("output", graph.outputs):
        yield from (((side, index), tensor) for index, tensor in enumerate(tensors))


def is_unsigned_io(graph: Graph, position: IoPosition, tensor: Tensor) -> bool:
    """Whether the bits of an input or an output are read without a sign."""
    if known := graph.quantization.get(tensor):
        return known.is_unsigned
    return position in graph.unsigned_io and tensor.dtype.is_integer


def copy_graph(graph: Graph) -> Graph:
    """A copy that the passes may change. It shares the data and the attribute mappings."""
    twins: dict[Tensor, Tensor] = {}

    def copied(tensors: Iterable[Tensor]) -> list[Tensor]:
        return [twins.get(t) or twins.setdefault(t, t._twin()) for t in tensors]

    blocks = {block: Block(block.origin, block.name) for block in graph.main.blocks()}
    for old, new in blocks.items():
        new.inputs, new.outputs = copied(old.inputs), copied(old.outputs)
        for op in old.operators:
            regions = [blocks[region] for region in op.regions]
            inputs, outputs = copied(op.inputs), copied(op.outputs)
            twin_op = Operator(op.kind, inputs, outputs, op.attributes, op.origin, regions)
            new.operators.append(twin_op)
    twin = Graph(blocks[graph.main], graph.origins)
    twin.variables = dict(zip(graph.variables, copied(graph.variables.values()), strict=True))
    twin.version, twin.state = graph.version, list(graph.state)
    twin.feedback, twin.unsigned_io = list(graph.feedback), graph.unsigned_io
    twin.channels_last, twin.bool_io = graph.channels_last, graph.bool_io
    twin.quantization = {twins[t]: q for t, q in graph.quantization.items() if t in twins}
    return twin
