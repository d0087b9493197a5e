"""A signature for each operator of TOSA 1.0, for editors to read. The table does the rest."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir.graph import Tensor
from .core import Core
from .values import ElementType, NanMode, ResizeMode, RoundingMode, Sizes, Value


class Operators(Core):
    def argmax(
        self,
        input: Value,
        axis: int,
        *,
        nan_mode: NanMode = "PROPAGATE",
        output_type: ElementType = None,
    ) -> Tensor:
        """The index of the greatest value along an axis, which the result lacks."""
        return self._result("argmax", locals())

    def avg_pool2d(
        self,
        input: Value,
        kernel: Sequence[int],
        *,
        stride: Sequence[int] = (1, 1),
        pad: Sequence[int] = (0, 0, 0, 0),
        acc_type: ElementType = None,
        input_zp: Value = 0,
        output_zp: Value = 0,
    ) -> Tensor:
        """The mean of each window of an NHWC input. `pad` is top, bottom, left, right."""
        return self._result("avg_pool2d", locals())

    def conv2d(
        self,
        input: Value,
        weight: Value,
        bias: Value = 0,
        *,
        pad: Sequence[int] = (0, 0, 0, 0),
        stride: Sequence[int] = (1, 1),
        dilation: Sequence[int] = (1, 1),
        local_bound: bool = False,
        acc_type: ElementType = None,
        input_zp: Value = 0,
        weight_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """Input NHWC, weight [OC, KH, KW, IC]. `pad` is top, bottom, left, right."""
        return self._result("conv2d", locals())

    def conv3d(
        self,
        input: Value,
        weight: Value,
        bias: Value = 0,
        *,
        pad: Sequence[int] = (0, 0, 0, 0, 0, 0),
        stride: Sequence[int] = (1, 1, 1),
        dilation: Sequence[int] = (1, 1, 1),
        local_bound: bool = False,
        acc_type: ElementType = None,
        input_zp: Value = 0,
        weight_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """Input NDHWC, weight [OC, KD, KH, KW, IC]. `pad` is before and after D, H and W."""
        return self._result("conv3d", locals())

    def depthwise_conv2d(
        self,
        input: Value,
        weight: Value,
        bias: Value = 0,
        *,
        pad: Sequence[int] = (0, 0, 0, 0),
        stride: Sequence[int] = (1, 1),
        dilation: Sequence[int] = (1, 1),
        local_bound: bool = False,
        acc_type: ElementType = None,
        input_zp: Value = 0,
        weight_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """Input NHWC, weight [KH, KW, C, M]; the result has C * M channels."""
        return self._result("depthwise_conv2d", locals())

    def fft2d(
        self,
        input_real: Value,
        input_imag: Value,
        *,
        inverse: bool = False,
        local_bound: bool = False,
    ) -> tuple[Tensor, ...]:
        """The real and imaginary parts of the Fourier transform of [N, H, W]."""
        return self._results("fft2d", locals())

    def matmul(
        self,
        a: Value,
        b: Value,
        *,
        a_zp: Value = 0,
        b_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """[N, H, C] times [N, C, W]."""
        return self._result("matmul", locals())

    def max_pool2d(
        self,
        input: Value,
        kernel: Sequence[int],
        *,
        stride: Sequence[int] = (1, 1),
        pad: Sequence[int] = (0, 0, 0, 0),
        nan_mode: NanMode = "PROPAGATE",
    ) -> Tensor:
        """The maximum of each window of an NHWC input. `pad` is top, bottom, left, right."""
        return self._result("max_pool2d", locals())

    def rfft2d(self, input_real: Value, *, local_bound: bool = False) -> tuple[Tensor, ...]:
        """The real and imaginary parts, each [N, H, W / 2 + 1], of a real input's transform."""
        return self._results("rfft2d", locals())

    def transpose_conv2d(
        self,
        input: Value,
        weight: Value,
        bias: Value = 0,
        *,
        out_pad: Sequence[int] = (0, 0, 0, 0),
        stride: Sequence[int] = (1, 1),
        local_bound: bool = False,
        acc_type: ElementType = None,
        input_zp: Value = 0,
        weight_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """Input NHWC, weight [OC, KH, KW, IC]. A negative `out_pad` crops the result."""
        return self._result("transpose_conv2d", locals())

    def clamp(
        self, input: Value, min_val: float, max_val: float, *, nan_mode: NanMode = "PROPAGATE"
    ) -> Tensor:
        """Each value, kept from `min_val` to `max_val`."""
        return self._result("clamp", locals())

    def erf(self, input: Value) -> Tensor:
        """The error function."""
        return self._result("erf", locals())

    def sigmoid(self, input: Value) -> Tensor:
        """1 / (1 + exp(-x))."""
        return self._result("sigmoid", locals())

    def tanh(self, input: Value) -> Tensor:
        """The hyperbolic tangent."""
        return self._result("tanh", locals())

    def add(self, input1: Value, input2: Value) -> Tensor:
        """input1 + input2."""
        return self._result("add", locals())

    def arithmetic_right_shift(
        self, input1: Value, input2: Value, *, round: bool = False
    ) -> Tensor:
        """input1 >> input2, keeping the sign."""
        return self._result("arithmetic_right_shift", locals())

    def bitwise_and(self, input1: Value, input2: Value) -> Tensor:
        """input1 & input2."""
        return self._result("bitwise_and", locals())

    def bitwise_or(self, input1: Value, input2: Value) -> Tensor:
        """input1 | input2."""
        return self._result("bitwise_or", locals())

    def bitwise_xor(self, input1: Value, input2: Value) -> Tensor:
        """input1 ^ input2."""
        return self._result("bitwise_xor", locals())

    def intdiv(self, input1: Value, input2: Value) -> Tensor:
        """input1 / input2, rounded towards zero."""
        return self._result("intdiv", locals())

    def logical_and(self, input1: Value, input2: Value) -> Tensor:
        """True where both are."""
        return self._result("logical_and", locals())

    def logical_left_shift(self, input1: Value, input2: Value) -> Tensor:
        """input1 << input2."""
        return self._result("logical_left_shift", locals())

    def logical_right_shift(self, input1: Value, input2: Value) -> Tensor:
        """input1 >> input2, filling with zeros."""
        return self._result("logical_right_shift", locals())

    def logical_or(self, input1: Value, input2: Value) -> Tensor:
        """True where either is."""
        return self._result("logical_or", locals())

    def logical_xor(self, input1: Value, input2: Value) -> Tensor:
        """True where exactly one is."""
        return self._result("logical_xor", locals())

    def maximum(self, input1: Value, input2: Value, *, nan_mode: NanMode = "PROPAGATE") -> Tensor:
        """The greater of the two."""
        return self._result("maximum", locals())

    def minimum(self, input1: Value, input2: Value, *, nan_mode: NanMode = "PROPAGATE") -> Tensor:
        """The lesser of the two."""
        return self._result("minimum", locals())

    def mul(self, input1: Value, input2: Value, *, shift: Value = 0) -> Tensor:
        """input1 * input2. Integers give i32, and i32 inputs may have a rounding right `shift`."""
        return self._result("mul", locals())

    def pow(self, input1: Value, input2: Value) -> Tensor:
        """input1 ** input2, for an input1 that is not negative."""
        return self._result("pow", locals())

    def sub(self, input1: Value, input2: Value) -> Tensor:
        """input1 - input2."""
        return self._result("sub", locals())

    def table(self, input1: Value, table: Value) -> Tensor:
        """Looks i8 up in 256 entries, or interpolates i16 between 513."""
        return self._result("table", locals())

    def abs(self, input1: Value) -> Tensor:
        """The magnitude."""
        return self._result("abs", locals())

    def bitwise_not(self, input1: Value) -> Tensor:
        """~input1."""
        return self._result("bitwise_not", locals())

    def ceil(self, input1: Value) -> Tensor:
        """Rounds up."""
        return self._result("ceil", locals())

    def clz(self, input1: Value) -> Tensor:
        """The number of leading zero bits."""
        return self._result("clz", locals())

    def cos(self, input1: Value) -> Tensor:
        """The cosine."""
        return self._result("cos", locals())

    def exp(self, input1: Value) -> Tensor:
        """e ** input1."""
        return self._result("exp", locals())

    def floor(self, input1: Value) -> Tensor:
        """Rounds down."""
        return self._result("floor", locals())

    def log(self, input1: Value) -> Tensor:
        """The natural logarithm."""
        return self._result("log", locals())

    def logical_not(self, input1: Value) -> Tensor:
        """True where the input is not."""
        return self._result("logical_not", locals())

    def negate(self, input1: Value, *, input1_zp: Value = 0, output_zp: Value = 0) -> Tensor:
        """-input1."""
        return self._result("negate", locals())

    def reciprocal(self, input1: Value) -> Tensor:
        """1 / input1."""
        return self._result("reciprocal", locals())

    def rsqrt(self, input1: Value) -> Tensor:
        """1 / sqrt(input1)."""
        return self._result("rsqrt", locals())

    def sin(self, input1: Value) -> Tensor:
        """The sine."""
        return self._result("sin", locals())

    def select(self, input1: Value, input2: Value, input3: Value) -> Tensor:
        """input2 where input1 is true, and else input3."""
        return self._result("select", locals())

    def equal(self, input1: Value, input2: Value) -> Tensor:
        """input1 == input2."""
        return self._result("equal", locals())

    def greater(self, input1: Value, input2: Value) -> Tensor:
        """input1 > input2."""
        return self._result("greater", locals())

    def greater_equal(self, input1: Value, input2: Value) -> Tensor:
        """input1 >= input2."""
        return self._result("greater_equal", locals())

    def reduce_all(self, input: Value, axis: int) -> Tensor:
        """Whether all are true along an axis, which stays with size 1."""
        return self._result("reduce_all", locals())

    def reduce_any(self, input: Value, axis: int) -> Tensor:
        """Whether any is true along an axis, which stays with size 1."""
        return self._result("reduce_any", locals())

    def reduce_max(self, input: Value, axis: int, *, nan_mode: NanMode = "PROPAGATE") -> Tensor:
        """The maximum along an axis, which stays with size 1."""
        return self._result("reduce_max", locals())

    def reduce_min(self, input: Value, axis: int, *, nan_mode: NanMode = "PROPAGATE") -> Tensor:
        """The minimum along an axis, which stays with size 1."""
        return self._result("reduce_min", locals())

    def reduce_product(self, input: Value, axis: int) -> Tensor:
        """The product along an axis, which stays with size 1."""
        return self._result("reduce_product", locals())

    def reduce_sum(self, input: Value, axis: int) -> Tensor:
        """The sum along an axis, which stays with size 1."""
        return self._result("reduce_sum", locals())

    def concat(self, input1: Sequence[Value], axis: int) -> Tensor:
        """Joins tensors along an axis."""
        return self._result("concat", locals())

    def pad(self, input1: Value, padding: Sizes, *, pad_const: Value = 0) -> Tensor:
        """`padding` is flat: before and after the first axis, then the second, and so on."""
        return self._result("pad", locals())

    def reshape(self, input1: Value, shape: Sizes) -> Tensor:
        """The same values in another shape."""
        return self._result("reshape", locals())

    def reverse(self, input1: Value, axis: int) -> Tensor:
        """The values in the opposite order along an axis."""
        return self._result("reverse", locals())

    def slice(self, input1: Value, start: Sizes, size: Sizes) -> Tensor:
        """The part that begins at `start` and has the shape `size`."""
        return self._result("slice", locals())

    def tile(self, input1: Value, multiples: Sizes) -> Tensor:
        """The input, repeated along each axis."""
        return self._result("tile", locals())

    def transpose(self, input1: Value, perms: Sequence[int]) -> Tensor:
        """Axis i of the result is axis `perms[i]` of the input."""
        return self._result("transpose", locals())

    def gather(self, values: Value, indices: Value) -> Tensor:
        """Rows of [N, K, C], by indices [N, W]."""
        return self._result("gather", locals())

    def scatter(self, values_in: Value, indices: Value, input: Value) -> Tensor:
        """[N, K, C] with the rows at indices [N, W] replaced by those of input [N, W, C]."""
        return self._result("scatter", locals())

    def resize(
        self,
        input: Value,
        scale: Sizes,
        *,
        offset: Sizes = (0, 0),
        border: Sizes = (0, 0),
        mode: ResizeMode = "NEAREST_NEIGHBOR",
    ) -> Tensor:
        """Resamples NHWC. `scale` is the numerator and denominator for y, then those for x."""
        return self._result("resize", locals())

    def cast(
        self, input: Value, output_type: ElementType, *, input_unsigned: bool = False
    ) -> Tensor:
        """The values in another type."""
        return self._result("cast", locals())

    def rescale(
        self,
        input: Value,
        multiplier: Value,
        shift: Value,
        output_type: ElementType,
        *,
        scale32: bool = True,
        rounding_mode: RoundingMode = "SINGLE_ROUND",
        per_channel: bool = False,
        input_unsigned: bool = False,
        output_unsigned: bool = False,
        input_zp: Value = 0,
        output_zp: Value = 0,
    ) -> Tensor:
        """(input - input_zp) * multiplier / 2 ** shift + output_zp, rounded and saturated."""
        return self._result("rescale", locals())

    def identity(self, input1: Value) -> Tensor:
        """The input, unchanged."""
        return self._result("identity", locals())
