"""Measures how far arrays are from those that they should equal, over any number of samples."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..formats.ports import as_unsigned, shape_text
from ..ir.graph import Shape
from ..ir.packing import Array

_POINTS_PER_CHANNEL = 16


class Tolerance(NamedTuple):
    """A float may be off by `atol + rtol * |expected|`, and an integer by `atol`."""

    rtol: float = 1e-4
    atol: float = 1e-5


class Difference:
    """NaN equals NaN. Where only one side is NaN or infinite, the error is infinite."""

    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.count = self.mismatches = 0
        self.largest = 0.0
        self.where = ""  # of the largest error, with the two values
        self.wrong_shape = ""
        self._signal = self._noise = 0.0

    @property
    def matches(self) -> bool:
        return not (self.mismatches or self.wrong_shape)

    @property
    def snr(self) -> float:
        """The signal-to-noise ratio, in dB."""
        if not (self._noise or self.largest):
            return math.inf
        ratio = self._signal / self._noise if self._noise else math.inf
        return 10 * math.log10(ratio) if ratio > 0 else -math.inf

    def add(self, got: Array, expected: Array, sample: int | None = None) -> None:
        if got.shape != expected.shape:
            self.add_wrong_shape(got.shape, expected.shape)
            return
        if not got.size:
            return
        shape = got.shape
        got, expected = got.reshape(-1), expected.reshape(-1)
        if expected.dtype.kind == "u":
            got = as_unsigned(got)  # a file has no unsigned types
        elif got.dtype.kind == "u" and got.itemsize == expected.itemsize:
            expected = as_unsigned(expected)
        with np.errstate(all="ignore"):
            signal = expected.astype(np.float64)
            signal[~np.isfinite(signal)] = 0
            if {got.dtype.kind, expected.dtype.kind} <= set("biu"):
                errors, rtol = _integer_errors(got, expected), 0.0
            else:
                errors = _float_errors(got.astype(np.float64), expected.astype(np.float64))
                rtol = self.tolerance.rtol
            allowed = self.tolerance.atol + rtol * np.abs(signal)
            self._signal += float(signal @ signal)
            self._noise += float(errors @ errors)
        self.count += got.size
        self.mismatches += int(np.count_nonzero(errors > allowed))
        if errors[worst := int(errors.argmax())] > self.largest:
            self.largest = float(errors[worst])
            at = f"at {[int(index) for index in np.unravel_index(worst, shape)]}"
            of = "" if sample is None else f" of sample {sample}"
            self.where = f"{at}{of} ({number(got[worst])}, expected {number(expected[worst])})"

    def add_wrong_shape(self, got: Shape, expected: Shape) -> None:
        self.wrong_shape = f"its shape is {shape_text(got)}, expected {shape_text(expected)}"

    def __str__(self) -> str:
        if self.wrong_shape:
            return f"MISMATCH: {self.wrong_shape}"
        if not self.largest:
            return "matches exactly: largest error 0, SNR inf dB"
        verdict = f"MISMATCH in {self.mismatches} of {self.count}" if self.mismatches else "matches"
        return f"{verdict}: largest error {self.largest:.3g} {self.where}, SNR {self.snr:.1f} dB"


def number(value: np.generic) -> str:
    return str(value) if value.dtype.kind in "biu" else f"{float(value.item()):.8g}"


def _integer_errors(got: Array, expected: Array) -> Array:
    """Past 2^53, two different integers may be one float64."""
    errors: Array = np.abs(got.astype(np.float64) - expected.astype(np.float64))
    return np.where(got == expected, 0, np.maximum(errors, 1))


def _float_errors(got: Array, expected: Array) -> Array:
    errors: Array = np.abs(got - expected)
    if not np.isfinite(errors).all():
        errors[np.isnan(errors)] = np.inf
        errors[(got == expected) | (np.isnan(got) & np.isnan(expected))] = 0
    return errors


class LinearFit:
    """The scales and offsets that bring integers closest to real numbers, by least squares."""

    def __init__(self, channels: int = 1) -> None:
        self.channels = channels
        self._sums = np.zeros((5, channels))

    def fitted(self, integers: Array, reals: Array, channel: Array | int = 0) -> Array:
        """The real numbers for these integers, by all that it has seen, these included."""
        x, y = integers.astype(np.float64).reshape(-1), reals.astype(np.float64).reshape(-1)
        index = np.broadcast_to(channel, integers.shape).reshape(-1) % self.channels
        finite = np.isfinite(y)
        known, y = np.where(finite, x, 0), np.where(finite, y, 0)
        terms = finite, known, y, known**2, known * y
        self._sums += np.array([np.bincount(index, term, self.channels) for term in terms])
        _, mean_x, mean_y, mean_xx, mean_xy = self._sums / np.maximum(self._sums[0], 1)
        variance, covariance = mean_xx - mean_x**2, mean_xy - mean_x * mean_y
        scale = np.maximum(covariance, 0) / np.where(variance > 1e-9, variance, np.inf)
        offset = mean_y - scale * mean_x
        return np.asarray(scale[index] * x + offset[index]).reshape(integers.shape)


def fit_for(shape: Shape, points: int) -> LinearFit:
    """Quantizers rescale the channels of inner tensors. Each gets a line, if it has the points."""
    channels = shape[-1] if shape else 1
    return LinearFit(channels if points >= _POINTS_PER_CHANNEL * channels > 0 else 1)
