"""Runs two models on the same samples, and compares their tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..formats.ports import Port, converted
from ..formats.samples import Samples, misfit
from ..interpreter import Observer
from ..ir.graph import Quantization, Tensor
from ..ir.packing import Array
from ..support.diagnostics import Place, Refusal, failure
from .difference import Difference, LinearFit, Tolerance, fit_for
from .pairing import Layout, comparable, needs_fit, pair_tensors
from .session import Session
from .spool import Spool
from .trace import Trace

_AS_IT_IS = Layout((), ())
"""For the outputs, whose shapes must be equal too."""


class Pair:
    """A tensor of the derived model, and its counterpart in the original one."""

    def __init__(self, derived: Tensor, original: Tensor, layout: Layout, tolerance: Tolerance):
        self.derived, self.original, self.layout = derived, original, layout
        self.difference, self.fit = Difference(tolerance), LinearFit()
        self.is_fitted = False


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
        self.outputs = [Pair(p.tensor, p.tensor, _AS_IT_IS, tolerance) for p in model.outputs]
        self._seen: set[Tensor] = set()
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
        """Gives the first model's outputs. `observe` sees its tensors."""
        ours, theirs = self._traces
        observers = [ours.observe, *filter(None, [observe])]
        with Spool() as spool:
            ours.begin(spool)
            theirs.begin(spool)
            results = self.model.run(
                _fitted(sample, self.model), lambda *seen: [each(*seen) for each in observers]
            )
            others = self.other.run(_fitted(sample, self.other), theirs.observe)
            self._compare_tensors(index)
        for i, (port, twin) in enumerate(zip(self.model.outputs, self.other.outputs, strict=True)):
            results[i] = port.shaped_like(results[i], others[i])
            others[i] = twin.shaped_like(others[i], results[i])
        if self.derived is theirs:
            self._compare_outputs(others, results, index)
        else:
            self._compare_outputs(results, others, index)
        return results

    def _compare_tensors(self, sample: int | None) -> None:
        derived, original = self.derived, self.original
        if not self._seen.issuperset(derived.tensors):  # at first, and when a new branch is taken
            matches = pair_tensors(derived, original, same_source=self._same_source)
            for tensor, match in matches.items():
                if tensor not in self._seen:
                    pair = Pair(tensor, match.tensor, match.layout, self.tolerance)
                    self.pairs[tensor] = pair
                    if tensor not in derived.graph.outputs:
                        points = derived.size(tensor) * self._sample_count
                        pair.fit = fit_for(derived.tensors[tensor].shape, points)
            self._seen.update(derived.tensors)
        for tensor, pair in self.pairs.items():
            if tensor in derived.tensors and pair.original in original.tensors:
                expected = original.numbers(pair.original, original.array(pair.original), tensor)
                got = derived.numbers(tensor, derived.array(tensor), pair.original)
                _add(pair, got, expected, sample)

    def _compare_outputs(
        self, results: Sequence[Array], expected: Sequence[Array], sample: int | None
    ) -> None:
        for pair, *arrays in zip(self.outputs, results, expected, strict=True):
            got, wanted = (a if a.dtype.kind in "biu" else a.astype(np.float64) for a in arrays)
            _add(pair, got, wanted, sample)


def _add(pair: Pair, got: Array, expected: Array, sample: int | None) -> None:
    pair.is_fitted = needs_fit(got, expected)
    channel = pair.layout.channels(got.shape, expected.shape) if pair.fit.channels > 1 else 0
    if pair.layout is not _AS_IT_IS:
        got = pair.layout.applied(got, expected.shape)
    pair.difference.add(*comparable(got, expected, pair.fit, channel), sample)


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
