"""Element-wise functions, one for each row of the library's table."""

import math
from collections.abc import Callable
from typing import Any

from .._dtypes import is_floating
from .._native import DeviceArray, apply, operations
from ._array import Array, Number, cast, own
from ._types import iinfo


def _function(name: str, arity: int) -> Callable[..., Array]:
    def unary(x: Array, /) -> Array:
        return apply(Array, name, x if type(x) is Array else own(x))

    def binary(x1: Array | Number, x2: Array | Number, /) -> Array:
        return apply(Array, name, x1, x2)

    function: Callable[..., Array] = unary if arity == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = (
        "weftblas.array_api",
        f"The standard's `{name}`, element by element.",
    )
    return function


FUNCTIONS = {name: _function(name, arity) for name, arity in operations() if arity < 3 and name != "copy"}


def where(condition: Array, x1: Array | Number, x2: Array | Number, /) -> Array:
    """`x1` where `condition` holds, and elsewhere `x2`."""
    mask = own(condition, next((x.device for x in (x1, x2) if isinstance(x, DeviceArray)), None))
    return apply(Array, "where", mask if mask.dtype.kind == "b" else mask != 0, x1, x2)


def clip(x: Array, /, min: Any = None, max: Any = None) -> Array:
    """`x`, raised to `min` and then lowered to `max`. It keeps its type."""
    x = own(x)
    least, most = (-math.inf, math.inf) if is_floating(x.dtype) else (iinfo(x).min, iinfo(x).max)
    # A number past the type's range on its own side bounds nothing.
    lower = least if min is None or (isinstance(min, int) and min < least) else min
    upper = most if max is None or (isinstance(max, int) and max > most) else max
    return cast(apply(Array, "clip", x, lower, upper), x.dtype)
