//! Checks of driver behaviour that no specification promises.
//!
//! Each feature is tried once for a device, on a product whose result is known. Configurations
//! that need a feature which failed are passed over.

use std::sync::{Mutex, OnceLock};

use crate::family::{Feature, gemm};
use crate::runtime::{Device, Force};
use crate::types::{Error, ErrorKind, Result, Scalar};
use half::f16;
use num_complex::Complex64;

#[derive(Default)]
pub(crate) struct Probes {
    outcomes: [OnceLock<Result<()>>; Feature::ALL.len()],
    running: [Mutex<()>; Feature::ALL.len()],
}

impl Device {
    pub(crate) fn require(&self, feature: Feature) -> Result<()> {
        let Probes { outcomes, running } = &self.0.probes;
        let outcome = &outcomes[feature as usize];
        let _alone = (outcome.get().is_none()).then(|| running[feature as usize].lock());
        if let Some(known) = outcome.get() {
            return known.clone();
        }
        let lacks = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Unsupported,
                format!("{} lacks {}: {cause}", self.info().name, feature.name()),
            )
        };
        let probed = match feature {
            _ if !feature.is_expected_on(self.info()) => {
                return Err(lacks(&"its architecture does not have it"));
            }
            Feature::AsyncCopy => self.probe::<f32>(feature),
            _ => self.probe::<f16>(feature),
        };
        match probed.inspect_err(|error| tracing::warn!(%error, ?feature, "a probe failed")) {
            // That says nothing of the feature, so the next call asks again.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(error),
            probed => (outcome.get_or_init(|| probed.map_err(|error| lacks(&error)))).clone(),
        }
    }

    /// Multiplies small integers, which every type does exactly, deep enough to use every stage.
    fn probe<T: Scalar<Acc = f32>>(&self, feature: Feature) -> Result<()> {
        const SIDE: usize = 24;
        let wrong = |cause| Error::new(ErrorKind::Unsupported, cause);
        let config = gemm::probe_config(feature).ok_or_else(|| wrong("no kernel uses it"))?;
        let depth = 8 * gemm::tile_of(&config).map_or(0, |[_, _, step]| step) + 8;
        let value = |index: usize| (index * index / 7 % 5) as f32 - 2.0;
        let numbers: Vec<T> = (0..2 * SIDE * depth)
            .map(|index| T::from_c64(Complex64::from(f64::from(value(index)))))
            .collect();

        let mut stream = self.stream()?;
        stream.control.probing = true;
        stream.control.force(Some(Force::Config(config)));
        let (inputs, output) = (stream.upload(&numbers)?, stream.zeros::<f32>(SIDE * SIDE)?);
        let both = inputs.row_major(2 * SIDE, depth)?;
        let (a, b) = (
            both.submatrix(0..SIDE, 0..depth)?,
            both.submatrix(SIDE..2 * SIDE, 0..depth)?,
        );
        let alpha = if is_made_to_fail(feature) { -1.0 } else { 1.0 };
        stream.gemm(
            alpha,
            a,
            b.transpose(),
            0.0,
            output.col_major_mut(SIDE, SIDE)?,
        )?;

        let expected = (0..SIDE * SIDE).map(|index| {
            let (row, col) = (index % SIDE, SIDE + index / SIDE);
            (0..depth)
                .map(|k| value(row * depth + k) * value(col * depth + k))
                .sum::<f32>()
        });
        match expected.eq(stream.download(&output)?) {
            true => Ok(()),
            false => Err(wrong("its probe gave a wrong product")),
        }
    }
}

/// `WEFT_FAIL_PROBE` lists probes to spoil: to test the fallback, or to avoid a driver's fault.
fn is_made_to_fail(feature: Feature) -> bool {
    std::env::var("WEFT_FAIL_PROBE").is_ok_and(|names| is_spoiled_by(&names, feature))
}

fn is_spoiled_by(names: &str, feature: Feature) -> bool {
    let is_named = |feature: Feature| names.split(',').any(|name| name.trim() == feature.name());
    // The mma loop's large tiles ask for this probe alone, since it runs mma.sync too.
    is_named(feature) || (feature == Feature::LargeLocal && is_named(Feature::Mma))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spoiling_mma_stops_its_large_tiles_too() {
        let spoiled = |names| {
            let features = Feature::ALL.iter().copied();
            Vec::from_iter(features.filter(|&feature| is_spoiled_by(names, feature)))
        };
        assert_eq!(spoiled("wgmma"), [Feature::Wgmma]);
        assert_eq!(spoiled("large-local"), [Feature::LargeLocal]);
        assert_eq!(spoiled("wgmma, mma"), Feature::ALL[1..]);
    }
}
