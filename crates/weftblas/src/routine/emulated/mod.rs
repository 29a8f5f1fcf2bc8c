//! Products of doubles on the units for 8-bit integers: the order of the steps, and when it is worth it.

mod speeds;

use std::sync::LazyLock;

use bytemuck::Zeroable;
use weftblas_cl::{DeviceKind, Memory};

pub use speeds::F64Speeds;

use super::Product;
use crate::family::emulation::{Blocks, COUNTS, Emulation, Findings, LEAST_DEPTH, Lines, MODULI};
use crate::family::gemm::{Epilogue, Finishing, Form, GEMM, Problem};
use crate::family::plan::scratch_limit;
use crate::runtime::Stream;
use crate::types::{DType, Layout, Precision, Result, Triangle, ranges};

/// With fewer multiply-adds, a native product takes less than emulation's launches on any device.
const LEAST_WORK: f64 = 3e7;

/// Whether `WEFT_EMULATE_F64` asks for emulation wherever it is faster.
pub fn is_emulation_asked() -> bool {
    static ASKED: LazyLock<bool> =
        LazyLock::new(|| std::env::var("WEFT_EMULATE_F64").is_ok_and(|value| value.trim() == "1"));
    *ASKED
}

impl Product<'_> {
    /// One member of its batch, turned so that C's shorter stride runs down its columns; and its buffers.
    fn as_emulation(&self, member: usize) -> (Emulation, [&Memory; 4]) {
        let Layout { rows, cols, .. } = self.c.layout;
        let Product { a, b, c, bias, .. } = self.part(member..member + 1, 0..rows, 0..cols);
        let is_turned = self.c.layout.is_row_major();
        let turned = |layout: Layout| {
            if is_turned {
                layout.transpose()
            } else {
                layout
            }
        };
        let mut inputs = [a, b.transpose()];
        inputs.rotate_left(is_turned.into());
        let emulation = Emulation {
            inputs: inputs.map(|input| input.layout),
            c: turned(c.layout),
            epilogue: Epilogue {
                bias: bias.map(|bias| turned(bias.layout)),
                ..self.epilogue()
            },
            slope: match self.form {
                Form::Triangular { triangle, .. } if (triangle == Triangle::Lower) != is_turned => {
                    1
                }
                Form::Triangular { .. } => -1,
                _ => 0,
            },
        };
        (
            emulation,
            [inputs[0], inputs[1], self.c, self.bias.unwrap_or(self.c)].map(|view| view.memory),
        )
    }
}

/// The products of some residues of A's block with those of B's.
fn modular_product(blocks: &Blocks, skipped_rows: usize, [rows, cols]: [usize; 2]) -> Problem {
    // Whole vectors of rows are written, of which the last few may be anything.
    let rows = rows.next_multiple_of(16);
    let a = blocks
        .residues(0, skipped_rows + rows)
        .take_rows(skipped_rows..skipped_rows + rows);
    Problem::new(
        Precision::of(DType::I8x4).with_output(DType::I16),
        [
            a,
            blocks.residues(1, cols).transpose(),
            blocks.products([rows, cols]),
        ],
        Epilogue {
            finishing: Finishing::Reduced(&MODULI),
            ..Epilogue::PLAIN
        },
        Form::Dense,
    )
}

impl Stream {
    /// Whether a product that has terms should be tried by emulation.
    pub(super) fn wants_emulation(&mut self, product: &Product) -> bool {
        let (a, n) = (product.a.layout, product.c.layout.cols);
        if product.a.dtype != DType::F64
            || a.cols < LEAST_DEPTH
            || matches!(product.form, Form::Listed)
        {
            return false;
        }
        let is_large = || a.rows as f64 * a.cols as f64 * n as f64 >= LEAST_WORK;
        product.emulates_f64
            || (is_emulation_asked()
                && is_large()
                && self.control.forced(&GEMM).is_none()
                // Warming builds both ways, and so needs no measurement.
                && (self.control.survey.is_some()
                    || (self.control.launches()
                        && self.is_emulation_faster(product.as_emulation(0).0.extents()))))
    }

    /// Runs it by emulation as far as that keeps the error bound. Returns the first member of its
    /// batch for which it does not, and which is untouched, like all after it.
    pub(super) fn emulate(&mut self, product: &Product) -> Result<usize> {
        let batch = product.c.layout.batch;
        for member in 0..if self.control.launches() { batch } else { 1 } {
            let (emulation, buffers) = product.as_emulation(member);
            if !self.emulate_one(&emulation, buffers)? {
                return Ok(member);
            }
        }
        // Warming builds the native programs too.
        Ok(if self.control.survey.is_some() {
            0
        } else {
            batch
        })
    }

