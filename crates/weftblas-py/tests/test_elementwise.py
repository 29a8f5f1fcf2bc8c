"""Every row of the table against NumPy, and the operators of device arrays."""

import itertools
import operator
import sys

import numpy as np
import pytest
import scipy.special
from ml_dtypes import bfloat16

import weftblas
import weftblas.array_api as xp
from support import output_of, python, same, whole
from weftblas import _native

TYPES = [*xp.__array_namespace_info__().dtypes().values(), np.dtype(np.float16)]
NUMPY_NAMES = {
    "pow": "power",
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    **{name: "arc" + name[1:] for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")},
}
# OpenCL allows its worst function, pow, 16 ulp. A complex function is made of a few such.
ULPS = 16
EXACT = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "sqrt",
    "remainder",
    "floor_divide",
    "round",
    "maximum",
    "nextafter",
    "square",
]


def samples(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([n for n in (0, 1, 2, 3, 7, 63, 64, -1, -2, -7, least, most) if n >= least], dtype)
    if dtype.kind == "c":
        parts = [0.0, 1e-4, -0.3, 1.0, -1.5, 2.0, 7.0]
        return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    return np.array(
        [0.0, -0.0, 1e-3, 0.1, 0.5, -0.5, 1, -1, 2.5, -3, 7, 21, 900, np.inf, -np.inf, np.nan], dtype
    )


def reference(name, operands):
    """NumPy's result, but for where the standard says otherwise."""
    function = getattr(np, NUMPY_NAMES.get(name, name))
    with np.errstate(all="ignore"):
        result = np.asarray(function(*operands))
        if result.dtype.kind in "fc" and name not in EXACT:
            wide = [x.astype(np.result_type(x, np.float64)) for x in operands]
            # NumPy's complex log1p loses small arguments.
            result = (scipy.special.log1p if name == "log1p" else function)(*wide).astype(result.dtype)
        if name == "floor_divide" and result.dtype.kind == "f":
            result = np.where(np.isinf(operands[0]) | np.isinf(operands[1]), np.divide(*operands), result)
    return result


def compare(name, operands, actual):
    expected, actual = reference(name, operands), np.asarray(actual)
    assert actual.dtype == expected.dtype, name
    if expected.dtype.kind not in "fc" or (name in EXACT and expected.dtype.kind == "f"):
        np.testing.assert_array_equal(actual, expected, name)
    else:
        info, is_kept = np.finfo(expected.dtype), np.isfinite(expected) | (expected.dtype.kind == "f")
        # The error of a complex power grows with the size of its logarithm.
        growth = 20 if name == "pow" and expected.dtype.kind == "c" else 1
        ulps = 1 if expected.dtype == np.float16 else ULPS * growth
        np.testing.assert_allclose(
            actual[is_kept], expected[is_kept], ulps * info.eps, info.tiny, err_msg=name
        )
    if expected.dtype.kind == "f" and name not in ("maximum", "minimum", "clip", "expm1"):
        np.testing.assert_array_equal(
            np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]), name
        )


def operands_of(name, arity, dtype):
    operands = list(np.meshgrid(*[samples(dtype)] * arity))
    if name == "pow" and dtype.kind == "i":
        operands[1] = operands[1].clip(0)
    if name == "where":
        operands[0] = operands[0] != 0
    return operands


def is_refused(name, dtype):
    """What the standard leaves out, and the table too."""
    orders = "maximum minimum clip less less_equal greater greater_equal floor_divide remainder signbit"
    real = "ceil floor trunc copysign nextafter hypot atan2 logaddexp"
    numeric = "subtract negative positive sign square pow clip floor_divide remainder"
    return (
        (name.startswith("bitwise") and dtype.kind in "fc")
        or (dtype.kind == "c" and (name in f"{orders} {real}".split() or name.startswith("logical")))
        or (dtype.kind == "b" and (name in numeric.split() or name.endswith("shift")))
        or (name == "nextafter" and np.result_type(dtype, np.float16) == np.float16)
    )


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_operation_agrees_with_numpy(dtype):
    for name, arity in _native.operations():
        operands = operands_of(name, arity, dtype) if arity < 3 or dtype.kind != "c" else None
        if operands is None or (name == "reciprocal" and dtype.kind in "biu"):
            continue
        resident = [xp.asarray(x) for x in operands]
        if is_refused(name, dtype):
            with pytest.raises(TypeError, match=f"{name} is not defined for"):
                _native.apply(xp.Array, name, *resident)
        elif dtype.kind != "b" or name not in ("conj", "round"):
            compare(name, operands, _native.apply(xp.Array, name, *resident))


