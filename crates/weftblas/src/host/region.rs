//! Strided host memory with its element type erased, and copies to and from a staging area.
//!
//! This is the boundary with the caller's memory. It uses pointers, not slices, because BLAS lets
//! inputs and the output interleave in one array, and because lanes write interleaved tiles.

use std::marker::PhantomData;
use std::ops::Range;

use crate::types::{DType, Layout, Structure, Triangle};

/// Staged columns of at least `PADDED_FROM` rows start on multiples of this, for vector loads.
const PITCH: usize = 8;
const PADDED_FROM: usize = 64;

/// The staged distance between columns of `rows` rows.
pub(super) fn pitch(rows: usize) -> usize {
    if rows < PADDED_FROM {
        rows
    } else {
        rows.next_multiple_of(PITCH)
    }
}

/// How a block of a square matrix with one stored triangle lies to the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Half {
    pub triangle: Triangle,
    pub structure: Structure,
    /// The block's first row less its first column.
    pub skew: isize,
}

/// A matrix in host memory. Its stored elements stay readable for `'a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region<'a> {
    origin: *mut u8,
    pub dtype: DType,
    /// Its offset is 0: `origin` is element (0, 0).
    layout: Layout,
    half: Option<Half>,
    memory: PhantomData<&'a ()>,
}

// SAFETY: reading is safe from any thread, and `scatter`'s caller keeps other threads away.
unsafe impl Send for Region<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region<'_> {}

impl Region<'_> {
    /// # Safety
    /// Each element at `origin` + i·row_stride + j·col_stride that is read stays readable for `'a`.
    pub unsafe fn new(origin: *mut u8, dtype: DType, layout: Layout) -> Self {
        Self {
            origin,
            dtype,
            layout,
            half: None,
            memory: PhantomData,
        }
    }

    pub fn extents(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.cols]
    }

    /// Whether it is broadcast, or its rows overlap, so that it is larger staged than it is here.
    pub fn repeats_elements(&self) -> bool {
        self.layout.overlaps_itself()
    }

    pub fn half(&self) -> Option<Half> {
        self.half
    }

    pub fn with_structure(self, structure: Structure) -> Self {
        let half = self.half.map(|half| Half { structure, ..half });
        Self { half, ..self }
    }

    /// One triangle of this square matrix.
    pub fn triangle(self, triangle: Triangle) -> Self {
        assert_eq!(self.layout.rows, self.layout.cols);
        let half = Some(Half {
            triangle,
            structure: Structure::Plain,
            skew: 0,
        });
        Self { half, ..self }
    }

    pub fn transpose(self) -> Self {
        Self {
            layout: self.layout.transpose(),
            half: self.half.map(|half| Half {
                triangle: half.triangle.opposite(),
                skew: -half.skew,
                ..half
            }),
            ..self
        }
    }

    pub fn conjugated(mut self) -> Self {
        self.layout.conjugate ^= self.dtype.is_complex();
        self
    }

    /// Whether any of these rows and columns is stored.
    pub fn stores_any(&self, rows: &Range<usize>, cols: &Range<usize>) -> bool {
        let meets = |col| !common(&self.stored_rows(col), rows).is_empty();
        !cols.is_empty() && (meets(cols.start) || meets(cols.end - 1))
    }

    /// Some of its rows and columns. A block that misses the diagonal is a plain matrix.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.layout.rows && cols.end <= self.layout.cols);
        let (top, left) = (rows.start as isize, cols.start as isize);
        let plain = Self {
            origin: self.address(top, left),
            layout: Layout {
                rows: rows.len(),
                cols: cols.len(),
                ..self.layout
            },
            half: None,
            ..self
        };
        let Some(half) = self.half else { return plain };
        let skew = half.skew + top - left;
        let half = Half { skew, ..half };
        let misses_diagonal = skew >= cols.len() as isize || -skew >= rows.len() as isize;
        match misses_diagonal {
            true if self.stores_any(&rows, &cols) => plain,
            true if half.structure == Structure::Symmetric => plain.mirror(skew),
            true if half.structure == Structure::Hermitian => plain.mirror(skew).conjugated(),
            _ => Self {
                half: Some(half),
                ..plain
            },
        }
    }

    /// The elements across the diagonal from its own, in its own shape.
    fn mirror(self, skew: isize) -> Self {
        Self {
            origin: self.address(-skew, skew),
            layout: Layout {
                row_stride: self.layout.col_stride,
                col_stride: self.layout.row_stride,
                ..self.layout
            },
            ..self
        }
    }

    /// What is staged for it, column by column: itself or its transpose, whichever has the closer
    /// rows, and with no conjugation. Also how the device finds the original there.
    pub fn staged(self) -> (Self, Layout) {
        let by_rows = self.layout.rows == 1 || self.layout.is_row_major();
        let mut staged = if by_rows { self.transpose() } else { self };
        let [rows, cols] = staged.extents();
        let layout = Layout {
            col_stride: pitch(rows) as isize,
            conjugate: std::mem::take(&mut staged.layout.conjugate),
            ..Layout::dense(rows, cols)
        };
        (staged, if by_rows { layout.transpose() } else { layout })
    }

    /// Elements in its staged form, padding included.
    pub fn staged_len(&self) -> usize {
        pitch(self.layout.rows) * self.layout.cols
    }

    /// Fills `staging` with its staged form from element `first` on. What is not stored is not
    /// read, but made from the structure.
    pub fn gather(&self, first: usize, staging: &mut [u8]) {
        let size = self.dtype.size();
        self.for_each_run(first, staging, |col, rows, run| {
            let stored = common(&self.stored_rows(col), &rows);
            let bytes = |part: &Range<usize>| {
                (part.start - rows.start) * size..(part.end - rows.start) * size
            };
            self.read(col, stored.clone(), &mut run[bytes(&stored)]);
            let Some(half) = self.half else { return };
            for other in [rows.start..stored.start, stored.end..rows.end] {
                let part = &mut run[bytes(&other)];
                match half.structure {
                    Structure::Plain | Structure::UnitDiagonal => part.fill(0),
                    _ => self.mirror(half.skew).read(col, other, part),
                }
                if half.structure == Structure::Hermitian {
                    part.chunks_exact_mut(size).for_each(conjugate);
                }
            }
            self.make_diagonal_real(col, &rows, run);
        });
    }

    /// Writes the stored elements among those in `staging`, its staged form from `first` on.
    ///
    /// # Safety
    /// The elements are writable, and no other thread touches them meanwhile.
    pub unsafe fn scatter(&self, first: usize, staging: &mut [u8]) {
        let size = self.dtype.size();
        self.for_each_run(first, staging, |col, rows, run| {
            self.make_diagonal_real(col, &rows, run);
            let stored = common(&self.stored_rows(col), &rows);
            let from = run[(stored.start - rows.start) * size..].as_ptr();
            let to = self.address(stored.start as isize, col as isize);
            // SAFETY: both sides have the stored rows; the rest is the caller's promise.
            unsafe {
                copy(
                    self.dtype,
                    (from, 1),
                    (to, self.layout.row_stride),
                    stored.len(),
                )
            };
        });
    }

    /// Visits each column that `staging` holds some of, with those rows and their bytes.
    fn for_each_run(
        &self,
        first: usize,
        staging: &mut [u8],
        mut visit: impl FnMut(usize, Range<usize>, &mut [u8]),
    ) {
        let (size, pitch) = (self.dtype.size(), pitch(self.layout.rows));
        let held = first..first + staging.len() / size;
        for col in first / pitch..held.end.div_ceil(pitch).min(self.layout.cols) {
            let top = col * pitch;
            let run = common(&(top..top + self.layout.rows), &held);
            if !run.is_empty() {
                let bytes = (run.start - first) * size..(run.end - first) * size;
                visit(col, run.start - top..run.end - top, &mut staging[bytes]);
            }
        }
    }

    fn read(&self, col: usize, rows: Range<usize>, to: &mut [u8]) {
        let size = self.dtype.size();
        assert_eq!(to.len(), rows.len() * size);
        let from = (
            self.address(rows.start as isize, col as isize).cast_const(),
            self.layout.row_stride,
        );
        // SAFETY: callers ask for stored elements, which are readable, and `to` has room for them.
        unsafe { copy(self.dtype, from, (to.as_mut_ptr(), 1), rows.len()) };
    }

    fn make_diagonal_real(&self, col: usize, rows: &Range<usize>, run: &mut [u8]) {
        if let Some(half) = self
            .half
            .filter(|half| half.structure == Structure::Hermitian)
            && let Some(row) = col.checked_add_signed(-half.skew)
            && rows.contains(&row)
        {
            let size = self.dtype.size();
            run[(row - rows.start) * size..][size / 2..size].fill(0);
        }
    }

    fn stored_rows(&self, col: usize) -> Range<usize> {
        let Some(half) = self.half else {
            return 0..self.layout.rows;
        };
        let diagonal = col as isize - half.skew;
        let unread = isize::from(half.structure == Structure::UnitDiagonal);
        let row = |row: isize| row.clamp(0, self.layout.rows as isize) as usize;
        match half.triangle {
            Triangle::Lower => row(diagonal + unread)..self.layout.rows,
            Triangle::Upper => 0..row(diagonal + 1 - unread),
        }
    }

    /// The stride of an axis with one element may be anything, hence the wrapping.
    fn address(&self, row: isize, col: isize) -> *mut u8 {
        let index = (row.wrapping_mul(self.layout.row_stride))
            .wrapping_add(col.wrapping_mul(self.layout.col_stride));
        (self.origin).wrapping_offset(index.wrapping_mul(self.dtype.size() as isize))
    }
}

