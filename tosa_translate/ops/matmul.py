"""Matrix products and Fourier transforms."""

from __future__ import annotations

from ..ir.attributes import BLOCK_SIZE, LOCAL_BOUND, flag
from ..ir.dtypes import DRAFT
from ..ir.graph import DYNAMIC, Shape
from ..ir.opkind import OpKind as Op
from .context import OpContext, need, spell
from .shape_functions import block_size, broadcast_shapes, check_scales


def _product(context: OpContext, a: Shape | None, b: Shape | None) -> Shape | None:
    """TOSA 1.0 has one batch axis. Arm's tools have any number under the draft, and broadcast."""
    detail = "the shapes are " + " and ".join(map(spell, context.shapes[:2]))
    need(all(s is None or len(s) >= 2 for s in (a, b)), "A and B must have rank 2 or more", detail)
    if a is None or b is None:
        return None
    need(a[-1] == b[-2] or DYNAMIC in (a[-1], b[-2]), "the summed sizes must be equal", detail)
    rank = max(len(a), len(b))
    batches = [(1,) * (rank - len(shape)) + shape[:-2] for shape in (a, b)]
    batch = broadcast_shapes(batches, "along each batch axis the sizes must be equal or 1", detail)
    if (len(a), len(b)) != (3, 3) or (a[0] != b[0] and DYNAMIC not in (a[0], b[0])):
        context.draft_feature = "a rank other than 3, or batches that are not equal,"
    return (*batch, a[-2], b[-1])


def matmul(context: OpContext) -> Shape | None:
    return _product(context, context.shapes[0], context.shapes[1])


def matmul_transposed(context: OpContext) -> Shape | None:
    a, b = context.shapes[:2]
    return _product(context, a, b and (*b[:-2], *b[:-3:-1]))


def matmul_block_scaled(context: OpContext) -> None:
    check_scales(context.shapes[0], context.shapes[1], block_size(context))
    check_scales(context.shapes[2], context.shapes[3], block_size(context))
    batches, given = context.sizes["N"], context.sizes["D"]
    fits = given in (1, batches) or DYNAMIC in (given, batches)
    need(fits, "B must have one batch, or as many as A", f"they have {given} and {batches}")


def fft(context: OpContext) -> None:
    height, width = context.sizes["H"], context.sizes["W"]
    powers = all(size == DYNAMIC or size & size - 1 == 0 for size in (height, width))
    need(powers, "height and width must be powers of two", f"they are {height} and {width}")
    context.use_level("MAX_KERNEL", height, width)
    context.sizes["HALF"] = width if width == DYNAMIC else width // 2 + 1


# fmt: off
_MATMUL = "A:A B:B A_zp:~A[1]! B_zp:~B[1]! -> output:O"

ROWS = (
    Op("matmul", 7, _MATMUL,
       "i8 i8 i32; i16 i16 i48; fp8|f16 = f16; float = f32; fp8 fp8 f16|f32 +draft",
       matmul, table="MatMul"),
    Op("matmul_t", 100, _MATMUL,
       "i8 i8 i32; i16 i16 i48; f16 f16 f16; fp8|bf16|scaled fp8|f16|bf16|scaled bf16;"
       "f16 fp8|bf16|scaled bf16; fp8|float|scaled fp8|float|scaled f32",
       matmul_transposed, table="MatMulT", since=DRAFT),
    Op("matmul_t_block_scaled", 76, "A_data:A[N,H,C] A_scale:S[N,H,CS] B_data:A[D,W,C]"
       " B_scale:S[D,W,CS] -> output_data:O[N,H,W]", "mxfp|mxint8 fp8ue8m0 f32 +mx",
       matmul_block_scaled, [BLOCK_SIZE], table="MatMulTBlockScaled", since=DRAFT),
    Op("fft2d", 6, "input_real:T[N,H,W] input_imag:T[N,H,W]"
       " -> output_real:T[N,H,W] output_imag:T[N,H,W]", "f32", fft,
       [flag("inverse"), LOCAL_BOUND], table="FFT2d", needs="EXT-FFT"),
    Op("rfft2d", 9, "input_real:T[N,H,W] -> output_real:T[N,H,HALF] output_imag:T[N,H,HALF]", "f32",
       fft, [LOCAL_BOUND], table="RFFT2d", needs="EXT-FFT"),
)
# fmt: on
