"""Level 1: vectors."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from .. import _native
from .._device import DeviceLike


def swap(
    x: Any,
    y: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """Exchanges x and y in place, and returns both."""
    return _native.swap(x, y, n, (offx, incx, offy, incy), (dtype, device))


def scal(
    a: complex,
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    overwrite_x: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """x = a x, in place."""
    return _native.scal(a, False, x, n, (offx, incx), overwrite_x, (dtype, device))


def real_scal(
    a: float,
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """a x for a real a, which SciPy computes in a copy unless `overwrite_x`."""
    return _native.scal(a, True, x, n, (offx, incx), overwrite_x, (dtype, device))


def copy(
    x: Any,
    y: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """y = x, in place."""
    return _native.copy(x, y, n, (offx, incx, offy, incy), (dtype, device))


def axpy(
    x: Any,
    y: Any,
    n: int | None = None,
    a: complex = 1.0,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """y = a x + y, in place."""
    return _native.axpy(a, x, y, n, (offx, incx, offy, incy), (dtype, device))


def had(
    alpha: complex,
    x: Any,
    y: Any,
    beta: complex = 0.0,
    z: Any = None,
    overwrite_z: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y + beta z, element by element."""
    return _native.had(alpha, x, y, beta, z, overwrite_z, (dtype, device))


def dot(
    x: Any,
    y: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The sum of x[i] y[i]."""
    return _native.dot(False, x, y, n, (offx, incx, offy, incy), (dtype, device))


def dotc(
    x: Any,
    y: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The sum of conj(x[i]) y[i]."""
    return _native.dot(True, x, y, n, (offx, incx, offy, incy), (dtype, device))


def nrm2(
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> float:
    """The Euclidean norm, with no needless overflow."""
    return _native.reduce("nrm2", x, n, (offx, incx), (dtype, device))


def asum(
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> float:
    """The sum of |real| + |imag|."""
    return _native.reduce("asum", x, n, (offx, incx), (dtype, device))


def sum(
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The sum of the elements."""
    return _native.reduce("sum", x, n, (offx, incx), (dtype, device))


def iamax(
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> int:
    """The first position, from 0, with the largest |real| + |imag|."""
    return _native.reduce("iamax", x, n, (offx, incx), (dtype, device))


def iamin(
    x: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> int:
    """The first position, from 0, with the smallest |real| + |imag|."""
    return _native.reduce("iamin", x, n, (offx, incx), (dtype, device))


def rot(
    x: Any,
    y: Any,
    c: float,
    s: float,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    overwrite_x: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """(c x + s y, c y - s x)."""
    return _native.rot(x, y, c, s, n, (offx, incx, offy, incy), (overwrite_x, overwrite_y), (dtype, device))


def rotm(
    x: Any,
    y: Any,
    param: Any,
    n: int | None = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    overwrite_x: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """Applies the modified rotation that `rotmg` found."""
    return _native.rotm(x, y, param, n, (offx, incx, offy, incy), (overwrite_x, overwrite_y), (dtype, device))


def rotg(a: Any, b: Any, *, dtype: DTypeLike | None = None, device: DeviceLike = None) -> tuple[float, Any]:
    """The c and s for which `rot` turns (a, b) into (r, 0)."""
    return _native.rotg(a, b, (dtype, device))


def rotmg(
    d1: Any, d2: Any, x1: Any, y1: Any, *, dtype: DTypeLike | None = None, device: DeviceLike = None
) -> Any:
    """The five parameters of the modified rotation that clears y1."""
    return _native.rotmg(d1, d2, x1, y1, (dtype, device))
