"""Gaussian-process regression of diamonds' prices in weftblas, checked against scikit-learn.

The data are `diamonds` from Hadley Wickham's ggplot2 (MIT licence), as the plotnine package ships them.
"""

import argparse
import csv
import time
from importlib.metadata import distribution
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import weftblas
from weftblas import linalg

Array: TypeAlias = NDArray[Any]

# Each from worst to best.
GRADES = {
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": list("JIHGFED"),
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}
HELD_OUT = 1000
# The features and the targets have a variance of 1.
KERNEL = RBF(length_scale=3.0)
NOISE_VARIANCE = 0.01


class Prediction(NamedTuple):
    means: Array
    variances: Array
    log_likelihood: float


def load_diamonds() -> tuple[Array, Array]:
    """Six features and the logarithm of the price of each of 53,940 diamonds, in a shuffled order."""
    text = distribution("plotnine").locate_file("plotnine/data/diamonds.csv").read_text()
    rows = [
        [np.log(float(row["price"])), np.log(float(row["carat"])), float(row["depth"]), float(row["table"])]
        + [grades.index(row[name]) for name, grades in GRADES.items()]
        for row in csv.DictReader(text.splitlines())
    ]
    table = np.random.default_rng(0).permutation(rows)
    return table[:, 1:], table[:, 0]


def with_weftblas(x: Array, y: Array, queries: Array) -> Prediction:
    """Algorithm 2.1 of Rasmussen and Williams, Gaussian Processes for Machine Learning."""
    covariances = KERNEL(x)
    covariances[np.diag_indices(len(x))] += NOISE_VARIANCE
    k, between = weftblas.asarray(covariances), weftblas.asarray(KERNEL(x, queries))
    start = time.perf_counter()
    factor = linalg.cholesky(k)
    weights = linalg.cho_solve((factor, True), y)
    explained = linalg.solve_triangular(factor, between, lower=True)
    means = np.asarray(weights @ between)
    print(f"weftblas factored and solved in {time.perf_counter() - start:.2f} s, with any compiling")
    diagonal = np.asarray(factor.reshape(-1)[:: len(x) + 1])
    log_likelihood = -y @ np.asarray(weights) / 2 - np.log(diagonal).sum() - len(x) / 2 * np.log(2 * np.pi)
    return Prediction(means, 1 - np.square(explained).sum(axis=0), log_likelihood)


def with_scikit_learn(x: Array, y: Array, queries: Array) -> Prediction:
    model = GaussianProcessRegressor(KERNEL, alpha=NOISE_VARIANCE, optimizer=None).fit(x, y)
    means, deviations = model.predict(queries, return_std=True)
    return Prediction(means, deviations**2, model.log_marginal_likelihood_value_)


def compare(x: Array, y: Array, queries: Array) -> Prediction:
    """weftblas's prediction. Exits if rounding cannot explain how far it is from scikit-learn's."""
    ours, theirs = with_weftblas(x, y, queries), with_scikit_learn(x, y, queries)
    # No eigenvalue is below the noise or above the trace, and roundings add up as a random walk.
    condition = len(x) / NOISE_VARIANCE + 1
    bound = condition * np.sqrt(len(x)) * np.finfo(float).eps
    for (name, own), expected in zip(ours._asdict().items(), theirs._asdict().values()):
        error = np.abs(np.subtract(own, expected)).max() / np.abs(expected).max(initial=1)
        print(f"{name:16}differ from scikit-learn's by {error:.1e}, where rounding allows {bound:.1e}")
        if not error <= bound:
            raise SystemExit(f"weftblas and scikit-learn disagree on the {name}")
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--points", type=int, help="diamonds to learn from (default: 12000, or 3000 on a CPU)"
    )
    points, device = parser.parse_args().points, weftblas.Device().info
    if points is None:
        points = 3000 if device.kind == "cpu" else 12_000
    features, log_prices = load_diamonds()
    if not 2 <= points <= len(features) - HELD_OUT:
        parser.error(f"--points must be from 2 to {len(features) - HELD_OUT}")
    print(f"Learning from {points} diamonds, on {device.name}")
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    middle, spread = log_prices[:points].mean(), log_prices[:points].std()
    prediction = compare(features[:points], (log_prices[:points] - middle) / spread, features[-HELD_OUT:])
    misses = (log_prices[-HELD_OUT:] - middle) / spread - prediction.means
    typical = np.median(np.abs(np.expm1(-spread * misses)))
    inside = np.mean(np.abs(misses) < 1.96 * np.sqrt(prediction.variances + NOISE_VARIANCE))
    print(
        f"Of {HELD_OUT} other prices, half are predicted to within {typical:.1%}, and {inside:.1%} lie in their 95% interval."
    )


if __name__ == "__main__":
    main()
