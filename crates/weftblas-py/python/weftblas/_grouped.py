"""Many products of different sizes at once."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _native
from ._device import DeviceLike
from ._dtypes import DType
from ._native import DeviceArray
from ._placing import Placing
from ._transfer import upload

# Matrices that share a buffer start on a multiple of this many elements.
_UNIT = 64


def matmul_grouped(
    a: Any,
    b: Any,
    counts: Any = None,
    *,
    out: Any = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Any:
    """Products of different sizes, which share one launch and so keep the device full.

    With two lists of matrices, it returns the list of `a[i] @ b[i]`.

    With `counts`, it is a mixture of experts: `a` is (rows, k), `b` is (groups, k, n), and the next
    `counts[i]` rows of `a` are multiplied by `b[i]`. Rows that are left over become zeros. Counts in a
    device array are never read by the host: a negative one is taken as 0, and all are cut off at the
    last row.

    `out`, `dtype` and `device` are as in `matmul`, but `out` is a list where the result is.
    """
    wanted = None if dtype is None else _native.supported("dtype", dtype)
    if counts is not None:
        return _by_counts(Placing({"a": a, "b": b, "counts": counts, "out": out}, device), wanted)
    lists = {
        name: _as_list(name, x)
        for name, x in {"a": a, "b": b, "out": out}.items()
        if x is not None or name != "out"
    }
    for name, own in lists.items():
        if len(own) != len(lists["a"]):
            raise ValueError(f"`{name}` has {len(own)} matrices, but `a` has {len(lists['a'])}")
    given = {f"{name}[{index}]": x for name, own in lists.items() for index, x in enumerate(own)}
    if absent := [name for name, x in given.items() if x is None]:
        raise TypeError(f"`{absent[0]}` must be an array, not None")
    return _listed(Placing(given, device), len(lists["a"]), wanted) if given else []


def _as_list(name: str, matrices: Any) -> list[Any]:
    if not isinstance(matrices, Sequence) and getattr(matrices, "ndim", None) != 3:
        raise TypeError(f"`{name}` must be a list of matrices, unless `counts` is given")
    return list(matrices)


def _types(call: Placing, inputs: list[str], outputs: list[str], dtype: DType | None) -> tuple[DType, DType]:
    """That of the inputs and that of the result. 16-bit inputs stay so for a float32 result."""
    for name in outputs:
        dtype = call.output_type(name, dtype)
    given = {name: call.operands[name].dtype for name in inputs}
    written = _dtypes.common(given) if dtype is None else _native.supported("out", dtype)
    first = given[inputs[0]]
    if written == np.float32 and first.name in ("float16", "bfloat16") and set(given.values()) == {first}:
        return _native.supported(inputs[0], first), written
    for name, own in given.items():
        _dtypes.check_widens(name, own, written)
    return written, written


def _check_axes(call: Placing, name: str, count: int) -> tuple[int, ...]:
    if name not in call.operands:
        raise TypeError(f"`{name}` must be an array, not None")
    shape: tuple[int, ...] = call.operands[name].shape
    if len(shape) != count:
        raise ValueError(f"`{name}` has the shape {shape}, but must have {count} axes")
    return shape


def _result_shape(call: Placing, a: str, b: str, b_axes: int) -> tuple[int, int]:
    left, right = _check_axes(call, a, 2), _check_axes(call, b, b_axes)
    if left[1] != right[-2]:
        raise ValueError(
            f"`{a}` has the shape {left} and `{b}` {right}: {left[1]} columns do not match {right[-2]} rows"
        )
    return left[0], right[-1]


def _by_counts(call: Placing, dtype: DType | None) -> Any:
    shape = _result_shape(call, "a", "b", 3)
    read, written = _types(call, ["a", "b"], ["out"], dtype)
    counts = _counts(call, call.operands["b"].shape[0], shape[0])
    a, b = call.input("a", read), call.input("b", read)
    c = call.target("out", shape)
    c = call.new(shape, written) if c is None else c
    if len(b):
        _native.multiply_rows(a, counts, b, c)
    else:
        c[...] = 0
    return call.result("out", c)


def _counts(call: Placing, groups: int, rows: int) -> DeviceArray:
    """As int32 on the device. Those that the host has are checked."""
    counts, int32 = call.operands["counts"], np.dtype(np.int32)
    if counts.shape != (groups,):
        raise ValueError(f"`counts` has the shape {counts.shape}, but `b` has {groups} matrices")
    if groups and counts.dtype.kind not in "iu":
        raise TypeError(f"`counts` is {counts.dtype}, but must be integers")
    if isinstance(counts, np.ndarray):
        if groups and counts.min() < 0:
            raise ValueError(f"`counts` has {counts.min()}, but none may be negative")
        if (total := sum(counts.tolist())) > rows:
            raise ValueError(f"`counts` adds up to {total}, but `a` has {rows} rows")
        return upload(call.device, counts, int32)
    if counts.dtype == int32:
        return counts
    from .array_api import asarray, astype, clip

    return astype(clip(asarray(counts), 0, min(rows, np.iinfo(counts.dtype).max)), int32)


def _listed(call: Placing, count: int, dtype: DType | None) -> list[Any]:
    a, b, outs = ([f"{name}[{index}]" for index in range(count)] for name in ("a", "b", "out"))
    shapes = [_result_shape(call, left, right, 2) for left, right in zip(a, b)]
    read, written = _types(call, a + b, outs, dtype)
    _upload_together(call, [name for name in a + b if isinstance(call.operands[name], np.ndarray)], read)
    left, right = ([call.input(name, read) for name in names] for names in (a, b))
    targets = [call.target(name, shape) for name, shape in zip(outs, shapes)]
    fresh = iter(_in_one_buffer(call, [shape for shape, own in zip(shapes, targets) if own is None], written))
    results = [next(fresh) if own is None else own for own in targets]
    _native.multiply_list(list(zip(left, right, results)))
    return [call.result(name, c) for name, c in zip(outs, results)]


def _starts(sizes: list[int]) -> list[int]:
    return list(accumulate((size + -size % _UNIT for size in sizes), initial=0))


def _in_one_buffer(call: Placing, shapes: list[tuple[int, int]], dtype: DType) -> list[DeviceArray]:
    starts = _starts([rows * columns for rows, columns in shapes])
    whole = call.new((starts[-1],), dtype)
    return [_native.restrided(whole, start, [(m, n), (n, 1)]) for start, (m, n) in zip(starts, shapes)]


def _upload_together(call: Placing, names: list[str], dtype: DType) -> None:
    """One transfer for all, since each costs about as much as a small product."""
    if not names:
        return
    matrices: list[NDArray[Any]] = [np.asarray(call.operands[name]) for name in names]
    starts = _starts([x.size for x in matrices])
    flat = np.zeros(starts[-1], dtype)
    for start, x in zip(starts, matrices):
        flat[start : start + x.size].reshape(x.shape)[...] = x
    whole = upload(call.device, flat, dtype)
    for name, start, x in zip(names, starts, matrices):
        call.operands[name] = _native.restrided(whole, start, [(len(x), x.shape[1]), (x.shape[1], 1)])
