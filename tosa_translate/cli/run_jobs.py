"""What a command line of tosa-run asks for."""

from __future__ import annotations

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..formats.arrays import Archive, open_arrays
from ..formats.ports import Port, shape_text, storable
from ..formats.samples import Samples, samples_for
from ..ir.packing import Array
from ..running.difference import Tolerance, number
from ..running.dump import Dump
from ..running.expected import Expected
from ..running.random_inputs import random_samples
from ..running.session import Session, naming_sample
from ..running.spool import ArrayWriter, Spool, write_all
from ..support.diagnostics import Place, TranslationError, failure
from ..support.output import STDOUT, check_distinct
from .display import showing
from .run_arguments import ERROR
from .run_models import Models

MISMATCH = 1
_VALUES_SHOWN = 6


def run_job(args: Namespace) -> int:
    models, job, status = Models(args), None, 0
    try:
        with showing(models.progress):
            if args.test_desc:
                _run_description(models)
            else:
                (job := _ModelRun(models)).run()
    except TranslationError as error:
        models.diagnostics += error.diagnostics
        job, status = None, MISMATCH if args.test_desc and models.is_unpredictable(error) else ERROR
    for diagnostic in dict.fromkeys(models.diagnostics):
        print(diagnostic, file=sys.stderr)
    if job is None:
        return status
    out = sys.stderr if STDOUT in (args.output, args.dump) else sys.stdout
    out.buffer.write("".join(f"{line}\n" for line in job.lines()).encode(errors="backslashreplace"))
    out.flush()
    return 0 if job.matches() else MISMATCH


def _run_description(models: Models) -> None:
    from ..formats.description import read_description
    from ..running.described import DescribedTest

    args = models.args
    description, home = read_description(args.test_desc), os.path.dirname(args.test_desc)
    folder = args.flatbuffer_dir or home
    session = models.described(os.path.join(folder, description.tosa_file))
    test = DescribedTest(args.test_desc, description, session, folder)
    if args.loads_variables:
        test.load_variables()
    models.progress.begin("running")
    test.run(args.output_dir or home)


class _ModelRun:
    """One model on its samples, and whatever its outputs are compared with."""

    def __init__(self, models: Models) -> None:
        self.args = args = models.args
        self.progress = models.progress
        _check_outputs(args)
        given = {name: getattr(args, name) for name in Tolerance._fields}
        tolerance = Tolerance(**{name: value for name, value in given.items() if value is not None})
        self.comparison = models.comparison(tolerance) if args.against else None
        self.session = self.comparison.model if self.comparison else models.session()
        self.samples = _samples(args, self.session, (self.comparison or self.session).inputs)
        self.count = self.samples.count or 1
        if self.comparison:
            models.warn_of_estimates(self.comparison.prepare(self.samples))
        self.expected = None
        if args.arrays and isinstance(archive := open_arrays(args.arrays[0]), Archive):
            self.expected = Expected(archive, self.session.outputs, self.samples, tolerance)
        self.last_outputs: list[Array] = []

    def run(self) -> None:
        args = self.args
        gc.freeze()
        gc.enable()  # unlike a translation, this may go on for long
        with Spool() as spool:
            saved, dumped = (ArrayWriter(spool, stacked=self.samples.stacked) for _ in range(2))
            dump = Dump(self.session.graph, args.tensors, dumped) if args.dump else None
            self.progress.begin("running", self.count if self.count > 1 else 0)
            for index, sample in enumerate(self.samples):
                self._run_sample(sample, index if self.samples.stacked else None, dump)
                if args.output:
                    for port, array in zip(self.session.outputs, self.last_outputs, strict=True):
                        saved.add(port.key, array, index)
                self.progress.done += 1
            self.progress.begin("writing")
            writers = {args.output: saved, args.dump: dumped}
            write_all(
                {
                    path: partial(writers[path].write_npz, count=self.count)
                    for path in writers
                    if path
                }
            )

    def _run_sample(self, sample: list[Array], index: int | None, dump: Dump | None) -> None:
        observe = dump.observe if dump else None
        with naming_sample(index):
            if self.comparison:
                self.last_outputs = self.comparison.run(sample, index, observe)
            else:
                self.last_outputs = self.session.run(sample, observe)
        if dump:
            dump.end_sample()
        if self.expected:
            self.expected.compare(self.last_outputs, index)

    def matches(self) -> bool:
        differences = list(self.expected.differences.values()) if self.expected else []
        if self.comparison:
            differences += [pair.difference for pair in self.comparison.outputs]
        return all(difference.matches for difference in differences)

    def lines(self) -> Iterator[str]:
        differences = self.expected.differences if self.expected else {}
        if self.comparison:
            from ..running.against_text import comparison_lines

            yield from comparison_lines(self.comparison)
        for index, port in enumerate(self.session.outputs):
            if differences:
                yield f"{port}: {differences.get(index, 'not compared, for the file lacks it')}"
            elif not (self.args.output or self.args.dump or self.comparison):
                last = f" (the last of {self.count} samples)" if self.count > 1 else ""
                yield f"{port}: {_described(port, self.last_outputs[index])}{last}"
        if self.expected and self.expected.lacks_scales:
            yield "the model gives integers; --scales FILE turns them into real numbers"


def _check_outputs(args: Namespace) -> None:
    read = {args.model, args.against, args.scales, *args.arrays, *(args.calibration or ())}
    for path in read:
        check_distinct(path, args.output, args.dump)
    if args.output == args.dump == STDOUT:
        raise failure(Place("<stdout>"), "it cannot hold both -o and --dump", "name a file")
    if STDOUT in (args.output, args.dump) and sys.stdout.isatty():
        raise failure(
            Place("<stdout>"), "it is a terminal, and the output is binary", "name a file"
        )


def _samples(args: Namespace, session: Session, ports: Sequence[Port]) -> Samples:
    if args.arrays:
        return samples_for(args.arrays, ports)
    if ports and not args.random:
        listed = ", ".join(f"{port} {port.type_text}" for port in ports[:_VALUES_SHOWN])
        help = "name an .npz file or an .npy file for each, or give --random"
        raise failure(Place(session.graph.origins.file), f"it needs inputs: {listed}", help)
    return random_samples(session.graph, ports, args.seed or 0, args.samples)


def _described(port: Port, array: Array) -> str:
    values = storable(array).reshape(-1)
    shown = ", ".join(map(number, values[:_VALUES_SHOWN]))
    text = f"{port.dtype} {shape_text(array.shape)} = {shown}"
    if values.size <= _VALUES_SHOWN:
        return text
    return f"{text}, ... from {number(np.min(values))} to {number(np.max(values))}"
