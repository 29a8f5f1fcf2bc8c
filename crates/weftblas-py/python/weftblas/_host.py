"""Products of NumPy arrays, whose shapes and types the compiled module has checked."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import Converted, write_back
from ._device import Device
from ._dtypes import DType, converted
from ._native import Settings
from ._transfer import contiguous, download, upload
from ._views import taken_apart

# Members of a NumPy batch that have this many elements are streamed one by one. Smaller ones go
# to the device together, up to this many elements at a time.
_STREAMED_MEMBER = 1 << 22
_UPLOADED_BATCH = 1 << 24


def gemm(
    call: Converted,
    sizes: tuple[int, int, int],
    transposed: tuple[bool, bool],
    settings: Settings,
    overwrite: bool,
) -> Any:
    (m, n, k), (a, b, given) = sizes, call.operands.values()
    # An array of another rank counts column by column.
    a, b = (
        x.reshape(shape[::-1], order="F").T if is_transposed else x.reshape(shape, order="F")
        for x, shape, is_transposed in zip((a, b), [(m, k), (k, n)], transposed)
    )
    if given is None:
        c = np.empty((m, n), call.dtype, "F")
    elif overwrite and given.ndim == 2 and _can_write(given, call.dtype, (a, b)):
        c = given
    else:
        c = given.astype(call.dtype, "K" if given.ndim == 2 else "F")
    _stream(call.device, call.dtype, a, b, c.reshape((m, n), order="F"), None, settings)
    return call.given["c"] if c is call.given["c"] or (overwrite and write_back(call.given["c"], c)) else c


def matmul(call: Converted, inputs: DType, shape: list[int], settings: Settings) -> Any:
    a, b, bias, out = call.operands.values()
    c = out if _can_write(out, call.dtype, (a, b, bias)) else np.empty(shape, call.dtype)
    bias = None if bias is None else contiguous(bias, call.dtype)
    matrices = c
    if b.ndim == 1:
        b, matrices = b[:, None], matrices[..., None]
    if a.ndim == 1:
        a, matrices = a[None], matrices[..., None, :]
    _batch(call.device, inputs, a, b, matrices, bias, settings)
    if out is None:
        return c if shape else c[()]
    if c is not out:
        out[...] = c
    return call.given["out"]


def _batch(
    device: Device, inputs: DType, a: Any, b: Any, c: Any, bias: NDArray[Any] | None, settings: Settings
) -> None:
    if c.ndim > 2 and b.ndim == 2 and c.flags.c_contiguous and _rows_are_evenly_spaced(a):
        rows = math.prod(c.shape[:-1])
        a, c = a.reshape(rows, a.shape[-1]), c.reshape(rows, c.shape[-1])
    if c.ndim == 2:
        _stream(device, inputs, a, b, c, bias, settings)
    elif max(math.prod(x.shape[-2:]) for x in (a, b, c)) >= _STREAMED_MEMBER or len(c) == 1:
        for index in range(len(c)):
            left, right = (x[index % len(x)] if x.ndim == c.ndim else x for x in (a, b))
            _batch(device, inputs, left, right, c[index], bias, settings)
    elif max(a.size, b.size, c.size) > _UPLOADED_BATCH and c.size:
        for half in (slice(len(c) // 2), slice(len(c) // 2, None)):
            left, right = (x[half] if x.ndim == c.ndim and len(x) > 1 else x for x in (a, b))
            _batch(device, inputs, left, right, c[half], bias, settings)
    else:
        product = _native.allocate(device, c.shape, c.dtype, False, False)
        added = None if bias is None else upload(device, bias, product.dtype)
        _native.batched(
            device, upload(device, a, inputs), upload(device, b, inputs), product, added, settings
        )
        c[...] = download(product)


def _rows_are_evenly_spaced(batch: NDArray[Any]) -> bool:
    """Whether its members are one matrix without a copy."""
    axes = [(extent, stride) for extent, stride in zip(batch.shape[:-1], batch.strides) if extent > 1]
    return all(outer == extent * stride for (_, outer), (extent, stride) in pairwise(axes))


def _is_addressable(array: NDArray[Any], dtype: DType) -> bool:
    return array.dtype == dtype and not any(stride % dtype.itemsize for stride in array.strides)


def _can_write(array: Any, dtype: DType, inputs: tuple[Any, ...]) -> bool:
    """Whether `_stream` can write a product of `inputs` straight into `array`."""
    return (
        array is not None
        and _is_addressable(array, dtype)
        and array.flags.writeable
        and not taken_apart(array)
        and not any(x is not None and np.may_share_memory(x, array) for x in inputs)
    )


def _stream(
    device: Device,
    inputs: DType,
    a: NDArray[Any],
    b: NDArray[Any],
    c: NDArray[Any],
    bias: NDArray[Any] | None,
    settings: Settings,
) -> None:
    """One product of NumPy matrices, which may be larger than the device's memory."""
    a, b = (x if _is_addressable(x, inputs) else converted(name, x, inputs) for name, x in zip("ab", (a, b)))
    _native.host_gemm(device, (a, b, c), bias, settings)
