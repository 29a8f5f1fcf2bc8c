import numpy as np
import pytest

import weftblas
from support import rng, same


def bytes_of(*shape):
    return rng.integers(-128, 128, shape, np.int8)


def exact(a, b):
    return np.matmul(a.astype(np.int64), b.astype(np.int64)).astype(np.int32)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((33, 70), (70, 21)),
        ((70,), (70, 21)),
        ((33, 70), (70,)),
        ((70,), (70,)),
        ((3, 5, 32), (32, 4)),
        ((2, 1, 5, 9), (3, 9, 4)),
        ((9,), (3, 9, 4)),
        ((0, 9), (9, 4)),
        ((5, 0), (0, 4)),
        ((0, 5, 9), (9, 4)),
    ],
)
def test_sums_are_exact_in_numpys_shapes(left, right):
    a, b = bytes_of(*left), bytes_of(*right)
    same(weftblas.matmul(a, b, dtype=np.int32), exact(a, b))
    on_device = weftblas.matmul(weftblas.asarray(a), b, dtype=np.int32)
    assert isinstance(on_device, weftblas.DeviceArray)
    same(on_device, exact(a, b))


def test_any_view_and_any_out():
    a, b = bytes_of(40, 64), bytes_of(50, 64)
    x, y = weftblas.asarray(a), weftblas.asarray(b)
    for key in [np.s_[:, :], np.s_[::-1, 16:48], np.s_[1::3, ::-2]]:
        expected = exact(a[key], b[key].T)
        same(weftblas.matmul(a[key], b[key].T, dtype="int32"), expected)
        for out in [np.zeros(expected.shape, np.int32), weftblas.zeros(expected.shape, np.int32, "F")]:
            assert weftblas.matmul(x[key], y[key].T, out) is out
            same(out, expected)
    stack = weftblas.zeros((2, 21, 50), np.int32)
    weftblas.matmul(x.reshape(2, 20, 64), y.T, stack[:, 1:])
    same(np.asarray(stack)[:, 1:], exact(a, b.T).reshape(2, 20, 50))


def test_overflow_wraps_as_in_numpy():
    a = np.full((1, 140_000), -128, np.int8)
    result = weftblas.matmul(a, a.T, dtype=np.int32)
    same(result, np.matmul(a, a.T, dtype=np.int32))
    assert result[0, 0] < 0


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("right", [(48, 7), (2, 48, 7)])
def test_a_quantised_layer(dtype, right):
    a, b, bias = bytes_of(2, 5, 48), bytes_of(*right), rng.random(7).astype(dtype)
    for rows, columns in [((2, 5), (7,)), ((5,), (2, 7)), ((), None), (None, (1,))]:
        given = [
            None if shape is None else (rng.random(shape) / 50).astype(np.float32)
            for shape in (rows, columns)
        ]
        down, across = (np.ones(1) if scales is None else np.atleast_1d(scales) for scales in given)
        scaled = exact(a, b) * down[..., :, None].astype(float) * across[..., None, :]
        result = weftblas.matmul(
            a, b, dtype=dtype, bias=bias, activation="relu", row_scales=given[0], column_scales=given[1]
        )
        bound = 4 * np.finfo(np.float32).eps * (abs(scaled) + bias) + np.finfo(dtype).eps * abs(scaled + bias)
        assert result.dtype == dtype and (abs(result - np.maximum(scaled + bias, 0)) <= bound).all()


@pytest.mark.parametrize(("left", "right"), [((3, 4), (0, 4, 2)), ((2, 0, 3, 4), (1, 4, 2))])
def test_an_empty_batch(left, right):
    a, b = bytes_of(*left), bytes_of(*right)
    same(weftblas.matmul(a, b, dtype=np.int32), np.matmul(a, b, dtype=np.int32))


def test_integers_alone_are_refused_with_the_way_to_multiply_them():
    a = bytes_of(4, 4)
    x = weftblas.asarray(a)
    for call in [lambda: weftblas.matmul(a, a), lambda: weftblas.matmul(x, x), lambda: x @ x]:
        with pytest.raises(TypeError, match=r"matmul\(a, b, dtype=np.int32\)"):
            call()


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (TypeError, "`bias` needs a floating-point result", {"dtype": np.int32, "bias": np.ones(4)}),
        (TypeError, "`activation` needs a floating", {"dtype": np.int32, "activation": "relu"}),
        (TypeError, "`dtype` is int64, but a product of int8", {"dtype": np.int64}),
        (TypeError, "`b` is float32, but scales are for", {"b": np.ones((3, 4), "f"), "row_scales": 2}),
        (TypeError, "`out` is int32, but `dtype` is float32", {"dtype": "f", "out": np.ones((2, 4), "i4")}),
        (ValueError, r"`out` has the shape \(4, 2\)", {"out": np.ones((4, 2), np.int32)}),
        (ValueError, r"`row_scales` has the shape \(4,\)", {"row_scales": np.ones(4)}),
        (ValueError, "3 columns do not match 2 rows", {"b": bytes_of(2, 4), "dtype": np.int32}),
    ],
)
def test_refusals(error, words, arguments):
    with pytest.raises(error, match=words):
        weftblas.matmul(**{"a": bytes_of(2, 3), "b": bytes_of(3, 4)} | arguments)
