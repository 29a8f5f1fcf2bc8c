import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest

import weftblas
from support import same, whole


def test_an_array_from_a_held_up_thread_is_waited_for():
    a = whole(8, 8)
    x = weftblas.asarray(a)
    np.asarray(x @ x)
    queue = weftblas.empty(1).to_pyopencl().queue
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])
    square = x @ x
    with ThreadPoolExecutor(1) as pool:
        try:
            cube = pool.submit(lambda: square @ square).result()
            fetched = pool.submit(np.asarray, cube)
            # The download blocks meanwhile, so this thread only runs if it has let go of the GIL.
            threading.Event().wait(0.2)
            assert not fetched.done()
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
        same(fetched.result(), a @ a @ a @ a)


@pytest.mark.parametrize("interleave", ["auto", 40])
def test_paced_threads_share_weights(interleave):
    pacer, w, batches = weftblas.Pacer(interleave), whole(16, 16), whole(24, 8, 16)
    weights = weftblas.asarray(w)

    def step(batch):
        with pacer as current:
            x = weftblas.asarray(batch)
            current.phase(0)
            return np.asarray(x @ weights) + weftblas.matmul(batch, w)

    with ThreadPoolExecutor(3) as pool:
        same(np.stack(list(pool.map(step, batches))), 2 * batches @ w)
    statistics = pacer.statistics()
    assert (statistics.rounds, statistics.lanes) == (24, 0)
    assert 0 < statistics.p50 <= statistics.p99


def test_a_round_that_fails_is_not_counted():
    pacer = weftblas.Pacer()
    with pytest.raises(RuntimeError, match="already in a round"), pacer, pacer:
        pass
    with pacer.round(work=8):
        pass
    pacer.pause()
    assert pacer.statistics().rounds == 1
    pacer.reset_statistics()
    assert pacer.statistics().rounds == 0


def test_pacer_refusals():
    with pytest.raises(ValueError, match="`interleave`"):
        weftblas.Pacer(101)
    with pytest.raises(ValueError, match="`phase`"), weftblas.Pacer() as current:
        current.phase(-1)
    with pytest.raises(ValueError, match="`work`"):
        weftblas.Pacer().round(float("nan"))