/// The part of `range` within `bounds`; if there is none, an empty range within them.
fn common(range: &Range<usize>, bounds: &Range<usize>) -> Range<usize> {
    let clamp = |index: usize| index.clamp(bounds.start, bounds.end);
    clamp(range.start)..clamp(range.end)
}

/// Flips the sign of a complex number's imaginary part.
fn conjugate(element: &mut [u8]) {
    let sign = match cfg!(target_endian = "little") {
        true => element.len() - 1,
        false => element.len() / 2,
    };
    element[sign] ^= 0x80;
}

/// Copies `count` elements. Each side is an address and a stride in elements.
///
/// # Safety
/// The elements are readable and writable in turn, and the two sides share none.
unsafe fn copy(dtype: DType, from: (*const u8, isize), to: (*mut u8, isize), count: usize) {
    unsafe fn strided<const SIZE: usize>(
        from: (*const u8, isize),
        to: (*mut u8, isize),
        count: usize,
    ) {
        let (source, target) = (from.0.cast::<[u8; SIZE]>(), to.0.cast::<[u8; SIZE]>());
        for index in 0..count as isize {
            // SAFETY: the caller's promise.
            unsafe { *target.offset(index * to.1) = *source.offset(index * from.1) };
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        match (from.1, to.1) {
            _ if count == 0 => {}
            (1, 1) => from.0.copy_to_nonoverlapping(to.0, count * dtype.size()),
            _ => crate::with_scalar!(dtype, T => strided::<{ size_of::<T>() }>(from, to, count)),
        }
    }
}
