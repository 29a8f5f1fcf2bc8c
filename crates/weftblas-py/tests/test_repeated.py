"""Broadcast and overlapping NumPy views give their copies' results, in the memory that they hold."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import weftblas
from support import output_of, python, random_key, same, whole
from weftblas import blas


def random_view(rng, ndim):
    shape, strides = rng.integers(1, 6, ndim), rng.choice([0, 0, 1, 1, -1, 2, 3, -7, 40], ndim)
    return as_strided(whole(2000)[500:], shape, 4 * strides, writeable=False)


def test_uploads_are_read_and_written_as_copies():
    rng = np.random.default_rng(0)
    for _ in range(150):
        view = random_view(rng, rng.integers(1, 5))
        resident, copy, key = weftblas.asarray(view), view.copy(), random_key(rng, view.shape)
        same(resident[key].T, copy[key].T)
        start, step = rng.integers(1, 4, 2)
        same(resident.reshape(-1)[start::step], copy.reshape(-1)[start::step])
        same(weftblas.asarray(view, np.float64), copy.astype(np.float64))
        same(np.asarray(weftblas.asarray(view, bfloat16), np.float32), copy)
        resident = weftblas.asarray(view)
        earlier = resident.T
        resident[key] = copy[key] = whole(*copy[key].shape)
        same(earlier, copy.T)


def test_products_of_views():
    rng = np.random.default_rng(1)
    for _ in range(25):
        a = random_view(rng, rng.integers(1, 5))
        b = sliding_window_view(whole(a.shape[-1] + 2), 3)
        same(weftblas.matmul(a, b), a @ b)
        same(weftblas.matmul(a, b, dtype=np.float64), (a @ b).astype(np.float64))
        same(weftblas.asarray(a) @ b, a @ b)


def test_blas_on_views():
    a, x = sliding_window_view(whole(7), 4), np.broadcast_to(np.float32(2), 4)
    for call in (
        lambda a, x: blas.gemm(1, a, a, 1, a, overwrite_c=1),
        lambda a, x: blas.symv(1, a, x, 1, x),
        lambda a, x: blas.trsm(1, a, a, diag=1),
        lambda a, x: blas.ger(1, x, x, a=a, overwrite_a=1),
        lambda a, x: blas.axpy(a[0], x),
        lambda a, x: blas.copy(a[1], x),
        lambda a, x: blas.asum(a) + blas.dot(x, x),
    ):
        for place in (np.asarray, weftblas.asarray):
            frozen = [np.broadcast_to(own.copy(), own.shape) for own in (a, x)]
            same(call(place(a), place(x)), call(*frozen))


def test_windows_of_a_picture_are_convolved():
    windows = sliding_window_view(whole(2, 9, 6), 4, axis=1).transpose(1, 0, 3, 2)[..., :5]
    filters = np.broadcast_to(whole(3, 1, 2, 2), (3, 2, 2, 2))
    same(weftblas.conv2d(windows, filters), weftblas.conv2d(windows.copy(), filters.copy()))


def test_an_element_that_a_view_steps_over_need_not_fit():
    view = as_strided(np.array([0, 1e300, *range(2, 21)]), (5, 5), (16, 24))
    same(weftblas.asarray(view, np.float32), view.astype(np.float32))


def test_an_overlapping_out_is_refused():
    with pytest.raises(ValueError, match="`out` is a view whose elements overlap"):
        weftblas.matmul(whole(3, 3), whole(3, 3), out=as_strided(whole(5), (3, 3), (4, 4)))


def test_views_are_not_expanded():
    program = """
import resource, numpy as np, weftblas
from numpy.lib.stride_tricks import sliding_window_view
from weftblas import blas

def calls(count):
    column, row = np.ones((500, 1), "f4"), np.ones(500, "f4")
    for dtype in ("f4", "f2"):
        batch = np.broadcast_to(np.ones((500, 500), dtype), (count, 500, 500))
        windows = sliding_window_view(np.ones(count * 500 + 499, dtype), 500)
        for a in (batch, windows):
            assert (weftblas.matmul(a, column) == 500).all()
            assert (weftblas.asarray(a, "f4")[1:] @ column == 500).all()
        assert (blas.gemv(1, windows, row) == 500).all()
    assert blas.asum(np.broadcast_to(np.float32(0), count * 250000)) == 0
    crops = sliding_window_view(np.ones((1, count + 499, 501), "f4"), 500, axis=1).transpose(1, 0, 3, 2)[..., :500]
    assert (weftblas.conv2d(crops, np.ones((1, 1, 1, 1), "f4"), stride=100) == 1).all()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

before = calls(40)
print(calls(800) - before)
"""
    # Each view spans 763 MiB.
    assert int(output_of(python("-c", program))) < 200 << 10
