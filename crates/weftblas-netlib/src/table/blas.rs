//! The routines of BLAS.

use weftblas::{Complex32, Complex64, Triangle};

use crate::argument::{Diag, Int, Op, Side};
use crate::export::export;
use crate::operand::{Array, Matrix, StoredTriangle};
use crate::routines::Symmetry::{Hermitian, Symmetric};
use crate::routines::Use::{Multiply, Solve};
use crate::routines::{level1, level2, level3};

/// The vectors of level 1, which has no illegal arguments.
macro_rules! vectors {
    ($n:ident; $($x:ident $inc:ident),*) => { [$(Array::vector($n.or_zero(), $x, $inc)),*] };
}

/// The vector of a routine that does nothing unless its step is positive.
macro_rules! ascending {
    ($n:ident; $x:ident $inc:ident) => {
        Array::vector(if $inc.value > 0 { $n.or_zero() } else { 0 }, $x, $inc)
    };
}

/// The vectors of level 2.
macro_rules! checked {
    ($($len:expr, $x:ident $inc:ident);*) => { [$(Array::vector($len, $x, $inc.nonzero()?)),*] };
}

export!("swap" for all, (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) {
    level1::swap(vectors!(n; x incx, y incy))
});
export!("copy" for all, (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) {
    level1::copy(vectors!(n; x incx, y incy))
});
export!("axpy" for all, (n: Int, alpha: T, x: *mut T, incx: Int, y: *mut T, incy: Int) {
    level1::axpy(alpha, vectors!(n; x incx, y incy))
});
export!("scal" for all, (n: Int, alpha: T, x: *mut T, incx: Int) {
    level1::scal(alpha, ascending!(n; x incx))
});
export!("scal" for ["cs" Complex32, "zd" Complex64], (n: Int, alpha: R, x: *mut T, incx: Int) {
    level1::scal(T::from(alpha), ascending!(n; x incx))
});

export!("rot" for ["s" f32, "d" f64, "cs" Complex32, "zd" Complex64],
    (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int, c: R, s: R) {
    level1::rot(vectors!(n; x incx, y incy), c, s)
});
export!("rotm" for real, (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int, param: *mut T) {
    level1::rotm(vectors!(n; x incx, y incy), Array::run(5, param))
});
export!("rotg" for all, (a: *mut T, b: *mut T, c: *mut R, s: *mut T) {
    level1::rotg([a, b, s].map(|scalar| Array::run(1, scalar))).map(|cosine| c.write_unaligned(cosine))
});
export!("rotmg" for real, (d1: *mut T, d2: *mut T, x1: *mut T, y1: T, param: *mut T) {
    let mut y1 = y1;
    level1::rotmg([d1, d2, x1, &raw mut y1].map(|scalar| Array::run(1, scalar)), Array::run(5, param))
});

export!("dot" for real, (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) -> T {
    level1::dot(Symmetric, vectors!(n; x incx, y incy))
});
export!("dot" for ["ds" f32], (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) -> f64 {
    level1::dsdot(vectors!(n; x incx, y incy))
});
export!("dot" for ["sds" f32], (n: Int, sb: T, x: *mut T, incx: Int, y: *mut T, incy: Int) -> T {
    level1::sdsdot(sb, vectors!(n; x incx, y incy))
});

macro_rules! complex_dots {
    ($($stem:literal $sub:literal $symmetry:ident),*) => {$(
        export!(fortran $stem for complex,
            (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) -> T {
            level1::dot($symmetry, vectors!(n; x incx, y incy))
        });
        export!(cblas $sub for complex, (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int, dot: *mut T) {
            level1::dot($symmetry, vectors!(n; x incx, y incy)).map(|sum| dot.write_unaligned(sum))
        });
    )*};
}
complex_dots!("dotu" "dotu_sub" Symmetric, "dotc" "dotc_sub" Hermitian);

export!("nrm2" for ["s" f32, "d" f64, "sc" Complex32, "dz" Complex64], (n: Int, x: *mut T, incx: Int) -> R {
    level1::nrm2(vectors!(n; x incx))
});
export!("asum" for ["s" f32, "d" f64, "sc" Complex32, "dz" Complex64], (n: Int, x: *mut T, incx: Int) -> R {
    level1::asum(ascending!(n; x incx))
});
export!(fortran "amax" for ["is" f32, "id" f64, "ic" Complex32, "iz" Complex64],
    (n: Int, x: *mut T, incx: Int) -> usize {
    Ok(level1::amax(ascending!(n; x incx))?.map_or(0, |index| index + 1))
});
export!(cblas "amax" for ["is" f32, "id" f64, "ic" Complex32, "iz" Complex64],
    (n: Int, x: *mut T, incx: Int) -> usize {
    Ok(level1::amax(ascending!(n; x incx))?.unwrap_or(0))
});

