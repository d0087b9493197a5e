"""Finds the operators that quantize a graph's inputs and dequantize its outputs.

Operators that only rearrange elements may stand anywhere among them. This imports no numpy.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..ir import elements
from ..ir.dtypes import F32, I8, I16
from ..ir.graph import Graph, Operator, Tensor
from ..ir.uses import Uses
from .qdq import Chain, dequantize_chain, quantize_chain

_REARRANGING = ("identity", "reshape", "reverse", "slice", "tile", "transpose")


class Conversion(NamedTuple):
    chain: Chain
    operators: list[Operator]  # from its end to its start

    @property
    def rearrangements(self) -> list[Operator]:
        """In the order of execution."""
        return [op for op in reversed(self.operators) if op.kind in _REARRANGING]


class _PastRearrangements(Mapping[Tensor, Operator]):
    """For each tensor, the operator that computed its elements."""

    def __init__(self, uses: Uses) -> None:
        self.producers = uses.producer

    def source(self, tensor: Tensor) -> Tensor:
        while (op := self.producers.get(tensor)) and op.kind in _REARRANGING:
            tensor = op.inputs[0]
        return tensor

    def __getitem__(self, tensor: Tensor) -> Operator:
        return self.producers[self.source(tensor)]

    def __iter__(self) -> Iterator[Tensor]:
        return filter(self.__contains__, self.producers)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _operators(
    end: Tensor, start: Tensor, uses: Uses, but: Operator | None = None
) -> list[Operator]:
    """Those on the ways back from `end` to `start`."""
    found: list[Operator] = []
    pending = [end]
    for tensor in pending:
        op = uses.producer.get(tensor)
        if op and op is not but and not (tensor is start or tensor.is_constant or op in found):
            found.append(op)
            pending += op.inputs
    return found


def _conversion(chain: Chain, end: Tensor, start: Tensor, uses: Uses) -> Conversion | None:
    least, most = chain.integer.dtype.range
    if chain.integer.dtype not in (I8, I16) or not least <= chain.quantization.zero_point <= most:
        return None
    conversion = Conversion(chain, _operators(end, start, uses))
    for op in conversion.rearrangements:
        if any(start in other.inputs for other in _operators(end, start, uses, but=op)):
            return None  # it rearranges only one of the rounding's operands
    return conversion


def dequantized_outputs(graph: Graph, uses: Uses) -> dict[Tensor, Conversion]:
    producers, found = _PastRearrangements(uses), {}
    for tensor in graph.outputs:
        chain = dequantize_chain(tensor, producers)
        if chain and (conversion := _conversion(chain, tensor, chain.integer, uses)):
            found[tensor] = conversion
    return found


def quantized_inputs(graph: Graph, uses: Uses) -> dict[Tensor, list[Conversion]]:
    """The inputs that are used for nothing but to be quantized, and all in one way."""
    producers = _PastRearrangements(uses)
    found: dict[Tensor, list[Conversion]] = {t: [] for t in graph.inputs if t.dtype.floating}
    for op in graph.operators if found else ():
        chain = quantize_chain(op.outputs[0], producers) if op.kind == "cast" else None
        if chain and (start := producers.source(chain.real)) in found:
            # The graph has the reciprocal of the exporter's scale, which was an f32 itself.
            (scale,) = elements.unpack(F32, elements.pack(F32, [chain.quantization.scale]), 1)
            chain = chain._replace(quantization=chain.quantization._replace(scale=scale))
            if conversion := _conversion(chain, chain.integer, start, uses):
                found[start].append(conversion)
    return {start: these for start, these in found.items() if _are_all_uses(start, these, uses)}


def _are_all_uses(start: Tensor, conversions: list[Conversion], uses: Uses) -> bool:
    chains = [conversion.chain for conversion in conversions]
    if len({(chain.quantization, chain.integer.dtype) for chain in chains}) != 1:
        return False
    operators = {op for conversion in conversions for op in conversion.operators}
    inside = {op.outputs[0] for op in operators} - {chain.integer for chain in chains}
    return all(operators.issuperset(uses.users[tensor]) for tensor in (start, *inside))
