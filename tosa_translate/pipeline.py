"""Reads any input, runs the stages, and writes any output. Each format is imported on demand."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeVar

from .importers.packages import need_packages
from .ir.graph import Graph
from .ir.import_result import ImportResult
from .ir.profiles import Needs
from .options import BoardOptions, Options, Purpose
from .stages import run_stages
from .support.diagnostics import Place, Refusal, Report, failure
from .support.output import is_stream, replacing, replacing_all
from .support.progress import Progress
from .support.protection import note_input
from .support.source import ProgramSource, Source
from .translation import Translation, sample_sizes

if TYPE_CHECKING:
    from .board.deployment import Deployment
    from .importers.import_request import ImportRequest

FORMATS = ("tosa", "json", "mlir", "mlirbc", "dot", "tflite", "c")
BOARD_FORMATS = ("tflite", "c")
NO_BOARD = BoardOptions()

_Options = TypeVar("_Options", Options, BoardOptions)


class Model(NamedTuple):
    imported: ImportResult
    needs: Needs
    options: Options
    head: ImportResult | None  # after a cut: from the whole model's inputs to the new ones
    deployment: "Deployment | None" = None  # if Vela has compiled it

    @property
    def graph(self) -> Graph:
        return self.imported.graph


def format_named_by(path: str | os.PathLike[str]) -> str:
    suffix = os.path.splitext(path)[1][1:].lower()
    return suffix if suffix in FORMATS else "tosa"


def format_of(source: Source) -> str:
    """By content. Text has no NUL, so a comment that says TOSA at the right place is no file."""
    head = source.content[:8]
    if isinstance(source, ProgramSource) or _is_archive_of_pytorch(source):
        return "pt2"
    if head[4:] == b"TOSA" and (0 in head or source.name.endswith(".tosa")):
        return "tosa"
    is_named_tflite = source.name.lower().endswith(".tflite")
    if (head[4:] == b"TFL3" and 0 in head) or (is_named_tflite and head[:4] != b"ML\xefR"):
        return "tflite"
    # Any other flatbuffer starts with a small aligned offset, or with its size and then that.
    has_offset = re.match(rb"(?s)[^\0].\0\0", head) and head[0] % 4 == 0
    if has_offset or re.match(rb"(?s).{6}\0\0TOSA", source.content[:12]):
        return "tosa"
    if head.startswith(b"ML\xefR"):
        return "mlirbc"
    # Field 1 of a ModelProto is its IR version, and another field follows. A flatbuffer has zeros.
    is_protobuf = re.match(rb"\x08[^\0]{2}", head) and not source.name.endswith(".tosa")
    if is_protobuf or (source.name.lower().endswith(".onnx") and head[:1] not in b"{/"):
        return "onnx"
    start = re.sub(rb"\A(?:\s+|//.*|/\*(?s:.*?)\*/)*", b"", source.content[source.start : 1 << 16])
    return "json" if start.startswith(b"{") and not start.startswith(b"{-#") else "mlir"


def _is_archive_of_pytorch(source: Source) -> bool:
    """Any zip file but one of arrays, by the name of its first member."""
    if source.content[:4] != b"PK\3\4":
        return False
    length = int.from_bytes(source.content[26:28], "little")
    return source.name.lower().endswith(".pt2") or not (
        source.content[30 : 30 + length].endswith(b".npy") or source.name.lower().endswith(".npz")
    )


def expect_format(source: Source, *wanted: str) -> None:
    if format_of(source) not in wanted:
        what = {"tosa": "a .tosa file, for it lacks the identifier TOSA", "json": "JSON"}
        help = "check that it is the right file, and whole"
        raise failure(source.binary_place(0), f"this is not {what.get(wanted[0], 'MLIR')}", help)


def read(source: Source, options: Options, report: Report, progress: Progress) -> ImportResult:
    progress.begin("reading")
    format = format_of(source)
    if format in ("tosa", "json"):
        from .formats.tosa.file_reader import read_binary, read_json

        return read_binary(source, report) if format == "tosa" else read_json(source, report)
    if format == "onnx":
        need_packages(source.name, "onnx")
        from .importers.onnx.model_reader import read_onnx

        return read_onnx(source, _request(options, report), progress)
    if format == "tflite":
        from .importers.tflite.tflite_reader import read_tflite

        return read_tflite(source, _request(options, report), report, progress)
    if format == "pt2":
        need_packages(source.name, "torch")
        from .importers.pytorch.program_reader import read_program

        return read_program(source, _request(options, report), report, progress)
    if source.name.endswith(".tosa") and b"func" not in source.content[: 1 << 16]:
        expect_format(source, "tosa")
    from .formats.mlir.module_reader import read_mlir

    function, ignores = options.function, "encoding" in options.ignore_attributes
    is_bytecode = format == "mlirbc"
    return read_mlir(
        source, is_bytecode, report, progress, function=function, ignore_encodings=ignores
    )


def _request(options: Options, report: Report) -> "ImportRequest":
    from .importers.import_request import ImportRequest

    return ImportRequest(
        input_shapes=options.input_shapes or {},
        input_values=options.input_values or {},
        cut=(options.inputs, options.outputs),
        exact=not (options.fast_math or options.for_npu),
        exact_integers=not options.fast_math,
        function=options.function,
        sample_sizes=sample_sizes(options, report),
        wants_samples=options.for_npu and options.calibration is None,
    )


def check_options(options: _Options) -> _Options:
    try:
        return options.resolved()
    except Refusal as refusal:
        raise failure(Place("tosa-translate"), refusal.message, refusal.help) from None


def load(
    source: Source | Graph,
    options: Options,
    report: Report,
    progress: Progress,
    *,
    into: str = "tosa",
    any_width: bool = False,
    lenient: bool = False,
    board: BoardOptions = NO_BOARD,
) -> Model:
    """`into` is the format that it is to be written in, or "graph" for one that a user gets.

    `Purpose` says what `any_width` and `lenient` mean.
    """
    options, board, vela = check_options(options), check_options(board), None
    if into in BOARD_FORMATS or board.given:
        from .board.orders import vela_for

        vela = vela_for(options.consumer, board, into, report)
    for path in _paths_in(options.calibration):  # a graph with no floats does not read them
        note_input(path)
    if options.calibration is not None:
        from .formats.samples import with_first_kept

        options = options._replace(calibration=with_first_kept(options.calibration))
    if into in ("mlir", "mlirbc", *BOARD_FORMATS):  # in MLIR, a later translation can still choose
        options = options._replace(retain_names=True)
    if isinstance(source, Graph):
        from .formats.in_memory import import_graph

        imported = import_graph(source, report)
    else:
        imported = read(source, options, report, progress)
    if imported.source_names is not None:  # an importer has applied them
        options = options._replace(input_shapes=None)
    report.origins = imported.graph.origins
    progress.begin("checking")
    for_consumer = into in ("tosa", "json") or bool(vela)
    purpose = Purpose(for_consumer, any_width, lenient, bool(vela), bool(board.report))
    run_stages(job := Translation(imported, options, purpose, report, progress))
    if not vela:
        return Model(job.imported, job.needs, options, job.head)
    from .board.board_summary import summary_text
    from .board.deployment import deploy
    from .board.orders import order_of

    tflite = source if isinstance(source, Source) and format_of(source) == "tflite" else None
    deployment = deploy(order_of(job, vela, into, tflite), report, progress)
    report.remark(summary_text(deployment))
    return Model(job.imported, job.needs, options, job.head, deployment)


def _paths_in(samples: object) -> list[str | os.PathLike[str]]:
    items = samples if isinstance(samples, list | tuple) else [samples]
    return [item for item in items if isinstance(item, str | os.PathLike)]


def write(
    model: Model,
    format: str,
    out: BinaryIO,
    report: Report,
    progress: Progress,
    *,
    generic: bool = False,
    path: str = "",
) -> None:
    """`path` is that of `out`. C needs it, to name its header."""
    graph, imported, options = model.graph, model.imported, model.options
    with_locations = options.keep_locations or (not imported.is_mlir and graph.origins.saves_labels)
    if model.deployment and format == "tflite":
        out.write(model.deployment.build.tflite)
    elif model.deployment and format == "c":
        from .board.c_files import source_text

        out.write(source_text(model.deployment, path).encode(errors="surrogateescape"))
    elif format == "tosa":
        from .formats.tosa.binary_writer import write_binary

        fixed = bool(options.tosa_version or options.consumer or imported.asked_version)
        write_binary(
            graph, out, report, progress, with_locations=with_locations, version_is_fixed=fixed
        )
    elif format == "json":
        from .formats.tosa.json_writer import write_json

        write_json(graph, out, progress, with_locations=with_locations)
    elif format.startswith("mlir"):
        from .formats.mlir.printer import Style, print_mlir

        style = Style(imported.function, imported.target_env, False, options.keep_locations)
        if format == "mlir":
            print_mlir(graph, out, progress, style._replace(generic=generic))
        else:
            from .formats.mlir.live import write_bytecode

            write_bytecode(graph, out, progress, style)
    else:
        from .views.dot import write_dot

        write_dot(graph, out)


def written(model: Model, format: str, report: Report, progress: Progress) -> bytes:
    out = io.BytesIO()
    write(model, format, out, report, progress)
    return out.getvalue()


def read_all_data(graph: Graph) -> None:
    """Finds the errors in constants that otherwise only writing them would."""
    for tensor in [t for op in graph.walk() for t in op.outputs] + list(graph.variables.values()):
        if tensor.data and tensor.data.pattern is None:
            for _ in tensor.data.chunks():
                pass


def check_output(format: str, path: str, desc: str | None) -> None:
    """Before the work, which may be long."""
    if desc and format in BOARD_FORMATS:
        raise failure(Place(desc), "--desc needs a .tosa or .json file to describe")
    if format == "c":
        from .board.c_files import header_path

        if not path or is_stream(path):
            message = "C is a source and a header, so it needs a file's name"
            raise failure(Place(path or "tosa-translate"), message, "write it to model.c")
        header_path(path)


def report_files(model: Model) -> list[tuple[str, bytes]]:
    if not (model.deployment and (path := model.deployment.order.vela.board.report)):
        return []
    from .board.html_report import report_text

    return [(os.fspath(path), report_text(model.deployment).encode(errors="backslashreplace"))]


@contextlib.contextmanager
def output_files(
    model: Model, format: str, path: str, desc: str | None, scales: str | None
) -> Iterator[BinaryIO]:
    """The file at `path`, with its header, the report, desc.json and the scales. All or none."""
    beside, deployment = report_files(model), model.deployment
    if deployment and format == "c":
        from .board.c_files import header_path, header_text

        beside.append((header_path(path), header_text(deployment, path).encode()))
    if desc:
        from .formats.description import describe_graph

        beside.append((desc, describe_graph(model.graph, path, desc).encode()))
    if scales:
        from .formats.scales import scales_text

        graph = deployment.graph if deployment else model.graph
        beside.append((scales, scales_text(graph).encode()))
    with replacing_all(beside), replacing(path) as out:
        yield out
