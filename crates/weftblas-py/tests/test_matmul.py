import math

import ml_dtypes
import numpy as np
import pytest

import weftblas
from support import same, whole
from weftblas import _host

SHAPES = [
    ((5, 7), (7, 3)),
    ((7,), (7, 3)),
    ((5, 7), (7,)),
    ((7,), (7,)),
    ((4, 5, 7), (7, 3)),
    ((4, 1, 7), (7, 3)),
    ((5, 7), (4, 7, 3)),
    ((4, 5, 7), (7,)),
    ((7,), (2, 4, 7, 3)),
    ((2, 1, 5, 7), (3, 7, 2)),
    ((2, 3, 4, 5, 7), (2, 1, 4, 7, 2)),
    ((0, 7), (7, 3)),
    ((5, 0), (0, 3)),
    ((2, 5, 0), (2, 0, 3)),
    ((0, 5, 7), (1, 7, 3)),
    ((3, 5, 7), (3, 7, 0)),
]


def misaligned(array):
    record = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    record["value"] = array
    return record["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "sliced": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "swapped bytes": lambda x: x.astype(x.dtype.newbyteorder()),
    "misaligned": misaligned,
    "shifted": lambda x: np.frombuffer(bytearray(b"-" + x.tobytes()), x.dtype, offset=1).reshape(x.shape),
}


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_follow_numpy(left, right):
    a, b = whole(*left), whole(*right)
    product = weftblas.matmul(a, b)
    assert type(product) is type(a @ b)
    same(product, a @ b)
    for resident in (
        weftblas.asarray(a) @ b,
        a @ weftblas.asarray(b),
        weftblas.asarray(a) @ weftblas.asarray(b),
    ):
        assert isinstance(resident, weftblas.DeviceArray)
        same(resident, a @ b)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("batch", [(), (3,)])
def test_any_layout_in_and_out(layout, batch):
    a, b, out = whole(*batch, 9, 6), whole(*batch, 6, 5), layout(whole(*batch, 9, 5))
    same(weftblas.matmul(layout(a), layout(b)), a @ b)
    assert weftblas.matmul(layout(a), b, out=out) is out
    assert (out == a @ b).all()


def test_broadcast_inputs():
    a, b = np.broadcast_to(whole(6), (4, 6)), np.broadcast_to(whole(6, 1), (2, 6, 3))
    same(weftblas.matmul(a, b), a @ b)
    same(weftblas.matmul(a, b[0]), a @ b[0])


@pytest.mark.parametrize("limit", ["_STREAMED_MEMBER", "_UPLOADED_BATCH"])
def test_large_batches_go_in_parts(monkeypatch, limit):
    monkeypatch.setattr(_host, limit, 30)
    for left, right in SHAPES:
        a, b = whole(*left), whole(*right)
        same(weftblas.matmul(a, b), a @ b)


def test_promotes_as_numpy_does():
    a, b = whole(4, 5), whole(5, 3, dtype=np.float64)
    same(weftblas.matmul(a, b), a @ b)
    same(weftblas.matmul(a.astype(np.int8), b), a @ b)
    same(weftblas.matmul(a.tolist(), b.tolist()), a @ b)
    same(weftblas.matmul(a, a.T, dtype=np.float64), (a @ a.T).astype(np.float64))
    z = whole(5, 3, dtype=np.complex64)
    same(weftblas.matmul(a, z), a @ z)


@pytest.mark.parametrize("place", [np.asarray, weftblas.asarray])
def test_halves_sum_in_float32(place):
    a, b = np.ones((2, 2049), np.float16), np.ones((2049, 2), np.float16)
    same(weftblas.matmul(place(a), place(b), dtype=np.float32), np.full((2, 2), 2049, np.float32))
    a, b = whole(4, 9), whole(9, 3)
    product = weftblas.matmul(place(a.astype(ml_dtypes.bfloat16)), place(b.astype(ml_dtypes.bfloat16)))
    assert product.dtype == ml_dtypes.bfloat16
    same(np.asarray(product, np.float32), a @ b)


@pytest.mark.parametrize("place", [np.asarray, weftblas.asarray])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_bias_and_activation(place, batch):
    a, b, bias = whole(*batch, 6, 4), whole(*batch, 4, 5), whole(5)
    x = a @ b + bias
    same(weftblas.matmul(place(a), place(b), bias=place(bias), activation="relu"), x.clip(0))
    gelu = np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2)(x.astype(float))
    # OpenCL allows its error function 16 units in the last place.
    bound = 18 * np.finfo(np.float32).eps * abs(x)
    assert (abs(np.asarray(weftblas.matmul(place(a), b, bias=bias, activation="gelu")) - gelu) <= bound).all()


@pytest.mark.parametrize("place", [np.array, weftblas.asarray])
def test_out_may_be_an_input(place):
    a = whole(6, 6)
    out = place(a)
    assert weftblas.matmul(out, out, out=out) is out
    same(out, a @ a)


def test_out_may_be_elsewhere_than_the_inputs():
    a, on_host, on_device = whole(4, 4), whole(4, 4), weftblas.zeros((4, 4), np.float32)
    assert weftblas.matmul(weftblas.asarray(a), a, out=on_host) is on_host
    assert weftblas.matmul(a, a, out=on_device) is on_device
    same(on_host, a @ a)
    same(on_device, a @ a)


A = whole(3, 3)


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (TypeError, "`a` is int64", {"a": A.astype(np.int64), "b": A.astype(np.int64)}),
        (TypeError, "`b` is object", {"b": A.astype(object)}),
        (TypeError, "`b` is <U", {"b": "text"}),
        (TypeError, "`b` must be an array, not None", {"b": None}),
        (TypeError, "`a` is a masked array", {"a": np.ma.array(A)}),
        (TypeError, "`a` is float32, which the call's float16", {"dtype": np.float16}),
        (TypeError, "`a` is float32, which the call's float16", {"out": A.astype(np.float16)}),
        (TypeError, "`out` must be an array", {"out": A.tolist()}),
        (TypeError, "`device` must be", {"device": 1.5}),
        (ValueError, "`a` is not an array", {"a": [[1.0], [1.0, 2.0]]}),
        (ValueError, r"\(3, 3\) and `b` \(2, 3\)", {"b": A[:2]}),
        (ValueError, "at least one axis", {"b": np.float32(2)}),
        (ValueError, "do not broadcast", {"a": whole(2, 3, 3), "b": whole(3, 3, 3)}),
        (ValueError, "`bias` has the shape", {"bias": A[0, :2]}),
        (ValueError, "`out` has the shape", {"out": A[:2].copy()}),
        (ValueError, "`out` is read-only", {"out": np.broadcast_to(A, (3, 3))}),
        (ValueError, "`activation` must be", {"activation": np.tanh}),
        (weftblas.NoDeviceError, "no device matches", {"device": "no such thing"}),
    ],
)
def test_refusals_name_the_argument(error, words, arguments):
    with pytest.raises(error, match=words):
        weftblas.matmul(**{"a": A, "b": A} | arguments)


def test_device_arrays_are_not_converted():
    with pytest.raises(TypeError, match="`a` is float32, but the call is float64"):
        weftblas.asarray(A) @ A.astype(np.float64)
