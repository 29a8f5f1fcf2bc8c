//! The two ways to eigenvalues and singular values: Jacobi's method for small matrices, and for the
//! others a reduction by reflectors, divide and conquer, and the reflectors again.

use bytemuck::cast_slice_mut;
use num_complex::Complex64;

use super::super::determinant::exponent_of;
use super::super::matrices::Matrices;
use super::super::{members_of, subject, triangle};
use super::Outputs;
use crate::family::factor::Method;
use crate::family::factor::spectrum::{
    Condensation, Jacobi, NOT_FINITE, Spectrum, largest_jacobi_order, plan_columns,
};
use crate::family::plan::scratch_limit;
use crate::routine::Product;
use crate::routine::level3::{block, rows_of};
use crate::runtime::{Stream, View};
use crate::types::{Error, ErrorKind, Layout, Result, Structure, Triangle, ranges};

fn not_finite(member: usize, batch: usize) -> Error {
    let subject = subject(member, batch);
    Error::invalid("a", format!("{subject} holds NaN or infinity"))
}

impl Stream {
    /// For checked operands. A is not wide, and of a Hermitian one the lower triangle is read.
    pub(super) fn decompose(
        &mut self,
        spectrum: Spectrum,
        a: View<'_>,
        outputs: Outputs<'_>,
    ) -> Result<()> {
        let (Layout { rows, cols, .. }, batch) = (a.layout, outputs.values.layout.batch);
        if cols == 0 || batch == 0 {
            return outputs.left.map_or(Ok(()), |left| self.set_identity(left));
        }
        let info = self.device().info();
        if rows <= largest_jacobi_order(info, a.dtype) {
            return self.jacobi(spectrum, a, outputs, true);
        }
        // Short columns are padded.
        let each = rows * cols.max(2 * Condensation::BLOCK) * a.dtype.size();
        let a = a.with(a.layout.broadcast(batch));
        for members in ranges(batch, (scratch_limit(info) / each).max(1)) {
            let copy = members_of(a, members.clone());
            let outputs = outputs.map(|view| members_of(view, members.clone()));
            let refusal = |member| not_finite(members.start + member, batch);
            self.decompose_large(spectrum, copy, outputs, &refusal)?;
        }
        Ok(())
    }

    pub(super) fn jacobi(
        &mut self,
        spectrum: Spectrum,
        a: View<'_>,
        Outputs {
            values,
            left,
            right,
        }: Outputs<'_>,
        sorts: bool,
    ) -> Result<()> {
        let mut codes = vec![0u32; values.layout.batch];
        let status = self.workspace(size_of_val(&codes[..]))?;
        let problem = Jacobi {
            spectrum,
            dtype: a.dtype,
            a: a.layout,
            values: values.layout,
            left: left.map(|view| view.layout),
            right: right.map(|view| view.layout),
            sorts,
        };
        let [left, right] = [left, right].map(|view| view.unwrap_or(values).memory);
        self.run_untuned(
            &[a.memory, values.memory, left, right, &status],
            |info, plan| {
                problem.plan(info, plan);
                Ok(())
            },
        )?;
        if self.control.launches() {
            self.queue.read(&status, 0, cast_slice_mut(&mut codes))?;
        }
        match codes.iter().position(|&code| code != 0) {
            None => Ok(()),
            Some(member) if codes[member] == NOT_FINITE => Err(not_finite(member, codes.len())),
            Some(_) => {
                let cause = "Jacobi's method did not converge";
                Err(Error::of(ErrorKind::NoConvergence, "a", cause))
            }
        }
    }

