"""The namespace's array, and what its functions are built from."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._call import as_operand
from .._device import Device, DeviceLike
from .._dtypes import DType
from .._native import DeviceArray, apply
from .._operands import AxisError, is_convertible
from .._transfer import upload

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

Axes: TypeAlias = int | Sequence[int] | None
Number: TypeAlias = bool | int | float | complex


def _operator(name: str, is_reflected: bool = False) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any, /) -> Array:
        if not isinstance(other, (DeviceArray, int, float)) and not is_convertible(other):
            return NotImplemented  # type: ignore[no-any-return]
        return apply(Array, name, other, self) if is_reflected else apply(Array, name, self, other)

    return method


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """The plain, the reflected and the in-place one."""

    def in_place(self: Array, other: Any, /) -> Array:
        _native.apply_in_place(name, self, other)
        return self

    return _operator(name), _operator(name, True), in_place


class Array(DeviceArray):
    """A `DeviceArray` that follows the array API standard. It may also hold integers or booleans.

    Comparisons stay on the device, and NumPy's ufuncs refuse it where they would download it.
    """

    __slots__ = ()
    __module__ = "weftblas.array_api"
    __array_ufunc__ = None  # type: ignore[assignment]

    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")

    def __invert__(self) -> Array:
        return apply(Array, "bitwise_invert", self)

    def __matmul__(self, other: Any, /) -> Array:
        return _products.matmul(self, other)

    def __rmatmul__(self, other: Any, /) -> Array:
        return _products.matmul(other, self)

    def __imatmul__(self, other: Any, /) -> Array:  # noqa: PYI034
        product = self @ other
        if product.shape != self.shape:
            raise ValueError(f"the product has the shape {product.shape}, but the target has {self.shape}")
        if product.dtype != self.dtype:
            raise TypeError(f"the product is {product.dtype}, but the target is {self.dtype}")
        _native.convert(self, product)
        return self

    def __getitem__(self, key: Any, /) -> Array:
        return DeviceArray.__getitem__(self, key) if _is_basic(key) else _indexing.get(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if _is_basic(key):
            _indexing.assign(DeviceArray.__getitem__(self, key), value)
        else:
            _indexing.put(self, key, value)

    def __int__(self) -> int:
        return int(np.asarray(self).item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only an integer array with no axes can serve as an index")
        return int(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in VERSIONS:
            raise ValueError(f"`api_version` is {api_version!r}, but must be one of {', '.join(VERSIONS)}")
        return sys.modules["weftblas.array_api"]

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """The array on `device`. It is copied through the host, unless it is there already."""
        if stream is not None:
            raise ValueError("`stream` must be None")
        target = Device(device)
        if target._handles == self.device._handles:
            return self
        return Array(upload(target, np.asarray(self), self.dtype))

    def __repr__(self) -> str:
        return super().__repr__().replace("DeviceArray", "array_api.Array", 1)


_BASIC = frozenset([int, slice, type(None), type(...)])


def _is_basic(key: Any) -> bool:
    return _BASIC.issuperset(map(type, key)) if type(key) is tuple else type(key) in _BASIC


def own(x: Any, device: Device | None = None) -> Array:
    """`x` as an array of the namespace. One that is on no device is uploaded to `device`."""
    if type(x) is Array:
        return x
    operand = as_operand("x", x, device)
    if not isinstance(operand, DeviceArray):
        operand = upload(Device(device), operand, _native.storable("x", operand.dtype))
    return Array(operand)


def together(*arrays: Any) -> list[Array]:
    """Likewise, on the device of the first that has one."""
    device = next((x.device for x in arrays if isinstance(x, DeviceArray)), None)
    return [own(x, device) for x in arrays]


def new(device: Device, shape: int | Sequence[int], dtype: Any) -> Array:
    """An array with undefined contents."""
    return Array(_native.allocate(device, shape, dtype, False, False))


def filled(device: Device, shape: int | Sequence[int], dtype: Any, value: Number | DeviceArray) -> Array:
    result = new(device, shape, dtype)
    _native.convert(result, value)
    return result


def cast(x: Array, dtype: DType) -> Array:
    """`x` itself, if it has that type."""
    return x if x.dtype == dtype else filled(x.device, x.shape, dtype, x)


def positions(device: Device, shape: int | Sequence[int], dtype: Any = np.int64) -> Array:
    """0, 1, 2 and so on, row by row."""
    result = new(device, shape, dtype)
    _native.positions(result)
    return result


def axes_of(x: Array) -> list[tuple[int, int]]:
    """Each axis's extent, and its stride in elements."""
    size = x.dtype.itemsize
    return [(extent, stride // size) for extent, stride in zip(x.shape, x.strides)]


def restrided(x: Array, axes: Iterable[tuple[int, int]], shift: int = 0) -> Array:
    return Array(_native.restrided(x, shift, list(axes)))


def along(x: Array, axis: int, key: int | slice) -> Array:
    return x[(slice(None),) * axis + (key,)]


def axis_in(axis: int, ndim: int) -> int:
    """Counted from the start."""
    if not -ndim <= operator.index(axis) < ndim:
        raise AxisError(axis, ndim)
    return operator.index(axis) % ndim


def axes_in(axes: Axes, ndim: int) -> list[int]:
    """Likewise. None is all of them."""
    if axes is None:
        return list(range(ndim))
    found = [axis_in(axis, ndim) for axis in (axes if isinstance(axes, Sequence) else [axes])]
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one twice")
    return found


# They are built from the above, and the array's methods from them.
from . import _indexing, _products
