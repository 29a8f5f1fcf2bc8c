//! The routines of LAPACK. They need none of the workspace that they are given.

use weftblas::{Complex32, Complex64, Triangle};

use crate::argument::Layout::ColMajor;
use crate::argument::{EigenJob, Int, Integers, Op, Side, SvdJob};
use crate::export::export;
use crate::operand::{Array, Matrix, Pivots, Workspace};
use crate::routines::lapack;

export!(fortran "getrf" for all, (m: Int, n: Int, a: *mut T, lda: Int, ipiv: Integers, info: Integers)
    [m, n, m.min(n)] {
    let [m, n] = [m.count()?, n.count()?];
    info.report(lapack::gesv(Matrix::dense(ColMajor, [m, n], a, lda)?, Pivots::new(m.min(n), ipiv), None))
});
export!(fortran "gesv" for all, (n: Int, nrhs: Int, a: *mut T, lda: Int, ipiv: Integers, b: *mut T, ldb: Int,
    info: Integers) [n, n, n] {
    let [a, b] = Matrix::system(n, nrhs, (a, lda), (b, ldb))?;
    info.report(lapack::gesv(a, Pivots::new(a.extents[0], ipiv), Some(b)))
});
export!(fortran "getrs" for all, (trans: Op, n: Int, nrhs: Int, a: *mut T, lda: Int, ipiv: Integers,
    b: *mut T, ldb: Int, info: Integers) [n, n, nrhs] {
    let [a, b] = Matrix::system(n, nrhs, (a, lda), (b, ldb))?;
    info.report(lapack::getrs(trans, a, Pivots::new(a.extents[0], ipiv), b))
});
export!(fortran "getri" for all, (n: Int, a: *mut T, lda: Int, ipiv: Integers, work: *mut T, lwork: Int,
    info: Integers) [n, n, n; lwork] {
    let n = n.count()?;
    let a = Matrix::dense(ColMajor, [n, n], a, lda)?;
    info.report(Workspace::new(work, lwork, n)?.lend(|| lapack::getri(a, Pivots::new(n, ipiv))))
});

export!(fortran "potrf" for all, (uplo: Triangle, n: Int, a: *mut T, lda: Int, info: Integers) [n, n, n] {
    info.report(lapack::posv(uplo, Matrix::dense(ColMajor, [n.count()?; 2], a, lda)?, None))
});
export!(fortran "posv" for all, (uplo: Triangle, n: Int, nrhs: Int, a: *mut T, lda: Int, b: *mut T, ldb: Int,
    info: Integers) [n, n, n] {
    let [a, b] = Matrix::system(n, nrhs, (a, lda), (b, ldb))?;
    info.report(lapack::posv(uplo, a, Some(b)))
});
export!(fortran "potrs" for all, (uplo: Triangle, n: Int, nrhs: Int, a: *mut T, lda: Int, b: *mut T, ldb: Int,
    info: Integers) [n, n, nrhs] {
    let [a, b] = Matrix::system(n, nrhs, (a, lda), (b, ldb))?;
    info.report(lapack::potrs(uplo, a, b))
});

export!(fortran "geqrf" for all, (m: Int, n: Int, a: *mut T, lda: Int, tau: *mut T, work: *mut T, lwork: Int,
    info: Integers) [m, n, m.min(n); lwork] {
    let [m, n] = [m.count()?, n.count()?];
    let (a, tau) = (Matrix::dense(ColMajor, [m, n], a, lda)?, Array::run(m.min(n), tau));
    info.report(Workspace::new(work, lwork, if m > 0 { n } else { 0 })?.lend(|| lapack::geqrf(a, tau)))
});
export!(fortran "gels" for all, (trans: Op, m: Int, n: Int, nrhs: Int, a: *mut T, lda: Int, b: *mut T, ldb: Int,
    work: *mut T, lwork: Int, info: Integers) [m, n, m.min(n); lwork] {
    let is_adjoint = lapack::is_adjoint::<T>(trans)?;
    let [m, n, nrhs] = [m.count()?, n.count()?, nrhs.count()?];
    let a = Matrix::dense(ColMajor, [m, n], a, lda)?;
    let b = Matrix::dense(ColMajor, [m.max(n), nrhs], b, ldb)?;
    let least = m.min(n) + m.min(n).max(nrhs);
    info.report(Workspace::new(work, lwork, least)?.lend(|| lapack::gels(is_adjoint, a, b)))
});

