"""`weftblas.linalg` against NumPy and SciPy. WEFT_LONG_TESTS=1 takes every type."""

import inspect
import os

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError

import weftblas
from support import same
from weftblas import DeviceArray, asarray, linalg

rng = np.random.default_rng(0)
TYPES = [np.float64, np.complex64] + [np.float32, np.complex128] * bool(os.environ.get("WEFT_LONG_TESTS"))
NUMPYS = ["cholesky", "solve", "inv", "det", "slogdet", "qr", "lstsq"]
NUMPYS += ["eigh", "eigvalsh", "svd", "svdvals", "pinv"]
SCIPYS = ["lu_factor", "lu_solve", "cho_factor", "cho_solve", "solve_triangular"]
CONDITION = 4

every_type = pytest.mark.parametrize("dtype", TYPES)
everywhere = pytest.mark.parametrize("put", [np.asarray, asarray], ids=["numpy", "device"])


def normal(*shape, dtype=np.float64):
    return (
        rng.normal(size=shape) + (1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0)
    ).astype(dtype)


def regular(*shape, dtype=np.float64, definite=False):
    """Matrices whose singular values lie between 1 and CONDITION."""
    u, s, vh = np.linalg.svd(normal(*shape, dtype=dtype), full_matrices=False)
    scaled = u * rng.uniform(1, CONDITION, s.shape)[..., None, :]
    return (scaled @ (u.conj().mT if definite else vh)).astype(dtype)


def close(actual, expected, order):
    """The same shape and type, and values within the error bound of a backward stable method."""
    if isinstance(expected, tuple | list):
        for own, theirs in zip(actual, expected, strict=True):
            close(own, theirs, order)
    elif np.asarray(expected).dtype.kind in "ib":
        same(actual, expected)
    else:
        size = np.abs(expected).max(initial=0)
        bound = 4 * CONDITION * max(order, 1) * np.finfo(expected.dtype).eps * size
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=bound, strict=True)


def agrees(name, put, *arrays, **options):
    theirs = getattr(np.linalg if name in NUMPYS else scipy.linalg, name)(*arrays, **options)
    operands = [put(array.copy()) for array in arrays]
    ours = getattr(linalg, name)(*operands, **options)
    close(ours, theirs, max(arrays[0].shape[-2:]))
    for operand, array in zip(operands, arrays):
        same(operand, array)
    first = ours[0] if isinstance(ours, tuple) else ours
    assert type(first) is type(operands[0]) or name.endswith("det")
    return ours


@pytest.mark.parametrize("name", NUMPYS + SCIPYS)
def test_signatures_begin_as_theirs(name):
    theirs = inspect.signature(getattr(np.linalg if name in NUMPYS else scipy.linalg, name)).parameters
    ours = list(inspect.signature(getattr(linalg, name)).parameters.values())
    default = lambda p: ... if p.default is np._NoValue else p.default
    described = [[(p.name, p.kind, default(p)) for p in own] for own in (ours, theirs.values())]
    assert described[0][: len(theirs)] == described[1]
    assert all(p.kind is p.KEYWORD_ONLY for p in ours[len(theirs) :])


@every_type
@everywhere
@pytest.mark.parametrize("shape", [(70, 70), (2, 3, 5, 5), (1, 1), (0, 0), (0, 3, 3), (2, 0, 0)])
def test_square_matrices_and_stacks(shape, put, dtype):
    a, definite = regular(*shape, dtype=dtype), regular(*shape, dtype=dtype, definite=True)
    for name in ("inv", "det", "slogdet"):
        agrees(name, put, a / 2)
    assert agrees("slogdet", put, a)._fields == ("sign", "logabsdet")
    for b in (
        normal(shape[-1], dtype=dtype),
        normal(*shape[:-1], 4, dtype=dtype),
        normal(shape[-1], 0, dtype=dtype),
    ):
        agrees("solve", put, a, b)
    unread = np.triu(np.full(shape, np.nan, dtype), 1)
    close(linalg.cholesky(put(definite + unread)), np.linalg.cholesky(definite), shape[-1])
    close(
        linalg.cholesky(put(definite + unread.mT), upper=True),
        np.linalg.cholesky(definite, upper=True),
        shape[-1],
    )


