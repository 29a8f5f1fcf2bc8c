"""What element-wise operations and norms ask for when an operand is not a device array."""

from numbers import Number
from typing import Any

import numpy as np

from . import _pyopencl
from ._call import as_operand
from ._creation import asarray
from ._dtypes import converted, is_floating
from ._native import DeviceArray, storable
from ._transfer import download, upload

# NumPy 1.24 has it at the top.
AxisError = getattr(np, "exceptions", np).AxisError


def is_convertible(value: object) -> bool:
    return isinstance(value, Number | np.bool_ | np.ndarray | list | tuple | range) or _pyopencl.is_array(
        value
    )


def on_device(value: Any, beside: DeviceArray) -> Any:
    """`value` as a device array, or as one of Python's numbers."""
    if isinstance(value, DeviceArray | int | float | complex):
        return value
    operand = as_operand("value", value, beside.device)
    if isinstance(operand, DeviceArray):
        return operand
    if operand.dtype == object:
        is_complex = any(map(np.iscomplexobj, operand.flat))
        operand = converted("value", operand, np.dtype(complex if is_complex else float))
    dtype = storable("value", operand.dtype)
    if isinstance(value, Number | np.generic):
        return operand.item()
    # A list has no type of its own to keep, and a double cannot stay one on every device.
    is_lost = dtype.name in ("float64", "complex128") and not beside.device.info.has_float64
    if is_floating(beside.dtype) and (is_lost or not isinstance(value, np.ndarray)):
        dtype = np.result_type(beside.dtype, np.complex64) if dtype.kind == "c" else beside.dtype
        operand = converted("value", operand, dtype)
    return upload(beside.device, operand, dtype)


def floats_on_device(name: str, value: Any, beside: DeviceArray | None) -> DeviceArray:
    device = None if beside is None else beside.device
    operand = as_operand(name, value, device)
    if isinstance(value, list | tuple | Number):
        return asarray(operand, np.float64 if beside is None else beside.dtype, device=device)
    if not is_floating(operand.dtype):
        raise TypeError(f"`{name}` is {operand.dtype}, but must be real floating-point")
    return asarray(operand, device=device)


def returned_like(result: DeviceArray, given: Any) -> Any:
    return _pyopencl.export(result) if _pyopencl.is_array(given) else download(result)
