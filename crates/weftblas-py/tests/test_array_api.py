"""The namespace against NumPy's, which follows the same standard."""

import operator

import numpy as np
import pytest

import weftblas.array_api as xp
from support import random_key, same, whole

CUBE = whole(3, 4, 5)


def same_parts(actual, expected):
    if not isinstance(expected, tuple | list):
        actual, expected = [actual], [expected]
    assert len(actual) == len(expected)
    for own, wanted in zip(actual, expected):
        assert type(own) is xp.Array
        same(own, np.asarray(wanted))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize(
    "expression",
    """
    xp.arange(200, -7, -3, dtype=xp.int16), xp.arange(0.5, 3), xp.arange(300), xp.linspace(1, 3, 5)
    xp.eye(3, 4, k=1, dtype=x.dtype), xp.tril(x, k=-1), xp.triu(x, k=2)
    xp.full((2, 3), 7), xp.ones_like(x), xp.zeros(2), xp.asarray([x[0, 0], x[1, 1]])
    xp.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0])
    xp.broadcast_arrays(x[0], x[:, :1])
    xp.concat([x, x[:, 1:] > 0], axis=-2), xp.concat([x, x[0]], axis=None), xp.stack([x, -x], axis=2)
    xp.unstack(x, axis=1)
    xp.flip(x, axis=(0, 2)), xp.moveaxis(x, (0, 1), (-1, 0)), xp.squeeze(xp.expand_dims(x, axis=-2), axis=2)
    xp.roll(x, 7), xp.roll(x, (1, -2), axis=(0, 2)), xp.tile(x, (2, 1, 1, 3)), xp.reshape(x.mT, (6, -1))
    xp.repeat(x, 2, axis=1), xp.repeat(x, xp.asarray([2, 0, 3]), axis=0)
    xp.sum(x), xp.sum(x, axis=(0, 2), keepdims=True), xp.sum(x, axis=()), xp.prod(x, axis=0), xp.sum(x[:0], axis=0)
    xp.sum(x, dtype=xp.int8), xp.mean(x, axis=1), xp.var(x, axis=1), xp.std(x, axis=1, correction=2)
    xp.max(x, axis=-1), xp.min(x), xp.argmax(x.mT), xp.argmin(x, axis=0, keepdims=True)
    xp.any(x > 2, axis=1), xp.all(x, axis=0), xp.count_nonzero(x, axis=2), xp.all(x[:0])
    xp.cumulative_sum(x, axis=1, include_initial=True), xp.cumulative_prod(x[0, 0]), xp.diff(x, n=2, append=x)
    xp.sort(x, axis=1), xp.argsort(x, stable=True), xp.clip(x, -1, x[0]), xp.where(x > 0, x, 9)
    xp.searchsorted(xp.sort(x[0, 0]), x), xp.searchsorted(x[0, 0], x, side="right", sorter=xp.argsort(x[0, 0]))
    xp.nonzero(x)
    xp.unique_all(x)
    xp.unique_inverse(x[0] + 1j * x[1])
    xp.unique_counts(x[:0])
    xp.take(x, xp.asarray([-1, 0, 0]), axis=1), xp.take_along_axis(x, xp.argsort(x[:1], stable=True), axis=2)
    x @ x.mT, x[0, 0] @ x.mT, x @ x[0, 0], x[0, 0] @ x[0, 1], xp.astype(x, xp.int8) @ x[0].T
    xp.tensordot(x, x, axes=((0, 2), (0, 2))), xp.vecdot(x, x[0], axis=-2), xp.vecdot(x * 1j, x)
    xp.linalg.diagonal(x, offset=-1), xp.linalg.trace(x, offset=2), xp.linalg.outer(x[0, 0], x[1, :, 0])
    xp.linalg.cross(x, x[:, :1] + 1, axis=-3), xp.linalg.matrix_power(x[..., :4], 5), xp.linalg.matrix_power(x[..., :4], 0)
    """.strip().splitlines(),
    ids=lambda expression: expression.strip()[:24],
)
def test_functions_agree_with_numpys(expression, dtype):
    values = CUBE.astype(dtype)
    actual, expected = (eval(expression.strip(), {"xp": own, "x": own.asarray(values)}) for own in (xp, np))
    same_parts(actual, expected)


