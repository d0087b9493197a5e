"""What a command line of tosa-run asks for."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..compare.difference import Tolerance, number
from ..compare.expected import Expected
from ..formats.ports import Port, shape_text
from ..formats.samples import Normalization, SampleReader, Samples, naming_sample, random_samples
from ..formats.samples.keys import listed_keys, says_labels
from ..ir.array_types import storable
from ..ir.packing import Array
from ..runtime.session import Session
from ..runtime.spool import ArrayWriter, Spool
from ..support.diagnostics import Place, TranslationError, failure
from ..support.output import STDOUT, replacing, writing_to
from ..support.protection import protecting_inputs
from .display import showing
from .run_arguments import ERROR
from .run_models import Models

if TYPE_CHECKING:
    from ..runtime.dump import Dump

MISMATCH = 1
_VALUES_SHOWN = 6


@protecting_inputs()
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
    from ..runtime.described import DescribedTest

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
        flags = {"rtol": args.rtol, "atol": args.atol}
        given = {name: value for name, value in flags.items() if value is not None}
        tolerance = Tolerance(**given)
        self.comparison = models.comparison(tolerance) if args.against else None
        self.session = self.comparison.model if self.comparison else models.session()
        self.samples = _samples(models, self.session, (self.comparison or self.session).inputs)
        self.count = self.samples.count or 1
        self.session.feeds_back = self.samples.lacks_state
        if self.comparison:
            self.comparison.other.feeds_back = self.samples.lacks_state
            models.warn_of_estimates(self.comparison.prepare(self.samples))
        self.expected = Expected(self.samples, self.session, tolerance)
        if given and not (self.comparison or self.expected.differences):
            raise _nothing_to_compare(args, next(iter(given)), self.expected.ignored)
        self.last_outputs: list[Array] = []

    def run(self) -> None:
        args = self.args
        gc.freeze()
        gc.enable()  # unlike a translation, this may go on for long
        with contextlib.ExitStack() as held:
            spool = held.enter_context(Spool())
            if self.comparison:
                held.callback(self.comparison.close)
            saved, dumped = (ArrayWriter(spool, stacked=self.samples.stacked) for _ in range(2))
            dump = self._dump(dumped) if args.dump else None
            # All of the files are written, or none. One that cannot be shows before the run.
            writers = [(args.output, saved), (args.dump, dumped)]
            files = {path: held.enter_context(replacing(path)) for path, _ in writers if path}
            self._run_samples(saved if args.output else None, dump)
            self.progress.begin("writing")
            for path, writer in writers:
                if path:
                    with writing_to(path):
                        writer.write_npz(files[path], self.count)
                        files[path].flush()  # a full disk must show before any file is in place

    def _dump(self, writer: ArrayWriter) -> Dump:
        from ..runtime.dump import Dump

        return Dump(self.session, self.args.tensors, writer)

    def _run_samples(self, saved: ArrayWriter | None, dump: Dump | None) -> None:
        self.progress.begin("running", self.count if self.count > 1 else 0)
        for index, sample in enumerate(self.samples):
            self._run_sample(sample, index if self.samples.stacked else None, dump)
            if saved:
                for port, array in zip(self.session.outputs, self.last_outputs, strict=True):
                    saved.add(port.key, self.samples.as_row(array), index)
            self.progress.done += 1
        self.expected.finish()
        if self.comparison:
            self.comparison.finish()

    def _run_sample(self, sample: list[Array], index: int | None, dump: Dump | None) -> None:
        observe = dump.observe if dump else None
        with naming_sample(index):
            if self.comparison:
                self.last_outputs = self.comparison.run(sample, index, observe)
            else:
                self.last_outputs = self.session.run(sample, observe)
        if dump:
            dump.end_sample()
        self.expected.compare(self.last_outputs, index)

    def matches(self) -> bool:
        differences = list(self.expected.differences.values())
        if self.comparison:
            differences += [pair.difference for pair in self.comparison.outputs]
        return all(difference.matches for difference in differences)

    def lines(self) -> Iterator[str]:
        differences = self.expected.differences
        if self.comparison:
            from ..compare.against_text import comparison_lines

            yield from comparison_lines(self.comparison)
        for index, port in enumerate(self.session.outputs):
            if differences:
                yield f"{port}: {differences.get(index, 'not compared, for the file lacks it')}"
            elif not (self.args.output or self.args.dump or self.comparison):
                last = f" (the last of {self.count} samples)" if self.count > 1 else ""
                yield f"{port}: {_described(port, self.last_outputs[index])}{last}"
        if not all(map(says_labels, self.expected.ignored)):
            yield f"not used: {listed_keys(self.expected.ignored)}"
        if self.expected.lacks_scales:
            yield "the model gives integers; --scales FILE turns them into real numbers"


def _nothing_to_compare(args: Namespace, flag: str, ignored: Sequence[str]) -> TranslationError:
    message = f"--{flag} is given, and there is nothing to compare the outputs with"
    message += f"; not used: {listed_keys(ignored)}" if ignored else ""
    help = "save the expected outputs beside the samples as out0, out1, ..., or add --against MODEL"
    return failure(Place(args.arrays[0] if args.arrays else "tosa-run"), message, help)


def _check_outputs(args: Namespace) -> None:
    if args.output == args.dump == STDOUT:
        raise failure(Place("<stdout>"), "it cannot hold both -o and --dump", "name a file")
    if STDOUT in (args.output, args.dump) and sys.stdout.isatty():
        raise failure(
            Place("<stdout>"), "it is a terminal, and the output is binary", "name a file"
        )


def _samples(models: Models, session: Session, ports: Sequence[Port]) -> Samples:
    args = models.args
    if args.arrays:
        normalization = Normalization.of(args.mean, args.std)
        reader = SampleReader(ports, session.outputs, normalization, session.head)
        samples = reader.read(args.arrays)
        models.diagnostics += reader.warnings.values()
        return samples
    if ports and not args.random:
        listed = ", ".join(f"{port} {port.type_text}" for port in ports[:_VALUES_SHOWN])
        help = "name the files or the folder with the samples, or give --random"
        raise failure(Place(session.graph.origins.file), f"it needs inputs: {listed}", help)
    return random_samples(session.graph, ports, args.seed or 0, args.samples)


def _described(port: Port, array: Array) -> str:
    values = storable(array).reshape(-1)
    shown = ", ".join(map(number, values[:_VALUES_SHOWN]))
    text = f"{port.dtype} {shape_text(array.shape)} = {shown}"
    if values.size <= _VALUES_SHOWN:
        return text
    return f"{text}, ... from {number(np.min(values))} to {number(np.max(values))}"
