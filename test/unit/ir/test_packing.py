"""Bits of every type: our few-value code and our array code, against ml_dtypes and known bytes."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tosa_translate.ir import elements, packing
from tosa_translate.ir.dtypes import DTYPES, IN_FILES
from tosa_translate.support.data import CHUNK, Data
from tosa_translate.support.diagnostics import Refusal

SMALL_FLOATS = [dtype for dtype in IN_FILES if dtype.floating and dtype.bits <= 16]
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.mark.parametrize(
    ("name", "values", "packed"),
    [
        ("i4", [1, -2, 3], "e103"),
        ("i48", [-2, 2**40], "feffffffffff000000000001"),
        ("bool", [True, False], "0100"),
        ("bf16", [-0.0, 1.0], "0080803f"),
        ("fp4e2m1", [0.5, -6.0, 1.0], "f102"),
        ("fp6e2m3", [0.125, 0.25, 0.375, -7.5, 1.0], "8130fc08"),
    ],
)
def test_known_bytes(name, values, packed):
    dtype = DTYPES[name]
    array = np.array(values, packing.numpy_dtype(dtype))
    assert bytes(packing.pack(dtype, array)).hex() == elements.pack(dtype, values).hex() == packed
    assert packing.unpack(dtype, bytes.fromhex(packed), len(values)).tobytes() == array.tobytes()
    assert list(elements.unpack(dtype, bytes.fromhex(packed), len(values))) == values


@pytest.mark.parametrize("dtype", SMALL_FLOATS)
def test_every_code_of_a_float(dtype):
    codes = np.arange(1 << dtype.bits, dtype=f"u{dtype.width}")
    with np.errstate(invalid="ignore"):
        expected = codes.view(packing.numpy_dtype(dtype)).astype(float)
    values = [elements.from_bits(dtype, int(code)) for code in codes]
    np.testing.assert_array_equal(values, expected)
    for code, value in zip(codes.tolist(), values, strict=True):
        assert np.isnan(value) or elements.to_bits(dtype, value) == code


@pytest.mark.parametrize("dtype", [dtype for dtype in SMALL_FLOATS if dtype != "fp8ue8m0"])
@seeded
@given(share=st.floats(-1, 1, width=32))
def test_rounding(dtype, share):

    target = packing.numpy_dtype(dtype)
    value = np.float32(share) * np.float32(ml_dtypes.finfo(target).max)
    assert elements.to_bits(dtype, float(value)) == value.astype(target).view(f"u{dtype.width}")


@pytest.mark.parametrize(
    ("name", "value"), [("i8", 256), ("i8", -129), ("i4", 16), ("fp8e4m3", 1e3)]
)
def test_what_does_not_fit(name, value):
    with pytest.raises(Refusal, match="does not fit"):
        elements.to_bits(DTYPES[name], value)


@seeded
@given(cuts=st.lists(st.integers(0, 2 * CHUNK), max_size=5))
def test_pieces_are_even_whatever_the_chunks(cuts):
    chunks = [bytes([i]) * length for i, length in enumerate(cuts)]
    pieces = [bytes(piece) for piece in Data(sum(cuts), lambda: chunks).pieces()]
    assert b"".join(pieces) == b"".join(chunks)
    assert all(len(piece) == CHUNK for piece in pieces[:-1])
