"""Compiles a graph for a board, within its memory, and checks the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..ethos_u.compiled import Placement
from ..ir.graph import Graph, copy_graph
from ..ir.import_result import ImportResult
from ..ir.packing import Array
from ..ops.table import subject
from ..support.diagnostics import NOWHERE, Refusal, Report, TranslationError, brief
from ..support.progress import Progress
from ..targets import consumer_named
from .budget import within_budget
from .builds import Build, build_for_driver, build_for_micro
from .checking import Run, difference, expected_runs
from .culprit import first_wrong_operator
from .kept_state import why_not_kept
from .micro_file import Heritage
from .placing import as_the_model
from .vela_process import Compilation, Vela


class Order(NamedTuple):
    """What is to be compiled, and what the translation knows of it."""

    imported: ImportResult
    vela: Vela
    format: str
    heritage: Heritage
    samples: Sequence[Sequence[Array]]  # none means random inputs
    quality: str  # of each output, for the user
    ratios: Mapping[int, float]  # by origin


class Deployment(NamedTuple):
    order: Order
    build: Build
    runs: list[Run]  # on which it was checked

    @property
    def graph(self) -> Graph:
        """With the inputs and outputs that the file has."""
        graph = self.order.imported.graph
        if not (graph.state and (self.build.model.variables or self.order.format == "c")):
            return graph
        graph, count = copy_graph(graph), len(graph.state)
        graph.main.inputs, graph.main.outputs = graph.inputs[:-count], graph.outputs[:-count]
        graph.state = []
        return graph

    @property
    def own_tensors(self) -> tuple[Sequence[Placement], Sequence[Placement]]:
        """The inputs and the outputs that an application sees."""
        graph, model = self.graph, self.build.model
        return model.inputs[: len(graph.inputs)], model.outputs[: len(graph.outputs)]


def deploy(order: Order, report: Report, progress: Progress) -> Deployment:
    graph, vela = order.imported.graph, order.vela

    def build_of(compilation: Compilation) -> Build:
        if order.format == "tflite":
            return build_for_micro(compilation, order.imported, order.heritage)
        return build_for_driver(compilation, order.imported)

    def rebuild(*arguments: str) -> Build:
        progress.begin("compiling again, for less memory")
        return build_of(vela.compile(graph, *arguments))

    progress.begin("compiling with Vela")
    with vela.compiling(graph) as result:
        runs = expected_runs(graph, order.samples)
        try:
            first = build_of(result())
        except Refusal as refusal:
            fails = partial(_fails, vela)
            raise _blamed(order, refusal.message, fails, report, progress) from None
    build = within_budget(first, rebuild, vela.board, graph)
    if found := difference(build.as_written(), runs, progress):
        message = f"Vela's commands do not compute what the graph does: {found}"
        differs = partial(_differs, vela, build.compilation.arguments, runs)
        raise _blamed(order, message, differs, report, progress)
    if any(word.startswith(("--verbose", "--show")) for word in vela.board.vela_options):
        report.remark(build.compilation.log_for_user)
    if graph.state and order.format == "tflite" and not build.model.variables:
        reason = why_not_kept(build.model, graph.state)
        message = f"the variables are more inputs and outputs of this file, since {reason}"
        help = "the application must copy them after each run; -o FILE.c does that itself"
        report.warning(NOWHERE, message, help)
    return Deployment(order, build, runs)


def _fails(vela: Vela, graph: Graph) -> bool:
    try:
        vela.compile(graph)
    except Refusal:
        return True
    return False


def _differs(vela: Vela, arguments: Sequence[str], runs: Sequence[Run], graph: Graph) -> bool:
    try:
        model = as_the_model(vela.compile(graph, *arguments), ImportResult.of(graph))
        own_runs = expected_runs(graph, [run.inputs for run in runs])
    except (Refusal, TranslationError):
        return False
    return bool(difference(model, own_runs, Progress()))


def _blamed(
    order: Order,
    message: str,
    is_wrong: Callable[[Graph], bool],
    report: Report,
    progress: Progress,
) -> TranslationError:
    progress.begin("looking for the operator at fault")
    graph, consumer = order.imported.graph, consumer_named(order.vela.accelerator)
    if op := first_wrong_operator(graph, consumer, is_wrong):
        name = brief(op.outputs[0].name)
        message += f"; the first operator that it happens with is {subject(op.kind)} '{name}'"
    help = "cut the graph before it with --outputs, or try --vela-options '--optimise Size'"
    report.error(op.origin if op else NOWHERE, message, help)
    return TranslationError(report.diagnostics)
