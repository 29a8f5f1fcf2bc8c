"""Seeded random calls of every routine go to SciPy's own wrappers, and to ours.

SciPy's checks let through calls that leave their arrays, so only valid ones are made.
"""

import os
import re

import numpy as np
import pytest
from scipy.linalg import blas as scipy_blas

import weftblas
from support import same
from weftblas import blas

NAMES = [name for name, value in vars(scipy_blas).items() if type(value).__name__ == "fortran"]
DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
ODD_NAMES = {"scasum": "casum", "dzasum": "zasum", "scnrm2": "cnrm2", "dznrm2": "znrm2"} | {
    "csrot": "crot",
    "zdrot": "zrot",
    "csscal": "crscal",
    "zdscal": "zrscal",
}
IS_LONG = os.environ.get("WEFT_LONG_TESTS") == "1"
CALLS = 60 if IS_LONG else 12


def plain(name):
    """The type's letter, and the routine."""
    return ODD_NAMES.get(name, name.removeprefix("i"))


def is_sampled(name):
    """Each type has programs of its own to compile, so the short form takes one type of each routine."""
    return IS_LONG or plain(name)[0] == ("s" if "s" + plain(name)[1:] in map(plain, NAMES) else "c")


def parameters(name):
    """The names of the required and of the optional arguments."""
    required, _, optional = (
        getattr(scipy_blas, name).__doc__.partition("(")[2].partition(")")[0].partition("[")
    )
    return re.findall(r"\w+", required), re.findall(r"\w+", optional)


class RandomCall:
    """Valid arguments for a routine. Elements are small whole numbers, so results are exact."""

    def __init__(self, name, rng):
        self.dtype, self.routine, self.rng = np.dtype(DTYPES[plain(name)[0]]), plain(name)[1:], rng
        self.required, optional = parameters(name)
        self.given = self.required + [own for own in optional if rng.random() < 0.5]
        self.values = {own: self.option(own) for own in self.given}
        self.values |= self.sized()

    def arguments(self):
        return {own: self.values[own] for own in self.given}

    def whole(self, *shape, real=False):
        parts = self.rng.integers(-3, 4, (2, *shape))
        return np.array(parts[0] + (0 if real or self.dtype.kind != "c" else 1j * parts[1]))

    def array(self, *shape):
        return self.whole(*shape).astype(self.dtype, "F")

    def option(self, name):
        routine, choose = self.routine, lambda *choices: int(self.rng.choice(choices))
        if name.startswith("inc"):
            # For these, BLAS takes a negative increment as a wish to do nothing.
            forwards = routine in ("scal", "rscal", "asum", "amax", "nrm2")
            # With one, the complex `spr` of SciPy's OpenBLAS starts at the wrong element.
            forwards |= routine == "spr" and self.dtype.kind == "c"
            return choose(1, -1) if routine.startswith("ger") else choose(1, 2, 3, *[-1, -2] * (not forwards))
        if name.startswith("off"):
            return choose(0, 1, 2)
        if name.startswith("trans"):
            if routine.endswith(("rk", "r2k")) and self.dtype.kind == "c":
                return choose(0, 2 if routine.startswith("he") else 1)
            return choose(0, 1, 2)
        if name.startswith("overwrite") or name in ("lower", "side", "diag"):
            return choose(0, 1)
        real = routine in ("rot", "rscal", "her", "hpr", "herk") or (routine, name) == ("her2k", "beta")
        return self.whole(real=real).item()

    def vector(self, name, n):
        """One with room for n elements, and perhaps some more."""
        offset, step = self.values.get(f"off{name}", 0), abs(self.values.get(f"inc{name}", 1))
        return self.array(offset + n * step + self.rng.integers(3))

    def count(self, name, vector):
        return len(vector[self.values.get(f"off{name}", 0) :: abs(self.values.get(f"inc{name}", 1))])

    def square(self, n):
        """One that can be solved with exactly."""
        a = self.array(n, n)
        np.fill_diagonal(a, self.rng.choice([1, -1], n))
        return a

    def sized(self):
        routine, option, rng = self.routine, lambda name: self.values.get(name, 0), self.rng
        m, n, k = (int(size) for size in rng.integers(1, 5, 3))
        turned = lambda flag, *shape: self.array(*shape[:: -1 if option(flag) else 1])
        if routine in ("rotg", "rotmg"):
            return {own: float(rng.integers(1, 9)) for own in self.required}
        if routine == "gemm":
            return {"a": turned("trans_a", m, k), "b": turned("trans_b", k, n), "c": self.array(m, n)}
        if routine.endswith(("rk", "r2k")):
            return {"a": turned("trans", n, k), "b": turned("trans", n, k), "c": self.array(n, n)}
        if routine.endswith(("mm", "sm")):
            return {
                "a": self.square(n if option("side") else m),
                "b": self.array(m, n),
                "c": self.array(m, n),
            }
        if routine.startswith("ger"):
            return {"x": self.array(m), "y": self.array(n), "a": self.array(m, n)}
        if routine in ("gemv", "gbmv"):
            kl, ku = (int(width) for width in rng.integers(min(n, 3), size=2))
            m += kl + ku if routine == "gbmv" else 0
            rows, columns = (n, m) if option("trans") else (m, n)
            a = self.array(m if routine == "gemv" else kl + ku + k, n)
            sizes = {"m": m, "n": n, "kl": kl, "ku": ku}
            return sizes | {"a": a, "x": self.vector("x", columns), "y": self.vector("y", rows)}
        x = self.vector("x", n)
        if routine.endswith(("mv", "sv")) or "ap" in self.required:
            a, width = self.square(n), int(rng.integers(n))
            triangle = np.triu_indices(n) if option("lower") else np.tril_indices(n)
            ap = np.append(a.T[triangle], self.array(k - 1))
            if routine[1] == "b":
                a = self.array(width + k, n)
                a[0 if option("lower") else width] = 1
            return {"n": n, "k": width, "a": a, "ap": ap, "x": x, "y": self.vector("y", n)}
        if routine in ("syr", "her", "syr2", "her2"):
            y = self.vector("y", n)
            if "n" not in self.given:
                n = min(self.count("x", x), self.count("y", y)) if "y" in self.given else self.count("x", x)
            return {"n": n, "x": x, "y": y, "a": self.array(n, n)}
        param = np.array([rng.integers(-2, 2), *self.whole(4, real=True)], self.dtype)
        return {"n": n, "x": x, "y": self.vector("y", self.count("x", x)), "param": param}


