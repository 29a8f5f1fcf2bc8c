"""A user's program, written against the release 265259d. It must never need an edit."""

import threading
from datetime import timedelta

import numpy as np
import pyopencl
import pyopencl.array

import weftblas
from weftblas import blas

rng = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums of products are exact."""
    return rng.integers(-3, 4, shape).astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def raises(kind, call):
    np.testing.assert_raises(kind, call)


device = weftblas.Device()
info = device.info
assert info in weftblas.devices() and weftblas.Device(info) is weftblas.Device(info.index) is device
assert info.kind == "cpu" and info.compute_units > 0 and info.memory > 0 and info.has_float64
assert all(isinstance(text, str) for text in [info.name, info.vendor, info.driver, weftblas.__version__])

# Products of NumPy arrays.
a, b, bias, v = whole(8, 12), whole(12, 16), whole(16), whole(12)
same(weftblas.matmul(a, b), a @ b)
same(weftblas.matmul(a, v, device=device), a @ v)
same(weftblas.matmul(a, b, bias=bias, activation="relu", allow_tf32=True), np.maximum(a @ b + bias, 0))
same(weftblas.matmul(a.astype(np.float16), b.astype(np.float16), dtype=np.float32), a @ b)
same(weftblas.matmul(a.astype(np.float64), b), (a @ b).astype(np.float64))
stack, out = whole(3, 8, 12), np.empty((3, 8, 16), np.float32)
assert weftblas.matmul(stack, b, out) is out
same(out, stack @ b)

images, filters = whole(2, 3, 8, 8), whole(4, 3, 3, 3)
padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)])
patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
same(weftblas.conv2d(images, filters, None, 2, 1), np.einsum("nchwij,ocij->nohw", patches, filters))

# Device arrays.
x, y = weftblas.asarray(a), weftblas.asarray(b, device=device)
assert (x.shape, x.dtype, x.ndim, x.size, x.strides, len(x)) == (a.shape, a.dtype, 2, 96, a.strides, 8)
assert isinstance(x @ y, weftblas.DeviceArray) and x.device is device
same(x @ y, a @ b)
same(x.T[2:, ::-1], a.T[2:, ::-1])
same(x.reshape(4, 24).transpose().mT.conj().copy(), a.reshape(4, 24))
z = weftblas.zeros((8, 12), np.float32, "F")
z[1] = v
same(z[:2], np.stack([0 * v, v]))
assert float(z[1, 3]) == v[3] and weftblas.empty((2, 3), np.float64).shape == (2, 3)
device.synchronize()
device.release_memory()

shared = x.to_pyopencl()
assert isinstance(shared, pyopencl.array.Array)
same(shared.get(), a)
same(weftblas.asarray(shared), a)

# BLAS, with SciPy's arguments.
w, square = whole(12), whole(12, 12)
lower = np.tril(square, -1) + np.eye(12, dtype=np.float32)
symmetric = np.triu(square) + np.triu(square, 1).T
same(blas.saxpy(v, w.copy(), a=2.0), 2 * v + w)
same(blas.sscal(3.0, v.copy()), 3 * v)
assert blas.sdot(v, w) == v @ w and blas.sasum(v) == abs(v).sum() and blas.isamax(v) == abs(v).argmax()
same(blas.sgemv(2.0, b, v, trans=1), 2 * b.T @ v)
same(blas.ssymv(1.0, square, v), symmetric @ v)
same(blas.sger(1.0, v, w), np.outer(v, w))
same(blas.strsv(lower, lower @ v, lower=1, diag=1), v)
same(blas.sgemm(2.0, a, a, trans_b=1), 2 * a @ a.T)
same(blas.cgemm(1j, a.astype(np.complex64), b.astype(np.complex64)), 1j * (a @ b).astype(np.complex64))
same(blas.ssyrk(1.0, a), np.triu(a @ a.T))
same(blas.trsm(1.0, lower, lower @ b, lower=1, diag=1), b)

# Errors.
raises(ValueError, lambda: weftblas.matmul(a, a))
raises(TypeError, lambda: blas.sgemm(1.0, a.astype(np.float64), b))
raises(weftblas.NoDeviceError, lambda: weftblas.Device("no such device"))
assert issubclass(weftblas.NoDeviceError, weftblas.Error) and issubclass(weftblas.Error, RuntimeError)
assert issubclass(weftblas.OutOfMemoryError, weftblas.Error)

# Threads.
pacer, results = weftblas.Pacer("auto"), []


def work():
    with pacer:
        results.append(np.asarray(x @ y))
    with pacer.round(work=2) as turn:
        turn.phase(0)
        results.append(np.asarray(x @ y))
    pacer.pause()


threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
same(results, np.stack([a @ b] * 4))
assert pacer.statistics().rounds == 4
pacer.reset_statistics()

# Recording and tuning.
with weftblas.record("calls.csv"):
    same(x @ y, a @ b)
(tuned,) = weftblas.tune("gemm", shapes="calls.csv", budget=timedelta(milliseconds=1), progress=False)
assert isinstance(tuned, weftblas.TunedShape) and tuned.shape.startswith("gemm f32")
assert (tuned.config is None) != (tuned.not_stored is None)
