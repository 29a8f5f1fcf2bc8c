//! Level 3 on structured matrices. Each routine is a sequence of GEMM calls, and is tuned by
//! tuning those: it is planned, but never timed or checked itself.

use super::survey::Survey;
use crate::routine::call::Call;
use crate::types::Result;

/// The GEMM calls that `shape` makes, each at the middle of its bucket. A `counted` weight is
/// multiplied by their number; any other is divided among them by their work.
pub(super) fn products(
    survey: &mut Survey,
    shape: &Call,
    weight: f64,
    counted: bool,
) -> Result<Vec<(Call, f64)>> {
    let keys = survey
        .keys(shape)?
        .into_iter()
        .filter(|key| key.family.name() == "gemm");
    let calls = keys.map(|key| {
        let (variant, odd) = key.class_name().split_at(2);
        Ok(Call::new("gemm", key.dtype, variant, &key.extents())?.aligned(odd.is_empty()))
    });
    let calls = calls.collect::<Result<Vec<_>>>()?;
    let total: f64 = calls.iter().map(|call| call.work().0).sum();
    Ok(calls
        .into_iter()
        .map(|call| {
            (
                call,
                if counted {
                    weight
                } else {
                    weight * call.work().0 / total
                },
            )
        })
        .collect())
}
