"""Finding and opening devices."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from . import _native

if TYPE_CHECKING:
    from pyopencl import CommandQueue

DeviceLike: TypeAlias = "Device | DeviceInfo | int | str | CommandQueue | None"

# Compiled programs live as long as a device, so those of the latest PyOpenCL queues are kept.
_KEPT_QUEUES = 16


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """A device's names and limits. `memory` is in bytes."""

    index: int
    name: str
    vendor: str
    platform: str
    driver: str
    kind: Literal["gpu", "cpu", "accelerator"]
    compute_units: int
    memory: int
    has_float64: bool


def devices() -> list[DeviceInfo]:
    """Every OpenCL device, as `weft devices` numbers them."""
    try:
        return [DeviceInfo(index=index, **facts) for index, facts in enumerate(_native.describe())]
    except _native.NoDeviceError:
        return []


class Device(_native.Engine):
    """An open device. Each thread that uses it gets a queue of its own.

    `Device()` is the one that `WEFT_DEVICE` names, or else the best. It also takes an index, part
    of a name or a `DeviceInfo`, and gives the same object for the same device. With a PyOpenCL
    queue, all work on device arrays goes to that queue.
    """

    _index: int | None

    def __new__(cls, which: DeviceLike = None) -> Device:  # noqa: PYI034
        if isinstance(which, Device):
            return which
        if isinstance(which, getattr(sys.modules.get("pyopencl"), "CommandQueue", ())):
            return _of_queue(which)
        selector = _selector(which)
        if selector not in _by_selector:
            index = _native.select(selector)
            with _opening:
                if index not in _by_index:
                    _by_index[index] = _open(index, None, None)
            _by_selector[selector] = _by_index[index]
        return _by_selector[selector]

    @property
    def info(self) -> DeviceInfo:
        """Its names and limits."""
        facts = self._describe()
        index = self._index
        if index is None:
            alike = (info for info in devices() if info == DeviceInfo(index=info.index, **facts))
            index = next((info.index for info in alike), -1)
        return DeviceInfo(index=index, **facts)

    def __reduce__(self) -> tuple[type[Device], tuple[int]]:
        if self._index is None:
            raise TypeError("the device of a PyOpenCL queue cannot be copied or pickled")
        return Device, (self._index,)

    def __repr__(self) -> str:
        return f"<weftblas.Device {self._describe()['name']}>"


_opening = threading.RLock()
_by_selector: dict[str, Device] = {}
_by_index: dict[int, Device] = {}
_by_queue: WeakValueDictionary[int, Device] = WeakValueDictionary()
_kept: list[Device] = []


def _selector(which: Any) -> str:
    if which is None:
        return os.environ.get("WEFT_DEVICE", "")
    if isinstance(which, DeviceInfo):
        return str(which.index)
    if isinstance(which, int | np.integer | str) and not isinstance(which, bool):
        return str(which)
    raise TypeError(f"`device` must be a device, index, name or PyOpenCL queue, not {type(which).__name__}")


def _open(index: int | None, queue: int | None, sibling: Device | None) -> Device:
    device = _native.Engine.__new__(Device, index or 0, queue, sibling)
    device._index = index
    return device


def _of_queue(queue: Any) -> Device:
    with _opening:
        device = _by_queue.get(queue.int_ptr)
        if device is None:
            handles = (queue.context.int_ptr, queue.device.int_ptr)
            known = [*_by_index.values(), *_by_queue.values()]
            sibling = next((other for other in known if other._handles == handles), None)
            device = _by_queue[queue.int_ptr] = _open(None, queue.int_ptr, sibling)
            _kept[:] = [device, *_kept][:_KEPT_QUEUES]
        return device


@atexit.register
def _drain() -> None:
    """A driver that still compiles or runs a kernel while it is unloaded can crash."""
    for finish in [_native.finish_thread, *(device.synchronize for device in _by_queue.values())]:
        try:
            finish()
        except _native.Error:
            continue


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)
