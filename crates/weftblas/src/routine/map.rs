//! The element-wise routines of level 1.

use bytemuck::bytes_of;
use num_complex::Complex64;

use crate::family::map::{Entry, List, Operation, Problem};
use crate::runtime::{Listed, Stream, VecMut, VecRef, View};
use crate::types::{Error, ErrorKind, Layout, Result, Scalar};

/// A view with the name of its argument.
pub(super) type Named<'a> = (&'static str, View<'a>);

impl Stream {
    /// x ↔ y.
    pub fn swap<T: Scalar>(&mut self, x: VecMut<'_, T>, y: VecMut<'_, T>) -> Result<()> {
        let [x, y] = self.check_pair(x.as_column().view, y.as_column().view)?;
        self.map(Operation::Swap, [x, y, y], Default::default())
    }

    /// x ← α·x.
    ///
    /// As in Netlib, α = 0 multiplies too, so a NaN stays. An α with no imaginary part scales the
    /// two parts of a complex x separately, which is `csscal` and `zdscal`.
    pub fn scal<T: Scalar>(&mut self, alpha: T::Acc, x: VecMut<'_, T>) -> Result<()> {
        let x = x.as_column().view;
        self.check_elementwise(("x", x), &[])?;
        self.scale_in_place(alpha.to_c64(), x)
    }

    /// y ← x. An x with stride 0 fills y.
    pub fn copy<T: Scalar>(&mut self, x: VecRef<'_, T>, y: VecMut<'_, T>) -> Result<()> {
        let (x, y) = (x.as_column().view, y.as_column().view);
        self.check_elementwise(("y", y), &[("x", x)])?;
        self.scale_into(Complex64::ONE, x, y)
    }

