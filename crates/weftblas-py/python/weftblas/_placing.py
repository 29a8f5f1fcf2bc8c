"""Where a product that is put together in Python runs, and the form that its results take."""

from typing import Any

import numpy as np

from . import _pyopencl
from ._call import as_operand, dtype_of_out
from ._device import Device, DeviceLike
from ._dtypes import DType
from ._native import DeviceArray, allocate, convert, memory_of, shares_memory
from ._transfer import download, upload


class Placing:
    """Operands as NumPy or device arrays, by name, and the device that they meet on."""

    def __init__(self, given: dict[str, Any], device: DeviceLike) -> None:
        chosen = None if device is None else Device(device)
        self.given = {name: value for name, value in given.items() if value is not None}
        self.operands = {name: as_operand(name, value, chosen) for name, value in self.given.items()}
        resident = [x.device for x in self.operands.values() if isinstance(x, DeviceArray)]
        self.device = chosen or (resident[0] if resident else Device())
        self.on_host = not resident
        self._read: set[int] = set()
        self.is_ours = any(isinstance(value, DeviceArray) for value in self.given.values())

    def input(self, name: str, dtype: DType) -> DeviceArray:
        operand = self.operands[name]
        if not isinstance(operand, DeviceArray):
            return upload(self.device, operand, dtype)
        if operand.dtype != dtype:
            raise TypeError(
                f"`{name}` is {operand.dtype}, but must be {dtype}; device arrays are not converted"
            )
        self._read.add(memory_of(operand))
        return operand

    def output_type(self, name: str, dtype: DType | None) -> DType | None:
        """That of the output `name` if there is one, which `dtype` must not contradict."""
        if name not in self.given:
            return dtype
        out = self.given[name]
        own: DType = out.dtype if isinstance(out, DeviceArray) else dtype_of_out(out)
        if dtype is not None and own != dtype:
            raise TypeError(
                f"`{name}` is {own}, but `dtype` is {dtype}; leave `dtype` out, or make them agree"
            )
        return own

    def target(self, name: str, shape: tuple[int, ...]) -> DeviceArray | None:
        """The output `name`, if a product of the inputs that were taken can be written straight into it."""
        out = self.operands.get(name)
        if out is not None and out.shape != shape:
            raise ValueError(f"`{name}` has the shape {out.shape}, but must have {shape}")
        return out if isinstance(out, DeviceArray) and memory_of(out) not in self._read else None

    def new(self, shape: tuple[int, ...], dtype: DType) -> DeviceArray:
        return allocate(self.device, shape, dtype, False, False)

    def result(self, name: str, array: DeviceArray) -> Any:
        """What to return for `array`, which is the new value of the output `name` if there is one."""
        out = self.operands.get(name)
        if out is None:
            return download(array)[()] if self.on_host else array if self.is_ours else _pyopencl.export(array)
        if isinstance(out, np.ndarray):
            out[...] = download(array)
        elif not shares_memory(out, array):
            convert(out, array)
        given = self.given[name]
        return (
            _pyopencl.note_written(given, out)
            if _pyopencl.is_array(given) and isinstance(out, DeviceArray)
            else given
        )
