"""Writes a graph as the JSON that flatc reads and writes for the schema."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

from ...ir.dtypes import RELEASE
from ...ir.graph import Graph
from ...support.data import Data
from ...support.progress import Progress
from .document import Layout
from .schema import ALIGNED, ROOT, SCALARS, UNION, Document, current

_ONE_TO_A_LINE = 4096  # bytes of data, up to which the layout is flatc's
_ROW = 32


def write_json(graph: Graph, out: BinaryIO, progress: Progress, *, with_locations: bool) -> None:
    document = Layout(graph, with_locations=with_locations).document(graph.version or RELEASE)
    progress.begin(
        "writing", sum(t.data.nbytes for op in graph.walk() for t in op.outputs if t.data)
    )
    printer = _Printer(out, progress)
    printer.table(ROOT, document, "\n")
    printer.parts.append("\n")
    printer.flush()


class _Printer:
    """`indent` is a line break and the spaces that follow it."""

    def __init__(self, out: BinaryIO, progress: Progress) -> None:
        self.out, self.progress, self.schema = out, progress, current()
        self.parts: list[str] = []

    def flush(self) -> None:
        self.out.write("".join(self.parts).encode())
        self.parts.clear()

    def table(self, name: str, table: Document, indent: str) -> None:
        inner, separator = indent + "  ", "{"
        for field, type, default in self.schema.fields(name):
            if (value := table.get(field)) is not None and value != default:
                self.parts.append(f'{separator}{inner}"{field}": ')
                self._value(table["attribute_type"] if type == UNION else type, value, inner)
                separator = ","
        self.parts.append(f"{'{' * (separator == '{')}{indent}}}")
        if len(self.parts) > 4096:
            self.flush()

    def _value(self, type: str, value: Any, indent: str) -> None:
        if isinstance(value, (str, int)):
            self.parts.append(json.dumps(value))
        elif isinstance(value, Data) and value.nbytes > _ONE_TO_A_LINE:
            self._rows(value, indent)
        elif type == ALIGNED or type[1:-1] in SCALARS:
            self._list(map(str, value.read() if isinstance(value, Data) else value), indent)
        elif type == "[string]":
            self._list(map(json.dumps, value), indent)
        elif type.startswith("["):
            self.parts.append("[")
            for index, item in enumerate(value):
                self.parts.append(f"{',' * bool(index)}{indent}  ")
                self.table(type[1:-1], item, indent + "  ")
            self.parts.append(indent + "]")
        else:
            self.table(type, value, indent)

    def _list(self, items: Iterable[str], indent: str) -> None:
        joined = f",{indent}  ".join(items)
        self.parts.append(f"[{indent}  {joined}{indent}]" if joined else "[]")

    def _rows(self, data: Data, indent: str) -> None:
        """Four characters for each byte, so that a look-up table can do the work."""
        import numpy as np

        cells = np.frombuffer(b"".join(b",%3d" % byte for byte in range(256)), np.uint32)
        self.flush()
        for index, piece in enumerate(data.pieces()):
            codes = np.frombuffer(piece, np.uint8)
            whole = len(codes) - len(codes) % _ROW
            rows = np.empty((whole // _ROW, _ROW + 1), np.uint32)
            rows[:, :_ROW] = cells.take(codes[:whole]).reshape(-1, _ROW)
            rows[:, _ROW] = np.frombuffer(b"\n   ", np.uint32)
            text = rows.tobytes() + cells.take(codes[whole:]).tobytes()
            self.out.write(text if index else b"[\n    " + text[1:])
            self.progress.done += len(codes)
        self.parts.append(indent + "]")
