"""One row per element type."""

from typing import NamedTuple

RELEASE = "1.0"
DRAFT = "1.1-draft"
VERSIONS = (RELEASE, DRAFT)
"""The TOSA versions that can be written. As strings they sort from old to new."""

BLOCK_LENGTH = 32
"""How many values of a block-scaled tensor share a scale."""


class FloatFormat(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    specials: str = "ieee"  # "ieee"; "nan": one NaN and no infinity; "none"; "scale": a bare power


class DType(str):
    """An element type. It is its own name, so `tensor.dtype == "f32"` works."""

    mlir: str
    bits: int  # in a file
    category: str  # bool, int, unsigned, float, shape, scaled or foreign
    numpy: str  # the name in numpy or ml_dtypes
    file_name: str  # in the schema's DType; empty if no file can hold it
    code: int
    since: str
    floating: FloatFormat | None
    extensions: tuple[str, ...]  # that any use of the type needs
    element: "DType"  # itself; for a block-scaled type, the type of its values

    def __new__(
        cls,
        name: str,
        mlir: str,
        bits: int,
        category: str,
        numpy: str = "",
        file: tuple[str, int] = ("", 0),
        *,
        since: str = RELEASE,
        format: FloatFormat | None = None,
        needs: str = "",
    ) -> "DType":
        self = super().__new__(cls, name)
        self.mlir, self.bits, self.category, self.numpy = mlir, bits, category, numpy
        self.file_name, self.code = file
        self.since, self.floating, self.element = since, format, self
        self.extensions = tuple(needs.split())
        return self

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return _named, (str(self),)

    @property
    def is_integer(self) -> bool:
        return self.category in ("int", "unsigned")

    @property
    def is_plain_integer(self) -> bool:
        """Signed, and no code of a block-scaled value."""
        return self.category == "int" and self is not MXINT8

    @property
    def width(self) -> int:
        """Whole bytes for one element, as MLIR stores it."""
        return (self.bits + 7) // 8

    def nbytes(self, count: int) -> int:
        """The length of `count` packed elements."""
        return (count * self.bits + 7) // 8

    @property
    def range(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        if self.category == "bool":
            return 0, 1
        if self.category == "unsigned":
            return 0, (1 << self.bits) - 1
        return -(1 << self.bits - 1), (1 << self.bits - 1) - 1


class Signless(int):
    """A negative number that was stored in `bits` bits with no sign, and may be meant unsigned."""

    bits: int


def foreign(spelling: str) -> DType:
    """A type of the input that TOSA does not have. It lives until it is reported."""
    return DType(spelling, spelling, 0, "foreign")


def _named(name: str) -> DType:
    return DTYPES[name]


# fmt: off
BOOL = DType("bool", "i1", 8, "bool", "bool_", ("BOOL", 1))
I4 = DType("i4", "i4", 4, "int", "int8", ("INT4", 2), needs="EXT-INT4")
I8 = DType("i8", "i8", 8, "int", "int8", ("INT8", 3))
I16 = DType("i16", "i16", 16, "int", "int16", ("INT16", 4))
I32 = DType("i32", "i32", 32, "int", "int32", ("INT32", 5))
I48 = DType("i48", "i48", 48, "int", "int64", ("INT48", 6), needs="EXT-INT16")
F32 = DType("f32", "f32", 32, "float", "float32", ("FP32", 7), format=FloatFormat(8, 23))
F16 = DType("f16", "f16", 16, "float", "float16", ("FP16", 8), format=FloatFormat(5, 10))
BF16 = DType("bf16", "bf16", 16, "float", "bfloat16", ("BF16", 9),
             format=FloatFormat(8, 7), needs="EXT-BF16")
SHAPE = DType("shape", "!tosa.shape", 64, "shape", "int64", ("SHAPE", 10))
FP8E4M3 = DType("fp8e4m3", "f8E4M3FN", 8, "float", "float8_e4m3fn", ("FP8E4M3", 11),
                format=FloatFormat(4, 3, "nan"), needs="EXT-FP8E4M3")
FP8E5M2 = DType("fp8e5m2", "f8E5M2", 8, "float", "float8_e5m2", ("FP8E5M2", 12),
                format=FloatFormat(5, 2), needs="EXT-FP8E5M2")
FP6E2M3 = DType("fp6e2m3", "f6E2M3FN", 6, "float", "float6_e2m3fn", ("FP6E2M3", 13),
                since=DRAFT, format=FloatFormat(2, 3, "none"), needs="EXT-MX-FP6E2M3")
FP6E3M2 = DType("fp6e3m2", "f6E3M2FN", 6, "float", "float6_e3m2fn", ("FP6E3M2", 14),
                since=DRAFT, format=FloatFormat(3, 2, "none"), needs="EXT-MX-FP6E3M2")
FP4E2M1 = DType("fp4e2m1", "f4E2M1FN", 4, "float", "float4_e2m1fn", ("FP4E2M1", 15),
                since=DRAFT, format=FloatFormat(2, 1, "none"), needs="EXT-MX-FP4E2M1")
SCALE = DType("fp8ue8m0", "f8E8M0FNU", 8, "float", "float8_e8m0fnu", ("FP8UE8M0", 16),
              since=DRAFT, format=FloatFormat(8, 0, "scale"), needs="EXT-MX-COMMON")
I64 = DType("i64", "i64", 64, "int", "int64", ("INT64", 17), since=DRAFT, needs="EXT-INT64")
MXINT8 = DType("mxint8", "!tosa.mxint8", 8, "int", "int8", ("MXINT8", 18),
               since=DRAFT, needs="EXT-MX-INT8")

# No file holds these. A pass turns each into one of the above, or it is reported.
F64 = DType("f64", "f64", 64, "float", "float64", format=FloatFormat(11, 52))
INDEX = DType("index", "index", 64, "int", "int64")
SIGNED_OF = {
    DType(f"u{signed}", f"u{signed}", signed.bits, "unsigned", f"u{signed.numpy}"): signed
    for signed in (I4, I8, I16, I32, I48, I64)
}
# fmt: on

FLOATS = (F16, BF16, F32)
"""Those that TOSA computes in."""

MX_EXTENSION = {
    element: f"EXT-MX-{element.upper().removeprefix('MX')}"
    for element in (FP8E4M3, FP8E5M2, FP6E3M2, FP6E2M3, FP4E2M1, MXINT8)
}
"""The types that a block's values can have, and the extension for each in that role."""


def _block_scaled(element: DType) -> DType:
    scaled = DType(
        f"bs{BLOCK_LENGTH}_{element}",
        f"!tosa.block_scaled<BLOCK_SHAPE_{BLOCK_LENGTH}:{SCALE.mlir}:{element.mlir}>",
        element.bits,
        "scaled",
        element.numpy,
        (element.file_name, element.code),
        since=DRAFT,
        needs=f"EXT-MX-COMMON {MX_EXTENSION[element]}",
    )
    scaled.element = element
    return scaled


BLOCK_SCALED = {element: _block_scaled(element) for element in MX_EXTENSION}

IN_FILES = (
    *(BOOL, I4, I8, I16, I32, I48, F32, F16, BF16, SHAPE, FP8E4M3, FP8E5M2),
    *(FP6E2M3, FP6E3M2, FP4E2M1, SCALE, I64, MXINT8),
)
DTYPES: dict[str, DType] = {
    dtype: dtype for dtype in (*IN_FILES, *BLOCK_SCALED.values(), F64, INDEX, *SIGNED_OF)
}
BY_MLIR = {dtype.mlir: dtype for dtype in DTYPES.values()}
BY_FILE_NAME = {dtype.file_name: dtype for dtype in IN_FILES}
