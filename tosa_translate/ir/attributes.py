"""The attributes that operators have, and their enumerations."""

from typing import NamedTuple


class Choice(NamedTuple):
    """One value of an enumeration."""

    file_name: str
    code: int
    extension: str = ""


class Enumeration(NamedTuple):
    """`choices` are keyed by their names in MLIR, which the graph uses too."""

    mlir: str
    choices: dict[str, Choice]


ENUMERATIONS = {
    "ResizeMode": Enumeration(
        "resize_mode", {"NEAREST_NEIGHBOR": Choice("NEAREST", 1), "BILINEAR": Choice("BILINEAR", 2)}
    ),
    "NanPropagationMode": Enumeration(
        "nan_mode", {"PROPAGATE": Choice("PROPAGATE", 1), "IGNORE": Choice("IGNORE", 2)}
    ),
    "RoundingMode": Enumeration(
        "rounding_mode",
        {
            "SINGLE_ROUND": Choice("SINGLE_ROUND", 1),
            "INEXACT_ROUND": Choice("INEXACT_ROUND", 2, "EXT-INEXACTROUND"),
            "DOUBLE_ROUND": Choice("DOUBLE_ROUND", 3, "EXT-DOUBLEROUND"),
        },
    ),
    "BlockSize": Enumeration(
        "block_size",
        {
            "BLOCK_SIZE_1": Choice("BLOCK_SIZE_1", 1),
            "BLOCK_SIZE_32": Choice("BLOCK_SIZE_32", 32, "EXT-MX-COMMON"),
        },
    ),
}


class Attribute(NamedTuple):
    """`type` says what the graph holds:

    int32: int; [int32]: a tuple; bool; DType; string: str; bytes; an enumeration: a choice's name;
    element: a number of the result's type. The schema lacks float, and symbol: a variable's name.
    """

    name: str
    type: str
    default: object = None  # None: it is required
    length: int | None = None
    draft: bool = False  # only the 1.1 draft has it


def window(name: str, length: int) -> Attribute:
    return Attribute(name, "[int32]", length=length)


def flag(name: str) -> Attribute:
    return Attribute(name, "bool")


AXIS = Attribute("axis", "int32")
NAN_MODE = Attribute("nan_mode", "NanPropagationMode", "PROPAGATE")
ACC_TYPE = Attribute("acc_type", "DType")
LOCAL_BOUND = Attribute("local_bound", "bool", False)
BLOCK_SIZE = Attribute("block_size", "BlockSize")
MODE = Attribute("mode", "ResizeMode")
SYMBOL = Attribute("name", "symbol")
