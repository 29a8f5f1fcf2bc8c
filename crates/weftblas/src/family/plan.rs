//! What a call will enqueue, as plain data that needs no device.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;
use bytemuck::{Pod, bytes_of};
use num_complex::Complex64;
use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::types::{DType, MatrixElement};
use crate::with_element;

/// The most scratch memory that a plan may ask for on this device.
pub(crate) fn scratch_limit(info: &DeviceInfo) -> usize {
    (256 << 20)
        .min(info.max_allocation)
        .min(info.global_memory / 16) as usize
}

/// A work-group's size for a kernel that is not tuned: the largest power of two up to `most` that
/// the device allows. CPUs gain nothing by groups, and their compilers are least sure of barriers.
pub(crate) fn group_size_within(info: &DeviceInfo, most: usize) -> usize {
    match info.kind {
        DeviceKind::Cpu => 1,
        _ => 1 << info.max_group_size.clamp(1, most).ilog2(),
    }
}

/// The part of a [`Source`] that each launch fills with the text of a tile instruction.
pub(crate) const INSTRUCTION: &str = "#error no tile instruction";

type Rewrite = fn(&[u8]) -> Vec<u8>;

/// The text of one kernel. It follows its `#define`s and `family/scalar.cl`.
#[derive(Debug)]
pub(crate) struct Source {
    pub entry: &'static str,
    pub parts: &'static [&'static str],
    /// A change to the driver's binary, which is then loaded in its place.
    pub rewrite_binary: Option<Rewrite>,
}

impl Source {
    pub const fn new(entry: &'static str, parts: &'static [&'static str]) -> Self {
        Self {
            entry,
            parts,
            rewrite_binary: None,
        }
    }
}

/// A source with its compile-time values: one program.
#[derive(Clone, Debug)]
pub(crate) struct ProgramSpec {
    pub source: &'static Source,
    /// The types of the inputs and of the output.
    dtypes: [DType; 2],
    /// What stands in the place of the source's [`INSTRUCTION`].
    instruction: Option<&'static str>,
    defines: ArrayVec<(&'static str, u32), 32>,
}

impl ProgramSpec {
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (name, value) in &self.defines {
            let _ = writeln!(text, "#define {name} {value}");
        }
        define_types(self.dtypes, &mut text);
        text.push_str(include_str!("scalar.cl"));
        let filled = |&part| {
            self.instruction
                .filter(|_| part == INSTRUCTION)
                .unwrap_or(part)
        };
        text.extend(self.source.parts.iter().map(filled));
        text
    }
}

/// Writes what scalar.cl needs to know of the inputs' type and of the output's.
fn define_types([input, output]: [DType; 2], text: &mut String) {
    for dtype in DType::of_inputs().chain([DType::I32, DType::I16, DType::I8x4]) {
        let _ = writeln!(text, "#define {dtype:?} {}", dtype as u32);
    }
    for (name, dtype) in [("T", input), ("OUT", output), ("ACC", input.accumulator())] {
        let kind = if dtype.is_complex() {
            "COMPLEX"
        } else {
            "REAL"
        };
        let _ = writeln!(
            text,
            "#define {name}_DTYPE {dtype:?}\n#define {name}_BYTES {}\n#define {name}_IS_HALF {}\n\
             #define {name}_PART {}\n#define {name}_TYPES {kind}_TYPES({name}, {2})",
            dtype.size(),
            u8::from(dtype.is_half()),
            dtype.format().opencl,
        );
    }
    let [complex, double] = [input.is_complex(), input.is_double()].map(u8::from);
    let _ = writeln!(
        text,
        "#define IS_COMPLEX {complex}\n#define IS_DOUBLE {double}"
    );
}

impl PartialEq for ProgramSpec {
    fn eq(&self, other: &Self) -> bool {
        // Every call compares its programs, and their names are nearly always the very same literals.
        let is_same = |(ours, theirs): (&(&str, u32), &(&str, u32))| {
            ours.1 == theirs.1 && (std::ptr::eq(ours.0, theirs.0) || ours.0 == theirs.0)
        };
        std::ptr::eq(self.source, other.source)
            && self.instruction.map(str::as_ptr) == other.instruction.map(str::as_ptr)
            && self.dtypes == other.dtypes
            && self.defines.len() == other.defines.len()
            && self.defines.iter().zip(&other.defines).all(is_same)
    }
}

impl Eq for ProgramSpec {}

impl Hash for ProgramSpec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.source, state);
        self.dtypes.hash(state);
        self.defines.iter().for_each(|(_, value)| value.hash(state));
    }
}

