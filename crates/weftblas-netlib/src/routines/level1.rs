//! Vectors and rotations.

use bytemuck::Zeroable;
use weftblas::{Result, Stream};

use super::Symmetry;
use crate::argument::Element;
use crate::failure::Outcome;
use crate::operand::Array;
use crate::stage::{self, Staged, input, output, updated};

/// Calls `step` on the whole vectors, unless one of the `written` has a step of zero: then each
/// element's result feeds the next, as in Netlib's loops.
fn in_sequence<T: Element>(
    [x, y]: [Array<T>; 2],
    written: &[Array<T>],
    step: impl Fn(Array<T>, Array<T>) -> Outcome,
) -> Outcome {
    if x.rows == 0 || written.iter().any(Array::repeats) {
        return (0..x.rows).try_for_each(|i| step(x.element(i), y.element(i)));
    }
    step(x, y)
}

pub fn swap<T: Element>(vectors: [Array<T>; 2]) -> Outcome {
    in_sequence(vectors, &vectors, |x, y| {
        stage::run([x, y].map(updated), |stream, [x, y]| {
            stream.swap(x.vector()?, y.vector()?)
        })
    })
}

pub fn copy<T: Element>(vectors: [Array<T>; 2]) -> Outcome {
    in_sequence(vectors, &vectors[1..], |x, y| {
        stage::run([input(x), output(y)], |stream, [x, y]| {
            stream.copy(x.vector()?, y.vector()?)
        })
    })
}

pub fn axpy<T: Element>(alpha: T, vectors: [Array<T>; 2]) -> Outcome {
    if alpha.is(0.0) {
        return Ok(());
    }
    in_sequence(vectors, &vectors[1..], |x, y| {
        stage::run([input(x), updated(y)], |stream, [x, y]| {
            stream.axpy(alpha, x.vector()?, y.vector()?)
        })
    })
}

pub fn scal<T: Element>(alpha: T, x: Array<T>) -> Outcome {
    if x.rows == 0 {
        return Ok(());
    }
    stage::run([updated(x)], |stream, [x]| stream.scal(alpha, x.vector()?))
}

pub fn rot<T: Element>(vectors: [Array<T>; 2], c: T::Real, s: T::Real) -> Outcome {
    in_sequence(vectors, &vectors, |x, y| {
        stage::run([x, y].map(updated), |stream, [x, y]| {
            stream.rot(x.vector()?, y.vector()?, c, s)
        })
    })
}

pub fn rotm<T: Element>(vectors: [Array<T>; 2], parameters: Array<T>) -> Outcome {
    in_sequence(vectors, &vectors, |x, y| {
        stage::run(
            [input(parameters), updated(x), updated(y)],
            |stream, [parameters, x, y]| {
                stream.rotm(x.vector()?, y.vector()?, parameters.vector()?)
            },
        )
    })
}

/// Returns the cosine, which is real whatever the others are.
pub fn rotg<T: Element>([a, b, s]: [Array<T>; 3]) -> Outcome<T::Real> {
    // A complex b may be a constant.
    let b = if T::DTYPE.is_complex() {
        input(b)
    } else {
        updated(b)
    };
    stage::run([b, updated(a), output(s)], |stream, [b, a, s]| {
        let c = stream.zeros(1)?;
        stream.rotg(a.vector()?, b.vector()?, c.vector_mut(), s.vector()?)?;
        Ok(stream.download(&c)?[0])
    })
}

pub fn rotmg<T: Element>([d1, d2, x1, y1]: [Array<T>; 4], parameters: Array<T>) -> Outcome {
    let operands = [
        input(y1),
        updated(d1),
        updated(d2),
        updated(x1),
        updated(parameters),
    ];
    stage::run(operands, |stream, [y1, d1, d2, x1, parameters]| {
        stream.rotmg(
            d1.vector()?,
            d2.vector()?,
            x1.vector()?,
            y1.vector()?,
            parameters.vector()?,
        )
    })
}

fn reduce<T: Element, R, const N: usize>(
    vectors: [Array<T>; N],
    of_nothing: R,
    routine: impl FnOnce(&mut Stream, [Staged<'_, T>; N]) -> Result<R>,
) -> Outcome<R> {
    match vectors[0].rows {
        0 => Ok(of_nothing),
        _ => stage::run(vectors.map(input), routine),
    }
}

pub fn dot<T: Element>(symmetry: Symmetry, vectors: [Array<T>; 2]) -> Outcome<T> {
    reduce(vectors, T::zeroed(), |stream, [x, y]| {
        stream.dot(symmetry.of(x.vector()?), y.vector()?).fetch()
    })
}

pub fn dsdot(vectors: [Array<f32>; 2]) -> Outcome<f64> {
    reduce(vectors, 0.0, |stream, [x, y]| {
        stream.dsdot(x.vector()?, y.vector()?).fetch()
    })
}

pub fn sdsdot(addend: f32, vectors: [Array<f32>; 2]) -> Outcome<f32> {
    reduce(vectors, addend, |stream, [x, y]| {
        stream.sdsdot(addend, x.vector()?, y.vector()?).fetch()
    })
}

pub fn nrm2<T: Element>(x: [Array<T>; 1]) -> Outcome<T::Real> {
    reduce(x, Zeroable::zeroed(), |stream, [x]| {
        stream.nrm2(x.vector()?).fetch()
    })
}

pub fn asum<T: Element>(x: Array<T>) -> Outcome<T::Real> {
    reduce([x], Zeroable::zeroed(), |stream, [x]| {
        stream.asum(x.vector()?).fetch()
    })
}

/// Counts from 0.
pub fn amax<T: Element>(x: Array<T>) -> Outcome<Option<usize>> {
    reduce([x], None, |stream, [x]| stream.amax(x.vector()?).fetch())
}
