//! Calls of random sizes, on which speed is judged and costs are fitted.

use fastrand::Rng;

use super::operands::is_aligned;
use super::{Call, Flag, Kind, Op, Routine, refuse};
use crate::types::{DType, Result};

/// No extent is drawn shorter, and two shapes in three are rounded to its multiples.
const UNIT: usize = 8;
const MAX_BATCH: usize = 16_384;

/// LAPACK's names for Cholesky, LU and QR.
pub const FACTORISATIONS: [&str; 3] = ["potrf", "getrf", "geqrf"];
/// And for eigenvalues and the SVD.
pub const SPECTRA: [&str; 2] = ["syevd", "gesdd"];

/// A population of calls. Extents are log-uniform between their limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RandomKind {
    /// Real products with extents from 8 to 20,000, and 10⁹ < mnk < 10¹¹.
    Gemm,
    /// Extents from 8 to 512, in batches whose operands hold 4 to 64 million elements.
    Batch,
    /// Complex products with extents from 200 to 3,000.
    Complex,
    /// Matrices of 8 to 60 million elements, with extents from 100 to 100,000.
    Gemv,
    /// syrk, trsm, trmm and symm, with extents from 200 to 4,000.
    Level3,
    /// potrf, getrf and geqrf of orders from 2,000 to 16,000.
    Factor,
    /// The same, from 256 to 1,000.
    FactorSmall,
    /// geqrf of 16 to 64 million elements, in 32 to 256 columns.
    FactorTall,
    /// All three of orders from 8 to 512, in batches of 4 to 64 million elements.
    FactorBatch,
    /// syevd of orders from 1,000 to 8,000.
    Eigh,
    /// gesdd of orders from 1,000 to 4,000.
    Svd,
    /// Both, of orders from 8 to 32, in batches of 4 to 64 million elements.
    SpectrumBatch,
    /// Layers with filters of 1, 3 or 5, sides from 7 to 112, 32 to 512 channels and filters, and 8 to
    /// 64 images, of fewer than 10¹¹ products. One in four has a stride of 2.
    Conv,
    /// The same layers, with Winograd's method allowed.
    ConvWinograd,
    /// Such layers with filters of 3 or 5. Half are depthwise, and the others have 2 to 32 groups.
    ConvGrouped,
    /// Transposed layers with filters of 2 to 5 and a stride of 2, from sides of 7 to 56.
    ConvTransposed,
    /// Products of 8-bit integers, in the shapes of [`Gemm`](Self::Gemm) but in units of 16.
    Int8,
    /// Mixtures of 8 to 64 experts, which share 2,048 to 16,384 tokens and have weights with sides from 1,024 to 14,336.
    Grouped,
    /// Emulated products of doubles, with extents from 7,000 to 14,000.
    Emulated,
}

impl RandomKind {
    /// Every kind.
    pub const ALL: [Self; 19] = [
        Self::Gemm,
        Self::Batch,
        Self::Complex,
        Self::Gemv,
        Self::Level3,
        Self::Factor,
        Self::FactorSmall,
        Self::FactorTall,
        Self::FactorBatch,
        Self::Eigh,
        Self::Svd,
        Self::SpectrumBatch,
        Self::Conv,
        Self::ConvWinograd,
        Self::ConvGrouped,
        Self::ConvTransposed,
        Self::Int8,
        Self::Grouped,
        Self::Emulated,
    ];

