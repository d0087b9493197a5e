"""Divides a float graph into layers, and reports what no layer takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from ...analysis.constant_values import splat_value
from ...analysis.elementwise_functions import ScalarFunction
from ...analysis.sums import single_sum, sum_behind
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ...ir.uses import Uses, has_effects, nested_operators
from ...support.diagnostics import Refusal
from ..composites.conversions import dequantizing, quantizing
from .carried import Carried
from .layers import conversion, elementwise, layout
from .layers.base import Layer, Unquantizable, is_float
from .layers.composite import Norm, Softmax
from .layers.magnitude import Magnitude, energy_under_root
from .layers.reduction import GlobalPool, Summation
from .layers.tabulated import Predicate, Table
from .layers.weighted import Convolution, Product
from .network import Network

_LONGEST_FUNCTION = 64
"""Operators in one table. Tables may overlap, so without a limit the work could be quadratic."""

_SELECTING = (
    *("reshape", "transpose", "slice", "reverse", "tile", "identity", "gather", "row_gather"),
    *("max_pool2d", "max_pool2d_adaptive", "reduce_max", "reduce_min", "resize"),
)
_BY_KIND: dict[str, Callable[[Operator], Layer]] = {
    **dict.fromkeys(("concat", "pad", "scatter"), layout.Join),
    **dict.fromkeys(("add", "sub"), elementwise.Addition),
    **dict.fromkeys(("maximum", "minimum"), elementwise.Extremum),
    **dict.fromkeys(("equal", "greater", "greater_equal"), elementwise.Comparison),
    **dict.fromkeys(("matmul", "matmul_t"), Product),
    **dict.fromkeys(("argmax", "argmin"), lambda op: layout.Position(op, op.inputs)),
    **dict.fromkeys(
        ("avg_pool2d", "avg_pool2d_adaptive"), lambda op: layout.AveragePool(op, op.inputs)
    ),
    "norm": Norm,
    "mul": elementwise.Multiplication,
}


def partition(
    graph: Graph, steps: Mapping[Tensor, Array], carried: Sequence[Carried] = ()
) -> Network:
    """An operator may be part of several layers, if others use its result."""
    matcher, needed, layers = _Matcher(graph, steps), set(graph.outputs), []
    refused: dict[Hashable, tuple[Operator, Refusal]] = {}  # the first of each kind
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
    if refused:
        raise Unquantizable(list(refused.values()))
    return Network(graph, layers[::-1], steps, carried)


def _check_values(op: Operator) -> None:
    for tensor in op.inputs + op.outputs:
        if tensor.dtype.category == "scaled":
            raise Refusal("it has block-scaled values")
    is_float_constant = op.kind.traits.constant and is_float(op.outputs[0])
    if is_float_constant and np.isnan(op.outputs[0].numpy()).any():
        raise Refusal("it holds NaN, which no integer stands for")


class _Matcher:
    def __init__(self, graph: Graph, steps: Mapping[Tensor, Array]) -> None:
        self.uses, self.steps = Uses(graph), steps
        self.producers = self.uses.producer
        # For each result of elementwise operators that follows from one float tensor: that tensor.
        self.arguments: dict[Tensor, Tensor] = {}
        self.depths: dict[Tensor, int] = {}  # operators from that tensor to it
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
        if len(found) != 1 or _conversion(op) or energy_under_root(op, self.producers):
            return None
        argument = found.pop()
        if not is_float(argument) or argument.is_constant or argument.shape != result.shape:
            return None
        # A range that only has to hold a clamp's result is finer than one for its operand.
        is_activation = op.kind == "clamp" and op.inputs[0] is argument
        return None if is_activation and len(self.uses.users[argument]) == 1 else argument

    def layer(self, op: Operator) -> Layer:
        """The one that ends with this operator."""
        inner = [t for o in nested_operators(op) for t in o.outputs]
        floats = [tensor for tensor in (*op.inputs, *op.outputs, *inner) if is_float(tensor)]
        if converting := _conversion(op):
            return converting
        if op.outputs and (function := self._function(op)):
            return function
        if not floats:
            return conversion.Unchanged(op)
        if op.regions:
            help = "make the number of trips constant, and keep effects and loops out of branches"
            raise Refusal("it has floats in regions that cannot be inlined", help)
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
        function = ScalarFunction(argument, result, self.producers)
        if not is_float(result):
            return Predicate(op, function)
        if op.kind == "clamp" and len(operators) == 1:
            return None
        if 0 < (factor := math.prod(sorted(map(_factor, operators)))) < math.inf:
            return layout.Scaling(op, argument, factor)
        return Table(op, function)

    def _operator(self, op: Operator) -> Layer:
        if energy := energy_under_root(op, self.producers):
            return Magnitude(op, energy)
        if op.kind == "softmax":
            return Softmax(op, may_be_masked=self._may_be_masked(op.inputs[0]))
        if op.kind == "reduce_sum" and (total := sum_behind(op.outputs[0], self.producers)):
            return Summation(op, total)
        if total := single_sum(op):
            return GlobalPool(op, total, is_side_branch=len(self.uses.users[total.source]) > 1)
        if op.kind.traits.convolution:
            if not op.inputs[2].is_constant:
                raise Refusal("its bias is not constant")
            return Convolution(op) if op.inputs[1].is_constant else Product(op)
        if op.kind == "resize" and op.attributes["mode"] == "BILINEAR":
            return layout.BilinearResize(op, op.inputs)
        if op.kind in _SELECTING and op.inputs[0].is_constant:
            return layout.Embedding(op, self.steps.get(op.inputs[0]))
        if op.kind in _SELECTING:
            return layout.Selection(op, op.inputs)
        if op.kind == "select":
            condition, *choices = (tensor.is_constant for tensor in op.inputs)
            return (layout.Fill if condition and sum(choices) == 1 else layout.Join)(op)
        if op.kind == "clamp":
            return layout.Clamp(op, op.inputs)
        if op.kind == "cast" and op.inputs[0].dtype == "bool":
            return conversion.Indicator(op, op.inputs)
        if op.kind not in _BY_KIND:
            raise Refusal("TOSA has no integer form of it")
        return _BY_KIND[op.kind](op)

    def _may_be_masked(self, logits: Tensor) -> bool:
        while (op := self.producers.get(logits)) and op.kind == "reshape":
            logits = op.inputs[0]
        return bool(op and op.kind in ("add", "sub", "select"))


def _conversion(op: Operator) -> Layer | None:
    if found := quantizing(op):
        return conversion.Quantize(op, found)
    if found := dequantizing(op):
        return conversion.Dequantize(op, found)
    return None


def _factor(op: Operator) -> float:
    """By which the operator multiplies, or NaN if it does something else."""
    if op.kind in ("identity", "cast") and all(map(is_float, op.inputs + op.outputs)):
        return 1.0
    numbers = [splat_value(tensor) for tensor in op.inputs[:2]] if op.kind == "mul" else []
    return next((number for number in numbers if number is not None), math.nan)
