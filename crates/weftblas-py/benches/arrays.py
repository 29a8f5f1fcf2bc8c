"""Times device arrays against PyTorch on its GPU, or with `--peer numpy` against NumPy on the host."""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import weftblas
import weftblas.array_api

sys.path.insert(0, str(Path(__file__).parents[3] / "examples"))
import gpt2
import random_gpt2

# `x` and `y` are matrices of one shape, and `t` is the transposed view of a third.
CASES = [
    "x + y",
    "x + row",
    "x * column",
    "x + t",
    "xp.exp(x)",
    "xp.sum(x, axis=0)",
    "xp.sum(x, axis=1)",
    "softmax(x)",
]
PROMPT, TOKENS = list(range(16)), 24


class Library:
    """A namespace, and what the standard leaves out."""

    def __init__(self, name: str) -> None:
        self.name, self.xp = name, importlib.import_module(name)
        self.wait: Callable[[], object] = lambda: None
        self.softmax: Callable[[Any], Any] = lambda x: gpt2.Gpt2.softmax(self, x)  # type: ignore[arg-type]
        if name == "weftblas.array_api":
            self.wait, self.softmax = weftblas.Device().synchronize, weftblas.softmax
        if name == "torch":
            self.softmax = lambda x: self.xp.softmax(x, -1)
            if self.xp.cuda.is_available():
                self.xp.set_default_device("cuda")
                self.wait = self.xp.cuda.synchronize

    def download(self, x: Any) -> Any:
        return np.asarray(x.cpu() if self.name == "torch" else x, np.float64)

    def calls(self, arrays: dict[str, Any], cases: list[str]) -> list[Callable[[], Any]]:
        scope = {name: self.xp.asarray(x) for name, x in arrays.items()}
        scope |= {"xp": self.xp, "softmax": self.softmax, "t": scope["t"].T}
        return [eval(f"lambda: {case}", scope) for case in cases]

    def seconds(self, call: Callable[[], Any], count: int, waits: bool = True) -> float:
        """The median of seven batches of `count` calls."""
        batches = []
        for _ in range(8):
            self.wait()
            start = time.perf_counter()
            for _ in range(count):
                call()
            if waits:
                self.wait()
            batches.append((time.perf_counter() - start) / count)
        return statistics.median(batches[1:])


def operands(rows: int, columns: int, dtype: Any) -> dict[str, Any]:
    rng, matrix = np.random.default_rng(0), (rows, columns)
    shapes = {"x": matrix, "y": matrix, "t": matrix[::-1], "row": (columns,), "column": (rows, 1)}
    return {name: rng.random(shape, np.float32).astype(dtype) for name, shape in shapes.items()}


def large(ours: Library, peer: Library, rows: int, columns: int, count: int) -> None:
    print(f"\n{rows} x {columns}: milliseconds for weftblas and {peer.name}, and our speed as a ratio")
    ratios = []
    for dtype in (np.float16, np.float32):
        arrays = operands(rows, columns, dtype)
        exact = Library("numpy").calls({name: x.astype(float) for name, x in arrays.items()}, CASES)
        for case, own, theirs, reference in zip(
            CASES, ours.calls(arrays, CASES), peer.calls(arrays, CASES), exact
        ):
            # One rounding to the type, and the longest chain of additions in a blocked sum.
            bound = float(np.finfo(dtype).eps) + 512 * 2.0**-24
            np.testing.assert_allclose(
                ours.download(own()), reference(), bound, float(np.finfo(dtype).smallest_subnormal)
            )
            times = [ours.seconds(own, count), peer.seconds(theirs, count)]
            ratios.append(times[1] / times[0])
            print(
                f"{np.dtype(dtype).name:9}{case:20}{1e3 * times[0]:9.3f}{1e3 * times[1]:9.3f}{ratios[-1]:7.2f}"
            )
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def small(ours: Library, peer: Library) -> None:
    print(f"\n7 x 9: microseconds until the call returns, for weftblas and {peer.name}")
    arrays = operands(7, 9, np.float32)
    for case, own, theirs in zip(CASES, ours.calls(arrays, CASES), peer.calls(arrays, CASES)):
        print(
            f"{case:29}{1e6 * ours.seconds(own, 200, False):9.1f}{1e6 * peer.seconds(theirs, 200, False):9.1f}"
        )


