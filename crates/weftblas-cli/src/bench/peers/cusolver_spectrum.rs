//! cuSOLVER's eigenvalues and SVD, with vectors.

use std::ffi::{c_int, c_void};

use anyhow::{Result, ensure};
use weftblas::Triangle;

use super::cusolver::{Cusolver, fill_mode, holding};
use super::{Address, Cublas, PeerCall, bind, ints, type_letter};
use crate::bench::spectrum::Problem;

/// `CUSOLVER_EIG_MODE_VECTOR`, and the thin SVD.
const VECTORS: c_int = 1;
const THIN: c_int = 1;

struct Solver<'a> {
    cusolver: &'a Cusolver<'a>,
    problem: Problem,
    /// The copy of the input, which is overwritten.
    a: Address,
    statuses: Address,
}

/// The fastest of its ways, after a copy of the input. QR iteration for the SVD is far from that.
pub fn spectrum(peer: &Cublas, problem: Problem) -> Result<PeerCall> {
    let mut cusolver = Cusolver::open(peer)?;
    let limits = cusolver.create(if problem.triangle.is_some() {
        "SyevjInfo"
    } else {
        "GesvdjInfo"
    })?;
    let batch = problem.extents[0];
    let owned = [
        peer.allocate(problem.bytes())?,
        peer.allocate(batch * size_of::<c_int>())?,
    ];
    let solver = Solver {
        cusolver: &cusolver,
        problem,
        a: if problem.triangle.is_some() {
            problem.u
        } else {
            owned[0].address
        },
        statuses: owned[1].address,
    };
    let ways = match problem.triangle {
        Some(triangle) => [solver.syevd(triangle), solver.syevj(triangle, limits)],
        None => [solver.gesvdp(), solver.gesvdj(limits)],
    };
    let attempts = ways.map(|way| cusolver.timed((problem.input, solver.a, problem.bytes()), way));
    cusolver.fastest(attempts.into(), owned)
}

/// Where a routine that takes any type works: on the device, and on the host, each with its size.
type Workspaces = (Address, usize, *mut u128, usize);

