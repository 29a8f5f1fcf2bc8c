"""Promotion, conversions that round once and never overflow, and plain numbers."""

import math
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native import supported
from ._views import taken_apart

DType: TypeAlias = np.dtype[Any]


def is_floating(dtype: DType) -> bool:
    """For a type that arrays can hold. bfloat16 has no letter of NumPy's."""
    return dtype.kind not in "biu"


def common(dtypes: dict[str, DType]) -> DType:
    """The type that NumPy would promote these operands to."""
    first, *others = dtypes.values()
    if all(dtype == first for dtype in others):
        return supported(next(iter(dtypes)), first)
    for name, dtype in dtypes.items():
        if dtype.kind not in "biu":
            supported(name, dtype)
    try:
        return supported(next(iter(dtypes)), np.result_type(first, *others))
    except TypeError:
        listed = ", ".join(f"`{name}` is {dtype}" for name, dtype in dtypes.items())
        raise TypeError(
            f"the operands have no common floating-point type: {listed}; convert one with `astype`"
        ) from None


def positive(name: str, value: float) -> float:
    problem = f"`{name}` must be a positive number, not {value!r}"
    try:
        if math.isfinite(value) and value > 0:
            return float(value)
    except TypeError:
        raise TypeError(problem) from None
    except OverflowError:
        raise ValueError(f"`{name}` is too large for float64") from None
    raise ValueError(problem)


def check_widens(name: str, given: DType, wanted: DType) -> None:
    if given != wanted and not np.can_cast(given, wanted, "safe"):
        raise TypeError(
            f"`{name}` is {given}, which the call's {wanted} cannot hold; "
            "convert it with `astype` if you mean to"
        )


def converted(name: str, array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """A copy as `dtype`, of the nearest numbers. A view that repeats elements still does."""
    if array.dtype == object:
        array = _from_objects(name, array)
    if array.dtype.kind not in "biu" and supported(name, array.dtype).kind == "c" != dtype.kind:
        raise TypeError(f"`{name}` is complex, and {dtype} would lose its imaginary part; pass its `.real`")
    repeated = taken_apart(array)
    held = repeated.held if repeated else array
    if np.can_cast(held.dtype, dtype, "safe"):
        copy = held.astype(dtype)
    else:
        with np.errstate(all="ignore"):
            copy = (_rounded_to_odd(held) if dtype.name == "bfloat16" else held).astype(dtype)
            overflowed = np.isinf(copy) & np.isfinite(held)
        # What is held may include elements that the view steps over.
        if overflowed.any() and (not repeated or repeated.over(overflowed).any()):
            raise ValueError(
                f"`{name}` has {held[overflowed][0]}, which is too large for {dtype}; "
                "scale it, or use a wider type"
            )
    return repeated.over(copy) if repeated else copy


def _from_objects(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """Large integers, fractions and decimals as float64, or with complex numbers as complex128."""
    for value in array.flat:
        if not isinstance(value, Number):
            raise TypeError(f"`{name}` must hold numbers, not {value!r}")
    try:
        wide = array.astype(complex if any(map(np.iscomplexobj, array.flat)) else float)
        if (wide == array)[np.isinf(wide)].all():
            return wide
    except OverflowError:
        pass
    raise ValueError(f"`{name}` has a number that is too large for float64; scale it")


def _rounded_to_odd(array: NDArray[Any]) -> NDArray[np.float32]:
    """ml_dtypes rounds to float32 first. That must not make a tie, so it takes the odd neighbour."""
    nearest = array.astype(np.float32)
    bits, is_inexact = nearest.view(np.uint32), (nearest != array) & ~np.isnan(nearest)
    bits -= np.abs(nearest) > np.abs(array, dtype=np.float64)
    bits |= is_inexact
    return nearest