    /// Its word on the command line.
    pub fn name(self) -> &'static str {
        [
            "gemm",
            "batch",
            "complex",
            "gemv",
            "level3",
            "factor",
            "factor-small",
            "factor-tall",
            "factor-batch",
            "eigh",
            "svd",
            "spectrum-batch",
            "conv",
            "conv-winograd",
            "conv-grouped",
            "conv-transposed",
            "int8",
            "grouped",
            "emulated",
        ][self as usize]
    }

    /// The types that it draws from.
    pub fn dtypes(self) -> &'static [DType] {
        match self {
            Self::Gemm | Self::Batch | Self::Gemv => {
                &[DType::F16, DType::BF16, DType::F32, DType::F64]
            }
            Self::Int8 => &[DType::I8],
            Self::Grouped => &[DType::BF16],
            Self::Emulated => &[DType::F64],
            Self::Complex => &[DType::C32, DType::C64],
            Self::Level3
            | Self::Factor
            | Self::FactorSmall
            | Self::FactorTall
            | Self::FactorBatch
            | Self::Eigh
            | Self::Svd
            | Self::SpectrumBatch => &[DType::F32, DType::F64],
            Self::Conv | Self::ConvWinograd | Self::ConvGrouped | Self::ConvTransposed => {
                &[DType::F16, DType::F32]
            }
        }
    }

    /// Whether it is one of convolutions.
    pub fn has_layers(self) -> bool {
        matches!(
            self,
            Self::Conv | Self::ConvWinograd | Self::ConvGrouped | Self::ConvTransposed
        )
    }

    /// How many extents it has, their limits, and the limits of their product.
    fn limits(self) -> (usize, [f64; 2], [f64; 2]) {
        const ANY: [f64; 2] = [0.0, f64::INFINITY];
        match self {
            Self::Grouped => (3, [1024.0, 14336.0], [0.0, 5e11]),
            Self::Emulated => (3, [7e3, 14e3], ANY),
            Self::Gemm | Self::Int8 => (3, [8.0, 20e3], [1e9, 1e11]),
            Self::Batch => (3, [8.0, 512.0], ANY),
            Self::Complex => (3, [200.0, 3e3], ANY),
            Self::Gemv => (2, [100.0, 100e3], [8e6, 60e6]),
            Self::Level3 => (2, [200.0, 4e3], ANY),
            Self::Factor => (1, [2e3, 16e3], ANY),
            Self::FactorSmall => (1, [256.0, 1e3], ANY),
            // The columns.
            Self::FactorTall => (1, [32.0, 256.0], ANY),
            Self::FactorBatch => (1, [8.0, 512.0], ANY),
            Self::Eigh => (1, [1e3, 8e3], ANY),
            Self::Svd => (1, [1e3, 4e3], ANY),
            Self::SpectrumBatch => (1, [8.0, 32.0], ANY),
            // The image's side.
            Self::Conv | Self::ConvWinograd | Self::ConvGrouped => (1, [7.0, 112.0], ANY),
            Self::ConvTransposed => (1, [7.0, 56.0], ANY),
        }
    }
}

/// How to draw calls. Whatever is `None` is drawn too.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    /// The population.
    pub kind: RandomKind,
    /// The type, which need not be one of the kind's own.
    pub dtype: Option<DType>,
    /// The transposes; a routine with fewer takes the first.
    pub ops: Option<[Op; 2]>,
    /// Extents are multiples of 8; or, if false, some input's lines do not start on 16 bytes.
    /// Layers ignore it.
    pub aligned: Option<bool>,
    /// From 0.02 to 1. It multiplies the limits of each extent, for a slow device.
    pub scale: f64,
}

impl Draw {
    /// The whole population, at its full size.
    pub fn new(kind: RandomKind) -> Self {
        Self {
            kind,
            dtype: None,
            ops: None,
            aligned: None,
            scale: 1.0,
        }
    }