impl Solver<'_> {
    /// `ask` fills in the two sizes, and `make` binds the routine.
    fn generic(
        &self,
        ask: impl FnOnce(*mut usize, *mut usize) -> Result<()>,
        make: impl FnOnce(Workspaces) -> Result<PeerCall>,
    ) -> Result<PeerCall> {
        let (mut size, mut host_size) = (0, 0);
        ask(&raw mut size, &raw mut host_size)?;
        let (room, mut on_host) = (
            self.cusolver.peer.allocate(size.max(1))?,
            vec![0; host_size / 16 + 1],
        );
        let call = make((room.address, size, on_host.as_mut_ptr(), host_size))?;
        Ok(holding(vec![call], (room, on_host)))
    }

    /// The same for a routine that is named for its type, whose one workspace is counted in elements.
    fn typed(
        &self,
        ask: impl FnOnce(*mut c_int) -> Result<()>,
        make: impl FnOnce(Address, c_int) -> Result<PeerCall>,
    ) -> Result<PeerCall> {
        let mut len = 0;
        ask(&raw mut len)?;
        let room = (self.cusolver.peer)
            .allocate(usize::try_from(len)?.max(1) * self.problem.dtype.size())?;
        Ok(holding(vec![make(room.address, len)?], room))
    }

    fn names(&self, routine: &str) -> Result<[String; 2]> {
        let letter = type_letter(self.problem.dtype)?.to_ascii_uppercase();
        Ok(["", "_bufferSize"].map(|suffix| format!("cusolverDn{letter}{routine}{suffix}")))
    }

    /// Divide and conquer.
    fn syevd(&self, triangle: Triangle) -> Result<PeerCall> {
        let (Problem { dtype, values, .. }, [batch, n, _]) = (
            self.problem,
            self.problem.extents.map(|extent| extent as i64),
        );
        let &Cusolver {
            ref library,
            handle,
            options,
            ..
        } = self.cusolver;
        let (kind, real) = (Cublas::data_type(dtype)?, Cublas::data_type(dtype.real())?);
        let (a, status, uplo) = (self.a, self.statuses, fill_mode(triangle));
        let name = if batch == 1 {
            "cusolverDnXsyevd"
        } else {
            "cusolverDnXsyevBatched"
        };
        // SAFETY: the types are those of cusolverDn.h, and the arrays and workspaces have these sizes.
        // The routine for one matrix ignores the batch, which comes last.
        unsafe {
            self.generic(
                |size, host_size| bind!(library, format!("{name}_bufferSize"), (
                    handle, options, VECTORS, uplo, n, kind, a, n, real, values, kind, size, host_size, batch
                ) -> c_int)(),
                |(room, size, on_host, host_size)| Ok(bind!(library, name, (
                    handle, options, VECTORS, uplo, n, kind, a, n, real, values, kind, room, size, on_host, host_size, status, batch
                ) -> c_int)),
            )
        }
    }

    /// Jacobi's method.
    fn syevj(&self, triangle: Triangle, limits: *mut c_void) -> Result<PeerCall> {
        let (Problem { dtype, values, .. }, [batch, n, _]) =
            (self.problem, ints(self.problem.extents)?);
        ensure!(n <= 512, "it is for small matrices");
        let [name, query] = self.names(if dtype.is_complex() {
            "heevjBatched"
        } else {
            "syevjBatched"
        })?;
        let (library, handle) = (&self.cusolver.library, self.cusolver.handle);
        let (a, status, uplo) = (self.a, self.statuses, fill_mode(triangle));
        // SAFETY: the types are those of cusolverDn.h, and the arrays and workspace have these sizes.
        unsafe {
            self.typed(
                |len| bind!(library, query, (handle, VECTORS, uplo, n, a, n, values, len, limits, batch) -> c_int)(),
                |room, len| Ok(bind!(library, name, (
                    handle, VECTORS, uplo, n, a, n, values, room, len, status, limits, batch
                ) -> c_int)),
            )
        }
    }

    /// Through the polar decomposition.
    fn gesvdp(&self) -> Result<PeerCall> {
        let (
            Problem {
                dtype,
                values,
                u,
                v,
                ..
            },
            [batch, m, n],
        ) = (
            self.problem,
            self.problem.extents.map(|extent| extent as i64),
        );
        ensure!(batch == 1, "it takes one matrix");
        let &Cusolver {
            ref library,
            handle,
            options,
            ..
        } = self.cusolver;
        let (kind, real) = (Cublas::data_type(dtype)?, Cublas::data_type(dtype.real())?);
        let (a, status, mut perturbation) = (self.a, self.statuses, vec![0f64]);
        let error = perturbation.as_mut_ptr();
        // SAFETY: the types are those of cusolverDn.h, and the arrays and workspaces have these sizes.
        let call = unsafe {
            self.generic(
                |size, host_size| bind!(library, "cusolverDnXgesvdp_bufferSize", (
                    handle, options, VECTORS, THIN, m, n, kind, a, m, real, values, kind, u, m, kind, v, n, kind, size, host_size
                ) -> c_int)(),
                |(room, size, on_host, host_size)| Ok(bind!(library, "cusolverDnXgesvdp", (
                    handle, options, VECTORS, THIN, m, n, kind, a, m, real, values, kind, u, m, kind, v, n, kind,
                    room, size, on_host, host_size, status, error
                ) -> c_int)),
            )
        };
        Ok(holding(vec![call?], perturbation))
    }

    /// Jacobi's method.
    fn gesvdj(&self, limits: *mut c_void) -> Result<PeerCall> {
        let (Problem { values, u, v, .. }, [batch, m, n]) =
            (self.problem, ints(self.problem.extents)?);
        ensure!(
            batch == 1 || (m == n && n <= 32),
            "its batches are square, and of at most order 32"
        );
        let [name, query] = self.names(if batch == 1 {
            "gesvdj"
        } else {
            "gesvdjBatched"
        })?;
        let (library, handle, a, status) = (
            &self.cusolver.library,
            self.cusolver.handle,
            self.a,
            self.statuses,
        );
        // SAFETY: the types are those of cusolverDn.h, and the arrays and workspace have these sizes.
        unsafe {
            self.typed(
                |len| match batch {
                    1 => bind!(library, query, (handle, VECTORS, THIN, m, n, a, m, values, u, m, v, n, len, limits) -> c_int)(),
                    _ => bind!(library, query, (handle, VECTORS, m, n, a, m, values, u, m, v, n, len, limits, batch) -> c_int)(),
                },
                |room, len| Ok(match batch {
                    1 => bind!(library, name, (handle, VECTORS, THIN, m, n, a, m, values, u, m, v, n, room, len, status, limits) -> c_int),
                    _ => bind!(library, name, (handle, VECTORS, m, n, a, m, values, u, m, v, n, room, len, status, limits, batch) -> c_int),
                }),
            )
        }
    }
}