/// Forming and applying an orthogonal Q, or a unitary one.
macro_rules! reflectors {
    ($types:ident: $orgqr:literal $ormqr:literal) => {
        export!(fortran $orgqr for $types, (m: Int, n: Int, k: Int, a: *mut T, lda: Int, tau: *mut T,
            work: *mut T, lwork: Int, info: Integers) [m, n, k; lwork] {
            let m = m.count()?;
            let n = n.at_most(m)?;
            let k = k.at_most(n)?;
            let (v, q) = (Matrix::dense(ColMajor, [m, k], a, lda)?, Matrix::dense(ColMajor, [m, n], a, lda)?);
            info.report(Workspace::new(work, lwork, n)?.lend(|| lapack::orgqr(v, Array::run(k, tau), q)))
        });
        export!(fortran $ormqr for $types, (side: Side, trans: Op, m: Int, n: Int, k: Int, a: *mut T, lda: Int,
            tau: *mut T, c: *mut T, ldc: Int, work: *mut T, lwork: Int, info: Integers) [m, n, k; lwork] {
            let is_adjoint = lapack::is_adjoint::<T>(trans)?;
            let [m, n] = [m.count()?, n.count()?];
            let k = k.at_most(side.order(m, n))?;
            let v = Matrix::dense(ColMajor, [side.order(m, n), k], a, lda)?;
            let c = Matrix::dense(ColMajor, [m, n], c, ldc)?;
            let workspace = Workspace::new(work, lwork, side.order(n, m))?;
            info.report(workspace.lend(|| lapack::ormqr(side, is_adjoint, v, Array::run(k, tau), c)))
        });
    };
}
reflectors!(real: "orgqr" "ormqr");
reflectors!(complex: "ungqr" "unmqr");

export!(fortran "syevd" for real, (jobz: EigenJob, uplo: Triangle, n: Int, a: *mut T, lda: Int, w: *mut R,
    work: *mut T, lwork: Int, iwork: Integers, liwork: Int, info: Integers) [n, n, n; lwork] {
    let n = n.count()?;
    let (a, has_vectors) = (Matrix::dense(ColMajor, [n, n], a, lda)?, jobz == EigenJob::Vectors);
    let least = if n <= 1 { [1; 2] } else if has_vectors { [1 + 6 * n + 2 * n * n, 3 + 5 * n] } else { [2 * n + 1, 1] };
    let work = Workspace::new(work, lwork.or_query([liwork]), least[0])?;
    iwork.check_workspace(liwork.or_query([lwork]), least[1])?;
    info.report(work.lend(|| lapack::syevd(uplo, a, Array::run(n, w), has_vectors)))
});
export!(fortran "heevd" for complex, (jobz: EigenJob, uplo: Triangle, n: Int, a: *mut T, lda: Int, w: *mut R,
    work: *mut T, lwork: Int, rwork: *mut R, lrwork: Int, iwork: Integers, liwork: Int, info: Integers) [n, n, n; lwork] {
    let n = n.count()?;
    let (a, has_vectors) = (Matrix::dense(ColMajor, [n, n], a, lda)?, jobz == EigenJob::Vectors);
    let least = if n <= 1 { [1; 3] } else if has_vectors { [2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n] } else { [n + 1, n, 1] };
    let sizes = [lwork, lrwork, liwork];
    let work = Workspace::new(work, lwork.or_query(sizes), least[0])?;
    let rwork = Workspace::new(rwork, lrwork.or_query(sizes), least[1])?;
    iwork.check_workspace(liwork.or_query(sizes), least[2])?;
    let outcome = work.lend(|| lapack::syevd(uplo, a, Array::run(n, w), has_vectors));
    let _ = rwork.lend(|| Ok(()));
    info.report(outcome)
});

/// The complex routine has one more workspace. The least size of any is the host's library's to judge.
macro_rules! gesdd {
    ($types:ident $(, $rwork:ident)?) => {
        export!(fortran "gesdd" for $types, (jobz: SvdJob, m: Int, n: Int, a: *mut T, lda: Int, s: *mut R, u: *mut T,
            ldu: Int, vt: *mut T, ldvt: Int, work: *mut T, lwork: Int, $($rwork: *mut R,)? iwork: Integers, info: Integers)
            [m, n, m.min(n); lwork] {
            let [m, n] = [m.count()?, n.count()?];
            let a = Matrix::dense(ColMajor, [m, n], a, lda)?;
            let vectors = a.singular_vectors(jobz, (u, ldu), (vt, ldvt))?;
            info.report(Workspace::new(work, lwork, 1)?.lend(|| lapack::gesdd(a, Array::run(m.min(n), s), vectors)))
        });
    };
}
gesdd!(real);
gesdd!(complex, rwork);
