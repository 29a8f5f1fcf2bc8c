//! One file of a product.

use std::path::Path;

use anyhow::{Context, Result, bail};
use weftblas::{DType, Stream};
use weftblas_check::{Layout, Resident};

use super::streamed::Batch;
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

    pub fn converted(self, dtype: DType) -> Result<Batch> {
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
