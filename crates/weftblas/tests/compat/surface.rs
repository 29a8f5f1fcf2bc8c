//! Every public item of the release 265259d, used as its signature allowed. It need only compile.
//!
//! A signature may become more general, and items may be added. No line here may change.

#![allow(dead_code, clippy::all, reason = "nothing here is called")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Index, Range};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weftblas::*;

/// The function takes these arguments and gives this result, under these bounds.
macro_rules! function {
    ([$($generics:tt)*] $function:expr, ($($name:ident: $type:ty),*) -> $result:ty) => {
        const _: () = {
            fn call<$($generics)*>($($name: $type),*) -> $result {
                $function($($name),*)
            }
        };
    };
}

macro_rules! unsafe_function {
    ($generics:tt $function:expr, ($($name:ident: $type:ty),*) -> $result:ty) => {
        // SAFETY: it is never called.
        function!($generics |$($name),*| unsafe { $function($($name),*) }, ($($name: $type),*) -> $result);
    };
}

macro_rules! constant {
    ($generics:tt $constant:expr, $type:ty) => {
        function!($generics || $constant, () -> $type);
    };
}

macro_rules! field {
    ($generics:tt $owner:ty, $field:ident: $type:ty) => {
        function!($generics |owner: $owner| owner.$field, (owner: $owner) -> $type);
    };
}

macro_rules! variant_field {
    ($generics:tt $owner:ty, $variant:path, $field:ident: $type:ty) => {
        function!($generics |owner| match owner {
            $variant { $field, .. } => Some($field),
            _ => None,
        }, (owner: $owner) -> Option<$type>);
    };
}

/// Users may match on it with no catch-all, so it can gain no variant.
macro_rules! exhaustive {
    ($generics:tt $type:ty, $patterns:pat) => {
        function!($generics |($patterns): $type| (), (value: $type) -> ());
    };
}

macro_rules! alias {
    ($generics:tt $alias:ty = $type:ty) => {
        function!($generics std::convert::identity, (value: $alias) -> $type);
    };
}

macro_rules! implements {
    ([$($generics:tt)*] $type:ty: [$($traits:tt)*]) => {
        const _: () = {
            fn require<$($generics)*>(value: $type) -> impl $($traits)* {
                value
            }
        };
    };
}

constant!([] Activation::Relu, Activation);
constant!([] Activation::Gelu, Activation);
implements!([] Activation: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq]);

