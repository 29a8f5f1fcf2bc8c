"""Recording calls, and tuning for them."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from numpy.typing import DTypeLike

from . import _native
from ._command import LAUNCHER
from ._device import Device, DeviceLike
from ._dtypes import positive

_PROGRESS_LINE = "weft-progress "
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
    if not all(isinstance(routine, str) for routine in routines):
        raise TypeError(f'each routine must be a name, as in tune("gemm", "gemv"), not {routines!r}')
    if progress and progress is not True and not callable(progress):
        raise TypeError(f"`progress` must be True, False or a function, not {progress!r}")
    arguments = [f"--device={Device(device).info.index}", f"--budget={seconds}"]
    for name, path in [("shapes", shapes), ("report", report)]:
        if isinstance(path, str | os.PathLike):
            arguments.append(f"--{name}={os.fspath(path)}")
        elif path is not None:
            raise TypeError(f"`{name}` must be a file's path, not {type(path).__name__}")
    if dtype is not None:
        dtypes: Iterable[Any] = dtype if isinstance(dtype, list | tuple) else [dtype]
        arguments += [f"--dtype={_native.short_name(one)}" for one in dtypes]
    printer = _Printer(seconds)
    try:
        summary = _run([*arguments, "--", *routines], printer if progress is True else progress or None)
    finally:
        printer.close()
        _native.reload_tuning()
    return [_tuned_shape(line) for line in summary["shapes"]]


def _run(arguments: list[str], progress: Callable[[TuneProgress], object] | None) -> Any:
    """Runs the tuner in a process that can be ended at any moment. Its workers end with it."""
    command = [sys.executable, *LAUNCHER, "tune", "--json", "--progress-lines", *arguments]
    lines = []
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
            start_new_session=True,
        ) as tuner:
            try:
                for line in tuner.stdout or ():
                    if not line.startswith(_PROGRESS_LINE):
                        lines.append(line)
                    elif progress:
                        _, elapsed, *counts = line.split()
                        progress(TuneProgress(float(elapsed), *map(int, counts)))
            except BaseException:
                tuner.kill()
                tuner.wait()
                raise
        errors.seek(0)
        messages = errors.read()
    if "{\n" in lines and tuner.returncode == 0:
        return json.loads("".join(lines[lines.index("{\n") :]))
    cause = messages.rpartition("weft: ")[2].strip() or f"it ended with status {tuner.returncode}"
    # It refuses bad arguments before it announces its work.
    raise (_native.Error if "Tuning " in messages or tuner.returncode < 0 else ValueError)(
        f"cannot tune: {cause}"
    )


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
        self.rewrites = sys.stderr.isatty() or "ipykernel" in sys.modules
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
