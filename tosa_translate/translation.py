"""`Translation`: a graph on its way through the stages, with what they leave for each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from .ir.dtypes import I64, DType
from .ir.graph import Tensor, TensorType
from .ir.import_result import ImportResult
from .ir.profiles import Needs
from .options import Options, Purpose
from .passes.finalize import PlainNames
from .support.diagnostics import Report, TranslationError
from .support.progress import Progress
from .targets import consumer_named

if TYPE_CHECKING:
    from .formats.samples import SampleReader, SampleSizes
    from .ir.packing import Array
    from .passes.composites.conversions import Spellings
    from .passes.quantize import Quality
    from .passes.remedies import Outline, Remedies


class Translation:
    """What one stage leaves for later ones."""

    dtypes: set[DType]  # of all tensors, as they were read
    types: set[TensorType]  # of all tensors, when they were checked
    needs: Needs  # as of the last validation
    plain_names: PlainNames
    outline: Outline  # for the advice on where to cut
    first_samples: Sequence[Sequence[Array]] = ()  # for the inputs as the model has them
    samples_error: TranslationError | None = None  # why there are none
    quality: Quality | None = None  # if it was quantized
    census: Counter[str]  # of the operators, before optimizing

    def __init__(
        self,
        imported: ImportResult,
        options: Options,
        purpose: Purpose,
        report: Report,
        progress: Progress,
    ) -> None:
        self.imported, self.graph, self.options = imported, imported.graph, options
        self.purpose, self.report, self.progress = purpose, report, progress
        self.target = options.target(imported.asked_version)
        self.quantizes = bool(options.quantize)  # or an NPU turns out to need it
        self.is_valid = False  # it is known to be, so the stages after legalizing may run
        self.unsigned: Collection[Tensor] = ()  # the tensors that had an unsigned type
        self.spellings: Spellings = {}
        self.whole_inputs = list(self.graph.inputs)  # before any cut
        self.head: ImportResult | None = None  # from those to the inputs of a cut, if they differ

    @property
    def is_from_importer(self) -> bool:
        return self.imported.source_names is not None

    @property
    def rewrites(self) -> bool:
        """Whether a stage runs that a plain translation of MLIR does not have."""
        return self.options.rewrites or self.is_from_importer

    @property
    def goes_on(self) -> bool:
        return self.purpose.lenient or not self.report.has_errors

    @property
    def has_i64(self) -> bool:
        return not self.options.narrow_i64 and any(type.dtype is I64 for type in self.types)

    @property
    def may_have_composites(self) -> bool:
        return self.is_valid or self.is_from_importer

    @property
    def for_integers_only(self) -> bool:
        """A composite that remains is then refused, as one operator."""
        return bool(self.options.consumer and not consumer_named(self.options.consumer).has_floats)

    def input_shape_advice(self) -> str:
        from .passes.normalize.infer import input_shape_advice

        return input_shape_advice(self.whole_inputs, was_given=bool(self.options.input_shapes))

    def sample_reader(self) -> SampleReader:
        from .formats.ports import input_ports, ports_of
        from .formats.samples import Normalization, SampleReader

        inputs = input_ports(self.graph, self.imported.input_names)
        outputs = ports_of(self.graph.outputs, "out", self.imported.output_names)
        normalization = Normalization.of(self.options.mean, self.options.std)
        return SampleReader(inputs, outputs, normalization, self.head)

    def remedies(self) -> Remedies:
        from .passes.remedies import Remedies

        return Remedies(self.input_shape_advice(), self.outline)


def sample_sizes(options: Options, report: Report) -> SampleSizes | None:
    if options.calibration is None:
        return None
    from .formats.samples import Normalization, SampleSizes

    normalization, fed_back = Normalization.of(options.mean, options.std), list(options.state or ())
    is_cut, moves = bool(options.inputs), options.channels_last
    return SampleSizes(options.calibration, normalization, fed_back, is_cut, moves, report)
