import json
from fractions import Fraction

import numpy as np
import pytest

import weftblas
from support import output_of, python, rng, same

as_fractions = np.vectorize(Fraction, otypes=[object])


def normal(*shape):
    return rng.standard_normal(shape)


def cancelling():
    a, b = normal(6, 150), normal(150, 5)
    return np.hstack([a, a]), np.vstack([b, -b * (1 + 1e-15 * normal(150, 5))])


INPUTS = {
    "normal": lambda: (normal(6, 300), normal(300, 5)),
    "cancelling": cancelling,
    "lines of any size": lambda: (
        np.ldexp(normal(6, 300), rng.integers(-480, 480, (6, 1))),
        np.ldexp(normal(300, 5), rng.integers(-480, 480, 5)),
    ),
    "heavy tails": lambda: (normal(6, 300) * np.exp(normal(6, 300)), normal(300, 5) * np.exp(normal(300, 5))),
    "half zeros": lambda: (np.maximum(normal(6, 300), 0), normal(300, 5)),
}


def errors(a, b, result):
    """In units of the bound."""
    exact, magnitudes = as_fractions(a) @ as_fractions(b), as_fractions(abs(a)) @ as_fractions(abs(b))
    return (abs(as_fractions(result) - exact) * 2**53 / (len(b) * magnitudes)).astype(float)


@pytest.mark.parametrize("kind", INPUTS)
def test_against_exact_arithmetic(kind):
    a, b = INPUTS[kind]()
    emulated = weftblas.matmul(a, b, emulate_f64=True)
    assert errors(a, b, emulated).max() <= 1
    assert (emulated != weftblas.matmul(a, b)).any(), "it was not emulated"
    same(weftblas.matmul(weftblas.asarray(a), b, emulate_f64=True), emulated)


@pytest.mark.parametrize("spread", range(0, 64, 4))
def test_the_bound_holds_where_the_large_meet_the_small(spread):
    exponents = rng.integers(-spread, spread + 1, 200)
    a, b = np.ldexp(normal(4, 200), exponents), np.ldexp(normal(200, 3), -exponents[:, None])
    assert errors(a, b, weftblas.matmul(a, b, emulate_f64=True)).max() <= 1


def test_whole_numbers_are_exact():
    a, b = rng.integers(-(2**40), 2**40, (5, 64)), rng.integers(-(2**12), 2**12, (64, 4))
    a[:, 1::2], b[1::2] = a[:, ::2], -b[::2] + rng.integers(-1, 2, (32, 4))
    same(weftblas.matmul(a.astype(float), b.astype(float), emulate_f64=True), (a @ b).astype(float))


SCRIPT = """
import numpy as np, weftblas
a = np.random.default_rng(0).standard_normal((420, 400))
gram = np.asarray(weftblas.blas.syrk(1.0, weftblas.asarray(a), lower=True))
bound = 2 * 400 * 2.0**-53 * abs(a) @ abs(a).T
assert (abs(gram - np.tril(a @ a.T)) <= bound).all()
assert (abs(weftblas.blas.syrk(1.0, a) - np.triu(a @ a.T)) <= bound).all()
weftblas.matmul(a[:30], a[:30].T)
"""


def test_the_variable_emulates_only_where_that_is_measured_to_be_faster(tmp_path):
    home = {"WEFT_HOME": str(tmp_path)}

    def listing(*options):
        devices = python("-m", "weftblas", "devices", "--json", *options, **home).communicate()[0]
        return next(device for device in json.loads(devices)["devices"] if device["selected"])["f64_speeds"]

    def emulated_calls(**variables):
        record = tmp_path / "shapes.csv"
        record.unlink(missing_ok=True)
        output_of(python("-c", SCRIPT, WEFT_RECORD=str(record), **home, **variables))
        return [line.split(",")[3:6] for line in record.read_text().splitlines() if "emulated" in line]

    assert listing() is None
    assert min(listing("--measure-f64").values()) > 0
    (stored,) = (tmp_path / "cache" / "f64").iterdir()
    speeds = json.loads(stored.read_text())
    stored.write_text(json.dumps(speeds | {"native": speeds["emulated"] / 100}))
    assert emulated_calls() == []
    calls = emulated_calls(WEFT_EMULATE_F64="1")
    assert calls and all(call == ["420", "420", "400"] for call in calls)
    stored.write_text(json.dumps(speeds | {"native": speeds["emulated"] * 100}))
    assert emulated_calls(WEFT_EMULATE_F64="1") == []
