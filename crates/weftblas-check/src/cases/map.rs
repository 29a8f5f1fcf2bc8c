//! The element-wise routines of level 1.

use weftblas::{Complex64, Scalar, Stream, VecMut, VecRef};

use super::sweep::{Draw, Setting};
use crate::cases::POISON;
use crate::{Arithmetic, Expected, Failure, Group, Index, Inputs, Layout, Op, Operand};
use crate::{Resident, Scope, Spacing, with_scalar};

/// The extents of a call's vectors, and how they lie.
type Shape = (Index, Spacing);
type Check = fn(&mut Stream, &mut Draw, Shape) -> Result<(), Failure>;

const ROUTINES: [(&str, Check); 7] = [
    ("axpy", axpy),
    ("copy", copy),
    ("scal", scal),
    ("had", had),
    ("swap", swap),
    ("rot", rot),
    ("rotm", rotm),
];

pub fn groups(scope: &Scope) -> Vec<Group> {
    let settings = Setting::forced(scope, "map", "map").into_iter();
    settings.map(|setting| group(scope, setting)).collect()
}

fn group(scope: &Scope, mut setting: Setting) -> Group {
    for (routine, check) in ROUTINES {
        if routine == "rotm" && setting.dtype.is_complex() {
            continue;
        }
        let mut shapes: Vec<_> = (setting.vectors(scope).into_iter())
            .map(|(len, spacing)| ([1, len, 1], spacing))
            .collect();
        shapes.extend([
            ([300, setting.rng.usize(1..70), 1], Spacing::Aligned),
            ([3, setting.rng.usize(1..5000), 1], Spacing::Scattered),
        ]);
        for (extents @ [batch, len, _], spacing) in shapes {
            let details = format!("{spacing} {len} batch {batch}");
            setting.add(routine, details, move |stream, draw| {
                check(stream, draw, (extents, spacing))
            });
        }
    }
    for spacing in [Spacing::Aligned, Spacing::Scattered] {
        setting.add("axpy", format!("{spacing} listed"), move |stream, draw| {
            axpy_listed(stream, draw, spacing)
        });
    }
    setting.add("had", "zero factors", zero_factors);
    setting.add("copy", "every bit", copy_bits);
    setting.cases
}

/// `p·x + q·y`.
fn combination(draw: &Draw, p: Complex64, x: Complex64, q: Complex64, y: Complex64) -> Expected {
    Arithmetic::new(draw.dtype, Inputs::Any).dot([(p, x), (q, y)])
}

fn axpy(stream: &mut Stream, draw: &mut Draw, (extents, spacing): Shape) -> Result<(), Failure> {
    let shared = draw.rng.u8(..4) == 0;
    let x = draw.input(
        [if shared { 1 } else { extents[0] }, extents[1], 1],
        spacing,
    );
    let (y, alpha, on_device) = (
        draw.output(extents, spacing),
        draw.factor(),
        x.upload(stream)?,
    );
    y.check_call(
        stream,
        |stream, y| with_scalar!(draw.dtype, T => stream.axpy::<T>(Scalar::from_c64(alpha), on_device.vector()?, y.vector_mut()?)),
        |at| combination(draw, alpha, x.broadcast(at), Complex64::ONE, y.get(at)),
    )
}

