//! Checks of driver behaviour that no specification promises.
//!
//! Each feature is tried once for a device, on work whose result is known. Configurations
//! that need a feature which failed are passed over.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use crate::family::{Config, FEATURES, Feature, Probe, board, gemm};
use crate::runtime::{Device, Force, MatMut, MatRef, Stream};
use crate::types::{DType, Error, ErrorKind, MatrixElement, Result, Scalar};
use num_complex::Complex64;

/// A probe takes about a second, nearly all of it to compile.
const PATIENCE: Duration = Duration::from_secs(60);
/// Some drivers compile on the calling thread, and expect a main thread's stack.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Probes {
    outcomes: [OnceLock<Result<()>>; FEATURES.len()],
    running: [Mutex<()>; FEATURES.len()],
}

impl Device {
    pub(crate) fn require(&self, feature: &'static Feature) -> Result<()> {
        let Probes { outcomes, running } = &self.0.probes;
        let index = (FEATURES.iter().position(|&known| known == feature)).unwrap_or_default();
        let outcome = &outcomes[index];
        let _alone = (outcome.get().is_none()).then(|| running[index].lock());
        if let Some(known) = outcome.get() {
            return known.clone();
        }
        let lacks = |cause: &dyn std::fmt::Display| {
            Error::unsupported(format!(
                "{} lacks {}: {cause}",
                self.info().name,
                feature.name
            ))
        };
        if !(feature.is_expected_on)(self.info()) {
            return Err(lacks(&"its architecture does not have it"));
        }
        // A model is plain OpenCL C. If it is wrong, checks must fail, and not pass it over.
        if self.info().models_matrix_units {
            return Ok(());
        }
        let probed = self.probe_within(PATIENCE, feature);
        match probed.inspect_err(|error| tracing::warn!(%error, feature.name, "a probe failed")) {
            // That says nothing of the feature, so the next call asks again.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(error),
            probed => (outcome.get_or_init(|| probed.map_err(|error| lacks(&error)))).clone(),
        }
    }

