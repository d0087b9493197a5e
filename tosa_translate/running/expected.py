"""Compares a model's outputs with those that an .npz file holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..formats.arrays import Archive, LazyArray
from ..formats.ports import Port, check_dtype, decoded
from ..formats.samples import Samples, key_of, unpacked
from ..ir.packing import Array
from ..support.diagnostics import Place, Refusal, brief, failure
from .difference import Difference, Tolerance


class Expected:
    """An output that the file does not have is not compared."""

    def __init__(
        self, archive: Archive, ports: Sequence[Port], samples: Samples, tolerance: Tolerance
    ) -> None:
        for surplus in archive.keys() - {name for p in ports for name in (p.key, *p.names)}:
            if re.fullmatch(r"out\d+", surplus):
                message = f"there is an array '{brief(surplus)}', and the model has no such output"
                raise failure(Place(archive.file), message, "check that it is the right file")
        self._ports = ports
        self.lacks_scales = False  # integers are compared with fractions
        self._rows = {
            index: _rows(unpacked(archive[key], port), port, samples)
            for index, port in enumerate(ports)
            if (key := key_of(port, archive))
        }
        self.differences = {index: Difference(tolerance) for index in self._rows}

    def compare(self, outputs: Sequence[Array], sample: int | None) -> None:
        for index, rows in self._rows.items():
            port = self._ports[index]
            expected = decoded(next(rows), port.dtype)
            got = port.shaped_like(outputs[index], expected)
            if expected.dtype.kind == "f" and got.dtype.kind in "iu":
                self.lacks_scales = self.lacks_scales or bool((expected != expected.round()).any())
            self.differences[index].add(got, expected, sample)


def _rows(array: LazyArray, port: Port, samples: Samples) -> Iterator[Array]:
    subject, place = f"the expected output {port}", Place(array.file)
    try:
        if array.dtype.kind != "f":
            check_dtype(array.dtype, port)
    except Refusal as refusal:
        raise failure(place, f"{subject} {refusal.message}", refusal.help) from None
    if not samples.stacked:
        return iter([array.read()])
    if array.shape[:1] != (samples.count,):
        message = f"{subject} has the shape {list(array.shape)}, for {samples.count} samples"
        raise failure(place, message, "give it the leading axis that the inputs have")
    return array.rows()
