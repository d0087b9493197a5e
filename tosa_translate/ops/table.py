"""One row per operator of TOSA 1.0 and the 1.1 draft. Everything else reads this.

A row is: name, opcode, signature (see `kinds.Operand`), type rows (see `type_rows`), rule,
attributes.
"""

from __future__ import annotations

import operator

from ..dtypes import DRAFT
from . import arithmetic_rules as arithmetic
from . import control_rules as control
from . import layout_rules as layout
from . import shape_rules as shapes
from . import window_rules as windows
from .attributes import (
    ACC_TYPE,
    AXIS,
    BLOCK_SIZE,
    LOCAL_BOUND,
    MODE,
    NAN_MODE,
    SYMBOL,
    Attribute,
    flag,
    window,
)
from .kinds import OpKind as Op
from .kinds import Rule

# fmt: off
_UNARY = "input1:T -> output:T"
_BINARY = "input1:T input2:T -> output:T"
_COMPARE = "input1:T input2:T -> output:bool"
_REDUCE = "input:T[+] -> output:T"
_ARG_REDUCE = "input:I[+] -> output:O"
_CONV_REST = "bias:O[BC] input_zp:~I[1]! weight_zp:~W[1]!"
_CONV2D = f"input:I[N,IH,IW,IC] weight:W[OC,KH,KW,IC] {_CONV_REST} -> output:O[N,OH,OW,OC]"
_MATMUL = "A:A B:B A_zp:~A[1]! B_zp:~B[1]! -> output:O"
_POOL = "input:T[N,IH,IW,C] {} -> output:T[N,OH,OW,C]"
_POOL_ZPS = "input_zp:~T[1]! output_zp:~T[1]!"
_POOL_SHAPES = "kernel:shape[2]! stride:shape[2]! pad:shape[4]!"
_SHAPE_UNARY = "input:shape[L]! -> output:shape[L]"
_SHAPE_BINARY = "input1:shape[L]! input2:shape[L]! -> output:shape[L]"

_ARG_TYPES = ("i8|fp8|float i32; i16 i32 +EXT-INT16; int|i64|fp8|float i64")
_AVERAGE_TYPES = "i8 i32; i16 i32 +EXT-INT16; fp8|f16 f16; float f32"
_MAX_POOL_TYPES = "i8|fp8|float; i16 +EXT-INT16"
_CONV_TYPES = ("i8 i8|i4 i32 i32; i16 i8 i48 i48; fp8 = f16 f16; f16 f16 f16 f16; float = = f32;"
               "fp8 = f32 f32 +draft")
_MIXED_CONV_TYPES = (f"{_CONV_TYPES}; fp8|f16|bf16|scaled fp8|f16|bf16|scaled f16 bf16|f32 +draft;"
                     "fp8|float|scaled fp8|float|scaled f32 f32 +draft;"
                     "fp8|f16|scaled fp8|f16|scaled f16 f16 +arm;"
                     "fp8|bf16|scaled fp8|bf16|scaled bf16 bf16|f32 +arm")
_NUMBERS = "i32|i64|float"
_MOVED = "bool|int|i64|fp8|float"
_GATHER_TYPES = ("int|fp8|float i32; bool|int i32 +any +draft; bool|int|i64|fp8|float i64;"
                 "scaled i32|i64 +arm")
_CAST_TYPES = ("bool int; int bool; i8 i16|i32; i16 i8|i32; i32 i8|i16; int float; float int;"
               "f16|bf16 f32; f32 f16|bf16; float fp8; fp8 float; bool|i32 i64; i64 bool|i32;"
               "bool f32 +draft; f32 bool +draft; fp8|float scaled; scaled fp8|float")
_VARIABLE_TYPES = "i8|f16|f32; bool|i4|i16|i32|i48|i64|fp8|bf16 +tolerated"

_POOL_WINDOW = (window("kernel", 2), window("stride", 2), window("pad", 4))


def _conv_attributes(axes: int) -> tuple[Attribute, ...]:
    sliding = window("pad", 2 * axes), window("stride", axes), window("dilation", axes)
    return (*sliding, LOCAL_BOUND, ACC_TYPE)


def _shape_op(name: str, opcode: int, signature: str, rule: Rule, *attributes: Attribute) -> Op:
    return Op(name, opcode, signature, "", rule, attributes, needs="EXT-SHAPE", since=DRAFT)


_DIVISION = ((0, None), (1, None))

