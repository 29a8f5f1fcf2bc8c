//! One case: every library's result is checked, then all are timed.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use weftblas::internals::control;
use weftblas::{DType, Stream};
use weftblas_check::{Array, Inputs, Operand, Resident, random_value};

use super::peers::{Memory, Peer, PeerCall};
use super::results::{Entry, Row};
use super::timing::{Contestant, Effort, batch};
use super::workload::Case;

/// A prime, so that no two nearby rows or columns of any matrix are alike.
const RANDOM_PERIOD: usize = 262_139;

/// Random arrays, made once and shared by the cases.
#[derive(Default)]
pub struct Pools(HashMap<(DType, usize), Rc<Array>>);

impl Pools {
    /// Neighbouring arguments get independent values.
    fn get(&mut self, dtype: DType, argument: usize, len: usize) -> Rc<Array> {
        let seed = argument % 2;
        let pool = self.0.entry((dtype, seed)).or_insert_with(|| {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            Array::from_fn(dtype, RANDOM_PERIOD, |_| {
                random_value(Inputs::Random, &mut rng)
            })
            .into()
        });
        if pool.len() < len {
            *pool = pool.cycled(len.next_multiple_of(RANDOM_PERIOD)).into();
        }
        pool.clone()
    }
}

/// weftblas, with a case's arrays on the device.
pub struct Ours<'a> {
    pub stream: &'a mut Stream,
    case: &'a Case,
    pub arrays: Vec<Resident>,
}

impl<'a> Ours<'a> {
    /// With arrays of zeros.
    pub fn new(stream: &'a mut Stream, case: &'a Case) -> Result<Self> {
        let arguments = case.arguments();
        let zeros = arguments
            .iter()
            .map(|argument| Resident::zeros(stream, argument.dtype, argument.layout));
        let arrays = zeros.collect::<Result<_, _>>()?;
        stream.finish()?;
        Ok(Self {
            stream,
            case,
            arrays,
        })
    }
}

impl Contestant for Ours<'_> {
    fn call(&mut self) -> Result<()> {
        let call = &self.case.call;
        Ok(Resident::run(
            call,
            self.stream,
            &self.arrays,
            call.factors(),
        )?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.stream.finish()?)
    }
}

struct Theirs<'a> {
    peer: &'a dyn Peer,
    call: PeerCall,
    arrays: Vec<Memory>,
}

impl<'a> Theirs<'a> {
    fn verified(
        peer: &'a dyn Peer,
        case: &Case,
        operands: &[Operand],
        output: &mut Array,
    ) -> Result<Self> {
        let upload = |operand: &Operand| peer.upload(operand.array.dtype(), operand.bytes());
        let arrays: Vec<_> = operands.iter().map(upload).collect::<Result<_>>()?;
        let addresses: Vec<_> = arrays.iter().map(|memory| memory.address).collect();
        let mut theirs = Self {
            peer,
            call: case.bind(peer, &addresses)?,
            arrays,
        };
        batch(&mut theirs, 1)?;
        peer.download(&theirs.arrays[operands.len() - 1], output)?;
        case.workload.verify(operands, output)?;
        peer.settle();
        Ok(theirs)
    }
}

impl Contestant for Theirs<'_> {
    fn call(&mut self) -> Result<()> {
        (self.call)()
    }

    fn finish(&mut self) -> Result<()> {
        self.peer.finish()
    }

    fn settle(&mut self) {
        self.peer.settle();
    }
}

/// What the cases of one run share.
pub struct Bench<'a> {
    pub stream: Stream,
    pub peers: &'a [(&'static str, Box<dyn Peer>)],
    pub effort: &'a Effort,
    pub pools: Pools,
}

impl Bench<'_> {
    /// A failure of weftblas becomes the row's only entry, and a peer's its own entry.
    pub fn measure(&mut self, case: &Case) -> Row {
        let (configuration, results) = match self.race(case) {
            Ok((configuration, results)) => (configuration, results),
            Err(error) => (None, vec![Err(error)]),
        };
        let names = ["weftblas"]
            .into_iter()
            .chain(self.peers.iter().map(|(name, _)| *name));
        let entries = names
            .zip(results)
            .map(|(name, seconds)| Entry::new(name, seconds));
        Row::new(case, configuration, entries.collect())
    }

    fn race(&mut self, case: &Case) -> Result<(Option<String>, Vec<Result<f64>>)> {
        // The device refuses an absurd size before the host tries to fill it.
        let mut ours = Ours::new(&mut self.stream, case)?;
        let mut operands = Vec::new();
        for (index, argument) in case.arguments().into_iter().enumerate() {
            let (dtype, layout) = (argument.dtype, argument.layout);
            let operand = match argument.contents {
                Some(contents) => contents(),
                None => Operand {
                    array: self.pools.get(dtype, index, layout.buffer_len),
                    layout,
                },
            };
            ours.arrays[index].write(ours.stream, operand.bytes())?;
            operands.push(operand);
        }
        control(ours.stream).last = None;
        ours.call()?;
        let configuration = control(ours.stream)
            .last
            .map(|(_, config)| config.to_string());
        let mut output = ours.arrays[operands.len() - 1].download(ours.stream)?;
        case.workload
            .verify(&operands, &output)
            .map_err(|failure| {
                anyhow!(
                    "{failure} [{}]",
                    configuration.as_deref().unwrap_or_default()
                )
            })?;

        let mut theirs: Vec<Result<Theirs>> = (self.peers.iter())
            .map(|(_, peer)| Theirs::verified(&**peer, case, &operands, &mut output))
            .collect();
        let mut contestants: Vec<&mut dyn Contestant> = vec![&mut ours];
        contestants.extend(
            theirs
                .iter_mut()
                .flatten()
                .map(|peer| peer as &mut dyn Contestant),
        );
        let mut times = self.effort.race(&mut contestants)?.into_iter();
        let entrants = [Ok(())]
            .into_iter()
            .chain(theirs.into_iter().map(|peer| peer.map(drop)));
        let results = entrants.map(|entrant| entrant.map(|()| times.next().unwrap_or(f64::NAN)));
        Ok((configuration, results.collect()))
    }
}
