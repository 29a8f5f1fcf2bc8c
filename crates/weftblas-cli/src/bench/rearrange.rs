//! Matrix copies, im2col and col2im.

use std::ffi::c_int;

use anyhow::Result;
use weftblas::internals::call::Call;
use weftblas::{Complex64, DType, Scalar};
use weftblas_check::{
    Arithmetic, Array, Expected, Failure, Inputs, Op, Operand, Window, with_scalar,
};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, ints, scalar, type_letter};
use super::workload::{Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &[],
    gpu_extra: &[
        "omatcopy f32 T 8192 8192",
        "omatcopy f32 T 8191 8193",
        "omatcopy f32 N 8192 8192",
        "omatcopy f16 T 8192 16384",
        "omatcopy c64 C 4096 4096",
        "im2col f32 64 224 3",
        "col2im f32 64 224 3",
    ],
    cpu: &[],
};

/// B = op(A), column-major.
pub struct MatrixCopy {
    dtype: DType,
    op: Op,
    stored: [usize; 2],
}

impl MatrixCopy {
    pub fn new(call: &Call) -> Self {
        Self {
            dtype: call.dtype(),
            op: call.ops[0],
            stored: [call.sizes[0], call.sizes[1]],
        }
    }

    /// B's rows and columns.
    fn extents(&self) -> [usize; 2] {
        let [m, n] = self.stored;
        if self.op.transposes() { [n, m] } else { [m, n] }
    }
}

impl Workload for MatrixCopy {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        arrays[1].verify_sample(output, 1000, |at| Expected::exact(arrays[0].get(at)))
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let ([a, b], handle): ([Address; 2], _) = (arrays.try_into()?, peer.handle);
        let ([rows, cols], [lda, _]) = (ints(self.extents())?, ints(self.stored)?);
        let ([op, as_stored], alpha, beta) = (
            [self.op, Op::N].map(Cublas::op),
            scalar(1, self.dtype),
            scalar(0, self.dtype),
        );
        let name = format!(
            "cublas{}geam",
            type_letter(self.dtype)?.to_ascii_uppercase()
        );
        // SAFETY: the types are those of cublas_api.h, and the arrays have these sizes.
        Ok(unsafe {
            bind!(peer.library, name, (handle, op, as_stored, rows, cols, alpha, a, lda, beta, b, rows, b, rows) -> c_int)
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let ([a, b], [m, n], [ldb, _]): ([Address; 2], _, _) =
            (arrays.try_into()?, self.stored, self.extents());
        let (order, op, at) = (Clblast::COLUMN_MAJOR, Clblast::op(self.op)?, 0usize);
        let (name, queue, event) = (
            Clblast::symbol(self.dtype, "omatcopy")?,
            peer.queue(),
            Clblast::NO_EVENT,
        );
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(self.dtype, T => {
                let alpha = T::from_c64(Complex64::ONE);
                bind!(peer.library, name, (order, op, m, n, alpha, a, at, m, b, at, ldb, queue, event) -> c_int)
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let [a, b]: [Address; 2] = arrays.try_into()?;
        let ([m, n], [ldb, _]) = (ints(self.stored)?, ints(self.extents())?);
        let (order, op, alpha) = (c"C".as_ptr(), OpenBlas::op(self.op), scalar(1, self.dtype));
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have these sizes.
        Ok(unsafe {
            bind!(peer.library, OpenBlas::symbol(self.dtype, "omatcopy")?, (
                order, op, &raw const m, &raw const n, alpha, a, &raw const m, b, &raw const ldb
            ) -> ())
        })
    }
}

/// One row-major image and its patches.
pub struct Patches {
    dtype: DType,
    window: Window,
    channels: usize,
    to_images: bool,
}

impl Patches {
    pub fn new(call: &Call) -> Result<Self> {
        call.convolution().output()?;
        let [channels, side, size, ..] = call.sizes;
        Ok(Self {
            dtype: call.dtype(),
            window: Window::same(side, size),
            channels,
            to_images: call.name() == "col2im",
        })
    }
}

impl Workload for Patches {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let (input, size, width) = (&arrays[0], self.window.filter[0], self.window.output()[1]);
        if !self.to_images {
            let pixel = |at| {
                self.window
                    .source(at)
                    .map_or(Complex64::ZERO, |at| input.get(at))
            };
            return arrays[1].verify_sample(output, 1000, |at| Expected::exact(pixel(at)));
        }
        arrays[1].verify_sample(output, 200, |at @ [_, channel, pixel]| {
            let side = self.window.image[1];
            let terms = (0..size * size).filter_map(|tap| {
                let place = |pixel: usize, tap| {
                    (pixel + size / 2)
                        .checked_sub(tap)
                        .filter(|&place| place < width)
                };
                let place =
                    place(pixel / side, tap / size)? * width + place(pixel % side, tap % size)?;
                Some(input.get([0, channel * size * size + tap, place]))
            });
            let terms = terms
                .chain([arrays[1].get(at)])
                .map(|term| (term, Complex64::ONE));
            Arithmetic::new(self.dtype, Inputs::Any).dot(terms)
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let ([from, to], channels): ([Address; 2], _) = (arrays.try_into()?, self.channels);
        let (side, size, padding) = (
            self.window.image[0],
            self.window.filter[0],
            self.window.padding[0],
        );
        let (at, step, queue, event) = (0usize, 1usize, peer.queue(), Clblast::NO_EVENT);
        let name = Clblast::symbol(self.dtype, if self.to_images { "col2im" } else { "im2col" })?;
        // SAFETY: the types are those of clblast_c.h, and the arrays have these sizes.
        Ok(unsafe {
            bind!(peer.library, name, (
                Clblast::CROSS_CORRELATION, channels, side, side, size, size, padding, padding,
                step, step, step, step, from, at, to, at, queue, event
            ) -> c_int)
        })
    }
}
