"""PyOpenCL's arrays, without a copy. PyOpenCL is imported only when one is asked for."""

import sys
from typing import Any

from . import _native
from ._device import Device
from ._native import DeviceArray


def is_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


def wrap(name: str, array: Any, device: Device | None) -> DeviceArray:
    """A view of `array`, in order with its queue and events. `device` serves if it has no queue."""
    import pyopencl

    dtype = _native.creatable(name, array.dtype)
    if dtype != array.dtype or any(step % dtype.itemsize for step in (array.offset, *array.strides)):
        raise ValueError(f"`{name}` must have the machine's byte order and strides of whole elements")
    if array.queue is not None:
        device = Device(array.queue)
        if array.events:
            pyopencl.enqueue_barrier(array.queue, wait_for=array.events)
    elif device is None:
        raise ValueError(f"`{name}` has no queue; pass one as `device`")
    else:
        array.finish()
    if array.size == 0:
        return _native.allocate(device, array.shape, dtype, False, False)
    if not isinstance(array.base_data, pyopencl.MemoryObjectHolder):
        raise TypeError(f"`{name}` must be in an OpenCL buffer, not in {type(array.base_data).__name__}")
    axes = [(extent, stride // dtype.itemsize) for extent, stride in zip(array.shape, array.strides)]
    return _native.foreign(device, dtype, array.base_data, array.offset // dtype.itemsize, axes)


def note_written(array: Any, view: DeviceArray) -> Any:
    """Gives `array` the event that PyOpenCL waits for on other and out-of-order queues."""
    import pyopencl

    queue = pyopencl.CommandQueue.from_int_ptr(view._share()[1])
    array.add_event(pyopencl.enqueue_marker(queue))
    queue.flush()
    return array


def export(view: DeviceArray) -> Any:
    import pyopencl.array

    memory, queue, offset, owner = view._share()
    array = pyopencl.array.Array(
        pyopencl.CommandQueue.from_int_ptr(queue),
        view.shape,
        view.dtype,
        # The original, if there is one, keeps a memory pool from reusing the buffer.
        data=owner
        if isinstance(owner, pyopencl.MemoryObjectHolder)
        else pyopencl.Buffer.from_int_ptr(memory),
        offset=offset * view.dtype.itemsize,
        strides=view.strides,
    )
    return note_written(array, view)
