//! The workload of scrypt hashes (RFC 7914), on counters. It only measures: nothing leaves it.

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use weftblas::internals::context;
use weftblas::{Device, DeviceKind};
use weftblas_cl::{Kernel, Memory, Pinned, Program, Queue};

use super::workload::{Gate, Phases, Worker, Workload, enter};

/// Bytes in a padded password, and in a result.
const BLOCK: usize = 64;
/// A lane keeps this many of a run's hashes, drawn evenly, for the host to repeat.
const SAMPLES: usize = 4;

#[derive(Clone, Copy)]
struct Parameters {
    salt: &'static str,
    log_n: u8,
    r: u32,
    p: u32,
}

const MEASURED: Parameters = Parameters::new("weftblas", 10, 1, 1);

/// The RFC's test vectors, but for the last, which takes 1 GiB.
const VECTORS: [(&str, Parameters, &str); 3] = [
    (
        "",
        Parameters::new("", 4, 1, 1),
        "77d6576238657b203b19ca42c18a0497f16b4844e3074ae8dfdffa3fede21442\
         fcd0069ded0948f8326a753a0fc81f17e8d3e0fb2e0d3628cf35e20c38d18906",
    ),
    (
        "password",
        Parameters::new("NaCl", 10, 8, 16),
        "fdbabe1c9d3472007856e7190d01e9fe7c6ad7cbc8237830e77376634b373162\
         2eaf30d92e22a3886ff109279d9830dac727afb94a83ee6d8360cbdfa2cc0640",
    ),
    (
        "pleaseletmein",
        Parameters::new("SodiumChloride", 14, 8, 1),
        "7023bdcb3afd7348461c06cd81fd38ebfda8fbba904f8e3ea9b543f6545da1f2\
         d5432955613f0fcf62d49705242a9af9e61e85dc0d651e40dfcf017b45575887",
    ),
];

impl Parameters {
    const fn new(salt: &'static str, log_n: u8, r: u32, p: u32) -> Self {
        Self { salt, log_n, r, p }
    }

    fn block_bytes(self) -> usize {
        128 * (self.r * self.p) as usize
    }

    fn table_bytes(self) -> usize {
        self.block_bytes() << self.log_n
    }
}

pub struct Scrypt {
    device: Device,
    program: Program,
}

fn build(device: &Device, r: u32) -> Result<Program> {
    let (source, options) = (
        include_str!("scrypt.cl"),
        format!("-cl-std=CL1.2 -w -DR={r}"),
    );
    Ok(Program::from_source(context(device), source, &options)?)
}

impl Scrypt {
    /// Builds the kernels, and refuses a device that gets the RFC's vectors wrong.
    pub fn new(device: &Device) -> Result<Self> {
        let (program, wide) = (build(device, 1)?, build(device, 8)?);
        for (password, parameters, expected) in VECTORS {
            let program = if parameters.r == 1 { &program } else { &wide };
            let mut worker = ScryptWorker::new(device, program, parameters, 1, None)?;
            worker.passwords.bytes()?[..password.len()].copy_from_slice(password.as_bytes());
            worker.hash(None)?;
            let result = worker
                .results
                .bytes()?
                .iter()
                .map(|byte| format!("{byte:02x}"));
            ensure!(
                result.collect::<String>() == expected,
                "{} gets RFC 7914's test vector for {password:?} wrong",
                device.info().name
            );
        }
        Ok(Self {
            device: device.clone(),
            program,
        })
    }
}

impl Workload for Scrypt {
    fn name(&self) -> String {
        "scrypt".into()
    }

    fn default_batch(&self) -> usize {
        let info = self.device.info();
        let per_unit = if info.kind == DeviceKind::Cpu { 4 } else { 128 };
        let room = (info.global_memory / 16).min(info.max_allocation / 2) / self.item_bytes();
        (per_unit * info.compute_units as usize)
            .min(room as usize)
            .max(1)
    }

    fn item_bytes(&self) -> u64 {
        MEASURED.table_bytes() as u64
    }

    fn worker(&self, batch: usize, work_group: Option<usize>) -> Result<Box<dyn Worker>> {
        let mut worker =
            ScryptWorker::new(&self.device, &self.program, MEASURED, batch, work_group)?;
        for password in worker.passwords.bytes()?.chunks_exact_mut(BLOCK) {
            worker.rng.fill(&mut password[..32]);
        }
        Ok(Box::new(worker))
    }
}

struct ScryptWorker {
    batch: usize,
    work_group: usize,
    parameters: Parameters,
    kernels: Vec<Kernel>,
    /// The kernels' first arguments: passwords, salt, blocks, tables and results.
    buffers: [Memory; 5],
    passwords: Pinned,
    results: Pinned,
    queue: Queue,
    rng: Rng,
    rounds: usize,
    /// Passwords, with what the device made of them.
    samples: Vec<[[u8; BLOCK]; 2]>,
}

