"""Bounds on the elements of an integer tensor, for every input on which TOSA defines the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

from ..ir.dtypes import I32
from ..ir.graph import Operator, Tensor, numbers
from ..ir.uses import Uses
from ..ops.window import products_per_result

Range = tuple[int, int]

_DEPTH, _NEAR_DEPTH = 32, 4
"""How many operators back it looks."""

_MOST_READ = 4096
"""Elements of a narrow constant, which may be a weight. An i32 constant is always read."""


def value_range(tensor: Tensor, uses: Uses) -> Range:
    return _Analysis(uses).of(tensor, _DEPTH)


def product_fits(factors: Sequence[Tensor], bounds: Range, uses: Uses) -> bool:
    """The nearest operators mostly show it, and are quickly looked at."""
    for depth in _NEAR_DEPTH, _DEPTH:
        ranges = (_Analysis(uses).of(tensor, depth) for tensor in factors)
        if lies_within(reduce(product_range, ranges), bounds):
            return True
    return False


def range_finder(uses: Uses, depth: int) -> Callable[[Tensor], Range]:
    """For many tensors that lie close together, while the graph does not change."""
    return partial(_Analysis(uses).of, depth=depth)


def may_saturate(op: Operator, uses: Uses) -> bool:
    exact = _Analysis(uses).computed(op.outputs[0], _DEPTH)
    return not (exact and lies_within(exact, op.outputs[0].dtype.range))


def sum_range(a: Range, b: Range) -> Range:
    return a[0] + b[0], a[1] + b[1]


def difference_range(a: Range, b: Range) -> Range:
    return a[0] - b[1], a[1] - b[0]


def product_range(a: Range, b: Range) -> Range:
    return _span(x * y for x in a for y in b)


def lies_within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _span(values: Iterable[int]) -> Range:
    listed = list(values)
    return int(min(listed)), int(max(listed))


def _shifted_right(values: Range, amounts: Range, *, rounds: bool) -> Range:
    return _span(x + (rounds << n >> 1) >> n for x in values for n in amounts)


class _Analysis:
    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._known: dict[Tensor, Range] = {}

    def of(self, tensor: Tensor, depth: int) -> Range:
        if tensor not in self._known:
            least, most = tensor.dtype.range
            low, high = self.computed(tensor, depth) or (least, most)
            self._known[tensor] = _span(min(max(n, least), most) for n in (low, high))
        return self._known[tensor]

    def computed(self, tensor: Tensor, depth: int) -> Range | None:
        """Past the type's range it saturates, or TOSA does not define it."""
        if tensor.is_constant:
            is_read = tensor.dtype is I32 or tensor.type.size <= _MOST_READ
            return _span(numbers(tensor) or [0]) if is_read else None
        op = self._uses.producer.get(tensor)
        if not (depth and op) or op.regions or any(t.dtype.floating for t in op.inputs):
            return None

        def operand(index: int) -> Range:
            return self.of(op.inputs[index], depth - 1)

        if op.kind == "sub" and _is_maximum_of(op.inputs[1], op.inputs[0], self._uses):
            return operand(0)[0] - operand(1)[1], 0
        found = _moved(op, operand) or _summed(op, operand) or _elementwise(op, operand)
        wraps = op.kind in ("cast", "logical_left_shift") or (
            op.kind == "mul" and operand(2) == (0, 0)
        )
        return None if found and wraps and not lies_within(found, tensor.dtype.range) else found


def _is_maximum_of(tensor: Tensor, whole: Tensor, uses: Uses) -> bool:
    op = uses.producer.get(tensor)
    return op is not None and op.kind == "reduce_max" and op.inputs[0] is whole


def _moved(op: Operator, operand: Callable[[int], Range]) -> Range | None:
    """Of an operator that gives only values which it has got."""
    kind = op.kind
    if kind.traits.repeats_input or kind in ("slice", "transpose", "reverse", "gather"):
        return operand(0)
    if kind in ("reduce_max", "reduce_min", "max_pool2d"):
        return operand(0)
    sources = {"concat": range(len(op.inputs)), "pad": (0, 2), "select": (1, 2), "scatter": (0, 2)}
    return _span(n for index in sources[kind] for n in operand(index)) if kind in sources else None


def _summed(op: Operator, operand: Callable[[int], Range]) -> Range | None:
    kind, shape = op.kind, op.inputs[0].sizes if op.inputs else ()

    def centered(index: int, zero_point: int) -> Range:
        return _span([0, *(x - z for x in operand(index) for z in operand(zero_point))])

    if kind == "reduce_sum":
        return product_range(operand(0), (shape[op.attributes["axis"]],) * 2)
    if kind == "argmax":
        return 0, shape[op.attributes["axis"]] - 1
    if kind == "matmul":
        return product_range(product_range(centered(0, 2), centered(1, 3)), (0, shape[-1]))
    if kind.traits.convolution:
        count = products_per_result(op)
        low, high = product_range(product_range(centered(0, 3), centered(1, 4)), (0, count))
        return low + operand(2)[0], high + operand(2)[1]
    return None


def _elementwise(op: Operator, operand: Callable[[int], Range]) -> Range | None:
    kind = op.kind
    if not kind.traits.elementwise or op.attributes.get("input_unsigned"):
        return None
    if kind == "table":
        scale = 128 if op.outputs[0].dtype is I32 else 1
        return product_range(operand(1), (scale, scale))
    if kind == "clz":
        return 0, 32
    low, high = operand(0)
    if kind == "cast":
        return None if op.outputs[0].dtype.category == "bool" else (low, high)
    if kind == "clamp":
        least, most = op.attributes["min_val"], op.attributes["max_val"]
        return _span(min(max(n, least), most) for n in (low, high))
    if kind == "abs":
        return max(low, -high, 0), max(-low, high)
    if kind == "negate":
        return operand(1)[0] + operand(2)[0] - high, operand(1)[1] + operand(2)[1] - low
    if kind == "rescale":
        return _rescaled(op, operand)
    return _binary(op, (low, high), operand) if len(op.inputs) > 1 else None


def _rescaled(op: Operator, operand: Callable[[int], Range]) -> Range | None:
    multipliers, shifts, input_zp, output_zp = map(numbers, op.inputs[1:])
    if not (multipliers and shifts and input_zp and output_zp) or min(shifts) < 0:
        return None
    if op.attributes["output_unsigned"]:
        return None
    pairs = set(zip(multipliers, shifts, strict=True))
    products = [((n - input_zp[0]) * m, shift) for n in operand(0) for m, shift in pairs]
    low = min(product >> shift for product, shift in products)
    high = max(-(-product >> shift) for product, shift in products)
    return low + output_zp[0], high + output_zp[0]


def _binary(op: Operator, a: Range, operand: Callable[[int], Range]) -> Range | None:
    kind, b = op.kind, operand(1)
    amounts = _span(min(max(n, 0), 31) for n in b)
    if kind == "add":
        return sum_range(a, b)
    if kind == "sub":
        return difference_range(a, b)
    if kind in ("maximum", "minimum"):
        extreme = max if kind == "maximum" else min
        return extreme(a[0], b[0]), extreme(a[1], b[1])
    if kind == "mul":
        shifts = _span(max(n, 0) for n in operand(2))
        return _shifted_right(product_range(a, b), shifts, rounds=True)
    if kind == "arithmetic_right_shift":
        return _shifted_right(a, amounts, rounds=op.attributes["round"])
    if kind == "logical_left_shift":
        return product_range(a, (1 << amounts[0], 1 << amounts[1]))
    return None
