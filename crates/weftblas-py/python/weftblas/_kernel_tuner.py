"""Tuning an OpenCL kernel of the user's own."""

import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._command import LAUNCHER
from ._device import Device, DeviceLike
from ._dtypes import positive

Candidate: TypeAlias = dict[str, int]
_Extents: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class KernelTrial:
    """One candidate, with its seconds a launch or else what went wrong."""

    parameters: Candidate
    seconds: float | None
    failure: str | None

    @property
    def build_options(self) -> list[str]:
        """The options that make a compiler build this candidate."""
        return [f"-D{name}={value}" for name, value in self.parameters.items()]


@dataclass(frozen=True)
class TunedKernel:
    """The fastest candidate that passed the check, if any did, and every one that was tried."""

    best: KernelTrial | None
    trials: list[KernelTrial]


def _whole_numbers(name: str, values: Iterable[Any], least: int) -> list[int]:
    try:
        numbers = [operator.index(value) for value in values]
    except TypeError:
        raise TypeError(f"{name} must be whole numbers, not {values!r}") from None
    if not all(least <= number < 1 << 32 for number in numbers):
        raise ValueError(f"{name} must be from {least} to 2**32 - 1, not {values!r}")
    return numbers


def _three_axes(extents: _Extents) -> list[int]:
    numbers = _whole_numbers("`grid`'s extents", extents if isinstance(extents, Iterable) else [extents], 1)
    if len(numbers) > 3:
        raise ValueError(f"`grid` gave {len(numbers)} axes, but a launch has at most 3")
    return numbers + [1] * (3 - len(numbers))


def _described(place: int, argument: Any, is_output: bool) -> tuple[str, bytes]:
    if isinstance(argument, np.ndarray) and not argument.dtype.hasobject and argument.dtype.isnative:
        return "output" if is_output else "input", argument.tobytes("A")
    if isinstance(argument, np.generic) and not is_output:
        return "value", argument.tobytes()
    wanted = "a NumPy array" if is_output else "a NumPy array, or a NumPy number such as `np.int32(5)`"
    raise TypeError(f"`arguments[{place}]` must be {wanted}, not {type(argument).__name__}")


def tune_kernel(
    source: str,
    name: str,
    arguments: Sequence[NDArray[Any] | np.generic],
    parameters: Mapping[str, Iterable[int]],
    *,
    outputs: Iterable[int],
    grid: Callable[[Candidate], tuple[_Extents, _Extents]],
    check: Callable[..., object],
    constraint: Callable[[Candidate], object] | None = None,
    start: Mapping[str, int] | None = None,
    budget: float | timedelta = 60,
    timeout: float | timedelta = 20,
    device: DeviceLike = None,
) -> TunedKernel:
    """Finds the fastest `parameters`, which reach `source` as macros, for the kernel called `name`.

    `outputs` are the places in `arguments` of the arrays that the kernel writes. `check` gets what
    a candidate left in them, and says whether that is right; your own arrays are never changed.
    `grid` gives a candidate's number of work-groups and their size. `start` is tried first, and
    only a clear win replaces it. Candidates run in other processes, so one that crashes or takes
    longer than `timeout` seconds is just a failed trial.
    """
    names, places = list(parameters), _whole_numbers("`outputs`", outputs, 0)
    if not places or len(set(places)) < len(places) or max(places) >= len(arguments):
        raise ValueError(
            f"`outputs` is {places}, but must list some of {len(arguments)} arguments, once each"
        )
    if start is not None and set(start) != set(names):
        raise ValueError(f"`start` must have a value for each of {names}")
    limits = {"budget": budget, "timeout": timeout}

    def named(values: list[int]) -> Candidate:
        return dict(zip(names, values))

    def passes(contents: list[bytes]) -> bool:
        results = {}
        for place, content in zip(sorted(places), contents):
            model = arguments[place]
            flat = np.frombuffer(content, model.dtype)
            results[place] = flat.reshape(model.shape, order="F" if model.flags.f_contiguous else "C")
        return bool(check(*(results[place] for place in places)))

    job = {
        "source": source,
        "name": name,
        "parameters": [(own, _whole_numbers(f"`{own}`'s values", parameters[own], 0)) for own in names],
        "starts": [] if start is None else [_whole_numbers("`start`", [start[own] for own in names], 0)],
        "arguments": [_described(place, own, place in places) for place, own in enumerate(arguments)],
        "admits": lambda values: constraint is None or constraint(named(values)),
        "grid": lambda values: tuple(map(_three_axes, grid(named(values)))),
        "check": passes,
    } | {
        own: positive(own, limit.total_seconds() if isinstance(limit, timedelta) else limit)
        for own, limit in limits.items()
    }
    best, trials = _native.tune_kernel(Device(device), job, (sys.executable, LAUNCHER))
    return TunedKernel(
        None if best is None else KernelTrial(named(best[0]), *best[1:]),
        [KernelTrial(named(values), seconds, failure) for values, seconds, failure in trials],
    )
