//! Convolution on copies of the images and the filters whose channels are neighbours in memory.
//!
//! A patch then consists of aligned vectors, which are gathered whole.

use weftblas_cl::DeviceInfo;

use super::pack::{Copies, LINE, Multiply, Transfer, plan_copies, room_for_copies};
use super::patches::Patches;
use super::problem::{Form, Operand, Problem};
use crate::family::plan::{Plan, Slot};
use crate::types::{DType, Error, Layout, Result, ranges};

/// Whether every group's channels are whole vectors already.
fn is_in_place(patches: Patches, dtype: DType) -> bool {
    let run = dtype.full_run();
    patches.images.columns_are_vectors_of(run) && patches.channels().is_multiple_of(run)
}

/// What [`in_batches`] will copy, at most.
pub(super) fn copies(problem: &Problem, patches: Patches) -> Copies {
    let dtype = problem.precision.a;
    // A few channels leave the copy's tiles mostly empty, and take as long as half a tile's.
    let images = Layout {
        rows: patches.channels().max(32) * patches.groups,
        ..patches.images
    };
    let copied = (!is_in_place(patches, dtype)).then_some(images);
    Copies::of([copied, Some(problem.b.layout)], dtype)
}

/// Plans the copies, and calls `multiply` for as many images at a time as scratch memory holds.
pub(super) fn in_batches(
    info: &DeviceInfo,
    problem: &Problem,
    patches: Patches,
    plan: &mut Plan,
    multiply: Multiply<'_>,
) -> Result<()> {
    let Problem { a, b, c, .. } = *problem;
    let dtype = problem.precision.a;
    let (images, filters, taps) = (patches.images, b.layout, patches.geometry.taps());
    let group_channels = patches.channels().next_multiple_of(dtype.full_run());
    let [channels, count] = [group_channels, filters.rows].map(|own| own * patches.groups);
    let depth = group_channels.saturating_mul(taps);
    let bytes =
        |length: usize, count: usize| length.saturating_mul(count).saturating_mul(dtype.size());
    let (filter_bytes, image_bytes) = (bytes(depth, count), bytes(channels, images.cols));
    let room = room_for_copies(info).saturating_sub(filter_bytes.saturating_add(2 * LINE));
    if image_bytes == 0 || image_bytes > room || (c.batch > 1 && filters.batch_stride != 0) {
        let cause =
            "the images must share their filters, and each fit in scratch memory with those";
        return Err(Error::unsupported(cause));
    }
    let copied = |start: usize,
                  [rows, cols]: [usize; 2],
                  pitch: usize,
                  batch: usize,
                  batch_stride: usize| Layout {
        offset: start / dtype.size(),
        col_stride: pitch as isize,
        batch,
        batch_stride: batch_stride as isize,
        ..Layout::dense(rows, cols)
    };

    // Each tap's weights are a matrix of channels by filters.
    let by_taps = Layout {
        rows: patches.channels(),
        row_stride: filters.col_stride * taps as isize,
        cols: count,
        col_stride: filters.row_stride,
        batch: taps,
        batch_stride: filters.col_stride,
        ..filters
    };
    let mut filters_copy = None;
    let b = if taps == 1 && b.k_major && b.vectors {
        b
    } else {
        filters_copy = Some(Transfer {
            slot: b.slot,
            from: by_taps,
            to: copied(0, [patches.channels(), count], depth, taps, group_channels),
            parts: 1,
        });
        Operand {
            slot: Slot::Scratch,
            layout: Layout::dense(depth, filters.rows).transpose(),
            k_major: true,
            vectors: true,
        }
    };

    let in_place = is_in_place(patches, dtype);
    let members = if in_place {
        c.batch
    } else {
        c.batch.min(room / image_bytes)
    };
    let start = filter_bytes.next_multiple_of(LINE);
    let free = start
        + if in_place {
            0
        } else {
            (members * image_bytes).next_multiple_of(LINE)
        };
    plan.need_scratch(free);
    for batch in ranges(c.batch, members) {
        let (mut slot, mut images) = (a.slot, images.take_batch(batch.clone()));
        let mut images_copy = None;
        if !in_place {
            let to = copied(
                start,
                [images.rows, images.cols],
                channels,
                batch.len(),
                channels * images.cols,
            );
            images_copy = Some(Transfer {
                slot,
                from: images,
                to,
                // The groups may share the copy's tiles if they need no padding.
                parts: if channels == images.rows {
                    1
                } else {
                    patches.groups
                },
            });
            (slot, images) = (Slot::Scratch, to);
        }
        plan_copies(
            info,
            dtype,
            [filters_copy.take(), images_copy],
            Slot::Scratch,
            plan,
        );
        let layout = Layout {
            rows: c.rows,
            cols: depth,
            row_stride: 0,
            col_stride: 0,
            ..images
        };
        let part = Problem {
            a: Operand {
                slot,
                layout,
                k_major: true,
                vectors: true,
            },
            b: Operand {
                layout: b.layout.broadcast(batch.len()),
                ..b
            },
            c: c.take_batch(batch),
            form: Form::Patches(
                Patches::new(
                    patches.geometry,
                    Layout {
                        rows: channels,
                        ..images
                    },
                )
                .arranged(patches.groups, patches.line_jump),
            ),
            ..*problem
        };
        multiply(&part.folded(), free, plan)?;
    }
    Ok(())
}
