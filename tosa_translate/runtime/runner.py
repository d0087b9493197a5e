"""`run` and `Runner`, which the package exports."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import api, pipeline
from ..formats.samples import Normalization, SampleReader, naming_sample
from ..formats.scales import read_scales
from ..interpreter import CustomFunctions
from ..ir.packing import Array
from ..options import Options
from ..support.diagnostics import Place, Report, failure
from ..support.progress import Progress
from .opening import open_session

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..options import Keywords


class Runner:
    """Prepares a model once, and runs it many times. Variables keep their state between runs.

    `model` and the options are those of `translate`; a .tflite or .npz file that Vela wrote runs in
    the simulator. `custom` has a function for each `custom` operator, by its name or by
    `domain.name`. `max_iterations` bounds each loop. With `scales`, the file that `translate`
    wrote, integer inputs and outputs take and give real numbers, and state is carried across.

    A runner serves one thread at a time.
    """

    def __init__(
        self,
        model: Any,
        *,
        custom: CustomFunctions | None = None,
        max_iterations: int | None = None,
        scales: api.Path | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        report = Report()
        source, chosen = api.open_model(model), Options(**options)
        normalization, chosen = Normalization.of(chosen.mean, chosen.std), chosen.for_running()
        load = partial(pipeline.load, report=report, progress=Progress())
        self._session = open_session(source, chosen, load, max_iterations, custom)
        if scales is not None:
            self._session.use_scales(read_scales(os.fspath(scales), self._session.graph))
        session = self._session
        self._reader = SampleReader(session.inputs, session.outputs, normalization, session.head)
        api.warn(report.diagnostics)

    def run(self, *inputs: Any) -> list[Array]:
        """The outputs, for an array for each input, a mapping like an .npz file, or a path.

        One more leading axis means many samples, and then the outputs have it too.
        Raises `TranslationError`.
        """
        session, reader = self._session, self._reader
        if len(inputs) == 1 and isinstance(inputs[0], Mapping | str | os.PathLike):
            samples = reader.read(inputs[0])
        else:
            samples = reader.read_in_order(inputs)
        api.warn(reader.warnings.values())
        session.feeds_back, results = samples.lacks_state, []
        for index, sample in enumerate(samples):
            with naming_sample(index if samples.stacked else None):
                results.append(session.run(sample))
        if not samples.stacked:
            return results[0]
        try:
            columns = zip(*results, strict=True)
            return [np.stack(list(map(samples.as_row, column))) for column in columns]
        except ValueError:
            message = "an output's shape differs from sample to sample"
            raise failure(Place(session.graph.origins.file), message, "run one at a time") from None

    __call__ = run

    def reset(self) -> None:
        """Gives the variables their initial values."""
        self._session.reset()


def run(
    model: Any,
    *arrays: Any,
    custom: CustomFunctions | None = None,
    max_iterations: int | None = None,
    scales: api.Path | None = None,
    **options: Unpack[Keywords],
) -> list[Array]:
    """Runs a model once, and gives the list of its outputs. `Runner` describes the arguments."""
    runner = Runner(model, custom=custom, max_iterations=max_iterations, scales=scales, **options)
    return runner.run(*arrays)
