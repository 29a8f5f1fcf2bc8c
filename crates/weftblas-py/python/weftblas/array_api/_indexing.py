"""Indexing by integers and masks, as in NumPy. Checking indices that are on the device waits for it."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._native import DeviceArray, apply
from .._operands import on_device
from ._array import Array, axis_in, cast, filled, new, own
from ._manipulation import broadcast_to, common_shape, moveaxis

if TYPE_CHECKING:
    from .._device import Device


def _whole_number(fold: str, x: Array) -> int:
    return int(_native.fold(Array, fold, x, None, False, None, 0))


def checked(indices: Any, extent: int, axis: int, device: Device) -> Array:
    """Integer indices on the device, all of which are in range."""
    given = own(indices) if isinstance(indices, DeviceArray) else np.asarray(indices)
    if not given.size:
        return new(device, given.shape, np.int64)
    if given.dtype.kind not in "iu":
        raise IndexError(f"an array of indices must hold integers, not {given.dtype}")
    for fold in ("min", "max"):
        index = _whole_number(fold, given) if isinstance(given, Array) else int(getattr(given, fold)())
        if not -extent <= index < extent:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return own(given, device)


def gathered(x: Array, indices: Array, axis: int) -> Array:
    """`take`, for indices that need no check."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    result = new(x.device, (*before, indices.size, *after), x.dtype)
    _native.gather(x, axis, indices.reshape(indices.size, *(1 for _ in after)), False, result)
    return result.reshape((*before, *indices.shape, *after))


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The slices along `axis` that `indices` names. With None, elements are counted row by row."""
    x = own(x).reshape(-1) if axis is None else own(x)
    axis = axis_in(axis or 0, x.ndim)
    return gathered(x, checked(indices, x.shape[axis], axis, x.device), axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """From each line along `axis`, the elements that the same line of `indices` names."""
    x = own(x)
    axis = axis_in(axis, x.ndim)
    indices = checked(indices, x.shape[axis], axis, x.device)
    if indices.ndim != x.ndim:
        raise ValueError(f"`indices` has {indices.ndim} axes, but `x` has {x.ndim}")
    result = new(x.device, _index_shape((*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape), x.dtype)
    _native.gather(x, axis, indices, False, result)
    return result


def flat_nonzero(x: Array) -> Array:
    result = new(x.device, _whole_number("count_nonzero", x), np.int64)
    _native.nonzero(x, result)
    return result


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """The indices along each axis of the elements that are not zero."""
    x = own(x)
    if not x.ndim:
        raise ValueError("`x` needs at least one axis")
    rest, indices = flat_nonzero(x), []
    for extent in x.shape[:0:-1]:
        indices.append(rest % extent)
        rest = rest // extent
    return (rest, *indices[::-1])


def _index_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return common_shape(*shapes)
    except ValueError as error:
        raise IndexError(f"the indices do not fit each other: {error}") from None


def _as_index(item: Any) -> Any:
    """A slice, None, ..., an int, or an array of the host or the device."""
    if item is None or item is ... or isinstance(item, slice | DeviceArray):
        return item
    if isinstance(item, list | tuple | range | np.ndarray | bool | np.bool_):
        return np.asarray(item)
    try:
        return operator.index(item)
    except TypeError:
        raise IndexError(f"an index cannot be a {type(item).__name__}") from None


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray | DeviceArray) and item.dtype.kind == "b"


class _Selection:
    """A key with arrays, as a view whose first axes they index, and positions among those axes."""

    def __init__(self, x: Array, items: list[Any]) -> None:
        taken = [item.ndim if _is_mask(item) else item is not None and item is not ... for item in items]
        spare = x.ndim - sum(taken)
        if spare < 0:
            raise IndexError(f"too many indices for the shape {x.shape}")
        basic: list[Any] = []
        # Each array's positions, with the axes of the view that they are among.
        arrays: list[tuple[Array, range]] = []
        # The places in the key of arrays and integers, and the axes of the view before each.
        places: dict[int, int] = {}
        axis = ndim = 0
        for place, (item, count) in enumerate(zip(items, taken)):
            if isinstance(item, int | np.ndarray | DeviceArray):
                places[place] = ndim
            if isinstance(item, np.ndarray | DeviceArray):
                basic += [slice(None)] * count or [None]
                arrays.append((_positions(x, item, axis), range(ndim, ndim := ndim + max(count, 1))))
            else:
                basic.append(item)
                ndim += spare if item is ... else not isinstance(item, int)
            axis += spare if item is ... else count
        view, indexed = x[tuple(basic)], [own for _, axes in arrays for own in axes]
        self.view = moveaxis(view, indexed, range(len(indexed)))
        self.rest = self.view.shape[len(indexed) :]
        self.length = math.prod(self.view.shape[: len(indexed)])
        _index_shape(*(array.shape for array, _ in arrays))
        self.positions = arrays[0][0]
        for number, (array, axes) in enumerate(arrays if len(arrays) > 1 else []):
            extent = math.prod(view.shape[own] for own in axes)
            from_start = cast(array, np.dtype(np.int64)) % extent
            self.positions = self.positions * extent + from_start if number else from_start
        # Indices that stand together keep their place among the axes, and others go first.
        first = places[min(places)] if max(places) - min(places) < len(places) else 0
        self.leading, self.placed = range(self.positions.ndim), range(first, first + self.positions.ndim)
        self.shape = (*self.rest[:first], *self.positions.shape, *self.rest[first:])

    def lines(self) -> Array:
        """The view with its indexed axes as one, which may take a copy."""
        return self.view.reshape((self.length, *self.rest))


def _positions(x: Array, index: Any, axis: int) -> Array:
    if not _is_mask(index):
        return checked(index, x.shape[axis], axis, x.device)
    _check_mask(x, index, axis)
    return flat_nonzero(own(index, x.device))


def _check_mask(x: Array, mask: Any, axis: int) -> None:
    extents = x.shape[axis : axis + mask.ndim]
    if len(extents) < mask.ndim or any(own not in (0, extent) for own, extent in zip(mask.shape, extents)):
        raise IndexError(f"a mask of shape {mask.shape} does not fit the shape {x.shape} at axis {axis}")


def _items(key: Any) -> tuple[list[Any], bool]:
    """The key's parts, and whether any is an array."""
    items = [_as_index(item) for item in (key if isinstance(key, tuple) else [key])]
    return items, any(isinstance(item, np.ndarray | DeviceArray) for item in items)


