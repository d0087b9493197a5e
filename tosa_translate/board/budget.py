"""`--sram` and `--flash`: tries Vela's other schedules, and then says what takes the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..ethos_u.compiled import FAST_SCRATCH, SCRATCH
from ..ir.dtypes import I16
from ..ir.graph import Graph, Operator, Tensor, nbytes
from ..ir.uses import producers
from ..options import BoardOptions
from ..support.diagnostics import Diagnostic, Refusal, TranslationError, brief
from .builds import Build
from .layer_costs import layer_name
from .vela_reports import Allocation, at_peak, constant_allocations, sram_allocations

_SIZE_FIRST = "--optimise=Size"
_MOST_LISTED = 5


def size_text(nbytes: int) -> str:
    if nbytes < 1 << 10:
        return f"{nbytes} bytes"
    return f"{nbytes / 2**10:,.1f} KiB" if nbytes < 10 << 20 else f"{nbytes / 2**20:,.1f} MiB"


def within_budget(
    first: Build, rebuild: Callable[..., Build], board: BoardOptions, graph: Graph
) -> Build:
    """The fastest build that fits. `rebuild` takes more arguments for Vela."""
    sram, flash = board.limits
    builds = []
    for build in _builds(first, rebuild, sram):
        if build.sram <= sram and build.flash <= flash:
            return build
        builds.append(build)
    errors = []
    if (least := min(builds, key=lambda build: (build.flash > flash, build.sram))).sram > sram:
        errors.append(_too_much_sram(least, int(sram), graph))
    if least.flash > flash:
        least = min(builds, key=lambda build: build.flash)
        errors.append(_too_much_flash(least, int(flash), graph))
    raise TranslationError(errors)


def _builds(first: Build, rebuild: Callable[..., Build], sram: float) -> Iterator[Build]:
    yield first
    room = sram - (first.sram - _scheduled_sram(first))
    bound = [f"--arena-cache-size={max(int(room), 0)}"] if first.sram > sram else []
    attempts = [bound] if bound and room > 0 else []
    attempts.append([_SIZE_FIRST, *bound])
    for arguments in attempts:
        try:
            yield rebuild(*arguments)
        except Refusal:  # it has found no schedule within that bound
            continue


def _scheduled_sram(build: Build) -> int:
    """What Vela's schedule can change."""
    compilation = build.compilation
    return compilation.model.region_sizes[
        FAST_SCRATCH if compilation.estimate.has_cache else SCRATCH
    ]


def _too_much_sram(build: Build, limit: int, graph: Graph) -> Diagnostic:
    compilation = build.compilation
    peak = at_peak(sram_allocations(compilation.log))
    notes = _notes("at the peak", peak, build, graph)
    if rest := build.sram - _scheduled_sram(build):
        has_constants = compilation.estimate.constants_memory == "SRAM"
        what = "the weights and commands" if has_constants else "state and unused inputs"
        notes.append(f"{size_text(rest)} beside Vela's tensors, for {what}")
    tensors = [compilation.tensor_named(each.name) for each in peak]
    helps = ["give the model a smaller input", "cut it with --inputs or --outputs"]
    if any(tensor and tensor.dtype is I16 for tensor in tensors):
        helps.append("for a float model, --quantize int8 or a lower --min-snr narrows tensors")
    if not graph.channels_last and _moves_channels(graph):
        helps.insert(0, "--channels-last spares a copy of the image")
    return _error("SRAM", build.sram, limit, notes, "; or ".join(helps), graph)


def _moves_channels(graph: Graph) -> bool:
    moved = {op.inputs[0] for op in graph.operators if op.kind == "transpose"}
    return any(len(tensor.sizes) == 4 and tensor in moved for tensor in graph.inputs)


def _too_much_flash(build: Build, limit: int, graph: Graph) -> Diagnostic:
    notes = _notes("largest", constant_allocations(build.compilation.log), build, graph)
    notes.append(f"{size_text(len(build.model.payload))} for the commands")
    help = "make the largest layers smaller, or cut them off with --inputs or --outputs"
    return _error("flash", build.flash, limit, notes, help, graph)


def _error(
    memory: str, needed: int, limit: int, notes: list[str], help: str, graph: Graph
) -> Diagnostic:
    message = (
        f"it needs {size_text(needed)} of {memory}, even with Vela's size-first schedule, "
        f"and --{memory.lower()} allows {size_text(limit)}: {needed - limit:,} bytes too much"
    )
    return Diagnostic("error", message, graph.origins.file, notes=tuple(notes), help=help)


def _notes(title: str, allocations: Sequence[Allocation], build: Build, graph: Graph) -> list[str]:
    producer, notes = producers(graph), []
    for each in sorted(allocations, key=lambda each: -each.nbytes)[:_MOST_LISTED]:
        what = "a buffer of Vela's own"
        if tensor := build.compilation.tensor_named(each.name):
            what = _described(tensor, producer.get(tensor), graph)
            if not tensor.is_constant and each.nbytes < nbytes(tensor):
                what = f"a stripe of {what}"
        notes.append(f"{title}: {size_text(each.nbytes)} for {what}")
    return notes


def _described(tensor: Tensor, op: Operator | None, graph: Graph) -> str:
    name = f"'{brief(tensor.name)}'"
    if not op:
        return f"the input {name}, a {tensor.type}"
    layer = layer_name(graph, op.origin, op)
    is_named = not (tensor.is_constant or name in layer)
    return f"{name}, " * is_named + f"a {tensor.type} of {layer}"
