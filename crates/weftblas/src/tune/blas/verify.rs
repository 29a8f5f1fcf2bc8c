//! Checking a configuration exactly, at a cost that does not grow with the shape.

use std::ops::Range;

use num_complex::Complex64;
use rustc_hash::FxHashMap;

use super::arena::{Arena, Data, integer, slot};
use super::residual;
use super::trial::{GUARD, Trial, buffer_len};
use crate::routine::call::{AnyMatrix, Call, Kind};
use crate::runtime::Stream;
use crate::tune::{Failure, FailureKind};
use crate::types::{DType, Layout, MatrixElement};
use crate::with_element;
use crate::with_scalar;

/// An output that takes the host more multiplications than this is sampled, not compared whole.
const WHOLE_TERMS: usize = 3_000_000;
/// The multiplications that the samples of a larger one may take.
const SAMPLED_TERMS: usize = 400_000;
const MAX_WHOLE_LEN: usize = 200_000;

/// What some ranges of the output's buffer should hold after a call.
type Expected = Vec<(usize, Vec<Complex64>)>;

/// Remembers right answers, since many configurations are checked on the same shapes.
#[derive(Default)]
pub struct Verifier(FxHashMap<(Call, bool), Expected>);

impl Verifier {
    /// Calls the routine as the stream is configured, with beta 0 or, to `accumulate`, -1.
    pub fn verify(
        &mut self,
        stream: &mut Stream,
        arena: &mut Arena,
        shape: &Call,
        accumulate: bool,
    ) -> Result<(), Failure> {
        if shape.routine.kind() == Kind::Factor {
            return with_scalar!(shape.dtype(), T => residual::verify::<T>(stream, arena, shape));
        }
        let (mut trial, views) = arena.prepare(stream, shape, Data::Integers)?;
        trial.beta = if accumulate { -1.0 } else { 0.0 }.into();
        trial.run(stream, &views)?;
        self.compare(stream, &trial, &views)
    }

    fn compare(
        &mut self,
        stream: &Stream,
        trial: &Trial,
        views: &[AnyMatrix],
    ) -> Result<(), Failure> {
        let (shape, output) = (trial.call, views[views.len() - 1].0);
        let dtype = output.dtype;
        let expected =
            (self.0.entry((shape, trial.beta != Complex64::ZERO))).or_insert_with(|| expect(trial));
        for (start, right) in expected.iter() {
            let found: Vec<Complex64> = with_element!(dtype, T => {
                let mut found = vec![T::nearest_to(Complex64::ZERO); right.len()];
                let read = stream.queue.read(output.memory, start * dtype.size(), bytemuck::cast_slice_mut(&mut found));
                read.map_err(crate::types::Error::from)?;
                found.into_iter().map(T::exact_value).collect()
            });
            if let Some(at) = (0..right.len()).find(|&at| found[at] != right[at]) {
                let detail = match position(trial, start + at) {
                    Some([_, i, j]) => format!(
                        "{shape}: element ({i}, {j}) is {}, not {}",
                        found[at], right[at]
                    ),
                    None => format!("{shape}: it wrote outside its output"),
                };
                return Err(Failure::new(FailureKind::Wrong, detail));
            }
        }
        Ok(())
    }
}

fn expect(trial: &Trial) -> Expected {
    let (dtype, count) = (trial.output().dtype, trial.operands.len());
    let right = |index: usize| match position(trial, index) {
        Some(at) => round(dtype, trial.element(at)),
        None => integer(dtype, slot(count - 1, count), index),
    };
    let ranges = ranges(&stored_output(trial), trial.terms());
    ranges
        .into_iter()
        .map(|range| (range.start, range.map(right).collect()))
        .collect()
}

fn round(dtype: DType, value: Complex64) -> Complex64 {
    with_element!(dtype, T => T::nearest_to(value).exact_value())
}

/// The parts of the output's buffer to compare, when each element is a sum of `terms`.
fn ranges(output: &Layout, terms: usize) -> Vec<Range<usize>> {
    let (len, elements) = (buffer_len(output), output.rows * output.cols * output.batch);
    if len <= MAX_WHOLE_LEN && elements.saturating_mul(terms) <= WHOLE_TERMS {
        return std::iter::once(0..len).collect();
    }
    let affordable = SAMPLED_TERMS / terms;
    // Even one element of a very long sum is too dear: the smaller shapes vouch for the values.
    let run = (affordable / 16).clamp(usize::from(terms <= WHOLE_TERMS), 64);
    let end = len - GUARD;
    let mut ranges = vec![0..(output.offset + run).min(len), end - run..len];
    let mut rng = fastrand::Rng::with_seed(len as u64);
    for sample in 0..affordable.saturating_sub(2).min(14) {
        let column =
            output.offset + rng.usize(..output.cols * output.batch) * output.col_stride as usize;
        // Half of the samples straddle the end of a column, where tiles are cut short.
        let start = column
            + if sample % 2 == 0 {
                output.rows.saturating_sub(run)
            } else {
                rng.usize(..output.rows)
            };
        ranges.push(start..(start + run + if sample % 2 == 0 { 8 } else { 0 }).min(len));
    }
    ranges
}

