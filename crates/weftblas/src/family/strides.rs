//! A layout as kernels take it.

use bytemuck::{Pod, Zeroable};

use crate::types::Layout;

pub(super) const STRIDES: &str = include_str!("strides.cl");

/// `Strides` in strides.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Strides([i64; 4]);

impl From<Layout> for Strides {
    fn from(layout: Layout) -> Self {
        let [row, col, batch] = layout.axes().map(|(_, stride)| stride as i64);
        Self([layout.offset as i64, row, col, batch])
    }
}
