//! Plane rotations: constructing them and applying them.

use super::map::Named;
use crate::family::map::{Operation, plan_givens};
use crate::runtime::{Stream, VecMut, VecRef};
use crate::types::{DType, Error, ErrorKind, Result, Scalar};

/// The flag and the four entries of a modified rotation.
const PARAMETERS: usize = 5;

impl Stream {
    /// (x, y) ← (c·x + s·y, c·y − s·x). For complex vectors it is `csrot` and `zdrot`.
    pub fn rot<T: Scalar>(
        &mut self,
        x: VecMut<'_, T>,
        y: VecMut<'_, T>,
        c: <T::Acc as Scalar>::Real,
        s: <T::Acc as Scalar>::Real,
    ) -> Result<()> {
        let [x, y] = self.check_pair(x.as_column().view, y.as_column().view)?;
        self.map(Operation::Rot, [x, y, y], [c.to_c64(), s.to_c64()])
    }

    /// (x, y) ← (h₁₁·x + h₁₂·y, h₂₁·x + h₂₂·y), for real types.
    ///
    /// `parameters` is [flag, h₁₁, h₂₁, h₁₂, h₂₂], as [`rotmg`](Self::rotmg) leaves it. Flag −1
    /// uses all four; 0 implies h₁₁ = h₂₂ = 1; 1 implies h₁₂ = 1 and h₂₁ = −1; −2 does nothing.
    /// Implied entries are not read.
    pub fn rotm<T: Scalar>(
        &mut self,
        x: VecMut<'_, T>,
        y: VecMut<'_, T>,
        parameters: VecRef<'_, T>,
    ) -> Result<()> {
        require_real("x", T::DTYPE)?;
        let [x, y] = self.check_pair(x.as_column().view, y.as_column().view)?;
        let parameters = parameters.as_column().view;
        check_len(("parameters", parameters), PARAMETERS)?;
        self.check_operands(("x", &x), &[("parameters", &parameters)])?;
        self.check_operands(("y", &y), &[("parameters", &parameters)])?;
        self.map(Operation::Rotm, [x, y, parameters], Default::default())
    }

    /// Finds c and s with c·a + s·b = r and c·b − s̄·a = 0, and sets a ← r. Each has one element.
    ///
    /// A real r has the sign of the larger of a and b, and b becomes Netlib's z: s if |a| > |b|,
    /// otherwise 1/c, or 1 if c = 0. A complex r has the phase of a, and b stays. Nothing overflows
    /// or underflows unless the result does.
    pub fn rotg<T: Scalar>(
        &mut self,
        a: VecMut<'_, T>,
        b: VecMut<'_, T>,
        c: VecMut<'_, T::Real>,
        s: VecMut<'_, T>,
    ) -> Result<()> {
        let [a, b, s] = [a, b, s].map(|scalar| scalar.as_column().view);
        self.givens(
            [("a", a), ("b", b), ("c", c.as_column().view), ("s", s)],
            None,
        )
    }

    /// Finds the `parameters` of the H that clears the second element of (√d₁·x₁, √d₂·y₁), for
    /// real types. H·(x₁, y₁) = (x₁′, 0), and d₁, d₂ and x₁ are updated so that Hᵀ·D′·H = D.
    ///
    /// `parameters` is as for [`rotm`](Self::rotm); the others have one element each.
    pub fn rotmg<T: Scalar>(
        &mut self,
        d1: VecMut<'_, T>,
        d2: VecMut<'_, T>,
        x1: VecMut<'_, T>,
        y1: VecRef<'_, T>,
        parameters: VecMut<'_, T>,
    ) -> Result<()> {
        require_real("d1", T::DTYPE)?;
        let [d1, d2, x1, parameters] = [d1, d2, x1, parameters].map(|v| v.as_column().view);
        let y1 = y1.as_column().view;
        let views = [
            ("d1", d1),
            ("d2", d2),
            ("x1", x1),
            ("y1", y1),
            ("parameters", parameters),
        ];
        self.givens(views, Some("y1"))
    }

    fn givens<const N: usize>(&mut self, views: [Named<'_>; N], input: Option<&str>) -> Result<()> {
        for (place, named) in views.into_iter().enumerate() {
            check_len(named, if place < 4 { 1 } else { PARAMETERS })?;
        }
        for (name, view) in views.iter().filter(|(name, _)| Some(*name) != input) {
            for (other_name, other) in views.iter().filter(|(other, _)| other != name) {
                self.check_operands((name, view), &[(other_name, other)])?;
            }
        }
        self.run_untuned(&views.map(|(_, view)| view.memory), |_, plan| {
            plan_givens(views[0].1.dtype, &views.map(|(_, view)| view.layout), plan);
            Ok(())
        })
    }
}

/// Refuses anything but one vector of `len` elements.
pub(super) fn check_len((name, view): Named<'_>, len: usize) -> Result<()> {
    let cause = match (view.layout.rows, view.layout.batch) {
        (given, 1) if given == len => return Ok(()),
        (given, 1) => format!("it has {given} elements, but must have {len}"),
        (_, batch) => format!("it is a batch of {batch}, but must be one vector"),
    };
    Err(Error::of(ErrorKind::Shape, name, cause))
}

fn require_real(name: &'static str, dtype: DType) -> Result<()> {
    if dtype.is_complex() {
        let cause = "a modified rotation has no meaning for complex numbers";
        return Err(Error::invalid(name, cause));
    }
    Ok(())
}