export!("gemv" for all, layout (trans: Op, m: Int, n: Int, alpha: T, a: *mut T, lda: Int,
    x: *mut T, incx: Int, beta: T, y: *mut T, incy: Int) {
    let a = Matrix::dense(layout, [m.count()?, n.count()?], a, lda)?;
    let [rows, cols] = trans.extents(a.extents);
    level2::gemv(alpha, trans, a, beta, checked!(cols, x incx; rows, y incy))
});
export!("gbmv" for all, layout (trans: Op, m: Int, n: Int, kl: Int, ku: Int, alpha: T, a: *mut T, lda: Int,
    x: *mut T, incx: Int, beta: T, y: *mut T, incy: Int) {
    let a = Matrix::banded(layout, [m.count()?, n.count()?], [kl.count()?, ku.count()?], a, lda)?;
    let [rows, cols] = trans.extents(a.extents);
    level2::gemv(alpha, trans, a, beta, checked!(cols, x incx; rows, y incy))
});

macro_rules! rank_one {
    ($($stem:literal for $types:ident $symmetry:ident),*) => {$(
        export!($stem for $types, layout (m: Int, n: Int, alpha: T, x: *mut T, incx: Int, y: *mut T, incy: Int,
            a: *mut T, lda: Int) {
            let [m, n] = [m.count()?, n.count()?];
            let vectors = checked!(m, x incx; n, y incy);
            level2::ger($symmetry, alpha, vectors, Matrix::dense(layout, [m, n], a, lda)?)
        });
    )*};
}
rank_one!("ger" for real Symmetric, "geru" for complex Symmetric, "gerc" for complex Hermitian);

/// Level 2's symmetric routines for real types, and its Hermitian ones for complex types.
macro_rules! self_adjoint {
    ($types:ident: $symv:literal $sbmv:literal $spmv:literal $syr:literal $spr:literal $syr2:literal $spr2:literal) => {
        export!($symv for $types, layout (uplo: Triangle, n: Int, alpha: T, a: *mut T, lda: Int,
            x: *mut T, incx: Int, beta: T, y: *mut T, incy: Int) {
            let a = StoredTriangle::dense(layout, uplo, n, a, lda)?;
            level2::hemv(alpha, a, beta, checked!(a.order, x incx; a.order, y incy))
        });
        export!($sbmv for $types, layout (uplo: Triangle, n: Int, k: Int, alpha: T, a: *mut T, lda: Int,
            x: *mut T, incx: Int, beta: T, y: *mut T, incy: Int) {
            let a = StoredTriangle::banded(layout, uplo, [n, k], a, lda)?;
            level2::hemv(alpha, a, beta, checked!(a.order, x incx; a.order, y incy))
        });
        export!($spmv for $types, layout (uplo: Triangle, n: Int, alpha: T, ap: *mut T,
            x: *mut T, incx: Int, beta: T, y: *mut T, incy: Int) {
            let a = StoredTriangle::packed(layout, uplo, n, ap)?;
            level2::hemv(alpha, a, beta, checked!(a.order, x incx; a.order, y incy))
        });
        export!($syr for $types, layout (uplo: Triangle, n: Int, alpha: R, x: *mut T, incx: Int, a: *mut T, lda: Int) {
            level2::her(alpha, checked!(n.count()?, x incx), StoredTriangle::dense(layout, uplo, n, a, lda)?)
        });
        export!($spr for $types, layout (uplo: Triangle, n: Int, alpha: R, x: *mut T, incx: Int, ap: *mut T) {
            level2::her(alpha, checked!(n.count()?, x incx), StoredTriangle::packed(layout, uplo, n, ap)?)
        });
        export!($syr2 for $types, layout (uplo: Triangle, n: Int, alpha: T, x: *mut T, incx: Int,
            y: *mut T, incy: Int, a: *mut T, lda: Int) {
            let vectors = checked!(n.count()?, x incx; n.count()?, y incy);
            level2::her2(alpha, vectors, StoredTriangle::dense(layout, uplo, n, a, lda)?)
        });
        export!($spr2 for $types, layout (uplo: Triangle, n: Int, alpha: T, x: *mut T, incx: Int,
            y: *mut T, incy: Int, ap: *mut T) {
            let vectors = checked!(n.count()?, x incx; n.count()?, y incy);
            level2::her2(alpha, vectors, StoredTriangle::packed(layout, uplo, n, ap)?)
        });
    };
}
self_adjoint!(real: "symv" "sbmv" "spmv" "syr" "spr" "syr2" "spr2");
self_adjoint!(complex: "hemv" "hbmv" "hpmv" "her" "hpr" "her2" "hpr2");

