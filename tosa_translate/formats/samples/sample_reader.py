"""`SampleReader`: from whatever a user gave to `Samples`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...interpreter import Interpreter
from ...ir.import_result import ImportResult
from ...ir.packing import Array, numpy_dtype
from ...support.diagnostics import Diagnostic, Place, Refusal, TranslationError, brief, failure
from ..ports import TO_CHANNELS_LAST, Port, check_dtype, converted, input_ports
from . import sources
from .columns import IN_MEMORY, Column, Stacking, misfit
from .images import Normalization
from .keys import entries_under, inputs_text, listed, match_inputs
from .sources import Source


class Part(NamedTuple):
    """The samples of one source."""

    source: Source
    columns: list[Column]
    unused: list[str]  # the keys that belong to no input
    is_by_name: bool
    is_for_head: bool = False
    lacks_state: bool = False  # it has no columns for the inputs that are fed back

    @property
    def length(self) -> int:
        return self.columns[0].count if self.columns else 1


class Samples:
    """Gives a list of arrays for each sample. Files are read again for each pass."""

    def __init__(
        self,
        start: Callable[[], Iterator[tuple[Sequence[str], list[Array]]]],
        count: int | None,
        stacking: Stacking,
        parts: Sequence[Part] = (),
        *,
        can_be_read_again: bool = True,
    ) -> None:
        self._start, self.can_be_read_again = start, can_be_read_again
        self.count = count  # None for an iterator that does not tell
        self.stacking, self.parts = stacking, parts
        self.files: Sequence[str] = ()  # of each array of the sample that was given last

    @property
    def stacked(self) -> bool:
        """Whether the source has an axis for the sample, even of size 1."""
        return self.stacking is not Stacking.NONE

    @property
    def lacks_state(self) -> bool:
        """Whether zeros stand for the inputs that are fed back."""
        return any(part.lacks_state for part in self.parts)

    def as_row(self, output: Array) -> Array:
        """For stacking the outputs in the way that the inputs were."""
        is_batch = self.stacking is Stacking.BATCH_AXIS and output.shape[:1] == (1,)
        return output[0, ...] if is_batch else output

    def __iter__(self) -> Iterator[list[Array]]:
        for files, arrays in self._start():
            self.files = files
            yield arrays


class SampleReader:
    """For a model's `inputs`. Keys that name its `outputs` are left alone.

    After a cut, samples may also be for the inputs of `head`, which computes the model's.
    """

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        normalization: Normalization | None = None,
        head: ImportResult | None = None,
    ) -> None:
        self.inputs, self._outputs, self._normalization = inputs, outputs, normalization
        self._head = head and Interpreter(head.graph)
        self._head_inputs = input_ports(head.graph, head.input_names) if head else []
        self._without_state = [port for port in inputs if not port.is_fed_back]
        self.warnings: dict[Port, Diagnostic] = {}

    def read(self, given: Any) -> Samples:
        """`given` is a path or several, a mapping like an .npz file, or an array (for each input).

        Any other iterable gives these one after another. Raises `TranslationError`, also while the
        samples are iterated.
        """
        if sources.is_path(given) or hasattr(given, "__array__"):
            given = [given]
        if isinstance(given, Mapping):
            return self._samples([self._part_of(sources.of_mapping(given))])
        if isinstance(given, list | tuple) and given:
            if all(map(sources.is_path, given)):
                return self._samples(self._parts_in_files(list(map(os.fspath, given))))
            counts = len(self.inputs), len(self._head_inputs), len(self._without_state)
            if len(given) in counts and all(hasattr(x, "__array__") for x in given):
                return self.read_in_order(given)
        if not isinstance(given, Iterable):
            message = f"expected files, arrays or an iterable of samples, not {brief(type(given))}"
            raise failure(Place(IN_MEMORY), message)
        count = len(given) if isinstance(given, Sized) else None
        start, is_whole = partial(self._one_by_one, given), count is not None
        return Samples(start, count, Stacking.OWN_AXIS, can_be_read_again=is_whole)

    def read_in_order(self, values: Sequence[Any]) -> Samples:
        """From an array for each input."""
        return self._samples([self._part_in_order(values)])

    def _part_of(self, source: Source) -> Part:
        return self._part(lambda _: source)

    def _part_in_order(self, values: Sequence[Any]) -> Part:
        def source(ports: Sequence[Port]) -> Source:
            if len(values) != len(ports):
                given = "1 array is" if len(values) == 1 else f"{len(values)} arrays are"
                message = f"{given} given, and {inputs_text(ports)}"
                raise failure(Place(IN_MEMORY), message, "give one for each input, in that order")
            return sources.in_order(values, ports)

        return self._part(source)

    def _parts_in_files(self, paths: Sequence[str]) -> list[Part]:
        found = sources.of_paths(paths)
        if found[0].has_own_keys:
            return list(map(self._part_of, found))

        def source(ports: Sequence[Port]) -> Source:
            return sources.in_order(paths, ports) if len(paths) == len(ports) > 1 else found[0]

        return [self._part(source)]

    def _one_by_one(self, items: Iterable[Any]) -> Iterator[tuple[Sequence[str], list[Array]]]:
        index = -1
        for index, item in enumerate(items):
            with naming_sample(index):
                if isinstance(item, Mapping):
                    part = self._part_of(sources.of_mapping(item))
                else:
                    part = self._part_in_order(item if isinstance(item, list | tuple) else [item])
                yield from self._rows([part])
        if index < 0:
            raise failure(Place(IN_MEMORY), "there are no samples", "give at least one")

    def _samples(self, parts: list[Part]) -> Samples:
        stackings = [column.stacking for column in parts[0].columns]
        stackings += [Stacking.OWN_AXIS] * (len(parts) > 1)
        stacking = next((each for each in stackings if each is not Stacking.NONE), Stacking.NONE)
        count = sum(part.length for part in parts)
        return Samples(lambda: self._rows(parts), count, stacking, parts)

    def _rows(self, parts: Sequence[Part]) -> Iterator[tuple[Sequence[str], list[Array]]]:
        for part in parts:
            rows = zip(*(column.samples() for column in part.columns), strict=True)
            for row in rows if part.columns else [()]:
                files, arrays = [file for file, _ in row], [array for _, array in row]
                if part.is_for_head:
                    files, arrays = files[:1] * len(self.inputs), self._run_head(files[0], arrays)
                for index, port in enumerate(self.inputs) if part.lacks_state else ():
                    if port.is_fed_back:
                        files.insert(index, IN_MEMORY)
                        arrays.insert(index, _zeros(port))
                yield files, arrays

    def _run_head(self, file: str, arrays: list[Array]) -> list[Array]:
        assert self._head
        results = []
        for port, array in zip(self.inputs, self._head.run(arrays), strict=False):
            values = array.transpose(TO_CHANNELS_LAST) if port.was_channels_first else array
            try:
                check_dtype(values.dtype, port)
                results.append(converted(values, port.dtype))
            except Refusal as refusal:
                raise misfit(file, port, refusal, "what the model computes for it") from None
        return results

    def _part(self, source: Callable[[Sequence[Port]], Source]) -> Part:
        """`source` may depend on the inputs that it is for."""
        part = self._with_or_without_state(source)
        have_pixels = [column.normalize(self._normalization) for column in part.columns]
        if self._normalization and not any(have_pixels):
            message = "--mean and --std are for images, and for uint8 or CSV that goes into floats"
            help = "leave them out, and give the values that the model takes"
            raise failure(Place(part.source.file), message, help)
        for column in part.columns:
            column.check_types()
            if column.has_bytes_for_floats and not self._normalization:
                self.warnings.setdefault(column.port, _bytes_warning(column))
        return part

    def _with_or_without_state(self, source: Callable[[Sequence[Port]], Source]) -> Part:
        """Keys such as in1 may count the inputs that are left out, or not."""
        own = self._without_state
        try:
            return self._for_cut_or_head(source)
        except TranslationError:
            if len(own) == len(self.inputs):
                raise
        recounted = [port._replace(key=f"in{index}") for index, port in enumerate(own)]
        with contextlib.suppress(TranslationError):
            return _bind(source(recounted), recounted, self._outputs)._replace(lacks_state=True)
        return _bind(source(own), own, self._outputs)._replace(lacks_state=True)

    def _for_cut_or_head(self, source: Callable[[Sequence[Port]], Source]) -> Part:
        if not (self._head and self._head_inputs):
            return _bind(source(self.inputs), self.inputs, self._outputs)
        parts, errors = [], []
        for ports in self.inputs, self._head_inputs:
            try:
                part = _bind(source(ports), ports, self._outputs)
                parts.append(part._replace(is_for_head=ports is self._head_inputs))
            except TranslationError as error:
                errors.append(error.diagnostics[0])
        if not parts:
            note = f"nor are they samples of the whole model: {errors[1].message}"
            raise TranslationError([errors[0]._replace(notes=(note,))])
        whole = self._head.graph
        only_drops_inputs = set(whole.inputs).issuperset(whole.outputs)
        named = [part for part in parts if part.is_by_name]
        if named or len(parts) == 1 or only_drops_inputs:
            return named[0] if named else parts[-1]
        message = "these samples fit the inputs of the cut, and those of the whole model too"
        first, second = (brief(ports[0].names[0]) for ports in (self.inputs, self._head_inputs))
        help = f"name them, by their keys or as NAME=PATH: '{first}' or '{second}'"
        raise failure(Place(parts[0].source.file), message, help)


def _bind(source: Source, ports: Sequence[Port], outputs: Sequence[Port]) -> Part:
    """An unranked input has its samples as the others do."""
    match = match_inputs(source, ports, outputs)
    columns: dict[Port, Column] = {}
    stacking = Stacking.NONE
    pairs = zip(ports, match.keys, strict=True)
    for port, keys in sorted(pairs, key=lambda pair: pair[0].shape is None):
        arrays = [entry(port) for entry in entries_under(keys, source)]
        columns[port] = Column(arrays, port, stacking if len(arrays) == 1 else Stacking.NONE)
        stacking = columns[port].stacking
    counts = {column.count: port for port, column in columns.items()}
    if len(counts) > 1:
        each = listed(f"{port} has {count}" for count, port in counts.items())
        message = f"the arrays differ in their number of samples: {each}"
        raise failure(Place(source.file), message, "give each input as many")
    if 0 in counts:
        raise failure(Place(source.file), "there are no samples", "give at least one")
    used = {key for keys in match.keys for key in keys}
    unused = [key for key in source.entries if key not in used]
    return Part(source, [columns[port] for port in ports], unused, match.is_by_name)


def _zeros(port: Port) -> Array:
    """A size that is still dynamic counts as 1."""
    return np.zeros([abs(size) for size in port.shape or ()], numpy_dtype(port.dtype))


def _bytes_warning(column: Column) -> Diagnostic:
    message = f"input {column.port} is {column.port.dtype}, and gets uint8 values as they are"
    help = "if the model takes 0 to 1, add --mean 0 --std 255; --mean 0 --std 1 if 0 to 255"
    return Diagnostic("warning", message, column.file, help=help)


@contextlib.contextmanager
def naming_sample(index: int | None) -> Iterator[None]:
    """Says in each error of the block which of many samples it is about."""
    try:
        yield
    except TranslationError as error:
        notes = () if index is None else (f"in sample {index}",)
        noted = (d._replace(notes=d.notes + notes) for d in error.diagnostics)
        raise TranslationError(noted) from None
