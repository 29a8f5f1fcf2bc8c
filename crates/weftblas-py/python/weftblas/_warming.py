"""Compiling kernels ahead."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from numpy.typing import DTypeLike

from ._device import DeviceLike
from ._subcommand import Subcommand, rewrites_lines, selection


@dataclass(frozen=True)
class Warmed:
    """The programs that are ready, how many of them were cached already, and the time taken."""

    programs: int
    already_cached: int
    seconds: float


def warm(
    *routines: str,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    shapes: str | os.PathLike[str] | None = None,
    options: str | Sequence[str] = (),
    progress: bool | Callable[[int, int], object] = True,
    device: DeviceLike = None,
) -> Warmed:
    """Compiles every kernel that such calls can get, as `weft warm` does, so that none waits later.

    The default is `"gemm"` and `"gemv"` in float32. Each of `options`, such as `"bias gelu"`, adds
    the calls that have them. `progress` prints to standard error, or is a function of the programs
    done and their total. Ctrl-C, or an exception in that function, keeps what has been built.
    """
    texts = [options] if isinstance(options, str) else options
    arguments = [f"--with={text}" for text in texts]
    arguments += selection(routines, dtype, device, progress, shapes=shapes)
    listener = _print if progress is True else progress or (lambda done, total: None)
    summary = Subcommand("warm", "Building ").run(arguments, lambda counts: listener(*map(int, counts)))
    return Warmed(summary["programs"], summary["already_cached"], summary["seconds"])


def _print(done: int, total: int) -> None:
    """One line that is rewritten in a terminal or notebook; elsewhere a new one at each tenth."""
    if rewrites_lines() or done == 0 or 10 * done // total > 10 * (done - 1) // total:
        end = "\r" if rewrites_lines() and done < total else "\n"
        print(f"Building programs, {done} of {total}", end=end, file=sys.stderr, flush=True)
