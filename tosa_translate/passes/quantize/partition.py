"""Divides a float graph into layers, and reports what no layer takes."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...ir.graph import Graph, Operator, Tensor
from ...ir.uses import Uses, has_effects, nested_operators
from ...support.diagnostics import Refusal
from ..consumers.remedies import Cuts
from ..edit import subject
from ..qdq import dequantize_chain, quantize_chain, splat_value
from ..translation import Translation
from .layers import arithmetic, conversions, layout
from .layers.base import Layer, is_float
from .layers.convolution import Convolution, Product
from .layers.functions import Formula, Predicate, Table
from .layers.normalization import match_normalization
from .layers.sums import GlobalPool, Sum, reduction_of, single_reduction

_LONGEST_FUNCTION = 64
"""Operators in one table. Tables may overlap, so without a limit the work could be quadratic."""

_SELECTING = (
    *("reshape", "transpose", "slice", "reverse", "tile", "identity", "gather", "row_gather"),
    *("max_pool2d", "max_pool2d_adaptive", "reduce_max", "reduce_min"),
)
_BY_KIND: dict[str, Callable[[Operator], Layer]] = {
    **dict.fromkeys(_SELECTING, lambda op: layout.Selection(op, op.inputs)),
    **dict.fromkeys(("concat", "pad", "scatter"), layout.Join),
    **dict.fromkeys(("add", "sub"), arithmetic.Addition),
    **dict.fromkeys(("maximum", "minimum"), arithmetic.Extremum),
    **dict.fromkeys(("equal", "greater", "greater_equal"), arithmetic.Comparison),
    **dict.fromkeys(("matmul", "matmul_t"), Product),
    **dict.fromkeys(("argmax", "argmin"), lambda op: layout.Position(op, op.inputs)),
    **dict.fromkeys(
        ("avg_pool2d", "avg_pool2d_adaptive"), lambda op: layout.AveragePool(op, op.inputs)
    ),
    "mul": arithmetic.Multiplication,
}


def partition(job: Translation) -> list[Layer]:
    """In the order of execution. An operator may be part of several, if others use its result."""
    graph, refused = job.graph, {}
    matcher, needed, layers = _Matcher(graph), set(graph.outputs), []
    for op in reversed(graph.operators):
        is_needed = not needed.isdisjoint(op.outputs) or has_effects(op) or not op.outputs
        try:
            _check_values(op)
            if is_needed and not op.kind.traits.constant:
                layers.append(matcher.layer(op))
                needed.update(layers[-1].inputs)
        except Refusal as refusal:
            refused[op.kind, refusal.condition] = op, refusal
            needed.update(op.inputs)
    for first_of_its_kind in refused.values():
        refuse(job, *first_of_its_kind)
    return layers[::-1]


def _check_values(op: Operator) -> None:
    for tensor in op.inputs + op.outputs:
        if tensor.dtype.category == "scaled":
            raise Refusal("it has block-scaled values")
    if (
        op.kind.traits.constant
        and is_float(op.outputs[0])
        and np.isnan(op.outputs[0].numpy()).any()
    ):
        raise Refusal("it holds NaN, which no integer stands for")


def refuse(job: Translation, op: Operator, refusal: Refusal) -> None:
    """Names the cut that leaves the operator out."""
    cut = Cuts(job.graph, Uses(job.graph), job.plain_names, [op]).advice(op)
    message = f"{subject(op.kind)} cannot be quantized: {refusal.message}"
    help = f"{refusal.help}; otherwise {cut}" if refusal.help else cut
    job.report.error(op.origin, message, help, (op.kind, refusal.condition))


class _Matcher:
    def __init__(self, graph: Graph) -> None:
        self.uses = Uses(graph)
        self.producers = self.uses.producer
        # For each result of elementwise operators that follows from one float tensor: that tensor.
        self.arguments: dict[Tensor, Tensor] = {}
        self.depths: dict[Tensor, int] = {}  # operators from that tensor to it
        self.order = {op: index for index, op in enumerate(graph.operators)}
        for op in graph.operators:
            if argument := self._argument(op):
                self.arguments[op.outputs[0]] = argument
                inner = [self.depths[t] for t in op.inputs if self._start(t) is not t]
                self.depths[op.outputs[0]] = 1 + max(inner, default=0)

    def _start(self, tensor: Tensor) -> Tensor:
        """The argument of a function that goes on from this tensor."""
        is_full = self.depths.get(tensor, 0) >= _LONGEST_FUNCTION and is_float(tensor)
        return tensor if is_full else self.arguments.get(tensor, tensor)

    def _argument(self, op: Operator) -> Tensor | None:
        if not op.kind.traits.elementwise or op.kind in ("table", "rescale"):
            return None
        result = op.outputs[0]
        found = {self._start(t) for t in op.inputs if splat_value(t) is None}
        if len(found) != 1 or self._conversion(op):
            return None
        argument = found.pop()
        if not is_float(argument) or argument.is_constant or argument.shape != result.shape:
            return None
        # A range that only has to hold a clamp's result is finer than one for its operand.
        is_activation = op.kind == "clamp" and op.inputs[0] is argument
        return None if is_activation and len(self.uses.users[argument]) == 1 else argument

    def _conversion(self, op: Operator) -> Layer | None:
        if chain := quantize_chain(op.outputs[0], self.producers):
            return conversions.Quantize(op, chain)
        if chain := dequantize_chain(op.outputs[0], self.producers):
            return conversions.Dequantize(op, chain)
        return None

    def layer(self, op: Operator) -> Layer:
        """The one that ends with this operator."""
        inner = [t for o in nested_operators(op) for t in o.outputs]
        floats = [tensor for tensor in (*op.inputs, *op.outputs, *inner) if is_float(tensor)]
        if op.kind.traits.elementwise and (conversion := self._conversion(op)):
            return conversion
        if op.outputs and (function := self._function(op)):
            return function
        if not floats:
            return conversions.Unchanged(op)
        if op.regions:
            help = "make the number of trips constant, and keep effects and loops out of branches"
            raise Refusal("it has floats in regions that cannot be inlined", help)
        if op.kind.traits.reads_state or op.kind == "variable_write":
            raise Refusal("its variable is a float", "make the state an input and an output")
        return self._operator(op)

    def _function(self, op: Operator) -> Layer | None:
        result = op.outputs[0]
        if not (argument := self.arguments.get(result)):
            return None
        if not is_float(result) and (result.dtype != "bool" or argument in op.inputs):
            return None
        operators, pending = {op}, [op]
        while pending:
            earlier = {self.producers[t] for t in pending.pop().inputs if self._start(t) is not t}
            pending += earlier - operators
            operators |= earlier
        formula = Formula(argument, sorted(operators, key=self.order.__getitem__))
        if not is_float(result):
            return Predicate(op, formula)
        if op.kind == "clamp" and len(operators) == 1:
            return None
        if 0 < (factor := math.prod(map(_factor, formula.operators))) < math.inf:
            return layout.Scaling(op, argument, factor)
        return Table(op, formula)

    def _operator(self, op: Operator) -> Layer:
        if op.kind == "mul" and (normalization := match_normalization(op, self.producers)):
            return normalization
        if op.kind == "reduce_sum" and (reduction := reduction_of(op.outputs[0], self.producers)):
            return Sum(op, reduction)
        if reduction := single_reduction(op):
            is_side_branch = len(self.uses.users[reduction.source]) > 1
            return GlobalPool(op, reduction, is_side_branch=is_side_branch)
        if op.kind.traits.convolution:
            if not op.inputs[2].is_constant:
                raise Refusal("its bias is not constant")
            return Convolution(op) if op.inputs[1].is_constant else Product(op)
        if op.kind == "resize":
            is_bilinear = op.attributes["mode"] == "BILINEAR"
            return (layout.BilinearResize if is_bilinear else layout.Selection)(op, op.inputs)
        if op.kind == "select":
            condition, *choices = (tensor.is_constant for tensor in op.inputs)
            return (layout.Fill if condition and sum(choices) == 1 else layout.Join)(op)
        if op.kind == "clamp":
            return layout.Clamp(op, op.inputs)
        if op.kind == "cast" and op.inputs[0].dtype == "bool":
            return conversions.Indicator(op, op.inputs)
        if op.kind not in _BY_KIND:
            raise Refusal("TOSA has no integer form of it")
        return _BY_KIND[op.kind](op)


def _factor(op: Operator) -> float:
    """By which the operator multiplies, or NaN if it does something else."""
    if op.kind in ("identity", "cast") and all(map(is_float, op.inputs + op.outputs)):
        return 1.0
    numbers = [splat_value(tensor) for tensor in op.inputs[:2]] if op.kind == "mul" else []
    return next((number for number in numbers if number is not None), math.nan)
