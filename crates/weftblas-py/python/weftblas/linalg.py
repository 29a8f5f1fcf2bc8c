"""Factorisations and solves, as in `numpy.linalg` and `scipy.linalg`.

>>> from weftblas import linalg
>>> linalg.solve([[2, 0], [1, 4]], [2, 9])
array([1., 2.])

Every function takes NumPy arrays, device arrays and stacks of matrices. If an operand is a device
array, so are the matrices and solutions that it returns.
"""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from . import _native, _pyopencl
from ._call import as_operand
from ._device import DeviceLike
from ._native import DeviceArray
from .blas import nrm2

__all__ = [
    "LinAlgError",
    "QRResult",
    "SlogdetResult",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
]

_TRANS: dict[int | str, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


class QRResult(NamedTuple):
    """The factors of `Q @ R`."""

    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: Any
    logabsdet: Any


def cholesky(a: Any, /, *, upper: bool = False, device: DeviceLike = None) -> Any:
    """The lower triangular L with `a == L @ L.conj().T`, from `a`'s lower triangle.

    With `upper`, the U with `a == U.conj().T @ U`, from its upper one.
    """
    (a,) = _operands(False, a=a)
    return _native.cholesky(a, not upper, (None, device))


def solve(a: Any, b: Any, *, refine: bool = False, device: DeviceLike = None) -> Any:
    """The x with `a @ x == b`, by LU with partial pivoting. `b` is a vector only if it has one axis.

    `refine` factors float64 or complex128 in single precision, and refines x to the backward error
    of the plain solve, on which it falls back if it must. It pays where a device's float64 is slow.
    """
    a, b = _operands(False, a=a, b=b)
    return _native.solve(a, b, bool(refine), (None, device))


def inv(a: Any, *, device: DeviceLike = None) -> Any:
    """The inverse. To multiply by it, `solve` is faster and more accurate."""
    (a,) = _operands(False, a=a)
    return _native.inv(a, (None, device))


def det(a: Any, *, device: DeviceLike = None) -> Any:
    """The determinant, as a NumPy number, or for a stack a NumPy array."""
    (a,) = _operands(False, a=a)
    factors, values, _ = _native.det(a, False, (None, device))
    return _for_each(factors, values, factors.dtype)


def slogdet(a: Any, *, device: DeviceLike = None) -> SlogdetResult:
    """The determinant's sign and the logarithm of its modulus, which cannot overflow. NumPy holds both."""
    (a,) = _operands(False, a=a)
    factors, signs, logarithms = _native.det(a, True, (None, device))
    real = np.finfo(factors.dtype).dtype
    return SlogdetResult(_for_each(factors, signs, factors.dtype), _for_each(factors, logarithms, real))


@overload
def qr(a: Any, mode: Literal["reduced", "complete"] = ..., *, device: DeviceLike = None) -> QRResult: ...
@overload
def qr(a: Any, mode: Literal["raw"], *, device: DeviceLike = None) -> tuple[Any, Any]: ...
@overload
def qr(a: Any, mode: Literal["r"], *, device: DeviceLike = None) -> Any: ...
def qr(a: Any, mode: str = "reduced", *, device: DeviceLike = None) -> Any:
    """Q with orthonormal columns and the upper triangular R, with `a == Q @ R`.

    In the mode "complete" Q is square. "r" gives R alone, and "raw" LAPACK's reflectors,
    transposed, and their factors tau.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f'`mode` must be "reduced", "complete", "r" or "raw", not {mode!r}')
    (a,) = _operands(False, a=a)
    arrays = _native.qr(a, mode, (None, device))
    return arrays[0] if mode == "r" else tuple(arrays) if mode == "raw" else QRResult(*arrays)


def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, singular_values: bool = True, device: DeviceLike = None
) -> tuple[Any, NDArray[Any], Any, Any]:
    """The shortest x that brings `a @ x` nearest to `b`, the sums of squared residuals, the rank and
    the singular values. NumPy holds the last three.

    It solves by QR, so it raises `LinAlgError` if `a` lacks full rank: to within rounding, or by
    having a singular value below `rcond` times the largest. The host finds the singular values from
    R, which is slow if both sides of `a` are long; `singular_values=False` gives None for them.
    """
    if rcond is not None and not singular_values:
        raise ValueError("`rcond` is a limit on the singular values, so it needs `singular_values=True`")
    a, b = _operands(False, a=a, b=b)
    x, r, rest = _native.lstsq(a, b, (None, device))
    (*batch, rank, _), real = r.shape, np.finfo(r.dtype).dtype
    values = None
    if singular_values:
        values = (
            np.linalg.svd(np.triu(np.asarray(r)), compute_uv=False)
            if r.size
            else np.empty(r.shape[:-1], real)
        )
        if rcond is None:
            rcond = float(np.finfo(float).eps) * max(np.shape(a)[-2:])
        if (values[..., -1:] <= rcond * values[..., :1]).any():
            raise LinAlgError(f"`a` lacks full rank: a singular value is below {rcond:.1e} times the largest")
    residuals = np.empty((*batch, 0), real)
    if rest.shape[-2]:
        residuals = np.square(np.abs(np.asarray(rest)), dtype=float).sum(axis=-2).astype(real)
    return x, residuals, np.full(batch, rank, np.int32)[()], values


def lu_factor(
    a: Any, overwrite_a: bool = False, check_finite: bool = True, *, device: DeviceLike = None
) -> tuple[Any, NDArray[np.int32]]:
    """L and U in one array, and as a NumPy array the row that each row was swapped with.

    As in SciPy, a singular matrix is factored too, with a warning.
    """
    (a,) = _operands(check_finite, a=a)
    lu, pivots, complaint = _native.lu_factor(a, bool(overwrite_a), (None, device))
    if complaint:
        # Whoever filters SciPy's kind of RuntimeWarning has imported it.
        category = getattr(sys.modules.get("scipy.linalg"), "LinAlgWarning", RuntimeWarning)
        warnings.warn(str(complaint), category, stacklevel=2)
    return lu, pivots.view(np.int32).reshape(*lu.shape[:-2], min(lu.shape[-2:]))


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    device: DeviceLike = None,
) -> Any:
    """The x with `a @ x == b`, from `lu_factor(a)`. `trans` is 1 for `a.T`, and 2 for `a.conj().T`."""
    lu, piv = lu_and_piv
    if check_finite:
        _check_finite("b", as_operand("b", b, None))
    lu, b = _operands(False, lu=lu, b=b)
    return _native.lu_solve(lu, partial(_pivots, piv), b, _trans(trans), bool(overwrite_b), (None, device))


def cho_factor(
    a: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    device: DeviceLike = None,
) -> tuple[Any, bool]:
    """`cholesky`'s factor in the form that `cho_solve` takes. It never overwrites `a`."""
    (a,) = _operands(check_finite, a=a)
    return _native.cholesky(a, bool(lower), (None, device)), lower


def cho_solve(
    c_and_lower: tuple[Any, bool],
    b: Any,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    device: DeviceLike = None,
) -> Any:
    """The x with `a @ x == b`, from `cho_factor(a)` or from `(cholesky(a), True)`."""
    c, lower = c_and_lower
    c, b = _operands(check_finite, c=c, b=b)
    return _native.cho_solve(c, bool(lower), b, bool(overwrite_b), (None, device))


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    device: DeviceLike = None,
) -> Any:
    """The x with `a @ x == b` for one triangle of `a`. `trans` is 1 or "T" for `a.T`, and 2 or "C" for `a.conj().T`."""
    a, b = _operands(check_finite, a=a, b=b)
    form = (_trans(trans), bool(lower), bool(unit_diagonal))
    return _native.solve_triangular(a, b, *form, bool(overwrite_b), (None, device))