    fn emulate_one(
        &mut self,
        emulation: &Emulation,
        [a, b, c, bias]: [&Memory; 4],
    ) -> Result<bool> {
        let (extents, limit) = (emulation.extents(), scratch_limit(self.device().info()));
        let Some(choices) = COUNTS
            .map(|count| Blocks::new(extents, count, limit))
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(false);
        };
        let workspace = self.workspace(choices.iter().map(Blocks::bytes).fold(0, usize::max))?;
        let (buffers, runs) = ([a, b, c, bias, &workspace], self.control.launches());
        let mut findings = Findings::zeroed();
        if runs {
            self.queue
                .write(&workspace, 0, bytemuck::bytes_of(&findings))?;
        }
        self.run_untuned(&buffers, |info, plan| {
            emulation.plan_survey(info, &choices[0], plan);
            Ok(())
        })?;
        if runs {
            self.queue
                .read(&workspace, 0, bytemuck::bytes_of_mut(&mut findings))?;
        }
        let moduli = findings.moduli(extents[2], choices[0].depth());
        self.control.moduli = moduli;
        let Some(blocks) = choices.iter().find(|blocks| Some(blocks.moduli) == moduli) else {
            tracing::debug!(?findings, "a product's inputs do not allow emulation");
            return Ok(false);
        };
        for chunk in 0..blocks.chunks {
            for range in ranges(extents[0], blocks.sides[0]) {
                self.emulate_rows(
                    emulation,
                    blocks,
                    Lines {
                        side: 0,
                        range,
                        chunk,
                    },
                    buffers,
                )?;
            }
        }
        Ok(true)
    }

    /// Adds one chunk of the sum to a block of C's rows.
    fn emulate_rows(
        &mut self,
        emulation: &Emulation,
        blocks: &Blocks,
        rows: Lines,
        buffers: [&Memory; 5],
    ) -> Result<()> {
        let reduce = |stream: &mut Self, lines: &Lines| {
            stream.run_untuned(&buffers, |info, plan| {
                emulation.plan_reduction(info, blocks, lines, plan);
                Ok(())
            })
        };
        reduce(self, &rows)?;
        for range in ranges(emulation.c.cols, blocks.sides[1]) {
            // A triangle needs only the rows that reach these columns.
            let (mut needed, cols) = (
                rows.clone(),
                Lines {
                    side: 1,
                    range,
                    ..rows
                },
            );
            match emulation.slope {
                1 => {
                    needed.range.start +=
                        cols.range.start.saturating_sub(rows.range.start) / 16 * 16
                }
                -1 => needed.range.end = rows.range.end.min(cols.range.end),
                _ => {}
            }
            if needed.range.is_empty() {
                continue;
            }
            reduce(self, &cols)?;
            let problem = modular_product(
                blocks,
                needed.range.start - rows.range.start,
                [needed.range.len(), cols.range.len()],
            );
            self.run_product(&problem, true, &[buffers[4]; 4])?;
            self.run_untuned(&buffers, |info, plan| {
                emulation.plan_combination(info, blocks, [&needed, &cols], plan);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A native product is taken to keep its measured speed at any size, which flatters it.
    fn is_emulation_faster(&mut self, extents: [usize; 3]) -> bool {
        let Some(speeds) = self.f64_speeds() else {
            return false;
        };
        let work = |extents: [usize; 3]| {
            extents
                .map(|extent| 2f64.cbrt() * extent as f64)
                .iter()
                .product::<f64>()
        };
        let measured = [speeds.order; 3];
        let times = self
            .emulation_time(extents)
            .zip(self.emulation_time(measured));
        times.is_some_and(|(own, then)| {
            own / then * work(measured) / speeds.emulated < 0.9 * work(extents) / speeds.native
        })
    }

    /// About how many microseconds emulation takes.
    fn emulation_time(&mut self, extents: [usize; 3]) -> Option<f64> {
        let info = self.device().info();
        let blocks = Blocks::new(extents, COUNTS.start() + 1, scratch_limit(info))?;
        // For a launch, and on one compute unit for a million bytes.
        let (launch, megabyte) = if info.kind == DeviceKind::Cpu {
            (20.0, 1000.0)
        } else {
            (5.0, 70.0)
        };
        let moving =
            blocks.traffic() as f64 / 1e6 * megabyte / f64::from(info.compute_units.max(1));
        let product = self
            .choose_for(&modular_product(&blocks, 0, blocks.sides))?
            .microseconds;
        Some(10.0 * launch + moving + blocks.count() as f64 * (f64::from(product) + 2.0 * launch))
    }
}
