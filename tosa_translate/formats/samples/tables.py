"""Samples in files that hold no shape or type: raw bytes, and CSV. The input supplies both."""

from __future__ import annotations

import csv
import itertools
import math
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...ir.dtypes import BOOL
from ...ir.graph import DYNAMIC, Shape
from ...ir.packing import Array, numpy_dtype
from ...support.diagnostics import Place, brief, failure
from ..arrays import reading
from ..ports import Port

RAW_SUFFIXES = (".bin", ".raw")
CSV_SUFFIXES = (".csv", ".tsv", ".txt")

_PLAUSIBLE = (1e-20, 1e20)
"""Of the magnitudes of floats. Bytes of another type, read as floats, fall outside by the dozen."""

_MOST_IMPLAUSIBLE = 0.1

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""Not a spreadsheet's failed formula, such as #N/A or #DIV/0!."""

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FEWEST_NUMBERED = 4  # columns; fewer values may well count from 0 by chance


class _Table:
    """Whole samples, one after another."""

    subject = "the file"
    shape: Shape
    dtype: np.dtype[Any]

    def __init__(self, file: str, port: Port) -> None:
        self.file, self._port = file, port
        sizes = port.shape
        if sizes is None or DYNAMIC in sizes[1:]:
            message = f"the file holds no shape, and {port} is {port.type_text}"
            raise failure(Place(file), message, "fix its sizes with --input-shape")
        self._sample_shape = tuple(map(abs, sizes))  # a dynamic batch is 1
        self._size = math.prod(self._sample_shape)

    def read(self) -> Array:
        return np.stack(list(self.rows()))

    def rows(self) -> Iterator[Array]:
        raise NotImplementedError


class RawArray(_Table):
    """As `tofile` writes an array of the input's own type."""

    def __init__(self, file: str, port: Port) -> None:
        super().__init__(file, port)
        # As bytes, of which any but 0 and 1 is then refused. numpy would keep it in a bool.
        self.dtype = np.dtype(np.uint8) if port.dtype is BOOL else numpy_dtype(port.dtype)
        nbytes = self._size * self.dtype.itemsize
        count, rest = divmod(length := os.path.getsize(file), nbytes)
        if rest or not count:
            message = f"it has {length} bytes, and a sample of {port}, {port.type_text}, {nbytes}"
            raise failure(Place(file), message, self._help)
        self.shape = (count, *self._sample_shape)

    @property
    def _help(self) -> str:
        return f"write whole samples of {self.dtype.name}, little-endian; or save them with numpy"

    def rows(self) -> Iterator[Array]:
        with reading(self.file, "it", self._help), open(self.file, "rb") as stream:
            for _ in range(self.shape[0]):
                values = np.frombuffer(stream.read(self._size * self.dtype.itemsize), self.dtype)
                if self.dtype == np.float32 and _seem_other_bytes(values):
                    message = "its bytes do not look like float32: many give absurd numbers"
                    raise failure(Place(self.file), message, self._help)
                yield values.reshape(self._sample_shape)


def _seem_other_bytes(values: Array) -> bool:
    """The least float and -inf are left out, for that is how an attention mask is written."""
    magnitudes = np.abs(values[(values != 0) & ~(values <= np.finfo(np.float32).min)])
    plausible = np.count_nonzero((magnitudes > _PLAUSIBLE[0]) & (magnitudes < _PLAUSIBLE[1]))
    return bool(magnitudes.size - plausible > _MOST_IMPLAUSIBLE * magnitudes.size)


