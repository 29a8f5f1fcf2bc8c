"""The same calls go to SciPy's BLAS and to ours."""

import inspect
import re
import sys

import numpy as np
import pytest
from scipy.linalg import blas as scipy_blas

import weftblas
from support import same, whole
from weftblas import blas

SCIPY_NAMES = [name for name, value in vars(scipy_blas).items() if type(value).__name__ == "fortran"]


@pytest.mark.parametrize("name", SCIPY_NAMES)
def test_arguments_are_scipys(name):
    theirs = re.findall(r"\w+", getattr(scipy_blas, name).__doc__.partition("(")[2].partition(")")[0])
    assert list(inspect.signature(getattr(blas, name)).parameters)[: len(theirs)] == theirs


# Tuples stand for arrays of that shape. Hermitian routines have the most to get wrong, so most cases are complex.
CASES = [
    ("sswap", [(6,), (9,)], {"n": 3, "offx": 1, "incx": 2, "incy": -3}),
    ("sscal", [2, (7,)], {"offx": 1, "incx": 2}),
    ("csscal", [2, (7,)], {}),
    ("scopy", [(4,), (9,)], {"offy": 1, "incy": 2}),
    ("saxpy", [(8,), (8,)], {"a": -2}),
    ("saxpy", [(8,), (8,)], {"a": 3, "n": 3, "incx": -2, "offy": 4}),
    ("sdot", [(8,), (9,)], {"n": 8}),
    ("cdotc", [(8,), (8,)], {}),
    ("cdotu", [(8,), (8,)], {}),
    ("sasum", [(9,)], {"incx": 3}),
    ("isamax", [(9,)], {"offx": 2}),
    ("srot", [(5,), (5,), 2, -1], {"overwrite_x": 1}),
    ("srotm", [(5,), (5,), np.array([-1, 2, 3, -1, 1], np.float32)], {}),
    ("sgemv", [2, (4, 6), (6,)], {"beta": 5}),
    ("sgemv", [2, (4, 6), (12,)], {"incx": -2, "offy": 1, "incy": 3}),
    ("cgemv", [1j, (4, 6), (4,)], {"trans": 2, "beta": 2, "y": (6,), "overwrite_y": 1}),
    ("sgbmv", [6, 5, 2, 1, 2, (4, 5), (5,)], {}),
    ("sgbmv", [6, 6, 2, 1, 2, (4, 6), (6,)], {"trans": 1}),
    ("chemv", [1j, (5, 5), (5,)], {"lower": 1, "beta": -1, "y": (5,)}),
    ("ssbmv", [2, 3, (3, 6), (6,)], {}),
    ("chpmv", [4, 2, (10,), (4,)], {}),
    ("strmv", [(5, 5), (5,)], {"trans": 1, "overwrite_x": 1}),
    ("stbmv", [1, (2, 5), (5,)], {"lower": 1}),
    ("strsv", [(4, 4), (4,)], {"diag": 1, "lower": 1}),
    ("stpsv", [4, (10,), (4,)], {"diag": 1, "trans": 1}),
    ("cgerc", [1j, (3,), (4,)], {}),
    ("cgeru", [2, (3,), (4,)], {"a": (3, 4), "overwrite_a": 1, "incx": -1}),
    ("cher", [2, (4,)], {"lower": 1}),
    ("cher2", [1j, (4,), (4,)], {"a": (4, 4)}),
    ("chpr2", [3, 1j, (3,), (3,), (6,)], {"lower": 1, "overwrite_ap": 1}),
    ("sgemm", [2, (4, 5), (4, 3)], {"trans_a": 1}),
    ("sgemm", [2, (4, 5), (5, 3)], {"beta": -1, "c": (4, 3)}),
    ("cgemm", [1j, (5, 4), (3, 5)], {"trans_a": 2, "trans_b": 1, "beta": 2, "c": (4, 3), "overwrite_c": 1}),
    ("csymm", [2, (4, 4), (4, 3)], {"lower": 1}),
    ("chemm", [1j, (3, 3), (4, 3)], {"side": 1, "beta": 2, "c": (4, 3)}),
    ("csyrk", [1j, (4, 3)], {"trans": 1}),
    ("cherk", [2, (4, 3)], {"trans": 2, "lower": 1, "beta": 2, "c": (3, 3)}),
    ("cher2k", [1j, (4, 3), (4, 3)], {"trans": 2}),
    ("ctrmm", [2, (3, 3), (4, 3)], {"side": 1, "trans_a": 2}),
    ("ctrsm", [2, (4, 4), (4, 3)], {"diag": 1, "lower": 1, "overwrite_b": 1}),
    ("ctrsm", [1j, (3, 3), (4, 3)], {"diag": 1, "side": 1, "trans_a": 1}),
]


@pytest.mark.parametrize("place", [np.copy, weftblas.asarray], ids=["host", "device"])
@pytest.mark.parametrize(("name", "arguments", "keywords"), CASES, ids=[case[0] for case in CASES])
def test_results_and_changed_arguments_are_scipys(name, arguments, keywords, place):
    dtype = np.complex64 if name[0] == "c" else np.float32
    values = [
        np.asfortranarray(whole(*x, dtype=dtype)) if isinstance(x, tuple) else x
        for x in [*arguments, *keywords.values()]
    ]

    def call(library, place):
        own = [place(x) if isinstance(x, np.ndarray) else x for x in values]
        results = getattr(library, name)(*own[: len(arguments)], **dict(zip(keywords, own[len(arguments) :])))
        return own, results if isinstance(results, tuple) else (results,)

    (ours, results), (theirs, expected) = call(blas, place), call(scipy_blas, np.copy)
    for actual, wanted in zip([*ours, *results], [*theirs, *expected], strict=True):
        same(actual, wanted)
    for result, wanted in zip(results, expected):
        if isinstance(wanted, np.ndarray):
            assert isinstance(result, np.ndarray if place is np.copy else weftblas.DeviceArray)
            assert [result is x for x in ours] == [wanted is x for x in theirs]


