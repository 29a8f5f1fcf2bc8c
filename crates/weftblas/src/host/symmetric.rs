//! Products with a symmetric or Hermitian operand. Staging mirrors the stored triangle, and
//! writes back only that of an output, so the device runs plain products.

use num_complex::Complex64;

use super::gemm::{Sum, Term};
use super::region::Region;
use super::{Host, HostMut, HostRef, HostSymmetric};
use crate::runtime::Write;
use crate::types::{Error, ErrorKind, Result, Scalar, Structure};

impl Host {
    /// C ← α·A·B + β·C, where A is symmetric or Hermitian. For B·A, transpose all three.
    #[doc(alias = "hemm")]
    pub fn symm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostSymmetric<'_, T>,
        b: HostRef<'_, T>,
        beta: T::Acc,
        c: HostMut<'_, T>,
    ) -> Result<()> {
        self.begin("c", T::DTYPE)?;
        let terms = [Term::new(alpha.to_c64(), a.region, b.region)];
        self.sum(&Sum::new(&terms, beta.to_c64(), c.region))
    }

    /// C ← α·A·Aᵀ + β·C; for a Hermitian C, α·A·Aᴴ + β·C with real α and β.
    #[doc(alias = "herk")]
    pub fn syrk<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostRef<'_, T>,
        beta: T::Acc,
        c: HostSymmetric<'_, T, Write>,
    ) -> Result<()> {
        self.begin("c", T::DTYPE)?;
        let (alpha, beta, a, c) = (alpha.to_c64(), beta.to_c64(), a.region, c.region);
        check_update(a, c, &[("alpha", alpha), ("beta", beta)])?;
        self.sum(&Sum::new(&[Term::new(alpha, a, reflect(a, c))], beta, c))
    }

    /// C ← α·A·Bᵀ + α·B·Aᵀ + β·C; for a Hermitian C, α·A·Bᴴ + ᾱ·B·Aᴴ + β·C with real β.
    #[doc(alias = "her2k")]
    pub fn syr2k<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostRef<'_, T>,
        b: HostRef<'_, T>,
        beta: T::Acc,
        c: HostSymmetric<'_, T, Write>,
    ) -> Result<()> {
        self.begin("c", T::DTYPE)?;
        let (alpha, beta, a, b, c) = (alpha.to_c64(), beta.to_c64(), a.region, b.region, c.region);
        check_update(a, c, &[("beta", beta)])?;
        if a.extents() != b.extents() {
            let ([n, k], [rows, cols]) = (a.extents(), b.extents());
            let cause = format!("it is {rows}x{cols}, but `a` is {n}x{k}");
            return Err(Error::of(ErrorKind::Shape, "b", cause));
        }
        let second = if is_hermitian(c) { alpha.conj() } else { alpha };
        let terms = [
            Term::new(alpha, a, reflect(b, c)),
            Term::new(second, b, reflect(a, c)),
        ];
        self.sum(&Sum::new(&terms, beta, c))
    }
}

fn is_hermitian(c: Region<'_>) -> bool {
    c.half()
        .is_some_and(|half| half.structure == Structure::Hermitian)
}

/// The transpose, or the adjoint if `c` is Hermitian.
fn reflect<'a>(factor: Region<'a>, c: Region<'_>) -> Region<'a> {
    match is_hermitian(c) {
        true => factor.transpose().conjugated(),
        false => factor.transpose(),
    }
}

fn check_update(a: Region<'_>, c: Region<'_>, real: &[(&'static str, Complex64)]) -> Result<()> {
    let ([rows, _], [order, _]) = (a.extents(), c.extents());
    if rows != order {
        let cause = format!("it has {rows} rows, but `c` is {order}x{order}");
        return Err(Error::of(ErrorKind::Shape, "a", cause));
    }
    match real.iter().find(|(_, factor)| factor.im != 0.0) {
        Some((name, factor)) if is_hermitian(c) => {
            let cause = format!("it is {factor}, but must be real because `c` is Hermitian");
            Err(Error::invalid(name, cause))
        }
        _ => Ok(()),
    }
}