class CsvArray(_Table):
    """A row is a sample, or its last axes; a first row of words is a header."""

    def __init__(self, file: str, port: Port) -> None:
        super().__init__(file, port)
        self.dtype = np.dtype(np.float64 if port.dtype.floating else np.int64)
        self._width = total = 0
        for line, cells in self._lines():
            self._width = self._width or len(cells)
            total += len(cells)
            if len(cells) != self._width:
                message = f"this row has {len(cells)} values, and the first has {self._width}"
                raise failure(Place(file, line, 1), message, "give each row as many")
        self._check_sizes(total)
        self.shape = (total // self._size, *self._sample_shape)

    def _check_sizes(self, total: int) -> None:
        shape, port = self._sample_shape, self._port
        widths = {math.prod(shape[axis:]) for axis in range(len(shape) + 1)}
        if total and self._width in widths and total % self._size == 0:
            return
        message = f"it has {total // (self._width or 1)} rows of {self._width} values"
        message += f", and a sample of {port}, {port.type_text}, has {self._size}"
        help = "give a sample on each row"
        if self._width > self._size:
            help += "; leave out any column of labels, names or indices"
        raise failure(Place(self.file), message, help)

    def rows(self) -> Iterator[Array]:
        sample: list[Array] = []
        for line, cells in self._lines():
            sample.append(self._numbers(cells, line))
            if len(sample) * self._width == self._size:
                yield np.concatenate(sample).reshape(self._sample_shape)
                sample.clear()

    def _numbers(self, cells: list[str], line: int) -> Array:
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            column = next(index for index, cell in enumerate(cells) if not _is_number(cell))
            message = f"value {column + 1} of this row is '{brief(cells[column])}', and no number"
            raise failure(Place(self.file, line, 1), message, "correct it") from None
        if self.dtype.kind == "f":
            return values
        if (wrong := values[(values != np.rint(values)) | (np.abs(values) >= 2**53)]).size:
            message = f"{self._port} is {self._port.type_text}, and this row has {wrong[0]:g}"
            help = "give integers; for a quantized model, tosa-run --scales takes floats"
            raise failure(Place(self.file, line, 1), message, help)
        return values.astype(np.int64)

    def _lines(self) -> Iterator[tuple[int, list[str]]]:
        """The rows of values, each with its line."""
        lines = self._split_lines()
        start = list(itertools.islice(lines, 2))
        rows = [cells for _, cells in start]
        has_header = _has_header(rows)
        if not has_header and _may_be_numbered(rows):
            message = "this row counts from 0, so it may be pandas's header, or else a sample"
            help = "save it with to_csv(header=False); or put a row of names above a sample"
            raise failure(Place(self.file, start[0][0], 1), message, help)
        yield from start[has_header:]
        yield from lines

    def _split_lines(self) -> Iterator[tuple[int, list[str]]]:
        with (
            reading(self.file, "it", "save it again as CSV"),
            open(self.file, encoding="utf-8-sig", errors="replace", newline="") as stream,
        ):
            first = next((line for line in stream if line.strip() and not _COMMENT.match(line)), "")
            if "\0" in first:
                raise failure(Place(self.file), "it is UTF-16, or no text", "save it as CSV UTF-8")
            delimiter = next((mark for mark in "\t;," if mark in first), " ")
            stream.seek(0)
            reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                cells = [cell.strip() for cell in row]
                if not any(cells) or _COMMENT.match(cells[0]):
                    continue
                if delimiter in "\t;" and "," in "".join(cells):
                    cells = self._with_decimal_points(cells, reader.line_num)
                yield reader.line_num, cells if cells[-1] else cells[:-1]

    def _with_decimal_points(self, cells: list[str], line: int) -> list[str]:
        """As spreadsheets write a comma. Among integers or decimal points it parts thousands."""
        if self.dtype.kind != "f" or "." in "".join(cells):
            for cell in filter(_THOUSANDS.fullmatch, cells):
                message = f"the comma in '{cell}' may part the thousands, or be a decimal mark"
                help = "save the numbers without separators of thousands, and with one decimal mark"
                raise failure(Place(self.file, line, 1), message, help)
        return [cell if "." in cell else cell.replace(",", ".") for cell in cells]


def _has_header(rows: list[list[str]]) -> bool:
    """pandas numbers the columns that have no names."""
    if len(rows) < 2:
        return False
    first, second = rows
    is_numbered = len(first) > 1 and _counts_from(0, first)
    return not any(map(_is_number, first)) or (is_numbered and "." in "".join(second))


def _may_be_numbered(rows: list[list[str]]) -> bool:
    """Above integers. Where the second row counts too, both are positions or made-up samples."""
    if len(rows) < 2 or len(rows[0]) < _FEWEST_NUMBERED or not _counts_from(0, rows[0]):
        return False
    return not any(_counts_from(start, rows[1]) for start in (0, 1, len(rows[0])))


def _counts_from(start: int, cells: list[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