def _operands(check_finite: bool, **given: Any) -> list[Any]:
    """As in NumPy, whole numbers become float64. Beside a device's array they take its type instead."""
    if not any(isinstance(x, DeviceArray) or _pyopencl.is_array(x) for x in given.values()):
        arrays = {name: np.asarray(as_operand(name, x, None)) for name, x in given.items()}
        given = {name: x.astype(float) if x.dtype.kind in "biu" else x for name, x in arrays.items()}
    if check_finite:
        for name, x in given.items():
            _check_finite(name, as_operand(name, x, None))
    return list(given.values())


def _check_finite(name: str, x: DeviceArray | NDArray[Any]) -> None:
    if isinstance(x, DeviceArray):
        in_memory_order = x.transpose(sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis])))
        # Only a norm that is not finite leaves a doubt, and needs a download.
        if math.isfinite(nrm2(in_memory_order.reshape(-1))):
            return
    if x.dtype.kind in "fc" and not np.isfinite(x).all():
        raise ValueError(f"`{name}` must not contain infs or NaNs; `check_finite=False` lets them pass")


def _trans(trans: int | str) -> int:
    if trans not in _TRANS:
        raise ValueError(f"`trans` must be 0, 1 (transposed) or 2 (also conjugated), not {trans!r}")
    return _TRANS[trans]


def _pivots(piv: Any, batch: Sequence[int], order: int) -> NDArray[np.uint32]:
    piv, shape = np.asarray(piv), (*batch, order)
    if piv.size and (piv.dtype.kind not in "iu" or piv.min() < 0 or piv.max() >= order):
        raise ValueError(f"`piv` must hold whole numbers from 0 to {order - 1}")
    repeats = all(own in (1, wanted) for own, wanted in zip(piv.shape[::-1], shape[::-1]))
    if not (repeats and piv.shape[-1:] == (order,) and piv.ndim <= len(shape)):
        raise ValueError(f"`piv` has the shape {piv.shape}, but must have {shape}")
    return np.broadcast_to(piv, shape).astype(np.uint32).ravel()


def _for_each(matrices: DeviceArray, values: NDArray[Any], dtype: np.dtype[Any]) -> Any:
    """One of `values` for each matrix, in the shape of their stack."""
    return (values if dtype.kind == "c" else values.real).astype(dtype).reshape(matrices.shape[:-2])[()]


def _check_diagonals(diagonals: DeviceArray) -> None:
    is_zero = np.asarray(diagonals) == 0
    if is_zero.any():
        columns = np.where(is_zero.any(axis=-1), is_zero.argmax(axis=-1), -1)
        raise _complaint("singular", columns, columns.shape)


def _complaint(fault: str, columns: Any, batch: Sequence[int]) -> LinAlgError:
    """Its `columns` has, for each matrix, the column at which factoring failed, or -1."""
    columns = np.reshape(columns, batch)
    first, *others = np.argwhere(columns >= 0)
    index = f"[{', '.join(map(str, first))}]" if len(first) else ""
    more = f", and so are {len(others)} more of the {columns.size} matrices" if others else ""
    error = LinAlgError(f"`a{index}` is {fault}, as its column {columns[tuple(first)]} shows{more}")
    error.columns = columns[()]  # type: ignore[attr-defined]
    return error
