"""Tensors and shapes, as a caller declares them."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from ..formats.tosa.fields import type_of
from ..formats.tosa.schema import Table, current
from ..formats.tosa.surplus import SURPLUS_HELP, surplus_problem
from ..ir import dtypes, packing
from ..ir.graph import DYNAMIC
from ..support.data import Buffer, Data
from ..support.diagnostics import Refusal, brief
from ..support.limits import MAX_SIZE
from ._enums import ELEMENT_OF_SCALED, BlockShape, DType, ScaledDType, name_of
from ._spool import in_memory
from ._values import as_array, packed

Keep = Callable[[Buffer], Data]
Method = TypeVar("Method", bound=Callable[..., Any])


def scaled_overload(dtype_at: int, **inserted: int) -> Callable[[Method], Method]:
    """With a `ScaledDType`, Arm's methods take more arguments in the middle of the list.

    This turns those into keywords. Positions count from `self`.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if len(arguments) > dtype_at and isinstance(arguments[dtype_at], ScaledDType):
                moved = {name: arguments[i] for name, i in inserted.items() if i < len(arguments)}
                kept = [value for i, value in enumerate(arguments) if i not in inserted.values()]
                return method(*kept, **moved, **keywords)
            return method(*arguments, **keywords)

        return cast(Method, call)

    return decorate


@functools.cache
def element_type(file_name: str) -> dtypes.DType:
    return type_of({"type": file_name}).dtype


def checked_sizes(shape: Iterable[int]) -> tuple[int, ...]:
    sizes = tuple(map(int, shape))
    if sizes and not -MAX_SIZE <= min(sizes) <= max(sizes) <= MAX_SIZE:
        raise ValueError(f"a size in {brief(list(sizes))} does not fit the file's int32")
    return sizes


def pack_values(name: str, file_name: str, values: Any, shape: Sequence[int]) -> Buffer:
    try:
        return packed(element_type(file_name), values, shape)
    except Refusal as refusal:
        raise ValueError(f"the tensor '{brief(name)}': {refusal.message}") from None


def without_surplus(name: str, file_name: str, values: Any, shape: Sequence[int]) -> Any:
    """Consumers read the first of too many values. ExecuTorch's zero points count on that."""
    if values is None or DYNAMIC in shape:
        return values
    array, count = as_array(values), math.prod(shape)
    if not 0 <= count < array.size:
        return values
    dtype = element_type(file_name)
    stored = pack_values(name, file_name, values, array.shape)
    array = packing.unpack(dtype, stored, array.size)
    if array.tobytes() != array[:1].tobytes() * array.size:
        raise ValueError(f"the tensor '{brief(name)}' {surplus_problem(count)}; {SURPLUS_HELP}")
    return array[:count]


def _listed(data: Data | None) -> list[int]:
    return list(data.read()) if data else []


