"""Conversions between element types: casts and rescale."""

from . import cast, rescale

__all__ = ["cast", "rescale"]