@every_type
@everywhere
@pytest.mark.parametrize("shape", [(40, 40), (90, 7), (7, 20), (2, 2, 6, 3), (0, 3), (3, 0)])
def test_qr_in_every_mode(shape, put, dtype):
    a = regular(*shape, dtype=dtype)
    for mode in ("complete", "r", "raw"):
        agrees("qr", put, a, mode=mode)
    assert agrees("qr", put, a)._fields == ("Q", "R")


@every_type
@everywhere
@pytest.mark.parametrize("shape", [(30, 30), (90, 7), (7, 20), (0, 3), (3, 0)])
def test_least_squares(shape, put, dtype):
    a = regular(*shape, dtype=dtype)
    for b in (normal(shape[0], dtype=dtype), normal(shape[0], 3, dtype=dtype)):
        agrees("lstsq", put, a, b)
    for options in ({}, {"rtol": None}, {"rcond": 1e-3}):
        agrees("pinv", put, a, **options)


def test_least_squares_takes_stacks_and_any_rank():
    a, b = regular(3, 20, 4), normal(20)
    close(linalg.lstsq(a, b), tuple(map(np.array, zip(*(np.linalg.lstsq(own, b) for own in a)))), 20)
    agrees("lstsq", np.asarray, a[0], b, rcond=0.99)
    agrees("pinv", np.asarray, a, rcond=[0, 0.99, 1e-3])
    a[1, :, 3] = a[1, :, 0] / 3 - a[1, :, 1]
    assert linalg.lstsq(a, b)[2].tolist() == [4, 3, 4]
    for matrix, sides in ((a[1], b), (a[1].T, b[:4]), (0 * a[1], b)):
        assert agrees("lstsq", np.asarray, matrix, sides)[2] < 4
        agrees("pinv", np.asarray, matrix, rtol=None)


@pytest.mark.parametrize("shape", [(5, 5), (80, 40)])
def test_least_squares_where_a_singular_values_reciprocal_overflows(shape):
    u, _, vh = np.linalg.svd(normal(*shape), full_matrices=False)
    a, x = u * np.geomspace(1, 2.0**-10, shape[1]) @ vh, normal(shape[1])
    found = linalg.lstsq(a * 2.0**-1016, a @ x * 2.0**-1016)[0]
    close(found, x, 2**10 * shape[0])


def orthonormal(q):
    close(q.conj().mT @ q, np.eye(q.shape[-1], dtype=q.dtype) + 0 * (q.mT @ q), q.shape[-2])


@every_type
@everywhere
@pytest.mark.parametrize("shape", [(70, 70), (2, 3, 5, 5), (1, 1), (0, 0), (0, 3, 3)])
def test_eigenvalues_of_either_triangle(shape, put, dtype):
    a = normal(*shape, dtype=dtype)
    for uplo, half in (("L", np.tril(a, -1)), ("u", np.triu(a, 1))):
        whole = half + half.conj().mT + a.real * np.eye(shape[-1], dtype=dtype)
        agrees("eigvalsh", put, a, UPLO=uplo)
        result = linalg.eigh(put(a), uplo)
        assert result._fields == np.linalg.eigh(a)._fields and type(result[1]) is type(put(a))
        values, vectors = map(np.asarray, result)
        close(values, np.linalg.eigvalsh(whole), shape[-1])
        close(vectors * values[..., None, :] @ vectors.conj().mT, whole, shape[-1])
        orthonormal(vectors)


@every_type
@everywhere
@pytest.mark.parametrize("shape", [(40, 40), (90, 7), (7, 20), (2, 2, 6, 3), (0, 3), (3, 0), (0, 2, 3)])
def test_svd_thin_and_full(shape, put, dtype):
    a, count = normal(*shape, dtype=dtype), min(shape[-2:])
    agrees("svdvals", put, a)
    agrees("svd", put, a, compute_uv=False)
    for is_full in (False, True):
        ours, theirs = linalg.svd(put(a), is_full), np.linalg.svd(a, is_full)
        assert ours._fields == theirs._fields
        assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
        u, s, vh = map(np.asarray, ours)
        close(u[..., :count] * s[..., None, :] @ vh[..., :count, :], a, max(shape))
        orthonormal(u)
        orthonormal(vh.mT)


