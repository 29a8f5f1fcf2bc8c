"""Making device arrays."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from ._call import as_operand
from ._device import Device, DeviceLike
from ._dtypes import converted
from ._native import DeviceArray, allocate, creatable
from ._transfer import download, upload


def asarray(a: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> DeviceArray:
    """`a` as a device array. One that is there already, PyOpenCL's too, is not copied.

    `dtype` converts on the host, to the nearest numbers. One that is too large for it is an error.
    """
    chosen = None if device is None else Device(device)
    operand = as_operand("a", a, chosen)
    wanted = creatable("a", operand.dtype) if dtype is None else creatable("dtype", dtype)
    if isinstance(operand, DeviceArray):
        chosen = chosen or operand.device
        if wanted == operand.dtype and chosen._handles == operand.device._handles:
            return operand
        operand = download(operand)
    if operand.dtype != wanted:
        operand = converted("a", operand, wanted)
    return upload(Device(chosen), operand, wanted)


def empty(
    shape: int | Sequence[int],
    dtype: DTypeLike = np.float64,
    order: Literal["C", "F"] = "C",
    *,
    device: DeviceLike = None,
) -> DeviceArray:
    """A device array with undefined contents."""
    return allocate(Device(device), shape, creatable("dtype", dtype), _is_fortran(order), False)


def zeros(
    shape: int | Sequence[int],
    dtype: DTypeLike = np.float64,
    order: Literal["C", "F"] = "C",
    *,
    device: DeviceLike = None,
) -> DeviceArray:
    """A device array of zeros."""
    return allocate(Device(device), shape, creatable("dtype", dtype), _is_fortran(order), True)


def _is_fortran(order: str) -> bool:
    if order not in ("C", "F"):
        raise ValueError(f'`order` must be "C" or "F", not {order!r}')
    return order == "F"
