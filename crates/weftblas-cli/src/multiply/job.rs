//! A product of files: fitting its operands together, running it and saving the result.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use weftblas::internals::{control, force_on_host};
use weftblas::{Complex64, DType, Device, DeviceInfo, Host, Stream};
use weftblas_check::{Array, Layout, Op, Product, Resident, round};

use super::{Common, streamed};
use crate::devices::Identity;
use crate::input::{Input, common_batch, common_type};
use crate::npy::{Npy, byte_count, overflowed, range_advice};
use crate::{Globals, memory, output};

/// A product with this many bytes in its three matrices is streamed.
const STREAMED_BYTES: u64 = 64 << 20;
const NO_RESULT: &str = "cannot hold the result";

/// Refuses a factor that the type of the sums would make infinite, or zero.
fn check_factor(option: &str, factor: Complex64, dtype: DType) -> Result<()> {
    let dtype = dtype.accumulator();
    let rounded = round(dtype, factor);
    if let Some(part) = overflowed(factor, rounded) {
        bail!("{option} is {part:e}, and {}", range_advice(dtype));
    }
    ensure!(
        rounded != Complex64::ZERO || factor == Complex64::ZERO,
        "{option} is so small that it is 0 in {dtype}; choose a wider type with --dtype"
    );
    Ok(())
}

/// A product whose operands fit each other.
pub(super) struct Job<'a> {
    common: &'a Common,
    factors: [Input<'a>; 2],
    added: Option<Input<'a>>,
    shape: Vec<usize>,
    pub layout: Layout,
    pub dtype: DType,
    pub product: Product,
}