    /// The first `count` calls of this seed. Each kind has a sequence of its own, but allowing
    /// Winograd's method changes none.
    pub fn calls(&self, seed: u64, count: usize) -> Result<Vec<Call>> {
        let kind = match self.kind {
            RandomKind::ConvWinograd => RandomKind::Conv,
            kind => kind,
        };
        let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ kind as u64);
        (0..count).map(|_| self.call(&mut rng)).collect()
    }

    /// One call.
    pub fn call(&self, rng: &mut Rng) -> Result<Call> {
        if !(0.02..=1.0).contains(&self.scale) {
            return refuse(format!("scale must be from 0.02 to 1, not {}", self.scale));
        }
        let (name, dtypes) = (self.routine(rng), self.kind.dtypes());
        let dtype = self.dtype.unwrap_or(dtypes[rng.usize(..dtypes.len())]);
        if self.kind.has_layers() {
            return self.layer(dtype, rng);
        }
        let routine = Routine::named(name)?;
        // Other libraries factor only by columns, and are at their best on the lower triangle.
        let is_plain = matches!(routine.kind(), Kind::Factor | Kind::Spectrum);
        let choices = if is_plain {
            1
        } else {
            2 + usize::from(dtype.is_complex())
        };
        let ops = &Op::ALL[..routine.letters().len().min(choices)];
        let is_grouped = self.kind == RandomKind::Grouped;
        let letters: String = (0..routine.op_count())
            .map(|place| {
                // A token's features are neighbours.
                let choices = if is_grouped && place == 1 {
                    1
                } else {
                    ops.len()
                };
                self.ops
                    .map_or_else(|| ops[rng.usize(..choices)], |ops| ops[place])
            })
            .map(|op| format!("{op:?}"))
            .collect();
        let flags = [Flag::Upper, Flag::Right]
            .map(|flag| (flag, !is_plain && routine.takes(flag) && rng.bool()));
        let in_units = self.aligned.unwrap_or(rng.u8(..3) > 0 || is_grouped);
        let unit = if in_units {
            UNIT.max(dtype.full_run())
        } else {
            1
        };
        let must_be_odd = self.aligned == Some(false) && dtype.size() < 16;
        loop {
            let call = Call::new(name, dtype, &letters, &self.sizes(name, unit, rng))?;
            let call = (call
                .with(Flag::Grouped, is_grouped)
                .with(Flag::Emulated, self.kind == RandomKind::Emulated))
            .checked()?;
            let call = (flags.iter()).fold(call, |call, &(flag, wanted)| call.with(flag, wanted));
            if !must_be_odd || call.has_odd_input() {
                return Ok(call);
            }
        }
    }

    fn routine(&self, rng: &mut Rng) -> &'static str {
        match self.kind {
            RandomKind::Gemm
            | RandomKind::Batch
            | RandomKind::Complex
            | RandomKind::Int8
            | RandomKind::Grouped
            | RandomKind::Emulated => "gemm",
            RandomKind::Gemv => "gemv",
            RandomKind::Level3 => ["syrk", "trsm", "trmm", "symm"][rng.usize(..4)],
            RandomKind::Factor | RandomKind::FactorSmall | RandomKind::FactorBatch => {
                FACTORISATIONS[rng.usize(..3)]
            }
            RandomKind::FactorTall => "geqrf",
            RandomKind::Eigh => "syevd",
            RandomKind::Svd => "gesdd",
            RandomKind::SpectrumBatch => SPECTRA[rng.usize(..2)],
            RandomKind::Conv
            | RandomKind::ConvWinograd
            | RandomKind::ConvGrouped
            | RandomKind::ConvTransposed => "conv",
        }
    }

    /// Networks have channels in multiples of 8, and images of any side.
    fn layer(&self, dtype: DType, rng: &mut Rng) -> Result<Call> {
        let is_depthwise = rng.bool();
        loop {
            let mut extent = |limits: [f64; 2], scale: f64, unit: usize| {
                ((log_uniform(limits, rng) * scale / unit as f64).round() as usize).max(1) * unit
            };
            let (side, batch) = (
                extent(self.kind.limits().1, 1.0, 1),
                extent([8.0, 64.0], self.scale.powi(2), 1),
            );
            let [channels, filters] =
                [(); 2].map(|()| extent([32.0, 512.0], self.scale.sqrt(), UNIT));
            let stride = 1 + usize::from(rng.u8(..4) == 0);
            let [filters, size, stride, groups] = match self.kind {
                RandomKind::ConvTransposed => [filters, rng.usize(2..=5), 2, 1],
                RandomKind::ConvGrouped => {
                    let groups = if is_depthwise {
                        channels
                    } else {
                        2 << rng.u8(..5)
                    };
                    [channels, 3 + 2 * rng.usize(..2), stride, groups]
                }
                _ => [filters, 1 + 2 * rng.usize(..3), stride, 1],
            };
            if channels % groups != 0 {
                continue;
            }
            let letter = format!("{:?}", self.ops.map_or(Op::N, |ops| ops[0]));
            let sizes = [channels, side, side, filters, size, stride, batch, groups];
            let call = Call::new("conv", dtype, &letter, &sizes)?
                .with(Flag::Transposed, self.kind == RandomKind::ConvTransposed)
                .with(Flag::Winograd, self.kind == RandomKind::ConvWinograd);
            if call.work().0 < 2e11 * dtype.parts().pow(2) as f64 * self.scale.powi(2) {
                return Ok(call);
            }
        }
    }

    fn sizes(&self, routine: &str, step: usize, rng: &mut Rng) -> Vec<usize> {
        let (axes, extents, product) = self.kind.limits();
        // A thin matrix shrinks in its height alone.
        let scale = if self.kind == RandomKind::FactorTall {
            1.0
        } else {
            self.scale
        };
        // An odd extent stays within the limits, or the search for an unaligned call would not end.
        let extents = [(extents[0], UNIT), (extents[1], step.max(UNIT) + 2)]
            .map(|(limit, floor)| (limit * scale).max(floor as f64));
        let [least, most] = product.map(|limit| limit * self.scale.powi(axes as i32));
        loop {
            let extent = |_| (log_uniform(extents, rng) / step as f64).round() as usize * step;
            let mut sizes = Vec::from_iter((0..axes).map(extent));
            if self.kind == RandomKind::Grouped {
                // Networks' widths are multiples of 64, but their tokens are any number.
                let width = |side: usize| {
                    if step == 1 {
                        side
                    } else {
                        side.next_multiple_of(64)
                    }
                };
                let tokens = (log_uniform([2048.0, 16384.0], rng) * scale) as usize;
                sizes = vec![width(sizes[0]), tokens, width(sizes[2])];
            }
            let product: f64 = sizes.iter().map(|&size| size as f64).product();
            let mut elements =
                |least| (log_uniform([least, 64e6], rng) * self.scale.powi(2)) as usize;
            match (self.kind, &sizes[..]) {
                (RandomKind::Batch, &[m, n, k]) => {
                    sizes.push((elements(4e6) / (m * k + k * n + m * n)).clamp(2, MAX_BATCH))
                }
                (RandomKind::Grouped, _) => sizes.push(8 << rng.u8(..4)),
                (RandomKind::FactorTall, &[n]) => {
                    sizes.insert(0, (elements(16e6) / n).next_multiple_of(step))
                }
                (kind, &[n]) => {
                    sizes.extend((!matches!(routine, "potrf" | "syevd")).then_some(n));
                    sizes.extend(
                        matches!(kind, RandomKind::FactorBatch | RandomKind::SpectrumBatch)
                            .then(|| (elements(4e6) / (n * n)).clamp(2, MAX_BATCH)),
                    );
                }
                _ => {}
            }
            if least < product && product < most {
                return sizes;
            }
        }
    }
}

