import numpy as np
import pytest

import weftblas
from support import same, whole

SOURCE = """
kernel void scale(global float *y, const float factor, global const float *x) {
#if FAULT == 1
#error on purpose
#endif
    const int i = get_global_id(0);
    if (FAULT == 2) ((global volatile int *)y)[-(1l << 44)] = 1;
    y[i] = factor * x[i] + (FAULT == 3);
}"""
X = whole(8, 8).T


def tune(faults, arguments=None, **options):
    defaults = {
        "outputs": [0],
        "grid": lambda c: (64 // c["GROUP"], c["GROUP"]),
        "check": lambda y: (y == 3 * X).all(),
    }
    arguments = arguments or [np.zeros_like(X), np.float32(3), X]
    return weftblas.tune_kernel(
        SOURCE, "scale", arguments, {"FAULT": faults, "GROUP": [2, 4]}, **defaults | options
    )


def test_the_one_sound_candidate_wins_and_the_others_do_no_harm():
    y = np.zeros_like(X)
    tuned = tune(
        range(4), [y, np.float32(3), X], constraint=lambda c: c["GROUP"] == 4, budget=300, timeout=100
    )
    assert tuned.best.build_options == ["-DFAULT=0", "-DGROUP=4"] and tuned.best.seconds > 0
    failures = {trial.parameters["FAULT"]: trial.failure for trial in tuned.trials}
    assert len(tuned.trials) == 4 and failures[0] is None
    assert "on purpose" in failures[1] and "wrong answer" in failures[3]
    assert failures[2].startswith(("crashed", "did not run"))
    same(y, np.zeros_like(X))


def test_an_exception_in_a_callback_ends_the_search():
    with pytest.raises(ZeroDivisionError):
        tune([0], grid=lambda c: 1 / 0)


@pytest.mark.parametrize(
    ("error", "words", "options"),
    [
        (TypeError, r"`arguments\[1\]` .* `np.int32\(5\)`", {"arguments": [X, 3.0, X]}),
        (ValueError, "`outputs`", {"outputs": [3]}),
        (ValueError, "`FAULT`'s values", {"faults": [-1]}),
        (ValueError, "at least one value", {"faults": []}),
        (ValueError, "`start`", {"start": {"GROUP": 2}}),
        (ValueError, "`budget`", {"budget": 0}),
    ],
)
def test_refusals(error, words, options):
    with pytest.raises(error, match=words):
        tune(**{"faults": [0]} | options)
