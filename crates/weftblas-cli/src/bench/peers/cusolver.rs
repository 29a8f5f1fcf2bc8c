//! cuSOLVER, which stands in for cuBLAS on factorisations and shares its context and memory.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use weftblas::Triangle;

use super::cublas::Release;
use super::{Address, Cublas, Library, Memory, Peer, PeerCall, bind, ints, type_letter};
use crate::bench::factor::{Method, Problem};
use crate::bench::pool::Contents;

/// No loop of calls factors a matrix in less.
const LEAST_CALL: Duration = Duration::from_micros(10);

/// The library, with a handle and default options.
pub struct Cusolver<'a> {
    pub peer: &'a Cublas,
    pub library: Library,
    pub handle: *mut c_void,
    pub options: *mut c_void,
    owners: Vec<Release>,
}

impl<'a> Cusolver<'a> {
    pub fn open(peer: &'a Cublas) -> Result<Self> {
        let library = Library::load(&[
            "libcusolver.so.12",
            "libcusolver.so.11",
            "/usr/local/cuda/lib64/libcusolver.so",
        ])?;
        peer.finish()?;
        let mut solver = Self {
            peer,
            library,
            handle: ptr::null_mut(),
            options: ptr::null_mut(),
            owners: Vec::new(),
        };
        (solver.handle, solver.options) = (solver.create("")?, solver.create("Params")?);
        Ok(solver)
    }

    /// An object such as `Params`, which lives as long as the chosen call.
    pub fn create(&mut self, kind: &str) -> Result<*mut c_void> {
        let mut object = ptr::null_mut::<c_void>();
        let to_object = &raw mut object;
        // SAFETY: every kind is made through a pointer to its handle, and destroyed by that handle.
        unsafe {
            bind!(self.library, format!("cusolverDnCreate{kind}"), (to_object) -> c_int)()?;
            self.owners.push(Release(
                bind!(self.library, format!("cusolverDnDestroy{kind}"), (object) -> c_int),
            ));
        }
        Ok(object)
    }

    /// `routine` after a copy of so many bytes, with its time.
    pub fn timed(
        &self,
        (from, to, bytes): (Address, Address, usize),
        routine: Result<PeerCall>,
    ) -> Attempt {
        let mut call = holding(vec![self.peer.copy(from, to, bytes)?, routine?], ());
        Ok((self.peer.best_time(&mut call)?, call))
    }

    /// The fastest attempt, which needs what is `owned`.
    pub fn fastest(self, attempts: Vec<Attempt>, owned: impl Sized + 'static) -> Result<PeerCall> {
        let time = |attempt: &Attempt| attempt.as_ref().map_or(Duration::MAX, |(time, _)| *time);
        let (_, call) = attempts
            .into_iter()
            .min_by_key(time)
            .context("no routine")??;
        Ok(holding(vec![call], (owned, self.owners)))
    }
}

type Attempt = Result<(Duration, PeerCall)>;

struct Solver<'a> {
    peer: &'a Cublas,
    library: &'a Library,
    handle: *mut c_void,
    options: *mut c_void,
    problem: Problem,
    /// Every member's pivots or τ.
    lists: Memory,
    statuses: Memory,
}

/// The fastest of the ways that NVIDIA's libraries have, after a copy of the input.
pub fn factorisation(peer: &Cublas, problem: Problem) -> Result<PeerCall> {
    let (cusolver, [batch, m, n]) = (Cusolver::open(peer)?, problem.extents);
    let solver = Solver {
        peer,
        library: &cusolver.library,
        handle: cusolver.handle,
        options: cusolver.options,
        problem,
        lists: peer.allocate(batch * m.min(n) * problem.dtype.size().max(size_of::<i64>()))?,
        statuses: peer.allocate(batch * size_of::<c_int>())?,
    };
    let timed = |factor| cusolver.timed((problem.input, problem.output, problem.bytes()), factor);
    let mut attempts = Vec::from_iter((batch > 1).then(|| timed(solver.batched())));
    if !matches!(attempts[..], [Ok((time, _))] if time < LEAST_CALL.mul_f64(batch as f64)) {
        attempts.extend([timed(solver.typed()), timed(solver.generic())]);
    }
    let owned = (solver.lists, solver.statuses);
    cusolver.fastest(attempts, owned)
}

/// The calls in turn, which need what is `owned`.
pub fn holding(mut calls: Vec<PeerCall>, owned: impl Sized + 'static) -> PeerCall {
    Box::new(move || {
        let _in_use = &owned;
        calls.iter_mut().try_for_each(|call| call())
    })
}

/// A `cublasFillMode_t`.
pub fn fill_mode(triangle: Triangle) -> c_int {
    (triangle == Triangle::Upper).into()
}

