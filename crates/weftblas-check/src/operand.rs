//! A routine's operand on the host, inside its guard zones.

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use weftblas::{Complex64, DType, Stream};

use crate::array::conjugate_if;
use crate::{Array, Expected, Failure, Index, Inputs, Layout, Resident};

/// What surrounds an output. It is finite because arithmetic on a NaN can give the same NaN back.
const GUARD: Complex64 = Complex64::new(-77.25, 19.5);

/// A random value of this kind: an integer from -2 to 2, or uniform in (-1, 1).
pub fn random_value(inputs: Inputs, rng: &mut Rng) -> Complex64 {
    let mut part = || match inputs {
        Inputs::SmallIntegers => f64::from(rng.i8(-2..=2)),
        Inputs::Any | Inputs::Random => 2.0 * rng.f64() - 1.0,
    };
    Complex64::new(part(), part())
}

/// The same for an element of `dtype`, which if it is a byte may be any.
pub fn random_element(dtype: DType, inputs: Inputs, rng: &mut Rng) -> Complex64 {
    match dtype.is_integer() {
        true => f64::from(rng.i8(..)).into(),
        false => crate::round(dtype, random_value(inputs, rng)),
    }
}

/// A buffer's contents and the place of the operand in them.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The buffer is the start of this array. [`get`](Self::get) repeats one that is shorter.
    pub array: Rc<Array>,
    /// The operand's elements.
    pub layout: Layout,
}

impl Operand {
    /// An input with NaN all round it. `element` gives NaN for what must not be read.
    pub fn input(dtype: DType, layout: Layout, element: impl FnMut(Index) -> Complex64) -> Self {
        Self::filled(Array::nans(dtype, layout.buffer_len), layout, element)
    }

    /// An output with a guard value all round it.
    pub fn output(dtype: DType, layout: Layout, element: impl FnMut(Index) -> Complex64) -> Self {
        let guards = Array::from_fn(dtype, 256, |_| GUARD).cycled(layout.buffer_len);
        Self::filled(guards, layout, element)
    }

    fn filled(
        mut array: Array,
        layout: Layout,
        mut element: impl FnMut(Index) -> Complex64,
    ) -> Self {
        layout.indices().for_each(|index| {
            let value = conjugate_if(layout.conjugate, element(index));
            array.set(layout.position(index), value);
        });
        Self {
            array: array.into(),
            layout,
        }
    }

    /// One element, as a routine sees it.
    pub fn get(&self, index: Index) -> Complex64 {
        let position = self.layout.position(index) % self.array.len();
        conjugate_if(self.layout.conjugate, self.array.get(position))
    }

    /// The element that `index` of a larger array meets, where axes of one element repeat.
    pub fn broadcast(&self, index: Index) -> Complex64 {
        self.get([0, 1, 2].map(|axis| {
            if self.layout.extents[axis] == 1 {
                0
            } else {
                index[axis]
            }
        }))
    }

    /// The same buffer with rows for columns.
    pub fn transposed(&self) -> Self {
        Self {
            array: self.array.clone(),
            layout: self.layout.transposed(),
        }
    }

    /// A copy on the device.
    pub fn upload(&self, stream: &Stream) -> weftblas::Result<Resident> {
        Resident::upload(stream, self.array.dtype(), self.layout, self.bytes())
    }

