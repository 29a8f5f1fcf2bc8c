"""MobileNetV2 wholly on the device, checked against NumPy in float64."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import checkpoint
import weftblas

Array: TypeAlias = NDArray[Any]
# The first block of each of these stages halves the image.
HALVING_STAGES = {"1", "2", "3", "5"}


class Layer(NamedTuple):
    """A convolution, with the batch normalisation that follows it folded into the filters and a bias."""

    filters: Any
    bias: Any
    stride: int
    groups: int
    # Whether its result is clipped to the range from 0 to 6.
    clips: bool


def blocks_of(weights: dict[str, Array]) -> list[list[Layer]]:
    def layer(conv: str, norm: str, stride: int = 1, clips: bool = True) -> Layer:
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        filters = weights[f"{conv}.weight"] * scale[:, None, None, None]
        bias = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
        return Layer(filters, bias, stride, len(filters) if conv.endswith("dw") else 1, clips)

    blocks = [[layer("conv_stem", "bn1", 2)]]
    for name in sorted(name.removesuffix(".conv_dw.weight") for name in weights if "conv_dw" in name):
        _, stage, index = name.split(".")
        stride = 2 if index == "0" and stage in HALVING_STAGES else 1
        parts = ["pw", "dw", "pwl"] if f"{name}.conv_pwl.weight" in weights else ["dw", "pw"]
        blocks.append(
            [
                layer(
                    f"{name}.conv_{part}",
                    f"{name}.bn{place}",
                    stride if part == "dw" else 1,
                    place < len(parts),
                )
                for place, part in enumerate(parts, 1)
            ]
        )
    return [*blocks, [layer("conv_head", "bn2")]]


def with_numpy(x: Array, layer: Layer) -> Array:
    size, stride = layer.filters.shape[-1], layer.stride
    padded = np.pad(x, [(0, 0)] * 2 + [(size // 2, size // 2)] * 2)
    patches = sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]
    sums = "ncyxij,ckij->ncyx" if layer.groups > 1 else "ncyxij,fcij->nfyx"
    y: Array = np.einsum(sums, patches, layer.filters, optimize=True) + layer.bias[:, None, None]
    return y.clip(0, 6) if layer.clips else y


def with_weftblas(x: Any, layer: Layer) -> Any:
    padding = layer.filters.shape[-1] // 2
    y = weftblas.conv2d(x, layer.filters, layer.bias, layer.stride, padding, groups=layer.groups)
    return weftblas.array_api.clip(y, 0, 6) if layer.clips else y


def with_torch(x: Any, layer: Layer) -> Any:
    from torch.nn import functional

    padding = layer.filters.shape[-1] // 2
    y = functional.conv2d(x, layer.filters, layer.bias, layer.stride, padding, groups=layer.groups)
    return y.clamp_(0, 6) if layer.clips else y


class Network:
    """The same steps for any library, which can `place` arrays in its memory and `convolve` them."""

    def __init__(
        self,
        weights: dict[str, Array],
        xp: Any,
        place: Callable[[Array], Any],
        convolve: Callable[[Any, Layer], Any],
    ) -> None:
        self.mean, self.place, self.convolve = xp.mean, place, convolve
        self.blocks = [
            [layer._replace(filters=place(layer.filters), bias=place(layer.bias)) for layer in block]
            for block in blocks_of(weights)
        ]
        self.classes, self.bias = place(weights["classifier.weight"]), place(weights["classifier.bias"])

    def logits(self, x: Any) -> Any:
        for block in self.blocks:
            y = x
            for layer in block:
                y = self.convolve(y, layer)
            x = x + y if len(block) > 1 and x.shape == y.shape else y
        return self.mean(x, axis=(2, 3)) @ self.classes.T + self.bias

    def images_a_second(self, images: Array) -> float:
        x, seconds = self.place(images), []
        for _ in range(6):
            start = time.perf_counter()
            float(self.logits(x)[0, 0])
            seconds.append(time.perf_counter() - start)
        return len(images) / min(seconds)


def on_device(weights: dict[str, Array], dtype: str) -> Network:
    xp = weftblas.array_api
    return Network(weights, xp, lambda array: xp.asarray(array.astype(dtype)), with_weftblas)


def in_torch(weights: dict[str, Array], dtype: str) -> Network:
    import torch

    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return Network(weights, torch, lambda array: torch.from_numpy(array.astype(dtype)).to(device), with_torch)


def load_image(path: str | None) -> Array:
    """A normalised batch of one 224 by 224 image: the file's middle, or else coloured rings."""
    if path is None:
        radius = np.hypot(*np.mgrid[-112:112, -112:112])
        pixels = 0.5 + 0.5 * np.sin(radius[..., None] / [4, 7, 11])
    else:
        from PIL import Image, ImageOps

        upright = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        pixels = np.asarray(ImageOps.fit(upright, (224, 224))) / 255
    normal: Array = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return normal.astype(np.float32).transpose(2, 0, 1)[None]


def check(weights: dict[str, Array], image: Array, dtype: str) -> None:
    """Exits unless the device's logits agree with NumPy's in float64."""
    network, reference = (
        on_device(weights, dtype),
        Network(weights, np, partial(np.asarray, dtype=float), with_numpy),
    )
    logits, expected = (np.asarray(own.logits(own.place(image))[0], float) for own in (network, reference))
    # No worst case is of use through many layers. Their errors add as independent ones do, and each is
    # allowed 16 roundings of the largest logit.
    roundings = 16 * sum(map(len, network.blocks)) ** 0.5
    error, limit = (
        np.abs(logits - expected).max(),
        roundings * np.finfo(dtype).eps / 2 * np.abs(expected).max(),
    )
    if not error <= limit:
        raise SystemExit(f"the logits differ from NumPy's by {error:.1e}, which is more than {limit:.1e}")
    best = np.argsort(-logits)[:5].tolist()
    print(f"The five best classes are {best}. The logits agree with NumPy's in float64 within {error:.1e}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", help="a picture, which needs Pillow")
    parser.add_argument(
        "--model", default="timm/mobilenetv2_100.ra_in1k", help="a Hugging Face name, or a folder"
    )
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32")
    parser.add_argument(
        "--batch", type=int, choices=range(1, 1025), metavar="N", default=32, help="the images to time"
    )
    parser.add_argument("--torch", action="store_true", help="time PyTorch too")
    args = parser.parse_args()
    try:
        image = load_image(args.image)
    except (OSError, ImportError) as error:
        parser.error(str(error))
    weights = checkpoint.weights(args.model)
    if "bn2.weight" not in weights or any(".se." in name for name in weights):
        parser.error(f"{args.model} is not a MobileNetV2 with timm's names")
    check(weights, image, args.dtype)
    for name, network in [("weftblas", on_device), ("PyTorch", in_torch)][: 1 + args.torch]:
        rate = network(weights, args.dtype).images_a_second(image.repeat(args.batch, 0))
        print(f"{name}: {rate:,.0f} images a second")


if __name__ == "__main__":
    main()
