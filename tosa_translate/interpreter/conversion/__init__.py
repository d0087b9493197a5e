"""Conversions between element types: casts and rescale."""

from . import casts, rescale

__all__ = ["casts", "rescale"]
