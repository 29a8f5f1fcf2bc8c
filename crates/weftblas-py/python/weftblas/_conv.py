"""Two-dimensional convolution."""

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
    *,
    activation: Activation | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The convolution of neural networks, which does not flip the filters.

    `input` is (images, channels, height, width), or one image. `weight` is (filters, channels,
    height, width), and `bias` has an element for each filter. Pairs are (height, width).
    """
    return _native.conv2d(input, weight, bias, (stride, padding, dilation), activation, (dtype, device))
