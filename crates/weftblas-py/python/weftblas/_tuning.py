"""Recording calls, and tuning for them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from numpy.typing import DTypeLike

from . import _native
from ._device import DeviceLike
from ._dtypes import positive
from ._subcommand import Subcommand, rewrites_lines, selection

_recording = threading.Lock()


@dataclass(frozen=True)
class TuneProgress:
    """The seconds that have passed, and counts of candidates and of stored rows."""

    elapsed: float
    compiled: int
    timed: int
    failed: int
    stored: int


@dataclass(frozen=True)
class TunedShape:
    """One shape's seconds a call before and after tuning, or why no row was stored for it."""

    shape: str
    seconds_before: float | None = None
    seconds_after: float | None = None
    config: str | None = None
    not_stored: str | None = None


@contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Appends the calls that all threads make meanwhile to a file for `tune(shapes=path)`."""
    if not _recording.acquire(blocking=False):
        raise RuntimeError("calls are already being recorded")
    try:
        with closing(_native.Recording(path)):
            yield
    finally:
        _recording.release()


def tune(
    *routines: str,
    budget: float | timedelta = 60,
    shapes: str | os.PathLike[str] | None = None,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: bool | Callable[[TuneProgress], object] = True,
    device: DeviceLike = None,
) -> list[TunedShape]:
    """Finds and stores the fastest kernels, as `weft tune` does, and switches this process to them.

    `budget` is in seconds. `progress` prints to standard error, or is a function to call several
    times a second. Ctrl-C, or an exception in that function, stops the tuner and keeps its rows.
    """
    seconds = positive("budget", budget.total_seconds() if isinstance(budget, timedelta) else budget)
    arguments = selection(routines, dtype, device, progress, shapes=shapes, report=report)
    printer = _Printer(seconds)
    listener = printer if progress is True else progress or (lambda now: None)
    try:
        summary = Subcommand("tune", "Tuning ").run(
            [f"--budget={seconds}", *arguments],
            lambda numbers: listener(TuneProgress(float(numbers[0]), *map(int, numbers[1:]))),
        )
    finally:
        printer.close()
        _native.reload_tuning()
    return [_tuned_shape(line) for line in summary["shapes"]]


def _tuned_shape(line: dict[str, Any]) -> TunedShape:
    if "after" not in line:
        return TunedShape(line["shape"], not_stored=line["not_stored"])
    return TunedShape(
        line["shape"], line["before"]["seconds"], line["after"]["seconds"], line["after"]["config"]
    )


class _Printer:
    """One line that is rewritten in a terminal or notebook; elsewhere a new one now and then."""

    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.rewrites = rewrites_lines()
        self.due = 0.0

    def __call__(self, now: TuneProgress) -> None:
        if now.elapsed >= self.due:
            self.due = now.elapsed + (0.5 if self.rewrites else 10)
            counts = f"{now.compiled} compiled, {now.timed} timed, {now.failed} failed, {now.stored} stored"
            text = f"Tuning, {now.elapsed:.0f} of {self.budget:.0f} s: {counts}"
            print(text, end="\r" if self.rewrites else "\n", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.rewrites and self.due:
            print(file=sys.stderr)
