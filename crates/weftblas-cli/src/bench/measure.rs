//! One case: every library's result is checked, then all are timed.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use weftblas::internals::call::Flag;
use weftblas::internals::control;
use weftblas::{DType, Stream};
use weftblas_check::{Array, Operand, Resident};

use super::peers::{Address, Memory, Peer, PeerCall};
use super::pool::{self, Contents, Pools};
use super::results::{Entry, Row};
use super::timing::{Contestant, Effort, batch};
use super::workload::Case;

/// No loop of calls gets through a member in less.
const LEAST_CALL: Duration = Duration::from_micros(1);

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
    /// The peer's call; and for a batch a loop too, if that could be faster.
    fn entrants(
        peer: &'a dyn Peer,
        case: &Case,
        operands: &[Operand],
        output: &mut Array,
    ) -> Result<Vec<Self>> {
        let mut verified = |bind: &dyn Fn(&[Address]) -> Result<PeerCall>| {
            Self::verified(peer, case, operands, output, bind)
        };
        let first = verified(&|arrays| case.bind(peer, &*case.workload, arrays));
        let (mut next, mut others) = (case.workload.other_way(first.is_err()), Vec::new());
        while let Some(way) = next {
            let other = verified(&|arrays| case.bind(peer, &*way, arrays));
            next = way.other_way(other.is_err());
            others.extend(other);
        }
        let member = case.member().filter(|_| peer.has_pointers());
        let mut entrants = match first {
            Err(error) if others.is_empty() && member.is_none() => return Err(error),
            first => Vec::from_iter(first.into_iter().chain(others)),
        };
        let Some(member) = member else {
            return Ok(entrants);
        };
        if let Some(whole) = entrants.first_mut()
            && batch(whole, 1)? < LEAST_CALL.mul_f64(case.call.batch() as f64)
        {
            return Ok(entrants);
        }
        entrants.push(verified(&|arrays| case.bind_loop(&member, peer, arrays))?);
        Ok(entrants)
    }

    fn verified(
        peer: &'a dyn Peer,
        case: &Case,
        operands: &[Operand],
        output: &mut Array,
        bind: &dyn Fn(&[Address]) -> Result<PeerCall>,
    ) -> Result<Self> {
        let upload = |operand: &Operand| peer.upload(Contents::of(operand));
        let arrays: Vec<_> = operands.iter().map(upload).collect::<Result<_>>()?;
        let addresses: Vec<_> = arrays.iter().map(|memory| memory.address).collect();
        let mut theirs = Self {
            peer,
            call: bind(&addresses)?,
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
    stream: Stream,
    peers: &'a [(&'static str, Box<dyn Peer>)],
    effort: &'a Effort,
    pools: Pools,
    output: Array,
}

impl<'a> Bench<'a> {
    pub fn new(
        stream: Stream,
        peers: &'a [(&'static str, Box<dyn Peer>)],
        effort: &'a Effort,
    ) -> Self {
        Self {
            stream,
            peers,
            effort,
            pools: Pools::default(),
            output: Array::zeros(DType::F32, 0),
        }
    }

    /// A failure of weftblas becomes the row's only entry, and a peer's its own entry.
    pub fn measure(&mut self, case: &Case) -> Row {
        let mut row = Row::new(case);
        let results = (self.race(case, &mut row)).unwrap_or_else(|error| vec![Err(error)]);
        let names = ["weftblas"]
            .into_iter()
            .chain(self.peers.iter().map(|(name, _)| *name));
        let entries = names
            .zip(results)
            .map(|(name, seconds)| Entry::new(name, seconds));
        row.results = entries.collect();
        row
    }

    fn race(&mut self, case: &Case, row: &mut Row) -> Result<Vec<Result<f64>>> {
        // The device refuses an absurd size before the host tries to fill it.
        let mut ours = Ours::new(&mut self.stream, case)?;
        let mut operands = Vec::new();
        for (index, argument) in case.arguments().into_iter().enumerate() {
            let (dtype, layout) = (argument.dtype, argument.layout);
            let operand = match argument.contents {
                Some(contents) => contents(),
                None => Operand {
                    array: self.pools.get(dtype, index),
                    layout,
                },
            };
            Contents::of(&operand).write(ours.stream, &ours.arrays[index])?;
            operands.push(operand);
        }
        control(ours.stream).last = None;
        row.first_call_seconds = Some(batch(&mut ours, 1)?.as_secs_f64());
        row.configuration = (control(ours.stream).last).map(|(_, config)| config.to_string());
        if case.call.has(Flag::Emulated) {
            let moduli = control(ours.stream)
                .moduli
                .context("it was not emulated, which takes a k of at least 16")?;
            (row.configuration.iter_mut()).for_each(|text| *text += &format!(", {moduli} moduli"));
        }
        let output = &mut self.output;
        pool::read(ours.stream, &ours.arrays[operands.len() - 1], output)?;
        let configuration = row.configuration.as_deref().unwrap_or_default();
        (case.workload.verify(&operands, output))
            .map_err(|failure| anyhow!("{failure} [{configuration}]"))?;

        let mut theirs: Vec<Result<Vec<Theirs>>> = (self.peers.iter())
            .map(|(_, peer)| Theirs::entrants(&**peer, case, &operands, output))
            .collect();
        let mut contestants: Vec<&mut dyn Contestant> = vec![&mut ours];
        contestants.extend(
            theirs
                .iter_mut()
                .flatten()
                .flatten()
                .map(|peer| peer as &mut dyn Contestant),
        );
        let mut times = self.effort.race(&mut contestants)?.into_iter();
        let counts = theirs.into_iter().map(|entrants| Ok(entrants?.len()));
        let fastest =
            |count: Result<usize>| Ok(times.by_ref().take(count?).fold(f64::NAN, f64::min));
        Ok([Ok(1)].into_iter().chain(counts).map(fastest).collect())
    }
}
