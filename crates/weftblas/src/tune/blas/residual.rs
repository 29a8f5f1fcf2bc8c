//! Checking a factorisation, whose result is never exact: its factors times a random vector must
//! give what the matrix does, within LAPACK's bound on the backward error.

use num_complex::Complex64;

use super::arena::{Arena, Data, integer, slot};
use super::trial::buffer_len;
use super::verify::position;
use crate::family::factor::Method;
use crate::routine::call::Call;
use crate::runtime::{MatMut, Stream, View};
use crate::tune::{Failure, FailureKind};
use crate::types::{Error, Layout, Scalar, Triangle};

/// The backward error that passes, in roundings for each row or column of the longer side.
const THRESHOLD: f64 = 8.0;

/// A buffer's elements on the host, and where a view lies in them.
struct Downloaded<T>(Vec<T>, Layout);

impl<T: Scalar> Downloaded<T> {
    fn of(stream: &Stream, view: View<'_>) -> Result<Self, Error> {
        let mut elements = vec![T::from_c64(Complex64::ZERO); buffer_len(&view.layout)];
        (stream.queue).read(view.memory, 0, bytemuck::cast_slice_mut(&mut elements))?;
        Ok(Self(elements, view.layout))
    }

    fn at(&self, member: usize, i: usize, j: usize) -> Complex64 {
        let steps = [i, j, member].into_iter().zip(self.1.axes());
        let index = steps.map(|(step, (_, stride))| step * stride as usize);
        self.0[self.1.offset + index.sum::<usize>()].to_c64()
    }
}

/// Factors small integers as the stream is configured.
pub fn verify<T: Scalar>(
    stream: &mut Stream,
    arena: &mut Arena,
    shape: &Call,
) -> Result<(), Failure> {
    let wrong = |detail: String| {
        Err(Failure::new(
            FailureKind::Wrong,
            format!("{shape}: {detail}"),
        ))
    };
    let (trial, views) = arena.prepare(stream, shape, Data::Integers)?;
    let [a, output] = [0, 1].map(|place| shape.as_factored(views[place].0));
    stream.copy_matrix(Complex64::ONE, a, output)?;
    let matrix = MatMut::<T>::of(output);
    let (pivots, tau) = match shape.method() {
        Method::Cholesky => {
            stream.cholesky(matrix, Triangle::Lower)?;
            (Vec::new(), Vec::new())
        }
        Method::Lu => (stream.lu(matrix)?.pivots().download(stream)?, Vec::new()),
        Method::Qr => {
            let qr = stream.qr(matrix)?;
            (Vec::new(), stream.download(qr.tau())?)
        }
    };
    let (a, factors) = (
        Downloaded::<T>::of(stream, a)?,
        Downloaded::<T>::of(stream, output)?,
    );
    let is_stray = |(index, found): (usize, &T)| {
        position(&trial, index).is_none() && found.to_c64() != integer(T::DTYPE, slot(1, 2), index)
    };
    if factors.0.iter().enumerate().any(is_stray) {
        return wrong("it wrote outside its output".into());
    }

    let Layout {
        rows, cols, batch, ..
    } = output.layout;
    let (steps, mut rng) = (rows.min(cols), fastrand::Rng::with_seed(0));
    let allowed = THRESHOLD * (rows.max(cols) + 8) as f64 * T::DTYPE.format().roundoff();
    for member in 0..batch {
        let x =
            Vec::from_iter((0..cols).map(|_| Complex64::from(if rng.bool() { 1.0 } else { -1.0 })));
        let own = member * steps..(member + 1) * steps;
        let (given, factor) = (|i, j| a.at(member, i, j), |i, j| factors.at(member, i, j));
        let found = match shape.method() {
            Method::Cholesky if (0..cols).any(|j| (0..j).any(|i| factor(i, j) != given(i, j))) => {
                return wrong("it wrote to the other triangle".into());
            }
            Method::Cholesky => times_cholesky(&factor, &x),
            Method::Lu => times_lu(&factor, rows, &pivots[own], &x),
            Method::Qr => times_qr(&factor, rows, &tau[own], &x),
        };
        let element = |i: usize, j: usize| match shape.method() {
            Method::Cholesky if i < j => given(j, i).conj(),
            _ => given(i, j),
        };
        let squares = (0..cols).flat_map(|j| (0..rows).map(move |i| element(i, j).norm_sqr()));
        let right = times(rows, &x, |_| 0..rows, element);
        let error: f64 = found
            .iter()
            .zip(right)
            .map(|(found, right)| (found - right).norm_sqr())
            .sum();
        let error = (error / squares.sum::<f64>()).sqrt();
        if error.is_nan() || error > allowed {
            return wrong(format!(
                "the backward error of member {member} is {error:.1e}, beyond {allowed:.1e}"
            ));
        }
    }
    Ok(())
}

type Elements<'a> = &'a dyn Fn(usize, usize) -> Complex64;

