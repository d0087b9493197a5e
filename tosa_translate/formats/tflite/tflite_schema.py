"""The numbers that TFLite's schema gives to types, operators and options."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

IDENTIFIER = b"TFL3"

NPU_OPERATOR = "ethos-u"
"""The custom operator that Vela makes."""

TYPES = """
    float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64
    resource variant uint32 uint16 int4 bfloat16 int2 uint4 float8_e4m3fn float8_e5m2
""".split()  # noqa: SIM905

BUILTINS = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE
    EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D
    LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1
    RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM
    CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND
    SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
    BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM
    CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE
    SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW
    ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK
    REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR
    LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS
    WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM
    BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG
    REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL
    CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL
    BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD
    UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR
    RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY
    STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE
    STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL
    STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL
    STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER
    STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH
    STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE
    STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL
    STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE
    DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT
    STABLEHLO_CBRT STABLEHLO_CASE
""".split()  # noqa: SIM905

SAME, VALID = range(2)
NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)

SECOND_UNION = 256
"""What is added to a number of the union `BuiltinOptions2`."""

# fmt: off
OPTIONS = {
    1: ("Conv2D", "padding:b stride_w stride_h activation:b dilation_w=1 dilation_h=1 bias_type:b"),
    2: ("DepthwiseConv2D", "padding:b stride_w stride_h depth_multiplier activation:b "
        "dilation_w=1 dilation_h=1"),
    5: ("Pool2D", "padding:b stride_w stride_h filter_width filter_height activation:b"),
    6: ("SVDF", "rank activation:b asymmetric:B"),
    7: ("RNN", "activation:b asymmetric:B"),
    8: ("FullyConnected", "activation:b weights_format:b keep_num_dims:B asymmetric:B bias_type:b"),
    9: ("Softmax", "beta:f"),
    10: ("Concatenation", "axis activation:b"),
    11: ("Add", "activation:b"),
    12: ("L2Norm", "activation:b"),
    13: ("LocalResponseNormalization", "radius bias:f alpha:f beta:f"),
    14: ("LSTM", "activation:b cell_clip:f proj_clip:f kernel_type:b asymmetric:B"),
    15: ("ResizeBilinear", "_ _ align_corners:B half_pixel_centers:B"),
    17: ("Reshape", "new_shape:list"),
    19: ("SpaceToDepth", "block_size"),
    21: ("Mul", "activation:b"),
    23: ("Gather", "axis batch_dims"),
    27: ("Reducer", "keep_dims:B"),
    28: ("Sub", "activation:b"),
    29: ("Div", "activation:b"),
    30: ("Squeeze", "squeeze_dims:list"),
    31: ("SequenceRNN", "time_major:B activation:b asymmetric:B"),
    32: ("StridedSlice", "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask "
        "offset:B"),
    35: ("Split", "num_splits"),
    40: ("ArgMax", "output_type:b"),
    49: ("TransposeConv", "padding:b stride_w stride_h activation:b"),
    57: ("ArgMin", "output_type:b"),
    58: ("FakeQuant", "min:f max:f num_bits"),
    59: ("Pack", "values_count axis"),
    61: ("OneHot", "axis"),
    64: ("Unpack", "num axis"),
    71: ("UnidirectionalSequenceLSTM", "activation:b cell_clip:f proj_clip:f time_major:B "
        "asymmetric:B diagonal_recurrent_tensors:B"),
    74: ("ResizeNearestNeighbor", "align_corners:B half_pixel_centers:B"),
    75: ("LeakyRelu", "alpha:f"),
    77: ("MirrorPad", "mode:b"),
    79: ("SplitV", "num_splits"),
    87: ("ReverseSequence", "seq_dim batch_dim"),
    92: ("If", "then_subgraph else_subgraph"),
    93: ("While", "cond_subgraph body_subgraph"),
    94: ("DepthToSpace", "block_size"),
    101: ("BatchMatMul", "adj_x:B adj_y:B asymmetric:B"),
    102: ("Cumsum", "exclusive:B reverse:B"),
    103: ("CallOnce", "init_subgraph"),
    106: ("Conv3D", "padding:b stride_d stride_w stride_h activation:b dilation_d=1 "
        "dilation_w=1 dilation_h=1"),
    111: ("VarHandle", "container:text shared_name:text"),
    116: ("Gelu", "approximate:B"),
    SECOND_UNION + 21: ("StableHLOComposite", "_ decomposition_subgraph"),
}
"""By their number in the union: each table's name, and its fields as `name:type=default`.

A type is a letter of the `struct` module, and by default `i`. A field that is not needed is `_`.
"""
# fmt: on


class Field(NamedTuple):
    position: int
    name: str
    type: str
    default: int


@cache
def option_fields(number: int) -> list[Field]:
    fields = []
    for position, entry in enumerate(OPTIONS.get(number, ("", ""))[1].split()):
        declaration, _, default = entry.partition("=")
        name, _, type = declaration.partition(":")
        if name != "_":
            fields.append(Field(position, name, type or "i", int(default or 0)))
    return fields