    fn decompose_large(
        &mut self,
        spectrum: Spectrum,
        a: View<'_>,
        outputs: Outputs<'_>,
        refusal: &dyn Fn(usize) -> Error,
    ) -> Result<()> {
        let (
            dtype,
            Layout {
                rows,
                cols: order,
                batch,
                ..
            },
        ) = (a.dtype, a.layout);
        let condensation = Condensation {
            spectrum,
            dtype,
            order,
            batch,
        };
        let work = Matrices::new(self, dtype, condensation.layout())?;
        let (work, square) = (work.view(), work.view().with(condensation.matrix(0)));
        self.clear(work)?;
        let tall = (rows > order).then(|| {
            let [copy, tau] = [[rows, order, batch], [order, 1, batch]];
            Ok::<_, Error>([
                Matrices::dense(self, dtype, copy)?,
                Matrices::dense(self, dtype, tau)?,
            ])
        });
        let tall = tall.transpose()?;
        let tall = tall
            .as_ref()
            .map(|both| both.each_ref().map(Matrices::view));

        let copy = tall.map_or(square, |[copy, _]| copy);
        match spectrum {
            Spectrum::SingularValues => self.copy_matrix(Complex64::ONE, a, copy)?,
            Spectrum::Eigenvalues => {
                let lower = triangle(a, Triangle::Lower).with_structure(Structure::Hermitian);
                self.write_out(lower, copy)?
            }
        }
        let scales = self.normalise(copy, refusal)?;
        if let Some([factors, tau]) = tall {
            self.factor(Method::Qr, factors, Some(tau), None)?;
            self.write_out(
                triangle(rows_of(factors, 0..order), Triangle::Upper),
                square,
            )?;
        }
        let band = self.condense(condensation, work)?;
        let has_vectors = outputs.right.is_some();
        let solved =
            self.divide_and_conquer(spectrum, dtype.real(), (&band, order), has_vectors)?;

        let (mut values, mut choices) = (Vec::new(), Vec::new());
        for (own, scale) in solved.values.chunks(solved.padded_order).zip(scales) {
            let mut columns = Vec::from_iter(0..order);
            columns.sort_by(|&a, &b| match spectrum {
                Spectrum::Eigenvalues => own[a].total_cmp(&own[b]),
                Spectrum::SingularValues => own[b].total_cmp(&own[a]),
            });
            values.extend(columns.iter().map(|&column| own[column] * scale));
            choices.extend(columns.iter().map(|&column| [column as f64, 1.0]));
        }
        let sorted = Matrices::dense(self, dtype.real(), [order, 1, batch])?;
        sorted.write(self, &values)?;
        self.scale_into(Complex64::ONE, sorted.view(), outputs.values)?;

        // The reflectors of the last side start below the diagonal's neighbour.
        let is_singular = spectrum == Spectrum::SingularValues;
        let sides = [
            (outputs.right, usize::from(is_singular), 1),
            (outputs.left, 0, 0),
        ];
        for (place, (output, side, skipped)) in sides.into_iter().enumerate() {
            let Some(output) = output else { continue };
            self.choose_columns(
                block(solved.vectors(place), 0..order, 0..order),
                &choices,
                output,
            )?;
            let reflectors = [
                block(
                    work.with(condensation.matrix(side)),
                    skipped..order,
                    0..order - skipped,
                ),
                rows_of(work.with(condensation.tau(side)), 0..order - skipped),
            ];
            let rest = block(output, skipped..order, 0..order);
            self.apply_reflectors(reflectors, [false, side == 1], rest, false)?;
        }
        match tall.zip(outputs.left) {
            Some((reflectors, left)) => self.apply_reflectors(reflectors, [false; 2], left, false),
            None => Ok(()),
        }
    }

    /// Divides each member by a power of two near its greatest element, and gives those powers.
    fn normalise(&mut self, a: View<'_>, refusal: &dyn Fn(usize) -> Error) -> Result<Vec<f64>> {
        let (cols, sizes) = (a.layout.cols, self.column_norms(a, false)?);
        let greatest = sizes
            .chunks(cols)
            .map(|own| own.iter().copied().fold(0.0, f64::max));
        let least = a.dtype.format().least_normal;
        let scale = |(member, size): (usize, f64)| match size.is_finite() {
            true => Ok(2f64.powi(exponent_of(size)).clamp(least, least.recip())),
            false => Err(refusal(member)),
        };
        let scales = greatest
            .enumerate()
            .map(scale)
            .collect::<Result<Vec<_>>>()?;
        let choices = scales
            .iter()
            .flat_map(|scale| (0..cols).map(|j| [j as f64, scale.recip()]));
        self.choose_columns(a, &Vec::from_iter(choices), a)?;
        Ok(scales)
    }

    /// Each column of `to` gets a column of `from` times a factor: see [`plan_columns`].
    pub(super) fn choose_columns(
        &mut self,
        from: View<'_>,
        choices: &[[f64; 2]],
        to: View<'_>,
    ) -> Result<()> {
        let table = Matrices::dense(self, to.dtype.real(), [2, choices.len(), 1])?;
        table.write(self, choices.as_flattened())?;
        self.run_untuned(
            &[from.memory, to.memory, table.view().memory],
            |info, plan| {
                plan_columns(info, (from.dtype, from.layout), (to.dtype, to.layout), plan);
                Ok(())
            },
        )
    }

    /// Reduces side 0 of `work`, and gives each row's diagonal element and the one beside it. It waits.
    fn condense(&mut self, condensation: Condensation, work: View<'_>) -> Result<Vec<[f64; 2]>> {
        let (one, Condensation { order, batch, .. }) = (Complex64::ONE, condensation);
        let band = Matrices::dense(self, work.dtype.real(), [2, order, batch])?;
        self.clear(band.view())?;
        for done in ranges(order, Condensation::BLOCK) {
            let rest = |side| {
                block(
                    work.with(condensation.matrix(side)),
                    done.start..order,
                    done.start..order,
                )
            };
            if done.start > 0 {
                let [p, q] = [0, 1]
                    .map(|side| rows_of(work.with(condensation.panel(side)), done.start..order));
                self.product(Product::new(
                    -one,
                    p,
                    q.transpose().conjugate(),
                    one,
                    rest(0),
                ))?;
            }
            if condensation.spectrum == Spectrum::SingularValues {
                self.copy_matrix(one, rest(0).transpose().conjugate(), rest(1))?;
            }
            // Every step has the same programs.
            if self.control.launches() || done.start == 0 {
                self.run_untuned(&[work.memory, band.view().memory], |info, plan| {
                    condensation.plan(info, done.clone(), plan);
                    Ok(())
                })?;
            }
        }
        Ok(band.read_all(self)?.as_chunks().0.to_vec())
    }
}
