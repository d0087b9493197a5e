"""Measures how far arrays are from those that they should equal, over any number of samples."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..formats.ports import Port, as_unsigned, shape_text
from ..ir.graph import Graph, Shape
from ..ir.packing import Array
from ..ir.uses import sigmoid_outputs

_POINTS_PER_CHANNEL = 16
_ROW_ITEMS = 128

_SHARE_OF_SIZE = 1e-4
"""The default `atol`, in sizes of the values. It passes ten times the noise that 100 dB is."""
_LEAST_SIGMOID_SIZE = 4e-3
"""ONNX Runtime computes a sigmoid around 1/2, so near 0 it is off by 2e-7."""
_FEWEST_FOR_SIZE = 8
_MOST_FOR_MEDIAN = 1024
_MOST_ABOVE_MEDIAN = 30


class Tolerance(NamedTuple):
    """A float may be off by `atol + rtol * |expected|`, and an integer by `atol`."""

    rtol: float = 1e-4
    atol: float | None = None  # for floats it then follows the size of the values
    least_size: float = 0.0

    def for_outputs(self, graph: Graph, ports: Sequence[Port]) -> list[Tolerance]:
        sigmoids, wider = sigmoid_outputs(graph), self._replace(least_size=_LEAST_SIGMOID_SIZE)
        return [wider if port.tensor in sigmoids else self for port in ports]


class Row(NamedTuple):
    got: Array
    expected: Array
    sample: int | None


def batches(rows: Iterable[Row]) -> Iterator[tuple[Array, Array, list[int | None]]]:
    """Stacks the rows that have the same shapes and types, for `Difference.add`."""
    for _, group in itertools.groupby(rows, lambda row: (row[0].shape, row[1].shape, row[1].dtype)):
        got, expected, samples = zip(*group, strict=True)
        if len(samples) == 1:  # it may be large, so it is not copied
            yield got[0][None], expected[0][None], list(samples)
        else:
            yield np.array(got), np.array(expected), list(samples)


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

    def add(self, got: Array, expected: Array, samples: Sequence[int | None]) -> None:
        """The arrays have a leading axis for the `samples`."""
        shape, wanted = got.shape[1:], expected.shape[1:]
        if shape != wanted:
            self.wrong_shape = f"its shape is {shape_text(shape)}, expected {shape_text(wanted)}"
        if shape != wanted or not got.size:
            return
        got, expected = got.reshape(len(samples), -1), expected.reshape(len(samples), -1)
        if expected.dtype.kind == "u":
            got = as_unsigned(got)  # a file has no unsigned types
        elif got.dtype.kind == "u" and got.itemsize == expected.itemsize:
            expected = as_unsigned(expected)
        with np.errstate(all="ignore"):
            errors = self._measure(got, expected)
        self.count += got.size
        row, column = worst = divmod(int(errors.argmax()), errors.shape[1])
        if errors[worst] > self.largest:
            self.largest = float(errors[worst])
            at = f"at {[int(index) for index in np.unravel_index(column, shape)]}"
            of = "" if samples[row] is None else f" of sample {samples[row]}"
            self.where = f"{at}{of} ({number(got[worst])}, expected {number(expected[worst])})"

    def _measure(self, got: Array, expected: Array) -> Array:
        """Gives the errors."""
        rtol, atol, least_size = self.tolerance
        reals = expected.astype(np.float64, copy=False)
        magnitudes = np.abs(reals)
        if not math.isfinite(signal := float(np.vdot(magnitudes, magnitudes))):
            magnitudes[~np.isfinite(magnitudes)] = 0
            signal = float(np.vdot(magnitudes, magnitudes))
        allowed: Array | float
        if {got.dtype.kind, expected.dtype.kind} <= set("biu"):
            errors, allowed = _integer_errors(got, expected), atol or 0
        else:
            errors = float_errors(got.astype(np.float64, copy=False), reals)
            allowed = rtol * magnitudes + (atol or 0)
            if atol is None:
                allowed += min(rtol, _SHARE_OF_SIZE) * _sizes(magnitudes, errors).clip(least_size)
        self._signal += signal
        self._noise += float(np.vdot(errors, errors))
        self.mismatches += int(np.count_nonzero(errors > allowed))
        return errors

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


def float_errors(got: Array, expected: Array) -> Array:
    errors: Array = np.abs(got - expected)
    if not np.isfinite(errors.sum()):
        errors[np.isnan(errors)] = np.inf
        errors[(got == expected) | (np.isnan(got) & np.isnan(expected))] = 0
    return errors


def _sizes(magnitudes: Array, errors: Array) -> Array:
    """Of each sample's values, as a column: rounding errors grow with these.

    Up to 1 it is the greatest. Above, it is the root mean square of those that differ, and bounded
    by their median, so that a mask's -1e9 or a few large values hide no errors in the others.
    """
    if magnitudes.shape[1] < _FEWEST_FOR_SIZE:  # one value may be near 0 by chance
        magnitudes, errors = magnitudes.reshape(1, -1), errors.reshape(1, -1)
    peaks: Array = magnitudes.max(1, keepdims=True)
    if peaks.max() <= 1:
        return peaks
    differing = np.where(errors > 0, magnitudes, 0)
    squares = np.einsum("sv,sv->s", differing, differing)
    mean_squares = squares / np.maximum((differing > 0).sum(1), 1)
    some = np.sort(differing[:, :: differing.shape[1] // _MOST_FOR_MEDIAN | 1], axis=1)
    middle = some.shape[1] - 1 - (some > 0).sum(1) // 2
    medians = some[np.arange(len(some)), middle]
    sizes = np.minimum(np.sqrt(mean_squares), _MOST_ABOVE_MEDIAN * medians)
    return np.asarray(np.maximum(np.minimum(peaks, 1), sizes[:, None]))


def needs_fit(got: Array, expected: Array) -> bool:
    """Whether integers of no known scale meet real numbers."""
    return sorted([got.dtype.kind, expected.dtype.kind]) in (["f", "i"], ["f", "u"])


def channels_to_fit(shape: Shape, points: int) -> int:
    """Quantizers rescale the channels of inner tensors. Each gets a line, if it has the points."""
    channels = shape[-1] if shape else 1
    return channels if points >= _POINTS_PER_CHANNEL * channels > 0 else 1


class LinearFit:
    """The scales and offsets that bring integers closest to real numbers, by least squares."""

    def __init__(self, channels: int = 1) -> None:
        self.channels = channels
        self._sums = np.zeros((5, channels))

    def fitted(self, integers: Array, reals: Array) -> Array:
        """The real numbers for these integers, by all that it has seen, these included."""
        if integers.size % self.channels:  # a dynamic size has changed
            self.channels, self._sums = 1, self._sums.sum(1, keepdims=True)
        # numpy pays for each row, so a row holds the channels several times over.
        repeats = math.gcd(
            integers.size // self.channels, 1 << (_ROW_ITEMS // self.channels).bit_length()
        )
        x = integers.astype(np.float64).reshape(-1, repeats * self.channels)
        y = reals.astype(np.float64, copy=False).reshape(x.shape)
        known, counts = x, np.full(x.shape[1], len(x))
        if not np.isfinite(y.sum()):
            finite = np.isfinite(y)
            known, y, counts = np.where(finite, x, 0), np.where(finite, y, 0), finite.sum(0)
        products = (np.einsum("rc,rc->c", known, other) for other in (known, y))
        sums = np.array([counts, known.sum(0), y.sum(0), *products])
        self._sums += sums.reshape(5, repeats, self.channels).sum(1)
        _, mean_x, mean_y, mean_xx, mean_xy = self._sums / np.maximum(self._sums[0], 1)
        variance, covariance = mean_xx - mean_x**2, mean_xy - mean_x * mean_y
        scale = np.maximum(covariance, 0) / np.where(variance > 1e-9, variance, np.inf)
        x *= np.tile(scale, repeats)
        x += np.tile(mean_y - scale * mean_x, repeats)
        return x.reshape(integers.shape)
