//! `weft gemm` and `weft gemv`: products of `.npy` files.

mod job;
mod streamed;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use weftblas::internals::Force;
use weftblas::{Activation, Complex64, DType};

use crate::input::Input;
use crate::{Globals, npy};
use job::Job;

/// What both commands take.
#[derive(clap::Args)]
struct Common {
    /// Where the result goes, or - for standard output; an existing file is replaced only on success
    #[arg(short, long, value_name = "FILE.npy")]
    output: PathBuf,
    /// The product's factor, such as 2 or 1-0.5i
    #[arg(long, default_value = "1", allow_hyphen_values = true, value_parser = parse_factor)]
    alpha: Complex64,
    /// An array that broadcasts to the result's shape, added after scaling by --beta
    #[arg(long, value_name = "FILE.npy")]
    add: Option<PathBuf>,
    /// The factor of --add [default: 1]
    #[arg(long, requires = "add", allow_hyphen_values = true, value_parser = parse_factor)]
    beta: Option<Complex64>,
    /// Round the inputs to this type [default: the narrowest that holds them all]
    #[arg(long, value_parser = crate::shapes::scalar)]
    dtype: Option<DType>,
    /// Use the transpose of A
    #[arg(long)]
    transpose_a: bool,
    /// Force a kernel, or a whole configuration
    #[arg(long, value_name = "NAME", value_parser = weftblas_check::parse_force)]
    kernel: Option<Force>,
}

#[derive(clap::Args)]
pub struct GemmArgs {
    /// A matrix, or a stack of matrices
    #[arg(value_name = "A.npy")]
    a: PathBuf,
    /// A matrix, or a stack of matrices
    #[arg(value_name = "B.npy")]
    b: PathBuf,
    #[command(flatten)]
    common: Common,
    /// Use the transpose of B
    #[arg(long)]
    transpose_b: bool,
    /// Write f32 from f16 or bf16 inputs, without rounding the sums
    #[arg(long)]
    f32_out: bool,
    /// Let matrix units round f32 inputs to TF32
    #[arg(long)]
    tf32: bool,
    /// Add a vector to each row (shape (n,) or (1, n)) or each column (shape (m, 1))
    #[arg(long, value_name = "FILE.npy")]
    bias: Option<PathBuf>,
    /// Apply this function last
    #[arg(long, value_parser = ["relu", "gelu"])]
    activation: Option<String>,
    /// Stream tiles through at most this much device memory [default: stream large files]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory_limit: Option<u32>,
}

#[derive(clap::Args)]
pub struct GemvArgs {
    /// A matrix
    #[arg(value_name = "A.npy")]
    a: PathBuf,
    /// A vector
    #[arg(value_name = "x.npy")]
    x: PathBuf,
    #[command(flatten)]
    common: Common,
}

fn parse_factor(text: &str) -> Result<Complex64> {
    let factor: Complex64 = text
        .parse()
        .ok()
        .context("not a number; write one such as 2, 1e-3 or 1-0.5i")?;
    // The parser gives infinity or zero for what f64 cannot hold.
    let text = text.to_lowercase();
    let digits = text.split('e').next().unwrap_or_default();
    let is_too_large = factor.is_infinite() && !text.contains("inf");
    let is_too_small = factor == Complex64::ZERO && digits.contains(|c| ('1'..='9').contains(&c));
    ensure!(
        !is_too_large && !is_too_small,
        "it is outside the range of f64, the widest type"
    );
    Ok(factor)
}

pub fn gemm(globals: &Globals, args: GemmArgs) -> Result<()> {
    npy::claim(&args.common.output)?;
    let matrix = |path| {
        Input::read(
            path,
            &[2, 3],
            "a matrix or a stack of matrices (`weft gemv` takes a vector)",
        )
    };
    let factors = [
        matrix(&args.a)?,
        matrix(&args.b)?.transposed(args.transpose_b),
    ];
    let vector = |path| Input::read(path, &[1, 2], "a vector");
    let bias = args.bias.as_deref().map(vector).transpose()?;
    let mut job = Job::new(&args.common, factors, bias.as_ref(), args.f32_out)?;
    let dtype = job.dtype;
    ensure!(
        !args.f32_out || dtype.is_half(),
        "--f32-out is for f16 and bf16, and the inputs are {dtype}; drop it, or add --dtype f16"
    );
    ensure!(
        !args.tf32 || dtype == DType::F32,
        "--tf32 is for f32, and the inputs are {dtype}; drop it, or add --dtype f32"
    );
    let output_type = if args.f32_out { DType::F32 } else { dtype };
    job.product.tf32 = args.tf32;
    job.product.activation = args.activation.map(|name| {
        if name == "relu" {
            Activation::Relu
        } else {
            Activation::Gelu
        }
    });
    let [_, m, n] = job.layout.extents;
    let bias = bias.map(|bias| fit_bias(bias, m, n)).transpose()?;
    let device = globals.open_device()?;
    if args.memory_limit.is_some() || job.is_large(output_type, device.info()) {
        let bytes = args
            .memory_limit
            .map(|mib| (mib as usize).saturating_mul(1 << 20));
        return job.stream(globals, &device, output_type, bias, bytes);
    }
    job.run(
        globals,
        &device,
        output_type,
        |product, stream, operands| {
            let bias = bias
                .map(|bias| bias.upload(stream, output_type))
                .transpose()?;
            Ok(product.gemm(stream, operands, bias.as_ref())?)
        },
    )
}

/// Shapes mean what they do in NumPy's `A @ B + bias`.
fn fit_bias(bias: Input<'_>, m: usize, n: usize) -> Result<Input<'_>> {
    let is_flat = bias.npy.shape.len() == 1;
    let bias = bias.transposed(is_flat);
    ensure!(
        [[1, 1, n], [1, m, 1]].contains(&bias.layout.extents),
        "{} has shape {:?}, but a bias needs [{n}], [1, {n}] or [{m}, 1]",
        bias.path.display(),
        bias.npy.shape
    );
    Ok(bias)
}

pub fn gemv(globals: &Globals, args: GemvArgs) -> Result<()> {
    npy::claim(&args.common.output)?;
    let (a, x) = (
        Input::read(&args.a, &[2], "a matrix")?,
        Input::read(&args.x, &[1, 2], "a vector")?,
    );
    let (path, shape) = (x.path.display(), &x.npy.shape);
    ensure!(
        x.layout.extents[2] == 1,
        "{path} must hold a vector or one column, but its shape is {shape:?}"
    );
    let job = Job::new(&args.common, [a, x], None, false)?;
    let dtype = job.dtype;
    job.run(
        globals,
        &globals.open_device()?,
        dtype,
        |product, stream, operands| Ok(product.gemv(stream, operands)?),
    )
}
