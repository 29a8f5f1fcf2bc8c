"""Sorting, and what is built on order: searching, unique values and uneven repeats."""

import operator
from typing import Literal, NamedTuple

import numpy as np

from .. import _native
from .._dtypes import is_floating
from .._native import apply
from ._array import Array, axis_in, cast, filled, new, own, positions, together
from ._indexing import flat_nonzero, gathered, take
from ._manipulation import broadcast_to, expand_dims, reshape
from ._reductions import any, cumulative_sum, diff


def _sorted(x: Array, axis: int, descending: bool, gives_positions: bool) -> Array:
    if x.dtype.kind == "c":
        raise TypeError(f"`x` is {x.dtype}, which has no order")
    result = new(x.device, x.shape, np.int64 if gives_positions else x.dtype)
    _native.sort(x, axis_in(axis, x.ndim), bool(descending), gives_positions, result)
    return result


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A sorted copy. The sort is always stable, and NaN is greatest."""
    return _sorted(own(x), axis, descending, False)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The positions from which `sort` takes its elements."""
    return _sorted(own(x), axis, descending, True)


def _precedes(a: Array, b: Array) -> Array:
    if not (is_floating(a.dtype) or is_floating(b.dtype)):
        return a < b
    return ~((a >= b) | apply(Array, "isnan", a))


def searchsorted(
    x1: Array, x2: Array, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each of `x2` would go in the sorted vector `x1`: to that `side` of any that equal it."""
    x1, x2 = together(x1, x2)
    if x1.ndim != 1 or side not in ("left", "right"):
        raise ValueError(f'`x1` must be a vector and `side` "left" or "right", not {x1.shape} and {side!r}')
    x1, found = x1 if sorter is None else take(x1, sorter), filled(x1.device, x2.shape, np.int64, 0)
    for bit in reversed(range(x1.size.bit_length())):
        last = found + ((1 << bit) - 1)
        element = gathered(x1, last, 0)
        is_passed = _precedes(element, x2) if side == "left" else ~_precedes(x2, element)
        found = apply(Array, "where", is_passed & (last < x1.size), last + 1, found)
    return found


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each slice along `axis`, so many times in a row. With None, each element."""
    x = own(x).reshape(-1) if axis is None else own(x)
    axis = axis_in(axis or 0, x.ndim)
    before, extent, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if isinstance(repeats, int | np.integer) and (count := operator.index(repeats)) >= 0:
        spread = broadcast_to(expand_dims(x, axis + 1), (*before, extent, count, *after))
        return reshape(spread, (*before, extent * count, *after), copy=True)
    counts = own(repeats, x.device)
    if counts.dtype.kind not in "iu":
        raise TypeError(f"`repeats` must be integers, not {counts.dtype}")
    counts = broadcast_to(cast(counts, np.dtype(np.int64)), (extent,))
    if any(counts < 0):
        raise ValueError("`repeats` must not be negative")
    starts = cumulative_sum(counts, include_initial=True)
    return gathered(x, searchsorted(starts[1:], positions(x.device, int(starts[-1])), side="right"), axis)


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


class _Runs:
    """An array's elements in order, as runs of equal ones. Each NaN is a run of its own."""

    def __init__(self, x: Array) -> None:
        flat, self.shape = x.reshape(-1), x.shape
        self.order = argsort(apply(Array, "imag", flat) if x.dtype.kind == "c" else flat)
        if x.dtype.kind == "c":
            self.order = gathered(self.order, argsort(gathered(apply(Array, "real", flat), self.order, 0)), 0)
        ascending = gathered(flat, self.order, 0)
        # One more than there are elements, which ends the last run.
        self.is_start = filled(x.device, x.size + 1, bool, True)
        self.is_start[1:-1] = ascending[1:] != ascending[:-1]
        self.starts = flat_nonzero(self.is_start)
        self.values = gathered(ascending, self.starts[:-1], 0)

    def inverse(self) -> Array:
        inverse = new(self.order.device, self.order.size, np.int64)
        _native.gather(cumulative_sum(self.is_start[:-1]) - 1, 0, self.order, True, inverse)
        return inverse.reshape(self.shape)


def unique_values(x: Array, /) -> Array:
    """The different values, in ascending order."""
    return _Runs(own(x)).values


def unique_counts(x: Array, /) -> UniqueCounts:
    """The same, and how often each occurs."""
    runs = _Runs(own(x))
    return UniqueCounts(runs.values, diff(runs.starts))


def unique_inverse(x: Array, /) -> UniqueInverse:
    """The same, and each element's place among them."""
    runs = _Runs(own(x))
    return UniqueInverse(runs.values, runs.inverse())


def unique_all(x: Array, /) -> UniqueAll:
    """All of those, and where each value first occurs."""
    runs = _Runs(own(x))
    return UniqueAll(
        runs.values, gathered(runs.order, runs.starts[:-1], 0), runs.inverse(), diff(runs.starts)
    )
