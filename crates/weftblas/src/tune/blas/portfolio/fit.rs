//! Fitting a configuration's costs to its measured times.

use crate::family::gemm::{Costs, Cut, Model};

/// One timing.
pub struct Sample {
    pub model: Model,
    pub cut: Cut,
    pub microseconds: f32,
    /// Predictions matter most where the configuration might be chosen.
    pub weight: f32,
}

/// How strongly a cost that the timings leave open stays near its estimate.
const PRIOR: f32 = 2e-3;
/// Errors past this, in the logarithm, count in proportion and not squared: timings have outliers.
const USUAL_ERROR: f32 = 0.05;
const SWEEPS: usize = 60;

fn loss(costs: &Costs, estimate: &Costs, samples: &[Sample]) -> f32 {
    let error = |sample: &Sample| {
        let miss = (sample.model.predict(costs, sample.cut) / sample.microseconds).ln();
        sample.weight * 2.0 * USUAL_ERROR * (miss.hypot(USUAL_ERROR) - USUAL_ERROR)
    };
    let pairs = costs.values().iter().zip(estimate.values());
    let drift = pairs.map(|(cost, estimate)| (cost / estimate).ln().powi(2));
    samples.iter().map(error).sum::<f32>() + PRIOR * drift.sum::<f32>()
}

/// Scales one cost at a time, by steps that grow while they help.
fn descend(mut costs: Costs, estimate: &Costs, samples: &[Sample], sweeps: usize) -> (Costs, f32) {
    let mut least = loss(&costs, estimate, samples);
    // The last is the count of work-groups.
    let mut steps = vec![0.2f32; Costs::NAMES.len() - 1];
    for _ in 0..sweeps {
        for (index, step) in steps.iter_mut().enumerate() {
            let mut moved = costs;
            moved.values_mut()[index] *= step.exp();
            let tried = loss(&moved, estimate, samples);
            if tried < least {
                (costs, least, *step) = (moved, tried, (*step * 1.6).clamp(-1.0, 1.0));
            } else {
                *step = -step.signum() * (0.6 * step.abs()).max(2e-3);
            }
        }
    }
    (costs, least)
}

/// The costs that explain the `samples` best. With `resident_varies`, other counts of resident
/// work-groups than the estimate's are tried too, since only the compiler knows the registers.
pub fn fit(estimate: &Costs, samples: &[Sample], resident_varies: bool) -> Costs {
    // A device that is ten times slower should not have to be reached one cost at a time.
    let ratio = |sample: &Sample| sample.microseconds / sample.model.predict(estimate, sample.cut);
    let mut ratios = Vec::from_iter(samples.iter().map(ratio));
    ratios.sort_by(f32::total_cmp);
    let mut estimate = *estimate;
    let resident = estimate.resident;
    let slower = ratios.get(ratios.len() / 2).copied().unwrap_or(1.0);
    (estimate.values_mut().iter_mut()).for_each(|cost| *cost *= slower);
    (estimate.resident, estimate.crowding) = (resident, estimate.crowding / slower);

    let (rough, _) = descend(estimate, &estimate, samples, SWEEPS / 3);
    let mut counts =
        [1.0, 0.5, 0.75, 1.3, 1.6, 2.0].map(|factor| (resident * factor).round().clamp(1.0, 32.0));
    counts.sort_by(f32::total_cmp);
    let mut counts = counts.to_vec();
    counts.dedup();
    counts.retain(|&count| resident_varies || count == resident);
    let tried = counts
        .into_iter()
        .map(|resident| descend(Costs { resident, ..rough }, &estimate, samples, SWEEPS / 6));
    // Timings tell the counts apart only weakly, so another must fit clearly better.
    let doubted =
        |(costs, loss): &(Costs, f32)| loss * if costs.resident == resident { 1.0 } else { 1.1 };
    let best = tried
        .min_by(|a, b| doubted(a).total_cmp(&doubted(b)))
        .map_or(rough, |(costs, _)| costs);
    descend(best, &estimate, samples, SWEEPS).0
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::db::{DeviceName, describe};
    use crate::family::gemm::{GEMM, typical};
    use crate::family::{Family, Key};
    use crate::types::DType;

    #[test]
    fn fitted_costs_predict_shapes_that_were_not_timed() {
        let info = describe(&DeviceName {
            kind: "GPU".into(),
            vendor: "NVIDIA".into(),
            architecture: "SM9.0".into(),
            name: String::new(),
        });
        let rng = &mut Rng::with_seed(1);
        for (dtype, slower) in [(DType::F16, 1.5), (DType::F32, 20.0)] {
            let key = Key::new(&GEMM, dtype, 0, &[4096; 3]);
            let config = (&GEMM as &dyn Family).defaults(&info, &key)[0];
            let large = typical(&key, key.extents()).unwrap();
            let estimate = large.estimate(&info, config).unwrap().costs;
            let mut truth = estimate;
            (truth.values_mut().iter_mut())
                .for_each(|cost| *cost *= slower * (0.5 + 1.5 * rng.f32()));
            (truth.resident, truth.crowding) = (estimate.resident, 0.5);

            let samples = Vec::from_iter((0..160).map(|_| {
                let [m, n, k] = [(); 3].map(|()| 8 * (2.0 + 8.0 * rng.f32()).exp2() as usize);
                let model = typical(&key, [m, n, k, 1])
                    .unwrap()
                    .model(&info, &config)
                    .unwrap();
                let cut = model.best(&estimate).cut;
                let microseconds = model.predict(&truth, cut) * (0.98 + 0.04 * rng.f32());
                Sample {
                    model,
                    cut,
                    microseconds,
                    weight: 1.0,
                }
            }));
            let (timed, held_out) = samples.split_at(80);
            let mean_error = |costs: &Costs| {
                let miss =
                    |sample: &Sample| sample.model.predict(costs, sample.cut) / sample.microseconds;
                held_out
                    .iter()
                    .map(|sample| miss(sample).ln().abs())
                    .sum::<f32>()
                    / 80.0
            };
            let fitted = fit(&estimate, timed, dtype == DType::F32);
            let errors = [&estimate, &fitted].map(mean_error);
            // The noise alone gives 0.01.
            assert!(errors[0] > 0.2 && errors[1] < 0.03, "{dtype}: {errors:?}");
            assert!(Costs::from_named(&fitted.named()).is_some());
        }
    }
}
