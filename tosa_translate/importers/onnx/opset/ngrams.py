"""Features of sequences of tokens."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....ops.context import need
from ...nodes import Ints
from ...tracing.indexing import take
from ...tracing.layout import concat, counted, stack
from ...tracing.reduction import reduce
from ...tracing.tracer import tracer
from ...tracing.value import Value
from ...tracing.window import Slide, window_elements


def TfIdfVectorizer(
    X: Value,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints,
    weights: Sequence[float] = (),
) -> Value:
    need(mode in ("TF", "IDF", "TFIDF"), "its mode must be TF, IDF or TFIDF")
    rows, first = X.astype(np.int64).reshape(-1, X.shape[-1]), 0
    parts, columns = list[Value](), list[int]()
    for length, pool in enumerate(np.split(np.array(pool_int64s), ngram_counts[1:]), 1):
        grams = Value.of(pool, np.int64).reshape(len(pool) // length, 1, length)
        own, first = slice(first, first + grams.shape[0]), first + grams.shape[0]
        if not (grams.size and min_gram_length <= length <= max_gram_length):
            continue
        widest = 1 if length == 1 else min(max_skip_count + 1, (rows.shape[1] - 1) // (length - 1))
        counts = Value.full((rows.shape[0], grams.shape[0]), 0, np.float32)
        for skipped in tracer().steps(widest):
            counts = counts + _occurrences(rows, grams, Slide(length, dilation=skipped + 1))
        counts = counts.minimum(1) if mode == "IDF" else counts
        parts.append(counts * np.array(weights[own]) if weights and mode != "TF" else counts)
        columns += ngram_indexes[own]
    sources = np.full_like(counted(max(ngram_indexes) + 1), -1)  # the last is a column of zeros
    sources[columns] = range(len(columns))
    zeros = Value.full((rows.shape[0], 1), 0, np.float32)
    return take(concat([*parts, zeros], 1), sources, 1).reshape(*X.shape[:-1], -1)


def _occurrences(rows: Value, grams: Value, slide: Slide) -> Value:
    """[rows, grams]"""
    windows = stack(list(window_elements(rows, {1: slide}, 0)), 2)
    matches = reduce("min", windows.unsqueeze(1).equals(grams), [3]).squeeze(3)
    return reduce("sum", matches.astype(np.float32), [2]).squeeze(2)
