"""Changing an array's shape and order, and joining arrays."""

import functools
import math
import operator
from collections.abc import Sequence

from .. import _native
from ._array import Array, Axes, along, axes_in, axes_of, axis_in, filled, new, own, restrided, together
from ._types import result_type


def common_shape(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that all broadcast to."""
    common = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if common[axis] == 1:
                common[axis] = shape[axis]
            elif shape[axis] not in (1, common[axis]):
                raise ValueError(f"the shapes {' '.join(map(str, shapes))} cannot be broadcast together")
    return tuple(common)


def broadcast_to(x: Array, /, shape: Sequence[int]) -> Array:
    """A view that repeats `x` to this shape. It cannot be written to."""
    x, shape = own(x), tuple(shape)
    if min(shape, default=0) < 0 or common_shape(x.shape, shape) != shape:
        raise ValueError(f"an array of shape {x.shape} cannot be broadcast to {shape}")
    strides = [0] * (len(shape) - x.ndim) + [stride * (extent != 1) for extent, stride in axes_of(x)]
    return restrided(x, zip(shape, strides))


def broadcast_arrays(*arrays: Array) -> list[Array]:
    """Views of the arrays in their common shape."""
    resident = together(*arrays)
    shape = common_shape(*(x.shape for x in resident))
    return [broadcast_to(x, shape) for x in resident]


def reshape(x: Array, /, shape: Sequence[int], *, copy: bool | None = None) -> Array:
    """The same elements, row by row, in another shape. One extent may be -1."""
    x = own(x)
    result = (filled(x.device, x.shape, x.dtype, x) if copy else x).reshape(shape)
    if copy is False and not _native.shares_memory(result, x):
        raise ValueError(f"no view of `x` has the shape {result.shape}, but `copy` is False")
    return result


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """A view with the axes in this order."""
    x = own(x)
    return x.transpose(axes_in(axes, x.ndim))


def moveaxis(x: Array, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """A view in which some axes have new places, and the others keep their order."""
    x = own(x)
    moved, places = axes_in(source, x.ndim), axes_in(destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must have as many axes")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return x.transpose(order)


def expand_dims(x: Array, /, axis: int = 0) -> Array:
    """A view with a new axis of one element."""
    x = own(x)
    return x[(slice(None),) * axis_in(axis, x.ndim + 1) + (None,)]


def squeeze(x: Array, /, axis: int | Sequence[int]) -> Array:
    """A view without these axes, each of which has one element."""
    x = own(x)
    dropped = axes_in(axis, x.ndim)
    if any(x.shape[own] != 1 for own in dropped):
        raise ValueError(f"`axis` is {axis}, but not all of those have one element in the shape {x.shape}")
    return x[tuple(0 if own in dropped else slice(None) for own in range(x.ndim))]


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view with the elements along these axes in reverse."""
    x = own(x)
    turned = axes_in(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if own in turned else 1) for own in range(x.ndim))]


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays joined along an axis that they have, or with None as one vector."""
    parts = together(*arrays)
    if axis is None:
        parts, axis = [x.reshape(-1) for x in parts], 0
    if not parts or not parts[0].ndim:
        raise ValueError("at least one array is needed, and it must have an axis")
    axis, first = axis_in(axis, parts[0].ndim), parts[0].shape
    for x in parts:
        if x.ndim != len(first) or any(x.shape[own] != first[own] for own in range(x.ndim) if own != axis):
            raise ValueError(f"the shapes {first} and {x.shape} may differ only along axis {axis}")
    shape = (*first[:axis], sum(x.shape[axis] for x in parts), *first[axis + 1 :])
    result, start = new(parts[0].device, shape, result_type(*parts)), 0
    for x in parts:
        _native.convert(along(result, axis, slice(start, start := start + x.shape[axis])), x)
    return result


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis."""
    return concat([expand_dims(x, axis) for x in together(*arrays)], axis=axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along `axis`."""
    return tuple(moveaxis(x, axis, 0))


def roll(x: Array, /, shift: int | Sequence[int], *, axis: Axes = None) -> Array:
    """A copy in which elements move along each axis, and those that leave its end come in at its start."""
    x = own(x)
    if axis is None:
        return roll(x.reshape(-1), shift, axis=0).reshape(x.shape)
    shifts, axes = ([*own] if isinstance(own, Sequence) else [own] for own in (shift, axis))
    (count,) = common_shape([len(shifts)], [len(axes)])

    def rolled(x: Array, place: int) -> Array:
        own = axis_in(axes[place % len(axes)], x.ndim)
        cut = -operator.index(shifts[place % len(shifts)]) % max(x.shape[own], 1)
        return concat([along(x, own, slice(cut, None)), along(x, own, slice(cut))], axis=own)

    return functools.reduce(rolled, range(count), x) if count else x.copy()


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """`x`, repeated whole so many times along each of the last axes."""
    x = own(x)
    counts = [1] * (x.ndim - len(repetitions)) + [operator.index(count) for count in repetitions]
    if min(counts, default=0) < 0:
        raise ValueError(f"`repetitions` is {repetitions}, but none may be negative")
    axes = [(1, 0)] * (len(counts) - x.ndim) + axes_of(x)
    shape = [count * extent for count, (extent, _) in zip(counts, axes)]
    if not math.prod(shape):
        return new(x.device, shape, x.dtype)
    pairs = (own for count, axis in zip(counts, axes) for own in ((count, 0), axis))
    return reshape(restrided(x, (axis for axis in pairs if axis[0] > 1)), shape, copy=True)
