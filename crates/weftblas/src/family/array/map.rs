//! Element-wise operations.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::space::Walk;
use super::{ARITHMETIC, Build, COMPLEX, ELEMENTS, OPERANDS, Operation, Space, WALK};
use super::{busy_items, with_operands};
use crate::family::plan::{INSTRUCTION, Plan, Source};
use crate::types::ElementType;

static MAP: Source = Source::new(
    "map",
    &[
        ELEMENTS,
        ARITHMETIC,
        COMPLEX,
        INSTRUCTION,
        WALK,
        include_str!("map.cl"),
    ],
);

/// A shorter axis is not worth a square of local memory, or a loop of a CPU's.
const SHORT: usize = 8;

pub(crate) struct Map {
    pub operation: Operation,
    /// The type that the inputs are converted to.
    pub operands: ElementType,
    pub constants: [[u64; 2]; OPERANDS - 1],
    /// Whether each operand's buffer starts on 16 bytes.
    pub aligned: [bool; OPERANDS],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    constants: [[u64; 2]; OPERANDS - 1],
    operation: u32,
    chunk: u32,
}

/// A bit for each operand in memory that `holds` for.
fn mask(space: &Space, holds: impl Fn(usize) -> bool) -> u32 {
    let counts = |&operand: &usize| space.forms[operand].is_in_memory() && holds(operand);
    (0..OPERANDS)
        .filter(counts)
        .map(|operand| 1 << operand)
        .sum()
}

/// An input's fastest axis that is not the output's, and the inputs for which that is so.
fn turn(space: &Space) -> Option<(usize, u32)> {
    let row = space.axes.first().filter(|row| row.len() >= SHORT)?;
    let column_of = |operand: usize| {
        let column = (0..space.axes.len()).min_by_key(|&axis| space.axes[axis].spacing(operand))?;
        (column > 0 && row.strides[operand] != 0 && space.axes[column].len() >= SHORT)
            .then_some(column)
    };
    let column = (1..OPERANDS)
        .filter(|&operand| space.forms[operand].is_in_memory())
        .find_map(column_of)?;
    Some((
        column,
        mask(space, |operand| {
            operand > 0 && column_of(operand) == Some(column)
        }),
    ))
}

impl Map {
    /// `space` follows the output.
    pub fn plan(&self, info: &DeviceInfo, space: &Space, plan: &mut Plan) {
        let count = space.count();
        let mut build = Build::new(info, self.operands, count);
        if !self.operation.takes_vectors() {
            build.lanes = 1;
        }
        let threads = build.threads;
        let (mut space, mut square) = (space.clone(), None);
        let (mut dense, mut run, mut chunk) = (0, 1, threads);
        if build.on_cpu {
            if let Some(longer) = space.axes.iter().position(|axis| axis.len() >= SHORT) {
                space.axes[..=longer].rotate_right(1);
            }
            chunk = count.div_ceil(busy_items(info)).next_multiple_of(1 << 13);
            if !build.is_general {
                dense = mask(&space, |operand| space.fastest().strides[operand] == 1);
            }
        } else if !build.is_general {
            square = turn(&space).and_then(|(column, turned)| {
                let side = square_side(info, &build, turned)?;
                let column = space.axes.remove(column);
                Some((turned, side, [space.axes.remove(0), column]))
            });
            if square.is_none() {
                let in_memory = space.forms.iter().filter(|form| form.is_in_memory());
                run = 16 / in_memory.fold(2, |size, form| size.max(form.size()));
                dense = mask(&space, |operand| self.is_dense(&space, operand, run));
                dense *= dense & 1;
                chunk *= run;
            }
        }
        let launch = (build.launch(&MAP, space.forms, plan))
            .define("OPERATION", build.known(self.operation as u32))
            .define("DENSE", dense)
            .define("RUN_LENGTH", run)
            .define("TURNED", square.map_or(0, |(turned, ..)| turned))
            .value(Arguments {
                walk: space.walk(),
                constants: self.constants,
                operation: self.operation as u32,
                chunk: chunk as u32,
            });
        with_operands(launch, OPERANDS as u8);
        match square {
            Some((_, side, [row, column])) => {
                let squares = row.len().div_ceil(side) * column.len().div_ceil(side);
                (launch.define("SIDE", side).value(row).value(column))
                    .grid(squares * space.count(), threads)
            }
            None => launch.grid(count.div_ceil(chunk), threads),
        };
    }

    /// Whether the operand's elements follow each other in the walk's order, in aligned runs.
    fn is_dense(&self, space: &Space, operand: usize, run: usize) -> bool {
        let mut next = 1;
        self.aligned[operand]
            && space.offsets[operand] % run as i64 == 0
            && (space.axes.iter()).all(|axis| {
                let following = next * axis.extent as i64;
                axis.strides[operand] == std::mem::replace(&mut next, following)
            })
    }
}

/// The side of the largest square that leaves local memory for a second work-group, and of which a
/// work-item has from 1 to 16 elements.
fn square_side(info: &DeviceInfo, build: &Build, turned: u32) -> Option<usize> {
    let bytes = turned.count_ones() as usize * build.compute.size().max(4);
    [64, 32, 16].into_iter().find(|side| {
        (build.threads..=16 * build.threads).contains(&(side * side))
            && (side * (side + 1) * bytes) as u64 <= info.local_memory.min(48 << 10) * 5 / 8
    })
}
