//! The workload Y ← W·X: X goes up and Y comes down in every round, and W stays on the device.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::cast_slice_mut;
use fastrand::Rng;
use weftblas::internals::{context, memory, queue_of, stream_with_timestamps};
use weftblas::{Buffer, Device, DeviceKind, Stream};
use weftblas_cl::Pinned;

use super::workload::{Gate, Phases, Worker, Workload, enter};

/// Sums of these are exact, so results are compared for equality.
const VALUES: [f32; 4] = [-2.0, -1.0, 1.0, 2.0];
/// Elements of the last round that are checked; of the others, one each.
const SAMPLES: usize = 64;
/// A prime, so that vectors differ though their values repeat.
const PERIOD: usize = 65_521;

pub struct Gemm {
    device: Device,
    width: usize,
    /// Row by row, for checking.
    weights: Arc<[f32]>,
    pattern: Vec<f32>,
}

impl Gemm {
    pub fn new(device: &Device, width: Option<usize>) -> Self {
        // An element crosses the bus once each way for 2·width operations: at 2048, a card of
        // 50 TFLOP/s and 50 GB/s takes about as long over each phase.
        let is_cpu = device.info().kind == DeviceKind::Cpu;
        let width = width.unwrap_or(if is_cpu { 256 } else { 2048 });
        let mut rng = Rng::with_seed(0);
        let pattern: Vec<_> = (0..PERIOD).map(|_| VALUES[rng.usize(..4)]).collect();
        Self {
            device: device.clone(),
            width,
            weights: (pattern.iter().rev().copied().cycle().take(width * width)).collect(),
            pattern,
        }
    }
}

impl Workload for Gemm {
    fn name(&self) -> String {
        format!("gemm {}", self.width)
    }

    fn default_batch(&self) -> usize {
        2 * self.width
    }

    fn item_bytes(&self) -> u64 {
        (2 * self.width * size_of::<f32>()) as u64
    }

    fn worker(&self, batch: usize, _: Option<usize>) -> Result<Box<dyn Worker>> {
        let (stream, len) = (stream_with_timestamps(&self.device)?, self.width * batch);
        let pinned = || {
            Pinned::new(
                context(&self.device),
                queue_of(&stream),
                len * size_of::<f32>(),
            )
        };
        let (mut input, output) = (pinned()?, pinned()?);
        for chunk in cast_slice_mut(input.bytes()?).chunks_mut(PERIOD) {
            chunk.copy_from_slice(&self.pattern[..chunk.len()]);
        }
        let width = self.width;
        let by_columns = (0..width * width).map(|at| self.weights[at % width * width + at / width]);
        Ok(Box::new(GemmWorker {
            extents: [self.width, batch],
            weights: self.weights.clone(),
            w: stream.upload(&by_columns.collect::<Vec<_>>())?,
            x: stream.zeros(len)?,
            y: stream.zeros(len)?,
            input,
            output,
            stream,
            rng: Rng::new(),
            all_right: true,
        }))
    }
}

struct GemmWorker {
    extents: [usize; 2],
    weights: Arc<[f32]>,
    w: Buffer<f32>,
    x: Buffer<f32>,
    y: Buffer<f32>,
    input: Pinned,
    output: Pinned,
    stream: Stream,
    rng: Rng,
    all_right: bool,
}

impl GemmWorker {
    /// Checks a random element of one vector of the result.
    fn check(&mut self, vector: usize) -> Result<()> {
        let [width, _] = self.extents;
        let row = self.rng.usize(..width);
        let x: &[f32] = &cast_slice_mut(self.input.bytes()?)[vector * width..][..width];
        let sum: f32 = (x.iter().zip(&self.weights[row * width..]))
            .map(|(x, w)| x * w)
            .sum();
        let y: &[f32] = cast_slice_mut(self.output.bytes()?);
        self.all_right &= y[vector * width + row] == sum;
        Ok(())
    }
}

impl Worker for GemmWorker {
    fn batch(&self) -> usize {
        self.extents[1]
    }

    fn round(&mut self, _: u64, mut gate: Gate<'_>) -> Result<Option<Phases>> {
        let [width, batch] = self.extents;
        // One vector changes in every round, so a stale result is a wrong one.
        let vector = self.rng.usize(..batch);
        cast_slice_mut::<_, f32>(self.input.bytes()?)[vector * width] *= -1.0;

        let bytes = self.input.capacity();
        enter(&mut gate, queue_of(&self.stream), 0)?;
        let upload = self.input.upload(memory(&self.x), 0, bytes)?;
        enter(&mut gate, queue_of(&self.stream), 1)?;
        let (w, x) = (
            self.w.col_major(width, width)?,
            self.x.col_major(width, batch)?,
        );
        (self.stream).gemm(1.0, w, x, 0.0, self.y.col_major_mut(width, batch)?)?;
        enter(&mut gate, queue_of(&self.stream), 2)?;
        let download = self.output.download(memory(&self.y), 0, bytes)?;
        self.stream.finish()?;

        let transfers = upload.timestamps()?.zip(download.timestamps()?);
        self.check(vector)?;
        Ok(transfers.map(|(upload, download)| {
            let multiply = upload.end..download.start.max(upload.end);
            vec![upload, multiply, download]
        }))
    }

    fn verify(&mut self) -> Result<bool> {
        for _ in 0..SAMPLES {
            let vector = self.rng.usize(..self.batch());
            self.check(vector)?;
        }
        Ok(std::mem::replace(&mut self.all_right, true))
    }
}
