"""`Dump`: collects a graph's tensors as it runs."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from ..formats.ports import ports_of
from ..ir.graph import Graph, Operator, Tensor
from ..ir.packing import Array
from ..support.diagnostics import Place, brief, failure
from .session import parts
from .spool import ArrayWriter


class Dump:
    """Of a tensor in a loop it keeps the last value. With no `names`, it keeps every tensor."""

    def __init__(self, graph: Graph, names: Sequence[str] | None, writer: ArrayWriter) -> None:
        self._writer, self._sample = writer, 0
        self._in_main = {tensor for op in graph.operators for tensor in op.outputs}
        self._in_regions: dict[Tensor, Array] = {}
        tensors = graph.inputs + [tensor for op in graph.walk() for tensor in op.outputs]
        by_name = {tensor.name or "": tensor for tensor in tensors}
        for name in names or ():
            if name not in by_name:
                help = "tosa-translate --summary=operators, with the same flags, lists the names"
                if close := difflib.get_close_matches(name, by_name, 1):
                    help = f"did you mean '{brief(close[0])}'? {help}"
                message = f"--tensors: no tensor is called '{brief(name)}'"
                raise failure(Place(graph.origins.file), message, help)
        self._wanted = dict.fromkeys(by_name[name] for name in names or by_name)
        for tensor in self._wanted:
            if tensor.is_constant:
                scales = [tensor.scales()] if tensor.scale_data else []
                self._add(tensor, [tensor.numpy(), *scales], None)

    def observe(self, op: Operator | None, tensor: Tensor, array: Array) -> None:
        if tensor not in self._wanted:
            return
        if op is None or tensor in self._in_main:
            self._add(tensor, parts(tensor, array), self._sample)
        else:
            self._in_regions[tensor] = array

    def end_sample(self) -> None:
        for tensor, array in self._in_regions.items():
            self._add(tensor, parts(tensor, array), self._sample)
        self._in_regions.clear()
        self._sample += 1

    def _add(self, tensor: Tensor, arrays: Sequence[Array], sample: int | None) -> None:
        for port, array in zip(ports_of([tensor], ""), arrays, strict=True):
            self._writer.add(port.names[0], array, sample)
