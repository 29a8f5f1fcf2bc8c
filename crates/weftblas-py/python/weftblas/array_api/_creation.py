"""Making arrays."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _dlpack, _native
from .._call import as_operand
from .._device import Device, DeviceLike
from .._dtypes import DType, converted, is_floating
from .._native import DeviceArray, apply
from .._transfer import upload
from ._array import Array, Number, cast, filled, new, own, positions, together
from ._manipulation import stack
from ._types import astype, chosen, default_dtype


def _holds_device_arrays(obj: Any) -> bool:
    """Whether the first entry of nested lists is one."""
    while isinstance(obj, list | tuple) and obj:
        obj = obj[0]
    return isinstance(obj, DeviceArray)


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """`obj` on a device. A device array or a PyOpenCL array is copied only if that is needed."""
    target, is_list = None if device is None else Device(device), isinstance(obj, list | tuple)
    if is_list and copy is not False and _holds_device_arrays(obj):
        obj, copy = stack([asarray(entry, dtype=dtype, device=device) for entry in obj]), None
    operand = None if is_list and copy is False else as_operand("obj", obj, target)
    if isinstance(operand, DeviceArray):
        x = own(operand)
        wanted, moves = chosen(dtype, x.dtype), target is not None and target._handles != x.device._handles
        if copy is not False or not (moves or wanted != x.dtype):
            return astype(x, wanted, copy=bool(copy), device=target)
    if copy is False or not isinstance(operand, np.ndarray):
        raise ValueError("`obj` must be copied to get this device and type, but `copy` is False")
    target, is_typed = Device(target), hasattr(obj, "dtype") or isinstance(obj, memoryview)
    if dtype is not None:
        wanted = _native.storable("dtype", dtype)
    elif not is_typed and operand.dtype.kind in "fc":
        is_pythons = operand.dtype.name in ("float64", "complex128")
        wanted = default_dtype(operand.dtype.kind, target) if is_pythons else operand.dtype
    else:
        wanted = _native.storable("obj", operand.dtype)
    if is_floating(wanted) and operand.dtype != wanted:
        operand = converted("obj", operand, wanted)
    elif operand.dtype.kind == "c" and wanted.kind in "iu":
        raise TypeError(f"`obj` is complex, and {wanted} would lose its imaginary part")
    elif not is_typed and operand.dtype != wanted:
        # From the numbers themselves, so that none is rounded on the way and one too large is an error.
        operand = np.asarray(obj, wanted)
    return Array(upload(target, operand, wanted))


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array from one that has `__dlpack__`. An OpenCL buffer is shared, and anything else is copied."""
    return Array(_dlpack.from_dlpack(x, device=device, copy=copy))


