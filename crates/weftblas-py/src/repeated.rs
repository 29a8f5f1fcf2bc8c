//! Uploads of broadcast and overlapping NumPy views, which hold each element once until written.
//!
//! Python sees a contiguous array. Its storage has no memory yet, but a source that repeats elements.

use std::borrow::Cow;
use std::sync::Arc;

use pyo3::prelude::*;

use crate::array::Array;
use crate::error::Result;
use crate::layout::{Layout, List};
use crate::storage::Storage;

/// An array in C's order, with the values that `offset` and `axes` pick from `held`'s storage.
#[pyfunction]
pub fn repeat(
    py: Python<'_>,
    held: &Array,
    offset: usize,
    axes: Vec<(usize, isize)>,
) -> Result<Array> {
    let source = held.view(Layout::new(offset, axes));
    Ok(Array {
        layout: Layout::dense(source.shape(), false)?,
        storage: Arc::new(Storage::repeating(py, source)),
    })
}

impl Array {
    /// The same values for reading: in the storage's source, if it has one and strides can reach them.
    #[inline]
    pub fn readable(&self) -> Cow<'_, Self> {
        let in_source = |source: &Self| Some(source.view(within(&self.layout, &source.layout)?));
        (self.storage.source().and_then(in_source)).map_or(Cow::Borrowed(self), Cow::Owned)
    }
}

/// Where `source` has the elements that `view` picks from a contiguous copy of it.
fn within(view: &Layout, source: &Layout) -> Option<Layout> {
    let index_of = |mut position: isize| {
        let mut index: List<isize> = source.shape.iter().map(|_| 0).collect();
        for (axis, &extent) in source.shape.iter().enumerate().rev() {
            (position, index[axis]) = (position / extent as isize, position % extent as isize);
        }
        index
    };
    let distance = |index: &[isize]| -> isize {
        index
            .iter()
            .zip(&source.strides)
            .map(|(steps, stride)| steps * stride)
            .sum()
    };
    let first = index_of(view.offset as isize);
    let mut result = Layout::new(source.offset.checked_add_signed(distance(&first))?, []);
    let (mut lowest, mut highest) = (first.clone(), first.clone());
    for (&extent, &stride) in view.shape.iter().zip(&view.strides) {
        let next = index_of(view.offset as isize + if extent > 1 { stride } else { 0 });
        let step: List<isize> = next
            .iter()
            .zip(&first)
            .map(|(to, from)| to - from)
            .collect();
        for (axis, step) in step.iter().enumerate() {
            let reach = step * (extent as isize - 1);
            lowest[axis] += reach.min(0);
            highest[axis] += reach.max(0);
        }
        result.push((extent, distance(&step)));
    }
    // An index that left its axis would carry into the next.
    let stays = |axis: usize| lowest[axis] >= 0 && highest[axis] < source.shape[axis] as isize;
    (0..first.len()).all(stays).then_some(result)
}
