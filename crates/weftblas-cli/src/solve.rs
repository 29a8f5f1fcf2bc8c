//! `weft solve`: linear systems and least squares, from `.npy` files.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use weftblas::{Complex64, DType, Refinement, Scalar, Stream, with_scalar};
use weftblas_check::{Elements, Layout, Op, Operand, Resident};

use crate::devices::Identity;
use crate::input::{Input, common_batch, common_type};
use crate::npy::{self, Npy, byte_count};
use crate::output::{self, count, figure};
use crate::{Globals, memory};

const NO_RESULT: &str = "cannot hold the solution";

#[derive(clap::Args)]
pub struct Args {
    /// A matrix, or a stack of matrices; one that is not square is solved by least squares
    #[arg(value_name = "A.npy")]
    a: PathBuf,
    /// The right-hand sides: a vector, a matrix or a stack of matrices
    #[arg(value_name = "B.npy")]
    b: PathBuf,
    /// Where the solution goes, or - for standard output; an existing file is replaced only on success
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
    /// Factor a square f64 or c64 matrix in single precision, and refine the solution to double
    #[arg(long)]
    refine: bool,
    /// Round the inputs to this type [default: the narrowest that holds them, and at least f32]
    #[arg(long, value_parser = crate::shapes::scalar)]
    dtype: Option<DType>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Lu,
    Refined,
    Qr,
}

/// A·X = B on the device.
struct System {
    a: Resident,
    b: Resident,
    x: Resident,
}

impl Args {
    fn method(&self, [m, n]: [usize; 2], dtype: DType) -> Result<Method> {
        ensure!(
            !dtype.is_half(),
            "{dtype} is too coarse to solve in; use --dtype f32"
        );
        if !self.refine {
            return Ok(if m == n { Method::Lu } else { Method::Qr });
        }
        let path = self.a.display();
        ensure!(
            m == n,
            "--refine is for square matrices, and {path} is {m}x{n}"
        );
        ensure!(
            dtype.is_double(),
            "--refine is for f64 and c64, and the inputs are {dtype}; drop it, or choose one with --dtype"
        );
        Ok(Method::Refined)
    }
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    npy::claim(&args.output)?;
    let a = Input::read(&args.a, &[2, 3], "a matrix or a stack of matrices")?;
    let b = Input::read(
        &args.b,
        &[1, 2, 3],
        "a vector, a matrix or a stack of matrices",
    )?;
    let ([_, m, n], [_, rows, columns]) = (a.layout.extents, b.layout.extents);
    let (a_path, b_path) = (args.a.display(), args.b.display());
    ensure!(
        m == rows,
        "shapes do not match: {a_path} has {m} rows and {b_path} has {rows}"
    );
    let batch = common_batch(&a, &b)?;
    ensure!(
        batch > 0,
        "the stack is empty, so there is nothing to solve"
    );
    let is_stack = a.npy.shape.len().max(b.npy.shape.len()) == 3;
    let axes = [
        (is_stack, batch),
        (true, n),
        (b.npy.shape.len() > 1, columns),
    ];
    let shape = Vec::from_iter(
        axes.into_iter()
            .filter_map(|(is_there, extent)| is_there.then_some(extent)),
    );
    let dtype = args
        .dtype
        .map_or_else(|| common_type(&[&a, &b], false).map(DType::accumulator), Ok)?;
    let method = args.method([m, n], dtype)?;
    let len = byte_count(dtype, &shape).context("the solution is too large")? / dtype.size();
    byte_count(dtype, &[batch, m, columns]).context("the residual is too large")?;

    let stream = &mut globals.open_stream(None)?;
    let (a, b) = (finite(a, dtype)?, finite(b, dtype)?);
    let system = System {
        a: (a.upload(stream)).with_context(|| format!("cannot put {a_path} on the device"))?,
        b: (b.upload(stream)).with_context(|| format!("cannot put {b_path} on the device"))?,
        x: Resident::zeros(stream, dtype, dense([batch, n, columns], Op::T)).context(NO_RESULT)?,
    };
    let (time, refinement) = with_scalar!(dtype, T => system.solve::<T>(stream, method))
        .with_context(|| format!("cannot solve with {a_path}"))?;
    system.a.write(stream, a.bytes())?;
    let residuals = with_scalar!(dtype, T => system.residuals::<T>(stream))?;
    let (residual, relative) = worst(&residuals, &b);
    ensure!(
        residual.is_finite(),
        "the solution overflows {dtype}: {a_path} is all but singular, or badly scaled"
    );
    memory::require(len * dtype.size()).context(NO_RESULT)?;
    Npy::new(system.x.download(stream)?, shape.clone(), false).write(&args.output)?;

