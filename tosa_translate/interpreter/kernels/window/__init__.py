"""Operators that slide a window: convolutions, pools and resize."""

from . import convolution, pooling, resize

__all__ = ["convolution", "pooling", "resize"]
