"""Runs two models on the same samples, and compares their tensors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..formats.ports import Port, converted
from ..formats.samples import Samples, misfit
from ..interpreter import Observer
from ..ir.graph import Operator, Quantization, Tensor
from ..ir.packing import Array
from ..runtime.session import Session
from ..runtime.spool import Spool
from ..support.diagnostics import Place, Refusal, failure
from .difference import Difference, LinearFit, Row, Tolerance, batches, channels_to_fit, needs_fit
from .pairing import FEWEST_FITTED, pair_tensors
from .probing import Layout
from .trace import Tensors, Trace

_AS_IT_IS = Layout((), ())
"""For the outputs, whose shapes must be equal too."""


class Pair:
    """A tensor of the derived model, and its counterpart in the original one."""

    def __init__(self, derived: Tensor, original: Tensor, layout: Layout, tolerance: Tolerance):
        self.derived, self.original, self.layout = derived, original, layout
        self.difference, self.fit = Difference(tolerance), LinearFit()
        self.is_fitted = False


class _Sample(NamedTuple):
    """One that has been run, and not yet compared."""

    number: int | None
    derived: Tensors
    original: Tensors
    outputs: list[Row]


class Comparison:
    """The *derived* model is the one that seems made from the other, the *original*."""

    def __init__(
        self, model: Session, other: Session, tolerance: Tolerance, *, same_source: bool
    ) -> None:
        _check_ends(model, other)
        self.model, self.other, self.tolerance = model, other, tolerance
        self._same_source = same_source
        self._sample_count = 1
        self.pairs: dict[Tensor, Pair] = {}
        pairs = zip(model.outputs, tolerance.for_outputs(model.graph, model.outputs), strict=True)
        self.outputs = [Pair(port.tensor, port.tensor, _AS_IT_IS, each) for port, each in pairs]
        self._seen: set[Tensor] = set()
        self._batch: list[_Sample] = []
        self._spools = contextlib.ExitStack()
        self._traces = Trace(model), Trace(other)
        self.derived, self.original = sorted(self._traces, key=_originality)
        for session, twin in (model, other), (other, model):
            for port, beside in _ends(session, twin):
                known = session.graph.quantization.get(port.tensor)
                is_alike = _is_integer(beside) and beside.dtype.bits == port.dtype.bits
                if known and _is_integer(port) and not is_alike:
                    session.use_scale(port.tensor, known)

    @property
    def inputs(self) -> list[Port]:
        """What the samples must fit: real numbers, if either model takes those."""
        pairs = zip(self.model.inputs, self.other.inputs, strict=True)
        return [_wider(ours, theirs) for ours, theirs in pairs]

    def prepare(self, samples: Samples) -> list[Port]:
        """Gives the integer inputs that meet real numbers, and whose scale it had to estimate."""
        self._sample_count = samples.count or 1
        lacking = [
            (session, index, port)
            for session in (self.model, self.other)
            for index, port in enumerate(session.inputs)
            if _is_integer(port) and self.inputs[index].dtype.floating
        ]
        for session, index, port in lacking:
            estimate = _quantization_of((sample[index] for sample in samples), port)
            session.use_scale(port.tensor, estimate)
        return [port for *_, port in lacking]

    def run(
        self, sample: Sequence[Array], index: int | None, observe: Observer | None
    ) -> list[Array]:
        """Gives the first model's outputs. `observe` sees its tensors. Call `finish` at the end."""
        ours, theirs = self._traces

        def observe_twice(op: Operator | None, tensor: Tensor, array: Array) -> None:
            ours.observe(op, tensor, array)
            if observe:
                observe(op, tensor, array)

        if not self._batch:
            spool = self._spools.enter_context(Spool())
            ours.begin_batch(spool)
            theirs.begin_batch(spool)
        ours.begin_sample()
        theirs.begin_sample()
        results = self.model.run(_fitted(sample, self.model), observe_twice)
        others = self.other.run(_fitted(sample, self.other), theirs.observe)
        self._pair_new_tensors()
        outputs = []
        for i, (port, twin) in enumerate(zip(self.model.outputs, self.other.outputs, strict=True)):
            results[i] = port.shaped_like(results[i], others[i])
            both = results[i], twin.shaped_like(others[i], results[i])
            outputs.append(Row(*both[::-1] if self.derived is theirs else both, index))
        self._batch.append(_Sample(index, self.derived.tensors, self.original.tensors, outputs))
        if ours.is_full or theirs.is_full:
            self._compare_batch()
        return results

    def finish(self) -> None:
        self._compare_batch()
        for port, pair in zip(self.model.outputs, self.outputs, strict=True):
            if pair.is_fitted and pair.difference.count < FEWEST_FITTED:
                message = f"{port} has no known scale, and any scale fits its few values"
                help = "give the model's own with --scales FILE, or more samples"
                raise failure(Place(self.derived.graph.origins.file), message, help)

    def close(self) -> None:
        self._spools.close()

    def _pair_new_tensors(self) -> None:
        """At first, and when a new branch is taken."""
        derived = self.derived
        if self._seen.issuperset(derived.tensors):
            return
        matches = pair_tensors(derived, self.original, same_source=self._same_source)
        for tensor, match in matches.items():
            if tensor not in self._seen:
                self.pairs[tensor] = pair = Pair(tensor, match.tensor, match.layout, self.tolerance)
                if tensor not in derived.graph.outputs:
                    points = derived.size(tensor) * self._sample_count
                    pair.fit = LinearFit(channels_to_fit(derived.tensors[tensor].shape, points))
        self._seen.update(derived.tensors)

    def _compare_batch(self) -> None:
        """Many samples at a time, for with small tensors numpy costs most by the call."""
        derived, original = self.derived, self.original
        for tensor, pair in self.pairs.items():
            twin = pair.original
            rows = [
                Row(derived.read(ours[tensor]), original.read(theirs[twin]), number)
                for number, ours, theirs, _ in self._batch
                if tensor in ours and twin in theirs
            ]
            for got, expected, samples in batches(rows):
                both = derived.numbers(tensor, got, twin), original.numbers(twin, expected, tensor)
                _add(pair, *both, samples)
        for index, pair in enumerate(self.outputs):
            for *arrays, samples in batches(each.outputs[index] for each in self._batch):
                got, expected = (a if a.dtype.kind in "biu" else a.astype(float) for a in arrays)
                _add(pair, got, expected, samples)
        self._batch.clear()
        self.close()


