import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import weftblas

rng = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    """Small whole numbers, so that every sum of products is exact and results can be compared with ==."""
    values = rng.integers(-3, 4, shape) + (
        1j * rng.integers(-3, 4, shape) if np.dtype(dtype).kind == "c" else 0
    )
    return np.array(values, dtype)


def random_key(rng, shape):
    key = []
    for extent in shape:
        start, stop = (None if rng.random() < 0.6 else int(rng.integers(-7, 8)) for _ in range(2))
        is_index = extent and rng.random() < 0.2
        key.append(
            rng.integers(-extent, extent) if is_index else slice(start, stop, rng.choice([1, 1, -1, 2, -3]))
        )
    first = rng.integers(len(key) + 1)
    key[first : first + rng.integers(3)] = [...]
    key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def python(*arguments, **variables):
    """Starts another interpreter that has this package."""
    environment = os.environ | {"PYTHONPATH": str(Path(weftblas.__file__).parents[1])} | variables
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def output_of(process, status=0):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == status, errors
    return output + errors