def loop(count: int) -> None:
    import resource

    x, peaks = weftblas.zeros(64, np.float32), []
    for steps in (count // 10, count - count // 10):
        for _ in range(steps):
            x = x + 1
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    if float(x[0]) != min(count, 2**24):
        raise SystemExit(f"{count} additions of 1 gave {float(x[0])}")
    print(f"\n{count} operations: peak memory is {peaks[0]} KiB after a tenth, and {peaks[1]} KiB at the end")


def torch_model(torch: Any) -> type[gpt2.Gpt2]:
    """With PyTorch's own fused kernels."""

    class TorchGpt2(gpt2.Gpt2):
        xp = torch

        def linear(self, x: Any, weight: Any, bias: Any) -> Any:
            return torch.addmm(bias, x, weight)

        def norm(self, x: Any, weight: Any, bias: Any) -> Any:
            return torch.nn.functional.layer_norm(x, weight.shape, weight, bias, self.epsilon)

        def softmax(self, x: Any) -> Any:
            return torch.softmax(x, -1)

        def gelu(self, x: Any) -> Any:
            return torch.nn.functional.gelu(x, approximate="tanh")

    return TorchGpt2


def generation(peer: Library) -> None:
    print(f"\ndistilgpt2's shapes, {len(PROMPT)} + {TOKENS} tokens")
    config = random_gpt2.DISTILGPT2
    weights = random_gpt2.weights(config)
    models = {"NumPy": gpt2.Gpt2, "weftblas": gpt2.DeviceGpt2}
    expected = gpt2.Gpt2(config, weights).generate(PROMPT, TOKENS)
    for title, model in (
        models | ({"PyTorch": torch_model(peer.xp)} if peer.name == "torch" else {})
    ).items():
        gpt2.report(title, model(config, weights), PROMPT, expected)
    with tempfile.TemporaryDirectory() as empty:
        caches = {"WEFT_HOME": f"{empty}/ours", "POCL_CACHE_DIR": f"{empty}/pocl", "CUDA_CACHE_DISABLE": "1"}
        subprocess.run([sys.executable, __file__, "first-run"], env=os.environ | caches, check=True)
        # PoCL keeps programs itself.
        programs = [*Path(empty).glob("pocl/**/program.bc"), *Path(empty).glob("ours/**/program-*")]
        print(f"It compiled {len(programs)} programs.")


def first_run() -> None:
    model, seconds = gpt2.DeviceGpt2(random_gpt2.DISTILGPT2, random_gpt2.weights(random_gpt2.DISTILGPT2)), []
    for _ in range(2):
        start = time.perf_counter()
        model.generate(PROMPT, TOKENS)
        seconds.append(time.perf_counter() - start)
    print(f"With nothing cached, the first run takes {seconds[0] - seconds[1]:.1f} s longer than the second.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="large, small, loop or gpt2; by default all")
    parser.add_argument("--peer", choices=["torch", "numpy"], default="torch")
    parser.add_argument("--shape", type=int, nargs=2, default=[6007, 6659])
    parser.add_argument("--calls", type=int, default=20, help="in each timed batch on large arrays")
    args = parser.parse_args()
    if args.parts == ["first-run"]:
        return first_run()
    ours, peer = Library("weftblas.array_api"), Library(args.peer)
    parts: dict[str, Callable[[], None]] = {
        "large": lambda: large(ours, peer, args.shape[0], args.shape[1], args.calls),
        "small": lambda: small(ours, peer),
        "loop": lambda: loop(1_000_000),
        "gpt2": lambda: generation(peer),
    }
    if not set(args.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    print(f"weftblas on {weftblas.Device().info.name}; {peer.name} on {peer.xp.empty(1).device}")
    for part in args.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()
