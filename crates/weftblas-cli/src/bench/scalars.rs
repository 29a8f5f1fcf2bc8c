//! The makers of rotations, and the dot products summed in f64, on inputs with known results.

use anyhow::{Result, ensure};
use weftblas::DType;
use weftblas::internals::call::Call;
use weftblas_check::{Arithmetic, Array, Failure, Inputs, Operand};

use super::workload::{Argument, Workload};

pub struct Case {
    /// The value that fills each array.
    values: &'static [f64],
    /// What the last array holds after one call.
    result: f64,
}

impl Case {
    pub fn new(call: &Call) -> Result<Self> {
        let routine = call.name();
        ensure!(call.dtype() == DType::F32, "{routine} is timed in f32 only");
        let (values, result): (&[f64], _) = match routine {
            // a, b and s, then c = 3/5.
            "rotg" => (&[3.0, 4.0, 0.0, 0.0], 0.6),
            // d1, d2, y1 and the parameters, then x1, which grows by 1 + (y1/x1)².
            "rotmg" => (&[1.0, 1.0, 1.0, 0.0, 2.0], 2.5),
            _ => (&[0.5, 2.0, 0.0], call.sizes[0] as f64),
        };
        Ok(Self { values, result })
    }
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        for (argument, &value) in arguments.iter_mut().zip(self.values) {
            argument.repeat(vec![value.into()]);
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        // The bound of a sum of four terms, for as many roundings.
        let quarters = [(self.result.into(), 0.25.into()); 4];
        arrays[arrays.len() - 1].verify_sample(output, 1, |_| {
            Arithmetic::new(DType::F32, Inputs::Any).dot(quarters)
        })
    }
}
