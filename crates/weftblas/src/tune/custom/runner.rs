//! A worker's side of tuning a user's kernel.

use serde::{Deserialize, Serialize};
use weftblas_cl::{Kernel, Memory, Program};
use weftblas_search::timing::{calls_to_fill, finals, measure};

use crate::runtime::{Stream, keeps_its_own_cache};
use crate::tune::protocol::Answer;
use crate::tune::timing::{batch_seconds, final_rounds, time_batch};
use crate::tune::{Failure, FailureKind};
use crate::types::Result;

/// What follows each buffer, and must still be there after a launch.
const GUARD: [u8; 4096] = [0xA5; 4096];

/// A kind of argument, with its length in bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Argument {
    Value(usize),
    Input(usize),
    Output(usize),
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub options: String,
    pub groups: [usize; 3],
    pub group_size: [usize; 3],
    /// 0 where the driver is to find the program in its own cache.
    pub binary_len: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered with the binary.
    Build { source: String, options: String },
    /// The payload has each launch's binary, then the bytes of any new `arguments`. Unless it is
    /// a final, there is one launch, and the answer has its outputs.
    Run {
        source: String,
        entry: String,
        launches: Vec<Launch>,
        arguments: Option<Vec<Argument>>,
        best: Option<f64>,
        is_final: bool,
    },
}

/// An argument's kind and first contents, and its buffer if it has one.
type Held = (Argument, Vec<u8>, Option<Memory>);

#[derive(Default)]
pub struct Runner(Vec<Held>);

impl Runner {
    pub fn serve(
        &mut self,
        stream: &mut Stream,
        request: Request,
        payload: Vec<u8>,
    ) -> Result<Answer, Failure> {
        let (source, entry, launches, arguments, best, is_final) = match request {
            Request::Build { source, options } => {
                return Ok(Answer {
                    payload: build(stream, &source, &options)?,
                    ..Answer::default()
                });
            }
            Request::Run {
                source,
                entry,
                launches,
                arguments,
                best,
                is_final,
            } => (source, entry, launches, arguments, best, is_final),
        };
        let mut rest = payload.as_slice();
        let mut take = |len: usize| rest.split_off(..len).unwrap_or_default();
        let binaries: Vec<&[u8]> = launches
            .iter()
            .map(|launch| take(launch.binary_len))
            .collect();
        if let Some(arguments) = arguments {
            self.0.clear();
            for argument in arguments {
                let (Argument::Value(len) | Argument::Input(len) | Argument::Output(len)) =
                    argument;
                self.0.push(hold(stream, argument, take(len))?);
            }
        }
        let kernels = launches.iter().zip(binaries).map(|(launch, binary)| {
            let context = &stream.device().0.context;
            let program = match binary {
                [] => Program::from_source(context, &source, &launch.options),
                binary => Program::from_binary(context, binary, ""),
            };
            self.bind(program?.kernel(&entry)?)
        });
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let run = |stream: &mut Stream, entrant: usize, calls: u32| {
            let Launch {
                groups, group_size, ..
            } = launches[entrant];
            time_batch(stream, calls, |stream| {
                Ok(stream.queue.launch(&kernels[entrant], groups, group_size)?)
            })
        };
        let batch_seconds = batch_seconds(stream.device().info());
        self.reset_outputs(stream)?;
        (0..kernels.len()).try_for_each(|entrant| run(stream, entrant, 1).map(drop))?;
        if let Some(seconds) = best.filter(|_| is_final) {
            let (calls, rounds) = (
                calls_to_fill(batch_seconds, seconds),
                final_rounds(stream.device().info(), seconds),
            );
            let result = finals(kernels.len(), rounds, |entrant| {
                Some(run(stream, entrant, calls).ok()? / f64::from(calls))
            });
            return Ok(Answer {
                times: result.times,
                winner: result.winner,
                ..Answer::default()
            });
        }
        let payload = self.outputs(stream)?.ok_or_else(|| {
            Failure::new(FailureKind::Wrong, "it wrote past the end of an output")
        })?;
        let seconds = measure(batch_seconds, best, |calls| run(stream, 0, calls))?;
        Ok(Answer {
            times: vec![Some(seconds)],
            payload,
            ..Answer::default()
        })
    }

    fn bind(&self, mut kernel: Kernel) -> Result<Kernel> {
        for (index, (_, bytes, memory)) in (0..).zip(&self.0) {
            match memory {
                Some(memory) => kernel.set_memory(index, Some(memory))?,
                None => kernel.set_value(index, bytes)?,
            }
        }
        Ok(kernel)
    }

    fn output_buffers(&self) -> impl Iterator<Item = (&[u8], &Memory)> {
        let outputs = self
            .0
            .iter()
            .filter(|(argument, ..)| matches!(argument, Argument::Output(_)));
        outputs.filter_map(|(_, bytes, memory)| Some((bytes.as_slice(), memory.as_ref()?)))
    }

    fn reset_outputs(&self, stream: &Stream) -> Result<()> {
        self.output_buffers()
            .try_for_each(|(bytes, memory)| Ok(stream.queue.write(memory, 0, bytes)?))
    }

    /// The outputs one after another, or `None` if a guard zone was touched.
    fn outputs(&self, stream: &Stream) -> Result<Option<Vec<u8>>> {
        let mut all = Vec::new();
        for (bytes, memory) in self.output_buffers() {
            let mut found = vec![0; bytes.len()];
            stream.queue.read(memory, 0, &mut found)?;
            let Some(contents) = found.strip_suffix(&GUARD) else {
                return Ok(None);
            };
            all.extend_from_slice(contents);
        }
        Ok(Some(all))
    }
}

/// Compiles, and loads the binary once so that the driver's cache has what the timer will need.
fn build(stream: &Stream, source: &str, options: &str) -> Result<Vec<u8>> {
    let context = &stream.device().0.context;
    let program = Program::from_source(context, source, options)?;
    if keeps_its_own_cache(stream.device().info()) {
        return Ok(Vec::new());
    }
    let binary = program.binary()?;
    Program::from_binary(context, &binary, "")?;
    Ok(binary)
}

fn hold(stream: &Stream, argument: Argument, bytes: &[u8]) -> Result<Held> {
    if let Argument::Value(_) = argument {
        return Ok((argument, bytes.to_vec(), None));
    }
    let guarded = [bytes, &GUARD].concat();
    let memory = Memory::new(&stream.device().0.context, guarded.len())?;
    stream.queue.write(&memory, 0, &guarded)?;
    Ok((argument, guarded, Some(memory)))
}
