"""What Python adds to a call on device arrays, and to a large product of NumPy arrays."""

import argparse
import ctypes
import os
import timeit
from typing import Any

import numpy as np

import weftblas
from weftblas import blas

# Each statement, and the case of `call_times` that launches the same kernels.
CALLS = {
    "matmul(a, a, out=c)": "gemm",
    "a @ a": "gemm",
    "a @ a.T": "gemm-t",
    "a @ x": "gemv",
    "x @ a": "gemv-t",
    "batch @ batch": "batch",
    "matmul(a, a, bias=x, activation='relu')": "epilogue",
    "matmul(a, a, dtype=np.float32, device=device)": "gemm",
    "conv2d(images, filters, padding=1)": "conv",
    "conv2d(images, filters, x, 1, (1, 1), activation='relu')": "conv-epilogue",
    "c[...] = a.T": "omatcopy",
    "a + x": "add",
    "c.__iadd__(x)": "add",
    "a * 2": "scale",
    "array_api.add(a, x)": "add",
    "array_api.exp(x)": "exp",
    "array_api.sum(a, axis=1)": "sum",
    "softmax(a)": "softmax",
    "blas.swap(y, z)": "swap",
    "blas.sscal(2.0, y)": "scal",
    "blas.copy(x, y)": "copy",
    "blas.saxpy(x, y)": "axpy",
    "blas.saxpy(x, y, n=16, a=2.0, offx=1, incx=2, incy=-1)": "axpy-strided",
    "blas.axpy(a[0], c[1])": "axpy",
    "blas.had(1.0, x, x)": "had",
    "blas.srot(y, z, 0.6, 0.8, overwrite_x=1, overwrite_y=1)": "rot",
    "blas.rotm(y, z, param, overwrite_x=1, overwrite_y=1)": "rotm",
    "blas.srot(y, z, 0.6, 0.8)": "rot-copies",
    "blas.rotmg(number, number, number, number)": "rotmg",
    "blas.rotg(number, number)": "rotg",
    "blas.sdot(x, y)": "dot",
    "blas.nrm2(x)": "nrm2",
    "blas.isamax(x)": "amax",
    "blas.gemv(1.0, a, x, y=y, overwrite_y=1)": "gemv",
    "blas.sgemv(1.0, a, x, trans=1)": "gemv-t",
    "blas.sgbmv(64, 64, 1, 1, 1.0, band, x)": "gbmv",
    "blas.ssymv(1.0, a, x)": "symv",
    "blas.stpmv(64, packed, y, overwrite_x=1)": "tpmv",
    "blas.strsv(a, x, diag=1)": "trsv",
    "blas.sger(1.0, x, x, a=c, overwrite_a=1)": "ger",
    "blas.sger(1.0, x, x)": "ger-new",
    "blas.ssyr2(1.0, x, x, a=c, overwrite_a=1)": "syr2",
    "blas.gemm(1.0, a, a, c=c, overwrite_c=1)": "gemm",
    "blas.sgemm(1.0, a, a, c=c, trans_b=1, overwrite_c=1)": "gemm-t",
    "blas.ssymm(1.0, a, a, c=c, overwrite_c=1)": "symm",
    "blas.ssyrk(1.0, a, c=c, overwrite_c=1)": "syrk",
    "blas.strmm(1.0, a, a)": "trmm-copy",
    "blas.strsm(1.0, a, c, diag=1, overwrite_b=1)": "trsm",
}
SHAPES = {
    **dict.fromkeys("ac", (64, 64)),
    **dict.fromkeys("xyz", (64,)),
    "batch": (4, 64, 64),
    "band": (3, 64),
    "packed": (64 * 65 // 2,),
    "param": (5,),
    "number": (),
    "images": (1, 4, 8, 8),
    "filters": (64, 4, 3, 3),
}
PRODUCTS = {"matmul(left, right, out)": "host", "result = matmul(left, right)": "host-new"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rust", help="a release build of weftblas's example `call_times`")
    parser.add_argument("--order", type=int, default=8192, help="of the product of NumPy arrays")
    args = parser.parse_args()
    rust = ctypes.CDLL(os.path.abspath(args.rust)).seconds
    rust.argtypes, rust.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_double
    device = weftblas.Device()
    names: dict[str, Any] = {name: weftblas.zeros(shape, np.float32) for name, shape in SHAPES.items()}
    names |= vars(weftblas) | {"np": np, "blas": blas, "device": device}

    def report(cases: dict[str, str], calls: int, size: int, turns: int, unit: str, scale: float) -> None:
        """Each turn goes through all the cases, so that a slow spell meets all alike."""
        timers = {statement: timeit.Timer(statement, globals=names) for statement in cases}
        samples: dict[str, list[tuple[float, float]]] = {statement: [] for statement in cases}
        for _ in range(1 + turns):
            for statement, case in cases.items():
                ours = timers[statement].timeit(calls)
                device.synchronize()
                samples[statement].append((ours, rust(case.encode(), size)))
        for statement, (_, *warm) in samples.items():
            python, native = scale / calls * np.array(warm).T
            low, extra, high = np.percentile(python - native, [25, 50, 75])
            times = f"{np.median(python):8.2f} {np.median(native):8.2f}"
            print(f"{statement:58}{times}   {extra:+6.2f} {unit} [{low:+.2f}, {high:+.2f}]", flush=True)

    print(f"{device.info.name:58}  Python     Rust   Python's extra: median [quartiles]")
    report(CALLS, 100, 100, 31, "us", 1e6)
    matrices = np.random.default_rng(0).random((3, args.order, args.order), np.float32)
    names.update(zip(["left", "right", "out"], matrices))
    report(PRODUCTS, 1, args.order, 7, "ms", 1e3)


if __name__ == "__main__":
    main()
