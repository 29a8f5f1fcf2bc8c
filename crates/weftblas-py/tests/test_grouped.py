import numpy as np
import pytest

import weftblas
import weftblas.array_api as xp
from support import rng, same, whole


def by_rows(a, b, counts):
    result, start = np.zeros((len(a), b.shape[2]), a.dtype), 0
    for expert, count in zip(b, counts):
        end = start + max(int(count), 0)
        result[start:end], start = a[start:end] @ expert, end
    return result


@pytest.mark.parametrize("place", [np.asarray, weftblas.asarray])
def test_a_list_of_products(place):
    sizes = [*rng.integers(0, 40, (45, 3)), (0, 3, 4), (3, 0, 4), (3, 4, 0), (1, 1, 1)]
    a, b = [whole(m, k) for m, _, k in sizes], [whole(n, k).T for _, n, k in sizes]
    results = weftblas.matmul_grouped([place(x) for x in a], [place(x) for x in b])
    assert len(results) == len(sizes) and type(results[0]) is type(place(a[0]))
    for result, left, right in zip(results, a, b):
        same(result, left @ right)
    assert weftblas.matmul_grouped([], []) == []


def test_outputs_that_are_inputs_too():
    a, b = [whole(4, 4), whole(3, 3)], [whole(4, 4), whole(3, 3)]
    out = [weftblas.asarray(a[0]), np.zeros((3, 3), np.float32)]
    results = weftblas.matmul_grouped([out[0], a[1]], b, out=out)
    for result, given, left, right in zip(results, out, a, b):
        assert result is given
        same(result, left @ right)


def test_no_experts():
    same(weftblas.matmul_grouped(whole(3, 4), whole(0, 4, 2), []), np.zeros((3, 2), np.float32))


def test_a_mixture_of_experts():
    a, b = whole(70, 24, dtype=np.float16), whole(5, 9, 24, dtype=np.float16).swapaxes(1, 2)
    counts = [30, 0, 1, 20, 15]
    same(weftblas.matmul_grouped(a, b, counts), by_rows(a, b, counts))
    same(weftblas.matmul_grouped(a, b, counts, dtype=np.float32), by_rows(a, b, counts).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_counts_on_the_device_cannot_lead_outside(dtype):
    a, b, (least, most) = whole(50, 8), whole(4, 8, 6), (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for counts in [[10, 20, 5, 15], [least, 7, -1, 3], [20, most, most, 9], [0, 0, 0, 0]]:
        whole_out = weftblas.asarray(np.full((70, 6), 9, np.float32))
        weftblas.matmul_grouped(a, b, xp.asarray(np.array(counts, dtype)), out=whole_out[10:60])
        same(whole_out, np.pad(by_rows(a, b, counts), [(10, 10), (0, 0)], constant_values=9))


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "`counts` adds up to 7, but `a` has 6 rows", {"counts": [3, 4]}),
        (ValueError, "`counts` has -1", {"counts": [3, -1]}),
        (ValueError, r"`counts` has the shape \(3,\), but `b` has 2", {"counts": [1, 2, 3]}),
        (TypeError, "`counts` is float64", {"counts": [3.0, 3.0]}),
        (ValueError, r"`b` has the shape \(3, 4\), but must have 3 axes", {"b": whole(3, 4), "counts": [6]}),
        (TypeError, "`a` must be a list of matrices", {}),
        (ValueError, "`b` has 2 matrices, but `a` has 1", {"a": [whole(2, 3)]}),
        (ValueError, r"`a\[1\]` has the shape \(2, 5\)", {"a": [whole(2, 3), whole(2, 5)]}),
    ],
)
def test_refusals(error, words, arguments):
    with pytest.raises(error, match=words):
        weftblas.matmul_grouped(**{"a": whole(6, 3), "b": whole(2, 3, 4)} | arguments)
