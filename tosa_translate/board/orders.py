"""From what the user asked for, and what a translation found, to an `Order`."""

from __future__ import annotations

import importlib.util

from ..formats.tflite.model import Model
from ..options import BoardOptions
from ..support.diagnostics import NOWHERE, Place, Refusal, Report, failure
from ..support.source import Source
from ..targets import ACCELERATORS, NPU_SIZES, is_npu
from ..translation import Translation
from .deployment import Order
from .micro_file import Heritage
from .vela_process import Vela

_USUAL_MACS = {"ethos-u55": 128, "ethos-u65": 256, "ethos-u85": 256}


def vela_for(consumer: str | None, board: BoardOptions, format: str, report: Report) -> Vela:
    """Says at once if it cannot run."""
    place = Place("tosa-translate")
    if not (consumer and is_npu(consumer)):
        what = board.given[0] if board.given else f"a .{format} file"
        help = f"name the board's with --consumer: {', '.join(ACCELERATORS)}"
        raise failure(place, f"{what} is for an Ethos-U NPU", help)
    if not importlib.util.find_spec("ethosu"):
        help = "pip install 'tosa-translate[ethos-u]'; Vela has wheels up to Python 3.13"
        raise failure(place, "compiling for an NPU needs Vela, which is not installed", help)
    vela = Vela(consumer, board)
    if consumer in NPU_SIZES:
        vela = Vela(f"{consumer}-{_USUAL_MACS[consumer]}", board)
        message = f"it is compiled for the {vela.accelerator}, and runs on no NPU of another size"
        sizes = ", ".join(name for name, family in ACCELERATORS.items() if family == consumer)
        report.warning(NOWHERE, message, f"name the board's with --consumer: {sizes}")
    vela.check_arguments()
    return vela


def order_of(job: Translation, vela: Vela, format: str, tflite: Source | None) -> Order:
    """`tflite` is the source, if it is one."""
    options, quality = job.options, "nothing was quantized"
    if job.quality:
        quality = job.quality.text
    else:
        quality += "" if options.fast_math else ", so each output is exactly the model's"
        job.report.remark(quality)
    ratios = job.quality.by_origin if job.quality else {}
    heritage = _heritage(tflite, job) if tflite else Heritage()
    return Order(job.imported, vela, format, heritage, job.first_samples, quality, ratios)


def _heritage(source: Source, job: Translation) -> Heritage:
    is_whole = not (job.options.cuts or job.graph.channels_last)
    try:
        model = Model(memoryview(source.content))
        return Heritage.of(model, job.options.function, is_whole=is_whole)
    except Refusal as refusal:
        raise failure(Place(source.name), refusal.message, refusal.help) from None
