//! Constructing rotations, over each type's whole range.

use weftblas::{Complex64, DType, Stream};

use super::map::modified_rotation;
use super::sweep::{Draw, Setting, range};
use crate::cases::POISON;
use crate::{
    Arithmetic, Expected, Failure, Group, Inputs, Operand, Resident, Scope, round, with_scalar,
};

/// OpenCL allows a division 2.5 units in the last place, a root 3 and `hypot` 4; a result has a few.
const ROUNDINGS: f64 = 20.0;

pub fn groups(scope: &Scope) -> Vec<Group> {
    let settings = Setting::unforced(scope, "rotg").into_iter();
    settings.map(group).collect()
}

fn group(mut setting: Setting) -> Group {
    let [tiny, huge] = range(setting.dtype).map(|end| end.powf(0.9));
    for sizes in [
        [1.0, 1.0],
        [0.1, 1.0],
        [1.0, 0.1],
        [0.0, 1.0],
        [1.0, 0.0],
        [0.0, 0.0],
        [huge, huge],
        [tiny, tiny],
        [huge, 1.0],
    ] {
        let details = format!("{:.0e} {:.0e}", sizes[0], sizes[1]);
        setting.add("rotg", details, move |stream, draw| {
            rotg(stream, draw, sizes)
        });
    }
    let mut modified = vec![
        ([2.0, 3.0, 4.0, 1.0], 0.0),
        ([2.0, 3.0, 1.0, -4.0], 1.0),
        ([2.0, -0.5, 4.0, 1.0], 0.0),
        ([2.0, 3.0, 1.0, 0.0], -2.0),
        ([-1.0, 3.0, 1.0, 2.0], -1.0),
        ([1.0, -3.0, 1.0, 2.0], -1.0),
    ];
    if setting.dtype != DType::F16 {
        modified.extend([
            ([4e20, 2e-18, 1e-5, 10.0], -1.0),
            ([2e-18, 4e10, 1e-5, 10.0], -1.0),
        ]);
    }
    for (values, flag) in modified {
        if !setting.dtype.is_complex() {
            setting.add("rotmg", format!("{values:?}"), move |stream, draw| {
                rotmg(stream, draw, values, flag)
            });
        }
    }
    setting.cases
}

fn upload<const N: usize>(
    stream: &Stream,
    operands: &[Operand; N],
) -> weftblas::Result<Vec<Resident>> {
    operands
        .iter()
        .map(|operand| operand.upload(stream))
        .collect()
}

/// `value`, where each step rounds relative to `size`.
fn near(dtype: DType, value: Complex64, size: f64) -> Expected {
    let error = ROUNDINGS * Arithmetic::new(dtype, Inputs::Any).epsilon * size;
    Expected { value, error }
}

fn rotg(stream: &mut Stream, draw: &mut Draw, sizes: [f64; 2]) -> Result<(), Failure> {
    let dtype = draw.dtype;
    let [a, b] = sizes.map(|size| round(dtype, draw.factor() * size));
    let (size, one) = (a.norm().hypot(b.norm()), Complex64::ONE);
    let a_leads = a.norm() > b.norm();
    let leader = if dtype.is_complex() || a_leads { a } else { b };
    let phase = if leader.norm() == 0.0 {
        one
    } else {
        leader / leader.norm()
    };
    let (r, c, s) = match b.norm() {
        0.0 => (a, one, Complex64::ZERO),
        _ => (
            phase * size,
            a / size * phase.conj(),
            phase * (b / size).conj(),
        ),
    };
    let z = match () {
        _ if dtype.is_complex() || b.norm() == 0.0 => b,
        _ if a_leads => s,
        _ if c.re == 0.0 => one,
        _ => one / c.re,
    };
    let operands = [
        (dtype, a),
        (dtype, b),
        (dtype.real(), POISON),
        (dtype, POISON),
    ]
    .map(|(dtype, value)| draw.holding(dtype, &[value]));
    let on_device = upload(stream, &operands)?;
    with_scalar!(dtype, T => {
        let [a, b, s] = [0, 1, 3].map(|index| on_device[index].vector_mut::<T>());
        stream.rotg(a?, b?, on_device[2].vector_mut()?, s?)?
    });
    for ((operand, after), value) in operands.iter().zip(on_device).zip([r, z, c, s]) {
        operand.verify(after.download(stream)?, |_| {
            near(dtype, value, value.norm())
        })?;
    }
    Ok(())
}

/// Checks the flag, and what defines H: H·(x, y) = (x′, 0) and Hᵀ·D′·H = D.
fn rotmg(stream: &mut Stream, draw: &mut Draw, values: [f64; 4], flag: f64) -> Result<(), Failure> {
    let dtype = draw.dtype;
    let [d1, d2, x, y] = values.map(|value| round(dtype, value.into()).re);
    let operands = [
        &[d1.into()][..],
        &[d2.into()],
        &[x.into()],
        &[y.into()],
        &[POISON; 5],
    ]
    .map(|values| draw.holding(dtype, values));
    let on_device = upload(stream, &operands)?;
    with_scalar!(dtype, T => {
        let [d1, d2, x, parameters] = [0, 1, 2, 4].map(|index| on_device[index].vector_mut::<T>());
        stream.rotmg(d1?, d2?, x?, on_device[3].vector()?, parameters?)?
    });
    let mut results = Vec::new();
    for resident in &on_device {
        let (array, layout) = (resident.download(stream)?, resident.layout);
        results.extend(layout.indices().map(|at| array.get(layout.position(at)).re));
    }
    let (e1, e2, length) = (results[0], results[1], results[2]);
    let h @ [top, bottom] = modified_rotation(std::array::from_fn(|index| results[4 + index]));
    let vanishes = |terms: [f64; 3]| {
        let size = terms.iter().map(|term| term.abs()).sum();
        // Each term has up to three stored factors.
        let bound = near(dtype, Complex64::from(size), size).stored(dtype).error;
        terms.iter().sum::<f64>().abs() <= 3.0 * bound
    };
    let keeps = |i: usize, j: usize, weight: f64| {
        vanishes([e1 * top[i] * top[j], e2 * bottom[i] * bottom[j], -weight])
    };
    let right = if d1 < 0.0 || d1 * x * x + d2 * y * y < 0.0 {
        [e1, e2, length] == [0.0; 3] && h == [[0.0; 2]; 2]
    } else {
        let balanced = |weight: f64| (-24.0..=24.0).contains(&weight.abs().log2());
        vanishes([top[0] * x, top[1] * y, -length])
            && vanishes([bottom[0] * x, bottom[1] * y, 0.0])
            && keeps(0, 0, d1)
            && keeps(0, 1, 0.0)
            && keeps(1, 1, d2)
            && balanced(e1)
            && balanced(e2)
    };
    match right && results[3..5] == [y, flag] {
        true => Ok(()),
        false => Err(Failure::Wrong(format!(
            "d1, d2, x1, y1 and the parameters became {results:?}"
        ))),
    }
}
