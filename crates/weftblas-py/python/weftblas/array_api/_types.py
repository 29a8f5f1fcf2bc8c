"""Data types, which are NumPy's, and what a device has of them."""

import functools
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._device import Device, DeviceLike, devices
from .._dtypes import DType, is_floating
from .._native import DeviceArray
from ._array import Array, cast, filled, own

Kind: TypeAlias = DType | str | tuple[DType | str, ...]

_STANDARD = [
    np.dtype(name)
    for name in [
        "bool",
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        *("float32", "float64", "complex64", "complex128"),
    ]
]
# By NumPy's letter for a kind.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@functools.lru_cache(16)
def _has_double(device: Device) -> bool:
    return device.info.has_float64


def default_dtype(kind: str, device: Device) -> DType:
    """The widest type of NumPy's `kind` that the device computes in."""
    real, complex_ = ("float64", "complex128") if _has_double(device) else ("float32", "complex64")
    return np.dtype({"b": "bool", "i": "int64", "u": "uint64", "f": real, "c": complex_}[kind])


def chosen(dtype: Any, default: DType) -> DType:
    return default if dtype is None else _native.storable("dtype", dtype)


def _dtype_of(x: Any) -> DType:
    return x.dtype if isinstance(x, DeviceArray | np.ndarray) else _native.storable("dtype", x)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """`x` as `dtype`, converted on the device. Integers wrap, and fractions are cut off."""
    x, dtype = own(x), _native.storable("dtype", dtype)
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeError(f"`x` is complex, and {dtype} would lose its imaginary part; use `real` first")
    result = filled(x.device, x.shape, dtype, x) if copy else cast(x, dtype)
    return result if device is None else result.to_device(device)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Whether the first type promotes to the second."""
    source, target = _dtype_of(from_), _dtype_of(to)
    try:
        return _native.promoted(source, target) == target
    except TypeError:
        return False


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type that an operation on these would have. Python's numbers count only by their kind."""
    numbers = [x for x in arrays_and_dtypes if isinstance(x, int | float | complex)]
    dtypes = [_dtype_of(x) for x in arrays_and_dtypes if not isinstance(x, int | float | complex)]
    if not dtypes:
        raise ValueError("at least one array or data type is needed")
    # With the floating-point types first, integers that have no common type never meet.
    common = functools.reduce(_native.promoted, sorted(dtypes, key=is_floating, reverse=True))
    for number in numbers:
        if isinstance(number, float | complex) and not is_floating(common):
            common = default_dtype("f", Device())
        if isinstance(number, complex):
            common = _native.promoted(common, np.complex64)
        if common.kind == "b" and not isinstance(number, bool):
            common = np.dtype(np.int64)
    return common


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether `dtype` is of `kind`: a type, a name such as "real floating", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return bool(dtype == kind)
    if kind not in _KINDS:
        raise ValueError(f"`kind` is {kind!r}, but must be one of {', '.join(_KINDS)}")
    return ("f" if np.dtype(dtype).name == "bfloat16" else np.dtype(dtype).kind) in _KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | Array, /) -> FloatInfo:
    """The limits of a floating-point type, or of a complex one's parts."""
    dtype = _dtype_of(type)
    info = (sys.modules["ml_dtypes"] if dtype.name == "bfloat16" else np).finfo(dtype)
    limits = (float(limit) for limit in (info.eps, info.max, info.min, info.smallest_normal))
    eps, most, least, smallest_normal = limits
    return FloatInfo(info.bits, eps, most, least, smallest_normal, info.dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """The limits of an integer type."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


class Info:
    """What the namespace and its devices can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> list[Device]:
        return [Device(info) for info in devices()]

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        kinds = {"real floating": "f", "complex floating": "c", "integral": "i", "indexing": "i"}
        return {name: default_dtype(kind, Device(device)) for name, kind in kinds.items()}

    def dtypes(self, *, device: DeviceLike = None, kind: Kind | None = None) -> dict[str, DType]:
        lacking = () if _has_double(Device(device)) else ("float64", "complex128")
        wanted = (dtype for dtype in _STANDARD if kind is None or isdtype(dtype, kind))
        return {dtype.name: dtype for dtype in wanted if dtype.name not in lacking}


def __array_namespace_info__() -> Info:
    """The standard's inspection functions."""
    return Info()
