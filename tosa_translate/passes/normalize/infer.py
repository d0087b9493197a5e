"""Fixes dynamic sizes: from the inputs' shapes, through every operator, by its shape function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ...analysis.tensor_names import TensorLookup
from ...build.walk import Edit
from ...ir import elements
from ...ir.dtypes import SHAPE
from ...ir.graph import NO_ATTRIBUTES, Graph, Operator, Shape, Tensor, TensorType, shape_flag
from ...ir.import_result import ImportResult
from ...ops.context import OpContext, merge, spell
from ...ops.table import COND_IF, CONST_SHAPE, REINTERPRET, kinds_with
from ...support.data import Data
from ...support.diagnostics import Refusal, Report, brief

if TYPE_CHECKING:
    from ...formats.samples import SampleSizes

_MOST_LISTED = 50

SHAPE_OPERATORS = kinds_with("computes_shape")


def inputs_by_key(
    graph: Graph,
    report: Report,
    flag: str,
    keys: Iterable[str | int],
    names: Sequence[Sequence[str]],
) -> Iterator[tuple[str | int, Tensor]]:
    """Reports a key that is not one input's name or index."""
    lookup = TensorLookup(graph, names, ())
    for key in keys:
        found = graph.inputs[key : key + 1] if type(key) is int else lookup.inputs_called(str(key))
        if len(found) == 1:
            yield key, found[0]
        else:
            message = f"{flag}: {'several inputs are' if found else 'no input is'} called"
            help = f"the inputs are {_listed(graph.inputs, names) or 'none'}"
            report.error(graph.main.origin, f"{message} '{brief(key)}'", help)


def set_input_shapes(
    graph: Graph,
    report: Report,
    shapes: Mapping[str | int, Sequence[int]],
    names: Sequence[Sequence[str]],
) -> None:
    """`names` are the exporter's for each input."""
    for key, tensor in inputs_by_key(graph, report, "--input-shape", shapes, names):
        shape = shapes[key]
        try:
            tensor.type = TensorType(tensor.dtype, merge(tensor.shape, tuple(shape), "no fit"))
        except Refusal:
            index = graph.inputs.index(tensor)
            message = f"--input-shape: {spell(shape)} does not fit input {index}, a {tensor.type}"
            report.error(graph.main.origin, message, "only the sizes shown as ? can be chosen")


def shapes_with_samples(
    imported: ImportResult,
    given: Mapping[str | int, Sequence[int]],
    bound: Iterable[str | int],
    sizes: SampleSizes,
) -> dict[str | int, Sequence[int]]:
    """The `given` shapes, and those that the samples show for the other dynamic inputs."""
    from ...formats.ports import input_ports

    graph, names = imported.graph, imported.input_names

    def named(keys: Iterable[str | int]) -> dict[Tensor, str | int]:
        """The stage that a key is for reports a wrong one."""
        return {tensor: key for key, tensor in inputs_by_key(graph, Report(), "", keys, names)}

    fixed, optional = named(given), named([*bound, *sizes.fed_back])
    if all(tensor.type.is_static or tensor in fixed for tensor in graph.inputs):
        return dict(given)
    ports = []
    for port in input_ports(graph, names):
        if port.tensor in fixed:
            tensor = Tensor(TensorType(port.dtype, tuple(given[fixed[port.tensor]])))
            ports.append(port._replace(shape=tensor.shape, tensor=tensor))
        else:
            ports.append(port._replace(is_fed_back=port.tensor in optional))
    found = sizes.of(ports).items()
    return {**given, **{graph.inputs.index(port.tensor): shape for port, shape in found}}


def _listed(inputs: Sequence[Tensor], names: Sequence[Sequence[str]], dynamic: bool = False) -> str:
    described = (
        f"{i} ({brief(known[0]) if known else f'TosaInput_{i}'}: {tensor.type})"
        for i, (tensor, known) in enumerate(zip(inputs, names, strict=True))
        if not (dynamic and tensor.type.is_static)
    )
    return ", ".join(islice(described, _MOST_LISTED)) + ", ..." * any(described)


def _refine(tensor: Tensor, shape: Shape | None) -> None:
    try:
        tensor.type = TensorType(tensor.dtype, merge(tensor.shape, shape, "shapes"))
    except Refusal:
        return  # validation meets the same conflict, and reports it


def enter_regions(op: Operator) -> None:
    """A loop is taken to keep its shapes, as TOSA demands. Validation refuses one that does not."""
    passed = op.inputs[1:] if op.kind is COND_IF else op.inputs
    for region in op.regions:
        for inner, outer in zip(region.inputs, passed, strict=False):
            _refine(inner, outer.shape)


def infer_results(op: Operator, edit: Edit) -> None:
    if op.kind is REINTERPRET:
        _refine(op.outputs[0], op.inputs[0].shape)
    elif not all(tensor.type.is_static for tensor in op.outputs):
        try:
            shapes = OpContext(op, {}).infer()
        except Refusal:
            return
        for tensor, shape in zip(op.outputs, shapes, strict=True):
            _refine(tensor, shape)


def infer_variable(graph: Graph, op: Operator, edit: Edit) -> None:
    _refine(op.outputs[0], graph.variables[op.attributes["name"]].shape)


def fold_shape(op: Operator, edit: Edit) -> None:
    """TOSA 1.0 has no shape arithmetic, and fixed sizes need none."""
    context = OpContext(op, {})
    try:
        context.combination()
        context.check()
    except Refusal:
        return
    if context.value is not None:
        op.outputs[0].data = Data.of(elements.pack(SHAPE, context.value))
        op.kind, op.inputs, op.attributes = CONST_SHAPE, [], NO_ATTRIBUTES
    elif not op.outputs and all(tensor.is_constant for tensor in op.inputs):
        op.kind, op.inputs, op.attributes = CONST_SHAPE, [], NO_ATTRIBUTES  # unused, so it goes


def warn_of_dynamic_sizes(
    graph: Graph, report: Report, names: Sequence[Sequence[str]], advice: str
) -> None:
    """`names` are the exporter's for each input, and `advice` is from `input_shape_advice`."""
    consequence = "which Vela and the reference model refuse"
    help = advice or "they do not follow from the inputs; give them in the model"
    if inputs := _listed(graph.inputs, names, dynamic=True):
        report.warning(graph.main.origin, f"input {inputs} has dynamic sizes, {consequence}", help)
    elif not all(tensor.type.is_static for tensor in graph.main.tensors()):
        dynamic = (op for op in graph.walk() if not all(t.type.is_static for t in op.outputs))
        origin = next(dynamic, graph.main).origin
        report.warning(origin, f"this tensor has dynamic sizes, {consequence}", help)


def input_shape_advice(inputs: Sequence[Tensor], *, was_given: bool) -> str:
    """The flags that fix dynamic sizes; nothing if they have been tried. They come before a cut."""
    flags = [shape_flag(i, t.shape) for i, t in enumerate(inputs) if not t.type.is_static]
    if flags:
        return f"fix them, as in {' '.join(flags)}"
    if inputs and not was_given:
        return f"{shape_flag(0, inputs[0].shape)} infers the sizes that follow from the inputs"
    return ""