def get(x: Array, key: Any) -> Array:
    items, has_arrays = _items(key)
    if not has_arrays:
        return x[tuple(items)]
    selection = _Selection(x, items)
    return moveaxis(gathered(selection.lines(), selection.positions, 0), selection.leading, selection.placed)


def _as_value(value: Any, target: Array, shape: tuple[int, ...]) -> Any:
    """A number, or a device array that broadcasts to `shape`."""
    value = on_device(value, target)
    if target.dtype.kind not in "bc" and (
        value.dtype.kind == "c" if isinstance(value, DeviceArray) else isinstance(value, complex)
    ):
        raise TypeError(f"`value` is complex, and {target.dtype} would lose its imaginary part")
    if not isinstance(value, DeviceArray) or value.shape == shape:
        return value
    # As in NumPy, axes of one element may stand in front.
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0]
    return broadcast_to(value, shape)


def assign(target: Array, value: Any) -> None:
    _native.convert(target, _as_value(value, target, target.shape))


def put(x: Array, key: Any, value: Any) -> None:
    items, has_arrays = _items(key)
    if not has_arrays:
        return assign(x[tuple(items)], value)
    if len(items) == 1 and _is_mask(mask := items[0]) and mask.size and isinstance(value, int | float):
        # This need not know how many elements there are, so it does not wait.
        _check_mask(x, mask, 0)
        mask = own(mask, x.device).reshape(mask.shape + (1,) * (x.ndim - mask.ndim))
        return assign(x, apply(Array, "where", mask, filled(x.device, (), x.dtype, value), x))
    selection = _Selection(x, items)
    value, chosen = _as_value(value, x, selection.shape), selection.positions.reshape(-1)
    if isinstance(value, DeviceArray):
        values = moveaxis(cast(own(value), x.dtype), selection.placed, selection.leading)
        values = values.reshape((chosen.size, *selection.rest))
        if chosen.size > 1 and not all(_is_mask(item) for item in items if hasattr(item, "dtype")):
            chosen = _last_of_each(chosen, selection.length)
    else:
        values = filled(x.device, (), x.dtype, value)
    lines = selection.lines()
    _native.gather(values, 0, chosen.reshape(chosen.size, *(1 for _ in selection.rest)), True, lines)
    if not _native.shares_memory(lines, x):
        _native.convert(selection.view, lines.reshape(selection.view.shape))


def _last_of_each(indices: Array, length: int) -> Array:
    """The indices, with each that comes again later put out of range. So the last value is stored."""
    indices, order = cast(indices, np.dtype(np.int64)) % length, new(indices.device, indices.size, np.int64)
    _native.sort(indices, 0, False, True, order)
    ascending = gathered(indices, order, 0)
    kept = apply(Array, "where", ascending[:-1] == ascending[1:], length, ascending[:-1])
    _native.gather(kept, 0, order[:-1], True, indices)
    return indices
