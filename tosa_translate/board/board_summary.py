"""What a user must know of a compiled model, in a few lines."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..ethos_u.compiled import FAST_SCRATCH, Placement
from ..formats.ports import shape_text
from ..formats.scales import state_remark
from ..ir.packing import numpy_dtype
from ..support.diagnostics import brief
from .budget import size_text
from .builds import Build
from .deployment import Deployment


def summary_text(deployment: Deployment) -> str:
    build = deployment.build
    lines = [
        *(f"{side} {brief(p.name)}: {tensor_text(p)}" for side, p in sides_and_tensors(deployment)),
        *memory_lines(deployment),
        f"{build.compilation.estimate.cycles:,} cycles by Vela's estimate: {time_text(build)}",
        check_text(deployment),
    ]
    heading = f"compiled for {target_text(deployment)}:"
    copying = state_remark(deployment.graph) if deployment.order.format != "c" else []
    return "\n".join([heading, *(f"  {line}" for line in lines), *copying])


def target_text(deployment: Deployment) -> str:
    estimate = deployment.build.compilation.estimate
    system = f"{brief(estimate.system_config)}, {brief(estimate.memory_mode)}"
    return f"{deployment.order.vela.accelerator} ({system})"


def sides_and_tensors(deployment: Deployment) -> list[tuple[str, Placement]]:
    inputs, outputs = deployment.own_tensors
    return [("input", each) for each in inputs] + [("output", each) for each in outputs]


def tensor_text(placement: Placement) -> str:
    """The scale is the file's, which has 32 bits."""
    dtype, shape = placement.type
    text = f"{numpy_dtype(dtype).name} {shape_text(shape or ())}"
    if known := placement.quantization:
        text += f", scale {np.float32(known.scale)!s}, zero point {known.zero_point}"
    return text


def time_text(build: Build) -> str:
    estimate = build.compilation.estimate
    milliseconds = 1e3 * estimate.cycles / estimate.clock
    figure = np.format_float_positional(milliseconds, 3, fractional=False, trim="-")
    return f"{figure} ms at {estimate.clock / 1e6:g} MHz"


def check_text(deployment: Deployment) -> str:
    count, noun = len(deployment.runs), "sample" if deployment.order.samples else "random input"
    return f"in the simulator, every bit equals the graph's on {count} {noun}{'s' * (count > 1)}"


def memory_lines(deployment: Deployment) -> Iterator[str]:
    (order, build, runs), estimate = deployment, deployment.build.compilation.estimate
    sizes = {"SRAM": build.sram, "DRAM": build.dram, "flash": build.flash}
    line = ", ".join(f"{name} {size_text(n)}" for name, n in sizes.items() if n or name != "DRAM")
    if order.format == "c":
        arrays = runs[0].inputs[: len(deployment.graph.inputs)] + runs[0].outputs
        line += f", and {size_text(sum(array.nbytes for array in arrays))} more with the self-test"
    yield line
    if order.format == "tflite":
        arena = size_text(build.arena + build.model.region_sizes[FAST_SCRATCH])
        line = f"arena {arena} of {estimate.scratch_memory}, and about 2 KiB for TFLite Micro"
        yield line + "; give the SRAM to ethosu_init as fast memory" * estimate.has_cache
    if arguments := build.compilation.arguments:
        yield f"to fit, Vela was given {' '.join(arguments)}"
