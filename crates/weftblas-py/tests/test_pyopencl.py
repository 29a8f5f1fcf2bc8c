import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pytest

import weftblas
from support import same, whole


@pytest.fixture(scope="module")
def queue():
    # In the package's own context, which has built the kernels already.
    return cl.CommandQueue(weftblas.empty(1).to_pyopencl().context)


def test_arrays_in_give_an_array_out(queue):
    a, b = whole(6, 5), whole(6, 4)
    product = weftblas.matmul(cl_array.to_device(queue, a)[1:].T, cl_array.to_device(queue, b)[1:])
    assert isinstance(product, cl_array.Array)
    assert product.queue == queue
    same(product.get(), a[1:].T @ b[1:])


def test_memory_is_shared_both_ways(queue):
    a = whole(4, 4)
    theirs = cl_array.to_device(queue, a)
    view = weftblas.asarray(theirs)
    assert view.to_pyopencl().base_data.int_ptr == theirs.base_data.int_ptr
    assert weftblas.matmul(a, a, out=theirs) is theirs
    same(theirs.get(), a @ a)
    theirs.set(a)
    assert weftblas.matmul(theirs, theirs, out=theirs) is theirs
    same(theirs.get(), a @ a)
    theirs.set(a)
    same(view, a)

    ours = weftblas.asarray(a)
    lent = ours[2:].to_pyopencl()
    lent.set(2 * a[2:])
    same(ours[2:], 2 * a[2:])
    del ours
    weftblas.zeros((4, 4), np.float32).device.synchronize()
    same(lent.get(), 2 * a[2:])


def test_work_waits_for_every_operands_queue(queue):
    other, a = cl.CommandQueue(queue.context), whole(4, 4)
    left, right = cl_array.to_device(queue, a), cl_array.to_device(other, 0 * a)
    weftblas.matmul(left, right).get()
    gate = cl.UserEvent(queue.context)
    copied = cl.enqueue_copy(other, right.data, a, is_blocking=False, wait_for=[gate])
    product = weftblas.matmul(left, right)
    gate.set_status(cl.command_execution_status.COMPLETE)
    same(product.get(), a @ a)
    copied.wait()


def test_a_context_of_the_callers(queue):
    own, a = cl.CommandQueue(cl.Context([queue.device])), whole(4, 4)
    assert weftblas.Device(own) is weftblas.Device(own)
    assert weftblas.Device(own).info == weftblas.Device().info
    there = weftblas.asarray(a, device=own)
    same((there @ there).to_pyopencl().get(), a @ a)
    with pytest.raises(ValueError, match="another OpenCL context"):
        there @ weftblas.asarray(a)
    same(weftblas.asarray(there, device=weftblas.Device()), a)


def test_refusals(queue):
    with pytest.raises(TypeError, match="`a` is uint16"):
        weftblas.asarray(cl_array.empty(queue, 3, np.uint16))
    with pytest.raises(ValueError, match="`a` has no queue"):
        weftblas.asarray(cl_array.empty(queue.context, 3, np.float32))
