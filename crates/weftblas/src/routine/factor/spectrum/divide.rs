//! Divide and conquer on real tridiagonal or bidiagonal matrices.
//!
//! A matrix is padded until halving it again and again gives equal leaves, which Jacobi's method
//! solves. Each level then joins all pairs of blocks of all members at once. The padding is coupled
//! to nothing, so it keeps the last places.

use num_complex::Complex64;
use weftblas_cl::DeviceKind;

use super::super::matrices::Matrices;
use super::Outputs;
use super::deflation::{Join, Pair};
use crate::family::factor::spectrum::{
    Level, POLE_FIELDS, ROOT_FIELDS, Spectrum, Stage, largest_jacobi_order,
};
use crate::routine::Product;
use crate::runtime::{Stream, View};
use crate::types::{DType, Layout, Result};

/// Values and vectors in no order, with the padding's after each member's own.
pub struct Solved {
    pub padded_order: usize,
    pub values: Vec<f64>,
    /// The right ones, and for singular values then the left ones; or none.
    vectors: Vec<Matrices>,
}

impl Solved {
    pub fn vectors(&self, side: usize) -> View<'_> {
        let (view, order) = (self.vectors[side].view(), self.padded_order);
        view.with(blocks_of(self.values.len(), order, order))
    }
}

/// A tall matrix of `total` rows that is stored row by row, cut into a batch.
fn blocks_of(total: usize, rows: usize, cols: usize) -> Layout {
    Layout {
        batch: total / rows,
        batch_stride: (rows * cols) as isize,
        ..Layout::dense(cols, rows).transpose()
    }
}

/// The matrices, as for each row its diagonal element and the one to the right of it.
struct Bands {
    spectrum: Spectrum,
    rows: Vec<[f64; 2]>,
}

impl Bands {
    /// Dense leaves, row by row.
    fn leaves(&self, size: usize) -> Vec<f64> {
        let mut leaves = vec![0.0; self.rows.len() * size];
        for (row, line) in leaves.chunks_mut(size).enumerate() {
            let ([diagonal, beside], i) = (self.rows[row], row % size);
            if let Some(next) = line.get_mut(i + 1) {
                *next = beside;
            }
            let cut = |is_end: bool, row: usize| if is_end { self.rows[row][1].abs() } else { 0.0 };
            line[i] = match self.spectrum {
                Spectrum::Eigenvalues => {
                    diagonal
                        - cut(i == 0 && row > 0, row.saturating_sub(1))
                        - cut(i + 1 == size, row)
                }
                Spectrum::SingularValues if i + 1 == size => 0.0,
                Spectrum::SingularValues => diagonal,
            };
        }
        leaves
    }
}