class TosaSerializerTensor:
    """`shape` and `data` give copies; assign to them to change the tensor."""

    _schema = current()

    def __init__(
        self,
        name: str,
        shape: Iterable[int],
        dtype: int,
        data: Any = None,
        placeholderFilename: str | None = "",
        variable: bool = False,
        is_unranked: bool = False,
        variable_name: str = "",
        scale_dtype: int = DType.UNKNOWN,
        scale_data: Any = None,
        bs: int = BlockShape.UNKNOWN,
        placeholder_file_name_scales: str = "",
    ) -> None:
        self.name, self._shape = name, checked_sizes(shape)
        self.placeholderFilename = placeholderFilename
        self.placeholder_file_name_scales = placeholder_file_name_scales
        self.is_variable, self.variable_name = variable, variable_name
        self.is_unranked = is_unranked
        self.scale_dtype, self.block_shape = scale_dtype, bs
        self._data: Data | None = None
        self._scale_data: Data | None = None
        self.setDtype(dtype)
        # [] is the `data` of another tensor that has none.
        values, scales = (None if isinstance(v, list) and not v else v for v in (data, scale_data))
        self._fill(values, scales)

    def _parts(self, values: Any, scales: Any) -> list[tuple[str, Any, tuple[int, ...]]]:
        """The type, the given values and the shape: of the tensor, and then of its scales."""
        shape = (DYNAMIC,) if self.is_unranked else self._shape
        *outer, last = shape or (0,)
        blocks = (*outer, last // dtypes.BLOCK_LENGTH)
        return [(self._type, values, shape), (dtypes.SCALE.file_name, scales, blocks)]

    def _without_surplus(self, values: Any, scales: Any) -> list[Any]:
        return [without_surplus(self.name, *part) for part in self._parts(values, scales)]

    def _fill(self, values: Any, scales: Any, keep: Keep = in_memory) -> None:
        if values is not None or scales is not None:
            values, scales = self._without_surplus(values, scales)
            self._data, self._scale_data = (
                None if given is None else keep(pack_values(self.name, type, given, shape))
                for type, given, shape in self._parts(values, scales)
            )

    @property
    def shape(self) -> list[int]:
        return list(self._shape)

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        self._shape = checked_sizes(shape)

    @property
    def dtype(self) -> Any:
        return DType[self._type]

    @dtype.setter
    def dtype(self, dtype: int) -> None:
        self.setDtype(dtype)

    @property
    def data(self) -> Any:
        """The packed bytes, as a list."""
        return _listed(self._data)

    @data.setter
    def data(self, content: Iterable[int]) -> None:
        self._data = Data.of(stored) if (stored := bytes(iter(content))) else None

    @property
    def scale_data(self) -> list[int]:
        return _listed(self._scale_data)

    @property
    def is_block_scaled(self) -> bool:
        return bool(self.scale_dtype and self.block_shape)

    def setDtype(self, dtype: int) -> None:
        """The bytes stay as they are."""
        if isinstance(dtype, ScaledDType) and dtype:
            self._type = ELEMENT_OF_SCALED[dtype.name].file_name
            self.scale_dtype = DType(dtypes.SCALE.code)
            self.block_shape = BlockShape(dtypes.BLOCK_LENGTH)
        else:
            self._type = name_of(self._schema, "DType", dtype)

    def SetDimSize(self, dim: int, size: int) -> None:
        """The bytes stay as they are."""
        if not 0 <= dim < len(sizes := self.shape):
            raise IndexError(f"the tensor '{brief(self.name)}' has no axis {dim}")
        sizes[dim] = size
        self.shape = sizes

    def _check_length(self) -> None:
        """The type or the shape may have changed since the values were given."""
        if self._data is None:
            return
        stored = self._parts(self._data, self._scale_data)[: 1 + self.is_block_scaled]
        for type, data, shape in stored:
            has = data.nbytes if data else 0
            needs = element_type(type).nbytes(math.prod(shape)) if type != "UNKNOWN" else has
            if has != needs and DYNAMIC not in shape:
                problem = f"has {has} bytes of {type}, and the shape {list(shape)} needs {needs}"
                raise ValueError(f"the tensor '{brief(self.name)}' {problem}")

    def _table(self) -> Table:
        if self._type == dtypes.SHAPE.file_name:
            return Table(name=self.name, rank=abs(math.prod(self._shape)), data=self._data)
        table = Table(name=self.name, shape=self._shape, type=self._type, data=self._data)
        if self.is_variable:
            table.update(variable=True, variable_name=self.variable_name)
        if self.is_unranked:
            table.update(is_unranked=True, shape=())
        if self.scale_dtype or self.block_shape:
            table["scale_type"] = name_of(current(), "DType", self.scale_dtype)
            table["block_shape"] = name_of(current(), "BlockShape", self.block_shape)
            table["scale_data"] = self._scale_data
        return table

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self._type} {self.shape}>"


class TosaSerializerShape(TosaSerializerTensor):
    """`rank` is the number of its sizes, which are `dims`."""

    def __init__(self, name: str, rank: int, dims: Any = None) -> None:
        super().__init__(name, [operator.index(rank)], DType.SHAPE)
        self._fill(dims, None)

    @property
    def rank(self) -> int:
        return self._shape[0]

    @property
    def shape(self) -> list[int]:
        return [self.rank] if self.rank else []

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        self._shape = checked_sizes(shape)[:1] or (0,)

    @property
    def dims(self) -> list[int]:
        sizes: list[int] = packing.unpack(dtypes.SHAPE, bytes(self.data)).tolist()
        return sizes
