import numpy as np
import pytest

import weftblas
from support import same, whole


def reference(images, filters, stride, padding, dilation):
    stride, padding, dilation = (np.broadcast_to(pair, 2) for pair in (stride, padding, dilation))
    padded = np.pad(images, [(0, 0), (0, 0), *((size, size) for size in padding)])
    reach = (np.array(filters.shape[2:]) - 1) * dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
    taps = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return np.einsum("ncyxij,fcij->nfyx", taps, filters)


@pytest.mark.parametrize("geometry", [(1, 0, 1), (2, 1, 1), ((1, 3), (2, 0), (2, 1))])
def test_agrees_with_numpy(geometry):
    images, filters, bias = whole(2, 3, 9, 8), whole(5, 3, 3, 2), whole(5)
    expected = reference(images, filters, *geometry)
    same(weftblas.conv2d(images, filters, None, *geometry), expected)
    same(weftblas.conv2d(images[0], filters, None, *geometry), expected[0])
    channels_last = weftblas.asarray(images.transpose(0, 2, 3, 1).copy()).transpose(0, 3, 1, 2)
    layer = weftblas.conv2d(channels_last, filters, bias, *geometry, activation="relu")
    assert isinstance(layer, weftblas.DeviceArray)
    same(layer, (expected + bias[:, None, None]).clip(0))


@pytest.mark.parametrize("shape", [(8, 3, 3), (5, 8, 4, 7)])
def test_halves_are_rounded_after_the_bias(shape):
    images, filters = np.full(shape, 100, np.float16), np.full((3, 8, 3, 3), 10, np.float16)
    result = weftblas.conv2d(images, filters, np.array([-60000, -64000, -32000], np.float16))
    same(result, np.broadcast_to(np.array([12000, 8000, 40000], np.float16)[:, None, None], result.shape))


def test_images_with_no_channels_give_the_bias():
    bias = np.array([-1, 2], np.float32)
    result = weftblas.conv2d(whole(3, 0, 2, 2), whole(2, 0, 1, 1), bias, activation="relu")
    same(result, np.broadcast_to(bias.clip(0)[:, None, None], (3, 2, 2, 2)))


def test_cropped_and_empty_batches():
    images, filters = whole(2, 3, 9, 8), whole(5, 3, 3, 2)
    for key in (np.s_[..., 1:, 2:7], np.s_[:0]):
        same(
            weftblas.conv2d(weftblas.asarray(images)[key], filters), reference(images[key], filters, 1, 0, 1)
        )


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "`input` has the shape", {"input": whole(1, 2, 4, 4)}),
        (ValueError, "`weight` has the shape", {"weight": whole(3, 3, 3)}),
        (ValueError, "`bias` has the shape", {"bias": whole(3)}),
        (ValueError, "`stride`", {"stride": 0}),
        (ValueError, "`padding`", {"padding": -1}),
        (TypeError, "`padding`", {"padding": "same"}),
        (ValueError, "`weight`.* more than the padded image", {"dilation": 2}),
    ],
)
def test_refusals(error, words, arguments):
    with pytest.raises(error, match=words):
        weftblas.conv2d(**{"input": whole(1, 3, 4, 4), "weight": whole(2, 3, 3, 3)} | arguments)
