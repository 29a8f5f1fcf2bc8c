"""A self-tuning OpenCL BLAS for NumPy.

>>> import numpy, weftblas
>>> a = numpy.eye(2, dtype=numpy.float32)
>>> weftblas.matmul(a, a)
array([[1., 0.],
       [0., 1.]], dtype=float32)
"""

from . import _native, array_api, blas, linalg
from ._conv import conv2d, conv_transpose2d
from ._creation import asarray, empty, zeros
from ._device import Device, DeviceInfo, devices
from ._grouped import matmul_grouped
from ._kernel_tuner import KernelTrial, TunedKernel, tune_kernel
from ._matmul import matmul
from ._native import DeviceArray, Error, NoDeviceError, OutOfMemoryError
from ._norms import layer_norm, rms_norm, softmax
from ._pacer import Pacer, PacerStatistics, Round
from ._tuning import TunedShape, TuneProgress, record, tune
from ._warming import Warmed, warm

__version__: str = _native.version()

__all__ = [
    "Device",
    "DeviceArray",
    "DeviceInfo",
    "Error",
    "KernelTrial",
    "NoDeviceError",
    "OutOfMemoryError",
    "Pacer",
    "PacerStatistics",
    "Round",
    "TuneProgress",
    "TunedKernel",
    "TunedShape",
    "Warmed",
    "array_api",
    "asarray",
    "blas",
    "conv2d",
    "conv_transpose2d",
    "devices",
    "empty",
    "layer_norm",
    "linalg",
    "matmul",
    "matmul_grouped",
    "record",
    "rms_norm",
    "softmax",
    "tune",
    "tune_kernel",
    "warm",
    "zeros",
]