@pytest.mark.parametrize("place", [np.array, weftblas.asarray])
def test_both_outputs_may_be_parts_of_one_vector(place):
    theirs = whole(12)
    ours = place(theirs)
    for library, v in [(scipy_blas, theirs), (blas, ours)]:
        library.sswap(v, v, n=4, offy=8)
        library.srot(v, v, 2, -1, n=3, offx=1, incx=4, offy=2, incy=-4, overwrite_x=1, overwrite_y=1)
    same(np.asarray(ours), theirs)


def test_routines_whose_results_are_rounded():
    close = 4 * float(np.finfo(np.float32).eps)
    assert blas.nrm2(np.array([3e30, 4e30], np.float32)) == pytest.approx(5e30, rel=close)
    assert blas.srotg(3, 4) == pytest.approx((0.6, 0.8), rel=close)
    assert blas.srotmg(2, 1, 4, 3) == pytest.approx(scipy_blas.srotmg(2, 1, 4, 3), rel=close)


def test_rotations_leave_their_numbers_on_the_device_alone():
    values = np.array([2, 1, 4, 3], np.float32)
    numbers = weftblas.asarray(values)
    assert blas.rotg(*numbers[2:]) == blas.srotg(4, 3)
    same(blas.rotmg(*numbers), blas.srotmg(2, 1, 4, 3))
    same(numbers, values)


def test_routines_that_scipy_lacks():
    x, y = np.array([3, -1, 2], np.float32), whole(3)
    same(blas.had(2, x, y), 2 * x * y)
    assert (blas.sum(x), blas.iamin(x)) == (4, 1)


def test_an_output_that_cannot_hold_the_result_is_left_alone():
    x, y = np.full(3, 0.5, np.float32), np.ones(3, np.int8)
    same(blas.axpy(x, y), x + y)
    same(y, np.ones(3, np.int8))


def test_calls_on_device_arrays_run_no_python_but_their_signature():
    a, x = weftblas.asarray(whole(4, 4)), weftblas.asarray(whole(4))
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    try:
        a[0] = x @ a.T
        weftblas.matmul(a, a, bias=x, activation="relu", dtype=np.float32, device=a.device)
        weftblas.conv2d(a.reshape(1, 4, 4), a.reshape(4, 1, 2, 2), x)
        blas.saxpy(x, a[1], n=2, incx=-2)
        blas.sgemv(2, a, x)
    finally:
        sys.setprofile(None)
    assert entered == ["matmul", "conv2d", "axpy", "gemv"]


A, X = whole(3, 3), whole(3)


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (TypeError, "`b` is float64", lambda: blas.sgemm(1, A, A.astype(float))),
        (TypeError, "`alpha` is 0\\+1i", lambda: blas.gemm(1j, A, A)),
        (TypeError, "`beta` must be a number", lambda: blas.gemm(1, A, A, "1", A)),
        (TypeError, "`x` must be an array", lambda: blas.gemv(1, A, None)),
        (ValueError, "`alpha` is too large", lambda: blas.gemm(1e300, A, A)),
        (ValueError, "do not multiply", lambda: blas.gemm(1, A, A[:2])),
        (ValueError, "`c` has the shape", lambda: blas.gemm(1, A, A, 1, A[:2])),
        (ValueError, "`x`: it has 2 elements", lambda: blas.gemv(1, A, X[:2])),
        (ValueError, "`a` has the shape", lambda: blas.rotg(X, 1)),
        (TypeError, "`x` is complex", lambda: blas.snrm2([1j])),
        (TypeError, "`x` must hold numbers", lambda: blas.snrm2([1, None])),
        (ValueError, "`y`: .* `x`.*copy", lambda: blas.copy(*[weftblas.asarray(X)] * 2, n=2, offy=1)),
        (ValueError, "`x` has 3 elements", lambda: blas.dot(X, X, n=4)),
        (ValueError, "elements", lambda: blas.dot(X[:2], X)),
        (ValueError, "`incx`", lambda: blas.asum(X, incx=0)),
        (ValueError, "`n`", lambda: blas.asum(X, n=-1)),
        (ValueError, "`trans`", lambda: blas.gemv(1, A, X, trans="T")),
        (ValueError, "must be square", lambda: blas.trsm(1, A[:2], A)),
        (ValueError, "`trans` must be 0 or 2", lambda: blas.cherk(1, A, trans=1)),
        (TypeError, "`n` must be a whole number", lambda: blas.asum(X, n=2.0)),
        (ValueError, "too few", lambda: blas.asum(X, n=2, incx=-(2**70))),
        (TypeError, "`a` must be a number", lambda: blas.csscal("2", X)),
        (ValueError, "`param`", lambda: blas.rotm(X, X, X)),
        (ValueError, "`a`: it has 3 rows", lambda: blas.sbmv(5, 1, A, X)),
        (ValueError, "`ap`", lambda: blas.spmv(3, 1, X, X)),
        (ValueError, "because `ap` is 1x1", lambda: blas.tpmv(1, X, X)),
        (TypeError, "`y` must be an array", lambda: blas.syr2(1, X, None)),
        (ValueError, "no elements", lambda: blas.iamax(X[:0])),
    ],
)
def test_refusals(error, words, action):
    with pytest.raises(error, match=words):
        action()