impl Stream {
    /// Solves each matrix of `band`, which has the `order` rows of one after another.
    pub(super) fn divide_and_conquer(
        &mut self,
        spectrum: Spectrum,
        dtype: DType,
        (band, order): (&[[f64; 2]], usize),
        has_vectors: bool,
    ) -> Result<Solved> {
        let info = self.device().info();
        let is_cpu = info.kind == DeviceKind::Cpu;
        let most = largest_jacobi_order(info, dtype) / if is_cpu { 2 } else { 1 };
        // A bidiagonal block has a row fewer than it has columns.
        let is_singular = spectrum == Spectrum::SingularValues;
        let needed = order + usize::from(is_singular);
        let leaf_count = needed.div_ceil(most).next_power_of_two();
        let leaf = needed.div_ceil(leaf_count);
        let padded_order = leaf * leaf_count;
        let padding = std::iter::repeat_n([f64::from(is_singular), 0.0], padded_order - order);
        let rows = (band.chunks(order)).flat_map(|own| own.iter().copied().chain(padding.clone()));
        let bands = Bands {
            spectrum,
            rows: rows.collect(),
        };

        let total = bands.rows.len();
        let sides = if has_vectors {
            1 + usize::from(is_singular)
        } else {
            0
        };
        let strip = |stream: &Self| {
            let width = if has_vectors { padded_order } else { leaf };
            Matrices::dense(stream, dtype, [width, total, 1])
        };
        let vectors = (0..sides.max(1)).map(|_| strip(self));
        let mut vectors = vectors.collect::<Result<Vec<_>>>()?;
        let (mixing, mut spare) = (strip(self)?, strip(self)?);
        let mut pairs = self.solve_leaves(&bands, leaf, &spare, &vectors)?;
        vectors.truncate(sides);

        let poles = Matrices::dense(self, dtype, [POLE_FIELDS, total, 1])?;
        let roots = Matrices::dense(self, dtype, [ROOT_FIELDS, total, 1])?;
        for half in (0..leaf_count.ilog2()).map(|level| leaf << level) {
            let (size, roundoff) = (2 * half, dtype.format().roundoff());
            let blocks = pairs.chunks(size).zip(bands.rows.chunks(size));
            let joins =
                blocks.map(|(pairs, rows)| Join::new(spectrum, pairs, rows[half - 1], roundoff));
            let joins = Vec::from_iter(joins);
            let table = Vec::from_iter(joins.iter().flat_map(Join::poles));
            poles.write(self, table.as_flattened())?;

            let level = Level {
                spectrum,
                dtype,
                blocks: Level::layout(self.device().info(), total, size),
                has_vectors,
            };
            let operands = [&poles, &roots, &mixing].map(|matrices| matrices.view().memory);
            let run = |stream: &mut Self, stages: &[Stage]| {
                stream.run_untuned(&operands, |info, plan| {
                    stages
                        .iter()
                        .for_each(|&stage| level.plan(info, stage, plan));
                    Ok(())
                })
            };
            run(self, &[Stage::Roots, Stage::Weights, Stage::RightVectors])?;
            // Read before the products, so that the host prepares the next level beside them.
            let found = roots.read_all(self)?;
            for (side, own) in vectors.iter_mut().enumerate() {
                if side > 0 {
                    run(self, &[Stage::LeftVectors])?;
                }
                let halves = Layout {
                    batch: total / half,
                    batch_stride: half as isize * level.blocks.row_stride,
                    ..level.blocks.take_rows(0..half)
                };
                self.product(Product::new(
                    Complex64::ONE,
                    own.view().with(blocks_of(total, half, half)),
                    mixing.view().with(halves),
                    Complex64::ZERO,
                    spare.view().with(blocks_of(total, half, size)),
                ))?;
                std::mem::swap(own, &mut spare);
            }
            let finished = joins.iter().zip(found.chunks(size * ROOT_FIELDS));
            pairs = Vec::from_iter(finished.flat_map(|(join, found)| {
                join.finish(|place| {
                    let [value, first, last] =
                        [0, 1, 2].map(|field| found[place * ROOT_FIELDS + field]);
                    Pair { value, first, last }
                })
            }));
        }
        Ok(Solved {
            padded_order,
            values: pairs.iter().map(|pair| pair.value).collect(),
            vectors,
        })
    }

    /// The leaves go through `room`, and their right and left vectors to `vectors`.
    fn solve_leaves(
        &mut self,
        bands: &Bands,
        size: usize,
        room: &Matrices,
        vectors: &[Matrices],
    ) -> Result<Vec<Pair>> {
        let total = bands.rows.len();
        let layout = blocks_of(total, size, size);
        room.write(self, &bands.leaves(size))?;
        let values = Matrices::dense(self, room.view().dtype, [size, 1, total / size])?;
        let [right, left] = [0, 1].map(|side| vectors.get(side).map(|own| own.view().with(layout)));
        // Transposed, a tridiagonal leaf is a lower triangle, and a bidiagonal one ends with a zero column.
        let [left, right] = match bands.spectrum {
            Spectrum::Eigenvalues => [None, right],
            Spectrum::SingularValues => [right, left],
        };
        let outputs = Outputs {
            values: values.view(),
            left,
            right,
        };
        self.jacobi(
            bands.spectrum,
            room.view().with(layout.transpose()),
            outputs,
            false,
        )?;

        let (values, ends) = (values.read_all(self)?, vectors[0].read(self, total * size)?);
        let pair = |(row, value): (usize, f64)| {
            let first = (row - row % size) * size + row % size;
            Pair {
                value,
                first: ends[first],
                last: ends[first + (size - 1) * size],
            }
        };
        Ok(values.into_iter().enumerate().map(pair).collect())
    }
}
