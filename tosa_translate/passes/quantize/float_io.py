"""Puts float inputs and outputs around an integer graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...build.rewriter import Rewriter
from ...ir.dtypes import F32, I32
from ...ir.graph import Graph, Tensor
from ...ir.packing import Array


def add_float_io(
    graph: Graph, inputs: Sequence[Tensor], outputs: Sequence[Tensor], gains: Mapping[Tensor, Array]
) -> None:
    """Gives the graph's inputs and outputs the types of these. An input may have `gains`."""
    with Rewriter(graph) as rewriter:
        rewriter.at(graph.main)
        pairs = zip(graph.outputs, outputs, strict=True)
        rewriter.set_outputs(graph.main, [_float_output(*pair, rewriter) for pair in pairs])
        pairs = zip(graph.inputs, inputs, strict=True)
        graph.main.inputs = [_float_input(new, old, gains.get(old), rewriter) for new, old in pairs]


def _float_input(integer: Tensor, like: Tensor, gains: Array | None, rewriter: Rewriter) -> Tensor:
    """A value outside the calibrated range saturates."""
    if integer.type == like.type:
        return integer
    known = rewriter.graph.quantization.pop(integer)
    real = Tensor(like.type, name=like.name)
    x = rewriter.at(rewriter.graph.main).cast(real, F32)
    x = x if gains is None else rewriter.mul(x, gains)
    zero_point = rewriter.scalar(known.zero_point, x, I32)
    low, high = integer.dtype.range
    attributes: dict[str, Any] = {"min_val": low, "max_val": high, "rounds_first": True}
    x = rewriter.create(
        "quantize", x, 1 / known.scale, zero_point, dtype=integer.dtype, **attributes
    )
    if gains is None:
        rewriter.graph.quantization[x] = known
    rewriter.replace_uses(integer, x)
    return real


def _float_output(integer: Tensor, like: Tensor, rewriter: Rewriter) -> Tensor:
    if integer.type == like.type:
        return integer
    known = rewriter.graph.quantization[integer]
    if integer.name == like.name:
        integer.name = None
    zero_point = rewriter.scalar(known.zero_point, integer, F32)
    real = rewriter.create("dequantize", integer, known.scale, zero_point, dtype=F32)
    return rewriter.cast(real, like.dtype)
