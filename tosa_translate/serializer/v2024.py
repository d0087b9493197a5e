"""The names of Arm's Python serializer of mid-2024, when zero points and such were attributes.

    import tosa_translate.serializer.v2024 as ts

The graph goes through the pass that upgrades old files, so what is written is current TOSA.
"""

from __future__ import annotations

import io
import itertools
import warnings
from collections.abc import Iterable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from ..formats.tosa.binary_writer import write_binary
from ..formats.tosa.fields import type_of
from ..formats.tosa.file_reader import read_document
from ..formats.tosa.old_schemas import MID_2024
from ..formats.tosa.schema import TAG, VERSION_NUMBERS, Table
from ..ir import packing
from ..ir.dtypes import DRAFT
from ..ir.graph import Graph
from ..options import Options, Purpose
from ..passes.normalize.upgrade import upgrade
from ..stages import run_stages
from ..support.data import Data
from ..support.diagnostics import Origins, Report
from ..support.progress import Progress
from ..translation import Translation
from . import _attributes, _blocks, _regions, _serializer, _tensors
from ._enums import ConstMode, TensorDir, named
from ._layout import region_tables

__all__ = [
    "TOSA_VERSION",
    "ConstMode",
    "DType",
    "DTypeNames",
    "Op",
    "ResizeMode",
    "TensorDir",
    "TosaOp",
    "TosaSerializer",
    "TosaSerializerAttribute",
    "TosaSerializerBasicBlock",
    "TosaSerializerOperator",
    "TosaSerializerRegion",
    "TosaSerializerTensor",
    "dtype_str_to_val",
]

TOSA_VERSION = list(VERSION_NUMBERS[DRAFT])


def _numbers(name: str) -> Any:
    """A class of plain integers, so that `Op.ADD` and `Op().ADD` both work."""
    return type(name, (), dict(MID_2024.enums[name]))


DType, Op, ResizeMode = _numbers("DType"), _numbers("Op"), _numbers("ResizeMode")
TosaOp = SimpleNamespace(Op=Op)
DTypeNames = list(MID_2024.enums["DType"])


def dtype_str_to_val(name: str) -> Any:
    """The `DType` of that name, in any case."""
    return named(MID_2024.enums["DType"], name)


class TosaSerializerAttribute(_attributes.AttributeHolder):
    """Call one method, such as `AxisAttribute(axis)`, and pass the object to `addOperator`."""

    _schema = MID_2024


# The methods whose parameters are not their table's fields. `a:b` fills b, and `a:` nothing.
_PARAMETERS = {
    "PoolAttribute": "kernel stride pad input_zp output_zp acc_type",
    "TransposeConvAttribute": "outpad:out_pad stride input_zp weight_zp local_bound acc_type",
    "MatMulAttribute": "A_zp:a_zp B_zp:b_zp",
    "ClampAttribute": "serializer_builder: min_val_as_bytes:min_val max_val_as_bytes:max_val",
    "PadAttribute": "serializer_builder: pad_const_val_as_bytes:pad_const",
    "ResizeAttribute": "mode",
}
for _tag in list(MID_2024.enums[TAG])[1:]:
    _words = [word.split(":") for word in _PARAMETERS.get(_tag, "").split()]
    _attributes.add_method(TosaSerializerAttribute, _tag, {word[0]: word[-1] for word in _words})


class TosaSerializerTensor(_tensors.TosaSerializerTensor):
    _schema = MID_2024

    @property
    def dtype(self) -> Any:
        return MID_2024.enums["DType"][self._type]

    @dtype.setter
    def dtype(self, dtype: int) -> None:
        self.setDtype(dtype)

    @property
    def data(self) -> Any:
        """The values as a flat list, or None."""
        if self._data is None:
            return None
        type = type_of({"type": self._type, "shape": self._shape})
        return packing.unpack(type.dtype, self._data.read(), type.size).tolist()

    @data.setter
    def data(self, values: Any) -> None:
        self._data = None
        self._fill(values, None)

    def setDtype(self, dtype: int) -> None:
        """The values stay, and are packed anew."""
        values = self.data
        super().setDtype(dtype)
        self.data = values


class TosaSerializerOperator(_blocks.TosaSerializerOperator):
    _schema = MID_2024

    def _member(self, op: int) -> Any:
        return int(op)

    def _enumerated(self, type: str, name: str) -> Any:
        return MID_2024.enums[type][name]

    def _attribute(self, given: _attributes.AttributeHolder) -> tuple[str, dict[str, Any]]:
        return given._tag, dict(given._fields)


class TosaSerializerBasicBlock(_blocks.TosaSerializerBasicBlock):
    _Tensor = TosaSerializerTensor
    _Operator = TosaSerializerOperator


class TosaSerializerRegion(_regions.TosaSerializerRegion):
    _Block = TosaSerializerBasicBlock

    def _share_state_with(self, previous: _regions.TosaSerializerRegion) -> None:
        self._spool = previous._spool

    def _new_name(self, prefix: str) -> str:
        self._counters["const"] = self._counters.setdefault("input", itertools.count())
        return super()._new_name(prefix)

    def _make(self, name: str, shape: Iterable[int], dtype: int) -> TosaSerializerTensor:
        return TosaSerializerTensor(name, shape, dtype)


class TosaSerializer(_serializer.SerializerBase):
    """Opens the region and the block `main`."""

    _Region = TosaSerializerRegion
    _schema = MID_2024

    expectedReturnCode = 0
    expectedFailure = False
    expectedFailureDesc = ""

    @cached_property
    def builder(self) -> Any:
        """For the attribute methods that ask for one. Nothing is written to it."""
        import flatbuffers

        return flatbuffers.Builder(0)

    def setExpectedReturnCode(self, val: int, fail: bool, desc: str = "") -> None:
        self.expectedReturnCode, self.expectedFailure, self.expectedFailureDesc = val, fail, desc

    def writeJson(self, tosa_filename: str) -> str:
        """The text of desc.json. It writes nothing."""
        return self._description(
            tosa_filename,
            [tensor.name or "" for tensor in self._upgraded(Report()).outputs],
            self.expectedFailureDesc,
            expected_return_code=int(self.expectedReturnCode),
            expected_failure=bool(self.expectedFailure),
        )

    def serialize(self) -> bytearray:
        """Raises `TranslationError` if the graph cannot be upgraded."""
        report, out = Report(), io.BytesIO()
        write_binary(self._upgraded(report), out, report, Progress())
        for diagnostic in report.diagnostics:
            warnings.warn(str(diagnostic), stacklevel=2)
        return bytearray(out.getbuffer())

    def _upgraded(self, report: Report) -> Graph:
        report.origins = origins = Origins("<serializer>")
        regions = region_tables(self.regions, check_lengths=True)
        operators = ((r["name"], op) for r in regions for op in r["blocks"][0]["operators"])
        for position, (region, op) in enumerate(operators, 1):
            op.at = position
            origins.labels[position] = f"the {op['op']} that gives {op['outputs']} in '{region}'"
            op["attribute"] = {
                name: Data.of(value) if isinstance(value, bytes) else value
                for name, value in op["attribute"].items()
            }
        imported = read_document(Table(regions=regions), MID_2024, report, None)
        if self.expectedFailure or self.expectedReturnCode:
            # Only this step: the others for old graphs would correct the sizes that make it fail.
            upgrade(imported.graph, report)
            imported = imported._replace(is_current=True)
        run_stages(Translation(imported, Options(validate=False), Purpose(), report, Progress()))
        return imported.graph