/// The output, turned so that its columns are contiguous.
fn stored_output(trial: &Trial) -> Layout {
    match trial.output() {
        output if output.op.transposes() => output.layout().transpose(),
        output => output.layout(),
    }
}

/// The batch member, row and column of the output at its buffer's `index`, if any.
pub(super) fn position(trial: &Trial, index: usize) -> Option<[usize; 3]> {
    let output = stored_output(trial);
    let from_start = index.checked_sub(output.offset)?;
    let (column, row) = (
        from_start / output.col_stride as usize,
        from_start % output.col_stride as usize,
    );
    let (member, col) = (column / output.cols, column % output.cols);
    (row < output.rows && member < output.batch).then(|| match trial.output().op.transposes() {
        true => [member, col, row],
        false => [member, row, col],
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Device;
    use crate::tune::blas::survey::Survey;
    use crate::tune::blas::{TUNABLE, level3};

    /// The host's answers are as easy to get wrong as the kernels'.
    #[test]
    fn every_routine_passes_with_its_default_configuration() {
        let device = Device::open_default().unwrap();
        let (mut stream, mut survey) = (device.stream().unwrap(), Survey::new(&device).unwrap());
        let (mut arena, mut verifier) = (Arena::default(), Verifier::default());
        for routine in TUNABLE {
            let size = |name: &&str| {
                if ["size", "stride", "batch"].contains(name) {
                    3
                } else if *name == "groups" {
                    1
                } else {
                    7 + name.len()
                }
            };
            for variant in &routine.variants[routine.variants.len().saturating_sub(2)..] {
                let sizes: Vec<usize> = routine.sizes().iter().map(size).collect();
                let shape = routine.call(DType::F32, variant, &sizes).unwrap();
                if routine.is_made_of_products() {
                    let large = Call {
                        sizes: [900, 700, 1, 1, 1, 1, 1, 1],
                        ..shape
                    };
                    let calls = level3::products(&mut survey, &large, 1.0, false).unwrap();
                    assert!(
                        (calls.iter().map(|(_, share)| share).sum::<f64>() - 1.0).abs() < 1e-9,
                        "{large}"
                    );
                } else {
                    assert_eq!(
                        survey.key(&shape).unwrap().family.name(),
                        routine.family,
                        "{shape}"
                    );
                    verifier
                        .verify(&mut stream, &mut arena, &shape, true)
                        .unwrap();
                }
            }
        }
    }

    #[test]
    fn calls_with_options_pass_too() {
        let mut stream = Device::open_default().unwrap().stream().unwrap();
        let (mut arena, mut verifier) = (Arena::default(), Verifier::default());
        for text in [
            "gemm f16 NN 9 1 8, f32-out, bias, gelu",
            "gemm f32 NN 9 5 7, batch 3, listed",
            "gemm f32 NN 9 5 7, batch 3, listed, grouped",
            "gemm f32 TN 9 25 7, batch 3, grouped",
            "gemm i8 NT 9 5 7, batch 2",
            "gemm i8 TN 9 5 16, f16-out, bias, relu",
            "gemm f64 NN 9 5 40, emulated",
            "conv f32 2 6 9 12 3, groups 6, bias, relu",
            "conv f32 2 4 5 40 4, stride 2, groups 2, transposed",
            "conv f32 2 4 9 4 3, groups 4, dilated",
            "conv f32 2 4 9 4 3, winograd",
            "axpy f32 9, batch 3, listed",
            "trmv f32 T 9, upper, unit",
            "syr f32 9, upper, padded",
        ] {
            let verdict = verifier.verify(&mut stream, &mut arena, &text.parse().unwrap(), true);
            verdict.unwrap();
        }
    }

    #[test]
    fn a_wrong_element_and_a_stray_write_are_both_caught() {
        let mut stream = Device::open_default().unwrap().stream().unwrap();
        let (mut arena, mut verifier) = (Arena::default(), Verifier::default());
        for (m, n) in [(37, 45), (2001, 1703)] {
            let shape = Call::new("gemv", DType::F32, "N", &[m, n]).unwrap();
            verifier
                .verify(&mut stream, &mut arena, &shape, true)
                .unwrap();
            for (index, complaint) in [
                (GUARD - 1, "outside"),
                (GUARD + m - 1, "element"),
                (GUARD + m, "outside"),
            ] {
                let (trial, views) = arena.prepare(&mut stream, &shape, Data::Integers).unwrap();
                trial.run(&mut stream, &views).unwrap();
                stream
                    .queue
                    .write(views[2].0.memory, 4 * index, &0.5f32.to_ne_bytes())
                    .unwrap();
                let failure = verifier.compare(&stream, &trial, &views).unwrap_err();
                assert!(
                    failure.kind == FailureKind::Wrong && failure.detail.contains(complaint),
                    "{failure}"
                );
            }
        }
    }
}
