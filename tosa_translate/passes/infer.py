"""Fixes dynamic sizes: from the inputs' shapes, through every operator, by its shape function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice

from ..ir import elements
from ..ir.dtypes import SHAPE
from ..ir.graph import NO_ATTRIBUTES, Graph, Operator, Shape, Tensor, TensorType
from ..ops.context import OpContext, merge, spell
from ..ops.table import COND_IF, CONST_SHAPE, OPS, REINTERPRET
from ..support.data import Data
from ..support.diagnostics import Refusal, Report, brief
from .edit import Edit, tensors

_MOST_LISTED = 50

SHAPE_OPERATORS = [kind for kind in OPS.values() if kind.traits.computes_shape]


def set_input_shapes(
    graph: Graph,
    report: Report,
    shapes: Mapping[str | int, Sequence[int]],
    names: Sequence[Sequence[str]],
) -> None:
    """`names` has all that each input is known by. Its index always works."""
    by_name: dict[str | int, list[int]] = {}
    for index, known in enumerate(names):
        for name in set(known):
            by_name.setdefault(name, []).append(index)
    by_position = {
        f"{stem}{i}": [i] for stem in ("", "TosaInput_", "arg") for i in range(len(names))
    }
    for key, shape in shapes.items():
        found = by_name.get(key) or by_position.get(str(key), [])
        if len(found) != 1:
            message = f"--input-shape: {'several inputs are' if found else 'no input is'} called"
            help = f"the inputs are {_listed(graph.inputs, names) or 'none'}"
            report.error(graph.main.origin, f"{message} '{brief(key)}'", help)
            continue
        if not all(hasattr(size, "__index__") and size >= 1 for size in shape):
            message = f"--input-shape: sizes are whole numbers from 1 on, not {brief(shape)}"
            report.error(graph.main.origin, message)
            continue
        tensor = graph.inputs[found[0]]
        try:
            tensor.type = TensorType(
                tensor.dtype, merge(tensor.shape, tuple(map(int, shape)), "no fit")
            )
        except Refusal:
            message = (
                f"--input-shape: {spell(shape)} does not fit input {found[0]}, a {tensor.type}"
            )
            report.error(graph.main.origin, message, "only the sizes shown as ? can be chosen")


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
    graph: Graph, report: Report, names: Sequence[Sequence[str]], *, inferred: bool
) -> None:
    consequence = "which Vela and the reference model refuse"
    if inputs := _listed(graph.inputs, names, dynamic=True):
        help = "fix them with --input-shape INPUT=SIZES, as in --input-shape 0=1x224x224x3"
        report.warning(graph.main.origin, f"input {inputs} has dynamic sizes, {consequence}", help)
    elif not all(tensor.type.is_static for tensor in tensors(graph.main.blocks())):
        origin = next(
            (op.origin for op in graph.walk() if not all(t.type.is_static for t in op.outputs)),
            graph.main.origin,
        )
        help = "--input-shape for any one input infers the sizes that follow from the inputs"
        help = "they do not follow from the inputs; give them in the model" if inferred else help
        report.warning(origin, f"this tensor has dynamic sizes, {consequence}", help)
