//! Views with their element type erased: what the routines work on.

use weftblas_cl::Memory;

use crate::family::Operand;
use crate::types::{DType, Layout, Pattern, Structure, share_an_element};

/// A matrix or a batch of them. A vector is one column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    pub memory: &'a Memory,
    pub dtype: DType,
    pub layout: Layout,
}

impl View<'_> {
    /// Another part or orientation of the same memory.
    pub fn with(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    pub fn transpose(self) -> Self {
        self.with(self.layout.transpose())
    }

    /// A real matrix is its own conjugate.
    pub fn conjugate(mut self) -> Self {
        self.layout.conjugate = self.dtype.is_complex() && !self.layout.conjugate;
        self
    }

    /// Whether the two views have memory in common.
    pub fn overlaps(&self, other: &View<'_>) -> bool {
        self.memory
            .distance_from(other.memory)
            .is_some_and(|distance| {
                share_an_element(
                    (&self.layout, self.dtype.size()),
                    (&other.layout, other.dtype.size()),
                    distance,
                )
            })
    }
}

/// A matrix of any structure and storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Structured<'a> {
    /// The matrix's extents and addressing. Unless its storage is dense, this is not within bounds.
    pub view: View<'a>,
    pub pattern: Pattern,
    /// The elements that it was made from: what to check for overlaps.
    pub footprint: View<'a>,
}

impl<'a> Structured<'a> {
    pub fn dense(view: View<'a>, pattern: Pattern) -> Self {
        Self {
            view,
            pattern,
            footprint: view,
        }
    }

    /// What a kernel family needs to know of it.
    pub fn operand(&self) -> Operand {
        Operand {
            dtype: self.view.dtype,
            layout: self.view.layout,
            pattern: self.pattern,
        }
    }

    pub fn transpose(self) -> Self {
        Self {
            view: self.view.transpose(),
            pattern: self.pattern.transpose(),
            ..self
        }
    }

    pub fn conjugate(self) -> Self {
        let view = self.view.conjugate();
        Self { view, ..self }
    }

    pub fn with_structure(mut self, structure: Structure) -> Self {
        self.pattern.structure = structure;
        self
    }
}
