"""Scaled dot-product attention and rotary embeddings, over [batch, heads, positions, features]."""

from __future__ import annotations

import math

import numpy as np

from ...ops.context import need
from .layout import concat, repeat, split, split_evenly
from .matmul import matmul
from .reduction import reduce, softmax
from .value import Value, where


def split_heads(x: Value, heads: int) -> Value:
    """From [batch, positions, heads * features]."""
    return x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def join_heads(x: Value) -> Value:
    return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], -1)


def _for_each_head(x: Value, heads: int) -> Value:
    need(not heads % x.shape[1], "the queries' heads must be a multiple of the keys'")
    return repeat(x, 1, heads // x.shape[1])


def attention_scores(queries: Value, keys: Value, scale: float | None) -> Value:
    products = matmul(queries, _for_each_head(keys, queries.shape[1]).mT)
    products = products if products.dtype == np.float64 else products.astype(np.float32)
    return products * (scale or 1 / math.sqrt(queries.shape[-1]))


def masked_softmax(logits: Value, is_open: Value) -> Value:
    """`is_open` is false where a mask has made the logits -inf. A row of only those gives 0."""
    shares = softmax(logits, [-1])
    return where(reduce("max", is_open, [-1]), shares, 0)


def attend(shares: Value, values: Value) -> Value:
    return matmul(shares.astype(values.dtype), _for_each_head(values, shares.shape[1]))


def rotate(x: Value, cosines: Value, sines: Value, *, interleaved: bool) -> Value:
    """Turns as many pairs of features as there are angles. The others stay."""
    width = 2 * cosines.shape[-1]
    turned, rest = split(x, -1, [width, x.shape[-1] - width])
    if interleaved:
        pairs = turned.reshape(*x.shape[:-1], -1, 2)
        a, b = split_evenly(pairs, -1, 2)
        cosines, sines = cosines.unsqueeze(-1), sines.unsqueeze(-1)
    else:
        a, b = split_evenly(turned, -1, 2)
    result = concat([a * cosines - b * sines, a * sines + b * cosines], -1)
    return concat([result.reshape(*turned.shape), rest], -1)
