"""The U85's DMA, which copies planes of rows, and may look a row's place up by an index."""

from __future__ import annotations

from collections.abc import Sequence

from ..support.diagnostics import Refusal
from .feature_maps import check_size
from .npu import Core, chosen

_INDEX_BYTES = 4


def copy(core: Core) -> None:
    registers = core.registers
    axes = chosen({0: 1, 1: 2, 2: 3}, registers.field("DMA0_SRC_REGION", 9, 2), "DMA mode")
    rows = registers["DMA0_SIZE0"] if axes > 1 else 1
    planes = registers["DMA0_SIZE1"] if axes > 2 else 1
    check_size((planes, rows, length := registers.address("DMA0_LEN")))
    source, target = core.dma_region("DMA0_SRC_REGION"), core.dma_region("DMA0_DST_REGION")
    for plane in range(planes):
        starts, offsets = (_addresses(core, side, plane, rows) for side in ("SRC", "DST"))
        for start, offset in zip(starts, offsets, strict=True):
            target.copy_from(source, start, offset, length)


def _addresses(core: Core, side: str, plane: int, rows: int) -> list[int]:
    registers = core.registers
    base = registers.address(f"DMA0_{side}")
    if plane:
        base += plane * registers.stride(f"DMA0_{side}_STRIDE1")
    is_indexed = registers.field(f"DMA0_{side}_REGION", 11)
    if rows == 1 and not is_indexed:
        return [base]
    stride = registers.stride(f"DMA0_{side}_STRIDE0")
    positions = _indices(core, plane, rows) if is_indexed else range(rows)
    return [base + position * stride for position in positions]


def _indices(core: Core, plane: int, rows: int) -> Sequence[int]:
    registers = core.registers
    start = registers.address("DMA0_IDX")
    if plane:
        start += plane * (rows * _INDEX_BYTES + registers.stride("DMA0_IDX_SKIP1"))
    region = core.memory[registers.field("DMA0_IDX_REGION", 0, 3)]
    indices: list[int] = region.read_flat("the DMA's index", start, "<i4", rows).tolist()
    most = registers.field("DMA0_IDX_MAX", 0, 31)
    for index in indices:
        if not 0 <= index <= most:
            raise Refusal(f"the index {index} is not in 0 to {most}", "check the inputs' range")
    return indices
