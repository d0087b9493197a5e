"""The two generations of the file format before TOSA 1.0, which are read and never written."""

from __future__ import annotations

from .schema import ALIGNED, COMMON_TABLES, TAG, Schema, numbered

_DTYPES = "UNKNOWN BOOL UINT8 INT4 INT8 INT16 INT32 INT48 FP32 UINT16 FP16 BF16 SHAPE"
_OPERATORS = """
    UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL MAX_POOL2D
    TRANSPOSE_CONV2D CLAMP RESERVED SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR
    BITWISE_XOR INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR
    MAXIMUM MINIMUM MUL POW SUB TABLE ABS BITWISE_NOT CEIL CLZ EXP FLOOR LOG LOGICAL_NOT NEGATE
    RECIPROCAL RSQRT SELECT EQUAL GREATER GREATER_EQUAL REDUCE_ANY REDUCE_ALL REDUCE_MAX REDUCE_MIN
    REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE
    CAST RESCALE CONST IDENTITY CUSTOM COND_IF WHILE_LOOP FFT2D RFFT2D ERF DIM
"""
_ZPS = "input_zp:int32 weight_zp:int32"
_POOL = "pad:[int32] kernel:[int32] stride:[int32] input_zp:int32 output_zp:int32"
_CONV = f"pad:[int32] stride:[int32] dilation:[int32] {_ZPS} local_bound:bool"
_RESCALE_FLAGS = (
    "scale32:bool double_round:bool per_channel:bool input_unsigned:bool output_unsigned:bool"
)

# In the order of the union. Each has its fields in 0.80, then in mid-2024 if those differ; None
# where it was gone by then.
_ATTRIBUTES: dict[str, tuple[str] | tuple[str, str | None]] = {
    "Pool": (f"{_POOL} accum_dtype:DType", f"{_POOL} acc_type:DType"),
    "Conv": (_CONV, f"{_CONV} acc_type:DType"),
    "TransposeConv": (
        f"out_pad:[int32] stride:[int32] output_shape:[int32] {_ZPS} local_bound:bool",
        f"out_pad:[int32] stride:[int32] {_ZPS} local_bound:bool acc_type:DType",
    ),
    "Pad": (f"padding:[int32] pad_const_int:int32 pad_const_fp:{ALIGNED}", f"pad_const:{ALIGNED}"),
    "Axis": ("axis:int32",),
    "Reshape": ("new_shape:[int32]", None),
    "Slice": ("start:[int32] size:[int32]", None),
    "Tile": ("multiples:[int32]", None),
    "Resize": ("scale:[int16] offset:[int16] border:[int16] mode:ResizeMode",),
    "Clamp": (
        f"min_int:int32 max_int:int32 min_fp:{ALIGNED} max_fp:{ALIGNED}",
        f"min_val:{ALIGNED} max_val:{ALIGNED}",
    ),
    "Rescale": (
        f"input_zp:int32 output_zp:int32 multiplier:[int32] shift:[int32] {_RESCALE_FLAGS}",
        f"input_zp:int32 output_zp:int32 {_RESCALE_FLAGS}",
    ),
    "Mul": ("shift:int32",),
    "ArithmeticRightShift": ("round:bool",),
    "CondIf": ("then_branch:string else_branch:string", "then_graph:string else_graph:string"),
    "WhileLoop": ("cond_branch:string body_branch:string", "cond_graph:string body_graph:string"),
    "Transpose": ("perms:[int32]",),
    "Table": ("table:[int16]",),
    "MatMul": ("a_zp:int32 b_zp:int32",),
    "FullyConnected": (_ZPS,),
    "Negate": ("input1_zp:int32 output_zp:int32",),
    "Custom": ("operator_name:string domain_name:string implementation_attrs:[uint8]",),
    "FFT": ("inverse:bool local_bound:bool",),
    "RFFT": ("local_bound:bool",),
}


def _schema(column: int, dtypes: str, operators: str) -> Schema:
    tables = {f"{name}Attribute": f for name, both in _ATTRIBUTES.items() if (f := both[column])}
    enums = {
        "DType": numbered(dtypes),
        "ResizeMode": numbered("UNKNOWN NEAREST BILINEAR"),
        "Op": numbered(operators),
        TAG: numbered(" ".join(["NONE", *tables])),
    }
    return Schema(enums, tables | COMMON_TABLES)


V0_80 = _schema(0, _DTYPES, _OPERATORS)
MID_2024 = _schema(
    -1,
    f"{_DTYPES} FP8E4M3 FP8E5M2",
    f"{_OPERATORS} CONST_SHAPE CONCAT_SHAPE ADD_SHAPE SUB_SHAPE MUL_SHAPE DIV_SHAPE COS SIN",
)
