"""Runs graphs with numpy. This is the one place that knows what an operator computes."""

from .arrays import array_dtype
from .block_scaled import join_scales, real_values, split_scales
from .checks import MAX_TENSOR_BYTES, is_unpredictable
from .control import CustomFunctions
from .dispatch import evaluate
from .engine import Interpreter, Observer

__all__ = [
    "MAX_TENSOR_BYTES",
    "CustomFunctions",
    "Interpreter",
    "Observer",
    "array_dtype",
    "evaluate",
    "is_unpredictable",
    "join_scales",
    "real_values",
    "split_scales",
]