@pytest.mark.parametrize(
    ("name", "dtype"), [("exp", "f2"), ("sin", "f4"), ("remainder", "f8"), ("less", "f4"), ("multiply", "i1")]
)
def test_large_arrays_get_the_same_from_a_program_of_their_own(name, dtype):
    small = operands_of(name, dict(_native.operations())[name], np.dtype(dtype))
    operands = [np.resize(x, 140_001) for x in small]
    compare(name, operands, getattr(xp, name)(*map(xp.asarray, operands)))


def test_casts_and_promotion_between_all_types():
    values = np.array([0, 1, 2.75, 100, 127])
    for source, target in itertools.product(TYPES, TYPES):
        a, b = values.astype(source), values.astype(target)
        if source.kind != "c" or target.kind in "bc":
            same(xp.astype(xp.asarray(a), target), a.astype(target))
        if np.result_type(a, b).kind == "f" and source.kind in "iu" and target.kind in "iu":
            with pytest.raises(TypeError, match="no type holds both"):
                xp.asarray(a) + xp.asarray(b)
        else:
            same(xp.asarray(a) + xp.asarray(b), a + b)
    same(xp.astype(xp.asarray([-1, 256, 2**40 + 3]), xp.uint8), np.array([255, 0, 3], np.uint8))
    same(xp.astype(xp.asarray([np.nan, 1e30, -1e30, -2.9]), xp.int64), np.array([0, 2**63 - 1, -(2**63), -2]))


def test_operators_stay_on_the_device_and_follow_numpy():
    a, b = whole(4, 1, 3) + 0.5, whole(5, 3)[::-1].astype(bfloat16) + bfloat16(4)
    x, y = weftblas.asarray(a), weftblas.asarray(b)
    for operation in (
        operator.add,
        operator.sub,
        operator.mul,
        operator.truediv,
        operator.floordiv,
        operator.mod,
    ):
        for result, expected in [
            (operation(x, y), operation(a, b)),
            (operation(x, 2), operation(a, 2)),
            (operation(0.5, x), operation(0.5, a)),
            (operation(x, np.float64(2)), operation(a, 2)),
            (operation(x, [1, 2, 4]), operation(a, np.float32([1, 2, 4]))),
        ]:
            assert type(result) is weftblas.DeviceArray
            same(result, expected)
    same(abs(-x) ** 2 + 1j, a * a + 1j)
    assert (x.T * 2).strides[::2] == (a.T * 2).strides[::2]
    assert type(x + a) is type(a + x) is type(x == y) is np.ndarray
    assert all(
        type(z) is xp.Array for z in (x + xp.asarray(a), a + xp.asarray(a), xp.asarray(a) == x, xp.exp(x))
    )


def test_routines_return_the_class_of_their_first_device_array():
    x = xp.asarray(whole(2, 2))
    assert type(weftblas.matmul(x, x, bias=x[0])) is type(weftblas.blas.gemm(1, x, x)) is xp.Array


def test_in_place_operators_read_before_they_write():
    a = whole(5, 5)
    x = weftblas.asarray(a)
    for z in (a, x):
        z += z.T
        z[1:] -= z[:-1]
        z *= z[2]
    same(x, a)


def test_pythons_numbers_take_the_arrays_type():
    x = xp.asarray([1, 100], dtype=xp.int8)
    same(x + 100, np.array([101, -56], np.int8))
    same(x < 1000, np.array([True, True]))
    same(x * 0.5, np.array([0.5, 50]))
    same(xp.where(x > 1, 2.5, 0), np.array([0, 2.5]))
    assert (x == None) is False


