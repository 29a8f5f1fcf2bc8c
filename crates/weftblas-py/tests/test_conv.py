import json

import numpy as np
import pytest

import weftblas
from support import python, same, whole


def reference(images, filters, stride, padding, dilation, groups=1):
    if groups > 1:
        pairs = zip(np.split(images, groups, 1), np.split(filters, groups), strict=True)
        return np.concatenate([reference(x, w, stride, padding, dilation) for x, w in pairs], 1)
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


@pytest.mark.parametrize(("channels", "count", "groups"), [(6, 6, 6), (3, 6, 3), (8, 12, 2), (4, 40, 2)])
def test_groups(channels, count, groups):
    images, filters, bias = whole(2, channels, 9, 8), whole(count, channels // groups, 3, 3), whole(count)
    expected = reference(images, filters, 2, 1, 1, groups) + bias[:, None, None]
    same(weftblas.conv2d(images, filters, bias, 2, 1, 1, groups), expected)


@pytest.mark.parametrize("geometry", [(1, 1, 1, 1), (2, 1, 1, 2), ((4, 3), (2, 0), (2, 1), 1), (2, 0, 2, 4)])
def test_the_transpose_is_the_gradient_by_the_input(geometry):
    stride, padding, dilation, groups = geometry
    filters, shape = whole(8, 4 // groups, 3, 2), np.array([9, 8])
    basis = np.eye(4 * 9 * 8, dtype=np.float32).reshape(-1, 4, 9, 8)
    jacobian = reference(basis, filters, *geometry)
    upstream, bias = whole(2, *jacobian.shape[1:]), whole(4)
    expected = np.einsum("ifyx,nfyx->ni", jacobian, upstream).reshape(2, 4, 9, 8) + bias[:, None, None]
    spare = (shape + np.multiply(padding, 2) - np.multiply(dilation, [2, 1]) - 1) % stride
    arguments = (stride, padding, spare.tolist(), groups, dilation)
    same(weftblas.conv_transpose2d(upstream, filters, bias, *arguments), expected)


def test_out_is_filled_and_returned_however_it_lies():
    images, filters = whole(2, 3, 5, 6), whole(3, 3, 3, 3)
    expected = reference(images, filters, 1, 1, 1)
    x, frame = weftblas.asarray(images), weftblas.zeros((2, 3, 7, 8), np.float32)
    channels_last = weftblas.empty((2, 5, 6, 3), np.float32).transpose(0, 3, 1, 2)
    for out in (np.empty_like(images), channels_last, frame[..., 1:-1, 1:-1], x):
        assert weftblas.conv2d(x, filters, padding=1, out=out) is out
        same(out, expected)
    same(frame, np.pad(expected, [(0, 0), (0, 0), (1, 1), (1, 1)]))


def test_winograd_is_used_only_when_allowed_and_keeps_its_bound():
    images, filters = whole(8, 512, 24, 24), whole(512, 512, 3, 3)
    exact = weftblas.conv2d(images, filters, padding=1)
    same(exact[:1, :2], reference(images[:1], filters[:2], 1, 1, 1))
    error = np.abs(weftblas.conv2d(images, filters, padding=1, allow_winograd=True) - exact).max()
    maxima = np.abs(images).max((0, 2, 3)) @ np.abs(filters).max((0, 2, 3))
    assert 0 < error <= 2304 * (512 + 30) * np.finfo(np.float32).eps * maxima


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        (r"`output_padding`.*\[2, 2\].*less than", {"stride": 2, "output_padding": 2}),
        (r"`padding`.*\[3, 3\].*\[6, 6\]", {"padding": 3}),
        (r"`input` has the shape .* must have \(\[images,\] 2,", {"weight": whole(2, 3, 3, 3)}),
    ],
)
def test_refusals_of_the_transpose(words, arguments):
    with pytest.raises(ValueError, match=words):
        weftblas.conv_transpose2d(**{"input": whole(1, 3, 4, 4), "weight": whole(3, 2, 3, 3)} | arguments)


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
        (ValueError, "`out` has the shape", {"out": whole(1, 2, 4, 4)}),
        (ValueError, "`input` has 3 channels, which 2 groups", {"groups": 2}),
        (ValueError, "`weight` has 2 filters, which 3 groups", {"groups": 3}),
        (ValueError, "`groups`", {"groups": 0}),
        (TypeError, "`groups`", {"groups": 1.5}),
        (ValueError, "`stride`", {"stride": 0}),
        (ValueError, "`padding`", {"padding": -1}),
        (TypeError, "`padding`", {"padding": "same"}),
        (ValueError, "`weight`.* more than the padded image", {"dilation": 2}),
    ],
)
def test_refusals(error, words, arguments):
    with pytest.raises(error, match=words):
        weftblas.conv2d(**{"input": whole(1, 3, 4, 4), "weight": whole(2, 3, 3, 3)} | arguments)


@pytest.mark.parametrize(
    ("sides", "dilation", "is_general"), [((3, 3), 1, False), ((3, 3), (1, 3), True), ((1, 7), 1, True)]
)
def test_a_recorded_layer_warms_the_program_that_it_runs(tmp_path, sides, dilation, is_general):
    shapes = tmp_path / "shapes.csv"
    with weftblas.record(shapes):
        weftblas.conv2d(whole(1, 4, 9, 9), whole(4, 1, *sides), dilation=dilation, groups=4)
    listing = python("-m", "weftblas", "warm", "--shapes", str(shapes), "--list", "--json").communicate()[0]
    sources = [one["source"] for one in json.loads(listing)["programs"] if one["kernel"] == "depthwise"]
    assert {"#define SIZE 0\n" in source for source in sources} == {is_general}
