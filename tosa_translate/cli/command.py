"""What the jobs of one command share: its arguments, its diagnostics and its progress."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import BinaryIO

from .. import pipeline
from ..errors import Diagnostic, Place, Report, failure
from ..options import Options
from ..output import STDOUT, is_special
from ..pipeline import Model
from ..progress import Progress
from ..source import Source

DEFAULT_OUTPUT = "tosa_dump.tosa"


def check_distinct(*paths: str | None) -> None:
    files = [os.path.realpath(p) for p in paths if p and p != STDOUT and not is_special(p)]
    for twice in {file for file in files if files.count(file) > 1}:
        message = "one file is named as input and output, or as two outputs"
        raise failure(Place(twice), message, "choose another name")


class Command:
    def __init__(self, args: Namespace) -> None:
        self.args, self.progress = args, Progress()
        self.reports: list[Report] = []
        self.options = Options(
            function=args.function,
            input_shapes=dict(args.input_shape),
            narrow_f64=args.narrow_f64,
            narrow_i64=args.narrow_i64,
            expand_pow=args.expand_pow,
            retain_names=args.retain_graph_input_output_names,
            keep_locations=args.keep_locations,
            validate=not args.no_validate,
            tosa_version=args.tosa_version,
            profiles=args.profile,
            extensions=args.extension,
            level=args.level,
        )

    def open(self, path: str | None) -> Source:
        if path not in (None, "-"):
            return Source.open(path or "")
        if path is None and sys.stdin.isatty():
            raise failure(Place("tosa-translate"), "no input", "name a file, or see --help")
        self.progress.begin("reading")
        return Source.read("<stdin>", sys.stdin.buffer)

    def load(self, source: Source, options: Options, *, keep_f64: bool = False) -> Model:
        if pipeline.format_of(source).startswith("mlir"):
            from ..mlir.bindings import skip_python_wrappers

            skip_python_wrappers()
        self.reports.append(Report(grouped=not self.args.verify_diagnostics))
        return pipeline.load(source, options, self.reports[-1], self.progress, keep_f64=keep_f64)

    def write(self, model: Model, format: str, out: BinaryIO) -> None:
        generic = self.args.mlir_print_op_generic
        pipeline.write(model, format, out, self.reports[-1], self.progress, generic=generic)

    def write_file(self, model: Model, format: str, path: str) -> None:
        self.check_output(path, format)
        if self.args.desc and (path == STDOUT or format not in ("tosa", "json")):
            raise failure(
                Place(self.args.desc), "--desc needs a .tosa or .json file to describe", "add -o"
            )
        with pipeline.described_output(model, path, self.args.desc) as out:
            self.write(model, format, out)

    def check_output(self, path: str, format: str) -> None:
        if path == STDOUT and format in ("tosa", "mlirbc") and sys.stdout.isatty():
            raise failure(
                Place("<stdout>"), "it is a terminal, and the output is binary", "add -o FILE"
            )
        check_distinct(self.args.input, path, self.args.desc)

    def take_diagnostics(self) -> list[Diagnostic]:
        found = [diagnostic for report in self.reports for diagnostic in report.diagnostics]
        self.reports.clear()
        return found
