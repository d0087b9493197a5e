"""`Translation`: the state that the stages of one translation share."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..ir.dtypes import DType
from ..ir.graph import Tensor, TensorType
from ..ir.import_result import ImportResult
from ..ir.targets import Needs
from ..options import Options
from ..support.diagnostics import Report
from ..support.progress import Progress


class Translation:
    """A stage is a function of this. It changes `graph` in place, and reports what it cannot do."""

    dtypes: set[DType]  # of all tensors, as they were read
    types: set[TensorType]  # of all tensors, when they were checked
    needs: Needs  # as of the last validation

    def __init__(
        self,
        imported: ImportResult,
        options: Options,
        report: Report,
        progress: Progress,
        *,
        keep_f64: bool = False,
        lenient: bool = False,
    ) -> None:
        """`keep_f64` is for a graph that goes on to MLIR's own passes, and not into a file.

        `lenient` is for one that is only looked at: its errors become warnings.
        """
        self.imported, self.graph, self.options = imported, imported.graph, options
        self.report, self.progress = report, progress
        self.keep_f64, self.lenient = keep_f64, lenient
        self.is_for_consumer = True  # else a person or an MLIR tool gets the graph
        self.is_rewritten = False  # it was valid, so the stages after legalizing have run
        self.plain_names: Collection[str] = ()  # of the tensors before any rewriting
        self.target = options.target(imported.asked_version)
        # All the names that the exporter gave each input and output. Cutting keeps them in step.
        self.input_names: Sequence[Sequence[str]] = imported.input_names
        self.output_names: Sequence[Sequence[str]] = imported.output_names
        # After a cut: the graph from the whole model's inputs to the new ones, if those differ.
        self.head: ImportResult | None = None
        self.unsigned: Collection[Tensor] = ()  # the tensors that had an unsigned type
        self.whole_inputs = list(self.graph.inputs)  # before any cut
