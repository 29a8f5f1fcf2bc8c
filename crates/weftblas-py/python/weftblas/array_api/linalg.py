"""The standard's linear algebra extension."""

import math
import operator
from typing import Literal

from .. import linalg as _factor
from .._dtypes import DType, is_floating
from .._native import apply, promoted
from ..linalg import EighResult, LinAlgError, QRResult, SlogdetResult, SVDResult
from . import _reductions
from ._array import Array, Axes, axes_of, axis_in, cast, filled, own, restrided, together
from ._creation import eye
from ._manipulation import moveaxis, stack, unstack
from ._products import matmul, matrix_transpose, tensordot, vecdot
from ._types import default_dtype, finfo

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def _floats(x: Array) -> Array:
    x = own(x)
    return x if is_floating(x.dtype) else cast(x, default_dtype("f", x.device))


def _matrices(x: Array) -> Array:
    x = own(x)
    if x.ndim < 2:
        raise ValueError(f"`x` has the shape {x.shape}, but needs at least two axes")
    return x


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The lower, or else the upper, Cholesky factor of each matrix."""
    return Array(_factor.cholesky(_floats(x), upper=upper))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix."""
    return Array(_factor.inv(_floats(x)))


def solve(x1: Array, x2: Array, /) -> Array:
    """The x with `x1 @ x == x2`. `x2` is a vector only if it has one axis."""
    a, b = map(_floats, together(x1, x2))
    dtype = promoted(a.dtype, b.dtype)
    return Array(_factor.solve(cast(a, dtype), cast(b, dtype)))


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and the upper triangular R, for each matrix."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f'`mode` must be "reduced" or "complete", not {mode!r}')
    return QRResult(*map(Array, _factor.qr(_floats(x), mode)))


def eigh(x: Array, /) -> EighResult:
    """The rising eigenvalues of each Hermitian matrix, and their vectors."""
    return EighResult(*map(Array, _factor.eigh(_floats(x))))


def eigvalsh(x: Array, /) -> Array:
    """The rising eigenvalues of each Hermitian matrix."""
    return Array(_factor.eigvalsh(_floats(x)))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """U, the falling singular values and Vh, for each matrix."""
    return SVDResult(*map(Array, _factor.svd(_floats(x), full_matrices)))


def svdvals(x: Array, /) -> Array:
    """The falling singular values of each matrix."""
    return Array(_factor.svdvals(_floats(x)))


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The pseudo-inverse of each matrix, whose singular values count from `rtol` times the largest."""
    return Array(_factor.pinv(_floats(x), rtol=rtol))


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values of each matrix pass `rtol` times the largest."""
    values = svdvals(x)
    if rtol is None:
        rtol = max(x.shape[-2:]) * finfo(values).eps
    limits = values[..., :1] * (
        rtol if isinstance(rtol, int | float) else own(rtol, values.device)[..., None]
    )
    return _reductions.count_nonzero(apply(Array, "greater", values, limits), axis=-1)


def det(x: Array, /) -> Array:
    """The determinant of each matrix. The host multiplies the factors' diagonals."""
    x = _floats(x)
    return own(_factor.det(x), x.device)


def slogdet(x: Array, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its modulus."""
    x = _floats(x)
    return SlogdetResult(*(own(part, x.device) for part in _factor.slogdet(x)))


def matrix_power(x: Array, n: int, /) -> Array:
    """Each matrix, multiplied by itself `n` times. A negative power is one of the inverse."""
    x, n = _matrices(x), operator.index(n)
    if x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"`x` has the shape {x.shape}, but its matrices must be square")
    if n == 0:
        return filled(x.device, x.shape, x.dtype, eye(x.shape[-1], dtype=x.dtype, device=x.device))
    result = base = inv(x) if n < 0 else x.copy()
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of each matrix's diagonal, `offset` above the main one."""
    x = _matrices(x)
    corner = x[..., max(-offset, 0) :, max(offset, 0) :]
    *batch, (rows, down), (columns, across) = axes_of(corner)
    return restrided(corner, [*batch, (min(rows, columns), down + across)])


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """The sum of that diagonal."""
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """The product of each element of one vector with each of another."""
    x1, x2 = together(x1, x2)
    if (x1.ndim, x2.ndim) != (1, 1):
        raise ValueError(f"the operands have the shapes {x1.shape} and {x2.shape}, but must be vectors")
    return x1[:, None] * x2


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors along `axis`."""
    x1, x2 = together(x1, x2)
    if any(x.shape[axis_in(axis, x.ndim)] != 3 for x in (x1, x2)):
        raise ValueError(f"the shapes {x1.shape} and {x2.shape} must have 3 elements along axis {axis}")
    a, b = unstack(x1, axis=axis), unstack(x2, axis=axis)
    return moveaxis(stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]), 0, axis)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The `ord`-norm along these axes. It overflows only if its result does."""
    sizes = apply(Array, "abs", _floats(x))
    dtype = sizes.dtype
    if ord == 0:
        return cast(_reductions.count_nonzero(sizes, axis=axis, keepdims=keepdims), dtype)
    if ord == 1 or (ord > 0 and not sizes.size):
        return _reductions.sum(sizes, axis=axis, keepdims=keepdims)
    extreme = _reductions.max if ord > 0 else _reductions.min
    if math.isinf(ord):
        return extreme(sizes, axis=axis, keepdims=keepdims)
    # Divided by the element that counts most, no power is greater than 1.
    sizes = cast(sizes, promoted(dtype, "float32"))
    limits = finfo(sizes)
    scale = (
        extreme(sizes, axis=axis, keepdims=True) if sizes.size else filled(sizes.device, (), sizes.dtype, 1)
    )
    scale = apply(Array, "clip", scale, limits.smallest_normal, limits.max)
    total = _reductions.sum((sizes / scale) ** ord, axis=axis, keepdims=keepdims)
    root = apply(Array, "sqrt", total) if ord == 2 else total ** (1 / ord)
    return cast(root * (scale.reshape(total.shape) if sizes.size else 1), dtype)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro") -> Array:
    """The Frobenius norm of each matrix. With ±1 and ±inf it is the extreme sum of a column or a row,
    with ±2 an extreme singular value, and with "nuc" the sum of those."""
    x = _matrices(x)
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        order = 1 if isinstance(ord, str) else math.copysign(math.inf, ord)
        return vector_norm(svdvals(x)[..., None], axis=(-2, -1), keepdims=keepdims, ord=order)
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise ValueError(f'`ord` must be "fro", "nuc", ±1, ±2 or ±inf, not {ord!r}')
    sums = vector_norm(x, axis=-2 if abs(ord) == 1 else -1, keepdims=True, ord=1)
    return vector_norm(sums, axis=(-2, -1), keepdims=keepdims, ord=math.copysign(math.inf, ord))