fn axpy_listed(stream: &mut Stream, draw: &mut Draw, spacing: Spacing) -> Result<(), Failure> {
    let extents @ [batch, len, _] = [37, draw.rng.usize(1..700), 1];
    let (layout, y) = (
        draw.layout(extents, spacing, false),
        draw.output(extents, spacing),
    );
    let mut alphas: Vec<_> = (0..batch).map(|_| draw.factor()).collect();
    // Member i adds x's member sources[i] to y's member batch - 1 - i.
    let mut sources: Vec<_> = (0..batch).map(|_| draw.rng.usize(1..batch)).collect();
    (alphas[5], sources[5]) = (Complex64::ZERO, 0);
    let x = Operand::input(draw.dtype, layout, |[member, ..]| match member {
        0 => POISON,
        _ => draw.factor(),
    });
    let on_device = x.upload(stream)?;

    // The view is the member that lies lowest, since offsets only move it up.
    let lowest = |layout: &Layout| {
        layout
            .position([0; 3])
            .min(layout.position([batch - 1, 0, 0]))
    };
    let offset = |layout: &Layout, member| layout.position([member, 0, 0]) - lowest(layout);
    let x_offsets: Vec<_> = sources
        .iter()
        .map(|&member| offset(&layout, member))
        .collect();
    let y_offsets: Vec<_> = (0..batch)
        .rev()
        .map(|member| offset(&y.layout, member))
        .collect();
    y.check_call(
        stream,
        |stream, y| {
            with_scalar!(draw.dtype, T => {
                let alphas: Vec<_> = alphas.iter().map(|&alpha| Scalar::from_c64(alpha)).collect();
                let x = VecRef::new(on_device.buffer::<T>(), lowest(&layout), len, layout.strides[1])?;
                let y = VecMut::new(y.buffer(), lowest(&y.layout), len, y.layout.strides[1])?;
                stream.axpy_listed(&alphas, x, &x_offsets, y, &y_offsets)
            })
        },
        |at @ [member, i, _]| match batch - 1 - member {
            5 => Expected::exact(y.get(at)),
            entry => combination(draw, alphas[entry], x.get([sources[entry], i, 0]), Complex64::ONE, y.get(at)),
        },
    )
}

fn call_copy(stream: &mut Stream, x: &Resident, y: &Resident) -> weftblas::Result<()> {
    with_scalar!(x.dtype(), T => stream.copy::<T>(x.vector()?, y.vector_mut()?))
}

fn copy(stream: &mut Stream, draw: &mut Draw, (extents, spacing): Shape) -> Result<(), Failure> {
    let (x, y) = (draw.input(extents, spacing), draw.output(extents, spacing));
    let on_device = x.upload(stream)?;
    let call = |stream: &mut Stream, y: &Resident| call_copy(stream, &on_device, y);
    y.check_call(stream, call, |at| Expected::exact(x.get(at)))
}

/// Signalling NaNs and subnormal numbers survive a copy.
fn copy_bits(stream: &mut Stream, draw: &mut Draw) -> Result<(), Failure> {
    let layout = Layout::packed([1, 5003, 1], Op::N);
    let mut bits = crate::Array::zeros(draw.dtype, layout.buffer_len);
    draw.rng.fill(bits.bytes_mut());
    let x = Resident::upload(stream, draw.dtype, layout, bits.bytes())?;
    let y = Resident::zeros(stream, draw.dtype, layout)?;
    call_copy(stream, &x, &y)?;
    match y.download(stream)?.bytes() == bits.bytes() {
        true => Ok(()),
        false => Err(Failure::Wrong("the copy has other bits".into())),
    }
}

fn scal(stream: &mut Stream, draw: &mut Draw, (extents, spacing): Shape) -> Result<(), Failure> {
    let (x, mut alpha) = (draw.output(extents, spacing), draw.factor());
    alpha.im *= f64::from(draw.rng.u8(..2));
    x.check_call(
        stream,
        |stream, x| with_scalar!(draw.dtype, T => stream.scal::<T>(Scalar::from_c64(alpha), x.vector_mut()?)),
        |at| Arithmetic::new(draw.dtype, Inputs::Any).dot([(alpha, x.get(at))]),
    )
}

fn check_had(
    stream: &mut Stream,
    [alpha, beta]: [Complex64; 2],
    [x, y, z]: [&Operand; 3],
) -> Result<(), Failure> {
    let (dtype, on_device) = (z.array.dtype(), [x.upload(stream)?, y.upload(stream)?]);
    let arithmetic = Arithmetic::new(dtype, Inputs::Any);
    z.check_call(
        stream,
        |stream, z| {
            with_scalar!(dtype, T => {
                let [alpha, beta] = [alpha, beta].map(Scalar::from_c64);
                stream.had::<T>(alpha, on_device[0].vector()?, on_device[1].vector()?, beta, z.vector_mut()?)
            })
        },
        |at| arithmetic.update(alpha, || arithmetic.dot([(x.get(at), y.get(at))]), beta, || z.get(at)),
    )
}

