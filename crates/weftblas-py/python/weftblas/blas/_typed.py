"""The routines under BLAS's type letters."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

Routine = TypeVar("Routine", bound=Callable[..., Any])

_DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def typed(routine: Routine, letters: str = "sdcz") -> list[Routine]:
    """Copies of the routine with another default `dtype`, which unlike wrappers cost a call nothing."""
    copies = [
        FunctionType(routine.__code__, routine.__globals__, None, routine.__defaults__) for _ in letters
    ]
    for letter, copy in zip(letters, copies):
        copy.__kwdefaults__ = {"dtype": _DTYPES[letter], "device": None}
        copy.__annotations__ = routine.__annotations__
    return cast(list[Routine], copies)


def adopt(namespace: dict[str, Any]) -> None:
    """Gives each public function its name in the module, where `help` and `pickle` look for it."""
    for name, value in reversed(namespace.items()):
        if isinstance(value, FunctionType) and not name.startswith("_"):
            value.__module__, value.__name__, value.__qualname__ = namespace["__name__"], name, name
