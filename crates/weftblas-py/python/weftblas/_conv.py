"""Two-dimensional convolution and its transpose."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from . import _native
from ._device import DeviceLike
from ._matmul import Activation


def conv2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    out: Any = None,
    activation: Activation | None = None,
    allow_winograd: bool = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The convolution of neural networks, which does not flip the filters.

    `input` is (images, channels, height, width), or one image. `weight` is (filters, channels / groups,
    height, width), and `bias` has an element for each filter. Pairs are (height, width).
    `allow_winograd` lets 3 x 3 and 5 x 5 layers take a faster method with a larger rounding error.
    """
    geometry = (stride, padding, dilation, groups, 0)
    return _native.conv2d(
        (input, weight, bias, out), geometry, False, activation, allow_winograd, (dtype, device)
    )


def conv_transpose2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    output_padding: int | Sequence[int] = 0,
    groups: int = 1,
    dilation: int | Sequence[int] = 1,
    *,
    out: Any = None,
    activation: Activation | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The transpose of `conv2d`, which is its gradient by the input, with PyTorch's arguments.

    `weight` is (channels, filters / groups, height, width). Each side of the result is
    (side - 1) * stride - 2 * padding + dilation * (filter - 1) + 1 + output_padding.
    """
    geometry = (stride, padding, dilation, groups, output_padding)
    return _native.conv2d((input, weight, bias, out), geometry, True, activation, False, (dtype, device))
