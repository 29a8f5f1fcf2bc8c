"""DLPack: an OpenCL buffer is shared, and the host's memory is copied."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import Device, DeviceLike
from ._dtypes import DType
from ._native import DeviceArray, Imported
from ._transfer import download, upload

_HOST, _OPENCL = 1, 4
_READ_ONLY, _IS_COPIED = 1, 2
# By DLPack's type code.
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


def _type_of(dtype: DType) -> tuple[int, int]:
    return next(code for code, name in _TYPE_NAMES.items() if dtype.name.startswith(name)), 8 * dtype.itemsize


def _dtype_of(code: int, bits: int) -> DType:
    name = "bool" if (code, bits) == (6, 8) else f"{_TYPE_NAMES.get(code)}{bits}"
    try:
        return _native.storable("x", name)
    except TypeError:
        advice = "; import ml_dtypes for it" if name == "bfloat16" else ""
        raise BufferError(
            f"`x` has DLPack's type {code} of {bits} bits, which is not known{advice}"
        ) from None


def device_of(array: DeviceArray) -> tuple[int, int]:
    index = array.device._index
    return _OPENCL, max(array.device.info.index, 0) if index is None else index


def export(
    array: DeviceArray,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Few consumers know OpenCL, and those that do need our context too, so they must ask for it."""
    if stream is not None:
        raise BufferError("`stream` must be None: the array is ready when `__dlpack__` returns")
    own, host = device_of(array), (_HOST, 0)
    wanted = (own if copy is False else host) if dl_device is None else tuple(dl_device)
    owner: Any
    if wanted == host and copy is not False:
        owner = download(array)
        data, offset, flags = owner.ctypes.data, 0, _IS_COPIED
    elif wanted == own:
        owner = array.copy() if copy else array
        data, _, offset, _ = owner._share()
        flags = _IS_COPIED if copy else 0
        array.device.synchronize()
    else:
        raise BufferError(f"the array is on the device {own}, and can only be copied to the host, {host}")
    size = array.dtype.itemsize
    strides = [stride // size for stride in owner.strides]
    description = (data, offset * size, wanted, _type_of(array.dtype), array.shape, strides, flags)
    return _native.capsule(owner, description, max_version is not None and max_version[0] >= 1)


class _Borrowed:
    """A producer's OpenCL buffer, which it gets back only when our work on it is done."""

    def __init__(self, tensor: Imported, device: Device) -> None:
        self.tensor, self.device, self.int_ptr = tensor, device, tensor.description[0]

    def __del__(self) -> None:
        self.device.synchronize()


def _take(x: Any, **options: Any) -> Imported:
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = x.__dlpack__()
    return Imported(capsule)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> DeviceArray:
    """A device array of any type from an array that has `__dlpack__`.

    An OpenCL buffer is shared, unless `copy` is true. It must be in `device`'s context, so for
    another library's buffer pass its PyOpenCL queue. Anything else is copied through the host.
    """
    if isinstance(x, DeviceArray):
        target = x.device if device is None else Device(device)
        if target._handles == x.device._handles:
            return DeviceArray(x).copy() if copy else DeviceArray(x)
        where = (_HOST, 0)
    else:
        target, where = Device(device), tuple(x.__dlpack_device__())
    if where[0] != _OPENCL and copy is False:
        raise BufferError("`x` is not in the device's memory, so `copy` cannot be False")
    tensor = _take(x, dl_device=where if where[0] == _OPENCL else (_HOST, 0))
    data, offset, (kind, _), code, shape, strides, flags = tensor.description
    dtype = _dtype_of(*code)
    if 0 in shape:
        return _native.allocate(target, shape, dtype, False, False)
    if strides is None:
        strides = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    if kind == _HOST and copy is not False:
        return upload(target, _in_host_memory(data + offset, shape, strides, dtype), dtype)
    if kind != _OPENCL or offset % dtype.itemsize:
        raise BufferError(f"`x` is on a device of DLPack's kind {kind}, in a way that cannot be read")
    if flags & _READ_ONLY and copy is False:
        raise BufferError("`x` is read-only, so `copy` cannot be False")
    axes = list(zip(shape, strides))
    view = _native.foreign(target, dtype, _Borrowed(tensor, target), offset // dtype.itemsize, axes)
    _native.check_usable(view)
    return view.copy() if copy or flags & _READ_ONLY else view


def _in_host_memory(address: int, shape: Sequence[int], strides: Sequence[int], dtype: DType) -> NDArray[Any]:
    steps = [stride * dtype.itemsize for stride in strides]
    reaches = [(extent - 1) * step for extent, step in zip(shape, steps)]
    lowest = sum(reach for reach in reaches if reach < 0)
    memory = (ctypes.c_char * (sum(map(abs, reaches)) + dtype.itemsize)).from_address(address + lowest)
    return np.ndarray(shape, dtype, memoryview(memory), -lowest, steps)
