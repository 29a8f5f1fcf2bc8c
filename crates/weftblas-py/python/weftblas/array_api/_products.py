"""Products of matrices and tensors."""

import math
from collections.abc import Sequence

from .. import _native
from .._dtypes import is_floating
from .._native import DeviceArray, apply
from ._array import Array, axes_in, axis_in, cast, filled, own, together
from ._manipulation import common_shape, moveaxis

# The products of integers that are held at a time, before they are summed.
_MOST_TERMS = 1 << 24


def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product, with NumPy's rules for vectors and batches."""
    if type(x1) is not Array or type(x2) is not Array:
        x1, x2 = together(x1, x2)
    dtype = x1.dtype
    if x2.dtype is not dtype:
        dtype = _native.promoted(dtype, x2.dtype)
        x1, x2 = cast(x1, dtype), cast(x2, dtype)
    if is_floating(dtype):
        return Array(DeviceArray.__matmul__(x1, x2))
    if not (x1.ndim and x2.ndim) or x1.shape[-1] != x2.shape[max(-2, -x2.ndim)]:
        raise ValueError(f"the shapes {x1.shape} and {x2.shape} do not make a product")
    # Both end in the axis of the sum, and broadcast to the result's others.
    left = x1[..., None, :] if x2.ndim > 1 and x1.ndim > 1 else x1
    right = x2 if x2.ndim == 1 else x2.mT[..., None, :, :] if x1.ndim > 1 else x2.mT
    result = filled(x1.device, common_shape(left.shape[:-1], right.shape[:-1]), dtype, False)
    step = max(_MOST_TERMS // max(result.size, 1), 1)
    for start in range(0, x1.shape[-1], step):
        terms = left[..., start : start + step] * right[..., start : start + step]
        result += _native.fold(Array, "sum", terms, -1, False, dtype, 0)
    return result


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return own(x).mT


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """Sums of products over these axes of each, or over the last so many of `x1` and the first of `x2`."""
    x1, x2 = together(x1, x2)
    given = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    ours, theirs = axes_in(given[0], x1.ndim), axes_in(given[1], x2.ndim)
    summed = [x1.shape[axis] for axis in ours]
    if summed != [x2.shape[axis] for axis in theirs] or (isinstance(axes, int) and axes < 0):
        raise ValueError(f"the shapes {x1.shape} and {x2.shape} do not agree along the axes {axes}")
    left, right = moveaxis(x1, ours, range(-len(ours), 0)), moveaxis(x2, theirs, range(len(theirs)))
    rows, columns, terms = left.shape[: x1.ndim - len(ours)], right.shape[len(theirs) :], math.prod(summed)
    product = matmul(left.reshape(math.prod(rows), terms), right.reshape(terms, math.prod(columns)))
    return product.reshape(rows + columns)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along `axis`, with those of `x1` conjugated."""
    left, right = (moveaxis(x, axis_in(axis, x.ndim), -1) for x in together(x1, x2))
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"the vectors have {left.shape[-1]} and {right.shape[-1]} elements")
    dtype = _native.promoted(left.dtype, right.dtype)
    if dtype.itemsize == 2 and is_floating(dtype):
        # A half's products must not be rounded before they are summed.
        left = cast(left, _native.promoted(dtype, "float32"))
    terms = (apply(Array, "conj", left) if left.dtype.kind == "c" else left) * right
    return _native.fold(Array, "sum", terms, -1, False, dtype, 0)
