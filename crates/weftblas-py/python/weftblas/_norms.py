"""Softmax and the norms of neural networks, in one kernel each.

The result has the shape and type of `x`, and is a device array if an argument is. 16-bit types are
computed in float32, and rounded once.
"""

from typing import Any

from . import _native


def softmax(x: Any, axis: int = -1) -> Any:
    """`exp(x) / sum(exp(x))` along `axis`, without overflow."""
    return _native.softmax(x, axis)


def layer_norm(x: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias` along the last axis."""
    return _native.norm(True, x, weight, bias, eps)


def rms_norm(x: Any, weight: Any = None, eps: float = 1e-6) -> Any:
    """`x / sqrt(mean(x**2) + eps) * weight` along the last axis."""
    return _native.norm(False, x, weight, None, eps)
