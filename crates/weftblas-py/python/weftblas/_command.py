"""The `weft` command, which lives in the compiled module."""

import signal
import sys
from pathlib import Path

from . import _native

# The tuner starts many workers, so this loads the compiled module alone, without NumPy.
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv[1]); import _native, signal;"
    "signal.signal(signal.SIGINT, signal.SIG_DFL);"
    "sys.exit(_native.weft(sys.executable, sys.orig_argv[1:6], sys.argv[2:]))"
)
LAUNCHER = ["-I", "-S", "-c", _BOOT, str(Path(_native.__file__).parent)]


def main() -> int:
    # Python would only note a Ctrl-C, for when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Python ignores this one, and a program under `weft run` would inherit that.
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return _native.weft(sys.executable, LAUNCHER, sys.argv[1:])
