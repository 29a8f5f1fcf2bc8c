"""Factorisations, solves, eigenvalues and the SVD, as in `numpy.linalg` and `scipy.linalg`.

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
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
]

_TRANS: dict[int | str, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


class QRResult(NamedTuple):
    """The factors of `Q @ R`."""

    Q: Any
    R: Any


class EighResult(NamedTuple):
    """The matrix is `(eigenvectors * eigenvalues) @ eigenvectors.conj().T`."""

    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    """The factors of `(U * S) @ Vh`."""

    U: Any
    S: Any
    Vh: Any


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


def eigh(a: Any, UPLO: str = "L", *, device: DeviceLike = None) -> EighResult:
    """The rising eigenvalues of a symmetric or Hermitian matrix, and their vectors as columns.

    `UPLO` is "L" to read its lower triangle, and "U" for the upper one.
    """
    (a,) = _operands(False, a=a)
    return EighResult(*_native.eigh(a, _is_lower(UPLO), True, (None, device)))


def eigvalsh(a: Any, UPLO: str = "L", *, device: DeviceLike = None) -> Any:
    """The eigenvalues of `eigh` alone."""
    (a,) = _operands(False, a=a)
    return _native.eigh(a, _is_lower(UPLO), False, (None, device))[0]


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """U, the falling singular values S, and Vh, with `a == (U * S) @ Vh`; or without `compute_uv`, S alone.

    With `full_matrices`, U and Vh are square, and have more vectors than there are values.
    `hermitian` changes nothing: all of `a` is read.
    """
    (a,) = _operands(False, a=a)
    values, *vectors = _native.svd(a, bool(full_matrices) if compute_uv else None, (None, device))
    return SVDResult(vectors[0], values, vectors[1]) if compute_uv else values


def svdvals(x: Any, /, *, device: DeviceLike = None) -> Any:
    """The singular values, in falling order."""
    return svd(x, compute_uv=False, device=device)


def pinv(
    a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ..., device: DeviceLike = None
) -> Any:
    """The pseudo-inverse. Singular values of at most `rcond` or `rtol` times the largest count as zero.

    Either may have a number for each matrix of a stack. `rtol=None` is the longer side times the
    type's epsilon. With neither it is NumPy's 1e-15, or in single precision that of `rtol=None`.
    """
    if rcond is not None and rtol is not ...:
        raise ValueError("`rcond` and `rtol` are the same limit, so give only one")
    (a,) = _operands(False, a=a)
    name, cutoff = ("rtol", rtol) if rcond is None else ("rcond", rcond)
    if cutoff is None or cutoff is ...:
        cutoff = (
            1e-15 if cutoff is ... and _epsilon(a) < 1e-15 else _epsilon(a) * max(a.shape[-2:], default=0)
        )
    cutoffs = np.asarray(cutoff, float)
    if not (cutoffs >= 0).all():
        raise ValueError(f"`{name}` must not be negative or NaN")
    if cutoffs.size != 1:
        cutoffs = np.broadcast_to(cutoffs, a.shape[:-2])
    return _native.pinv(a, cutoffs.ravel().tolist(), (None, device))


def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, device: DeviceLike = None
) -> tuple[Any, NDArray[Any], Any, NDArray[Any]]:
    """The shortest x that brings `a @ x` nearest to `b`, the sums of squared residuals, the rank and
    the singular values. NumPy holds the last three.

    Singular values of at most `rcond` times the largest count as zero. By default that is the longer
    side times the type's epsilon. There are residuals only if every matrix is tall and has full rank.
    """
    a, b = _operands(False, a=a, b=b)
    epsilon = min(_epsilon(a), _epsilon(b))
    if rcond is None:
        rcond = epsilon * max(a.shape[-2:], default=0)
    elif math.isnan(rcond):
        raise ValueError("`rcond` must not be NaN")
    # LAPACK takes any limit that is not between 0 and 1 for the unit roundoff.
    x, ranks, values, rest = _native.lstsq(a, b, rcond if 0 < rcond < 1 else epsilon / 2, (None, device))
    *batch, count = values.shape
    residuals = np.empty((*batch, 0), values.dtype)
    if rest.shape[-2] and all(rank == count for rank in ranks):
        residuals = np.square(np.abs(np.asarray(rest)), dtype=float).sum(axis=-2).astype(values.dtype)
    return x, residuals, np.array(ranks, np.int32).reshape(batch)[()], np.asarray(values)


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


def _is_lower(uplo: str) -> bool:
    if not isinstance(uplo, str) or uplo.upper() not in ("L", "U"):
        raise ValueError(f'`UPLO` must be "L" or "U", not {uplo!r}')
    return uplo.upper() == "L"


def _epsilon(x: Any) -> float:
    """That of the type, where whole numbers bring none of their own."""
    return float(np.finfo(x.dtype if x.dtype.kind in "fc" else np.float32).eps)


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
