"""The layers that ONNX Runtime's optimizer fuses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....ops.context import need
from ...nodes import Ints
from ...tracing import real_functions as real
from ...tracing.attention import attend, attention_scores, join_heads, split_heads
from ...tracing.elementwise import clip
from ...tracing.indexing import take
from ...tracing.layout import arange, concat, split, stack
from ...tracing.matmul import matmul as product_of
from ...tracing.reduction import reduce, softmax
from ...tracing.value import Value, where
from . import matmul, reduction, transformers, window
from .recurrent_layers import activation_named

# Fused layers


def _activated(x: Value, activation: str, parameters: Sequence[float]) -> Value:
    if activation == "Clip":
        return clip(x, *parameters)
    alphas, betas = list(parameters[:1]), list(parameters[1:])
    return activation_named(activation, alphas, betas)(x) if activation else x


def FusedConv(
    X: Value,
    W: Value,
    B: Value | None = None,
    Z: Value | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **attributes: Any,
) -> Value:
    result = plus(window.Conv(X, W, B, **attributes), Z)
    return _activated(result, activation, activation_params)


def FusedGemm(
    A: Value,
    B: Value,
    C: Value | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    **attributes: Any,
) -> Value:
    parameters = [each for each in (activation_alpha, activation_beta) if each is not None]
    return _activated(matmul.Gemm(A, B, C, **attributes), activation, parameters)


def FusedMatMul(
    A: Value,
    B: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    def arranged(x: Value, batch: int, matrix: int) -> Value:
        x = x.moveaxis(0, -2) if batch else x
        return x.mT if matrix and x.ndim > 1 else x

    result = product_of(arranged(A, transBatchA, transA), arranged(B, transBatchB, transB))
    return result if alpha == 1 else result * alpha


def Gelu(X: Value) -> Value:
    return real.gelu(X)


def BiasGelu(A: Value, B: Value) -> Value:
    return real.gelu(A + B)


def FastGelu(X: Value, bias: Value | None = None) -> Value:
    return real.gelu(plus(X, bias), by_tanh=True)


def QuickGelu(X: Value, *, alpha: float = 1.702) -> Value:
    return real.swish(X, alpha)


def plus(x: Value, other: Value | None) -> Value:
    return x if other is None else x + other


# Transformers


def SkipLayerNormalization(
    input: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Value, ...]:
    total = plus(input + skip, bias)
    return *reduction.LayerNormalization(total, gamma, beta, epsilon=epsilon, outputs=3), total


def SkipSimplifiedLayerNormalization(
    input: Value, skip: Value, gamma: Value, bias: Value | None = None, *, epsilon: float = 1e-12
) -> tuple[Value | None, ...]:
    total = plus(input + skip, bias)
    return reduction.RMSNormalization(total, gamma, epsilon=epsilon), None, None, total


def EmbedLayerNormalization(
    input_ids: Value,
    segment_ids: Value | None = None,
    word_embedding: Value | None = None,
    position_embedding: Value | None = None,
    segment_embedding: Value | None = None,
    gamma: Value | None = None,
    beta: Value | None = None,
    mask: Value | None = None,
    position_ids: Value | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[Value, ...]:
    if word_embedding is None or position_embedding is None or gamma is None:
        raise TypeError("it lacks an embedding or its scale")
    positions = arange(input_ids.shape[1]) if position_ids is None else position_ids
    total = take(word_embedding, input_ids, 0) + take(position_embedding, positions, 0)
    if segment_ids is not None and segment_embedding is not None:
        total = total + take(segment_embedding, segment_ids, 0)
    is_used = Value.full(input_ids.shape, False, bool) if mask is None else mask.equals(1)
    lengths = reduce("sum", is_used.astype(np.int32), [1]).squeeze(1)
    return *reduction.LayerNormalization(total, gamma, beta, epsilon=epsilon), lengths, total


def _attention(
    queries: Value,
    keys: Value,
    values: Value,
    mask: Value | None,
    bias: Value | None,
    *,
    scale: float | None = None,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
) -> Value:
    """A mask has each sequence's length, or a number for each key that is 0 where it is masked."""
    logits, batch = plus(attention_scores(queries, keys, scale), bias), queries.shape[0]
    rows, columns = arange(queries.shape[2]).unsqueeze(1), arange(keys.shape[2])
    if mask is not None:
        need(mask.ndim in (2, 3) or mask.shape == (batch,), "such a mask is not supported")
        keep = columns < mask.unsqueeze(1) if mask.ndim == 1 else mask > 0
        keep = keep.reshape(batch, 1, -1, columns.size)
        logits = logits + where(keep, logits.like(0), mask_filter_value)
    if unidirectional:
        logits = where(columns <= rows + (columns.size - rows.size), logits, -np.inf)
    return join_heads(attend(softmax(logits, [-1]), values))


def Attention(
    input: Value,
    weights: Value,
    bias: Value | None = None,
    mask_index: Value | None = None,
    past: Value | None = None,
    attention_bias: Value | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Ints = (),
    do_rotary: int = 0,
    past_present_share_buffer: int = 0,
    **attributes: Any,
) -> tuple[Value, Value | None]:
    need(
        not (do_rotary or past_present_share_buffer),
        "do_rotary and a shared buffer are not supported",
    )
    sizes = qkv_hidden_sizes or [weights.shape[1] // 3] * 3
    parts = split(plus(product_of(input, weights), bias), 2, sizes)
    queries, keys, values = (split_heads(part, num_heads) for part in parts)
    if past is not None:
        keys, values = concat([past.at(0, 0), keys], 2), concat([past.at(0, 1), values], 2)
    present = stack([keys, values], 0) if keys.shape == values.shape else None
    return _attention(queries, keys, values, mask_index, attention_bias, **attributes), present


def MultiHeadAttention(
    query: Value,
    key: Value,
    value: Value,
    bias: Value | None = None,
    key_padding_mask: Value | None = None,
    attention_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    *,
    num_heads: int,
    **attributes: Any,
) -> tuple[Value, ...]:
    parts = [query, key, value]
    if bias is not None:
        need(key.ndim == 3, "a bias with keys that have their heads is not supported")
        parts = list(map(Value.__add__, parts, split(bias, 0, [part.shape[2] for part in parts])))
    queries, keys, values = (
        split_heads(part, num_heads) if part.ndim == 3 else part for part in parts
    )
    if past_key is not None and past_value is not None:
        keys, values = concat([past_key, keys], 2), concat([past_value, values], 2)
    result = _attention(queries, keys, values, key_padding_mask, attention_bias, **attributes)
    return result, keys, values


def RotaryEmbedding(
    input: Value,
    position_ids: Value,
    cos_cache: Value,
    sin_cache: Value,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Value:
    need(scale == 1, "a scale is not supported")
    if position_ids.size == 1:  # the first of them
        position_ids = position_ids.astype(np.int32).reshape(1, 1) + arange(input.shape[-2])
    return transformers.RotaryEmbedding(
        *(input, cos_cache, sin_cache, position_ids),
        interleaved=interleaved,
        num_heads=num_heads or input.shape[-1] // (2 * cos_cache.shape[1]),
        rotary_embedding_dim=rotary_embedding_dim,
    )