/// A matrix times `x`, where column j has elements in `stored(j)`.
fn times(
    rows: usize,
    x: &[Complex64],
    stored: impl Fn(usize) -> std::ops::Range<usize>,
    element: impl Fn(usize, usize) -> Complex64,
) -> Vec<Complex64> {
    let mut y = vec![Complex64::ZERO; rows];
    for (j, x) in x.iter().enumerate() {
        stored(j).for_each(|i| y[i] += element(i, j) * x);
    }
    y
}

fn times_cholesky(factor: Elements, x: &[Complex64]) -> Vec<Complex64> {
    let order = x.len();
    let y = times(order, x, |j| 0..j + 1, |i, j| factor(j, i).conj());
    times(order, &y, |j| j..order, factor)
}

fn times_lu(factor: Elements, rows: usize, pivots: &[u32], x: &[Complex64]) -> Vec<Complex64> {
    let y = times(pivots.len(), x, |j| 0..pivots.len().min(j + 1), factor);
    // Partial pivoting keeps |re| + |im| of a complex pivot the largest, so no multiplier passes √2.
    let multiplier = |i, j| match factor(i, j) {
        _ if i == j => Complex64::ONE,
        value if value.norm_sqr() > 2.001 => f64::NAN.into(),
        value => value,
    };
    let mut y = times(rows, &y, |j| j..rows, multiplier);
    for (row, &pivot) in pivots.iter().enumerate().rev() {
        y.swap(row, (pivot as usize).min(rows - 1));
    }
    y
}

fn times_qr<T: Scalar>(
    factor: Elements,
    rows: usize,
    tau: &[T],
    x: &[Complex64],
) -> Vec<Complex64> {
    let mut y = times(rows, x, |j| 0..rows.min(j + 1), factor);
    for (j, tau) in tau.iter().enumerate().rev() {
        let v = |i| if i == j { Complex64::ONE } else { factor(i, j) };
        let change = tau.to_c64() * (j..rows).map(|i| v(i).conj() * y[i]).sum::<Complex64>();
        (j..rows).for_each(|i| y[i] -= v(i) * change);
    }
    y
}

#[cfg(test)]
mod tests {
    use super::super::verify::Verifier;
    use super::*;
    use crate::family::{Config, family};
    use crate::runtime::{Device, Force};

    /// Each way of sharing a panel, of packing members into a work-group and of ordering blocks.
    #[test]
    fn every_path_of_the_kernels_passes() {
        let mut stream = Device::open_default().unwrap().stream().unwrap();
        let (mut arena, mut verifier) = (Arena::default(), Verifier::default());
        #[rustfmt::skip]
        let cases: [(&str, &str, &[&str]); 6] = [
            ("cholesky", "cholesky-rows WIDTH=8 BLOCK=32 AHEAD=1 THREADS=16 ROWS=2 PHASE=4",
                &["potrf f32 N 107", "potrf f32 T 45, batch 3, upper", "potrf f32 T 29", "potrf c32 N 7, batch 5"]),
            ("lu", "lu-rows WIDTH=8 BLOCK=32 AHEAD=1 THREADS=32 ROWS=2 PHASE=4",
                &["getrf f32 N 171 107", "getrf f32 T 43 90, batch 2", "getrf c32 N 5 7, batch 9"]),
            ("qr", "qr-columns WIDTH=8 BLOCK=32 AHEAD=1 THREADS=32 ROWS=4",
                &["geqrf f32 N 171 107", "geqrf f32 T 21 45, batch 2", "geqrf c32 N 5 7, batch 9"]),
            ("cholesky", "cpu-cholesky WIDTH=16 BLOCK=32 AHEAD=0", &["potrf f32 T 77", "potrf c32 N 37, batch 3"]),
            ("lu", "cpu-lu WIDTH=16 BLOCK=32 AHEAD=0", &["getrf f32 T 77 50", "getrf c32 N 9 37, batch 3"]),
            ("qr", "cpu-qr WIDTH=16 BLOCK=32 AHEAD=0", &["geqrf f32 T 77 50", "geqrf c32 N 9 37, batch 3"]),
        ];
        for (name, config, calls) in cases {
            let config = Config::parse(family(name).unwrap(), config).unwrap();
            stream.control.force(Some(Force::Config(config)));
            for call in calls {
                let verdict =
                    verifier.verify(&mut stream, &mut arena, &call.parse().unwrap(), false);
                verdict.unwrap_or_else(|failure| panic!("{config}: {failure}"));
            }
        }
    }

    #[test]
    fn the_hosts_products_are_right_and_refuse_a_large_multiplier() {
        let factor = |i: usize, j: usize| Complex64::from([[2.0, 1.0], [0.5, 3.0]][i][j]);
        let x = [1.0, -1.0].map(Complex64::from);
        assert_eq!(
            times_lu(&factor, 2, &[1, 1], &x),
            [-2.5, 1.0].map(Complex64::from)
        );
        assert_eq!(
            times_cholesky(&factor, &x),
            [3.0, -8.25].map(Complex64::from)
        );
        assert!(times_lu(&|i, j| factor(i, j) * 4.0, 2, &[0, 1], &x)[1].is_nan());
    }
}