    /// The buffer's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.array.bytes()[..self.layout.buffer_len * self.array.dtype().size()]
    }

    /// Runs `call` on a copy of this output and checks the result, then that a second run on
    /// another copy gives the same bits.
    pub fn check_call(
        &self,
        stream: &mut Stream,
        mut call: impl FnMut(&mut Stream, &Resident) -> weftblas::Result<()>,
        expected: impl Fn(Index) -> Expected,
    ) -> Result<(), Failure> {
        let copies = [self.upload(stream)?, self.upload(stream)?];
        // With no wait between them, the runs also show whether scratch memory is reused safely.
        copies.iter().try_for_each(|output| call(stream, output))?;
        let (first, second) = (copies[0].download(stream)?, copies[1].download(stream)?);
        let difference = first_difference(&first, &second);
        self.verify(first, expected)?;
        match difference {
            Some(at) => Err(Failure::Wrong(format!(
                "a second run gave other bits at {at}"
            ))),
            None => Ok(()),
        }
    }

    /// Checks this buffer `after` a call: every element, and that nothing else has changed.
    pub fn verify(
        &self,
        after: Array,
        expected: impl Fn(Index) -> Expected,
    ) -> Result<(), Failure> {
        let mut wrong = Mismatches::default();
        self.layout.indices().for_each(|index| {
            let result = after.get(self.layout.position(index));
            wrong.compare(index, result, expected(index).stored(after.dtype()));
        });
        wrong.verdict()?;
        self.verify_untouched(after, |_| true)
    }

    /// Checks that a call has changed no bit of this buffer but in the elements that it `writes`.
    pub fn verify_untouched(
        &self,
        mut after: Array,
        writes: impl Fn(Index) -> bool,
    ) -> Result<(), Failure> {
        let size = after.dtype().size();
        // Putting the old bits back leaves only stray writes as differences.
        self.layout
            .indices()
            .filter(|&index| writes(index))
            .for_each(|index| {
                let position = self.layout.position(index);
                let bytes = position * size..(position + 1) * size;
                after.bytes_mut()[bytes.clone()].copy_from_slice(&self.array.bytes()[bytes]);
            });
        match first_difference(&self.array, &after) {
            Some(at) => Err(Failure::Wrong(format!(
                "wrote outside the output, at {at} of {:?}",
                self.layout
            ))),
            None => Ok(()),
        }
    }

    /// Checks the corners of this output `after` a call, and `samples` random elements.
    pub fn verify_sample(
        &self,
        after: &Array,
        samples: usize,
        expected: impl Fn(Index) -> Expected,
    ) -> Result<(), Failure> {
        let extents = self.layout.extents;
        let mut rng = Rng::with_seed(0);
        let corners =
            (0..8).map(|bits| [0, 1, 2].map(|axis| (bits >> axis & 1) * (extents[axis] - 1)));
        let others = (0..samples).map(|_| extents.map(|extent| rng.usize(..extent)));
        let mut wrong = Mismatches::default();
        for index in corners.chain(others).collect::<BTreeSet<_>>() {
            let result = after.get(self.layout.position(index));
            wrong.compare(index, result, expected(index).stored(after.dtype()));
        }
        wrong.verdict()
    }
}

/// The first element whose bits differ.
fn first_difference(a: &Array, b: &Array) -> Option<usize> {
    if a.bytes() == b.bytes() {
        return None;
    }
    let byte = a.bytes().iter().zip(b.bytes()).position(|(a, b)| a != b)?;
    Some(byte / a.dtype().size())
}

/// Counts wrong elements, and remembers where they lie: that usually names the fault.
#[derive(Default)]
struct Mismatches {
    compared: usize,
    wrong: usize,
    first: Option<(Index, Complex64, Expected)>,
    lowest: Index,
    highest: Index,
}

impl Mismatches {
    fn compare(&mut self, index: Index, result: Complex64, expected: Expected) {
        self.compared += 1;
        if expected.admits(result) {
            return;
        }
        if self.first.is_none() {
            self.first = Some((index, result, expected));
            self.lowest = index;
        }
        self.wrong += 1;
        self.lowest = [0, 1, 2].map(|axis| self.lowest[axis].min(index[axis]));
        self.highest = [0, 1, 2].map(|axis| self.highest[axis].max(index[axis]));
    }

    fn verdict(self) -> Result<(), Failure> {
        let Self {
            compared,
            wrong,
            first: Some((index, result, expected)),
            lowest,
            highest,
        } = self
        else {
            return Ok(());
        };
        let text = |z: Complex64| {
            if z.im == 0.0 {
                z.re.to_string()
            } else {
                z.to_string()
            }
        };
        Err(Failure::Wrong(format!(
            "{wrong} of {compared} wrong, from {lowest:?} to {highest:?}; {index:?} is {}, not {} ± {:.1e}",
            text(result),
            text(expected.value),
            expected.error,
        )))
    }
}
