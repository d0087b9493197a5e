"""As `operators`, for those that are new in the 1.1 draft."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir.graph import Tensor
from .core import Core
from .values import ElementType, NanMode, Sizes, Value


class DraftOperators(Core):
    def matmul_t_block_scaled(
        self, a_data: Value, a_scale: Value, b_data: Value, b_scale: Value
    ) -> Tensor:
        """[N, H, C] times the transpose of [N or 1, W, C], each with its scales."""
        return self._result("matmul_t_block_scaled", locals())

    def cast_from_block_scaled(
        self, input_data: Value, input_scale: Value, output_type: ElementType
    ) -> Tensor:
        """The values times their scales."""
        return self._result("cast_from_block_scaled", locals())

    def cast_to_block_scaled(
        self, input_data: Value, output_type: ElementType
    ) -> tuple[Tensor, ...]:
        """Values, and a scale for each 32 of them."""
        return self._results("cast_to_block_scaled", locals())

    def dim(self, input1: Value, axis: int) -> Tensor:
        """The size along an axis, as a shape."""
        return self._result("dim", locals())

    def concat_shape(self, input: Sequence[Sizes]) -> Tensor:
        """Joins shapes."""
        return self._result("concat_shape", locals())

    def add_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 + input2, size by size."""
        return self._result("add_shape", locals())

    def sub_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 - input2, size by size."""
        return self._result("sub_shape", locals())

    def mul_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 * input2, size by size."""
        return self._result("mul_shape", locals())

    def slice_shape(self, input: Sizes, start: Value, size: Value) -> Tensor:
        """`size` sizes, from index `start` on."""
        return self._result("slice_shape", locals())

    def exp2_shape(self, input: Sizes) -> Tensor:
        """2 to the power of each size."""
        return self._result("exp2_shape", locals())

    def log2_ceil_shape(self, input: Sizes) -> Tensor:
        """The binary logarithm of each size, rounded up."""
        return self._result("log2_ceil_shape", locals())

    def log2_floor_shape(self, input: Sizes) -> Tensor:
        """The binary logarithm of each size, rounded down."""
        return self._result("log2_floor_shape", locals())

    def max_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """The greater of each pair of sizes."""
        return self._result("max_shape", locals())

    def min_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """The lesser of each pair of sizes."""
        return self._result("min_shape", locals())

    def mod_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 % input2, size by size."""
        return self._result("mod_shape", locals())

    def div_ceil_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 / input2, size by size and rounded up."""
        return self._result("div_ceil_shape", locals())

    def div_floor_shape(self, input1: Sizes, input2: Sizes) -> Tensor:
        """input1 / input2, size by size and rounded down."""
        return self._result("div_floor_shape", locals())

    def assert_equal_shape(
        self, input1: Sizes, input2: Sizes, *, allow_broadcast: bool = False
    ) -> None:
        """Makes it an error for the shapes to differ."""
        self._results("assert_equal_shape", locals())

    def conv2d_block_scaled(
        self,
        input_data: Value,
        input_scale: Value,
        weight_data: Value,
        weight_scale: Value,
        bias: Value = 0,
        *,
        pad: Sizes = (0, 0, 0, 0),
        stride: Sizes = (1, 1),
        dilation: Sizes = (1, 1),
    ) -> Tensor:
        """`conv2d` of values that come with their scales."""
        return self._result("conv2d_block_scaled", locals())

    def max_pool2d_adaptive(
        self,
        input: Value,
        kernel: Sizes,
        *,
        stride: Sizes = (1, 1),
        pad: Sizes = (0, 0, 0, 0),
        nan_mode: NanMode = "PROPAGATE",
    ) -> Tensor:
        """`max_pool2d` with a window that may be computed."""
        return self._result("max_pool2d_adaptive", locals())

    def avg_pool2d_adaptive(
        self,
        input: Value,
        kernel: Sizes,
        *,
        stride: Sizes = (1, 1),
        pad: Sizes = (0, 0, 0, 0),
        acc_type: ElementType = None,
        input_zp: Value = 0,
        output_zp: Value = 0,
    ) -> Tensor:
        """`avg_pool2d` with a window that may be computed."""
        return self._result("avg_pool2d_adaptive", locals())

    def reshape_block_scaled(
        self, input: Value, new_value_shape: Sizes, *, input_scale: Value | None = None
    ) -> tuple[Tensor, ...]:
        """The reshaped values, and with `input_scale` their scales too."""
        return self._results("reshape_block_scaled", locals())

    def row_gather_block_scaled(
        self, values: Value, indices: Value, row_count: Value, *, scales: Value | None = None
    ) -> tuple[Tensor, ...]:
        """The values that `row_gather` gives, and with `scales` their scales too."""
        return self._results("row_gather_block_scaled", locals())

    def row_gather(self, values: Value, indices: Value, row_count: Value) -> Tensor:
        """`row_count` rows of [N, K, C] from each of the indices [N, W] on."""
        return self._result("row_gather", locals())

    def matmul_t(
        self,
        a: Value,
        b: Value,
        *,
        a_zp: Value = 0,
        b_zp: Value = 0,
        output_type: ElementType = None,
    ) -> Tensor:
        """[N, H, C] times the transpose of [N or 1, W, C]."""
        return self._result("matmul_t", locals())

    def argmin(
        self,
        input: Value,
        axis: int,
        *,
        nan_mode: NanMode = "PROPAGATE",
        output_type: ElementType = None,
    ) -> Tensor:
        """The index of the least value along an axis, which the result lacks."""
        return self._result("argmin", locals())
