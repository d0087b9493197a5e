"""Matrix products and Fourier transforms."""

from __future__ import annotations

import math

import numpy as np

from ...ir.packing import Array
from ..kernel import Call, Function, kernel
from ..storage import converted
from .dot_products import Factor, Products, with_separate_scales


def _for_blas(matrices: Array) -> Array:
    """BLAS needs rows or columns without gaps. Before 2.3, numpy did not copy but went slowly."""
    return matrices if min(matrices.strides[-2:]) == matrices.itemsize else matrices.copy()


def _product(call: Call, second: int) -> Function:
    left, right = Factor(0, call.zero_point("A_zp")), Factor(second, call.zero_point("B_zp"))
    products = Products(call, left, right, call.shapes[0][-1])
    transposed = call.op.kind != "matmul"
    read_a = products.reader(left)
    read_b = products.matrix_reader(lambda b: b.mT if transposed else b)
    shape, one_matrix = call.shape, math.prod(call.shapes[second][:-2]) == 1

    def product(a: Array, b: Array, *_: Array) -> Array:
        a, b = _for_blas(read_a(a)), _for_blas(read_b(b))
        sums = np.empty(shape, products.accumulator)
        if one_matrix:  # the batches become rows of one larger product
            rows = a.reshape(-1, a.shape[-1])
            products.matmul(rows, b.reshape(b.shape[-2:]), sums.reshape(len(rows), -1))
        else:
            products.matmul(a, b, sums)
        return products.finish(sums)

    return product


@kernel("matmul", "matmul_t")
def matmul(call: Call) -> Function:
    return _product(call, 1)


@kernel("matmul_t_block_scaled")
def matmul_block_scaled(call: Call) -> Function:
    return with_separate_scales(call, lambda joined: _product(joined, 2))


def _parts(spectrum: Array) -> tuple[Array, Array]:
    return spectrum.real.astype(np.float32), spectrum.imag.astype(np.float32)


@kernel("fft2d")
def fft(call: Call) -> Function:
    inverse = call.op.attributes["inverse"]

    def transform(real: Array, imaginary: Array) -> tuple[Array, Array]:
        signal = converted(real, np.complex128)
        signal.imag = imaginary
        return _parts(np.fft.ifft2(signal, norm="forward") if inverse else np.fft.fft2(signal))

    return transform


@kernel("rfft2d")
def real_fft(call: Call) -> Function:
    return lambda real: _parts(np.fft.rfft2(converted(real, np.float64)))
