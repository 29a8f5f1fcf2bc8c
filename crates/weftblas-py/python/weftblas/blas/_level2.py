"""Level 2: a matrix and vectors."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from .. import _native
from .._device import DeviceLike


def gemv(
    alpha: complex,
    a: Any,
    x: Any,
    beta: complex = 0.0,
    y: Any = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    trans: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) x + beta y."""
    return _native.gemv(
        None, alpha, a, x, beta, y, (offx, incx, offy, incy), trans, overwrite_y, (dtype, device)
    )


def gbmv(
    m: int,
    n: int,
    kl: int,
    ku: int,
    alpha: complex,
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    beta: complex = 0.0,
    y: Any = None,
    incy: int = 1,
    offy: int = 0,
    trans: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """`gemv` for an m by n matrix with kl diagonals below the main one and ku above, in band storage."""
    return _native.gemv(
        (m, n, kl, ku), alpha, a, x, beta, y, (offx, incx, offy, incy), trans, overwrite_y, (dtype, device)
    )


def symv(
    alpha: complex,
    a: Any,
    x: Any,
    beta: complex = 0.0,
    y: Any = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a symmetric A."""
    return _native.symv(
        False,
        (lower, "dense", 0),
        alpha,
        a,
        x,
        beta,
        y,
        (offx, incx, offy, incy),
        overwrite_y,
        (dtype, device),
    )


def sbmv(
    k: int,
    alpha: complex,
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    beta: complex = 0.0,
    y: Any = None,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a symmetric A in band storage."""
    return _native.symv(
        False,
        (lower, "band", k),
        alpha,
        a,
        x,
        beta,
        y,
        (offx, incx, offy, incy),
        overwrite_y,
        (dtype, device),
    )


def spmv(
    n: int,
    alpha: complex,
    ap: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    beta: complex = 0.0,
    y: Any = None,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a symmetric A in packed storage."""
    return _native.symv(
        False,
        (lower, "packed", n),
        alpha,
        ap,
        x,
        beta,
        y,
        (offx, incx, offy, incy),
        overwrite_y,
        (dtype, device),
    )


def hemv(
    alpha: complex,
    a: Any,
    x: Any,
    beta: complex = 0.0,
    y: Any = None,
    offx: int = 0,
    incx: int = 1,
    offy: int = 0,
    incy: int = 1,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a Hermitian A."""
    return _native.symv(
        True,
        (lower, "dense", 0),
        alpha,
        a,
        x,
        beta,
        y,
        (offx, incx, offy, incy),
        overwrite_y,
        (dtype, device),
    )


def hbmv(
    k: int,
    alpha: complex,
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    beta: complex = 0.0,
    y: Any = None,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a Hermitian A in band storage."""
    return _native.symv(
        True, (lower, "band", k), alpha, a, x, beta, y, (offx, incx, offy, incy), overwrite_y, (dtype, device)
    )


def hpmv(
    n: int,
    alpha: complex,
    ap: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    beta: complex = 0.0,
    y: Any = None,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_y: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A x + beta y for a Hermitian A in packed storage."""
    return _native.symv(
        True,
        (lower, "packed", n),
        alpha,
        ap,
        x,
        beta,
        y,
        (offx, incx, offy, incy),
        overwrite_y,
        (dtype, device),
    )


def trmv(
    a: Any,
    x: Any,
    offx: int = 0,
    incx: int = 1,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """op(A) x for a triangular A."""
    return _native.trxv(
        False, (lower, "dense", 0), a, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def tbmv(
    k: int,
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """op(A) x for a triangular A in band storage."""
    return _native.trxv(
        False, (lower, "band", k), a, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def tpmv(
    n: int,
    ap: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """op(A) x for a triangular A in packed storage."""
    return _native.trxv(
        False, (lower, "packed", n), ap, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def trsv(
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The solution z of op(A) z = x for a triangular A."""
    return _native.trxv(
        True, (lower, "dense", 0), a, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def tbsv(
    k: int,
    a: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The solution z of op(A) z = x for a triangular A in band storage."""
    return _native.trxv(
        True, (lower, "band", k), a, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def tpsv(
    n: int,
    ap: Any,
    x: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    trans: int = 0,
    diag: int = 0,
    overwrite_x: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The solution z of op(A) z = x for a triangular A in packed storage."""
    return _native.trxv(
        True, (lower, "packed", n), ap, x, (offx, incx), trans, diag, overwrite_x, (dtype, device)
    )


def ger(
    alpha: complex,
    x: Any,
    y: Any,
    incx: int = 1,
    incy: int = 1,
    a: Any = None,
    overwrite_x: int = 1,
    overwrite_y: int = 1,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^T + A. As in SciPy, x and y never change."""
    return _native.ger(False, alpha, x, y, (0, incx, 0, incy), a, overwrite_a, (dtype, device))


def gerc(
    alpha: complex,
    x: Any,
    y: Any,
    incx: int = 1,
    incy: int = 1,
    a: Any = None,
    overwrite_x: int = 1,
    overwrite_y: int = 1,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^H + A. As in SciPy, x and y never change."""
    return _native.ger(True, alpha, x, y, (0, incx, 0, incy), a, overwrite_a, (dtype, device))


def syr(
    alpha: complex,
    x: Any,
    lower: int = 0,
    incx: int = 1,
    offx: int = 0,
    n: int | None = None,
    a: Any = None,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x x^T + A, in one triangle."""
    return _native.syr(
        False, (lower, "dense", 0), alpha, x, None, n, (offx, incx), a, overwrite_a, (dtype, device)
    )


def spr(
    n: int,
    alpha: complex,
    x: Any,
    ap: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    overwrite_ap: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x x^T + A, in packed storage."""
    return _native.syr(
        False, (lower, "packed", n), alpha, x, None, n, (offx, incx), ap, overwrite_ap, (dtype, device)
    )


def syr2(
    alpha: complex,
    x: Any,
    y: Any,
    lower: int = 0,
    incx: int = 1,
    offx: int = 0,
    incy: int = 1,
    offy: int = 0,
    n: int | None = None,
    a: Any = None,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^T + alpha y x^T + A, in one triangle."""
    return _native.syr(
        False, (lower, "dense", 0), alpha, x, y, n, (offx, incx, offy, incy), a, overwrite_a, (dtype, device)
    )


def spr2(
    n: int,
    alpha: complex,
    x: Any,
    y: Any,
    ap: Any,
    incx: int = 1,
    offx: int = 0,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_ap: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^T + alpha y x^T + A, in packed storage."""
    return _native.syr(
        False,
        (lower, "packed", n),
        alpha,
        x,
        y,
        n,
        (offx, incx, offy, incy),
        ap,
        overwrite_ap,
        (dtype, device),
    )


def her(
    alpha: complex,
    x: Any,
    lower: int = 0,
    incx: int = 1,
    offx: int = 0,
    n: int | None = None,
    a: Any = None,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x x^H + A, in one triangle."""
    return _native.syr(
        True, (lower, "dense", 0), alpha, x, None, n, (offx, incx), a, overwrite_a, (dtype, device)
    )


def hpr(
    n: int,
    alpha: complex,
    x: Any,
    ap: Any,
    incx: int = 1,
    offx: int = 0,
    lower: int = 0,
    overwrite_ap: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x x^H + A, in packed storage."""
    return _native.syr(
        True, (lower, "packed", n), alpha, x, None, n, (offx, incx), ap, overwrite_ap, (dtype, device)
    )


def her2(
    alpha: complex,
    x: Any,
    y: Any,
    lower: int = 0,
    incx: int = 1,
    offx: int = 0,
    incy: int = 1,
    offy: int = 0,
    n: int | None = None,
    a: Any = None,
    overwrite_a: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^H + conj(alpha) y x^H + A, in one triangle."""
    return _native.syr(
        True, (lower, "dense", 0), alpha, x, y, n, (offx, incx, offy, incy), a, overwrite_a, (dtype, device)
    )


def hpr2(
    n: int,
    alpha: complex,
    x: Any,
    y: Any,
    ap: Any,
    incx: int = 1,
    offx: int = 0,
    incy: int = 1,
    offy: int = 0,
    lower: int = 0,
    overwrite_ap: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha x y^H + conj(alpha) y x^H + A, in packed storage."""
    return _native.syr(
        True,
        (lower, "packed", n),
        alpha,
        x,
        y,
        n,
        (offx, incx, offy, incy),
        ap,
        overwrite_ap,
        (dtype, device),
    )
