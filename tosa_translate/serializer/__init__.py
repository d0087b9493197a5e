"""The names of Arm's Python serializer, for code that was written for it.

    import tosa_translate.serializer as ts

The calls of mid-2024 clash with the current ones, and are in `tosa_translate.serializer.v2024`.
"""

from ..formats.tosa.schema import VERSION_NUMBERS as _VERSION_NUMBERS
from ..ir.dtypes import DRAFT as _DRAFT
from ..ir.graph import DYNAMIC as _DYNAMIC
from ._attributes import TosaSerializerAttribute
from ._blocks import TosaOpLocation, TosaSerializerBasicBlock, TosaSerializerOperator
from ._enums import (
    BlockShape,
    BlockSize,
    ConstMode,
    DType,
    DTypeNames,
    NanPropagationMode,
    Op,
    ResizeMode,
    RoundingMode,
    ScaledDType,
    ScaledDTypeNames,
    TensorDir,
    TosaError,
    dtype_str_to_val,
    scaled_dtype_str_to_val,
)
from ._regions import TosaSerializerRegion
from ._serializer import TosaSerializer
from ._tensors import TosaSerializerShape, TosaSerializerTensor

TOSA_VERSION_MAJOR, TOSA_VERSION_MINOR, TOSA_VERSION_PATCH, TOSA_VERSION_DRAFT = _VERSION_NUMBERS[
    _DRAFT
]
TOSA_OK = TosaError.TOSA_OK
UNKNOWN_DIM = _DYNAMIC

__all__ = [
    "TOSA_OK",
    "TOSA_VERSION_DRAFT",
    "TOSA_VERSION_MAJOR",
    "TOSA_VERSION_MINOR",
    "TOSA_VERSION_PATCH",
    "UNKNOWN_DIM",
    "BlockShape",
    "BlockSize",
    "ConstMode",
    "DType",
    "DTypeNames",
    "NanPropagationMode",
    "Op",
    "ResizeMode",
    "RoundingMode",
    "ScaledDType",
    "ScaledDTypeNames",
    "TensorDir",
    "TosaError",
    "TosaOpLocation",
    "TosaSerializer",
    "TosaSerializerAttribute",
    "TosaSerializerBasicBlock",
    "TosaSerializerOperator",
    "TosaSerializerRegion",
    "TosaSerializerShape",
    "TosaSerializerTensor",
    "dtype_str_to_val",
    "scaled_dtype_str_to_val",
]
