"""`matmul` of int8."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._device import DeviceLike
from ._dtypes import DType, converted
from ._native import DeviceArray
from ._placing import Placing

_INT8, _FLOAT32 = np.dtype(np.int8), np.dtype(np.float32)
_VECTORS = ("bias", "row_scales", "column_scales")


def multiply(
    a: Any,
    b: Any,
    out: Any,
    dtype: DTypeLike | None,
    vectors: tuple[Any, Any, Any],
    activation: str | None,
    device: DeviceLike,
) -> Any:
    call = Placing({"a": a, "b": b, "out": out, **dict(zip(_VECTORS, vectors))}, device)
    for name in "ab":
        if (given := getattr(call.operands.get(name), "dtype", None)) != _INT8:
            raise TypeError(f"`{name}` is {given}, but scales are for products of int8")
    written = _output_type(call, dtype, activation)
    a_shape, b_shape = (call.operands[name].shape for name in "ab")
    shape = tuple(_native.shape_of_product(a_shape, b_shape))
    # A vector `a` is one row, and a vector `b` one column.
    (m, k), n = (1, *a_shape)[-2:], b_shape[-1] if len(b_shape) > 1 else 1
    batch = shape[: len(shape) - (len(a_shape) > 1) - (len(b_shape) > 1)]
    lengths = {"bias": (n,), "row_scales": (*batch, m), "column_scales": (*batch, n)}
    bias, rows, columns = (
        _vector(call, name, lengths[name], written if name == "bias" else _FLOAT32) for name in _VECTORS
    )
    inputs = [call.input(name, _INT8) for name in "ab"]
    target = call.target("out", shape)
    if 0 in shape:
        return call.result("out", call.new(shape, written))

    count = math.prod(batch)
    # Members that share `b` and its scales are more rows of one product.
    is_one = len(b_shape) <= 2 and (columns is None or columns.ndim <= 1)
    members = 1 if is_one else count
    height = count * m if is_one else m
    left = _as_batch(inputs[0].reshape((*a_shape[:-2], m, k)), (*batch, m, k), (members, height, k))
    right = inputs[1].reshape((*b_shape[:-2], k, n))
    right = right if is_one else _as_batch(right, (*batch, k, n), (members, k, n))
    c = None if target is None else target.reshape((members, height, n))
    if c is None or target is None or not _native.shares_memory(c, target):
        c = call.new((members, height, n), written)
    spread = [
        None if bias is None else _as_batch(bias, (n,), (n, 1)),
        None if rows is None else _as_batch(rows, (*batch, m), (members, height, 1)),
        None if columns is None else _as_batch(columns, (n,) if is_one else (*batch, n), (members, n, 1)),
    ]
    _native.multiply_bytes(left, right, c, spread, activation)
    return call.result("out", c.reshape(shape))


def _output_type(call: Placing, dtype: DTypeLike | None, activation: str | None) -> DType:
    written = call.output_type("out", None if dtype is None else _native.storable("dtype", dtype))
    if written is None:
        return _FLOAT32
    if written.name not in ("int32", "float32", "float16", "bfloat16"):
        name = "out" if dtype is None else "dtype"
        raise TypeError(
            f"`{name}` is {written}, but a product of int8 is int32, float32, float16 or bfloat16"
        )
    extras = [name for name in _VECTORS if name in call.given] + ["activation"] * (activation is not None)
    if written.name == "int32" and extras:
        raise TypeError(f"`{extras[0]}` needs a floating-point result, not int32")
    return _native.storable("out", written)


def _vector(call: Placing, name: str, shape: tuple[int, ...], dtype: DType) -> DeviceArray | None:
    """An operand on the device, which is seen to broadcast to `shape`."""
    if (operand := call.operands.get(name)) is None:
        return None
    if operand.ndim > len(shape) or any(
        own not in (1, wanted) for own, wanted in zip(operand.shape[::-1], shape[::-1])
    ):
        raise ValueError(f"`{name}` has the shape {operand.shape}, which does not broadcast to {shape}")
    if isinstance(operand, np.ndarray):
        call.operands[name] = converted(name, operand, dtype)
    return call.input(name, dtype)


def _as_batch(array: DeviceArray, broadcast: tuple[int, ...], shape: tuple[int, ...]) -> DeviceArray:
    """`array`, repeated to the shape `broadcast` and then reshaped. Mostly that is a view."""
    strides = [
        0 if extent == 1 else stride // array.dtype.itemsize
        for extent, stride in zip(array.shape, array.strides)
    ]
    axes = list(zip(broadcast, [0] * (len(broadcast) - array.ndim) + strides))
    return _native.restrided(array, 0, axes).reshape(shape)