    let (path, device) = (
        args.output.display().to_string(),
        Identity::of(stream.device().info()),
    );
    let name = ["lu", "refined", "qr"][method as usize];
    if globals.json {
        let refinement = refinement
            .map(|done| serde_json::json!({ "steps": done.steps, "fell_back": done.fell_back }));
        return output::print_json(&serde_json::json!({
            "device": device, "output": path, "shape": shape, "dtype": dtype.name(), "method": name,
            "refinement": refinement, "seconds": time.as_secs_f64(), "residual": residual, "relative_residual": relative,
        }));
    }
    let how = match refinement {
        Some(done) if done.fell_back => {
            "LU in double precision, as refinement did not converge".into()
        }
        Some(done) => format!(
            "LU in single precision and {} of refinement",
            count(done.steps, "step")
        ),
        None if method == Method::Qr => "least squares".into(),
        None => "LU".into(),
    };
    let milliseconds = figure(1e3 * time.as_secs_f64());
    output::print(format!(
        "{path}: {shape:?} {dtype}, by {how}, in {milliseconds} ms on {device}"
    ))?;
    output::print(format!(
        "The residual |B - AX| is {residual:.2e}, which is {relative:.2e} of |B|"
    ))
}

/// With no gaps, in a buffer that may be empty.
fn dense(extents: [usize; 3], op: Op) -> Layout {
    Layout {
        buffer_len: extents.iter().product(),
        ..Layout::packed(extents, op)
    }
}

fn finite(input: Input, dtype: DType) -> Result<Operand> {
    let path = input.path.display();
    let (array, layout) = input.converted(dtype)?;
    let operand = Operand {
        array: array.into(),
        layout,
    };
    if let Some(index @ [member, row, col]) = layout
        .indices()
        .find(|&index| !operand.get(index).is_finite())
    {
        let matrix = if layout.extents[0] > 1 {
            format!(" of matrix {member}")
        } else {
            String::new()
        };
        let what = if operand.get(index).is_nan() {
            "NaN"
        } else {
            "an infinity"
        };
        bail!("{path} holds {what} in row {row} and column {col}{matrix}, so there is no solution");
    }
    Ok(operand)
}

/// The Frobenius norm of the residual that is largest beside its B, and their ratio.
fn worst(residuals: &Operand, b: &Operand) -> (f64, f64) {
    let norm = |operand, member| {
        Elements::of(operand, member)
            .lengths()
            .into_iter()
            .fold(0.0, f64::hypot)
    };
    let of_member = |member| match norm(residuals, member) {
        0.0 => (0.0, 0.0),
        residual => (residual, residual / norm(b, member)),
    };
    // Without its sign, NaN comes last in the order.
    let members = (0..residuals.layout.extents[0]).map(of_member);
    members
        .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
        .unwrap_or_default()
}

impl System {
    /// B, in the first of so many rows.
    fn copy_of_b<T: Scalar>(&self, stream: &mut Stream, rows: usize) -> Result<Resident> {
        let ([batch, _, columns], [_, m, _]) = (self.x.layout.extents, self.b.layout.extents);
        let copy = Resident::zeros(stream, T::DTYPE, dense([batch, rows, columns], Op::N))
            .context(NO_RESULT)?;
        stream.omatcopy::<T>(
            one::<T>(),
            self.b.matrix()?,
            copy.matrix_mut()?.submatrix(0..m, 0..columns)?,
        )?;
        Ok(copy)
    }

    /// Sets X, and may overwrite A.
    fn solve<T: Scalar>(
        &self,
        stream: &mut Stream,
        method: Method,
    ) -> Result<(Duration, Option<Refinement>)> {
        let (a, x) = (self.a.matrix_mut::<T>()?, self.x.matrix_mut()?);
        let copy = self.copy_of_b::<T>(stream, a.rows().max(a.cols()))?;
        let sides = copy.matrix_mut()?;
        stream.finish()?;
        let start = Instant::now();
        match method {
            Method::Refined => {
                let refinement = stream.solve_refined(a.as_ref(), sides.as_ref(), x)?;
                stream.finish()?;
                return Ok((start.elapsed(), Some(refinement)));
            }
            Method::Lu => {
                let lu = stream.lu(a)?;
                lu.check(stream)?;
                lu.solve(stream, sides)?;
            }
            Method::Qr => stream.least_squares(a, sides)?,
        }
        stream.omatcopy(
            one::<T>(),
            sides.as_ref().submatrix(0..x.rows(), 0..x.cols())?,
            x,
        )?;
        stream.finish()?;
        Ok((start.elapsed(), None))
    }

    /// B − A·X.
    fn residuals<T: Scalar>(&self, stream: &mut Stream) -> Result<Operand> {
        let copy = self.copy_of_b::<T>(stream, self.b.layout.extents[1])?;
        let minus_one = Scalar::from_c64(-Complex64::ONE);
        stream.gemm::<T, T>(
            minus_one,
            self.a.matrix()?,
            self.x.matrix()?,
            one::<T>(),
            copy.matrix_mut()?,
        )?;
        stream.finish()?;
        memory::require(copy.layout.buffer_len * size_of::<T>())
            .context("cannot hold the residual")?;
        Ok(Operand {
            array: copy.download(stream)?.into(),
            layout: copy.layout,
        })
    }
}

fn one<T: Scalar>() -> T::Acc {
    Scalar::from_c64(Complex64::ONE)
}
