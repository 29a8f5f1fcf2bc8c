//! The files that `weft gemm`, `gemv` and `solve` read.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use weftblas::{DType, Stream};
use weftblas_check::{Array, Layout, Resident};

use crate::npy::Npy;

/// A file, seen as a batch of matrices.
pub struct Input<'a> {
    pub path: &'a Path,
    pub npy: Npy,
    pub layout: Layout,
}

impl<'a> Input<'a> {
    /// A vector becomes a column.
    pub fn read(path: &'a Path, axes: &[usize], what: &str) -> Result<Self> {
        Self::new(path, Npy::read(path)?, axes, what)
    }

    /// The file's array, repeated to fill the result's shape.
    pub fn read_addend(path: &'a Path, shape: &[usize]) -> Result<Self> {
        let npy = (Npy::read(path)?.broadcast(shape))
            .with_context(|| format!("cannot use {} for --add", path.display()))?;
        Self::new(path, npy, &[shape.len()], "an array of the result's shape")
    }

    fn new(path: &'a Path, npy: Npy, axes: &[usize], what: &str) -> Result<Self> {
        let (extents, strides) = match (&npy.shape[..], &npy.strides()[..]) {
            (shape, _) if !axes.contains(&shape.len()) => {
                bail!(
                    "{} must hold {what}, but its shape is {shape:?}",
                    path.display()
                )
            }
            (&[rows], _) => ([1, rows, 1], [0, 1, 0]),
            (&[rows, columns], &[down, across]) => ([1, rows, columns], [0, down, across]),
            (shape, strides) => (shape.try_into()?, strides.try_into()?),
        };
        let layout = Layout {
            extents,
            strides,
            offset: 0,
            conjugate: false,
            buffer_len: npy.array.len(),
        };
        Ok(Self { path, npy, layout })
    }

    pub fn transposed(self, transpose: bool) -> Self {
        Self {
            layout: if transpose {
                self.layout.transposed()
            } else {
                self.layout
            },
            ..self
        }
    }

    pub fn converted(self, dtype: DType) -> Result<(Array, Layout)> {
        let array = (self.npy.converted(dtype))
            .with_context(|| format!("cannot use {} as {dtype}", self.path.display()))?;
        Ok((array, self.layout))
    }

    pub fn upload(self, stream: &Stream, dtype: DType) -> Result<Resident> {
        let path = self.path.display();
        let (array, layout) = self.converted(dtype)?;
        Resident::upload(stream, dtype, layout, array.bytes())
            .with_context(|| format!("cannot put {path} on the device"))
    }
}

/// The type that NumPy would promote to. A product of integers is in f64, whose sums stay exact.
pub fn common_type(inputs: &[&Input], complex_factor: bool) -> Result<DType> {
    for Input { path, npy, .. } in inputs {
        if let Some(value) = npy.inexact {
            let path = path.display();
            bail!(
                "{path} holds {value}, which even f64 must round; pass --dtype f64 to allow that"
            );
        }
    }
    let any = |test: fn(DType) -> bool| inputs.iter().any(|input| test(input.npy.array.dtype()));
    let of_integers = inputs[..2].iter().all(|factor| factor.npy.is_integer);
    Ok(
        match (
            complex_factor || any(DType::is_complex),
            of_integers || any(DType::is_double),
        ) {
            (true, true) => DType::C64,
            (true, false) => DType::C32,
            (false, true) => DType::F64,
            (false, false) if any(|dtype| !dtype.is_half()) => DType::F32,
            (false, false) => DType::F16,
        },
    )
}

/// The length of the result's stack. A single matrix serves a whole stack.
pub fn common_batch(a: &Input, b: &Input) -> Result<usize> {
    let [(a_path, a_batch), (b_path, b_batch)] =
        [a, b].map(|input| (input.path.display(), input.layout.extents[0]));
    ensure!(
        a_batch == b_batch || a_batch == 1 || b_batch == 1,
        "shapes do not match: {a_path} is a stack of {a_batch} and {b_path} of {b_batch}"
    );
    Ok(if a_batch == 1 { b_batch } else { a_batch })
}