impl Solver<'_> {
    /// A name such as `Dgetrf`.
    fn typed_name(&self) -> Result<String> {
        let letter = type_letter(self.problem.dtype)?.to_ascii_uppercase();
        Ok(format!("{letter}{}", self.problem.routine))
    }

    fn upload(&self, addresses: Vec<Address>) -> Result<Memory> {
        let period = Vec::from_iter(
            addresses
                .iter()
                .flat_map(|address| address.addr().to_ne_bytes()),
        );
        self.peer.upload(Contents {
            dtype: self.problem.dtype,
            period: &period,
            size: period.len(),
        })
    }

    /// One call for the batch, which for LU and QR is cuBLAS's.
    fn batched(&self) -> Result<PeerCall> {
        let ([batch, m, n], name) = (ints(self.problem.extents)?, self.typed_name()?);
        let (solver, blas, lists, statuses) = (
            self.handle,
            self.peer.handle,
            self.lists.address,
            self.statuses.address,
        );
        let between = m.min(n) as usize * self.problem.dtype.size();
        let taus = (0..batch as usize).map(|member| lists.wrapping_byte_add(member * between));
        let arrays = [
            self.upload(self.problem.members())?,
            self.upload(taus.collect())?,
        ];
        let ([members, taus], mut on_host) = (
            arrays.each_ref().map(|array| array.address),
            vec![0 as c_int],
        );
        let status = on_host.as_mut_ptr();
        // SAFETY: the types are those of cusolverDn.h and cublas_api.h, and the arrays have these sizes.
        let call = unsafe {
            match self.problem.method {
                Method::Cholesky(triangle) => {
                    bind!(self.library, format!("cusolverDn{name}Batched"), (
                    solver, fill_mode(triangle), n, members, m, statuses, batch
                ) -> c_int)
                }
                Method::Lu => {
                    ensure!(m == n, "its batches are square");
                    bind!(self.peer.library, format!("cublas{name}Batched"), (blas, n, members, m, lists, statuses, batch) -> c_int)
                }
                Method::Qr => {
                    bind!(self.peer.library, format!("cublas{name}Batched"), (blas, m, n, members, m, taus, status, batch) -> c_int)
                }
            }
        };
        Ok(holding(vec![call], (arrays, on_host)))
    }

    /// A loop of the routine that is named for its type.
    fn typed(&self) -> Result<PeerCall> {
        let ([_, m, n], name) = (
            ints(self.problem.extents)?,
            format!("cusolverDn{}", self.typed_name()?),
        );
        let (library, handle, list, status) = (
            self.library,
            self.handle,
            self.lists.address,
            self.statuses.address,
        );
        let (mut len, a, query) = (
            0 as c_int,
            self.problem.output,
            format!("{name}_bufferSize"),
        );
        let to_len = &raw mut len;
        // SAFETY: the types are those of cusolverDn.h, and `len` outlives the call.
        let mut ask = unsafe {
            match self.problem.method {
                Method::Cholesky(triangle) => {
                    bind!(library, query, (handle, fill_mode(triangle), n, a, m, to_len) -> c_int)
                }
                Method::Lu | Method::Qr => {
                    bind!(library, query, (handle, m, n, a, m, to_len) -> c_int)
                }
            }
        };
        ask()?;
        let workspace = self
            .peer
            .allocate(usize::try_from(len)?.max(1) * self.problem.dtype.size())?;
        let room = workspace.address;
        let factor = |a: Address| {
            // SAFETY: the types are those of cusolverDn.h, and the arrays and workspace have these sizes.
            anyhow::Ok(unsafe {
                match self.problem.method {
                    Method::Cholesky(triangle) => {
                        bind!(library, &name, (handle, fill_mode(triangle), n, a, m, room, len, status) -> c_int)
                    }
                    Method::Lu => {
                        bind!(library, &name, (handle, m, n, a, m, room, list, status) -> c_int)
                    }
                    Method::Qr => {
                        bind!(library, &name, (handle, m, n, a, m, list, room, len, status) -> c_int)
                    }
                }
            })
        };
        let calls = self
            .problem
            .members()
            .into_iter()
            .map(factor)
            .collect::<Result<_>>()?;
        Ok(holding(calls, workspace))
    }

    /// A loop of the routine that takes any type, and has newer algorithms.
    fn generic(&self) -> Result<PeerCall> {
        let Problem {
            routine,
            method,
            dtype,
            extents,
            output: a,
            ..
        } = self.problem;
        let ([_, m, n], kind) = (
            extents.map(|extent| extent as i64),
            Cublas::data_type(dtype)?,
        );
        let (name, query) = (
            format!("cusolverDnX{routine}"),
            format!("cusolverDnX{routine}_bufferSize"),
        );
        let (library, handle, options) = (self.library, self.handle, self.options);
        let (list, status) = (self.lists.address, self.statuses.address);
        let (mut size, mut host_size) = (0usize, 0usize);
        let (to_size, to_host_size) = (&raw mut size, &raw mut host_size);
        // SAFETY: the types are those of cusolverDn.h, and the sizes outlive the call.
        let mut ask = unsafe {
            match method {
                Method::Cholesky(triangle) => bind!(library, query, (
                    handle, options, fill_mode(triangle), n, kind, a, m, kind, to_size, to_host_size
                ) -> c_int),
                Method::Lu => {
                    bind!(library, query, (handle, options, m, n, kind, a, m, kind, to_size, to_host_size) -> c_int)
                }
                Method::Qr => bind!(library, query, (
                    handle, options, m, n, kind, a, m, kind, list, kind, to_size, to_host_size
                ) -> c_int),
            }
        };
        ask()?;
        let (workspace, mut on_host) = (
            self.peer.allocate(size.max(1))?,
            vec![0u128; host_size / 16 + 1],
        );
        let (room, host_room) = (workspace.address, on_host.as_mut_ptr());
        let factor = |a: Address| {
            // SAFETY: the types are those of cusolverDn.h, and the arrays and workspaces have these sizes.
            anyhow::Ok(unsafe {
                match method {
                    Method::Cholesky(triangle) => bind!(library, &name, (
                        handle, options, fill_mode(triangle), n, kind, a, m, kind, room, size, host_room, host_size, status
                    ) -> c_int),
                    Method::Lu => bind!(library, &name, (
                        handle, options, m, n, kind, a, m, list, kind, room, size, host_room, host_size, status
                    ) -> c_int),
                    Method::Qr => bind!(library, &name, (
                        handle, options, m, n, kind, a, m, kind, list, kind, room, size, host_room, host_size, status
                    ) -> c_int),
                }
            })
        };
        let calls = self
            .problem
            .members()
            .into_iter()
            .map(factor)
            .collect::<Result<_>>()?;
        Ok(holding(calls, (workspace, on_host)))
    }
}
