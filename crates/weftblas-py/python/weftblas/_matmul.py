"""NumPy's `matmul`, with a fused bias and activation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._device import DeviceLike
from ._native import DeviceArray

if TYPE_CHECKING:
    from typing_extensions import Unpack

Activation: TypeAlias = Literal["relu", "gelu"]


class _Options(TypedDict, total=False):
    dtype: DTypeLike | None
    bias: Any
    activation: Activation | None
    row_scales: Any
    column_scales: Any
    allow_tf32: bool
    emulate_f64: bool
    device: DeviceLike


@overload
def matmul(
    a: DeviceArray, b: Any, out: DeviceArray | None = None, **options: Unpack[_Options]
) -> DeviceArray: ...
@overload
def matmul(
    a: Any, b: DeviceArray, out: DeviceArray | None = None, **options: Unpack[_Options]
) -> DeviceArray: ...
@overload
def matmul(
    a: NDArray[Any], b: NDArray[Any], out: NDArray[Any] | None = None, **options: Unpack[_Options]
) -> NDArray[Any]: ...
@overload
def matmul(a: Any, b: Any, out: Any = None, **options: Unpack[_Options]) -> Any: ...
def matmul(
    a: Any,
    b: Any,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    bias: Any = None,
    activation: Activation | None = None,
    row_scales: Any = None,
    column_scales: Any = None,
    allow_tf32: bool = False,
    emulate_f64: bool = False,
    device: DeviceLike = None,
) -> Any:
    """`activation(a @ b + bias)` in one pass, with NumPy's rules for vectors and batches.

    `bias` has an element for each column. `dtype=float32` keeps the sums of 16-bit inputs
    unrounded. `allow_tf32` lets matrix units cut float32 inputs to 10 fraction bits.
    `emulate_f64` makes a float64 product of int8 ones, within the same error bound.

    int8 operands need a `dtype`, an `out` or scales. Their sums are exact in int32, and wrap round as
    NumPy's do if they overflow. For a float32 or 16-bit result, those sums are multiplied by
    `row_scales` and `column_scales`. With no scales, NumPy operands are converted to such a type first.
    """
    if row_scales is None and column_scales is None:
        try:
            return _native.matmul(a, b, out, bias, activation, (allow_tf32, emulate_f64), (dtype, device))
        except TypeError:
            # Asked only now, since floating-point calls would pay for it.
            if (dtype is None and out is None) or any(getattr(x, "dtype", None) != np.int8 for x in (a, b)):
                raise
    from ._bytes import multiply

    return multiply(a, b, out, dtype, (bias, row_scales, column_scales), activation, device)