def of_another_rank(array, rng):
    """The same argument to SciPy, perhaps with more or fewer axes."""
    *front, last = array.shape
    shapes = [array.shape]
    if last == 1:
        shapes.append(front)
    if 1 not in front:
        shapes += [(1, *front, last, 1), (*front, last, 1)]
    if not front:
        shapes += [(rows, last // rows) for rows in (1, 2, 3) if last % rows == 0]
    return array.reshape(shapes[rng.integers(len(shapes))], order="F")


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", list(filter(is_sampled, NAMES)))
def test_random_calls_give_scipys_results(name):
    rng = np.random.default_rng(list(name.encode()))
    for number in range(CALLS):
        call = RandomCall(name, rng)
        arguments = call.arguments()
        arrays = [own for own, value in arguments.items() if isinstance(value, np.ndarray)]
        if number >= CALLS // 2:
            arguments |= {own: of_another_rank(arguments[own], rng) for own in arrays}
        theirs = arguments | {own: arguments[own].copy("F") for own in arrays}
        expected = as_tuple(getattr(scipy_blas, name)(**theirs))

        order = "CF"[rng.integers(2)]
        for place in (np.asarray, weftblas.asarray, np.ndarray.tolist):
            ours = arguments | {own: place(arguments[own].copy(order)) for own in arrays}
            try:
                results = as_tuple(getattr(blas, name)(**ours))
                for result, wanted in zip(results, expected, strict=True):
                    if call.routine in ("nrm2", "rotg", "rotmg"):
                        # SciPy leaves the imaginary part of a complex rotation's c unset.
                        wanted = np.real(wanted) if isinstance(result, float) else wanted
                        assert result == pytest.approx(wanted, rel=8 * float(np.finfo(call.dtype).eps))
                    else:
                        same(result, wanted)
                for own in arrays if place is not np.ndarray.tolist else ():
                    same(ours[own], theirs[own])
            except Exception as error:
                raise AssertionError(f"{name} on {place.__name__} of {arguments}") from error


@pytest.mark.parametrize("place", [np.array, weftblas.asarray])
def test_two_parts_of_one_matrix_are_both_written(place):
    matrix = place(np.arange(6.0).reshape(2, 3))
    blas.dswap(matrix, matrix, n=2, offy=4)
    same(matrix, np.array([[2.0, 1, 0], [5, 4, 3]]))


def test_the_default_count_of_a_rotation_includes_the_last_step():
    same(blas.drot([1, 2, 3, 4, 5], np.zeros(3), 0, 1, incx=2)[1], np.array([-1.0, -3, -5]))


def test_none_is_the_default_and_a_list_of_one_is_a_number():
    for call in (
        lambda library: library.daxpy([1, 2], [3, 4], None, None, None, None),
        lambda library: library.dgemm([2], [[1, 2]], [3, 4], None, [[5]], None),
        lambda library: library.dscal(np.array([[2.0]]), 3),
        lambda library: library.srotg([3], np.float64(0)),
    ):
        same(call(blas), call(scipy_blas))