def test_factorisations_and_norms():
    a, eps = CUBE.astype(float) @ CUBE.mT + 20 * np.eye(4), np.finfo(float).eps
    for function in (
        lambda own, a: own.linalg.cholesky(a, upper=True),
        lambda own, a: own.linalg.solve(a, own.arange(4)),
        lambda own, a: own.linalg.matrix_power(a, -2),
        lambda own, a: own.linalg.qr(a).R,
        lambda own, a: own.linalg.det(a),
        lambda own, a: own.linalg.slogdet(a).logabsdet,
        *(
            lambda own, a, p=p: own.linalg.vector_norm(a + 0.5, axis=(0, 2), ord=p)
            for p in (0, 1, 2, 3, -1, -np.inf)
        ),
        *(lambda own, a, p=p: own.linalg.matrix_norm(a, ord=p) for p in ("fro", 1, -1, np.inf, 2, -2, "nuc")),
        lambda own, a: own.linalg.eigh(a + a.mT).eigenvalues,
        lambda own, a: own.linalg.svd(a).S,
        lambda own, a: own.linalg.pinv(a),
    ):
        actual, expected = function(xp, xp.asarray(a)), function(np, a)
        assert type(actual) is xp.Array
        bound = 8 * 4 * np.linalg.cond(a).max() * eps * abs(expected).max()
        np.testing.assert_allclose(np.asarray(actual), expected, 0, bound, strict=True)
    same(
        xp.linalg.vector_norm(xp.asarray(np.float32([3, 4]) * 2.0**100)), np.asarray(np.float32(5 * 2.0**100))
    )
    ranks = xp.linalg.matrix_rank(xp.asarray(np.stack([np.ones((3, 4)), np.eye(3, 4)])))
    same(ranks, np.array([1, 3]))


def test_nan_is_greatest_and_never_equal():
    a = np.float32([2, np.nan, -0.0, 0, np.inf, np.nan])
    x = xp.asarray(a)
    same_parts([xp.max(x), xp.min(x), xp.argmin(x), xp.sort(x)], [a.max(), a.min(), a.argmin(), np.sort(a)])
    same(xp.argsort(x, descending=True), np.array([1, 5, 4, 0, 2, 3]))
    same(xp.unique_counts(x).counts, np.array([2, 1, 1, 1, 1]))
    same(xp.searchsorted(xp.sort(x), x, side="right"), np.searchsorted(np.sort(a), a, "right"))


def test_long_sums_do_not_stall_and_repeat_bit_for_bit():
    ones = xp.broadcast_to(xp.ones((), dtype=xp.float32), (2**24 + 2**20,))
    assert float(xp.sum(ones)) == ones.size
    assert float(xp.sum(xp.ones(4100, dtype=xp.float16))) == 4100
    x = xp.asarray(np.random.default_rng(0).random(100_001, np.float32))
    assert float(xp.sum(x)) == float(xp.sum(x))


def test_large_sums_along_either_axis():
    a = whole(301, 467)
    x = xp.asarray(a)
    same_parts([xp.sum(x, axis=0), xp.sum(x, axis=1), xp.sum(x[:, 1:])], [a.sum(0), a.sum(1), a[:, 1:].sum()])


def random_advanced_key(rng, shape):
    key, count = [], rng.integers(1, 4)
    while len(key) < len(shape):
        extent, choice = shape[len(key)], rng.integers(5)
        if choice < 2:
            key.append(rng.integers(-extent, extent, [(count,), (2, 1), ()][rng.integers(3)]))
        else:
            key.append(
                rng.permutation(np.arange(extent) < count) if choice == 2 else random_key(rng, [extent])[0]
            )
    key = [slice(None) if item is None or item is ... else item for item in key]
    first = rng.integers(len(key) + 1)
    key[first : first + rng.integers(2)] = [[...], [None], [True], []][rng.integers(4)]
    return tuple(key)


