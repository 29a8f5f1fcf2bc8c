"""Starts the `weft` command without importing all of weftblas, and NumPy with it.

That would add a tenth of a second, and OpenBLAS's idle threads, to every `weft run`.
"""

import sys
from importlib.util import find_spec, module_from_spec


def main() -> int:
    if spec := find_spec("weftblas"):
        sys.modules.setdefault("weftblas", module_from_spec(spec))
    from weftblas._command import main

    return main()