    /// y ← α·x + y, once for each member of y's batch. With α = 0, x is not read.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
    /// let y = stream.upload(&[10.0f32, 20.0, 30.0])?;
    /// stream.axpy(2.0, x.vector().reverse(), y.vector_mut())?;
    /// assert_eq!(stream.download(&y)?, [16.0, 24.0, 32.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn axpy<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        x: VecRef<'_, T>,
        y: VecMut<'_, T>,
    ) -> Result<()> {
        let (x, y) = (x.as_column().view, y.as_column().view);
        self.check_elementwise(("y", y), &[("x", x)])?;
        match alpha.to_c64() {
            Complex64::ZERO => Ok(()),
            alpha => self.map(Operation::Axpy, [x, y, y], [alpha, Complex64::ZERO]),
        }
    }

    /// yᵢ ← `alphas[i]`·xᵢ + yᵢ, where xᵢ is x moved on by `x_offsets[i]` elements of its buffer,
    /// and likewise yᵢ. No yᵢ may share an element with another, or with any xᵢ.
    pub fn axpy_listed<T: Scalar>(
        &mut self,
        alphas: &[T::Acc],
        x: VecRef<'_, T>,
        x_offsets: &[usize],
        y: VecMut<'_, T>,
        y_offsets: &[usize],
    ) -> Result<()> {
        let (x, y) = (x.as_column().view, y.as_column().view);
        check_extents(("y", y), ("x", x))?;
        let [output, input] =
            [("y", y, y_offsets), ("x", x, x_offsets)].map(|(name, view, offsets)| Listed {
                name,
                view,
                offsets,
            });
        self.check_listed(alphas.len(), &output, &[input])?;
        self.axpy_members(alphas, [x, y], [x_offsets, y_offsets])
    }

    /// [`axpy_listed`](Self::axpy_listed) on operands that have been checked.
    pub(super) fn axpy_members<Acc: Scalar>(
        &mut self,
        alphas: &[Acc],
        [x, y]: [View<'_>; 2],
        [x_offsets, y_offsets]: [&[usize]; 2],
    ) -> Result<()> {
        let members = alphas.iter().zip(x_offsets.iter().zip(y_offsets));
        let entries: Vec<_> = (members.filter(|(alpha, _)| alpha.to_c64() != Complex64::ZERO))
            .map(|(alpha, (&x_offset, &y_offset))| {
                let mut entry = Entry {
                    offsets: [x_offset as u64, y_offset as u64],
                    alpha: [0; 16],
                };
                entry.alpha[..size_of::<Acc>()].copy_from_slice(bytes_of(alpha));
                entry
            })
            .collect();
        self.axpy_entries(x, y, &entries)
    }

    /// z ← α·x∘y + β·z, element by element: the Hadamard product.
    ///
    /// With β = 0, z is not read; with α = 0, neither x nor y is.
    pub fn had<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        x: VecRef<'_, T>,
        y: VecRef<'_, T>,
        beta: T::Acc,
        z: VecMut<'_, T>,
    ) -> Result<()> {
        let (x, y, z) = (x.as_column().view, y.as_column().view, z.as_column().view);
        self.check_elementwise(("z", z), &[("x", x), ("y", y)])?;
        match [alpha.to_c64(), beta.to_c64()] {
            [Complex64::ZERO, Complex64::ZERO] => self.clear(z),
            [Complex64::ZERO, beta] => self.scale_in_place(beta, z),
            factors => self.map(Operation::Had, [x, z, y], factors),
        }
    }

    /// Checks an output and inputs of its shape. An input may also be exactly the output.
    pub(super) fn check_elementwise(&self, output: Named<'_>, inputs: &[Named<'_>]) -> Result<()> {
        let (name, written) = output;
        self.check_operands((name, &written), &[])?;
        for &(input_name, input) in inputs {
            check_extents(output, (input_name, input))?;
            if !is_same(&written, &input) {
                self.check_operands((name, &written), &[(input_name, &input)])?;
            }
        }
        Ok(())
    }

    /// Checks two vectors that are both written.
    pub(super) fn check_pair<'a>(&self, x: View<'a>, y: View<'a>) -> Result<[View<'a>; 2]> {
        check_extents(("y", y), ("x", x))?;
        self.check_operands(("y", &y), &[("x", &x)])?;
        self.check_operands(("x", &x), &[("y", &y)])?;
        Ok([x, y])
    }

    /// y ← 0, for a checked view.
    pub(crate) fn clear(&mut self, y: View<'_>) -> Result<()> {
        self.map(Operation::Clear, [y; 3], Default::default())
    }

    /// y ← α·x, for checked views.
    pub(crate) fn scale_into(&mut self, alpha: Complex64, x: View<'_>, y: View<'_>) -> Result<()> {
        let operation = match alpha == Complex64::ONE && !x.layout.conjugate {
            true => Operation::Copy,
            false => Operation::Scale,
        };
        self.map(operation, [x, y, y], [alpha, Complex64::ZERO])
    }

    fn scale_in_place(&mut self, alpha: Complex64, x: View<'_>) -> Result<()> {
        match alpha {
            Complex64::ONE => Ok(()),
            _ => self.scale_into(alpha, x, x),
        }
    }

    /// Runs `operation` on checked views of x, y and w.
    pub(crate) fn map(
        &mut self,
        operation: Operation,
        views: [View<'_>; 3],
        factors: [Complex64; 2],
    ) -> Result<()> {
        let problem = Problem {
            operation,
            dtype: views[1].dtype,
            layouts: views.map(|view| view.layout),
            factors,
            list: None,
        };
        if views[1].layout.is_empty() {
            return Ok(());
        }
        let y = views[1].layout;
        self.note_call("axpy", &views[..2], "", &[y.rows * y.cols * y.batch]);
        let operands = views.map(|view| view.memory);
        self.dispatch(problem.key(), &operands, &|info, config, plan| {
            problem.plan(info, config, plan)
        })
    }

    fn axpy_entries(&mut self, x: View<'_>, y: View<'_>, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() || y.layout.is_empty() {
            return Ok(());
        }
        self.note_listed_axpy([x, y], entries.len());
        let offsets = entries.iter().flat_map(|entry| entry.offsets);
        let problem = Problem {
            operation: Operation::Axpy,
            dtype: y.dtype,
            layouts: [x.layout, y.layout, y.layout],
            factors: Default::default(),
            list: Some(List {
                len: entries.len(),
                offset_bits: offsets.fold(0, |bits, offset| bits | offset as usize),
            }),
        };
        let list = self.send_list(entries)?;
        let operands = [x.memory, y.memory, y.memory, &list];
        self.dispatch(problem.key(), &operands, &|info, config, plan| {
            problem.plan(info, config, plan)
        })
    }
}

/// Refuses `other` unless it has the rows and columns of `model`.
pub(super) fn check_extents(
    (model_name, model): Named<'_>,
    (name, other): Named<'_>,
) -> Result<()> {
    let [(rows, cols), given] = [model, other].map(|view| (view.layout.rows, view.layout.cols));
    let cause = match given {
        _ if given == (rows, cols) => return Ok(()),
        (len, 1) if cols == 1 => format!("it has {len} elements, but `{model_name}` has {rows}"),
        (m, n) => format!("it is {m}x{n}, but `{model_name}` is {rows}x{cols}"),
    };
    Err(Error::of(ErrorKind::Shape, name, cause))
}

/// Whether two views of one shape name the same element at every place.
fn is_same(a: &View<'_>, b: &View<'_>) -> bool {
    let steps =
        |layout: Layout| (layout.axes()).map(|(len, stride)| (len, stride * isize::from(len > 1)));
    let start = |view: &View<'_>| view.layout.offset as i128 * view.dtype.size() as i128;
    a.memory.distance_from(b.memory) == Some(start(b) - start(a))
        && steps(a.layout) == steps(b.layout)
}
