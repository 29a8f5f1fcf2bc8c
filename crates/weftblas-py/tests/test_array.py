import copy
import operator
import pickle

import numpy as np
import pytest

import weftblas
from support import random_key, same, whole


@pytest.mark.parametrize("seed", range(4))
def test_views_copies_and_assignments_follow_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        shape = rng.integers(1, 6, rng.integers(6))
        base = np.arange(shape.prod(), dtype=np.float32).reshape(shape).transpose(rng.permutation(len(shape)))
        resident, key = weftblas.asarray(base), random_key(rng, base.shape)
        order = rng.permutation(base[key].ndim)
        expected, view = base[key].transpose(order), resident[key].transpose(order)
        same(view, expected)
        same(view.T.copy(), expected.T)
        for wanted in [(-1,), expected.shape[::-1], (1, *expected.shape, 1)]:
            same(view.reshape(wanted), expected.reshape(wanted))
        value = whole(*expected.shape[rng.integers(3) :])
        expected[...] = view[...] = value
        same(resident, base)


def test_a_chain_stays_on_the_device():
    a, b = whole(8, 6), whole(6, 8)
    x, y = weftblas.asarray(a), weftblas.asarray(b)
    chain = (x @ y).T[1:, ::-2] @ x[:4]
    assert (chain.shape, chain.dtype, chain.ndim, len(chain)) == ((7, 6), np.float32, 2, 7)
    assert chain.device is weftblas.Device()
    same(chain, (a @ b).T[1:, ::-2] @ a[:4])
    assert float(x[0] @ x[1]) == a[0] @ a[1]
    assert weftblas.asarray(x) is x


def test_assigning_numbers_and_overlapping_parts():
    x = weftblas.asarray(np.arange(5, dtype=np.float32))
    before = copy.deepcopy(x)
    x[1:] = x[:-1]
    x[0] = 7
    same(x, np.array([7, 0, 1, 2, 3], np.float32))
    same(before, np.arange(5, dtype=np.float32))


def test_a_sparse_slice_of_a_large_array():
    a = whole(400, 400)
    same(weftblas.asarray(a)[::-1, 5], a[::-1, 5])


def test_reused_memory_is_zeroed_and_views_keep_theirs():
    view = weftblas.asarray(np.full(64, 5, np.float32))[::2]
    weftblas.asarray(np.full(64, np.nan, np.float32))
    same(weftblas.zeros((8, 8), np.float32, "F"), np.zeros((8, 8), np.float32))
    weftblas.Device().release_memory()
    same(view, np.full(32, 5, np.float32))


def test_numpys_functions_work_on_a_download():
    a = whole(3, 3)
    x = weftblas.asarray(a)
    same(a + x, 2 * a)
    assert np.sum(x) == a.sum()
    np.add.at(a, [0], x[1])
    same(a[0], np.asarray(x)[:2].sum(0))


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"])
def test_in_place_operators_change_the_array(name):
    update, values = getattr(operator, name), np.array([1, 2, 4], np.float32)
    for other in (2, 2.0, np.float64(2), [1, 2, 4], values, values.astype(float), weftblas.asarray(values)):
        a = whole(4, 3)
        x = weftblas.asarray(a)
        view = x[::-2]
        assert update(view, other) is view
        update(a[::-2], np.asarray(other))
        same(x, a)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, a: np.negative(a, out=x),
        lambda x, a: np.add.at(x, [0], 1),
        lambda x, a: np.copyto(x, a),
        lambda x, a: np.put(x, [0], 9),
        lambda x, a: np.putmask(x, a < 9, a),
        lambda x, a: np.place(x, a < 9, a),
        lambda x, a: np.clip(a, 0, 1, out=x),
        lambda x, a: np.cumsum(a, 0, out=x),
        lambda x, a: np.dot(a, a, out=x),
        lambda x, a: np.einsum("ij->ji", a, out=x),
        lambda x, a: np.concatenate([a], out=x),
        lambda x, a: np.nan_to_num(x, copy=False),
        lambda x, a: operator.iand(x, a < 9),
        lambda x, a: operator.iadd(x, 1j),
        lambda x, a: operator.iadd(x[0], a),
    ],
)
def test_a_write_that_cannot_reach_the_device_is_refused(write):
    a = whole(3, 3)
    x = weftblas.asarray(a)
    with pytest.raises((TypeError, ValueError)):
        write(x, a + 1)
    same(x, a)


def test_comparisons_are_by_element():
    a = whole(3, 3)
    x = weftblas.asarray(a)
    same(x == x.T, a == a.T)
    same(0 < x, 0 < a)
    with pytest.raises(TypeError, match="cast"):
        np.add(a, a, out=a.copy(), where=x)


def test_rows_by_iteration_and_assignment_with_a_leading_axis():
    a, x = whole(1, 3, 2), weftblas.zeros((3, 2), np.float32)
    x[...] = a
    same(list(reversed(x)), a[0, ::-1])
    same(list(x), a[0])


def test_devices_and_routines_pickle():
    for value in (weftblas.Device(), weftblas.blas.sgemm, weftblas.blas.dotu):
        assert pickle.loads(pickle.dumps(value)) is value


def test_conjugate():
    z = whole(3, 4, dtype=np.complex64)
    same(weftblas.asarray(z).conj(), z.conj())


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (IndexError, "index 3 is out of bounds for axis 0", lambda x: x[3]),
        (IndexError, "too many", lambda x: x[0, 0, 0]),
        (TypeError, "not list", lambda x: x[[0, 1]]),
        (TypeError, "`value` is float64", lambda x: x.__setitem__(0, np.zeros(4))),
        (ValueError, "does not broadcast", lambda x: x.__setitem__(0, whole(3))),
        (ValueError, "cannot take the shape", lambda x: x.reshape(5, -1)),
        (ValueError, "cannot take the shape", lambda x: x.reshape(-1, -1)),
        (ValueError, "at most 64 axes", lambda x: x[(None,) * 63]),
        (TypeError, "`shape` must be whole numbers", lambda x: x.reshape(3.0, 4)),
        (TypeError, "no length", lambda x: iter(x[0, 0])),
        (ValueError, "`axes`", lambda x: x.transpose(0, 0)),
        (TypeError, "pickled", pickle.dumps),
        (TypeError, "`a` is int64", lambda _: weftblas.asarray(np.zeros(2, np.int64))),
        (TypeError, "imaginary", lambda _: weftblas.asarray([1j], np.float32)),
        (ValueError, "negative", lambda _: weftblas.zeros((2, -1))),
        (ValueError, "too large", lambda _: weftblas.zeros((2**40, 2**40))),
        (weftblas.OutOfMemoryError, "out of memory", lambda _: weftblas.zeros(2**50)),
    ],
)
def test_refusals(error, words, action):
    with pytest.raises(error, match=words):
        action(weftblas.asarray(whole(3, 4)))
