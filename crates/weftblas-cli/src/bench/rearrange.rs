//! Matrix copies, im2col and col2im.

use std::ffi::c_int;

use anyhow::{Context, Result};
use weftblas::{Complex64, DType, Scalar, Stream};
use weftblas_check::{
    Arithmetic, Array, Expected, Failure, Inputs, Layout, Op, Operand, Resident, Window,
    with_scalar,
};

use super::peers::{Address, Call, Clblast, Cublas, OpenBlas, bind, ints, scalar, type_letter};
use super::workload::{Argument, Family, Words, Work, Workload};
use crate::npy::byte_count;

pub const FAMILY: Family = Family {
    routines: &["omatcopy", "im2col", "col2im"],
    parse,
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

/// `omatcopy TYPE OP m n`, where A is m x n; or `im2col TYPE channels side size`, with "same" padding.
fn parse(routine: &str, words: &mut Words) -> Result<Box<dyn Workload>> {
    let dtype = words.dtype()?;
    if routine == "omatcopy" {
        let letter = words.next("the transpose")?;
        let place = ["n", "t", "c"].iter().position(|known| *known == letter);
        let op = Op::ALL
            [place.with_context(|| format!("the transpose must be N, T or C, not {letter:?}"))?];
        let stored = words.sizes(["m", "n"])?;
        byte_count(dtype, &stored)?;
        return Ok(Box::new(MatrixCopy { dtype, op, stored }));
    }
    let [channels, side, size] = words.sizes(["channels", "side", "size"])?;
    let window = Window::same(side, size);
    let [height, width] = window.convolution().output()?;
    byte_count(dtype, &[channels, size, size, height, width])?;
    Ok(Box::new(Patches {
        dtype,
        window,
        extents: [
            [1, channels, side * side],
            [1, channels * size * size, height * width],
        ],
        to_images: routine == "col2im",
    }))
}

/// B = op(A), column-major.
struct MatrixCopy {
    dtype: DType,
    op: Op,
    stored: [usize; 2],
}

impl MatrixCopy {
    /// B's rows and columns.
    fn extents(&self) -> [usize; 2] {
        let [m, n] = self.stored;
        if self.op.transposes() { [n, m] } else { [m, n] }
    }
}

impl Workload for MatrixCopy {
    fn work(&self) -> Work {
        Work::Bytes(2.0 * (self.stored[0] * self.stored[1] * self.dtype.size()) as f64)
    }

    fn arguments(&self) -> Vec<Argument> {
        let [rows, cols] = self.extents();
        let matrix = |op| Argument::random(self.dtype, Layout::packed([1, rows, cols], op));
        vec![matrix(self.op), matrix(Op::N)]
    }

    fn weftblas(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()> {
        with_scalar!(self.dtype, T => {
            stream.omatcopy::<T>(Scalar::from_c64(Complex64::ONE), arrays[0].matrix()?, arrays[1].matrix_mut()?)
        })
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        arrays[1].verify_sample(output, 1000, |at| Expected::exact(arrays[0].get(at)))
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<Call> {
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

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<Call> {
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

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<Call> {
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
struct Patches {
    dtype: DType,
    window: Window,
    /// Of the image and of the patches.
    extents: [[usize; 3]; 2],
    to_images: bool,
}

impl Workload for Patches {
    fn work(&self) -> Work {
        let [image, patches] = self
            .extents
            .map(|[_, rows, cols]| (rows * cols * self.dtype.size()) as f64);
        Work::Bytes(patches + image * if self.to_images { 2.0 } else { 1.0 })
    }

    fn arguments(&self) -> Vec<Argument> {
        let mut arguments = self
            .extents
            .map(|extents| Argument::random(self.dtype, Layout::packed(extents, Op::T)));
        arguments.rotate_left(self.to_images.into());
        arguments.into()
    }

    fn weftblas(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()> {
        with_scalar!(self.dtype, T => {
            let routine = if self.to_images { Stream::col2im::<T> } else { Stream::im2col::<T> };
            routine(stream, self.window.convolution(), arrays[0].matrix()?, arrays[1].matrix_mut()?)
        })
    }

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

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<Call> {
        let ([from, to], [_, channels, _]): ([Address; 2], _) =
            (arrays.try_into()?, self.extents[0]);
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
