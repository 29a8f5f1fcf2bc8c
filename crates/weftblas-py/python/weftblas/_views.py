"""Broadcast and overlapping NumPy views, taken apart into what they hold and how they repeat it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray


def _restrided(array: NDArray[Any], shape: tuple[int, ...], strides: tuple[int, ...]) -> NDArray[Any]:
    # `as_strided` cannot describe bfloat16 to itself.
    return as_strided(array.view(f"V{array.itemsize}"), shape, strides).view(array.dtype)


class Repeated(NamedTuple):
    """A view's elements, and where it finds them in a copy of those in C order. All count elements."""

    held: NDArray[Any]
    offset: int
    axes: list[tuple[int, int]]

    def over(self, copy: NDArray[Any]) -> NDArray[Any]:
        """The view, on other values for `held`."""
        shape, strides = zip(*((extent, stride * copy.itemsize) for extent, stride in self.axes))
        return _restrided(np.ravel(copy)[self.offset :], shape, strides)


def taken_apart(array: NDArray[Any]) -> Repeated | None:
    """None unless `array` holds fewer elements than it has."""
    if array.flags.forc:
        return None
    moving = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.strides[axis]]
    # Axes that overlap slide along one line. Each line has a step and a reach, in bytes.
    steps: list[int] = []
    reaches: list[int] = []
    line_of = {}
    for axis in sorted(moving, key=lambda axis: abs(array.strides[axis])):
        stride = abs(array.strides[axis])
        if not reaches or stride > reaches[-1]:
            steps.append(stride)
            reaches.append(0)
        steps[-1] = math.gcd(steps[-1], stride)
        reaches[-1] += (array.shape[axis] - 1) * stride
        line_of[axis] = len(steps) - 1
    lengths = [reach // step + 1 for reach, step in zip(reaches, steps)]
    if math.prod(lengths) >= array.size:
        return None
    strides = [0] * array.ndim
    for axis, line in line_of.items():
        strides[axis] = array.strides[axis] // steps[line] * math.prod(lengths[:line])
    axes = list(zip(array.shape, strides))
    forwards = array[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
    held = _restrided(forwards, (1, *lengths[::-1]), (0, *steps[::-1]))
    return Repeated(held, sum((1 - extent) * stride for extent, stride in axes if stride < 0), axes)
