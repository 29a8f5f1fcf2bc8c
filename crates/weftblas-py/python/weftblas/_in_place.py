"""The in-place operators of device arrays, which NumPy computes on a download."""

from typing import Any

import numpy as np

from ._call import as_operand
from ._dtypes import converted
from ._native import DeviceArray
from ._transfer import download


def update(array: DeviceArray, ufunc: str, value: Any) -> None:
    """`array[...] = ufunc(array, value)`, rounded once to the array's type."""
    operand = np.asarray(as_operand("value", value, array.device))
    if type(value) in (int, float, complex) or operand.dtype == object:
        operand = converted("value", operand, array.dtype)
    elif operand.dtype.kind not in "biu":
        # Only to refuse what the array's type cannot hold.
        converted("value", operand, array.dtype)
    extents = zip(operand.shape[::-1], array.shape[::-1])
    if operand.ndim > array.ndim or any(own not in (1, wanted) for own, wanted in extents):
        raise ValueError(
            f"`value` has the shape {operand.shape}, which does not broadcast to the target's {array.shape}"
        )
    result = np.asarray(getattr(np, ufunc)(download(array), operand))
    array[...] = result if result.dtype == array.dtype else converted("result", result, array.dtype)
