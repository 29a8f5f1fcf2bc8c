"""Level 3: matrices."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from .. import _native
from .._device import DeviceLike


def gemm(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex = 0.0,
    c: Any = None,
    trans_a: int = 0,
    trans_b: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) op(B) + beta C."""
    return _native.gemm(alpha, a, b, beta, c, trans_a, trans_b, overwrite_c, (dtype, device))


def symm(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex = 0.0,
    c: Any = None,
    side: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A B + beta C for a symmetric A; with side=1, alpha B A + beta C."""
    return _native.symm(False, alpha, a, b, beta, c, side, lower, overwrite_c, (dtype, device))


def syrk(
    alpha: complex,
    a: Any,
    beta: complex = 0.0,
    c: Any = None,
    trans: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) op(A)^T + beta C, in one triangle."""
    return _native.syrk(False, False, alpha, a, None, beta, c, trans, lower, overwrite_c, (dtype, device))


def syr2k(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex = 0.0,
    c: Any = None,
    trans: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) op(B)^T + alpha op(B) op(A)^T + beta C, in one triangle."""
    return _native.syrk(False, True, alpha, a, b, beta, c, trans, lower, overwrite_c, (dtype, device))


def hemm(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex = 0.0,
    c: Any = None,
    side: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha A B + beta C for a Hermitian A; with side=1, alpha B A + beta C."""
    return _native.symm(True, alpha, a, b, beta, c, side, lower, overwrite_c, (dtype, device))


def herk(
    alpha: complex,
    a: Any,
    beta: complex = 0.0,
    c: Any = None,
    trans: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) op(A)^H + beta C, in one triangle."""
    return _native.syrk(True, False, alpha, a, None, beta, c, trans, lower, overwrite_c, (dtype, device))


def her2k(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex = 0.0,
    c: Any = None,
    trans: int = 0,
    lower: int = 0,
    overwrite_c: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) op(B)^H + conj(alpha) op(B) op(A)^H + beta C, in one triangle."""
    return _native.syrk(True, True, alpha, a, b, beta, c, trans, lower, overwrite_c, (dtype, device))


def trmm(
    alpha: complex,
    a: Any,
    b: Any,
    side: int = 0,
    lower: int = 0,
    trans_a: int = 0,
    diag: int = 0,
    overwrite_b: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """alpha op(A) B for a triangular A; with side=1, alpha B op(A)."""
    return _native.trxm(False, alpha, a, b, side, lower, trans_a, diag, overwrite_b, (dtype, device))


def trsm(
    alpha: complex,
    a: Any,
    b: Any,
    side: int = 0,
    lower: int = 0,
    trans_a: int = 0,
    diag: int = 0,
    overwrite_b: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """The X with op(A) X = alpha B for a triangular A; with side=1, X op(A) = alpha B."""
    return _native.trxm(True, alpha, a, b, side, lower, trans_a, diag, overwrite_b, (dtype, device))
