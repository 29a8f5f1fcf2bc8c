"""Copies between NumPy and the device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._device import Device
from ._dtypes import DType, converted
from ._matmul import matmul
from ._native import DeviceArray
from ._views import taken_apart

# Below this many elements, downloading a slice's gaps is quicker than closing them on the device.
_SMALL_SPAN = 1 << 16


def upload(device: Device, array: NDArray[Any], dtype: DType) -> DeviceArray:
    """A copy of `array` as `dtype`. Its axes keep their order in memory, so nothing is transposed."""
    if repeated := taken_apart(array):
        held = _native.allocate(device, repeated.held.size, dtype, False, False)
        _native.write(contiguous(repeated.held, dtype), held)
        return _native.repeat(held, repeated.offset, repeated.axes)
    order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    turned = array.transpose(order)
    target = _native.allocate(device, turned.shape, dtype, False, False)
    _native.write(contiguous(turned, dtype), target)
    if order == sorted(order):
        return target
    return target.transpose([order.index(axis) for axis in range(array.ndim)])


def contiguous(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """The elements as one aligned run of `dtype`, in C order."""
    flat = np.ascontiguousarray(array, dtype).reshape(-1)
    return flat if flat.flags.aligned else flat.copy()


def download(array: DeviceArray) -> NDArray[Any]:
    size, shape, strides, dtype = array.size, array.shape, array.strides, array.dtype
    if size == 0:
        return np.empty(shape, dtype)
    reaches = [(extent - 1) * stride // dtype.itemsize for extent, stride in zip(shape, strides)]
    lowest, length = sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + 1
    if length > max(2 * size, _SMALL_SPAN) or array._repeats:
        return download(array.copy())
    flat = np.empty(length, dtype)
    _native.read(array, lowest, flat)
    result: NDArray[Any] = np.ndarray(shape, dtype, flat, -lowest * dtype.itemsize, strides)
    is_dense = length == size and lowest == 0 and all(step or n == 1 for n, step in zip(shape, strides))
    return result if is_dense else result.copy("K")


def download_as(array: DeviceArray, dtype: DTypeLike) -> NDArray[Any]:
    values, wanted = download(array), np.dtype(dtype)
    is_ours = wanted.name in ("float16", "bfloat16", "float32", "complex64")
    if is_ours and wanted != values.dtype and (values.dtype.kind != "c" or wanted.kind == "c"):
        return converted("a", values, wanted)
    return np.asarray(values, dtype)


def apply_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """`ndarray @ x` stays on the device. NumPy's other functions work on a download."""
    if ufunc is np.matmul and method == "__call__" and options.keys() <= {"out"}:
        return matmul(*inputs, *options.get("out", ()))
    if any(isinstance(x, DeviceArray) for x in (inputs[:1] if method == "at" else options.get("out", ()))):
        raise TypeError(
            f"`numpy.{ufunc.__name__}` cannot write to a device array; "
            "compute the result in NumPy, and assign it with `array[...] = result`"
        )
    if isinstance(options.get("where"), DeviceArray):
        options["where"] = download(options["where"])
    return getattr(ufunc, method)(
        *(download(x) if isinstance(x, DeviceArray) else x for x in inputs), **options
    )