@pytest.mark.parametrize("n", [20, 100])
def test_small_singular_values_are_not_lost_to_squaring(n):
    u, _, vh = np.linalg.svd(normal(n, n))
    values = np.geomspace(1, 1e-11, n)
    close(linalg.svdvals(u * values @ vh), values, n)


@every_type
@everywhere
@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_scipys_factors_and_solves(batch, put, dtype):
    n = 9 if batch else 40
    a, definite = regular(*batch, n, n, dtype=dtype), regular(*batch, n, n, dtype=dtype, definite=True)
    lu = agrees("lu_factor", put, a)
    for shape in ((12, 5), (5, 12)):
        agrees("lu_factor", put, regular(*batch, *shape, dtype=dtype))
    for b in (normal(n, dtype=dtype), normal(4, 1, 1, n, 2, dtype=dtype)):
        for trans in range(3):
            theirs = scipy.linalg.lu_factor(a)
            for factors in (lu, theirs):
                close(linalg.lu_solve(factors, put(b), trans), scipy.linalg.lu_solve(theirs, b, trans), n)
        for lower in (False, True):
            close(
                linalg.cho_solve(linalg.cho_factor(put(definite), lower), b), np.linalg.solve(definite, b), n
            )
    for trans, lower, unit in ((0, False, False), ("T", True, True), ("C", True, False), (2, False, True)):
        agrees("solve_triangular", put, definite / 4, b, trans=trans, lower=lower, unit_diagonal=unit)


@everywhere
@pytest.mark.parametrize(
    ("of_a", "of_b"), [((), (3,)), ((3,), ()), ((2, 1), (3,)), ((1, 1), (3,)), ((2,), (0, 1))]
)
def test_batches_broadcast(of_a, of_b, put):
    a, b = regular(*of_a, 6, 6), normal(*of_b, 6, 2)
    close(linalg.solve(put(a), put(b), refine=True), np.asarray(agrees("solve", put, a, b)), 6)


def test_views_are_read_and_overwritten_where_they_are():
    a, b = regular(12, 12), normal(12, 3)
    wide = weftblas.zeros((24, 30))
    view, sides = wide[::-2, 3:15], wide[::2, 20:26:2]
    view[...], sides[...] = a, b
    close(linalg.solve(view.T, sides), np.linalg.solve(a.T, b), 12)
    close(linalg.inv(np.broadcast_to(a, (3, 12, 12))), np.linalg.inv([a] * 3), 12)
    factors = linalg.lu_factor(view, overwrite_a=True)
    close(view, scipy.linalg.lu_factor(a)[0], 12)
    close(linalg.lu_solve(factors, sides, overwrite_b=True), np.linalg.solve(a, b), 12)
    own = asarray(b)
    linalg.lu_solve(factors, own, overwrite_b=True)
    close(own, np.linalg.solve(a, b), 12)


def test_types_are_numpys():
    whole = [[2, 0], [1, 4]]
    same(linalg.solve(whole, [2, 9]), np.array([1.0, 2.0]))
    same(linalg.solve(np.array(whole, np.float32), np.array([2, 9], np.int8)), np.array([1.0, 2.0]))
    same(linalg.det(np.array(whole, ">f8")), np.float64(8))
    assert type(linalg.det(whole)) is np.float64
    x = linalg.solve(asarray(whole, np.complex64), [2, 9])
    assert isinstance(x, DeviceArray)
    same(x, np.array([1, 2], np.complex64))


def test_a_refined_solve_has_float64s_backward_error_even_where_float32_fails():
    u = np.linalg.qr(normal(60, 60)).Q
    for condition in (1e3, 1e12):
        a, b = u * np.geomspace(1, 1 / condition, 60) @ u.T[::-1], normal(60)
        x = linalg.solve(a, b, refine=True)
        assert np.linalg.norm(a @ x - b) < 60 * np.finfo(float).eps * np.linalg.norm(x)