def test_operators_run_no_python():
    x, entered = weftblas.asarray(whole(4)), []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    try:
        x += -x * 2 / (x**2 + 1.5)
    finally:
        sys.setprofile(None)
    assert entered == []


def test_a_long_loop_keeps_memory_flat():
    program = """
import resource, weftblas.array_api as xp
x, peaks = xp.ones(4096, dtype=xp.float32), []
for _ in range(2):
    for _ in range(4000):
        x = x + 1
    assert float(x[0]) == 4001 + 4000 * len(peaks)
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print(peaks[1] - peaks[0])
"""
    # In KiB. Arrays that were kept would take 64,000.
    assert int(output_of(python("-c", program))) < 8000


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_softmax_and_norms(dtype):
    a, w, b = (whole(*shape).astype(dtype) for shape in [(3, 4, 50), (50,), (50,)])
    exact = a.astype(float)
    centred, shares = exact - exact.mean(-1, keepdims=True), np.exp(exact)
    for place in (np.asarray, weftblas.asarray, xp.asarray):
        for result, expected in [
            (weftblas.softmax(place(a), axis=1), shares / shares.sum(1, keepdims=True)),
            (
                weftblas.layer_norm(place(a), w, b),
                centred / np.sqrt(exact.var(-1, keepdims=True) + 1e-5) * w + b,
            ),
            (weftblas.rms_norm(place(a), eps=0.5), exact / np.sqrt((exact**2).mean(-1, keepdims=True) + 0.5)),
        ]:
            assert (type(result), result.dtype) == (type(place(a)), dtype)
            # One rounding to the type, and a sum of 50 terms in its arithmetic.
            bound = xp.finfo(dtype).eps + 50 * xp.finfo(xp.result_type(dtype, xp.float32)).eps
            np.testing.assert_allclose(np.asarray(result, float), expected, 0, bound * abs(expected).max())


def test_softmax_and_norms_at_the_edges_of_the_range():
    scores = np.float32([[1e30, 1e30, 0], [-np.inf, 0, -np.inf], [0, np.nan, 0]])
    same(weftblas.softmax(scores), np.float32([[0.5, 0.5, 0], [0, 1, 0], [np.nan] * 3]))
    same(weftblas.layer_norm(np.float32([1e6 - 1, 1e6 + 1]), eps=0), np.float32([-1, 1]))
    same(weftblas.rms_norm(np.float16([60000, -60000])), np.float16([1, -1]))
    same(weftblas.softmax(np.zeros((2, 0))), np.zeros((2, 0)))


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (ValueError, r"broadcast together with shapes \(3, 4\) \(3,\)", lambda x, n: x + x[:, 0]),
        (OverflowError, "out of bounds for int8", lambda x, n: n + 200),
        (ValueError, "negative integer powers", lambda x, n: n**-1),
        (TypeError, "cannot take in place", lambda x, n: operator.itruediv(n, 2)),
        (ValueError, "overlap", lambda x, n: operator.iadd(xp.broadcast_to(n, (2, 3)), 1)),
        (TypeError, "unsupported operand", lambda x, n: x + "1"),
        (TypeError, "does not support ufuncs", lambda x, n: np.exp(x)),
        (TypeError, "`a` is int8", lambda x, n: weftblas.matmul(n, x)),
        (np.exceptions.AxisError, "axis 2", lambda x, n: weftblas.softmax(x, 2)),
        (TypeError, "`x` is int8", lambda x, n: weftblas.softmax(n)),
        (ValueError, "`weight`", lambda x, n: weftblas.layer_norm(x, x[:, 0])),
        (ValueError, "`eps`", lambda x, n: weftblas.rms_norm(x, eps=-1)),
    ],
)
def test_refusals(error, words, action):
    with pytest.raises(error, match=words):
        action(xp.asarray(whole(3, 4)), xp.asarray([1, 2, 3], dtype=xp.int8))
