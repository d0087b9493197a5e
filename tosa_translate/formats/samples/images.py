"""Images as samples: decoded by Pillow, resized to an input, and laid out as it is."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...ir.graph import DYNAMIC, Shape
from ...ir.packing import Array
from ...support.diagnostics import Place, Refusal, brief, failure
from ..arrays import reading
from ..ports import Port

FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jfif"], "JPEG"),
    **dict.fromkeys([".pbm", ".pgm", ".ppm"], "PPM"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **{f".{name.lower()}": name for name in ("BMP", "GIF", "PNG", "WEBP")},
}
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_AS_ARRAYS = "prepare the samples as the application does, and save them with numpy"


class _Layout(NamedTuple):
    """Of one image in an input. A dynamic height or width is the image's own."""

    height: int
    width: int
    channels: int
    channels_first: bool


def _layout(port: Port) -> _Layout:
    sizes = list(port.shape or ())
    while len(sizes) > 3 and sizes[0] in (1, DYNAMIC):
        sizes.pop(0)
    if len(sizes) == 2:
        sizes.append(1)
    layouts = []
    if len(sizes) == 3:
        first, middle, last = sizes
        both = _Layout(middle, last, first, True), _Layout(first, middle, last, False)
        layouts = [each for each in both if each.channels in _MODES and 1 not in each[:2]]
    layouts = [each for each in layouts if each.channels != 4] or layouts  # RGBA is rare
    if len(layouts) == 2:
        raise Refusal("does not show which of its axes has the channels", _AS_ARRAYS)
    if not layouts:
        raise Refusal("is not one image of 1, 3 or 4 channels", _AS_ARRAYS)
    return layouts[0]


class ImageArray:
    """One image file as the pixels of one sample. It is decoded only when it is read."""

    subject = "the image"

    def __init__(self, file: str, port: Port) -> None:
        try:
            self._layout = layout = _layout(port)
        except Refusal as refusal:
            message = f"this is an image, and input {port}, {port.type_text}, {refusal.message}"
            raise failure(Place(file), message, refusal.help) from None
        self.file = file
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)
        self._rank = len(port.shape or ())
        is_known = DYNAMIC not in layout[:2]
        self.shape: Shape = tuple(map(abs, port.shape or ())) if is_known else self.read().shape

    def read(self) -> Array:
        with reading(self.file, "the image", "save it again"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of metadata; a file too large to decode still raises
            pixels = self._decode()
        pixels = pixels.transpose(2, 0, 1) if self._layout.channels_first else pixels
        return pixels.reshape((*[1] * (self._rank - 3), *pixels.shape)[: self._rank])

    def rows(self) -> Iterator[Array]:
        return iter(self.read())

    def _decode(self) -> Array:
        from PIL import Image, ImageOps

        height, width, channels, _ = self._layout
        try:
            stored = Image.open(self.file, formats=sorted(set(FORMATS.values())))
        except Image.DecompressionBombError:
            message = f"it is past the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels"
            raise failure(Place(self.file), message, "scale it down") from None
        with stored:
            if getattr(stored, "n_frames", 1) > 1 and stored.format != "MPO":  # a camera's preview
                raise failure(Place(self.file), "it has several frames", "save each on its own")
            image = ImageOps.exif_transpose(stored)
        if image.mode in ("I", "F"):
            raise failure(Place(self.file), "its pixels have no known range", _AS_ARRAYS)
        if image.mode.startswith("I;16"):  # which `convert` would cut off at 255
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        width = image.width if width == DYNAMIC else width
        height = image.height if height == DYNAMIC else height
        image = image.convert(_MODES[channels]).resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(image).reshape(height, width, channels)


def missing_normalization(port: Port) -> Refusal | None:
    """Unless the port takes pixels as they are."""
    if port.is_unsigned or (port.dtype.is_integer and port.dtype.bits > 8):
        return None
    usual = {"-128 to 127": "--mean 128 --std 1", "the bits of 0 to 255": "--mean 0 --std 1"}
    if port.dtype.floating:
        usual = {"0 to 1": "--mean 0 --std 255", "-1 to 1": "--mean 127.5 --std 127.5"}
        if _layout(port).channels == 3:
            usual["ImageNet"] = "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"
    listed = "; ".join(f"{flags} for {meaning}" for meaning, flags in usual.items())
    message = "is an image; the model does not say how its pixels were normalized"
    return Refusal(message, f"give --mean and --std, in 0 to 255: {listed}")


class Normalization(NamedTuple):
    """An input gets `(pixel - mean) / std`. Each has one value, or one for each channel."""

    mean: Array
    std: Array

    @staticmethod
    def of(mean: Any, std: Any) -> Normalization | None:
        """From the options."""
        if mean is None and std is None:
            return None
        place = Place("--mean and --std")
        if mean is None or std is None:
            raise failure(place, "one needs the other", "give both, as in --mean 0 --std 255")
        try:
            mean, std = np.broadcast_arrays(*(np.array(x, float).ravel() for x in (mean, std)))
        except (TypeError, ValueError):
            message = f"expected as many numbers in each, not {brief(mean)} and {brief(std)}"
            raise failure(place, message) from None
        if not (mean.size and np.isfinite([mean, std]).all() and (std > 0).all()):
            raise failure(place, "expected finite numbers, and a --std above 0")
        if (std < 1).any():
            mean_text, std_text = (",".join(f"{255 * x:g}" for x in each) for each in (mean, std))
            help = f"multiply by 255: --mean={mean_text} --std={std_text}"
            raise failure(place, "these are for pixels from 0 to 1, and ours go to 255", help)
        return Normalization(mean, std)

    def applied(self, pixels: Array, port: Port) -> Array:
        mean, std = self
        if mean.size > 1:
            mean, std = (each.reshape(self._channel_shape(port)) for each in self)
        values: Array = np.asarray((pixels - mean) / std).reshape(pixels.shape)
        if port.dtype.floating:
            return values
        integers: Array = np.rint(values).astype(np.int64)
        return integers if self.mean.any() else integers.view(np.uint64)  # to go in by their bits

    def _channel_shape(self, port: Port) -> Shape:
        try:
            layout = _layout(port)
        except Refusal:
            layout = None
        if not layout or layout.channels != self.mean.size:
            help = "give one value to each, or one for each channel"
            raise Refusal(f"does not have the {self.mean.size} channels of --mean and --std", help)
        return (-1, 1, 1) if layout.channels_first else (-1,)
