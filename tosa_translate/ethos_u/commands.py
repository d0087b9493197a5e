"""The codes of the NPUs' commands, and `Registers`, which holds what they have set.

A command is a word with its code in the low half and a parameter in the high half. A long one has
a second word, and its value here is `parameter << 32 | word`.
"""

from __future__ import annotations

from functools import cache

from ..support.diagnostics import Refusal

LONG = 1 << 14

Names = dict[int, str]


def _numbered(first: int, names: str, prefix: str = "") -> Names:
    """Consecutive codes. A dash skips one."""
    return {code: prefix + name for code, name in enumerate(names.split(), first) if name != "-"}


_TILES = "WIDTH0_M1 HEIGHT0_M1 HEIGHT1_M1 - - REGION"
_ADDRESSES = "BASE0 BASE1 BASE2 BASE3 STRIDE_X STRIDE_Y STRIDE_C"

_OPERATIONS = {
    **_numbered(0, "STOP IRQ CONV DEPTHWISE - POOL ELEMENTWISE"),
    **_numbered(16, "DMA_START DMA_WAIT KERNEL_WAIT PMU_MASK"),
}
_REGISTERS = {
    **_numbered(256, "PAD_TOP PAD_LEFT PAD_RIGHT PAD_BOTTOM DEPTH_M1 PRECISION - UPSCALE", "IFM_"),
    **_numbered(265, f"ZERO_POINT {_TILES}", "IFM_"),
    **_numbered(273, "WIDTH_M1 HEIGHT_M1 DEPTH_M1 PRECISION", "OFM_"),
    **_numbered(277, f"BLK_WIDTH_M1 BLK_HEIGHT_M1 BLK_DEPTH_M1 ZERO_POINT - {_TILES}", "OFM_"),
    **_numbered(288, "WIDTH_M1 HEIGHT_M1 STRIDE", "KERNEL_"),
    **_numbered(292, "ACC_FORMAT ACTIVATION ACTIVATION_MIN ACTIVATION_MAX"),
    **_numbered(296, "WEIGHT_REGION SCALE_REGION"),
    **_numbered(303, "BLOCKDEP DMA0_SRC_REGION DMA0_DST_REGION DMA0_SIZE0 DMA0_SIZE1"),
    **_numbered(384, f"BROADCAST - - - - PRECISION - - - ZERO_POINT {_TILES}", "IFM2_"),
    **_numbered(LONG | 0, _ADDRESSES, "IFM_"),
    **_numbered(LONG | 16, _ADDRESSES, "OFM_"),
    **_numbered(LONG | 32, "WEIGHT0_BASE WEIGHT0_LENGTH SCALE0_BASE SCALE0_LENGTH OFM_SCALE"),
    **_numbered(LONG | 48, "SRC DST LEN", "DMA0_"),
    **_numbered(LONG | 128, _ADDRESSES, "IFM2_"),
    **_numbered(LONG | 144, "WEIGHT1_BASE WEIGHT1_LENGTH"),
}


@cache
def of_u55() -> tuple[Names, Names]:
    """The operations and the registers. They serve the U65 too."""
    return _OPERATIONS, {
        **_REGISTERS,
        269: "IFM_IB_END",
        291: "PARALLEL_MODE",
        301: "AB_START",
        385: "IFM2_SCALAR",
        397: "IFM2_IB_START",
        **_numbered(LONG | 37, "OPA_SCALE OPB_SCALE"),
        **_numbered(LONG | 51, "DMA0_SKIP0 DMA0_SKIP1"),
        **_numbered(LONG | 146, "SCALE1_BASE SCALE1_LENGTH"),
    }


@cache
def of_u85() -> tuple[Names, Names]:
    return {**_OPERATIONS, 7: "RESIZE", LONG | 256: "BRANCH"}, {
        **_REGISTERS,
        264: "IFM_BROADCAST",
        **_numbered(298, "X_SCALE_N_M1 Y_SCALE_N_M1 X_OFFSET Y_OFFSET", "RESIZE_"),
        302: "WEIGHT_FORMAT",
        308: "DMA0_IDX_REGION",
        **_numbered(LONG | 37, "IFM_SCALE IFM2_SCALE OP_SCALAR"),
        **_numbered(LONG | 51, "SRC_STRIDE0 SRC_STRIDE1 DST_STRIDE0 DST_STRIDE1", "DMA0_"),
        **_numbered(LONG | 55, "IDX IDX_MAX IDX_SKIP1", "DMA0_"),
        **_numbered(LONG | 146, "WEIGHT2_BASE WEIGHT2_LENGTH WEIGHT3_BASE WEIGHT3_LENGTH"),
        **_numbered(LONG | 150, "RESIZE_X_STEP RESIZE_Y_STEP"),
    }


def signed(value: int, bits: int) -> int:
    """The low bits, in two's complement."""
    sign = 1 << bits - 1
    return (value + sign) % (2 * sign) - sign


def unsupported(what: str) -> Refusal:
    help = "Vela 5.2 does not write that; if this file is whole, compile the model with 5.2"
    return Refusal(f"the simulator does not have {what}", help)


class Registers(dict[str, int]):
    """A register keeps its value from one operation to the next."""

    def __missing__(self, name: str) -> int:
        raise Refusal(f"it needs the register {name}, which no command has set")

    def field(self, name: str, first_bit: int, bits: int = 1) -> int:
        return self[name] >> first_bit & (1 << bits) - 1

    def size(self, name: str) -> int:
        """Sizes are stored less one."""
        return self[f"{name}_M1"] + 1

    def address(self, name: str) -> int:
        return self.field(name, 0, 40)

    def stride(self, name: str) -> int:
        return signed(self[name], 40)

    def number(self, name: str, is_signed: bool) -> int:
        """A zero point, a bound or a scalar of 16 bits, which has a sign if its tensor has."""
        return signed(self[name], 16) if is_signed else self[name]
