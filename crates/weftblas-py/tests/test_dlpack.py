import gc
import weakref

import numpy as np
import pyopencl
import pytest
from ml_dtypes import bfloat16

import weftblas
import weftblas.array_api as xp
from support import same, whole


class Foreign:
    """Another library's array, as far as a consumer can tell. An old one takes no arguments."""

    def __init__(self, array, is_old=False):
        self.__dlpack__ = (lambda: array.__dlpack__()) if is_old else array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("dtype", xp.__array_namespace_info__().dtypes())
def test_copies_to_and_from_numpy(dtype):
    a = abs(whole(4, 5, 2)).astype(dtype)[::-1, 1::2].T
    for source in (a, Foreign(a, is_old=True)):
        x = xp.from_dlpack(source)
        same(x, a)
    same(np.from_dlpack(x[::-1]), a[::-1])
    same(np.from_dlpack(x[0, 0, 0], device="cpu"), np.asarray(a[0, 0, 0]))
    same(np.from_dlpack(xp.from_dlpack(a[:0])), a[:0])


def test_bfloat16_passes_through_the_host():
    a = whole(3).astype(bfloat16)
    same(xp.from_dlpack(Foreign(weftblas.asarray(a), is_old=True)), a)


def test_an_opencl_buffer_is_shared_and_outlives_its_array():
    a = whole(4, 6)
    x = weftblas.asarray(a)
    view, copy = (xp.from_dlpack(Foreign(x[1:, ::-2]), copy=copy) for copy in (False, True))
    view += 1
    same(copy, a[1:, ::-2])
    a[1:, ::-2] += 1
    same(x, a)
    del x
    weftblas.zeros((4, 6), np.float32)
    same(view, a[1:, ::-2])


def test_a_capsule_frees_its_array_whether_it_is_taken_or_not():
    for use in (lambda x: x.__dlpack__(copy=False), lambda x: xp.from_dlpack(Foreign(x))):
        x = weftblas.zeros(3)
        alive, holder = weakref.ref(x), use(x)
        del x
        assert alive() is not None
        del holder
        gc.collect()
        assert alive() is None


def test_refusals():
    x = weftblas.zeros(3)
    for action in (
        lambda: xp.from_dlpack(np.zeros(3), copy=False),
        lambda: np.from_dlpack(x, device="cpu", copy=False),
        lambda: x.__dlpack__(dl_device=(2, 0)),
    ):
        with pytest.raises(BufferError):
            action()
    elsewhere = pyopencl.CommandQueue(pyopencl.Context([x.to_pyopencl().queue.device]))
    with pytest.raises(ValueError, match="another OpenCL context"):
        xp.from_dlpack(Foreign(x), device=elsewhere)