function!(['a, T: Scalar] <Banded<'a, T>>::new, (storage: MatRef<'a, T>, rows: usize, below: usize, above: usize) -> Result<Banded<'a, T>>);
function!(['a, T: Scalar] <Banded<'a, T>>::rows, (this: &Banded<'a, T>) -> usize);
function!(['a, T: Scalar] <Banded<'a, T>>::cols, (this: &Banded<'a, T>) -> usize);
function!([T: Scalar] <Banded<'_, T>>::transpose, (this: Banded<'_, T>) -> Banded<'_, T>);
function!([T: Scalar] <Banded<'_, T>>::conjugate, (this: Banded<'_, T>) -> Banded<'_, T>);
function!([T: Scalar] <Banded<'_, T>>::adjoint, (this: Banded<'_, T>) -> Banded<'_, T>);
implements!([] Banded<'static, f32>: [Send + Sync]);
implements!(['a, T: Clone] Banded<'a, T>: [Clone]);
implements!(['a, T: Copy] Banded<'a, T>: [Copy]);
implements!(['a, T: Debug] Banded<'a, T>: [Debug]);
implements!(['a, T: Scalar] Banded<'a, T>: [Operator<'a, T>]);

unsafe_function!([T: Scalar] <Buffer<T>>::from_raw, (memory: RawHandle) -> Result<Buffer<T>>);
function!([T: Scalar] <Buffer<T>>::as_raw, (this: &Buffer<T>) -> RawHandle);
function!([T: Scalar] <Buffer<T>>::len, (this: &Buffer<T>) -> usize);
function!([T: Scalar] <Buffer<T>>::is_empty, (this: &Buffer<T>) -> bool);
function!(['s, T: Scalar] <Buffer<T>>::col_major, (this: &'s Buffer<T>, rows: usize, cols: usize) -> Result<MatRef<'s, T>>);
function!(['s, T: Scalar] <Buffer<T>>::row_major, (this: &'s Buffer<T>, rows: usize, cols: usize) -> Result<MatRef<'s, T>>);
function!(['s, T: Scalar] <Buffer<T>>::col_major_mut, (this: &'s Buffer<T>, rows: usize, cols: usize) -> Result<MatMut<'s, T>>);
function!(['s, T: Scalar] <Buffer<T>>::row_major_mut, (this: &'s Buffer<T>, rows: usize, cols: usize) -> Result<MatMut<'s, T>>);
function!(['s, T: Scalar] <Buffer<T>>::vector, (this: &'s Buffer<T>) -> VecRef<'s, T>);
function!(['s, T: Scalar] <Buffer<T>>::vector_mut, (this: &'s Buffer<T>) -> VecMut<'s, T>);
implements!([] Buffer<f32>: [Send + Sync]);
implements!([T: Debug] Buffer<T>: [Debug]);

function!([] Convolution::new, (image: [usize; 2], filter: [usize; 2]) -> Convolution);
function!([] Convolution::padding, (this: Convolution, padding: [usize; 2]) -> Convolution);
function!([] Convolution::stride, (this: Convolution, stride: [usize; 2]) -> Convolution);
function!([] Convolution::dilation, (this: Convolution, dilation: [usize; 2]) -> Convolution);
function!([] Convolution::flipped, (this: Convolution, flipped: bool) -> Convolution);
function!([] Convolution::output, (this: &Convolution) -> Result<[usize; 2]>);
implements!([] Convolution: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + Hash]);

constant!([] DType::F16, DType);
constant!([] DType::BF16, DType);
constant!([] DType::F32, DType);
constant!([] DType::F64, DType);
constant!([] DType::C32, DType);
constant!([] DType::C64, DType);
constant!([] DType::ALL, &'static [DType]);
function!([] DType::name, (this: DType) -> &'static str);
function!([] DType::from_name, (name: &str) -> Option<DType>);
function!([] DType::size, (this: DType) -> usize);
function!([] DType::is_complex, (this: DType) -> bool);
function!([] DType::is_half, (this: DType) -> bool);
function!([] DType::is_double, (this: DType) -> bool);
function!([] DType::accumulator, (this: DType) -> DType);
implements!([] DType: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash + Display]);

function!([] Device::list, () -> Result<Vec<DeviceInfo>>);
function!([] Device::open_default, () -> Result<Device>);
function!([] Device::open, (selector: &str) -> Result<Device>);
unsafe_function!([] Device::from_raw, (context: RawHandle, device: RawHandle) -> Result<Device>);
function!(['s] Device::info, (this: &'s Device) -> &'s DeviceInfo);
function!([] Device::raw_context, (this: &Device) -> RawHandle);
function!([] Device::raw_device, (this: &Device) -> RawHandle);
function!([] Device::stream, (this: &Device) -> Result<Stream>);
unsafe_function!([] Device::stream_from_raw, (this: &Device, queue: RawHandle) -> Result<Stream>);
function!([] Device::store_lanes, (this: &Device, workload: &str, found: &[(interleave::Setup, f64)]) -> Result<()>);
function!([] Device::stored_lanes, (this: &Device, workload: &str) -> Option<interleave::Setup>);
implements!([] Device: [Send + Sync + Clone + Debug]);

field!([] DeviceInfo, name: String);
field!([] DeviceInfo, vendor: String);
field!([] DeviceInfo, architecture: String);
field!([] DeviceInfo, platform: String);
field!([] DeviceInfo, driver: String);
field!([] DeviceInfo, kind: DeviceKind);
field!([] DeviceInfo, compute_units: u32);
field!([] DeviceInfo, max_group_size: usize);
field!([] DeviceInfo, local_memory: u64);
field!([] DeviceInfo, global_memory: u64);
field!([] DeviceInfo, max_allocation: u64);
field!([] DeviceInfo, vector_bytes: u32);
field!([] DeviceInfo, has_f64: bool);
field!([] DeviceInfo, nvidia_sm: Option<u32>);
implements!([] DeviceInfo: [Send + Sync + Clone + Debug + Default + PartialEq + Eq]);

constant!([] DeviceKind::Gpu, DeviceKind);
constant!([] DeviceKind::Cpu, DeviceKind);
constant!([] DeviceKind::Accelerator, DeviceKind);
implements!([] DeviceKind: [Send + Sync + Clone + Copy + Debug + Default + PartialEq + Eq + Hash]);

function!([] Error::kind, (this: &Error) -> ErrorKind);
function!(['s] Error::argument, (this: &'s Error) -> Option<&'s str>);
function!([] Error::opencl_status, (this: &Error) -> Option<i32>);
implements!([] Error: [Send + Sync + Clone + Debug + Display + std::error::Error]);

constant!([] ErrorKind::NoLoader, ErrorKind);
constant!([] ErrorKind::NoDevice, ErrorKind);
constant!([] ErrorKind::Shape, ErrorKind);
constant!([] ErrorKind::OutOfBounds, ErrorKind);
constant!([] ErrorKind::Overflow, ErrorKind);
constant!([] ErrorKind::Overlap, ErrorKind);
constant!([] ErrorKind::ForeignContext, ErrorKind);
constant!([] ErrorKind::InvalidArgument, ErrorKind);
constant!([] ErrorKind::Unsupported, ErrorKind);
constant!([] ErrorKind::OutOfMemory, ErrorKind);
constant!([] ErrorKind::Build, ErrorKind);
constant!([] ErrorKind::Driver, ErrorKind);
constant!([] ErrorKind::Storage, ErrorKind);
implements!([] ErrorKind: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + Hash]);

unsafe_function!([] Event::from_raw, (event: RawHandle) -> Result<Event>);
function!([] Event::as_raw, (this: &Event) -> RawHandle);
function!([] Event::wait, (this: &Event) -> Result<()>);
function!([] Event::is_complete, (this: &Event) -> Result<bool>);
implements!([] Event: [Send + Sync + Debug]);

function!([Bias] <Extras<Bias>>::new, () -> Extras<Bias>);
function!([Bias] <Extras<Bias>>::bias_per_row, (this: Extras<Bias>, bias: Bias) -> Extras<Bias>);
function!([Bias] <Extras<Bias>>::bias_per_col, (this: Extras<Bias>, bias: Bias) -> Extras<Bias>);
function!([Bias] <Extras<Bias>>::activation, (this: Extras<Bias>, activation: Activation) -> Extras<Bias>);
function!([Bias] <Extras<Bias>>::allow_tf32, (this: Extras<Bias>, tf32: bool) -> Extras<Bias>);
implements!([] Extras<&'static [f32]>: [Send + Sync]);
implements!([Bias: Clone] Extras<Bias>: [Clone]);
implements!([Bias: Copy] Extras<Bias>: [Copy]);
implements!([Bias: Debug] Extras<Bias>: [Debug]);
implements!([Bias] Extras<Bias>: [Default]);

function!([] <Extreme<'_>>::store, (this: Extreme<'_>, result: &IndexBuffer, offset: usize) -> Result<()>);
function!([] <Extreme<'_>>::fetch, (this: Extreme<'_>) -> Result<Option<usize>>);
implements!([] Extreme<'static>: [Send + Sync]);
implements!(['a] Extreme<'a>: [Debug]);

function!([Acc: Scalar] <GemmMember<Acc>>::new, (alpha: Acc, beta: Acc, offsets: [usize; 3]) -> GemmMember<Acc>);
implements!([] GemmMember<f32>: [Send + Sync]);
implements!([Acc: Clone] GemmMember<Acc>: [Clone]);
implements!([Acc: Copy] GemmMember<Acc>: [Copy]);
implements!([Acc: Debug] GemmMember<Acc>: [Debug]);

alias!(['a, T] GemmOptions<'a, T> = Extras<VecRef<'a, T>>);

function!([T: Scalar, Out: Scalar<Acc = T::Acc>] Host::gemm::<T, Out>, (this: &mut Host, alpha: T::Acc, a: HostRef<'_, T>, b: HostRef<'_, T>, beta: T::Acc, c: HostMut<'_, Out>) -> Result<()>);
function!([T: Scalar, Out: Scalar<Acc = T::Acc>] Host::gemm_with::<T, Out>, (this: &mut Host, alpha: T::Acc, a: HostRef<'_, T>, b: HostRef<'_, T>, beta: T::Acc, c: HostMut<'_, Out>, options: HostGemmOptions<'_, Out>) -> Result<()>);
function!([T: Scalar] Host::symm::<T>, (this: &mut Host, alpha: T::Acc, a: HostSymmetric<'_, T>, b: HostRef<'_, T>, beta: T::Acc, c: HostMut<'_, T>) -> Result<()>);
function!([T: Scalar] Host::syrk::<T>, (this: &mut Host, alpha: T::Acc, a: HostRef<'_, T>, beta: T::Acc, c: HostSymmetric<'_, T, Write>) -> Result<()>);
function!([T: Scalar] Host::syr2k::<T>, (this: &mut Host, alpha: T::Acc, a: HostRef<'_, T>, b: HostRef<'_, T>, beta: T::Acc, c: HostSymmetric<'_, T, Write>) -> Result<()>);
function!([T: Scalar] Host::trmm::<T>, (this: &mut Host, alpha: T::Acc, a: HostTriangular<'_, T>, b: HostMut<'_, T>) -> Result<()>);
function!([T: Scalar] Host::trsm::<T>, (this: &mut Host, alpha: T::Acc, a: HostTriangular<'_, T>, b: HostMut<'_, T>) -> Result<()>);
function!([] Host::new, (device: &Device) -> Host);
function!([] Host::with_devices, (devices: &[Device]) -> Result<Host>);
function!([] Host::set_lanes, (this: &mut Host, lanes: usize) -> Result<()>);
function!([] Host::set_interleave, (this: &mut Host, interleave: Interleave) -> ());
function!([] Host::set_memory_limit, (this: &mut Host, bytes: usize) -> ());
function!([] Host::memory_bytes, (this: &Host) -> usize);
function!([] Host::statistics, (this: &Host) -> Vec<interleave::Statistics>);
function!([] Host::wrote_output, (this: &Host) -> bool);
implements!([] Host: [Send + Debug]);

alias!(['a, T] HostGemmOptions<'a, T> = Extras<&'a [T]>);

function!(['a, T: Scalar, Access] <HostMatrix<'a, T, Access>>::triangular, (this: HostMatrix<'a, T, Access>, triangle: Triangle) -> Result<HostTriangular<'a, T, Access>>);
function!(['a, T: Scalar, Access] <HostMatrix<'a, T, Access>>::rows, (this: &HostMatrix<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <HostMatrix<'a, T, Access>>::cols, (this: &HostMatrix<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <HostMatrix<'a, T, Access>>::transpose, (this: HostMatrix<'a, T, Access>) -> HostMatrix<'a, T, Access>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::new, (data: &'a [T], offset: usize, extents: [usize; 2], strides: [isize; 2]) -> Result<HostMatrix<'a, T, Read>>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::col_major, (data: &'a [T], rows: usize, cols: usize) -> Result<HostMatrix<'a, T, Read>>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::row_major, (data: &'a [T], rows: usize, cols: usize) -> Result<HostMatrix<'a, T, Read>>);
unsafe_function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::from_raw, (origin: *const T, extents: [usize; 2], strides: [isize; 2]) -> Result<HostMatrix<'a, T, Read>>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::conjugate, (this: HostMatrix<'a, T, Read>) -> HostMatrix<'a, T, Read>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Read>>::adjoint, (this: HostMatrix<'a, T, Read>) -> HostMatrix<'a, T, Read>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Write>>::new, (data: &'a mut [T], offset: usize, extents: [usize; 2], strides: [isize; 2]) -> Result<HostMatrix<'a, T, Write>>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Write>>::col_major, (data: &'a mut [T], rows: usize, cols: usize) -> Result<HostMatrix<'a, T, Write>>);
function!(['a, T: Scalar] <HostMatrix<'a, T, Write>>::row_major, (data: &'a mut [T], rows: usize, cols: usize) -> Result<HostMatrix<'a, T, Write>>);
unsafe_function!(['a, T: Scalar] <HostMatrix<'a, T, Write>>::from_raw, (origin: *mut T, extents: [usize; 2], strides: [isize; 2]) -> Result<HostMatrix<'a, T, Write>>);
implements!([] HostMatrix<'static, f32, Read>: [Send + Sync]);
implements!([] HostMatrix<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Debug, Access: Debug] HostMatrix<'a, T, Access>: [Debug]);

alias!(['a, T] HostMut<'a, T> = HostMatrix<'a, T, Write>);
#[cfg(feature = "ndarray")]
implements!(['a, T: Scalar] HostMut<'a, T>: [TryFrom<ndarray::ArrayViewMut2<'a, T>, Error = Error>]);
#[cfg(feature = "faer")]
implements!(['a, T: Scalar] HostMut<'a, T>: [TryFrom<faer::MatMut<'a, T>, Error = Error>]);

alias!(['a, T] HostRef<'a, T> = HostMatrix<'a, T, Read>);
implements!(['a, T] HostRef<'a, T>: [Clone + Copy]);
#[cfg(feature = "ndarray")]
implements!(['a, T: Scalar] HostRef<'a, T>: [TryFrom<ndarray::ArrayView2<'a, T>, Error = Error>]);
#[cfg(feature = "faer")]
implements!(['a, T: Scalar] HostRef<'a, T>: [TryFrom<faer::MatRef<'a, T>, Error = Error>]);

function!(['a, T: Scalar, Access] <HostSymmetric<'a, T, Access>>::transpose, (this: HostSymmetric<'a, T, Access>) -> HostSymmetric<'a, T, Access>);
function!([T: Scalar] <HostSymmetric<'_, T>>::conjugate, (this: HostSymmetric<'_, T>) -> HostSymmetric<'_, T>);
function!([T: Scalar] <HostSymmetric<'_, T>>::adjoint, (this: HostSymmetric<'_, T>) -> HostSymmetric<'_, T>);
implements!([] HostSymmetric<'static, f32, Read>: [Send + Sync]);
implements!([] HostSymmetric<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Debug, Access: Debug] HostSymmetric<'a, T, Access>: [Debug]);
implements!([T] HostSymmetric<'_, T>: [Clone + Copy]);

function!([T: Scalar] <HostTriangular<'_, T>>::unit_diagonal, (this: HostTriangular<'_, T>) -> HostTriangular<'_, T>);
function!(['a, T: Scalar, Access] <HostTriangular<'a, T, Access>>::symmetric, (this: HostTriangular<'a, T, Access>) -> HostSymmetric<'a, T, Access>);
function!(['a, T: Scalar, Access] <HostTriangular<'a, T, Access>>::hermitian, (this: HostTriangular<'a, T, Access>) -> HostSymmetric<'a, T, Access>);
function!(['a, T: Scalar, Access] <HostTriangular<'a, T, Access>>::transpose, (this: HostTriangular<'a, T, Access>) -> HostTriangular<'a, T, Access>);
function!([T: Scalar] <HostTriangular<'_, T>>::conjugate, (this: HostTriangular<'_, T>) -> HostTriangular<'_, T>);
function!([T: Scalar] <HostTriangular<'_, T>>::adjoint, (this: HostTriangular<'_, T>) -> HostTriangular<'_, T>);
implements!([] HostTriangular<'static, f32, Read>: [Send + Sync]);
implements!([] HostTriangular<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Debug, Access: Debug] HostTriangular<'a, T, Access>: [Debug]);
implements!([T] HostTriangular<'_, T>: [Clone + Copy]);

function!([] IndexBuffer::zeros, (stream: &Stream, len: usize) -> Result<IndexBuffer>);
unsafe_function!([] IndexBuffer::from_raw, (memory: RawHandle) -> Result<IndexBuffer>);
function!([] IndexBuffer::as_raw, (this: &IndexBuffer) -> RawHandle);
function!([] IndexBuffer::download, (this: &IndexBuffer, stream: &Stream) -> Result<Vec<u32>>);
implements!([] IndexBuffer: [Send + Sync + Debug]);

constant!([] Interleave::AUTO, Interleave);
constant!([] Interleave::OFF, Interleave);
constant!([] Interleave::CLASSIC, Interleave);
function!([] Interleave::percent, (percent: u8) -> std::result::Result<Interleave, interleave::InvalidInterleave>);
function!([] Interleave::as_percent, (this: Interleave) -> Option<u8>);
implements!([] Interleave: [Send + Sync + Clone + Copy + Debug + Default + PartialEq + Eq + Hash + FromStr<Err = interleave::InvalidInterleave> + Display]);

alias!(['a, T] MatMut<'a, T> = Matrix<'a, T, Write>);

alias!(['a, T] MatRef<'a, T> = Matrix<'a, T, Read>);

function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::new, (buffer: &'a Buffer<T>, offset: usize, extents: [usize; 2], strides: [isize; 2]) -> Result<Matrix<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::batched, (this: Matrix<'a, T, Access>, count: usize, stride: isize) -> Result<Matrix<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::rows, (this: &Matrix<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::cols, (this: &Matrix<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::batch_count, (this: &Matrix<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::transpose, (this: Matrix<'a, T, Access>) -> Matrix<'a, T, Access>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::reverse_rows, (this: Matrix<'a, T, Access>) -> Matrix<'a, T, Access>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::reverse_cols, (this: Matrix<'a, T, Access>) -> Matrix<'a, T, Access>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::submatrix, (this: Matrix<'a, T, Access>, rows: Range<usize>, cols: Range<usize>) -> Result<Matrix<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::col, (this: Matrix<'a, T, Access>, j: usize) -> Result<Vector<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::row, (this: Matrix<'a, T, Access>, i: usize) -> Result<Vector<'a, T, Access>>);
function!([T: Scalar] <Matrix<'_, T, Read>>::conjugate, (this: Matrix<'_, T, Read>) -> Matrix<'_, T, Read>);
function!([T: Scalar] <Matrix<'_, T, Read>>::adjoint, (this: Matrix<'_, T, Read>) -> Matrix<'_, T, Read>);
function!(['a, T: Scalar] <Matrix<'a, T, Write>>::as_ref, (this: Matrix<'a, T, Write>) -> MatRef<'a, T>);
function!(['a, T: Scalar, Access] <Matrix<'a, T, Access>>::triangular, (this: Matrix<'a, T, Access>, triangle: Triangle) -> Result<Triangular<'a, T, Access>>);
implements!([] Matrix<'static, f32, Read>: [Send + Sync]);
implements!([] Matrix<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Clone, Access: Clone] Matrix<'a, T, Access>: [Clone]);
implements!(['a, T: Copy, Access: Copy] Matrix<'a, T, Access>: [Copy]);
implements!(['a, T: Debug, Access: Debug] Matrix<'a, T, Access>: [Debug]);

implements!(['a, T: Scalar] MatRef<'a, T>: [Operator<'a, T>]);

alias!([] RawHandle = *mut std::ffi::c_void);

implements!([] Read: [Send + Sync + Clone + Copy + Debug]);

function!([R: Scalar, Out: Scalar<Acc = R>] <Reduction<'_, R>>::store::<Out>, (this: Reduction<'_, R>, result: VecMut<'_, Out>) -> Result<()>);
function!([R: Scalar] <Reduction<'_, R>>::fetch, (this: Reduction<'_, R>) -> Result<R>);
implements!([] Reduction<'static, f32>: [Send + Sync]);
implements!(['a, R: Debug] Reduction<'a, R>: [Debug]);

alias!([T] Result<T> = std::result::Result<T, Error>);
alias!([T, E] Result<T, E> = std::result::Result<T, E>);

implements!([T: Scalar] T: [bytemuck::Pod + PartialEq + Debug + Send + Sync]);
implements!([T: Scalar] T::Real: [Scalar]);
implements!([T: Scalar] T::Acc: [Scalar<Acc = T::Acc>]);
constant!([T: Scalar] T::DTYPE, DType);
function!([T: Scalar] T::to_c64, (this: T) -> Complex64);
function!([T: Scalar] T::from_c64, (value: Complex64) -> T);
alias!([](f16, bf16) = (half::f16, half::bf16));
alias!([](Complex32, Complex64) = (num_complex::Complex32, num_complex::Complex64));
implements!([] f16: [Scalar<Real = f16, Acc = f32>]);
implements!([] bf16: [Scalar<Real = bf16, Acc = f32>]);
implements!([] f32: [Scalar<Real = f32, Acc = f32>]);
implements!([] f64: [Scalar<Real = f64, Acc = f64>]);
implements!([] Complex32: [Scalar<Real = f32, Acc = Complex32>]);
implements!([] Complex64: [Scalar<Real = f64, Acc = Complex64>]);

function!([T: Scalar] Stream::conv2d::<T>, (this: &mut Stream, convolution: Convolution, images: MatRef<'_, T>, filters: MatRef<'_, T>, output: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar, Out: Scalar<Acc = T::Acc>] Stream::gemm::<T, Out>, (this: &mut Stream, alpha: T::Acc, a: MatRef<'_, T>, b: MatRef<'_, T>, beta: T::Acc, c: MatMut<'_, Out>) -> Result<()>);
function!([T: Scalar, Out: Scalar<Acc = T::Acc>] Stream::gemm_with::<T, Out>, (this: &mut Stream, alpha: T::Acc, a: MatRef<'_, T>, b: MatRef<'_, T>, beta: T::Acc, c: MatMut<'_, Out>, options: GemmOptions<'_, Out>) -> Result<()>);
function!([T: Scalar] Stream::gemm_listed::<T>, (this: &mut Stream, a: MatRef<'_, T>, b: MatRef<'_, T>, c: MatMut<'_, T>, members: &[GemmMember<T::Acc>]) -> Result<()>);
function!([T: Scalar] Stream::symm::<T>, (this: &mut Stream, alpha: T::Acc, a: Symmetric<'_, T>, b: MatRef<'_, T>, beta: T::Acc, c: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::trmm::<T>, (this: &mut Stream, alpha: T::Acc, a: Triangular<'_, T>, b: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::syrk::<T>, (this: &mut Stream, alpha: T::Acc, a: MatRef<'_, T>, beta: T::Acc, c: Symmetric<'_, T, Write>) -> Result<()>);
function!([T: Scalar] Stream::syr2k::<T>, (this: &mut Stream, alpha: T::Acc, a: MatRef<'_, T>, b: MatRef<'_, T>, beta: T::Acc, c: Symmetric<'_, T, Write>) -> Result<()>);
function!([T: Scalar] Stream::trsm::<T>, (this: &mut Stream, alpha: T::Acc, a: Triangular<'_, T>, b: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::swap::<T>, (this: &mut Stream, x: VecMut<'_, T>, y: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::scal::<T>, (this: &mut Stream, alpha: T::Acc, x: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::copy::<T>, (this: &mut Stream, x: VecRef<'_, T>, y: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::axpy::<T>, (this: &mut Stream, alpha: T::Acc, x: VecRef<'_, T>, y: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::axpy_listed::<T>, (this: &mut Stream, alphas: &[T::Acc], x: VecRef<'_, T>, x_offsets: &[usize], y: VecMut<'_, T>, y_offsets: &[usize]) -> Result<()>);
function!([T: Scalar] Stream::had::<T>, (this: &mut Stream, alpha: T::Acc, x: VecRef<'_, T>, y: VecRef<'_, T>, beta: T::Acc, z: VecMut<'_, T>) -> Result<()>);
function!(['a, T: Scalar] Stream::gemv::<T>, (this: &mut Stream, alpha: T::Acc, a: impl Operator<'a, T>, x: VecRef<'_, T>, beta: T::Acc, y: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::trmv::<T>, (this: &mut Stream, a: Triangular<'_, T>, x: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::omatcopy::<T>, (this: &mut Stream, alpha: T::Acc, a: MatRef<'_, T>, b: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::im2col::<T>, (this: &mut Stream, convolution: Convolution, images: MatRef<'_, T>, patches: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::col2im::<T>, (this: &mut Stream, convolution: Convolution, patches: MatRef<'_, T>, images: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::ger::<T>, (this: &mut Stream, alpha: T::Acc, x: VecRef<'_, T>, y: VecRef<'_, T>, a: MatMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::syr::<T>, (this: &mut Stream, alpha: T::Acc, x: VecRef<'_, T>, a: Symmetric<'_, T, Write>) -> Result<()>);
function!([T: Scalar] Stream::syr2::<T>, (this: &mut Stream, alpha: T::Acc, x: VecRef<'_, T>, y: VecRef<'_, T>, a: Symmetric<'_, T, Write>) -> Result<()>);
function!(['a, T: Scalar] Stream::dot::<T>, (this: &'a mut Stream, x: VecRef<'a, T>, y: VecRef<'a, T>) -> Reduction<'a, T::Acc>);
function!(['a] Stream::dsdot, (this: &'a mut Stream, x: VecRef<'a, f32>, y: VecRef<'a, f32>) -> Reduction<'a, f64>);
function!(['a] Stream::sdsdot, (this: &'a mut Stream, addend: f32, x: VecRef<'a, f32>, y: VecRef<'a, f32>) -> Reduction<'a, f32>);
function!(['a, T: Scalar] Stream::nrm2::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Reduction<'a, <T::Acc as Scalar>::Real>);
function!(['a, T: Scalar] Stream::asum::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Reduction<'a, <T::Acc as Scalar>::Real>);
function!(['a, T: Scalar] Stream::sum::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Reduction<'a, T::Acc>);
function!(['a, T: Scalar] Stream::amax::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Extreme<'a>);
function!(['a, T: Scalar] Stream::amin::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Extreme<'a>);
function!(['a, T: Scalar] Stream::max::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Extreme<'a>);
function!(['a, T: Scalar] Stream::min::<T>, (this: &'a mut Stream, x: VecRef<'a, T>) -> Extreme<'a>);
function!([T: Scalar] Stream::rot::<T>, (this: &mut Stream, x: VecMut<'_, T>, y: VecMut<'_, T>, c: <T::Acc as Scalar>::Real, s: <T::Acc as Scalar>::Real) -> Result<()>);
function!([T: Scalar] Stream::rotm::<T>, (this: &mut Stream, x: VecMut<'_, T>, y: VecMut<'_, T>, parameters: VecRef<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::rotg::<T>, (this: &mut Stream, a: VecMut<'_, T>, b: VecMut<'_, T>, c: VecMut<'_, T::Real>, s: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::rotmg::<T>, (this: &mut Stream, d1: VecMut<'_, T>, d2: VecMut<'_, T>, x1: VecMut<'_, T>, y1: VecRef<'_, T>, parameters: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::trsv::<T>, (this: &mut Stream, a: Triangular<'_, T>, x: VecMut<'_, T>) -> Result<()>);
function!([T: Scalar] Stream::upload::<T>, (this: &Stream, data: &[T]) -> Result<Buffer<T>>);
function!([T: Scalar] Stream::zeros::<T>, (this: &Stream, len: usize) -> Result<Buffer<T>>);
function!([T: Scalar] Stream::download::<T>, (this: &Stream, buffer: &Buffer<T>) -> Result<Vec<T>>);
function!([T: Scalar] Stream::write::<T>, (this: &Stream, buffer: &Buffer<T>, offset: usize, data: &[T]) -> Result<()>);
function!([T: Scalar] Stream::read::<T>, (this: &Stream, buffer: &Buffer<T>, offset: usize, data: &mut [T]) -> Result<()>);
function!(['s] Stream::device, (this: &'s Stream) -> &'s Device);
function!([] Stream::as_raw, (this: &Stream) -> RawHandle);
function!([] Stream::record, (this: &Stream) -> Result<Event>);
function!(['e] Stream::wait_for, (this: &Stream, events: impl IntoIterator<Item = &'e Event>) -> Result<()>);
function!([] Stream::finish, (this: &Stream) -> Result<()>);
function!([] Stream::scratch_bytes, (this: &Stream) -> usize);
implements!([] Stream: [Send + Sync + Debug]);

function!(['a, T: Scalar, Access] <Symmetric<'a, T, Access>>::order, (this: &Symmetric<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Symmetric<'a, T, Access>>::transpose, (this: Symmetric<'a, T, Access>) -> Symmetric<'a, T, Access>);
function!(['a, T: Scalar, Access] <Symmetric<'a, T, Access>>::as_ref, (this: Symmetric<'a, T, Access>) -> Symmetric<'a, T>);
function!([T: Scalar] <Symmetric<'_, T>>::conjugate, (this: Symmetric<'_, T>) -> Symmetric<'_, T>);
function!([T: Scalar] <Symmetric<'_, T>>::adjoint, (this: Symmetric<'_, T>) -> Symmetric<'_, T>);
implements!([] Symmetric<'static, f32, Read>: [Send + Sync]);
implements!([] Symmetric<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Clone, Access: Clone] Symmetric<'a, T, Access>: [Clone]);
implements!(['a, T: Copy, Access: Copy] Symmetric<'a, T, Access>: [Copy]);
implements!(['a, T: Debug, Access: Debug] Symmetric<'a, T, Access>: [Debug]);
implements!(['a, T: Scalar] Symmetric<'a, T>: [Operator<'a, T>]);

constant!([] Triangle::Upper, Triangle);
constant!([] Triangle::Lower, Triangle);
exhaustive!([] Triangle, Triangle::Upper | Triangle::Lower);
function!([] Triangle::opposite, (this: Triangle) -> Triangle);
implements!([] Triangle: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + Hash]);

function!(['a, T: Scalar] <Triangular<'a, T>>::banded, (storage: MatRef<'a, T>, triangle: Triangle, width: usize) -> Result<Triangular<'a, T>>);
function!(['a, T: Scalar] <Triangular<'a, T>>::unit_diagonal, (this: Triangular<'a, T>) -> Triangular<'a, T>);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::packed, (storage: Vector<'a, T, Access>, triangle: Triangle, order: usize) -> Result<Triangular<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::symmetric, (this: Triangular<'a, T, Access>) -> Symmetric<'a, T, Access>);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::hermitian, (this: Triangular<'a, T, Access>) -> Symmetric<'a, T, Access>);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::order, (this: &Triangular<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::transpose, (this: Triangular<'a, T, Access>) -> Triangular<'a, T, Access>);
function!(['a, T: Scalar, Access] <Triangular<'a, T, Access>>::as_ref, (this: Triangular<'a, T, Access>) -> Triangular<'a, T>);
function!([T: Scalar] <Triangular<'_, T>>::conjugate, (this: Triangular<'_, T>) -> Triangular<'_, T>);
function!([T: Scalar] <Triangular<'_, T>>::adjoint, (this: Triangular<'_, T>) -> Triangular<'_, T>);
implements!([] Triangular<'static, f32, Read>: [Send + Sync]);
implements!([] Triangular<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Clone, Access: Clone] Triangular<'a, T, Access>: [Clone]);
implements!(['a, T: Copy, Access: Copy] Triangular<'a, T, Access>: [Copy]);
implements!(['a, T: Debug, Access: Debug] Triangular<'a, T, Access>: [Debug]);
implements!(['a, T: Scalar] Triangular<'a, T>: [Operator<'a, T>]);

alias!(['a, T] VecMut<'a, T> = Vector<'a, T, Write>);

alias!(['a, T] VecRef<'a, T> = Vector<'a, T, Read>);

function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::new, (buffer: &'a Buffer<T>, offset: usize, len: usize, stride: isize) -> Result<Vector<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::batched, (this: Vector<'a, T, Access>, count: usize, stride: isize) -> Result<Vector<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::len, (this: &Vector<'a, T, Access>) -> usize);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::is_empty, (this: &Vector<'a, T, Access>) -> bool);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::reverse, (this: Vector<'a, T, Access>) -> Vector<'a, T, Access>);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::subvector, (this: Vector<'a, T, Access>, rows: Range<usize>) -> Result<Vector<'a, T, Access>>);
function!(['a, T: Scalar, Access] <Vector<'a, T, Access>>::as_column, (this: Vector<'a, T, Access>) -> Matrix<'a, T, Access>);
function!([T: Scalar] <Vector<'_, T, Read>>::conjugate, (this: Vector<'_, T, Read>) -> Vector<'_, T, Read>);
function!(['a, T: Scalar] <Vector<'a, T, Write>>::as_ref, (this: Vector<'a, T, Write>) -> VecRef<'a, T>);
implements!([] Vector<'static, f32, Read>: [Send + Sync]);
implements!([] Vector<'static, f32, Write>: [Send + Sync]);
implements!(['a, T: Clone, Access: Clone] Vector<'a, T, Access>: [Clone]);
implements!(['a, T: Copy, Access: Copy] Vector<'a, T, Access>: [Copy]);
implements!(['a, T: Debug, Access: Debug] Vector<'a, T, Access>: [Debug]);

implements!([] Write: [Send + Sync + Clone + Copy + Debug]);

implements!([] interleave::InvalidInterleave: [Send + Sync + Clone + Debug + PartialEq + Eq + std::error::Error + Display]);

function!([] interleave::Lane::index, (this: &interleave::Lane) -> usize);
function!(['s] interleave::Lane::start, (this: &'s mut interleave::Lane) -> interleave::Round<'s>);
function!([] interleave::Lane::pause, (this: &mut interleave::Lane) -> ());
implements!([] interleave::Lane: [Send + Sync + Debug]);

function!([] interleave::Pacer::new, (interleave: Interleave) -> interleave::Pacer);
function!([] interleave::Pacer::with_clock, (interleave: Interleave, clock: impl weftblas_interleave::Clock + 'static) -> interleave::Pacer);
function!([] interleave::Pacer::join, (this: &interleave::Pacer) -> interleave::Lane);
function!([] interleave::Pacer::statistics, (this: &interleave::Pacer) -> interleave::Statistics);
function!([] interleave::Pacer::reset_statistics, (this: &interleave::Pacer) -> ());
implements!([] interleave::Pacer: [Send + Sync + Clone + Default + Debug]);

function!([] <interleave::Round<'_>>::set_work, (this: &mut interleave::Round<'_>, work: f64) -> ());
function!([] <interleave::Round<'_>>::phase, (this: &mut interleave::Round<'_>, phase: usize) -> ());
function!([] <interleave::Round<'_>>::abandon, (this: interleave::Round<'_>) -> ());
implements!([] interleave::Round<'static>: [Send + Sync]);
implements!(['lane] interleave::Round<'lane>: [Debug]);

variant_field!([E] interleave::RunError<E>, interleave::RunError::Failed, lane: usize);
variant_field!([E] interleave::RunError<E>, interleave::RunError::Failed, round: u64);
variant_field!([E] interleave::RunError<E>, interleave::RunError::Failed, error: E);
variant_field!([E] interleave::RunError<E>, interleave::RunError::Panicked, lane: usize);
variant_field!([E] interleave::RunError<E>, interleave::RunError::Panicked, round: u64);
variant_field!([E] interleave::RunError<E>, interleave::RunError::Panicked, message: String);
function!([E] interleave::RunError::Spawn, (error: std::io::Error) -> interleave::RunError<E>);
constant!([E] interleave::RunError::NoLanes, interleave::RunError<E>);
implements!([] interleave::RunError<Error>: [Send + Sync]);
implements!([E: Debug] interleave::RunError<E>: [Debug]);
implements!([E: Debug + Display] interleave::RunError<E>: [std::error::Error]);
implements!([E: Display] interleave::RunError<E>: [Display]);

function!(['a, E: Send] <interleave::Runner<'a, E>>::new, () -> interleave::Runner<'a, E>);
function!(['a, E: Send] <interleave::Runner<'a, E>>::add_lane, (this: &mut interleave::Runner<'a, E>, pacer: &interleave::Pacer, body: impl FnMut(u64, &mut interleave::Round<'_>) -> std::result::Result<(), E> + Send + 'a) -> ());
function!(['a, E: Send] <interleave::Runner<'a, E>>::run_rounds, (this: &mut interleave::Runner<'a, E>, rounds: u64) -> std::result::Result<(), interleave::RunError<E>>);
function!(['a, E: Send] <interleave::Runner<'a, E>>::run_for, (this: &mut interleave::Runner<'a, E>, patience: Duration, time: Duration) -> std::result::Result<Duration, interleave::RunError<E>>);
implements!([] interleave::Runner<'static, Error>: [Send]);
implements!([E: Send] interleave::Runner<'_, E>: [Default]);

field!([] interleave::Setup, lanes: usize);
field!([] interleave::Setup, batch: usize);
function!([] interleave::Setup::new, (lanes: usize, batch: usize) -> interleave::Setup);
implements!([] interleave::Setup: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash]);

field!([] interleave::Statistics, device: interleave::Summary);
field!([] interleave::Statistics, lanes: Vec<(usize, interleave::Summary)>);
field!([] interleave::Statistics, stagger: f64);
field!([] interleave::Statistics, settled: bool);
implements!([] interleave::Statistics: [Send + Sync + Clone + Debug + Default + PartialEq]);

field!([] interleave::Summary, rounds: u64);
field!([] interleave::Summary, rate: f64);
field!([] interleave::Summary, mean_round: Duration);
field!([] interleave::Summary, mean_delay: Duration);
field!([] interleave::Summary, p50: Duration);
field!([] interleave::Summary, p99: Duration);
implements!([] interleave::Summary: [Send + Sync + Clone + Copy + Debug + Default + PartialEq]);

function!([E] interleave::search::<E>, (max_lanes: usize, batch: usize, measure: impl FnMut(interleave::Setup) -> std::result::Result<Option<f64>, E>) -> std::result::Result<Vec<(interleave::Setup, f64)>, E>);

function!([] tune::Candidate::get, (this: &tune::Candidate, name: &str) -> Option<u32>);
function!(['s] tune::Candidate::iter, (this: &'s tune::Candidate) -> impl Iterator<Item = (&'s str, u32)>);
function!([] tune::Candidate::build_options, (this: &tune::Candidate) -> String);
implements!([] tune::Candidate: [Send + Sync + Clone + Debug + PartialEq + Eq + for<'a> Index<&'a str, Output = u32>]);

field!([] tune::Failure, kind: tune::FailureKind);
field!([] tune::Failure, detail: String);
implements!([] tune::Failure: [Send + Sync + Clone + Debug + PartialEq + Eq + Serialize + Display]);
implements!(['de] tune::Failure: [Deserialize<'de>]);

constant!([] tune::FailureKind::Build, tune::FailureKind);
constant!([] tune::FailureKind::Launch, tune::FailureKind);
constant!([] tune::FailureKind::Crash, tune::FailureKind);
constant!([] tune::FailureKind::Timeout, tune::FailureKind);
constant!([] tune::FailureKind::Wrong, tune::FailureKind);
implements!([] tune::FailureKind: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash + Serialize + Display]);
implements!(['de] tune::FailureKind: [Deserialize<'de>]);

function!([] tune::Grid::new, (groups: [usize; 3], group_size: [usize; 3]) -> tune::Grid);
implements!([] tune::Grid: [Send + Sync + Clone + Copy + Debug + PartialEq + Eq]);

function!([] tune::KernelTuner::new, (source: impl Into<String>, entry: impl Into<String>) -> tune::KernelTuner);
function!([] tune::KernelTuner::parameter, (this: tune::KernelTuner, name: &str, values: impl IntoIterator<Item = u32>) -> tune::KernelTuner);
function!([] tune::KernelTuner::constraint, (this: tune::KernelTuner, holds: impl Fn(&tune::Candidate) -> bool + Send + Sync + 'static) -> tune::KernelTuner);
function!([] tune::KernelTuner::start, (this: tune::KernelTuner, values: impl IntoIterator<Item = u32>) -> tune::KernelTuner);
function!([T: bytemuck::Pod] tune::KernelTuner::value::<T>, (this: tune::KernelTuner, value: T) -> tune::KernelTuner);
function!([T: bytemuck::Pod] tune::KernelTuner::input::<T>, (this: tune::KernelTuner, contents: &[T]) -> tune::KernelTuner);
function!([T: bytemuck::Pod] tune::KernelTuner::output::<T>, (this: tune::KernelTuner, contents: &[T]) -> tune::KernelTuner);
function!([] tune::KernelTuner::budget, (this: tune::KernelTuner, budget: Duration) -> tune::KernelTuner);
function!([] tune::KernelTuner::timeout, (this: tune::KernelTuner, timeout: Duration) -> tune::KernelTuner);
function!([] tune::KernelTuner::worker_program, (this: tune::KernelTuner, program: impl Into<PathBuf>) -> tune::KernelTuner);
function!([] tune::KernelTuner::run, (this: &tune::KernelTuner, device: &Device, grid: impl Fn(&tune::Candidate) -> tune::Grid, check: impl Fn(&tune::Outputs<'_>) -> bool) -> Result<tune::Tuned>);
implements!([] tune::KernelTuner: [Send + Sync + Clone + Debug]);

function!([T: bytemuck::Pod] <tune::Outputs<'_>>::get::<T>, (this: &tune::Outputs<'_>, index: usize) -> Vec<T>);
implements!([] tune::Outputs<'static>: [Send + Sync]);
implements!(['a] tune::Outputs<'a>: [Debug]);

field!([] tune::Trial, candidate: tune::Candidate);
field!([] tune::Trial, outcome: Result<f64, tune::Failure>);
implements!([] tune::Trial: [Send + Sync + Clone + Debug]);

field!([] tune::Tuned, best: Option<(tune::Candidate, f64)>);
field!([] tune::Tuned, trials: Vec<tune::Trial>);
implements!([] tune::Tuned: [Send + Sync + Clone + Debug]);

function!([] tune::serve_if_worker, () -> ());
