"""Puts float inputs and outputs around an integer graph."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir.dtypes import F32, I32
from ...ir.graph import Graph, Tensor
from ..rewriter import Rewriter


def add_float_ends(graph: Graph, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    """Gives the graph's ports the types of these."""
    with Rewriter(graph) as rewriter:
        rewriter.at(graph.main)
        pairs = zip(graph.outputs, outputs, strict=True)
        results = [_dequantized(port, like, rewriter) for port, like in pairs]
        rewriter.set_outputs(graph.main, results)
        pairs = zip(graph.inputs, inputs, strict=True)
        graph.main.inputs = [_float_input(port, like, rewriter) for port, like in pairs]


def _float_input(port: Tensor, like: Tensor, rewriter: Rewriter) -> Tensor:
    """The clamp makes a value outside the calibrated range saturate."""
    if port.type == like.type:
        return port
    rewriter.at(rewriter.graph.main)
    known = rewriter.graph.quantization.pop(port)
    x = real = Tensor(like.type, name=like.name)
    if x.dtype is not F32:
        x = rewriter.create("cast", [x], F32)
    low, high = (float(limit - known.zero_point) for limit in port.dtype.range)
    x = rewriter.create("mul", [x, rewriter.scalar(1 / known.scale, x)])
    x = rewriter.create("clamp", [x], min_val=low, max_val=high)
    if known.zero_point:
        x = rewriter.create("cast", [x], I32)
        x = rewriter.create("add", [x, rewriter.scalar(known.zero_point, x)])
    x = rewriter.create("cast", [x], port.dtype)
    rewriter.graph.quantization[x] = known
    rewriter.replace_uses(port, x)
    return real


def _dequantized(port: Tensor, like: Tensor, rewriter: Rewriter) -> Tensor:
    if port.type == like.type:
        return port
    known = rewriter.graph.quantization[port]
    if port.name == like.name:
        port.name = None
    x = rewriter.create("cast", [port], F32)
    if known.zero_point:
        x = rewriter.create("sub", [x, rewriter.scalar(known.zero_point, x)])
    x = rewriter.create("mul", [x, rewriter.scalar(known.scale, x)])
    return x if like.dtype is F32 else rewriter.create("cast", [x], like.dtype)
