"""Running a long `weft` command in a process that can be ended at any moment."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._command import LAUNCHER
from ._device import Device, DeviceLike

_PROGRESS_LINE = "weft-progress "


def selection(
    routines: Sequence[str], dtype: object, device: DeviceLike, progress: object, **paths: object
) -> list[str]:
    """Checks the arguments that `tune` and `warm` share, and gives the end of their command line."""
    if not all(isinstance(routine, str) for routine in routines):
        raise TypeError(f'each routine must be a name, such as "gemm", not {routines!r}')
    if progress and progress is not True and not callable(progress):
        raise TypeError(f"`progress` must be True, False or a function, not {progress!r}")
    arguments = [f"--device={Device(device).info.index}"]
    for name, path in paths.items():
        if isinstance(path, str | os.PathLike):
            arguments.append(f"--{name}={os.fspath(path)}")
        elif path is not None:
            raise TypeError(f"`{name}` must be a file's path, not {type(path).__name__}")
    if dtype is not None:
        dtypes: Iterable[Any] = dtype if isinstance(dtype, list | tuple) else [dtype]
        arguments += [f"--dtype={_native.short_name(one)}" for one in dtypes]
    return [*arguments, "--", *routines]


def rewrites_lines() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@dataclass(frozen=True)
class Subcommand:
    """A command, and the words with which it announces its work. It refuses bad arguments before."""

    name: str
    announcement: str

    def run(self, arguments: list[str], progress: Callable[[list[str]], object]) -> Any:
        """Its JSON. `progress` gets the numbers of each line of progress. Its workers end with it."""
        command = [sys.executable, *LAUNCHER, self.name, "--json", "--progress-lines", *arguments]
        lines = []
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            with subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                start_new_session=True,
            ) as child:
                try:
                    for line in child.stdout or ():
                        if line.startswith(_PROGRESS_LINE):
                            progress(line.split()[1:])
                        else:
                            lines.append(line)
                except BaseException:
                    child.kill()
                    child.wait()
                    raise
            errors.seek(0)
            messages = errors.read()
        if "{\n" in lines and child.returncode == 0:
            return json.loads("".join(lines[lines.index("{\n") :]))
        cause = messages.rpartition("weft: ")[2].strip() or f"it ended with status {child.returncode}"
        has_started = self.announcement in messages or child.returncode < 0
        raise (_native.Error if has_started else ValueError)(f"cannot {self.name}: {cause}")
