"""`Dump`: collects a graph's tensors as it runs."""

from __future__ import annotations

from collections.abc import Sequence

from ..analysis.tensor_names import TensorLookup
from ..formats.arrays import member_name
from ..formats.ports import ports_of
from ..ir.graph import Operator, Tensor
from ..ir.names import Names
from ..ir.packing import Array
from ..support.diagnostics import Place, Refusal, failure
from .session import Session, parts
from .spool import ArrayWriter


class Dump:
    """Of a tensor in a loop it keeps the last value. With no `names`, it keeps every tensor."""

    def __init__(self, session: Session, names: Sequence[str] | None, writer: ArrayWriter) -> None:
        graph = session.graph
        self._writer, self._sample = writer, 0
        self._in_main = {tensor for op in graph.operators for tensor in op.outputs}
        self._in_regions: dict[Tensor, Array] = {}
        tensors = graph.inputs + [tensor for op in graph.walk() for tensor in op.outputs]
        named = _chosen(session, names) if names else [(t.name or "", t) for t in tensors]
        keys = Names()
        self._wanted: dict[Tensor, list[str]] = {}
        for name, tensor in named:
            self._wanted.setdefault(tensor, []).append(keys.claim(member_name(name)))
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
        for key in self._wanted[tensor]:
            for port, array in zip(ports_of([tensor], "", [[key]]), arrays, strict=True):
                self._writer.add(port.names[0], array, sample)


def _chosen(session: Session, texts: Sequence[str]) -> list[tuple[str, Tensor]]:
    lookup = TensorLookup(session.graph, session.input_names, session.output_names)
    try:
        names = dict.fromkeys(lookup.split(texts))
        return [(name, lookup.find(name, in_regions=True)) for name in names]
    except Refusal as refusal:
        place = Place(session.graph.origins.file)
        raise failure(place, f"--tensors: {refusal.message}", refusal.help) from None
