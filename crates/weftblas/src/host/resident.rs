//! Moving a whole matrix to the device and back, for routines that cannot work in tiles.
//!
//! One thread cannot copy fast enough to fill the bus, so several take a share of the columns each.
//! They use one queue, because OpenCL leaves it undefined to write a buffer from several.

use weftblas_interleave::{Interleave, Pacer, Runner};

use super::region::{Region, pitch};
use super::resources::DeviceResources;
use super::staging::{MAX_CHUNK_BYTES, Place, Staging};
use super::{HostMatrix, HostMut};
use crate::runtime::{Buffer, Matrix, Stream};
use crate::types::{Error, ErrorKind, Result, Scalar, Triangle};

/// A matrix on the device, column by column, with room of its own.
#[derive(Debug)]
pub struct Resident<T> {
    buffer: Buffer<T>,
    extents: [usize; 2],
}

impl<T: Scalar> Resident<T> {
    /// One with undefined contents.
    pub fn new(stream: &Stream, extents: [usize; 2]) -> Result<Self> {
        let buffer = stream.allocate(pitch(extents[0]).saturating_mul(extents[1]))?;
        Ok(Self { buffer, extents })
    }

    /// All of it.
    pub fn view<Access>(&self) -> Result<Matrix<'_, T, Access>> {
        Matrix::new(
            &self.buffer,
            0,
            self.extents,
            [1, pitch(self.extents[0]) as isize],
        )
    }
}

/// The pinned memory of such moves. Every call must be given the same stream.
#[derive(Default)]
pub struct Transfers {
    lanes: Vec<Staging>,
}

impl Transfers {
    /// A copy of the matrix, or of one triangle with zeros in the other.
    pub fn upload<T: Scalar, Access>(
        &mut self,
        stream: &Stream,
        from: &HostMatrix<'_, T, Access>,
        triangle: Option<Triangle>,
    ) -> Result<Resident<T>> {
        let (copy, queue) = (Resident::new(stream, from.region.extents())?, &stream.queue);
        let upload = |staging: &mut Staging, part: Region<'_>, place: Place<'_>| {
            staging.upload(queue, part, place)
        };
        self.in_lanes(stream, part_of(from.region, triangle)?, &copy, upload)?;
        Ok(copy)
    }

    /// Overwrites the matrix, or one triangle of it.
    pub fn download<T: Scalar>(
        &mut self,
        stream: &Stream,
        from: &Resident<T>,
        to: &mut HostMut<'_, T>,
        triangle: Option<Triangle>,
    ) -> Result<()> {
        if from.extents != to.region.extents() {
            return Err(Error::of(
                ErrorKind::Shape,
                "to",
                "its extents are not those of the copy",
            ));
        }
        let queue = &stream.queue;
        self.in_lanes(
            stream,
            part_of(to.region, triangle)?,
            from,
            |staging, part, place| {
                #[expect(unsafe_code, reason = "it writes the caller's memory")]
                // SAFETY: the matrix is borrowed for writing, and each of its columns goes to one lane.
                let keep = |first, bytes: &mut [u8]| unsafe { part.scatter(first, bytes) };
                staging.download(queue, place, part, keep)
            },
        )
    }

    fn in_lanes<T: Scalar>(
        &mut self,
        stream: &Stream,
        whole: Region<'_>,
        copy: &Resident<T>,
        transfer: impl Fn(&mut Staging, Region<'_>, Place<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let ([rows, cols], bytes) = (copy.extents, copy.buffer.len() * size_of::<T>());
        if bytes == 0 {
            return Ok(());
        }
        // PoCL's driver for a single thread deadlocks if two share a queue.
        let most = match stream.device().info().compute_units {
            0 | 1 => 1,
            _ => {
                DeviceResources::new(stream.device())
                    .default_limits(1)
                    .lanes
            }
        };
        let width = cols.div_ceil(most.min(bytes.div_ceil(MAX_CHUNK_BYTES)));
        let lanes = cols.div_ceil(width);
        self.lanes
            .resize_with(lanes.max(self.lanes.len()), Staging::default);

        let (pacer, memory, transfer) =
            (Pacer::new(Interleave::OFF), &copy.buffer.memory, &transfer);
        let mut runner = Runner::new();
        for staging in &mut self.lanes[..lanes] {
            staging.reserve(stream, bytes)?;
            runner.add_lane(&pacer, move |number, _| {
                let first = number as usize * width;
                let part = whole.block(0..rows, first..cols.min(first + width));
                let (offset, dtype) = (first * pitch(rows), T::DTYPE);
                transfer(
                    staging,
                    part,
                    Place {
                        memory,
                        offset,
                        dtype,
                    },
                )
            });
        }
        runner.run_rounds(lanes as u64).map_err(super::lane_failure)
    }
}

fn part_of(matrix: Region<'_>, triangle: Option<Triangle>) -> Result<Region<'_>> {
    match (triangle, matrix.extents()) {
        (None, _) => Ok(matrix),
        (Some(triangle), [rows, cols]) if rows == cols => Ok(matrix.triangle(triangle)),
        _ => Err(Error::of(
            ErrorKind::Shape,
            "triangle",
            "the matrix is not square",
        )),
    }
}