def empty(shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array with undefined contents."""
    target = Device(device)
    return new(target, shape, chosen(dtype, default_dtype("f", target)))


def full(
    shape: int | Sequence[int], fill_value: Number, *, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    """An array of one number. By default it has the widest type of that number's kind."""
    if isinstance(fill_value, DeviceArray):
        device, dtype = fill_value.device if device is None else device, chosen(dtype, fill_value.dtype)
    elif dtype is None:
        kind = "i" if type(fill_value) is int else np.asarray(fill_value).dtype.kind
        dtype = default_dtype(kind if kind in "biuc" else "f", Device(device))
    result = empty(shape, dtype=dtype, device=device)
    result[...] = fill_value
    return result


def zeros(shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array of zeros."""
    return full(shape, 0.0 if dtype is None else False, dtype=dtype, device=device)


def ones(shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array of ones."""
    return full(shape, 1.0 if dtype is None else True, dtype=dtype, device=device)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """An array with undefined contents, and by default the shape, type and device of `x`."""
    x = own(x)
    return new(x.device if device is None else Device(device), x.shape, chosen(dtype, x.dtype))


def full_like(
    x: Array, /, fill_value: Number, *, dtype: DType | None = None, device: DeviceLike = None
) -> Array:
    """Likewise, of one number."""
    result = empty_like(x, dtype=dtype, device=device)
    result[...] = fill_value
    return result


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """Likewise, of zeros."""
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike = None) -> Array:
    """Likewise, of ones."""
    return full_like(x, True, dtype=dtype, device=device)


def _python_number(number: Any) -> Any:
    return np.asarray(number).item() if isinstance(number, DeviceArray | np.generic) else number


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """The numbers from `start` up to `stop`, or from 0 up to `start`, which is left out."""
    first, end, gap = map(_python_number, (0, start, step) if stop is None else (start, stop, step))
    if gap == 0:
        raise ZeroDivisionError("`step` is 0")
    target, is_whole = Device(device), all(isinstance(number, int) for number in (first, end, gap))
    count = max(0, -((first - end) // gap) if is_whole else math.ceil((end - first) / gap))
    wanted = chosen(dtype, default_dtype("i" if is_whole else "f", target))
    if first == 0 and gap == 1 and (is_floating(wanted) or count <= 128):
        return positions(target, count, wanted)
    if is_floating(wanted) or not is_whole:
        return cast(positions(target, count, default_dtype("f", target)) * gap + first, wanted)
    limits = np.iinfo(wanted)
    if count and not all(limits.min <= number <= limits.max for number in (first, first + (count - 1) * gap)):
        raise OverflowError(f"the numbers from {first} to {end} are out of bounds for {wanted}")
    # Modulo 2**64, which gives the right bits for every integer type.
    return cast(positions(target, count, np.uint64) * (gap % 2**64) + first % 2**64, wanted)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`."""
    first, last, target = _python_number(start), _python_number(stop), Device(device)
    exact = default_dtype("c" if isinstance(first + last, complex) else "f", target)
    gaps = max(num - bool(endpoint), 1)
    result = positions(target, num, exact)
    if abs(last - first) < math.inf:
        result = result * ((last - first) / gaps) + first
    else:
        result = result * (last / gaps) + (gaps - result) * (first / gaps)
    result[:1] = first
    if endpoint and num > 1:
        result[-1] = last
    return astype(result, chosen(dtype, exact), copy=False)


def _diagonal_numbers(device: Device, rows: int, columns: int, k: int) -> tuple[Array, Array]:
    """A row and a column that are equal on the `k`th diagonal. The row is greater above it."""
    shift = min(max(operator.index(k), -rows - 1), columns + 1)
    return positions(device, columns), positions(device, (rows, 1)) + shift


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike = None,
) -> Array:
    """A matrix with ones on its `k`th diagonal, and zeros elsewhere."""
    target = Device(device)
    row, column = _diagonal_numbers(target, n_rows, n_rows if n_cols is None else n_cols, k)
    return cast(row == column, chosen(dtype, default_dtype("f", target)))


def _triangle(x: Array, k: int, comparison: str) -> Array:
    if x.ndim < 2:
        raise ValueError(f"`x` has the shape {x.shape}, but needs at least two axes")
    is_kept = apply(Array, comparison, *_diagonal_numbers(x.device, x.shape[-2], x.shape[-1], k))
    return apply(Array, "where", is_kept, x, False)


def tril(x: Array, /, *, k: int = 0) -> Array:
    """A copy with zeros above the `k`th diagonal of each matrix."""
    return _triangle(own(x), k, "less_equal")


def triu(x: Array, /, *, k: int = 0) -> Array:
    """A copy with zeros below the `k`th diagonal of each matrix."""
    return _triangle(own(x), k, "greater_equal")


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> list[Array]:
    """The coordinates of each point of a grid, from those along its axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'`indexing` must be "xy" or "ij", not {indexing!r}')
    vectors, order = together(*arrays), list(range(len(arrays)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    shape = [vectors[place].size for place in order]
    spread = (x.reshape([x.size if own == place else 1 for own in order]) for place, x in enumerate(vectors))
    return [filled(x.device, shape, x.dtype, x) for x in spread]