/// The products with a triangular matrix, or the solves.
macro_rules! triangular {
    ($use:ident: $trmv:literal $tbmv:literal $tpmv:literal $trmm:literal) => {
        export!($trmv for all, layout (uplo: Triangle, trans: Op, diag: Diag, n: Int, a: *mut T, lda: Int,
            x: *mut T, incx: Int) {
            let a = StoredTriangle::dense(layout, uplo, n, a, lda)?;
            level2::triangular($use, trans, diag, a, checked!(a.order, x incx))
        });
        export!($tbmv for all, layout (uplo: Triangle, trans: Op, diag: Diag, n: Int, k: Int, a: *mut T, lda: Int,
            x: *mut T, incx: Int) {
            let a = StoredTriangle::banded(layout, uplo, [n, k], a, lda)?;
            level2::triangular($use, trans, diag, a, checked!(a.order, x incx))
        });
        export!($tpmv for all, layout (uplo: Triangle, trans: Op, diag: Diag, n: Int, ap: *mut T,
            x: *mut T, incx: Int) {
            let a = StoredTriangle::packed(layout, uplo, n, ap)?;
            level2::triangular($use, trans, diag, a, checked!(a.order, x incx))
        });
        export!($trmm for all, layout (side: Side, uplo: Triangle, transa: Op, diag: Diag, m: Int, n: Int,
            alpha: T, a: *mut T, lda: Int, b: *mut T, ldb: Int) [m, n, side.order(m, n)] {
            let [m, n] = [m.count()?, n.count()?];
            let a = Matrix::dense(layout, [side.order(m, n); 2], a, lda)?;
            let b = Matrix::dense(layout, [m, n], b, ldb)?;
            level3::triangular($use, side, alpha, (a, uplo, transa, diag), b)
        });
    };
}
triangular!(Multiply: "trmv" "tbmv" "tpmv" "trmm");
triangular!(Solve: "trsv" "tbsv" "tpsv" "trsm");

export!("gemm" for all, layout (transa: Op, transb: Op, m: Int, n: Int, k: Int, alpha: T, a: *mut T, lda: Int,
    b: *mut T, ldb: Int, beta: T, c: *mut T, ldc: Int) [m, n, k] {
    let [m, n, k] = [m.count()?, n.count()?, k.count()?];
    let a = Matrix::dense(layout, transa.extents([m, k]), a, lda)?;
    let b = Matrix::dense(layout, transb.extents([k, n]), b, ldb)?;
    level3::gemm(alpha, (transa, a), (transb, b), beta, Matrix::dense(layout, [m, n], c, ldc)?, None)
});

/// One triangle of a product. Netlib's name for it is newer than that of the other libraries.
macro_rules! half_products {
    ($($stem:literal),*) => {$(
        export!($stem for all, layout (uplo: Triangle, transa: Op, transb: Op, n: Int, k: Int, alpha: T,
            a: *mut T, lda: Int, b: *mut T, ldb: Int, beta: T, c: *mut T, ldc: Int) [n, n, k] {
            let [n, k] = [n.count()?, k.count()?];
            let a = Matrix::dense(layout, transa.extents([n, k]), a, lda)?;
            let b = Matrix::dense(layout, transb.extents([k, n]), b, ldb)?;
            level3::gemm(alpha, (transa, a), (transb, b), beta, Matrix::dense(layout, [n, n], c, ldc)?, Some(uplo))
        });
    )*};
}
half_products!("gemmt", "gemmtr");

/// Level 3's symmetric routines, or its Hermitian ones, in which some factors are real.
macro_rules! mirrored {
    ($symmetry:ident for $types:ident, $factor:ty: $symm:literal $syrk:literal $syr2k:literal) => {
        export!($symm for $types, layout (side: Side, uplo: Triangle, m: Int, n: Int, alpha: T, a: *mut T, lda: Int,
            b: *mut T, ldb: Int, beta: T, c: *mut T, ldc: Int) [m, n, side.order(m, n)] {
            let [m, n] = [m.count()?, n.count()?];
            let a = Matrix::dense(layout, [side.order(m, n); 2], a, lda)?;
            let b = Matrix::dense(layout, [m, n], b, ldb)?;
            level3::symm(side, alpha, (a, uplo, $symmetry), b, beta, Matrix::dense(layout, [m, n], c, ldc)?)
        });
        export!($syrk for $types, layout (uplo: Triangle, trans: Op, n: Int, k: Int, alpha: $factor,
            a: *mut T, lda: Int, beta: $factor, c: *mut T, ldc: Int) [n, n, k] {
            $symmetry.check_op::<T>(trans)?;
            let [n, k] = [n.count()?, k.count()?];
            let a = Matrix::dense(layout, trans.extents([n, k]), a, lda)?;
            let c = Matrix::dense(layout, [n, n], c, ldc)?;
            level3::rank_k(T::from(alpha), trans, a, None, T::from(beta), (c, uplo, $symmetry))
        });
        export!($syr2k for $types, layout (uplo: Triangle, trans: Op, n: Int, k: Int, alpha: T,
            a: *mut T, lda: Int, b: *mut T, ldb: Int, beta: $factor, c: *mut T, ldc: Int) [n, n, k] {
            $symmetry.check_op::<T>(trans)?;
            let [n, k] = [n.count()?, k.count()?];
            let a = Matrix::dense(layout, trans.extents([n, k]), a, lda)?;
            let b = Matrix::dense(layout, trans.extents([n, k]), b, ldb)?;
            let c = Matrix::dense(layout, [n, n], c, ldc)?;
            level3::rank_k(alpha, trans, a, Some(b), T::from(beta), (c, uplo, $symmetry))
        });
    };
}
mirrored!(Symmetric for all, T: "symm" "syrk" "syr2k");
mirrored!(Hermitian for complex, R: "hemm" "herk" "her2k");