def test_indexing_by_arrays_follows_numpy():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        a = whole(*rng.integers(2, 5, rng.integers(1, 5))).T
        x, key = xp.asarray(a), random_advanced_key(rng, a.shape)
        resident = tuple(
            xp.asarray(k) if isinstance(k, np.ndarray) and rng.random() < 0.7 else k for k in key
        )
        try:
            expected = a[key]
        except IndexError:
            refused += 1
            with pytest.raises(IndexError):
                x[resident]
            continue
        same(x[resident], np.asarray(expected))
        a[key] = x[resident] = whole(*np.shape(expected)[rng.integers(2) :]) if rng.random() < 0.8 else 9
        same(x, a)
    assert 0 < refused < 75


def test_masks_of_several_axes():
    a, mask = CUBE.copy(), CUBE[..., 0] > 0
    x = xp.asarray(a)
    same(x[xp.asarray(mask)], a[mask])
    for z in (a, x):
        z[mask] = 0.5
        z[z < 0] = z[z < 0] * 2
        z[:, z[0] > 1] += 1
    same(x, a)


def test_copies_are_made_only_when_asked_for_or_needed():
    x = xp.zeros((2, 3))
    for view in (xp.asarray(x), xp.astype(x, x.dtype, copy=False), xp.reshape(x, (6,), copy=False)):
        view += 1
    for copy in (
        xp.asarray(x, copy=True),
        xp.astype(x, x.dtype),
        xp.reshape(x, (6,), copy=True),
        xp.tile(x, (1,)),
    ):
        copy += 1
    same(x, np.full((2, 3), 3.0))
    assert x.__array_namespace__() is xp


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (IndexError, "index 3 is out of bounds for axis 0", lambda x: x[xp.asarray([0, 3])]),
        (IndexError, "index -5 is out", lambda x: xp.take(x, xp.asarray([-5]), axis=1)),
        (IndexError, "18446744073709551615", lambda x: x[xp.asarray([2**64 - 1], dtype=xp.uint64)]),
        (IndexError, "out of bounds", lambda x: operator.setitem(x, [0, 2**40], 1)),
        (IndexError, "out of bounds", lambda x: xp.take_along_axis(x, xp.full((3, 4, 1), 5))),
        (IndexError, "integers, not float32", lambda x: x[x[0, 0]]),
        (IndexError, "does not fit", lambda x: x[x[0] > 0]),
        (IndexError, "cannot be a float", lambda x: x[1.0]),
        (np.exceptions.AxisError, "axis 3", lambda x: xp.sum(x, axis=3)),
        (np.exceptions.AxisError, "axis -4", lambda x: xp.sort(x, axis=-4)),
        (ValueError, "twice", lambda x: xp.sum(x, axis=(0, -3))),
        (ValueError, "no elements", lambda x: xp.max(x[:0])),
        (ValueError, "broadcast", lambda x: operator.setitem(x, 0, x[:, 0])),
        (ValueError, "may differ only", lambda x: xp.concat([x, x.mT])),
        (ValueError, "`copy` is False", lambda x: xp.reshape(x.mT, (-1,), copy=False)),
        (ValueError, "`copy` is False", lambda x: xp.asarray([1], copy=False)),
        (OverflowError, "300", lambda x: xp.asarray([300], dtype=xp.uint8)),
        (TypeError, "imaginary", lambda x: operator.setitem(x, 0, 1j)),
    ],
)
def test_refusals(error, words, action):
    x = xp.asarray(CUBE)
    with pytest.raises(error, match=words):
        action(x)
    same(x, CUBE)