def _add(pair: Pair, got: Array, expected: Array, samples: Sequence[int | None]) -> None:
    """Where integers of no known scale meet real numbers, they get the scale that fits best."""
    layout, shape, target = pair.layout, got.shape[1:], expected.shape[1:]
    pair.is_fitted = needs_fit(got, expected)
    if pair.is_fitted and got.size == expected.size:
        beside = layout.inverse.applied(expected, shape)
        if got.dtype.kind == "f":
            expected = layout.applied(pair.fit.fitted(beside, got), target)
        else:
            got = pair.fit.fitted(got, beside)
    got = got if layout is _AS_IT_IS else layout.applied(got, target)
    pair.difference.add(got, expected, samples)


def _originality(trace: Trace) -> tuple[int, int]:
    """Quantizing adds rescales, and narrowing takes the wide types away. A tie favours OTHER."""
    if trace.is_compiled:
        return -1, 0
    graph = trace.graph
    is_quantized = any(op.kind == "rescale" for op in graph.walk())
    return not is_quantized, max(
        (t.dtype.bits for t in trace.producer if t.dtype.floating), default=0
    )


def _check_ends(model: Session, other: Session) -> None:
    place = Place(other.graph.origins.file)
    help = "--inputs and --outputs cut both models to the part that they share"
    if model.graph.variables or other.graph.variables:
        help = f"if the variables became inputs and outputs, give --scales; {help}"
    if not model.outputs:
        raise failure(place, "the models have no outputs to compare", "name some with --outputs")
    for side, ours, theirs in (
        ("inputs", model.inputs, other.inputs),
        ("outputs", model.outputs, other.outputs),
    ):
        if len(ours) != len(theirs):
            message = f"it has {len(theirs)} {side}, and the first model has {len(ours)}"
            raise failure(place, message, help)


def _ends(session: Session, twin: Session) -> Iterable[tuple[Port, Port]]:
    return list(zip(session.inputs + session.outputs, twin.inputs + twin.outputs, strict=True))


def _is_integer(port: Port) -> bool:
    return port.dtype.is_integer


def _wider(ours: Port, theirs: Port) -> Port:
    def rank(port: Port) -> tuple[bool, int, bool, bool]:
        """A raw file of Vela's calls bool i8, and an unsigned array fits a signed port too."""
        is_narrower = port.dtype.category in ("bool", "unsigned")
        return bool(port.dtype.floating), port.dtype.width, port.is_dequantized, is_narrower

    wider = max(ours, theirs, key=rank)
    shaped = ours if ours.tensor.type.is_static and ours.rank_is_known else theirs
    names = ours.names + theirs.names
    wider = wider._replace(was_channels_first=ours.was_channels_first or theirs.was_channels_first)
    return wider._replace(names=names, shape=shaped.shape, rank_is_known=shaped.rank_is_known)


def _fitted(sample: Sequence[Array], session: Session) -> list[Array]:
    arrays = []
    for array, port in zip(sample, session.inputs, strict=True):
        try:
            if not port.takes(array.shape):
                help = "give --input-shape, or compare models that have the same inputs"
                raise Refusal(f"has the shape {list(array.shape)}", help)
            arrays.append(converted(array, port.dtype))
        except Refusal as refusal:
            raise misfit(session.graph.origins.file, port, refusal) from None
    return arrays


def _quantization_of(arrays: Iterable[Array], port: Port) -> Quantization:
    """As a calibration would choose it: 8 bits span the values, and more are symmetric."""
    low = high = 0.0
    for array in arrays:
        finite = array[np.isfinite(array)].astype(np.float64)
        low, high = min(low, finite.min(initial=0)), max(high, finite.max(initial=0))
    least, greatest = port.dtype.range
    if port.dtype.bits > 8:
        return Quantization(max(-low, high) / greatest or 1.0, 0)
    scale = (high - low) / (greatest - least) or 1.0
    return Quantization(scale, least - round(low / scale))
