"""A region. Its methods add to its current block, generate names, and write the .npy files."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..ir.dtypes import FP8E5M2, SHAPE
from ..ir.graph import DYNAMIC
from ._attributes import AttributeHolder
from ._blocks import Names, TosaOpLocation, TosaSerializerBasicBlock, TosaSerializerOperator
from ._enums import ConstMode, ScaledDType
from ._spool import Spool
from ._tensors import (
    TosaSerializerShape,
    TosaSerializerTensor,
    element_type,
    pack_values,
    scaled_overload,
)
from ._values import array_files, save_npy

ENTRY = "main"
Path = str | os.PathLike[str]


class TosaSerializerRegion:
    _Block = TosaSerializerBasicBlock

    def __init__(
        self, name: str, pathPrefix: Path | None, constMode: int = ConstMode.EMBED
    ) -> None:
        self.name, self.pathPrefix, self.constMode = name, pathPrefix, ConstMode(constMode)
        self.basicBlocks: list[TosaSerializerBasicBlock] = []
        self.currBasicBlock: Any = None
        self._counters: dict[str, Iterator[int]] = {"layer": itertools.count(1)}
        self._spool = Spool()

    def _share_state_with(self, previous: TosaSerializerRegion) -> None:
        self._counters, self._spool = previous._counters, previous._spool

    @property
    def _block(self) -> TosaSerializerBasicBlock:
        block: TosaSerializerBasicBlock | None = self.currBasicBlock
        if block is None:
            raise RuntimeError(f"the region '{self.name}' has no block yet: call addBasicBlock")
        return block

    def _new_name(self, prefix: str) -> str:
        counter = self._counters.setdefault(prefix, itertools.count())
        while self._find(name := f"{prefix}-{next(counter)}"):
            pass
        return name

    def _find(self, name: str) -> TosaSerializerTensor | None:
        return self._block.tensors.get(name) or self._block.shapes.get(name)

    def _make(self, name: str, shape: Iterable[int], dtype: int) -> TosaSerializerTensor:
        if dtype == SHAPE.code and not isinstance(dtype, ScaledDType):
            return TosaSerializerShape(name, next(iter(shape), 0))
        return TosaSerializerTensor(name, shape, dtype)

    def _declare(self, tensor: TosaSerializerTensor) -> TosaSerializerTensor:
        if isinstance(tensor, TosaSerializerShape):
            return self._block.shapes.setdefault(tensor.name, tensor)
        return self._block.tensors.setdefault(tensor.name, tensor)

    def _save_arrays(self, tensor: TosaSerializerTensor, values: Any, scales: Any) -> None:
        parts = zip(array_files(tensor.name), tensor._parts(values, scales), strict=True)
        for file, (type, given, shape) in parts:
            if given is not None:
                content = pack_values(tensor.name, type, given, shape)
                path = os.path.join(self.pathPrefix or "", file)
                sizes = np.shape(given) if DYNAMIC in shape else shape
                save_npy(path, element_type(type), sizes, content)

    def _add_input(self, tensor: TosaSerializerTensor, values: Any, scales: Any) -> None:
        self._save_arrays(tensor, values, scales)
        tensor.placeholderFilename, scales_file = array_files(tensor.name)
        if tensor.is_block_scaled:
            tensor.placeholder_file_name_scales = scales_file
        self._block.addInput(tensor.name)

    def addBasicBlock(self, name: str) -> None:
        self.currBasicBlock = self._Block(name, self.name)
        self.currBasicBlock._spool = self._spool
        self.basicBlocks.append(self.currBasicBlock)

    @scaled_overload(2, scale_vals=4)
    def addPlaceholder(
        self,
        shape: Iterable[int],
        dtype: int,
        vals: Any = None,
        name: str | None = "",
        *,
        scale_vals: Any = None,
    ) -> Any:
        """An input of the block. `vals` go to NAME.npy."""
        if name and (known := self._find(name)):
            return known
        tensor = self._make(name or self._new_name("input"), shape, dtype)
        if tensor._type == FP8E5M2.file_name and getattr(vals, "dtype", None) == np.uint8:
            vals = vals.view("V1")  # bits, as the reference model's .npy files hold this type
        self._add_input(tensor, vals, scale_vals)
        return self._declare(tensor)

    @scaled_overload(2, scale_vals=4)
    def addConst(
        self,
        shape: Iterable[int],
        dtype: int,
        vals: Any = None,
        name: str | None = "",
        *,
        scale_vals: Any = None,
    ) -> Any:
        """A constant and its operator. `constMode` says where the values go."""
        if name and (known := self._find(name)):
            return known
        tensor = self._make(name or self._new_name("const"), shape, dtype)
        if self.constMode != ConstMode.EMBED:
            vals, scale_vals = tensor._without_surplus(vals, scale_vals)
        is_shape = tensor._type == SHAPE.file_name
        # No file can feed a branch or a loop body: their inputs come from the operator.
        in_entry = self.name == ENTRY and self._block is self.basicBlocks[0]
        if self.constMode == ConstMode.INPUTS and not is_shape and (in_entry or vals is None):
            self._add_input(tensor, vals, scale_vals)
        else:
            tensor._fill(vals, scale_vals, self._spool.keep)
            if self.constMode == ConstMode.EMBED_DUMP:
                self._save_arrays(tensor, vals, scale_vals)
        opcodes = tensor._schema.enums["Op"]
        self._block.addOperator(opcodes["CONST_SHAPE" if is_shape else "CONST"], [], tensor.name)
        return self._declare(tensor)

    def addIntermediate(
        self,
        shape: Iterable[int],
        dtype: int,
        is_unranked: bool = False,
        is_variable: bool = False,
        variable_name: str = "",
    ) -> TosaSerializerTensor:
        name = self._new_name("layer")
        return self._block.addTensor(
            name,
            shape,
            dtype,
            is_unranked=is_unranked,
            variable=is_variable,
            variable_name=variable_name,
        )

    def addIntermediateShape(
        self, rank: int, data: Any = None, placeholderFilename: str | None = None
    ) -> TosaSerializerShape:
        return self._block.addShape(self._new_name("shape-layer"), rank, data, placeholderFilename)

    def addOutput(self, shape: Iterable[int], dtype: int, name: str = "") -> TosaSerializerTensor:
        tensor = self._block.addTensor(name or self._new_name("result"), shape, dtype)
        self._block.addOutput(tensor.name)
        return tensor

    def addInputTensor(self, tensor: TosaSerializerTensor) -> None:
        """Declares a copy of the tensor in this block, as an input."""
        self._block.addInput(self._declare(copy.copy(tensor)).name)

    def addOutputTensor(self, tensor: TosaSerializerTensor) -> None:
        self._block.addOutput(tensor.name)

    def addOperator(
        self,
        op: int,
        inputs: Names,
        outputs: Names,
        attributes: AttributeHolder | None = None,
        location: TosaOpLocation | str | None = None,
    ) -> TosaSerializerOperator:
        """The names need not exist yet."""
        if self._block._Operator._schema.names["Op"].get(op) in ("CONST", "CONST_SHAPE"):
            raise RuntimeError("call addConst, which adds the CONST or CONST_SHAPE operator itself")
        return self._block.addOperator(op, inputs, outputs, attributes, location)
