"""Attention, and rotary position embeddings."""

from __future__ import annotations

import math

import numpy as np

from ...tracing.attention import (
    attend,
    attention_scores,
    join_heads,
    masked_softmax,
    rotate,
    split_heads,
)
from ...tracing.indexing import take
from ...tracing.layout import arange, concat, pad
from ...tracing.value import Value, where
from ..signatures import in_own_type


@in_own_type
def Attention(
    Q: Value,
    K: Value,
    V: Value,
    attn_mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    nonpad_kv_seqlen: Value | None = None,
    *,
    is_causal: int = 0,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 0,
    qk_matmul_output_mode: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> tuple[Value, ...]:
    queries = split_heads(Q, q_num_heads) if Q.ndim == 3 else Q
    keys, values = (split_heads(x, kv_num_heads) if x.ndim == 3 else x for x in (K, V))
    if past_key is not None and past_value is not None:
        keys, values = concat([past_key, keys], 2), concat([past_value, values], 2)
    scores = attention_scores(queries, keys, scale)
    logits = capped = (scores / softcap).apply("tanh") * softcap if softcap > 0 else scores

    rows, columns = arange(queries.shape[2]).unsqueeze(1), arange(keys.shape[2])
    keep = Value.full([1], True, bool)
    if nonpad_kv_seqlen is not None:
        lengths = nonpad_kv_seqlen.astype(np.int32).reshape(-1, 1, 1, 1)
        rows, keep = rows + (lengths - rows.size), columns < lengths
    elif past_key is not None:
        rows = rows + past_key.shape[2]
    if is_causal or right_window_size >= 0:
        keep = keep & (columns <= rows + (0 if is_causal else right_window_size))
    if left_window_size >= 0:
        keep = keep & (columns >= rows - left_window_size)
    is_open = keep
    if attn_mask is not None:
        missing = {-1: (0, columns.size - attn_mask.shape[-1])}
        if attn_mask.dtype == bool:
            given = pad(attn_mask, missing, False)
            is_open = keep = given if keep.number else keep & given
        else:
            bias = pad(attn_mask.astype(logits.dtype), missing, -math.inf)
            logits, is_open = logits + bias, keep & (bias > -math.inf)
    logits = where(keep, logits, -math.inf)
    shares = masked_softmax(logits, is_open)
    result = attend(shares, values)
    stage = [scores, capped, logits, shares][qk_matmul_output_mode].astype(Q.dtype)
    return join_heads(result) if Q.ndim == 3 else result, keys, values, stage


def RotaryEmbedding(
    X: Value,
    cos_cache: Value,
    sin_cache: Value,
    position_ids: Value | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Value:
    x = X.reshape(*X.shape[:2], num_heads, -1) if X.ndim == 3 else X
    pairs, caches = (rotary_embedding_dim or x.shape[3]) // 2, [cos_cache, sin_cache]
    if position_ids is not None:
        caches = [take(cache, position_ids, 0) for cache in caches]
    cosines, sines = (
        cache.slice(-1, 0, pairs).unsqueeze(2 if X.ndim == 3 else 1) for cache in caches
    )
    return rotate(x, cosines, sines, interleaved=bool(interleaved)).reshape(*X.shape)