def test_bad_matrices_are_named_with_their_columns():
    a = regular(2, 3, 6, 6, definite=True)
    a[0, 2, :, 4] = a[0, 2, 4] = a[1, 0, :, 1] = a[1, 0, 1] = 0
    b = np.ones(6)
    for action in (
        linalg.cholesky,
        linalg.inv,
        lambda a: linalg.solve(a, b),
        lambda a: linalg.solve(a, b, refine=True),
        lambda a: linalg.solve_triangular(a, b),
    ):
        with pytest.raises(LinAlgError, match=r"`a\[0, 2\]` is .* column 4 .* 1 more of the 6") as caught:
            action(asarray(a))
        assert caught.value.columns.tolist() == [[-1, -1, 4], [1, -1, -1]]
        with pytest.raises(LinAlgError, match="`a` is .* column 1 shows$"):
            action(a[1, 0])
    with pytest.warns(scipy.linalg.LinAlgWarning, match="column 4"):
        linalg.lu_factor(a)
    assert linalg.det(a[1, 0]) == 0
    assert linalg.slogdet(a[1, 0]) == (0, -np.inf)


@everywhere
def test_what_is_not_finite(put):
    a = regular(20, 20, definite=True)
    a[7, 3] = np.nan
    assert np.isnan(linalg.solve(put(a), np.ones(20))).any()
    with pytest.raises(LinAlgError, match="column 7"):
        linalg.cholesky(put(a))
    for action in (linalg.eigh, linalg.svd, linalg.pinv, lambda a: linalg.lstsq(a, np.ones(a.shape[0]))):
        for matrix in (a, np.kron(np.ones((3, 3)), a)):
            with pytest.raises(LinAlgError, match="holds NaN or infinity"):
                action(put(matrix))
    with pytest.raises(ValueError, match="`a` must not contain infs or NaNs"):
        linalg.lu_factor(put(a))
    pivots = linalg.lu_factor(put(a), check_finite=False)[1]
    assert ((np.arange(20) <= pivots) & (pivots < 20)).all()
    # Its norm overflows, but it is finite.
    same(linalg.solve_triangular(put(1e308 * np.eye(9)), np.full(9, 1e308)).shape, np.array([9]))


A = np.eye(3)


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (LinAlgError, "must be square", lambda: linalg.inv(A[:2])),
        (LinAlgError, r"shape \(3,\), but must be a matrix", lambda: linalg.qr(A[0])),
        (ValueError, "equally many rows", lambda: linalg.solve(A, A[:2])),
        (ValueError, r"`b` has the shape \(\)", lambda: linalg.solve(A, 1)),
        (ValueError, "do not broadcast", lambda: linalg.solve([A, A], [A, A, A])),
        (ValueError, "`mode`", lambda: linalg.qr(A, "thin")),
        (ValueError, "`trans`", lambda: linalg.solve_triangular(A, A, 3)),
        (ValueError, "from 0 to 2", lambda: linalg.lu_solve((A, [1, 2, 3]), A)),
        (ValueError, "`piv` has the shape", lambda: linalg.lu_solve((A, [1, 2]), A)),
        (ValueError, "`rcond`", lambda: linalg.lstsq(A, A, np.nan)),
        (ValueError, "`rtol` must not be negative", lambda: linalg.pinv(A, rtol=-1)),
        (ValueError, "only one", lambda: linalg.pinv(A, 0.1, rtol=0.1)),
        (ValueError, "`UPLO`", lambda: linalg.eigh(A, "lower")),
        (LinAlgError, "must be square", lambda: linalg.eigvalsh(A[:2])),
        (TypeError, "float16", lambda: linalg.det(A.astype(np.float16))),
        (TypeError, "`refine` is for float64", lambda: linalg.solve(*[A.astype("f4")] * 2, refine=True)),
        (TypeError, "`a` is float32", lambda: linalg.solve(asarray(A, "f4"), A)),
        (TypeError, "masked", lambda: linalg.inv(np.ma.masked_array(A))),
    ],
)
def test_refusals(error, words, action):
    with pytest.raises(error, match=words):
        action()
