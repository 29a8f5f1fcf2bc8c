"""Times PyPI's NumPy and scikit-learn with and without `weft run`. `scripts/run-figures` starts it."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

CALLS = 3
# With nothing to compile, so long a call needs no warm-up and no repeat.
LONG_SECONDS = 2.0
# Beyond this order, the host needs minutes for eigenvalues or an SVD.
LARGEST_SPECTRUM = 4096


def operations(order: int) -> dict[str, float]:
    """The median seconds of each operation, after a first call whose result is checked."""
    random = np.random.default_rng(0)
    a, b = random.standard_normal((2, order, order))
    x, positive = random.standard_normal(order), a + a.T + 4 * order**0.5 * np.eye(order)
    # Each check is a residual and the size of its terms. Products with a vector stay on the host.
    norm = np.linalg.norm
    cases: dict[str, tuple[Callable[[], Any], Callable[[Any], tuple[Any, Any]]]] = {
        "a @ b": (lambda: a @ b, lambda c: (c @ x - a @ (b @ x), norm(a) * norm(b) * norm(x))),
        "solve": (lambda: np.linalg.solve(a, x), lambda y: (a @ y - x, norm(a) * norm(y))),
        "cholesky": (
            lambda: np.linalg.cholesky(positive),
            lambda lower: (lower @ (x @ lower) - positive @ x, norm(positive) * norm(x)),
        ),
        "qr": (lambda: np.linalg.qr(a), lambda qr: (qr[0] @ (qr[1] @ x) - a @ x, norm(a) * norm(x))),
        "eigh": (
            lambda: np.linalg.eigh(positive),
            lambda e: (e[1] @ (e[0] * (x @ e[1])) - positive @ x, norm(positive) * norm(x)),
        ),
        "svd": (lambda: np.linalg.svd(a), lambda s: (s[0] @ (s[1] * (s[2] @ x)) - a @ x, norm(a) * norm(x))),
    }
    seconds = {}
    for name, (run, check) in cases.items():
        if name in ("eigh", "svd") and order > LARGEST_SPECTRUM:
            continue
        begun, result = time.perf_counter(), run()
        first = time.perf_counter() - begun
        residual, scale = check(result)
        if not norm(residual) <= order * np.finfo(float).eps * scale:
            raise SystemExit(f"{name} of order {order} is wrong")
        stands = first > LONG_SECONDS and "weftblas" not in os.environ.get("LD_PRELOAD", "")
        seconds[name] = first if stands else statistics.median(timed(run) for _ in range(CALLS))
    return seconds


def small_calls(rounds: int) -> None:
    a, x = np.eye(8) + 0.01, np.ones(8)
    for _ in range(rounds):
        y = np.linalg.solve(a @ a, a @ x)
        x = np.linalg.cholesky(a) @ y / (y @ y) ** 0.5
    with open("/proc/self/maps") as maps:
        if "libOpenCL" in maps.read():
            raise SystemExit("small calls started the driver")


def kernel_ridge(copies: int) -> None:
    """Classifies scikit-learn's handwritten digits, trained on copies that are moved by a pixel."""
    from sklearn.datasets import load_digits
    from sklearn.kernel_ridge import KernelRidge

    digits, known = load_digits(), 1500
    moves = sorted(((i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)), key=lambda move: np.hypot(*move))
    images = np.concatenate([np.roll(digits.images[:known], move, (1, 2)) for move in moves[:copies]])
    targets = np.eye(10)[np.tile(digits.target[:known], copies)]
    for alpha in (1e-3, 1e-2, 1e-1, 1.0):
        model = KernelRidge(alpha=alpha, kernel="rbf", gamma=1e-3).fit(images.reshape(-1, 64), targets)
        if np.mean(model.predict(digits.data[known:]).argmax(1) == digits.target[known:]) < 0.9:
            raise SystemExit("the digits were not recognised")


JOBS: dict[str, Callable[[int], object]] = {
    job.__name__: job for job in (operations, small_calls, kernel_ridge)
}


def timed(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def start(launcher: list[str], job: str, size: int) -> tuple[float, Any]:
    """The wall time of a whole process that does the job, and its result."""
    command, begun = [*launcher, sys.executable, __file__, "--job", job, str(size)], time.perf_counter()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - begun, json.loads(printed)


def compare(weft: str, orders: list[int], copies: int) -> None:
    run = [weft, "run"]
    pairs = [[start(launcher, "small_calls", 100_000)[0] for launcher in ([], run)] for _ in range(3)]
    plain, under = np.min(pairs, axis=0)
    print(f"small calls: {plain:.2f} s alone, {under:.2f} s under weft run, {under / plain - 1:+.1%}")

    # This brings scikit-learn's files into memory.
    start([], "kernel_ridge", 1)
    plain, first = (start(launcher, "kernel_ridge", copies)[0] for launcher in ([], run))
    routines = ["gemm", "gesv", "potrf", "posv", "geqrf", "orgqr", "syevd", "gesdd"]
    tuning = timed(lambda: subprocess.run([weft, "tune", "--offload", "--budget=10m", *routines], check=True))
    later = start(run, "kernel_ridge", copies)[0]
    print(f"kernel ridge, {1500 * copies} points: {plain:.1f} s alone, {first:.1f} s on a first run")
    print(f"after {tuning:.0f} s of weft tune --offload: {later:.1f} s")

    for order in orders:
        (whole, alone), (whole_under, helped) = (
            start(launcher, "operations", order) for launcher in ([], run)
        )
        for name, seconds in alone.items():
            gain = seconds / helped[name]
            print(
                f"{name} {order}: {seconds:.3f} s alone, {helped[name]:.3f} s under weft run, {gain:.2f} times"
            )
        print(f"that whole script: {whole:.1f} s alone, {whole_under:.1f} s under weft run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", default="weft", help="the command to time")
    parser.add_argument("--orders", type=int, nargs="+", default=[2048, 4096, 8192])
    parser.add_argument("--copies", type=int, choices=range(1, 10), default=9, help="of the 1500 digits")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        print(json.dumps(JOBS[arguments.job[0]](int(arguments.job[1]))))
        return
    # A first run must find no thresholds and no compiled programs.
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(WEFT_HOME=home, POCL_CACHE_DIR=f"{home}/pocl", CUDA_CACHE_PATH=f"{home}/nvidia")
        compare(arguments.weft, arguments.orders, arguments.copies)


if __name__ == "__main__":
    main()
