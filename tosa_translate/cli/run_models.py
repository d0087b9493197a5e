"""Loads the models that a command line of tosa-run names."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from .. import interpreter, pipeline
from ..compare.difference import Tolerance
from ..formats.ports import Port
from ..ir.graph import Graph
from ..ir.profiles import MOST_AXES
from ..options import Options
from ..passes.normalize.conform import all_types
from ..passes.validate import validate
from ..pipeline import Model
from ..runtime.opening import open_session
from ..runtime.session import Session
from ..support.diagnostics import Diagnostic, Place, Report, TranslationError, failure
from ..support.progress import Progress
from ..support.source import Source
from .command import options_from

if TYPE_CHECKING:
    from ..compare.against import Comparison

_LOSSY = ("narrow_f64", "narrow_i64", "expand_pow")
_FOR_READING = (
    *("function", "input_shapes", "ignore_attributes", "legalize", "validate", "retain_names"),
    *("input_values", "inputs", "outputs", "channels_last", *_LOSSY),
)
"""The options that apply to the second model too."""


class Models:
    def __init__(self, args: Namespace) -> None:
        self.args, self.options, self.progress = args, options_from(args).for_running(), Progress()
        self.diagnostics: list[Diagnostic] = []
        self._is_past_level = False

    def session(self) -> Session:
        session = self._session(self._open(self.args.model), self.options)
        if self.args.scales:
            self._use_scales(session)
        return session

    def _use_scales(self, session: Session) -> None:
        from ..formats.scales import read_scales

        session.use_scales(read_scales(self.args.scales, session.graph))

    def described(self, path: str) -> Session:
        """For the reference model, a graph past the level is unpredictable, but for its rank."""
        model = self._load(source := Source.open(path), self.options)
        report = Report()
        report.origins = model.graph.origins
        level = "none" if self.args.tosa_level == "NONE" else "8K"
        if model.needs.level != "8K" or model.needs.unsupported:
            validate(model.graph, report, model.options._replace(level=level).target())
            ranks = (len(type.shape or ()) for type in all_types(model.graph))
            self._is_past_level = report.has_errors and max(ranks) <= MOST_AXES
            report.stop_on_errors()
        return open_session(source, self.options, lambda *_: model, self.args.max_iterations)

    def is_unpredictable(self, error: TranslationError) -> bool:
        return self._is_past_level or interpreter.is_unpredictable(error)

    def comparison(self, tolerance: Tolerance) -> Comparison:
        """If the second model is the first one's own file, it is run without the lossy flags."""
        from ..compare.against import Comparison

        first = self._open(self.args.model)
        is_same = os.path.realpath(self.args.model) == os.path.realpath(self.args.against)
        second = first if is_same else self._open(self.args.against)
        kept = [name for name in _FOR_READING if not (is_same and name in _LOSSY)]
        plain = Options(**{name: getattr(self.options, name) for name in kept})
        plain = plain._replace(legalize=pipeline.check_options(self.options).legalize)
        model = self._session(first, self.options, any_width=True)
        other = self._session(second, plain, any_width=True)
        if self.args.scales:
            for session in [s for s in (model, other) if _is_quantized(s)] or [model]:
                self._use_scales(session)
        for session, twin in (model, other), (other, model):
            if len(session.graph.outputs) > max(
                (pair.output for pair in twin.feedback), default=-1
            ):
                session.declare(
                    session.feedback or [pair._replace(initial=0) for pair in twin.feedback]
                )
        return Comparison(model, other, tolerance, same_source=is_same)

    def warn_of_estimates(self, ports: Sequence[Port]) -> None:
        for port in ports:
            message = f"input {port} has no known scale, so the samples' range was taken for it"
            help = "the ratios may be too low; give the model's own scales with --scales FILE"
            self.diagnostics.append(Diagnostic("warning", message, "tosa-run", help=help))

    def _session(self, source: Source, options: Options, *, any_width: bool = False) -> Session:
        load = partial(self._load, any_width=any_width)
        return open_session(source, options, load, self.args.max_iterations)

    def _open(self, path: str) -> Source:
        if path != "-":
            return Source.open(path)
        if sys.stdin.isatty():
            raise failure(Place("<stdin>"), "it is a terminal", "name the model's file")
        return Source.read("<stdin>", sys.stdin.buffer)

    def _load(self, source: Source | Graph, options: Options, *, any_width: bool = False) -> Model:
        """With `any_width`, a model that is valid but for its f64 and i64 is computed in those."""
        rewrites = options.optimize or options.quantize or options.consumer or options.fast_math
        any_width = any_width and not rewrites
        model = pipeline.load(
            source, options, report := Report(), self.progress, any_width=any_width
        )
        self.diagnostics += report.diagnostics
        return model


def _is_quantized(session: Session) -> bool:
    """It has an input or an output of up to 16 bits, or no floats among them."""
    dtypes = [port.dtype for port in session.inputs + session.outputs]
    has_narrow = any(dtype.is_integer and dtype.bits <= 16 for dtype in dtypes)
    return has_narrow or not any(dtype.floating for dtype in dtypes)
