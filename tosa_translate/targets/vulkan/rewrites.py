"""The exact rewrites for the ML SDK for Vulkan."""

from __future__ import annotations

from ...build.rewriter import Rewriter
from ...ir.dtypes import BOOL, F32, I4, I48, RELEASE
from ...ir.graph import Tensor
from ..consumer import Rewrites
from .canonicalizer import lost_outputs, wrong_folds


def _copy(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    """x = maximum(x, x) or bitwise_or(x, x), which the converter does not fold"""
    dtype = tensor.dtype
    if dtype.floating and dtype.bits <= 8:
        return rewriter.cast(_copy(rewriter.create("cast", tensor, dtype=F32), rewriter), dtype)
    kind = "maximum" if dtype.floating else "logical_or" if dtype is BOOL else "bitwise_or"
    return rewriter.create(kind, tensor, tensor)


def prevent_wrong_folds(rewriter: Rewriter) -> None:
    for op, index, _ in list(wrong_folds(rewriter.graph)):
        x = op.inputs[index or 0]
        rewriter.at(op)
        if index is None:  # a clamp from -inf to inf
            least = op.attributes["min_val"]
            rewriter.replace(op, rewriter.create("maximum", x, least, nan_mode="IGNORE"))
        else:
            rewriter.update(op, [*op.inputs[:index], _copy(x, rewriter), *op.inputs[index + 1 :]])


def copy_lost_outputs(rewriter: Rewriter) -> None:
    graph = rewriter.graph
    outputs = list(graph.outputs)
    for index in lost_outputs(graph):
        source = old = outputs[index]
        if identity := rewriter.producer(source, "identity"):
            source = identity.inputs[0]
        if old.dtype not in (I4, I48) and old.dtype.since == RELEASE:
            outputs[index] = _copy(source, rewriter.at(graph.main))
            if old in graph.quantization:
                graph.quantization[outputs[index]] = graph.quantization[old]
    if outputs != graph.outputs:
        rewriter.set_outputs(graph.main, outputs)


REWRITES = Rewrites(last=[prevent_wrong_folds, copy_lost_outputs])
