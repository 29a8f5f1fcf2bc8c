//! A call as the tuner makes it: its factors, and its operands between guard zones.

use num_complex::Complex64;

use crate::routine::call::{AnyMatrix, Call, Flag, Operand, Routine, Step};
use crate::runtime::{Route, Stream};
use crate::types::{Layout, Result};

/// Elements before and after each operand.
pub const GUARD: usize = 256;
/// Not 1, so that a kernel which forgets it is caught.
pub const ALPHA: Complex64 = Complex64::new(2.0, 0.0);

pub struct Trial {
    pub call: Call,
    pub operands: Vec<Operand>,
    pub beta: Complex64,
    /// If groups share its columns, the column after each one's last.
    pub group_ends: Vec<usize>,
    /// Whether its operands hold small integers and its result will be compared.
    checked: bool,
}

impl Trial {
    /// A checked one has a gap after each column of its output, and ReLU for GELU, which is not exact.
    pub fn new(call: &Call, checked: bool) -> Self {
        let mut operands = call.operands_with_gap(if checked { 8 } else { 0 });
        operands.iter_mut().for_each(|each| each.offset += GUARD);
        Self {
            call: match checked && call.has(Flag::Gelu) {
                true => call.with(Flag::Gelu, false).with(Flag::Relu, true),
                false => *call,
            },
            operands,
            beta: call.factors()[1],
            group_ends: Vec::from_iter(call.counts().into_iter().flatten().scan(
                0,
                |end, count| {
                    *end += count;
                    Some(*end)
                },
            )),
            checked,
        }
    }

    pub fn output(&self) -> &Operand {
        &self.operands[self.operands.len() - 1]
    }

    pub fn plan(&self, stream: &mut Stream) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        self.each_call(stream, |stream, call| {
            steps.extend(call.plan_on(stream, &self.operands, [ALPHA, self.beta])?);
            Ok(())
        })?;
        Ok(steps)
    }

    /// Builds or loads its programs, so that its first run times none of that.
    pub fn build(&self, stream: &mut Stream) -> Result<()> {
        self.each_call(stream, |stream, call| {
            call.build_on(stream, &self.operands, [ALPHA, self.beta])
        })
    }

    pub fn run(&self, stream: &mut Stream, views: &[AnyMatrix]) -> Result<()> {
        self.each_call(stream, |stream, call| {
            call.run(stream, views, [ALPHA, self.beta])
        })
    }

    /// A convolution stays on its own kernels. Its other routes are products, and are tuned as such.
    fn each_call(
        &self,
        stream: &mut Stream,
        mut make: impl FnMut(&mut Stream, Call) -> Result<()>,
    ) -> Result<()> {
        let before = stream.control.route.replace(Route::Direct);
        let outcome = self.calls().try_for_each(|call| make(stream, call?));
        stream.control.route = before;
        outcome
    }

    /// An integer system's solution soon overflows, so a check solves for a product's own factor.
    fn calls(&self) -> impl Iterator<Item = Result<Call>> {
        let call = self.call;
        let product = || Routine::named("trmv").map(|routine| Call { routine, ..call });
        let first = (self.checked && call.routine.name == "trsv").then(product);
        first.into_iter().chain([Ok(call)])
    }
}

/// The elements that a buffer needs to hold `layout` between its guard zones.
pub fn buffer_len(layout: &Layout) -> usize {
    layout.span().1 as usize + 1 + GUARD
}
