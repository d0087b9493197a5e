"""Compares a model's outputs with those that lie beside its samples."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from ..formats.arrays import LazyArray
from ..formats.ports import Port, check_dtype, decoded, shape_text
from ..formats.samples import Part, Samples
from ..formats.samples.columns import adapted
from ..formats.samples.keys import (
    Keys,
    assign,
    entries_under,
    listed_keys,
    named_keys,
    says_expected,
    says_labels,
    series,
)
from ..ir.graph import without_leading_ones
from ..ir.packing import Array
from ..runtime.session import Session
from ..support.diagnostics import Place, Refusal, TranslationError, brief, failure
from .difference import Difference, Row, Tolerance, batches

_VALUES_AT_A_TIME = 1 << 14


class Expected:
    """An array that may be an expected output is compared, or refused by name."""

    def __init__(self, samples: Samples, session: Session, tolerance: Tolerance) -> None:
        self._ports = ports = session.outputs
        self.lacks_scales = False  # integers are compared with fractions
        found = [_Beside(part, ports) for part in samples.parts]
        # The keys of labels, and the like.
        self.ignored = list(dict.fromkeys(key for each in found for key in each.ignored))
        for each in found:
            if each.arrays.keys() != found[0].arrays.keys():
                message = f"it has other expected outputs than {brief(found[0].part.source.file)}"
                raise failure(Place(each.part.source.file), message, "give each file the same")
        indices = found[0].arrays if found else ()
        self._rows = {index: _all_rows(found, index) for index in indices}
        self._pending: dict[int, list[Row]] = {index: [] for index in indices}
        tolerances = tolerance.for_outputs(session.graph, ports)
        self.differences = {index: Difference(tolerances[index]) for index in indices}

    def compare(self, outputs: Sequence[Array], sample: int | None) -> None:
        for index, rows in self._rows.items():
            got, expected = outputs[index], decoded(next(rows), self._ports[index].dtype)
            if without_leading_ones(got.shape) == without_leading_ones(expected.shape):
                expected = expected.reshape(got.shape)
            if expected.dtype.kind == "f" and got.dtype.kind in "iu":
                self.lacks_scales = self.lacks_scales or bool((expected != expected.round()).any())
            self._pending[index].append(Row(got, expected, sample))
            if len(self._pending[index]) * got.size >= _VALUES_AT_A_TIME:
                self._flush(index)

    def finish(self) -> None:
        for index in self._pending:
            self._flush(index)

    def _flush(self, index: int) -> None:
        for batch in batches(self._pending[index]):
            self.differences[index].add(*batch)
        self._pending[index].clear()


class _Beside:
    """What one source has besides its samples."""

    def __init__(self, part: Part, ports: Sequence[Port]) -> None:
        self.part, source = part, part.source
        named = named_keys(ports, part.unused)
        found = {port: [key] for port, key in zip(ports, named, strict=True) if key}
        others = [key for key in part.unused if key not in named]
        positions = {port.key for port in ports}  # if one is left, an own name has won over it
        for key in others:
            is_position = re.fullmatch(r"out\d+", key) and source.has_own_keys
            if is_position and key not in positions:
                message = f"there is an array '{brief(key)}', and the model has no such output"
                raise failure(Place(source.file), message, "check that it is the right file")
        free = [port for port in ports if port not in found]
        groups = [
            keys for keys in series(set(others) - positions) if not self._are_labels(keys, free)
        ]
        found |= assign(source, free, groups, self._fits)
        taken = {key for keys in found.values() for key in keys}
        lacking = [port for port in ports if port not in found]
        for keys in groups:
            left = [key for key in keys if key not in taken]
            if left and (says_expected(left[0]) or (lacking and self._is_large(left[0], ports))):
                raise self._not_compared(left, lacking)
        self.ignored = [key for key in others if key not in taken]
        self.arrays = {
            index: self._checked(found[port], port)
            for index, port in enumerate(ports)
            if port in found
        }

    def _arrays(self, keys: Keys, port: Port) -> list[LazyArray]:
        return [adapted(entry(port), port) for entry in entries_under(keys, self.part.source)]

    def _first(self, key: str, port: Port) -> LazyArray | None:
        try:
            return self.part.source.entries[key][0](port)
        except TranslationError:
            return None

    def _are_labels(self, keys: Keys, free: Sequence[Port]) -> bool:
        """By their key; or since they are no floats, and the outputs are."""
        if says_expected(keys[0]):
            return False
        if says_labels(keys[0]) or not free:
            return True
        array = self._first(keys[0], free[0])
        are_floats = all(port.tensor.dtype.floating for port in free)
        return array is None or array.dtype.kind in ("SUbiu" if are_floats else "SU")

    def _is_large(self, key: str, ports: Sequence[Port]) -> bool:
        """Whether it has more than a number for each sample."""
        array = self._first(key, ports[0])
        return bool(array and math.prod(array.shape) > self.part.length)

    def _fits(self, keys: Keys, port: Port) -> bool:
        try:
            arrays = self._checked(keys, port)
        except TranslationError:
            return False
        shape = arrays[0].shape if len(arrays) == self.part.length else arrays[0].shape[1:]
        shape = without_leading_ones(shape)
        rank = len(port.shape or shape)
        return port.takes((1,) * (rank - len(shape)) + shape)

    def _checked(self, keys: Keys, port: Port) -> list[LazyArray]:
        """An array for each sample, or arrays with the samples along their first axis."""
        arrays, count = self._arrays(keys, port), self.part.length
        subject, place = f"the expected output {port}", Place(arrays[0].file)
        try:
            for array in arrays:
                if array.dtype.kind != "f":
                    check_dtype(array.dtype, port)
        except Refusal as refusal:
            raise failure(place, f"{subject} {refusal.message}", refusal.help) from None
        if len(arrays) != count and sum(sum(array.shape[:1]) for array in arrays) != count:
            has = f"the shape {list(arrays[0].shape)}"
            has = has if len(arrays) == 1 else f"{len(arrays)} arrays"
            message = f"{subject} has {has}, for {count} samples"
            raise failure(place, message, "give it the leading axis that the inputs have")
        return arrays

    def _not_compared(self, keys: Keys, lacking: Sequence[Port]) -> TranslationError:
        place, them = Place(self.part.source.file), listed_keys(keys)
        if not lacking:
            message = f"{them} cannot be compared, for each output has its expected array already"
            return failure(place, message, "leave one of them out")
        array, port = self._first(keys[0], lacking[0]), lacking[0]
        what = f", {array.dtype.name} {shape_text(array.shape)}," if array else ""
        message = f"{them}{what} may be an expected output, and fits none"
        help = f"{port} is {port.type_text}; correct it, leave it out, or call it 'labels'"
        return failure(place, message, help)


def _all_rows(found: Sequence[_Beside], index: int) -> Iterator[Array]:
    for each in found:
        arrays = each.arrays[index]
        for array in arrays:
            yield from [array.read()] if len(arrays) == each.part.length else array.rows()
