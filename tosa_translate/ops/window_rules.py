"""The rules of the operators that slide a window: convolutions, pools and resize."""

from __future__ import annotations

from ..graph import DYNAMIC
from .facts import Facts, need
from .layout_rules import block_size, check_scales

MAX_RESIZE_SIZE = 16384


def reach(size: int, kernel: int, before: int, after: int, dilation: int = 1) -> int:
    """How far a window can move along a padded axis."""
    return size - 1 + before + after - (kernel - 1) * dilation


def transposed_size(size: int, kernel: int, before: int, after: int, stride: int) -> int:
    return (size - 1) * stride + before + after + kernel


def resize_reach(size: int, numerator: int, offset: int, border: int) -> int:
    return (size - 1) * numerator - offset + border


def _steps(distance: int, stride: int, axis: str) -> int:
    need(distance >= 0, "the window must fit the padded input", f"along {axis} it does not")
    detail = f"along {axis}, a stride of {stride} leaves {distance % stride} over"
    need(distance % stride == 0, "the stride must divide the input exactly", detail)
    return distance // stride + 1


def _slide(facts: Facts, axes: str, kernel: tuple[int, ...], dilation: tuple[int, ...]) -> None:
    pad, stride = facts.parameter("pad"), facts.parameter("stride")
    if pad is None or stride is None:
        return
    need(min(pad) >= 0, "pad must not be negative", f"it is {list(pad)}")
    need(min(stride) >= 1, "stride must be 1 or more", f"it is {list(stride)}")
    facts.demand("MAX_KERNEL", *pad, *(k * d for k, d in zip(kernel, dilation, strict=True)))
    facts.demand("MAX_STRIDE", *stride)
    for i, axis in enumerate(axes):
        if DYNAMIC not in (size := facts.sizes["I" + axis], kernel[i]):
            distance = reach(size, kernel[i], pad[2 * i], pad[2 * i + 1], dilation[i])
            facts.sizes["O" + axis] = _steps(distance, stride[i], axis)


def _bias(facts: Facts) -> None:
    bias, channels = facts.sizes["BC"], facts.sizes["OC"]
    fits = bias in (1, channels) or DYNAMIC in (bias, channels)
    need(fits, "bias must have one value, or one for each output channel", f"it has {bias}")


def convolution(facts: Facts) -> None:
    axes = "DHW" if "ID" in facts.sizes else "HW"
    _bias(facts)
    if dilation := facts.parameter("dilation"):
        need(min(dilation) >= 1, "dilation must be 1 or more", f"it is {list(dilation)}")
        _slide(facts, axes, tuple(facts.sizes["K" + axis] for axis in axes), dilation)


def depthwise_convolution(facts: Facts) -> None:
    channels, multiplier = facts.sizes["C"], facts.sizes["M"]
    facts.sizes["OC"] = DYNAMIC if DYNAMIC in (channels, multiplier) else channels * multiplier
    convolution(facts)


def block_scaled_convolution(facts: Facts) -> None:
    check_scales(facts.shapes[0], facts.shapes[1], block_size(facts))
    check_scales(facts.shapes[2], facts.shapes[3], block_size(facts))
    convolution(facts)


def pool(facts: Facts) -> None:
    kernel, pad = facts.parameter("kernel"), facts.parameter("pad")
    if kernel and pad:
        need(min(kernel) >= 1, "kernel must be 1 or more", f"it is {list(kernel)}")
        inside = all(amount < kernel[i // 2] for i, amount in enumerate(pad))
        need(inside, "pad must be less than kernel", f"they are {list(pad)} and {list(kernel)}")
        _slide(facts, "HW", kernel, (1, 1))


def transposed_convolution(facts: Facts) -> None:
    pad, stride = facts.attributes["out_pad"], facts.attributes["stride"]
    need(min(stride) >= 1, "stride must be 1 or more", f"it is {list(stride)}")
    _bias(facts)
    facts.demand("MAX_KERNEL", *pad, facts.sizes["KH"], facts.sizes["KW"])
    facts.demand("MAX_STRIDE", *stride)
    for i, axis in enumerate("HW"):
        size, kernel = facts.sizes["I" + axis], facts.sizes["K" + axis]
        before, after = pad[2 * i : 2 * i + 2]
        if kernel != DYNAMIC:
            condition = "out_pad must be above minus the kernel's size"
            need(min(before, after) > -kernel, condition, f"it is {list(pad)}")
        if DYNAMIC not in (size, kernel):
            facts.sizes["O" + axis] = result = transposed_size(
                size, kernel, before, after, stride[i]
            )
            need(result >= 1, "out_pad must leave something of the output", f"it is {list(pad)}")


def resize(facts: Facts) -> None:
    scale, offset, border = facts.values(1), facts.values(2), facts.values(3)
    if scale is None or offset is None or border is None:
        return
    need(min(scale) >= 1, "scale must be 1 or more", f"it is {list(scale)}")
    for i, axis in enumerate("HW"):
        n, d = scale[2 * i : 2 * i + 2]
        detail = f"along {axis} the scale is {n}/{d}, offset {offset[i]} and border {border[i]}"
        need(n <= 2048, "a scale's numerator must be 2048 or less", detail)
        need(d < 16 * n, "a scale must be above 1/16", detail)
        need(-n <= offset[i] < 16 * n, "offset must be in [-n, 16 n) for a scale n/d", detail)
        need(-16 * n <= border[i] < n, "border must be in [-16 n, n) for a scale n/d", detail)
        facts.demand("MAX_SCALE", n // d)
        if (size := facts.sizes["I" + axis]) != DYNAMIC:
            result = _steps(resize_reach(size, n, offset[i], border[i]), d, axis)
            condition = f"height and width must be below {MAX_RESIZE_SIZE}"
            need(max(size, result) < MAX_RESIZE_SIZE, condition, f"{size} becomes {result}")
            facts.sizes["O" + axis] = result
