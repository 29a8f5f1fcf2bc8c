"""NumPy's `matmul`, with a fused bias and activation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload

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
    allow_tf32: bool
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
    allow_tf32: bool = False,
    device: DeviceLike = None,
) -> Any:
    """`activation(a @ b + bias)` in one pass, with NumPy's rules for vectors and batches.

    `bias` has an element for each column. `dtype=float32` keeps the sums of 16-bit inputs
    unrounded. `allow_tf32` lets matrix units cut float32 inputs to 10 fraction bits.
    """
    return _native.matmul(a, b, out, bias, activation, allow_tf32, (dtype, device))