    /// A driver may hang as it compiles or as it runs, so the probe has a thread, which is then left behind.
    fn probe_within(&self, patience: Duration, feature: &'static Feature) -> Result<()> {
        let (device, (sender, receiver)) = (self.clone(), mpsc::channel());
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let probed = match feature.probe {
                    Probe::Product(config, DType::I8) => device.multiply::<i8, i32>(feature, config(), |stream, alpha, a, b, c| stream.gemm_i8(alpha, a, b, 0, c)),
                    Probe::Product(config, dtype) => crate::with_scalar!(dtype, T => {
                        device.multiply::<T, <T as Scalar>::Acc>(feature, config(), |stream, alpha, a, b, c| {
                            stream.gemm(alpha, a, b, Scalar::from_c64(Complex64::ZERO), c)
                        })
                    }),
                    Probe::Rendezvous => device.meet(feature),
                };
                let _ = sender.send(probed);
            })
            .map_err(|error| {
                let cause = format!("no thread can be started for a probe: {error}");
                Error::new(ErrorKind::OutOfMemory, cause)
            })?;
        let answer = receiver.recv_timeout(patience);
        if matches!(answer, Err(RecvTimeoutError::Timeout)) {
            let cause = format!("its probe gave no answer in {patience:?}");
            return Err(Error::unsupported(cause));
        }
        // It holds the device until it has ended.
        let _ = thread.join();
        answer.unwrap_or_else(|_| Err(Error::unsupported("its probe ended with no answer")))
    }

    fn meet(&self, feature: &Feature) -> Result<()> {
        let mut stream = self.stream()?;
        stream.run_untuned(&[], |info, plan| {
            board::plan_rendezvous(info, plan);
            Ok(())
        })?;
        let (met, all) = (stream.read_scratch::<u32>()?, self.info().compute_units);
        match met == all && !is_made_to_fail(feature) {
            true => Ok(()),
            false => Err(Error::unsupported(format!(
                "{met} of {all} work-groups met in its probe"
            ))),
        }
    }

    /// Multiplies small integers, which every type does exactly, deep enough to use every stage.
    fn multiply<T: MatrixElement, Sum: MatrixElement>(
        &self,
        feature: &Feature,
        config: Option<Config>,
        gemm: impl Fn(&mut Stream, Sum, MatRef<T>, MatRef<T>, MatMut<Sum>) -> Result<()>,
    ) -> Result<()> {
        const SIDE: usize = 24;
        let wrong = |cause| Error::unsupported(cause);
        let config = config.ok_or_else(|| wrong("no kernel uses it"))?;
        let in_quad = if T::STORED_AS == DType::I8 { 4 } else { 1 };
        let depth = in_quad * (8 * gemm::tile_of(&config).map_or(0, |[_, _, step]| step) + 8);
        let value = |index: usize| (index * index / 7 % 5) as f64 - 2.0;
        let numbers: Vec<T> = (0..2 * SIDE * depth)
            .map(|index| T::nearest_to(value(index).into()))
            .collect();

        let mut stream = self.stream()?;
        stream.control.probing = true;
        stream.control.force(Some(Force::Config(config)));
        let (inputs, output) = (stream.upload(&numbers)?, stream.zeros::<Sum>(SIDE * SIDE)?);
        let both = inputs.row_major(2 * SIDE, depth)?;
        let (a, b) = (
            both.submatrix(0..SIDE, 0..depth)?,
            both.submatrix(SIDE..2 * SIDE, 0..depth)?,
        );
        let alpha = if is_made_to_fail(feature) { -1.0 } else { 1.0 };
        gemm(
            &mut stream,
            Sum::nearest_to(alpha.into()),
            a,
            b.transpose(),
            output.col_major_mut(SIDE, SIDE)?,
        )?;

        let expected = (0..SIDE * SIDE).map(|index| {
            let (row, col) = (index % SIDE, SIDE + index / SIDE);
            (0..depth)
                .map(|k| value(row * depth + k) * value(col * depth + k))
                .sum::<f64>()
        });
        match expected.eq(stream
            .download(&output)?
            .iter()
            .map(|sum| sum.exact_value().re))
        {
            true => Ok(()),
            false => Err(wrong("its probe gave a wrong product")),
        }
    }
}

/// `WEFT_FAIL_PROBE` lists probes to spoil: to test the fallback, or to avoid a driver's fault.
fn is_made_to_fail(feature: &Feature) -> bool {
    std::env::var("WEFT_FAIL_PROBE").is_ok_and(|names| is_spoiled_by(&names, feature))
}

fn is_spoiled_by(names: &str, feature: &Feature) -> bool {
    let is_named = |feature: &Feature| names.split(',').any(|name| name.trim() == feature.name);
    is_named(feature) || feature.includes.is_some_and(is_named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spoiling_mma_stops_its_large_tiles_too() {
        let spoiled = |names| {
            let features = FEATURES.into_iter();
            Vec::from_iter(
                features
                    .filter(|&feature| is_spoiled_by(names, feature))
                    .map(|feature| feature.name),
            )
        };
        assert_eq!(spoiled("wgmma"), ["wgmma"]);
        assert_eq!(spoiled("large-local"), ["large-local"]);
        assert_eq!(
            spoiled("wgmma, mma"),
            ["mma", "large-local", "wgmma", "mma-turing"]
        );
        assert_eq!(spoiled("mfma"), ["mfma", "mfma-f32", "mfma-f64", "mfma-i8"]);
    }

    #[test]
    fn a_probe_passes_on_a_right_instruction_and_is_not_waited_for_without_end() {
        let real = Device::open_default().unwrap();
        let mut info = real.info().clone();
        (info.kind, info.nvidia_sm) = (weftblas_cl::DeviceKind::Gpu, None);
        (info.intel_matrix_lanes, info.models_matrix_units) = (Some(8), true);
        let device = crate::internals::pretend(&real, info).unwrap();

        let late = device
            .probe_within(Duration::ZERO, &gemm::DPAS)
            .unwrap_err();
        assert!(late.to_string().contains("gave no answer"), "{late}");
        device.probe_within(10 * PATIENCE, &gemm::DPAS).unwrap();
    }
}
