//! The element-wise routines of level 1, and the driver's own copy to compare their bandwidth with.

use std::ffi::c_int;

use anyhow::{Result, bail};
use weftblas::internals::call::{Call, ROTATION};
use weftblas::{Complex64, DType, Scalar};
use weftblas_check::{Arithmetic, Array, Failure, Inputs, Operand, with_scalar};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, ints, scalar};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &["axpy f32 67108864", "axpy f32 1024"],
    gpu_extra: &[
        "driver-copy f32 67108864",
        "copy f32 67108864",
        "axpy f16 134217728",
        "axpy c64 16777216",
        "axpy f32 1000, batch 65536",
        "scal f32 67108864",
        "swap f32 67108864",
        "had f32 67108864",
        "rot f32 67108864",
        "rotm f32 67108864",
    ],
    cpu: &["axpy f32 16777216"],
};

const COSINE: f64 = ROTATION[0];
const SINE: f64 = ROTATION[1];

pub struct Case {
    routine: &'static str,
    dtype: DType,
    len: usize,
    batch: usize,
}

impl Case {
    pub fn new(call: &Call) -> Self {
        Self {
            routine: call.name(),
            dtype: call.dtype(),
            len: call.sizes[0],
            batch: call.batch(),
        }
    }

    /// The first and last array, for a peer, which gets no batches.
    fn single(&self, arrays: &[Address]) -> Result<[Address; 2]> {
        match self.batch {
            1 => Ok([arrays[0], arrays[arrays.len() - 1]]),
            _ => bail!("it has no strided batch of these"),
        }
    }
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        if self.routine == "rotm" {
            arguments[1].repeat(
                [-1.0, COSINE, -SINE, SINE, COSINE]
                    .map(Complex64::from)
                    .into(),
            );
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let (x, y) = (&arrays[0], &arrays[arrays.len() - 1]);
        y.verify_sample(output, 1000, |at| {
            let (x_factor, y_factor) = match self.routine {
                "axpy" => (Complex64::ONE, 1.0),
                "scal" => (-Complex64::ONE, 0.0),
                "had" => (arrays[1].get(at), 0.0),
                "rot" => ((-SINE).into(), COSINE),
                "rotm" => (arrays[1].get([0, 2, 0]), arrays[1].get([0, 4, 0]).re),
                _ => (Complex64::ONE, 0.0),
            };
            let terms = [(x_factor, x.get(at)), (y_factor.into(), y.get(at))];
            Arithmetic::new(self.dtype, Inputs::Any).dot(terms)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let ([x, y], [n, step], handle) = (self.single(arrays)?, ints([self.len, 1])?, peer.handle);
        let name = Cublas::symbol(self.dtype, self.routine)?;
        let (plus, minus) = (scalar(1, self.dtype), scalar(-1, self.dtype));
        // SAFETY: the types are those of cublas_api.h, and the arrays have this length.
        Ok(unsafe {
            match self.routine {
                "axpy" => bind!(peer.library, name, (handle, n, plus, x, step, y, step) -> c_int),
                "scal" => bind!(peer.library, name, (handle, n, minus, y, step) -> c_int),
                "copy" | "swap" => {
                    bind!(peer.library, name, (handle, n, x, step, y, step) -> c_int)
                }
                _ => bail!("it is not compared on this routine"),
            }
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let ([x, y], n, at, step) = (self.single(arrays)?, self.len, 0usize, 1usize);
        let name = Clblast::symbol(self.dtype, self.routine)?;
        let (queue, event) = (peer.queue(), Clblast::NO_EVENT);
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(self.dtype, T => {
                let [plus, minus, zero] = [1.0, -1.0, 0.0].map(|value| T::from_c64(value.into()));
                match *arrays {
                    [_, _] if self.routine == "axpy" => bind!(peer.library, name, (
                        n, plus, x, at, step, y, at, step, queue, event
                    ) -> c_int),
                    [_, _] if self.routine == "copy" || self.routine == "swap" => bind!(peer.library, name, (
                        n, x, at, step, y, at, step, queue, event
                    ) -> c_int),
                    [_] => bind!(peer.library, name, (n, minus, y, at, step, queue, event) -> c_int),
                    [_, w, _] if self.routine == "had" => bind!(peer.library, name, (
                        n, plus, x, at, step, w, at, step, zero, y, at, step, queue, event
                    ) -> c_int),
                    _ => bail!("it has no such routine"),
                }
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let ([x, y], [n, step]) = (self.single(arrays)?, ints([self.len, 1])?);
        let name = OpenBlas::symbol(self.dtype, self.routine)?;
        let (plus, minus) = (scalar(1, self.dtype), scalar(-1, self.dtype));
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have this length.
        Ok(unsafe {
            match self.routine {
                "axpy" => {
                    bind!(peer.library, name, (&raw const n, plus, x, &raw const step, y, &raw const step) -> ())
                }
                "scal" => {
                    bind!(peer.library, name, (&raw const n, minus, y, &raw const step) -> ())
                }
                "copy" | "swap" => {
                    bind!(peer.library, name, (&raw const n, x, &raw const step, y, &raw const step) -> ())
                }
                _ => bail!("it is not compared on this routine"),
            }
        })
    }
}
