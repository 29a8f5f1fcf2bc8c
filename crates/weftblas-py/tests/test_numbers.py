"""Numbers that do not fit, and numbers that must be rounded only once."""

import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16

import weftblas
from support import same, whole
from weftblas import blas

A = whole(2, 2)


@pytest.mark.parametrize(
    "number",
    [1e300, -(10**40), 10**400, np.float64(1e39), Decimal("1e400"), Fraction(10**400, 3)],
    ids=["float", "int", "past float64", "numpy", "decimal", "fraction"],
)
@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("alpha", lambda x, number: blas.gemm(number, A, A)),
        ("beta", lambda x, number: blas.gemv(1, x, x[0], number, x[1])),
        ("a", lambda x, number: blas.scal(number, x[0])),
        ("s", lambda x, number: blas.rot(x[0], x[1], 0, number)),
        ("b", lambda x, number: blas.srotg(1, number)),
        ("y", lambda x, number: blas.sdot([1, 2], [1, number])),
        ("b", lambda x, number: x @ [1, number]),
        ("a", lambda x, number: weftblas.asarray([number], np.float32)),
        ("value", lambda x, number: operator.setitem(x, 0, number)),
        ("value", lambda x, number: operator.setitem(x, 0, [1, number])),
        ("value", lambda x, number: operator.imul(x, number)),
    ],
)
def test_a_number_too_large_for_its_type_is_refused(name, action, number):
    x = weftblas.asarray(A)
    with pytest.raises(ValueError, match=f"`{name}` .* too large for float"):
        action(x, number)
    same(x, A)


@pytest.mark.parametrize(
    ("dtype", "number"), [(np.float16, 65520), (bfloat16, 3.4e38), (np.complex64, 1e39j)]
)
def test_each_type_has_its_own_limit(dtype, number):
    for values in (np.array([number]), np.broadcast_to(number, (2, 2))):
        with pytest.raises(ValueError, match="too large"):
            weftblas.asarray(values, dtype)
    with pytest.raises(ValueError, match="too large"):
        np.asarray(weftblas.asarray([number + 0.0]), dtype)
    special = [np.inf, -np.inf, np.nan, 1e-300]
    same(np.asarray(weftblas.asarray(special, dtype)).real.astype(float), np.array([*special[:3], 0]))


def test_a_factor_must_not_vanish():
    with pytest.raises(ValueError, match="`alpha` is too small for float32"):
        blas.gemm(1e-60, A, A)
    same(blas.rot(A[0], A[1], 1, 1e-60), A)


@pytest.mark.parametrize(("dtype", "digits"), [(np.float16, 11), (bfloat16, 8)])
def test_a_double_beside_a_tie_goes_to_the_nearer_half(dtype, digits):
    ulp = 2.0 ** (1 - digits)
    values = [1 + ulp / 2 + 2**-40, -(1 + 3 * ulp / 2 - 2**-40)]
    assigned, listed, added = (weftblas.zeros(2, dtype) for _ in range(3))
    assigned[0], assigned[1] = values
    listed[...] = values
    added += np.array(values)
    downloaded = np.asarray(weftblas.asarray(values), dtype)
    for rounded in (assigned, listed, added, downloaded, weftblas.asarray(values, dtype)):
        same(np.asarray(rounded, float), np.array([1 + ulp, -1 - ulp]))


@pytest.mark.parametrize("place", [np.asarray, weftblas.asarray])
@pytest.mark.parametrize(
    ("left", "right"),
    [((3, 72), (72, 2)), ((72,), (72, 2)), ((3, 72), (72,)), ((72,), (72,)), ((2, 1, 3, 72), (2, 72, 2))],
)
def test_a_half_product_is_rounded_after_its_bias(place, left, right):
    bias = np.full(1 if len(right) == 1 else 2, -60000, np.float16)
    for make in (lambda value, shape: np.full(shape, value), np.broadcast_to):
        a, b = make(np.float16(100), left), make(np.float16(10), right)
        product = np.asarray(weftblas.matmul(place(a), place(b), bias=bias, activation="relu"))
        same(product, np.full((np.ones(left) @ np.ones(right)).shape, 12000, np.float16))


def test_a_streamed_half_product_is_rounded_after_its_last_step():
    # 33 MiB of each factor is more than a block.
    a = np.broadcast_to(np.float16(1), (2, 33 << 18))
    b = np.broadcast_to(np.float16(2**-7), (33 << 18, 2))
    product = weftblas.matmul(a, b, bias=np.full(2, -(2**15), np.float16))
    same(product, np.full((2, 2), 33 * 2**11 - 2**15, np.float16))
