"""Promotion, the rule that nothing is narrowed, and plain numbers."""

import math
from typing import Any, TypeAlias

import numpy as np

from ._native import supported

DType: TypeAlias = np.dtype[Any]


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
        raise TypeError(f"the operands have no common floating-point type: {listed}") from None


def positive(name: str, value: float) -> float:
    problem = f"`{name}` must be a positive number, not {value!r}"
    try:
        if math.isfinite(value) and value > 0:
            return float(value)
    except TypeError:
        raise TypeError(problem) from None
    raise ValueError(problem)


def check_widens(name: str, given: DType, wanted: DType) -> None:
    if given != wanted and not np.can_cast(given, wanted, "safe"):
        raise TypeError(
            f"`{name}` is {given}, which the call's {wanted} cannot hold; "
            "convert it with `astype` if you mean to"
        )
