"""scikit-learn on device arrays: each estimator and metric must agree with its result on NumPy's."""

import argparse
import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import weftblas.array_api

# Each is a class or a function of scikit-learn's, with its arguments.
TRANSFORMERS = [
    "preprocessing.StandardScaler()",
    "preprocessing.MinMaxScaler()",
    "preprocessing.MaxAbsScaler()",
    "preprocessing.Normalizer()",
    "preprocessing.Binarizer()",
    "preprocessing.PolynomialFeatures()",
    "decomposition.PCA(2, svd_solver='full')",
    "decomposition.PCA(2, svd_solver='covariance_eigh')",
    "decomposition.PCA(2, svd_solver='randomized', power_iteration_normalizer='QR', random_state=0)",
    "kernel_approximation.Nystroem(n_components=20, random_state=0)",
]
CLASSIFIERS = [
    "naive_bayes.GaussianNB()",
    "linear_model.LogisticRegression()",
    "discriminant_analysis.LinearDiscriminantAnalysis()",
    "mixture.GaussianMixture(3, init_params='random', random_state=0)",
]
FUNCTIONS = [
    "linear_model.Ridge(solver='svd').fit(x, counts).predict(x)",
    "linear_model.RidgeCV().fit(x, counts).predict(x)",
    "linear_model.PoissonRegressor().fit(x, counts).predict(x)",
    "preprocessing.KernelCenterer().fit_transform(x @ x.T)",
    "preprocessing.LabelEncoder().fit_transform(labels * 7)",
    "model_selection.train_test_split(x, random_state=0)[0]",
    *(
        f"metrics.{name}(counts, estimates)"
        for name in [
            "r2_score",
            "explained_variance_score",
            "max_error",
            "mean_absolute_error",
            "mean_squared_error",
            "mean_poisson_deviance",
            "median_absolute_error",
        ]
    ),
    *(
        f"metrics.{name}(labels, guesses)"
        for name in ["accuracy_score", "balanced_accuracy_score", "confusion_matrix", "cohen_kappa_score"]
    ),
    "metrics.f1_score(labels, guesses, average='macro')",
    "metrics.log_loss(labels == 1, estimates / 100)",
    *(
        f"metrics.pairwise.{name}(x, x[:20] + 1)"
        for name in [
            "cosine_similarity",
            "euclidean_distances",
            "manhattan_distances",
            "polynomial_kernel",
            "rbf_kernel",
        ]
    ),
]
CASES = [
    *(f"{estimator}.fit_transform(x)" for estimator in TRANSFORMERS),
    *(f"{estimator}.fit(x, labels).predict_proba(x)" for estimator in CLASSIFIERS),
    *FUNCTIONS,
]


def data(place: Callable[[Any], Any]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=90)
    x = rng.normal(size=(90, 4)) + labels[:, None]
    arrays = {
        "x": x,
        "labels": labels,
        "guesses": np.where(rng.random(90) < 0.7, labels, 0),
        "counts": rng.poisson(np.exp(x[:, 0] / 2)).astype(float),
        "estimates": np.exp(x[:, 0] / 2),
    }
    return {name: place(array) for name, array in arrays.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases that have one of these")
    words = parser.parse_args().words or [""]

    # SciPy reads this when it is imported.
    os.environ["SCIPY_ARRAY_API"] = "1"
    importlib.import_module("sklearn").set_config(array_api_dispatch=True)
    modules = {name: importlib.import_module(f"sklearn.{name}") for name in {c.split(".")[0] for c in CASES}}
    for case in (case for case in CASES if any(word in case for word in words)):
        expected, result = (eval(case, modules | data(xp.asarray)) for xp in (np, weftblas.array_api))
        if np.ndim(expected) and not isinstance(result, weftblas.array_api.Array):
            raise SystemExit(f"{case} left the device")
        # Half of float64's digits, since some of these end an iteration at a tolerance.
        np.testing.assert_allclose(np.asarray(result), expected, 2**-26, 2**-26, err_msg=case)
        print(f"agrees: {case}", flush=True)


if __name__ == "__main__":
    main()
