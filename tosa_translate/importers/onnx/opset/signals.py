"""Fourier transforms."""

from __future__ import annotations

from ....ops.context import need
from ...tracing import fourier
from ...tracing.layout import concat, flip, pad, stack
from ...tracing.value import Value
from ...tracing.window import Slide, convolve


def DFT(
    input: Value,
    dft_length: int | None = None,
    axis: int | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Value:
    """The last axis has the real part, and perhaps the imaginary one."""
    need(input.shape[-1] in (1, 2), "its last axis must have the size 1 or 2")
    axis = input.axis((1 if opset < 20 else -2) if axis is None else axis)
    x = input.moveaxis(axis, -2)
    is_halved, given = bool(onesided and inverse), x.shape[-2]
    length = dft_length or (2 * (given - 1) if is_halved else given)
    x = pad(x, {-2: (0, (length // 2 + 1 if is_halved else length) - given)})
    parts = [x.at(-1, index) for index in range(x.shape[-1])]
    if is_halved:  # the other bins are the conjugates of these
        mirrored = [flip(part.slice(-1, 1, (length - 1) // 2), -1) for part in parts]
        parts = [
            concat([part, other * sign], -1)
            for part, other, sign in zip(parts, mirrored, (1, -1), strict=False)
        ]
    imaginary = None if len(parts) == 1 else -parts[1] if inverse else parts[1]
    bins = length // 2 + 1 if onesided and not inverse else length
    real_part, imaginary = fourier.transform((parts[0], imaginary), bins)
    if inverse:
        parts = [real_part] if is_halved else [real_part, -imaginary]
        return (stack(parts, -1) / length).moveaxis(-2, axis)
    return stack([real_part, imaginary], -1).moveaxis(-2, axis)


def STFT(
    signal: Value,
    frame_step: int,
    window: Value | None = None,
    frame_length: int | None = None,
    *,
    onesided: int = 1,
) -> Value:
    """A convolution, with two filters for each bin."""
    need(window is not None or frame_length, "it needs a window or a frame_length")
    length = (frame_length or 0) if window is None else window.size
    signal = signal.unsqueeze(2) if signal.ndim == 2 else signal
    bins = length // 2 + 1 if onesided else length
    cosines, sines = fourier.roots(length, bins, length, signal)
    filters = [stack(pair, 1) for pair in [(cosines, sines), (-sines, cosines)][: signal.shape[2]]]
    weights = stack(filters, 3).reshape(2 * bins, length, -1)
    weights = weights if window is None else weights * window.unsqueeze(1)
    frames = convolve(signal, weights, None, [Slide(length, frame_step)])
    return frames.reshape(signal.shape[0], -1, bins, 2)