impl ScryptWorker {
    fn new(
        device: &Device,
        program: &Program,
        parameters: Parameters,
        batch: usize,
        work_group: Option<usize>,
    ) -> Result<Self> {
        let (info, context) = (device.info(), context(device));
        let usual = if info.kind == DeviceKind::Cpu { 1 } else { 64 };
        let work_group = work_group.unwrap_or(info.max_group_size.min(usual));
        let Parameters { salt, log_n, p, .. } = parameters;
        let buffers = [
            Memory::new(context, batch * BLOCK)?,
            // OpenCL has no empty buffers.
            Memory::with_contents(context, &[salt.as_bytes(), &[0]].concat())?,
            Memory::new(context, batch * parameters.block_bytes())?,
            Memory::new(context, batch * parameters.table_bytes())?,
            Memory::new(context, batch * BLOCK)?,
        ];
        let values = [salt.len() as u32, 1 << log_n, p, u32::try_from(batch)?];
        let kernel = |name| -> Result<Kernel> {
            let mut kernel = program.kernel(name)?;
            for (index, buffer) in (0..).zip(&buffers) {
                kernel.set_memory(index, Some(buffer))?;
            }
            for (index, value) in (buffers.len() as u32..).zip(values) {
                kernel.set_value(index, &value.to_ne_bytes())?;
            }
            Ok(kernel)
        };
        let queue = Queue::with_timestamps(context)?;
        Ok(Self {
            batch,
            work_group,
            parameters,
            kernels: ["fill", "revisit", "conclude"]
                .into_iter()
                .map(kernel)
                .collect::<Result<_>>()?,
            buffers,
            passwords: Pinned::new(context, &queue, batch * BLOCK)?,
            results: Pinned::new(context, &queue, batch * BLOCK)?,
            queue,
            rng: Rng::new(),
            rounds: 0,
            samples: Vec::new(),
        })
    }

    fn hash(&mut self, mut gate: Gate<'_>) -> Result<Option<Phases>> {
        let (bytes, size) = (self.batch * BLOCK, self.work_group);
        let groups = (self.batch * self.parameters.p as usize).div_ceil(size);
        let launch = |kernel: usize| {
            (self
                .queue
                .launch_recorded(&self.kernels[kernel], groups, size))
            .map_err(|error| anyhow!("with a `work_group` of {size}: {error}"))
        };
        enter(&mut gate, &self.queue, 0)?;
        self.passwords.upload(&self.buffers[0], 0, bytes)?;
        let fill = launch(0)?;
        enter(&mut gate, &self.queue, 1)?;
        let (revisit, conclude) = (launch(1)?, launch(2)?);
        self.results.download(&self.buffers[4], 0, bytes)?;
        self.queue.finish()?;
        Ok(
            match [
                fill.timestamps()?,
                revisit.timestamps()?,
                conclude.timestamps()?,
            ] {
                [Some(fill), Some(revisit), Some(conclude)] => {
                    Some(vec![fill, revisit.start..conclude.end])
                }
                _ => None,
            },
        )
    }
}

impl Worker for ScryptWorker {
    fn batch(&self) -> usize {
        self.batch
    }

    fn round(&mut self, number: u64, gate: Gate<'_>) -> Result<Option<Phases>> {
        for password in self.passwords.bytes()?.chunks_exact_mut(BLOCK) {
            password[32..40].copy_from_slice(&number.to_le_bytes());
        }
        let phases = self.hash(gate)?;

        let at = BLOCK * self.rng.usize(..self.batch);
        let sample = [
            self.passwords.bytes()?[at..at + BLOCK].try_into()?,
            self.results.bytes()?[at..at + BLOCK].try_into()?,
        ];
        self.rounds += 1;
        if self.samples.len() < SAMPLES {
            self.samples.push(sample);
        } else if let Some(kept) = self.samples.get_mut(self.rng.usize(..self.rounds)) {
            *kept = sample;
        }
        Ok(phases)
    }

    fn verify(&mut self) -> Result<bool> {
        let Parameters { salt, log_n, r, p } = self.parameters;
        let failed = |error: &dyn std::fmt::Display| anyhow!("scrypt on the host: {error}");
        let parameters = scrypt::Params::new(log_n, r, p, BLOCK).map_err(|error| failed(&error))?;
        let mut all_right = true;
        for [password, result] in self.samples.drain(..) {
            let mut expected = [0; BLOCK];
            scrypt::scrypt(&password, salt.as_bytes(), &parameters, &mut expected)
                .map_err(|error| failed(&error))?;
            all_right &= result == expected;
        }
        self.rounds = 0;
        Ok(all_right)
    }
}
