"""Narrows i64 for an NPU. Nobody asked for that loss, so the values are first seen to fit."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

from ..analysis.constant_values import ConstantValues
from ..formats.ports import input_ports
from ..formats.samples import random_samples
from ..interpreter import Interpreter
from ..ir.dtypes import I32, I64
from ..ir.graph import Graph, Operator, Tensor
from ..ir.packing import Array
from ..ir.profiles import Target
from ..ir.uses import producers
from ..ops.table import subject
from ..support.diagnostics import Report, TranslationError
from .normalize import convert_types
from .validate import validate

_HELP = "change the model, or cut it with --outputs; --narrow-i64 lets such values wrap"


def narrow_checked(graph: Graph, samples: Sequence[Sequence[Array]], report: Report) -> None:
    """Without `samples`, it tries random inputs."""
    tensors = graph.main.tensors()
    if not any(tensor.dtype is I64 for tensor in tensors):
        return
    validate(graph, trial := Report(), Target(), any_width=True)
    remark = "i64 became i32, since an NPU has none"
    if not trial.has_errors and all(tensor.type.is_static for tensor in tensors):
        source = "the first samples" if samples else "random inputs"
        with contextlib.suppress(TranslationError):  # later stages say why it cannot run
            inputs = samples or random_samples(graph, input_ports(graph, ()), 0, 1)
            _check_values(graph, inputs, source, report)
            remark += f"; on {source}, all values fit"
    report.stop_on_errors()
    convert_types(graph, report, {I64}, f64=False, i64=True)
    report.remark(remark)


def _check_values(
    graph: Graph, samples: Iterable[Sequence[Array]], source: str, report: Report
) -> None:
    """Narrowing judges the constants itself, since one may be only a bound."""
    constants, (low, high) = ConstantValues(producers(graph)), I32.range

    def observe(op: Operator | None, tensor: Tensor, values: Array) -> None:
        if tensor.dtype is not I64 or constants.is_known(tensor) or report.has_errors:
            return
        if (outside := values[(values < low) | (values > high)]).size:
            what = f"{subject(op.kind)} gives" if op else "an input has"
            message = f"an NPU has no i64, and on {source} {what} {outside.flat[0]}"
            report.error((op or graph.main).origin, message, _HELP)

    interpreter = Interpreter(graph)
    for sample in samples:
        interpreter.run(sample, observe)
