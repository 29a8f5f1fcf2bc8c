//! Batches whose members are given by a list of offsets.

use weftblas_cl::Memory;

use super::Stream;
use crate::runtime::View;
use crate::types::{Error, ErrorKind, Layout, Result, gcd};

/// A view, moved on by each of `offsets` in turn.
#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    pub name: &'static str,
    pub view: View<'a>,
    pub offsets: &'a [usize],
}

impl<'a> Listed<'a> {
    fn member(&self, index: usize) -> View<'a> {
        self.view.with(Layout {
            offset: self.view.layout.offset.saturating_add(self.offsets[index]),
            ..self.view.layout
        })
    }

    fn check_bounds(&self, count: usize) -> Result<()> {
        let (name, given) = (self.name, self.offsets.len());
        if given != count {
            let cause = format!("it has {given} offsets, but the batch has {count} members");
            return Err(Error::of(ErrorKind::Shape, name, cause));
        }
        if self.view.layout.batch != 1 {
            let cause = "it has a list of offsets, and so cannot be a strided batch too";
            return Err(Error::of(ErrorKind::Shape, name, cause));
        }
        let Some(furthest) = (0..count).max_by_key(|&index| self.offsets[index]) else {
            return Ok(());
        };
        let len = self.view.memory.bytes() / self.view.dtype.size();
        let checked = self.member(furthest).layout.within(len);
        checked
            .map(drop)
            .map_err(|error| error.within(name, &format!("in member {furthest}")))
    }
}

/// A member's bytes, counted from the start of the output's buffer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    residue: i128,
    start: i128,
    end: i128,
    is_output: bool,
    member: usize,
}

/// Two members, at least one of `output`, that share memory. With no `input`, both are outputs.
fn find_overlap(output: &Listed<'_>, input: Option<&Listed<'_>>) -> Option<[usize; 2]> {
    let distance = input.map_or(Some(0), |input| {
        input.view.memory.distance_from(output.view.memory)
    })?;
    let lists = [(Some(output), 0, true), (input, distance, false)];
    let lists = || (lists.into_iter()).filter_map(|(list, at, role)| Some((list?, at, role)));
    // Members that interleave, such as a matrix's rows, differ modulo the strides' common divisor.
    let size = output.view.dtype.size() as i128;
    let strides = lists().flat_map(|(list, ..)| list.view.layout.axes());
    let period = (strides.filter(|&(extent, _)| extent > 1))
        .fold(0, |period, (_, stride)| gcd(period, stride.abs() as i128));
    let one_type = lists().all(|(list, ..)| list.view.dtype == output.view.dtype);
    let period = if one_type { period.max(1) } else { 1 };

    let mut extents = Vec::new();
    for (list, distance, is_output) in lists().filter(|(list, ..)| !list.view.layout.is_empty()) {
        let width = list.view.dtype.size() as i128;
        extents.extend((0..list.offsets.len()).map(|member| {
            let (low, high) = list.member(member).layout.span();
            let start = distance + low * width;
            Extent {
                residue: start.div_euclid(size).rem_euclid(period),
                start,
                end: distance + (high + 1) * width,
                is_output,
                member,
            }
        }));
    }
    extents.sort_unstable();

    // The members that have started and not ended: inputs, then outputs.
    let mut open: [Vec<&Extent>; 2] = Default::default();
    for next in &extents {
        let rivals = &mut open[usize::from(input.is_none() || !next.is_output)];
        rivals.retain(|rival| rival.residue == next.residue && rival.end > next.start);
        for rival in rivals {
            let [written, other] = match rival.is_output {
                true => [rival.member, next.member],
                false => [next.member, rival.member],
            };
            if (output.member(written)).overlaps(&input.unwrap_or(output).member(other)) {
                return Some([written, other]);
            }
        }
        open[usize::from(next.is_output)].push(next);
    }
    None
}

impl Stream {
    /// [`check_operands`](Self::check_operands) for a batch of `count` listed members.
    pub(crate) fn check_listed(
        &self,
        count: usize,
        output: &Listed<'_>,
        inputs: &[Listed<'_>],
    ) -> Result<()> {
        output.check_bounds(count)?;
        self.check_operands((output.name, &output.view), &[])?;
        let refuse = |cause| Err(Error::of(ErrorKind::Overlap, output.name, cause));
        if let Some([first, second]) = find_overlap(output, None) {
            return refuse(format!("its members {first} and {second} overlap"));
        }
        for input in inputs {
            input.check_bounds(count)?;
            self.check_usable(input.name, &input.view)?;
            if let Some([written, read]) = find_overlap(output, Some(input)) {
                let name = input.name;
                return refuse(format!(
                    "its member {written} overlaps member {read} of the input `{name}`"
                ));
            }
        }
        Ok(())
    }

    /// A list in device memory, without waiting for the stream. It may be dropped once enqueued.
    pub(crate) fn send_list<T: bytemuck::Pod>(&self, entries: &[T]) -> Result<Memory> {
        let bytes = bytemuck::cast_slice(entries);
        Ok(Memory::with_contents(&self.device.0.context, bytes)?)
    }
}
