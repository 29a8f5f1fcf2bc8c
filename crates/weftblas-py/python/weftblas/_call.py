"""What the compiled module asks for when an operand is not a device array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _pyopencl
from ._device import Device
from ._dtypes import DType
from ._native import DeviceArray, supported
from ._transfer import download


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
        raise ValueError("`out` is read-only")
    return out.dtype


def write_back(target: Any, value: DeviceArray | NDArray[Any]) -> bool:
    """Stores `value` in `target`, if that is a writable NumPy array of its type."""
    if isinstance(target, np.ndarray) and target.flags.writeable and target.dtype.type is value.dtype.type:
        target[...] = np.asarray(value)
        return True
    return False


def write_part_back(target: Any, start: int, step: int, part: DeviceArray) -> bool:
    """The same for the elements of a vector from `start` on."""
    return isinstance(target, np.ndarray) and write_back(target[start::step][: part.size], part)


def _with_numbers_typed(given: dict[str, Any], dtype: DType | None) -> dict[str, Any]:
    """As in NumPy, Python's own numbers have no precision to lose, and take the call's type."""
    numbers = {name: value for name, value in given.items() if type(value) in (int, float, complex)}
    if dtype is None:
        others = {
            name: as_operand(name, value, None).dtype
            for name, value in given.items()
            if name not in numbers and value is not None
        }
        floating = [supported(name, own) for name, own in others.items() if own.kind not in "biu"]
        dtype = np.result_type(1.0, *floating, *numbers.values())
    return given | {
        name: np.array(value, dtype)
        for name, value in numbers.items()
        if type(value) is not complex or dtype.kind == "c"
    }


class Converted:
    """A call's operands as NumPy or device arrays, with their common type and device.

    `given` maps argument names to what the caller passed. None stands for an absent one.
    """

    def __init__(
        self, given: dict[str, Any], dtype: DType | None, device: Device | None, numbers: bool
    ) -> None:
        self.given = given = _with_numbers_typed(given, dtype) if numbers else given
        present = {
            name: as_operand(name, value, device) for name, value in given.items() if value is not None
        }
        dtypes = {name: operand.dtype for name, operand in present.items()}
        self.dtype = _dtypes.common(dtypes) if dtype is None else dtype
        for name, operand in present.items():
            if isinstance(operand, np.ndarray):
                _dtypes.check_widens(name, operand.dtype, self.dtype)
        devices = [operand.device for operand in present.values() if isinstance(operand, DeviceArray)]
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