_ROWS = (
    Op("argmax", 1, _ARG_REDUCE, _ARG_TYPES, arithmetic.arg_reduce, [AXIS, NAN_MODE],
       table="ArgMax"),
    Op("avg_pool2d", 2, _POOL.format(_POOL_ZPS), _AVERAGE_TYPES, windows.pool,
       [*_POOL_WINDOW, ACC_TYPE]),
    Op("conv2d", 3, _CONV2D, _MIXED_CONV_TYPES, windows.convolution, _conv_attributes(2)),
    Op("conv3d", 4, f"input:I[N,ID,IH,IW,IC] weight:W[OC,KD,KH,KW,IC] {_CONV_REST}"
       " -> output:O[N,OD,OH,OW,OC]", _MIXED_CONV_TYPES, windows.convolution, _conv_attributes(3)),
    Op("depthwise_conv2d", 5, f"input:I[N,IH,IW,C] weight:W[KH,KW,C,M] {_CONV_REST}"
       " -> output:O[N,OH,OW,OC]", _CONV_TYPES, windows.depthwise_convolution, _conv_attributes(2)),
    Op("fft2d", 6, "input_real:T[N,H,W] input_imag:T[N,H,W]"
       " -> output_real:T[N,H,W] output_imag:T[N,H,W]", "f32", arithmetic.fft,
       [flag("inverse"), LOCAL_BOUND], table="FFT2d", needs="EXT-FFT"),
    Op("matmul", 7, _MATMUL,
       "i8 i8 i32; i16 i16 i48; fp8|f16 = f16; float = f32; fp8 fp8 f16|f32 +draft",
       arithmetic.matmul, table="MatMul"),
    Op("max_pool2d", 8, _POOL.format(""), _MAX_POOL_TYPES, windows.pool, [*_POOL_WINDOW, NAN_MODE]),
    Op("rfft2d", 9, "input_real:T[N,H,W] -> output_real:T[N,H,HALF] output_imag:T[N,H,HALF]", "f32",
       arithmetic.fft, [LOCAL_BOUND], table="RFFT2d", needs="EXT-FFT"),
    Op("transpose_conv2d", 10, _CONV2D, _MIXED_CONV_TYPES, windows.transposed_convolution,
       [window("out_pad", 4), window("stride", 2), LOCAL_BOUND, ACC_TYPE]),
    Op("clamp", 11, "input:T -> output:T", "i8|float; i16 +EXT-INT16", arithmetic.clamp,
       [Attribute("min_val", "element"), Attribute("max_val", "element"), NAN_MODE]),
    Op("erf", 12, "input:T -> output:T", "float", arithmetic.same),
    Op("sigmoid", 13, "input:T -> output:T", "float", arithmetic.same),
    Op("tanh", 14, "input:T -> output:T", "float", arithmetic.same),
    Op("add", 15, _BINARY, f"{_NUMBERS} +any", arithmetic.broadcast),
    Op("arithmetic_right_shift", 16, _BINARY, "int|i64", arithmetic.broadcast, [flag("round")]),
    Op("bitwise_and", 17, _BINARY, "int|i64", arithmetic.broadcast),
    Op("bitwise_or", 18, _BINARY, "int|i64", arithmetic.broadcast),
    Op("bitwise_xor", 19, _BINARY, "int|i64", arithmetic.broadcast),
    Op("intdiv", 20, _BINARY, "i32|i64 +any", arithmetic.broadcast, table="IntDiv"),
    Op("logical_and", 21, _BINARY, "bool", arithmetic.broadcast),
    Op("logical_left_shift", 22, _BINARY, "int|i64 +any", arithmetic.broadcast),
    Op("logical_right_shift", 23, _BINARY, "int|i64 +any", arithmetic.broadcast),
    Op("logical_or", 24, _BINARY, "bool", arithmetic.broadcast),
    Op("logical_xor", 25, _BINARY, "bool", arithmetic.broadcast),
    Op("maximum", 26, _BINARY, _NUMBERS, arithmetic.broadcast, [NAN_MODE]),
    Op("minimum", 27, _BINARY, _NUMBERS, arithmetic.broadcast, [NAN_MODE]),
    Op("mul", 28, "input1:I input2:I shift:i8[1]! -> output:O", f"i8|i16 i32; {_NUMBERS} = +any",
       arithmetic.multiply),
    Op("pow", 29, _BINARY, "float", arithmetic.broadcast),
    Op("sub", 30, _BINARY, f"{_NUMBERS} +any", arithmetic.broadcast),
    Op("table", 31, "input1:I table:I[SIZE]! -> output:O", "i8 i8; i16 i32 +EXT-INT16",
       arithmetic.table),
    Op("abs", 32, _UNARY, _NUMBERS, arithmetic.same),
    Op("bitwise_not", 33, _UNARY, "int|i64", arithmetic.same),
    Op("ceil", 34, _UNARY, "float", arithmetic.same),
    Op("clz", 35, _UNARY, "i32|i64", arithmetic.same),
    Op("cos", 36, _UNARY, "float", arithmetic.same),
    Op("exp", 37, _UNARY, "float", arithmetic.same),
    Op("floor", 38, _UNARY, "float", arithmetic.same),
    Op("log", 39, _UNARY, "float", arithmetic.same),
    Op("logical_not", 40, _UNARY, "bool", arithmetic.same),
    Op("negate", 41, "input1:T input1_zp:~T[1]! output_zp:~T[1]! -> output:T", "int|i64|float",
       arithmetic.same),
    Op("reciprocal", 42, _UNARY, "float", arithmetic.same),
    Op("rsqrt", 43, _UNARY, "float", arithmetic.same),
    Op("sin", 44, _UNARY, "float", arithmetic.same),
    Op("select", 45, "input1:bool input2:T input3:T -> output:T", "bool|int|i64|float",
       arithmetic.broadcast),
    Op("equal", 46, _COMPARE, _NUMBERS, arithmetic.broadcast),
    Op("greater", 47, _COMPARE, _NUMBERS, arithmetic.broadcast),
    Op("greater_equal", 48, _COMPARE, _NUMBERS, arithmetic.broadcast),
    Op("reduce_all", 49, _REDUCE, "bool", arithmetic.reduce, [AXIS]),
    Op("reduce_any", 50, _REDUCE, "bool", arithmetic.reduce, [AXIS]),
    Op("reduce_max", 51, _REDUCE, "int|i64|float", arithmetic.reduce, [AXIS, NAN_MODE]),
    Op("reduce_min", 52, _REDUCE, "int|i64|float", arithmetic.reduce, [AXIS, NAN_MODE]),
    Op("reduce_product", 53, _REDUCE, "float", arithmetic.reduce, [AXIS]),
    Op("reduce_sum", 54, _REDUCE, _NUMBERS, arithmetic.reduce, [AXIS]),
    Op("concat", 55, "*input1:T[+] -> output:T",
       "bool|i8|i32|i64|fp8|float|scaled; i16 +EXT-INT16", layout.concat, [AXIS]),
    Op("pad", 56, "input1:T[+] padding:shape! pad_const:T[1]! -> output:T", _MOVED, layout.pad),
    Op("reshape", 57, "input1:T shape:shape! -> output:T", f"{_MOVED}|scaled", layout.reshape),
    Op("reverse", 58, "input1:T[+] -> output:T", f"{_MOVED}|scaled", layout.reverse, [AXIS]),
    Op("slice", 59, "input1:T[+] start:shape! size:shape! -> output:T", f"{_MOVED}|scaled",
       layout.slice_),
    Op("tile", 60, "input1:T[+] multiples:shape! -> output:T", f"{_MOVED}|scaled", layout.tile),
    Op("transpose", 61, "input1:T[+] -> output:T", f"{_MOVED}|scaled", layout.transpose,
       [Attribute("perms", "[int32]")]),
    Op("gather", 62, "values:T[N,K,C] indices:X[N,W] -> output:T[N,W,C]", _GATHER_TYPES),
    Op("scatter", 63, "values_in:T[N,K,C] indices:X[N,W] input:T[N,W,C] -> values_out:T[N,K,C]",
       _GATHER_TYPES),
    Op("resize", 64, "input:I[N,IH,IW,C] scale:shape[4]! offset:shape[2]! border:shape[2]!"
       " -> output:O[N,OH,OW,C]",
       "i8 i32 BILINEAR; i16 i48 BILINEAR; i8|scaled = NEAREST_NEIGHBOR;"
       "i16 i16 NEAREST_NEIGHBOR +EXT-INT16; float = NEAREST_NEIGHBOR|BILINEAR;"
       "fp8 = NEAREST_NEIGHBOR|BILINEAR +draft", windows.resize, [MODE]),
    Op("cast", 65, "input:I -> output:O", _CAST_TYPES, arithmetic.cast,
       [Attribute("input_unsigned", "bool", False, draft=True)]),
    Op("rescale", 66, "input:I multiplier:any[NC]! shift:i8[NC]! input_zp:I[1]! output_zp:O[1]!"
       " -> output:O", "int|i48 int", arithmetic.rescale,
       [flag("scale32"), Attribute("rounding_mode", "RoundingMode"), flag("per_channel"),
        flag("input_unsigned"), flag("output_unsigned")]),
    Op("const", 67, "-> output:T", f"{_MOVED}|i4|i48|mxfp|mxint8|fp8ue8m0|scaled +any"),
    Op("identity", 68, _UNARY, f"{_MOVED}|i4|i48|scaled +any", arithmetic.same),
    Op("custom", 69, "*input_list:any -> *output_list:any", "", control.lists,
       [Attribute("operator_name", "string"), Attribute("domain_name", "string"),
        Attribute("implementation_attrs", "bytes")]),
    Op("cond_if", 70, "condition:bool *input_list:any -> *output_list:any", "", control.branch,
       regions=["then_graph", "else_graph"], needs="EXT-CONTROLFLOW"),
    Op("while_loop", 71, "*input_list:any -> *output_list:any", "", control.loop,
       regions=["cond_graph", "body_graph"], needs="EXT-CONTROLFLOW"),
    # These three have opcodes that no consumer takes. In a file, a variable is a marked tensor,
    # and reading or writing it is an IDENTITY.
    Op("variable", 72, "->", needs="EXT-VARIABLE"),
    Op("variable_write", 73, "input1:T ->", _VARIABLE_TYPES, None, [SYMBOL], needs="EXT-VARIABLE"),
    Op("variable_read", 74, "-> output1:T", _VARIABLE_TYPES, None, [SYMBOL], needs="EXT-VARIABLE"),
    Op("const_shape", 75, "-> output:shape"),

    Op("matmul_t_block_scaled", 76, "A_data:A[N,H,C] A_scale:S[N,H,CS] B_data:A[D,W,C]"
       " B_scale:S[D,W,CS] -> output_data:O[N,H,W]", "mxfp|mxint8 fp8ue8m0 f32 +mx",
       arithmetic.matmul_block_scaled, [BLOCK_SIZE], table="MatMulTBlockScaled", since=DRAFT),
    Op("cast_from_block_scaled", 77, "input_data:I[+] input_scale:S[+] -> output_data:O",
       "mxfp|mxint8 fp8ue8m0 bf16|f32 +mx", arithmetic.cast_from_block_scaled, [BLOCK_SIZE],
       since=DRAFT),
    Op("cast_to_block_scaled", 78, "input_data:I[+] -> output_data:O output_scale:S",
       "bf16|f32 mxfp|mxint8 fp8ue8m0 +mx", arithmetic.cast_to_block_scaled, [BLOCK_SIZE],
       since=DRAFT),
    Op("dim", 79, "input1:T[+] -> output:shape[1]", f"{_MOVED}|mxfp|mxint8|fp8ue8m0|scaled",
       shapes.dim, [AXIS], needs="EXT-SHAPE", since=DRAFT),
    _shape_op("concat_shape", 80, "*input:shape! -> output:shape", shapes.concat),
    _shape_op("add_shape", 81, _SHAPE_BINARY, shapes.elementwise(operator.add)),
    _shape_op("sub_shape", 82, _SHAPE_BINARY, shapes.elementwise(operator.sub)),
    _shape_op("mul_shape", 83, _SHAPE_BINARY, shapes.elementwise(operator.mul)),
    _shape_op("slice_shape", 84, "input:shape[L]! start:i32[1]! size:i32[1]! -> output:shape",
              shapes.slice_),
    _shape_op("exp2_shape", 85, _SHAPE_UNARY, shapes.elementwise(lambda n: 1 << n, (0, 62))),
    _shape_op("log2_ceil_shape", 86, _SHAPE_UNARY,
              shapes.elementwise(lambda n: (n - 1).bit_length(), (1, None))),
    _shape_op("log2_floor_shape", 87, _SHAPE_UNARY,
              shapes.elementwise(lambda n: n.bit_length() - 1, (1, None))),
    _shape_op("max_shape", 88, _SHAPE_BINARY, shapes.elementwise(max)),
    _shape_op("min_shape", 89, _SHAPE_BINARY, shapes.elementwise(min)),
    _shape_op("mod_shape", 90, _SHAPE_BINARY, shapes.elementwise(operator.mod, *_DIVISION)),
    _shape_op("div_ceil_shape", 91, _SHAPE_BINARY,
              shapes.elementwise(lambda a, b: -(-a // b), *_DIVISION)),
    _shape_op("div_floor_shape", 92, _SHAPE_BINARY,
              shapes.elementwise(operator.floordiv, *_DIVISION)),
    _shape_op("assert_equal_shape", 93, "input1:shape[L]! input2:shape[L]! ->", shapes.assert_equal,
              flag("allow_broadcast")),
    Op("conv2d_block_scaled", 94, "input_data:I[N,IH,IW,IC] input_scale:S[N,IH,IW,CS]"
       " weight_data:I[OC,KH,KW,IC] weight_scale:S[OC,KH,KW,CS] bias:O[BC] pad:shape[4]!"
       " stride:shape[2]! dilation:shape[2]! -> output:O[N,OH,OW,OC]", "mxfp fp8ue8m0 f32 +mx",
       windows.block_scaled_convolution, [BLOCK_SIZE], needs="EXT-MXFP-CONV", since=DRAFT),
    Op("max_pool2d_adaptive", 95, _POOL.format(_POOL_SHAPES), _MAX_POOL_TYPES, windows.pool,
       [NAN_MODE], since=DRAFT),
    Op("avg_pool2d_adaptive", 96, _POOL.format(f"{_POOL_ZPS} {_POOL_SHAPES}"), _AVERAGE_TYPES,
       windows.pool, [ACC_TYPE], since=DRAFT),
    Op("reshape_block_scaled", 97, "input:T ?input_scale:S new_value_shape:shape!"
       " -> output:T ?output_scale:S", f"{_MOVED} -; mxfp|mxint8 fp8ue8m0 +mx",
       layout.reshape_block_scaled, [BLOCK_SIZE], since=DRAFT),
    Op("row_gather_block_scaled", 98, "values:T[N,K,C] ?scales:S[N,K,CS] indices:X[N,W]"
       " row_count:i32[1]! -> output:T[N,ROWS,C] ?output_scale:S[N,ROWS,CS]",
       "bool|int|fp8|float - i32|i64 +any; i64 - i64; mxfp|mxint8 fp8ue8m0 i32|i64 +mx",
       layout.row_gather_block_scaled, [BLOCK_SIZE], since=DRAFT),
    Op("row_gather", 99, "values:T[N,K,C] indices:X[N,W] row_count:i32[1]! -> output:T[N,ROWS,C]",
       "bool|i8|i32|i64|fp8|float|scaled i32|i64 +any; i16 i32|i64 +EXT-INT16", layout.row_gather,
       since=DRAFT),
    Op("matmul_t", 100, _MATMUL,
       "i8 i8 i32; i16 i16 i48; f16 f16 f16; fp8|bf16|scaled fp8|f16|bf16|scaled bf16;"
       "f16 fp8|bf16|scaled bf16; fp8|float|scaled fp8|float|scaled f32",
       arithmetic.matmul_transposed, table="MatMulT", since=DRAFT),
    Op("argmin", 101, _ARG_REDUCE, _ARG_TYPES, arithmetic.arg_reduce, [AXIS, NAN_MODE],
       table="ArgMin", needs="EXT-ARGMIN", since=DRAFT),
)
# fmt: on

OPS: dict[str, Op] = {kind: kind for kind in _ROWS}

CONST, CONST_SHAPE, IDENTITY = OPS["const"], OPS["const_shape"], OPS["identity"]
COND_IF, WHILE_LOOP, CUSTOM = OPS["cond_if"], OPS["while_loop"], OPS["custom"]
VARIABLE_READ, VARIABLE_WRITE = OPS["variable_read"], OPS["variable_write"]

BROADCASTING = [kind for kind in _ROWS if kind.rule in (arithmetic.broadcast, arithmetic.multiply)]

# What readers may put in a graph besides. The passes leave none of them.
RENAMED = {
    "div": OPS["intdiv"],
    "int_div": OPS["intdiv"],
    "reduce_prod": OPS["reduce_product"],
    "variable.read": VARIABLE_READ,
    "variable.write": VARIABLE_WRITE,
}
FULLY_CONNECTED = Op("fully_connected")
DIV_SHAPE = Op("div_shape")
REINTERPRET = Op("reinterpret")
"""A cast of MLIR's own, which changes a value's type and not its bits."""
BROKEN = Op("broken")
"""What an operator becomes once its fault is reported, so that nothing reports it again."""
