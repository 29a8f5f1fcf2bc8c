"""Reductions, cumulative sums and differences. Each returns an array, and none waits for the device."""

import operator

from .. import _native
from .._dtypes import DType, is_floating
from .._native import fold
from ._array import Array, Axes, along, axis_in, new, own
from ._manipulation import concat
from ._types import astype, chosen, default_dtype


def _terms(x: Array, dtype: DType | None) -> Array:
    """`x` as it is to be summed in `dtype`. Integers wrap alike whether they are narrowed first or last."""
    x, wanted = own(x), chosen(dtype, own(x).dtype)
    if x.dtype == wanted or (wanted.kind in "iu" and x.dtype.kind in "biu"):
        return x
    # Halves are summed in float32 in any case.
    return x if x.dtype.itemsize == 2 and is_floating(x.dtype) and wanted == "float32" else astype(x, wanted)


def sum(x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    """The sum. By default that of integers has 64 bits."""
    return fold(Array, "sum", own(x) if dtype is None else _terms(x, dtype), axis, keepdims, dtype, 0)


def prod(x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    """The product, likewise."""
    return fold(Array, "prod", _terms(x, dtype), axis, keepdims, dtype, 0)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The mean."""
    return fold(Array, "mean", own(x), axis, keepdims, None, 0)


def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The variance. It is divided by the number of elements less `correction`."""
    return fold(Array, "var", own(x), axis, keepdims, None, correction)


def std(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The square root of the variance."""
    return fold(Array, "std", own(x), axis, keepdims, None, correction)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The greatest element, or NaN if there is one."""
    return fold(Array, "max", own(x), axis, keepdims, None, 0)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least element, or NaN if there is one."""
    return fold(Array, "min", own(x), axis, keepdims, None, 0)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The first position of `max`. With no axis, it is counted row by row."""
    return fold(Array, "argmax", own(x), axis, keepdims, None, 0)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The first position of `min`, likewise."""
    return fold(Array, "argmin", own(x), axis, keepdims, None, 0)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether any element is not zero."""
    return fold(Array, "any", own(x), axis, keepdims, None, 0)


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return fold(Array, "all", own(x), axis, keepdims, None, 0)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The number of elements that are not zero."""
    return fold(Array, "count_nonzero", own(x), axis, keepdims, None, 0)


def _cumulative(name: str, x: Array, axis: int | None, dtype: DType | None, include_initial: bool) -> Array:
    x = _terms(x, dtype)
    if axis is None and x.ndim > 1:
        raise ValueError(f"`x` has {x.ndim} axes, so `axis` must be given")
    x = x if x.ndim else x[None]
    axis = axis_in(axis or 0, x.ndim)
    usual = x.dtype if is_floating(x.dtype) else default_dtype("u" if x.dtype.kind == "u" else "i", x.device)
    shape = [extent + bool(include_initial and own == axis) for own, extent in enumerate(x.shape)]
    result = new(x.device, shape, chosen(dtype, usual))
    if include_initial:
        _native.convert(along(result, axis, 0), name == "prod")
    _native.scan(name, x, axis, along(result, axis, slice(bool(include_initial), None)))
    return result


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    """The sum of the elements up to each one along `axis`."""
    return _cumulative("sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    """The product of the elements up to each one along `axis`."""
    return _cumulative("prod", x, axis, dtype, include_initial)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    """The differences between neighbours along `axis`, taken `n` times."""
    x = own(x)
    axis = axis_in(axis, x.ndim)
    if operator.index(n) < 0:
        raise ValueError(f"`n` is {n}, but must not be negative")
    if prepend is not None or append is not None:
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    for _ in zip(range(n), range(x.shape[axis])):
        later, earlier = along(x, axis, slice(1, None)), along(x, axis, slice(-1))
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x