fn log_uniform([least, most]: [f64; 2], rng: &mut Rng) -> f64 {
    least * (most / least).powf(rng.f64())
}

impl Routine {
    /// Sizes from 1 to about 20 that it accepts.
    pub fn small_sizes(self, rng: &mut Rng) -> Vec<usize> {
        let mut sizes = Vec::from_iter(self.sizes().iter().map(|_| rng.usize(1..20)));
        if let (Kind::Conv, [channels, _, _, filters, .., groups]) = (self.kind(), &mut sizes[..]) {
            *groups = 1 + *groups % 3;
            [*channels, *filters] =
                [*channels, *filters].map(|count| count.next_multiple_of(*groups));
        }
        sizes
    }
}

impl Call {
    fn has_odd_input(&self) -> bool {
        let operands = self.operands();
        let inputs = &operands[..operands.len() - 1];
        (inputs.iter()).any(|input| !is_aligned(&input.layout(), input.dtype))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn products_fill_their_limits() {
        let calls = Draw::new(RandomKind::Gemm).calls(1, 3000).unwrap();
        let extents = || calls.iter().flat_map(|call| &call.sizes[..3]);
        assert!((8..16).contains(extents().min().unwrap()));
        assert!((19_000..=20_000).contains(extents().max().unwrap()));
        assert!((calls.iter()).all(|call| (2e9..2e11).contains(&call.work().0)));
        let in_units = |call: &&Call| call.sizes[..3].iter().all(|size| size % 8 == 0);
        assert!((1900..2100).contains(&calls.iter().filter(in_units).count()));
        let classes: HashSet<_> = calls.iter().map(|call| (call.dtype(), call.ops)).collect();
        assert_eq!(classes.len(), 16);
    }

    #[test]
    fn a_seed_repeats_and_what_is_given_holds() {
        for kind in RandomKind::ALL {
            let any = Draw::new(kind);
            assert_eq!(any.calls(7, 9).unwrap(), any.calls(7, 20).unwrap()[..9]);
            assert_ne!(any.calls(7, 9).unwrap(), any.calls(8, 9).unwrap());
            if kind.has_layers() || kind == RandomKind::Grouped {
                continue;
            }
            for (aligned, scale) in [(true, 1.0), (false, 1.0), (true, 0.02), (false, 0.02)] {
                let given = Draw {
                    dtype: Some(DType::F64),
                    ops: Some([Op::T, Op::N]),
                    aligned: Some(aligned),
                    scale,
                    kind,
                };
                for call in given.calls(7, 30).unwrap() {
                    assert_eq!((call.dtype(), call.is_aligned()), (DType::F64, aligned));
                    assert!("TN".starts_with(&call.letters()), "{call}");
                    let axis = usize::from(kind == RandomKind::FactorTall);
                    assert!(call.sizes[axis] as f64 <= 100e3 * scale, "{call}");
                }
            }
        }
    }
}