impl<'a> Job<'a> {
    /// With `f32_out`, what is added takes the result's type and has no say in the factors'.
    pub fn new(
        common: &'a Common,
        [a, b]: [Input<'a>; 2],
        bias: Option<&Input>,
        f32_out: bool,
    ) -> Result<Self> {
        let a = a.transposed(common.transpose_a);
        let ([_, m, k], [_, rows, n]) = (a.layout.extents, b.layout.extents);
        let (a_path, b_path) = (a.path.display(), b.path.display());
        ensure!(
            k == rows,
            "shapes do not match: {a_path} gives {m}x{k} and {b_path} gives {rows}x{n}, but {k} is not {rows}; does one of them need a transpose?"
        );
        let batch = common_batch(&a, &b)?;
        let shape = match (a.npy.shape.len(), b.npy.shape.len()) {
            (_, 1) => vec![m],
            (2, 2) => vec![m, n],
            _ => vec![batch, m, n],
        };
        let added = common.add.as_deref();
        let added = added
            .map(|path| Input::read_addend(path, &shape))
            .transpose()?;

        let beta = if added.is_some() {
            common.beta.unwrap_or(Complex64::ONE)
        } else {
            Complex64::ZERO
        };
        let complex_factor = common.alpha.im != 0.0 || beta.im != 0.0;
        let inputs = || {
            [&a, &b]
                .into_iter()
                .chain(added.iter().chain(bias).filter(|_| !f32_out))
        };
        let dtype = match common.dtype {
            Some(dtype) => dtype,
            None => common_type(&Vec::from_iter(inputs()), complex_factor)?,
        };
        ensure!(
            dtype.is_complex() || !complex_factor,
            "--alpha and --beta must be real in {dtype}; for complex ones use --dtype c32 or c64"
        );
        check_factor("--alpha", common.alpha, dtype)?;
        check_factor("--beta", beta, dtype)?;
        let buffer_len =
            byte_count(dtype, &shape).context("the result is too large")? / dtype.size();
        let fresh = Layout {
            buffer_len,
            ..Layout::packed([batch, m, n], Op::T)
        };
        let layout = added.as_ref().map_or(fresh, |added| added.layout);
        let product = Product {
            alpha: common.alpha,
            beta,
            ..Product::PLAIN
        };
        Ok(Self {
            common,
            factors: [a, b],
            added,
            shape,
            layout,
            dtype,
            product,
        })
    }

    /// Whether streaming would be faster than uploading everything, or the only way.
    pub fn is_large(&self, output_type: DType, info: &DeviceInfo) -> bool {
        let [a, b] = self
            .factors
            .each_ref()
            .map(|factor| (factor.layout, self.dtype));
        let sizes = [a, b, (self.layout, output_type)]
            .map(|(layout, dtype)| (layout.buffer_len * dtype.size()) as u64);
        let total: u64 = sizes.iter().sum();
        total / self.layout.extents[0].max(1) as u64 >= STREAMED_BYTES
            || total > info.global_memory / 2
            || sizes.iter().any(|&size| size > info.max_allocation)
    }

    pub fn run(
        self,
        globals: &Globals,
        device: &Device,
        output_type: DType,
        call: impl FnOnce(&Product, &mut Stream, [&Resident; 3]) -> Result<()>,
    ) -> Result<()> {
        let (mut stream, result) = (device.stream()?, self.result());
        if self.layout.buffer_len == 0 {
            return result.save(globals, device, Array::zeros(output_type, 0));
        }
        control(&mut stream).force(self.common.kernel);
        let c = match self.added {
            Some(added) => added.upload(&stream, output_type)?,
            None => Resident::zeros(&stream, output_type, self.layout).context(NO_RESULT)?,
        };
        let [a, b] = self
            .factors
            .map(|factor| factor.upload(&stream, self.dtype));
        call(&self.product, &mut stream, [&a?, &b?, &c])?;
        // The driver may still be compiling, and must not be left without memory for that.
        stream.finish()?;
        memory::require(self.layout.buffer_len * output_type.size()).context(NO_RESULT)?;
        result.save(globals, device, c.download(&stream)?)
    }

    pub fn stream(
        self,
        globals: &Globals,
        device: &Device,
        output_type: DType,
        bias: Option<Input>,
        memory_limit: Option<usize>,
    ) -> Result<()> {
        let (mut host, result) = (Host::new(device), self.result());
        if let Some(force) = self.common.kernel {
            force_on_host(&mut host, force);
        }
        if let Some(bytes) = memory_limit {
            host.set_memory_limit(bytes);
        }
        let mut c = match self.added {
            Some(added) => added.converted(output_type)?,
            None => (
                memory::zeros(output_type, self.layout.buffer_len).context(NO_RESULT)?,
                self.layout,
            ),
        };
        let [a, b] = self.factors.map(|factor| factor.converted(self.dtype));
        let bias = bias.map(|bias| bias.converted(output_type)).transpose()?;
        streamed::gemm(&mut host, &self.product, &[a?, b?], bias.as_ref(), &mut c)?;
        result.save(globals, device, c.0)
    }

    fn result(&self) -> Destination<'a> {
        Destination {
            path: &self.common.output,
            shape: self.shape.clone(),
            fortran_order: self
                .added
                .as_ref()
                .is_some_and(|added| added.npy.fortran_order),
        }
    }
}

/// The file that a result goes to.
struct Destination<'a> {
    path: &'a Path,
    shape: Vec<usize>,
    fortran_order: bool,
}

impl Destination<'_> {
    fn save(self, globals: &Globals, device: &Device, array: Array) -> Result<()> {
        let (shape, output_type) = (self.shape, array.dtype());
        Npy::new(array, shape.clone(), self.fortran_order).write(self.path)?;

        let (path, device) = (self.path.display().to_string(), Identity::of(device.info()));
        if globals.json {
            let dtype = output_type.name();
            return output::print_json(
                &serde_json::json!({ "device": device, "output": path, "shape": shape, "dtype": dtype }),
            );
        }
        output::print(format!(
            "{path}: {shape:?} {output_type}, computed on {device}"
        ))
    }
}
