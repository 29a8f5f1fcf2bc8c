"""What the compiled module asks for when an operand is not a device array."""

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _pyopencl
from ._device import Device
from ._dtypes import DType
from ._native import DeviceArray, supported
from ._transfer import download
from ._views import taken_apart

_UNTYPED = (list, tuple, range, Number)


def as_operand(name: str, value: Any, device: Device | None) -> DeviceArray | NDArray[Any]:
    if type(value) is np.ndarray or isinstance(value, DeviceArray):
        return value
    if _pyopencl.is_array(value):
        return _pyopencl.wrap(name, value, device)
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"`{name}` is a masked array, whose mask would be lost; use its `filled`")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"`{name}` is not an array: {error}") from None


def dtype_of_out(out: Any) -> Any:
    if not (isinstance(out, np.ndarray) or _pyopencl.is_array(out)):
        raise TypeError(f"`out` must be an array, not {type(out).__name__}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("`out` is read-only; pass a copy of it, or leave it out")
    if isinstance(out, np.ndarray) and taken_apart(out):
        raise ValueError("`out` is a view whose elements overlap; pass a copy of it, or leave it out")
    return out.dtype


def _takes(target: Any, dtype: DType) -> bool:
    return isinstance(target, np.ndarray) and target.flags.writeable and target.dtype.type is dtype.type


def write_back(target: Any, value: DeviceArray | NDArray[Any]) -> bool:
    """Stores `value` in `target`, if that is a writable NumPy array of its type."""
    if _takes(target, value.dtype):
        target[...] = np.asarray(value)
        return True
    return False


def write_part_back(target: Any, start: int, step: int, part: DeviceArray) -> bool:
    """The same for some elements of a vector, from `start` on. A matrix counts column by column."""
    if not _takes(target, part.dtype):
        return False
    stop = start + step * part.size
    elements = (
        target.T.reshape(-1) if target.flags.f_contiguous else target if target.ndim == 1 else target.T.flat
    )
    elements[start : stop if stop >= 0 else None : step] = download(part)
    return True


def only_element(value: Any) -> Any:
    """The element of a list or array that has just one, or else None."""
    if isinstance(value, list | tuple) and len(value) == 1:
        return value[0]
    return value.item() if type(value) is np.ndarray and value.size == 1 else None


def _type_of_numbers(given: dict[str, Any], present: dict[str, Any]) -> DType:
    """As in NumPy, Python's own numbers take the type of the other operands."""
    numbers = {name: value for name, value in given.items() if type(value) in (int, float, complex)}
    floating = [
        supported(name, operand.dtype)
        for name, operand in present.items()
        if name not in numbers and operand.dtype.kind not in "biu"
    ]
    return np.result_type(1.0, *floating, *(1j for value in numbers.values() if type(value) is complex))


class Converted:
    """A call's operands as NumPy or device arrays, with their common type and device.

    `given` maps argument names to what the caller passed. None stands for an absent one.
    """

    def __init__(
        self, given: dict[str, Any], dtype: DType | None, device: Device | None, numbers: bool
    ) -> None:
        self.given = given
        present = {
            name: as_operand(name, value, device) for name, value in given.items() if value is not None
        }
        resident = {name: x for name, x in present.items() if isinstance(x, DeviceArray)}
        for name, array in resident.items():
            supported(name, array.dtype)
        if dtype is None and numbers:
            dtype = _type_of_numbers(given, present)
        # Lists and numbers have no type of their own to lose, so they take one that the call fixes.
        untyped = [name for name in present if isinstance(given[name], _UNTYPED)]
        if untyped and (dtype is not None or resident):
            typed = {name: x.dtype for name, x in present.items() if name not in untyped}
            dtype = _dtypes.common(typed) if dtype is None else dtype
            present |= {name: _dtypes.converted(name, np.asarray(present[name]), dtype) for name in untyped}
        dtypes = {name: operand.dtype for name, operand in present.items()}
        self.dtype = _dtypes.common(dtypes) if dtype is None else dtype
        for name, operand in present.items():
            if isinstance(operand, np.ndarray):
                _dtypes.check_widens(name, operand.dtype, self.dtype)
        devices = [operand.device for operand in resident.values()]
        self.device = device or (devices[0] if devices else Device())
        self.on_host = not devices
        self.operands: dict[str, Any] = dict.fromkeys(given) | present

    def result(self, array: DeviceArray, target: Any) -> Any:
        """What to return for `array`, which is the new value of the operand `target` if there is one.

        That is a device array if an operand is one, else PyOpenCL's if an operand is, else NumPy's.
        """
        if _pyopencl.is_array(target):
            return _pyopencl.note_written(target, array)
        if write_back(target, array):
            return target
        if self.on_host:
            return download(array)
        if any(isinstance(value, DeviceArray) for value in self.given.values()):
            return array
        return _pyopencl.export(array)
