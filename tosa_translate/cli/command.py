"""What the jobs of one command share: its arguments, its diagnostics and its progress."""

from __future__ import annotations

import sys
from argparse import Namespace
from typing import Any, BinaryIO

from .. import pipeline
from ..options import BoardOptions, Options
from ..pipeline import Model
from ..support.diagnostics import Diagnostic, Place, Report, failure
from ..support.output import STDOUT, replacing_all
from ..support.progress import Progress
from ..support.source import Source

DEFAULT_OUTPUT = "tosa_dump.tosa"


def options_from(args: Namespace) -> Options:
    """Of the flags that `arguments.add_translation_flags` declares."""
    given: dict[str, Any] = {name: getattr(args, name) for name in Options._fields}
    given |= {"input_shapes": dict(args.input_shapes), "input_values": dict(args.input_values)}
    given["state"] = dict(args.state)
    return Options(**given)


def refuse_mlir_as_model(path: str, cause: str, remedy: str) -> None:
    """No consumer could read the file that this name promises."""
    if path.lower().endswith((".tosa", ".json")):
        message = f"with {cause}, -o is where the MLIR goes, and this is no name for MLIR"
        raise failure(Place(path), message, f"end it in .mlir; to write the model, {remedy}")


class Command:
    def __init__(self, args: Namespace) -> None:
        self.args, self.progress = args, Progress()
        self.reports: list[Report] = []
        self.options = options_from(args)
        self.board = BoardOptions(*(getattr(args, name) for name in BoardOptions._fields))

    def open(self, path: str | None) -> Source:
        if path not in (None, "-"):
            return Source.open(path or "")
        if path is None and sys.stdin.isatty():
            raise failure(Place("tosa-translate"), "no input", "name a file, or see --help")
        self.progress.begin("reading")
        return Source.read("<stdin>", sys.stdin.buffer)

    def load(self, source: Source, options: Options, **how: Any) -> Model:
        """`how` are the keywords of `pipeline.load`."""
        if pipeline.format_of(source).startswith("mlir"):
            from ..formats.mlir.bindings import skip_python_wrappers

            skip_python_wrappers()
        self.reports.append(Report(grouped=not self.args.verify_diagnostics))
        return pipeline.load(source, options, self.reports[-1], self.progress, **how)

    def write(self, model: Model, format: str, out: BinaryIO, path: str = "") -> None:
        generic, report = self.args.mlir_print_op_generic, self.reports[-1]
        pipeline.write(model, format, out, report, self.progress, generic=generic, path=path)

    def write_report(self, model: Model) -> None:
        """For a job that writes no model."""
        with replacing_all(pipeline.report_files(model)):
            pass

    def write_file(self, model: Model, format: str, path: str) -> None:
        if path == STDOUT and format in ("tosa", "mlirbc", "tflite") and sys.stdout.isatty():
            raise failure(
                Place("<stdout>"), "it is a terminal, and the output is binary", "add -o FILE"
            )
        if self.args.desc and (path == STDOUT or format not in ("tosa", "json")):
            raise failure(
                Place(self.args.desc), "--desc needs a .tosa or .json file to describe", "add -o"
            )
        with pipeline.output_files(model, format, path, self.args.desc, self.args.scales) as out:
            self.write(model, format, out, path)
        is_told = self.args.scales or model.deployment
        if (model.options.integer_io or model.graph.state) and not is_told:
            from ..formats.scales import scales_remark

            self.reports[-1].remark(scales_remark(model.graph))

    def remarks(self) -> list[str]:
        """What the stages have to say of a job that went well."""
        remarks = [remark for report in self.reports for remark in report.remarks]
        on_terminal = sys.stderr.isatty()
        shown = [text for text, only_on_terminal in remarks if on_terminal or not only_on_terminal]
        return list(dict.fromkeys(shown))

    def take_diagnostics(self) -> list[Diagnostic]:
        found = [diagnostic for report in self.reports for diagnostic in report.diagnostics]
        self.reports = []
        return found