fn had(stream: &mut Stream, draw: &mut Draw, (extents, spacing): Shape) -> Result<(), Failure> {
    let [x, y] = [(); 2].map(|()| draw.input(extents, spacing));
    let z = draw.output(extents, spacing);
    check_had(stream, [draw.factor(), draw.factor()], [&x, &y, &z])
}

/// What a zero factor leaves unread may hold NaN.
fn zero_factors(stream: &mut Stream, draw: &mut Draw) -> Result<(), Failure> {
    let (dtype, zero, factor) = (draw.dtype, Complex64::ZERO, draw.factor());
    let numbers = draw.output([1, 1029, 1], Spacing::Aligned);
    let unread = Operand::output(dtype, numbers.layout, |_| POISON);
    check_had(stream, [factor, zero], [&numbers, &numbers, &unread])?;
    check_had(stream, [zero, factor], [&unread, &unread, &numbers])?;
    check_had(stream, [zero, zero], [&unread; 3])?;
    let x = unread.upload(stream)?;
    numbers.check_call(
        stream,
        |stream, y| with_scalar!(dtype, T => stream.axpy::<T>(Scalar::from_c64(zero), x.vector()?, y.vector_mut()?)),
        |at| Expected::exact(numbers.get(at)),
    )
}

/// Checks a call that multiplies each pair (x, y) by the matrix `h`.
fn check_pair(
    stream: &mut Stream,
    draw: &mut Draw,
    (extents, spacing): Shape,
    h: [[f64; 2]; 2],
    call: impl FnOnce(&mut Stream, &Resident, &Resident) -> weftblas::Result<()>,
) -> Result<(), Failure> {
    let pair @ [x, y] = &[(); 2].map(|()| draw.output(extents, spacing));
    let on_device = [x.upload(stream)?, y.upload(stream)?];
    call(stream, &on_device[0], &on_device[1])?;
    for ((operand, after), [p, q]) in pair.iter().zip(on_device).zip(h) {
        let expected = |at| combination(draw, p.into(), x.get(at), q.into(), y.get(at));
        operand.verify(after.download(stream)?, expected)?;
    }
    Ok(())
}

fn swap(stream: &mut Stream, draw: &mut Draw, shape: Shape) -> Result<(), Failure> {
    check_pair(
        stream,
        draw,
        shape,
        [[0.0, 1.0], [1.0, 0.0]],
        |stream, x, y| with_scalar!(x.dtype(), T => stream.swap::<T>(x.vector_mut()?, y.vector_mut()?)),
    )
}

fn rot(stream: &mut Stream, draw: &mut Draw, shape: Shape) -> Result<(), Failure> {
    let [c, s] = [(); 2].map(|()| draw.factor().re);
    check_pair(stream, draw, shape, [[c, s], [-s, c]], |stream, x, y| {
        with_scalar!(x.dtype(), T => {
            let [c, s] = [c, s].map(|value| Scalar::from_c64(value.into()));
            stream.rot::<T>(x.vector_mut()?, y.vector_mut()?, c, s)
        })
    })
}

/// H, row by row, from `rotm`'s parameters.
pub(super) fn modified_rotation([flag, h11, h21, h12, h22]: [f64; 5]) -> [[f64; 2]; 2] {
    match flag as i8 {
        -1 => [[h11, h12], [h21, h22]],
        0 => [[1.0, h12], [h21, 1.0]],
        1 => [[h11, 1.0], [-1.0, h22]],
        _ => [[1.0, 0.0], [0.0, 1.0]],
    }
}

fn rotm(stream: &mut Stream, draw: &mut Draw, shape: Shape) -> Result<(), Failure> {
    let unread = f64::NAN;
    for parameters in [
        [-1.0, 0.5, -0.75, 1.25, 2.0],
        [0.0, unread, -0.75, 1.25, unread],
        [1.0, 0.5, unread, unread, 2.0],
        [-2.0, unread, unread, unread, unread],
    ] {
        let on_device = draw
            .holding(draw.dtype, &parameters.map(Complex64::from))
            .upload(stream)?;
        check_pair(
            stream,
            draw,
            shape,
            modified_rotation(parameters),
            |stream, x, y| with_scalar!(x.dtype(), T => stream.rotm::<T>(x.vector_mut()?, y.vector_mut()?, on_device.vector()?)),
        )?;
    }
    Ok(())
}