/// Which memory a buffer argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// One of the buffers that the routine hands to `Stream::dispatch`.
    Operand(u8),
    /// The stream's scratch memory, whose contents last for one plan.
    Scratch,
    Null,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Buffer(Slot),
    /// The next so many of the launch's bytes.
    Value(u16),
}

/// One kernel launch. Arguments are added in the kernel's order.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub program: ProgramSpec,
    pub groups: [usize; 3],
    pub group_size: [usize; 3],
    pub arguments: ArrayVec<Argument, 80>,
    pub bytes: ArrayVec<u8, 512>,
    /// It writes only scratch memory, so the call can still start afresh after it.
    pub prepares: bool,
}

impl Launch {
    /// Adds `#define name value`, for a number or a flag.
    pub fn define(&mut self, name: &'static str, value: impl TryInto<u32>) -> &mut Self {
        self.program
            .defines
            .push((name, value.try_into().unwrap_or(u32::MAX)));
        self
    }

    /// Gives the output another type than the inputs'.
    pub fn output(&mut self, dtype: DType) -> &mut Self {
        self.program.dtypes[1] = dtype;
        self
    }

    /// Fills the source's [`INSTRUCTION`].
    pub fn instruction(&mut self, text: &'static str) -> &mut Self {
        self.program.instruction = Some(text);
        self
    }

    /// Marks it as writing only scratch memory.
    pub fn preparing(&mut self) -> &mut Self {
        self.prepares = true;
        self
    }

    /// A one-dimensional grid.
    pub fn grid(&mut self, groups: usize, group_size: usize) -> &mut Self {
        self.grid3([groups, 1, 1], [group_size, 1, 1])
    }

    pub fn grid3(&mut self, groups: [usize; 3], group_size: [usize; 3]) -> &mut Self {
        (self.groups, self.group_size) = (groups, group_size);
        self
    }

    /// The size of a work-group.
    pub fn work_items(&self) -> usize {
        self.group_size.iter().product()
    }

    pub fn buffer(&mut self, slot: Slot) -> &mut Self {
        self.arguments.push(Argument::Buffer(slot));
        self
    }

    /// A number, or a `#[repr(C)]` struct. One struct costs the driver less than many numbers.
    pub fn value<T: Pod>(&mut self, value: T) -> &mut Self {
        self.arguments.push(Argument::Value(size_of::<T>() as u16));
        let fits = self.bytes.try_extend_from_slice(bytes_of(&value));
        debug_assert!(fits.is_ok());
        self
    }

    /// A factor such as alpha, as the kernel's `ACC` for elements of `dtype`.
    pub fn factor(&mut self, dtype: DType, value: Complex64) -> &mut Self {
        with_element!(dtype.accumulator(), T => self.value(T::nearest_to(value)))
    }
}

/// The launches of one call, in order, and the scratch memory that they share.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub launches: Vec<Launch>,
    pub scratch_bytes: usize,
}

impl Plan {
    /// Empties the plan, keeping its storage.
    pub fn clear(&mut self) {
        self.launches.clear();
        self.scratch_bytes = 0;
    }

    /// Starts a launch of `source` on elements of `dtype`.
    pub fn launch(&mut self, source: &'static Source, dtype: DType) -> &mut Launch {
        let index = self.launches.len();
        self.launches.push(Launch {
            program: ProgramSpec {
                source,
                dtypes: [dtype; 2],
                instruction: None,
                defines: ArrayVec::new(),
            },
            groups: [1; 3],
            group_size: [1; 3],
            arguments: ArrayVec::new(),
            bytes: ArrayVec::new(),
            prepares: false,
        });
        &mut self.launches[index]
    }

    /// Asks for the first `bytes` of scratch memory.
    pub fn need_scratch(&mut self, bytes: usize) {
        self.scratch_bytes = self.scratch_bytes.max(bytes);
    }
}
