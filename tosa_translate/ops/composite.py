"""Operators that TOSA has only spelt out. They have no opcode, and are lowered before writing.

quantize     clamp(round(input * inverse_scale) + zero_point, min_val, max_val)
dequantize   (input - zero_point) * scale
softmax      exp(input) / sum(exp(input)), over `axes`
log_softmax  log(softmax(input))
norm         x / sqrt(mean(x * x) + epsilon), over `axes`; with `centers`, x is input - mean(input)

The conversions say enough of their spelling to keep its numbers. A zero point is applied in its own
type: in floats, or in i32. Without `rounds_first`, a float one is added before the rounding. A
quantize with an i32 zero point wraps where its bounds leave the result's range.
"""

from ..ir.attributes import Attribute, flag
from ..ir.graph import Shape
from ..ir.opkind import OpKind as Op
from .context import OpContext, need
from .elementwise import broadcast

_AXES = Attribute("axes", "[int32]")
_BOUNDS = Attribute("min_val", "float"), Attribute("max_val", "float")
_OVER_AXES = "input:T[+] -> output:T"


def over_axes(context: OpContext) -> Shape | None:
    axes, shape = context.attributes["axes"], context.shapes[0]
    is_ordered = axes and list(axes) == sorted(set(axes))
    need(is_ordered and axes[0] >= 0, "axes must be positions, in rising order")
    need(shape is None or axes[-1] < len(shape), "axes must be below the rank")
    return shape


# fmt: off
ROWS = (
    Op("quantize", 0, "input:I inverse_scale:I zero_point:Z -> output:O", "float float|i32 int",
       broadcast, [*_BOUNDS, flag("rounds_first")], traits="composite elementwise broadcasts"),
    Op("dequantize", 0, "input:I scale:O zero_point:Z -> output:O", "int float float|i32",
       broadcast, traits="composite elementwise broadcasts"),
    Op("softmax", 0, _OVER_AXES, "float", over_axes, [_AXES], traits="composite"),
    Op("log_softmax", 0, _OVER_AXES, "float", over_axes, [_AXES], traits="composite"),
    Op("norm", 0, _OVER_AXES, "float", over_axes,
       [_AXES, Attribute("epsilon", "float"), flag("centers")], traits="composite"),
)
# fmt: on
