//! Sums, norms and extremes. Every library leaves its result in its own kind of memory.

use std::ffi::c_int;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use weftblas::internals::call::Call;
use weftblas::{Complex64, DType};
use weftblas_check::{Arithmetic, Array, Expected, Failure, Inputs, Operand, Sum};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, ints, type_letter};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &["dot f32 67108864"],
    gpu_extra: &[
        "dot f32 1024",
        "dot f16 134217728",
        "nrm2 f32 67108864",
        "nrm2 f64 33554432",
        "asum f32 67108864",
        "sum f32 67108864",
        "amax f32 67108864",
        "amax f16 134217728",
        "amax c32 33554432",
        "min f32 67108864",
    ],
    cpu: &["dot f32 16777216"],
};

/// The vectors repeat with this prime period, so that the host need not add them up.
const PERIOD: usize = 4099;
/// What an element of a position's array holds until it is written.
const UNSET: u32 = u32::MAX;

pub struct Case {
    routine: &'static str,
    /// `None` for an extreme.
    sum: Option<Sum>,
    dtype: DType,
    len: usize,
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let sum = Sum::ALL.into_iter().find(|(name, _)| *name == call.name());
        Self {
            routine: call.name(),
            sum: sum.map(|(_, sum)| sum),
            dtype: call.dtype(),
            len: call.sizes[0],
        }
    }

    fn inputs(&self) -> usize {
        1 + usize::from(self.sum == Some(Sum::Dot))
    }

    /// Where the one extreme element is.
    fn winner(&self) -> usize {
        self.len * 2 / 3
    }

    /// Positive numbers, so that a sum is large beside its error bound.
    fn fill(&self, argument: &mut Argument, seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut part = || 0.25 + 0.75 * rng.f64();
        let period = (0..PERIOD).map(|_| Complex64::new(part(), part()));
        argument.repeat(period.collect());
        if let Some(plain) = argument.contents.take_if(|_| self.sum.is_none()) {
            let value = if self.routine.ends_with("min") {
                0.125
            } else {
                4.0
            };
            let winner = self.winner();
            argument.contents = Some(Box::new(move || {
                let mut x = plain();
                Rc::make_mut(&mut x.array).set(winner, value.into());
                x
            }));
        }
    }

    fn real_letter(&self) -> Result<char> {
        ensure!(
            !self.dtype.is_complex(),
            "it is compared on real vectors only"
        );
        type_letter(self.dtype)
    }

    /// A call of a CBLAS function, whose result goes through `keep` to the last array.
    ///
    /// # Safety
    /// The function takes this case's vectors and returns `R`, and the last array holds an `S`.
    unsafe fn returning<R: 'static, S: 'static>(
        &self,
        (peer, name): (&OpenBlas, String),
        arrays: &[Address],
        keep: fn(R) -> S,
    ) -> Result<PeerCall> {
        type Unary<R> = unsafe extern "C" fn(c_int, Address, c_int) -> R;
        type Binary<R> = unsafe extern "C" fn(c_int, Address, c_int, Address, c_int) -> R;
        let ([n], result) = (ints([self.len])?, arrays[self.inputs()].cast::<S>());
        // SAFETY: the caller's promise.
        unsafe {
            let call: Box<dyn Fn() -> R> = if let [x, y, _] = *arrays {
                let function: Binary<R> = peer.library.function(&name)?;
                Box::new(move || function(n, x, 1, y, 1))
            } else {
                let (function, x): (Unary<R>, _) = (peer.library.function(&name)?, arrays[0]);
                Box::new(move || function(n, x, 1))
            };
            Ok(Box::new(move || {
                result.write(keep(call()));
                Ok(())
            }))
        }
    }
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        for (seed, argument) in (0..).zip(&mut arguments[..self.inputs()]) {
            self.fill(argument, seed);
        }
        if let (None, [_, positions]) = (self.sum, arguments) {
            // Room for a position that counts from 0, and for one that counts from 1.
            positions.layout.buffer_len = 2;
            let layout = positions.layout;
            positions.contents = Some(Box::new(move || Operand {
                array: Array::nans(DType::F32, 2).into(),
                layout,
            }));
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let Some(sum) = self.sum else {
            let found: Vec<_> = output
                .as_slice::<f32>()
                .iter()
                .map(|bits| bits.to_bits())
                .collect();
            let right = self.winner() as u32;
            return match found == [right, UNSET] || found == [UNSET, right + 1] {
                true => Ok(()),
                false => Err(Failure::Wrong(format!("found {found:?}, not {right}"))),
            };
        };
        let (x, y) = (&arrays[0], &arrays[self.inputs() - 1]);
        let terms = (0..PERIOD.min(self.len)).map(|i| {
            let term = match sum {
                Sum::Dot => x.get([0, i, 0]) * y.get([0, i, 0]),
                Sum::Plain => x.get([0, i, 0]),
                Sum::Asum => x.get([0, i, 0]).l1_norm().into(),
                Sum::Nrm2 => x.get([0, i, 0]).norm_sqr().into(),
            };
            term * (self.len - i).div_ceil(PERIOD) as f64
        });
        let total: Complex64 = terms.sum();
        let value = if sum == Sum::Nrm2 {
            total.sqrt()
        } else {
            total
        };
        let roundings = 8.0 * (self.len as f64).sqrt();
        let error =
            roundings * Arithmetic::new(self.dtype, Inputs::Random).epsilon * value.l1_norm();
        arrays[self.inputs()].verify_sample(output, 0, |_| Expected { value, error })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let (handle, [n, step]) = (peer.handle, ints([self.len, 1])?);
        let (x, y, result) = (arrays[0], arrays[self.inputs() - 1], arrays[self.inputs()]);
        let (letter, routine) = (self.real_letter()?, self.routine);
        let name = Cublas::symbol(self.dtype, routine)?;
        // `CUBLAS_POINTER_MODE_DEVICE` keeps it from waiting for the result; others need `_HOST`.
        let [on_host, on_device] = ints([0, 1])?;
        // SAFETY: the types are those of cublas_api.h, and the arrays have these lengths.
        let mut calls = unsafe {
            let call = match routine {
                "dot" => bind!(peer.library, name, (handle, n, x, step, y, step, result) -> c_int),
                "asum" | "nrm2" => bind!(peer.library, name, (handle, n, x, step, result) -> c_int),
                "amax" | "amin" => {
                    let from_one = result.wrapping_byte_add(size_of::<u32>());
                    bind!(peer.library, format!("cublasI{letter}{routine}_v2"), (handle, n, x, step, from_one) -> c_int)
                }
                _ => bail!("it has no such routine"),
            };
            [
                bind!(peer.library, "cublasSetPointerMode_v2", (handle, on_device) -> c_int),
                call,
                bind!(peer.library, "cublasSetPointerMode_v2", (handle, on_host) -> c_int),
            ]
        };
        Ok(Box::new(move || {
            let [enter, call, leave] = calls.each_mut().map(|call| call());
            enter.and(call).and(leave)
        }))
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let (x, y, result) = (arrays[0], arrays[self.inputs() - 1], arrays[self.inputs()]);
        let (n, at, step, queue, event) =
            (self.len, 0usize, 1usize, peer.queue(), Clblast::NO_EVENT);
        let prefix = if self.sum.is_some() { "" } else { "i" };
        let letter = self.real_letter()?.to_ascii_uppercase();
        let name = format!("CLBlast{prefix}{letter}{}", self.routine);
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            match self.sum {
                Some(Sum::Dot) => {
                    bind!(peer.library, name, (n, result, at, x, at, step, y, at, step, queue, event) -> c_int)
                }
                _ => bind!(peer.library, name, (n, result, at, x, at, step, queue, event) -> c_int),
            }
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let (letter, prefix) = (self.real_letter()?, self.sum.map_or("i", |_| ""));
        let function = (peer, format!("cblas_{prefix}{letter}{}", self.routine));
        // SAFETY: cblas.h gives each routine this type, and the arrays have these lengths.
        unsafe {
            match self.sum {
                None => self.returning(function, arrays, |position: usize| position as u32),
                _ if letter == 's' => self.returning(function, arrays, |sum: f32| sum),
                _ => self.returning(function, arrays, |sum: f64| sum),
            }
        }
    }
}
