//! `--refine`: an f64 solve that factors in f32 and refines, beside the plain one.

use anyhow::{Result, anyhow};
use weftblas::{DType, Refinement, Stream};
use weftblas_check::{Elements, Layout, Op, Operand, Resident, Residuals};

use super::pool::{Contents, Pools};
use super::timing::{Contestant, Effort, batch};
use crate::Globals;
use crate::devices::Identity;
use crate::output::{self, count, figure};

/// One way to solve A·x = b that leaves A and b as they were.
struct Solver<'a> {
    stream: Stream,
    a: &'a Resident,
    b: &'a Resident,
    x: Resident,
    /// The plain solve's copy of A.
    factors: Option<Resident>,
    refinement: Option<Refinement>,
}

impl Contestant for Solver<'_> {
    fn call(&mut self) -> Result<()> {
        let (a, b, x) = (
            self.a.matrix::<f64>()?,
            self.b.matrix()?,
            self.x.matrix_mut()?,
        );
        let stream = &mut self.stream;
        let Some(factors) = &self.factors else {
            self.refinement = Some(stream.solve_refined(a, b, x)?);
            return Ok(());
        };
        stream.omatcopy(1.0, a, factors.matrix_mut()?)?;
        stream.omatcopy(1.0, b, x)?;
        let lu = stream.lu(factors.matrix_mut()?)?;
        lu.solve(stream, x)?;
        Ok(lu.check(stream)?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.stream.finish()?)
    }
}

pub fn run(globals: &Globals, stream: &Stream, effort: &Effort, order: usize) -> Result<()> {
    let mut pools = Pools::default();
    let mut random = |argument: usize, columns: usize| {
        let layout = Layout::packed([1, order, columns], Op::N);
        let operand = Operand {
            array: pools.get(DType::F64, argument),
            layout,
        };
        let resident = Resident::zeros(stream, DType::F64, layout)?;
        Contents::of(&operand).write(stream, &resident)?;
        anyhow::Ok((operand, resident))
    };
    let ((host_a, a), (host_b, b)) = (random(0, order)?, random(1, 1)?);
    let judge = Residuals::new(Elements::of(&host_a, 0), DType::F64);
    let verified = |name: &str, is_plain: bool| {
        let stream = stream.device().stream()?;
        let mut solver = Solver {
            x: Resident::zeros(&stream, DType::F64, b.layout)?,
            factors: is_plain
                .then(|| Resident::zeros(&stream, DType::F64, a.layout))
                .transpose()?,
            stream,
            a: &a,
            b: &b,
            refinement: None,
        };
        batch(&mut solver, 1)?;
        let x = Operand {
            array: solver.x.download(&solver.stream)?.into(),
            layout: b.layout,
        };
        (judge.solution(&Elements::of(&x, 0), &Elements::of(&host_b, 0)))
            .map_err(|failure| anyhow!("the {name} solve is wrong: {failure}"))?;
        anyhow::Ok(solver)
    };
    let (mut plain, mut refined) = (verified("plain", true)?, verified("refined", false)?);
    let seconds = effort.race(&mut [&mut plain, &mut refined])?;
    let (steps, fell_back) = refined
        .refinement
        .map_or((0, false), |done| (done.steps, done.fell_back));

    let device = Identity::of(stream.device().info());
    if globals.json {
        return output::print_json(&serde_json::json!({
            "device": device, "order": order, "plain_seconds": seconds[0], "refined_seconds": seconds[1],
            "steps": steps, "fell_back": fell_back,
        }));
    }
    output::print(format!(
        "An f64 system of order {order}, with one right-hand side, on {device}"
    ))?;
    let ending = if fell_back { ", then plain" } else { "" };
    let names = [
        "plain".to_owned(),
        format!("refined in {}{ending}", count(steps, "step")),
    ];
    let mut table = output::table(["solve", "ms", "speed"]);
    for (name, time) in names.into_iter().zip(&seconds) {
        table.add_row([
            name,
            figure(1e3 * time),
            format!("{:.2}", seconds[0] / time),
        ]);
    }
    output::print_table(&table)
}
