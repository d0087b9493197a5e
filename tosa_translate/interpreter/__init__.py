"""Runs graphs with numpy. This is the one place that knows what an operator computes."""

from .block_scaled import join_scales, real_values, split_scales
from .checks import MAX_TENSOR_BYTES, is_unpredictable
from .dispatch import evaluate
from .engine import Interpreter, Observer
from .kernels.control import CustomFunctions
from .storage import array_dtype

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
