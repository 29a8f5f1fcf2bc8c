"""The namespace of the Python array API standard, version 2024.12, on an OpenCL device.

>>> import weftblas.array_api as xp
>>> x = xp.asarray([1.0, 2.0, 3.0], dtype=xp.float32)
>>> float(xp.sum(x[x > 1] ** 2))
13.0

Nothing falls back to the host. There is no FFT.
"""

from collections.abc import Callable
from math import e, inf, nan, pi
from typing import TYPE_CHECKING

import numpy as _np

from .._native import version as _version
from . import linalg
from ._array import VERSIONS as _VERSIONS, Array
from ._creation import (
    arange,
    asarray,
    empty,
    empty_like,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._elementwise import FUNCTIONS as _FUNCTIONS, clip, where
from ._indexing import nonzero, take, take_along_axis
from ._manipulation import (
    broadcast_arrays,
    broadcast_to,
    concat,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    reshape,
    roll,
    squeeze,
    stack,
    tile,
    unstack,
)
from ._ordering import (
    argsort,
    repeat,
    searchsorted,
    sort,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from ._products import matmul, matrix_transpose, tensordot, vecdot
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumulative_prod,
    cumulative_sum,
    diff,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from ._types import __array_namespace_info__, astype, can_cast, finfo, iinfo, isdtype, result_type

__array_api_version__ = _VERSIONS[-1]
__version__ = _version()

newaxis = None
bool = _np.dtype("bool")
int8, int16, int32, int64 = (_np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (_np.dtype(f"float{bits}") for bits in (16, 32, 64))
complex64, complex128 = (_np.dtype(f"complex{bits}") for bits in (64, 128))

globals().update(_FUNCTIONS)
if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Array]: ...


__all__ = [
    "Array",
    "__array_namespace_info__",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "astype",
    "bool",
    "broadcast_arrays",
    "broadcast_to",
    "can_cast",
    "clip",
    "complex64",
    "complex128",
    "concat",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "e",
    "empty",
    "empty_like",
    "expand_dims",
    "eye",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "full",
    "full_like",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "linalg",
    "linspace",
    "matmul",
    "matrix_transpose",
    "max",
    "mean",
    "meshgrid",
    "min",
    "moveaxis",
    "nan",
    "newaxis",
    "nonzero",
    "ones",
    "ones_like",
    "permute_dims",
    "pi",
    "prod",
    "repeat",
    "reshape",
    "result_type",
    "roll",
    "searchsorted",
    "sort",
    "squeeze",
    "stack",
    "std",
    "sum",
    "take",
    "take_along_axis",
    "tensordot",
    "tile",
    "tril",
    "triu",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "var",
    "vecdot",
    "where",
    "zeros",
    "zeros_like",
]
__all__ += list(_FUNCTIONS)
