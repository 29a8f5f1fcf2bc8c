"""Times int8 and grouped products against PyTorch's on its GPU, on fixed and on random sizes."""

import argparse
import importlib
import statistics
from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np
from arrays import Library

import weftblas

# A name, and the call in each library.
Case = tuple[str, Any, Any]


def log_uniform(rng: np.random.Generator, least: int, most: int, unit: int) -> int:
    return max(round(least * (most / least) ** rng.random() / unit), 1) * unit


def int8(torch: Any, rng: np.random.Generator, m: int, n: int, k: int) -> Case:
    a, b = (rng.integers(-128, 128, (lines, k), np.int8) for lines in (m, n))
    (x, y), (p, q) = map(weftblas.asarray, (a, b)), map(torch.asarray, (a, b))
    y, q, out = y.T, q.T, weftblas.empty((m, n), np.int32)
    return f"int8 {m} {n} {k}", lambda: weftblas.matmul(x, y, out), lambda: torch._int_mm(p, q)


def grouped(torch: Any, rng: np.random.Generator, groups: int, rows: int, n: int, k: int) -> Case:
    counts = rng.multinomial(rows, rng.dirichlet([12] * groups)).astype(np.int32)
    p, q = (torch.randn(shape, dtype=torch.bfloat16) for shape in [(rows, k), (groups, n, k)])
    x, y = (weftblas.asarray(t.view(torch.int16).cpu().numpy().view(ml_dtypes.bfloat16)) for t in (p, q))
    y, q, ours, ends = y.mT, q.mT, weftblas.asarray(counts), torch.asarray(np.cumsum(counts, dtype=np.int32))
    name = f"bf16, {groups} groups sharing {rows} rows, n {n}, k {k}"
    return name, lambda: weftblas.matmul_grouped(x, y, ours), lambda: torch._grouped_mm(p, q, ends)


def cases(torch: Any, rng: np.random.Generator, count: int) -> Iterator[Case]:
    yield from (int8(torch, rng, order, order, order) for order in (8192, 4096))
    yield grouped(torch, rng, 8, 4096, 14336, 4096)
    yield grouped(torch, rng, 64, 8192, 1408, 2048)
    for _ in range(count):
        n, k = (log_uniform(rng, 1024, 6144, 64) for _ in "nk")
        yield grouped(torch, rng, 8 << int(rng.integers(4)), log_uniform(rng, 2048, 16384, 1), n, k)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=8, help="how many mixtures of experts to draw")
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    ours, peer = Library("weftblas.array_api"), Library("torch")
    ratios = []
    print("microseconds for weftblas and PyTorch, and our speed as a ratio")
    for name, call, theirs in cases(
        importlib.import_module("torch"), np.random.default_rng(args.seed), args.random
    ):
        result, expected = ours.download(call()[:64]), peer.download(theirs()[:64].double())
        # Each side has rounded to 8 bits, or not at all.
        np.testing.assert_allclose(result, expected, rtol=0 if "int8" in name else 2**-7, atol=0.01)
        own, other = ours.seconds(call, 5), peer.seconds(theirs, 5)
        ratios.append(other / own)
        print(f"{name:54}{own * 1e6:9.1f}{other * 1e6:9.1f}{ratios[-1]:7.2f}")
    if args.random:
        print(
            f"the random ones: geometric mean {statistics.geometric_mean(ratios[4:]):.2f}, least {min(ratios[4:]):.2f}"
        )


if __name__ == "__main__":
    main()
